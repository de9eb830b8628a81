# shellcheck shell=sh disable=SC3013,SC3067
# Carries out the errands in its arguments, each a word and what it needs. Paths are escaped for
# `printf %b`. src/jobs/far.rs reads the answers.
#
#   find NAME, forget NAME, stop FOLDER, delete PATH, read FILE KEY FROM COUNT; and last, look FOLDER...

is_kept() {
    read -r keeper <"$1/keeper" || return
    # After a reboot, another process may have its id.
    if [ -d /proc/self ]; then [ "/proc/$keeper/cwd" -ef "$1" ]; else
        case $(ps -ww -o args= -p "$keeper") in *"${1##*/}"*) ;; *) false ;; esac
    fi
}

# Another user may have put anything under that name.
locate() {
    for folder in "/var/tmp/$1" "/tmp/$1" "${TMPDIR:-/tmp}/$1"; do
        [ -d "$folder" ] && [ ! -h "$folder" ] && [ -O "$folder" ] && return
    done
    echo unknown
    false
}

# The keeper may add a last few files meanwhile.
remove() {
    for _ in 1 2 3 4 5; do cause=$(rm -rf "$1" 2>&1) && return; done
}

unescape() { case $1 in *\\*) path=$(printf %b "$1") ;; *) path=$1 ;; esac }

echo
while [ $# -gt 0 ]; do
    unescape "$2"
    case $1 in
    find)
        command -v base64 >/dev/null || echo "refused its machine has no base64"
        locate "$2" && printf '%s\n' "found 0 $folder"
        ;;
    forget)
        locate "$2" || break
        if [ ! -e "$folder/status" ] && is_kept "$folder"; then echo running; break; fi
        remove "$folder" && echo removed || printf '%s\n' "refused $cause"
        ;;
    stop) [ -p "$path/control" ] && echo stop 1<>"$path/control" ;;
    delete) remove "$path" ;;
    read)
        echo "data $3"
        tail -c "+$4" "$path" | head -c "$5" | base64
        shift 3
        ;;
    look)
        shift
        for folder; do
            unescape "$folder"
            is_kept "$path" && facts=kept || facts=''
            read -r status <"$path/status" && facts="$facts status=$status"
            for file in "$path"/is-* "$path"/std*.*; do [ ! -e "$file" ] || facts="$facts ${file##*/}"; done
            echo "job ${path##*/} $facts ;"
            shift
            set -- "$@" "$path"/std*.*
        done
        wc -c "$@"
        break
        ;;
    esac
    shift 2
done
