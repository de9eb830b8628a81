# shellcheck shell=sh disable=SC2016,SC2034,SC2154,SC3040,SC3041
# For dash, busybox ash, ksh93 and mksh. Every function leaves $? as it found it.
# mksh restores xtrace when a function returns, so the typed line and the evaluated code switch it.

# mksh has no printf built in, and PATH may be empty.
case ${KSH_VERSION-} in
*MIRBSD* | *LEGACY* | *PD\ KSH*) __exitmark_print() { \command print -n -- "$1"; } ;;
*) __exitmark_print() { \command printf %b "$1"; } ;;
esac

# say FIELDS [AFTER]: prints one marker, in one write.
__exitmark_say() {
    case $__exitmark_err in
    ?*) __exitmark_print "$__exitmark_open$1$__exitmark_stop${2-}" 1>&"$__exitmark_err" ;;
    esac
    __exitmark_print "$__exitmark_open$1$__exitmark_stop${2-}" 1>&"$__exitmark_out"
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
__exitmark_hush() {
    case $- in *x*) __exitmark_options=x$__exitmark_options ;; esac
    case $- in *v*) __exitmark_options=v$__exitmark_options ;; esac
    case $- in *a*) \set +a && __exitmark_options=a$__exitmark_options ;; esac
}

__exitmark_resume() {
    \unset __exitmark_code
    __exitmark_options=
    \return "$1"
}

# Takes a status that would otherwise make `eval` itself trip errexit.
__exitmark_keep() {
    __exitmark_kept=$?
}

__exitmark_disarm() {
    __exitmark_kept=${__exitmark_kept:-$?} __exitmark_armed='' __exitmark_inner=''
}

# add NUMBER INDEX TEXT: one piece of a long command. A missing piece spoils the count.
__exitmark_add() {
    __exitmark_last=$?
    case $- in *a*) __exitmark_hush ;; esac
    case $2 in 0) __exitmark_long='' __exitmark_pieces=$1.0 ;; esac
    case $__exitmark_pieces in
    "$1.$2") __exitmark_long=$__exitmark_long$3 __exitmark_pieces=$1.$(($2 + 1)) ;;
    esac
    \return "$__exitmark_last"
}

# run SHELL NUMBER PIECES MODE TEXT: prepares the code that the typed line then evaluates.
__exitmark_run() {
    __exitmark_last=$?
    __exitmark_hush
    __exitmark_code=
    case $1/$2.$3 in
    "$__exitmark_shell/$2.0") __exitmark_text=$5 ;;
    "$__exitmark_shell/$__exitmark_pieces") __exitmark_text=$__exitmark_long$5 __exitmark_long='' __exitmark_pieces='' ;;
    *) \return "$__exitmark_last" ;;
    esac
    case $__exitmark_text in
    *\\*)
        # The dot keeps trailing line feeds.
        __exitmark_text=$(__exitmark_print "$__exitmark_text.")
        __exitmark_text=${__exitmark_text%.}
        ;;
    esac
    case $__exitmark_link/${KSH_VERSION-} in
    terminal/*) __exitmark_compose "$4" ;;
    # Without a terminal, a syntax error would end mksh.
    *MIRBSD*) if __exitmark_is_complete; then __exitmark_compose "$4"; else __exitmark_compose s; fi ;;
    # The error that stops ksh93 would end it too, if raised outside `command eval`.
    */Version*)
        __exitmark_compose "$4"
        __exitmark_inner=$__exitmark_code __exitmark_armed=''
        __exitmark_code='__exitmark_armed=1; \command eval "$__exitmark_inner"; { __exitmark_disarm; } 2>/dev/null'
        ;;
    *) __exitmark_compose "$4" ;;
    esac
    # 1 and 2 may also be from an error, for which some shells drop the line too.
    case $__exitmark_last in [12]) __exitmark_stale=0 ;; *) __exitmark_stale=$__exitmark_last ;; esac
    __exitmark_before=$__exitmark_last __exitmark_number=$2 __exitmark_status='' __exitmark_kept='' __exitmark_due=due
    __exitmark_say "$2;B" "$__exitmark_lf"
}

# Parses the text, and runs none of it.
__exitmark_is_complete() {
    (\eval "\\exit 0; { \\:$__exitmark_nl$__exitmark_text$__exitmark_nl}")
}

__exitmark_compose() {
    case $1$- in s*e*) __exitmark_options=e$__exitmark_options ;; esac
    \set -- "$1" "${__exitmark_options:+\\set -$__exitmark_options; }__exitmark_resume"
    __exitmark_code="{ ${__exitmark_mend-}$2 $__exitmark_last && \\:; } 2>/dev/null$__exitmark_nl" __exitmark_mend=''
    case $1 in
    s)
        # A failing subshell must not trip this shell's errexit.
        __exitmark_code="\\unset __exitmark_code; \\set +e; ($__exitmark_code"'\eval " $__exitmark_text")'
        __exitmark_code="$__exitmark_code; { __exitmark_keep; $2 0; } 2>/dev/null"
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
        __exitmark_code="$__exitmark_code$__exitmark_nl{ __exitmark_keep; } 2>/dev/null"
    fi
}

__exitmark_end() {
    __exitmark_last=$?
    case $__exitmark_status in ?*) \return "$__exitmark_last" ;; esac
    __exitmark_last=${__exitmark_kept:-$__exitmark_last}
    # A list that SIGINT cut short has neither succeeded nor kept the last command's status.
    case $__exitmark_cut$__exitmark_last in cut0 | "cut${__exitmark_before-}") __exitmark_last=130 ;; esac
    __exitmark_report E "$__exitmark_last"
    __exitmark_status=$__exitmark_last __exitmark_cut='' __exitmark_due=$__exitmark_announce
    # shellcheck disable=SC2064
    case ${__exitmark_guard-}/${__exitmark_text-} in case*trap\ -\ *INT*) \trap "$__exitmark_guard" INT ;; esac
    \unset __exitmark_code __exitmark_text
    __exitmark_hook
    \return "$__exitmark_last"
}

