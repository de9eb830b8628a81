# shellcheck shell=bash disable=SC2016,SC2034,SC2154,SC1083
# Functions that run just before and after some commands, in bash, zsh and the POSIX shells. hooks.rs
# says which command gets which, and hooks.fish is the same for fish. Each leaves `$?` as it found it.
# For a POSIX shell, `\builtin` is replaced by what that shell has in its place.
#
# Its own variables, each after __exitmark_:
#   token     the random word that ends the dropping of keys
#   dropping  set from the start of a command that takes keys, until the session has sent the token
#   streams   the folder of named pipes for the running command's input and stderr, if it has any
#   saved     `$?` as a function found it
#   keys      a line that has been read from the terminal. In bash it first goes to the array `lines`

__exitmark_dropping='' __exitmark_streams=''

# expect_keys SHELL: keys may be typed into the command that follows.
__exitmark_expect_keys() {
    __exitmark_saved=$?
    case $1 in "$__exitmark_shell") __exitmark_dropping=1 ;; esac
    \builtin return "$__exitmark_saved"
}

# A terminal keeps the keys that a command did not read, and the shell would run them. Some may still be
# on their way when the command ends. So this reads and drops every line until the token comes.
__exitmark_drop_keys() {
    __exitmark_saved=$? __exitmark_dropped='' __exitmark_failures=0
    # The prompt hook comes here if the shell has dropped the line that ran a batch.
    case $__exitmark_head in ?*) \set -- "$__exitmark_saved"; __exitmark_close_batch || \:; __exitmark_saved=$1 ;; esac
    case $__exitmark_dropping in ?*) __exitmark_read_clock && __exitmark_clock=$__exitmark_name ;; esac
    while \builtin test -n "$__exitmark_dropping" && \builtin test -t 0; do
        __exitmark_keys=''
        # Ctrl-D makes the read fail. So does a terminal that was left non-blocking, again and again.
        __exitmark_read_keys || case $((__exitmark_failures += 1)) in ???*) \command -p sleep 0.05 || \: ;; esac
        case $__exitmark_keys in
        *[!\ ]*__exitmark_keep_keys*"$__exitmark_token"*) __exitmark_dropping='' __exitmark_dropped=1 ;;
        *"$__exitmark_token"*) __exitmark_dropping='' ;;
        *)
            __exitmark_dropped=1
            # No keys are on their way for 30 seconds. The session has gone, and somebody else is typing.
            __exitmark_read_clock
            case $((__exitmark_name - __exitmark_clock > 3000)) in 1) __exitmark_dropping='' ;; esac
            ;;
        esac
    done
    __exitmark_keys=''
    case $__exitmark_dropped in ?*) __exitmark_say "$__exitmark_number;D;?;unread," ;; esac
    \builtin return "$__exitmark_saved"
}

# read_keys: reads one line into `keys`, and not a byte more, since our next line may be right behind it.
case ${KSH_VERSION-}/${BASH_VERSION-} in
# ksh93 runs the prompt hook from within its own reading of the terminal, which it cannot do twice at once.
Version*) __exitmark_read_keys() { __exitmark_keys=$(/bin/sh -c 'read -r keys; printf %s "$keys"'); } ;;
# The `read` of bash takes all that is there, if a command has turned the terminal's line mode off.
/[4-9].*)
    __exitmark_read_keys() {
        \builtin mapfile -n 1 __exitmark_lines
        __exitmark_keys=${__exitmark_lines-}
        \builtin test -n "$__exitmark_keys"
    }
    ;;
*) __exitmark_read_keys() { \builtin read -r __exitmark_keys; } ;;
esac

# keep_keys TOKEN: the line that carries the token. It runs if `drop_keys` did not take it.
__exitmark_keep_keys() {
    __exitmark_saved=$? __exitmark_dropping='' __exitmark_head=''
    \builtin return "$__exitmark_saved"
}

# start_helper NUMBER FUNCTION [ARGUMENT...]: replaces a subshell by the helper, which gets the link as
# descriptor 3. The shell's own copies of its pipes are closed, or a process that the helper leaves behind
# would keep the link open.
__exitmark_start_helper() {
    \exec 3>&"$__exitmark_out"
    case $__exitmark_link/${ZSH_VERSION-} in
    terminal/*) ;;
    */?*) \eval '\exec {__exitmark_out}>&-; [[ -z $__exitmark_err ]] || \exec {__exitmark_err}>&-' ;;
    *) \eval "\\exec $__exitmark_out>&- $((__exitmark_out + 1))>&-" ;;
    esac
    __exitmark_name=$1
    \builtin shift
    __exitmark_script=$__exitmark_helper
    \export __exitmark_script
    # ksh and mksh would close descriptor 3 here, unless it is named again.
    \exec /bin/sh -c 'eval "$__exitmark_script"' sh 0 "$__exitmark_name" plain "$@" 3>&3
}

# open_streams SHELL NUMBER STREAMS: makes the named pipes that the command's redirections name. After a
# failure they name a path that cannot be opened, so the command does not run.
__exitmark_open_streams() {
    __exitmark_saved=$?
    case $1 in "$__exitmark_shell") ;; *) __exitmark_streams=/dev/null; \builtin return "$__exitmark_saved" ;; esac
    __exitmark_streams=$(__exitmark_start_helper "$2" streams_open "$3") || __exitmark_streams=/dev/null
    # If the command ends the shell, its last stderr must still be sent. Behind a relay, the dialect has an
    # exit hook for that already.
    case $__exitmark_relayed/$3/$__exitmark_streams/${ZSH_VERSION-} in
    [!/]* | /input/* | */dev/null/*) ;;
    */) \builtin trap >"$__exitmark_streams/traps"
        \command -p grep -q ' EXIT$' "$__exitmark_streams/traps" || __exitmark_trap_exit ;;
    *) \eval 'zshexit_functions=(${zshexit_functions:#__exitmark_close_streams} __exitmark_close_streams)' ;;
    esac
    \builtin return "$__exitmark_saved"
}

__exitmark_trap_exit() {
    \builtin trap '{ __exitmark_close_streams; } 2>/dev/null' EXIT
}

# Waits until the command's stderr has been sent and its input has been ended. The dialect calls it
# before it says that a command has ended. It does nothing in a subshell of the command's own.
__exitmark_close_streams() {
    __exitmark_saved=$?
    case ${ZSH_SUBSHELL-0}/$__exitmark_head/$__exitmark_streams in
    0/?*//dev/null) ;;
    # The commands of a batch share their pipe, so it is only emptied.
    0/[0-9]*/?*) \builtin echo flush 1<>"$__exitmark_streams/link" && \builtin read -r __exitmark_name <"$__exitmark_streams/busy" ;;
    0//?*)
        __exitmark_name=$(__exitmark_start_helper "$__exitmark_number" streams_close "$__exitmark_streams") || \:
        __exitmark_streams=''
        ;;
    esac
    \builtin return "$__exitmark_saved"
}

# Puts the helper's link reader between the link and this shell. If that fails, nothing changes.
__exitmark_read_link() {
    __exitmark_saved=$?
    if __exitmark_name=$(__exitmark_start_helper "$__exitmark_shell" link_start); then
        \exec <"$__exitmark_name"
    fi
    \builtin return "$__exitmark_saved"
}
