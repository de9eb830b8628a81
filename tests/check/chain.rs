//! Splitting, by example and against the shells running the unsplit text.

use std::cell::Cell;

use exitmark::check::split_chain;
use proptest::prelude::*;

use crate::chains::chain;
use crate::shells::{SHELLS, run, runner};

#[test]
#[rustfmt::skip]
fn splits_between_commands() {
    let cases: &[(&str, &[&str])] = &[
        ("a&&b && c", &["a", "b", "c"]),
        ("# x\n a && # y && z\n\n b \\\n && c; # d\n", &["a", "b", "c"]),
        ("! a | b && time c >f", &["! a | b", "time c >f"]),
        ("a '&&' \"$(b && c)\" \\&\\& && d\\ ", &["a '&&' \"$(b && c)\" \\&\\&", "d\\ "]),
        ("(a && b) && { c || d; } >f", &["(a && b)", "{ c || d; } >f"]),
        ("for x in 1; do a && b; done && é", &["for x in 1; do a && b; done", "é"]),
        ("f() { a; } && f", &["f() { a; }", "f"]),
        ("a && b <<E\nc && d\nE\n", &["a", "b <<E\nc && d\nE\n"]),
        ("a && b <<E && c\nx\nE", &["a", "b <<E && c\nx\nE"]),
        ("a && . env && b && c", &["a", ". env && b && c"]),
        ("a && (set -e; b) && c", &["a", "(set -e; b) && c"]),
        ("a && $b && c", &["a", "$b && c"]),
        ("a && -b && c $_x", &["a && -b", "c $_x"]),
    ];
    for (text, steps) in cases {
        assert_eq!(split_chain(text), *steps);
    }
}

#[test]
#[rustfmt::skip]
fn keeps_the_text_whole_when_in_doubt() {
    for text in [
        "", " a ", "a && b || c", "a || b && c", "a && b &", "a && b; c", "a\nb && c", "a && b &&",
        "a && { }", "a && b ;;", "a && eval() { b; }", "a && b\r\n", "mkdir d && cd $_", "a | b && echo ${PIPESTATUS[0]}",
        "set -e && a", "command set -e && a", "alias b=c && b", "a && b &>f", "a && b <(c)",
        "a && [[ b || c ]]", "a && time (b)", "a && time && b", "a <<E && b\nx\nE",
    ] {
        assert_eq!(split_chain(text), [text]);
    }
}

/// Gives each argument to `eval` with `$?` carried over, as a live shell gets them.
const DRIVER: &str = r#"
carry() { return "$1"; }
next() {
    carry "$status"
    command eval "$1"
    status=$?
}
status=7
for step do
    next "$step"
    [ "$status" = 0 ] || break
done
echo "x=$x y=$y"
exit "$status"
"#;

#[test]
fn steps_do_what_the_whole_text_does() {
    let (all, split) = (Cell::new(0), Cell::new(0));
    let result = runner(300).run(&chain(), |text| {
        let steps = split_chain(&text);
        all.set(all.get() + 1);
        if steps.len() == 1 {
            prop_assert_eq!(steps[0], &text);
            return Ok(());
        }
        split.set(split.get() + 1);
        for shell in SHELLS {
            let whole = run(shell, DRIVER, &[&text]);
            prop_assert_eq!(run(shell, DRIVER, &steps), whole, "{}: {:?}", shell, steps);
        }
        Ok(())
    });
    result.unwrap();
    println!("split {} of {}", split.get(), all.get());
    assert!(split.get() * 3 > all.get());
}
