//! Tells the planner how common programs such as `cp`, `grep` and `sort` read their arguments.
//!
//! An option is left out, which makes its step run alone, if it asks questions, follows or makes
//! links, makes backups, runs a program, or reads the names of files from a file.

use super::effects::{Argument, Effects};
use super::usage::{Operands, Role, STDIN, Usage, each, inputs};
use super::{media, sed};

const DIGITS: &str = "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9";

/// Programs that take no argument for a file.
pub(super) const USES_NO_FILES: &[&str] = &[
    ":", "basename", "dirname", "echo", "expr", "false", "printf", "pwd", "seq", "sleep", "true",
];

/// Builtins that start no process and return at once.
pub(super) const INSTANT: &[&str] = &[":", "[", "echo", "false", "printf", "pwd", "test", "true"];

fn usage(flags: &str, text_options: &str) -> Usage {
    let usage = Usage::new().flags(flags).options(text_options, Role::Text);
    usage.options_come_first(true)
}

fn filter(flags: &str, text_options: &str) -> Usage {
    usage(flags, text_options).operands(Role::Input)
}

/// The usage of a well-known program. `arguments` are needed only where an option changes the
/// usage.
pub(super) fn known(program: &str, arguments: &[Argument<'_>]) -> Option<Usage> {
    Some(match program {
        "base64" => usage("-d --decode", "-w --wrap").with_operands(Operands {
            first: Some(Effects::input),
            default: STDIN,
            ..Operands::default()
        }),
        "cat" => filter("-A -b -E -e -n -s -T -t -u -v", ""),
        "cksum" | "md5sum" | "sha1sum" | "sha256sum" | "sha512sum" | "rev" | "tac" => {
            filter("", "")
        }
        "cmp" => usage("-l -s", "").first(Role::Input).last(Role::Input),
        "comm" => filter("-1 -2 -3", ""),
        "cut" => filter("-s --complement", "-b -c -d -f --delimiter --fields"),
        "diff" => filter("-b -i -q -r -u -w --brief", "-U"),
        "fold" => filter("-b -s", "-w"),
        "head" | "tail" => usage("-q -v", "-c -n --bytes --lines")
            .flags(DIGITS)
            .with_operands(inputs_unless_offsets()),
        "nl" => filter("", "-b -n -s -w"),
        "od" => usage("-b -c -v -x", "-A -j -N -t").with_operands(inputs_unless_offsets()),
        "paste" => filter("-s", "-d"),
        "wc" => filter("-c -l -m -w --bytes --lines --words", ""),
        "sort" => usage(
            "-b -c -d -f -g -h -M -n -r -s -u -V -z --reverse --unique",
            "-k -t --key",
        )
        .options("-o --output", Role::Output)
        .options_come_first(false)
        .with_operands(inputs_unless_offsets()),
        "uniq" => usage("-c -d -i -u --count", "-f -s").with_operands(Operands {
            first: Some(input_unless_offset),
            default: STDIN,
            ..each(Effects::output)
        }),
        "tr" => usage("-C -c -d -s", "").with_operands(Operands {
            default: STDIN,
            ..each(Effects::text)
        }),
        "tee" => usage("-a --append", "").with_operands(Operands {
            default: STDIN,
            ..each(Effects::output)
        }),
        // This lists or sorts by the details of `..`, which any new folder beside it changes.
        "ls" if may_have(arguments, 'a')
            && (may_have(arguments, 'l') || may_have(arguments, 'S')) =>
        {
            return None;
        }
        "ls" => usage("-1 -A -a -d -F -h -l -p -R -r -S", "").with_operands(inputs(&["."])),
        "chmod" => usage("-R", "")
            .with_operands(each(Effects::update))
            .first(Role::Text),
        "cp" => filter("-a -f -n -p -R -r -v --recursive", "").last(Role::Output),
        "mv" => usage("-f -n -v", "")
            .with_operands(each(Effects::update))
            .last(Role::Output),
        "mkdir" => usage("-p --parents -v", "-m --mode")
            .operands(Role::Output)
            .when_given("-p --parents", each(Effects::folders)),
        "rm" => usage("-d -f -R -r -v --force --recursive", "")
            .with_operands(each(Effects::update))
            .when_given("-f --force", each(Effects::output)),
        "rmdir" => usage("", "").with_operands(each(Effects::update)),
        "split" => usage("-d", "-a -b -l")
            .first(Role::Input)
            .last(Role::Prefix),
        "touch" => usage("-a -c -m", "-d -t").operands(Role::Output),
        "truncate" => usage("-c", "-s --size").operands(Role::Output),
        "gzip" => usage("-c -f -k -n -q --keep --stdout", "")
            .flags(DIGITS)
            .with_operands(Operands {
                default: STDIN,
                ..each(compress)
            })
            .when_given("-c --stdout", inputs(STDIN)),
        "grep" | "egrep" | "fgrep" => grep(arguments),
        "sed" => sed::usage(arguments),
        _ => return media::usage(program),
    })
}

fn may_have(arguments: &[Argument<'_>], option: char) -> bool {
    (arguments.iter()).any(|it| it.text.starts_with('-') && it.text.contains(option))
}

fn inputs_unless_offsets() -> Operands {
    Operands {
        default: STDIN,
        ..each(input_unless_offset)
    }
}

/// An operand may be an offset and not a file, as in `tail +2 file`, `sort +1` and `od file 10`.
fn input_unless_offset(effects: &mut Effects, operand: Argument<'_>) -> Option<()> {
    let is_offset = operand.text.starts_with('+') || operand.text.parse::<u64>().is_ok();
    effects.input(Some(operand).filter(|_| !is_offset)?)
}

fn compress(effects: &mut Effects, file: Argument<'_>) -> Option<()> {
    let text = &format!("{}.gz", file.text);
    effects.output(Argument { text, ..file })?;
    effects.update(file)
}

fn grep(arguments: &[Argument<'_>]) -> Usage {
    // Given no file, GNU's `-r` reads the folder, and BSD's the standard input.
    let files = inputs(if may_have(arguments, 'r') {
        &[".", "-"]
    } else {
        STDIN
    });
    let flags = "-a -b -c -E -F -H -h -I -i -L -l -n -o -P -q -r -s -v -w -x --count --extended-regexp \
        --fixed-strings --ignore-case --invert-match --line-number --quiet --recursive";
    usage(
        flags,
        "-A -B -C -e -m --exclude --exclude-dir --include --max-count --regexp",
    )
    .options("-f --file", Role::Input)
    .options_come_first(false)
    .with_operands(files)
    .first(Role::Text)
    .when_given("-e --regexp -f --file", files)
}
