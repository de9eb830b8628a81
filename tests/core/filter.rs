use exitmark::filter::{Filter, LineEnds, Piece};
use proptest::prelude::*;

use crate::reference::Style;
use crate::simulation::marker;

#[test]
fn every_byte_has_one_label_and_stale_markers_are_dropped() {
    let [stale, begin, end, again] = ["1;E;9;/", "2;B", "2;E;0;/", "2;E;5;/"].map(marker);
    let stream = format!("typed\r\n{stale}{begin}\r\nout{stale}{begin}\r\nput{end}{again}$ ");
    for size in 1..=stream.len() {
        let mut filter = Filter::new(Style::Invisible.parser());
        filter.expect(2, b"a\x1b[2J\nb\n");
        let [mut echo, mut output, mut between, mut screen] = [const { Vec::new() }; 4];
        let mut codes = Vec::new();
        for chunk in stream.as_bytes().chunks(size) {
            filter.feed(chunk, |piece| {
                screen.extend_from_slice(piece.on_screen());
                match piece {
                    Piece::Echo(bytes) => echo.extend_from_slice(bytes),
                    Piece::Output {
                        number: 2, bytes, ..
                    } => output.extend_from_slice(bytes),
                    Piece::Between(bytes) => between.extend_from_slice(bytes),
                    Piece::Finished(marker) => codes.push(marker.status().code()),
                    _ => {}
                }
            });
        }
        assert_eq!(
            [echo, output, between],
            [&b"typed\r\n"[..], b"output", b"$ "]
        );
        assert_eq!(
            (screen, codes),
            (b"a^[[2J\r\nb\r\noutput$ ".into(), vec![Some(0)])
        );
    }
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn line_ends_are_restored_exactly_once(printed in "[a\r\n]{0,20}", terminals in 0..3_u8, size in 1..8_usize) {
        let received = printed.replace('\n', &format!("{}\n", "\r".repeat(terminals.into())));
        let (mut line_ends, mut restored) = (LineEnds::new(terminals), Vec::new());
        received.as_bytes().chunks(size).for_each(|chunk| line_ends.restore(chunk, &mut restored));
        line_ends.finish(&mut restored);
        prop_assert_eq!(restored, printed.as_bytes());
    }
}

#[test]
fn a_foreign_format_hides_only_its_marker() {
    let pattern = exitmark::parser::Pattern::new("<<", r"(?<id>\w+)=(?<status>\d+)>>").unwrap();
    let (mut filter, mut screen) = (
        Filter::new(exitmark::parser::Parser::foreign(pattern)),
        Vec::new(),
    );
    filter.expect(1, b"ls");
    filter.feed(b"ls\nfile\n<<a=0>>\n$ ", |piece| {
        screen.extend_from_slice(piece.on_screen())
    });
    assert_eq!(screen, b"ls\nfile\n\n$ ");
}
