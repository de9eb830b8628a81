# shellcheck shell=sh disable=SC1091,SC2016,SC2154
# This script is the first process of a pane that we create. When that process ends, tmux throws
# away the output that it has not passed on yet. So the script runs the program as a child, stays
# until all output has been read, and then ends with the program's code or signal.
#
# It prints one marker with the program's process id, and another when the program has ended. We
# answer the second with SIGURG, which lets the script end.

# Sets __exitmark_id, __exitmark_modes, the environment, and "$@" to the program.
. "${0%/*}/program"
__exitmark_stderr=${0%/*}/stderr

# We send a line once we are watching the pane, so that no output is missed.
read -r __exitmark_line || exit
# shellcheck disable=SC2086
command -p stty $__exitmark_modes

# The program gets a process group of its own, so that no signal for it reaches this shell.
set -m
# $? is 128+n both for signal n and for `exit 128+n`. But the shell gives a signal away: it raises
# SIGINT again, and reports the others, except SIGPIPE, on its standard error.
__exitmark_signalled=
trap '__exitmark_signalled=yes' INT
exec 2>"$__exitmark_stderr"

# The cursor goes home first, to undo the echo of the line read above.
/bin/sh -c 'printf "\033[H\033]7464;%s\007" "$$"; exec "$@" 2>&1' sh "$@"
__exitmark_status=$?
# A program that has stopped is continued, as tmux does for a pane's process. This recurses, because
# bash would leave a loop when the program stops again.
resume() {
    jobs %1 >/dev/null 2>&1 || return
    exec 2>"$__exitmark_stderr"
    fg %1 >/dev/null
    __exitmark_status=$?
    resume
}
resume
[ ! -s "$__exitmark_stderr" ] || __exitmark_signalled=yes

finish() {
    if [ -n "$__exitmark_signalled" ] && [ "$__exitmark_status" -gt 128 ]; then
        # shellcheck disable=SC3045
        ulimit -c 0
        trap - INT
        set +m
        kill -"$((__exitmark_status - 128))" "$$"
    fi
    exit "$__exitmark_status"
}
# SIGURG does nothing by default, so it may be sent twice.
trap finish URG
# The terminal is opened again, because the program may have left it non-blocking.
exec <>/dev/tty
printf '\033]7464;%s\007' "$__exitmark_id" >&0
while :; do
    read -r __exitmark_line || command -p sleep 1
done
