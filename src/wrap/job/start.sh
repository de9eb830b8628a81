# shellcheck shell=sh disable=SC1001,SC2034,SC2154,SC3009,SC3028,SC3044,SC3045
# Starts a job, in a subshell of bash, zsh or any POSIX shell. Words between @ signs are filled in. With job
# control that subshell has a process group of its own, which the job keeps.

\set +axv
__exitmark_inherited=$-
\set +e
# An interactive zsh renews `$$` when `exec` replaces its input.
__exitmark_owner=@SHELL@
# What reaches a builtin past a function of its name.
case ${ZSH_VERSION-} in ?*) __exitmark_own=builtin; \unsetopt bg_nice ;; *) __exitmark_own='command' ;; esac
# After `exec </dev/tty`, the session's descriptor is for reading only.
case ${__exitmark_link-} in terminal) /bin/sh -c echo || \exec >/dev/tty ;; esac
{ __exitmark_job=$(/bin/sh -c @PREPARE@ "${__exitmark_link-}"); } 3>&1 ||
    { "$__exitmark_own" printf '\n%s\n' "refused $__exitmark_job"; \exit 0; }
case ${__exitmark_link-} in split) __exitmark_stream=stderr ;; *) __exitmark_stream=stdout ;; esac
# ksh93 forks a subshell only for such a change.
case ${KSH_VERSION-} in Version*) \ulimit -t "$(\ulimit -t)" ;; esac
# Bash makes groups within a subshell, and also without a terminal.
case ${BASH_VERSION-} in ?*) \set -m ;; esac
\exec 0<>"$__exitmark_job/ready"
(
    # The shell's copies of its link would keep that open.
    case ${BASH_VERSION-}/${ZSH_VERSION-} in
    # At `exit`, bash 3.2 still restores descriptors from them.
    3.*/) for __exitmark_name in 1{0..9} 7{6..8} 255; do \eval "\\exec $__exitmark_name>/dev/null"; done ;;
    ?*/) for __exitmark_name in 1{0..9} 7{6..8} 255; do \eval "\\exec $__exitmark_name>&-"; done ;;
    /?*) \eval 'for __exitmark_name in /dev/fd/<10->(N:t); do \exec {__exitmark_name}>&-; done' ;;
    esac
    # The job may signal its own group at once.
    \trap : INT QUIT TERM
    \trap @HANG_UP@ HUP
    /bin/sh "$__exitmark_job/keeper.sh" "$__exitmark_owner" @KEEPER@ &
    # Opening this waits until the keeper is there.
    \exec <"$__exitmark_job/go"
    "$__exitmark_own" echo 1<>"$__exitmark_job/ready"
    "$__exitmark_own" read -r __exitmark_group || \exit
    # The job stays in this group, which is now an orphan: the terminal refuses it, and does not stop it.
    \set +m
    (
        # `&` ignores these, which only a job in the shell's group needs. dash, ash and ksh93 keep them so.
        case $__exitmark_group in none) ;; *) \trap : INT QUIT; \trap - INT QUIT ;; esac
        # Bash turns aliases off after `&`, and does not note that here.
        case :${BASH_VERSION+${BASHOPTS-}}: in *:expand_aliases:*) \command shopt -s expand_aliases ;; esac
        case $__exitmark_inherited in *e*) \set -e ;; esac
        # After an error in a plain `eval`, busybox would go on with the wrapper, in this process.
        "$__exitmark_own" eval @TEXT@
    ) <"$__exitmark_job/input" >"$__exitmark_job/stdout" 2>"$__exitmark_job/$__exitmark_stream" &
    \trap '' HUP INT QUIT TERM
    "$__exitmark_own" echo "started $!" 1<>"$__exitmark_job/control"
    "$__exitmark_own" wait "$!"
    "$__exitmark_own" echo "status $?" 1<>"$__exitmark_job/control"
) </dev/null >/dev/null 2>&1 &
"$__exitmark_own" read -r __exitmark_name
"$__exitmark_own" printf '\n%s\n' "found $! $__exitmark_job"
\exit 0
