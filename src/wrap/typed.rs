//! Protects typed text from the programs that would rewrite it on its way to the shell: a line editor
//! with plug-ins, and ssh with its escape character.

/// The set-up starts a line with these, and the shell reports how many have arrived. Each ssh on the
/// way drops one, so this finds up to seven of them, however they were started.
pub(super) const TILDES: &str = "~~~~~~~~";

/// How many programs have each dropped one of the [`TILDES`], given the shell's report.
pub(crate) fn escape_layers(report: &[u8]) -> usize {
    match memchr::memchr_iter(b'~', report).count() {
        0 => 0,
        arrived => TILDES.len().saturating_sub(arrived),
    }
}

/// Adds one `~` for each of the `layers` to every line that starts with one.
pub(crate) fn escape_tildes(keys: &[u8], layers: usize, mut is_line_start: bool) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(keys.len());
    for &key in keys {
        if is_line_start && key == b'~' {
            escaped.resize(escaped.len() + layers, b'~');
        }
        escaped.push(key);
        is_line_start = matches!(key, b'\r' | b'\n');
    }
    escaped
}

/// Turns one of our lines into a bracketed paste, if `is_pasted`. A line editor inserts a paste at once.
/// For typed keys it runs its plug-ins after every byte, which is slow, and some of those add text.
///
/// The line's first space and any keys before it are still typed, and so is its Enter.
pub(crate) fn pasted_if(is_pasted: bool, mut line: Vec<u8>) -> Vec<u8> {
    if is_pasted && let Some(space) = memchr::memchr(b' ', &line) {
        let (start, end) = (space + 1, line.trim_ascii_end().len().max(space + 1));
        line.splice(end..end, *b"\x1b[201~");
        line.splice(start..start, *b"\x1b[200~");
    }
    line
}

#[cfg(test)]
mod tests {
    use super::{escape_layers, escape_tildes, pasted_if};

    #[test]
    fn only_a_tilde_that_starts_a_line_is_escaped() {
        assert_eq!(escape_layers(b"tildes,~~~~~~"), 2);
        assert_eq!(escape_tildes(b"~.a~\r~~\n", 2, true), b"~~~.a~\r~~~~\n");
        assert_eq!(escape_tildes(b"~\n~", 1, false), b"~\n~~");
    }

    #[test]
    fn a_paste_leaves_out_the_keys_around_the_line() {
        let pasted = pasted_if(true, b"\x15 a b\r\n".into());
        assert_eq!(pasted, b"\x15 \x1b[200~a b\x1b[201~\r\n");
    }
}
