//! The parser agrees with the reference however a stream is cut, and a session survives the stream.

#![no_main]

#[path = "../../tests/core/reference.rs"]
mod reference;

use std::time::{Duration, Instant};

use exitmark::marker::Format;
use exitmark::session::{Link, Session};
use exitmark::{Options, Stream};
use reference::{FRAGMENTS, ID, Style};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [size, rest @ ..] = data else { return };
    let size = usize::from(*size).max(1);
    let mut stream = Vec::new();
    for &byte in rest {
        match FRAGMENTS.get(usize::from(byte.wrapping_sub(0xc0))) {
            Some(fragment) => stream.extend_from_slice(fragment.as_bytes()),
            None => stream.push(byte),
        }
    }
    // The reference knows no limit on a marker's length.
    stream.truncate(1000);
    for style in [Style::Invisible, Style::Text, Style::Foreign] {
        assert_eq!(style.actual(stream.chunks(size)), style.expected(&stream));
    }

    let mut now = Instant::now();
    let options = Options::new().format(Format::invisible().with_id(ID));
    let mut session = Session::new(
        now,
        options.watched(size % 2 == 0).shell_integration(true),
        Link::new(),
    );
    let _ = session.submit(now, "true");
    for said in ["1;H;0;bash,tty,1,0", "1;R;?;/"] {
        let marker = format!("{}{said}\x07", FRAGMENTS[0]);
        session.handle_output(now, Stream::Stdout, marker.into());
    }
    for chunk in stream.chunks(size) {
        session.handle_output(now, Stream::Stdout, chunk.to_vec().into());
        now += Duration::from_millis(100);
        session.handle_timeout(now);
    }
    session.handle_eof(now);
});
