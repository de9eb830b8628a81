//! `exitmark mcp`: offers the tools of [`exitmark::agent`] to an MCP client.
//!
//! `server` maps the protocol's requests to the agent's calls, and `transport` carries them as lines.

mod server;
mod transport;

use std::io::{self, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use exitmark::agent::Agent;
use exitmark::check::AllowList;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use self::server::Server;
use self::transport::Lines;
use crate::runtime;
use crate::shell::ShellArgs;

/// Many clients give up on a call after 60 seconds, so every call answers before then.
const MAX_WAIT: Duration = Duration::from_secs(50);

/// Gives a coding agent a lasting shell, as an MCP server on stdin and stdout
#[derive(Parser)]
pub(crate) struct Args {
    #[command(flatten)]
    pub(crate) shell: ShellArgs,
    /// The folder that each shell starts in, on the shell's machine
    #[arg(long, value_name = "FOLDER")]
    pub(crate) cwd: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) limits: Limits,
}

/// What one client's model may do, and how much it is shown.
#[derive(clap::Args, Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Limits {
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
    let mut agent = Agent::open(args.shell.transport(), args.shell.options());
    if let Some(folder) = args.cwd {
        agent = agent.cwd(folder);
    }
    let serving = serve(agent.clone(), args.limits, io::stdin(), io::stdout());
    let code = runtime::run("mcp", serving);
    agent.close();
    code
}

/// Serves one client, until its input ends.
pub(crate) async fn serve(
    agent: Agent,
    limits: Limits,
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
) -> io::Result<()> {
    let mut agent = agent
        .max_wait(MAX_WAIT)
        .max_output(limits.max_output as usize);
    if let Some(programs) = limits.allow {
        let programs = programs.iter().map(|name| name.trim());
        agent = agent.allow(AllowList::new(programs.filter(|name| !name.is_empty())));
    }
    match Server::new(agent).serve(Lines::new(input, output)).await {
        Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(error)),
    }
}
