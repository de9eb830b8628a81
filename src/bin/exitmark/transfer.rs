//! The subcommands `put` and `get`, which copy a file or a folder through the shell and show a
//! progress bar.

use std::env;
use std::error::Error;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Parser};
use exitmark::tokio::Shell;
use exitmark::{Transfer, TransferErrorKind as Kind};
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use tokio::io::{stdin, stdout};

use crate::connect::{Attempt, attempts, is_named};
use crate::exit::{ExitResult, conclude};
use crate::one_shot;
use crate::shell::ShellArgs;

/// Copies a file or a folder to the shell's machine, and replaces nothing until it is verified
#[derive(Parser)]
pub(crate) struct Put {
    #[command(flatten)]
    pub(crate) shell: ShellArgs,
    #[command(flatten)]
    flags: Flags,
    /// The file or folder here, or - for stdin
    from: PathBuf,
    /// The file or folder there
    #[arg(default_value = ".")]
    to: PathBuf,
}

/// Copies a file or a folder from the shell's machine, and replaces nothing until it is verified
#[derive(Parser)]
pub(crate) struct Get {
    #[command(flatten)]
    pub(crate) shell: ShellArgs,
    #[command(flatten)]
    flags: Flags,
    /// The file or folder there
    from: PathBuf,
    /// The file or folder here, or - for stdout
    #[arg(default_value = ".")]
    to: PathBuf,
}

#[derive(Args)]
struct Flags {
    /// Copy a folder with all that is in it. With -, the stream is a tar archive of its content
    #[arg(short, long)]
    recursive: bool,
    /// Read or write there as this user, if sudo, doas or su allows that without a password
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
}

pub(crate) fn put(args: &Put) -> ExitCode {
    let (flags, from, to) = (&args.flags, &args.from, &args.to);
    if let Some(refusal) = refuse_address(to) {
        return conclude("put", Err(refusal));
    }
    let from = &with_home(from);
    one_shot::run("put", fastest_first(&args.shell), async |shell: &Shell| {
        let copy = async |to: Transfer<'_>| match is_dash(from) {
            true => shell.upload(stdin(), to).await,
            false => shell.put(from, to).await,
        };
        flags.copy(from, to, true, copy).await
    })
}

pub(crate) fn get(args: &Get) -> ExitCode {
    let (flags, from, to) = (&args.flags, &args.from, &args.to);
    if let Some(refusal) = refuse_address(to) {
        return conclude("get", Err(refusal));
    }
    let to = &with_home(to);
    // A bar would be drawn over the file's own text.
    let has_bar = !(is_dash(to) && io::stdout().is_terminal());
    one_shot::run("get", fastest_first(&args.shell), async |shell: &Shell| {
        let copy = async |from: Transfer<'_>| match is_dash(to) {
            true => shell.download(from, stdout()).await,
            false => shell.get(from, to).await,
        };
        flags.copy(from, from, has_bar, copy).await
    })
}

/// The ways to connect. Pipes come first, since a terminal is several times slower.
fn fastest_first(args: &ShellArgs) -> Vec<Attempt> {
    let mut args = args.clone();
    // On a terminal ssh looks for its escape key in every byte, which takes a third of an upload's time.
    if let Some(line) = &mut args.shell
        && let Some((name, rest)) = line.split_once(' ')
        && is_named(name, "ssh")
    {
        *line = format!("{name} -e none {rest}");
    }
    attempts(&args, args.options(), false)
}

impl Flags {
    /// Runs `copy` for the path `there`. The bar, and the line that it leaves, show only on a terminal.
    async fn copy(
        &self,
        source: &Path,
        there: &Path,
        has_bar: bool,
        copy: impl AsyncFnOnce(Transfer<'_>) -> exitmark::Result<u64>,
    ) -> ExitResult {
        let measured = ProgressStyle::with_template(
            "{wide_bar} {bytes} of {total_bytes}, {bytes_per_sec}, {eta} left",
        )?;
        let unmeasured = ProgressStyle::with_template("{spinner} {bytes}, {bytes_per_sec}")?;
        let bar = match has_bar {
            true => ProgressBar::no_length().with_style(unmeasured),
            false => ProgressBar::hidden(),
        };
        let transfer = Transfer::new(there).recursive(self.recursive);
        let transfer = self.user.iter().fold(transfer, Transfer::user);
        let result = copy(transfer.on_progress(|done, total| {
            if let (Some(total), None) = (total, bar.length()) {
                bar.set_length(total);
                bar.set_style(measured.clone());
            }
            bar.set_position(done);
        }));
        let result = result.await;
        bar.finish_and_clear();
        let copied = HumanBytes(result.map_err(|error| self.with_advice(error, source))?);
        if !bar.is_hidden() {
            eprintln!("{copied} copied in {:.1?}", bar.elapsed());
        }
        Ok(0)
    }

    fn with_advice(&self, error: exitmark::Error, source: &Path) -> Box<dyn Error> {
        let exitmark::Error::Transfer { path, kind, .. } = &error else {
            return error.into();
        };
        match kind {
            Kind::NotFound if path == source => refuse_address(source).unwrap_or(error.into()),
            Kind::IsAFolder if is_dash(source) => format!("{error}; give the copy a name").into(),
            Kind::IsAFolder if path == source && !self.recursive => {
                format!("{error}; use -r to copy a folder").into()
            }
            _ => error.into(),
        }
    }
}

/// The error for a path that `scp` would take for an address, which has a colon before any slash.
fn refuse_address(path: &Path) -> Option<Box<dyn Error>> {
    let text = path.to_string_lossy();
    let (host, rest) = text.split_once(':')?;
    let rest = if rest.is_empty() { "." } else { rest };
    (!host.is_empty() && !host.contains('/')).then(|| {
        format!(
            "{text:?} is an address for scp. Name the machine with --shell 'ssh {host}', and give \
             the path as {rest:?}. For a file with that name, write \"./{text}\""
        )
        .into()
    })
}

/// A local path with the home folder in place of a leading `~` that was quoted.
fn with_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) if rest.as_os_str().is_empty() => home,
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}
