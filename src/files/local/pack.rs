//! Writes the content of a local folder as a tar archive.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use filetime::FileTime;
use tar::{Builder, EntryType, Header};

use super::source_file::{SourceFile, changed};
use super::{io_error_at, system, transfer_error};
use crate::{Result, TransferErrorKind as Kind};

pub(super) fn pack(folder: &Path, out: impl Write) -> Result<()> {
    let mut packer = Packer {
        builder: Builder::new(out),
        first_names: HashMap::new(),
    };
    let metadata = fs::metadata(folder).map_err(io_error_at(folder))?;
    packer.add(folder, Path::new("."), &metadata)?;
    packer.builder.finish().map_err(io_error_at(folder))
}

struct Packer<W: Write> {
    builder: Builder<W>,
    /// For each file with several names, the one under which it is in the archive.
    first_names: HashMap<(u64, u64), PathBuf>,
}

impl<W: Write> Packer<W> {
    /// Adds what is at `path`, under `name`.
    fn add(&mut self, path: &Path, name: &Path, metadata: &Metadata) -> Result<()> {
        if metadata.is_dir() {
            self.add_folder(path, name, metadata)
        } else if metadata.is_file() {
            self.add_file(path, name)
        } else if metadata.is_symlink() {
            let target = fs::read_link(path).map_err(io_error_at(path))?;
            (self.add_link(header(EntryType::Symlink, metadata), name, &target))
                .map_err(io_error_at(path))
        } else if system::is_socket(metadata) {
            // A socket means nothing without its process, and `tar` leaves it out too.
            Ok(())
        } else {
            Err(transfer_error(
                path,
                Kind::Other,
                "it is not a regular file",
            ))
        }
    }

    fn add_folder(&mut self, path: &Path, name: &Path, metadata: &Metadata) -> Result<()> {
        let entries = fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let names = entries.map_err(io_error_at(path))?.into_iter();
        let mut names: Vec<_> = names.map(|entry| entry.file_name()).collect();
        names.sort();
        for child in names {
            let path = path.join(&child);
            let metadata = fs::symlink_metadata(&path).map_err(io_error_at(&path))?;
            self.add(&path, &name.join(&child), &metadata)?;
        }
        // The folder comes after its content, because busybox sets its time and permissions at once.
        let mut header = header(EntryType::Directory, metadata);
        (self.builder.append_data(&mut header, name, io::empty())).map_err(io_error_at(path))
    }

    fn add_file(&mut self, path: &Path, name: &Path) -> Result<()> {
        let mut file = SourceFile::open(path)?;
        if let Some(identity) = system::identity_if_linked(&file.metadata) {
            if let Some(first) = self.first_names.get(&identity).cloned() {
                let header = header(EntryType::Link, &file.metadata);
                return self
                    .add_link(header, name, &first)
                    .map_err(io_error_at(path));
            }
            let name = name.strip_prefix(".").unwrap_or(name);
            self.first_names.insert(identity, name.to_owned());
        }
        let (mut header, size) = (
            header(EntryType::Regular, &file.metadata),
            file.metadata.len(),
        );
        header.set_size(size);
        (self
            .builder
            .append_data(&mut header, name, (&mut file).take(size)))
        .map_err(io_error_at(path))?;
        match file.count == size {
            true => file.verify(),
            false => Err(changed(path)),
        }
    }

    fn add_link(&mut self, mut header: Header, name: &Path, target: &Path) -> io::Result<()> {
        // `append_link` takes a target of any length, but it would tidy up a short one.
        match header.set_link_name_literal(target.as_os_str().as_encoded_bytes()) {
            Ok(()) => self.builder.append_data(&mut header, name, io::empty()),
            Err(_) => self.builder.append_link(&mut header, name, target),
        }
    }
}

/// The owner is left out, since the copy belongs to whoever unpacks it.
fn header(kind: EntryType, metadata: &Metadata) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(system::mode_of(metadata));
    let modified = FileTime::from_last_modification_time(metadata).unix_seconds();
    header.set_mtime(modified.try_into().unwrap_or(0));
    header.set_uid(0);
    header.set_gid(0);
    header.set_size(0);
    header
}
