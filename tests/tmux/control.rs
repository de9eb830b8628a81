//! The control-mode parser, which needs no tmux.

use exitmark::tmux::control::{Event, Parser};

/// Checks the events with the stream cut into pieces of every size.
#[track_caller]
fn assert_events(limit: usize, stream: &[u8], wanted: &[Event<'_>]) {
    for size in 1..=stream.len() {
        let mut parser = Parser::with_limit(limit);
        let mut wanted = wanted.iter();
        let mut compare = |event: Event<'_>| assert_eq!(Some(&event), wanted.next(), "by {size}");
        for chunk in stream.chunks(size) {
            parser.feed(chunk, &mut compare);
        }
        parser.finish(&mut compare);
        assert_eq!(wanted.next(), None);
    }
}

#[test]
fn output_is_bytes_with_its_escapes_undone() {
    let output = |bytes| Event::Output { pane: 12, bytes };
    assert_events(
        99,
        b"%output %12  a\\015\\012\\134012\xff\\000\n%output %12 \\400\\8\\01\n",
        &[output(b" a\r\n\\012\xff\0"), output(b"\\400\\8\\01")],
    );
}

#[test]
fn only_the_matching_guard_ends_a_reply() {
    assert_events(
        99,
        b"%begin 5 7 1\n%end 5 8 1\n%output %0 x\n\n%error 5 7 1\n%exit too far behind\n",
        &[
            Event::Begin {
                number: 7,
                requested: true,
            },
            Event::Reply(b"%end 5 8 1"),
            Event::Reply(b"%output %0 x"),
            Event::Reply(b""),
            Event::End {
                number: 7,
                failed: true,
            },
            Event::Notification {
                name: b"exit",
                arguments: b"too far behind",
            },
        ],
    );
}

#[test]
fn a_long_line_is_dropped_and_the_next_is_read() {
    assert_events(
        4,
        b"four\nfive!\nok\nunending",
        &[
            Event::Other(b"four"),
            Event::TooLong,
            Event::Other(b"ok"),
            Event::TooLong,
        ],
    );
}

#[test]
fn malformed_lines_are_passed_on() {
    let lines: [&[u8]; 4] = [
        b"%begin x",
        b"%output 1 a",
        b"%output %4294967296 a",
        b"%output %1 cut",
    ];
    assert_events(99, &lines.join(&b'\n'), &lines.map(Event::Other));
}
