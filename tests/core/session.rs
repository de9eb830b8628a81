use std::time::Duration;

use exitmark::session::{Link, Refusal};
use exitmark::{Command, Options, Signal, Status, Stream};

use crate::simulation::{PID, Simulation, marker};

const NOTHING: [&str; 0] = [];

#[test]
fn probes_repeat_until_the_handshake_times_out() {
    let mut shell = Simulation::new(Options::new(), Link::new());
    shell.submit(Command::new("true").timeout(Duration::from_secs(1)));
    let probe = shell.typed();
    assert!(probe.len() < 1000 && !probe.contains('\x1b'));
    shell.print("Welcome\n");
    shell.pass(250);
    // That may have been a complaint from csh. The line does nothing in any other shell.
    assert!(shell.typed().starts_with(" test $?shell = 1 && "));
    shell.pass(250);
    assert_eq!(shell.typed(), probe);
    shell.pass(29_499);
    assert_eq!(
        shell.events(),
        ["between: Welcome\\n"],
        "a command's clock does not run yet"
    );
    shell.pass(1);
    let failed = "no shell answered within 30s; its last output was \"Welcome\"";
    assert_eq!(
        shell.events(),
        [failed, "2 ShellExited", "exited with an unknown status"]
    );
}

#[test]
fn a_password_prompt_gets_no_probe() {
    let mut shell = Simulation::new(Options::new(), Link::new());
    shell.typed();
    shell.print("me@host's password: ");
    shell.pass(20_000);
    assert_eq!(
        (shell.typed().as_str(), &shell.events()[1]),
        ("", &"asks \"me@host's password: \" false".into())
    );
}

#[test]
fn a_terminal_query_is_answered_even_in_the_chunk_that_says_hello() {
    let mut shell = Simulation::new(Options::new(), Link::new());
    shell.typed();
    shell.print(&(marker("1;H;0;pwsh,tty,1,0") + "\x1b[6n"));
    assert!(shell.typed().starts_with("\x1b[1;1R"));
}

#[test]
fn a_shell_that_is_not_ours_is_never_adopted() {
    let mut shell = Simulation::remote();
    let id = shell.start("read v");
    shell.session.send(shell.now, b"\rssh prod\r").unwrap();
    shell.mark(&format!("{id};E;0;/"));
    shell.submit("rm -r build");
    for _ in 0..40 {
        shell.typed();
        shell.pass(100);
    }
    shell.mark("9;H;0;bash,tty,777,0");
    shell.typed();
    shell.pass(10_000);
    assert_eq!(shell.typed(), "", "neither a set-up nor another probe");
}

#[test]
fn a_job_is_killed_only_if_ctrl_z_stopped_it() {
    for (code, is_killed) in [(148, true), (0, false)] {
        let mut shell = Simulation::remote();
        let id = shell.start("stubborn");
        shell.pass(1000);
        shell.session.interrupt(shell.now, id);
        shell.pass(6000);
        shell.mark(&format!("{id};E;{code};/"));
        shell.submit("next");
        assert_eq!(shell.typed().contains("sync_ 1 4 stopped"), is_killed);
    }
}

#[test]
fn a_long_command_starts_once_a_barrier_is_answered_even_if_one_is_lost() {
    let mut shell = Simulation::remote();
    shell.submit("x".repeat(5000));
    assert!(
        shell
            .typed()
            .ends_with("__exitmark_sync_ 1 3 2>/dev/null && \\:\n")
    );
    shell.pass(1000);
    assert!(!shell.typed().contains("__exitmark_run"));
    shell.mark("4;S;?;");
    assert!(shell.typed().contains("__exitmark_run"));
}

#[test]
fn an_idle_session_has_no_timer() {
    let mut shell = Simulation::local();
    assert_eq!(shell.session.poll_timeout(), None);
    let id = shell.start(Command::new("true").timeout(Duration::MAX));
    shell.mark(&format!("{id};E;0;/"));
    assert_eq!(shell.session.poll_timeout(), None);
}

