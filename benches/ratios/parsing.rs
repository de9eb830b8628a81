//! The core, against a bare search and against the usual regex over lines.

use std::hint::black_box;
use std::time::Instant;

use bytes::Bytes;
use exitmark::filter::{Filter, Piece};
use exitmark::marker::Format;
use exitmark::parser::Parser;
use exitmark::session::{Link, Session};
use exitmark::{Event, Options, Stream};
use memchr::memmem::Finder;
use regex::Regex;

use crate::inputs::{ID, NAMES, NUMBER, OPENING, stream};
use crate::{compare, report};

enum Sides {
    Filter,
    Session,
    Regex,
}

/// Each is the worst of its inputs, in chunks of its size.
const RATIOS: [(&str, Sides, &[&str], usize); 6] = [
    ("filter/memmem", Sides::Filter, &["plain", "coloured"], 4096),
    ("filter/memmem-real", Sides::Filter, &["real"], 4096),
    ("filter/memmem-real-64", Sides::Filter, &["real"], 64),
    (
        "session/memmem",
        Sides::Session,
        &["plain", "coloured"],
        4096,
    ),
    ("session/memmem-dense", Sides::Session, &["dense"], 4096),
    (
        "filter/regex-lines",
        Sides::Regex,
        &["plain", "coloured", "links", "binary"],
        4096,
    ),
];

/// Each side returns how many markers it found.
fn memmem(finder: &Finder<'_>, chunks: &[&[u8]]) -> usize {
    chunks
        .iter()
        .map(|chunk| finder.find_iter(black_box(chunk)).count())
        .sum()
}

fn filter(filter: &mut Filter, chunks: &[&[u8]]) -> usize {
    let mut markers = 0;
    filter.expect(NUMBER, b"");
    for chunk in chunks {
        filter.feed(black_box(chunk), |piece| match piece {
            Piece::Output { bytes, .. } => drop(black_box(bytes)),
            Piece::Started { .. } | Piece::Finished(_) | Piece::Marker(_) => markers += 1,
            _ => {}
        });
    }
    markers
}

fn regex_lines(regex: &Regex, chunks: &[&[u8]]) -> usize {
    let mut markers = 0;
    for chunk in chunks {
        let text = String::from_utf8_lossy(chunk);
        markers += regex.find_iter(&text).count();
        let kept: Vec<&str> = text
            .split('\n')
            .filter(|line| !line.contains(OPENING))
            .collect();
        black_box(kept.join("\n"));
    }
    markers
}

/// A session that has finished its handshake.
fn ready_session() -> Session {
    let now = Instant::now();
    let mut session = Session::new(
        now,
        Options::new().format(Format::invisible().with_id(ID)),
        Link::new(),
    );
    for said in ["1;H;0;bash,tty,1,0", "1;R;?;/"] {
        session.handle_output(now, Stream::Stdout, format!("{OPENING}{said}\x07").into());
    }
    session
}

/// Runs one command. Its chunks are handed over as a reader would: owned, and made beforehand.
fn session(session: &mut Session, body: &[Bytes]) -> impl FnOnce() -> usize {
    let now = Instant::now();
    let id = session.submit(now, "x").unwrap();
    while session.poll_transmit().is_some() {}
    let marker = |rest: &str| Bytes::from(format!("{OPENING}{id};{rest}"));
    let chunks = [&[marker("B\x07\n")], body, &[marker("E;0;/src\x07")]].concat();
    move || {
        let mut markers = 0;
        for chunk in chunks {
            session.handle_output(now, Stream::Stdout, chunk);
            while let Some(event) = session.poll_event() {
                markers += usize::from(matches!(
                    black_box(event),
                    Event::Started { .. } | Event::Finished { .. }
                ));
            }
        }
        markers
    }
}

fn timed(work: impl FnOnce() -> usize, expected: usize) -> f64 {
    let start = Instant::now();
    let found = work();
    let seconds = start.elapsed().as_secs_f64();
    assert_eq!(found, expected, "both sides must find the same markers");
    seconds
}

pub(crate) fn run() {
    let finder = Finder::new(OPENING);
    let regex = Regex::new(&format!(
        r"{}\d+;[A-Z][^\x07\x1b]*\x07",
        regex::escape(OPENING)
    ))
    .unwrap();
    let mut worst = [f64::MAX; RATIOS.len()];
    for name in NAMES {
        let bytes = stream(name);
        for size in [64, 4096, 65536] {
            let chunks: Vec<&[u8]> = bytes.chunks(size).collect();
            let mut ours = Filter::new(Parser::new(&Format::invisible().with_id(ID)));
            let all = regex_lines(&regex, &[&bytes]);
            // memmem counts near misses too.
            assert!(name == "near-miss" || memmem(&finder, &[&bytes]) == all);
            // The others miss a marker that a chunk cuts.
            let (bare, lines) = (memmem(&finder, &chunks), regex_lines(&regex, &chunks));
            let mut ours = || timed(|| filter(&mut ours, &chunks), all);
            let bare = || timed(|| memmem(&finder, &chunks), bare);
            let against_memmem = compare(301, &mut ours, bare);
            let against_regex = compare(31, &mut ours, || {
                timed(|| regex_lines(&regex, &chunks), lines)
            });

            let start = OPENING.len() + 5;
            let body = Bytes::copy_from_slice(&bytes[start..bytes.len() - OPENING.len() - 11]);
            let body: Vec<Bytes> = body
                .chunks(size)
                .map(|chunk| body.slice_ref(chunk))
                .collect();
            let mut whole = ready_session();
            let whole = compare(301, || timed(session(&mut whole, &body), 2), bare);

            let speed = |seconds: f64| bytes.len() as f64 / seconds / 1e9;
            eprintln!(
                "{name:>9} {size:>5} B: filter {:5.2}, session {:5.2}, memmem {:5.1}, regex {:5.2} GB/s",
                speed(against_memmem.ours),
                speed(whole.ours),
                speed(against_memmem.theirs),
                speed(against_regex.theirs),
            );
            for (worst, (_, sides, inputs, chunk)) in worst.iter_mut().zip(RATIOS) {
                let pair = match sides {
                    Sides::Filter => against_memmem,
                    Sides::Session => whole,
                    Sides::Regex => against_regex,
                };
                if size == chunk && inputs.contains(&name) {
                    *worst = worst.min(pair.ratio);
                }
            }
        }
    }
    for ((name, ..), ratio) in RATIOS.into_iter().zip(worst) {
        report(name, ratio);
    }
    near_misses_stay_linear();
}

/// Time per byte on a short stream over that on one 16 times as long, each as one chunk.
fn near_misses_stay_linear() {
    let short = stream("near-miss");
    let long = short.repeat(16);
    let per_byte = |bytes: &[u8]| {
        let mut ours = Filter::new(Parser::new(&Format::invisible().with_id(ID)));
        timed(|| filter(&mut ours, &[bytes]), 2) / bytes.len() as f64
    };
    report(
        "near-miss/linear",
        compare(31, || per_byte(&long), || per_byte(&short)).ratio,
    );
}
