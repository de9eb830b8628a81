//! Plain text is the same however a stream is cut, and holds no control character.

#![no_main]

use exitmark::output::{Capture, PlainText};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [size, stream @ ..] = data else { return };
    let size = usize::from(*size).max(1);
    let (mut text, mut capture) = (PlainText::new(), Capture::new(size));
    for chunk in stream.chunks(size % 7 + 1) {
        text.push(chunk);
        capture.push(chunk);
    }
    let text = text.finish();
    assert_eq!(text, PlainText::convert(stream));
    let is_plain = |text: &str| {
        text.chars()
            .all(|c| !c.is_control() || c == '\n' || c == '\t')
    };
    assert!(is_plain(&text) && is_plain(&capture.finish().text()));
});
