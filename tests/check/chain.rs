//! Splitting, by example and against the shells running the unsplit text.

use std::cell::Cell;

use exitmark::check::split_chain;
use proptest::prelude::*;
use proptest::sample::select;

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

#[rustfmt::skip]
const COMMANDS: &[&str] = &[
    "echo a", "echo $?", "true", "false", "(exit 3)", "! false", "! true", "x=1", "x=$(false)",
    "echo \"$x\" ${PWD##*/d}x | tail -c 2", "mkdir -p d", "cd d", "echo b >>f", "cat f", "echo *",
    "echo 'a && b' \\&\\& \"c && $(echo d && echo e)\"", "echo `echo a && echo b`", "echo a#b",
    "false | true", "true | false", "f() { false; echo f; }", "f", "time true", "export y=2",
    "echo ${z:-a && b}", "echo $((1 && 0))", "echo a\\\nb", "missing", ": ${z?}", "{ false; echo g; }",
];

#[rustfmt::skip]
const HAZARDS: &[&str] = &[
    "set -e", "set -u", "command set -e", "eval 'set -e'", "(set -e; false; echo s)",
    "echo $(set -e; false; echo s)", "shopt -s expand_aliases", "alias true=false", "echo $_",
    "echo ${PIPESTATUS[0]}", "trap 'echo t' ERR", "exit 0", "break", "exec >log", "echo h &>f",
    "cat <<<h", "[[ a || b ]]", "((1))", "{ }", "eval() { echo e; }", "x=(1)", "time { true; }",
];

fn command() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![12 => select(COMMANDS), 1 => select(HAZARDS)].prop_map(str::to_owned);
    leaf.prop_recursive(2, 6, 2, |inner| {
        let shapes = select(vec![
            "( @ && % )",
            "{ @ || %; }",
            "if @; then %; fi",
            "for i in 1 2; do @ && %; done",
            "case a in a) @;; b) %;; esac",
            "echo \"$( @\n% )\"",
        ]);
        (shapes, inner.clone(), inner).prop_map(|(s, a, b)| s.replace('%', &b).replace('@', &a))
    })
}

fn chain() -> impl Strategy<Value = String> {
    let joint = prop_oneof![
        15 => select(vec![" && ", "&&", " &&\n", " && # c && d\n", " \\\n && "]),
        1 => select(vec![" || ", "; ", "\n", " && cat <<E &&\n$x && y\nE\n"]),
    ];
    let end = select(vec![
        "",
        ";",
        "\n",
        " # c",
        " && cat <<E\n$? && b\nE",
        " && cat <<E && f\nE\n",
    ]);
    let rest = prop::collection::vec((joint, command()), 1..5);
    (command(), rest, end).prop_map(|(first, rest, end)| {
        rest.iter()
            .fold(first, |text, (joint, command)| text + joint + command)
            + end
    })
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
