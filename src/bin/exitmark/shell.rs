//! The flags with which a subcommand chooses its shell.

use clap::{Args, ValueEnum};
use exitmark::{Options, Program, Transport};

#[derive(Args, Clone)]
pub(crate) struct ShellArgs {
    /// The program that gives a shell, with its arguments [default: bash without start-up files, else sh]
    #[arg(long, value_name = "'PROGRAM ARGS'", allow_hyphen_values = true)]
    shell: Option<String>,
    /// How to connect to it
    #[arg(long, value_enum, default_value_t = Kind::Pty)]
    pub(crate) transport: Kind,
    /// Check every command and status, for a link that can damage bytes, such as a serial line
    #[arg(long)]
    checked: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Kind {
    Pty,
    Pipes,
    #[cfg(feature = "tmux")]
    Tmux,
}

impl ShellArgs {
    pub(crate) fn options(&self) -> Options {
        Options::new().checked(self.checked)
    }

    pub(crate) fn transport(&self) -> Transport {
        let program = self
            .shell
            .as_ref()
            .map_or_else(Program::default_shell, Program::from);
        match self.transport {
            Kind::Pty => Transport::pty(program),
            Kind::Pipes => Transport::pipes(program),
            #[cfg(feature = "tmux")]
            Kind::Tmux => Transport::tmux(program),
        }
    }
}
