//! What a job is given must not reach other users, a log, or the disk for longer than it is needed.

use exitmark::Command;

use crate::detached::detach;
use crate::shells::{eventually, pty};
use crate::support::{expect, names};

fn no_value_of_its_environment_shows_in_ps(name: &str) {
    let (shell, value) = (pty(name), format!("tangerine-{}", fastrand::u64(..)));
    let command = Command::new("sh -c 'echo $TOKEN; sleep 600'; sleep 1").env("TOKEN", &value);
    let job = shell.background(command).unwrap();
    expect(&job, &value);
    for process in std::fs::read_dir("/proc").unwrap().flatten() {
        let words = std::fs::read(process.path().join("cmdline")).unwrap_or_default();
        let words = String::from_utf8_lossy(&words);
        assert!(!words.contains(&value), "{words}");
    }
}
each_shell!(no_value_of_its_environment_shows_in_ps: bash sh zsh ash ksh mksh fish fish4 pwsh);

#[test]
fn neither_its_input_nor_its_text_is_on_disk_while_it_runs() {
    let shell = pty("bash");
    let text = "until [ -e $FOLDER/go ]; do sleep 0.02; done; wc -c # tangerine";
    let gate = tempfile::tempdir().unwrap();
    let command = Command::new(text).env("FOLDER", gate.path().to_str().unwrap());
    let kept = detach(&shell, command.env("KEY", "tangerine").stdin("tangerine"));
    let holds_it = |name: &String| {
        let path = kept.folder().join(name);
        path.is_file() && std::fs::read_to_string(path).is_ok_and(|it| it.contains("tangerine"))
    };
    eventually("no copy", || !names(&kept.folder()).iter().any(holds_it));
    std::fs::write(gate.path().join("go"), "").unwrap();
    let outcome = shell.attach(&kept.0).unwrap().wait().unwrap();
    assert_eq!(outcome.text().trim(), "9");
}

#[cfg(feature = "tracing")]
#[test]
fn no_value_of_its_environment_is_logged() {
    use crate::shells::say;
    use crate::support::finish;

    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    subscriber.with_writer(log.reopen().unwrap()).init();
    let shell = pty("bash");
    let command = Command::new("echo ${#TOKEN}").env("TOKEN", "clementine");
    assert_eq!(finish(&shell, command).text(), "10\n");
    say(&shell, "echo after the job");
    let log = String::from_utf8_lossy(&std::fs::read(log).unwrap()).into_owned();
    assert!(log.contains("echo after the job") && !log.contains("clementine"));
}
