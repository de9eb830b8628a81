# shellcheck shell=sh disable=SC2015,SC2046,SC2086,SC2094,SC3013
# Looks after one job: it stores the job's output and status, gives it a terminal, and stops it.
#
# It runs from the job's folder, which docs/jobs.md describes. Its parent is a subshell of the user's
# shell, whose other child is the job (see start.sh). Everything that it reacts to arrives as a line
# on the named pipe `control`, and the loop at the end of this file handles those lines.
#
# Descriptors: 3 is `control`, 4 and 5 lead to the job's stdout and stderr, 6 keeps the job's
# keyboard open, and 7 is the pipe by which the job's processes are recognised.

trap '' HUP INT QUIT TERM PIPE
PATH=$PATH:/usr/bin:/bin
export LC_ALL=C
umask 077

# `job_prepare` sets the arguments, in a line that it puts before this script.
shell=$1      # the process that a background job must not outlive
kind=$2       # `background` or `detached`
log_limit=$3  # how many bytes of each stream a detached job stores
grace=$4      # the seconds between SIGTERM and SIGKILL
timeout=$5    # seconds, or `none`
on_timeout=$6 # `stop` or `report`
size=$7       # the terminal's COLUMNSxROWS, or `none`

job_parent=$PPID
folder=${0%/*}
job=''           # the job's process, from its start to its end
processes=' '    # the job's processes as they were last found, between blanks
status=''        # set once the job has ended
must_stop=''
ignores_sigint=''
timer=''
device=''        # the job's terminal
terminal_leader='' # the process that keeps that terminal open
is_marked=''     # the end marks have been written
is_closed=''     # nothing can print to the job's output any more
is_published=''  # the status is in its file
ticks=0          # the seconds since the start, and then since the job's end
cd "$folder" || exit

# Sends a line to the loop below, unless the folder has been removed.
notify() {
    [ ! -p control ] || echo "$1" 1<>control
}

# A child that kept these would keep the job's output or input from ending.
close_job_descriptors() {
    exec 4>&- 5>&- 6>&- 7<&-
}

# Sleeps for less than a second, or for one where `sleep` takes whole seconds only, as on OpenWrt.
pause() {
    sleep "$1" || sleep 1
}

# Becomes a `sleep`, so that the caller can end it by its id. The time is rounded up if it must be.
become_sleep() {
    case $1 in *.*) sleep 0.001 || set -- $((${1%.*} + 1)) ;; esac
    close_job_descriptors
    exec sleep "$1" 3>&-
}

## Processes

# A zombie does not count, because a container may have nobody to collect it.
is_alive() {
    kill -0 "$1" || return
    read -r stat <"/proc/$1/stat" || return 0
    case ${stat##*) } in Z*) return 1 ;; esac
}

# Sets a process's `parent`, its `group`, and the `foreground` group of its terminal.
read_process_info() {
    if read -r stat <"/proc/$1/stat"; then
        set -- ${stat##*) }
    else
        set -- . $(ps -o ppid= -o pgid= -o pid= -o pid= -o tpgid= -p "$1")
    fi
    parent=$((${2-} + 0)) group=$((${3-} + 0)) foreground=$((${6-} + 0))
}

# Prints ID:PARENT:GROUP for each process of the machine.
list_processes() {
    if [ -r /proc/self/stat ]; then
        cat /proc/[0-9]*/stat | sed -n 's/^\([0-9]*\) .*) [^Z] \([0-9]*\) \([0-9]*\) .*/\1:\2:\3/p'
    else
        ps -A -o pid= -o ppid= -o pgid= -o stat= | sed -n 's/^ *\([0-9]*\)  *\([0-9]*\)  *\([0-9]*\)  *[^Z ].*/\1:\2:\3/p'
    fi
}

# Sets `found` to a list of ids and all their descendants among `all`.
add_descendants() {
    found=$1 before=''
    while [ "$found" != "$before" ]; do
        before=$found
        for process in $all; do
            parent=${process#*:}
            case $found in *" ${process%%:*} "*) ;; *" ${parent%:*} "*) found="$found${process%%:*} " ;; esac
        done
    done
}

# Sets `processes` to the job's: those found before, those in its group or writing to its output, and
# their descendants. It fails if there are none.
find_job_processes() {
    all=$(list_processes) roots=' '
    add_descendants " $$ "
    for process in $all; do
        id=${process%%:*}
        case " $job_parent$found" in *" $id "*) continue ;; esac
        case $processes/${process##*:} in
        *" $id "* | */"$job" | */"$job_group") ;;
        *) [ "/proc/$id/fd/1" -ef "${device:-/proc/$$/fd/7}" ] || continue ;;
        esac
        # The job is signalled first, or it would go on to its next command.
        if [ "$id" = "$job" ]; then roots=" $id$roots"; else roots="$roots$id "; fi
    done
    add_descendants "$roots"
    processes=$found
    [ "$processes" != ' ' ]
}

