# Functions that run just before and after some commands, in fish. hooks.sh explains each of them, and
# their variables.

set -g __exitmark_dropping
set -g __exitmark_streams

function __exitmark_expect_keys
    set -l last $status
    test $argv[1] = $__exitmark_shell; and set -g __exitmark_dropping 1
    return $last
end

# The `read` of fish would start its line editor, so /bin/sh reads the keys. It fails if it dropped any.
function __exitmark_drop_keys
    set -l last $status
    test -n "$__exitmark_dropping"; or return $last
    set -g __exitmark_dropping
    __exitmark_word=$__exitmark_token /bin/sh -c 'trap "" INT QUIT TSTP; dropped=0 since=$(date +%s)
        while [ -t 0 ]; do
            read -r keys || sleep 0.05
            case $keys in
            *[!\ ]*__exitmark_keep_keys*$__exitmark_word*) exit 1 ;;
            *$__exitmark_word*) exit $dropped ;;
            esac
            dropped=1
            [ $(($(date +%s) - since)) -le 30 ] || exit 1
        done'
    or __exitmark_say "$__exitmark_number;D;?;unread,"
    return $last
end

function __exitmark_keep_keys
    set -l last $status
    set -g __exitmark_dropping
    return $last
end

function __exitmark_call_helper
    __exitmark_script=$__exitmark_helper /bin/sh -c 'eval "$__exitmark_script"' sh 0 $argv[1] plain $argv[2..-1] 3>&0
end

function __exitmark_open_streams
    set -l last $status
    set -g __exitmark_streams /dev/null
    test $argv[1] = $__exitmark_shell; or return $last
    set -l folder (__exitmark_call_helper $argv[2] streams_open $argv[3]); and set -g __exitmark_streams $folder
    return $last
end

function __exitmark_close_streams --on-event fish_exit
    set -l last $status
    test -n "$__exitmark_streams"; or return $last
    __exitmark_call_helper $__exitmark_number streams_close $__exitmark_streams
    set -g __exitmark_streams
    return $last
end
