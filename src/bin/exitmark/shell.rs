//! The flags with which a subcommand chooses its shell.

use clap::{Args, ValueEnum};
use exitmark::{Options, Program, Transport};

#[derive(Args, Clone)]
pub(crate) struct ShellArgs {
    /// The shell to use, or a program that leads to one, such as 'ssh host' [default: bash without
    /// start-up files, else sh]
    #[arg(long, value_name = "'PROGRAM ARGS'", allow_hyphen_values = true)]
    pub(crate) shell: Option<String>,
    /// How to connect to that program
    #[arg(long, value_enum, default_value_t = Kind::Auto)]
    pub(crate) transport: Kind,
    /// Check every command and status, for a link that can damage bytes, such as a serial line
    #[arg(long)]
    pub(crate) checked: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Kind {
    /// Let exitmark choose between pipes and a pseudo-terminal
    Auto,
    /// A pseudo-terminal, on which stderr is part of the output
    Pty,
    /// Plain pipes, which keep stderr apart but take no typed keys
    Pipes,
    /// A pane of a private tmux server
    #[cfg(feature = "tmux")]
    Tmux,
}

impl ShellArgs {
    pub(crate) fn options(&self) -> Options {
        Options::new().checked(self.checked)
    }

    pub(crate) fn program(&self) -> Program {
        (self.shell.as_ref()).map_or_else(Program::default_shell, Program::from)
    }

    /// For `auto` this is a pseudo-terminal, which works everywhere. `connect` tries pipes before it.
    pub(crate) fn transport(&self) -> Transport {
        let program = self.program();
        match self.transport {
            Kind::Auto | Kind::Pty => Transport::pty(program),
            Kind::Pipes => Transport::pipes(program),
            #[cfg(feature = "tmux")]
            Kind::Tmux => Transport::tmux(program),
        }
    }
}
