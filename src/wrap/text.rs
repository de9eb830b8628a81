//! Answers a few questions about a command's text without parsing it, such as whether the wrapper can
//! safely add a line after it.

use memchr::memmem;

/// Whether `text` is only blanks and comments.
pub(super) fn is_blank(text: &[u8]) -> bool {
    let mut rest = text;
    while let Some(at) = rest.iter().position(|byte| !b" \t\n".contains(byte)) {
        if rest[at] != b'#' {
            return false;
        }
        rest = memchr::memchr(b'\n', &rest[at..]).map_or(&[], |end| &rest[at + end..]);
    }
    true
}

/// Whether a line of ours can follow `text` without becoming part of it or being shown. In doubt the
/// answer is no, which costs only the `$_` and `PIPESTATUS` that the line would save for the next
/// command.
pub(super) fn takes_another_line(text: &[u8]) -> bool {
    !holds(text, "<<") && !may_turn_verbose(text) && !is_unfinished(text)
}

/// Whether `text` seems to start a process that can outlast it. This is only a hint, which spares most
/// remote shells a round trip as they are closed.
#[cfg(feature = "blocking")]
pub(crate) fn may_leave_processes(text: &[u8]) -> bool {
    let is_background = |at: usize| {
        let before = at.checked_sub(1).map(|at| text[at]);
        !matches!(before, Some(b'&' | b'>' | b'<' | b'|'))
            && !matches!(text.get(at + 1), Some(b'&' | b'>'))
    };
    memchr::memchr_iter(b'&', text).any(is_background) || holds(text, ">(") || holds(text, "coproc")
}

/// Whether `text` seems to run `set -v`, which would print a line of ours.
fn may_turn_verbose(text: &[u8]) -> bool {
    let sets_v = |at: usize| {
        let words = text[at..text.len().min(at + 64)].split(|byte| b" ;\n".contains(byte));
        let mut flags = words.skip(1).take_while(|word| word.starts_with(b"-"));
        flags.any(|word| word.contains(&b'v'))
    };
    holds(text, "o verbose") || memmem::find_iter(text, "set -").any(sets_v)
}

pub(super) fn holds(text: &[u8], word: &str) -> bool {
    memmem::find(text, word.as_bytes()).is_some()
}

/// Whether `text` may end in the middle of a command, as `a |` does. Any `#` may start a comment, and a
/// line that looks like a comment may really end a quotation.
fn is_unfinished(mut text: &[u8]) -> bool {
    let dangles = |code: &[u8]| {
        let ends: [&[u8]; 6] = [b"|", b"&&", b"|&", b"\\", b"()", b"( )"];
        ends.iter().any(|end| code.trim_ascii_end().ends_with(end))
    };
    loop {
        let start = memchr::memrchr(b'\n', text).map_or(0, |at| at + 1);
        let line = &text[start..];
        if dangles(line) || memchr::memchr_iter(b'#', line).any(|at| dangles(&line[..at])) {
            return true;
        }
        if start == 0 || !is_blank(line) {
            return false;
        }
        text = &text[..start - 1];
    }
}

#[cfg(test)]
mod tests {
    use super::{is_blank, takes_another_line};

    #[test]
    fn only_finished_text_takes_another_line() {
        for text in [
            "a",
            "a | b # c",
            "a &",
            "a;\n\n# b",
            "(a)",
            "set -e; mv a b",
        ] {
            assert!(takes_another_line(text.as_bytes()), "{text}");
        }
        for text in [
            "a |",
            "a || # b",
            "a &&\n\n # b\n",
            "a \\\n",
            "f()",
            "cat <<Z",
            "echo 'a\n# b' |",
            "set -e -v",
        ] {
            assert!(!takes_another_line(text.as_bytes()), "{text}");
        }
    }

    #[test]
    fn comments_are_blank() {
        assert!(is_blank(b" \n\t# a\n#") && !is_blank(b"# a\n b"));
    }
}
