# shellcheck shell=sh
# TASK PATH ...: one step of a transfer. It ends with a line `ok VALUE`, or else prints what went wrong.
# Paths are escaped for `printf %b`; a dot after one keeps its trailing line feeds.
#
#   upload    create PATH COPY, append PATH COPY (with input), commit PATH COPY DIGEST, discard PATH COPY
#   download  open PATH, read PATH FROM COUNT, check PATH SIZE DIGEST

exec 2>&1
unescape() { path=$(printf %b. "$1") && path=${path%.}; }
refuse() { printf '%s\n' "$1"; exit; }
digest() { if command -v md5sum >/dev/null; then md5sum; else md5; fi; }

# Makes `path` absolute, since the shell may move before the next step, and follows its links.
resolve() {
    command -v base64 >/dev/null || refuse "its machine has no base64"
    command -v md5sum >/dev/null || command -v md5 >/dev/null || refuse "its machine has no md5sum"
    case $path in /*) ;; *) path=$PWD/$path ;; esac
    if [ -h "$path" ]; then
        path=$(readlink -f "$path" && echo .) || refuse "it is a link that leads nowhere"
        path=${path%?.}
    fi
}

# Removes an unfinished copy once the shell has gone.
watch() {
    exec </dev/null >/dev/null 2>&1
    trap '' HUP INT QUIT
    while [ -e "$copy" ] && kill -0 "$PPID"; do sleep 1; done
    rm -f "$copy"
}

unescape "$2"
# An upload that is dropped before `create` has answered knows only the path as it was given.
case $1 in create | open | discard) resolve ;; esac
case $1 in create | open) [ ! -e "$path" ] || [ -f "$path" ] || refuse "it is not a regular file" ;; esac
copy=${path%/*}/$3
echo
case $1 in
create)
    [ -d "${path%/*}/" ] || refuse "its folder does not exist"
    [ ! -e "$path" ] || [ -w "$path" ] || refuse "it is read-only"
    [ -w "${path%/*}/" ] || refuse "its folder is read-only"
    # Until it has the old file's mode, nobody else may read it.
    [ ! -e "$path" ] || umask 077
    true >"$copy" || exit
    watch &
    echo "ok $(printf %s "$path" | base64 | tr -d '\n')"
    ;;
append) [ -f "$copy" ] || refuse "its unfinished copy has been removed"; base64 -d >>"$copy" && echo ok ;;
commit)
    case $(digest <"$copy") in "$4"*) ;; *) refuse "what arrived differs from what was sent" ;; esac
    [ ! -d "$path" ] || refuse "it is not a regular file"
    if [ -e "$path" ]; then
        facts=$(stat -c '%u:%g %a' "$path" 2>/dev/null || stat -f '%u:%g %Lp' "$path") || exit
        # Only root may give a file away.
        chown "${facts% *}" "$copy" 2>/dev/null
        chmod "${facts#* }" "$copy" || exit
    fi
    mv -f "$copy" "$path" && echo ok
    ;;
discard) rm -f "$copy" ;;
open)
    [ -e "$path" ] || refuse "it does not exist"
    [ -r "$path" ] || refuse "it may not be read"
    size=$(wc -c <"$path") && echo "ok $((size)) $(printf %s "$path" | base64 | tr -d '\n')"
    ;;
read) printf '%s\n' -data- && tail -c "+$3" "$path" 2>/dev/null | head -c "$4" | base64 && echo ok ;;
check)
    case $(if [ "$3" != 0 ]; then head -c "$3" "$path"; fi | digest) in
    "$4"*) echo ok ;;
    *) refuse "what arrived differs from the file, which may have changed meanwhile" ;;
    esac
    ;;
esac
