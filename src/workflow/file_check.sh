# shellcheck shell=sh disable=SC2068,SC2086,SC2254,SC3013
# Inspects the files of a plan on the shell's machine. It finds the input files that are missing,
# and decides whether the plan's steps can safely overlap.
#
# Each argument is one of these letters, followed by a pattern that starts with ./ or /:
#
#   n  The file is needed. The reply lists the index, from 0, of each such file that is missing.
#   r  The steps only read. The reply says `unsafe` if the file is a pipe or a device, or if the
#      pattern would find the folders of background jobs.
#   w  Some step writes. The reply also says `unsafe` if the file, or any beneath it, may have a
#      second name.

IFS='' here=$(pwd -P) index=0 missing='' unsafe=''
job=exitmark-tied- tmp=$(cd /tmp && pwd -P) temporary=$(cd "${TMPDIR:-/tmp}" && pwd -P)

exists() {
    for file in $1; do [ -e "$file" ] || [ -h "$file" ] && return 0; done
    false
}

# Whether the pattern finds a pipe, a device, or a name that looks like an option.
is_special() {
    for file in $1; do
        # The shell would pass this name as an option.
        case $file in ./-*) return 0 ;; esac
        [ -e "$file" ] && [ ! -f "$file" ] && [ ! -d "$file" ] && return 0
    done
    false
}

# Whether background jobs keep their own folders in this folder, or beneath it.
holds_jobs() {
    for up in "$temporary/" "$tmp/"; do
        while [ "$up" ]; do
            up=${up%/*}
            [ "$1" -ef "$up/" ] && return 0
        done
    done
    false
}

# Whether the pattern would find a job's folder, which exists only while steps overlap.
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

# Whether the pattern leads through a symbolic link, or names a folder above the working folder.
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
        exists "$pattern" || missing="$missing $index"
        index=$((index + 1))
        ;;
    r*) is_special "$pattern" || finds_jobs "$pattern" && unsafe=unsafe ;;
    w*)
        is_special "$pattern" || finds_jobs "$pattern" || has_alias "$pattern" && unsafe=unsafe
        exists "$pattern" && set -- "$@" "$pattern"
        ;;
    esac
done
# Look for links and special files beneath the paths. If no needed file is missing, links do not
# matter. An error from `find` counts as unsafe.
if [ -z "$unsafe" ] && [ $# -gt 0 ] && { [ "$index" = 0 ] || [ -n "$missing" ]; }; then
    [ -z "$({ find $@ ! -type d \( ! -type f -o -links +1 \) || echo failed; } | head -n 1)" ] || unsafe=unsafe
fi
echo "[files[$missing $unsafe]files]"
