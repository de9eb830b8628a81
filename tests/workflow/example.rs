//! The `chain` example, as its user sees it.

#[path = "../support/chain_example.rs"]
mod program;

use std::fs;
use std::process::{Command, Stdio};

use self::program::{chain, interrupt_once_up};
use crate::support::{WAITS, names};

struct Ran {
    code: i32,
    stdout: Vec<u8>,
    stderr: String,
    files: Vec<String>,
}

fn run(args: &[&str]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let mut child = chain(folder.path(), args)
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    // Open and silent, so a step that read it would hang.
    let _input = child.stdin.take();
    let output = child.wait_with_output().unwrap();
    Ran {
        code: output.status.code().unwrap(),
        stdout: output.stdout,
        stderr: String::from_utf8(output.stderr).unwrap(),
        files: names(folder.path()),
    }
}

#[test]
fn stdout_is_exactly_the_steps_bytes() {
    let ran =
        run(&[r"printf 'a\r\n\377' && printf oops >&2 && printf '\0b' && sh -c 'exit 7' && : >f"]);
    assert_eq!((ran.code, &*ran.stdout), (7, &b"a\r\n\xff\0b"[..]));
    for line in [
        "\noops\n[2/5] succeeded",
        "\n[4/5] failed (exit code 7, ",
        "\n[5/5] skipped: : >f\n",
    ] {
        assert!(ran.stderr.contains(line), "{}", ran.stderr);
    }
    assert!(ran.files.is_empty() && !ran.stderr.contains('\x1b'));
}

#[test]
fn nothing_runs_if_a_part_is_refused() {
    let ran = run(&["--allow", "touch,ls", "touch f && ls $(rm f)"]);
    assert_eq!((ran.code, ran.files.len()), (126, 0));
    assert_eq!(
        ran.stderr,
        "chain: refused `rm f` at line 1, column 17: `rm` is not on the allow-list\n"
    );
    assert_eq!(run(&["--allow", "", "ls"]).code, 126);
}

#[test]
fn check_starts_not_even_the_shell() {
    let ran = run(&[
        "--check",
        "--allow=touch",
        "--shell=touch g",
        "touch e && touch f",
    ]);
    assert_eq!((ran.code, ran.files.len(), ran.stdout.len()), (0, 0, 0));
    assert_eq!(ran.stderr, "[1/2] touch e\n[2/2] touch f\n");
    assert_eq!(run(&["--check", "--allow=ls", "ls; rm f"]).code, 126);
}

#[test]
fn the_check_is_for_the_shell_that_runs_the_line() {
    let line = "[[ a || touch f ]]";
    let ran = run(&["--allow=ls", "--shell=sh", line]);
    assert_eq!((ran.code, ran.files.len()), (126, 0));
    assert_eq!(run(&["--allow=ls", "[[ -d . ]] && ls"]).code, 0);
    assert_eq!(
        run(&["--allow=ls", "--check", "--shell=fish", "ls"]).code,
        126
    );
}

#[test]
#[ignore = "needs dash"]
fn a_shell_that_is_not_what_it_seemed_is_checked_again() {
    let ran = run(&["--allow=ls", "--shell=dash -s bash", "[[ a || touch f ]]"]);
    assert_eq!((ran.code, ran.files.len()), (126, 0));
}

#[test]
#[ignore = "needs fish"]
fn fish_gets_the_line_whole() {
    let ran = run(&[
        "--shell=fish --no-config",
        "begin true && echo a && echo b\\\n; end",
    ]);
    assert_eq!((ran.code, &*ran.stdout), (0, &b"a\nb\n"[..]));
    assert!(ran.stderr.starts_with("[1/1]"));
    let ran = run(&["--shell=fish --no-config", "--check-inputs", "true"]);
    assert_eq!(ran.code, 0);
    assert!(
        ran.stderr
            .starts_with("chain: the inputs of a fish line cannot be checked")
    );
}

#[test]
fn a_step_that_reads_finds_no_input() {
    let line = "cat && ! read x && echo done";
    assert_eq!(run(&[line]).stdout, b"done\n");
    #[cfg(target_os = "linux")]
    assert_eq!(run(&["--terminal", line]).stdout, b"done\n");
}

#[test]
fn exit_codes_tell_what_happened() {
    assert_eq!(run(&["--timeout=0.2", "sleep 600 && true"]).code, 124);
    assert_eq!(run(&["true && exit 9"]).code, 9);
    assert_eq!(run(&["--shell=/no/such/shell", "true"]).code, 125);
    assert_eq!(run(&["--timeout=0", "true"]).code, 2);
}

#[test]
fn ctrl_c_cancels() {
    let folder = tempfile::tempdir().unwrap();
    let line = format!("{WAITS} && : >f");
    let mut child = chain(folder.path(), &[&line]).spawn().unwrap();
    interrupt_once_up(&mut child);
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(stderr.contains("[1/2] cancelled") && stderr.contains("[2/2] skipped"));
}

