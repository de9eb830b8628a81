//! An MCP server that gives a model one lasting shell.
//!
//! `server` speaks the protocol, and hands each of the `tools` to the `desk`. That keeps the shell
//! in a `host`, follows each command as `tracked`, with its text in a `log`, and gives an `answer`.

mod answer;
mod desk;
mod host;
mod log;
mod server;
mod stroke;
mod tools;
mod tracked;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::Parser;
use exitmark::check::AllowList;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use self::desk::Desk;
use self::host::Host;
use self::server::Server;
use crate::service;
use crate::shell::ShellArgs;

/// Gives a coding agent a lasting shell, as an MCP server on stdin and stdout
#[derive(Parser)]
pub(crate) struct Args {
    #[command(flatten)]
    shell: ShellArgs,
    /// Refuse a command unless all that it would run is listed, builtins such as cd included
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    allow: Option<Vec<String>>,
    /// The most output in one answer, apart from a screen
    #[arg(long, value_name = "BYTES", default_value_t = 16_000)]
    #[arg(value_parser = clap::value_parser!(u32).range(1000..))]
    max_output: u32,
}

pub(crate) fn main(args: Args) -> ExitCode {
    if io::stdin().is_terminal() {
        eprintln!("mcp: this server is for an MCP client to start, and now waits for its messages");
    }
    service::run("mcp", serve(args))
}

async fn serve(args: Args) -> io::Result<()> {
    let allow = args.allow.map(|programs| {
        let programs = programs.iter().map(|name| name.trim());
        AllowList::new(programs.filter(|name| !name.is_empty()))
    });
    let desk = Desk::new(Host::new(args.shell), allow, args.max_output as usize);
    let stdio = (tokio::io::stdin(), tokio::io::stdout());
    match Server::new(desk).serve(stdio).await {
        Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(error)),
    }
}
