# shellcheck shell=sh disable=SC2005,SC2086,SC2094,SC2154,SC3013,SC3067
# The functions of the helper that make, find, read and remove the folders of jobs.
#
# docs/jobs.md describes such a folder, and src/jobs/remote.rs reads what these functions print. A
# request's error messages would be part of its reply, so each function begins by discarding them.
# `job_supervisor` and `job_starter` hold the texts of the two scripts in src/wrap/job.

# job_prepare NAME KIND INPUT PROGRAMS CWD LIMIT GRACE TIMEOUT ON_TIMEOUT SIZE WIRING
# Makes a job's folder, and prints the code with which the user's shell is to start the job. If INPUT
# is `stdin`, it stores its own standard input for the job. WIRING is `apart` if the job asks to
# have its stderr apart, and `split` if the shell's is. The function is called as a plain program, so
# it sends its reply by itself: each folder that it is about to make, and why it fails, if it does.
job_prepare() {
    exec 2>/dev/null
    # After `exec </dev/tty`, the shell's descriptor for markers can only be read.
    say start || exec 3>/dev/tty
    umask 077
    command -v base64 >/dev/null || { say refused 'its machine has no base64'; return 1; }
    for tool in cat dd head mkfifo rm sed sleep tail wc; do
        command -v "$tool" >/dev/null || job_refuse "its machine has no $tool"
    done
    # /var/tmp outlasts a reboot, after which a detached job must be known as lost.
    if [ "$2" = detached ]; then first=/var/tmp; else first=${TMPDIR-}; fi
    for base in "$first" /tmp "${TMPDIR-}" /dev/shm; do
        case $base in *[[:cntrl:]]* | [!/]* | '') continue ;; esac
        folder=${base%/}/$1
        # A folder that the session has not heard of would never be removed.
        printf 'trying %s\n' "$folder" | send reply || return
        mkdir "$folder" || continue
        case ${10}/${11} in none/split | */apart) stderr=stderr ;; *) stderr=stdout ;; esac
        cause=$(job_fill_folder "$@" 2>&1) || { rm -rf "$folder"; job_refuse "$cause"; }
        case $folder in *\'*) folder=$(printf %s "$folder" | sed "s/'/'\\\\''/g") ;; esac
        if [ "$2" = detached ]; then on_hang_up=''; else on_hang_up=:; fi
        printf "__exitmark_job='%s' __exitmark_on_hang_up=%s __exitmark_stderr=%s\n%s" \
            "$folder" "$on_hang_up" "$stderr" "$job_starter"
        return
    done
    job_refuse 'no temporary folder can be written to'
}

job_refuse() {
    printf 'refused %s\n' "$1" | send reply
    exit 1
}

# Takes the arguments of job_prepare.
job_fill_folder() {
    if [ "$2" = detached ]; then
        { echo "$(date +%s)" && printf '%s\n' "$4" && (cd "$5" && pwd || :); } 2>/dev/null >"$folder/info" || return
    fi
    cd "$folder" || return
    pipes='control clock ready go stdout'
    [ "$stderr" = stdout ] || { pipes="$pipes stderr" && true >stderr.0; }
    [ "${10}" = none ] || pipes="$pipes keys"
    mkfifo $pipes && true >stdout.0 &&
        printf '%s\n' "set -- $shell_pid $2 $6 $7 $8 $9 ${10}" "$job_supervisor" >supervisor.sh &&
        { [ "$3" != stdin ] || cat >input; } &&
        { [ "$3" != empty ] || true >input; }
}

# Another user may have put anything under a job's name.
job_is_own_folder() {
    [ -d "$1" ] && [ ! -h "$1" ] && [ -O "$1" ]
}

# job_locate NAME: sets `folder`, or says that there is none.
job_locate() {
    for folder in "/var/tmp/$1" "/tmp/$1" "${TMPDIR:+${TMPDIR%/}}/$1" "/dev/shm/$1"; do
        ! job_is_own_folder "$folder" || return 0
    done
    echo unknown
    return 1
}

job_is_supervised() {
    read -r supervisor <"$1/keeper" || return
    # After a reboot, another process may have the same id.
    if [ -d /proc/self ]; then
        [ "/proc/$supervisor/cwd" -ef "$1" ]
    else
        case $(ps -ww -o args= -p "$supervisor") in *"${1##*/}"*) ;; *) false ;; esac
    fi
}

