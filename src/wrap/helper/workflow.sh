# shellcheck shell=sh disable=SC2016,SC2068,SC2086,SC2154,SC2254,SC3013
# The functions of the helper that workflows use. The `scratch_` functions make and remove the scratch
# folder of a run. The `plan_` functions inspect the files that the steps of a plan use.

# Prints `ok` and the path of the folder in which a scratch folder is to be made.
scratch_locate() {
    cd "${TMPDIR:-/tmp}" && printf 'ok%s' "$PWD"
}

# scratch_make FOLDER
scratch_make() {
    mkdir -m 700 "$1" && cd / || return
    # A subshell would keep copies of the shell's outputs open, and PowerShell would wait for those.
    __exitmark_script=$helper /bin/sh -c 'eval "$__exitmark_script"' \
        sh 0 "$number" plain scratch_watch "$1" </dev/null >/dev/null 2>&1 3>&- &
}

# scratch_remove FOLDER: prints `ok` if the folder has gone.
scratch_remove() {
    # A folder without write permission keeps its files, so a second try first allows writing.
    rm -rf "$1" 2>/dev/null || { chmod -R u+rwx "$1"; rm -rf "$1"; } && printf ok
}

# scratch_watch FOLDER: runs in the background, and removes the folder if the shell ends first. Unlike
# an exit trap, this replaces no trap of the user's, and it works when the shell is killed.
scratch_watch() {
    folder=$1
    trap 'scratch_remove "$folder"; exit' HUP
    while [ -d "$folder" ] && kill -0 "$shell_pid"; do sleep 1; done
    scratch_remove "$folder"
}

# Finds the input files of a plan that are missing, and decides whether its steps can overlap. It prints
# the index, from 0, of each needed file that is missing, and then `safe` or `unsafe`.
#
# Each argument is one of these letters, followed by a pattern that starts with ./ or /:
#   n  The file is needed.
#   r  The steps only read. That is unsafe if the file is a pipe or a device, or if the pattern would
#      find the folders of background jobs.
#   w  Some step writes. That is also unsafe if the file, or any beneath it, may have a second name.
plan_check_files() {
    exec 2>/dev/null
    # With IFS empty, an unquoted pattern is expanded but not split.
    IFS='' here=$(pwd -P) index=0 missing='' verdict=safe
    tmp=$(cd /tmp && pwd -P) temporary=$(cd "${TMPDIR:-/tmp}" && pwd -P)
    # This loop leaves in "$@" the `w` patterns that find something.
    for word; do
        shift
        pattern=${word#?}
        case $word in
        n*)
            plan_exists "$pattern" || missing="$missing$index "
            index=$((index + 1))
            ;;
        r*) plan_is_special "$pattern" || plan_finds_jobs "$pattern" && verdict=unsafe ;;
        w*)
            plan_is_special "$pattern" || plan_finds_jobs "$pattern" || plan_has_alias "$pattern" && verdict=unsafe
            plan_exists "$pattern" && set -- "$@" "$pattern"
            ;;
        esac
    done
    # Look for links and special files beneath the paths, unless only needed files were asked about and
    # all of them exist. An error from `find` counts as unsafe.
    if [ $verdict = safe ] && [ $# -gt 0 ] && { [ $index = 0 ] || [ -n "$missing" ]; }; then
        [ -z "$({ find $@ ! -type d \( ! -type f -o -links +1 \) || echo failed; } | head -n 1)" ] || verdict=unsafe
    fi
    printf %s "$missing$verdict"
}

# Whether the pattern finds anything.
plan_exists() {
    for file in $1; do [ -e "$file" ] || [ -h "$file" ] && return 0; done
    false
}

# Whether the pattern finds a pipe, a device, or a name that a program would take for an option.
plan_is_special() {
    for file in $1; do
        case $file in ./-*) return 0 ;; esac
        [ -e "$file" ] && [ ! -f "$file" ] && [ ! -d "$file" ] && return 0
    done
    false
}

# Whether background jobs keep their own folders in this folder, or beneath it.
plan_holds_jobs() {
    for up in "$temporary/" "$tmp/"; do
        while [ "$up" ]; do
            up=${up%/*}
            [ "$1" -ef "$up/" ] && return 0
        done
    done
    false
}

# Whether the pattern would find a job's folder, which exists only while steps overlap.
plan_finds_jobs() {
    for file in $1; do [ -d "$file" ] && plan_holds_jobs "$file" && return 0; done
    above=$1 job=exitmark-tied-
    while [ "${above#.}" ]; do
        name=${above##*/} above=${above%/*}
        # Only a name with a wildcard, no dot, and the right start can match a job's folder.
        case $name in *.*) continue ;; *\**) ;; *) continue ;; esac
        case $job in ${name%%\**}*) ;; *) continue ;; esac
        for file in $above/; do plan_holds_jobs "$file" && return 0; done
    done
    false
}

# Whether the pattern leads through a symbolic link, or names a folder above the working folder.
plan_has_alias() {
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
