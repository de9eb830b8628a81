# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# Lets bash, zsh and the POSIX shells go from one command of a batch to the next without asking the session.
# batch.rs writes the lines that call these functions. They are loaded with hooks.sh, and follow its rules.
#
# Its own variables, each after __exitmark_:
#   batch         where they are stored, the lines of the commands that were sent ahead
#   batch_pieces  how many pieces of that text have arrived
#   head          while the shell runs ahead, the number of the command that it began with
#   job           `$!` as that command found it
#   clock         on a terminal, when the last command began, in hundredths of a second

__exitmark_head='' __exitmark_batch_pieces=''

# store_batch INDEX TEXT: takes one piece of the text.
__exitmark_store_batch() {
    __exitmark_saved=$?
    case $1 in 0) __exitmark_batch='' __exitmark_batch_pieces=0 ;; esac
    case $1 in "$__exitmark_batch_pieces") __exitmark_batch=$__exitmark_batch$2 __exitmark_batch_pieces=$(($1 + 1)) ;; esac
    \builtin return "$__exitmark_saved"
}

# open_batch SHELL NUMBER PIECES: the command of this number is about to run, and others may follow it.
__exitmark_open_batch() {
    __exitmark_saved=$?
    case $3 in "$__exitmark_batch_pieces") ;; *) __exitmark_batch='' ;; esac
    case $1 in "$__exitmark_shell") __exitmark_head=$2 __exitmark_job=${!:-} ;; esac
    case $__exitmark_link in terminal) __exitmark_read_clock && __exitmark_clock=$__exitmark_name ;; esac
    \builtin return "$__exitmark_saved"
}

# Sets `name` to the time in hundredths of a second, and starts no process.
if \builtin test -r /proc/uptime; then
    __exitmark_read_clock() {
        IFS=' ' \builtin read -r __exitmark_name __exitmark_keys </proc/uptime
        __exitmark_name=${__exitmark_name%.*}${__exitmark_name#*.}
    }
else
    __exitmark_read_clock() { __exitmark_name=${SECONDS-$((${__exitmark_clock:-0} / 100 + 1))}00; }
fi

# follows NUMBER: succeeds if the command of this number has just succeeded, and the next may run unasked. It
# may not if our lines would be traced or exported, or if the session must first note a new background job.
__exitmark_follows() {
    case $-/${__exitmark_head:+open}/$__exitmark_number/$__exitmark_status/${!:-} in
    *[xva]*/open/*) \builtin return 1 ;;
    */open/"$1/0/$__exitmark_job") ;;
    *) \builtin return 1 ;;
    esac
    # If the command has removed the pipe for stderr, the session must open another.
    case $__exitmark_streams in ?*) \builtin test -p "$__exitmark_streams/stderr" || \builtin return 1 ;; esac
    # A program may answer Ctrl-C with status 0, and the shell never hears of that key. But the session
    # interrupts no command that is younger than this.
    case $__exitmark_link in
    terminal)
        __exitmark_read_clock
        case $((__exitmark_name - __exitmark_clock < 20)) in 0) \builtin return 1 ;; esac
        __exitmark_clock=$__exitmark_name
        ;;
    esac
}

# Tells the session that the shell has stopped running ahead, and which command it began last.
__exitmark_close_batch() {
    case $__exitmark_head in
    ?*)
        __exitmark_name=$__exitmark_head __exitmark_head=''
        __exitmark_say "$__exitmark_name;D;?;stopped,$__exitmark_number"
        case $__exitmark_streams in ?*) __exitmark_close_streams ;; esac
        ;;
    esac
    \builtin return "${__exitmark_status:-0}"
}
