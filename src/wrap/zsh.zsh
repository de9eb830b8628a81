# Every function leaves $? as it found it. `\builtin` gets past aliases and functions.
# zsh restores xtrace when a function returns, so the typed line and the evaluated code switch it.

# say FIELDS [AFTER]: prints one marker, in one write.
__exitmark_say() {
    \builtin emulate -L zsh
    [[ -z $__exitmark_err ]] ||
        \builtin printf "$__exitmark_open%s$__exitmark_stop${2-}" "$1" >&$__exitmark_err
    \builtin printf "$__exitmark_open%s$__exitmark_stop${2-}" "$1" >&$__exitmark_out
}

# Escapes the folder's name for a marker.
__exitmark_locate() {
    \builtin emulate -L zsh -o extended_glob +o multibyte
    \builtin local MATCH MBEGIN MEND
    __exitmark_pwd=$PWD __exitmark_dir=${PWD//(#m)[$'\x01'-$'\x1f'%;]/%${(l:2::0:)$(([##16] #MATCH))}}
    (( ${#PWD} <= 4096 )) || __exitmark_dir=
}

__exitmark_resume() {
    __exitmark_options=
    \builtin return "$1"
}

# Takes a status that would otherwise make `eval` itself trip errexit.
__exitmark_keep() {
    __exitmark_kept=$?
}

# add NUMBER INDEX TEXT: one piece of a long command. A missing piece spoils the count.
__exitmark_add() {
    \builtin local last="$?"
    \builtin emulate -L zsh
    [[ $2 != 0 ]] || __exitmark_long= __exitmark_pieces=$1.0
    [[ $__exitmark_pieces != $1.$2 ]] || __exitmark_long+=$3 __exitmark_pieces=$1.$(($2 + 1))
    \builtin return $last
}

# run SHELL NUMBER PIECES MODE TEXT: prepares the code that the typed line then evaluates.
# A SIGINT that meets zsh as it parses can cut the text short, and make it read the rest from the
# terminal. Interrupts wait for the begin marker, so the code prints that itself, once it is parsed.
__exitmark_run() {
    __exitmark_compose "$@" || \builtin return "$?"
    [[ -z $__exitmark_code ]] || __exitmark_parses || __exitmark_begin
}

# Parses the code under the user's own options, and runs none of it.
__exitmark_parses() {
    \builtin eval "\\builtin return \\0; $__exitmark_code"
}

__exitmark_begin() {
    \builtin emulate -L zsh
    __exitmark_number=$__exitmark_next __exitmark_status=''
    [[ -z $__exitmark_unwatched ]] || psvar[9]=1
    __exitmark_say "$__exitmark_number;B" "$__exitmark_lf"
}

__exitmark_compose() {
    \builtin local before="${__exitmark_kept:-$?}" flags="$-" lf=$'\n' restore
    \builtin emulate -L zsh
    __exitmark_code=
    __exitmark_options+=${flags//[^xv]/}
    [[ $1 == $__exitmark_shell && ($3 == 0 || $__exitmark_pieces == $2.$3) ]] || \builtin return $before
    [[ $3 != 0 ]] || __exitmark_long=
    __exitmark_text=$__exitmark_long$5 __exitmark_long= __exitmark_pieces=
    [[ $4 != s ]] || __exitmark_options+=${flags//[^e]/}
    restore="${__exitmark_options:+\\builtin set -$__exitmark_options; }__exitmark_resume"
    __exitmark_code="{ $restore \\$before; } 2>/dev/null${${before:#0}:+ && \\:}$lf"
    if [[ $4 == s ]]; then
        # A failing subshell must not trip this shell's errexit.
        __exitmark_code="\\builtin set +e; ($__exitmark_code"'\builtin eval -- "$__exitmark_text")'
        __exitmark_code+="; { __exitmark_keep; $restore \\0; } 2>/dev/null"
    else
        __exitmark_code+=$__exitmark_text
        # Only complete text takes another line: `a |` or an open heredoc would swallow it.
        if [[ $flags == *e* || $__exitmark_text == *(set\ -*e|err(_|)exit|ERR_EXIT)* ]] &&
            ( \builtin eval "\\builtin return 0; { \\:$lf$__exitmark_text$lf}" ); then
            __exitmark_code+="$lf{ __exitmark_keep; } 2>/dev/null"
        fi
    fi
    __exitmark_code="{ __exitmark_begin; } 2>/dev/null; $__exitmark_code"
    __exitmark_before=$before __exitmark_once= __exitmark_next=$2 __exitmark_kept=
}

# Without a terminal SIGINT would end the shell. Within the typed line's `try` block, raise an error
# instead, which ends the `eval`. A trap that runs `break` or `return` can leave zsh's count of loops
# to break out of above zero, and zsh then skips every later command.
__exitmark_guard() {
    \builtin unsetopt local_traps
    \builtin trap '{ [[ -z $__exitmark_once ]] || { __exitmark_cut=1; \: $((1/0)); }; } 2>/dev/null' INT
}

# The `try` block ends.
__exitmark_leave() {
    __exitmark_kept=${__exitmark_kept:-$?} __exitmark_once=
}

__exitmark_end() {
    \builtin local last="$?"
    [[ $__exitmark_link == terminal || $__exitmark_text != *trap\ -\ *INT* ]] || __exitmark_guard
    \builtin emulate -L zsh
    [[ -z $__exitmark_status ]] || \builtin return $last
    last=${__exitmark_kept:-$last}
    # An interrupt can leave in $? zsh's own error flag, or the status of the command before. Only an
    # interrupt gets past `always`, to the prompt hook.
    [[ ${__exitmark_cut:-${1-$TRY_BLOCK_INTERRUPT}}/$last != 1/([0-3]|$__exitmark_before) ]] || last=130
    [[ $__exitmark_link == terminal ]] || TRY_BLOCK_ERROR=0 __exitmark_cut= __exitmark_once=
    # Substitutions are parsed as they run, and a late SIGINT may meet that too. So they are rare.
    [[ $PWD == "$__exitmark_pwd" ]] || __exitmark_locate
    __exitmark_say "$__exitmark_number;E;$last;$__exitmark_dir"
    __exitmark_status=$last __exitmark_code= __exitmark_text=
    [[ -z $__exitmark_unwatched ]] || psvar[9]=
    [[ "$precmd_functions/$zshaddhistory_functions" == *__exitmark_prompt/*__exitmark_unlisted ]] || __exitmark_hook
    if [[ $__exitmark_link == terminal ]]; then \builtin return $last; else __exitmark_kept=$last; fi
}

__exitmark_prompt() {
    {
        __exitmark_end 1 || \:
        [[ -z $__exitmark_announce ]] ||
            __exitmark_say "$__exitmark_number;P;$__exitmark_status;$__exitmark_dir"
    } 2>/dev/null
}

__exitmark_unlisted() {
    \builtin emulate -L zsh +o err_exit +o err_return
    [[ $1 == *__exitmark* ]] || \builtin return 0
    # A line that is only refused can be recalled until the next. This list is dropped with it.
    [[ -n $__exitmark_unwatched || ${(t)HISTFILE}${(t)HISTSIZE}${(t)SAVEHIST} == *readonly* ]] ||
        \builtin fc -p /dev/null 1 0
    \builtin return 1
} 2>/dev/null

__exitmark_hook() {
    \builtin emulate -L zsh
    precmd_functions=(${precmd_functions:#__exitmark_prompt} __exitmark_prompt)
    zshaddhistory_functions=(${zshaddhistory_functions:#__exitmark_unlisted} __exitmark_unlisted)
}

# sync SHELL NUMBER [AFTERMATH]: answers, to show that everything typed before has been read.
__exitmark_sync_() {
    __exitmark_end && \:
    \builtin local last="$?"
    if [[ $1 == "$__exitmark_shell" ]]; then
        [[ ${3-} != stopped ]] || \builtin kill -KILL %% || \:
        # Without its line editor, zsh leaves the terminal as a killed program had set it.
        [[ -z ${3-} ]] || \command -p stty icanon echo isig icrnl || \:
        __exitmark_say "$2;S;?;"
    fi
    \builtin return "$last"
}

__exitmark_exit() {
    \builtin local last="${1-$?}"
    (( ZSH_SUBSHELL )) || __exitmark_say "$__exitmark_number;X;$last;sure"
} 2>/dev/null

# Runs each of its arguments, and goes on after one that meets a read-only variable.
__exitmark_try() {
    \builtin local step
    for step; do \builtin eval "$step" || \:; done 2>/dev/null
}

__exitmark_prepare() {
    \builtin emulate -L zsh +o aliases
    \builtin unset __exitmark_setup
    \builtin typeset -g __exitmark_{options,pieces,long,text,code,kept,cut,once,next,pwd,dir,err}=
    __exitmark_number=$__exitmark_shell __exitmark_status=0 __exitmark_out=0
    if [[ $__exitmark_link != terminal ]]; then
        # Copies that outlive `exec >log`, above the numbers that scripts pick.
        [[ $__exitmark_link == split ]] || \exec 2>&1
        \exec {__exitmark_out}>&1
        [[ $__exitmark_link != split ]] || \exec {__exitmark_err}>&2
    fi
    # The hook outlives the user's own EXIT trap, but errexit runs only a trap.
    [[ -z $__exitmark_relayed ]] || zshexit_functions+=(__exitmark_exit)
    # Keeps the lines typed before the history hook existed out of the history file.
    __exitmark_try 'HISTORY_IGNORE="(${HISTORY_IGNORE:+$HISTORY_IGNORE|}*__exitmark*)"'
    # PS1 is not empty: start-up files take an empty one for a shell that is not interactive.
    # It shows only while a command's end is unreported, to tell a prompt from a `read`.
    [[ -z $__exitmark_unwatched ]] ||
        __exitmark_try 'PS1="%(9V.%% .)"' 'typeset -g +x PS1' 'export '{,GIT_,MAN,SYSTEMD_,GH_}PAGER=cat 'export AWS_PAGER=' 'unset '{TMOUT,HISTFILE}
    __exitmark_hook
    __exitmark_locate
}

# The options and the trap that it sets must outlast it.
__exitmark_start() {
    \builtin unsetopt local_options
    __exitmark_prepare
    [[ $__exitmark_link == terminal ]] || __exitmark_guard
    [[ -z $__exitmark_unwatched ]] || \builtin unsetopt zle prompt_cr prompt_sp correct correct_all
    __exitmark_say "$__exitmark_shell;R;?;$__exitmark_dir"
}
