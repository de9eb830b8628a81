# shellcheck shell=bash disable=SC2016,SC2034,SC2154,SC2178,SC2209,SC2059
# Every function leaves $? as it found it. `\builtin` gets past aliases and functions.

# say FIELDS [AFTER]: prints one marker, in one write.
__exitmark_say() {
    [[ -z $__exitmark_err ]] ||
        \builtin printf "$__exitmark_open%s$__exitmark_stop${2-}" "$1" 1>&"$__exitmark_err"
    \builtin printf "$__exitmark_open%s$__exitmark_stop${2-}" "$1" 1>&"$__exitmark_out"
}

# Escapes the folder's name for a marker.
__exitmark_locate() {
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
__exitmark_hush() {
    __exitmark_options+=${-//[^xva]/} __exitmark_plain=''
    \builtin set +xva
}

__exitmark_resume() {
    \builtin local options="$__exitmark_options"
    __exitmark_options=
    [[ -z $options ]] || \builtin set "-$options"
    \builtin return "$1"
}

# add NUMBER INDEX TEXT: one piece of a long command. A missing piece spoils the count.
__exitmark_add() {
    \builtin set -- "$@" "$?"
    __exitmark_hush
    [[ $2 != 0 ]] || __exitmark_long='' __exitmark_pieces=$1.0
    [[ $__exitmark_pieces != "$1.$2" ]] || __exitmark_long+=$3 __exitmark_pieces=$1.$(($2 + 1))
    \builtin return "$4"
}

# go SHELL NUMBER TEXT: `run` for most commands. Every word costs time, and bash copies a function's
# body on every call, so this and `ok` hold only the common case.
__exitmark_go() {
    case $?$1$- in
    "$__exitmark_plain")
        PROMPT_COMMAND[7463]=$__exitmark_hook __exitmark_code=$3 __exitmark_number=$2 __exitmark_status=''
        \builtin printf "$__exitmark_begin" "$2" >&0
        ;;
    *) __exitmark_run "$1" "$2" 0 n "$3" ;;
    esac
}

# `end`, after a success.
__exitmark_ok() {
    case $__exitmark_status$-${PWD-} in
    "$__exitmark_quiet")
        \builtin printf "$__exitmark_success" "$__exitmark_number" "$__exitmark_dir" >&0
        __exitmark_status=0 __exitmark_code='' PROMPT_COMMAND[7463]=''
        ;;
    *) __exitmark_end ;;
    esac
}

# run SHELL NUMBER PIECES MODE TEXT: prepares the code that the typed line then evaluates.
# MODE is n, s for a subshell, or o for text that may be open-ended.
__exitmark_run() {
    \builtin set -- "$@" "$?"
    [[ $- != *[xva]* ]] || __exitmark_hush
    __exitmark_before=$6 __exitmark_code='' __exitmark_plain=''
    [[ $1 == "$__exitmark_shell" && ($3 == 0 || $__exitmark_pieces == "$2.$3") ]] ||
        \builtin return "$__exitmark_before"
    if [[ $4$3$__exitmark_before$__exitmark_options == [no]00 ]]; then
        __exitmark_code=$5
    else
        __exitmark_compose "$3" "$4" "$5"
    fi
    # Bash would take a last line that is only continued for the end of its input, and exit.
    [[ " $__exitmark_code" != *[[:space:]]\\$'\n' ]] || __exitmark_code+=' '
    __exitmark_number=$2 __exitmark_status='' __exitmark_quiet=''
    __exitmark_attach
    __exitmark_say "$2;B" "$__exitmark_lf"
}

