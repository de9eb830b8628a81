//! What a session makes of output that has no marker.

use exitmark::Options;
use exitmark::session::{Foreground, Link};

use crate::simulation::{PID, Simulation};

const EDITOR: &str = "\x1b[?2004h";

/// What follows once a starting program has printed this and paused, and the kernel has seen that.
fn reaction(printed: &str, reading: Option<bool>, secret: bool) -> &'static str {
    let mut shell = Simulation::new(Options::new(), Link::new().terminal(true).process(PID));
    let seen = shell.foreground.insert(Foreground::default());
    (seen.reading, seen.secret) = (reading, secret);
    shell.print(printed);
    shell.pass(200);
    let has_asked = shell.events().iter().any(|event| event.starts_with("asks"));
    let is_prompt = !shell.typed().is_empty();
    shell.pass(3000);
    match (has_asked, is_prompt, !shell.typed().is_empty()) {
        (true, false, false) => "question",
        (false, true, _) => "prompt",
        (false, false, true) => "late probe",
        (false, false, false) if shell.events().iter().any(|it| it.starts_with("asks")) => {
            "late question"
        }
        (false, false, false) => "nothing",
        _ => "a question, and a probe",
    }
}

#[test]
fn the_shape_of_a_line_tells_a_prompt_from_a_question() {
    let prompts = [
        "bash-5.2$ ",
        "\x1b[32mme\x1b[0m# ",
        "host1% ",
        "PS /> ",
        "❯ ",
        "Name: bash$ ",
    ];
    let edited = [
        "",
        "x",
        "➜  src git:(fix/it) ",
        "host: ",
        "Me@host ~: ",
        "main ?2 ❯ ",
    ]
    .map(|text| format!("{EDITOR}{text}"));
    for printed in prompts.into_iter().chain(edited.iter().map(String::as_str)) {
        assert_eq!(reaction(printed, None, false), "prompt", "{printed:?}");
    }
    for printed in [
        "me@host's password: ",
        "Passwort:",
        "Mot de passe : ",
        "密码：",
        "¿Seguir? ",
        "Update? [Y/n] ",
        "Fortfahren [J/n]",
        "Продолжить (да/нет) ",
        "Are you sure (yes/no/[fingerprint])? ",
        "Motd\r\nlogin: ",
        "\x1b[?2004hName: ",
    ] {
        assert_eq!(reaction(printed, None, false), "question", "{printed:?}");
    }
    for printed in [
        "",
        "Welcome\n",
        "Loading...",
        "at 50% ",
        "me@host: ",
        "Notes:\n",
    ] {
        assert_eq!(reaction(printed, None, false), "late probe", "{printed:?}");
    }
}

#[test]
fn the_kernel_counts_before_the_shape() {
    for (printed, reading, secret, wanted) in [
        ("Checking: ", false, false, "nothing"),
        ("", false, false, "nothing"),
        (EDITOR, false, false, "nothing"),
        (EDITOR, true, false, "prompt"),
        ("", true, true, "question"),
        ("key> ", true, true, "question"),
        ("Enter the code ", true, false, "late question"),
        ("Select environment [1-3] ", true, false, "late question"),
        ("Update [yes/no/always] ", true, false, "late question"),
        ("Press Enter to continue...", true, false, "late question"),
        ("~/repo main ? > ", true, false, "prompt"),
        ("Go on?\r\n", true, false, "question"),
        ("$ ", true, true, "prompt"),
    ] {
        assert_eq!(
            reaction(printed, Some(reading), secret),
            wanted,
            "{printed:?}"
        );
    }
}

#[test]
fn a_question_is_reported_with_its_text_though_the_kernel_shows_its_reader_first() {
    let mut shell = Simulation::new(Options::new(), Link::new().terminal(true).process(PID));
    let seen = shell.foreground.insert(Foreground::default());
    (seen.reading, seen.secret) = (Some(true), true);
    while shell.looks == 0 {
        shell.pass(1);
    }
    shell.print("Password: ");
    shell.pass(200);
    let mut questions = shell.events();
    questions.retain(|event| event.starts_with("asks"));
    assert_eq!(questions, ["asks \"Password: \" false"]);
}

#[test]
fn a_prompt_can_be_named() {
    let mut shell = Simulation::new(
        Options::new().prompt_ending("Box: "),
        Link::new().terminal(true),
    );
    shell.print("Box: ");
    shell.pass(200);
    assert!(shell.typed().contains("e''val"));
}

#[test]
fn a_line_that_comes_again_after_a_probe_is_a_question() {
    let mut shell = Simulation::new(Options::new(), Link::new().terminal(true));
    shell.print("Code ");
    shell.pass(2000);
    assert!(shell.typed().contains("e''val"));
    shell.print("\r\nWrong.\r\nCode ");
    shell.pass(5000);
    assert_eq!(
        (
            shell.typed().as_str(),
            shell.events().last().unwrap().as_str()
        ),
        ("", "asks \"Code \" false")
    );
}

#[test]
fn a_shell_that_reads_in_mid_command_is_probed_only_if_it_has_dropped_its_line() {
    for text in ["sleep 9", "cargo test read_config", "PS1='> '; sleep 9"] {
        for (keys, printed, is_probed) in [
            ("\x03", "^C\r\n> ", true),
            ("\x03", "^C\r\nName: ", false),
            ("\x03", "^C\r\n", false),
            ("\x03", "^Ccleanup\r\n> ", false),
            ("", "\r\n> ", false),
        ] {
            let mut shell = Simulation::local();
            shell.start(text);
            shell.session.send(shell.now, keys.as_bytes()).unwrap();
            shell.print(printed);
            let seen = shell.foreground.as_mut().unwrap();
            (seen.is_shell, seen.reading) = (true, Some(true));
            shell.pass(5000);
            assert_eq!(
                shell.typed().contains("e''val"),
                is_probed,
                "{text} {printed:?}"
            );
        }
    }
}

#[test]
fn a_remote_program_is_taken_for_a_shell_only_once_it_has_outlived_every_key() {
    for (prompt, is_probed) in [("$ ", true), (">>> ", false)] {
        let mut shell = Simulation::remote();
        let id = shell.start("anything");
        shell.pass(1000);
        shell.session.interrupt(shell.now, id);
        for (key, answer) in [
            ("\x03", "^C\r\n"),
            ("\x03", "^C\r\n"),
            ("\x1c", ""),
            ("\x1a\x1a", ""),
        ] {
            assert_eq!(shell.typed(), key);
            shell.print(&answer.replace('\n', &format!("\n{prompt}")));
            shell.pass(2000);
        }
        assert_eq!(shell.typed().contains("e''val"), is_probed);
    }
}
