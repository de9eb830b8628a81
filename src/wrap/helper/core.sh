# shellcheck shell=sh disable=SC2059,SC2154
# The start of the helper: it calls the function that a request names, and sends the reply.
#
# The helper shares the link with everything else that the shell has started, and any of that may print
# at any moment. So a reply travels in data markers. Each is short enough to be written at once, which
# keeps other output from landing inside it, and each carries the number of the request.
#
# These variables are set for every function:
#   marker_open, marker_stop   the two ends of a marker, as escapes for printf
#   link                       `terminal` or `pipes`
#   shell_pid                  the process id of the shell
#   number                     the number of the request
#   helper                     the text of this script
# Descriptor 3 leads to the link.

PATH=$PATH:/usr/bin:/bin
export LC_ALL=C
# shellcheck disable=SC2034
helper=${__exitmark_script-}
unset __exitmark_script

# say CHANNEL [TEXT]: sends one data marker. The text holds no semicolon and no control character.
say() {
    printf "$marker_open%s;D;?;%s,%s$marker_stop" "$number" "$1" "${2-}" >&3
}

# Prints its input in base64, in lines that keep a marker under the 1,024 bytes of a small write buffer.
encode() {
    base64 -w 960 2>/dev/null || base64 | tr -d '\n' | fold -w 960
}

# send CHANNEL: sends all of its input, once that has ended. It holds the input in memory until then.
send() {
    for piece in $(encode); do
        say "$1" "$piece"
    done
}

# Prints the path of a new private folder. It takes the first place that can be written to, which on a
# read-only system is often /dev/shm. The path is one that needs no quoting.
make_private_folder() {
    for base in "${TMPDIR-}" /tmp /dev/shm /var/tmp "${XDG_RUNTIME_DIR-}" "${HOME-}" "$PWD"; do
        case $base in '' | [!/]* | *[!A-Za-z0-9/._-]*) continue ;; esac
        # The dot keeps the folder from a command's `rm -rf /tmp/*`.
        mktemp -d "${base%/}/.exitmark.XXXXXXXX" 2>/dev/null && return
    done
    return 1
}

# main STATUS NUMBER MODE FUNCTION [ARGUMENT...]
main() {
    last_status=$1 number=$2 mode=$3
    shift 3
    # Each argument comes escaped for `printf %b`. The dot keeps its trailing line feeds.
    for argument; do
        case $argument in *\\*) argument=$(printf %b. "$argument") && argument=${argument%.} ;; esac
        set -- "$@" "$argument"
        shift
    done
    if [ "$mode" = plain ]; then
        "$@"
        exit
    fi
    # The shell's `$?` is to stay as it was.
    trap 'exit "$last_status"' EXIT
    # PowerShell gives us a pipe for stderr, and would wait for any process that we leave holding it.
    exec 3>&1 2>/dev/null
    # After `exec </dev/tty`, the shell's descriptor for markers can only be read.
    say start || exec 3>/dev/tty
    [ "$mode" != input ] || set -- with_input "$@"
    if command -v base64 >/dev/null; then
        "$@" 2>&1 | send reply
    else
        say refused 'its machine has no base64'
    fi
}
