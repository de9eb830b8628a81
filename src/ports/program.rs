//! Describes the program that is started to get a shell: its arguments, environment and folder.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::PathBuf;
use std::process::Command;

use crate::wrap::{Dialect, WrapError};
use crate::{Error, sys};

/// A program that gives a shell, such as `bash`, `ssh host` or `podman exec -it box sh`. It
/// inherits this process's folder and environment.
///
/// A string converts into one: it is split into words as a shell would, but nothing is expanded.
/// On Windows only `"` quotes, and `\` is an ordinary character.
#[derive(Clone, Debug)]
#[must_use]
pub struct Program {
    /// The program and its arguments, or else the command line that could not be split into words.
    pub(crate) argv: Result<Vec<OsString>, String>,
    /// The changes to the environment, in order. A value of `None` removes the variable.
    pub(crate) env: Vec<(OsString, Option<OsString>)>,
    pub(crate) cwd: Option<PathBuf>,
}

impl Program {
    /// The program with this name or path, and no arguments.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self::from(vec![program.as_ref().to_owned()])
    }

    /// bash without its start-up files, or `sh` where `PATH` has no bash. On Windows, `pwsh`.
    pub fn default_shell() -> Self {
        Self::from(Vec::new()).args(sys::default_shell())
    }

    /// Adds an argument.
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        if let Ok(argv) = &mut self.argv {
            argv.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        }
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env
            .push((name.as_ref().to_owned(), Some(value.as_ref().to_owned())));
        self
    }

    /// Removes an environment variable.
    pub fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().to_owned(), None));
        self
    }

    /// Sets the folder that it starts in.
    pub fn cwd(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cwd = Some(folder.into());
        self
    }

    /// The same program, set up so that a shell leaves the user's history file as it is. bash cuts that
    /// file to 500 lines as it starts, and ksh and zsh may save our first lines in it, all before the
    /// set-up could prevent it. A variable that the caller has named stays as it is.
    pub(crate) fn sparing_history(&self, is_watched: bool) -> Self {
        let mut program = self.clone();
        // A watched shell keeps its history for the person, so only the cutting is turned off.
        let name = if is_watched {
            "HISTFILESIZE"
        } else {
            "HISTFILE"
        };
        if !is_watched || std::env::var_os(name).is_none() {
            program.env.insert(0, (name.into(), Some(OsString::new())));
        }
        if let Ok(argv) = &mut program.argv
            && argv.first().and_then(|it| Dialect::of_program(it.to_str()?)) == Some(Dialect::Zsh)
            && !is_watched
            // That option has to come first.
            && argv.get(1).is_none_or(|it| it != "--emulate")
        {
            // Each of our lines starts with a space.
            argv.insert(1, "--hist-ignore-space".into());
        }
        program
    }

    /// The program's name and its arguments.
    pub(crate) fn words(&self) -> io::Result<(&OsString, &[OsString])> {
        let invalid = |cause: &str| io::Error::new(io::ErrorKind::InvalidInput, cause);
        let argv = self
            .argv
            .as_ref()
            .map_err(|_| invalid("a quote is not closed"))?;
        argv.split_first()
            .ok_or_else(|| invalid("no program is named"))
    }

    pub(crate) fn command(&self) -> io::Result<Command> {
        let (program, args) = self.words()?;
        // `Command` would silently replace such an argument, and only its own `spawn` reports that.
        if ([program].into_iter().chain(args)).any(|word| word.as_encoded_bytes().contains(&0)) {
            let cause = "an argument holds a NUL byte";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
        }
        let mut command = Command::new(program);
        command.args(args);
        if let Some(cwd) = &self.cwd {
            // Otherwise the error would seem to be about the program.
            if !cwd.is_dir() {
                let cause = format!("there is no folder {}", cwd.display());
                return Err(io::Error::new(io::ErrorKind::NotFound, cause));
            }
            // A shell keeps the name that it is given, symbolic links included.
            command
                .current_dir(cwd)
                .env("PWD", std::path::absolute(cwd)?);
        }
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        Ok(command)
    }

    /// Returns the command for a terminal, and sets `TERM` if nothing else does.
    #[cfg(feature = "pty")]
    pub(super) fn terminal_command(&self) -> io::Result<Command> {
        let mut command = self.command()?;
        let names_term = self.env.iter().any(|(name, _)| name == "TERM");
        if !names_term && std::env::var_os("TERM").is_none_or(|term| term.is_empty()) {
            command.env("TERM", "xterm-256color");
        }
        Ok(command)
    }

    /// Returns the command for pipes, or an error if the program is a shell that needs a terminal.
    pub(super) fn piped_command(&self) -> io::Result<Command> {
        let dialect = self.words()?.0.to_str().and_then(Dialect::of_program);
        match dialect.filter(|dialect| dialect.needs_terminal()) {
            Some(dialect) => Err(io::Error::new(
                io::ErrorKind::Unsupported,
                WrapError::NeedsTerminal(dialect),
            )),
            None => self.command(),
        }
    }

    /// Finds the program's file, using the program's own folder and `PATH`.
    pub(crate) fn locate(&self) -> io::Result<PathBuf> {
        let own_path = self.env.iter().rfind(|(name, _)| name == "PATH");
        let path = own_path.map_or_else(|| std::env::var_os("PATH"), |(_, path)| path.clone());
        sys::locate(self.words()?.0.as_ref(), path, self.cwd.as_deref())
    }

    /// Makes the program's path and folder absolute, so that a restart finds the same ones.
    pub(crate) fn pin(&mut self) -> io::Result<()> {
        let file = self.locate()?;
        if let Ok([name, ..]) = self.argv.as_deref_mut() {
            *name = file.into();
        }
        self.cwd = self.cwd.as_ref().map(std::path::absolute).transpose()?;
        Ok(())
    }

    pub(crate) fn spawn_error(&self, cause: io::Error) -> Error {
        let program = match &self.argv {
            Ok(argv) => format!(
                "{:?}",
                argv.first().map_or(OsStr::new(""), OsString::as_os_str)
            ),
            Err(text) => format!("{text:?}"),
        };
        Error::Spawn { program, cause }
    }
}

/// The program's name, then its arguments.
impl From<Vec<OsString>> for Program {
    fn from(argv: Vec<OsString>) -> Self {
        Self {
            argv: Ok(argv),
            env: Vec::new(),
            cwd: None,
        }
    }
}

impl From<&str> for Program {
    fn from(line: &str) -> Self {
        let words = sys::split_words(line).ok_or_else(|| line.to_owned());
        Self {
            argv: words.map(|words| words.into_iter().map(OsString::from).collect()),
            ..Self::from(Vec::new())
        }
    }
}

impl From<&String> for Program {
    fn from(line: &String) -> Self {
        line.as_str().into()
    }
}

impl From<String> for Program {
    fn from(line: String) -> Self {
        line.as_str().into()
    }
}
