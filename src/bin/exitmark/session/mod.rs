//! Named sessions: shells that last from one call of `exitmark` to the next.
//!
//! A session lives in a *host*, a background process that the first call starts. The host holds an
//! [`Agent`](exitmark::agent::Agent), so a model, a person and scripts can all share its shell. Every
//! other process is a client, which reaches the host through a Unix socket.
//!
//! This file has the clients' subcommands. `socket` finds a session, `wire` has the messages, `client`
//! passes this process's streams on, and `host` with `commands` is the other end.

mod client;
mod commands;
mod host;
mod output;
mod shared_shell;
mod socket;
mod wire;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use clap::Parser;

use self::client::{Client, KILLED, Keyboard};
use self::socket::{Folder, Found};
use self::wire::{Input, Request};
use crate::exit::{ExitResult, conclude};
use crate::mcp;
use crate::run::streams::{is_null, is_same_file};
use crate::run::{self, terminal};
use crate::shell::{Kind, ShellArgs};

// A subcommand's own arguments, and `--session`. A doc comment would replace the subcommand's help.
#[derive(clap::Args)]
pub(crate) struct InSession<T: clap::Args> {
    /// Use the lasting shell of this name. The first call starts it, with that call's --shell
    #[arg(long, value_name = "NAME", value_parser = socket::name)]
    session: Option<String>,
    #[command(flatten)]
    args: T,
}

// The subcommands with which this program starts itself. They are in neither the help nor the completions.
#[derive(Parser)]
enum Internal {
    SessionHost(host::Args),
    SessionLink(Named),
}

#[derive(Parser)]
pub(crate) struct Named {
    /// The session's name
    #[arg(value_parser = socket::name)]
    name: String,
}

/// Runs an internal subcommand, if the arguments name one.
pub(crate) fn run_internal() -> Option<ExitCode> {
    Some(match Internal::try_parse().ok()? {
        Internal::SessionHost(args) => host::main(args),
        Internal::SessionLink(args) => {
            let client = Client::find(&args.name);
            let ending = client.and_then(|it| it.relay(Request::Link, Keyboard::Unused));
            conclude("session", ending)
        }
    })
}

pub(crate) fn run(InSession { session, args }: &InSession<run::Args>) -> ExitCode {
    let Some(name) = session else {
        return run::main(args);
    };
    if let Some(code) = run::refuse_unquoted(args) {
        return code;
    }
    let stdin = io::stdin();
    let (input, keyboard) = match stdin.is_terminal() {
        _ if args.no_stdin || is_null(&stdin) => (Input::Empty, Keyboard::Unused),
        true if terminal::is_ours(&stdin) => (Input::Keys, Keyboard::Command),
        true => (Input::Empty, Keyboard::Unused),
        false => (Input::Stream, Keyboard::Unused),
    };
    let commands = args.commands.iter();
    let request = Request::Run(wire::Run {
        commands: commands.map(|it| it.as_encoded_bytes().to_vec()).collect(),
        timeout: args.timeout,
        keep_going: args.keep_going,
        json: args.json,
        user: args.user.clone(),
        input,
        is_stdout_terminal: io::stdout().is_terminal() && !args.json,
        is_joined: is_same_file(io::stdout(), io::stderr()) && !args.json,
    });
    let client = Client::open(name, &args.shell, None);
    conclude("run", client.and_then(|it| it.relay(request, keyboard)))
}

/// With a session, its host is the MCP server, and this process only passes the lines on.
pub(crate) fn mcp(InSession { session, args }: InSession<mcp::Args>) -> ExitCode {
    let Some(name) = session else {
        return mcp::main(args);
    };
    let client = Client::open(&name, &args.shell, args.cwd.as_deref());
    match client.and_then(|it| it.pass_through(Request::Mcp(args.limits))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("mcp: {error}");
            ExitCode::FAILURE
        }
    }
}

impl<T: clap::Args> InSession<T> {
    /// Runs `put` or `get`. With a session, their shell is an `sh` within the session's shell, so it has
    /// that shell's machine, user and folder.
    pub(crate) fn copy(
        mut self,
        subcommand: &str,
        shell: fn(&mut T) -> &mut ShellArgs,
        copy: fn(&T) -> ExitCode,
    ) -> ExitCode {
        if let Some(name) = &self.session {
            let shell = shell(&mut self.args);
            match link_to(name, shell) {
                Ok(link) => *shell = link,
                Err(error) => return conclude(subcommand, Err(error)),
            }
        }
        copy(&self.args)
    }
}

fn link_to(name: &str, shell: &ShellArgs) -> Result<ShellArgs, Box<dyn std::error::Error>> {
    Client::open(name, shell, None)?.wait_for(Request::Check)?;
    let own = std::env::current_exe()?;
    let own = own.to_str().ok_or("this program's path is not UTF-8")?;
    Ok(ShellArgs {
        shell: Some(shlex::try_join([own, "session-link", name])?),
        transport: Kind::Pipes,
        checked: false,
    })
}

pub(crate) fn join(args: &Named) -> ExitCode {
    let ending = Client::find(&args.name).and_then(|client| {
        eprintln!("[You have joined {}. Ctrl-] leaves it.]", args.name);
        client.relay(Request::Join, Keyboard::Session)
    });
    conclude("join", ending)
}

pub(crate) fn close(args: &Named) -> ExitCode {
    let close = || -> ExitResult {
        let found = Folder::lock()?.connect(&args.name)?;
        match found {
            Found::Running(socket) => Client::greet(&args.name, socket)?.close()?,
            Found::Killed => eprintln!("close: the session {} {KILLED}", args.name),
            Found::Missing => return Err(client::missing(&args.name)),
        }
        Ok(0)
    };
    conclude("close", close())
}

/// Prints a line for each session: its name, its host's process id, and its shell.
pub(crate) fn list() -> ExitCode {
    let list = || -> ExitResult {
        let names = Folder::lock()?.names()?;
        for name in names {
            let found = Folder::lock()?.connect(&name)?;
            match found {
                Found::Running(socket) => match Client::greet(&name, socket) {
                    Ok(client) => {
                        let (pid, shell) = (client.host.pid, client.host.shell);
                        let shell = shell.as_deref().unwrap_or("(the default shell)");
                        writeln!(
                            io::stdout(),
                            "{name}\t{pid}\t{}",
                            shell.replace(char::is_control, " ")
                        )?;
                    }
                    Err(error) => eprintln!("sessions: {error}"),
                },
                Found::Killed => eprintln!("sessions: the session {name} {KILLED}"),
                Found::Missing => {}
            }
        }
        Ok(0)
    };
    conclude("sessions", list())
}
