# shellcheck shell=sh disable=SC2016,SC2034,SC2064,SC2154,SC3040,SC3041
# The wrapper for dash, busybox ash, ksh93 and mksh. The session loads it once, and then types a short line
# for each command. That line calls `run`, which prints the begin marker and prepares the command's code. It
# evaluates the code, and calls `end`, which prints the status. These shells have no prompt hook, so a
# substitution in PS1 reports the end of a line that Ctrl-C has dropped.
#
# docs/dialects.md says what each function must do, and lists the variables that all dialects share. mksh
# restores xtrace when a function returns, so the typed line and the evaluated code switch that option.
#
# Its own variables, each after __exitmark_:
#   kind    ksh, mksh, or nothing for the others
#   nl      a line feed
#   inner   the command's code, where `code` is a frame around it
#   armed   on pipes: set while an error would end only that frame
#   guard   on pipes: the INT trap
#   leave   the part of it that raises that error
#   dot     mksh on pipes: runs `inner` as a sourced file, which is what an error ends there
#   repair  ksh: code that must run at top level before the next command
#   flags   mksh: $- as the command left it
#   stale   a status that, seen at the prompt, cannot be the dropped line's own
#   tries   how often a marker could not be written
#   name    a temporary value
#   stand_ins    set while aliases of ours stand in for `exit` and `trap`
#   action       the code that `trap` was given
#   exit_action  the code of the EXIT trap that a command with scoped options has set
#   aborted      the status with which `exit` has ended such a command
#   never        is never set, so that expanding it raises an error

case ${KSH_VERSION-} in
'') __exitmark_kind='' ;;
Version*) __exitmark_kind=ksh ;;
*) __exitmark_kind=mksh ;;
esac

# mksh has no printf built in, and PATH may be empty.
case $__exitmark_kind in
mksh) __exitmark_print() { \command print -n -- "$1"; } ;;
*) __exitmark_print() { \command printf %b "$1"; } ;;
esac

# write DESCRIPTOR MARKER: prints one marker to one descriptor.
__exitmark_write() {
    __exitmark_tries=0
    until __exitmark_print "$2" 1>&"$1"; do
        # `exec </dev/tty` leaves descriptor 0 for reading only.
        case $__exitmark_link in terminal) __exitmark_print "$2" >/dev/tty || \:; \return 0 ;; esac
        # A program may have left a pipe non-blocking, and full.
        case $((__exitmark_tries += 1)) in 1200) \return 0 ;; esac
        \command : 1>&"$1" && \command -p sleep 0.05 || \return 0
    done
}

# say FIELDS [AFTER]: prints a marker, on stderr too if the session reads that apart.
__exitmark_say() {
    case $__exitmark_err in
    ?*) __exitmark_write "$__exitmark_err" "$__exitmark_open$1$__exitmark_stop${2-}" ;;
    esac
    __exitmark_write "$__exitmark_out" "$__exitmark_open$1$__exitmark_stop${2-}"
}

# report KIND STATUS: prints a marker with a status and the folder.
__exitmark_report() {
    __exitmark_dir=${PWD-}
    case $__exitmark_dir in
    *[[:cntrl:]%\;\\]*)
        __exitmark_dir=$(\command printf %s "$PWD" | \command -p od -An -v -tx1 |
            \command -p tr -s ' \n' '%%') || __exitmark_dir=
        __exitmark_dir=${__exitmark_dir%\%}
        ;;
    esac
    case $((${#__exitmark_dir} > 12288)) in 1) __exitmark_dir= ;; esac
    # ksh93 gives a death by signal as 256 plus its number.
    case $2 in 25[7-9] | 2[6-9]? | 3??) \set -- "$1" "s$(($2 - 256))" ;; esac
    __exitmark_say "$__exitmark_number;$1;$2;$__exitmark_dir"
}

# Notes the options that would show or export the wrapper, to restore them as the command starts.
__exitmark_pause_tracing() {
    case $- in *x*) __exitmark_options=x$__exitmark_options ;; esac
    case $- in *v*) __exitmark_options=v$__exitmark_options ;; esac
    case $- in *a*) \set +a && __exitmark_options=a$__exitmark_options ;; esac
}

