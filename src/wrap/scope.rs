//! What holds for one command only: its folder, environment, input and options.

use bytes::Bytes;

use super::{Dialect, WrapError, text, user};

#[derive(Clone, Default)]
pub(crate) struct Scope {
    pub(crate) is_subshell: bool,
    pub(crate) cwd: Option<Vec<u8>>,
    pub(crate) env: Vec<(String, Vec<u8>)>,
    pub(crate) user: Option<String>,
    pub(crate) input: Input,
    /// The options that it sets end with it.
    pub(crate) has_own_options: bool,
    /// It prints to the session, wherever the shell's own output has been sent.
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
    /// Nothing on pipes and in a non-interactive shell; else the terminal.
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

/// A dialect's words for a [`Scope`]. Those that fail end the subshell, so that nothing else runs.
pub(super) struct Scoping {
    /// Go around the other steps, to keep them out of a trace and leave the last status as it was.
    pub(super) around: [&'static str; 2],
    /// Go around a folder.
    pub(super) cwd: [&'static str; 2],
    /// Goes before a relative folder, against a search path and a leading dash.
    pub(super) here: &'static str,
    /// Go around a value. `NAME` stands for the variable's.
    pub(super) env: [&'static str; 2],
    /// Has `end` put the options back. Empty for a shell that has none.
    pub(super) options: &'static str,
    /// Follows the text in a subshell, which would otherwise lose its status.
    pub(super) exit: &'static str,
    /// Redirects output to the session. Empty for a shell whose own always goes there.
    pub(super) to_session: &'static str,
}

impl Scope {
    /// Finds what no shell could take.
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

    /// How many bytes it holds.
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

    /// `text` after the steps that set this scope up, which share its first line.
    pub(crate) fn apply(&self, dialect: Dialect, text: &Bytes) -> Bytes {
        let names = || Vec::from_iter(self.env.iter().map(|(name, _)| name.as_str()));
        let as_user = (self.user.as_ref()).map(|it| user::command(dialect, it, &names(), text));
        let as_user = as_user.map(Bytes::from);
        let text = as_user.as_ref().unwrap_or(text);
        let syntax = dialect.syntax();
        let words = &syntax.scoping;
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