#[test]
fn a_closed_stdout_ends_the_run() {
    let folder = tempfile::tempdir().unwrap();
    let mut child = chain(folder.path(), &["yes && : >f"]).spawn().unwrap();
    drop(child.stdout.take());
    assert_eq!(child.wait().unwrap().code(), Some(141));
    assert!(names(folder.path()).is_empty());
}

/// A red page and a blue one.
fn pdf() -> String {
    let page =
        |content| format!("<</Type/Page/Parent 2 0 R/MediaBox[0 0 72 72]/Contents {content} 0 R>>");
    let fill = |colour| format!("<</Length 23>>stream\n{colour} rg 0 0 72 72 re f\nendstream");
    let objects = [
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        "<</Type/Pages/Kids[3 0 R 4 0 R]/Count 2>>".to_owned(),
        page(5),
        page(6),
        fill("1 0 0"),
        fill("0 0 1"),
    ];
    let (mut pdf, mut table) = (String::from("%PDF-1.4\n"), String::new());
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", pdf.len());
        pdf += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let trailer = format!("trailer\n<</Size 7/Root 1 0 R>>\nstartxref\n{}", pdf.len());
    format!("{pdf}xref\n0 7\n0000000000 65535 f \n{table}{trailer}\n%%EOF\n")
}

#[test]
#[ignore = "needs pdftocairo and ImageMagick"]
fn a_pdf_becomes_grey_pngs() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("doc.pdf"), pdf()).unwrap();
    let pages_after = |line| {
        let args = ["--allow=pdftocairo,mogrify", line];
        let output = chain(folder.path(), &args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        ["page-1.png", "page-2.png"].map(|page| {
            let mut convert = Command::new("convert");
            convert
                .arg(folder.path().join(page))
                .args(["-depth", "8", "rgb:-"]);
            convert.output().unwrap().stdout
        })
    };
    let is_grey = |pixel: &[u8]| pixel[0] == pixel[1] && pixel[1] == pixel[2];

    let [red, blue] = pages_after("pdftocairo -png -r 150 doc.pdf page");
    assert_eq!([&red[..3], &blue[..3]], [[255, 0, 0], [0, 0, 255]]);
    let grey =
        pages_after("pdftocairo -png -r 150 doc.pdf page && mogrify -colorspace Gray page-*.png");
    for page in &grey {
        assert_eq!(page.len(), 150 * 150 * 3);
        assert!(page.chunks(3).all(is_grey));
    }
    assert_ne!(grey[0][0], grey[1][0]);
}

#[test]
fn an_exit_trap_runs_after_the_last_step() {
    for (shell, last, code) in [("sh", "true", 0), ("bash", "false", 1)] {
        let line = format!("touch lock && trap 'sleep 1.5; rm lock; echo bye' EXIT && {last}");
        let ran = run(&["--shell", shell, &line]);
        assert_eq!(
            (ran.code, &*ran.stdout, ran.files.len()),
            (code, &b"bye\n"[..], 0)
        );
    }
}

#[test]
fn a_signal_ends_it_while_its_reader_is_stalled() {
    let folder = tempfile::tempdir().unwrap();
    let mut child = chain(folder.path(), &["yes"]).spawn().unwrap();
    let mut stdout = child.stdout.take().unwrap();
    std::io::Read::read_exact(&mut stdout, &mut [0; 2]).unwrap();
    let killed = Command::new("sh")
        .arg("-c")
        .arg(format!("sleep 0.5; kill {}", child.id()))
        .status();
    assert!(killed.unwrap().success());
    assert_eq!(child.wait().unwrap().code(), Some(143));
}

#[test]
fn parallel_steps_keep_the_order_and_the_status_of_the_line() {
    let line = "{ sleep 0.2; echo a; }; echo b >f; false && echo no; cat f; grep -q x f";
    let ran = run(&["--parallel=4", line]);
    assert_eq!((ran.code, &*ran.stdout), (1, &b"a\nb\n"[..]));
    let at = |line| ran.stderr.find(line).unwrap();
    assert!(at("[2/6] started") < at("[1/6] succeeded") && at("[4/6] skipped") > 0);
    assert_eq!(run(&["--parallel=2", "false; true"]).code, 0);
    assert_eq!(
        run(&["--parallel=2", "--timeout=0.3", "sleep 600; true"]).code,
        124
    );
    assert_eq!(run(&["--parallel=0", "true"]).code, 2);
}

