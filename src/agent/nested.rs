//! Guesses whether a command has started a shell, as `ssh host` and `su` do.
//!
//! The agent enters such a shell, which types a probe into it. Any other program would take the
//! probe for input, so the guess is careful: it needs a prompt that only shells show, or else a likely
//! prompt and a second sign. A shell that is missed can still be typed into.

use std::sync::LazyLock;

use regex::Regex;

/// Programs that give a shell when they are the last word of a command. The last two are subcommands,
/// as in `poetry shell` and `vagrant ssh`.
const SHELLS: &[&str] = &[
    "ash", "bash", "dash", "fish", "ksh", "mksh", "pwsh", "sh", "zsh", "shell", "ssh",
];
/// Other words that suggest a shell, wherever they stand in a command.
const SUSPECTS: &str = "su nix-shell newgrp login chroot nsenter unshare script tmux screen telnet \
    mosh csh tcsh attach -it -ti --tty --login --shell";
/// The options of ssh that take a value.
const SSH_VALUES: &str = "BbcDEeFIiJLlmOoPpQRSWw";

/// Whether the last simple command of `text` is one that gives a shell.
pub(super) fn gives_shell(text: &str) -> bool {
    let last = text
        .trim()
        .rsplit([';', '&', '\n'])
        .next()
        .unwrap_or_default();
    if last.contains(['|', '<', '>']) {
        return false;
    }
    let words = last
        .split_whitespace()
        .map(|word| word.trim_matches(['\'', '"']));
    let words = Vec::from_iter(words.map(|word| word.rsplit('/').next().unwrap_or(word)));
    let last_operand = words.iter().rfind(|word| !word.starts_with('-'));
    let has = |options: &[&str]| words.iter().any(|word| options.contains(word));
    last_operand.is_some_and(|word| SHELLS.contains(word))
        || has(&["su", "nix-shell", "newgrp"]) && !has(&["-c", "--command", "--run"])
        || has(&["sudo", "doas"]) && ["-i", "-s"].map(Some).contains(&words.last().copied())
        || words
            .iter()
            .position(|word| *word == "ssh")
            .is_some_and(|at| logs_in(&words[at + 1..]))
}

/// Whether any part of `text` might give a shell. This decides what an allow-list keeps keys from, so
/// it errs the other way than [`gives_shell`].
pub(super) fn may_give_shell(text: &str) -> bool {
    let text = text.replace(['\'', '"', '\\'], "");
    let words = text.split(|c: char| c.is_whitespace() || ";&|<>(){}`".contains(c));
    let words = Vec::from_iter(words.map(|word| word.rsplit('/').next().unwrap_or(word)));
    let is_suspect =
        |word: &&str| SHELLS.contains(word) || SUSPECTS.split(' ').any(|it| it == *word);
    let is_login_flag = |word: &&str| word.starts_with('-') && word.contains(['i', 's']);
    // In `sudo rm -i file`, the flag is not sudo's. After a flag's value it may be.
    let sudos_words = words
        .iter()
        .skip_while(|word| !["sudo", "doas"].contains(word))
        .skip(1);
    let mut sudos_words = sudos_words.peekable();
    let has_flags = sudos_words.peek().is_some_and(|word| word.starts_with('-'));
    words.iter().any(is_suspect) || has_flags && sudos_words.any(is_login_flag)
}

/// Whether the arguments of ssh name a host and no command.
fn logs_in(arguments: &[&str]) -> bool {
    let (mut operands, mut arguments) = (0, arguments.iter());
    while let Some(argument) = arguments.next() {
        match argument.strip_prefix('-') {
            Some(letters) => {
                let first_with_value = letters.find(|letter| SSH_VALUES.contains(letter));
                if first_with_value.is_some_and(|at| at + 1 == letters.len()) {
                    arguments.next();
                }
            }
            None => operands += 1,
        }
    }
    operands == 1
}

