//! Tells the planner which files `sed` uses. A script for `sed` can read files, write them and run
//! programs, so only scripts that do none of this are understood.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::effects::{Argument, Effects};
use super::usage::{Operands, STDIN, Usage, each, inputs};

/// Scripts that only substitute, print, delete and quit.
static PLAIN_SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    let substitutions = ['/', '|', ',', '#', ':', '@'].map(|end| {
        let pattern = pattern(end);
        format!(r"s[{end}]{pattern}[{end}](?:\\.|[^{end}\\\n])*[{end}][0-9gIip]*")
    });
    let address = format!(r"(?:[0-9]+|\$|/{}/)", pattern('/'));
    let command = format!(
        r" *(?:{address}(?:,{address})? *!? *)?(?:[dpq=]|{}) *",
        substitutions.join("|")
    );
    let script = format!(r"^{command}(?:[;\n]{command})*;?$");
    RegexBuilder::new(&script)
        .unicode(false)
        .build()
        .expect("the tests build it")
});

/// Matches one of `sed`'s regular expressions, up to the delimiter `end`. Versions disagree on a
/// delimiter inside brackets, so that is not matched.
fn pattern(end: char) -> String {
    let item = format!(r"(?:\[:[a-z]+:\]|\\[a-z]|[^\^\[\]\\\n{end}])");
    format!(r"(?:\\.|\[\^?(?:\]|{item})(?:{item}|\^)*\]|[^\[\\\n{end}])*")
}

/// `-i` is left out. BSD's `sed` takes the next word for the suffix of a backup file and GNU's does
/// not, so the two disagree on which word is the script and on which files are written.
pub(super) fn usage(arguments: &[Argument<'_>]) -> Usage {
    let files = if arguments.iter().any(|it| it.text == "--in-place") {
        each(edit)
    } else {
        inputs(STDIN)
    };
    let usage = Usage::new()
        .flags("-E -n -r -s -z --in-place --quiet --regexp-extended")
        .options_come_first(true)
        .options_with("-e --expression", script)
        .with_operands(Operands {
            first: Some(script),
            ..files
        });
    usage.when_given("-e --expression", files)
}

fn script(_: &mut Effects, script: Argument<'_>) -> Option<()> {
    PLAIN_SCRIPT.is_match(script.text.as_bytes()).then_some(())
}

fn edit(effects: &mut Effects, file: Argument<'_>) -> Option<()> {
    effects.writes.push(file.path()?.temporary(Some("sed")));
    effects.rewrite(file)
}