# This begins with SIGTERM, because most shells make their background jobs ignore SIGINT.
kill_job() {
    find_job_processes || return 0
    kill -TERM $processes
    kill -CONT $processes
    become_sleep "$grace" &
    while find_job_processes && is_alive $!; do pause 0.05; done
    ! is_alive $! || kill -KILL $!
    # The first tries are quick, for what still forks. A large process then needs time to die.
    for seconds in 0 0 0 0 0.05 0.1 0.2 0.4 0.8 1; do
        find_job_processes || return 0
        kill -KILL $processes
        pause $seconds
    done
    [ -z "$job" ] || ! is_alive "$job" || true >is-unstoppable
}

## Output

# append_to FILE LENGTH: passes on at once whatever it reads, and ends after 1 MiB at most. Some versions
# of uutils' `dd` truncate a file on their standard output, and hold bytes back from a pipe or with
# `conv=notrunc`. The way that suits them makes GNU's `dd` truncate the file.
append_to() {
    case $dd_version in
    *uutils*) dd bs=16384 count=64 of="$1" oflag=seek_bytes seek="$2" ;;
    *) dd bs=16384 count=64 >>"$1" ;;
    esac
}

# Copies standard input into the parts of the named stream, until it ends.
store_stream() {
    stream=$1 start=0 length=0
    set -- "$stream.0"
    while append_to "$stream.$start" "$length" && new_length=$(($(wc -c <"$stream.$start"))); do
        [ "$new_length" != "$length" ] || return 0
        length=$new_length
        [ "$length" -ge 1048576 ] || continue
        start=$((start + length)) length=0
        if [ "$kind" = background ]; then
            # With eight parts unread, the job waits until its reader has deleted the oldest.
            set -- "$@" "$stream.$start"
            [ $# -gt 8 ] || continue
            while [ -e "$1" ]; do pause 0.05; done
            shift
        # The margin leaves room for the end mark.
        elif [ "$start" -gt $((log_limit + 1024)) ]; then
            true >is-full
            cat >/dev/null
            return
        fi
    done
    notify cannot-store
    cat >/dev/null
}

# Takes the job's status. The end marks follow all that the job itself wrote, though what it has left
# running may write more. They are written in the background, since the parts may be full.
on_job_end() {
    status=$1 job='' processes=' ' ticks=0
    {
        printf '\001%s\002' "${folder##*/}" >&4
        printf '\001%s\002' "${folder##*/}" >&5
        notify marked
    } &
    exec 4>&- 5>&-
    [ -z "$timer" ] || kill -KILL "$timer"
    timer=''
    [ ! -e input ] || rm -f input
    # In a subshell, because an error in arithmetic would end this script.
    ! read -r started <info || (echo $(($(date +%s) - started)) >duration)
}

# Lets readers know that the job has ended.
publish_status() {
    is_published=1
    [ -n "$is_closed" ] || true >is-open
    echo "$status" >status || rm -f keeper
}

## The job's terminal

# Has one of the machine's programs open a terminal, and copy `keys` to it and its output to ours.
# The job cannot be that program's child, since it must be the shell's, so it opens the device by name.
open_terminal() {
    mkfifo terminal || return
    # Output passes unchanged, and no key can hold it back or discard it.
    leader="exec 2>/dev/null; trap '' INT QUIT TSTP
        name=\$(tty) && stty echo -opost -ixon noflsh cols ${size%x*} rows ${size#*x} || exit
        exec >is-terminal; echo \$\$ \$name >terminal
        while kill -0 $$; do sleep 1 </dev/null; done"
    {
        close_job_descriptors
        export SHELL=/bin/sh
        # The first spelling is util-linux's and busybox's, and the second is BSD's.
        script -qfc "$leader" /dev/null
        [ -e is-terminal ] || script -q /dev/null /bin/sh -c "$leader"
        [ -e is-terminal ] || python3 -Ic 'import pty, sys; pty.spawn(sys.argv[1:])' /bin/sh -c "$leader"
        [ -e is-terminal ] || echo >terminal
    } <keys >&4 3>&- &
    read -r terminal_leader device <terminal
    [ -z "$device" ] || exec 4>"$device"
}

is_terminal_in_use() {
    [ -d /proc/self/fd ] || { find_job_processes; return; }
    for descriptor in /proc/[0-9]*/fd/[12]; do
        ! [ "$descriptor" -ef "$device" ] || return 0
    done
    return 1
}

close_terminal() {
    [ -z "$terminal_leader" ] || kill -KILL "$terminal_leader"
    terminal_leader=''
}

# Without `-F`, which BSD lacks, older versions of uutils' `stty` would change the shell's terminal.
device_stty() {
    stty -F "$device" "$@" || stty "$@" <"$device"
}

# The terminal does not control the job, so the kernel sends the job no signals for it.
on_ctrl_c() {
    [ -z "$device" ] || case $(device_stty -a) in *-isig*) return ;; esac
    if [ -n "$ignores_sigint" ]; then
        must_stop=1
    elif find_job_processes; then
        # The end of a pipeline comes first, or it could see its input end and finish with status 0.
        writers='' others=''
        for id in $processes; do
            if [ -p "/proc/$id/fd/1" ]; then writers="$writers $id"; else others="$others $id"; fi
        done
        kill -INT $others $writers
    fi
}

on_resize() {
    [ -n "$terminal_leader" ] && device_stty cols "${1%x*}" rows "${1#*x}" &&
        find_job_processes && kill -WINCH $processes
}

## Starting

# A group that the shell is in holds more than the job.
read_process_info "$shell"
shell_group=$group
read_process_info "$job_parent"
starter=$parent
case $shell_group in 0 | "$group") job_group=none ;; *) job_group=$group ;; esac

