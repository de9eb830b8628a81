# shellcheck shell=bash disable=SC2016,SC2034,SC2124,SC2154,SC2178,SC2209,SC2059,SC2319,SC2064,SC2317
# The wrapper for bash 3.2 and later. The session loads it once, and then types a short line for each
# command. That line calls `run`, which prints the begin marker and prepares the command's code. It
# evaluates the code, and calls `end`, which prints the status. If bash drops the line, as it does at
# Ctrl-C, the prompt hook prints the status instead. A short, plain command starts with the faster `go`,
# and its success is reported by `keep` on a terminal and by `succeed` on pipes.
#
# docs/dialects.md says what each function must do, and lists the variables that all dialects share.
# `\builtin` gets past the user's aliases and functions, and a local FUNCNEST past their limit on nesting.
#
# Its own variables, each after __exitmark_:
#   version      major * 100 + minor
#   declared     before 4.4: how PROMPT_COMMAND was declared at the start
#   hook         the text that PROMPT_COMMAND runs
#   prompts      when nobody watches: a prompt that shows only while a command's end is unreported
#   lean         set while the fast paths may be used
#   plain quiet usual  the state that the fast path of `go`, `keep` and `end` needs, or empty to turn it off
#   between      what `keep` leaves of the hook between commands: all of it if prompts are announced
#   begin        the printf format of a begin marker
#   success      the printf format of an end marker with status 0
#   note         the line that follows a command's own, to call `keep`
#   statuses     the last command's PIPESTATUS. It is no array: SIGINT within `name=(…)` can end bash
#   stdin        on pipes, what descriptor 76 copies: 0, or - for nothing
#   exits        `only` if the command is a bare `exit`, `names` if it holds that word
#   shell_traps  the shell's ERR and EXIT traps, as they were before a command with scoped options
#   process      the process in which that command runs
#   stand_ins    set while functions of ours stand in for `exit` and `trap`
#   err_action exit_action  the code of the ERR and EXIT traps that the command has set
#   action       the result of `action_of`
#   failed       the status for which the ERR trap runs
#   is_fatal     set if errexit would have ended the shell at that failure
#   aborted      the status of a command that `abort` has ended, since bash's own $? is then 1
#   carried      during a request of the session's own: the statuses and $_ of the user's last command
#   trapped      $? as the INT trap found it, which may run while `last` is in use
#   interrupted  the simple command after which the INT trap ran
#   unsure       bash 3.2: set while a status of 0 would stand for a syntax error

# write DESCRIPTOR FIELDS AFTER: prints one marker to one descriptor.
__exitmark_write() {
    \builtin local tries=0
    until \builtin printf "$__exitmark_open%s$__exitmark_stop$3" "$2" >&"$1"; do
        # `exec </dev/tty` leaves descriptor 0 for reading only.
        [[ $__exitmark_link != terminal ]] || {
            \builtin printf "$__exitmark_open%s$__exitmark_stop$3" "$2" >/dev/tty
            \builtin return
        }
        # A program may have left a pipe non-blocking, and full.
        ((++tries < 1200)) && \builtin : >&"$1" && \command -p sleep 0.05 || \builtin return 0
    done
}

# say FIELDS [AFTER]: prints a marker, on stderr too if the session reads that apart.
__exitmark_say() {
    \builtin local FUNCNEST=
    [[ -z $__exitmark_err ]] || __exitmark_write "$__exitmark_err" "$1" "${2-}"
    __exitmark_write "$__exitmark_out" "$1" "${2-}"
} 2>&-

# is_unfit NUMBER: succeeds if something keeps the wrapper from working, and prints a marker with the cause.
__exitmark_is_unfit() {
    if [[ $- == *r* ]]; then
        \command set -- "$1" 'it is a restricted shell'
    elif \declare -F builtin >/dev/null; then
        \command set -- "$1" 'it has a function named builtin'
    fi
    [[ -n ${2-} ]] && \command printf "$__exitmark_open%s;F;?;%s$__exitmark_stop" "$1" "$2"
}

