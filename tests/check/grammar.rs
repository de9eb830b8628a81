//! The parser against `bash -n` and `dash -n`.

use std::cell::Cell;
use std::process::{Command, Stdio};

use exitmark::check::{AllowList, Reason, split_chain};
use exitmark::wrap::Dialect;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::shells::runner;

/// Well-formed texts, in which `@` is any other.
#[rustfmt::skip]
const SHAPES: &[&str] = &[
    "@ ; @", "@ \n @", "@ & @", "@ && @", "@ || \n @", "a | { @ ; }", "( @ )", "( @ ) >f", "{ @ \n }",
    "{ ( @ ) }", "! a | ( @ )", "if @ ; then @ ; fi", "if a ; then @ ; elif @ \n then a ; else @ & fi",
    "while @ ; do @ ; done <f", "until ( a ) do @ ; done", "for x in a a ; do @ ; done",
    "for x do @ ; done", "case a in a) @ ;; (b|c) ;; *) @ \n esac", "case a in esac", "f() { @ ; }",
    "f() for x do @ ; done", "f() ( @ ) >f", "a $( @ )", "x=1 a \"$( @ )\" 2>&1",
];

#[rustfmt::skip]
const STRAYS: &[&str] = &[
    "a", ";", "\n", "&", "&&", "||", "|", "(", ")", "{", "}", "!", "time", "if", "then", "else", "elif",
    "fi", "while", "for", "in", "do", "done", "case", "a)", ";;", "esac", "f()", ">f", "x=1", "$(", "|&",
];

/// A well-formed text, and whether a token was then added, dropped or replaced.
fn text() -> impl Strategy<Value = (String, bool)> {
    let whole = Just("a".to_owned()).prop_recursive(3, 8, 2, |inner| {
        (select(SHAPES), inner.clone(), inner)
            .prop_map(|(shape, a, b)| shape.replacen('@', &a, 1).replace('@', &b))
    });
    let edits = prop::collection::vec((any::<Index>(), 0..3, select(STRAYS)), 0..3);
    (whole, edits).prop_map(|(whole, edits)| {
        let mut tokens: Vec<&str> = whole.split(' ').collect();
        for &(at, edit, stray) in &edits {
            let at = at.index(tokens.len());
            match edit {
                0 => tokens.insert(at, stray),
                1 => tokens[at] = "",
                _ => tokens[at] = stray,
            }
        }
        (tokens.join(" "), !edits.is_empty())
    })
}

fn parses_in(shell: &str, text: &str) -> bool {
    let mut command = Command::new(shell);
    command.args(["-n", "-c", text]).env_remove("BASH_ENV");
    command.stderr(Stdio::null()).status().unwrap().success()
}

fn parses_for(dialect: Dialect, text: &str) -> bool {
    let verdict = AllowList::new(["a"]).dialect(dialect).check(text);
    !verdict.is_err_and(|refusal| matches!(refusal.reason(), Reason::Syntax(_) | Reason::BashOnly))
}

#[test]
fn the_parser_and_the_shells_agree() {
    let (taken, refused) = (Cell::new(0), Cell::new(0));
    let result = runner(800).run(&text(), |(text, is_edited)| {
        let (bash, dash) = (parses_in("bash", &text), parses_in("dash", &text));
        let (for_bash, for_sh) = (
            parses_for(Dialect::Bash, &text),
            parses_for(Dialect::Posix, &text),
        );
        prop_assert!(is_edited || for_sh);
        prop_assert!(bash || !for_bash, "bash refuses it");
        prop_assert!(dash || !for_sh, "dash refuses it");
        // `time` is a keyword to one and a program to the other, so they may read it differently.
        prop_assert!(
            for_sh || !(bash && dash) || text.contains("time"),
            "both shells take it"
        );
        // A chain with a syntax error runs nothing, so it must not be split.
        prop_assert!((bash && dash) || split_chain(&text).len() == 1);
        let count = if for_sh { &taken } else { &refused };
        count.set(count.get() + 1);
        Ok(())
    });
    result.unwrap();
    assert!(
        taken.get() > 150 && refused.get() > 150,
        "{taken:?} {refused:?}"
    );
}
