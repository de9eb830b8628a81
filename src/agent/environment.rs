//! Prepares a shell for a model. MCP clients start their servers with almost no environment, so the
//! locale, `TERM` and `PATH` that a person's terminal would have must be supplied here.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::wrap::Dialect;
use crate::{Command, Options, Program, Shell, Transport};

/// The terminal is wide enough for most tables, and small enough for its screen to fit an answer.
pub(super) const SIZE: (u16, u16) = (160, 40);
/// The terminal that [`Screen`](crate::screen::Screen) and the named keys imitate.
const TERM: &str = "xterm-256color";
const UTF8_LOCALE: &str = if cfg!(target_os = "macos") {
    "en_US.UTF-8"
} else {
    "C.UTF-8"
};
/// How long the user's start-up files get to set `PATH`.
const STARTUP_TIME: Duration = Duration::from_secs(10);

/// Gives a local program its terminal size and environment. What the caller has set on it stays.
pub(super) fn prepare(transport: Transport) -> Transport {
    let mut transport = transport.size(SIZE.0, SIZE.1);
    if let Some(program) = transport.program() {
        let mut defaults = Program::new("").env("TERM", TERM);
        // These would describe the terminal of whoever started this process.
        defaults = defaults.env_remove("COLUMNS").env_remove("LINES");
        let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
        if !["LC_ALL", "LC_CTYPE", "LANG"].into_iter().any(is_set) {
            defaults = defaults.env("LANG", UTF8_LOCALE);
        }
        // The default shell reads no start-up files, so it lacks what they add.
        if cfg!(unix)
            && program.argv == Program::default_shell().argv
            && let Some(path) = users_path(program)
        {
            defaults = defaults.env("PATH", path);
        }
        program.env.splice(..0, defaults.env);
    }
    transport
}

/// The `PATH` that the user's own shell has after its start-up files, those for a login and those
/// for interactive use. Folders that only this process has, such as a virtual environment's, come first.
fn users_path(program: &Program) -> Option<OsString> {
    const ASK: &str = r#"export SHELL="${SHELL:-sh}" HISTFILE=
        "$SHELL" -l -c 'exec "$SHELL" -i -c "echo; echo exitmark-path; printenv PATH"'"#;
    let options = Options::new().interrupt_grace(Duration::from_millis(200));
    let shell = Shell::open(Transport::pipes(program.clone()), options).ok()?;
    let printed = shell
        .run(Command::new(ASK).timeout(STARTUP_TIME))
        .ok()?
        .text();
    let mut lines = printed.lines().skip_while(|line| *line != "exitmark-path");
    let users: Vec<PathBuf> = env::split_paths(lines.nth(1)?).collect();
    let own = env::var_os("PATH").unwrap_or_default();
    let own = env::split_paths(&own).filter(|it| it.is_absolute() && !users.contains(it));
    env::join_paths(own.chain(users.iter().cloned())).ok()
}

/// The first command of each shell, local or not. It sets a UTF-8 locale if there is none, and keeps
/// `ps` from cutting its lines at the terminal's width. It then changes to each of
/// `folders` in turn, and its status is that of the last `cd`.
pub(super) fn first_command(dialect: Dialect, folders: &[PathBuf]) -> Command {
    let setup = match dialect {
        Dialect::PowerShell => "",
        Dialect::Fish => {
            r#"test -n "$LC_ALL$LC_CTYPE$LANG"; or set -gx LANG C.UTF-8
            functions -q ps; or function ps; COLUMNS=100000 command ps $argv; end"#
        }
        Dialect::Bash | Dialect::Zsh | Dialect::Posix => {
            r#"[ -n "${LC_ALL-}${LC_CTYPE-}${LANG-}" ] || export LANG=C.UTF-8
            case $(command -v ps) in /*) eval 'ps() { env COLUMNS=100000 ps "$@"; }' ;; esac"#
        }
    };
    let mut text = setup.as_bytes().to_vec();
    for folder in folders {
        // A client's settings are JSON, in which nothing expands a tilde.
        let in_home = folder
            .strip_prefix("~")
            .map(|rest| Path::new(".").join(rest));
        text.extend(if in_home.is_ok() {
            &b"\ncd ~; cd "[..]
        } else {
            b"\ncd "
        });
        let folder = in_home.as_ref().unwrap_or(folder);
        text.extend(&*dialect.quote(folder.as_os_str().as_encoded_bytes()));
    }
    Command::new(text)
        .timeout(STARTUP_TIME)
        .interrupt_on_timeout(true)
}
