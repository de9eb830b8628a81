//! Shells as their users have set them up.

use std::time::Duration;

use exitmark::{Command, Program, Transport};

use crate::shells::{open, options, say};

const EVERY_SHELL: &[&str] = &[
    "alias test='echo ran >>~/log; false'",
    "test() { echo ran >>~/log; false; }",
    "readonly TMOUT=900 HISTFILE=/dev/null",
    "readonly PAGER=less GIT_PAGER=less",
    "readonly PS1='> ' PS2='> '",
];
const ZSH: &[&str] = &[
    "alias -g n='2>/dev/null' o=x s=x 1=x 0=x",
    "emulate sh",
    "emulate ksh",
    "setopt ignore_braces",
    "setopt local_options local_traps ksh_arrays rc_quotes warn_create_global no_unset",
];

fn start_up_files_change_nothing(name: &str) {
    let own = if name == "zsh" { ZSH } else { &[] };
    for rc in EVERY_SHELL.iter().chain(own) {
        let home = tempfile::tempdir().unwrap();
        for file in [".bashrc", ".zshrc", "env"] {
            std::fs::write(home.path().join(file), format!("{rc}\n")).unwrap();
        }
        let program = Program::from(if name == "ash" { "busybox ash" } else { name })
            .env("HOME", home.path())
            .env("ENV", home.path().join("env"));
        let shell = open(Transport::pty(program), options());
        let code = |command: Command| shell.run(command).unwrap().status().code();
        assert_eq!(code("sh -c 'exit 4'".into()), Some(4), "{rc}");
        assert_eq!(
            say(&shell, "echo $? <&2; ls ~/log 2>&- || :"),
            "4\n",
            "{rc}"
        );
        assert_eq!(code(Command::new("exit 5").subshell(true)), Some(5), "{rc}");
        let slow = Command::new("sleep 100").timeout(Duration::from_millis(500));
        assert_eq!(code(slow), Some(130), "{rc}");
        assert_eq!(code("exit 3".into()), Some(3), "{rc}");
    }
}
each_shell!(start_up_files_change_nothing: bash zsh dash ash ksh mksh);
