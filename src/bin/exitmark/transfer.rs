//! `put` and `get`: a file through the shell, with a progress bar.

use std::fs::Permissions;
use std::io::{self, IsTerminal};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use exitmark::tokio::Shell;
use exitmark::{Command, Transfer};
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use tokio::fs::File;
use tokio::io::{stdin, stdout};

use crate::ending::Ending;
use crate::errand;
use crate::shell::ShellArgs;

/// Copies a file to the shell's machine, and replaces the old one only once it is verified
#[derive(Parser)]
pub(crate) struct Put {
    #[command(flatten)]
    pub(crate) shell: ShellArgs,
    /// The file here, or - for stdin
    from: PathBuf,
    /// The file or folder there
    #[arg(default_value = ".")]
    to: PathBuf,
}

/// Copies a file from the shell's machine, and replaces the old one only once it is verified
#[derive(Parser)]
pub(crate) struct Get {
    #[command(flatten)]
    pub(crate) shell: ShellArgs,
    /// The file there
    from: PathBuf,
    /// The file or folder here, or - for stdout
    #[arg(default_value = ".")]
    to: PathBuf,
}

pub(crate) fn put(args: &Put) -> ExitCode {
    errand::run("put", &args.shell, async |shell| upload(args, shell).await)
}

pub(crate) fn get(args: &Get) -> ExitCode {
    errand::run("get", &args.shell, async |shell| {
        download(args, shell).await
    })
}

async fn upload(args: &Put, shell: &Shell) -> Ending {
    let is_folder =
        is_folder_by_name(&args.to) || shell.run(Command::new("").cwd(&args.to)).await?.success();
    let to = destination(&args.from, &args.to, is_folder)?;
    if is_dash(&args.from) {
        return with_bar(&to, None, async |file| shell.upload(stdin(), file).await).await;
    }
    let source = File::open(&args.from)
        .await
        .map_err(about("read", &args.from))?;
    let kind = source.metadata().await?;
    if kind.is_dir() {
        return Err(about("read", &args.from)(io::ErrorKind::IsADirectory.into()).into());
    }
    let size = kind.is_file().then_some(kind.len());
    with_bar(&to, size, async |file| shell.upload(source, file).await).await
}

async fn download(args: &Get, shell: &Shell) -> Ending {
    if is_dash(&args.to) {
        // A bar would be drawn over the file's own text.
        if io::stdout().is_terminal() {
            return Ok(shell.download(&args.from, stdout()).await.map(|_| 0)?);
        }
        return with_bar(&args.from, None, async |file| {
            shell.download(file, stdout()).await
        })
        .await;
    }
    let is_folder = is_folder_by_name(&args.to) || args.to.is_dir();
    let to = destination(&args.from, &args.to, is_folder)?;
    let fill = |sink: File| {
        with_bar(&args.from, None, async |file| {
            shell.download(file, sink).await
        })
    };
    let old = to.metadata().ok();
    let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd"]
        .iter()
        .any(|it| to.starts_with(it));
    if is_descriptor || old.as_ref().is_some_and(|old| !old.is_file()) {
        // A device, a pipe or an open file is written to, and never replaced.
        let sink = File::options().append(true).open(&to).await;
        return fill(sink.map_err(about("write", &to))?).await;
    }
    if old.is_none() && to.is_symlink() {
        return Err(format!("cannot write {to:?}: it is a link that leads nowhere").into());
    }
    // Through a link, so that the link stays.
    let to = to.canonicalize().or_else(|_| std::path::absolute(&to))?;
    let (new, path) = tempfile::Builder::new()
        .prefix(".exitmark-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(to.parent().unwrap_or(&to))
        .map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => format!("cannot write {to:?}: its folder does not exist"),
            kind => about("write", &to)(kind.into()),
        })?
        .into_parts();
    if let Some(old) = old {
        // Only root may give a file away.
        let _ = fchown(&new, Some(old.uid()), Some(old.gid()));
        new.set_permissions(old.permissions())?;
    }
    fill(new.into()).await?;
    path.persist(&to)
        .map_err(|failed| about("write", &to)(failed.error))?;
    Ok(0)
}

/// The bar, and the line that it leaves, show only on a terminal.
async fn with_bar(
    path: &Path,
    size: Option<u64>,
    transfer: impl AsyncFnOnce(Transfer<'_>) -> exitmark::Result<u64>,
) -> Ending {
    let measured = ProgressStyle::with_template(
        "{wide_bar} {bytes} of {total_bytes}, {bytes_per_sec}, {eta} left",
    )?;
    let unmeasured = ProgressStyle::with_template("{spinner} {bytes}, {bytes_per_sec}")?;
    let bar = ProgressBar::no_length().with_style(unmeasured);
    let file = Transfer::new(path).on_progress(|done, total| {
        if let (Some(total), None) = (total.or(size), bar.length()) {
            bar.set_length(total);
            bar.set_style(measured.clone());
        }
        bar.set_position(done);
    });
    let copied = HumanBytes(transfer(file).await?);
    bar.finish_and_clear();
    if !bar.is_hidden() {
        eprintln!("{copied} copied in {:.1?}", bar.elapsed());
    }
    Ok(0)
}

fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn is_folder_by_name(path: &Path) -> bool {
    let last = path
        .as_os_str()
        .as_encoded_bytes()
        .rsplit(|&byte| byte == b'/')
        .next();
    matches!(last, Some(b"" | b"." | b".."))
}

fn destination(from: &Path, to: &Path, is_folder: bool) -> Result<PathBuf, String> {
    match from.file_name().filter(|_| !is_dash(from)) {
        _ if !is_folder => Ok(to.to_owned()),
        Some(name) => Ok(to.join(name)),
        None => Err(format!("{from:?} has no file name, so the copy needs one")),
    }
}

fn about(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> String {
    move |error| format!("cannot {verb} {path:?}: {error}")
}
