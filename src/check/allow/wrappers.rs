//! Reads the arguments of wrappers such as `sudo`, `env`, `timeout` and `xargs`, to find the
//! command that the wrapper will run.

use super::action::{self, Action};
use super::options::{self, ParsedOption};
use crate::check::refusal::Fault;
use crate::check::syntax::{UNKNOWN, Word};

/// A wrapper's options, in the form of [`options`]. GNU's, BSD's and busybox's are merged.
///
/// Left out, and so refused, are those that change what a name means, such as `sudo --chroot` and
/// `env -P`, that set a variable, or that start an editor.
fn table(program: &str) -> Option<&'static str> {
    Some(match program {
        "builtin" | "nohup" => "",
        "busybox" => "list list-full",
        "chrt" => {
            "a|all-tasks b|batch d|deadline e|ext f|fifo i|idle m|max o|other p|pid r|rr \
             R|reset-on-fork v|verbose h V D|sched-deadline# P|sched-period# T|sched-runtime#"
        }
        "command" => "p v V",
        "doas" => "L n s a= u=",
        "env" => {
            "0|null i|ignore-environment v|debug C|chdir= S|split-string= u|unset= \
             block-signal? default-signal? ignore-signal? list-signal-handling"
        }
        // `-a` is left out: the name that it gives decides what busybox does.
        "exec" => "c l",
        "flock" => {
            "e|x|exclusive s|shared u|unlock n|nb|nonblocking o|close F|no-fork fcntl verbose h V \
             w|wait|timeout# E|conflict-exit-code#"
        }
        "ionice" => "c|class# n|classdata# p|pid? P|pgid? u|uid? t|ignore h V",
        "nice" => "n|adjustment# 0 1 2 3 4 5 6 7 8 9",
        "setsid" => "c|ctty f|fork w|wait h V",
        "stdbuf" => "e|error# i|input# o|output#",
        "sudo" => {
            "A|askpass b|background B|bell E preserve-env? H|set-home i|login k|reset-timestamp \
             K|remove-timestamp l|list N|no-update n|non-interactive P|preserve-groups S|stdin \
             s|shell V v|validate a|auth-type= C|close-from# c|login-class= D|chdir= g|group= \
             p|prompt= r|role= t|type= T|command-timeout# U|other-user= u|user="
        }
        "taskset" => "a|all-tasks c|cpu-list p|pid h V",
        "time" => "a|append h l p|portability q|quiet v|verbose V f|format= o|output=",
        "timeout" => "f|foreground p|preserve-status v|verbose k|kill-after# s|signal#",
        "watch" => {
            "b|beep c|color C|no-color e|errexit f|follow g|chgexit p|precise r|no-rerun \
             t|no-title w|no-wrap|no-linewrap x|exec h v d|differences? n|interval# q|equexit#"
        }
        "xargs" => {
            "0|null o|open-tty p|interactive r|no-run-if-empty t|verbose x|exit show-limits \
             a|arg-file= d|delimiter= E= e|eof? I= i|replace? J= L# l|max-lines? n|max-args# \
             P|max-procs# R# S# s|max-chars#"
        }
        _ => return None,
    })
}

/// What `program` runs, or `None` if it is not a wrapper.
pub(super) fn actions(
    program: &str,
    name: &Word,
    arguments: &[Word],
) -> Result<Option<Vec<Action>>, Fault> {
    let Some(table) = table(program) else {
        return Ok(None);
    };
    let mut wrapper = Wrapper {
        program,
        name,
        rest: arguments,
        given: Vec::new(),
        actions: Vec::new(),
    };
    let last = match wrapper.read_options(table)? {
        Some(again) => Some(again),
        None => wrapper.read_command()?,
    };
    wrapper.actions.extend(last);
    Ok(Some(wrapper.actions))
}

/// The state of parsing a wrapper's arguments.
struct Wrapper<'a> {
    program: &'a str,
    name: &'a Word,
    rest: &'a [Word],
    given: Vec<ParsedOption>,
    actions: Vec<Action>,
}

