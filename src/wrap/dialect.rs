//! What differs between shells in the lines that are typed. The shell code is in the files beside
//! this one.

use std::fmt;

use super::quote::Quoting;

/// A family of shells that share one wrapper.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// bash.
    Bash,
    /// zsh.
    Zsh,
    /// dash, busybox ash, ksh93, mksh and other POSIX shells.
    Posix,
    /// fish, on a terminal.
    Fish,
    /// PowerShell 7, on a terminal.
    PowerShell,
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.syntax().name)
    }
}

/// A dialect's typed lines. `NAME`, `TEXT` and `CALL` stand for what is filled in.
pub(super) struct Syntax {
    pub(super) name: &'static str,
    pub(super) script: &'static str,
    pub(super) quoting: Quoting,
    /// Sets a global variable, within the script.
    pub(super) assign: &'static str,
    /// Types the first piece of the script, types a later piece, and runs the whole.
    pub(super) load: [&'static str; 3],
    /// Goes before each bare argument of a call.
    pub(super) literal: &'static str,
    /// Calls a function without tripping errexit, and with no bracket for an interrupt to cut.
    pub(super) call: &'static str,
    /// Runs a command on a terminal. `eval` is at top level, where `typeset` and `set --` last.
    pub(super) run: &'static str,
    /// A quicker `run`, for a command of one piece that needs no special care.
    pub(super) run_plain: Option<&'static str>,
    /// Runs a command on pipes: with no input, and in a block for SIGINT to break out of.
    pub(super) run_piped: Option<&'static str>,
    /// Goes around the line that runs a command, so that none of it runs if a link cuts it short.
    pub(super) whole: [&'static str; 2],
    /// A command that does nothing and succeeds.
    pub(super) nothing: &'static str,
    /// Commands that end the shell, each firmer than the last.
    pub(super) leave: &'static [&'static str],
    /// Erases half-typed input. Before a call on a terminal left in raw mode, it is an assignment.
    pub(super) erase: &'static str,
    pub(super) enter: u8,
    /// Keys that make a shell at its prompt run the prompt hook again.
    pub(super) nudge: &'static [u8],
    /// Better keys for that, once the shell has shown its prompt. A `read` would take them for its answer.
    pub(super) nudge_after_prompt: Option<&'static [u8]>,
}

const POSIX: Syntax = Syntax {
    name: "sh",
    script: include_str!("posix.sh"),
    quoting: Quoting::Printf,
    assign: "NAME=TEXT",
    load: [
        "__exitmark_setup=TEXT",
        "__exitmark_setup=$__exitmark_setup''TEXT",
        r#"\eval "$(\command printf %b "$__exitmark_setup")""#,
    ],
    literal: "",
    call: r"CALL 2>/dev/null && \:",
    run: r#"{ CALL && \:; \set +xv; } 2>/dev/null; \command eval "${__exitmark_code-}"; { __exitmark_end && \:; } 2>/dev/null"#,
    run_plain: None,
    run_piped: Some(
        r#"{ CALL && \:; \set +xv; } 2>/dev/null; for __exitmark_once in 1; do \command eval "${__exitmark_code-}"; done </dev/null 7>&- 8>&-; { __exitmark_end && \:; } 2>/dev/null"#,
    ),
    whole: ["{ ", ";}"],
    nothing: ":",
    // A shell with jobs refuses `exit`, unless that was its last command too.
    leave: &["exit", r"\exit; \exit", r"\kill -KILL $$"],
    erase: "__exitmark=\x15",
    enter: b'\n',
    nudge: b"\x03",
    nudge_after_prompt: None,
};

// After `builtin eval`, unlike `eval`, `&&` spares eval's own status but leaves errexit on inside.
const BASH: Syntax = Syntax {
    name: "bash",
    script: include_str!("bash.sh"),
    quoting: Quoting::AnsiC,
    load: [
        "__exitmark_setup=TEXT",
        "__exitmark_setup+=TEXT",
        // Within `eval`, switching the line editor makes bash read on from the terminal in there.
        r#"\builtin eval "$__exitmark_setup"; [[ -z $__exitmark_unwatched ]] || \builtin set +o emacs +o vi"#,
    ],
    run: r#"CALL;\builtin eval -- "${__exitmark_code-}"&&{ \:;} 2>&-;{ __exitmark_end&&\:;} 2>&-"#,
    run_plain: Some(
        r#"CALL;\builtin eval "$__exitmark_code"&&{ __exitmark_ok;} 2>&-||{ __exitmark_end&&\:;} 2>&-"#,
    ),
    run_piped: Some(
        r#"CALL;for __exitmark_once in 1;do \builtin eval -- "${__exitmark_code-}"&&{ \:;} 2>&-;done </dev/null 77>&- 78>&-;{ __exitmark_end&&\:;} 2>/dev/null"#,
    ),
    ..POSIX
};

// `always` also runs after an interrupt or an error, and before the prompt's own output.
const ZSH: Syntax = Syntax {
    name: "zsh",
    script: include_str!("zsh.zsh"),
    load: [
        BASH.load[0],
        BASH.load[1],
        // The user's options and aliases must not shape the functions. An EXIT trap would end with one.
        r#"() { \builtin emulate -L zsh +o aliases; \builtin eval "$__exitmark_setup"; }; [[ -z $__exitmark_relayed ]] || \builtin trap '{ \builtin set +x -- $?; __exitmark_exit $1; } 2>/dev/null' EXIT; __exitmark_start"#,
    ],
    // A global alias would replace it.
    literal: "\\",
    call: r"nocorrect CALL 2>/dev/null && \:",
    run: r#"{ nocorrect CALL && \:; \builtin set +xv; } 2>/dev/null; { \builtin 'eval' "${__exitmark_code-}"; } always { { __exitmark_end || \:; } 2>/dev/null; }"#,
    run_plain: None,
    run_piped: Some(
        r#"{ CALL && \:; \builtin set +xv; } 2>/dev/null; { __exitmark_once=1; \builtin eval "${__exitmark_code-}" </dev/null; { __exitmark_leave; } 2>/dev/null; } always { { __exitmark_end || \:; } 2>/dev/null; }"#,
    ),
    // Without its line editor, zsh notices Ctrl-C only at the end of the line.
    nudge_after_prompt: Some(b"\x03\n"),
    ..BASH
};

const FISH: Syntax = Syntax {
    name: "fish",
    script: include_str!("fish.fish"),
    quoting: Quoting::Fish,
    assign: "set -g NAME TEXT",
    load: [
        "set -g __exitmark_setup TEXT",
        r#"set -g __exitmark_setup "$__exitmark_setup"TEXT"#,
        "eval $__exitmark_setup",
    ],
    literal: "",
    call: "CALL",
    run: "CALL; eval $__exitmark_code; __exitmark_end",
    run_plain: None,
    run_piped: None,
    whole: ["begin; ", "; end"],
    nothing: "true",
    leave: &["exit", "exit", "command kill -KILL $fish_pid"],
    erase: "\x15",
    enter: b'\n',
    nudge: b"\x1e",
    nudge_after_prompt: None,
};

// Without `Out-Default`, a table would be printed after the end marker. The loop takes a stray
// `break`, which would drop the line as Ctrl-C does.
const POWERSHELL: Syntax = Syntax {
    name: "pwsh",
    script: include_str!("powershell.ps1"),
    quoting: Quoting::Percent,
    assign: "$global:NAME = TEXT",
    load: [
        "$global:__exitmark_setup = TEXT",
        "$global:__exitmark_setup += TEXT",
        "Invoke-Expression ([uri]::UnescapeDataString($__exitmark_setup))",
    ],
    literal: "",
    call: "CALL",
    run: "CALL; do { . $__exitmark_code | Out-Default } until (1); __exitmark_end",
    run_plain: None,
    run_piped: None,
    whole: [". { ", " }"],
    nothing: "$null = 0",
    leave: &["exit", "[Environment]::Exit(1)"],
    erase: "\x15",
    enter: b'\r',
    nudge: b"\x03",
    nudge_after_prompt: None,
};

impl Dialect {
    pub(super) const ALL: [Self; 5] = [
        Self::Bash,
        Self::Zsh,
        Self::Posix,
        Self::Fish,
        Self::PowerShell,
    ];