#[test]
fn a_time_out_is_five_minutes_and_a_late_finish_keeps_its_id() {
    let mut shell = Simulation::local();
    shell.start("slow");
    shell.submit("next");
    shell.print("a");
    shell.pass(299_999);
    assert_eq!(shell.events(), ["2: a"]);
    shell.pass(1);
    assert_eq!(
        (shell.events(), shell.typed()),
        (vec!["2 timed out".into()], String::new())
    );
    shell.pass(299_000);
    shell.print(&format!("b{}", marker("2;E;6;/")));
    assert_eq!(shell.events(), ["2: b", "2 exit code 6 after 599s"]);
    assert!(shell.typed().contains("next"));
    shell.print(&format!("{}\n{}", marker("3;B"), marker("2;P;6;/")));
    shell.pass(299_999);
    assert_eq!(
        shell.events(),
        ["3 started"],
        "its own five minutes, and no stale status"
    );
}

#[test]
fn a_command_behind_one_that_never_ends_times_out_too() {
    let mut shell = Simulation::local();
    shell.start(Command::new("forever").timeout(Duration::from_secs(1)));
    shell.submit(
        Command::new("next")
            .timeout(Duration::from_secs(2))
            .interrupt_on_timeout(true),
    );
    shell.pass(3000);
    assert_eq!(
        shell.events(),
        ["2 timed out", "3 timed out", "3 Cancelled"]
    );
}

#[test]
fn a_local_interrupt_escalates_by_signals() {
    let mut shell = Simulation::local();
    let id = shell.start("stubborn");
    shell.pass(1000);
    shell.session.interrupt(shell.now, id);
    shell.pass(1999);
    assert_eq!((shell.typed().as_str(), shell.signals.len()), ("\x03", 0));
    shell.pass(6001);
    assert_eq!(
        shell.signals,
        ["shell", "SIGTERM", "shell", "SIGKILL", "shell", "SIGKILL"]
    );
    assert_eq!(
        (shell.events(), shell.typed()),
        (vec!["2 unstoppable".into()], String::new())
    );
}

#[test]
fn a_remote_interrupt_escalates_by_keys_and_never_types_a_probe() {
    let mut shell = Simulation::remote();
    let id = shell.start("python3 # exec sh");
    shell.pass(1000);
    shell.session.interrupt(shell.now, id);
    for key in ["\x03", "\x03", "\x1c", "\x1a\x1a", ""] {
        assert_eq!(shell.typed(), key);
        shell.pass(2000);
    }
}

#[test]
fn after_an_interrupt_only_the_latest_barrier_lets_a_command_through() {
    let mut shell = Simulation::remote();
    let id = shell.start("sleep 9");
    shell.session.interrupt(shell.now, id);
    shell.submit("next");
    shell.mark("2;P;130;/");
    assert!(shell.typed().contains("__exitmark_sync_ 1 4"));
    shell.pass(100);
    shell.mark("4;S;?;");
    assert!(!shell.typed().contains("next"));
    shell.mark("5;S;?;");
    assert!(shell.typed().contains("next"));
}

#[test]
fn an_interrupt_never_cuts_a_wrapper() {
    let mut shell = Simulation::remote();
    let long = shell.submit("x".repeat(5000));
    shell.session.poll_transmit();
    shell.session.interrupt(shell.now, long);
    assert_eq!(shell.events(), ["2 Cancelled"]);
    let barrier = shell.typed();
    assert!(barrier.contains("_sync_ ") && barrier.lines().count() == 1);

    let mut shell = Simulation::remote();
    let typed = shell.submit("sleep 9");
    shell.typed();
    shell.session.interrupt(shell.now, typed);
    shell.pass(500);
    assert_eq!(shell.typed(), "");
    shell.print(&(marker("2;B") + "\n"));
    shell.pass(0);
    assert_eq!(shell.typed(), "\x03");
}

