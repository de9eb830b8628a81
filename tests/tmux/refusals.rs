//! Requests that fail before any tmux runs. Where one must be found, `/bin/sh` stands in.

use exitmark::tmux::{ExistingPane, Job, NewPane};
use exitmark::{Options, Shell, Transport};
use tempfile::TempDir;

#[track_caller]
fn assert_refused(pane: NewPane, cause: &str) {
    let parent = TempDir::new().unwrap();
    let pane = pane.socket_under(parent.path());
    let of_job = Job::start(pane.clone()).unwrap_err();
    let of_shell = Shell::open(Transport::tmux(pane), Options::new()).unwrap_err();
    for error in [of_job, of_shell] {
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert_eq!(parent.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_missing_tmux_is_named() {
    let pane = NewPane::script("true").tmux("no-such-tmux");
    assert_refused(pane, r#"cannot start "no-such-tmux": it is not installed"#);
}

#[test]
fn a_missing_program_or_folder_is_named() {
    assert_refused(
        NewPane::new("no-such-program").tmux("/bin/sh"),
        "no-such-program",
    );
    let pane = NewPane::script("true").cwd("/no/such/folder");
    assert_refused(pane.tmux("/bin/sh"), "there is no folder /no/such/folder");
}

#[test]
fn nul_is_refused() {
    assert_refused(NewPane::script("a\0b").tmux("/bin/sh"), "NUL");
    assert_refused(NewPane::script("true").name("a\0b").tmux("/bin/sh"), "NUL");
}

#[test]
fn a_long_socket_path_is_refused() {
    let parent = TempDir::new().unwrap();
    let long = parent.path().join("x".repeat(108));
    let new = Job::start(NewPane::script("true").tmux("/bin/sh").socket_under(&long));
    let existing = Job::watch(ExistingPane::new(&long, "%0").tmux("/bin/sh"));
    for error in [new.unwrap_err(), existing.unwrap_err()] {
        assert!(error.to_string().contains("is too long"), "{error}");
    }
}

#[test]
fn no_server_is_started_on_a_named_socket() {
    let parent = TempDir::new().unwrap();
    let pane = ExistingPane::new(parent.path().join("socket"), "%0").tmux("/bin/sh");
    let error = Job::watch(pane).unwrap_err();
    assert!(
        error.to_string().contains("no tmux server answers"),
        "{error}"
    );
    assert_eq!(parent.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_tmux_that_fails_is_quoted() {
    let error = Job::start(NewPane::script("true").tmux("/bin/cat")).unwrap_err();
    assert!(error.to_string().starts_with("tmux: "), "{error}");
}
