//! A plan does what a real shell does with its text; and the check of its inputs.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use exitmark::check::{Planner, Role, Usage};
use exitmark::workflow::Verdict::{Failed, Skipped, Succeeded, TimedOut};
use exitmark::workflow::{Progress, Report, Workflow};
use exitmark::{Options, Program, Shell, Status, Stream, Transport};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::support::{Home, SHELLS, meets, names, verdicts};

/// `@` and `%` are files.
#[rustfmt::skip]
const UNDERSTOOD: &[&str] = &[
    "echo 1 >@", "echo 2 >>@", "echo 3", "cat @", "cat @", "cat @ % | sort -r", "wc -c <@", "cp @ %", "mv @ %",
    "rm @", "rm -rf d", "mkdir -p d/e", "touch @", "ls", "ls d", "echo *", "cat [ab]", "grep -c 1 @",
    "sed --in-place s/1/4/ @", "sort @ -o %", "test -s @", "false", "! grep -q 2 @", "echo 5 | tee @", "cp -R d f",
    "cat @ || echo 6 >%", "if [ -e @ ]; then echo 7; fi", "(exit 3) >@", "cat <<E >@\n8\nE\ntrue",
    "echo told >&2", "chmod 600 @", "gzip -nf @", "split -l 1 @ %", "uniq @ %", "grep -l 1 d/*", "head -n 1 @ >>d/n",
    "cat */a", "mv d f", "cmp -s @ %", "truncate -s 1 @", "ls -R",
];

#[rustfmt::skip]
const HAZARDS: &[&str] = &[
    "echo $?", "echo $?", "x=9", "echo $x", "cd d", "ln -sf a c", "ln -f a b", "sh -c 'echo 0 >@'", "set -e",
    "exit 4", "cat() { echo >%; }", ": >d/z", "echo ${y?}", "export x=0", "cat", "cat ../work/@",
    "umask 077", "echo $(cat @)", "for f in *; do echo $f; done", "echo @ | xargs rm", "sed -n 'w %' @",
    "sed -i s/1/4/ @",
];

const FILES: &[&str] = &["a", "b", "c", "./a", "d/a"];
const SETUPS: &[&str] = &["", "", "", "ln -s a c", "ln a c", "rm -r d; ln -s . d"];

fn text() -> impl Strategy<Value = String> {
    let command = prop_oneof![8 => select(UNDERSTOOD), 1 => select(HAZARDS)];
    // A step that is slow to start loses any race that the plan lets it into.
    let is_slow = prop::bool::weighted(0.3);
    let joint = select(vec!["; ", "; ", "\n", "\n", " && "]);
    let step = (command, select(FILES), select(FILES), is_slow, joint);
    let step = step.prop_map(|(command, one, other, is_slow, joint)| {
        let command = command.replace('@', one).replace('%', other);
        match is_slow {
            true => format!("{{ sleep 0.05; {command}; }}{joint}"),
            false => command + joint,
        }
    });
    prop::collection::vec(step, 2..8)
        .prop_map(|steps| steps.concat().trim_end_matches("&& ").into())
}

/// The status, the standard output, and how often `told` was on the standard error. A shell's own
/// messages there name the script.
type Printed = (Option<i32>, String, usize);

fn printed(status: Option<i32>, stdout: &[u8], stderr: &[u8]) -> Printed {
    let told = String::from_utf8_lossy(stderr)
        .lines()
        .filter(|line| *line == "told")
        .count();
    (status, stdout.escape_ascii().to_string(), told)
}

/// Each file's mode and content.
type Files = BTreeMap<PathBuf, (u32, Option<Vec<u8>>)>;

/// Does `run` in a new folder that `setup` has prepared.
fn effects(setup: &str, run: impl FnOnce(&Path) -> Printed) -> (Printed, Files) {
    let root = tempfile::tempdir().unwrap();
    let work = root.path().join("work");
    fs::create_dir(&work).unwrap();
    let setup = format!("echo 1 >a; echo 2 >b; mkdir d; echo 3 >d/a; {setup}");
    assert_eq!(directly("sh", &setup, &work).0, Some(0));
    let printed = run(&work);
    let (mut files, mut waiting) = (BTreeMap::new(), vec![work.clone()]);
    while let Some(path) = waiting.pop() {
        let metadata = path.symlink_metadata().unwrap();
        if metadata.is_dir() {
            waiting.extend(names(&path).iter().map(|name| path.join(name)));
        }
        let file = (metadata.mode(), fs::read(&path).ok());
        files.insert(path.strip_prefix(&work).unwrap().into(), file);
    }
    (printed, files)
}

