//! The guesses that a session makes when no marker tells it what is going on, such as whether some
//! output is a prompt or a question. Each is a pure function of its evidence.
//!
//! What the kernel reports about the terminal counts for more than the look of the output. The text of
//! a command is never evidence.

use memchr::memmem;

use super::{Foreground, Prompt};
use crate::filter::PASTE_MODE_OFF;
use crate::output::tail::{excerpt, last_line, readable};
use crate::wrap::Dialect;
use crate::wrap::quirks::Quirks;

const PASTE_MODE_ON: &[u8] = b"\x1b[?2004h";
const CURSOR_QUERY: &[u8] = b"\x1b[6n";

/// What the last line of some output looks like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape {
    /// The line ends as shells' prompts do, and as the prompts of few other programs do.
    ShellPrompt,
    /// The line is the prompt of a shell or of another interpreter.
    AnyPrompt,
    Question,
    /// The line has words, but not the punctuation of a question.
    Sentence,
    Unclear,
    Blank,
}

pub(super) fn shape(printed: &[u8]) -> Shape {
    let line = without_echoed_keys(&last_line(printed));
    let text = line.trim();
    let is_edited = takes_pastes(printed);
    let word = text.rsplit(' ').next().unwrap_or_default();
    let is_percentage = word
        .strip_suffix('%')
        .is_some_and(|number| number.parse::<f32>().is_ok());
    if ["$ ", "# ", "% "].iter().any(|end| line.ends_with(end)) && !is_percentage {
        Shape::ShellPrompt
    } else if is_question(text, word, is_edited) {
        Shape::Question
    } else if is_edited || text.ends_with(is_symbol) && line.ends_with(' ') {
        Shape::AnyPrompt
    } else if text.starts_with(char::is_alphabetic) && text != word && !text.contains(['@', '~']) {
        Shape::Sentence
    } else if text.is_empty() {
        Shape::Blank
    } else {
        Shape::Unclear
    }
}

/// Whether a command that pauses after this output may well be waiting for input.
pub(super) fn seems_to_ask(printed: &[u8]) -> bool {
    // Debuggers prompt with their name in brackets, as in "(gdb) ".
    let line = last_line(printed);
    let name = line
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(") "));
    name.is_some_and(|name| name.chars().all(char::is_alphabetic))
        || !matches!(shape(printed), Shape::Blank | Shape::Unclear)
}

/// Whether a line editor has turned bracketed paste on, and has not turned it off again.
pub(super) fn takes_pastes(printed: &[u8]) -> bool {
    memmem::rfind(printed, PASTE_MODE_ON) > memmem::rfind(printed, PASTE_MODE_OFF)
}

/// Recognises a question by its punctuation, which most languages share. A prompt can end in a colon
/// too, but then it names a host or a folder, and usually comes from a line editor.
fn is_question(text: &str, last_word: &str, is_edited: bool) -> bool {
    let choices = last_word
        .strip_prefix(['[', '('])
        .and_then(|word| word.strip_suffix([']', ')']));
    let is_short = |choice: &str| (1..=4).contains(&choice.chars().count());
    let is_prompt = match is_edited {
        true => names_a_place(text) || text.starts_with(|c: char| c.is_ascii_lowercase()),
        false => names_a_place(text) && text == last_word,
    };
    choices.is_some_and(|choices| choices.contains('/') && choices.split('/').all(is_short))
        || text.ends_with(['?', '？', '؟'])
        || text.ends_with([':', '：']) && !is_prompt
        || text.contains("? ") && !is_edited && !text.ends_with(is_symbol)
}

fn is_symbol(c: char) -> bool {
    !c.is_alphanumeric() && !".,:!…%)]".contains(c)
}

fn names_a_place(text: &str) -> bool {
    text.contains(['@', '~', '/'])
}

fn without_echoed_keys(text: &str) -> String {
    text.replace("^C", "").replace(r"^\", "").replace("^Z", "")
}

/// Whether these bytes hold nothing but what an unwatched shell prints at its prompt. They must not pass
/// for a background process's output, since the caller's own terminal would answer a query among them.
/// `unwatched` is the shell's quirks, or `None` if a person watches it or it has no terminal.
pub(super) fn is_only_prompt(bytes: &[u8], unwatched: Option<Quirks>) -> bool {
    match unwatched.map(|quirks| quirks.prompt_characters) {
        None => false,
        // ash asks where the cursor is, even after an empty prompt.
        Some(None) => bytes == CURSOR_QUERY,
        Some(Some(characters)) => readable(bytes).chars().all(|it| characters.contains(it)),
    }
}

/// Whether a console shows its `login:` prompt.
pub(super) fn is_login(printed: &[u8]) -> bool {
    let line = last_line(printed).to_lowercase();
    line.trim_end().ends_with("login:")
}

/// Who will read the next line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reader {
    Shell,
    /// A program that has asked a question.
    Asker,
    /// Probably such a program, unless its line goes on soon.
    LikelyAsker,
    Nobody,
    Unknown,
}

/// Guesses who would read a probe. `probed` is the line at which the last probe went unanswered.
pub(super) fn reader_of_probe(printed: &[u8], seen: &Foreground, probed: &str) -> Reader {
    let (is_read, is_unread) = (seen.reading == Some(true), seen.reading == Some(false));
    match shape(printed) {
        Shape::ShellPrompt => Reader::Shell,
        _ if seen.secret && is_read => Reader::Asker,
        // A line editor starts before it draws its prompt, which may yet be a question.
        Shape::AnyPrompt if is_unread && last_line(printed).is_empty() => Reader::Nobody,
        Shape::AnyPrompt => Reader::Shell,
        _ if is_unread => Reader::Nobody,
        Shape::Question => Reader::Asker,
        Shape::Sentence if is_read => Reader::LikelyAsker,
        Shape::Sentence | Shape::Unclear if last_line(printed) == probed => Reader::Asker,
        Shape::Blank if is_read && shape(printed.trim_ascii_end()) == Shape::Question => {
            Reader::Asker
        }
        _ => Reader::Unknown,
    }
}

