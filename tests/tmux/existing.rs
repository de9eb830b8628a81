//! Panes that something else started.

use exitmark::session::Failure;
use exitmark::tmux::{Job, Reason};
use exitmark::{Error, Options, Regex, Shell, Signal, Status, Transport};

use crate::support::{PATIENCE, Server, eventually, first_line};

const BASH: &str = "exec env PS1='mine> ' bash --norc --noprofile";

fn open(server: &Server, target: &str) -> Shell {
    Shell::open(Transport::tmux_pane(server.pane(target)), Options::new()).unwrap()
}

#[test]
#[ignore = "needs tmux"]
fn a_pane_is_watched_to_its_end() {
    let server = Server::start("echo before; read a; echo after; read a; exit 4");
    let job = Job::watch(server.pane("work")).unwrap();
    assert_eq!(server.option(), "on");
    server.ask("send-keys Enter");
    first_line(&job);
    eventually("it prints", || {
        server.ask("capture-pane -p").contains("after")
    });
    server.ask("send-keys Enter");
    let report = job.wait_timeout(PATIENCE);
    assert_eq!(
        (report.reason(), report.status()),
        (Reason::CommandCompleted, Status::Code(4))
    );
    let screen = report.screen().text();
    assert!(screen.contains("after"), "{screen}");
    assert!(!report.is_whole());
    assert_eq!(server.option(), "");
}

#[test]
#[ignore = "needs tmux"]
fn a_pane_is_signalled_and_can_be_asked_again_when_dead() {
    let server = Server::start("exec sleep 600");
    server.ask("set-option -p remain-on-exit failed");
    let job = Job::watch(server.pane("%0")).unwrap();
    job.signal(Signal::TERM).unwrap();
    assert_eq!(
        job.wait_timeout(PATIENCE).status(),
        Status::Signal(Signal::TERM)
    );
    assert_eq!(server.option(), "failed");
    let again = Job::watch(server.pane("%0"))
        .unwrap()
        .wait_timeout(PATIENCE);
    assert_eq!(again.status(), Status::Signal(Signal::TERM));
    assert!(open(&server, "%0").ready().is_err());
    assert_eq!(server.ask("display-message -p #{pane_dead}"), "1");
}

#[test]
#[ignore = "needs tmux"]
fn leaving_changes_nothing() {
    let server = Server::start("echo before; exec sleep 600");
    server.ask("split-window sleep 600 ; new-window sleep 600 ; new-session -d sleep 600");
    let state = || {
        server.ask("list-panes -a -F #{pane_pid},#{pane_active},#{window_active},#{pane_height}")
    };
    eventually("it prints", || {
        server.ask("capture-pane -p -t %0").contains("before")
    });
    let before = state();
    let report = Job::watch(server.pane("work:0.0")).unwrap().close();
    assert_eq!(report.reason(), Reason::Detached);
    assert!(report.screen().text().starts_with("before"));
    drop(Job::watch(server.pane("%0")).unwrap());
    assert_eq!((state(), server.option()), (before, String::new()));
    eventually("our clients go", || server.ask("list-clients").is_empty());
}

#[test]
#[ignore = "needs tmux"]
fn no_other_session_is_attached_to() {
    let server = Server::start("exec sleep 600");
    server.ask("new-session -d -s other sleep 600");
    for hook in ["client-attached", "client-session-changed"] {
        let note = "set-option -g @fired yes";
        crate::support::tmux(&server.socket, &["set-hook", "-t", "other", hook, note]);
    }
    for target in ["work", "work:0.0", "%0"] {
        let job = Job::watch(server.pane(target)).unwrap();
        assert_eq!(server.ask("list-clients -F #{client_session}"), "work");
        job.close();
        eventually("our client goes", || server.ask("list-clients").is_empty());
    }
    for missing in ["%9", "work:7", "nowhere", "work;", "$(exit)"] {
        assert!(Job::watch(server.pane(missing)).is_err(), "{missing}");
    }
    assert_eq!(server.ask("show-options -gqv @fired"), "");
    let attached = "display-message -p -t other: #{?session_last_attached,yes,never}";
    assert_eq!(server.ask(attached), "never");
}

