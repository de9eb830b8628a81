//! Generated text against real shells: whatever the allow-list passes runs nothing else.

use std::cell::Cell;

use exitmark::check::{AllowList, quote};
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
