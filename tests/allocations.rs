//! The parser and the filter allocate nothing per chunk.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use exitmark::filter::{Filter, Piece};
use exitmark::marker::Format;
use exitmark::parser::{Parser, Pattern};

struct Counting;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn nothing_is_allocated_once_warm() {
    let open = "\x1b]7463;0000000000000001;";
    let stream =
        format!("$ {open}1;B\x07\r\n\x1b[1mout\x1b]746{open}near DONEa:1\n{open}1;E;0;/tmp\x07");
    let own = Parser::new(&Format::invisible().with_id(1));
    for parser in [own, Parser::foreign(Pattern::uuid_line("DONE").unwrap())] {
        let (mut filter, mut found) = (Filter::new(parser), 0);
        let mut allocations_in_a_pass = || {
            let before = ALLOCATIONS.get();
            for size in 1..=stream.len() {
                filter.expect(1, b"command");
                for chunk in stream.as_bytes().chunks(size) {
                    filter.feed(chunk, |piece| {
                        found +=
                            usize::from(matches!(piece, Piece::Finished(_) | Piece::Foreign(_)))
                    });
                }
            }
            ALLOCATIONS.get() - before
        };
        assert!(allocations_in_a_pass() > 0, "the counter counts");
        assert_eq!(allocations_in_a_pass(), 0);
        assert_eq!(found, 2 * stream.len());
    }
}
