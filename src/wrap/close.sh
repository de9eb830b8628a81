# shellcheck shell=sh disable=SC2013,SC2015,SC2086,SC3013
# Deals with the processes that a shell has left running, just before the shell is closed. It waits
# a little for those that still hold the shell's output, and for those that are only starting, since
# `nohup` may not have done its work yet. Then it hangs up on all that were not asked to outlive the
# shell. src/sys/unix/survivors.rs makes the same choice for a local shell that ends in any other way.
#
# Every dialect runs it by `/bin/sh -c`, with the link as stdout and stderr. It has no single quote
# or backslash, so that every dialect quotes it alike.

exec 3>&1 4>&2 >/dev/null 2>&1
PATH=$PATH:/usr/bin:/bin
export LC_ALL=C
# Without /proc we can only give the processes time. The session hangs up once they are silent.
read -r stat </proc/$$/stat || exec sleep 3
set -- ${stat##*) }
session=$4
# A shell that does not lead its session shares it with strangers, so only its children count.
if [ "$session" = "$PPID" ]; then parent="[0-9]*"; else parent=$PPID; fi
# When the session has waited long enough, it hangs up on this script too.
rounds=60
to_end=
trap "rounds=0" HUP

# is_spared PID: whether it or an ancestor ignores SIGHUP. Node undoes that, so a process also counts
# if `nohup` is named in its `_` variable, unless the shell has inherited that name.
is_spared() {
    [ "$1" != "$PPID" ] && read -r stat <"/proc/$1/stat" || return
    set -- "$1" ${stat##*) }
    [ "$5" = "$session" ] || return
    case ${32} in *[13579]) return 0 ;; esac
    [ "$(grep -l "_=[^=]*/nohup" "/proc/$1/environ" "/proc/$PPID/environ")" = "/proc/$1/environ" ] || is_spared "$3"
}

while :; do
    others=
    must_wait=
    # The name in brackets is followed by the state, the parent, the group and the session.
    for file in $(grep -l ") [^Z] $parent [0-9]* $session " /proc/[0-9]*/stat); do
        read -r stat <"$file" || continue
        pid=${stat%% *}
        set -- ${stat##*) }
        case $pid/$2 in "$PPID"/* | $$/* | */$$) continue ;; esac
        others="$others $pid"
        # It is starting if it is busy, and has used less than 50 ms.
        case $1/$((${12} + ${13})) in [RD]/[0-4]) must_wait=1 ;; esac
        for held in "/proc/$pid/fd/1" "/proc/$pid/fd/2"; do
            if [ "$held" -ef /proc/$$/fd/3 ] || [ "$held" -ef /proc/$$/fd/4 ]; then must_wait=1; fi
        done
    done
    [ "$must_wait" ] && [ $((rounds -= 1)) -gt 0 ] || break
    # Some `sleep` programs take only whole seconds.
    sleep 0.05 || [ "$rounds" = 0 ] || { rounds=$((rounds - 20)) && sleep 1; }
done

for pid in $others; do
    is_spared "$pid" || to_end="$to_end $pid"
done
kill -HUP $to_end
kill -CONT $to_end
