//! Steps side by side, and planning.

use std::time::Instant;

use exitmark::Shell;
use exitmark::workflow::Workflow;

use crate::{compare, report};

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

pub(crate) fn run() {
    let shell = Shell::spawn("bash --norc --noprofile").unwrap();
    shell.ready().unwrap();
    let eight = (0..8).fold(Workflow::new().parallel(8), |all, n| {
        all.step(format!("{n}"), "sleep 1")
    });
    let side_by_side = compare(
        5,
        || seconds(|| assert!(eight.run(&shell).success())),
        || seconds(|| assert!(shell.run("sleep 1").unwrap().success())),
    );
    eprintln!("eight steps of a second: {:.3} s", side_by_side.ours);
    report("parallel/one-step", side_by_side.ratio);

    linear("graph", 10_000, |steps| {
        let workflow = (0..steps).fold(Workflow::new(), |all, n| {
            let needs = [n / 2, n - n.min(1)].into_iter().filter(|_| n > 0);
            all.step(format!("{n}"), "true")
                .needs(needs.map(|n| format!("{n}")))
        });
        seconds(|| workflow.validate().unwrap())
    });
    #[cfg(feature = "check")]
    linear("plan", 10_000, |steps| {
        let step = |n: usize| match n % 3 {
            0 => format!("pdftocairo -png doc{n}.pdf page{n}- &&\n"),
            1 => format!("mogrify -flip page{}-*.png\n", n - 1),
            _ => format!("sort in{n}.txt | uniq -c >out{n}.txt\n"),
        };
        let text: String = (1..=steps).map(|n| step(n + 1)).collect();
        let planner = exitmark::check::Planner::new();
        seconds(|| assert_eq!(planner.plan(&text).steps().len(), steps))
    });
}

/// The time for each step of a tenth of `steps`, against that for each of them all.
fn linear(name: &str, steps: usize, time: impl Fn(usize) -> f64) {
    let pair = compare(21, || time(steps), || time(steps / 10) * 10.0);
    eprintln!("{name} of {steps} steps: {:.1} ms", pair.ours * 1e3);
    report(&format!("{name}/linear"), pair.ratio);
}
