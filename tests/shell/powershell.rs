//! PowerShell 7.

use std::time::Duration;

use exitmark::{Command, Transport};

use crate::shells::{as_set_up, open, options, program, say};

fn exercise(watched: bool) {
    let shell = open(Transport::pty(program("pwsh")), options().watched(watched));
    let long = format!("'{}'.Length", "é%20".repeat(400));
    let cases = [
        ("echo 'a''b' # why", 0, Some("a'b\n")),
        ("Get-Item /nope", 1, None),
        ("$?", 0, Some("False\n")),
        ("sh -c 'printf abc; exit 3'", 3, Some("abc")),
        ("$LASTEXITCODE", 0, Some("3\n")),
        ("Get-Item /nope", 1, None),
        ("sh -c 'exit 3'", 3, None),
        ("sh -c 'exit 3'", 3, None),
        ("Get-Item /nope -ErrorAction Ignore; 1", 0, Some("1\n")),
        ("sh -c 'exit 3'; Get-Item /nope", 1, None),
        ("Get-Item /nope; sh -c 'exit 4'", 4, None),
        ("no-such-command", 1, None),
        ("throw 'up'", 1, None),
        ("${?}", 0, Some("False\n")),
        ("throw 'up'", 1, None),
        ("function g { 1 }", 0, Some("")),
        (
            "1..3 | % { $_; if ($_ -eq 2) { break } }",
            0,
            Some("1\n2\n"),
        ),
        ("'a'; continue; 'b'", 0, Some("a\n")),
        ("if (", 1, None),
        ("", 0, Some("")),
        ("$v = @\"\n日本\n\"@\nfunction f {\n  $v\n}", 0, Some("")),
        ("function prompt { 'mine> ' }; f", 0, Some("日本\n")),
        ("function prompt { 'new> ' }; throw 'up'", 1, None),
        ("Remove-Item function:prompt; throw 'up'", 1, None),
        // Within a `try`, the first error would end the list.
        ("no-such-command; 1/0; sh -c 'exit 6'", 6, None),
        ("sh -c 'test -t 0 -a -t 1 -a -t 2'", 0, Some("")),
        ("[pscustomobject]@{a=1}", 0, Some("\na\n-\n1\n\n")),
        (&long, 0, Some("1600\n")),
    ];
    for (command, code, text) in cases {
        let outcome = shell.run(command).unwrap();
        assert_eq!(
            outcome.status().code(),
            Some(code),
            "{command}: {}",
            outcome.text()
        );
        assert!(
            text.is_none_or(|text| outcome.text() == text),
            "{command}: {:?}",
            outcome.text()
        );
    }
    for slow in [
        "Start-Sleep 100",
        "sh -c 'sleep 100'",
        "while ($true) {}",
        "function prompt { 'newer> ' }; Start-Sleep 100",
    ] {
        // A time-out also runs while a command waits for the shell to recover.
        shell.run("'ready'").unwrap();
        let outcome = shell
            .run(Command::new(slow).timeout(Duration::from_secs(2)))
            .unwrap();
        assert_eq!(outcome.status().code(), Some(130), "{slow}: {outcome:?}");
    }
    assert_eq!(shell.run("cd /usr").unwrap().cwd(), Some("/usr".as_ref()));
    assert_eq!(
        shell
            .run(Command::new("exit 5").subshell(true))
            .unwrap()
            .status()
            .code(),
        Some(5)
    );
    assert_eq!(shell.run("exit 4").unwrap().status().code(), Some(4));
}

#[test]
#[ignore = "needs pwsh"]
fn unwatched() {
    exercise(false);
}

#[test]
#[ignore = "needs pwsh"]
fn watched() {
    exercise(true);
}

/// PowerShell acts on Ctrl-C in another thread, so a program can die of it well before the line stops.
#[test]
#[ignore = "needs pwsh"]
fn a_line_that_stops_while_reporting_keeps_its_status() {
    let shell = open(Transport::pty(program("pwsh")), options());
    let stop_once = "$real = $function:__exitmark_report; function __exitmark_report {
        $function:global:__exitmark_report = $real
        throw [Management.Automation.PipelineStoppedException]::new()
    }";
    for (command, code) in [("sh -c 'exit 3'", 3), ("Get-Item /nope", 1), ("'a'", 0)] {
        let outcome = shell.run(format!("{stop_once}; {command}")).unwrap();
        assert_eq!(outcome.status().code(), Some(code), "{outcome:?}");
        assert_eq!(shell.run("'next'").unwrap().text(), "next\n");
    }
}

#[test]
#[ignore = "needs pwsh"]
fn a_strict_profile_is_no_obstacle() {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("powershell");
    std::fs::create_dir(&folder).unwrap();
    let profile = "$ErrorActionPreference = 'Stop'; Set-StrictMode -Version Latest";
    std::fs::write(folder.join("profile.ps1"), profile).unwrap();
    let program = as_set_up("pwsh").env("XDG_CONFIG_HOME", home.path());
    let shell = open(Transport::pty(program), options());
    assert_eq!(say(&shell, "\"$ErrorActionPreference\""), "Stop\n");
    for (command, code) in [
        ("Get-Item /nope; 'no'", 1),
        ("sh -c 'exit 3'", 3),
        ("'a'", 0),
    ] {
        assert_eq!(shell.run(command).unwrap().status().code(), Some(code));
    }
}
