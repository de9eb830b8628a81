//! Guesses whether a command has started a shell, as `ssh host` and `su` do.
//!
//! The agent enters such a shell, which types a probe into it. Any other program would take the
//! probe for input, so the guess is careful: it needs a prompt that only shells show, or else both a
//! prompt and a command that is known to give a shell. A shell that is missed can still be typed into.

use std::sync::LazyLock;

use regex::Regex;

/// Programs that give a shell when they are the last word of a command. The last two are subcommands,
/// as in `poetry shell` and `vagrant ssh`.
const SHELLS: &[&str] = &[
    "ash", "bash", "dash", "fish", "ksh", "mksh", "pwsh", "sh", "zsh", "shell", "ssh",
];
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