# resume STATUS: the first step of a command's code. It gives $? the value that the last command left.
__exitmark_resume() {
    \unset __exitmark_code __exitmark_text __exitmark_inner
    __exitmark_options=
    case $__exitmark_input in ?*) __exitmark_unlink ;; esac
    \return "$1"
}

# Removes the file that holds a command's input.
__exitmark_unlink() {
    \set -- "$?"
    # Ctrl-C may end `rm`, and the end of the command then tries again.
    ! \command -p rm -f -- "$__exitmark_input" || __exitmark_input=
    \return "$1"
}

# The first step of a command with scoped options. It writes the code that puts the options back.
__exitmark_scope() {
    \set -- "$?"
    __exitmark_scoped='\set +eux'
    for __exitmark_name in e u x; do
        case $- in *"$__exitmark_name"*) __exitmark_scoped="$__exitmark_scoped -$__exitmark_name" ;; esac
    done
    # An older dash has no pipefail.
    case $(\set +o) in
    *-o\ pipefail* | *--pipefail*) __exitmark_scoped="$__exitmark_scoped -o pipefail" ;;
    *) (\set +o pipefail) && __exitmark_scoped="$__exitmark_scoped +o pipefail" ;;
    esac
    \return "$1"
}

# Puts back the options and builtins that a command with scoped options found.
__exitmark_unscope() {
    \unalias exit trap || \:
    \eval "$__exitmark_scoped"
    __exitmark_flags=${__exitmark_flags:+$-} __exitmark_scoped='' __exitmark_stand_ins=''
}

# Stands in for `exit`, by an alias. A function that was defined meanwhile keeps calling it.
__exitmark_exit_builtin() {
    {
        \set -- "${1-${__exitmark_kept:-$?}}"
        if __exitmark_is_in_scope; then
            \set +e
            __exitmark_kept=$(($1 & 255)) __exitmark_aborted=$(($1 & 255))
        else
            \set -- "$1" really
        fi
    } 2>/dev/null
    case ${2-} in really) \exit "$1" ;; esac
    case $__exitmark_exit_action in ?*) __exitmark_run_exit_action "$__exitmark_kept" ;; esac
    # An error ends the `command eval` that the command runs in. In ksh and mksh it may end only a
    # function, but an interrupt drops the line. The prompt hook cannot put anything back then.
    {
        case $__exitmark_kind in
        '') \: "${__exitmark_never?}" ;;
        *) __exitmark_unscope; \command kill -INT $$ ;;
        esac
    } 2>/dev/null
}

# Stands in for `trap` in the same way. It keeps an EXIT trap for the end of the command.
__exitmark_trap_builtin() {
    case ${1-} in --) \shift ;; esac
    case " $* " in
    *" EXIT "* | *" 0 "*) { __exitmark_is_in_scope; } 2>/dev/null || { \trap -- "$@"; \return; } ;;
    *) \trap "$@"; \return ;;
    esac
    __exitmark_action=$1
    case $# in 1) __exitmark_action=- ;; *) \shift ;; esac
    for __exitmark_name; do
        case $__exitmark_name/$__exitmark_action in
        EXIT/- | 0/-) __exitmark_exit_action='' ;;
        EXIT/* | 0/*) __exitmark_exit_action=$__exitmark_action ;;
        *) \trap -- "$__exitmark_action" "$__exitmark_name" ;;
        esac
    done
}

# Whether a command with scoped options is running, and this is its shell and no subshell.
__exitmark_is_in_scope() {
    case $__exitmark_stand_ins/$__exitmark_kind in
    /*) \return 1 ;;
    # In ksh93 a subshell is not always a process of its own.
    */ksh) \eval '((.sh.subshell == 0))' ;;
    *) \command test "$(\exec /bin/sh -c 'echo $PPID')" = "$$" ;;
    esac
}

