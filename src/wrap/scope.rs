//! Gives one command its own folder, variables, input and shell options. Most of that is done by
//! putting a few statements before the command's text.

use bytes::Bytes;

use super::{Dialect, WrapError, text, user};

/// The settings that apply to one command only.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    pub(crate) is_subshell: bool,
    pub(crate) cwd: Option<Vec<u8>>,
    pub(crate) env: Vec<(String, Vec<u8>)>,
    pub(crate) user: Option<String>,
    pub(crate) input: Input,
    /// The shell options and traps that the command sets end with it, and `exit` ends only the command.
    pub(crate) has_own_options: bool,
    /// The command is one of the crate's own. It prints to the session even after `exec >log`.
    pub(crate) answers_session: bool,
    /// What goes into the named pipe, if its stderr is to be kept apart.
    pub(crate) piped: Piped,
}

/// Which outputs of a command go into the one pipe that it can have beside its terminal.
#[derive(Clone, Copy, Default)]
#[cfg_attr(not(feature = "agent"), expect(dead_code))]
pub(crate) enum Piped {
    #[default]
    Stderr,
    Stdout,
    Both,
}

/// A command's standard input.
#[derive(Clone, Default)]
pub(crate) enum Input {
    /// The input is empty on pipes and in a non-interactive shell, and is the terminal otherwise.
    #[default]
    Usual,
    /// The terminal, if there is one.
    #[cfg_attr(not(feature = "blocking"), expect(dead_code))]
    Terminal,
    Empty,
    /// Bytes that the shell has yet to take.
    Unsent(Bytes),
    /// The shell has them in a file.
    Stored,
}

/// The statements by which a dialect sets up a [`Scope`]. One that fails ends the subshell, so that the
/// command does not run.
pub(super) struct ScopeSyntax {
    /// These go around all other statements, to hide them from `set -x` and to keep `$?` as it was.
    pub(super) around: [&'static str; 2],
    /// These go around a folder, to change to it.
    pub(super) cwd: [&'static str; 2],
    /// This goes before a relative folder, so that neither `CDPATH` nor a leading dash changes its
    /// meaning.
    pub(super) here: &'static str,
    /// These go around a value, to export it. `NAME` stands for the variable's name.
    pub(super) env: [&'static str; 2],
    /// This notes the shell's options, for `end` to put back. It is empty for a shell that has none.
    pub(super) options: &'static str,
    /// This follows the text in a subshell that would otherwise lose its status.
    pub(super) exit: &'static str,
    /// This redirects output to the session. It is empty for a shell whose output always goes there.
    pub(super) to_session: &'static str,
}

impl Scope {
    /// Returns an error for a folder or a variable that no shell could take.
    pub(crate) fn check(&self) -> Result<(), WrapError> {
        if self.cwd.as_ref().is_some_and(|cwd| cwd.contains(&0)) {
            return Err(WrapError::NulInFolder);
        }
        self.user.as_deref().map_or(Ok(()), user::check_name)?;
        let is_wrong = |(name, value): &&(String, Vec<u8>)| {
            let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let is_name = is_word && name.starts_with(|c: char| !c.is_ascii_digit());
            !is_name || value.contains(&0)
        };
        match self.env.iter().find(is_wrong) {
            Some((name, _)) => Err(WrapError::Variable(name.clone())),
            None => Ok(()),
        }
    }

    /// Returns how many bytes of memory its folder, variables and input take.
    pub(crate) fn size(&self) -> usize {
        let env = self
            .env
            .iter()
            .map(|(name, value)| name.len() + value.len());
        env.sum::<usize>() + self.cwd.as_ref().map_or(0, Vec::len) + self.input.unsent().len()
    }

    pub(super) fn runs_in_subshell(&self) -> bool {
        self.is_subshell || self.cwd.is_some() || !self.env.is_empty()
    }

    /// Returns `text` after the statements that set this scope up. They share its first line, so that
    /// its line numbers stay true.
    pub(crate) fn apply(&self, dialect: Dialect, text: &Bytes) -> Bytes {
        let names = || Vec::from_iter(self.env.iter().map(|(name, _)| name.as_str()));
        let as_user = (self.user.as_ref()).map(|it| user::command(dialect, it, &names(), text));
        let as_user = as_user.map(Bytes::from);
        let text = as_user.as_ref().unwrap_or(text);
        let syntax = dialect.syntax();
        let words = &syntax.scope;
        let mut steps = Vec::new();
        let mut step = |[before, after]: [&str; 2], value: &[u8]| {
            steps.extend([before.as_bytes(), &dialect.quote(value), after.as_bytes()].concat());
        };
        if let Some(cwd) = &self.cwd {
            let here = if cwd.starts_with(b"/") {
                ""
            } else {
                words.here
            };
            step(words.cwd, &[here.as_bytes(), cwd].concat());
        }
        for (name, value) in &self.env {
            step([&words.env[0].replace("NAME", name), words.env[1]], value);
        }
        let exit = if self.runs_in_subshell() {
            words.exit
        } else {
            ""
        };
        let [before, after] = match self.runs_in_subshell() {
            _ if !steps.is_empty() => words.around,
            true if !exit.is_empty() => ["", ""],
            false if self.has_own_options && !words.options.is_empty() => [words.options, ""],
            _ => return text.clone(),
        };
        let text = match text::is_blank(text) {
            true => syntax.nothing.as_bytes(),
            false => text,
        };
        [
            before.as_bytes(),
            &steps,
            after.as_bytes(),
            text,
            exit.as_bytes(),
        ]
        .concat()
        .into()
    }
}

impl Input {
    pub(crate) fn unsent(&self) -> &[u8] {
        match self {
            Self::Unsent(bytes) => bytes,
            _ => &[],
        }
    }
}
