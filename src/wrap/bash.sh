# shellcheck shell=bash disable=SC2016,SC2034,SC2154,SC2178,SC2209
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
    __exitmark_options+=${-//[^xva]/}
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

# run SHELL NUMBER PIECES MODE TEXT: prepares the code that the typed line then evaluates.
__exitmark_run() {
    __exitmark_before=$?
    [[ $- != *[xva]* ]] || __exitmark_hush
    __exitmark_code=
    [[ $1 == "$__exitmark_shell" && ($3 == 0 || $__exitmark_pieces == "$2.$3") ]] ||
        \builtin return "$__exitmark_before"
    if [[ $4$3$__exitmark_before$__exitmark_options == n00 ]]; then
        __exitmark_code=$5
    else
        __exitmark_compose "$3" "$4" "$5"
    fi
    __exitmark_number=$2 __exitmark_status=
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
    # A list that SIGINT cut short has not succeeded, whatever ran last.
    [[ $__exitmark_cut$__exitmark_last != cut0 ]] || __exitmark_last=130
    [[ ${PWD-} == "$__exitmark_pwd" ]] || __exitmark_locate
    __exitmark_say "$__exitmark_number;E;$__exitmark_last;$__exitmark_dir"
    __exitmark_status=$__exitmark_last __exitmark_cut=
    \builtin unset __exitmark_code __exitmark_text
    # After an open quote, bash 5.2 takes no keyword until it has parsed something else.
    [[ $__exitmark_last == 0 ]] || \builtin eval '\:'
    [[ ${PROMPT_COMMAND[*]-} == *__exitmark_prompt* && ${HISTIGNORE-} == *__exitmark* ]] || __exitmark_hook
    [[ -z $__exitmark_options ]] || __exitmark_resume 0
    \builtin return "$__exitmark_last"
}

# Bash drops the rest of the line when a job dies of SIGINT, and comes here.
__exitmark_prompt() {
    __exitmark_end && \:
    [[ -z $__exitmark_announce ]] ||
        __exitmark_say "$__exitmark_number;P;$__exitmark_status;$__exitmark_dir"
    \builtin return "$__exitmark_last"
}

__exitmark_hook() {
    \builtin local hook='{ __exitmark_prompt && \:; } 2>/dev/null'
    [[ ${HISTIGNORE-} == *__exitmark* ]] || HISTIGNORE=${HISTIGNORE:+$HISTIGNORE:}'*__exitmark*'
    [[ ${PROMPT_COMMAND[*]-} != *__exitmark_prompt* ]] || \builtin return 0
    if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
        # An element of its own outlives a plain assignment to the variable.
        PROMPT_COMMAND[7463]=$hook
    else
        PROMPT_COMMAND=$hook$'\n'${PROMPT_COMMAND-}
    fi
}

# sync SHELL NUMBER [KILL]: answers, to show that everything typed before has been read.
__exitmark_sync_() {
    __exitmark_end && \:
    if [[ $1 == "$__exitmark_shell" ]]; then
        [[ -z ${3-} ]] || \builtin kill -KILL %% || \:
        __exitmark_say "$2;S;?;"
    fi
    \builtin return "$__exitmark_last"
}

# `break` does not leave a function. So in one, a DEBUG trap skips every command up to our own.
__exitmark_cut_short() {
    __exitmark_cut=cut
    [[ -n ${FUNCNAME[1]-} ]] || \builtin return 0
    \builtin trap 'if [[ $BASH_COMMAND == __exitmark_end ]]; then \builtin trap - DEBUG; \builtin shopt -u extdebug
        else ! \builtin break 9999 2>/dev/null; fi' DEBUG
    \builtin shopt -s extdebug
}

# The EXIT trap also runs on a fatal signal, with a $? that means nothing. So the marker is only
# sure where the command names `exit`, or errexit explains it.
__exitmark_exit() {
    \builtin local sure=
    case " ${__exitmark_code-$2} " in *[!_[:alnum:]]exit[!_[:alnum:]]* | *logout*) sure=sure ;; esac
    [[ $- != *e* || $1 == 0 ]] || sure=sure
    # The copies of our pipes may still be closed for the command.
    [[ -e /dev/fd/$__exitmark_out || ! (-p /dev/fd/1 || -S /dev/fd/1) ]] || __exitmark_out=1 __exitmark_err=
    __exitmark_say "$__exitmark_number;X;$1;$sure"
}

__exitmark_start() {
    __exitmark_number=$__exitmark_shell __exitmark_status=0 __exitmark_cut='' __exitmark_pieces=''
    __exitmark_options='' __exitmark_out=0 __exitmark_err=''
    if [[ $__exitmark_link != terminal ]]; then
        # Copies that outlive `exec >log`, far above the numbers that scripts pick.
        [[ $__exitmark_link == split ]] || \exec 2>&1
        \exec 77>&1 78>&2
        __exitmark_out=77
        [[ $__exitmark_link != split ]] || __exitmark_err=78
        # Without a terminal SIGINT would end the shell. Break out of the typed loop instead.
        \builtin trap '{ [[ -n $__exitmark_status || ${FUNCNAME-} == __exitmark_* ]] ||
            { __exitmark_cut_short && \builtin break 9999; }; } 2>/dev/null' INT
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
        \builtin set +o emacs +o vi +o history +H
        # Not empty: start-up files take an empty PS1 for a shell that is not interactive.
        [[ $- != *i* ]] || { PS1='\[\]' PS0= && \builtin export -n PS1; }
        \builtin export PAGER=cat GIT_PAGER=cat MANPAGER=cat SYSTEMD_PAGER=cat GH_PAGER=cat AWS_PAGER=
        \builtin unset TMOUT HISTFILE 2>/dev/null || \:
    fi
    __exitmark_hook
    __exitmark_locate
    __exitmark_say "$__exitmark_shell;R;?;$__exitmark_dir"
}

\builtin unset __exitmark_setup
__exitmark_start
