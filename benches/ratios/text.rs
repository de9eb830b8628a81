//! The plain-text view, against a crate that only strips escape sequences.

use std::hint::black_box;
use std::time::Instant;

use exitmark::output::PlainText;

use crate::inputs::{real_output, stream};
use crate::{compare, report};

fn time<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    black_box(work());
    start.elapsed().as_secs_f64()
}

pub(crate) fn run() {
    let mut worst = f64::MAX;
    for (name, bytes) in [("real", real_output()), ("coloured", stream("coloured"))] {
        let ours = || PlainText::convert(black_box(&bytes));
        let theirs = || strip_ansi_escapes::strip(black_box(&bytes));
        assert!(ours().replace('\t', "").as_bytes() == theirs());
        let pair = compare(101, || time(ours), || time(theirs));
        let speed = |seconds: f64| bytes.len() as f64 / seconds / 1e6;
        let (ours, theirs) = (speed(pair.ours), speed(pair.theirs));
        eprintln!("text, {name}: {ours:.0} MB/s against {theirs:.0} MB/s");
        worst = worst.min(pair.ratio);
    }
    report("text/strip-ansi-escapes", worst);
}
