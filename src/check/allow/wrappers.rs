//! Programs and builtins whose job is to run the command in their arguments.

use super::options::{self, Given};
use super::runs::{self, Run};
use crate::check::refusal::{Fault, Reason};
use crate::check::syntax::{HOLE, Word};

/// A wrapper's options, in the form that [`options::next`] reads. GNU's and BSD's are merged.
///
/// Left out, and so refused, are those that change what a name means, such as `sudo --chroot` and
/// `env -P`, or that start an editor.
fn table(program: &str) -> Option<&'static str> {
    Some(match program {
        "builtin" | "nohup" => "",
        "busybox" => "list",
        "chrt" => "a|all-tasks b|batch f|fifo i|idle m|max o|other p|pid r|rr R|reset-on-fork v",
        "command" => "p v V",
        "doas" => "n s u=",
        "env" => {
            "0|null i|ignore-environment v|debug C|chdir= S|split-string= u|unset= \
             block-signal? default-signal? ignore-signal?"
        }
        // `-a` is left out: the name that it gives decides what busybox does.
        "exec" => "c l",
        "flock" => {
            "e|x|exclusive s|shared u|unlock n|nb|nonblock o|close F|no-fork verbose \
             w|wait|timeout= E|conflict-exit-code="
        }
        "ionice" => "c|class= n|classdata= p|pid t|ignore",
        "nice" => "n|adjustment= 0 1 2 3 4 5 6 7 8 9",
        "setsid" => "c|ctty f|fork w|wait",
        "stdbuf" => "e|error= i|input= o|output=",
        "sudo" => {
            "A|askpass b|background B|bell E preserve-env? H|set-home i|login k|reset-timestamp \
             K|remove-timestamp l|list n|non-interactive P|preserve-groups S|stdin s|shell V \
             v|validate C|close-from= D|chdir= g|group= p|prompt= r|role= t|type= \
             T|command-timeout= u|user="
        }
        "taskset" => "a|all-tasks c|cpu-list p|pid",
        "time" => "a|append l p|portability q|quiet v|verbose f|format= o|output=",
        "timeout" => "f|foreground p|preserve-status v|verbose k|kill-after= s|signal=",
        "watch" => {
            "b|beep c|color e|errexit g|chgexit p|precise t|no-title w|no-wrap x|exec \
             d|differences? n|interval="
        }
        "xargs" => {
            "0|null o|open-tty p|interactive r|no-run-if-empty t|verbose x|exit show-limits \
             a|arg-file= d|delimiter= E= e|eof? I= i|replace? J= L= l|max-lines? n|max-args= \
             P|max-procs= s|max-chars="
        }
        _ => return None,
    })
}