# run_exit_action STATUS: runs the EXIT trap that the command has set, once.
__exitmark_run_exit_action() {
    {
        \set +eux -- "$1" "$__exitmark_exit_action"
        __exitmark_exit_action='' __exitmark_kept=$1
    } 2>/dev/null
    (\exit "$1")
    \command eval "$2"
}

# Saves the command's status from within its `eval`, which would otherwise trip errexit by failing.
__exitmark_keep() {
    __exitmark_kept=$?
}

# Saves the command's status, and notes that the INT trap may no longer raise an error.
__exitmark_disarm() {
    __exitmark_kept=${__exitmark_kept:-$?} __exitmark_armed='' __exitmark_inner=''
}

# add NUMBER INDEX TEXT: stores one piece of a command that is too long for one line.
__exitmark_add() {
    __exitmark_last=$?
    case $- in *a*) __exitmark_pause_tracing ;; esac
    case $2 in 0) __exitmark_long='' __exitmark_pieces=$1.0 ;; esac
    case $__exitmark_pieces in
    "$1.$2") __exitmark_long=$__exitmark_long$3 __exitmark_pieces=$1.$(($2 + 1)) ;;
    esac
    \return "$__exitmark_last"
}

# take NUMBER RECEIPT KIND: reads a long command or a command's input through receive.sh.
__exitmark_take() {
    __exitmark_last=$?
    case $- in *a*) __exitmark_pause_tracing ;; esac
    # A cancelled command's input may still be there.
    case $3/$__exitmark_input in input/?*) __exitmark_unlink ;; esac
    # The dot keeps trailing line feeds. The marker becomes a format, whose octal escapes have no leading 0.
    if __exitmark_long=$(/bin/sh -c "$__exitmark_receiver" sh "\\${__exitmark_open#\\0}$1;S;?;\\${__exitmark_stop#\\0}" \
        "$3" 2>&"$__exitmark_out" && __exitmark_print .); then
        __exitmark_long=${__exitmark_long%.} __exitmark_pieces=$1.taken
        case $3 in input) __exitmark_input=$__exitmark_long __exitmark_pieces='' ;; esac
        __exitmark_say "$2;S;0;"
    else
        __exitmark_say "$2;S;$?;"
        __exitmark_pieces=
    fi
    \return "$__exitmark_last"
}

# run SHELL NUMBER PIECES MODE TEXT: prepares a command's code and prints its begin marker. It leaves the
# code empty if the line was meant for another shell, or if a piece is missing.
__exitmark_run() {
    __exitmark_last=${__exitmark_aborted:-$?} __exitmark_aborted=''
    __exitmark_pause_tracing
    __exitmark_code=
    case $1/$2.$3 in
    "$__exitmark_shell/$2.0") __exitmark_text=$5 ;;
    "$__exitmark_shell/$__exitmark_pieces") __exitmark_text=$__exitmark_long$5 __exitmark_long='' __exitmark_pieces='' ;;
    *) \return "$__exitmark_last" ;;
    esac
    case $3 in taken) ;; *) __exitmark_decode ;; esac
    case $__exitmark_link in terminal) ;; *) case $__exitmark_text in *trap* | *source* | *.\ *) __exitmark_unguarded=1 ;; esac ;; esac
    case $__exitmark_kind/$__exitmark_link in
    # ksh93 names a job after the newest line of its history, so the command's text is added there.
    ksh/terminal) \eval '\command read -rs __exitmark_name <<<"${__exitmark_text:0:200}"; __exitmark_name=' || \: ;;
    esac
    # The aliases must be there before the text is parsed, which is before `scope` runs.
    case $4/$__exitmark_text in
    [no]/'{ __exitmark_scope '*)
        \alias trap=__exitmark_trap_builtin
        # On pipes, ksh has no way to leave a command from within an `eval` or a sourced file.
        case $__exitmark_kind/$__exitmark_link in ksh/split | ksh/joined) ;; *) \alias exit=__exitmark_exit_builtin ;; esac
        __exitmark_stand_ins=1
        ;;
    esac
    __exitmark_frame "$4"
    # A status of 1 or 2 can also come from an error, at which some shells drop the line too.
    case $__exitmark_last in [12]) __exitmark_stale=0 ;; *) __exitmark_stale=$__exitmark_last ;; esac
    __exitmark_before=$__exitmark_last __exitmark_number=$2 __exitmark_status='' __exitmark_kept='' __exitmark_due=due
    __exitmark_say "$2;B" "$__exitmark_lf"
}

