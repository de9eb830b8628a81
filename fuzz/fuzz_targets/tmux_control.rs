//! The control-mode parser gives the same events however its stream is cut.
//!
//! `cargo +nightly fuzz run tmux_control -- -dict=fuzz/tmux.dict`

#![no_main]

use exitmark::tmux::control::{Event, Parser};
use libfuzzer_sys::fuzz_target;

fn events<'a>(limit: usize, chunks: impl Iterator<Item = &'a [u8]>) -> Vec<String> {
    let mut parser = Parser::with_limit(limit);
    let mut events = Vec::new();
    let mut note = |event: Event<'_>| {
        if let Event::Output { bytes, .. } | Event::Reply(bytes) | Event::Other(bytes) = event {
            assert!(bytes.len() <= limit);
        }
        events.push(format!("{event:?}"));
    };
    for chunk in chunks {
        parser.feed(chunk, &mut note);
    }
    parser.finish(&mut note);
    events
}

fuzz_target!(|data: &[u8]| {
    let [limit, size, stream @ ..] = data else {
        return;
    };
    let (limit, size) = (usize::from(*limit), usize::from(*size) + 1);
    let whole = events(limit, [stream].into_iter());
    assert_eq!(whole, events(limit, stream.chunks(1)));
    assert_eq!(whole, events(limit, stream.chunks(size)));
    assert_eq!(
        whole.len(),
        stream.split_inclusive(|&byte| byte == b'\n').count()
    );
});