# Runs as PS1 is expanded, which is where a shell goes when SIGINT drops its line.
__exitmark_prompt() {
    \set -- "$?"
    case $__exitmark_status/$1 in
    # The line was cut short, so none of these is its status. 256 is ksh93's signal without a number.
    /0 | /256 | /"${__exitmark_stale-}") __exitmark_report P 130 ;;
    *) __exitmark_report P "${__exitmark_status:-$1}" ;;
    esac
    \return "$1"
}

# assign NAME VALUE, unless it is read-only, which would drop the line.
__exitmark_assign() {
    if (\unset "$1") 2>/dev/null; then \eval "$1=\$2"; fi
}

# filter/debris.rs knows these two texts.
__exitmark_hook() {
    case ${PS1-}/${KSH_VERSION-} in
    *__exitmark_prompt*) ;;
    # mksh would report a subshell as a job.
    *MIRBSD*) __exitmark_assign PS1 '${__exitmark_due:+${|{ __exitmark_prompt && \:; } 2>/dev/null;}}'"${PS1-}" ;;
    *) __exitmark_assign PS1 '${__exitmark_due:+$({ __exitmark_prompt; } 2>/dev/null)}'"${PS1-}" ;;
    esac
}

# sync SHELL NUMBER [AFTERMATH]: answers, to show that everything typed before has been read.
__exitmark_sync_() {
    __exitmark_end && \:
    case $1 in
    "$__exitmark_shell")
        case ${3-} in stopped) \command kill -KILL %% || \: ;; esac
        # These shells may leave the terminal as a killed program had set it.
        case ${3-} in ?*) \command -p stty icanon echo isig icrnl || \: ;; esac
        # After SIGINT within a pipeline, ksh93 waits for no program until it has run another.
        case ${3-}/${KSH_VERSION-} in ?*/Version*) __exitmark_mend='\: | \:; ' ;; esac
        __exitmark_say "$2;S;?;"
        ;;
    esac
    \return "$__exitmark_last"
}

__exitmark_exit() {
    # The copies of our pipes may still be closed for the command.
    if \command test ! -e "/dev/fd/$__exitmark_out" && { \command test -p /dev/fd/1 || \command test -S /dev/fd/1; }; then
        __exitmark_out=1 __exitmark_err=
    fi
    # ksh93 also comes here on a fatal signal, with a $? that means nothing.
    case ${KSH_VERSION-} in
    Version*) __exitmark_say "$__exitmark_number;X;$1;" ;;
    # Once it has had a SIGINT, mksh would end with this trap's own status.
    *) __exitmark_say "$__exitmark_number;X;$1;sure"; \exit "$1" ;;
    esac
}

# At top level, because traps set in a function may end with it.
\unset __exitmark_setup
__exitmark_nl='
'
__exitmark_number=$__exitmark_shell __exitmark_status=0 __exitmark_due=$__exitmark_announce
__exitmark_options='' __exitmark_pieces='' __exitmark_kept='' __exitmark_cut=''
__exitmark_out=0 __exitmark_err=''
case $__exitmark_link in
terminal)
    # ksh93 will not write to descriptor 0, but can keep a copy of its own above 9.
    case ${KSH_VERSION-} in Version*) \eval '\command exec {__exitmark_out}>&1' ;; esac
    ;;
*)
    # Copies that outlive `exec >log`. These shells can only name 0 to 9, so the typed line closes
    # both for the command, which may then use their numbers.
    case $__exitmark_link in split) __exitmark_err=8 ;; *) \exec 2>&1 ;; esac
    \exec 7>&1 8>&2
    __exitmark_out=7
    # Without a terminal SIGINT would end the shell. dash can turn interactive, and then drops the
    # line as on a terminal. The others break out of the typed loop, which mksh does not allow.
    case ${KSH_VERSION-} in
    '') __exitmark_leave='\break 9999' ;;
    # Only an error leaves a function as well.
    Version*) __exitmark_leave='case ${__exitmark_armed-} in 1) \eval ")" 2>/dev/null ;; esac' ;;
    *) __exitmark_leave='' ;;
    esac
    if \command test -z "${KSH_VERSION-}" && (\set -i) 2>/dev/null; then
        __exitmark_assign PS1 '' && __exitmark_assign PS2 '' && \set -i
    else
        __exitmark_guard='case $__exitmark_status in "") __exitmark_cut=cut; '"$__exitmark_leave ;; esac"
        # shellcheck disable=SC2064
        \trap "$__exitmark_guard" INT
    fi
    ;;
esac
case $__exitmark_relayed in ?*) \trap '{ \set +x -- "$?"; __exitmark_exit "$1"; } 2>/dev/null' EXIT ;; esac
case $__exitmark_unwatched in
?*)
    case ${KSH_VERSION-} in ?*) \set +o emacs +o gmacs +o vi ;; esac
    # One by one and through `command`, so that a read-only variable costs only itself.
    for __exitmark_name in PS1 TMOUT HISTFILE; do
        \command unset "$__exitmark_name" || \:
    done 2>/dev/null
    for __exitmark_name in PAGER=cat GIT_PAGER=cat MANPAGER=cat SYSTEMD_PAGER=cat GH_PAGER=cat AWS_PAGER=; do
        \command export "${__exitmark_name?}" || \export "${__exitmark_name%=*}"
    done 2>/dev/null
    ;;
esac
__exitmark_hook
__exitmark_report R '?'