# Undoes the escapes of typed text. The dot keeps trailing line feeds.
__exitmark_decode() {
    case $__exitmark_text in
    *\\*)
        __exitmark_text=$(__exitmark_print "$__exitmark_text.")
        __exitmark_text=${__exitmark_text%.}
        ;;
    esac
}

# frame MODE: sets `code` to the command, inside whatever this shell needs to survive an error or an
# interrupt.
__exitmark_frame() {
    case $__exitmark_kind/$__exitmark_link/${__exitmark_guard:+guarded} in
    mksh/*)
        # The last word keeps the text out of $_.
        \set -- "$1" '\command eval "$__exitmark_inner$__exitmark_nl" ""'
        case $__exitmark_link in
        terminal) ;;
        # Sourcing the text needs a temporary file. Without one, a syntax error would end the shell.
        *) if __exitmark_inner='' && (\eval "$__exitmark_dot"); then
            \set -- "$1" '\command eval "$__exitmark_dot"'
        elif ! __exitmark_is_complete; then
            \set -- s "$2"
        fi ;;
        esac
        __exitmark_compose "$1"
        # No redirection hides mksh's trace, but a `case` is not traced.
        __exitmark_inner=$__exitmark_code __exitmark_flags=''
        __exitmark_code=$2'; case ${__exitmark_kept:=$?}${__exitmark_flags:=$-} in *x*) \set +x ;; esac'
        ;;
    # The error that stops the command would end the shell too, if raised outside `command eval`.
    */guarded)
        __exitmark_compose "$1"
        __exitmark_inner=$__exitmark_code __exitmark_armed=''
        __exitmark_code='__exitmark_armed=1; \command eval "$__exitmark_inner"; { __exitmark_disarm; } 2>/dev/null'
        ;;
    *) __exitmark_compose "$1" ;;
    esac
}

# Parses the text, and runs none of it.
__exitmark_is_complete() {
    (\eval "\\exit 0; { \\:$__exitmark_nl$__exitmark_text$__exitmark_nl}")
}

