//! What becomes of a shell's other processes, and of their output, when it is closed.

use exitmark::{Batch, Command, Event, Shell, Stream, Transport};

use crate::shells::{both, eventually, is_running, kill, open, options, program, pty, say};
use crate::sshd::Sshd;

/// The shell on every local link, and over ssh with and without a terminal.
fn each_link(name: &str, test: impl Fn(Shell)) {
    #[cfg(feature = "tmux")]
    test(open(Transport::tmux(program(name)), options()));
    each_direct_link(name, test);
}

/// The same without tmux, which types each key by itself.
fn each_direct_link(name: &str, test: impl Fn(Shell)) {
    both(name).into_iter().for_each(&test);
    let sshd = Sshd::start("");
    let remote = match name {
        "bash" => "bash --norc",
        "zsh" => "zsh -f",
        "ash" => "busybox ash",
        "fish" => "fish --no-config",
        _ => name,
    };
    let ssh = |flag: &str| format!("{} exec {remote}", sshd.ssh(flag));
    test(open(Transport::pty(ssh("-tt")), options()));
    if name != "fish" {
        test(open(Transport::pipes(ssh("-T")), options()));
    }
}

/// Prints "late" once its shell has begun to close, which it knows by the script among the shell's children.
const LATE: &str = r#"sh -c 'until grep -qs "must_wai[t]" /dev/null $(sed "s,[0-9][0-9]*,/proc/&/cmdline,g" /proc/$PPID/task/$PPID/children); do sleep 0.02; done; echo late' &"#;

/// Runs a command, closes the shell, and gives all that was printed from then on.
fn printed_until_closed(shell: Shell, command: &str) -> String {
    let events = shell.events();
    say(&shell, command);
    shell.close();
    let events = events.skip_while(|event| !matches!(event, Event::Started { .. }));
    let printed = events.filter_map(|event| match event {
        Event::Output { bytes, .. } | Event::Between { bytes, .. } => Some(bytes),
        _ => None,
    });
    String::from_utf8(printed.flatten().collect()).unwrap()
}

#[test]
#[ignore = "needs zsh, tmux and sshd"]
fn output_that_goes_through_a_filter_arrives() {
    for name in ["bash", "zsh"] {
        for filter in ["cat", "sleep 0.2; cat", "sort"] {
            each_link(name, |shell| {
                let command = format!("exec > >({filter}) 2>&1; echo hello");
                let printed = printed_until_closed(shell, &command);
                assert_eq!(printed.trim_end(), "hello", "{name}: {filter}");
            });
        }
    }
}

/// The commands have 80 different lengths, so a line editor breaks them at every column.
fn nothing_but_the_output_is_reported(name: &str) {
    each_direct_link(name, |shell| {
        say(&shell, "echo first");
        let events = shell.events();
        for length in (1..=80).chain([900, 3000]) {
            let word = "x".repeat(length);
            let outcome = match length % 2 {
                0 => shell.run(format!("echo {word}")),
                _ => shell.start(format!("echo {word}")).unwrap().wait(),
            };
            assert_eq!(outcome.unwrap().text(), word + "\n");
        }
        let steps = ["echo a", "sh -c 'exit 4'", "echo b"];
        let batch = Batch::new(steps.map(|text| Command::new(text).separate_stderr(true)));
        assert_eq!(shell.run_batch(batch.keep_going(true)).unwrap().len(), 3);
        shell.close();
        let between = events.filter_map(|event| match event {
            Event::Between {
                stream: Stream::Stdout,
                bytes,
                ..
            } => Some(bytes),
            _ => None,
        });
        let between: Vec<_> = between.collect();
        assert!(between.is_empty(), "{name}: {between:?}");
    });
}

#[test]
#[ignore = "needs every shell and sshd"]
fn no_shell_adds_its_echo_or_its_prompt_to_the_output() {
    for name in ["bash", "zsh", "dash", "ash", "ksh", "mksh", "fish"] {
        nothing_but_the_output_is_reported(name);
    }
}

#[test]
#[ignore = "needs fish"]
fn no_prompt_follows_the_late_output() {
    let printed = printed_until_closed(pty("fish"), LATE);
    let (_, after) = printed.rsplit_once("late").unwrap();
    assert!(!after.contains('⏎'), "{printed:?}");
}

fn late_output_arrives(name: &str) {
    each_link(name, |shell| {
        let printed = printed_until_closed(shell, LATE);
        assert!(printed.contains("late"), "{printed:?}");
        assert!(!printed.contains("exitmark"), "{printed:?}");
    });
}

fn only_a_nohup_job_outlives_the_shell(name: &str) {
    each_link(name, |shell| {
        let last = if name == "fish" { "$last_pid" } else { "$!" };
        let start = |job: &str| {
            let printed = say(&shell, &format!("{job} >/dev/null 2>&1 & echo {last}"));
            printed.lines().last().unwrap().to_owned()
        };
        let plain = start("sleep 100");
        // The shell is closed before this one has had the time to ignore SIGHUP.
        let kept = start("nohup sleep 100");
        shell.close();
        eventually("the plain job ends", || !is_running(&plain));
        assert!(is_running(&kept));
        kill(&kept);
    });
}

#[test]
#[ignore = "needs every shell, tmux and sshd"]
fn late_output_arrives_from_every_shell() {
    for name in ["bash", "zsh", "dash", "ash", "ksh", "mksh", "fish"] {
        late_output_arrives(name);
    }
}

#[test]
#[ignore = "needs every shell, tmux and sshd"]
fn only_a_nohup_job_outlives_any_shell() {
    for name in ["bash", "zsh", "dash", "ash", "ksh", "mksh", "fish"] {
        only_a_nohup_job_outlives_the_shell(name);
    }
}

#[test]
#[ignore = "needs zsh, tmux and sshd"]
fn a_nohup_job_lives_on_though_it_stops_ignoring_the_signal() {
    for name in ["bash", "zsh"] {
        each_link(name, |shell| {
            let job = "nohup env --default-signal=HUP sleep 100 >/dev/null 2>&1 &";
            say(&shell, job);
            let [kept, plain] = ["echo $!", "sleep 100 >/dev/null 2>&1 & echo $!"]
                .map(|text| say(&shell, text).lines().last().unwrap().to_owned());
            shell.close();
            eventually("the plain job ends", || !is_running(&plain));
            assert!(is_running(&kept), "{name}");
            kill(&kept);
        });
    }
}

#[test]
fn a_nohup_job_outlives_a_shell_that_exits_at_once() {
    for shell in both("bash") {
        let ended = shell.run("nohup sleep 100 >/dev/null 2>&1 & echo $!; exit");
        let printed = ended.unwrap().text();
        let mut lines = printed.lines();
        let kept = lines.find(|line| line.parse::<u32>().is_ok()).unwrap();
        shell.close();
        assert!(is_running(kept));
        kill(kept);
    }
}

#[test]
fn a_server_that_never_ends_does_not_hold_the_closing_up() {
    for server in ["sleep 1000", "while :; do echo tick; sleep 0.05; done"] {
        let shell = pty("bash");
        say(&shell, &format!("{server} & server=$!"));
        let printed = say(&shell, "echo pid=$server");
        let (_, server) = printed.split_once("pid=").unwrap();
        shell.close();
        let server = server.lines().next().unwrap();
        eventually("the server ends", || !is_running(server));
    }
}
