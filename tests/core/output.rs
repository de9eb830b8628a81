use exitmark::output::Capture;
use exitmark::{Signal, Status};
use proptest::prelude::*;

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn a_capture_is_the_head_and_the_tail(stream: Vec<u8>, limit in 0..40_usize, size in 1..50_usize) {
        let mut capture = Capture::new(limit);
        stream.chunks(size).for_each(|chunk| capture.push(chunk));
        let output = capture.finish();
        let dropped = stream.len().saturating_sub(limit);
        let cut = if dropped == 0 { stream.len() } else { limit / 2 };
        prop_assert_eq!((output.head(), output.tail()), (&stream[..cut], &stream[cut + dropped..]));
        prop_assert_eq!(output.dropped(), dropped as u64);
    }
}

#[cfg(feature = "text")]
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
        for size in 1..=bytes.len() {
            let mut text = exitmark::output::PlainText::new();
            bytes.chunks(size).for_each(|chunk| text.push(chunk));
            assert_eq!(text.finish(), expected);
        }
    }
}

#[cfg(feature = "text")]
#[test]
fn a_cut_splits_no_character() {
    let mut capture = Capture::new(8);
    capture.push("日本語です".as_bytes());
    assert_eq!(capture.finish().text(), "日\n[... 9 bytes dropped ...]\nす");
}

#[test]
fn an_unknown_status_is_never_a_number() {
    assert_eq!(
        (Status::Unknown.code(), Status::Unknown.success()),
        (None, false)
    );
    assert_eq!(Status::Signal(Signal::TERM).code(), Some(143));
    assert_eq!(Signal::from_name("term"), Some(Signal::TERM));
    assert_eq!(Signal::KILL.to_string(), "SIGKILL");
}