/// Counts the Ctrl-Cs that a command has been sent since any other key.
#[derive(Clone, Copy, Default)]
pub(super) struct CtrlCs {
    pub(super) count: u8,
    /// A shell's prompt was printed between two of them.
    pub(super) has_prompted: bool,
}

impl CtrlCs {
    /// Counts one more, given what was `printed` and `seen` since the last. If a program is still in
    /// the foreground, the earlier ones never reached the shell, and so do not count.
    pub(super) fn and_one(self, printed: &[u8], seen: Option<&Foreground>) -> Self {
        let earlier = if seen.is_some_and(|seen| !seen.is_shell) {
            0
        } else {
            self.count
        };
        Self {
            count: earlier.saturating_add(1),
            has_prompted: earlier > 0
                && (self.has_prompted || shape(printed) == Shape::ShellPrompt),
        }
    }
}

/// Guesses what is going on when the shell's own process reads the terminal in the middle of a command.
/// It may be back at its prompt, or it may be running `read`. A shell that drops its line at Ctrl-C
/// prints a line feed and a new prompt. `printed` is what came after the last Ctrl-C.
pub(super) fn reader_in_command(printed: &[u8], ctrl_cs: CtrlCs) -> Reader {
    let answer = without_echoed_keys(&readable(printed));
    let has_dropped_line = ctrl_cs.count > 0 && answer.trim_start_matches('\r').starts_with('\n');
    match shape(printed) {
        Shape::Question => Reader::Asker,
        Shape::ShellPrompt | Shape::AnyPrompt if has_dropped_line => Reader::Shell,
        Shape::ShellPrompt | Shape::AnyPrompt | Shape::Blank => Reader::Unknown,
        _ => Reader::Asker,
    }
}

/// Whether a shell has the terminal: the process that was `first` seen, or a shell that it became.
pub(super) fn is_shell(first: &Foreground, seen: &Foreground) -> bool {
    let dialect = seen.program.as_deref().and_then(Dialect::of_program);
    seen.is_shell && (seen.image == first.image || dialect.is_some())
}

/// Whether a secret that is typed now would be read by a program, and not run by the shell.
pub(super) fn takes_secret(
    printed: &[u8],
    seen: &Foreground,
    has_command: bool,
    is_stopping: bool,
) -> bool {
    // An interrupt clears what was printed, and that may have been the shell's prompt.
    let may_have_prompted =
        shape(printed) == Shape::ShellPrompt || is_stopping && printed.is_empty();
    let may_be_shell = may_have_prompted || seen.is_shell && !has_command;
    seen.reading != Some(false) && (seen.secret || !may_be_shell)
}

/// Describes the question at the end of `printed`, for when the kernel cannot confirm it.
pub(super) fn question(printed: &[u8], seen: &Foreground) -> Prompt {
    let text = last_line(printed);
    Prompt {
        secret: seen.secret || names_a_secret(&text) && text.trim_end().ends_with([':', '：']),
        context: excerpt(printed),
        text,
        certain: false,
    }
}

/// Whether the unfinished last line names a secret, as "Enter your password" does.
pub(super) fn speaks_of_a_secret(printed: &[u8]) -> bool {
    names_a_secret(&last_line(printed))
}

fn names_a_secret(text: &str) -> bool {
    // These are also parts of other words, such as "bypass" and "shipping".
    const WORDS: [&str; 6] = ["pass", "passe", "pin", "otp", "token", "secret"];
    // These mean a secret wherever they stand, as in "Benutzerpasswort".
    const PARTS: [&str; 12] = [
        "password",
        "passwd",
        "passphrase",
        "passcode",
        "passwort",
        "contraseña",
        "senha",
        "wachtwoord",
        "пароль",
        "密码",
        "パスワード",
        "암호",
    ];
    // Before one of these, the question is about a secret, and does not ask for it.
    const ABOUT: [&str; 6] = ["file", "name", "path", "hint", "length", "id"];
    let lower = text.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphabetic());
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    words.iter().enumerate().any(|(index, word)| {
        let is_secret = WORDS.contains(word) || PARTS.iter().any(|part| word.contains(part));
        is_secret
            && words
                .get(index + 1)
                .is_none_or(|next| !ABOUT.contains(next))
    })
}

#[cfg(test)]
mod tests {
    use super::{Foreground, question, seems_to_ask};

    #[test]
    fn a_debuggers_prompt_seems_to_ask_and_a_count_does_not() {
        assert!(seems_to_ask(b"-> import os\r\n(Pdb) "));
        assert!(!seems_to_ask(b"(12) "));
    }

    #[test]
    fn a_remote_question_is_for_a_secret_only_if_it_names_one() {
        let is_secret = |text: &str| question(text.as_bytes(), &Foreground::default()).secret;
        for text in [
            "[sudo] password for me: ",
            "Enter PIN: ",
            "API token: ",
            "请输入密码：",
            "パスワード: ",
        ] {
            assert!(is_secret(text), "{text}");
        }
        for text in [
            "Bypass cache: ",
            "Shipping: ",
            "Password file name: ",
            "Secret name: ",
        ] {
            assert!(!is_secret(text), "{text}");
        }
    }
}
