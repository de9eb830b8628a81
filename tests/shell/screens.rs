//! Real work in programs that draw, by the screen and named keys.

use std::time::Duration;

use exitmark::{Error, Found, Program, Regex, Running, Shell, Transport};
use tempfile::TempDir;

use crate::interactive::expect;
use crate::shells::{PATIENCE, open, options, program, pty, say};
use crate::sshd::Sshd;

#[track_caller]
fn see(running: &mut Running, pattern: &str) {
    let found = running.wait_for_screen(&Regex::new(pattern).unwrap(), PATIENCE);
    assert!(
        matches!(found, Ok(Found::Match(_))),
        "{pattern}: {found:?} {:#?}",
        running.screen()
    );
}

#[track_caller]
fn finish(running: Running) -> String {
    running.wait().unwrap().check().unwrap().text()
}

/// Unwatched, watched and remote, each in a home of its own.
fn everywhere(work: fn(&Shell)) {
    let sshd = Sshd::start("");
    let ssh = Program::from(sshd.ssh("-t")).env("TERM", "xterm");
    for (program, watched) in [
        (program("bash"), false),
        (program("bash"), true),
        (ssh, false),
    ] {
        let home = TempDir::new().unwrap();
        let shell = open(Transport::pty(program), options().watched(watched));
        say(
            &shell,
            &format!("export HOME={} LANG=C.UTF-8; cd", home.path().display()),
        );
        work(&shell);
    }
}

#[test]
#[ignore = "needs vim and sshd"]
fn vim_edits_and_saves() {
    everywhere(|shell| {
        say(shell, r"printf 'one\ntwo\n' >notes");
        let mut vim = shell
            .start("vim -N -u NONE -c 'set autoindent' notes")
            .unwrap();
        see(&mut vim, "^one\ntwo\n~");
        assert!(vim.screen().is_full_screen());
        vim.press(["Down", "A"]).unwrap();
        see(&mut vim, "INSERT");
        vim.paste("\n  日本\nlast").unwrap();
        see(&mut vim, "\n  日本\nlast\n");
        let cursor = vim.screen().cursor();
        assert_eq!((cursor.row, cursor.col), (3, 4));
        vim.press(["Escape", ":", "w", "q", "Enter"]).unwrap();
        assert!(!finish(vim).contains('~'));
        assert_eq!(say(shell, "cat notes"), "one\ntwo\n  日本\nlast\n");
    });
}

#[test]
#[ignore = "needs nano and sshd"]
fn nano_edits_and_saves() {
    everywhere(|shell| {
        say(shell, "seq 100 >notes");
        let mut nano = shell.start("nano notes").unwrap();
        see(&mut nano, r"(?s)\n1\n2\n3\n.*Exit");
        nano.press(["Down", "Down", "End", "x"]).unwrap();
        see(&mut nano, "\n2\n3x\n4\n");
        nano.press(["Ctrl-O"]).unwrap();
        see(&mut nano, "File Name to Write");
        nano.press(["Enter", "Ctrl-X"]).unwrap();
        finish(nano);
        assert_eq!(say(shell, "head -4 notes"), "1\n2\n3x\n4\n");
    });
}

#[test]
#[ignore = "needs less and sshd"]
fn less_pages() {
    everywhere(|shell| {
        let mut less = shell.start("seq 1000 | less").unwrap();
        see(&mut less, r"(?s)^1\n2\n.*\n23\n:$");
        less.press(["PageDown", "Down"]).unwrap();
        see(&mut less, r"(?s)^25\n26\n.*\n47\n:$");
        shell.resize(40, 10).unwrap();
        // Its own new drawing, and not the old one cut to size: it can lose a key that meets SIGWINCH.
        see(&mut less, r"^25\n(\d+\n){8}:$");
        less.press(["q"]).unwrap();
        finish(less);
    });
}

#[test]
#[ignore = "needs git, nano and sshd"]
fn git_commits() {
    everywhere(|shell| {
        say(
            shell,
            "git init -q; git config user.name T; git config user.email t@example.com",
        );
        let mut git = shell
            .start("GIT_EDITOR=nano git commit --allow-empty")
            .unwrap();
        see(&mut git, "Please enter the commit message");
        git.send("Say hello").unwrap();
        git.press(["Ctrl-S", "Ctrl-X"]).unwrap();
        finish(git);
        assert_eq!(say(shell, "git --no-pager log --format=%s"), "Say hello\n");
    });
}

/// It waits for the cursor's position, which only an unwatched shell gives in the terminal's stead.
#[test]
#[ignore = "needs fzf and sshd"]
fn fzf_chooses() {
    let sshd = Sshd::start("");
    for program in [
        program("bash"),
        Program::from(sshd.ssh("-t")).env("TERM", "xterm"),
    ] {
        let shell = open(Transport::pty(program), options());
        let mut fzf = shell
            .start("v=$(printf '%s\\n' apple banana cherry | fzf --height 10)")
            .unwrap();
        see(&mut fzf, "3/3");
        see(&mut fzf, "> apple");
        fzf.press(["Up"]).unwrap();
        see(&mut fzf, "> banana");
        let screen = fzf.screen();
        let chosen = |text: &str| screen.highlighted().iter().any(|it| it.text.contains(text));
        assert!(
            chosen("banana") && !chosen("apple") && !screen.is_full_screen(),
            "{screen:?}"
        );
        fzf.press(["Enter"]).unwrap();
        finish(fzf);
        assert_eq!(say(&shell, "echo $v"), "banana\n");
    }
}

