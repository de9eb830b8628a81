//! Plain text: by table, and against a terminal emulator.

use exitmark::output::PlainText;
use proptest::prelude::*;

#[track_caller]
fn assert_text(bytes: &[u8], expected: &str) {
    for size in 1..=bytes.len() {
        let mut text = PlainText::new();
        bytes.chunks(size).for_each(|chunk| text.push(chunk));
        assert_eq!(text.finish(), expected, "{}", bytes.escape_ascii());
    }
}

#[test]
fn plain_text_at_every_chunk_size() {
    let cases: [(&[u8], &str); 11] = [
        ("ñ日本🎉\tx\r\n".as_bytes(), "ñ日本🎉\tx\n"),
        (b"downloading 10%\rdone\r\nnext\r", "done\nnext"),
        (b"wait\r\x1b[K", ""),
        (b"wait\x1b[2K\x1b[1Gok", "ok"),
        (
            b"\x1b]8;;http://a\x1b\\link\x1b]8;;\x07\x1b[1;31m!\x1b(B",
            "link!",
        ),
        (b"ab\x08 \x08c\n\x08d", "ac\nd"),
        (b"\x07\x00a\x7f", "a"),
        (b"\xff\xc3", "\u{fffd}\u{fffd}"),
        (b"a\r\r\nb", "a\nb"),
        (b"a\x1b]0;never closed\nb\x1bPq\nc", "a\nb\nc"),
        (b"\x1b[1ma\r\n\x1b_\r\n\nb", "a\n\n\nb"),
    ];
    for (bytes, expected) in cases {
        assert_text(bytes, expected);
    }
}

#[test]
fn the_text_follows_the_cursor() {
    for (written, expected) in [
        ("a 1%\nb 1%\n^[2Aa 100%^[K\nb 100%^[K\n", "a 100%\nb 100%\n"),
        ("10%^[1000D20%^[1000D100%", "100%"),
        ("a^[3Cb", "a   b"),
        ("abc\x08\x08\n", "abc\n"),
        ("^[1;1Hone^[2;1Htwo", "one\ntwo"),
        ("got^[5Gtyped", "got typed"),
        ("=^[4b>", "=====>"),
        ("abcd^[3D^[2P^[@x", "axd"),
        ("a\nb\nc^[2F^[M^[Lx", "x\nb\nc"),
        ("a\nb\n^[2A^[Jc\n", "c\n"),
        ("a^7\nb^8c", "ac\nb"),
        ("a日本^[4Dxy", "axy本"),
        ("日本^[3Dx", " x本"),
        ("e\u{301}\tb\x08c\nd^[A", "e\u{301}\tc\nd"),
        ("e\u{301}\x08o", "o"),
        ("^]0;title\x07a^ktitle^\\b^k", "ab"),
        ("^[?25l^[>4;2ma^[?u^[=1u^[ qb", "ab"),
        // A cleared screen.
        ("a\n^[H^[2J^[3Jb\n", "a\nb\n"),
        ("a^[2J^[Hb", "a\nb"),
        ("a\n^[H^[Jb^cc^[2J", "a\nb\nc"),
        ("^[H^[2J^[H^[2Ja", "a"),
        // A full-screen program, as it runs and once it has left.
        ("a\n^[?1049h^[H^[2Jold^[H^[2Jtext\n~", "a\ntext\n~"),
        ("a\n^[?1049h^[H^[2Jtext\n~\n~^[?1049lb\n", "a\nb\n"),
        // A status line below the rows that scroll.
        (
            "a\n^7^[0;3r^8b\nc\n^7^[4;0f50%^8d\ne\n^7^[4;0f99%^8f\n",
            "a\nb\nc\nd\ne\nf\n",
        ),
    ] {
        assert_text(written.replace('^', "\x1b").as_bytes(), expected);
    }
}

#[test]
fn no_line_is_wrapped_or_scrolled_away() {
    let (long, many) = ("x".repeat(5000), "line\n".repeat(5000));
    let text =
        PlainText::convert(format!("{many}{long}\x08y\n{many}\x1b[A\x1b[Klast\n").as_bytes());
    assert!(text == format!("{many}{}y\n{}last\n", &long[1..], &many[5..]));
}

#[test]
fn a_huge_count_costs_no_memory() {
    for action in "@ABCDEFGHLMPXabde`".chars() {
        let once = format!("a\x1b[4294967295;4294967295{action}");
        let text = PlainText::convert(format!("a{}b", once[1..].repeat(2000)).as_bytes());
        let most = if "@b".contains(action) {
            2000 * 256
        } else {
            500
        };
        assert!(text.len() <= most + 2, "{action}: {}", text.len());
    }
}

fn piece() -> impl Strategy<Value = String> {
    let action = prop::sample::select(&["A", "B", "C", "D", "E", "F", "X", "P", "@", "d"][..]);
    let fixed = [
        "\r\n",
        "\x08",
        "\r\x1b[K",
        "\x1b[K",
        "\x1b[1K",
        "\x1b[2K\r\x1b[K",
        "\x1b[1;31m",
        "\x1b7",
        "\x1b8",
    ];
    prop_oneof![
        3 => "[a-c 日]{1,5}",
        2 => prop::sample::select(fixed.to_vec()).prop_map(str::to_owned),
        2 => (0..5_u8, action).prop_map(|(count, action)| format!("\x1b[{count}{action}")),
        1 => (1..6_u8, 2..12_u8).prop_map(|(row, col)| format!("\x1b[{row};{col}H")),
        1 => (2..12_u8).prop_map(|col| format!("\x1b[{col}G")),
        1 => (0..4_u8).prop_map(|count| format!("=\x1b[{count}b")),
        1 => Just("x\x1b[J".to_owned()),
    ]
}

proptest! {
    #![proptest_config(crate::seeded(3000))]

    /// On a screen that is large enough for nothing to wrap or scroll.
    #[test]
    fn the_text_is_what_an_emulator_shows(pieces in prop::collection::vec(piece(), 0..20), size in 1..30_usize) {
        let stream = pieces.concat();
        let mut emulator = avt::Terminal::new(250, 100).unwrap();
        emulator.feed(stream.as_str());
        prop_assume!(emulator.cursor().row < 20 && stream.matches(['B', 'E', '\n']).count() < 5);
        let shown: Vec<_> = emulator.screen().visible_rows().map(|row| row.text().trim_end().to_owned()).collect();
        let mut text = PlainText::new();
        stream.as_bytes().chunks(size).for_each(|chunk| text.push(chunk));
        let text = text.finish();
        let lines: Vec<_> = text.lines().map(str::trim_end).collect();
        prop_assert_eq!(lines.join("\n").trim_end().to_owned(), shown.join("\n").trim_end().to_owned());
    }

    #[test]
    fn any_stream_gives_one_text_however_it_is_cut(
        pieces in prop::collection::vec("\x1b\\[\\??[0-9]{0,3}(;[0-9]{1,2})?[@-MPXa-fhlmrsu]|\x1b\\[[Km]|\x1b\\]0;|\x1bk|\x1b\\[\\?1049[hl]|\x1b[78Mc]|[a°日\u{301}\u{85}\x7f\t\r\x08 ]|\n{1,120}", 0..40),
        size in 1..30_usize,
    ) {
        let (stream, mut text) = (pieces.concat(), PlainText::new());
        stream.as_bytes().chunks(size).for_each(|chunk| text.push(chunk));
        prop_assert_eq!(text.finish(), PlainText::convert(stream.as_bytes()));
    }
}
