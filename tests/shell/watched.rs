//! A shell that a person watches, and types into.

use std::sync::mpsc;
use std::time::Duration;

use exitmark::output::PlainText;
use exitmark::parser::Integration;
use exitmark::{Event, Events, Program, Shell, State, Status, Transport};

use crate::interactive::leave_unread;
use crate::shells::{PATIENCE, eventually, open, options, program, say};

/// Ends the shell, and with it any wait for an event, unless the sender is dropped in time.
fn watchdog(shell: &Shell) -> mpsc::Sender<()> {
    let ((sender, receiver), shell) = (mpsc::channel(), shell.clone());
    std::thread::spawn(move || {
        let _ = receiver.recv_timeout(PATIENCE);
        shell.close();
    });
    sender
}

struct Screen(
    Events,
    PlainText,
    #[expect(dead_code, reason = "held")] mpsc::Sender<()>,
);

impl Screen {
    fn of(program: Program) -> (Shell, Self) {
        let shell = Shell::open(Transport::pty(program), options().watched(true)).unwrap();
        let screen = Self(shell.events(), PlainText::new(), watchdog(&shell));
        (shell, screen)
    }

    fn until(&mut self, ending: &str) -> String {
        while !self.1.as_str().ends_with(ending) {
            if let Event::Screen { bytes, .. } =
                self.0.next().unwrap_or_else(|| panic!("{:?}", self.1))
            {
                self.1.push(&bytes);
            }
        }
        self.1.as_str().to_owned()
    }

    /// All that was shown, once the shell has ended.
    fn rest(mut self) -> String {
        for event in self.0 {
            if let Event::Screen { bytes, .. } = event {
                self.1.push(&bytes);
            }
        }
        self.1.as_str().to_owned()
    }
}

fn the_screen_shows_prompt_command_and_output(name: &str) {
    let (shell, mut screen) = Screen::of(program(name).env("PS1", "P> "));
    let banner = screen.until("P> ").len() - 3;
    say(&shell, "echo one # why");
    screen.until("one\nP> ");
    say(&shell, "echo a\necho b");
    assert_eq!(
        &screen.until("b\nP> ")[banner..],
        "P> echo one # why\none\nP> echo a\necho b\na\nb\nP> "
    );
}
each_shell!(the_screen_shows_prompt_command_and_output: bash sh zsh ash ksh);

fn a_command_waits_for_what_the_person_runs(name: &str) {
    let (shell, mut screen) = Screen::of(program(name).env("PS1", "P> "));
    screen.until("P> ");
    shell
        .send("sleep 0.5; echo $((6 * 7)); cd /usr; (exit 3)\r")
        .unwrap();
    assert_eq!(say(&shell, "echo $? $PWD"), "3 /usr\n");
    assert!(screen.until("3 /usr\nP> ").contains("\n42\n"));
    for unfinished in ["echo 'open\r", "echo abc\x1b[D\x1b[D", "exec sh\r"] {
        shell.send(unfinished).unwrap();
        assert_eq!(say(&shell, "echo ok"), "ok\n", "{unfinished:?}");
    }
}
each_shell!(a_command_waits_for_what_the_person_runs: bash sh zsh);

fn wrappers_stay_out_of_the_history(name: &str) {
    let home = tempfile::tempdir().unwrap();
    let history = home.path().join("history");
    let rc = "HISTFILE=~/history HISTSIZE=99 SAVEHIST=99 PS1='P> '";
    std::fs::write(home.path().join(format!(".{name}rc")), rc).unwrap();
    let (shell, mut screen) = Screen::of(Program::new(name).env("HOME", home.path()));
    say(&shell, &format!("echo {}", "x".repeat(2000)));
    screen.until("x\nP> ");
    shell.send("echo mine; exit\r").unwrap();
    screen.0.for_each(drop);
    assert_eq!(
        std::fs::read_to_string(history).unwrap(),
        "echo mine; exit\n"
    );
}
each_shell!(wrappers_stay_out_of_the_history: bash zsh);

#[test]
fn banners_show_and_resizing_works() {
    let (shell, mut screen) =
        Screen::of(Program::new("sh").args(["-c", "echo Welcome; PS1='P> ' exec sh"]));
    assert_eq!(screen.until("P> "), "Welcome\nP> ");
    shell.resize(132, 43).unwrap();
    assert_eq!(say(&shell, "stty size"), "43 132\n");
}

#[test]
#[ignore = "needs fish 4 as fish4"]
fn commands_that_a_person_types_are_reported_by_shell_integration() {
    let reporting = options().watched(true).shell_integration(true);
    let shell = Shell::open(Transport::pty(program("fish4")), reporting).unwrap();
    let (mut events, _watchdog) = (shell.events(), watchdog(&shell));
    let tracked = shell
        .run(r"printf '\e]133;D;0\a'; sleep 0.2; false")
        .unwrap();
    assert_eq!(
        (tracked.status().code(), tracked.bytes()),
        (Some(1), &b"\x1b]133;D;0\x07"[..])
    );
    shell.send("sh -c 'exit 5'\r").unwrap();
    let mut reports = Vec::new();
    while reports.last() != Some(&Integration::CommandEnd(Status::Code(5))) {
        if let Event::Integration(report) = events.next().unwrap() {
            reports.push(report);
        }
    }
    assert!(reports.contains(&Integration::PromptStart));
    reports.retain(|report| {
        matches!(
            report,
            Integration::CommandStart | Integration::CommandEnd(_)
        )
    });
    assert_eq!(
        reports,
        [
            Integration::CommandStart,
            Integration::CommandEnd(Status::Code(5))
        ]
    );
}