/// Whether `prompt` is a shell's. `gives_shell` is what that function said of the command.
pub(super) fn is_shell_prompt(prompt: &str, gives_shell: bool) -> bool {
    // `user@host:~$ `, `[user@host tmp]# `, `bash-5.2$ ` and busybox's `/srv # `.
    static USUAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\w@[\w.-]+[: ].*[$#]|^(ba)?sh-[\d.]+[$#]|^[/~]\S* [$#]) $")
            .expect("a valid regex")
    });
    // A question, a sentence, a percentage, or the prompt of Python or psql.
    static OTHER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([\w:?.)\]]|\d%|>>>|=[#>])\s*$").expect("a valid regex"));
    let has_arrow = prompt.contains(['➜', '❯', 'λ']);
    let is_prompt = prompt.ends_with(' ') && (has_arrow || !OTHER.is_match(prompt));
    USUAL.is_match(prompt) || gives_shell && is_prompt && !prompt.trim().is_empty()
}

/// Whether `prompt` ends as those of shells do, and as those of few other programs.
pub(super) fn ends_as_shell_prompt(prompt: &str) -> bool {
    prompt.trim_end().ends_with(['$', '#', '%']) && is_shell_prompt(prompt, true)
}

/// Whether `bytes` turn a line editor on or off. It shows by the terminal mode for pasting, which the
/// questions of a login never set.
pub(super) fn line_editor_change(bytes: &[u8]) -> Option<bool> {
    let last = |sequence: &[u8]| memchr::memmem::rfind(bytes, sequence);
    let (on, off) = (last(b"\x1b[?2004h"), last(b"\x1b[?2004l"));
    on.or(off).map(|_| on > off)
}

/// Shortens the text of a command that gave a shell, which every answer from there repeats. Its end
/// is kept, since that names the host.
pub(super) fn label(text: &str) -> String {
    let chars = Vec::from_iter(text.trim().chars());
    match chars.len() {
        ..=60 => String::from_iter(chars),
        length => String::from_iter(
            chars[..16]
                .iter()
                .chain(&['…'])
                .chain(&chars[length - 40..]),
        ),
    }
}

/// Whether `text` does nothing but leave its shell.
pub(super) fn is_exit(text: &str) -> bool {
    match Vec::from_iter(text.split_whitespace().take(3))[..] {
        ["exit" | "logout"] => true,
        ["exit", code] => code.parse::<u8>().is_ok(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_that_give_a_shell_are_told_from_others() {
        for text in [
            "ssh -tt -p 22 -oA=b -i ~/key me@host",
            "cd x && docker exec -it box /bin/sh",
            "ssh -t host 'cd x; bash -l'",
            "su - deploy",
            "sudo -u deploy -i",
            "env -i bash --norc",
            "poetry shell",
        ] {
            assert!(gives_shell(text), "{text}");
        }
        for text in [
            "ssh -t host psql",
            "curl example.invalid | sh",
            "bash install.sh",
            "su -c python3",
            "sudo -i python3",
            "",
        ] {
            assert!(!gives_shell(text), "{text}");
        }
    }

    #[test]
    fn a_shell_is_suspected_in_any_part_of_a_command() {
        for text in [
            "ssh host; true",
            "(s''sh host) 2>&1",
            "sudo -u me -i; :",
            "docker run -it box",
        ] {
            assert!(may_give_shell(text), "{text}");
        }
        for text in [
            "rm -i ~/.ssh/old",
            "sudo rm -i file",
            "read -p 'Name: ' name",
        ] {
            assert!(!may_give_shell(text), "{text}");
        }
    }

    #[test]
    fn an_unusual_prompt_needs_a_command_that_gives_a_shell() {
        for prompt in ["me@box:~$ ", "[me@box tmp]# ", "bash-5.2# ", "/ # "] {
            assert!(is_shell_prompt(prompt, false), "{prompt}");
        }
        for prompt in ["$ ", "box% ", "me@box ~> ", "➜  src "] {
            assert!(is_shell_prompt(prompt, true) && !is_shell_prompt(prompt, false));
        }
        for prompt in ["me@box's password: ", "Go on? [y/N] ", "db=# ", ">>> ", " "] {
            assert!(!is_shell_prompt(prompt, true), "{prompt}");
        }
    }
}
