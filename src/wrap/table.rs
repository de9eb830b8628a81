//! Describes each dialect as data: the lines that are typed into it, its quoting and its quirks. The
//! shell code that these lines call is in the scripts beside this file. `docs/dialects.md` says what a
//! dialect must provide.
//!
//! The typed lines have few blanks on purpose. A line editor with plug-ins takes up to a millisecond
//! for each byte, expands the word before a blank, and doubles a blank after a bracket.

use super::hooks;
use super::quirks::{Quirks, SendsQueries};
use super::quote::Quoting;
use super::scope::ScopeSyntax;

/// One dialect's templates. `NAME`, `TEXT`, `CALL`, `INPUT`, `MARKER` and `COUNT` are placeholders.
#[cfg_attr(not(feature = "blocking"), expect(dead_code))]
pub(super) struct Syntax {
    /// The name that the shell gives in its answer to the probe.
    pub(super) name: &'static str,
    pub(super) programs: &'static [&'static str],
    pub(super) script: &'static str,
    pub(super) quoting: Quoting,
    /// Sets a global variable, within the script.
    pub(super) assign: &'static str,
    /// Three lines that store the first piece of the script, append a later piece, and run the whole.
    pub(super) load: [&'static str; 3],
    /// Prints a marker, and then reads and runs the `load` lines. If the machine has no `head`, they
    /// reach the prompt and work there too. A blank line comes first, to absorb a terminal's late
    /// answer to the line editor. Like all our lines it holds `__exitmark`, by which the history
    /// filters know it.
    pub(super) loader: &'static str,
    /// Two lines that report how many of the second line's leading tildes have survived. Each ssh on the
    /// way drops one.
    pub(super) count_tildes: &'static str,
    /// Code that must run after the script, outside any `eval`.
    pub(super) after_load: &'static str,
    /// Goes before the script, and makes Ctrl-C drop input that has not been read.
    pub(super) drop_unread: &'static str,
    /// Goes before each unquoted argument, so that no global alias or abbreviation replaces it.
    pub(super) literal: &'static str,
    /// Calls a function without tripping errexit. It has no bracket, which an interrupt could leave
    /// open.
    pub(super) call: &'static str,
    /// Runs a command on a terminal. `eval` is at top level, where `typeset` and `set --` last.
    pub(super) run: &'static str,
    /// A faster `run` that calls `go`, for a short command that holds none of these words. On pipes
    /// such a command calls `go` too, in the line of `run_piped`.
    pub(super) run_plain: Option<(&'static str, &'static [&'static str])>,
    /// Runs a command on pipes.
    pub(super) run_piped: Option<&'static str>,
    /// A line that follows `run_piped`, for a shell that drops the rest of a line at SIGINT and runs no
    /// hook.
    pub(super) end_piped: Option<&'static str>,
    /// Goes around the line that runs a command, so that none of it runs if a link cuts it short.
    pub(super) whole: [&'static str; 2],
    /// A command that does nothing and succeeds.
    pub(super) nothing: &'static str,
    /// Goes around a folder, to go there without tripping errexit.
    pub(super) change_folder: [&'static str; 2],
    pub(super) scope: ScopeSyntax,
    /// Calls `close` untraced. A redirection around the call would keep the shell's old output open.
    pub(super) close: &'static str,
    /// Commands that end the shell, each firmer than the last.
    pub(super) leave: &'static [&'static str],
    /// Erases half-typed input. On a terminal that was left in raw mode it becomes a harmless
    /// assignment.
    pub(super) erase: &'static str,
    /// Whether `fetch.sh` and `checked.sh` work in this shell, so that it can use a checked link.
    pub(super) supports_checked_link: bool,
    /// Gives the shell code of the hooks that `hooks.rs` puts around a command.
    pub(super) hook_functions: fn() -> String,
    /// Evaluates the stored commands of a batch. Without it, they are sent one by one.
    pub(super) evaluate_batch: Option<&'static str>,
    pub(super) quirks: Quirks,
    pub(super) enter: u8,
    /// Keys that make a shell at its prompt run the prompt hook again.
    pub(super) nudge: &'static [u8],
    /// Better keys for that, once the shell has shown its prompt. Any earlier, a `read` could take them
    /// for its answer.
    pub(super) nudge_after_prompt: Option<&'static [u8]>,
}

pub(super) const POSIX: Syntax = Syntax {
    name: "sh",
    programs: &["sh", "dash", "ash", "busybox", "ksh", "ksh93", "mksh"],
    script: include_str!("posix.sh"),
    quoting: Quoting::Printf,
    assign: "NAME=TEXT",
    load: [
        "__exitmark_setup=TEXT",
        "__exitmark_setup=$__exitmark_setup''TEXT",
        r#"\eval "$(\command printf %b "$__exitmark_setup")""#,
    ],
    loader: r##"__exitmark=;\command printf 'MARKER';\eval "#$(\command head -n COUNT)""##,
    count_tildes: " __exitmark='\nTEXT';\\command \\printf 'MARKER' \"${__exitmark#?}\"\n",
    after_load: "",
    drop_unread: r" /bin/sh '-c' 'stty -noflsh' 2>/dev/null||\:;",
    literal: "",
    call: r"CALL 2>/dev/null && \:",
    run: r#"{ CALL && \:; \set +xv; } 2>/dev/null; \command eval "${__exitmark_code-}"INPUT; { __exitmark_end && \:; } 2>/dev/null"#,
    run_plain: None,
    run_piped: Some(
        r#"{ CALL && \:; \set +xv; } 2>/dev/null; { \command eval "${__exitmark_code-}"; }INPUT 7>&- 8>&-; { __exitmark_end && \:; } 2>/dev/null"#,
    ),
    end_piped: None,
    whole: ["{ ", ";}"],
    nothing: ":",
    change_folder: [r"\command cd ", r" || \:"],
    scope: ScopeSyntax {
        around: [
            "{ __exitmark_last=$?; ",
            r#"__exitmark_resume "$__exitmark_last" && \:; } 3>&2 2>/dev/null; "#,
        ],
        cwd: [r"\command cd ", r" 2>&3 || \exit; "],
        here: "./",
        // A variable that was declared a number would evaluate its value.
        env: [
            r"\command unset 'NAME' 2>&3 && \export NAME=",
            r" || \exit; ",
        ],
        options: r"{ __exitmark_scope && \:; } 2>/dev/null; ",
        exit: "",
        to_session: r#" 1>&"$__exitmark_out""#,
    },
    close: r"{ \set +euxv;} 2>/dev/null;CALL",
    // A shell with stopped jobs refuses `exit`, unless that was its last command too.
    leave: &["exit", r"\exit; \exit", r"\kill -KILL $$"],
    erase: "__exitmark=\x15",
    supports_checked_link: true,
    hook_functions: hooks::posix_functions,
    evaluate_batch: Some(r#"\command eval "$(__exitmark_print "$__exitmark_batch")""#),
    quirks: Quirks {
        sends_queries: SendsQueries::Never,
        ends_pastes_at_enter: false,
        adds_256_to_signals: true,
        misreports_ctrl_z: true,
        needs_pastes: false,
        always_edits: false,
        prompt_characters: None,
    },
    enter: b'\n',
    nudge: b"\x03",
    nudge_after_prompt: None,
};

// A `&&` or `||` after `builtin eval` keeps its own status from tripping errexit, but leaves errexit on
// inside. After a plain `eval` it would not. The offset of a substring is arithmetic, which lets one
// expansion also restart the line numbers or clear the variable.
pub(super) const BASH: Syntax = Syntax {
    name: "bash",
    programs: &["bash"],
    script: include_str!("bash.sh"),
    quoting: Quoting::AnsiC,
    load: [
        "__exitmark_setup=TEXT",
        "__exitmark_setup+=TEXT",
        r#"\command eval "$__exitmark_setup""#,
    ],
    // Within `eval`, switching the line editor makes bash read on from the terminal in there.
    after_load: r";[[ -z ${__exitmark_unwatched-} ]]||\command set +o emacs +o vi",
    run: r#"CALL&&\:;\builtin eval -- "${__exitmark_code:LINENO=0}"INPUT&&{ \:;} 2>&-;{ __exitmark_end&&\:;} 2>&-"#,
    run_plain: Some((
        r#"CALL;\builtin eval "${__exitmark_code:__exitmark_code=0}"||{ __exitmark_end&&\:;} 2>&-"#,
        &[
            "$_",
            "${_",
            "PIPESTATUS",
            "LINENO",
            "PROMPT_COMMAND",
            "builtin",
            "exit",
        ],
    )),
    run_piped: Some(
        r#"{ CALL&&\:;} 2>&-;{ \builtin eval -- "${__exitmark_code:LINENO=0}"&&{ \:;} 2>&-;}INPUT 76<&"${__exitmark_stdin:--}" 77>&- 78>&-;{ __exitmark_end&&\:;} 2>&-"#,
    ),
    end_piped: Some(r"{ __exitmark_end&&\:;} 2>&-"),
    change_folder: [r"\builtin cd ", r" || \:"],
    // The traps are listed here, because a function would not see the user's ERR trap.
    scope: ScopeSyntax {
        options: r#"{ __exitmark_scope "$?" "$(\builtin trap -p ERR; \builtin printf '\037'; \builtin trap -p EXIT)" "$_" && \:; } 2>/dev/null; "#,
        ..POSIX.scope
    },
    hook_functions: hooks::bash_functions,
    evaluate_batch: Some(r#"\builtin 'eval' "$__exitmark_batch""#),
    quirks: Quirks {
        sends_queries: SendsQueries::Never,
        ends_pastes_at_enter: true,
        adds_256_to_signals: false,
        misreports_ctrl_z: false,
        needs_pastes: false,
        always_edits: false,
        prompt_characters: None,
    },
    ..POSIX
};

// An `always` block also runs after an interrupt or an error, and before the prompt prints anything.
pub(super) const ZSH: Syntax = Syntax {
    name: "zsh",
    programs: &["zsh"],
    script: include_str!("zsh.zsh"),
    load: [
        BASH.load[0],
        BASH.load[1],
        // The user's options and aliases must not affect how our functions are parsed. The EXIT trap is
        // set outside the anonymous function, since it would end with that.
        r#"(){;\emulate '-L' 'zsh' '+o' 'aliases';\eval "$__exitmark_setup";};((!${#__exitmark_relayed}))||\builtin 'trap' '{;\builtin "set" "+x" "--" $?;__exitmark_exit $1;} 2>/dev/null' 'EXIT';__exitmark_start"#,
    ],
    loader: r##"__exitmark=;\command \printf 'MARKER';\eval "#$(\command \head '-nCOUNT')""##,
    after_load: "",
    literal: "\\",
    call: r"nocorrect CALL 2>/dev/null&&\:",
    run: r#"{;nocorrect CALL&&\:;\builtin 'set' '+xv';} 2>/dev/null;{;\builtin 'eval' "${__exitmark_code-}"INPUT;} always {;{;__exitmark_end||\:;} 2>/dev/null;};{;__exitmark_tell&&\:;} 2>/dev/null"#,
    run_plain: None,
    run_piped: Some(
        r#"{ CALL && \:; \builtin 'set' '+xv'; } 2>/dev/null; { __exitmark_once=1; \builtin 'eval' "${__exitmark_code-}"INPUT; { __exitmark_leave; } 2>/dev/null; } always { { __exitmark_end || \:; } 2>/dev/null; }"#,
    ),
    end_piped: None,
    whole: ["{;", ";}"],
    close: r"{;\builtin 'set' '+euxv';} 2>/dev/null;nocorrect CALL",
    scope: ScopeSyntax {
        cwd: [r"\builtin 'cd' '-q' ", POSIX.scope.cwd[1]],
        env: [
            r"\builtin 'unset' 'NAME' 2>&3 && \export NAME=",
            POSIX.scope.env[1],
        ],
        ..POSIX.scope
    },
    supports_checked_link: false,
    quirks: Quirks {
        needs_pastes: true,
        ..BASH.quirks
    },
    // Without its line editor, zsh notices Ctrl-C only at the end of the line.
    nudge_after_prompt: Some(b"\x03\n"),
    ..BASH
};

// Words are quoted, since fish expands no abbreviation in a quoted word, and a quoted keyword still
// works.
pub(super) const FISH: Syntax = Syntax {
    name: "fish",
    programs: &["fish"],
    script: include_str!("fish.fish"),
    quoting: Quoting::Fish,
    assign: "set -g NAME TEXT",
    load: [
        "'set' '-g' __exitmark_setup TEXT",
        r#"'set' '-g' __exitmark_setup "$__exitmark_setup"TEXT"#,
        "'eval' $__exitmark_setup",
    ],
    loader: r"'builtin' printf 'MARKER' $__exitmark;'eval' ('command' 'head' '-nCOUNT')';'",
    count_tildes: " 'builtin' printf 'MARKER' $__exitmark ('string' 'trim' '-c' \\n'; ' '\nTEXT')\n",
    after_load: "",
    drop_unread: " /bin/sh '-c' 'stty -noflsh' 2>/dev/null;",
    literal: "''",
    call: "CALL",
    run: "CALL;'eval' $__exitmark_code (__exitmark_spent)INPUT;__exitmark_end",
    run_plain: None,
    run_piped: None,
    end_piped: None,
    whole: ["'begin';", ";'end'"],
    nothing: "true",
    change_folder: ["builtin cd ", ""],
    scope: ScopeSyntax {
        around: ["", ""],
        cwd: ["builtin cd ", "; or exit; "],
        here: "./",
        env: ["set -gx NAME ", "; or exit; "],
        options: "",
        exit: "",
        to_session: "",
    },
    close: "CALL",
    leave: &["exit", "exit", "command kill -KILL $fish_pid"],
    erase: "\x15",
    supports_checked_link: false,
    hook_functions: hooks::fish_functions,
    evaluate_batch: None,
    quirks: Quirks {
        sends_queries: SendsQueries::AtItsPrompt,
        ends_pastes_at_enter: false,
        adds_256_to_signals: false,
        misreports_ctrl_z: true,
        needs_pastes: false,
        always_edits: true,
        // Before each prompt, fish prints a sign for a missing line feed, which it then overwrites.
        prompt_characters: Some("⏎~ \r"),
    },
    enter: b'\n',
    nudge: b"\x1e",
    nudge_after_prompt: None,
};

// Without `Out-Default`, a table would be printed after the end marker. The loop takes a stray
// `break`, which would drop the line as Ctrl-C does.
pub(super) const POWERSHELL: Syntax = Syntax {
    name: "pwsh",
    programs: &["pwsh"],
    script: include_str!("powershell.ps1"),
    quoting: Quoting::Percent,
    assign: "$global:NAME = TEXT",
    load: [
        "$global:__exitmark_setup = TEXT",
        "$global:__exitmark_setup += TEXT",
        "Invoke-Expression ([uri]::UnescapeDataString($__exitmark_setup))",
    ],
    // PSReadLine saves no line that holds the word "secret".
    loader: "[Console]::Write([regex]::Unescape('MARKER'));(1..COUNT|%{[Console]::ReadLine()})|Invoke-Expression #secret",
    // It evaluates each line of the set-up by itself, so no string can span two.
    count_tildes: "",
    after_load: "",
    // PowerShell manages the terminal's modes itself.
    drop_unread: "",
    literal: "",
    call: "CALL",
    run: "CALL; do { . $__exitmark_code | Out-Default } until (1); __exitmark_end",
    run_plain: None,
    run_piped: None,
    end_piped: None,
    whole: [". { ", " }"],
    nothing: "$null = 0",
    change_folder: ["Set-Location -LiteralPath ", ""],
    scope: ScopeSyntax {
        around: ["", ""],
        cwd: ["Set-Location -ErrorAction Stop -LiteralPath ", "; "],
        here: "",
        env: ["$env:NAME = ", "; "],
        options: "",
        // A child `pwsh` would exit with 1 for any failure. After unfinished text, the `;` is a syntax
        // error.
        exit: "\n\n;if (!$?) { exit ($LASTEXITCODE -and !$Error.Count) ? $LASTEXITCODE : 1 }",
        to_session: "",
    },
    close: "CALL",
    leave: &["exit", "[Environment]::Exit(1)"],
    erase: "\x15",
    supports_checked_link: false,
    hook_functions: hooks::powershell_functions,
    evaluate_batch: None,
    quirks: Quirks {
        sends_queries: SendsQueries::Always,
        ends_pastes_at_enter: false,
        adds_256_to_signals: false,
        misreports_ctrl_z: false,
        needs_pastes: false,
        always_edits: false,
        prompt_characters: Some("> "),
    },
    enter: b'\r',
    nudge: b"\x03",
    nudge_after_prompt: None,
};