# job_find NAME READER PARENT: tells where a job is, and how it takes keys. See job_renew for READER.
job_find() {
    exec 2>/dev/null
    job_locate "$1" || return
    keyboard=none
    [ ! -p "$folder/keys" ] || keyboard=pipe
    [ ! -e "$folder/is-terminal" ] || keyboard=terminal
    printf 'found %s %s %s\n' "$3" "$keyboard" "$folder"
    job_renew "$folder" "$2" 0 0 1
}

# Prints three fields for each detached job, each ended by a NUL: its token, its state and its `info`.
job_list() {
    exec 2>/dev/null
    for folder in /var/tmp/exitmark-job-* /tmp/exitmark-job-* "${TMPDIR:-/tmp}"/exitmark-job-* /dev/shm/exitmark-job-*; do
        job_is_own_folder "$folder" || continue
        if job_is_supervised "$folder"; then state=running; else state=lost; fi
        ! read -r status <"$folder/status" || state=$status
        printf '%s\0%s\0' "${folder##*/}" "$state"
        cat "$folder/info"
        printf '\0'
    done
    echo listed
}

# job_remove NAME: deletes a detached job, unless it is still running.
job_remove() {
    exec 2>/dev/null
    job_locate "$1" || return
    if [ ! -e "$folder/status" ] && job_is_supervised "$folder"; then
        echo running
    elif job_delete "$folder"; then
        echo removed
    else
        printf 'refused %s\n' "$cause"
    fi
}

# job_delete PATH...: the supervisor may add a last few files meanwhile, so this tries a few times.
job_delete() {
    for _ in 1 2 3 4 5; do
        cause=$(rm -rf "$@" 2>&1) && return
    done
}

# job_tell FOLDER MESSAGE: sends a line to the job's supervisor.
job_tell() {
    [ -z "$2" ] || [ ! -p "$1/control" ] || echo "$2" 1<>"$1/control"
}

# job_type FOLDER MESSAGE: types keys into a job, and then sends the message. The keys come in a variable
# or on standard input, where `ps` does not show them. The job may leave them unread for any time, so
# they are written in the background, and no more are taken until that is done.
job_type() {
    exec 2>/dev/null
    keys=${__exitmark_private-$(cat)}
    [ ! -e "$1/is-typing" ] || { echo busy; return; }
    if [ -p "$1/keys" ] && true >"$1/is-typing"; then
        {
            trap '' HUP PIPE
            # Opening the pipe for reading first keeps the second open from waiting.
            exec 3<>"$1/keys" 4>"$1/keys" 3<&- >/dev/null
            printf %b "$keys" >&4
            job_tell "$1" "$2"
            rm -f "$1/is-typing"
        } &
    fi
    echo typed
}

