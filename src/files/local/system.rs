//! The operations on local files that differ between operating systems.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

use tempfile::{Builder, NamedTempFile};

#[cfg(target_os = "linux")]
pub(super) use self::linux::{link, replace, unnamed_file};
#[cfg(not(target_os = "linux"))]
pub(super) use self::not_linux::{link, replace, unnamed_file};
#[cfg(unix)]
pub(super) use self::unix::*;
#[cfg(windows)]
pub(super) use self::windows::*;

/// Starts the name of a file that is about to be renamed.
const PREFIX: &str = ".exitmark-";

/// The permissions of a file that did not exist before.
#[derive(Clone, Copy)]
pub(crate) enum Mode {
    Exactly(u32),
    WithoutUmask(u32),
}

/// Linux can give a name to a file that has none, which saves a copy.
#[cfg(target_os = "linux")]
mod linux {
    use std::collections::BTreeMap;
    use std::fs::Permissions;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    use rustix::fs::{AtFlags, CWD, OFlags};

    use super::{Builder, File, Metadata, Mode, PREFIX, Path, io};
    use crate::files::local::folder_of;

    /// The most that Linux allows for the value of an extended attribute, and for the list of names.
    const ATTRIBUTE_LIMIT: usize = 64 * 1024;

    /// Nobody can open the file, so it starts with all the permissions that the umask leaves.
    pub(crate) fn unnamed_file(folder: &Path) -> io::Result<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = rustix::fs::open(folder, flags, 0o777.into());
        (file.map(File::from)).or_else(|_| tempfile::tempfile_in(folder))
    }

    /// Makes an unnamed file the new file `path`.
    pub(crate) fn link(file: &File, path: &Path, mode: Mode) -> io::Result<()> {
        let mode = match mode {
            Mode::Exactly(mode) => mode,
            Mode::WithoutUmask(mode) => mode & file.metadata()?.mode(),
        };
        file.set_permissions(Permissions::from_mode(mode))?;
        give_name(file, path)
    }

    /// Puts an unnamed file in the place of the `old` one, and fails if that would lose anything.
    pub(crate) fn replace(file: &File, path: &Path, old: &Metadata) -> io::Result<()> {
        if old.nlink() > 1 {
            return Err(io::ErrorKind::Unsupported.into());
        }
        fchown(file, Some(old.uid()), Some(old.gid()))?;
        file.set_permissions(old.permissions())?;
        if attributes(path)? != attributes(Path::new(&path_of(file)))? {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let mut builder = Builder::new();
        let named = (builder.prefix(PREFIX)).make_in(folder_of(path), |it| give_name(file, it))?;
        named.persist(path).map_err(|it| it.error)
    }

    fn path_of(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }

    fn give_name(file: &File, name: &Path) -> io::Result<()> {
        let linked = rustix::fs::linkat(CWD, path_of(file), CWD, name, AtFlags::SYMLINK_FOLLOW);
        Ok(linked?)
    }

    /// The extended attributes, which include an ACL and a security label.
    fn attributes(path: &Path) -> io::Result<BTreeMap<Vec<u8>, Vec<u8>>> {
        let (mut names, mut value) = (vec![0; ATTRIBUTE_LIMIT], vec![0; ATTRIBUTE_LIMIT]);
        let length = match rustix::fs::listxattr(path, &mut names[..]) {
            Err(rustix::io::Errno::NOTSUP) => 0,
            other => other?,
        };
        let names = names[..length].split(|&byte| byte == 0);
        (names.filter(|name| !name.is_empty()))
            .map(|name| {
                let length = rustix::fs::getxattr(path, name, &mut value[..])?;
                Ok((name.to_vec(), value[..length].to_vec()))
            })
            .collect()
    }
}

#[cfg(not(target_os = "linux"))]
mod not_linux {
    use super::{File, Metadata, Mode, Path, io};

    pub(crate) fn unnamed_file(folder: &Path) -> io::Result<File> {
        tempfile::tempfile_in(folder)
    }

    pub(crate) fn link(_: &File, _: &Path, _: Mode) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn replace(_: &File, _: &Path, _: &Metadata) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(unix)]
mod unix {
    use std::fs::{self, DirBuilder, Permissions};
    pub(crate) use std::os::unix::fs::symlink;
    use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, PermissionsExt};

    use super::{Builder, Metadata, Mode, NamedTempFile, PREFIX, Path, io};

    /// The permissions, without the set-user-id and set-group-id bits, which a copy does not get.
    pub(crate) fn mode_of(metadata: &Metadata) -> u32 {
        metadata.mode() & 0o1777
    }

    pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        fs::set_permissions(path, Permissions::from_mode(mode))
    }

    pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
        DirBuilder::new().mode(0o700).create(path)
    }

    pub(crate) fn named_file(folder: &Path, mode: Mode) -> io::Result<NamedTempFile> {
        let (Mode::Exactly(bits) | Mode::WithoutUmask(bits)) = mode;
        let mut builder = Builder::new();
        builder
            .prefix(PREFIX)
            .permissions(Permissions::from_mode(bits));
        let file = builder.tempfile_in(folder)?;
        if let Mode::Exactly(bits) = mode {
            set_mode(file.path(), bits)?;
        }
        Ok(file)
    }

    /// The time of the last change is one that no program can set back.
    pub(crate) fn is_unchanged(before: &Metadata, after: &Metadata) -> bool {
        let facts = |it: &Metadata| (it.len(), it.ctime(), it.ctime_nsec());
        facts(before) == facts(after)
    }

    pub(crate) fn is_socket(metadata: &Metadata) -> bool {
        metadata.file_type().is_socket()
    }

    /// The device and inode of a file that has several names.
    pub(crate) fn identity_if_linked(metadata: &Metadata) -> Option<(u64, u64)> {
        (metadata.nlink() > 1).then(|| (metadata.dev(), metadata.ino()))
    }
}

#[cfg(windows)]
mod windows {
    pub(crate) use std::os::windows::fs::symlink_file as symlink;

    use super::{Builder, Metadata, Mode, NamedTempFile, PREFIX, Path, io};

    pub(crate) fn mode_of(metadata: &Metadata) -> u32 {
        if metadata.is_dir() { 0o755 } else { 0o644 }
    }

    pub(crate) fn set_mode(_: &Path, _: u32) -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
        std::fs::create_dir(path)
    }

    pub(crate) fn named_file(folder: &Path, mode: Mode) -> io::Result<NamedTempFile> {
        // A new file takes its permissions from its folder here.
        let (Mode::Exactly(_bits) | Mode::WithoutUmask(_bits)) = mode;
        Builder::new().prefix(PREFIX).tempfile_in(folder)
    }

    pub(crate) fn is_unchanged(before: &Metadata, after: &Metadata) -> bool {
        (before.len(), before.modified().ok()) == (after.len(), after.modified().ok())
    }

    pub(crate) fn is_socket(_: &Metadata) -> bool {
        false
    }

    pub(crate) fn identity_if_linked(_: &Metadata) -> Option<(u64, u64)> {
        None
    }
}
