//! Generated text against real shells: whatever the allow-list passes runs nothing else.

use std::cell::Cell;

use exitmark::check::{AllowList, Reason, quote, split_chain};
use proptest::prelude::*;
use proptest::sample::select;

use crate::shells::{SHELLS, run, runner};

/// `bad` stands for any program that is not allowed. It leaves a file to show that it ran.
const DRIVER: &str = r#"bad() { : >ran; }; x=v; (eval "$1"; wait)"#;

/// Places for text, which `@` marks. In some it is a command, and in some it only looks like one.
#[rustfmt::skip]
const SHAPES: &[&str] = &[
    "echo @", "echo '@'", "echo \"@\"", "$(@)", "echo $(@)", "echo `@`", "echo \\`@\\`", "( @ )",
    "{ @; }", "echo ${y:-@}", "echo \"${x#@}\"", "\"${y:-@}\"", "'@'", "\"@\"", "\\@", "echo $'@'",
    "echo # @", "echo a#@", "echo\n@", "echo \\\n@", "echo;@", "@)", "@}", "y=@", "eval @",
    "echo <<E\n@\nE\n", "echo <<'E'\n@\nE\n", "echo <<-E\n\t@\n\tE\n", "E\n@", "echo <<E; @\nE\n",
    "case a in a) @;; esac", "case a in @) ;; esac", "if echo; then @; fi", "echo $((@))",
    "for y in @; do echo; done", "echo >f @", "echo <(@)", "f() { @; }; f", "@\\",
    "((@))", "[[ a || @ ]]", "function bad\n{ echo; }\n@",
];

#[test]
fn what_passes_runs_nothing_else() {
    let list = AllowList::new(["echo", "eval"]);
    let passed = Cell::new(0);
    let layers = prop::collection::vec((select(SHAPES), prop::bool::weighted(0.1)), 1..5);
    let texts = layers.prop_map(|layers| {
        layers
            .iter()
            .fold("bad".to_owned(), |inner, (shape, quoted)| {
                shape.replace(
                    '@',
                    &if *quoted {
                        quote(&inner).unwrap()
                    } else {
                        inner
                    },
                )
            })
    });
    let result = runner(1000).run(&texts, |text| {
        if list.check(&text).is_ok() {
            passed.set(passed.get() + 1);
            for shell in SHELLS {
                let files = run(shell, DRIVER, &[&text]).files;
                prop_assert!(!files.keys().any(|name| name == "ran"), "{}", shell);
            }
        }
        Ok(())
    });
    result.unwrap();
    println!("passed {}", passed.get());
    assert!(passed.get() > 100);
    for shell in SHELLS {
        assert_eq!(run(shell, DRIVER, &["echo $(bad)"]).files.len(), 1);
    }
}

#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "a", "a", "a", "a;", "a;", ";", "\n", "&", "&&", "||", "|", "(", ")", "(a)", "{", "}", "{ a; }",
    "!", "time", "if a; then", "then", "else", "elif a; then", "fi", "while a; do", "for x", "in",
    "do", "done", "case a in", "a)", ";;", "esac", "f()", ">f", "2>&1", "x=1", "$(", "`",
];

/// A chain with a syntax error runs nothing, so it must not be split.
#[test]
fn what_is_split_parses_in_every_shell() {
    let list = AllowList::new(["a", "time"]);
    let split = Cell::new(0);
    let tokens = prop::collection::vec(select(TOKENS), 1..7);
    let result = runner(5000).run(&tokens, |tokens| {
        let text = format!("a && {}", tokens.join(" "));
        if split_chain(&text).len() > 1 {
            split.set(split.get() + 1);
            let reason = list.check(&text).err().map(|r| r.reason().clone());
            prop_assert!(!matches!(reason, Some(Reason::Syntax(_))));
            for shell in SHELLS {
                let status = run(shell, &format!("set -n\n{text}"), &[]).status;
                prop_assert_eq!(status, Some(0), "{}: {}", shell, text);
            }
        }
        Ok(())
    });
    result.unwrap();
    println!("split {}", split.get());
    assert!(split.get() > 100);
}