#[test]
fn input_waits_for_its_command_and_is_bounded() {
    let mut shell = Simulation::remote();
    shell.submit("read v");
    shell.session.send(shell.now, b"yes\r").unwrap();
    assert!(!shell.typed().contains("yes"));
    shell.print(&(marker("2;B") + "\n"));
    assert_eq!(shell.typed(), "yes\r");
    assert!(matches!(
        shell.session.send(shell.now, &vec![b'x'; 2 << 20]),
        Err(Refusal::TooLarge { .. })
    ));
}

#[test]
fn silence_is_a_hint_and_the_kernel_is_believed() {
    let mut remote = Simulation::remote();
    remote.start("ask");
    for (line, wait) in [
        ("Working...", 10_000),
        ("", 10_000),
        ("[sudo] password for alice: ", 700),
        ("Continue? [y/N] ", 700),
        (">>> ", 700),
    ] {
        remote.print(&format!("\n{line}"));
        remote.pass(wait - 1);
        assert_eq!(remote.events(), [format!("2: \\n{line}")]);
        remote.pass(1);
        assert_eq!(remote.events(), [format!("asks {line:?} false")]);
        remote.pass(20_000);
        assert_eq!(remote.events(), NOTHING);
    }

    let mut local = Simulation::local();
    local.start("ask");
    local.pass(60_000);
    assert_eq!(local.events(), NOTHING);
    local.foreground.as_mut().unwrap().reading = Some(true);
    local.pass(4200);
    assert_eq!(local.events(), ["asks \"\" true"]);
    local.pass(60_000);
    assert_eq!(local.events(), NOTHING);
}

#[test]
fn a_silent_command_is_seldom_looked_at_but_its_question_at_once() {
    for silence in [100, 1000, 7000, 60_000] {
        let mut local = Simulation::local();
        local.start("ask");
        local.pass(silence);
        assert!(local.looks <= 7 + silence / 4000, "{}", local.looks);
        local.print("Go? ");
        local.foreground.as_mut().unwrap().reading = Some(true);
        local.pass(190);
        assert_eq!(local.events(), ["2: Go? ", "asks \"Go? \" true"]);
    }
}

#[test]
fn only_the_shells_own_exit_is_a_commands_status() {
    let ending = |mut shell: Simulation, said: &str, status: Status| {
        shell.start("x");
        shell.print(said);
        shell.session.handle_exit(shell.now, status);
        shell.events()
    };
    let killed = ending(Simulation::local(), "", Status::Signal(Signal::KILL));
    assert_eq!(
        killed,
        ["2 signal SIGKILL after 0ns", "exited with signal SIGKILL"]
    );
    let cut = ending(Simulation::remote(), "\x1b]7", Status::Code(255));
    assert_eq!(cut, ["2: \\x1b]7", "2 Lost", "exited with exit code 255"]);
    assert_eq!(
        ending(Simulation::remote(), &marker("2;X;0;"), Status::Unknown)[0],
        "2 Lost"
    );
    let told = ending(Simulation::remote(), &marker("2;X;3;sure"), Status::Unknown);
    assert_eq!(told, ["2 exit code 3 after 0ns", "exited with exit code 3"]);
    assert_eq!(
        ending(Simulation::remote(), &marker("2;X;0;"), Status::Code(129))[0],
        "2 Lost"
    );
}

#[test]
fn on_pipes_a_command_ends_when_both_streams_say_so() {
    let mut shell = Simulation::new(
        Options::new(),
        Link::new().process(PID).separate_stderr(true),
    )
    .ready("pipe");
    shell.start("x");
    shell.mark("2;E;1;/");
    assert_eq!(shell.events(), NOTHING);
    let late = format!("{}\nerr{}", marker("2;B"), marker("2;E;1;/"));
    shell
        .session
        .handle_output(shell.now, Stream::Stderr, late.into());
    assert_eq!(shell.events(), ["2: err", "2 exit code 1 after 0ns"]);
}

