//! Finds the Unix socket of a named session, in a folder that only its user can enter.
//!
//! The folder depends on nothing but the home folder, since an MCP client gives its servers little else.
//! Whoever makes or removes a socket holds the folder's lock, so two calls that start the same name at
//! once get one session. A host removes its socket when it ends. A socket on which nobody listens is
//! therefore that of a host which was killed.

use std::env;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use rustix::fs::{FlockOperation, flock};

const FOLDER_VARIABLE: &str = "EXITMARK_SESSIONS";
/// Every system takes a socket's path of this many bytes.
const MAX_PATH: usize = 100;
const MAX_NAME: usize = 64;

/// Checks a session's name, which becomes a file's name.
pub(super) fn name(text: &str) -> Result<String, String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.@".contains(c);
    let starts_well = text.starts_with(|c: char| c.is_ascii_alphanumeric());
    match starts_well && text.len() <= MAX_NAME && text.chars().all(is_plain) {
        true => Ok(text.to_owned()),
        false => Err(format!(
            "a name starts with a letter or a digit, and has at most {MAX_NAME} of those and of - _ . @"
        )),
    }
}

/// The folder of sockets. It is locked for as long as this lives.
pub(super) struct Folder {
    path: PathBuf,
    _lock: File,
}

pub(super) enum Found {
    Running(UnixStream),
    /// Its host was killed. The socket has been removed, so the finder must tell the user.
    Killed,
    Missing,
}

impl Folder {
    pub(super) fn lock() -> io::Result<Self> {
        let path = std::path::absolute(location()?)?;
        let lock = lock_private_folder(&path).map_err(|error| {
            let advice = format!("set {FOLDER_VARIABLE} to use another");
            io::Error::other(format!("cannot use the folder {path:?}: {error}; {advice}"))
        })?;
        Ok(Self { path, _lock: lock })
    }

    pub(super) fn socket(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub(super) fn names(&self) -> io::Result<Vec<String>> {
        let entries = fs::read_dir(&self.path)?.flatten();
        let sockets = entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_socket()));
        let mut names = Vec::from_iter(sockets.filter_map(|it| it.file_name().into_string().ok()));
        names.sort();
        Ok(names)
    }

    pub(super) fn connect(&self, name: &str) -> io::Result<Found> {
        let path = self.socket(name);
        match fs::symlink_metadata(&path) {
            Ok(file) if file.file_type().is_socket() => {}
            Ok(_) => return Err(io::Error::other(format!("{path:?} is not a socket"))),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Found::Missing),
            Err(error) => return Err(error),
        }
        match self.with_short_path(name, |path| UnixStream::connect(path)) {
            Err(error) if error.kind() == ErrorKind::ConnectionRefused => {
                fs::remove_file(path).map(|()| Found::Killed)
            }
            result => result.map(Found::Running),
        }
    }

    pub(super) fn listen(&self, name: &str) -> io::Result<UnixListener> {
        let listener = self.with_short_path(name, |path| UnixListener::bind(path))?;
        fs::set_permissions(self.socket(name), Permissions::from_mode(0o600))?;
        Ok(listener)
    }

    /// A path that is too long for a socket's address is made relative, by changing this process's
    /// folder for a moment. No other thread runs that early.
    fn with_short_path<T>(
        &self,
        name: &str,
        act: impl FnOnce(&Path) -> io::Result<T>,
    ) -> io::Result<T> {
        let path = self.socket(name);
        if path.as_os_str().len() <= MAX_PATH {
            return act(&path);
        }
        let before = File::open(".")?;
        env::set_current_dir(&self.path)?;
        let result = act(Path::new(name));
        rustix::process::fchdir(before)?;
        result
    }
}

fn location() -> io::Result<PathBuf> {
    if let Some(folder) = env::var_os(FOLDER_VARIABLE).filter(|it| !it.is_empty()) {
        return Ok(folder.into());
    }
    let missing = || io::Error::other(format!("there is no home folder; set {FOLDER_VARIABLE}"));
    let home = env::home_dir().ok_or_else(missing)?;
    // Several machines can share a home folder, but not a socket. A Mac's name changes with its network.
    let machine = match cfg!(target_os = "macos") {
        true => "local".into(),
        false => (rustix::system::uname().nodename().to_string_lossy()).into_owned(),
    };
    Ok(home.join(".local/state/exitmark").join(machine))
}

fn lock_private_folder(path: &Path) -> io::Result<File> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    let folder = fs::metadata(path)?;
    if folder.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other("it belongs to another user"));
    } else if folder.mode() & 0o077 != 0 {
        return Err(io::Error::other("other users can reach it"));
    }
    let mut options = File::options();
    let lock = (options.append(true).create(true).mode(0o600)).open(path.join(".lock"))?;
    rustix::io::retry_on_intr(|| flock(&lock, FlockOperation::LockExclusive))?;
    Ok(lock)
}
