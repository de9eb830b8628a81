//! Chooses how to connect to the shell, when `--transport` leaves that open.
//!
//! Pipes are best where they work: they are fast, keep stderr apart, and make programs print as they
//! would into a file. But some programs need a terminal, and only trying can tell for a remote shell
//! or a login that asks for a password. So there may be two attempts, first on pipes and then on a
//! pseudo-terminal.

use std::env;
use std::time::Duration;

use exitmark::session::HandshakeError;
use exitmark::wrap::Dialect;
use exitmark::{Error, Options, Program, Transport};

use crate::shell::{Kind, ShellArgs};

/// How long a program such as `ssh` gets to give a shell on pipes. A remote fish never answers there.
const PIPES_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct Attempt {
    pub(crate) transport: Transport,
    pub(crate) options: Options,
    pub(crate) has_terminal: bool,
}

impl Attempt {
    /// The connection that the flags name, which for `auto` is a pseudo-terminal.
    pub(crate) fn as_given(args: &ShellArgs, options: Options) -> Self {
        Self {
            transport: args.transport(),
            options,
            has_terminal: args.transport != Kind::Pipes,
        }
    }
}

/// The ways to connect, in the order in which to try them. There is at least one.
pub(crate) fn attempts(args: &ShellArgs, options: Options, wants_terminal: bool) -> Vec<Attempt> {
    let as_given = Attempt::as_given(args, options.clone());
    let words = (args.shell.as_deref()).and_then(shlex::split);
    let words = words.unwrap_or_default();
    let is_open = args.transport == Kind::Auto && !wants_terminal && !args.checked;
    if !is_open || words.iter().any(|word| asks_for_terminal(word)) {
        return vec![as_given];
    }
    let on_pipes = |program: Program, options| Attempt {
        transport: Transport::pipes(program),
        options,
        has_terminal: false,
    };
    let is_shell = |word: &String| Dialect::of_program(word).is_some();
    let program = match words.split_first() {
        None => return vec![on_pipes(args.program(), options)],
        Some((name, rest)) if is_shell(name) && !rest.iter().any(|word| has_flag(word, 'c')) => {
            return vec![on_pipes(args.program(), options)];
        }
        // Without a terminal ssh would try empty passwords, which a server may count against us.
        Some((name, rest)) if is_named(name, "ssh") => match env::var_os("SSH_ASKPASS") {
            None => Program::new(name).arg("-oBatchMode=yes").args(rest),
            Some(_) => args.program(),
        },
        // `su` would read our first line as its password, and so might a program that we do not know.
        _ if words.iter().any(is_shell) && !words.iter().any(|word| is_named(word, "su")) => {
            args.program()
        }
        _ => return vec![as_given],
    };
    // After `ssh -T` the shell gets no terminal in any case, so only a password would need another try.
    let first = match words.iter().any(|word| has_flag(word, 'T')) {
        true => on_pipes(program, options),
        false => on_pipes(program, options.handshake_timeout(PIPES_TIMEOUT)),
    };
    vec![first, as_given]
}

/// Whether an attempt that failed in this way is a reason to make the next one. If it took long, the
/// user is told how to avoid that.
pub(crate) fn may_retry(subcommand: &str, error: &Error) -> bool {
    if let Error::Handshake(HandshakeError::TimedOut { .. }) = error {
        eprintln!(
            "{subcommand}: no shell has answered on pipes, so it gets a terminal; -t in --shell skips this wait"
        );
    }
    matches!(error, Error::Handshake(_) | Error::Question(_))
}

/// Whether a word of `--shell` names a shell that needs a terminal, or is a flag such as `-it`.
pub(crate) fn asks_for_terminal(word: &str) -> bool {
    Dialect::of_program(word).is_some_and(Dialect::needs_terminal)
        || matches!(word, "--tty" | "--tty=true")
        || has_flag(word, 't')
}

/// Whether `word` is a few short flags with this one among them. A longer word holds a flag's value.
pub(crate) fn has_flag(word: &str, flag: char) -> bool {
    let flags = word.strip_prefix('-').unwrap_or_default();
    flags.len() <= 4 && flags.contains(flag) && flags.chars().all(|it| it.is_ascii_alphanumeric())
}

pub(crate) fn is_named(program: &str, name: &str) -> bool {
    program.rsplit('/').next() == Some(name)
}
