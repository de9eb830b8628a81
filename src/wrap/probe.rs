//! The line that asks an unknown shell what it is, and the answer.

use super::Dialect;
use crate::marker::{Format, Kind, Marker, decimal};

/// One line that every dialect can parse, and that makes each print a [`Kind::Hello`].
///
/// Each dialect's code is a string, which the others reject at run time. The line holds no double
/// quote and ends in `#\'`, so that it leaves no quote open when a link drops its first bytes.
pub(crate) fn line(format: &Format, number: u64) -> String {
    let head = format!("{}{number};H;", format.opening());
    let stop = format.stop();
    let escaped = |escape: fn(u8) -> String| -> String {
        let safe = |(index, byte): (usize, u8)| match byte {
            // The first byte is always escaped, so that the echo is no marker.
            b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' if index > 0 => char::from(byte).to_string(),
            _ => escape(byte),
        };
        head.bytes().enumerate().map(safe).collect()
    };
    let octal = escaped(|byte| format!(r"\\{byte:03o}"));
    let percent = escaped(|byte| format!("%{byte:02X}"));
    let print = format!(r"printf {octal}%s\\073%s,%s,%s,%s\\{stop:03o}");
    let posix = format!(
        "__exitmark_last=$?; __exitmark_link=pipe; test -t 0 && __exitmark_link=tty; \
         \\{print} \
         $__exitmark_last ${{BASH_VERSION+ba}}${{ZSH_VERSION+z}}sh $__exitmark_link $$ \
         ${{__exitmark_number-0}}"
    );
    // In fish's single quotes `\\` is one backslash.
    let fish = format!("{} 0 fish tty $fish_pid 0", print.replace(r"\\", r"\\\\"));
    let powershell = format!(
        "[Console]::Out.Write([uri]::UnescapeDataString(\
         ''{percent}0%3Bpwsh,tty,''+$PID+'',0%{stop:02X}''))"
    );
    // `e''val` gets past an alias; `\eval` would be ESC in fish.
    format!(r" e''val '{posix}' || e''val '{fish}' || Invoke-Expression '{powershell}' #\'")
}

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
            terminal: fields.next()? == b"tty",
            pid: u32::try_from(decimal(fields.next()?)?).ok()?,
            last_command: decimal(fields.next()?)?,
        })
    }
}

/// Whether a line of output comes from typing a probe: its echo, or a complaint about it.
pub(crate) fn is_echo(line: &[u8]) -> bool {
    let traces = [
        "__exitmark",
        r"\\0",
        "e''val",
        "Unescape",
        "Invoke-Expression",
    ];
    traces
        .iter()
        .any(|trace| memchr::memmem::find(line, trace.as_bytes()).is_some())
}
