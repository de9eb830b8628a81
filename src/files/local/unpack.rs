//! Unpacks a downloaded tar archive into a local folder.
//!
//! The other machine made the archive, so it is not trusted. Every name must stay within the folder,
//! and no link is ever followed, whether it came with the archive or was there before.
//!
//! The `tar` crate's own `unpack` would delete each old file before it writes the new one. Here each
//! file is put in place as a single `get` does it.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek};
use std::path::{Component, Path, PathBuf};

use filetime::FileTime;
use tar::{Archive, Entry, EntryType};

use super::new_file::{NewFile, check_writable};
use super::system::{self, Mode};
use super::{io_error_at, transfer_error};
use crate::{Error, Result, TransferErrorKind as Kind};

pub(super) fn unpack(archive: &File, folder: &Path) -> Result<()> {
    let mut unpacker = Unpacker {
        // The caller may name the folder by a link.
        root: folder.canonicalize().unwrap_or_else(|_| folder.to_owned()),
        new_folders: Vec::new(),
    };
    // The first pass changes nothing, and refuses what would make the second stop half way.
    for_each_entry(archive, folder, |entry| unpacker.check(entry))?;
    let result = for_each_entry(archive, folder, |entry| unpacker.apply(entry));
    result.and(unpacker.finish_folders())
}

type FileEntry<'a, 'f> = Entry<'a, &'f File>;

fn for_each_entry(
    mut archive: &File,
    folder: &Path,
    mut visit: impl FnMut(&mut FileEntry<'_, '_>) -> Result<()>,
) -> Result<()> {
    archive.rewind().map_err(io_error_at(folder))?;
    let mut archive = Archive::new(archive);
    for entry in archive.entries_with_seek().map_err(io_error_at(folder))? {
        let mut entry = entry.map_err(io_error_at(folder))?;
        if entry.header().entry_type() != EntryType::XGlobalHeader {
            visit(&mut entry)?;
        }
    }
    Ok(())
}

struct Unpacker {
    root: PathBuf,
    /// These stay private and writable until they are filled. Then each gets its permissions and time.
    new_folders: Vec<(PathBuf, u32, FileTime)>,
}

impl Unpacker {
    fn check(&self, entry: &mut FileEntry<'_, '_>) -> Result<()> {
        let (path, exists) = self.locate(entry)?;
        match entry.header().entry_type() {
            EntryType::Link => self.link_source(entry, &path).map(drop),
            EntryType::Directory | EntryType::Symlink => Ok(()),
            // A read-only file, such as one of git's objects, is in the way only if it differs.
            _ if exists => check_writable(&path).or_else(|error| match is_same(entry, &path) {
                Ok(true) => Ok(()),
                _ => Err(error),
            }),
            _ => Ok(()),
        }
    }

    fn apply(&mut self, entry: &mut FileEntry<'_, '_>) -> Result<()> {
        let (path, exists) = self.locate(entry)?;
        let mode = entry.header().mode().map_err(io_error_at(&path))? & 0o1777;
        let seconds = entry.header().mtime().map_err(io_error_at(&path))?;
        let time = FileTime::from_unix_time(seconds.try_into().unwrap_or(0), 0);
        match entry.header().entry_type() {
            EntryType::Directory if exists => return Ok(()),
            EntryType::Directory => {
                system::create_private_folder(&path).map_err(io_error_at(&path))?;
                self.new_folders.push((path, mode, time));
                return Ok(());
            }
            EntryType::Symlink => {
                let target = entry
                    .link_name()
                    .map_err(io_error_at(&path))?
                    .unwrap_or_default();
                if exists {
                    fs::remove_file(&path).map_err(io_error_at(&path))?;
                }
                system::symlink(target, &path).map_err(io_error_at(&path))?;
            }
            _ if exists && check_writable(&path).is_err() => return Ok(()),
            EntryType::Link => {
                let source = self.link_source(entry, &path)?;
                match exists {
                    true => write(File::open(source).map_err(io_error_at(&path))?, &path, mode)?,
                    false => fs::hard_link(source, &path).map_err(io_error_at(&path))?,
                }
            }
            _ => write(entry, &path, mode)?,
        }
        // Only its owner may set a file's time.
        let _ = filetime::set_symlink_file_times(&path, FileTime::now(), time);
        Ok(())
    }

    fn finish_folders(&self) -> Result<()> {
        for (path, mode, time) in self.new_folders.iter().rev() {
            filetime::set_file_mtime(path, *time).map_err(io_error_at(path))?;
            system::set_mode(path, *mode).map_err(io_error_at(path))?;
        }
        Ok(())
    }

