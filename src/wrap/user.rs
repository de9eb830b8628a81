//! Runs a command or a transfer as another user. `user.sh` finds the way on the shell's machine.

use super::{Dialect, WrapError, code};

pub(crate) fn script() -> String {
    code(include_str!("user.sh"))
}

/// Refuses a name that `sudo` or `su` could take for an option or for a number.
pub(crate) fn check_name(name: &str) -> Result<(), WrapError> {
    match name.is_empty() || name.starts_with(['-', '#']) || name.contains(char::is_control) {
        true => Err(WrapError::User(name.to_owned())),
        false => Ok(()),
    }
}

/// A command that runs `text` as `user`, in a new shell of this dialect. The exported variables with
/// these `names` reach it.
pub(super) fn command(dialect: Dialect, user: &str, names: &[&str], text: &[u8]) -> Vec<u8> {
    let (script, names) = (script(), names.join(","));
    // As with `sh -c`, no start-up file is read.
    let shell: &[&str] = match dialect {
        Dialect::Bash => &["bash"],
        Dialect::Zsh => &["zsh", "-f"],
        Dialect::Posix => &["/bin/sh"],
        Dialect::Fish => &["fish", "--no-config"],
        Dialect::PowerShell => &["pwsh", "-NoProfile"],
    };
    // The blank keeps a text that starts with a dash from being taken for an option.
    let text = [b" ", text].concat();
    let words = [&["-c", &script, "sh", user, &names], shell, &["-c"]].concat();
    let mut command = b"/bin/sh".to_vec();
    for word in words.into_iter().map(str::as_bytes).chain([&text[..]]) {
        command.push(b' ');
        command.extend(dialect.quote(word));
    }
    command
}