# compose MODE: sets `code` to the command's text with our steps around it. The first step shares the text's
# first line, so that line numbers stay true.
__exitmark_compose() {
    case $1$- in s*e*) __exitmark_options=e$__exitmark_options ;; esac
    \set -- "$1" "${__exitmark_options:+\\set -$__exitmark_options; }__exitmark_resume"
    case $__exitmark_kind/$__exitmark_options in
    # mksh writes its trace to wherever stderr led at `set -x`, so that must not be redirected.
    mksh/*x*) __exitmark_code="__exitmark_resume 0; \\set -$__exitmark_options; "
        case $__exitmark_last in 0) ;; *) __exitmark_code="$__exitmark_code(\\exit $__exitmark_last) && \\:; " ;; esac
        ;;
    # ksh93 takes its terminal back through stderr, so the repair runs outside the redirection.
    *) __exitmark_code="${__exitmark_repair-}{ $2 $__exitmark_last && \\:; } 2>/dev/null; " __exitmark_repair='' ;;
    esac
    case $1 in
    s)
        # A failing subshell must not trip this shell's errexit.
        __exitmark_text=$__exitmark_code$__exitmark_text
        __exitmark_code='\set +e; (\eval "$__exitmark_text")'"; { __exitmark_keep; $2 0; } 2>/dev/null"
        case $__exitmark_kind/$__exitmark_options in
        mksh/*x*) __exitmark_code="${__exitmark_code%%; \{*}; __exitmark_keep; \\set -$__exitmark_options" ;;
        esac
        \return 0
        ;;
    esac
    __exitmark_code=$__exitmark_code$__exitmark_text
    case $- in
    *e*) ;;
    *) case $__exitmark_text in *set\ -*e* | *errexit*) ;; *) \return 0 ;; esac ;;
    esac
    # Only complete text takes another line: `a |` or an open heredoc would swallow it.
    if __exitmark_is_complete; then
        case $__exitmark_kind in
        mksh) __exitmark_code=$__exitmark_code$__exitmark_nl'case ${__exitmark_kept:=$?} in *) ;; esac' ;;
        *) __exitmark_code="$__exitmark_code$__exitmark_nl{ __exitmark_keep; } 2>/dev/null" ;;
        esac
    fi
}

# Prints the end marker unless that has been done, and puts back whatever was changed for the command.
__exitmark_end() {
    __exitmark_last=$?
    case $__exitmark_status in ?*) \return "$__exitmark_last" ;; esac
    __exitmark_last=${__exitmark_kept:-$__exitmark_last}
    # The INT trap runs only after the current command. If the signal ended a substitution in that command,
    # the command itself has still run. So the session is told, unless the status is a death by SIGINT,
    # SIGKILL or SIGTERM, to which ksh93 adds 256 in place of 128.
    case $__exitmark_cut/$__exitmark_last in
    */130 | */137 | */143 | */258 | */265 | */271) ;;
    cut/*) __exitmark_say "$__exitmark_number;D;?;continued," ;;
    esac
    # A list that SIGINT cut short has neither succeeded nor kept the last command's status.
    case $__exitmark_cut$__exitmark_last in cut0 | cut256 | "cut${__exitmark_before-}") __exitmark_last=${__exitmark_aborted:-130} ;; esac
    case $__exitmark_exit_action in
    ?*)
        __exitmark_run_exit_action "$__exitmark_last" 2>&"${__exitmark_err:-$__exitmark_out}" || \:
        __exitmark_last=$__exitmark_kept
        ;;
    esac
    case ${__exitmark_streams-} in ?*) __exitmark_close_streams || \: ;; esac
    __exitmark_report E "$__exitmark_last"
    __exitmark_status=$__exitmark_last __exitmark_cut='' __exitmark_due=$__exitmark_announce
    case $__exitmark_unguarded$__exitmark_guard in 1?*) __exitmark_restore_guard ;; esac
    case $__exitmark_scoped$__exitmark_stand_ins in ?*) __exitmark_unscope ;; esac
    case $__exitmark_flags in *x*) __exitmark_options=x$__exitmark_options ;; esac
    case $__exitmark_input in ?*) __exitmark_unlink ;; esac
    \unset __exitmark_code __exitmark_text __exitmark_inner
    __exitmark_unguarded='' __exitmark_flags=''
    __exitmark_hook
    \return "$__exitmark_last"
}

# Sets our INT trap again if the command has reset it. A trap of the user's own stays.
__exitmark_restore_guard() {
    case $__exitmark_kind in
    # Its subshells list no traps.
    mksh) \eval '__exitmark_name=${ \trap; }' ;;
    # ash lists them in a subshell only if this word is written without quotes.
    *) __exitmark_name=$(trap) ;;
    esac
    case $__exitmark_name$__exitmark_nl in *" INT$__exitmark_nl"*) ;; *) \trap "$__exitmark_guard" INT ;; esac
}

# The prompt hook. It runs while PS1 is expanded, which is where a shell goes when SIGINT drops its line.
__exitmark_prompt() {
    \set -- "$?"
    case ${__exitmark_streams-} in ?*) __exitmark_close_streams || \: ;; esac
    case ${__exitmark_status:-$__exitmark_aborted}/$1 in
    # The line was cut short, so none of these is its status. 256 is ksh93's signal without a number.
    /0 | /256 | /"${__exitmark_stale-}") __exitmark_report P 130 ;;
    *) __exitmark_report P "${__exitmark_status:-${__exitmark_aborted:-$1}}" ;;
    esac
    case ${__exitmark_dropping-}${__exitmark_head-} in ?*) __exitmark_drop_keys || \: ;; esac
    \return "$1"
}

# assign NAME VALUE: sets a variable unless it is read-only. Assigning to such a one would drop the line.
__exitmark_assign() {
    if (\unset "$1") 2>/dev/null; then \eval "$1=\$2"; fi
}

# Puts the prompt hook at the start of PS1. The output filter knows these two texts, and removes them if a
# shell ever prints them.
__exitmark_hook() {
    case ${PS1-}/${KSH_VERSION-} in
    *__exitmark_prompt*) ;;
    # mksh would report a subshell as a job.
    *MIRBSD*) __exitmark_assign PS1 '${__exitmark_due:+${|{ __exitmark_prompt && \:; } 2>/dev/null;}}'"${PS1-}" ;;
    *) __exitmark_assign PS1 '${__exitmark_due:+$({ __exitmark_prompt; } 2>/dev/null)}'"${PS1-}" ;;
    esac
}

# sync_ SHELL NUMBER [AFTERMATH]: answers the session, which then knows that every earlier line has been
# read.
__exitmark_sync_() {
    __exitmark_end && \:
    # The prompt hook has closed any batch, but only in a subshell.
    __exitmark_head=''
    case $1 in
    "$__exitmark_shell")
        case ${3-} in stopped) \command kill -KILL %% || \: ;; esac
        # These shells may leave the terminal as a killed program had set it.
        case ${3-} in ?*) \command -p stty icanon echo isig icrnl || \: ;; esac
        # After SIGINT within a pipeline, ksh93 waits for no program until it has run another.
        case ${3-}/${KSH_VERSION-} in ?*/Version*) __exitmark_repair='\: | \:; ' ;; esac
        __exitmark_say "$2;S;?;"
        ;;
    esac
    \return "$__exitmark_last"
}