echo $$ >keeper || exit
{
    dd_version=$(dd --version </dev/null)
    [ ! -p stderr ] || { store_stream stderr <stderr & }
    store_stream stdout <stdout
    wait
    notify closed
} &
storer=$!
exec 4>stdout 7<stdout
if [ -p stderr ]; then exec 5>stderr; else exec 5>/dev/null; fi
exec 3<>control

input=/dev/null
if [ "$size" != none ]; then
    exec 6<>keys
    open_terminal
    input=${device:-$folder/keys}
fi
[ ! -e input ] || input=$folder/input

# Until its starter has gone and the shell has the terminal back, the job could read the next command.
exec 9>go
tries=0
while [ "$job_group" != none ] && read_process_info "$job_parent" && [ $((tries += 1)) -lt 1000 ]; do
    [ "$parent" = "$starter" ] || [ "$foreground" = "$group" ] || break
    sleep 0.002
done
printf '%s\n' "$job_group" "$input" "$device" >&9
exec 9>&-

while close_job_descriptors && sleep 1 3>&- && is_alive $$; do
    is_alive "$job_parent" || echo parent-gone >&3
    echo tick >&3
done &
ticker=$!

if [ "$timeout" != none ]; then
    # The reader sees the end of the pipe when `sleep` ends, so killing `sleep` leaves no process behind.
    exec 8<>clock 9<clock
    become_sleep "$timeout" &
    timer=$!
    exec 8>&-
    { close_job_descriptors; read -r _ <&9; echo timed-out >&3; } &
    exec 9<&-
fi

## Running

while read -r message value <&3; do
    case $message in
    started) job=$value processes=" $value " ;;
    input-opened) [ ! -e input ] || rm -f input ;;
    ignores-sigint) ignores_sigint=1 ;;
    stop) must_stop=1 ;;
    ctrl-c) on_ctrl_c ;;
    end-of-input) exec 6>&- ;;
    resize) on_resize "$value" ;;
    timed-out)
        [ -z "$status" ] || continue
        timer=''
        [ -n "$job" ] && ! is_alive "$job" || true >is-late
        [ "$on_timeout" != stop ] || must_stop=1
        ;;
    status) [ -n "$status" ] || on_job_end "$value" ;;
    parent-gone) [ -n "$status" ] || { kill_job; on_job_end lost; } ;;
    marked) is_marked=1 ;;
    closed)
        # If the terminal's program was killed, the job has lost its output.
        [ -n "$status" ] || { kill_job; on_job_end lost; }
        is_closed=1
        [ ! -e is-open ] || rm -f is-open
        ;;
    cannot-store)
        [ -n "$status" ] || { kill_job; on_job_end lost; }
        # Output is missing, so readers must not wait for the end mark.
        rm -f keeper
        ;;
    tick)
        ticks=$((ticks + 1))
        [ "$kind" = detached ] || is_alive "$shell" || break
        # Removing the folder ends the job, but not what a finished job has left running.
        [ -p control ] || { [ -n "$status" ] && is_alive $storer; } || break
        # The system deletes temporary files that have not changed for some days.
        [ $((ticks % 10)) != 0 ] || touch -c . ./*
        ;;
    esac

    if [ -n "$must_stop" ] && [ -n "$job" ] && is_alive "$job"; then
        true >is-stopped
        kill_job
        must_stop=''
    elif [ -n "$must_stop" ] && [ -n "$status" ]; then
        kill_job
        must_stop=''
    fi

    [ -n "$status" ] || continue
    [ -z "$terminal_leader" ] || [ -z "$is_marked" ] || is_terminal_in_use || close_terminal
    # What the job has left running gets three whole seconds to finish its output.
    if [ -z "$is_published" ] && { [ -n "$is_closed" ] || [ "$ticks" -gt 3 ]; }; then publish_status; fi
    # A background job's folder has yet to be read, and must go if the shell does.
    [ "$kind" = background ] || [ -z "$is_closed" ] || break
done

## Ending

kill -KILL $ticker $timer
exec 4>&- 5>&-
if [ "$kind" = background ] || [ -z "$is_closed" ]; then
    # This ends the job itself, or what it has left printing.
    [ -n "$status" ] && ! is_alive $storer || kill_job
    close_terminal
    # A part may be added while the folder is being removed.
    for _ in 1 2 3 4 5; do ! rm -rf "$folder" || break; done
fi
