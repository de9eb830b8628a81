//! Random chains, some with parts that must not be split.

use proptest::prelude::*;
use proptest::sample::select;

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

pub(crate) fn chain() -> impl Strategy<Value = String> {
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