# close NUMBER: prepares the shell for the hang-up that follows.
__exitmark_close() {
    __exitmark_say "$1;S;?;" 2>/dev/null
    # The shell would report the jobs that end meanwhile.
    \set +m
    # A filter that the shell's output goes through ends only once its pipe is closed.
    if \command test -p /dev/fd/1; then \exec 1>&"$__exitmark_out"; fi
    if \command test -p /dev/fd/2; then \exec 2>&"${__exitmark_err:-$__exitmark_out}"; fi
    /bin/sh -c "$__exitmark_closer" 1>&"$__exitmark_out" 2>&"${__exitmark_err:-$__exitmark_out}"
    __exitmark_say "$1;S;0;" 2>/dev/null
}

# exit STATUS: the EXIT trap of a shell behind a relay such as ssh.
__exitmark_exit() {
    # The copies of our pipes may still be closed for the command.
    if \command test ! -e "/dev/fd/$__exitmark_out" && { \command test -p /dev/fd/1 || \command test -S /dev/fd/1; }; then
        __exitmark_out=1 __exitmark_err=
    fi
    case ${__exitmark_streams-} in ?*) __exitmark_close_streams || \: ;; esac
    # ksh93 also comes here on a fatal signal, with a $? that means nothing.
    case $__exitmark_kind in
    ksh) __exitmark_say "$__exitmark_number;X;$1;" ;;
    # Once it has had a SIGINT, mksh would end with this trap's own status.
    *) __exitmark_say "$__exitmark_number;X;$1;sure"; \exit "$1" ;;
    esac
}