# Sets `dir` to the current folder, escaped for a marker.
__exitmark_escape_folder() {
    \builtin local LC_ALL=C rest="${PWD-}" char
    __exitmark_pwd=$rest __exitmark_dir=
    ((${#rest} <= 4096)) || \builtin return 0
    while [[ $rest == *[[:cntrl:]%\;]* ]]; do
        char=${rest::1} rest=${rest:1}
        [[ $char != [[:cntrl:]%\;] ]] || \builtin printf -v char %%%02x "'$char"
        __exitmark_dir+=$char
    done
    __exitmark_dir+=$rest
}

# Turns off the options that would show or export the wrapper, until the command starts.
__exitmark_pause_tracing() {
    __exitmark_options+=${-//[^xva]/} __exitmark_plain=''
    \builtin set +xva
}

# resume STATUS ARGUMENT: the first step of a command's code. The call gives $? and $_ the values that the
# last command left.
__exitmark_resume() {
    \builtin local options="$__exitmark_options"
    __exitmark_options=''
    \builtin unset __exitmark_code __exitmark_text
    [[ -z $__exitmark_input ]] || __exitmark_unlink
    [[ -z $options ]] || \builtin set "-$options"
    \builtin return "$1"
}

# add NUMBER INDEX TEXT: stores one piece of a command that is too long for one line.
__exitmark_add() {
    \builtin set -- "$@" "$?"
    __exitmark_pause_tracing
    [[ $2 != 0 ]] || __exitmark_long='' __exitmark_pieces=$1.0
    [[ $__exitmark_pieces != "$1.$2" ]] || __exitmark_long+=$3 __exitmark_pieces=$1.$(($2 + 1))
    \builtin return "$4"
}

# take NUMBER RECEIPT KIND: reads a long command or a command's input through receive.sh.
__exitmark_take() {
    # In the C locale, bash need not decode the text each time that it looks at it.
    \builtin local last="$?" FUNCNEST='' failed=0 LC_ALL=C
    __exitmark_pause_tracing
    # A cancelled command's input may still be there.
    [[ $3 != input || -z $__exitmark_input ]] || __exitmark_unlink
    # The dot keeps trailing line feeds.
    __exitmark_long=$(/bin/sh -c "$__exitmark_receiver" sh "$__exitmark_open$1;S;?;$__exitmark_stop" \
        "$3" 2>&"$__exitmark_out" && \builtin echo .) || failed=$?
    __exitmark_long=${__exitmark_long%.} __exitmark_pieces=''
    [[ $failed/$3 != 0/text ]] || __exitmark_pieces=$1.taken
    [[ $3 != input ]] || __exitmark_input=$__exitmark_long
    __exitmark_say "$2;S;$failed;"
    \builtin return "$last"
}

# Removes the file that holds a command's input.
__exitmark_unlink() {
    \builtin local last="$?"
    # Ctrl-C may end `rm`, and the end of the command then tries again.
    ! \command -p rm -f -- "$__exitmark_input" || __exitmark_input=''
    \builtin return "$last"
}

# scope STATUS TRAPS ARGUMENT: the first step of a command with scoped options. It makes whatever would
# end the shell end only the command. TRAPS lists the shell's ERR and EXIT traps.
__exitmark_scope() {
    __exitmark_scoped=:$SHELLOPTS: __exitmark_shell_traps=$2 __exitmark_process=$BASH_SUBSHELL/${BASHPID-}
    __exitmark_err_action='' __exitmark_exit_action='' __exitmark_stand_ins=''
    __exitmark_set_traps
    # Functions must inherit the ERR trap.
    \builtin set -E
    # POSIX mode forbids functions with these names, and the user's own functions are left alone.
    if [[ ! -o posix && $(\builtin declare -f exit || \builtin echo __exitmark_) == *__exitmark_* ]] &&
        ! \builtin declare -F trap >/dev/null; then
        # Stderr waits on descriptor 75, so that `set -x` does not show their insides.
        function exit { __exitmark_exit_builtin "$?" "$@"; } 75>&2 2>/dev/null
        function trap { __exitmark_trap_builtin "$@"; } 75>&2 2>/dev/null
        # Without the trace attribute, a function cannot change its caller's DEBUG and RETURN traps.
        \builtin declare -ft trap __exitmark_trap_builtin
        # Under `set -a` a child bash would inherit them, without the functions that they call.
        \builtin export -fn exit trap
        __exitmark_stand_ins=1
    fi
    \builtin return "$1"
}

# Bash runs the ERR trap just before errexit ends the shell. At an error of its own, such as an unset
# variable, it runs only the EXIT trap, but from within the command. Both can still drop the line.
__exitmark_set_traps() {
    \builtin trap 'if { __exitmark_on_error "$?"; } 2>/dev/null; then { __exitmark_return "$__exitmark_failed" && \:; } 2>/dev/null; \builtin eval -- "$__exitmark_err_action"; fi; { __exitmark_after_error; } 75>&2 2>/dev/null' ERR
    \builtin trap '{ __exitmark_on_exit "$?" "$BASH_COMMAND"; } 75>&2 2>/dev/null' EXIT
}

# return STATUS: sets $?.
__exitmark_return() {
    \builtin return "$1"
}

# Whether this is the shell that runs the scoped command, and not one of its subshells.
__exitmark_is_in_scope() {
    [[ -n $__exitmark_scoped && $__exitmark_process == "$BASH_SUBSHELL/${BASHPID-}" ]]
}

# on_error STATUS: notes a failure, and succeeds if the command's own ERR trap is to run for it.
__exitmark_on_error() {
    __exitmark_failed=$1 __exitmark_is_fatal=''
    if [[ $- == *e* ]] && __exitmark_is_in_scope; then
        \builtin set +e
        __exitmark_is_fatal=1
    fi
    [[ -n $__exitmark_err_action ]] || \builtin return 1
    # We have turned `set -E` on, so a harmless failure in a function or subshell must not count.
    [[ -n $__exitmark_is_fatal || $- == *e* ]] || { ((${#FUNCNAME[@]} == 1)) && __exitmark_is_in_scope; }
}

# Ends the command, if errexit would have ended the shell.
__exitmark_after_error() {
    [[ -z $__exitmark_is_fatal ]] || __exitmark_abort "$__exitmark_failed"
}

# on_exit STATUS COMMAND: ends only the command if bash has met an error of its own. After a fatal signal,
# or once bash has left the command, it is too late for that, so the shell's own EXIT trap runs.
__exitmark_on_exit() {
    [[ $- != *e* || $1 == 0 || $1 -gt 127 || $2 == *__exitmark_code* ]] || __exitmark_abort "$1"
    __exitmark_run_exit_action "$1" 2>&75
    __exitmark_action_of "${__exitmark_shell_traps#*$'\037'}"
    __exitmark_return "$1" && \:
    \builtin eval -- "${__exitmark_action/'"$BASH_COMMAND"'/\"\$2\"}" 2>&75
}

# abort STATUS: ends the command here. A builtin that gets too many arguments makes bash drop its line,
# from any depth, and go on to the prompt hook.
__exitmark_abort() {
    __exitmark_kept=$1 __exitmark_aborted=$1 __exitmark_is_fatal=''
    __exitmark_run_exit_action "$1" 2>&75
    \builtin set +e
    # An `exit` in the command's EXIT trap can cut the prompt hook short, which would not run again.
    if [[ " ${FUNCNAME[*]} " == *' __exitmark_finish '* ]]; then __exitmark_prompt || \:; else __exitmark_attach; fi
    \builtin history 1 2
}

# run_exit_action STATUS: runs the EXIT trap that the command has set, once.
__exitmark_run_exit_action() {
    {
        \builtin set +eux -- "$1" "$__exitmark_exit_action"
        __exitmark_exit_action=''
        __exitmark_return "$1"
    } 2>/dev/null
    \builtin eval -- "$2" 75>&-
}

# exit_builtin STATUS [CODE]: stands in for `exit`.
__exitmark_exit_builtin() {
    [[ $# != 1 || " ${FUNCNAME[*]} " != *' __exitmark_run_exit_action '* ]] || \builtin set -- "${__exitmark_kept:-$1}"
    if ! __exitmark_is_in_scope; then
        __exitmark_return "$1" && \:
        \builtin exit "${@:2}" 2>&75
    fi
    # The real `exit` knows best what to make of an odd argument.
    case ${2-$1} in
    [0-9] | [1-9][0-9] | 1[0-9][0-9]) __exitmark_abort "${2-$1}" ;;
    *) (\builtin exit "${2-$1}") 2>&75 && \:; __exitmark_abort "$?" ;;
    esac
}

# Stands in for `trap`. It lets the real one work on the command's own ERR and EXIT traps, notes what
# has become of them, and puts ours back.
__exitmark_trap_builtin() {
    \builtin local status=0 guard='case ${FUNCNAME-} in trap | __exitmark_*) ;; *) '
    [[ ${1-} != -- ]] || \builtin shift
    # A RETURN trap would otherwise run at once, as this function returns.
    [[ $# != 2 || $2 != RETURN || $1 == -* || $1 == "$guard"* ]] || \builtin set -- "$guard$1"$'\n;; esac' RETURN
    if ! __exitmark_is_in_scope; then
        \builtin trap "$@" 2>&75
        \builtin return
    fi
    \builtin trap -- "${__exitmark_err_action:--}" ERR
    \builtin trap -- "${__exitmark_exit_action:--}" EXIT
    \builtin trap "$@" 2>&75 || status=$?
    __exitmark_action_of "$(\builtin trap -p ERR)"
    __exitmark_err_action=$__exitmark_action
    __exitmark_action_of "$(\builtin trap -p EXIT)"
    __exitmark_exit_action=$__exitmark_action
    __exitmark_set_traps
    \builtin return "$status"
}

# action_of LINE: sets `action` to the code in a line that `trap -p` has printed.
__exitmark_action_of() {
    \builtin eval "\\builtin set -- $1"
    __exitmark_action=${3-}
}

# Puts back the options, traps and builtins that `scope` found.
__exitmark_unscope() {
    \builtin local option traps
    [[ -z $__exitmark_stand_ins ]] || { \builtin unset -f exit trap; __exitmark_define_exit; }
    \builtin trap - ERR EXIT
    for traps in "${__exitmark_shell_traps%%$'\037'*}" "${__exitmark_shell_traps#*$'\037'}"; do
        \builtin eval "${traps:+\\builtin $traps}"
    done
    for option in errexit errtrace nounset pipefail xtrace; do
        if [[ $__exitmark_scoped == *:$option:* ]]; then \builtin set -o "$option"; else \builtin set +o "$option"; fi
    done
    __exitmark_scoped='' __exitmark_exit_action=''
}

# An interactive bash prints "exit" or "logout" as it exits, which would pass for the command's output.
# Within a sourced file it does not, so this function takes the place of `exit` and sources one.
__exitmark_define_exit() {
    [[ $- == *i* && ! -o posix ]] && ! \builtin declare -F exit >/dev/null || \builtin return 0
    function exit {
        if { __exitmark_last=$?; \builtin set +x; __exitmark_exits_in_command; } 2>/dev/null; then
            \builtin . /dev/fd/74 "${@-$__exitmark_last}" 74<<<'\builtin exit "$@"' || \:
        fi
        __exitmark_return "$__exitmark_last" && \:
        \builtin exit "$@"
    }
    # Under `set -a` a child bash would inherit it, without the functions that it calls.
    \builtin export -fn exit
}

# Whether `exit` is about to end this very shell, from within a command of ours.
__exitmark_exits_in_command() {
    [[ $BASH_SUBSHELL/${BASHPID-$$} == "0/$$" ]] || \builtin return
    if [[ -n ${__exitmark_status-none} ]]; then
        # A person must be warned of stopped jobs, and then needs the real `exit` for a second try.
        \builtin unset -f exit
        \builtin return 1
    fi
    __exitmark_exits=only
}

# go SHELL NUMBER TEXT _: a faster `run` for most commands. Bash copies a function's body on every call, so
# this function and `keep` hold only the common case. The last argument keeps TEXT out of $_.
__exitmark_go() {
    case $?$1$-${__exitmark_between:+${PROMPT_COMMAND[*]@a}} in
    "$__exitmark_plain")
        PROMPT_COMMAND[7463]=$__exitmark_hook __exitmark_code=$'\n'$3$__exitmark_note __exitmark_number=$2 __exitmark_status=''
        \builtin printf "$__exitmark_begin" "$2" >&0 || __exitmark_say "$2;B" "$__exitmark_lf"
        ;;
    *) __exitmark_run "$1" "$2" 0 n "$3" ;;
    esac
}

# The same on pipes, where the shell has no prompt. `compose` explains the copy of descriptor 0.
[[ $__exitmark_link == terminal ]] || __exitmark_go() {
    case $?$1$- in
    "$__exitmark_plain")
        __exitmark_code=$'\\exec <&76 76<&-; __exitmark_code=\n'$3$__exitmark_note __exitmark_number=$2 __exitmark_status=''
        __exitmark_say "$2;B" "$__exitmark_lf"
        ;;
    *) __exitmark_run "$1" "$2" 0 n "$3" ;;
    esac
}

# keep ARGUMENT: saves $?, $_ and PIPESTATUS from within the command's `eval`, whose end would overwrite
# them. After a plain success it also prints the end marker. Otherwise it fails, so that `end` runs.
__exitmark_keep() {
    case $?$-${PIPESTATUS[1]-}${PWD-}${__exitmark_quiet:+${PROMPT_COMMAND[*]@a}${HISTIGNORE-}} in
    "$__exitmark_quiet")
        \builtin printf "$__exitmark_success" "$__exitmark_number" "$__exitmark_dir" >&0 ||
            __exitmark_say "$__exitmark_number;E;0;$__exitmark_dir"
        __exitmark_status=0 __exitmark_argument=$1 __exitmark_statuses=0 PROMPT_COMMAND[7463]=$__exitmark_between
        ;;
    *) ! __exitmark_kept=$? __exitmark_statuses=${PIPESTATUS[@]} __exitmark_argument=$1 ;;
    esac
}

# run SHELL NUMBER PIECES MODE TEXT: prepares a command's code and prints its begin marker. It leaves the
# code empty if the line was meant for another shell, or if a piece is missing.
__exitmark_run() {
    __exitmark_before=${__exitmark_aborted:-$?}
    \builtin local FUNCNEST=
    [[ $- != *[xva]* ]] || __exitmark_pause_tracing
    __exitmark_code='' __exitmark_plain='' __exitmark_quiet='' __exitmark_usual=''
    if [[ $1 == "$__exitmark_shell" && ($3 == 0 || $__exitmark_pieces == "$2.$3") ]] &&
        ! __exitmark_is_unfit "$2"; then
        # If PS1 has reported the last command's end, that was in a subshell, which put nothing back.
        [[ -z $__exitmark_scoped ]] || __exitmark_unscope
        __exitmark_define_exit
        __exitmark_carried=''
        if [[ $4 == r ]]; then
            __exitmark_carried=$__exitmark_statuses/$__exitmark_argument
            \builtin set -- "$1" "$2" "$3" n "$5"
        fi
        [[ $3 != 0 ]] || __exitmark_long=
        __exitmark_text=$__exitmark_long$5 __exitmark_long='' __exitmark_pieces=''
        __exitmark_compose "$4"
        __exitmark_number=$2 __exitmark_status='' __exitmark_kept='' __exitmark_argument='' __exitmark_statuses=''
        __exitmark_aborted=''
        __exitmark_attach
        __exitmark_say "$2;B" "$__exitmark_lf"
    else
        \builtin return "$__exitmark_before"
    fi
}

# compose MODE: sets `code` to a line of ours, which counts as line 0, followed by the command's text.
__exitmark_compose() {
    \builtin local first='' code end='{ __exitmark_end && \:; } 2>&-'
    \builtin local inner='\builtin eval -- "${__exitmark_text:LINENO=0}" && { \:; } 2>&-'
    case $__exitmark_text in
    exit | exit\ [0-9]*) __exitmark_exits=only ;;
    *exit*) __exitmark_exits=names ;;
    *) __exitmark_exits= ;;
    esac
    # Within an `eval`, bash 5 crashes on copying a piped script's descriptor 0, unless that is a copy.
    [[ $__exitmark_stdin == - ]] || first='\exec <&76 76<&-; '
    \builtin printf -v code '__exitmark_resume %s %q && \\: %q' "$__exitmark_before" "$__exitmark_argument" "$__exitmark_argument"
    first+=$code
    if [[ $__exitmark_statuses == *[!0-9]* && $__exitmark_text == *PIPESTATUS* ]]; then
        # Only a pipeline can set PIPESTATUS, so one is made up that ends with the same statuses.
        code='\builtin exit '
        code+=${__exitmark_statuses//[!0-9]/"|$code"}
        [[ $__exitmark_before == 0 ]] && first+="; $code || \\:" || first+="; $code && \\:"
    fi
    ((__exitmark_version >= 400 && __exitmark_version != 500)) || __exitmark_handle_old_version "$1"
    # Bash would take a last line that is only continued for the end of its input, and exit. The pattern
    # with a class is slow on long text, so a plain one goes first.
    [[ $1 == n || $__exitmark_text != *\\$'\n' || " $__exitmark_text" != *[[:space:]]\\$'\n' ]] || __exitmark_text+=' '
    [[ $1 != n || $__exitmark_options == *v* ]] || __exitmark_text+=$__exitmark_note
    __exitmark_code="{ $first; } 2>/dev/null"$'\n'$__exitmark_text __exitmark_text=''
    if [[ $1 == s ]]; then
        # A failing subshell must not trip this shell's errexit.
        __exitmark_options+=${-//[^e]/}
        \builtin set +e
        __exitmark_text=$__exitmark_code __exitmark_code='(\builtin eval -- "${__exitmark_text:LINENO=0}")'
    elif ((__exitmark_version < 400)) && [[ $__exitmark_link == terminal ]]; then
        # Only within a loop does bash 3.2 drop the rest of a line whose program died of SIGINT.
        __exitmark_text=$__exitmark_code __exitmark_code="for __exitmark_once in 1; do $inner; done; $end"
    elif [[ $__exitmark_link/$__exitmark_options == terminal/*v* ]]; then
        # Under `set -v` no call of `keep` can follow the text, but the line that calls `go` relies on one.
        __exitmark_text=$__exitmark_code __exitmark_code="$inner; $end"
    fi
}

# handle_old_version MODE: works around the ways in which bash 3.2 and 5.0 treat unfinished text.
__exitmark_handle_old_version() {
    if ((__exitmark_version == 500)); then
        # Bash 5.0 takes the end of unfinished text for the end of its own input, and would exit.
        [[ -n ${IGNOREEOF+set} ]] || IGNOREEOF=7463
    elif [[ $1 == n && $__exitmark_options != *v* ]] || ! "$BASH" -O extglob -n <<<"$__exitmark_text" 2>&-; then
        # In bash 3.2, `eval` gives 0 for a syntax error. Valid text reaches `keep`, if that can follow it.
        __exitmark_unsure=1
    fi
}

# Reports the command's end, unless that has been done.
__exitmark_end() {
    __exitmark_last=$?
    if [[ -n $__exitmark_status ]]; then
        \builtin return "$__exitmark_last"
    elif [[ $__exitmark_kept$-$__exitmark_statuses${PWD-}$__exitmark_cut == "$__exitmark_usual" ]]; then
        __exitmark_succeed
    elif __exitmark_is_unfit "$__exitmark_number"; then
        \builtin return "$__exitmark_last"
    else
        __exitmark_finish
    fi
}

# A faster `finish` for a plain success on pipes. There `keep` cannot print the marker, since our copies of
# the pipes are closed while the command runs.
__exitmark_succeed() {
    __exitmark_say "$__exitmark_number;E;0;$__exitmark_dir"
    __exitmark_status=0 __exitmark_kept=''
    ! __exitmark_lacks_int_trap || __exitmark_guard
}

# Prints the end marker, and puts back whatever was changed for the command.
__exitmark_finish() {
    \builtin local FUNCNEST=
    __exitmark_last=${__exitmark_kept:-$__exitmark_last}
    # The INT trap runs only after the current command. If the signal ended a substitution in that command,
    # the command itself has still run, so the session is told. Status 130 shows that it died of the signal.
    case $__exitmark_last/$__exitmark_interrupted in
    130/*) ;;
    *'$('* | *'`'*) __exitmark_say "$__exitmark_number;D;?;continued," ;;
    esac
    # A list that SIGINT cut short has neither succeeded nor kept the last command's status.
    case $__exitmark_cut$__exitmark_last in cut0 | "cut${__exitmark_before-}") __exitmark_last=130 ;; esac
    [[ $__exitmark_unsure/$__exitmark_kept/$__exitmark_last != 1//0 ]] || __exitmark_last=2
    if [[ -n $__exitmark_exit_action ]] && __exitmark_is_in_scope; then
        __exitmark_kept=$__exitmark_last
        __exitmark_run_exit_action "$__exitmark_last" 2>&"${__exitmark_err:-$__exitmark_out}" || \:
        __exitmark_last=$__exitmark_kept
    fi
    [[ ${PWD-} == "$__exitmark_pwd" ]] || __exitmark_escape_folder
    [[ -z ${__exitmark_streams-} ]] || __exitmark_close_streams || \:
    __exitmark_say "$__exitmark_number;E;$__exitmark_last;$__exitmark_dir"
    [[ -n $__exitmark_kept ]] || __exitmark_argument='' __exitmark_statuses=''
    [[ -z $__exitmark_carried ]] ||
        __exitmark_statuses=${__exitmark_carried%%/*} __exitmark_argument=${__exitmark_carried#*/} __exitmark_carried=''
    __exitmark_status=$__exitmark_last __exitmark_cut='' __exitmark_kept='' __exitmark_unsure=''
    __exitmark_code='' __exitmark_text='' __exitmark_exits='' __exitmark_due='' __exitmark_interrupted=''
    [[ $__exitmark_last$__exitmark_aborted == 0 || -z $__exitmark_scoped$__exitmark_unguarded ]] || __exitmark_leave_trap
    [[ -z $__exitmark_scoped ]] || __exitmark_unscope
    [[ -z $__exitmark_input ]] || __exitmark_unlink
    if [[ $__exitmark_link != terminal ]] && { [[ -n $__exitmark_unguarded ]] || __exitmark_lacks_int_trap; }; then
        __exitmark_guard
    fi
    [[ ${IGNOREEOF-} != 7463 ]] || \builtin unset IGNOREEOF
    # Some syntax errors leave the parser of bash 5.2 in a broken state, and a plain one resets it. Through
    # `builtin`, this error would trip errexit.
    [[ $__exitmark_last != [12] || $__exitmark_version -lt 500 ]] || \command eval ')' || \:
    # After open-ended text, bash 5.2 takes no keyword until it has parsed something else.
    \builtin eval '\:'
    if [[ -n $__exitmark_announce ]] || __exitmark_is_exported; then __exitmark_attach; fi
    [[ -z $__exitmark_options ]] || __exitmark_resume 0
    # On pipes another line of ours follows, which `set -v` must not print.
    [[ $__exitmark_link == terminal || $- != *v* ]] || __exitmark_pause_tracing
    __exitmark_plain='' __exitmark_quiet='' __exitmark_usual=''
    [[ -z $__exitmark_lean || -n $__exitmark_aborted || $- == *[xva]* || $__exitmark_statuses == *[!0-9]* ]] ||
        __exitmark_expect_success
    \builtin return "$__exitmark_last"
}

# Notes what the fast paths will see in the common case: a success in the same folder, with nothing traced.
# They assign to PROMPT_COMMAND, so that must be neither read-only nor exported.
__exitmark_expect_success() {
    \builtin local attributes="${PROMPT_COMMAND[*]@a}"
    [[ $attributes != *[rx]* ]] || \builtin return 0
    # A person may change the attributes between our commands, so `go` looks at them if there are prompts.
    __exitmark_plain=0$__exitmark_shell$-${__exitmark_between:+$attributes} __exitmark_before=0
    if [[ $__exitmark_link == terminal ]]; then
        __exitmark_quiet=0$-$__exitmark_pwd$attributes${HISTIGNORE-}
    else
        __exitmark_usual=0$-0$__exitmark_pwd
    fi
}

# The prompt hook. When a job dies of SIGINT, bash drops the rest of the line and comes here.
__exitmark_prompt() {
    __exitmark_last=$?/${PIPESTATUS[*]}
    \builtin local FUNCNEST=
    # After SIGINT, bash 3.2 has 1 in $?, but 130 in PIPESTATUS.
    [[ $__exitmark_version/$__exitmark_last != 3??/1/*130* ]] || __exitmark_last=130
    __exitmark_last=${__exitmark_last%%/*}
    [[ -n $__exitmark_status ]] || __exitmark_finish || \:
    [[ -z $__exitmark_announce ]] ||
        __exitmark_say "$__exitmark_number;P;$__exitmark_status;$__exitmark_dir"
    [[ -z ${__exitmark_dropping-} ]] || __exitmark_drop_keys || \:
    \builtin return "$__exitmark_last"
}

# Puts the prompt hook in PS1, for a PROMPT_COMMAND that cannot hold it. The session knows this text
# from posix.sh.
__exitmark_hook_ps1() {
    \builtin local hook='${__exitmark_due:+$({ __exitmark_prompt; } 2>/dev/null)}'
    [[ -n $__exitmark_status && -z $__exitmark_announce ]] || __exitmark_due=due
    [[ ${PS1-} == *"$hook"* ]] || \builtin printf -v PS1 %s "$hook${PS1-}"
}

# The hook in an exported PROMPT_COMMAND that rewrites PS1. It follows the user's part and so has lost
# $?, which PS1 still has.
__exitmark_late_prompt() {
    if [[ -n $__exitmark_status ]]; then
        __exitmark_due=''
        __exitmark_prompt
    else
        __exitmark_hook_ps1
    fi
}

# Puts the prompt hook and the history filter back, beside the user's own. It assigns by `printf -v`, since
# a plain assignment to a read-only variable would drop the whole line. If PROMPT_COMMAND cannot hold the
# hook, PS1 gets it.
__exitmark_attach() {
    [[ ${HISTIGNORE-} == *__exitmark* ]] ||
        \builtin printf -v HISTIGNORE %s "${HISTIGNORE:+$HISTIGNORE:}*__exitmark*" || \:
    if __exitmark_is_exported; then
        # Child processes are to see the user's value, so it becomes a plain variable without our hook.
        \builtin local own="${PROMPT_COMMAND-}" late='{ ${__exitmark_shell+__exitmark_late_prompt} && \:; } 2>/dev/null'
        own=${own#"$__exitmark_hook"$'\n'} __exitmark_lean=''
        # If the last prompt has removed the hook from PS1, this is the only place left for it. In
        # another bash it does nothing.
        if [[ -z $__exitmark_status && ${PS1-} != *__exitmark_prompt* ]] || ! \builtin shopt -q promptvars; then
            [[ $own == *__exitmark_late_prompt* ]] || own+=$'\n'$late
        fi
        \builtin unset PROMPT_COMMAND && \builtin export PROMPT_COMMAND="$own"
    elif ((__exitmark_version >= 501)); then
        # The hook has an array element of its own, which survives a plain assignment to the variable.
        \builtin printf -v 'PROMPT_COMMAND[7463]' %s "$__exitmark_hook"
    elif [[ ${PROMPT_COMMAND-} != *__exitmark_prompt* ]]; then
        \builtin printf -v PROMPT_COMMAND '%s\n%s' "$__exitmark_hook" "${PROMPT_COMMAND-}"
    fi || \:
    [[ ${PROMPT_COMMAND[*]-} == *__exitmark_* ]] || {
        __exitmark_lean=''
        __exitmark_hook_ps1 || \:
    }
} 2>&-

# Succeeds if PROMPT_COMMAND is exported. Before bash 4.4 that takes a subshell to find out, so the answer
# from the start is used.
__exitmark_is_exported() {
    if ((__exitmark_version < 404)); then
        [[ $__exitmark_declared == declare\ -x* ]]
    else
        [[ -n ${PROMPT_COMMAND-} && ${PROMPT_COMMAND@a} == *x* ]]
    fi
}

# sync_ SHELL NUMBER [AFTERMATH]: answers the session, which then knows that every earlier line has been
# read.
__exitmark_sync_() {
    __exitmark_last=$?
    \builtin local FUNCNEST=
    [[ -n $__exitmark_status ]] || __exitmark_finish || \:
    if [[ $1 == "$__exitmark_shell" ]]; then
        [[ ${3-} != stopped ]] || \builtin kill -KILL %% || \:
        __exitmark_say "$2;S;?;"
    fi
    \builtin return "$__exitmark_last"
}

# close NUMBER: prepares the shell for the hang-up that follows.
__exitmark_close() {
    \builtin local FUNCNEST=
    \builtin trap - ERR
    __exitmark_say "$1;S;?;"
    # A filter, as in `exec > >(tee log)`, ends only once its pipe is closed.
    [[ ! -p /dev/fd/1 ]] || \exec >&"$__exitmark_out"
    [[ ! -p /dev/fd/2 ]] || \exec 2>&"${__exitmark_err:-$__exitmark_out}"
    # Where the script can list the jobs, it decides which of them get SIGHUP.
    [[ ! -e /proc/$$/stat ]] || \builtin disown -a
    /bin/sh -c "$__exitmark_closer" 1>&"$__exitmark_out" 2>&"${__exitmark_err:-$__exitmark_out}"
    __exitmark_say "$1;S;0;"
}

# Traps SIGINT, which would end a shell that has no terminal. The trap gives a builtin too many arguments,
# which makes bash drop its line from any depth. That can leave the wrong handler in place, so `finish` sets
# the trap again.
__exitmark_guard() {
    __exitmark_unguarded=
    \builtin trap '{ __exitmark_trapped=$?; [[ -n $__exitmark_status || ${FUNCNAME-} == __exitmark_* ]] ||
        { __exitmark_cut=cut __exitmark_kept=${__exitmark_kept:-$__exitmark_trapped} __exitmark_unguarded=1 \
            __exitmark_interrupted=$BASH_COMMAND; \builtin history 1 2; }; } 2>/dev/null' INT
}

# Whether a command has reset the INT trap. Printing to a closed descriptor tells that without a subshell:
# it fails only if there is a trap to print. An older bash would print the text later instead.
__exitmark_lacks_int_trap() {
    if ((__exitmark_version >= 404)) && [[ ! -o posix ]]; then
        \builtin trap -p INT >&- 2>&-
    else
        [[ $(\builtin trap -p INT) != *\'* ]]
    fi
}

# After a trap has dropped its line, bash believes that the trap is still running: a bare `return` gives the
# trap's status, and no DEBUG trap runs. Running a trap for SIGCHLD ends that state. Before bash 5, any trap
# does.
__exitmark_leave_trap() {
    \builtin local signal=CHLD own
    ((__exitmark_version >= 500)) || signal=URG
    own=$(\builtin trap -p "$signal")
    \builtin trap '\:' "$signal"
    (\builtin kill -s URG $$)
    \builtin eval "\\builtin ${own:-trap - $signal}"
}

# exit STATUS COMMAND: the EXIT trap of a shell behind a relay such as ssh. The trap also runs at a fatal
# signal, with a $? that means nothing. So the marker says `sure` only after a known `exit`, or after a
# failure that `exit` or errexit explains once bash has left the user's command.
__exitmark_exit() {
    \builtin local sure=
    [[ $__exitmark_exits != only && (-z $__exitmark_status || ${2% [0-9]*} != exit) ]] || sure=sure
    [[ $1 == 0 || $2 != *__exitmark_code* || (-z $__exitmark_exits && $- != *e*) ]] || sure=sure
    # The copies of our pipes may still be closed for the command.
    [[ -e /dev/fd/$__exitmark_out || ! (-p /dev/fd/1 || -S /dev/fd/1) ]] || __exitmark_out=1 __exitmark_err=
    [[ -z ${__exitmark_streams-} ]] || __exitmark_close_streams || \:
    __exitmark_say "$__exitmark_number;X;$1;$sure"
}

# Removes the lines that were typed before the history filter existed.
__exitmark_clean_history() {
    \builtin local entry
    while entry=$(\builtin history 1) && [[ $entry == *__exitmark* ]]; do
        entry=${entry#"${entry%%[0-9]*}"}
        \builtin history -d "${entry%%[!0-9]*}" || \builtin break
    done
}

# Sets the shell up, and prints the ready marker.
__exitmark_start() {
    \builtin local FUNCNEST='' receives='?' count
    __exitmark_number=$__exitmark_shell __exitmark_status=0 __exitmark_cut='' __exitmark_pieces=''
    __exitmark_options='' __exitmark_out=0 __exitmark_err='' __exitmark_plain='' __exitmark_quiet=''
    __exitmark_kept='' __exitmark_argument='' __exitmark_statuses='' __exitmark_exits='' __exitmark_long=''
    __exitmark_unsure='' __exitmark_unguarded='' __exitmark_lean='' __exitmark_stdin=- __exitmark_declared=''
    __exitmark_input='' __exitmark_scoped='' __exitmark_aborted='' __exitmark_exit_action='' __exitmark_carried=''
    __exitmark_usual='' __exitmark_between='' __exitmark_interrupted=''
    __exitmark_hook='{ __exitmark_prompt && \:; } 2>/dev/null'
    # Each `!` keeps errexit and an ERR trap quiet. The first is also a syntax error after unfinished text.
    __exitmark_note=$'\n''! { ! __exitmark_keep "$_";} 2>&-'
    __exitmark_begin="$__exitmark_open%s;B$__exitmark_stop$__exitmark_lf"
    __exitmark_success="$__exitmark_open%s;E;0;%s$__exitmark_stop"
    __exitmark_version=$((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1]))
    ((__exitmark_version >= 404)) || __exitmark_declared=$(\builtin declare -p PROMPT_COMMAND 2>&-) || \:
    ((__exitmark_version < 501)) || __exitmark_lean=1 __exitmark_between=${__exitmark_announce:+$__exitmark_hook}
    if [[ $__exitmark_link != terminal ]]; then
        # Markers go to copies of the pipes, which survive `exec >log`. Their numbers are far above those
        # that scripts pick.
        [[ $__exitmark_link == split ]] || \exec 2>&1
        \exec 77>&1 78>&2
        __exitmark_out=77
        [[ $__exitmark_link != split ]] || __exitmark_err=78
        ((__exitmark_version < 500)) || __exitmark_stdin=0
        __exitmark_guard
    fi
    [[ -z $__exitmark_relayed || -n $(\builtin trap -p EXIT) ]] ||
        \builtin trap '{ __exitmark_exit "$?" "$BASH_COMMAND"; } 2>/dev/null' EXIT
    [[ ! -o history ]] || __exitmark_clean_history
    if [[ -n $__exitmark_unwatched ]]; then
        \builtin set +o history +H
        # PS1 is not left empty, since start-up files take that for a shell that is not interactive.
        [[ $- != *i* ]] || {
            # The prompt shows only while a command's end is unreported, so that the session can tell it
            # from a `read`.
            __exitmark_prompts=('$ ')
            \builtin printf -v PS1 %s '${__exitmark_prompts[${#__exitmark_status}]-}'
            \builtin export -n PS1 PS0='' PS2=''
        } || \:
        \builtin unset TMOUT || \:
        # With no HISTFILE at all, `history -w` in the user's prompt would write ~/.history.
        \builtin export -n HISTFILE='' || \:
    fi 2>/dev/null
    [[ -z $__exitmark_exports ]] || \builtin eval "\\builtin export $__exitmark_exports" 2>/dev/null || \:
    __exitmark_define_exit
    __exitmark_attach
    __exitmark_escape_folder
    [[ -x /bin/sh ]] && \builtin type -P sed >/dev/null && receives=0
    # While its reader lags, a terminal holds back up to 4 KiB of echo, and each write releases some. These
    # markers push the set-up's echo out ahead of the ready marker, so that a person does not see it.
    [[ -n $__exitmark_unwatched ]] || for ((count = 0; count < 12; count += 1)); do __exitmark_say "$__exitmark_shell;D;?;loaded,"; done
    __exitmark_say "$__exitmark_shell;R;$receives;$__exitmark_dir"
}

\command unset __exitmark_setup
__exitmark_is_unfit "$__exitmark_shell" || __exitmark_start
