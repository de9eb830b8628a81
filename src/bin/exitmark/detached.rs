//! `detach`, `attach` and `remove`: a job that outlives this process and its connection.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use exitmark::{Command, JobToken, Stream, Update};
use tokio::io::{self, AsyncWrite, AsyncWriteExt, stderr, stdout};

use crate::ending::code_of;
use crate::errand;
use crate::shell::ShellArgs;

/// Starts COMMAND as a job that outlives the connection, and prints its token
#[derive(Parser)]
pub(crate) struct Detach {
    #[command(flatten)]
    shell: ShellArgs,
    /// Shell code, as one argument
    command: OsString,
}

/// Prints a detached job's output from its start, and exits with its code. Ctrl-C lets it go on
#[derive(Parser)]
pub(crate) struct Attach {
    #[command(flatten)]
    shell: ShellArgs,
    /// Stop the job
    #[arg(long)]
    stop: bool,
    /// What `detach` printed
    token: JobToken,
}

/// Deletes the output and the status of a detached job that has ended
#[derive(Parser)]
pub(crate) struct Remove {
    #[command(flatten)]
    shell: ShellArgs,
    /// What `detach` printed
    token: JobToken,
}

pub(crate) fn detach(args: &Detach) -> ExitCode {
    errand::run("detach", &args.shell, async |shell| {
        let job = shell
            .detach(Command::new(args.command.as_encoded_bytes()))
            .await?;
        let token = job.token().ok_or("the job has no token")?;
        let printed = write(stdout(), format!("{token}\n").as_bytes()).await;
        printed.map_err(|error| format!("cannot print the token {token}: {error}"))?;
        Ok(0)
    })
}

pub(crate) fn attach(args: &Attach) -> ExitCode {
    errand::run("attach", &args.shell, async |shell| {
        let job = shell.attach(&args.token).await?;
        if args.stop {
            job.interrupt();
        }
        loop {
            match job.next_update().await? {
                Update::Output(Stream::Stdout, bytes) => write(stdout(), &bytes).await?,
                Update::Output(Stream::Stderr, bytes) => write(stderr(), &bytes).await?,
                Update::Skipped(count) => eprintln!("attach: {count} bytes are no longer stored"),
                Update::Unstoppable => return Err("the job ignores every interrupt".into()),
                Update::Finished(outcome) => return Ok(code_of(outcome.status(), false)),
                _ => {}
            }
        }
    })
}

pub(crate) fn remove(args: &Remove) -> ExitCode {
    errand::run("remove", &args.shell, async |shell| {
        shell.remove_job(&args.token).await?;
        Ok(0)
    })
}

async fn write(mut stream: impl AsyncWrite + Unpin, bytes: &[u8]) -> io::Result<()> {
    stream.write_all(bytes).await?;
    stream.flush().await
}