# The rest sets the shell up. It is not in a function, because a trap may end with the function that set it.
\unset __exitmark_setup
# A restricted shell is refused. The syntax error ends the set-up.
case $- in *r*) __exitmark_print "$__exitmark_open$__exitmark_shell;F;?;it is a restricted shell$__exitmark_stop"; \eval ')' ;; esac
__exitmark_nl='
'
__exitmark_number=$__exitmark_shell __exitmark_status=0 __exitmark_due=$__exitmark_announce
__exitmark_options='' __exitmark_pieces='' __exitmark_kept='' __exitmark_cut='' __exitmark_input='' __exitmark_scoped=''
__exitmark_stand_ins='' __exitmark_exit_action='' __exitmark_aborted=''
__exitmark_out=0 __exitmark_err='' __exitmark_guard='' __exitmark_unguarded='' __exitmark_flags=''
case $__exitmark_link in
terminal)
    # ksh93 will not write to descriptor 0, but can keep a copy of its own above 9.
    case $__exitmark_kind in ksh) \eval '\command exec {__exitmark_out}>&1' ;; esac
    ;;
*)
    # Markers go to copies of the pipes, which survive `exec >log`. These shells can name only the
    # descriptors 0 to 9, so the typed line closes both copies for the command, which may then use their
    # numbers.
    case $__exitmark_link in split) __exitmark_err=8 ;; *) \exec 2>&1 ;; esac
    \exec 7>&1 8>&2
    __exitmark_out=7
    # Without a terminal SIGINT would end the shell. dash can turn interactive, and then drops the
    # line as on a terminal. The others raise an error.
    case $__exitmark_kind in
    # In mksh an error ends only the innermost function, so the signal is sent again until all have ended.
    mksh) __exitmark_leave='{ \: "$(\kill -INT $$)" $((1 / 0)); } 2>/dev/null' ;;
    *) __exitmark_leave='\eval ")" 2>/dev/null' ;;
    esac
    __exitmark_dot='__exitmark_armed=1 \command . /dev/fd/7 7<<\END'$__exitmark_nl'\eval "$__exitmark_inner" 7<&-'${__exitmark_nl}END
    if \command test -z "$__exitmark_kind" && (\set -i) 2>/dev/null; then
        __exitmark_assign PS1 '' && __exitmark_assign PS2 '' && \set -i
    else
        __exitmark_guard='case $__exitmark_status in "") __exitmark_cut=cut __exitmark_name=$?
            case ${__exitmark_armed-} in 1) __exitmark_kept=${__exitmark_kept:-$__exitmark_name}; '"$__exitmark_leave ;; esac ;; esac"
        \trap "$__exitmark_guard" INT
    fi
    ;;
esac
case $__exitmark_relayed in ?*) \trap '{ \set +x -- "$?"; __exitmark_exit "$1"; } 2>/dev/null' EXIT ;; esac
case $__exitmark_unwatched in
?*)
    case $__exitmark_kind in ?*) \set +o emacs +o gmacs +o vi ;; esac
    # Each is unset by itself and through `command`, so that a read-only variable does not stop the others.
    for __exitmark_name in PS1 TMOUT HISTFILE; do
        \command unset "$__exitmark_name" || \:
    done 2>/dev/null
    # With no HISTFILE at all, ksh would open ~/.sh_history.
    __exitmark_assign HISTFILE ''
    ;;
esac
# The loop is in an `eval`, so that the user's IFS does not split the list.
\eval "for __exitmark_name in $__exitmark_exports;"' do
    \command export "$__exitmark_name" || \export "${__exitmark_name%=*}"
done 2>/dev/null'
__exitmark_hook
# While its reader lags, a terminal holds back up to 4 KiB of echo, and each write releases some. These
# markers push the set-up's echo out ahead of the ready marker, so that a person does not see it.
case $__exitmark_unwatched in
'') for __exitmark_name in 1 2 3 4 5 6 7 8 9 10 11 12; do __exitmark_say "$__exitmark_shell;D;?;loaded,"; done ;;
esac
if \command test -x /bin/sh && \command -v sed >/dev/null; then __exitmark_report R 0; else __exitmark_report R '?'; fi
