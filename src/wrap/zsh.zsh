# The wrapper for zsh. The session loads it once, and then types a short line for each command. That line
# calls `run`, which prepares the command's code. It evaluates the code, and calls `end` from an `always`
# block, which prints the status.
#
# docs/dialects.md says what each function must do, and lists the variables that all dialects share.
# `\builtin` gets past the user's aliases and functions, and a local FUNCNEST past their limit on nesting.
# In code that is parsed later, every word is quoted so that no global alias replaces it. zsh restores
# xtrace when a function returns, so the typed line and the evaluated code switch that option.
#
# Its own variables, each after __exitmark_:
#   next      the number of the command that is about to begin
#   once      on pipes: set within the typed line's `try` block
#   statuses  the last command's pipestatus
#   failed    the status at which `exit` or errexit has ended a command with scoped options
#   action    the code that a stand-in for a builtin is to run in its caller's context
#   exit_action   the code of the EXIT trap that a command with scoped options has set
#   on_error      the code of our ZERR trap for such a command
#   note_errexit  code that turns errexit off, and notes that it was on
#   carried   during a request of the session's own: the statuses and $_ of the user's last command
#   note      the line that follows a command's own, to call `keep`

# say FIELDS [AFTER]: prints a marker, on stderr too if the session reads that apart.
__exitmark_say() {
    \builtin emulate -L zsh
    \builtin local descriptor tries=0
    for descriptor in $__exitmark_err $__exitmark_out; do
        until \builtin print -u $descriptor -f "$__exitmark_open%s$__exitmark_stop${2-}" -- "$1"; do
            # `exec </dev/tty` leaves descriptor 0 for reading only.
            [[ $__exitmark_link != terminal ]] || {
                \builtin printf "$__exitmark_open%s$__exitmark_stop${2-}" "$1" >/dev/tty || \:
                \builtin break
            }
            # A program may have left a pipe non-blocking, and full.
            (( ++tries < 1200 )) && \builtin true >&$descriptor && \command -p sleep 0.05 || \builtin break
        done
    done 2>/dev/null
}

