//! Builds the `docker` or `podman` command line that starts one shell in a throw-away container.
//!
//! Every command given to that shell runs in the same container, so a later step finds the files
//! that an earlier one left anywhere in it. Nothing here starts a process.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Where the mounted folder appears in the container, and where the shell starts.
pub const WORKDIR: &str = "/work";

/// Docker accepts no smaller limits than these.
const MIN_MEMORY: u64 = 6 << 20;
const MIN_CPUS: f64 = 0.01;

/// Why there is no command line for a [`Container`].
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ContainerError {
    /// The image's name is empty, starts with `-`, or holds a space or control character.
    #[error(
        "{0:?} is not an image name: it is empty, starts with `-`, or holds a blank or control"
    )]
    Image(String),
    /// The folder's path is not absolute.
    #[error("the folder {0:?} must be given by its absolute path")]
    RelativeFolder(PathBuf),
    /// The folder's path is not UTF-8, or holds a control character.
    #[error(
        "the folder {0:?} cannot be mounted: its path must be UTF-8 with no control characters"
    )]
    FolderName(PathBuf),
    /// The memory limit is under 6 MiB.
    #[error("a memory limit of {0} bytes is under the minimum of 6 MiB")]
    Memory(u64),
    /// The CPU limit is under 0.01, or not finite.
    #[error("a CPU limit must be a finite number of at least {MIN_CPUS}, not {0}")]
    Cpus(f64),
    /// No user was given, and this build cannot read the caller's.
    #[error(
        "the caller's user id is not known: call `user`, or enable the `pipes` feature on Unix"
    )]
    NoUser,
}

/// Builds the command line that starts `sh` in a new container, reading commands on its input.
///
/// The container runs as the caller's user, with no network, no capabilities and no way to gain
/// any, with 1 GiB of memory, [one CPU](Self::cpus) and 512 processes, and is removed when the shell
/// ends.
///
/// ```
/// use exitmark::container::Container;
///
/// let container = Container::docker("debian:12")
///     .folder("/srv/job-17")
///     .user(1000, 1000)
///     .memory(512 << 20);
/// let start = container.argv()?;
/// assert_eq!(start[..2], ["docker", "run"]);
///
/// // Run this when done: a killed client leaves its container running.
/// let remove = container.remove_argv();
/// assert_eq!(remove[..2], ["docker", "rm"]);
/// # Ok::<(), exitmark::container::ContainerError>(())
/// ```
// It is not `Clone`, because a copy would have the same container name.
#[derive(Debug)]
pub struct Container {
    engine: Engine,
    image: String,
    name: String,
    folder: Option<PathBuf>,
    user: Option<(u32, u32)>,
    memory: Option<u64>,
    /// The outer `None` means that the caller has not chosen, since the default depends on the user.
    cpus: Option<Option<f64>>,
    network: bool,
    terminal: bool,
    engine_args: Vec<OsString>,
    run_args: Vec<OsString>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Engine {
    Docker,
    Podman,
}

impl Container {
    /// A container that `docker` runs from `image`, which must have `sh` on its `PATH`.
    pub fn docker(image: impl Into<String>) -> Self {
        Self::new(Engine::Docker, image.into())
    }

    /// A container that `podman` runs from `image`, which must have `sh` on its `PATH`.
    pub fn podman(image: impl Into<String>) -> Self {
        Self::new(Engine::Podman, image.into())
    }

    fn new(engine: Engine, image: String) -> Self {
        Self {
            engine,
            image,
            name: format!("exitmark-{}", uuid::Uuid::new_v4().simple()),
            folder: None,
            user: current_user(),
            memory: Some(1 << 30),
            cpus: None,
            network: false,
            terminal: false,
            engine_args: Vec::new(),
            run_args: Vec::new(),
        }
    }

    /// Mounts this existing folder, writable, at [`WORKDIR`], and starts the shell there. The path
    /// must be absolute. Without this call nothing is mounted.
    #[must_use]
    pub fn folder(mut self, path: impl Into<PathBuf>) -> Self {
        self.folder = Some(path.into());
        self
    }

    /// Sets the caller's user and group id, which then own the files written to the folder.
    ///
    /// With the `pipes` feature on Unix they default to the process's own. Podman is taken to be
    /// rootless unless `uid` is 0, and gets `--userns=keep-id`; to have root's podman run another
    /// user, add `--userns=host` with [`run_args`](Self::run_args).
    #[must_use]
    pub fn user(mut self, uid: u32, gid: u32) -> Self {
        self.user = Some((uid, gid));
        self
    }

    /// Limits memory and swap together, in bytes: at least 6 MiB, or `None` for no limit.
    #[must_use]
    pub fn memory(mut self, bytes: impl Into<Option<u64>>) -> Self {
        self.memory = bytes.into();
        self
    }

    /// Limits CPU time, in cores: at least 0.01, or `None` for no limit. The default is 1, but no
    /// limit for rootless podman, which before systemd 252 is not allowed to set one.
    #[must_use]
    pub fn cpus(mut self, cores: impl Into<Option<f64>>) -> Self {
        self.cpus = Some(cores.into());
        self
    }

