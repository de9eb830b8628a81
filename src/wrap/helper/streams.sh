# shellcheck shell=sh disable=SC2094,SC2154,SC2015
# Gives a command or a request a stream of input, and keeps a command's stderr apart, though there is only
# one link. src/session/input_feed.rs is the other end.
#
# On a terminal, input comes as lines of base64 between two `#`, and the line `#@#` ends a piece of them.
# Should such a line ever reach the shell, it is a comment. On pipes, input comes from the link reader in
# link.sh, through a named pipe.

# Prints the lines of one piece, ready for `base64 -d`. A terminal's reply to a query can arrive between two
# lines. Its arguments are a command to run `sed` by.
read_piece() {
    "$@" sed -n -e '/@/q' -e '/#/!d' -e 's/^[^#]*#//' -e 'y/#/\n/' -e p
}

# Runs a program outside the terminal's job control, so that it can read while a command is in front.
without_job_control() {
    if command -v setsid >/dev/null; then
        setsid "$@"
    else
        perl -MPOSIX -e 'setsid; exec @ARGV' "$@"
    fi
}

# connect_input FOLDER: makes standard input a pipe that the link reader writes to. Until the reader has
# opened it and sent an empty line, descriptor 5 keeps it from ending.
connect_input() {
    exec 5<>"$1/link" <"$1/link"
    say connect "$1/link"
    read -r _
    exec 5>&-
}

# with_input FUNCTION [ARGUMENT...]: runs a request's function with the session's stream as its input. The
# session is told when the function has ended, and what it has sent by then is dropped.
with_input() {
    trap '' INT QUIT TSTP
    if [ "$link" = terminal ]; then
        {
            # With all five off, Linux copies the input without looking at each byte.
            modes=$(stty -g) && stty -echo -isig -icanon -icrnl -ixon min 1 time 0
            say want
            read_piece
            restore_modes "$modes"
        } | base64 -d | { ("$@"); say enough; cat >/dev/null; }
    elif folder=$(make_private_folder) && mkfifo "$folder/link"; then
        trap 'rm -rf "$folder"; exit' HUP TERM PIPE
        connect_input "$folder"
        rm -rf "$folder"
        ("$@")
        say enough
        cat >/dev/null
    else
        say refused 'no folder can be written to'
    fi
}

# Passes the session's stream on to a command, one piece at a time. A piece is held in memory until the
# command takes it, so the link stays free for an interrupt. An empty piece is the end.
feed_input() {
    # This waits until the shell opens the pipe. Descriptor 8 keeps what the command leaves unread.
    exec 7>"$folder/input" 8<"$folder/input"
    if [ "$link" = terminal ]; then
        # To a terminal that collects lines without echo, sshd feigns an echo.
        modes=$(stty -g) && stty -echo -icanon min 1 time 0
        while say want && piece=$(read_piece without_job_control) && [ -n "$piece" ]; do
            printf %s "$piece" | base64 -d >&7
        done
        restore_modes "$modes"
    else
        connect_input "$folder"
        while read -r size && copy_exactly "$size" >&7; do
            say want
        done
    fi
    say fed
    exec 7>&- 9>&- 3>&- </dev/null
    streams_watch
}

# Older versions of uutils' `dd` can drop the end of a larger block that they print.
send_stderr_once() {
    dd ibs=1048576 obs=1024 count=1 <&6 | send stderr
}

# Sends a command's stderr. One read takes all that is in the pipe, so a read that starts after the command
# has ended is the last that is needed. It cannot wait for the pipe to end, since a background process may
# keep that open. A marker, which the session leaves out, keeps the read from blocking.
forward_stderr() {
    until [ -s "$folder/ended" ] || [ ! -d "$folder" ]; do
        if [ -s "$folder/flush" ]; then
            true >"$folder/flush"
            say wake 3>&5 &
            send_stderr_once
            echo >&9
        else
            send_stderr_once
        fi
    done
    say wake 3>&5 &
    send_stderr_once
    # What a background process prints from now on goes to the link, as if it had never been apart.
    exec cat <&6 >&3 5>&- 9>&-
}

# After each command of a batch, the shell asks for its stderr to be sent, and waits for a line on the pipe
# `busy`. This passes that request on to `forward_stderr`, which may be blocked in a read.
relay_flushes() {
    while read -r request && [ "$request" = flush ]; do
        echo >"$folder/flush"
        say wake 3>&5
    done
}

# Ends the streams if the shell goes before it could.
streams_watch() {
    while [ -d "$folder" ]; do
        kill -0 "$shell_pid" || streams_close "$folder" 3>/dev/null
        sleep 1
    done
}

# If someone else has removed the folder, `streams_close` cannot reach the processes that wait at its pipes.
# This wakes them through descriptors that are still open: 6 is `stderr`, 7 is `link`, and 8 is `ended`.
release_readers() {
    # `streams_close` writes a line to that file, and then there is nothing left to do.
    read -r _ <&8 && return
    echo stop >&7
    say wake 3>/dev/fd/6
}

# streams_open input|stderr|both|batch: starts the processes for these streams, and prints their folder.
streams_open() {
    trap '' HUP INT QUIT TSTP TTIN TTOU
    say start || exec 3>/dev/tty
    command -v base64 >/dev/null || { say refused 'its machine has no base64'; return 1; }
    case $link/$1 in
    terminal/input | terminal/both)
        command -v setsid >/dev/null || command -v perl >/dev/null ||
            { say refused 'input on a terminal needs setsid or perl'; return 1; }
        ;;
    esac
    folder=$(make_private_folder) && (cd "$folder" && mkfifo input stderr link busy) ||
        { say refused 'no folder can be written to'; return 1; }
    say opened
    echo "$folder"
    # Each process keeps descriptor 9 open for as long as `streams_close` is to wait for it.
    exec >/dev/null 2>&1 4<&0 9<>"$folder/busy"
    # The user's shell may have files open at these numbers, which `release_readers` would write to.
    exec 6<&- 7<&-
    case $1 in input | both) feed_input <&4 4<&- & ;; *) rm "$folder/input" ;; esac
    exec 4<&-
    if [ "$1" != input ]; then
        exec 5<>"$folder/stderr" 6<"$folder/stderr"
        forward_stderr &
    fi
    if [ "$1" = batch ]; then
        true >"$folder/flush"
        exec 7<>"$folder/link"
        relay_flushes <&7 3>&- 6<&- 7<&- 9>&- &
    fi
    exec 3>&- 5>&- 9>&- 8<>"$folder/ended"
    { streams_watch; release_readers; } &
}

# streams_close FOLDER: waits until all stderr has been sent and the input has ended. It tells the session
# how many bytes of input the command left unread. Each pipe is first opened both ways, which never blocks.
streams_close() {
    trap '' INT QUIT TSTP TTOU
    [ -p "$1/busy" ] || return 0
    say start || exec 3>/dev/tty
    echo >"$1/ended"
    [ ! -e "$1/flush" ] || echo stop 1<>"$1/link"
    exec 5<>"$1/stderr" 6>"$1/stderr" 5>&-
    (say wake 3>&6)
    exec 6>&-
    if [ -p "$1/input" ]; then
        say enough
        exec 5<>"$1/input" 7<"$1/input" 5>&-
        say left $(($(wc -c <&7)))
    fi
    exec 5<>"$1/busy" 6<"$1/busy" 5>&-
    while read -r _; do :; done <&6
    rm -rf "$1"
}
