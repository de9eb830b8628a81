# shellcheck shell=sh disable=SC2016,SC2094,SC2154,SC2046,SC2086
# The link reader, for a shell without a terminal. While such a shell runs a command, nothing reads its
# link, so nothing could interrupt the command or notice that the link was cut. The reader stands between
# the link and the shell. It passes the shell's lines on, and acts at once on lines that start with `#!`.
# src/session/link_reader.rs is the other end.

# copy_exactly COUNT: reads that many bytes and no more, and only then prints them.
copy_exactly() {
    if [ -z "${full_blocks-}" ]; then
        dd iflag=fullblock count=0 </dev/null 2>/dev/null && full_blocks=yes || full_blocks=no
    fi
    case $full_blocks in
    yes) dd bs="$1" count=1 iflag=fullblock 2>/dev/null ;;
    no) dd ibs=1 obs="$1" count="$1" 2>/dev/null ;;
    esac
}

children_of() {
    cat "/proc/$1/task/"*/children 2>/dev/null ||
        ps -A -o ppid= -o pid= | sed -n "s/^ *$1  *//p"
}

# descendants_of PROCESS [SPARED]: lists them, but for the spared children and what descends from those.
descendants_of() {
    for child in $(children_of "$1"); do
        case " ${2-} " in *" $child "*) continue ;; esac
        echo "$child"
        descendants_of "$child"
    done
}

# Notes the shell's children, which are not those of the next command. On Linux this starts no process.
note_older_children() {
    older=''
    if [ -e "/proc/$shell_pid/task/$shell_pid/children" ]; then
        read -r older <"/proc/$shell_pid/task/$shell_pid/children"
    else
        for child in $(children_of "$shell_pid"); do older="$older $child"; done
    fi
}

# If bash 5.2 gets SIGINT just as it starts a program, it signals itself for ever. So this waits a moment
# for a shell that is at work and has a new child.
interrupt_command() {
    for _ in 1 2 3 4 5 6 7 8; do
        processes=$(descendants_of "$shell_pid" "$older")
        read -r state <"/proc/$shell_pid/stat" || break
        case $processes/${state##*) } in ?*/R*) ;; *) break ;; esac
    done
    kill -s INT "$shell_pid" $processes
}

# Says whether the 256 byte values came unchanged. Padding follows them, in case some were dropped.
check_link() {
    say checked "$(copy_exactly 256 | cksum)"
    exec 3>&-
    while read -r line && [ "$line" != '#! checked' ]; do :; done
}

link_read() {
    trap '' HUP INT QUIT TERM
    # This comes first, since dash may already have buffered its first command.
    note_older_children
    # This waits until the shell opens the other end.
    exec >"$1/lines" 6>/dev/null
    rm -rf "$1"
    while IFS= read -r line; do
        case $line in '#! '*) ;; *) printf '%s\n' "$line"; continue ;; esac
        set -f
        set -- $line
        set +f
        # If a copy fails before it has read its bytes, they must not be taken for lines. Status 141 only
        # means that their reader has gone.
        case $2 in
        pass) copy_exactly "$3" || break ;;
        connect) [ -p "$3" ] && exec 5<>"$3" 6>"$3" 5>&- && (echo >&6) ;;
        bytes) copy_exactly "$3" >&6 || [ $? = 141 ] || break ;;
        text) copy_exactly "$3" | base64 -d >&6 ;;
        disconnect) exec 6>/dev/null ;;
        check) check_link ;;
        note) note_older_children ;;
        interrupt) interrupt_command ;;
        signal) kill -s "$3" $(descendants_of "$shell_pid" "$older") ;;
        call) shift 2; (main 0 0 plain "$@") </dev/null >/dev/null 6>&- ;;
        esac
    done
    # The link has ended. An idle shell now exits by itself. Then all that is left gets the hang-up that a
    # terminal would have sent, which `nohup` and detached jobs ignore.
    processes=$(descendants_of "$shell_pid")
    exec </dev/null >/dev/null 3>&- 6>&-
    sleep 1
    kill -s HUP "$shell_pid" $processes
    kill -s HUP -- "-$shell_pid"
}

# Starts the reader, and prints the named pipe from which the shell is to read. In a session of its own,
# the reader is out of reach of the signals that stop a command.
link_start() {
    folder=$(make_private_folder) && mkfifo "$folder/lines" || return
    exec 4<&0
    __exitmark_script=$helper $(command -v setsid) /bin/sh -c 'eval "$__exitmark_script"' \
        sh 0 "$number" plain link_read "$folder" <&4 4<&- >/dev/null 2>&1 &
    say reading
    echo "$folder/lines"
}
