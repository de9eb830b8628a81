//! Speaks to the link reader, which stands between the link and a shell that has no terminal.
//!
//! The reader, `wrap/helper/link.sh`, passes ordinary lines on to the shell. It acts at once on the
//! lines that this file writes, even while a command runs: it sends signals, and passes input on.
//! Each such line starts with `#!`, so it would be a comment if it ever reached the shell.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;

use super::Action;
use crate::wrap::helper::escaped;

/// The reader takes a line one byte at a time. From this size on, starting a program is quicker.
const LONG: usize = 2048;
/// What POSIX `cksum` prints for the 256 byte values in order.
const CHECKSUM_OF_ALL_BYTES: &str = "1313719201 256";

/// Ends a command's input.
pub(super) const DISCONNECT: &[u8] = b"#! disconnect\n";

/// A reader that has said that it runs.
#[derive(Default)]
pub(super) struct LinkReader {
    /// The link has been seen to carry every byte value unchanged.
    is_transparent: bool,
}

impl LinkReader {
    /// Asks the reader whether every byte value arrives.
    pub(super) fn check() -> Bytes {
        let all: Vec<u8> = (0..=u8::MAX).collect();
        let parts: [&[u8]; 4] = [b"#! check\n", &all, &[b'#'; 256], b"\n#! checked\n"];
        parts.concat().into()
    }

    pub(super) fn on_checked(&mut self, checksum: &str) {
        self.is_transparent = checksum == CHECKSUM_OF_ALL_BYTES;
    }

    /// Whole lines for the shell, in the form in which the reader passes them on fastest.
    pub(super) fn for_shell(&self, lines: Bytes) -> Bytes {
        match lines.len() < LONG {
            true => lines,
            false => counted("pass", &[&lines]),
        }
    }

    /// Bytes for the named pipe that was last [connected](connect).
    pub(super) fn input(&self, parts: &[&[u8]]) -> Bytes {
        if self.is_transparent {
            return counted("bytes", parts);
        }
        let mut text = String::new();
        for line in parts.concat().chunks(720) {
            STANDARD.encode_string(line, &mut text);
            text.push('\n');
        }
        counted("text", &[text.as_bytes()])
    }
}

/// Has the reader open a named pipe for a command's input.
pub(super) fn connect(path: &str) -> Bytes {
    format!("#! connect {}\n", escaped(path.as_bytes())).into()
}

/// Has the reader do on its machine what a local adapter would do here.
pub(super) fn action(action: &Action) -> Option<Bytes> {
    Some(match action {
        Action::NoteJobs { .. } => "#! note\n".into(),
        Action::InterruptShell { .. } => "#! interrupt\n".into(),
        Action::SignalJob { signal, .. } => {
            let name = signal.to_string();
            format!("#! signal {}\n", name.trim_start_matches("SIG")).into()
        }
        _ => return None,
    })
}

/// Has the reader run a function of the helper. No argument may be empty.
pub(super) fn call(function: &str, arguments: &[&[u8]]) -> Bytes {
    let arguments: Vec<String> = arguments.iter().map(|it| escaped(it)).collect();
    format!("#! call {function} {}\n", arguments.join(" ")).into()
}

fn counted(verb: &str, parts: &[&[u8]]) -> Bytes {
    let count: usize = parts.iter().map(|part| part.len()).sum();
    let header = format!("#! {verb} {count}\n");
    [&[header.as_bytes()], parts].concat().concat().into()
}