# job_poll [FOLDER MESSAGE READER STDOUT_OFFSET STDERR_OFFSET COUNT READ_PARTS]...
# For each job, sends the message if there is one, and prints a report with up to COUNT bytes of each
# stream. If READ_PARTS is `delete`, the parts before those offsets are deleted.
job_poll() {
    exec 2>/dev/null
    while [ $# -gt 0 ]; do
        job_tell "$1" "$2"
        job_measure "$1" "$4" "$5" "$6" "$7"
        job_print_report "$1"
        job_renew "$1" "$3" "$stdout_next" "$stderr_next" "$6"
        shift 7
    done
}

# job_measure FOLDER STDOUT_OFFSET STDERR_OFFSET COUNT READ_PARTS
# Sets `heading` to the first line of a report, and notes what job_print_report is to read. The parts
# are measured last, so they are complete if the job has no supervisor.
job_measure() {
    heading="report ${1##*/}"
    ! job_is_supervised "$1" || heading="$heading supervised"
    ! read -r status <"$1/status" || heading="$heading status=$status"
    ! read -r duration <"$1/duration" || heading="$heading duration=$duration"
    for flag in "$1"/is-*; do
        [ ! -e "$flag" ] || heading="$heading ${flag##*/}"
    done
    job_measure_stream "$1" stdout "$2" "$4" "$5"
    stdout_part="$part $((from - part)) $count" stdout_next=$((from + count))
    job_measure_stream "$1" stderr "$3" "$4" "$5"
    stderr_part="$part $((from - part)) $count" stderr_next=$((from + count))
}

# job_measure_stream FOLDER STREAM OFFSET COUNT READ_PARTS
# Sets the `part` to read, the offset to read `from`, and the `count` of bytes.
job_measure_stream() {
    part='' later='' last='' from=$3 count=0
    for file in "$1/$2".*; do
        start=${file##*.}
        case $start in '' | *[!0-9]*) continue ;; esac
        [ "$start" -lt "${last:-0}" ] || last=$start
        if [ "$start" -le "$3" ]; then
            [ "$start" -lt "${part:-0}" ] || part=$start
        else
            [ "$start" -gt "${later:-$start}" ] || later=$start
        fi
    done
    [ -n "$last" ] || { part=$3; return; }
    end=$((${part:-0} + $(wc -c <"$1/$2.$part") + 0))
    if [ -n "$later" ] && { [ -z "$part" ] || [ "$end" -le "$3" ]; }; then
        part=$later from=$later
        end=$((part + $(wc -c <"$1/$2.$part") + 0))
    fi
    count=$((end < from ? 0 : end - from < $4 ? end - from : $4))
    [ "$part" = "$last" ] || end=$((last + $(wc -c <"$1/$2.$last") + 0))
    heading="$heading $2=$3,$from,$count,$end"
    [ "$5" = delete ] || return 0
    for file in "$1/$2".*; do
        ! [ "${file##*.}" -lt "$part" ] || rm -f "$file"
    done
}

# A report is its heading, the bytes of both streams, and the heading again, which shows that it is whole.
job_print_report() {
    echo "$heading"
    job_print_bytes "$1/stdout" $stdout_part
    job_print_bytes "$1/stderr" $stderr_part
    echo "$heading"
}

# job_print_bytes STEM PART SKIP COUNT
job_print_bytes() {
    [ "$4" = 0 ] || tail -c "+$(($3 + 1))" "$1.$2" | head -c "$4"
}

# job_renew FOLDER READER STDOUT_OFFSET STDERR_OFFSET COUNT
# While a command holds the shell, no request can be made. So a process of ours watches the job, and
# reports by itself whenever the polls have stopped. This function starts it, and tells it how far the
# session has read. READER is NUMBER-TAG-RANDOM, with the job's number and tag in that session, or
# `none` if the session wants no such reports.
job_renew() {
    [ "$2" != none ] || return 0
    bookmark=$1/reader-$2
    [ -e "$bookmark" ] && is_watched=1 || is_watched=''
    echo "$number $3 $4 $5" >"$bookmark" || return
    [ -n "$is_watched" ] || { job_watch "$1" "${2%-*}" & }
}

# job_watch FOLDER NUMBER-TAG: sends reports as notices, until its bookmark is deleted or the shell has gone.
# It sends at most 32 KiB of each stream four times a second, and 8 MiB between two polls.
job_watch() {
    # With a redirection of the call, the shell would keep a copy of the reply's pipe open.
    exec >/dev/null
    watched=$1 number=${2%-*} tag=${2#*-} seen='' passes=0
    while read -r latest <"$bookmark" || [ -e "$bookmark" ] && kill -0 "$shell_pid"; do
        if [ -z "$latest" ] || [ "$latest" != "$seen" ]; then
            seen=$latest sent=''
            set -- $latest 0 0 0 0
            stdout_at=$2 stderr_at=$3 stop_at=$(($4 ? $2 + $3 + 8388608 : 0))
            sleep 1
            continue
        fi
        if [ "$link" = terminal ] && [ $(((passes += 1) % 4)) = 1 ] && [ "$(job_pixel_size)" = "0 $tag" ]; then
            job_tell "$watched" stop
        fi
        job_measure "$watched" "$stdout_at" "$stderr_at" $((stdout_at + stderr_at < stop_at ? 32768 : 0)) keep
        # A program that turns signals off may be relaying another shell, whose markers must stay whole.
        if [ "$heading" != "$sent" ]; then
            case $(stty -a <&3) in *-isig*) sleep 1; continue ;; esac
            job_print_report "$watched" | send notice
            sent=$heading stdout_at=$stdout_next stderr_at=$stderr_next
        fi
        sleep 0.25 || sleep 1
    done
    rm -f "$bookmark"
}

# Prints the width and the height of the link's terminal in pixels, which no `stty` shows. The session
# puts a job's tag there to stop it; see src/jobs/stop_signal.rs. The numbers are Linux's and BSD's
# TIOCGWINSZ.
job_pixel_size() {
    perl -e '$size = "\0" x 8; ioctl STDIN, 0x5413, $size or ioctl STDIN, 0x40087468, $size;
        print join " ", unpack "x4 S2", $size' <&3 ||
        python3 -ISc 'import fcntl, struct, termios; print(*struct.unpack("4x2H", fcntl.ioctl(0, termios.TIOCGWINSZ, bytes(8))))' <&3
}