#[test]
fn a_secret_is_hidden_however_its_echo_is_cut() {
    let mut shell = Simulation::remote();
    shell.start("ask");
    shell.session.send_secret(shell.now, "aab1").unwrap();
    assert!(!format!("{:?}", shell.session).contains("aab1"));
    for c in "aaab1 aab".chars() {
        shell.print(&c.to_string());
    }
    shell.mark("2;E;1;/");
    assert_eq!(
        shell.events().concat().replace("2: ", ""),
        "a[secret] aab2 exit code 1 after 0ns"
    );
}

#[test]
fn a_command_that_was_entered_has_no_time_out() {
    let mut shell = Simulation::remote();
    let id = shell.start("ssh host");
    shell.session.enter(shell.now, id).unwrap();
    shell.print("$ ");
    shell.pass(100);
    shell.mark("3;H;0;bash,tty,7,0");
    shell.mark("3;R;?;/");
    assert_eq!(shell.events().last().unwrap(), "ready");
    assert_eq!(shell.session.poll_timeout(), None);
}

#[test]
fn a_program_that_holds_an_idle_shell_meets_harder_means_too() {
    let mut shell = Simulation::local();
    shell.session.send(shell.now, b"python3\r").unwrap();
    shell.typed();
    shell.session.interrupt_foreground(shell.now);
    assert_eq!(shell.typed(), "\x03");
    shell.pass(60_000);
    assert_eq!(shell.signals, ["SIGTERM", "SIGKILL"]);
    assert_eq!(shell.session.poll_timeout(), None);

    // One that is typed after the Ctrl-C was not meant.
    shell.session.interrupt_foreground(shell.now);
    shell.session.send(shell.now, b"vi\r").unwrap();
    shell.pass(60_000);
    assert_eq!(shell.signals.len(), 2);
}

#[test]
fn an_answer_typed_key_by_key_meets_no_probe() {
    let mut shell = Simulation::new(Options::new().watched(true), Link::new());
    shell.print("Continue connecting (yes/no)? ");
    shell.pass(100);
    shell.events();
    for key in ["y", "e", "s"] {
        shell.session.send(shell.now, key.as_bytes()).unwrap();
        shell.print(key);
        shell.pass(20_000);
        assert_eq!(
            (shell.typed(), shell.events()),
            (key.into(), vec![format!("between: {key}")])
        );
    }
    shell.session.send(shell.now, b"\r").unwrap();
    shell.print("\r\n$ ");
    shell.pass(100);
    assert!(shell.typed().contains("e''val"));
}

#[test]
fn an_interrupt_takes_back_a_remote_prompt_that_has_lost_its_marker() {
    for (prompt, is_taken_back) in [("x$ ", true), (">>> ", false)] {
        let mut shell = Simulation::remote();
        shell.session.send(shell.now, b"something\r").unwrap();
        shell.print(prompt);
        shell.session.interrupt_foreground(shell.now);
        shell.submit("true");
        assert_eq!(shell.typed().contains("__exitmark_sync_"), is_taken_back);
    }
}