fn directly(shell: &str, text: &str, folder: &Path) -> Printed {
    // Not with `-c`, which has bash give other codes for its own errors.
    let script = folder.with_file_name("script");
    fs::write(&script, text).unwrap();
    let mut words = shell.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command
        .args(words)
        .arg(script)
        .current_dir(folder)
        .env_remove("BASH_ENV");
    let output = command.stdin(Stdio::null()).output().unwrap();
    printed(output.status.code(), &output.stdout, &output.stderr)
}

/// Also says whether any steps overlapped.
fn planned(shell: &str, text: &str, folder: &Path) -> (Printed, bool) {
    let program = Program::from(shell).cwd(folder);
    let shell = Shell::open(Transport::pipes(program), Options::new()).unwrap();
    // Here `sleep` stands for slow work. As a wait, it would keep every step in its place.
    let planner = Planner::new().program("sleep", Usage::new().operands(Role::Text));
    let workflow = Workflow::from_plan(&planner.plan(text)).parallel(4);
    let mut run = workflow.start(&shell);
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let (mut last_ended, mut has_overlapped) = (0, false);
    for progress in &mut run {
        match progress {
            Progress::Output { stream, bytes, .. } => match stream {
                Stream::Stdout => stdout.extend(bytes),
                Stream::Stderr => stderr.extend(bytes),
            },
            Progress::Started(step) => has_overlapped |= step.number() > last_ended + 1,
            Progress::Ended(ended) => last_ended = ended.step().number(),
            _ => {}
        }
    }
    let status = run.wait().last_status().code();
    (printed(status, &stdout, &stderr), has_overlapped)
}

/// The seed is fixed, so `EXITMARK_CASES` adds to the same texts.
fn compare_with(shells: &'static [&'static str], cases: u32) {
    let cases = std::env::var("EXITMARK_CASES").map_or(cases, |cases| cases.parse().unwrap());
    let config = Config {
        cases,
        failure_persistence: None,
        max_shrink_iters: 60,
        ..Config::default()
    };
    let rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let overlaps = Cell::new(0);
    let all = (text(), select(SETUPS), select(shells));
    let result = TestRunner::new_with_rng(config, rng).run(&all, |(text, setup, shell)| {
        let expected = effects(setup, |folder| directly(shell, &text, folder));
        let found = effects(setup, |folder| {
            let (result, has_overlapped) = planned(shell, &text, folder);
            overlaps.set(overlaps.get() + u32::from(has_overlapped));
            result
        });
        prop_assert_eq!(found, expected);
        Ok(())
    });
    result.unwrap();
    println!("steps overlapped in {} of {cases}", overlaps.get());
    assert!(overlaps.get() * 4 > cases);
}

#[test]
fn a_plan_does_what_bash_and_sh_do() {
    compare_with(&SHELLS, 80);
}

#[test]
#[ignore = "needs zsh, ksh, mksh and busybox"]
fn a_plan_does_what_other_shells_do() {
    compare_with(&["zsh -f", "ksh", "mksh", "busybox sh"], 40);
}

#[test]
#[rustfmt::skip]
fn other_names_for_a_file_put_the_steps_in_a_row() {
    for (setup, text) in [
        ("ln -s a c", "echo 4 >a; cat c"), ("ln a c", "echo 4 >a; cat c"), ("ln -s x c", "echo 4 >x; cat c"),
        ("ln -s d e", "echo 4 >d/x; cat e/x"), ("ln -s d e", "echo 4 >d/x; cat e*/x"),
        ("ln -s ../a d/l", "mv d e; echo 4 >a; cat e/l"), ("mkfifo p", "cat a; false && cat p"),
        ("touch ./-n", "cat *; cat a"), ("", "touch x; ls FOLDER"), ("", "ln -s a c; echo 4 >a; cat c"),
    ] {
        // A step of builtins alone would run in a row in any case.
        let text = text.replace("echo 4", "seq 4");
        let text = |folder: &Path| text.replace("FOLDER", folder.canonicalize().unwrap().to_str().unwrap());
        let found = effects(setup, |folder| {
            let (result, has_overlapped) = planned("sh", &text(folder), folder);
            assert!(!has_overlapped, "{}", text(folder));
            fs::remove_file(folder.join("p")).ok();
            result
        });
        let expected = effects(setup, |folder| {
            let result = directly("sh", &text(folder), folder);
            fs::remove_file(folder.join("p")).ok();
            result
        });
        assert_eq!(found, expected);
    }
}

