//! Which arguments of well-known programs are text, though they may look like paths.

use crate::check::syntax::Word;

/// How a program reads its options. One-letter names stand together, and long ones apart.
struct Usage {
    /// Options whose value is text.
    text: (&'static str, &'static [&'static str]),
    /// Options whose value may be a path.
    path: (&'static str, &'static [&'static str]),
    /// Letters that take the rest of their word, and never the next.
    optional: &'static str,
    /// Options without which the first operand is a pattern or a program; `None` if it never is.
    pattern: Option<&'static [&'static str]>,
}

const GIVE_PATTERN: Option<&[&str]> = Some(&[
    "E",
    "e",
    "f",
    "exec",
    "expression",
    "file",
    "regexp",
    "source",
]);

fn usage(program: &str) -> Option<Usage> {
    let (text, path, pattern) = match program {
        "grep" | "egrep" | "fgrep" => (
            (
                "ABCDdem",
                &[
                    "after-context",
                    "before-context",
                    "context",
                    "exclude",
                    "exclude-dir",
                    "include",
                    "max-count",
                    "regexp",
                ][..],
            ),
            ("f", &["exclude-from", "file"][..]),
            GIVE_PATTERN,
        ),
        "sed" => (
            ("el", &["expression"][..]),
            ("f", &["file"][..]),
            GIVE_PATTERN,
        ),
        "awk" | "gawk" | "mawk" => (
            ("Fe", &["field-separator", "source"][..]),
            ("Efiv", &["assign", "exec", "file", "include"][..]),
            GIVE_PATTERN,
        ),
        "cut" | "paste" | "read" => (("d", &["delimiter"][..]), ("", &[][..]), None),
        "join" | "sort" => (("t", &["field-separator"][..]), ("oT", &[][..]), None),
        _ => return None,
    };
    Some(Usage {
        text,
        path,
        optional: if program == "sed" { "i" } else { "" },
        pattern,
    })
}

/// The arguments that `program` may open.
pub(super) fn possible_paths<'a>(program: &str, words: &'a [Word]) -> Vec<&'a Word> {
    if matches!(
        program,
        "basename" | "dirname" | "echo" | "expr" | "printf" | "tr"
    ) {
        return Vec::new();
    }
    let Some(usage) = usage(program) else {
        return words.iter().collect();
    };
    let (mut paths, mut operands) = (Vec::new(), Vec::new());
    let mut starts_with_pattern = usage.pattern.is_some();
    let mut rest = words.iter();
    while let Some(word) = rest.next() {
        if word.text == "--" {
            operands.extend(&mut rest);
        } else if !word.text.starts_with('-') || word.text == "-" {
            operands.push(word);
        } else if let Some((name, is_text, is_attached)) = usage.valued_option(&word.text) {
            starts_with_pattern &= !usage.pattern.unwrap_or_default().contains(&name);
            let value = if is_attached { Some(word) } else { rest.next() };
            paths.extend(value.filter(|value| !is_text || !value.is_single()));
        } else {
            paths.push(word);
        }
    }
    let is_pattern = starts_with_pattern && operands.first().is_some_and(|word| word.is_single());
    paths.extend(&operands[usize::from(is_pattern)..]);
    paths
}

impl Usage {
    /// The option in `word` that takes a value, whether that is text, and whether `word` has it.
    fn valued_option<'a>(&self, word: &'a str) -> Option<(&'a str, bool, bool)> {
        if let Some(long) = word.strip_prefix("--") {
            let given = long.split('=').next()?;
            let names = || self.path.1.iter().chain(self.text.1).copied();
            // A name may be cut short.
            let name = (names().find(|&name| name == given))
                .or_else(|| names().find(|name| name.starts_with(given)))?;
            return Some((name, self.text.1.contains(&name), given != long));
        }
        let valued = [self.text.0, self.path.0, self.optional];
        let at = word.find(|letter| valued.iter().any(|letters| letters.contains(letter)))?;
        let name = &word[at..=at];
        (!self.optional.contains(name)).then_some((
            name,
            self.text.0.contains(name),
            at + 1 < word.len(),
        ))
    }
}
