//! Plays `cases.toml`, whose head explains its fields. `EXITMARK_CASE` picks cases by their names.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use exitmark::{Command, Event, Found, Regex, Shell, Transport, Update};
use serde::Deserialize;
use toml::Value;

use crate::shells::{PATIENCE, as_set_up, options, program};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    steps: Vec<Step>,
    shells: Option<Value>,
    on: Option<String>,
    rc: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    after: Option<Step>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Step {
    run: String,
    code: Option<Value>,
    out: Option<String>,
    err: Option<String>,
    has: String,
    lacks: Option<String>,
    typed: Option<String>,
    input: Vec<String>,
    interrupt: bool,
    timeout_ms: Option<u64>,
    exits: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Unwatched,
    Watched,
    Pipes,
}

fn expand(text: &str) -> String {
    let repeat = Regex::new(r"(?s)<<(\d+)\*(.*?)>>").unwrap();
    repeat
        .replace_all(text, |found: &regex::Captures<'_>| {
            found[2].repeat(found[1].parse().unwrap())
        })
        .into()
}

fn play(shell: &Shell, home: &Path, step: &Step) {
    if let Some(keys) = &step.typed {
        shell.send(keys).unwrap();
    }
    let timeout = step.timeout_ms.map_or(PATIENCE, Duration::from_millis);
    let events = (step.interrupt || !step.input.is_empty()).then(|| shell.events());
    let running = shell
        .start(Command::new(expand(&step.run)).timeout(timeout))
        .unwrap();
    if let Some(mut events) = events {
        let first = events.find(|it| matches!(it, Event::Started { .. } | Event::Failed { .. }));
        assert!(matches!(first, Some(Event::Started { .. })), "{first:?}");
    }
    if step.timeout_ms.is_some() {
        while running.next_update().unwrap() != Update::TimedOut {}
        assert!(running.wait().unwrap().timed_out());
        std::fs::write(home.join("late"), "").unwrap();
    }
    let never = Regex::new("never printed").unwrap();
    let keys = step
        .input
        .iter()
        .map(Some)
        .chain(step.interrupt.then_some(None));
    for keys in keys {
        // The program must be running, which nothing that it prints would show.
        assert_eq!(
            running.wait_for(&never, Duration::from_secs(1)).unwrap(),
            Found::TimedOut
        );
        match keys {
            Some(keys) => running.send(keys).unwrap(),
            None => running.interrupt(),
        }
    }
    let outcome = running.wait().unwrap();
    let code = outcome
        .status()
        .code()
        .unwrap_or_else(|| panic!("{outcome:?}"));
    match step.code.as_ref().unwrap_or(&Value::Integer(0)) {
        Value::Integer(wanted) => assert_eq!(i64::from(code), *wanted, "{}", outcome.text()),
        wanted => assert!(code != 0 || wanted.as_str() == Some("any")),
    }
    let [out, err] =
        [outcome.stdout(), outcome.stderr()].map(|output| String::from_utf8_lossy(output.bytes()));
    if let Some(wanted) = &step.out {
        assert!(
            out == expand(wanted),
            "output {:?}",
            &out[..out.len().min(200)]
        );
    }
    assert!(
        step.err.as_ref().is_none_or(|wanted| err == *wanted),
        "stderr {err:?}"
    );
    let both = format!("{out}{err}");
    assert!(
        both.contains(&step.has) && !both.contains("\x1b]7463;"),
        "output {both:?}"
    );
    assert!(
        step.lacks.as_ref().is_none_or(|text| !both.contains(text)),
        "output {both:?}"
    );
    if step.exits {
        assert_eq!(shell.exit_status().unwrap().code(), Some(code));
    }
}

fn judge(case: &Case, name: &str, mode: Mode) {
    let home = tempfile::tempdir().unwrap();
    let mut program = program(name);
    if let Some(rc) = &case.rc {
        std::fs::write(home.path().join(format!(".{name}rc")), rc).unwrap();
        program = as_set_up(name);
    }
    program = program.cwd(home.path()).env("HOME", home.path());
    program = case
        .env
        .iter()
        .fold(program, |program, (name, value)| program.env(name, value));
    let transport = if mode == Mode::Pipes {
        Transport::pipes(program)
    } else {
        Transport::pty(program)
    };
    let shell = Shell::open(transport, options().watched(mode == Mode::Watched)).unwrap();
    let events = shell.events();
    let screen = std::thread::spawn(move || {
        let shown = events.filter_map(|event| match event {
            Event::Screen {
                id: None, bytes, ..
            } => Some(bytes),
            _ => None,
        });
        String::from_utf8_lossy(&shown.collect::<Vec<_>>().concat()).into_owned()
    });
    shell.ready().unwrap();
    case.steps
        .iter()
        .for_each(|step| play(&shell, home.path(), step));
    if !case.steps.last().unwrap().exits {
        let echo = Step {
            run: "echo ok".into(),
            out: Some("ok\n".into()),
            ..Step::default()
        };
        play(&shell, home.path(), case.after.as_ref().unwrap_or(&echo));
    }
    shell.close();
    let screen = screen.join().unwrap();
    assert!(
        !screen.contains("exitmark") && !screen.contains("]7463"),
        "screen {screen:?}"
    );
}

fn play_all(shell: &str, mode: Mode) {
    // `within_s` bounds a time, which is for benchmarks; the cases that have it hang if they fail.
    let cases = Regex::new(r", within_s = \d+")
        .unwrap()
        .replace_all(include_str!("cases.toml"), "");
    let cases: BTreeMap<String, Case> = toml::from_str(&cases).unwrap();
    let family = shell.trim_end_matches('4');
    let applies = |case: &Case| {
        let is_named = match &case.shells {
            None => family != "fish",
            Some(Value::Array(names)) => names.iter().any(|name| name.as_str() == Some(family)),
            Some(_) => true,
        };
        is_named
            && case
                .on
                .as_ref()
                .is_none_or(|on| (on == "pipes") == (mode == Mode::Pipes))
    };
    let cases: Vec<_> = cases.iter().filter(|(_, case)| applies(case)).collect();
    assert!(cases.len() > 20);
    let only = std::env::var("EXITMARK_CASE").unwrap_or_default();
    let failures: Vec<_> = cases
        .iter()
        .filter(|(name, _)| name.contains(&only))
        .filter_map(|(name, case)| {
            let panic = std::panic::catch_unwind(|| judge(case, shell, mode)).err()?;
            let message = panic.downcast_ref::<String>().map_or("", String::as_str);
            Some(format!("{name}: {message}"))
        })
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn unwatched(shell: &str) {
    play_all(shell, Mode::Unwatched);
}
each_shell!(unwatched: bash sh zsh dash ash ksh mksh fish fish4);

fn watched(shell: &str) {
    play_all(shell, Mode::Watched);
}
each_shell!(watched: bash zsh dash ash ksh mksh fish fish4);

fn pipes(shell: &str) {
    play_all(shell, Mode::Pipes);
}
each_shell!(pipes: bash sh zsh dash ash ksh mksh);