    pub(super) fn syntax(self) -> &'static Syntax {
        match self {
            Self::Bash => &BASH,
            Self::Zsh => &ZSH,
            Self::Posix => &POSIX,
            Self::Fish => &FISH,
            Self::PowerShell => &POWERSHELL,
        }
    }

    /// The dialect of the shell whose program has this path or name, if it is a known shell.
    pub(crate) fn of_program(program: &str) -> Option<Self> {
        let name = program.rsplit('/').next()?;
        Some(match name.trim_start_matches('-') {
            "bash" => Self::Bash,
            "zsh" => Self::Zsh,
            "sh" | "dash" | "ash" | "busybox" | "ksh" | "ksh93" | "mksh" => Self::Posix,
            "fish" => Self::Fish,
            "pwsh" => Self::PowerShell,
            _ => return None,
        })
    }

    pub(crate) fn nudge(self, has_prompted: bool) -> &'static [u8] {
        let syntax = self.syntax();
        match syntax.nudge_after_prompt {
            Some(keys) if has_prompted => keys,
            _ => syntax.nudge,
        }
    }

    /// Whether the shell reads commands one by one from a terminal only.
    #[cfg(feature = "pipes")]
    pub(crate) fn needs_terminal(self) -> bool {
        self.syntax().run_piped.is_none()
    }
}
