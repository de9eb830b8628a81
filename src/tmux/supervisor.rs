//! Installs `supervisor.sh`, the script that runs the program in a pane that we create. It also
//! removes the script's two markers from the pane's output, and learns from them when the program
//! has started and ended.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use memchr::memmem;
use rustix::process::Pid;

use super::NewPane;
use super::pane_state::read_pid;

const SCRIPT: &str = include_str!("supervisor.sh");
const OPEN: &str = "\x1b]7464;";
/// Linux takes no argument of 128 KiB or more.
const MAX_ARGUMENT: usize = 100_000;
/// How much output is kept while we look for the first marker. Far less ever comes before it.
const MAX_PREAMBLE: usize = 4096;

pub(super) struct Supervisor {
    id: String,
    end_marker: memmem::Finder<'static>,
    /// Output that is held back because it may be the start of a marker.
    held: Vec<u8>,
    /// The program, which leads a process group, once it has started.
    pub(super) program: Option<Pid>,
    /// The program has ended, and all that it wrote has come.
    pub(super) is_done: bool,
}

impl Supervisor {
    pub(super) fn new() -> Self {
        // The id is in capitals, so that even `stty olcuc` leaves it alone.
        let id = format!("{:X}", uuid::Uuid::new_v4().simple());
        Self {
            end_marker: memmem::Finder::new(&format!("{OPEN}{id}\x07")).into_owned(),
            id,
            held: Vec::new(),
            program: None,
            is_done: false,
        }
    }

    /// Writes the script and its settings into `folder`, and returns the script's path. The
    /// program's arguments go in a file to avoid tmux's parser and its limit of 16 KB. `modes` are
    /// for `stty`.
    pub(super) fn install(
        &self,
        folder: &Path,
        pane: &NewPane,
        modes: &str,
    ) -> io::Result<PathBuf> {
        let mut text =
            format!("__exitmark_id={} __exitmark_modes='{modes}'\n", self.id).into_bytes();
        // The pane inherits these variables too, but tmux overrides some, such as TERM.
        for (name, value) in &pane.program.env {
            let name = name.as_bytes();
            match value.as_ref().filter(|_| is_identifier(name)) {
                Some(value) => {
                    text.extend([b"command export ", name, b"="].concat());
                    push_word(&mut text, value.as_bytes())?;
                }
                None if is_identifier(name) => text.extend([b"command unset ", name].concat()),
                None => {}
            }
            text.extend(b" 2>/dev/null\n");
        }
        text.extend(b"set --");
        for word in words(folder, pane)? {
            text.push(b' ');
            push_word(&mut text, &word)?;
        }
        fs::write(folder.join("program"), text)?;
        let script = folder.join("supervisor");
        fs::write(&script, SCRIPT)?;
        Ok(script)
    }

    /// Appends the program's output in `chunk` to `out`, and leaves out the markers.
    pub(super) fn filter(&mut self, chunk: &[u8], out: &mut Vec<u8>) {
        if self.is_done {
            return;
        }
        self.held.extend_from_slice(chunk);
        if self.program.is_none() && !self.find_start() {
            return self.held.truncate(MAX_PREAMBLE);
        }
        if let Some(at) = self.end_marker.find(&self.held) {
            out.extend_from_slice(&self.held[..at]);
            self.held.clear();
            self.is_done = true;
            return;
        }
        let marker = self.end_marker.needle();
        let mut lengths = 1..marker.len();
        let open = lengths.find(|&length| self.held.ends_with(&marker[..length]));
        out.extend(self.held.drain(..self.held.len() - open.unwrap_or(0)));
    }

    /// At the end of the stream, appends the held bytes that turned out not to be a marker.
    pub(super) fn finish(&mut self, out: &mut Vec<u8>) {
        if self.program.is_some() && self.held.len() <= OPEN.len() {
            out.append(&mut self.held);
        }
    }

    fn find_start(&mut self) -> bool {
        let Some(start) = memmem::find(&self.held, OPEN.as_bytes()).map(|at| at + OPEN.len())
        else {
            return false;
        };
        let Some(length) = memchr::memchr(7, &self.held[start..]) else {
            return false;
        };
        self.program = read_pid(&String::from_utf8_lossy(&self.held[start..][..length]));
        // Without a process id this is the end marker: the program could not be started.
        self.is_done = self.program.is_none();
        self.held.drain(..=start + length);
        !self.is_done
    }
}

fn words(folder: &Path, pane: &NewPane) -> io::Result<Vec<Vec<u8>>> {
    let program = &pane.program;
    let (name, args) = program.words()?;
    // Otherwise a missing program would look like one that exits with 127.
    program.locate()?;
    let words = [name].into_iter().chain(args);
    let mut words: Vec<Vec<u8>> = words.map(|word| word.as_bytes().into()).collect();
    match pane.script.as_ref().map(|code| code.as_bytes()) {
        Some(code) if code.len() > MAX_ARGUMENT => {
            refuse_nul(code)?;
            let file = folder.join("script");
            fs::write(&file, code)?;
            words.push(file.as_os_str().as_bytes().into());
        }
        Some(code) => words.extend([b"-c".into(), b"--".into(), code.into()]),
        None => {}
    }
    Ok(words)
}

fn is_identifier(name: &[u8]) -> bool {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    name.first().is_some_and(|first| !first.is_ascii_digit()) && name.iter().all(is_part)
}

pub(super) fn refuse_nul(bytes: &[u8]) -> io::Result<()> {
    if bytes.contains(&0) {
        let cause = "a command, name or variable holds a NUL byte";
        return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
    }
    Ok(())
}

fn push_word(text: &mut Vec<u8>, word: &[u8]) -> io::Result<()> {
    refuse_nul(word)?;
    let pieces: Vec<&[u8]> = word.split(|&byte| byte == b'\'').collect();
    text.push(b'\'');
    text.extend(pieces.join(&b"'\\''"[..]));
    text.push(b'\'');
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_are_found_at_every_cut() {
        let own = "a\x1b]7464;0\x07\x1b";
        for size in 1..80 {
            let mut supervisor = Supervisor::new();
            let stream = format!("\r\n{OPEN}42\x07{own}{OPEN}{}\x07late", supervisor.id);
            let mut out = Vec::new();
            for chunk in stream.as_bytes().chunks(size) {
                supervisor.filter(chunk, &mut out);
            }
            assert_eq!(out, own.as_bytes());
            assert_eq!(
                (supervisor.program, supervisor.is_done),
                (Pid::from_raw(42), true)
            );
        }
    }
}
