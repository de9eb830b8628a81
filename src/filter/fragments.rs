//! Removes the fragments of the wrapper that a shell prints by accident, so that nobody is shown them.
//! There are three kinds:
//!
//! - The hook that `posix.sh` puts before `PS1`. It is printed as it stands when an error or a
//!   signal cuts the prompt's expansion short, and by a zsh that has inherited the variable.
//! - A damaged marker. After a SIGHUP, ksh93 can print one without its end or its status.
//! - A marker that the end of the link has cut off.

use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

use super::Piece;
use crate::marker::Format;

/// Returns the parts of `bytes` around any fragments. `opening` is how this session's markers start.
///
/// A shell prints its prompt in one write, so nothing is held back for a hook that may be cut in two.
/// That would delay the echo of every `$`. The parser releases a damaged marker in one piece.
pub(crate) fn around_fragments<'a>(
    bytes: &'a [u8],
    opening: &[u8],
) -> impl Iterator<Item = &'a [u8]> {
    static HOOK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\$\{__exitmark_due:\+[ -~]{0,60}?2>/dev/null(\)|;\})\}")
            .expect("a valid regex")
    });
    HOOK.split(bytes)
        .flat_map(|part| around_markers(part, opening))
        .filter(|part| !part.is_empty())
}

/// Returns the parts of `bytes` around any damaged markers. Such a marker is taken to reach as far as a
/// whole one could, which is to the first control byte.
pub(crate) fn around_markers<'a>(
    bytes: &'a [u8],
    opening: &[u8],
) -> impl Iterator<Item = &'a [u8]> {
    let mut rest = Some(bytes);
    std::iter::from_fn(move || {
        let bytes = rest.take()?;
        let Some(start) = memmem::find(bytes, opening) else {
            return Some(bytes);
        };
        let body = &bytes[start + opening.len()..];
        let end = body.iter().position(u8::is_ascii_control);
        rest = end.map(|end| body[end..].strip_prefix(b"\x07").unwrap_or(&body[end..]));
        Some(&bytes[..start])
    })
}

/// Whether a piece that was held back until the end of its stream is the start of a marker. A
/// command's output is not taken for one before the id begins.
pub(crate) fn is_cut_off(piece: &Piece<'_>, format: &Format) -> bool {
    let agrees = |bytes: &[u8]| format.opening().bytes().zip(bytes).all(|(a, &b)| a == b);
    match piece {
        Piece::Between(bytes) => agrees(bytes),
        Piece::Output { bytes, .. } => bytes.len() > format.before_id().len() && agrees(bytes),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::around_fragments;

    #[test]
    fn every_hook_of_the_script_goes_and_nothing_else() {
        let lines = include_str!("../wrap/posix.sh").lines();
        let hooks: Vec<&str> = lines
            .filter_map(|line| line.split_once("__exitmark_assign PS1 '$"))
            .filter_map(|(_, rest)| rest.split('\'').next())
            .collect();
        assert_eq!(hooks.len(), 2);
        for hook in hooks {
            let prompts = format!("a${hook}$(date 2>/dev/null)}} ${hook}${{__exitmark_due");
            let kept: Vec<_> = around_fragments(prompts.as_bytes(), b"MARK0;").collect();
            assert_eq!(kept.concat(), b"a$(date 2>/dev/null)} ${__exitmark_due");
        }
    }
}
