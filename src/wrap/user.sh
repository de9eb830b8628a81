# shellcheck shell=sh
# USER NAMES PROGRAM [ARGUMENT...]: runs a program as another user, if that needs no question. NAMES are the
# variables that must reach it, parted by commas. If there is no way, this says why and exits with 126.

user=$1 names=$2
shift 2

refuse() {
    printf 'exitmark: cannot run as %s: %s\n' "$user" "$1" >&2
    exit 126
}

# switch TOOL PROGRAM [ARGUMENT...]
switch() {
    tool=$1
    shift
    case $tool in
    *runuser) exec "$tool" -u "$user" -- "$@" ;;
    sudo) exec sudo -n -H ${names:+"--preserve-env=$names"} -u "$user" -- "$@" ;;
    doas) [ -z "$names" ] && exec doas -n -u "$user" -- "$@" ;;
    su) exec su -s /bin/sh -c 'exec "$@"' -- "$user" sh "$@" ;;
    esac
}

wanted=$(id -u -- "$user" 2>/dev/null) || refuse 'there is no such user'
own=$(id -u)
[ "$wanted" != "$own" ] || exec "$@"

# `su` asks anybody but root for a password, and counts the failure against the account.
tools='sudo doas'
[ "$own" != 0 ] || tools='/sbin/runuser /usr/sbin/runuser sudo doas su'
cause=''
for tool in $tools; do
    command -v "$tool" >/dev/null || continue
    # A trial tells a refusal apart from a failure of the program.
    if answer=$(switch "$tool" /bin/sh -c : 2>&1 </dev/null); then switch "$tool" "$@"; fi
    cause=${cause:-$answer}
done
refuse "${cause:-none of these programs allows it: $tools}"