#[test]
#[cfg(feature = "screen")]
fn each_running_step_has_a_live_line() {
    let folder = tempfile::tempdir().unwrap();
    let shell = exitmark::Shell::spawn("sh").unwrap();
    let program = chain(folder.path(), &[]).get_program().to_owned();
    let program = exitmark::check::quote_path(program).unwrap();
    let line = "echo first; sleep 600; sleep 601; echo held";
    let running = shell
        .start(format!("TERM=xterm {program} --parallel 4 '{line}'"))
        .unwrap();
    let lines = r"^first\n\[1/4\] succeeded.*\n. \[2/4\] running: sleep 600\n. \[3/4\] running: sleep 601\n. \[4/4\] done, waits its turn: echo held\s*$";
    let patience = std::time::Duration::from_secs(60);
    let found = running.wait_for_screen(&exitmark::Regex::new(lines).unwrap(), patience);
    assert!(
        matches!(found, Ok(exitmark::Found::Match(_))),
        "{}",
        running.screen().text()
    );
    running.interrupt();
    assert_eq!(running.wait().unwrap().status().code(), Some(130));
}

#[test]
fn a_missing_input_refuses_the_line() {
    let ran = run(&["--check-inputs", "touch a && cat a b"]);
    assert_eq!((ran.code, ran.files.len()), (126, 0));
    assert!(
        ran.stderr
            .starts_with(r#"chain: step 2 reads "b", which does not exist"#)
    );
    assert_eq!(run(&["--check-inputs", "touch a && cat a"]).files, ["a"]);
    let ran = run(&["--check", "--check-inputs", "touch a && cat a"]);
    assert_eq!((ran.code, ran.files.len()), (0, 0));
}

#[test]
fn check_gives_the_reason_for_each_ordering() {
    for line in ["touch a && cat a", "touch a; cat a"] {
        let ran = run(&["--check", line]);
        assert!(
            ran.stderr.contains("that writes `a`, and this reads it\n"),
            "{}",
            ran.stderr
        );
    }
    let listed = run(&["--check", "mkdir d && touch d/a"]).stderr;
    assert!(listed.contains("that writes `d`, and this writes `d/a`"));
    assert!(
        run(&["--check", "--allow=ls", "/bin/ls"])
            .stderr
            .ends_with("hint: Write exactly `ls`.\n")
    );
}

#[test]
fn a_step_after_a_wait_sees_what_another_process_wrote_meanwhile() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("log"), "old\n").unwrap();
    // The `sleep` on this PATH stands for the other process, so the test does not depend on timing.
    let bin = tempfile::tempdir().unwrap();
    let sleep = bin.path().join("sleep");
    let make =
        "printf '#!/bin/sh\\ncommand -p sleep 0.3; echo new >log\\n' >\"$0\"; chmod +x \"$0\"";
    let made = Command::new("sh").args(["-c", make]).arg(sleep).status();
    assert!(made.unwrap().success());
    let path = format!(
        "{}:{}",
        bin.path().display(),
        std::env::var("PATH").unwrap()
    );
    let mut chain = chain(folder.path(), &["--parallel=4", "sleep 2 && cat log"]);
    assert_eq!(chain.env("PATH", path).output().unwrap().stdout, b"new\n");
}

#[test]
#[cfg(target_os = "linux")]
fn much_output_passes_in_little_memory() {
    // The step ends by asking for the peak memory of the shell's parent, which is `chain`.
    let line = "head -c 100000000 /dev/zero && grep -E 'VmHWM|RssFile' /proc/$PPID/status >&2";
    let folder = tempfile::tempdir().unwrap();
    let output = chain(folder.path(), &[line]).stdout(Stdio::null()).output();
    let stderr = String::from_utf8(output.unwrap().stderr).unwrap();
    let kilobytes = |name: &str| -> usize {
        let line = stderr.lines().find(|line| line.starts_with(name)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    };
    assert!(
        kilobytes("VmHWM") - kilobytes("RssFile") < 10_000,
        "{stderr}"
    );
}

#[test]
fn output_that_comes_late_is_printed_in_order() {
    let numbers: String = (1..=100_000).map(|n| format!("{n}\n")).collect();
    let through_tee = "exec > >(sleep 0.3; tee log); echo hello";
    for flags in [&[][..], &["--parallel=4"]] {
        for (line, printed) in [
            (through_tee, "hello\n"),
            ("echo a && (sleep 0.3; echo b) &", "a\nb\n"),
            ("(seq 100000 &) && true && true && true", &numbers),
        ] {
            let ran = run(&[flags, &[line]].concat());
            assert!(
                ran.code == 0 && ran.stdout == printed.as_bytes(),
                "{flags:?} {line}"
            );
        }
    }
    assert_eq!(run(&["--terminal", through_tee]).stdout, b"hello\n");
    let ran = run(&["exec > >(sort); trap 'echo a' EXIT; echo b; exit 3"]);
    assert_eq!((ran.code, &*ran.stdout), (3, &b"a\nb\n"[..]));
}

#[test]
fn a_server_that_is_left_running_does_not_hold_the_result_up() {
    assert_eq!(run(&["sleep 1000 & echo up"]).stdout, b"up\n");
}
