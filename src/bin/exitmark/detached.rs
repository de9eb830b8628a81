//! The subcommands for jobs that outlive this process and its connection: `detach` starts one,
//! `attach` follows it, `jobs` lists them, and `remove` deletes one that has ended.

use std::ffi::OsString;
use std::pin::pin;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use clap::Parser;
use exitmark::protocol::ListedJob;
use exitmark::tokio::Shell;
use exitmark::{Command, DetachedJob, JobToken, Stream, Update};
use tokio::io::{self, AsyncWrite, AsyncWriteExt, stderr, stdout};
use tokio::time::timeout;

use crate::connect::Attempt;
use crate::exit::{ExitResult, code_of, conclude};
use crate::one_shot;
use crate::runtime::{block_on, until_signal};
use crate::shell::ShellArgs;

/// Starts COMMAND as a job that outlives the connection, and prints its token
#[derive(Parser)]
pub(crate) struct Detach {
    #[command(flatten)]
    shell: ShellArgs,
    /// Run as this user of the shell's machine, if sudo, doas or su allows that without a password
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// The command, as one argument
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

/// Lists your detached jobs on the shell's machine, oldest first
#[derive(Parser)]
pub(crate) struct Jobs {
    #[command(flatten)]
    shell: ShellArgs,
    /// Print a line of JSON for each job
    #[arg(long)]
    json: bool,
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
    let work = async {
        let shell = Shell::open(args.shell.transport(), args.shell.options())?;
        let ready = async { Ok(shell.ready().await.map(|_| 0)?) };
        let ending = match until_signal(ready).await {
            Ok(0) => finish_despite_signal(start(&shell, args)).await,
            ending => ending,
        };
        shell.close().await;
        ending
    };
    conclude("detach", block_on(work))
}

async fn start(shell: &Shell, args: &Detach) -> ExitResult {
    let command = Command::new(args.command.as_encoded_bytes());
    let command = args.user.iter().fold(command, Command::user);
    let job = shell.detach(command).await?;
    let token = job.token().ok_or("the job has no token")?;
    let printed = write(stdout(), format!("{token}\n").as_bytes()).await;
    printed.map_err(|error| format!("cannot print the token {token}: {error}"))?;
    Ok(0)
}

/// The job may be running by the time a signal comes, so its token must still be printed. Only a
/// second signal, or a shell that does not answer, ends the wait.
async fn finish_despite_signal(start: impl Future<Output = ExitResult>) -> ExitResult {
    const PATIENCE: Duration = Duration::from_secs(30);
    let mut start = pin!(start);
    let code = until_signal(&mut start).await?;
    if code == 0 {
        return Ok(0);
    }
    eprintln!("detach: the job is already starting, so its token will follow");
    match timeout(PATIENCE, until_signal(start)).await {
        Ok(Ok(0)) => {}
        Ok(Err(error)) => eprintln!("detach: {error}"),
        _ => eprintln!("detach: the job may be running; `exitmark jobs` lists it if so"),
    }
    Ok(code)
}

pub(crate) fn attach(args: &Attach) -> ExitCode {
    one_shot::run("attach", as_given(&args.shell), async |shell| {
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

pub(crate) fn jobs(args: &Jobs) -> ExitCode {
    one_shot::run("jobs", as_given(&args.shell), async |shell| {
        for job in shell.jobs().await? {
            let line = match args.json {
                true => serde_json::to_string(&ListedJob::from(&job))?,
                false => describe(&job),
            };
            write(stdout(), format!("{line}\n").as_bytes()).await?;
        }
        Ok(0)
    })
}

/// A job's line in the list: its token, state, age, programs and folder.
fn describe(job: &DetachedJob) -> String {
    let listed = ListedJob::from(job);
    let state = (listed.exit_code).map_or(listed.state, |code| format!("exit {code}"));
    let since = |started| {
        SystemTime::now()
            .duration_since(started)
            .unwrap_or_default()
    };
    let age = match job.started().map(|started| since(started).as_secs()) {
        None => String::new(),
        Some(seconds @ ..120) => format!("{seconds} s ago"),
        Some(seconds @ ..7200) => format!("{} min ago", seconds / 60),
        Some(seconds @ ..172_800) => format!("{} h ago", seconds / 3600),
        Some(seconds) => format!("{} days ago", seconds / 86_400),
    };
    let programs = listed.programs.join(", ");
    let cwd = listed
        .cwd
        .map(|cwd| format!("in {cwd}"))
        .unwrap_or_default();
    let line = format!("{}  {state:8}  {age:11}  {programs}  {cwd}", listed.job);
    // A folder's name must not be able to control the terminal, or to look like another job.
    line.trim_end().replace(char::is_control, "?")
}

pub(crate) fn remove(args: &Remove) -> ExitCode {
    one_shot::run("remove", as_given(&args.shell), async |shell| {
        shell.remove_job(&args.token).await?;
        Ok(0)
    })
}

fn as_given(args: &ShellArgs) -> Vec<Attempt> {
    vec![Attempt::as_given(args, args.options())]
}

async fn write(mut stream: impl AsyncWrite + Unpin, bytes: &[u8]) -> io::Result<()> {
    stream.write_all(bytes).await?;
    stream.flush().await
}
