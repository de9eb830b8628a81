//! The probe is the first line that is typed into an unknown shell. Every shell that we speak can parse
//! it, and answers with a marker that gives its dialect, its process id and whether it has a terminal.

use super::Dialect;
use crate::marker::{Format, Kind, Marker, decimal};

/// This line replaces csh or tcsh by `sh`. It does nothing in any other shell, since `$?shell` is 1
/// only there.
pub(crate) const SH_FROM_CSH: &[u8] =
    b" test $?shell = 1 && unset savehist __exitmark && exec /bin/sh\n";
/// This line replaces nearly any shell by `sh`.
pub(crate) const SH_FROM_ANY: &[u8] = b" exec /bin/sh\r";

/// The line in `probe.txt`, which makes a shell of any dialect print a [`Kind::Hello`].
pub(crate) fn line(format: &Format, number: u64) -> String {
    let parts = include_str!("probe.txt")
        .lines()
        .filter(|part| !part.starts_with('#'));
    let mut line: String = parts.flat_map(|part| [" ", part.trim()]).collect();
    let head = format!("{}{number};H;", format.opening());
    let escapes: [(&str, Escape); 3] = [
        ("", |byte| format!(r"\\{byte:03o}")),
        ("FISH_", |byte| format!(r"\\\\{byte:03o}")),
        ("URI_", |byte| format!("%{byte:02X}")),
    ];
    for (name, escape) in escapes {
        // The first byte is always escaped, so that the echo is no marker.
        let spell = |(index, byte): (usize, u8)| match byte {
            _ if index > 0 && byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
            b';' if name != "URI_" => r"\;".to_owned(),
            _ => escape(byte),
        };
        let head: String = head.bytes().enumerate().map(spell).collect();
        line = line.replace(&format!("@{name}HEAD@"), &head);
        line = line.replace(&format!("@{name}STOP@"), &escape(format.stop()));
    }
    line
}

type Escape = fn(u8) -> String;

/// What a shell says about itself.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hello {
    pub(crate) dialect: Dialect,
    pub(crate) terminal: bool,
    pub(crate) pid: u32,
    /// The last command that this very shell ran for us; 0 in a new one.
    pub(crate) last_command: u64,
}

impl Hello {
    pub(crate) fn read(marker: &Marker<'_>) -> Option<Self> {
        if marker.kind() != Kind::Hello {
            return None;
        }
        let mut fields = marker.detail().split(|&byte| byte == b',');
        let name = fields.next()?;
        let named = |dialect: &Dialect| dialect.syntax().name.as_bytes() == name;
        Some(Self {
            dialect: Dialect::ALL.into_iter().find(named)?,
            terminal: match fields.next()? {
                b"tty" => true,
                b"pipe" => false,
                _ => return None,
            },
            pid: u32::try_from(decimal(fields.next()?)?).ok()?,
            last_command: decimal(fields.next()?)?,
        })
    }
}

/// Whether a line of output comes from typing a probe: its echo, or a complaint about it.
pub(crate) fn is_echo(line: &[u8]) -> bool {
    let traces = ["__exitmark", r"\\0", "e''val", "Unescape", "trap{continue}"];
    traces
        .iter()
        .any(|trace| memchr::memmem::find(line, trace.as_bytes()).is_some())
}