__exitmark_compose() {
    [[ $1 != 0 ]] || __exitmark_long=
    __exitmark_text=$__exitmark_long$3 __exitmark_long='' __exitmark_pieces=''
    __exitmark_code="{ __exitmark_resume $__exitmark_before && \\:; } 2>/dev/null"$'\n'
    if [[ $2 == s ]]; then
        # A failing subshell must not trip this shell's errexit.
        __exitmark_options+=${-//[^e]/}
        \builtin set +e
        __exitmark_code="($__exitmark_code"'\builtin eval -- "$__exitmark_text")'
    else
        __exitmark_code+=$__exitmark_text
    fi
}

__exitmark_end() {
    __exitmark_last=$?
    [[ -z $__exitmark_status ]] || \builtin return "$__exitmark_last"
    # A list that SIGINT cut short has neither succeeded nor kept the last command's status.
    case $__exitmark_cut$__exitmark_last in cut0 | "cut${__exitmark_before-}") __exitmark_last=130 ;; esac
    [[ ${PWD-} == "$__exitmark_pwd" ]] || __exitmark_locate
    __exitmark_say "$__exitmark_number;E;$__exitmark_last;$__exitmark_dir"
    __exitmark_status=$__exitmark_last __exitmark_cut=
    [[ $__exitmark_link == terminal || ${__exitmark_code-} != *trap\ -\ *INT* ]] || __exitmark_guard
    # Some syntax errors leave bash 5.2 within a `case`, or writing outside its stack of quotes. A
    # plain one resets its parser. Through `builtin` it would trip errexit.
    [[ $__exitmark_last != [12] ]] || \command eval ')' || \:
    \builtin unset __exitmark_code __exitmark_text
    # After open-ended text, bash 5.2 takes no keyword until it has parsed something else.
    \builtin eval '\:'
    [[ -z $__exitmark_announce ]] || __exitmark_attach
    [[ -z $__exitmark_options ]] || __exitmark_resume 0
    # What `go` and `ok` see in the common case: a success, in the same folder, nothing traced.
    [[ -z $__exitmark_lean || $- == *[xva]* ]] ||
        __exitmark_plain=0$__exitmark_shell$- __exitmark_quiet=$-$__exitmark_pwd
    \builtin return "$__exitmark_last"
}

# Bash drops the rest of the line when a job dies of SIGINT, and comes here.
__exitmark_prompt() {
    __exitmark_end && \:
    [[ -z $__exitmark_announce ]] ||
        __exitmark_say "$__exitmark_number;P;$__exitmark_status;$__exitmark_dir"
    \builtin return "$__exitmark_last"
}

# Puts the prompt hook and the history filter back, beside the user's own. By `printf -v`, since a
# plain assignment to a read-only variable would drop the whole line.
__exitmark_attach() {
    [[ ${HISTIGNORE-} == *__exitmark* ]] ||
        \builtin printf -v HISTIGNORE %s "${HISTIGNORE:+$HISTIGNORE:}*__exitmark*" 2>/dev/null || \:
    if [[ -n $__exitmark_has_array ]]; then
        # An element of its own outlives a plain assignment to the variable.
        \builtin printf -v 'PROMPT_COMMAND[7463]' %s "$__exitmark_hook"
    elif [[ ${PROMPT_COMMAND-} != *__exitmark_prompt* ]]; then
        \builtin printf -v PROMPT_COMMAND '%s\n%s' "$__exitmark_hook" "${PROMPT_COMMAND-}"
    fi 2>/dev/null || __exitmark_lean=''
}

# sync SHELL NUMBER [AFTERMATH]: answers, to show that everything typed before has been read.
__exitmark_sync_() {
    __exitmark_end && \:
    if [[ $1 == "$__exitmark_shell" ]]; then
        [[ ${3-} != stopped ]] || \builtin kill -KILL %% || \:
        __exitmark_say "$2;S;?;"
    fi
    \builtin return "$__exitmark_last"
}

# Without a terminal SIGINT would end the shell. Break out of the typed loop instead.
__exitmark_guard() {
    \builtin trap '{ [[ -n $__exitmark_status || ${FUNCNAME-} == __exitmark_* ]] ||
        { __exitmark_cut_short && \builtin break 9999; }; } 2>/dev/null' INT
}

