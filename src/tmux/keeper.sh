# shellcheck shell=sh disable=SC1091,SC2016,SC2154
# The first process of a pane that we create. When that process ends, tmux throws away the output
# that it has not passed on yet. So this one runs the program, stays until all of its output has
# been read, and then ends in the same way.

# Sets __exitmark_id, __exitmark_modes, the environment, and "$@" to the program.
. "${0%/*}/program"
__exitmark_said=${0%/*}/said

# Nothing may happen before the watch is in place.
read -r __exitmark_line || exit
# shellcheck disable=SC2086
command -p stty $__exitmark_modes

# The program gets a process group of its own, so that no signal for it reaches this shell.
set -m
# $? is 128+n both for signal n and for `exit 128+n`. But a shell tells of a signal: of SIGINT by
# raising it again, and of the others, except SIGPIPE, on its standard error.
__exitmark_signalled=
trap '__exitmark_signalled=yes' INT
exec 2>"$__exitmark_said"

# The cursor goes home first, to undo the echo of the line read above.
/bin/sh -c 'printf "\033[H\033]7464;%s\007" "$$"; exec "$@" 2>&1' sh "$@"
__exitmark_status=$?
# A program that has stopped is continued, as tmux does for a pane's process.
# Not a loop, which bash would leave when the program stops again.
resume() {
    jobs %1 >/dev/null 2>&1 || return
    exec 2>"$__exitmark_said"
    fg %1 >/dev/null
    __exitmark_status=$?
    resume
}
resume
[ ! -s "$__exitmark_said" ] || __exitmark_signalled=yes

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
# Opened anew, since the program may have left its terminal non-blocking.
exec <>/dev/tty
printf '\033]7464;%s\007' "$__exitmark_id" >&0
while :; do
    read -r __exitmark_line || command -p sleep 1
done