#[test]
#[ignore = "needs tmux"]
fn each_way_to_lose_a_pane_is_told_apart() {
    for (others, command, reason) in [
        (false, "kill-session -t work", Reason::SessionTerminated),
        (true, "kill-session -t work", Reason::SessionTerminated),
        (true, "kill-pane -t %0", Reason::SessionTerminated),
        (true, "kill-server", Reason::SocketTerminated),
        (true, "detach-client -s work", Reason::Detached),
    ] {
        let server = Server::start("exec sleep 600");
        if others {
            server.ask("split-window sleep 600 ; new-session -d sleep 600");
        }
        let job = Job::watch(server.pane("%0")).unwrap();
        server.ask(command);
        let report = job.wait_timeout(PATIENCE);
        assert_eq!(
            (report.reason(), report.status()),
            (reason, Status::Unknown),
            "{command}"
        );
        if reason == Reason::Detached {
            assert_eq!(server.option(), "");
        }
    }
}

#[test]
#[ignore = "needs tmux"]
fn the_option_is_restored_after_the_socket_was_deleted() {
    let mut server = Server::start("exec sleep 600");
    let job = Job::watch(server.pane("%0")).unwrap();
    let moved = server.socket.with_file_name("moved");
    std::fs::rename(&server.socket, &moved).unwrap();
    assert_eq!(
        job.wait_timeout(PATIENCE).reason(),
        Reason::SocketTerminated
    );
    server.socket = moved;
    assert_eq!(server.option(), "");
}

#[test]
#[ignore = "needs tmux"]
fn a_wrong_target_is_an_error_and_stays_text() {
    let server = Server::start("exec sleep 600");
    for target in [
        "%9",
        "nope",
        "work:9",
        "work:0.9",
        "x ; kill-server",
        "'\"\nkill-server",
        "#{pane_id}",
    ] {
        let error = Job::watch(server.pane(target)).unwrap_err().to_string();
        assert!(error.contains("no such pane"), "{target}: {error}");
    }
    let error = open(&server, "%9").ready().unwrap_err().to_string();
    assert!(error.contains("no such pane: %9"), "{error}");
    assert_eq!(server.option(), "");
}

#[test]
#[ignore = "needs tmux"]
fn a_shell_is_shared_with_a_person_and_left_running() {
    let server = Server::start(BASH);
    server.ask("new-session -d sleep 600");
    let shell = open(&server, "work");
    assert_eq!(shell.run("v=ours; echo $v").unwrap().bytes(), b"ours\n");
    server.ask("send-keys -t %0 w=theirs Enter");
    eventually("theirs has run", || {
        shell.run("echo $w").unwrap().bytes() == b"theirs\n"
    });
    assert_eq!(shell.close(), Status::Unknown);

    assert_eq!(server.option(), "");
    assert_eq!(server.ask("list-buffers"), "");
    server.ask("send-keys -t %0 echo Space $v-$w Enter");
    eventually("it still answers, with its prompt", || {
        server
            .ask("capture-pane -p -t %0")
            .ends_with("ours-theirs\nmine>")
    });
    let shell = open(&server, "work");
    let last = shell.start("echo up; read a; exit 6").unwrap();
    last.wait_for(&Regex::new("up").unwrap(), PATIENCE).unwrap();
    last.send("\r").unwrap();
    assert_eq!(last.wait().unwrap().status(), Status::Code(6));
}

#[test]
#[ignore = "needs tmux"]
fn a_command_whose_start_tmux_dropped_is_not_said_not_to_have_run() {
    for _ in 0..10 {
        let server = Server::start(BASH);
        let shell = open(&server, "work");
        match shell.run("exit 6") {
            Err(Error::NoStatus { failure, .. }) => assert_eq!(failure, Failure::Lost),
            result => assert_eq!(result.unwrap().status(), Status::Code(6)),
        }
        assert_eq!(shell.exit_status(), Some(Status::Code(6)));
    }
}

#[test]
#[ignore = "needs tmux"]
fn commands_reach_only_their_pane_while_a_person_scrolls() {
    let server = Server::start(BASH);
    server.ask("split-window cat ; set-option -w synchronize-panes on");
    let shell = open(&server, "%0");
    assert_eq!(shell.run("echo one").unwrap().bytes(), b"one\n");
    server.ask("copy-mode -t %0");
    assert_eq!(shell.run("echo two").unwrap().bytes(), b"two\n");
    assert_eq!(server.ask("display-message -p -t %0 #{pane_in_mode}"), "1");
    assert_eq!(server.ask("capture-pane -p -t %1"), "");
}

#[test]
#[ignore = "needs tmux"]
fn a_pane_that_a_hook_removes_was_not_detached() {
    for _ in 0..5 {
        let server = Server::start("read a; exit 3");
        server.ask("new-session -d -s other cat");
        server.ask("set-hook -g pane-died kill-pane");
        let job = Job::watch(server.pane("work")).unwrap();
        server.ask("send-keys -t work Enter");
        assert_eq!(
            job.wait_timeout(PATIENCE).reason(),
            Reason::SessionTerminated
        );
    }
}