/// A shell with `meet OWN OTHER`, and a workflow that takes that for harmless.
fn with_meetings(home: &Home, text: &str) -> (Shell, Workflow) {
    let shell = home.open("sh", Options::new());
    shell
        .run(format!("meet() {{ {}; }}", meets("$1", "$2")))
        .unwrap();
    let planner = Planner::new().program("meet", Usage::new().operands(Role::Text));
    (shell, Workflow::from_plan(&planner.plan(text)).parallel(3))
}

/// The numbers of the steps that the shell is given, in order, and the run's report.
fn started(workflow: &Workflow, shell: &Shell) -> (Vec<usize>, Report) {
    let mut run = workflow.start(shell);
    let numbers = run.by_ref().filter_map(|progress| match progress {
        Progress::Started(step) => Some(step.number()),
        _ => None,
    });
    (numbers.collect(), run.wait())
}

#[test]
fn a_step_that_its_guard_skips_never_starts() {
    let home = Home::new();
    let text = "{ meet 1 2; false; } && meet early 1 && touch no; meet 2 1; echo $?";
    let (shell, workflow) = with_meetings(&home, text);
    let (numbers, report) = started(&workflow, &shell);
    assert_eq!(numbers, [1, 4, 5]);
    assert_eq!(
        verdicts(&report),
        [Failed, Skipped, Skipped, Succeeded, Succeeded]
    );
    assert_eq!(names(&home.start), ["1", "2"]);
}

#[test]
fn a_step_after_a_wait_sees_what_another_process_wrote_meanwhile() {
    for joint in [" && ", "; "] {
        let home = Home::new();
        let shell = home.open("sh", Options::new());
        fs::write(home.start.join("log"), "old\n").unwrap();
        let wait = "until test -e ready; do sleep 0.02; done";
        let plan = Planner::new().plan(&format!("{{ echo up; {wait}; }}{joint}cat log"));
        let mut run = Workflow::from_plan(&plan).parallel(4).start(&shell);
        let before = run
            .by_ref()
            .take_while(|it| !matches!(it, Progress::Output { .. }));
        assert_eq!(before.count(), 1, "only the first step has started");
        fs::write(home.start.join("log"), "new\n").unwrap();
        fs::write(home.start.join("ready"), "").unwrap();
        assert_eq!(crate::support::text(&run.wait(), 1), "new\n");
    }
}

#[test]
fn a_step_of_builtins_is_a_job_only_beside_a_slower_step() {
    let home = Home::new();
    let shell = home.open("sh", Options::new());
    // A job has no terminal, and the shell itself has one.
    let text = "echo a >a; echo; seq 1; echo; x=1; echo";
    shell.run("echo() { test -t 2; }").unwrap();
    let workflow = Workflow::from_plan(&Planner::new().plan(text)).parallel(4);
    let expected = [
        Succeeded, Succeeded, Succeeded, Failed, Succeeded, Succeeded,
    ];
    assert_eq!(verdicts(&workflow.run(&shell)), expected);
}

#[test]
fn a_flood_waits_its_turn_and_loses_nothing() {
    let home = Home::new();
    let text = "{ meet 1 2; sleep 0.5; echo; }; { meet 2 1; head -c 30000000 /dev/zero; }; echo";
    let (shell, workflow) = with_meetings(&home, text);
    let mut sizes: Vec<(usize, usize)> = Vec::new();
    for progress in workflow.start(&shell) {
        if let Progress::Output { step, bytes, .. } = progress {
            match sizes.last_mut() {
                Some((number, size)) if *number == step.number() => *size += bytes.len(),
                _ => sizes.push((step.number(), bytes.len())),
            }
        }
    }
    assert_eq!(sizes, [(1, 1), (2, 30_000_000), (3, 1)]);
}

