# shellcheck shell=sh disable=SC2068,SC2086,SC2254,SC3013
# Looks at files where the shell is. Each argument is a letter, and a pattern that starts with ./ or /:
#
#   n  it is needed. The answer has the place, from 0, of each that is missing.
#   r  it is only read, and nothing beside it is written. A pipe, a device or the
#      folders of jobs make the answer `tangled`.
#   w  so does all that would let another name mean the same file, here or beneath.

IFS='' here=$(pwd -P) place=0 missing='' tangled=''
job=exitmark-tied- tmp=$(cd /tmp && pwd -P) temporary=$(cd "${TMPDIR:-/tmp}" && pwd -P)

exists() {
    for file in $1; do [ -e "$file" ] || [ -h "$file" ] && return 0; done
    false
}

is_special() {
    for file in $1; do
        # The shell would pass this name as an option.
        case $file in ./-*) return 0 ;; esac
        [ -e "$file" ] && [ ! -f "$file" ] && [ ! -d "$file" ] && return 0
    done
    false
}

# holds_jobs FOLDER: jobs keep their own folders there, or beneath.
holds_jobs() {
    for up in "$temporary/" "$tmp/"; do
        while [ "$up" ]; do
            up=${up%/*}
            [ "$1" -ef "$up/" ] && return 0
        done
    done
    false
}

finds_jobs() {
    for file in $1; do [ -d "$file" ] && holds_jobs "$file" && return 0; done
    above=$1
    while [ "${above#.}" ]; do
        name=${above##*/} above=${above%/*}
        case $name in *.*) continue ;; *\**) ;; *) continue ;; esac
        case $job in ${name%%\**}*) ;; *) continue ;; esac
        for file in $above/; do holds_jobs "$file" && return 0; done
    done
    false
}

has_alias() {
    for file in $1; do
        case $here/ in "${file%/}"/*) return 0 ;; esac
    done
    above=$1
    while [ "${above#.}" ]; do
        for file in $above; do [ -h "$file" ] && return 0; done
        above=${above%/*}
    done
    false
}

for word; do
    shift
    pattern=${word#?}
    case $word in
    n*)
        exists "$pattern" || missing="$missing $place"
        place=$((place + 1))
        ;;
    r*) is_special "$pattern" || finds_jobs "$pattern" && tangled=tangled ;;
    w*)
        is_special "$pattern" || finds_jobs "$pattern" || has_alias "$pattern" && tangled=tangled
        exists "$pattern" && set -- "$@" "$pattern"
        ;;
    esac
done
# Where all that is needed is there, links do not matter. An error counts as a find.
if [ -z "$tangled" ] && [ $# -gt 0 ] && { [ "$place" = 0 ] || [ -n "$missing" ]; }; then
    [ -z "$({ find $@ ! -type d \( ! -type f -o -links +1 \) || echo failed; } | head -n 1)" ] || tangled=tangled
fi
echo "[survey[$missing $tangled]survey]"
