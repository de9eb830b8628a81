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
