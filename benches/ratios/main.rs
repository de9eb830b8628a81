//! Prints `NAME RATIO` per line. Above 1, exitmark is the faster; but a `cost/` is better when
//! lower. The figures behind each ratio go to stderr. An argument runs only the group of that name.

mod files;
mod inputs;
mod loading;
mod parsing;
#[cfg(feature = "cli")]
mod serving;
mod shells;
mod text;
mod waiting;
mod workflows;

/// Medians, over turns taken alternately so that both sides meet the same noise.
#[derive(Clone, Copy)]
struct Pair {
    ours: f64,
    theirs: f64,
    ratio: f64,
}

/// Each side returns its own time.
fn compare(turns: usize, mut ours: impl FnMut() -> f64, mut theirs: impl FnMut() -> f64) -> Pair {
    let times: Vec<(f64, f64)> = (0..turns).map(|_| (ours(), theirs())).collect();
    let median = |of: fn(&(f64, f64)) -> f64| {
        let mut values: Vec<f64> = times.iter().map(of).collect();
        values.sort_by(f64::total_cmp);
        values[turns / 2]
    };
    Pair {
        ours: median(|times| times.0),
        theirs: median(|times| times.1),
        ratio: median(|times| times.1 / times.0),
    }
}

/// Seconds, without those that dropping the result takes.
fn time<T>(work: impl FnOnce() -> T) -> f64 {
    let start = std::time::Instant::now();
    let _result = work();
    start.elapsed().as_secs_f64()
}

fn report(name: &str, ratio: f64) {
    println!("{name} {ratio:.2}");
}

fn main() {
    let wanted = std::env::args().skip(1).find(|arg| !arg.starts_with('-'));
    let groups: &[(&str, fn())] = &[
        ("parsing", parsing::run),
        ("text", text::run),
        ("far", waiting::far),
        ("sleeping", waiting::sleeping),
        ("roundtrip", shells::round_trips),
        #[cfg(feature = "cli")]
        ("serve", serving::run),
        ("bulk", shells::bulk),
        ("start", loading::starts),
        ("long", loading::long_commands),
        ("workflows", workflows::run),
        ("files", files::run),
    ];
    for &(name, run) in groups {
        if wanted.as_deref().is_none_or(|wanted| wanted == name) {
            run();
        }
    }
}