fn the_up_arrow_recalls_no_wrapper(name: &str) {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(
        home.path().join(".zshrc"),
        "bindkey -e; export HISTFILE=~/history",
    )
    .unwrap();
    let program = Program::new(name).env("HOME", home.path()).cwd(home.path());
    let shell = open(Transport::pty(program), options().watched(true));
    say(&shell, "true");
    shell.send("echo mine >>log\r").unwrap();
    let log = || std::fs::read_to_string(home.path().join("log")).unwrap_or_default();
    eventually("the person's line runs", || log() == "mine\n");
    say(&shell, "echo ours >>log");
    shell.send("\x10\r").unwrap();
    eventually("a line is recalled", || log().lines().count() == 3);
    assert_eq!(log(), "mine\nours\nmine\n");
    assert!(name != "zsh" || say(&shell, "printenv HISTFILE").ends_with("/history\n"));
}
each_shell!(the_up_arrow_recalls_no_wrapper: bash zsh fish fish4);

fn a_tiny_terminal_is_survived(name: &str) {
    let tiny = Transport::pty(program(name)).size(0, 0);
    let shell = Shell::open(tiny, options().watched(true)).unwrap();
    assert_eq!(say(&shell, "stty size"), "2 10\n");
    shell.resize(2, 1).unwrap();
    assert_eq!(say(&shell, "stty size"), "2 10\n");
}
each_shell!(a_tiny_terminal_is_survived: bash zsh);

fn a_terminals_unread_answer_does_not_spoil_the_next_command(name: &str) {
    let shell = open(Transport::pty(program(name)), options().watched(true));
    say(&shell, r"printf '\033[c'");
    shell.send("\x1b[?1;2c").unwrap();
    assert_eq!(say(&shell, "echo next"), "next\n");
}
each_shell!(a_terminals_unread_answer_does_not_spoil_the_next_command: bash sh zsh);

/// A line that is typed ahead starts a program, which must get a person's keys and none of ours.
/// Only a watched shell keeps what is typed ahead during one of our commands.
fn assert_type_ahead_is_awaited(shell: &Shell, is_watched: bool) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("notes");
    for is_tracked in [is_watched, false] {
        let line = format!("cat >{}\r", file.display());
        if is_tracked {
            leave_unread(shell, &line);
        } else {
            shell.send("sleep 0.5\r").unwrap();
            shell.send(line).unwrap();
        }
        let next = shell.start("echo next").unwrap();
        eventually("the line runs", || file.exists());
        assert_eq!(
            next.wait_timeout(Duration::from_secs(1)).unwrap(),
            State::Running
        );
        shell.send("mine\r\x04").unwrap();
        assert_eq!(next.wait().unwrap().text(), "next\n");
        assert_eq!(std::fs::read_to_string(&file).unwrap(), "mine\n");
        std::fs::remove_file(&file).unwrap();
    }
}

fn a_command_waits_for_what_was_typed_ahead(name: &str) {
    for watched in [true, false] {
        assert_type_ahead_is_awaited(
            &open(Transport::pty(program(name)), options().watched(watched)),
            watched,
        );
    }
}
each_shell!(a_command_waits_for_what_was_typed_ahead: bash sh zsh ksh);

#[test]
#[ignore = "needs sshd"]
fn a_remote_command_waits_for_what_was_typed_ahead() {
    let sshd = crate::sshd::Sshd::start("");
    let ssh = Program::from(sshd.ssh("-t") + " bash --norc").env("TERM", "xterm");
    assert_type_ahead_is_awaited(&open(Transport::pty(ssh), options().watched(true)), true);
}

#[test]
fn keys_that_a_command_left_unread_are_seen_to_go() {
    let (shell, mut screen) = Screen::of(program("bash").env("PS1", "P> "));
    screen.until("P> ");
    leave_unread(&shell, "left");
    screen.until("P> left");
    say(&shell, "echo two");
    let seen = screen.until("two\nP> ");
    assert!(seen.ends_with("P> echo two\ntwo\nP> "), "{seen:?}");
}

#[test]
#[ignore = "needs sshd"]
fn an_interrupt_takes_back_a_remote_shell_that_a_person_changed() {
    let sshd = crate::sshd::Sshd::start("");
    let (shell, mut screen) = Screen::of(Program::from(sshd.ssh("-t") + " sh"));
    for change in ["PS1='a''1$ '\r", "exec env PS1='a''1$ ' sh\r"] {
        say(&shell, "PS1='b$ '");
        screen.until("\nb$ ");
        shell.send(change).unwrap();
        screen.until("a1$ ");
        shell.interrupt();
        assert_eq!(say(&shell, "echo back"), "back\n");
    }
}

fn a_prompt_that_cannot_be_expanded_shows_no_hook(name: &str) {
    let (shell, screen) = Screen::of(program(name));
    say(&shell, "PS1='${nope?}> '");
    say(&shell, "echo one");
    shell.close();
    let seen = screen.rest();
    assert!(
        seen.contains("one\n") && !seen.contains("exitmark"),
        "{seen:?}"
    );
}
each_shell!(a_prompt_that_cannot_be_expanded_shows_no_hook: bash sh ash ksh mksh);

#[test]
#[ignore = "needs zsh"]
fn an_inherited_prompt_shows_no_hook() {
    let (shell, mut screen) = Screen::of(program("sh").env("PS1", "P> "));
    screen.until("P> ");
    shell.send("zsh -f\r").unwrap();
    shell.send("echo $ZSH_NAME; exit\r").unwrap();
    let seen = screen.until("zsh\nP> ");
    assert!(!seen.contains("exitmark"), "{seen:?}");
}