/// What `program` runs, or `None` if it is not a wrapper.
pub(super) fn runs(
    program: &str,
    name: &Word,
    mut arguments: &[Word],
) -> Result<Option<Vec<Run>>, Fault> {
    let Some(table) = table(program) else {
        return Ok(None);
    };
    let mut runs = Vec::new();
    let mut given = Vec::new();
    while let Some(options) = options::next(table, &mut arguments)? {
        for option in options {
            match (program, option.name, &option.value) {
                ("env", "S", Some(value)) => {
                    let mut words = vec![name.clone()];
                    words.extend(split_string(value)?);
                    words.extend_from_slice(arguments);
                    runs.push(Run::Command(words));
                    return Ok(Some(runs));
                }
                ("env", "C", Some(path)) | ("sudo", "D", Some(path)) => {
                    runs.extend([Run::Data(vec![path.clone()]), Run::Elsewhere]);
                }
                ("time", "o", Some(path)) | ("xargs", "a", Some(path)) => {
                    runs.push(Run::Data(vec![path.clone()]));
                }
                _ => {}
            }
            given.push(option);
        }
    }
    let has = |name: &str| given.iter().any(|option| option.name == name);

    match program {
        "command" if has("v") || has("V") => return Ok(Some(runs)),
        "chrt" | "ionice" | "taskset" if has("p") => return Ok(Some(runs)),
        "chrt" | "taskset" | "timeout" => drop(options::separate(&mut arguments)?),
        "flock" => {
            runs.push(Run::Data(Vec::from_iter(options::separate(
                &mut arguments,
            )?)));
            if let [option, script, ..] = arguments
                && matches!(option.literal(), Some("-c" | "--command"))
            {
                runs.push(Run::Script(script.clone()));
                return Ok(Some(runs));
            }
        }
        "watch" if !has("x") => {
            runs.push(Run::Script(runs::joined(arguments)?));
            return Ok(Some(runs));
        }
        "xargs" if !(has("help") || has("version")) => {
            runs.extend([
                Run::OtherStdin,
                Run::Command(xargs(name, &given, arguments)?),
            ]);
            return Ok(Some(runs));
        }
        "env" | "sudo" => {
            if program == "env" && arguments.first().is_some_and(|word| word.text == "-") {
                arguments = &arguments[1..];
            }
            while arguments
                .first()
                .is_some_and(|word| word.text.contains('='))
            {
                runs.extend(options::separate(&mut arguments)?.map(Run::Assignment));
            }
        }
        _ => {}
    }
    if matches!(program, "sudo" | "doas") && (has("s") || has("i")) {
        runs.push(Run::Elsewhere);
        if arguments.is_empty() {
            runs.push(Run::Stdin);
        }
        // sudo escapes everything but `$` for the shell that it starts.
        if let Some(word) = arguments.iter().find(|word| word.text.contains('$')) {
            return Err(runs::not_literal(word));
        }
    }
    runs.push(Run::Command(arguments.to_vec()));
    Ok(Some(runs))
}

/// The command that `xargs` runs, with its input as unknown words.
fn xargs(name: &Word, given: &[Given], arguments: &[Word]) -> Result<Vec<Word>, Fault> {
    // Without a command it only prints its input.
    if arguments.is_empty() {
        return Ok(Vec::new());
    }
    let mut words = arguments.to_vec();
    let mut appends = true;
    let mut last_placeholder = None;
    for option in given {
        match (option.name, &option.value) {
            ("I" | "i" | "J", value) => {
                last_placeholder = Some(value.as_ref().map_or(Ok("{}"), runs::literal)?);
                appends = option.name == "J";
            }
            // GNU xargs drops an earlier `-I` for these.
            ("L" | "l" | "n", _) => appends = true,
            _ => {}
        }
    }
    if let Some(placeholder) = last_placeholder {
        words = words.iter().map(|w| w.with_holes(placeholder)).collect();
    }
    if appends {
        words.push(Word::unknown(&name.span));
    }
    Ok(words)
}

/// The words of `env -S`, which has quotes like a shell's but escapes of its own.
fn split_string(value: &Word) -> Result<Vec<Word>, Fault> {
    let text = runs::literal(value)?;
    let unknown = || {
        let reason = Reason::Opaque("`env -S` with an escape, variable, comment or partial quote");
        Fault::new(&value.span, reason)
    };
    if text.contains(['\\', '$', '#', HOLE]) {
        return Err(unknown());
    }
    let blank = |c: char| c.is_ascii_whitespace() || c == '\x0b';
    let mut words = Vec::new();
    let mut at = 0;
    while let Some(skipped) = text[at..].find(|c| !blank(c)) {
        let start = at + skipped;
        let rest = &text[start..];
        let part = if let Some(quote) = rest.chars().next().filter(|c| matches!(c, '\'' | '"')) {
            let end = start + 1 + rest[1..].find(quote).ok_or_else(unknown)?;
            at = end + 1;
            start + 1..end
        } else {
            at = start + (rest.find(|c| blank(c) || c == '\'' || c == '"')).unwrap_or(rest.len());
            start..at
        };
        if text[at..].starts_with(|c| !blank(c)) {
            return Err(unknown());
        }
        words.push(value.slice(part));
    }
    Ok(words)
}
