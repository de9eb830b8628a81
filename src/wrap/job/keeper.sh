# shellcheck shell=sh disable=SC2015,SC2046,SC2086,SC2094,SC3013
# keeper.sh SHELL KIND GRACE ON_TIMEOUT [TIMEOUT]: stores one job's output and status, and stops it. It
# runs from the job's folder, which docs/jobs.md describes. Its parent is the waiter, whose other child
# is the job. All that it reacts to comes as a line on `control`, which is descriptor 3.

trap '' HUP INT QUIT TERM PIPE
PATH=$PATH:/usr/bin:/bin
export LC_ALL=C
umask 077
shell=$1 kind=$2 grace=$3 on_timeout=$4 timeout=${5-} waiter=$PPID folder=${0%/*}
job='' known=' ' stop='' timer='' over=''
cd "$folder" || exit

# A zombie does not count: a container may have nobody to collect it.
lives() {
    kill -0 "$1" || return
    read -r stat <"/proc/$1/stat" || return 0
    case ${stat##*) } in Z*) return 1 ;; esac
}

# facts ID: sets its `parent`, its `group`, and the group in `front` on its terminal.
facts() {
    if read -r stat <"/proc/$1/stat"; then set -- ${stat##*) }; else set -- . $(ps -o ppid= -o pgid= -o pid= -o pid= -o tpgid= -p "$1"); fi
    parent=$((${2-} + 0)) group=$((${3-} + 0)) front=$((${6-} + 0))
}

# Prints ID:PARENT:GROUP for each process.
processes() {
    if [ -r /proc/self/stat ]; then
        cat /proc/[0-9]*/stat | sed -n 's/^\([0-9]*\) .*) [^Z] \([0-9]*\) \([0-9]*\) .*/\1:\2:\3/p'
    else
        ps -A -o pid= -o ppid= -o pgid= -o stat= | sed -n 's/^ *\([0-9]*\)  *\([0-9]*\)  *\([0-9]*\)  *[^Z ].*/\1:\2:\3/p'
    fi
}

# descendants LIST: adds to it all that descends from it, as `found`.
descendants() {
    found=$1 before=''
    while [ "$found" != "$before" ]; do
        before=$found
        for process in $all; do
            parent=${process#*:}
            case $found in *" ${process%%:*} "*) ;; *" ${parent%:*} "*) found="$found${process%%:*} " ;; esac
        done
    done
}

# Sets `known` to the job's processes: those found before, those in its group or writing to its
# output, and their descendants. It fails if there are none.
census() {
    all=$(processes) roots=' '
    descendants " $$ "
    for process in $all; do
        id=${process%%:*}
        case " $waiter$found" in *" $id "*) continue ;; esac
        case $known/${process##*:} in
        *" $id "* | */"$job" | */"$own_group") ;;
        *) [ "/proc/$id/fd/1" -ef "/proc/$$/fd/7" ] || continue ;;
        esac
        # The job comes first, or it would go on to its next command.
        if [ "$id" = "$job" ]; then roots=" $id$roots"; else roots="$roots$id "; fi
    done
    descendants "$roots"
    known=$found
    [ "$known" != ' ' ]
}

# Not SIGINT, which most shells make their background jobs ignore.
end_job() {
    census || return 0
    kill -TERM $known
    kill -CONT $known
    sleep "$grace" &
    while census && lives $!; do sleep 0.05; done
    ! lives $! || kill -KILL $!
    # Quickly at first, for what still forks. Then slowly, since a large process takes time to die.
    for pause in 0 0 0 0 0.05 0.1 0.2 0.4 0.8 1; do
        census || return 0
        kill -KILL $known
        sleep $pause
    done
    [ -z "$job" ] || ! lives "$job" || true >is-unstoppable
}