# `break` does not leave a function. So in one, a DEBUG trap skips every command up to our own.
__exitmark_cut_short() {
    __exitmark_cut=cut
    [[ -n ${FUNCNAME[1]-} ]] || \builtin return 0
    \builtin trap 'if [[ $BASH_COMMAND == __exitmark_end ]]; then \builtin trap - DEBUG; \builtin shopt -u extdebug
        else ! \builtin break 9999 2>/dev/null; fi' DEBUG
    \builtin shopt -s extdebug
}

# exit STATUS COMMAND. The EXIT trap also runs on a fatal signal, with a $? that means nothing. So the
# marker is sure only for a bare `exit`, or for a failure that `exit` or errexit explains once bash
# is out of the user's command.
__exitmark_exit() {
    \builtin local sure=
    \builtin local text="${__exitmark_text:-${__exitmark_code:-$2}}"
    [[ ${text% [0-9]*} != exit ]] || sure=sure
    [[ $1 == 0 || $2 != *__exitmark_code* || ($text != *exit* && $- != *e*) ]] || sure=sure
    # The copies of our pipes may still be closed for the command.
    [[ -e /dev/fd/$__exitmark_out || ! (-p /dev/fd/1 || -S /dev/fd/1) ]] || __exitmark_out=1 __exitmark_err=
    __exitmark_say "$__exitmark_number;X;$1;$sure"
}

__exitmark_start() {
    __exitmark_number=$__exitmark_shell __exitmark_status=0 __exitmark_cut='' __exitmark_pieces=''
    __exitmark_options='' __exitmark_out=0 __exitmark_err='' __exitmark_plain='' __exitmark_quiet=''
    __exitmark_hook='{ __exitmark_prompt && \:; } 2>/dev/null' __exitmark_has_array='' __exitmark_lean=''
    __exitmark_begin="$__exitmark_open%s;B$__exitmark_stop$__exitmark_lf"
    __exitmark_success="$__exitmark_open%s;E;0;%s$__exitmark_stop"
    ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 501)) || __exitmark_has_array=1
    [[ $__exitmark_has_array/$__exitmark_link/$__exitmark_announce != 1/terminal/ ]] || __exitmark_lean=1
    if [[ $__exitmark_link != terminal ]]; then
        # Copies that outlive `exec >log`, far above the numbers that scripts pick.
        [[ $__exitmark_link == split ]] || \exec 2>&1
        \exec 77>&1 78>&2
        __exitmark_out=77
        [[ $__exitmark_link != split ]] || __exitmark_err=78
        __exitmark_guard
    fi
    [[ -z $__exitmark_relayed || -n $(\builtin trap -p EXIT) ]] ||
        \builtin trap '{ __exitmark_exit "$?" "$BASH_COMMAND"; } 2>/dev/null' EXIT
    while [[ -o history && $(\builtin history 1) == *__exitmark* ]]; do
        \builtin local entry
        entry=$(\builtin history 1)
        entry=${entry#"${entry%%[0-9]*}"}
        \builtin history -d "${entry%%[!0-9]*}" || \builtin break
    done
    if [[ -n $__exitmark_unwatched ]]; then
        \builtin set +o history +H
        # Not empty: start-up files take an empty PS1 for a shell that is not interactive.
        [[ $- != *i* ]] || {
            \builtin printf -v PS1 %s '${__exitmark_none-}'
            \builtin export -n PS1 PS0='' PS2=''
        } || \:
        \builtin export PAGER=cat GIT_PAGER=cat MANPAGER=cat SYSTEMD_PAGER=cat GH_PAGER=cat AWS_PAGER= || \:
        \builtin unset TMOUT HISTFILE || \:
    fi 2>/dev/null
    __exitmark_attach
    __exitmark_locate
    __exitmark_say "$__exitmark_shell;R;?;$__exitmark_dir"
}

\builtin unset __exitmark_setup
__exitmark_start