#[test]
fn a_time_out_skips_what_has_not_started() {
    let workflow = Workflow::from_plan(&Planner::new().plan("sleep 600; sleep 600; sleep 600"));
    let workflow = workflow.parallel(2).timeout(Duration::from_millis(200));
    let report = workflow.run(&Shell::spawn("sh").unwrap());
    assert_eq!(verdicts(&report), [TimedOut, TimedOut, Skipped]);
    assert_eq!(report.last_status(), Status::Unknown);
}

#[test]
fn steps_do_not_see_the_folders_of_jobs() {
    let home = Home::new();
    let shell = home.open("sh", Options::new());
    shell.run("cd \"$TMPDIR\"; touch a").unwrap();
    for text in ["ls; ls", "echo *; echo *", "echo ../*/*; echo ../*/*"] {
        let workflow = Workflow::from_plan(&Planner::new().plan(text)).parallel(2);
        let report = workflow.run(&shell);
        let printed = crate::support::text(&report, 1);
        assert!(
            printed.ends_with("a\n") && !printed.contains("exitmark"),
            "{printed}"
        );
    }
}

#[test]
fn a_chain_stays_a_row() {
    let shells = ["sh", "sh"].map(|shell| Shell::spawn(shell).unwrap());
    let workflow = Workflow::from_chain("x=1 && test -z $x && true").parallel(4);
    let report = workflow.run_across(&shells);
    assert_eq!(verdicts(&report), [Succeeded, Failed, Skipped]);
}

#[test]
#[rustfmt::skip]
fn missing_inputs_are_found_where_the_shell_is() {
    let home = Home::new();
    let mut remote = home.remote();
    let setup = r#"mkdir sub; cd sub; touch doc.pdf "it's *[é]"; mkdir d; ln -s d link; (exit 7)"#;
    remote.shell.run(setup).unwrap();
    for (text, expected) in [
        ("pdftocairo -png doc.pdf page && mogrify -flip page-*.png", ""),
        ("pdftocairo -png no.pdf page && mogrify -flip page-*.png", "no.pdf"),
        ("pdftocairo -png doc.pdf page && mogrify -flip page-*.jpg", "page-*.jpg"),
        ("cat a >b; sort <c; touch a; cat a b d/e", "a c d/e"),
        ("x=1; echo $?; sed --in-place p a | make", "a"),
        (r#"cat *.pdf "it's *[é]" '$(touch ran)' /dev/null"#, "$(touch ran)"),
        ("make && cat a", ""), ("cd d && cat a", ""), ("cat $a", ""), ("x=$(make); cat a", ""),
        ("test -f a && cat a", ""), ("cat a || true", ""), ("if true; then cat a; fi", ""), ("rm -f a", ""),
        ("touch d/a; cat link/a", ""), ("touch link/a; cat d/a", ""), ("{ cat a; } >a", ""),
        ("{ touch a; { cat; } <a; }", ""), ("(cd ..; { cat; } <sub/doc.pdf)", ""), ("ls -la; cat $x; cat a", "a"),
    ] {
        let missing = Planner::new().plan(text).missing_inputs(&remote.shell).unwrap();
        let paths: Vec<_> = missing.iter().map(|input| input.path()).collect();
        assert_eq!(paths.join(" "), expected, "{text}");
    }
    assert_eq!(remote.shell.run("echo $?").unwrap().text(), "7\n");
    assert_eq!(names(&home.start.join("sub")).len(), 4);
    remote.shell.close();
    remote.process.wait().unwrap();
}

#[test]
fn no_answer_about_the_inputs_is_an_error() {
    let shell = Shell::spawn("bash --norc").unwrap();
    let plan = Planner::new().plan("cat a");
    assert_eq!(plan.missing_inputs(&shell).unwrap().len(), 1);
    shell.run("/bin/sh() { :; }").unwrap().check().unwrap();
    let answer = plan.missing_inputs(&shell);
    assert_eq!(
        answer.unwrap_err().to_string(),
        "cannot look for the inputs: that needs /bin/sh, which gave no answer"
    );
}
