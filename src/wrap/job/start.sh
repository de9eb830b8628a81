# shellcheck shell=sh disable=SC1001,SC2034,SC2064,SC2154,SC3009,SC3028,SC3044,SC3045
# Starts a job whose folder has been prepared.
#
# A subshell of the user's bash, zsh or POSIX shell evaluates this, which is how the job gets that
# shell's variables and functions. With job control the subshell has a process group of its own, and the
# job keeps it. The script leaves one more subshell behind, the job's parent, which starts the supervisor
# and the job, and then waits for the job's status. A backslash before a command keeps aliases away.
#
# These variables are set, each after __exitmark_:
#   job          the folder
#   job_text     the job's code
#   inherited    the shell's `$-`
#   on_hang_up   the action for SIGHUP, which is empty for a detached job
#   stderr       the name of the pipe that the job's stderr goes to

# This word reaches a builtin even if the user has a function of the same name.
case ${ZSH_VERSION-} in ?*) __exitmark_own=builtin; \unsetopt bg_nice ;; *) __exitmark_own='command' ;; esac
# ksh93 makes a subshell a process of its own only for a change such as this.
case ${KSH_VERSION-} in Version*) \ulimit -t "$(\ulimit -t)" ;; esac
# Bash can make process groups within a subshell, and also without a terminal.
case ${BASH_VERSION-} in ?*) \set -m ;; esac
\exec 0<>"$__exitmark_job/ready"
(
    # The shell's copies of its link would keep the link open, so they are closed.
    case ${BASH_VERSION-}/${ZSH_VERSION-} in
    # At `exit`, bash 3.2 still restores descriptors from them.
    3.*/) for __exitmark_name in 1{0..9} 7{6..8} 255; do \eval "\\exec $__exitmark_name>/dev/null"; done ;;
    ?*/) for __exitmark_name in 1{0..9} 7{6..8} 255; do \eval "\\exec $__exitmark_name>&-"; done ;;
    /?*) \eval 'for __exitmark_name in /dev/fd/<10->(N:t); do \exec {__exitmark_name}>&-; done' ;;
    esac
    # The job may signal its own group as soon as it starts.
    \trap : INT QUIT TERM
    \trap "$__exitmark_on_hang_up" HUP
    /bin/sh "$__exitmark_job/supervisor.sh" &
    # Opening this pipe waits until the supervisor is there.
    \exec <"$__exitmark_job/go"
    "$__exitmark_own" echo 1<>"$__exitmark_job/ready"
    for __exitmark_name in group job_input device; do
        IFS='' "$__exitmark_own" read -r "__exitmark_$__exitmark_name" || \exit
    done
    # The job stays in this group, which is now an orphan. The shell's terminal refuses such a group
    # with an error, where it would stop any other.
    \set +m
    (
        "$__exitmark_own" echo input-opened 1<>"$__exitmark_job/control"
        # `&` ignores these signals, which only a job in the shell's group needs. dash, ash and ksh93
        # cannot undo that.
        case $__exitmark_group in none) ;; *) \trap : INT QUIT; \trap - INT QUIT ;; esac
        case $__exitmark_device:$__exitmark_stderr in
        ?*:stdout) \exec 1<>"$__exitmark_device" 2>&1 ;;
        ?*:stderr) \exec 1<>"$__exitmark_device" ;;
        esac
        # The supervisor must know what Ctrl-C can do.
        case $__exitmark_job_input:$__exitmark_device in */keys: | *:/dev/*)
            /bin/sh -c 'trap "exit 1" INT; kill -INT $$' &&
                "$__exitmark_own" echo ignores-sigint 1<>"$__exitmark_job/control"
            ;;
        esac
        # Bash turns aliases off after `&`, and does not note that in its options.
        case :${BASH_VERSION+${BASHOPTS-}}: in *:expand_aliases:*) \command shopt -s expand_aliases ;; esac
        case $__exitmark_inherited in *e*) \set -e ;; esac
        # After an error in a plain `eval`, busybox would go on with the wrapper, in this process.
        "$__exitmark_own" eval "$__exitmark_job_text"
    ) <"$__exitmark_job_input" >"$__exitmark_job/stdout" 2>"$__exitmark_job/$__exitmark_stderr" &
    \trap '' HUP INT QUIT TERM
    "$__exitmark_own" echo "started $!" 1<>"$__exitmark_job/control"
    "$__exitmark_own" wait "$!"
    "$__exitmark_own" echo "status $?" 1<>"$__exitmark_job/control"
) </dev/null >/dev/null 2>&1 &
# This waits until the job's parent has said that the supervisor runs.
"$__exitmark_own" read -r __exitmark_name