    /// Gives the container the engine's default network, or the one that `--network` names in
    /// [`run_args`](Self::run_args). Off by default.
    #[must_use]
    pub fn network(mut self, network: bool) -> Self {
        self.network = network;
        self
    }

    /// Gives the shell a terminal, so that Ctrl-C reaches its commands. The engine's own input
    /// must then be a terminal too. Off by default.
    #[must_use]
    pub fn terminal(mut self, terminal: bool) -> Self {
        self.terminal = terminal;
        self
    }

    /// Adds arguments before `run` and `rm`, such as podman's `--root DIR`. They are not checked.
    #[must_use]
    pub fn engine_args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.engine_args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Adds arguments to `run`, after the builder's own. They are not checked, and can undo its
    /// restrictions.
    #[must_use]
    pub fn run_args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.run_args.extend(args.into_iter().map(Into::into));
        self
    }

    /// The container's name: `exitmark-` and a random id, fixed for this builder.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The program and arguments that start the container and its shell.
    ///
    /// # Errors
    ///
    /// If the image, folder or a limit is not valid, or the user is not known.
    pub fn argv(&self) -> Result<Vec<OsString>, ContainerError> {
        let blank = |c: char| c.is_whitespace() || c.is_control();
        if self.image.is_empty() || self.image.starts_with('-') || self.image.contains(blank) {
            return Err(ContainerError::Image(self.image.clone()));
        }
        let (uid, gid) = self.user.ok_or(ContainerError::NoUser)?;

        let mut options = vec![
            format!("--name={}", self.name),
            format!("--user={uid}:{gid}"),
        ];
        if self.engine == Engine::Podman {
            // `rm` would wait ten seconds for a SIGTERM that the shell, as process 1, ignores.
            options.push("--stop-timeout=0".into());
        }
        let is_rootless = self.engine == Engine::Podman && uid != 0;
        if is_rootless {
            // Rootless podman would map the id to a subordinate one, which cannot write the folder.
            options.push("--userns=keep-id".into());
        }
        if let Some(folder) = &self.folder {
            options.extend([mount(folder)?, format!("--workdir={WORKDIR}")]);
        }
        if let Some(bytes) = self.memory {
            if bytes < MIN_MEMORY {
                return Err(ContainerError::Memory(bytes));
            }
            options.extend([
                format!("--memory={bytes}"),
                format!("--memory-swap={bytes}"),
            ]);
        }
        if let Some(cores) = self.cpus.unwrap_or((!is_rootless).then_some(1.0)) {
            if !cores.is_finite() || cores < MIN_CPUS {
                return Err(ContainerError::Cpus(cores));
            }
            // Docker refuses a number that is finer than it can store.
            options.push(format!("--cpus={cores:.3}"));
        }
        if self.terminal {
            options.push("--tty".into());
        }

        let mut argv = self.command(&["run", "--rm", "--interactive"]);
        argv.extend((!self.network).then(|| "--network=none".into()));
        let fixed = [
            "--cap-drop=ALL",
            "--security-opt=no-new-privileges",
            "--pids-limit=512",
            // This also drops the image's own command.
            "--entrypoint=sh",
        ];
        argv.extend(fixed.map(OsString::from));
        argv.extend(options.into_iter().map(OsString::from));
        argv.extend(self.run_args.iter().cloned());
        argv.push(self.image.as_str().into());
        Ok(argv)
    }

    /// The program and arguments that kill and remove the container.
    ///
    /// The engine removes it when the shell ends, but killing the client does not end the shell
    /// while a command is running. So run this last; it is harmless if the container has gone.
    pub fn remove_argv(&self) -> Vec<OsString> {
        self.command(&["rm", "--force", "--volumes", &self.name])
    }

    fn command(&self, words: &[&str]) -> Vec<OsString> {
        let mut argv = vec![OsString::from(match self.engine {
            Engine::Docker => "docker",
            Engine::Podman => "podman",
        })];
        argv.extend(self.engine_args.iter().cloned());
        argv.extend(words.iter().map(OsString::from));
        argv
    }
}

/// Returns the option that mounts `folder`. A path in `--volume` cannot hold a colon, but `--mount` is
/// a CSV record, in which any text can be quoted.
fn mount(folder: &Path) -> Result<String, ContainerError> {
    if !folder.is_absolute() {
        return Err(ContainerError::RelativeFolder(folder.to_owned()));
    }
    let source = (folder.to_str())
        .filter(|path| !path.contains(char::is_control))
        .ok_or_else(|| ContainerError::FolderName(folder.to_owned()))?
        .replace('"', "\"\"");
    Ok(format!(
        "--mount=type=bind,\"source={source}\",target={WORKDIR}"
    ))
}

fn current_user() -> Option<(u32, u32)> {
    #[cfg(feature = "blocking")]
    return crate::sys::current_user();
    #[cfg(not(feature = "blocking"))]
    None
}