#[test]
fn a_secret_is_kept_out_of_a_folder_that_the_shell_reports() {
    let options = Options::new().shell_integration(true);
    let mut shell = Simulation::new(options, Link::new()).ready("tty");
    shell.start("ask");
    shell.session.send_secret(shell.now, "hunter2").unwrap();
    shell.print("\x1b]7;file:///tmp/hunter2\x07");
    let events: Vec<_> = std::iter::from_fn(|| shell.session.poll_event()).collect();
    let seen = format!("{events:?}");
    assert!(
        seen.contains(r#"Folder("/tmp/[secret]")"#) && !seen.contains("hunter2"),
        "{seen}"
    );
}

#[test]
fn a_damaged_marker_between_commands_is_not_shown_however_it_is_cut() {
    let unended = marker("4;P;s1;/tmp").replace('\x07', "# ");
    let foreign = "\x1b]7463;ffffffffffffffff;4;P;;/\x07";
    let stream = format!("a{unended}\r\nb{}c{foreign}d{unended}", marker("4;P;;/tmp"));
    for cut in 0..stream.len() {
        let mut shell = Simulation::remote();
        shell.print(&stream[..cut]);
        shell.print(&stream[cut..]);
        shell.session.handle_eof(shell.now);
        let events = shell.events();
        let shown = events
            .iter()
            .filter_map(|event| event.strip_prefix("between: "));
        assert_eq!(
            shown.collect::<String>(),
            format!("a\\r\\nbc{}d", foreign.as_bytes().escape_ascii()),
            "cut at {cut}"
        );
    }
}

#[test]
fn a_marker_that_the_end_of_the_link_cuts_off_is_not_shown() {
    let whole = marker("2;E;127;/tmp");
    for cut in 1..whole.len() {
        let ending = |mut shell: Simulation| {
            shell.print(&format!("a{}", &whole[..cut]));
            shell.session.handle_eof(shell.now);
            shell.events()
        };
        let gone = "exited with an unknown status";
        let idle = ending(Simulation::remote());
        assert_eq!(idle, ["between: a", gone], "cut at {cut}");

        let mut shell = Simulation::remote();
        shell.start("x");
        let events = ending(shell);
        let output: String = events
            .iter()
            .filter_map(|it| it.strip_prefix("2: "))
            .collect();
        // Until the id begins, it may be the command's own.
        let kept = if cut <= "\x1b]7463;".len() { cut } else { 0 };
        assert_eq!(
            output,
            format!("a{}", whole.as_bytes()[..kept].escape_ascii())
        );
        assert!(
            events.ends_with(&["2 Lost".into(), gone.into()]),
            "{events:?}"
        );
    }
}

#[test]
fn a_command_is_said_not_to_have_started_only_if_that_is_certain() {
    let fate = |mut shell: Simulation, is_typed: bool, last_words: &str| {
        shell.submit("rm -r build");
        if is_typed {
            shell.typed();
        }
        shell.print(last_words);
        shell.session.handle_exit(shell.now, Status::Code(255));
        shell.events().remove(0)
    };
    assert_eq!(fate(Simulation::remote(), true, ""), "2 Lost");
    assert_eq!(fate(Simulation::remote(), false, ""), "2 ShellExited");
    let exit = marker("1;X;255;sure");
    assert_eq!(fate(Simulation::remote(), true, &exit), "2 ShellExited");
    assert_eq!(fate(Simulation::local(), true, ""), "2 ShellExited");
}

#[test]
fn a_command_that_was_only_slow_to_start_is_still_interrupted() {
    let mut shell = Simulation::local();
    let seen = shell.foreground.as_mut().unwrap();
    (seen.is_shell, seen.reading) = (true, Some(true));
    let id = shell.submit("sleep 9");
    shell.typed();
    shell.session.interrupt(shell.now, id);
    shell.pass(200);
    assert!(shell.typed().contains("e''val"), "its line seems lost");
    shell.foreground.as_mut().unwrap().reading = Some(false);
    shell.print(&(marker("2;B") + "\nup"));
    shell.pass(0);
    assert_eq!(shell.typed(), "\x03");
    assert_eq!(shell.events(), ["2 started", "2: up"]);
    shell.pass(1000);
    assert_eq!(shell.typed().replace('\x03', ""), "", "no further probe");
}

/// A terminal drops unread input on Ctrl-C, and PowerShell waits for ever for the cursor's position.
#[test]
fn an_answer_that_ctrl_c_may_have_dropped_is_given_again() {
    for (is_typed, reaction, again) in [
        (false, "", "\x1b[1;1R"),
        (true, "", "\x1b[1;1R"),
        (false, "^C", ""),
    ] {
        let mut shell = Simulation::new(Options::new(), Link::new());
        shell.mark("1;H;0;pwsh,tty,7,0");
        shell.mark("1;R;?;/");
        shell.mark("1;P;0;/");
        shell.typed();
        shell.events();
        let id = shell.start("throw 1");
        shell.pass(200);
        shell.print("\x1b[6n");
        assert_eq!(shell.typed(), "\x1b[1;1R");
        if is_typed {
            shell.session.send(shell.now, b"\x03").unwrap();
        } else {
            shell.session.interrupt(shell.now, id);
        }
        assert_eq!(shell.typed(), "\x03");
        shell.print(reaction);
        shell.pass(1999);
        assert_eq!(shell.typed(), again);
    }
}

#[test]
fn a_prompt_hook_that_a_second_ctrl_c_cut_short_is_run_again() {
    let twice = ["\x03", "\x03"];
    for (command, keys, printed, nudge) in [
        ("sleep 9", &twice[..], "^C", "\x03"),
        ("sleep 9", &twice, "^C$ ", "\x03"),
        ("sleep 9", &["\x03"], "^C", ""),
        ("node; ask", &["\x03", "\x03", "y"], "", ""),
        ("node; ask", &twice, "Go on? ", ""),
        ("cargo test read_config", &twice, "^C", "\x03"),
    ] {
        let mut shell = Simulation::local();
        shell.start(command);
        for key in keys {
            shell.session.send(shell.now, key.as_bytes()).unwrap();
        }
        // A key that follows Ctrl-C is held back for a moment.
        shell.pass(if keys.ends_with(&["y"]) { 300 } else { 0 });
        shell.typed();
        shell.print(printed);
        let seen = shell.foreground.as_mut().unwrap();
        (seen.is_shell, seen.reading) = (true, Some(true));
        shell.pass(5000);
        assert_eq!(shell.typed(), nudge, "{command} {keys:?} {printed}");
    }
}

#[test]
fn a_program_that_outlives_one_ctrl_c_leaves_a_later_read_alone() {
    let mut shell = Simulation::local();
    shell.start("node; read v");
    for _ in 0..2 {
        shell.pass(400);
        shell.session.send(shell.now, b"\x03").unwrap();
    }
    shell.typed();
    let seen = shell.foreground.as_mut().unwrap();
    (seen.is_shell, seen.reading) = (true, Some(true));
    shell.pass(5000);
    assert_eq!(
        (shell.typed().as_str(), shell.events()),
        ("", vec!["asks \"\" true".into()])
    );
}

#[test]
fn the_wait_behind_a_command_whose_time_is_up_is_finite() {
    let mut shell = Simulation::local();
    shell.start(Command::new("serve").timeout(Duration::from_secs(1000)));
    for _ in 0..2 {
        shell.submit(Command::new("next").timeout(Duration::MAX));
    }
    shell.pass(1_299_999);
    assert_eq!(shell.events(), ["2 timed out"]);
    shell.pass(1);
    let failure = r#"QueueTimedOut { waited: 1300s, behind: Some(CommandId(2)), holder: "command 2 (\"serve\")" }"#;
    assert_eq!(
        shell.events(),
        [format!("3 {failure}"), format!("4 {failure}")]
    );
    shell.mark("2;E;0;/");
    assert_eq!(shell.typed(), "");
}

#[test]
fn an_interrupt_escalates_only_while_output_is_read() {
    let mut shell = Simulation::local();
    let id = shell.start("yes");
    shell.pass(1000);
    shell.session.handle_backlog(shell.now, true);
    shell.pass(60_000);
    shell.session.interrupt(shell.now, id);
    shell.pass(60_000);
    shell.session.handle_backlog(shell.now, false);
    shell.pass(1900);
    assert_eq!((shell.typed().as_str(), shell.signals.len()), ("\x03", 0));
    // A reader that is only slow does not put it off for ever.
    for _ in 0..20 {
        shell.session.handle_backlog(shell.now, true);
        shell.pass(500);
        shell.session.handle_backlog(shell.now, false);
        shell.pass(0);
    }
    assert_eq!(shell.signals, ["shell", "SIGTERM"]);
}

#[test]
fn a_command_that_has_gone_out_is_never_called_cancelled() {
    let mut shell =
        Simulation::new(Options::new(), Link::new().carries_signals(true)).ready("pipe");
    let id = shell.submit("echo paid >>ledger");
    shell.typed();
    for _ in 0..4 {
        shell.session.interrupt(shell.now, id);
        shell.pass(2000);
    }
    assert_eq!(shell.events(), NOTHING);
}

#[test]
fn a_query_that_nobody_answers_makes_no_timer_spin() {
    let mut shell = Simulation::new(Options::new().watched(true), Link::new());
    shell.mark("1;H;0;fish,tty,7,0");
    shell.print("\x1b[0c");
    shell.mark("1;R;?;/");
    shell.pass(1000);
    shell.session.send(shell.now, b"\x03").unwrap();
    shell.submit("next");
    shell.pass(0);
    shell.mark("3;S;?;");
    shell.mark("1;P;0;/");
    shell.print("> ");
    shell.pass(1000);
    assert!(shell.typed().contains("next"));
}

#[test]
fn a_remote_secret_waits_for_a_question_or_a_pause() {
    for (printed, typed) in [("Token: ", "hunter2\r"), ("", ""), ("working...", "")] {
        let mut shell = Simulation::remote();
        shell.start("ask");
        shell.print(printed);
        shell.session.send_secret(shell.now, "hunter2").unwrap();
        shell.pass(1000);
        assert_eq!(shell.typed(), typed);
        shell.mark("2;E;1;/");
        shell.pass(60_000);
        assert!(!shell.typed().contains("hunter2"));
    }
}

/// A watched shell does not drop what its command leaves unread, and would run the secret.
#[test]
fn in_a_remote_watched_shell_a_pause_alone_releases_no_secret() {
    for (printed, is_typed) in [
        ("Code: ", true),
        ("Enter your password", true),
        ("0% [Waiting for headers]", false),
        ("Reading package lists...", false),
        ("Password changed\r\n", false),
        ("", false),
    ] {
        let mut shell = Simulation::new(Options::new().watched(true), Link::new()).ready("tty");
        shell.submit("sudo apt update");
        shell.pass(1000);
        assert!(shell.typed().contains("sudo"));
        shell.mark("2;B");
        shell.print(&format!("\n{printed}"));
        shell.session.send_secret(shell.now, "hunter2").unwrap();
        shell.pass(9000);
        assert_eq!(shell.typed().contains("hunter2"), is_typed, "{printed}");
        shell.mark("2;E;0;/");
        shell.pass(60_000);
        assert!(!shell.typed().contains("hunter2"), "{printed}");
    }
}

#[test]
fn after_ctrl_c_fish_gets_its_answer_before_the_next_command() {
    for (prompt, wait, answer) in [("\x1b[0c", 0, "\x1b[?1;2c"), ("", 300, "")] {
        let mut shell = Simulation::new(Options::new(), Link::new());
        shell.mark("1;H;0;fish,tty,7,0");
        shell.mark("1;R;?;/");
        shell.print("\x1b[0c");
        shell.typed();
        shell.events();
        shell.start("sleep 9");
        shell.session.send(shell.now, b"\x03").unwrap();
        shell.mark("2;E;130;/");
        shell.submit("next");
        assert!(shell.typed().contains("__exitmark_sync_ ''1 ''4"));
        shell.mark("4;S;?;");
        assert_eq!(shell.typed(), "");
        shell.print(prompt);
        shell.pass(wait);
        let typed = shell.typed();
        assert!(
            typed.starts_with(answer) && typed.contains("next"),
            "{typed:?}"
        );
    }
}

#[test]
fn a_wait_in_vain_blames_a_typed_line_only_if_there_is_one() {
    for (keys, holder) in [("", "a prompt"), ("sleep 9\r", "typed by hand")] {
        let mut shell = Simulation::new(Options::new().watched(true), Link::new()).ready("tty");
        shell.session.send(shell.now, keys.as_bytes()).unwrap();
        shell.submit(Command::new("next").queue_timeout(Duration::ZERO));
        shell.pass(1);
        let events = shell.events().concat();
        assert!(events.contains(holder), "{events}");
    }
}
