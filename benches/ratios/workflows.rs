//! Steps side by side, and planning.

use exitmark::Shell;
use exitmark::workflow::Workflow;

use crate::{compare, report, time};

pub(crate) fn run() {
    let shell = Shell::spawn("bash --norc --noprofile").unwrap();
    shell.ready().unwrap();
    let eight = (0..8).fold(Workflow::new().parallel(8), |all, n| {
        all.step(format!("{n}"), "sleep 1")
    });
    let side_by_side = compare(
        5,
        || time(|| assert!(eight.run(&shell).success())),
        || time(|| assert!(shell.run("sleep 1").unwrap().success())),
    );
    eprintln!("eight steps of a second: {:.3} s", side_by_side.ours);
    report("parallel/one-step", side_by_side.ratio);

    #[cfg(feature = "check")]
    many_small_steps();

    linear("graph", 10_000, |steps| {
        let workflow = (0..steps).fold(Workflow::new(), |all, n| {
            let needs = [n / 2, n - n.min(1)].into_iter().filter(|_| n > 0);
            all.step(format!("{n}"), "true")
                .needs(needs.map(|n| format!("{n}")))
        });
        time(|| workflow.validate().unwrap())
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
        time(|| assert_eq!(planner.plan(&text).steps().len(), steps))
    });
}

/// What `chain --parallel 4` costs when no step is worth a job, against `chain` without the flag.
/// Like the command, each side starts a shell on pipes and divides the text.
#[cfg(feature = "check")]
fn many_small_steps() {
    use exitmark::{Options, Program, Transport, check::Planner};

    let text: String = (0..500).map(|n| format!("echo {n} >f{n}\n")).collect();
    let take = |workflow: &dyn Fn() -> Workflow| {
        let folder = tempfile::tempdir().unwrap();
        let program = Program::default_shell().cwd(folder.path());
        time(|| {
            let shell = Shell::open(Transport::pipes(program), Options::new()).unwrap();
            assert!(workflow().run(&shell).success());
        })
    };
    let pair = compare(
        11,
        || take(&|| Workflow::from_plan(&Planner::new().plan(&text)).parallel(4)),
        || take(&|| Workflow::from_chain(&text)),
    );
    eprintln!("500 small steps as a plan: {:.1} ms", pair.ours * 1e3);
    report("cost/parallel-small-steps", 1.0 / pair.ratio);
}

/// The time for each step of a tenth of `steps`, against that for each of them all.
fn linear(name: &str, steps: usize, take: impl Fn(usize) -> f64) {
    let pair = compare(21, || take(steps), || take(steps / 10) * 10.0);
    eprintln!("{name} of {steps} steps: {:.1} ms", pair.ours * 1e3);
    report(&format!("{name}/linear"), pair.ratio);
}