impl Wrapper<'_> {
    fn has(&self, names: &[&str]) -> bool {
        self.given.iter().any(|option| names.contains(&option.name))
    }

    /// Reads the wrapper's options. For `env -S`, it returns the new command line that `env` will
    /// parse.
    fn read_options(&mut self, table: &'static str) -> Result<Option<Action>, Fault> {
        loop {
            self.read_between_options()?;
            let Some(options) = options::next(table, &mut self.rest)? else {
                return Ok(None);
            };
            for option in options {
                match (self.program, option.name, &option.value) {
                    ("env", "S", Some(value)) => {
                        let mut words = vec![self.name.clone()];
                        words.extend(split_string(value)?);
                        words.extend_from_slice(self.rest);
                        return Ok(Some(Action::Command(words)));
                    }
                    ("env", "C", Some(path)) | ("sudo", "D", Some(path)) => {
                        (self.actions)
                            .extend([Action::Data(vec![path.clone()]), Action::OtherFolder]);
                    }
                    ("time", "o", Some(path)) | ("xargs", "a", Some(path)) => {
                        self.actions.push(Action::Data(vec![path.clone()]));
                    }
                    _ => {}
                }
                self.given.push(option);
            }
        }
    }

    /// Takes the words that may stand between options, such as `sudo`'s variable assignments.
    fn read_between_options(&mut self) -> Result<(), Fault> {
        let last = self.given.last();
        let lacks_id = last.is_some_and(|o| matches!(o.name, "p" | "P" | "u") && o.value.is_none());
        match self.program {
            "sudo" => self.read_assignments(|text| !text.starts_with(['-', '/']))?,
            "ionice" if lacks_id => self.skip_id()?,
            _ => {}
        }
        Ok(())
    }

    fn read_assignments(&mut self, may_be_one: fn(&str) -> bool) -> Result<(), Fault> {
        while (self.rest.first()).is_some_and(|w| w.text.contains('=') && may_be_one(&w.text)) {
            let word = options::separate(&mut self.rest)?;
            self.actions.extend(word.map(Action::Assignment));
        }
        Ok(())
    }

    /// Takes a word that names one process.
    fn skip_id(&mut self) -> Result<(), Fault> {
        match self.rest.split_off_first() {
            Some(word) if !word.is_single() && !word.process_id => Err(word.not_literal()),
            _ => Ok(()),
        }
    }

    /// Takes a number that some versions of the program do not require. Any other literal word is
    /// left, because it is then the command.
    fn skip_number(&mut self, is_number: fn(&str) -> bool) -> Result<(), Fault> {
        if (self.rest.first().and_then(Word::literal)).is_none_or(is_number) {
            options::separate(&mut self.rest)?;
        }
        Ok(())
    }

    /// Reads all that follows the options.
    fn read_command(&mut self) -> Result<Option<Action>, Fault> {
        match self.program {
            "command" if self.has(&["v", "V"]) => return Ok(None),
            // Given process 0, some versions go on to run a command.
            "chrt" | "taskset" if self.has(&["p"]) && self.rest.len() <= 2 => {
                self.skip_id()?;
                return self.skip_id().map(|()| None);
            }
            "ionice" if self.has(&["p", "P", "u"]) => {
                let is_id = |w: &&Word| w.process_id || w.literal().is_some_and(is_integer);
                self.rest = &self.rest[self.rest.iter().take_while(is_id).count()..];
            }
            "chrt" => {
                // Only the real-time policies always need a priority.
                if let Some(word) =
                    (self.rest.first()).filter(|_| self.has(&["b", "d", "e", "i", "o"]))
                {
                    word.must_be_literal()?;
                }
                self.skip_number(is_integer)?;
            }
            "timeout" => self.skip_number(is_duration)?,
            "taskset" => drop(options::separate(&mut self.rest)?),
            "flock" => return self.read_flock().map(Some),
            "watch" if !self.has(&["x"]) => {
                return Ok(Some(Action::Script(action::joined(self.rest)?)));
            }
            "xargs" if !self.has(&["help", "version"]) => {
                self.actions.push(Action::OtherStdin);
                let words = xargs(self.name, &self.given, self.rest)?;
                return Ok(Some(Action::Command(words)));
            }
            "env" => {
                if self.rest.first().is_some_and(|word| word.text == "-") {
                    self.rest = &self.rest[1..];
                }
                self.read_assignments(|_| true)?;
            }
            "sudo" | "doas" if self.has(&["s", "i"]) => {
                self.actions.push(Action::OtherFolder);
                if self.rest.is_empty() {
                    return Ok(Some(Action::Stdin));
                }
                // sudo escapes everything but `$` for the shell that it starts.
                if let Some(word) = self.rest.iter().find(|word| word.text.contains('$')) {
                    return Err(word.not_literal());
                }
            }
            _ => {}
        }
        Ok(Some(Action::Command(self.rest.to_vec())))
    }

    /// Reads the file of `flock`, and what it runs.
    fn read_flock(&mut self) -> Result<Action, Fault> {
        let file = options::separate(&mut self.rest)?;
        let may_be_taken = self.given.last().filter(|option| option.may_take_next);
        if let Some(value) = may_be_taken.and_then(|option| option.value.as_ref())
            && file.as_ref().is_some_and(|file| is_duration(&file.text))
        {
            return Err(value.not_literal());
        }
        self.actions.push(Action::Data(Vec::from_iter(file)));
        Ok(match self.rest {
            [option, script, ..] if matches!(option.literal(), Some("-c" | "--command")) => {
                Action::Script(script.clone())
            }
            command => Action::Command(command.to_vec()),
        })
    }
}

fn is_integer(text: &str) -> bool {
    text.parse::<i64>().is_ok()
}

fn is_duration(text: &str) -> bool {
    let number = text.strip_suffix(['s', 'm', 'h', 'd']).unwrap_or(text);
    number.parse::<f64>().is_ok()
}

/// The command that `xargs` runs, with its input as unknown words.
fn xargs(name: &Word, given: &[ParsedOption], arguments: &[Word]) -> Result<Vec<Word>, Fault> {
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
                last_placeholder = Some(value.as_ref().map_or(Ok("{}"), Word::must_be_literal)?);
                appends = option.name == "J";
            }
            // GNU xargs drops an earlier `-I` for these.
            ("L" | "l" | "n", _) => appends = true,
            _ => {}
        }
    }
    if let Some(placeholder) = last_placeholder {
        words = words.iter().map(|w| w.with_unknown(placeholder)).collect();
    }
    if appends {
        words.push(Word::unknown(&name.span));
    }
    Ok(words)
}

/// The words of `env -S`, which has quotes like a shell's but escapes of its own.
fn split_string(value: &Word) -> Result<Vec<Word>, Fault> {
    let text = value.must_be_literal()?;
    let unknown = || {
        Fault::opaque(
            &value.span,
            "`env -S` with an escape, variable, comment or partial quote",
            "Give `env` the command as separate words, without `-S`.",
        )
    };
    if text.contains(['\\', '$', '#', UNKNOWN]) {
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
