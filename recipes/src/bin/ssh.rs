//! Runs commands over russh, in one shell, until one fails.

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use exitmark::Options;
use exitmark::tokio::Shell;
use exitmark_recipes::ssh;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    run().await.unwrap_or_else(|error: Box<dyn Error>| {
        eprintln!("ssh: {error}");
        125.into()
    })
}

async fn run() -> Result<ExitCode, Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [user, host, port, key, known_hosts, commands @ ..] = args.as_slice() else {
        return Err("usage: ssh USER HOST PORT KEY KNOWN_HOSTS COMMAND...".into());
    };
    let port = port
        .parse()
        .map_err(|_| format!("{port:?} is not a port"))?;
    let session = ssh::log_in((host, port), user, key.as_ref(), known_hosts.as_ref()).await?;
    let shell = Shell::over(ssh::shell(&session, false).await?, Options::new())?;
    for command in commands {
        let outcome = shell.run(command).await?;
        io::stdout().write_all(outcome.bytes())?;
        io::stderr().write_all(outcome.stderr().bytes())?;
        if !outcome.success() {
            let code = outcome.status().code().filter(|&code| code != 0);
            return Ok(code.map_or(125, |code| code as u8).into());
        }
    }
    Ok(ExitCode::SUCCESS)
}
