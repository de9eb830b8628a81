//! A deliberately simple parser that sees the whole stream at once, and the real one in its terms.

use std::sync::LazyLock;

use exitmark::marker::Format;
use exitmark::parser::{Parser, Pattern, Token};
use regex::bytes::Regex;

pub(crate) const ID: u64 = 0xabc;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Style {
    Invisible,
    Text,
    Foreign,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Item {
    Text(Vec<u8>),
    /// The number or id, and the exit code.
    Marker(String, Option<i32>),
}

/// Pieces of markers, from which streams full of hits and near misses are made.
pub(crate) const FRAGMENTS: &[&str] = &[
    "\x1b]7463;0000000000000abc;",
    "MARK0000000000000abc;",
    "__DONE__",
    "\x1b]7463;",
    "\x1b",
    "MA",
    "__",
    "1;B",
    "12;E;0;/tmp",
    "3;P;127;",
    "4;E;?;/a%3bb",
    "5;E;s2;",
    "6;E;-1;",
    "a-1:",
    "1",
    "27",
    ";",
    "\x07",
    "\x07",
    "\n",
    "\n",
    "\r",
    "\r\n",
    "x",
    "é",
    "99999999999999999999",
];

impl Style {
    pub(crate) fn parser(self) -> Parser {
        static PATTERN: LazyLock<Pattern> =
            LazyLock::new(|| Pattern::uuid_line("__DONE__").unwrap());
        match self {
            Self::Invisible => Parser::new(&Format::invisible().with_id(ID)),
            Self::Text => Parser::new(&Format::text("MARK").unwrap().with_id(ID)),
            Self::Foreign => Parser::foreign(PATTERN.clone()),
        }
    }

    fn regex(self) -> &'static Regex {
        const BODY: &str = r"(?<n>\d+);(?:B|[EPHRSXF];(?<s>\?|s?-?\d+);[^;\x00-\x1f]*)";
        static REGEXES: LazyLock<[Regex; 3]> = LazyLock::new(|| {
            [
                format!(r"\x1b\]7463;0000000000000abc;{BODY}\x07(?<line>\r{{0,4}}\n)?"),
                format!(r"MARK0000000000000abc;{BODY}\r{{0,4}}\n"),
                r"__DONE__(?<n>[\w-]{1,128}):(?<s>-?\d+)(?<line>\r*\n)".to_owned(),
            ]
            .map(|regex| Regex::new(&format!("(?-u){regex}")).unwrap())
        });
        &REGEXES[self as usize]
    }

    pub(crate) fn expected(self, stream: &[u8]) -> Vec<Item> {
        let (mut items, mut emitted, mut from) = (Vec::new(), 0, 0);
        while let Some(found) = self.regex().captures_at(stream, from) {
            let whole = found.get(0).unwrap();
            from = whole.start() + 1;
            let text = |name| {
                found
                    .name(name)
                    .map(|group| String::from_utf8_lossy(group.as_bytes()))
            };
            let name = match self {
                Self::Foreign => Ok(text("n").unwrap().into_owned()),
                _ => text("n")
                    .unwrap()
                    .parse::<u64>()
                    .map(|number| number.to_string()),
            };
            let code = match text("s").as_deref() {
                None | Some("?") => Ok(None),
                Some(status) => match status.strip_prefix('s') {
                    Some(signal) => signal.parse::<i32>().map(|n| Some(n.saturating_add(128))),
                    None => status.parse().map(Some),
                },
            };
            let (Ok(name), Ok(code)) = (name, code) else {
                continue;
            };
            push_text(&mut items, &stream[emitted..whole.start()]);
            items.push(Item::Marker(name, code));
            // Only a begin marker, which has no status, owns the line end after it.
            let kept = found.name("line").filter(|_| found.name("s").is_some());
            emitted = kept.map_or(whole.end(), |line| line.start());
            from = emitted;
        }
        push_text(&mut items, &stream[emitted..]);
        items
    }

    pub(crate) fn actual<'a>(self, chunks: impl IntoIterator<Item = &'a [u8]>) -> Vec<Item> {
        let (mut parser, mut items) = (self.parser(), Vec::new());
        let mut take = |token: Token<'_>| match token {
            Token::Text(text) => {
                assert!(!text.is_empty());
                push_text(&mut items, text);
            }
            Token::Marker(marker) => items.push(Item::Marker(
                marker.number().to_string(),
                marker.status().code(),
            )),
            Token::Foreign(marker) => {
                items.push(Item::Marker(
                    String::from_utf8_lossy(marker.id()).into(),
                    marker.status().code(),
                ));
            }
            other => panic!("unexpected {other:?}"),
        };
        for chunk in chunks {
            parser.feed(chunk, &mut take);
        }
        parser.finish(&mut take);
        items
    }
}

fn push_text(items: &mut Vec<Item>, text: &[u8]) {
    match items.last_mut() {
        _ if text.is_empty() => {}
        Some(Item::Text(last)) => last.extend_from_slice(text),
        _ => items.push(Item::Text(text.to_vec())),
    }
}