#[test]
fn a_query_is_answered_only_for_a_program_that_waits_for_it() {
    let shell = pty("bash");
    let ask = r#"ask() { stty -echo -icanon; printf "$1"; read -r -d "$2" a; stty echo icanon; echo "${a:1}"; }"#;
    say(&shell, ask);
    for (query, end, answer) in [
        (r"\e[6n", "R", "[1;1"),
        (r"\e[c", "c", "[?1;2"),
        (r"\e[>c", "c", "[>0;0;0"),
        (r"\e]11;?\a", "\x07", "]11;rgb:0000/0000/0000"),
        (r"\e]11;?\e\\", r"\", "]11;rgb:0000/0000/0000"),
    ] {
        assert_eq!(
            say(&shell, &format!("ask '{query}' '{end}'")).trim_end(),
            answer
        );
    }
    let printed = shell.run(r"printf '\e[6n'; sleep 0.5; echo a").unwrap();
    assert_eq!(printed.bytes(), b"\x1b[6na\n");
    assert_eq!(say(&shell, "read -t 0.3 v; echo \"<$v>\""), "<>\n");
}

#[test]
fn keys_and_pastes_follow_the_programs_modes() {
    let shell = pty("bash");
    let keys = [
        "Up",
        "ctrl-right",
        "F1",
        "F5",
        "Shift-Tab",
        "Alt-x",
        "Ctrl-A",
        "Ctrl-Alt-Delete",
        "é",
        "-",
    ];
    let rest = "^[[1;5C^[OP^[[15~^[[Z^[x^A^[[3;7~M-CM-)-";
    for (modes, expected) in [
        ("", format!("^[[A{rest}a^Mb[201~.")),
        (
            r"\e[?1h\e[?2004h",
            format!("^[OA{rest}^[[200~a^Mb[201~^[[201~."),
        ),
    ] {
        let text = format!(
            r#"(stty raw -echo; printf '{modes}go'; sed -uz q | tr -d '\0' | cat -v; stty -raw echo)"#
        );
        let mut running = shell.start(text).unwrap();
        see(&mut running, "go");
        assert!(
            matches!(running.press(["x", "Entr"]), Err(Error::UnknownKey(name)) if name == "Entr")
        );
        running.press(keys).unwrap();
        running.paste("a\r\nb\x1b[201~").unwrap();
        running.press([".", "Ctrl-Space"]).unwrap();
        assert_eq!(finish(running), format!("go{expected}"));
    }
}

#[test]
fn each_wait_says_why_it_ended() {
    let (shell, brief) = (pty("bash"), Duration::from_millis(200));
    let never = Regex::new("never").unwrap();
    let mut running = shell
        .start("seq 200000; read; until read -t 0; do echo $((n++)); sleep 0.02; done; read; echo last")
        .unwrap();
    expect(&mut running, "200000\n");
    assert_eq!(
        running.wait_for_still_screen(brief, PATIENCE).unwrap(),
        Found::Still
    );
    assert!(running.screen().text().ends_with("199999\n200000"));
    assert_eq!(
        running.wait_for_screen(&never, brief).unwrap(),
        Found::TimedOut
    );
    running.press(["Enter"]).unwrap();
    assert_eq!(
        running.wait_for_still_screen(PATIENCE, brief).unwrap(),
        Found::TimedOut
    );
    running.press(["Enter"]).unwrap();
    assert!(matches!(
        running.wait_for_screen(&never, PATIENCE).unwrap(),
        Found::Finished(_)
    ));
    assert!(matches!(
        running
            .wait_for_still_screen(Duration::ZERO, PATIENCE)
            .unwrap(),
        Found::Finished(_)
    ));
    see(&mut running, "last$");
}

#[test]
fn a_pattern_meets_each_frame_of_a_redrawn_line() {
    let shell = pty("bash");
    let mut running = shell
        .start(r"printf 'a 1%%\rb 2%%\n\e[Ac\e[C3%%\n\e[Ad 4%%\n'")
        .unwrap();
    for frame in ["a 1%", "b 2%", "c 3%", "d 4%"] {
        assert_eq!(expect(&mut running, r"\w \d%").text(), frame);
    }
    assert_eq!(finish(running), "d 4%\n");
}

#[cfg(feature = "tokio")]
#[tokio::test]
async fn the_async_shell_has_the_same_calls() {
    let shell = exitmark::tokio::Shell::spawn(program("bash"))
        .await
        .unwrap();
    let running = shell.start("read -p 'Name: ' v; echo \"<$v>\"").unwrap();
    let found = running
        .wait_for_screen(&Regex::new("Name:").unwrap(), PATIENCE)
        .await;
    assert!(matches!(found, Ok(Found::Match(_))));
    let still = running
        .wait_for_still_screen(Duration::from_millis(50), PATIENCE)
        .await;
    assert_eq!(still.unwrap(), Found::Still);
    running.paste("ab").unwrap();
    running.press(["Backspace", "Enter"]).unwrap();
    running.wait().await.unwrap();
    assert_eq!(running.screen().text(), "Name: a\n<a>");
}
