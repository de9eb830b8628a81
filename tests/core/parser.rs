use exitmark::Status;
use exitmark::marker::Format;
use exitmark::parser::{Integration, Parser, Pattern, PatternError, Token};
use proptest::prelude::*;

use crate::reference::{FRAGMENTS, Item, Style};

proptest! {
    #![proptest_config(crate::seeded(400))]

    #[test]
    fn it_agrees_with_the_reference_at_every_split(
        style in prop::sample::select(&[Style::Invisible, Style::Text, Style::Foreign][..]),
        parts in prop::collection::vec((0..3_usize, 0..FRAGMENTS.len(), 0..FRAGMENTS.len(), 0..4_u8), 0..8),
    ) {
        // An opening, then anything; often a body and an end that make it whole.
        let part = |&(opening, body, end, whole): &(usize, usize, usize, u8)| match (whole, style) {
            (0, Style::Foreign) => format!("__DONE__a-1:{body}{}\n", FRAGMENTS[end]),
            (0, _) => format!("{}{}{}", FRAGMENTS[style as usize], FRAGMENTS[7 + body % 6], FRAGMENTS[17 + end % 6]),
            _ => [opening, body, end].map(|index| FRAGMENTS[index]).concat(),
        };
        let stream = parts.iter().map(part).collect::<String>().into_bytes();
        let expected = style.expected(&stream);
        prop_assert_eq!(&style.actual(stream.chunks(1)), &expected);
        for at in 0..=stream.len() {
            prop_assert_eq!(&style.actual([&stream[..at], &stream[at..]]), &expected);
        }
    }
}

fn text(text: &str) -> Item {
    Item::Text(text.into())
}

#[test]
fn only_the_marker_leaves_its_line() {
    let stream = b"out\x1b]7463;0000000000000abc;7;E;127;/\x07\r\n$ ";
    assert_eq!(
        Style::Invisible.actual([&stream[..]]),
        [
            text("out"),
            Item::Marker("7".into(), Some(127)),
            text("\r\n$ ")
        ]
    );
    let stream = b"echo __DONE__a-1:$?\r\nout__DONE__a-1:3\r\n";
    let found = Item::Marker("a-1".into(), Some(3));
    assert_eq!(
        Style::Foreign.actual([&stream[..]]),
        [text("echo __DONE__a-1:$?\r\nout"), found, text("\r\n")]
    );
}

#[test]
fn what_is_held_back_is_bounded() {
    for (style, opening) in [Style::Invisible, Style::Text, Style::Foreign]
        .into_iter()
        .zip(FRAGMENTS)
    {
        let (mut parser, mut fed, mut released) = (style.parser(), 0, 0);
        for chunk in [*opening, "1;E;0;"]
            .into_iter()
            .chain(std::iter::repeat_n("x", 20_000))
        {
            fed += chunk.len();
            parser.feed(chunk.as_bytes(), |token| match token {
                Token::Text(text) => released += text.len(),
                other => panic!("{other:?}"),
            });
            assert!(fed - released <= 13 * 1024);
        }
        assert_eq!(fed, released);
    }
}

#[test]
fn a_callers_own_format() {
    let mut parser =
        Parser::foreign(Pattern::new("\x1b]9;", r"(?<id>\w+)=(?<status>\d*)\x07").unwrap());
    let mut seen = Vec::new();
    parser.feed(
        b"a\x1b]9;job=3\x07\x1b]9;job=\x07\x1b]9;other\x07",
        |token| {
            seen.push(match token {
                Token::Foreign(marker) => {
                    format!("{}: {}", marker.id().escape_ascii(), marker.status())
                }
                Token::Text(text) => text.escape_ascii().to_string(),
                other => panic!("{other:?}"),
            });
        },
    );
    assert_eq!(
        seen,
        [
            "a",
            "job: exit code 3",
            "job: an unknown status",
            r"\x1b]9;other\x07"
        ]
    );
    assert_eq!(
        Pattern::new("", "").unwrap_err(),
        PatternError::PrefixLength
    );
    assert_eq!(
        Pattern::new("a", r"\d").unwrap_err(),
        PatternError::NoStatusGroup
    );
    assert!(matches!(
        Pattern::new("a", "a)|(?<status>b"),
        Err(PatternError::Regex(_))
    ));
    assert!(
        Format::text("a b").is_err() && Format::text("$(x)").is_err() && Format::text("").is_err()
    );
}

#[test]
fn shell_integration_is_reported_and_passed_through() {
    let stream = b"\x1b]133;A;k=v\x07$ \x1b]633;B\x1b\\\x1b]133;C\x07\x1b]133;D\x07\x1b]633;D;2\x1b\\\x1b]133;D;aid=1\x07\
        \x1b]633;P;Cwd=/a\\x3bb\\\\\x07\x1b]633;P;Cwd=/e;n0nce\x07\x1b]7;file://host/c%20d\x07\x1b]8;;link\x07\x1b]133;D;1";
    for size in 1..=stream.len() {
        let mut parser = Style::Invisible.parser().shell_integration(true);
        let (mut passed, mut reports) = (Vec::new(), Vec::new());
        for chunk in stream.chunks(size) {
            parser.feed(chunk, |token| match token {
                Token::Integration(report) => reports.push(report),
                Token::Text(text) => passed.extend_from_slice(text),
                other => panic!("{other:?}"),
            });
        }
        assert_eq!(passed, stream);
        use Integration::*;
        let ends = [Status::Unknown, Status::Code(2), Status::Unknown].map(CommandEnd);
        let folders = ["/a;b\\", "/e", "/c d"].map(|path| Folder(path.into()));
        assert_eq!(
            reports,
            [&[PromptStart, PromptEnd, CommandStart][..], &ends, &folders].concat()
        );
    }
}