# spool STREAM: each `dd` passes on what it reads at once, and at most 1 MiB.
spool() {
    stream=$1 start=0 size=0
    set -- "$stream.0"
    while dd bs=16384 count=64 >>"$stream.$start" && new=$(($(wc -c <"$stream.$start"))); do
        [ "$new" != "$size" ] || return 0
        size=$new
        [ "$size" -ge 1048576 ] || continue
        # What the job has left behind may write on, long after the end mark.
        [ -z "$over" ] || exec cat >/dev/null
        [ ! -e marked ] || over=1
        start=$((start + size)) size=0
        set -- "$@" "$stream.$start"
        [ $# -gt 8 ] || continue
        if [ "$kind" = detached ]; then rm -f "$1"; else while [ -e "$1" ]; do sleep 0.05; done; fi
        shift
    done
    [ ! -p control ] || echo broken 1<>control
    exec cat >/dev/null
}

# conclude STATUS: the end marks follow all that the job wrote, and wait while the parts are full.
conclude() {
    echo "$1" >status || rm -f keeper
    {
        printf '\001%s\002' "${folder##*/}" >&4
        printf '\001%s\002' "${folder##*/}" >&5
        true >marked
    } &
    exec 4>&- 5>&-
    [ -z "$timer" ] || kill -KILL "$timer"
    job='' known=' ' timer='' over=1
}

# A group that the shell is in holds more than the job.
facts "$shell"
shells_group=$group
facts "$waiter"
starter=$parent
case $shells_group in 0 | "$group") own_group=none ;; *) own_group=$group ;; esac

echo $$ >keeper || exit
[ ! -p stderr ] || { spool stderr <stderr & }
spool stdout <stdout &
spooler=$!
exec 4>stdout 7<stdout
if [ -p stderr ]; then exec 5>stderr; else exec 5>/dev/null; fi
exec 3<>control 6>go
# Until its starter has gone and the shell has the terminal back, the job could read the next command.
tries=0
while [ "$own_group" != none ] && facts "$waiter" && [ $((tries += 1)) -lt 1000 ]; do
    [ "$parent" = "$starter" ] || [ "$front" = "$group" ] || break
    sleep 0.002
done
echo "$own_group" >&6
exec 6>&-
while exec 4>&- 5>&- 7<&- && sleep 1 3>&- && lives $$; do
    lives "$waiter" || echo orphaned >&3
    echo tick >&3
done &
ticker=$!
if [ -n "$timeout" ]; then
    # Through a pipe, so that ending the timer leaves no process behind.
    exec 8<>clock 9<clock
    sleep "$timeout" 3>&- 4>&- 5>&- &
    timer=$!
    exec 8>&-
    { exec 4>&- 5>&-; read -r _ <&9; echo late >&3; } &
    exec 9<&-
fi

while read -r word value <&3; do
    case $over$word in
    started) job=$value known=" $value " ;;
    stop) stop=due ;;
    late)
        timer=''
        [ -n "$job" ] && ! lives "$job" || true >is-late
        [ "$on_timeout" != stop ] || stop=due
        ;;
    status) conclude "$value" ;;
    orphaned) end_job; conclude lost ;;
    # Output is missing, so nobody is to wait for the end mark.
    *broken) [ -n "$over" ] || { end_job; conclude lost; }; rm -f keeper ;;
    *tick)
        [ "$kind" = detached ] || lives "$shell" || break
        [ -p control ] || { [ -n "$over" ] && lives $spooler; } || break
        ;;
    esac
    if [ -n "$stop" ] && [ -n "$job" ] && lives "$job"; then
        true >is-stopped
        end_job
        stop=''
    fi
    [ "$over$kind" != 1detached ] || break
done

kill -KILL $ticker $timer
exec 4>&- 5>&-
if [ "$over$kind" = 1detached ]; then
    wait
else
    # The job itself, or what it has left behind.
    [ -n "$over" ] && ! lives $spooler || end_job
    # A spooler may add a part meanwhile.
    for _ in 1 2 3 4 5; do ! rm -rf "$folder" || break; done
fi