# Sets `dir` to the current folder, escaped for a marker.
__exitmark_escape_folder() {
    \builtin emulate -L zsh -o extended_glob +o multibyte
    \builtin local MATCH MBEGIN MEND
    __exitmark_pwd=$PWD __exitmark_dir=${PWD//(#m)[$'\x01'-$'\x1f'%;]/%${(l:2::0:)$(([##16] #MATCH))}}
    (( ${#PWD} <= 4096 )) || __exitmark_dir=
}

# resume STATUS ARGUMENT: the first step of a command's code. The call gives $? and $_ the values that the
# last command left.
__exitmark_resume() {
    __exitmark_options= __exitmark_argument= __exitmark_statuses=
    \builtin unset __exitmark_code __exitmark_text
    [[ -z $__exitmark_input ]] || __exitmark_unlink || \:
    \builtin return "$1"
}

# keep ARGUMENT STATUS PIPESTATUS: saves these from within the command's `eval`, whose end would overwrite
# them. It succeeds, since a failing `eval` would itself trip errexit and the ERR trap.
__exitmark_keep() {
    __exitmark_argument=$1 __exitmark_kept=$2 __exitmark_statuses=$3
}

# tell [STATUS]: sets $?. By default it gives the last command's status to the prompt, and to whatever
# a person types next.
__exitmark_tell() {
    \builtin return "${1:-${__exitmark_status:-0}}"
}

# add NUMBER INDEX TEXT: stores one piece of a command that is too long for one line.
__exitmark_add() {
    \builtin local last="$?"
    \builtin emulate -L zsh
    [[ $2 != 0 ]] || __exitmark_long= __exitmark_pieces=$1.0
    [[ $__exitmark_pieces != $1.$2 ]] || __exitmark_long+=$3 __exitmark_pieces=$1.$(($2 + 1))
    \builtin return $last
}

# take NUMBER RECEIPT KIND: reads a long command or a command's input through receive.sh.
__exitmark_take() {
    \builtin local last="$?" FUNCNEST=500 failed=0
    \builtin emulate -L zsh +o all_export
    # The dot keeps trailing line feeds.
    __exitmark_long=$(/bin/sh '-c' "$__exitmark_receiver" 'sh' "$__exitmark_open$1;S;?;$__exitmark_stop" \
        "$3" 2>&$__exitmark_out && \builtin 'echo' '.') || failed=$?
    __exitmark_long=${__exitmark_long%.} __exitmark_pieces=
    [[ $failed/$3 != 0/text ]] || __exitmark_pieces=$1.taken
    # A cancelled command's input may still be there.
    [[ $3 != input || -z $__exitmark_input ]] || __exitmark_unlink
    [[ $3 != input ]] || __exitmark_input=$__exitmark_long
    __exitmark_say "$2;S;$failed;"
    \builtin return $last
}

# Removes the file that holds a command's input.
__exitmark_unlink() {
    \builtin local last="$?"
    # Ctrl-C may end `rm`, and the end of the command then tries again.
    ! \command -p rm -f -- "$__exitmark_input" || __exitmark_input=
    \builtin return "$last"
}

# The first step of a command with scoped options. It makes whatever would end the shell end only the
# command. Under errexit, zsh exits at an error of its own and runs no trap that could stop it. So
# `set -e` is only noted, and the ZERR trap does its work.
__exitmark_scope() {
    \builtin local last="$?" option
    __exitmark_scoped="\\builtin 'set'"
    for option in errexit nounset pipefail xtrace cshjunkiehistory; do
        if [[ -o $option ]]; then __exitmark_scoped+=" '-o' '$option'"; else __exitmark_scoped+=" '+o' '$option'"; fi
    done
    # The user's own functions are left alone.
    for option in exit set trap; do
        (( ${+functions[$option]} )) && \builtin continue
        functions[$option]="{ __exitmark_${option}_builtin \"\$?\" \"\$@\"; \\builtin 'trap' \"\$__exitmark_action\" 'EXIT'; } 2>/dev/null"
        __exitmark_scoped+="; \\builtin 'unfunction' '$option'"
    done
    __exitmark_note_trap =(\:)
    # The options must outlast this function, whatever the user's local_options says.
    \builtin trap '{ \builtin "set" "+o" "cshjunkiehistory"; \builtin "eval" "$__exitmark_note_errexit"; } 2>/dev/null' EXIT
    \builtin unsetopt local_traps
    \builtin trap "$__exitmark_on_error" ZERR
    \builtin return "$last"
}

# The next three stand in for builtins, and take the last status and then the builtin's arguments. Each
# leaves code in `action`, which runs as the stand-in's EXIT trap, and so in its caller's context.

__exitmark_exit_builtin() {
    \builtin emulate -L zsh
    \builtin local -i code="${2-${__exitmark_kept:-$1}}"
    __exitmark_action="\\builtin 'exit' '$code'"
    (( ZSH_SUBSHELL )) && \builtin return
    __exitmark_failed=$(( code & 255 ))
    # A feigned interrupt ends the command, since no `eval` or sourced file catches it.
    { \: } always { TRY_BLOCK_INTERRUPT=1 }
}

__exitmark_set_builtin() {
    \builtin emulate -L zsh
    __exitmark_action="{ [[ ! -o cshjunkiehistory ]] || \\builtin 'set' '-e' '+o' 'cshjunkiehistory'; } 2>/dev/null
        \\builtin 'set' ${(j: :)${(@qq)@[2,-1]}}; { $__exitmark_note_errexit; } 2>/dev/null"
}

__exitmark_trap_builtin() {
    \builtin emulate -L zsh
    \builtin shift
    [[ $1 != -- ]] || \builtin shift
    \builtin local code="${1:#-}" signal
    __exitmark_action="\\builtin 'trap' ${(j: :)${(@qq)@}}"
    (( $# > 1 )) || \builtin return 0
    __exitmark_action=
    for signal in "${@[2,-1]}"; do
        # Within a function of the user's, an EXIT trap belongs to that function.
        if [[ $signal/$ZSH_SUBSHELL/${#${(M)zsh_eval_context:#shfunc}} == (EXIT|0)/0/2 ]]; then
            __exitmark_exit_action=$code
        elif [[ $signal == (Z|)ERR ]]; then
            __exitmark_action+="\\builtin 'trap' '--' ${(qq):-"{ __exitmark_last=\$?; __exitmark_tell \$? && \\:; } 2>/dev/null; $code
                { __exitmark_tell \$__exitmark_last && \\:; } 2>/dev/null; $__exitmark_on_error"} 'ZERR';"
        else
            __exitmark_action+="\\builtin 'trap' '--' ${(qq)1} ${(qq)signal};"
        fi
    done
}

# run_exit_action STATUS: runs the EXIT trap that the command has set, once.
__exitmark_run_exit_action() {
    __exitmark_action=$__exitmark_exit_action __exitmark_exit_action= __exitmark_kept=$1
    \builtin set +eux +o cshjunkiehistory
    {
        __exitmark_tell "$1" && \:
        \builtin eval "$__exitmark_action" 2>&${__exitmark_err:-$__exitmark_out}
    } always {
        TRY_BLOCK_INTERRUPT=0
    }
}

# note_trap FILE: adds the user's own ZERR trap to what is put back. No subshell could list it.
__exitmark_note_trap() {
    \builtin emulate -L zsh
    \builtin trap >|$1
    \builtin local traps
    traps=("${(@f)$(<$1)}")
    __exitmark_scoped+="; ${(@M)traps:#trap -- * (Z|)ERR}"
    (( ! $+functions[TRAPZERR] )) || __exitmark_scoped+="functions[TRAPZERR]=${(qq)functions[TRAPZERR]}"
}

# run SHELL NUMBER PIECES MODE TEXT: prepares a command's code. A SIGINT that arrives while zsh parses can
# cut the text short, and make zsh read the rest from the terminal. The session sends no interrupt before
# the begin marker, so the code prints that marker itself, once it has been parsed.
__exitmark_run() {
    \builtin local before="${__exitmark_kept:-$?}" FUNCNEST=500
    __exitmark_compose "$@"
    [[ -n $__exitmark_code ]] || \builtin return "$before"
    # A syntax error is to be reported in the text alone.
    __exitmark_parses || { __exitmark_code=${__exitmark_code%"$__exitmark_note"}; __exitmark_parses; } || __exitmark_begin
}

# Parses the code under the user's own options, and runs none of it.
__exitmark_parses() {
    \builtin eval "\\builtin 'return' '0'; $__exitmark_code"
}

# Prints the begin marker.
__exitmark_begin() {
    \builtin emulate -L zsh
    \builtin local FUNCNEST=500
    __exitmark_number=$__exitmark_next __exitmark_status=''
    [[ -z $__exitmark_unwatched ]] || psvar[9]=1
    __exitmark_say "$__exitmark_number;B" "$__exitmark_lf"
}

# Sets `code` to the command's text with our steps around it. The first step shares the text's first line,
# so that line numbers stay true. The code stays empty if the line was meant for another shell, or if a
# piece is missing.
__exitmark_compose() {
    \builtin local flags="$-" lf=$'\n' restore first
    \builtin emulate -L zsh
    __exitmark_code=
    __exitmark_options+=${flags//[^xv]/}
    [[ $1 == $__exitmark_shell && ($3 == 0 || $__exitmark_pieces == $2.$3) ]] || \builtin return 0
    [[ $3 != 0 ]] || __exitmark_long=
    __exitmark_text=$__exitmark_long$5 __exitmark_long= __exitmark_pieces=
    [[ $__exitmark_link == terminal || $__exitmark_text != *(trap|source|.\ )* ]] || __exitmark_unguarded=1
    __exitmark_carried=
    [[ $4 != r ]] || __exitmark_carried=$__exitmark_statuses/$__exitmark_argument
    [[ $4 != s ]] || __exitmark_options+=${flags//[^e]/}
    restore="${__exitmark_options:+\\builtin 'set' '-$__exitmark_options'; }__exitmark_resume"
    first="$restore '$before' ${(qq)__exitmark_argument}"
    if [[ $__exitmark_statuses == *\ * && $__exitmark_text == *pipestatus* ]]; then
        # Only a pipeline can set pipestatus, so one is made up that ends with the same statuses.
        first="{ $first || \\:; (\\builtin 'exit' '${__exitmark_statuses// /')|(\\builtin 'exit' '}'); }"
    fi
    first="{ $first; } 2>/dev/null${${before:#0}:+ && \\:}; "
    if [[ $4 == s ]]; then
        # A failing subshell must not trip this shell's errexit.
        __exitmark_text=$first$__exitmark_text
        __exitmark_code="\\builtin 'set' '+e'; (\\builtin 'eval' \"\$__exitmark_text\"); { __exitmark_kept=\$?; $restore '0'; } 2>/dev/null"
    else
        __exitmark_code=$first$__exitmark_text
        # Only complete text takes another line: `a |` or an open heredoc would swallow it.
        if [[ $4 == [nr] ]] || { [[ $flags == *e* || $__exitmark_text == *(set\ -*e|err(_|)exit|ERR_EXIT)* ]] &&
            ( \builtin eval "\\builtin 'return' '0'; { \\:$lf$__exitmark_text$lf}" ); }; then
            __exitmark_code+=$__exitmark_note
        fi
    fi
    __exitmark_code="{ __exitmark_begin; } 2>/dev/null; $__exitmark_code"
    __exitmark_before=$before __exitmark_once= __exitmark_next=$2 __exitmark_kept=
}

# Traps SIGINT, which would end a shell that has no terminal. Within the typed line's `try` block the trap
# raises an error, which ends the `eval`. It does not use `break` or `return`: those can leave zsh believing
# that it has loops to break out of, and it then skips every later command.
__exitmark_guard() {
    \builtin unsetopt local_traps
    __exitmark_unguarded=
    \builtin trap '{ [[ -z $__exitmark_once ]] || { __exitmark_cut=1; \: $((1/0)); }; } 2>/dev/null' INT
}

# has_int_trap FILE: whether INT is still trapped. No subshell could list the traps, so FILE takes the list.
__exitmark_has_int_trap() {
    \builtin emulate -L zsh
    __exitmark_unguarded=
    \builtin trap >|$1
    (( $+functions[TRAPINT] )) || [[ "$(<$1)"$'\n' == *\ INT$'\n'* ]]
}

# The last step of the typed line's `try` block, on pipes.
__exitmark_leave() {
    __exitmark_kept=${__exitmark_kept:-$?} __exitmark_once=
}

# Prints the end marker unless that has been done, and puts back whatever was changed for the command.
__exitmark_end() {
    \builtin local __exitmark_last="$?" FUNCNEST=500
    [[ -z $__exitmark_unguarded ]] || __exitmark_has_int_trap =(\:) || __exitmark_guard
    [[ -z $__exitmark_exit_action ]] || __exitmark_run_exit_action "${__exitmark_failed:-${__exitmark_kept:-$__exitmark_last}}" || \:
    \builtin emulate -L zsh
    # Any earlier, this name would hide the user's own variable from their EXIT trap.
    \builtin local last=$__exitmark_last
    [[ -z $__exitmark_status ]] || \builtin return $last
    last=${__exitmark_kept:-$last}
    # A function's EXIT trap runs in its caller, once the options that it found are back.
    [[ -z $__exitmark_scoped ]] || \builtin trap "\\builtin 'trap' '-' 'ZERR'; $__exitmark_scoped" EXIT
    [[ -z $__exitmark_input ]] || __exitmark_unlink
    # After an interrupt, $? can hold zsh's own error flag or the status of the command before. Only an
    # interrupt can skip the `always` block and reach the prompt hook.
    [[ ${__exitmark_cut:-${1-$TRY_BLOCK_INTERRUPT}}/$last != 1/([0-3]|$__exitmark_before) ]] || last=130
    [[ -z $__exitmark_failed ]] || last=$__exitmark_failed TRY_BLOCK_INTERRUPT=0 TRY_BLOCK_ERROR=0
    [[ $__exitmark_link == terminal ]] || TRY_BLOCK_ERROR=0 __exitmark_cut= __exitmark_once=
    # zsh parses a substitution as it runs, and a late SIGINT can spoil that too. So this avoids them if it
    # can.
    [[ $PWD == "$__exitmark_pwd" ]] || __exitmark_escape_folder
    [[ -z $__exitmark_streams ]] || __exitmark_close_streams || \:
    __exitmark_say "$__exitmark_number;E;$last;$__exitmark_dir"
    [[ -z $__exitmark_carried ]] ||
        __exitmark_statuses=${__exitmark_carried%%/*} __exitmark_argument=${__exitmark_carried#*/}
    __exitmark_status=$last __exitmark_code= __exitmark_text= __exitmark_scoped= __exitmark_failed=
    [[ -z $__exitmark_unwatched ]] || psvar[9]=
    [[ "$precmd_functions/$zshaddhistory_functions" == *__exitmark_prompt/*__exitmark_filter_history ]] || __exitmark_hook
    if [[ $__exitmark_link == terminal ]]; then __exitmark_kept=; \builtin return $last; else __exitmark_kept=$last; fi
}

# The prompt hook. It reports the end of a line that zsh has dropped.
__exitmark_prompt() {
    {
        __exitmark_end 1 || \:
        # Without its line editor, zsh would read the brackets of a paste as text.
        [[ -n $__exitmark_unwatched || -o zle ]] || __exitmark_say "$__exitmark_number;D;?;unedited,"
        [[ -z $__exitmark_announce ]] ||
            __exitmark_say "$__exitmark_number;P;$__exitmark_status;$__exitmark_dir"
        __exitmark_drop_keys || \:
    } 2>/dev/null
}

# The history hook. It keeps our lines out of the history.
__exitmark_filter_history() {
    \builtin emulate -L zsh +o err_exit +o err_return
    [[ $1 == *__exitmark* ]] || \builtin return 0
    # A refused line can still be recalled until the next one, so it goes to a history list that is then
    # dropped.
    [[ -n $__exitmark_unwatched || ${(t)HISTFILE}${(t)HISTSIZE}${(t)SAVEHIST} == *readonly* ]] ||
        \builtin fc -p /dev/null 1 0
    \builtin return 1
} 2>/dev/null

# Removes the lines that were typed before the history hook existed. zsh cannot delete a line, so this
# appends a copy of the history that HISTORY_IGNORE has filtered, and lets the older entries expire. A line
# that is read back counts as saved, so unsaved lines are saved first.
__exitmark_clean_history() {
    \builtin emulate -L zsh -o extended_history +o hist_expire_dups_first
    [[ -z $HISTFILE || $SAVEHIST == 0 || -o share_history || -o inc_append_history ]] || \builtin fc -AI
    () {
        \builtin local size=$HISTSIZE first=$HISTCMD
        () { \builtin local SAVEHIST=$size; \builtin fc -W $1; } $1
        # One line always stays.
        [[ -s $1 ]] || \builtin print : >|$1
        \builtin fc -R $1
        HISTSIZE=$(( HISTCMD - first )) HISTSIZE=$size
    } =(\:)
}

# Installs our two hooks after the user's own.
__exitmark_hook() {
    \builtin emulate -L zsh
    precmd_functions=(${precmd_functions:#__exitmark_prompt} __exitmark_prompt)
    zshaddhistory_functions=(${zshaddhistory_functions:#__exitmark_filter_history} __exitmark_filter_history)
}

# sync_ SHELL NUMBER [AFTERMATH]: answers the session, which then knows that every earlier line has been
# read.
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

# close NUMBER: prepares the shell for the hang-up that follows.
__exitmark_close() {
    \builtin unsetopt local_options local_traps multios notify
    \builtin trap - ZERR
    __exitmark_say "$1;S;?;"
    # A filter, as in `exec > >(tee log)`, ends only once its pipe is closed.
    [[ ! -p /dev/fd/1 ]] || \exec 1>&$__exitmark_out
    [[ ! -p /dev/fd/2 ]] || \exec 2>&${__exitmark_err:-$__exitmark_out}
    # Where the script can list the jobs, it decides which of them get SIGHUP.
    [[ ! -e /proc/$$/stat ]] || while \builtin disown; do \:; done 2>/dev/null
    /bin/sh -c "$__exitmark_closer" 1>&$__exitmark_out 2>&${__exitmark_err:-$__exitmark_out}
    __exitmark_say "$1;S;0;"
}

# Reports the exit of a shell behind a relay such as ssh.
__exitmark_exit() {
    \builtin local last="${1-$?}"
    __exitmark_close_streams || \:
    (( ZSH_SUBSHELL )) || __exitmark_say "$__exitmark_number;X;$last;sure"
} 2>/dev/null

# Runs each of its arguments, and goes on after one that meets a read-only variable.
__exitmark_try() {
    \builtin local step
    for step; do \builtin eval "$step" || \:; done 2>/dev/null
}

# Does the part of the set-up that needs zsh's default options.
__exitmark_prepare() {
    \builtin emulate -L zsh +o aliases
    \builtin unset __exitmark_setup
    \builtin typeset -g __exitmark_{options,pieces,long,text,code,kept,cut,once,next,pwd,dir,err,argument,statuses,unguarded}=
    \builtin typeset -g __exitmark_{input,scoped,failed,action,exit_action,carried}=
    # The note is kept in an option that means nothing to our commands, so that `emulate -L` and
    # local_options treat it as they would errexit.
    __exitmark_note_errexit='[[ ! -o errexit ]] || \builtin "set" "+e" "-o" "cshjunkiehistory"'
    __exitmark_on_error='{ __exitmark_last=$?; [[ ! -o errexit && ! -o cshjunkiehistory ]] ||
        { \builtin "set" "+e" "+o" "cshjunkiehistory"; __exitmark_exit_builtin 0 "$__exitmark_last"; \builtin "eval" "$__exitmark_action"; }; } 2>/dev/null'
    # Only an anonymous function is both untraced and called with $_ intact.
    __exitmark_note=$'\n''() { __exitmark_keep "$@"; } "$_" "$?" "${(j: :)pipestatus[@]}" 2>/dev/null'
    __exitmark_number=$__exitmark_shell __exitmark_status=0 __exitmark_out=0
    if [[ $__exitmark_link != terminal ]]; then
        # Markers go to copies of the pipes, which survive `exec >log`. Their numbers are above those that
        # scripts pick.
        [[ $__exitmark_link == split ]] || \exec 2>&1
        \exec {__exitmark_out}>&1
        [[ $__exitmark_link != split ]] || \exec {__exitmark_err}>&2
    fi
    # This hook still runs if the user sets an EXIT trap. We set a trap as well, since errexit runs no hook.
    [[ -z $__exitmark_relayed ]] || zshexit_functions+=(__exitmark_exit)
    # This keeps the lines that were typed before the history hook existed out of the history file.
    __exitmark_try 'HISTORY_IGNORE="(${HISTORY_IGNORE:+$HISTORY_IGNORE|}*__exitmark*)"'
    [[ -n $__exitmark_unwatched || ! -o interactive ]] || __exitmark_try __exitmark_clean_history
    # PS1 is not left empty, since start-up files take that for a shell that is not interactive. It shows
    # only while a command's end is unreported, so that the session can tell it from a `read`.
    [[ -z $__exitmark_unwatched ]] ||
        __exitmark_try 'PS1="%(9V.%% .)"' 'typeset -g +x PS1' 'unset TMOUT'
    # If zsh has saved our first lines already, it needs the history file to drop them again as it exits.
    [[ -z $__exitmark_unwatched || (! -o hist_ignore_space &&
        (-o share_history || -o inc_append_history || -o inc_append_history_time)) ]] || __exitmark_try 'unset HISTFILE'
    [[ -z $__exitmark_exports ]] || __exitmark_try 'export '${^=__exitmark_exports}
    __exitmark_hook
    __exitmark_escape_folder
}

# Sets the shell up, and prints the ready marker. The options and the trap that it sets must outlast it.
__exitmark_start() {
    \builtin local FUNCNEST=500 receives='?' count
    if [[ -o restricted ]] || (( ${+functions[builtin]} )); then
        [[ -o restricted ]] && receives='it is a restricted shell' || receives='it has a function named builtin'
        \printf "$__exitmark_open%s;F;?;%s$__exitmark_stop" "$__exitmark_shell" "$receives"
        \return
    fi
    \builtin unsetopt local_options
    __exitmark_prepare
    [[ $__exitmark_link == terminal ]] || __exitmark_guard
    [[ -z $__exitmark_unwatched ]] || \builtin unsetopt zle prompt_cr prompt_sp correct correct_all
    [[ -x /bin/sh ]] && \builtin whence -p sed >/dev/null && receives=0
    # While its reader lags, a terminal holds back up to 4 KiB of echo, and each write releases some. These
    # markers push the set-up's echo out ahead of the ready marker, so that a person does not see it.
    [[ -n $__exitmark_unwatched ]] || for ((count = 0; count < 12; count += 1)); do __exitmark_say "$__exitmark_shell;D;?;loaded,"; done
    __exitmark_say "$__exitmark_shell;R;$receives;$__exitmark_dir"
}