    /// Where an entry goes, and whether something of the same kind is there. Another kind is refused.
    fn locate(&self, entry: &FileEntry<'_, '_>) -> Result<(PathBuf, bool)> {
        let path = self.within(&entry.path().map_err(io_error_at(&self.root))?)?;
        let old = fs::symlink_metadata(&path).ok();
        let is_same_kind = match entry.header().entry_type() {
            EntryType::Directory => fs::Metadata::is_dir,
            EntryType::Symlink => fs::Metadata::is_symlink,
            EntryType::Regular | EntryType::Link | EntryType::GNUSparse => fs::Metadata::is_file,
            _ => {
                return Err(transfer_error(
                    &path,
                    Kind::Other,
                    "it is not a regular file",
                ));
            }
        };
        match old {
            Some(old) if is_same_kind(&old) => Ok((path, true)),
            Some(old) if old.is_dir() => {
                Err(transfer_error(&path, Kind::IsAFolder, "it is a folder"))
            }
            Some(_) if entry.header().entry_type().is_dir() => Err(not_a_folder(&path)),
            Some(_) => Err(transfer_error(
                &path,
                Kind::Other,
                "it is another kind of file",
            )),
            None if path == self.root && !entry.header().entry_type().is_dir() => {
                Err(not_a_folder(&path))
            }
            None => Ok((path, false)),
        }
    }

    /// The file of which a hard link is another name.
    fn link_source(&self, entry: &FileEntry<'_, '_>, path: &Path) -> Result<PathBuf> {
        let name = entry
            .link_name()
            .map_err(io_error_at(path))?
            .unwrap_or_default();
        let source = self.within(&name)?;
        match fs::symlink_metadata(&source) {
            Ok(metadata) if !metadata.is_file() => Err(transfer_error(
                &source,
                Kind::Other,
                "it is not a regular file",
            )),
            _ => Ok(source),
        }
    }

    /// The path of a name in the archive, if all the way to it is made of real folders under the root.
    fn within(&self, name: &Path) -> Result<PathBuf> {
        let mut path = self.root.clone();
        for component in name.components().filter(|it| *it != Component::CurDir) {
            let Component::Normal(part) = component else {
                let cause = format!("the archive names {name:?}, which is outside the folder");
                return Err(transfer_error(&self.root, Kind::Other, &cause));
            };
            if fs::symlink_metadata(&path).is_ok_and(|folder| !folder.is_dir()) {
                return Err(not_a_folder(&path));
            }
            path.push(part);
        }
        Ok(path)
    }
}

fn not_a_folder(path: &Path) -> Error {
    transfer_error(path, Kind::NotAFolder, "it is not a folder")
}

fn write(content: impl Read, path: &Path, mode: u32) -> Result<()> {
    let mut file = NewFile::create(path)?;
    let mut content = BufReader::with_capacity(128 * 1024, content);
    io::copy(&mut content, &mut file.content).map_err(io_error_at(path))?;
    file.commit(Mode::Exactly(mode))
}

fn is_same(content: impl Read, path: &Path) -> io::Result<bool> {
    let mut old = BufReader::new(File::open(path)?).bytes();
    for byte in BufReader::new(content).bytes() {
        if Some(byte?) != old.next().transpose()? {
            return Ok(false);
        }
    }
    Ok(old.next().is_none())
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::io::empty;

    use tar::{Builder, EntryType, Header};

    use super::unpack;

    #[test]
    fn no_archive_writes_outside_its_folder() {
        use EntryType::{Directory, Link, Regular, Symlink};
        let home = tempfile::tempdir().unwrap();
        let (outside, secret) = (home.path().to_str().unwrap(), home.path().join("secret"));
        let absolute = secret.to_str().unwrap();
        fs::write(&secret, "kept").unwrap();
        let root = (Directory, "./", "");
        let archives: [&[(EntryType, &str, &str)]; 9] = [
            &[root, (Regular, "../secret", "")],
            &[root, (Regular, absolute, "")],
            &[root, (Symlink, "a", outside), (Regular, "a/secret", "")],
            &[root, (Symlink, "a", ".."), (Directory, "a/new", "")],
            &[root, (Symlink, "a", absolute), (Regular, "a", "")],
            &[root, (Link, "a", "../secret"), (Regular, "a", "")],
            &[root, (Symlink, "a", ".."), (Link, "b", "a/secret")],
            &[root, (Symlink, "a", absolute), (Link, "b", "a")],
            &[(Symlink, ".", outside), (Regular, "secret", "")],
        ];
        for entries in archives {
            let mut builder = Builder::new(tempfile::tempfile().unwrap());
            for (kind, name, target) in entries {
                let mut header = Header::new_gnu();
                header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
                header.set_link_name_literal(target).unwrap();
                header.set_entry_type(*kind);
                header.set_mode(0o755);
                header.set_size(0);
                header.set_cksum();
                builder.append(&header, empty()).unwrap();
            }
            let folder = home.path().join("target");
            let result = unpack(&builder.into_inner().unwrap(), &folder);
            assert!(result.is_err(), "{entries:?}");
            let _ = fs::remove_dir_all(folder);
            assert_eq!(fs::read(&secret).unwrap(), b"kept", "{entries:?}");
            assert_eq!(fs::read_dir(home.path()).unwrap().count(), 1, "{entries:?}");
        }
    }
}
