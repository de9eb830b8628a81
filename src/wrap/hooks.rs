//! What a shell does just before and after a command that takes keys, streams its input, or keeps
//! its stderr apart. The shell's side is in `hooks.sh`, `hooks.fish` and `hooks.ps1`.
//!
//! All of it goes into the same line as the command, so it costs no round trip.

use super::scope::Piped;
use super::{Dialect, Wrapper, code};

/// A line must stay under 1,000 bytes. This is what the hooks leave of that for the command's text, and
/// what is left if the line also starts a batch.
const LONGEST_WORD: usize = 460;
const LONGEST_WORD_OF_A_HEAD: usize = 160;

/// The hooks that one command needs. They have nothing to do with the shell's prompt hook.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Hooks {
    /// The keys that it leaves unread are dropped, so that the shell does not run them.
    pub(crate) drops_keys: bool,
    /// Its standard input is a named pipe that the helper fills.
    pub(crate) streams_input: bool,
    /// Its stderr is a named pipe that the helper empties into data markers.
    pub(crate) separates_stderr: bool,
    /// Its part in a batch.
    pub(crate) role: Role,
}

/// A command's part in a run of several.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Role {
    #[default]
    Alone,
    /// Others follow it. If their text was stored, it came in this many pieces.
    Head { pieces: usize },
    /// It was sent ahead, and shares the hooks of its head.
    Follower,
}

impl Hooks {
    pub(super) fn lengthens_line(self) -> bool {
        self.drops_keys || self.has_streams() || matches!(self.role, Role::Head { .. })
    }

    /// Whether a word of the command's text fits into a terminal's line beside these hooks.
    pub(super) fn leave_room_for(self, word: &str) -> bool {
        match self.role {
            Role::Head { .. } => word.len() <= LONGEST_WORD_OF_A_HEAD,
            _ => !self.lengthens_line() || word.len() <= LONGEST_WORD,
        }
    }

    pub(crate) fn has_streams(self) -> bool {
        self.streams_input || self.separates_stderr
    }

    pub(super) fn redirections(self, piped: Piped) -> String {
        let input = match self.streams_input {
            true => r#" <"$__exitmark_streams/input""#,
            false => "",
        };
        let output = match piped {
            _ if !self.separates_stderr => "",
            Piped::Stderr => r#" 2>"$__exitmark_streams/stderr""#,
            Piped::Stdout => r#" >"$__exitmark_streams/stderr""#,
            Piped::Both => r#" >"$__exitmark_streams/stderr" 2>&1"#,
        };
        [input, output].concat()
    }
}

impl Wrapper {
    /// Whether this shell can run hooks. A checked link reads its lines in its own way.
    pub(crate) fn has_hooks(&self) -> bool {
        !self.is_checked
    }

    /// The definitions of the hooks, for the set-up.
    pub(super) fn hook_functions(&self) -> String {
        let functions = self.has_hooks().then(self.syntax().hook_functions);
        functions.unwrap_or_default()
    }

    /// The template of a command's line, with its hooks around it.
    pub(super) fn with_hooks(&self, template: &str, number: u64, hooks: Hooks) -> String {
        let mut steps = Vec::new();
        match hooks.role {
            Role::Alone => {}
            Role::Head { pieces } => {
                steps.push(self.hook("open_batch", &[&self.shell, &number, &pieces]));
            }
            Role::Follower => return template.to_owned(),
        }
        if hooks.has_streams() {
            let streams = match (hooks.streams_input, hooks.separates_stderr) {
                (true, true) => "both",
                (true, false) => "input",
                (false, _) if hooks.role == Role::Alone => "stderr",
                (false, _) => "batch",
            };
            steps.push(self.hook("open_streams", &[&self.shell, &number, &streams]));
        }
        if hooks.drops_keys {
            steps.push(self.hook("expect_keys", &[&self.shell]));
        }
        steps.push(template.to_owned());
        if hooks.role != Role::Alone && self.stores_followers() {
            steps.push(self.evaluate_followers(number));
        }
        // After Ctrl-Z, zsh takes its terminal back only at the end of the line. So there the prompt
        // hook drops the unread keys. PowerShell uses its prompt hook too, because each character that is
        // added to its line costs a query to the terminal.
        if hooks.drops_keys && !matches!(self.dialect, Dialect::Zsh | Dialect::PowerShell) {
            steps.push(self.hook("drop_keys", &[]));
        }
        steps.join(";")
    }

    /// A call that is not traced, and whose status trips no errexit.
    pub(super) fn hook(&self, function: &str, arguments: &[&dyn std::fmt::Display]) -> String {
        let call = self.call(function, arguments, "");
        let [open, close] = self.syntax().whole;
        match self.dialect {
            Dialect::Fish | Dialect::PowerShell => call,
            Dialect::Bash | Dialect::Zsh | Dialect::Posix => {
                format!(r"{open}{call}&&\:{close} 2>/dev/null")
            }
        }
    }

    /// The lines that end the dropping of keys. The second is for a shell that dropped keys in a
    /// subshell, which PowerShell never does. With `erases`, a half-typed line is erased first.
    pub(crate) fn keep_keys(&self, erases: bool) -> Vec<u8> {
        // Anything before the function's name would be taken for keys.
        let template = match self.dialect {
            Dialect::Fish | Dialect::PowerShell => "CALL",
            Dialect::Bash | Dialect::Zsh | Dialect::Posix => r"CALL&&\:",
        };
        let mut line = Vec::new();
        let call = self.call("keep_keys", &[&self.token], "");
        self.push_line(&mut line, template, "CALL", &call);
        let erase = if erases { self.syntax().erase } else { "" };
        let count = match self.dialect {
            Dialect::PowerShell => 1,
            _ => 2,
        };
        [erase.as_bytes(), &line.repeat(count)].concat()
    }

    /// The line that starts the helper's link reader.
    #[cfg(feature = "blocking")]
    pub(crate) fn read_link(&self) -> Vec<u8> {
        let mut line = Vec::new();
        self.push_line(&mut line, "CALL", "CALL", &self.hook("read_link", &[]));
        line
    }
}

/// The functions for bash and zsh.
pub(super) fn bash_functions() -> String {
    code(include_str!("hooks.sh")) + &code(include_str!("batch.sh"))
}

/// The same functions for a shell that has no `builtin`.
pub(super) fn posix_functions() -> String {
    (bash_functions().replace(r"\builtin return", r"\return")).replace(r"\builtin ", r"\command ")
}

pub(super) fn fish_functions() -> String {
    code(include_str!("hooks.fish"))
}

pub(super) fn powershell_functions() -> String {
    code(include_str!("hooks.ps1"))
}
