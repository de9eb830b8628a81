# shellcheck shell=sh disable=SC2154,SC2015
# The functions of the helper that file transfers use. src/files is the other end.
#
# A function prints a file's bytes to stdout, and its reply to stderr. The reply is a list of fields
# between NUL bytes, and starts with `ok`, `refused` or `failed`. If a tool fails, the function
# just exits, and the tool's message tells the cause.

files_reply() {
    printf '\0%s' "$@" '' >&2
}

# files_refuse KIND CAUSE
files_refuse() {
    files_reply refused "$@"
    exit
}

# Refuses `path`, which seems not to exist. That is also how it looks in a folder that may not be searched.
files_refuse_missing() {
    case $(ls -d "$path" 2>&1) in *': Permission denied') files_refuse permission-denied 'its folder may not be read' ;; esac
    files_refuse not-found "$1"
}

files_require_regular() {
    [ ! -d "$path" ] || files_refuse is-a-folder 'it is a folder'
    [ -f "$path" ] || files_refuse other 'it is not a regular file'
}

# files_call FUNCTION [ARGUMENT...]: sends the function's stdout after its reply.
files_call() {
    "$@"
}

# files_raw FUNCTION [ARGUMENT...]: sends the function's stdout straight to the link.
files_raw() {
    "$@" >&3
}

# files_tagged SEPARATOR FUNCTION [ARGUMENT...]: sends the function's stdout as the start of the reply, a
# megabyte at a time. The separator and the function's own reply follow when it has ended.
files_tagged() {
    echo "$1"
    shift
    "$@" | while pieces=$(copy_exactly 1048576 | encode) && [ -n "$pieces" ]; do
        for piece in $pieces; do say reply "$piece"; done
    done
}

# files_as USER_SCRIPT USER THIS_SCRIPT FUNCTION [ARGUMENT...]: runs the function as another user. It gets
# only pipes, since `sudo` would put a terminal of its own in between.
files_as() {
    switch=$1 user=$2 script="export LC_ALL=C;shell_pid=$shell_pid;$3"
    shift 3
    [ ! -t 0 ] || exec </dev/null
    /bin/sh -c "$switch" sh "$user" '' /bin/sh -c "$script" sh "$@" 3>&- | cat
}

files_checksum() {
    "$checksum_tool" | { read -r sum _ && echo "$sum"; }
}

# The `head` of BSD refuses a count of 0.
files_head() {
    [ "$1" = 0 ] || head -c "$1"
}

# files_truncate FILE SIZE: the second way is for older versions of uutils, which take only UTF-8 names.
files_truncate() {
    dd if=/dev/null of="$1" bs=1 seek="$2" 2>/dev/null || truncate -s "$2" /dev/stdout 1<>"$1"
}

# files_begin PATH [NAME]: sets `checksum_tool` and `path`. If PATH is a folder, NAME is added to it. The path
# becomes absolute, since the shell may change its folder before the next request.
files_begin() {
    for checksum_tool in cksum md5sum md5 ''; do
        [ -n "$checksum_tool" ] || files_refuse other 'its machine has neither cksum nor md5sum'
        ! command -v "$checksum_tool" >/dev/null || break
    done
    path=$1 first=${1%%/*}
    case $first in
    *[!~A-Za-z0-9._-]*) ;;
    \~ | \~[A-Za-z_]*)
        eval "home=$first"
        [ "$home" != \~ ] || files_refuse not-found 'the shell has no HOME'
        path=$home${path#"$first"}
        ;;
    esac
    case $path in /*) ;; *) path=$PWD/$path ;; esac
    [ -z "${2-}" ] || [ ! -d "$path" ] || path=${path%/}/$2
    if [ -h "$path" ]; then
        # The dot keeps line feeds at the end of the name.
        path=$(readlink -f "$path" && echo .) || files_refuse not-found 'it is a link that leads nowhere'
        path=${path%?.}
    fi
}

# files_open PATH COUNT: starts a download. It replies with the facts of the file, and prints its first bytes.
files_open() {
    files_begin "$1"
    [ -e "$path" ] || files_refuse_missing 'it does not exist'
    files_require_regular
    [ -r "$path" ] || files_refuse permission-denied 'it may not be read'
    size=$(wc -c <"$path") && listing=$(ls -ldn "$path") || exit
    [ "$size" -gt "$2" ] || set -- "$1" $((size))
    files_reply ok "$checksum_tool" "$path" $((size)) "${listing%% *}" "$(files_head "$2" <"$path" | files_checksum)"
    files_head "$2" <"$path"
}

# files_probe FUNCTION [ARGUMENT...]: first writes all 256 byte values to the link, to show whether it carries
# them. They go downwards, so that an XON follows the XOFF.
files_probe() {
    digits='7 6 5 4 3 2 1 0' values=''
    for high in 3 2 1 0; do for middle in $digits; do for low in $digits; do
        values="$values\\$high$middle$low"
    done; done; done
    # shellcheck disable=SC2059
    printf "$values" >&3
    "$@"
}

# files_read PATH OFFSET COUNT: replies with the checksum of a piece, and then prints the piece.
files_read() {
    files_begin "$1"
    files_reply ok "$(tail -c "+$(($2 + 1))" <"$path" 2>/dev/null | head -c "$3" | files_checksum)"
    tail -c "+$(($2 + 1))" <"$path" 2>/dev/null | head -c "$3"
}

# files_read_blocks PATH FIRST COUNT: does the same faster, for blocks of 64 KiB and with `files_raw`.
files_read_blocks() {
    files_begin "$1"
    set -- bs=65536 skip="$2" count="$3"
    # Without this flag, some versions of uutils' `dd` drop the end of a block that they print.
    ! dd iflag=fullblock count=0 </dev/null 2>/dev/null || set -- "$@" iflag=fullblock
    files_reply ok "$(dd "$@" <"$path" 2>/dev/null | files_checksum)" &
    dd "$@" <"$path" 2>/dev/null
    wait
}

# files_verify PATH SIZE: replies with the checksum of the file's first SIZE bytes.
files_verify() {
    files_begin "$1"
    # Reading the file itself is several times faster than a pipe, but right only if it has not grown.
    sum=$(files_checksum <"$path") && [ $(($(wc -c <"$path"))) = "$2" ] || sum=$(head -c "$2" <"$path" | files_checksum)
    files_reply ok "$sum"
}

# files_open_folder PATH: starts the download of a folder.
files_open_folder() {
    files_begin "$1"
    [ -e "$path" ] || files_refuse_missing 'it does not exist'
    [ -d "$path" ] || files_refuse not-a-folder 'it is not a folder'
    [ -e /dev/fd/2 ] || files_refuse other 'its machine has no /dev/fd'
    files_reply ok "$checksum_tool" "$path"
}

# files_read_folder PATH: prints a tar archive of the folder, and replies with its checksum. `tee` can only
# open a pipe that is the user's own, hence the `cat`. COPYFILE_DISABLE keeps macOS from adding `._` files.
files_read_folder() {
    files_begin "$1"
    {
        files_reply ok "$(
            { TAR_OPTIONS='' COPYFILE_DISABLE=1 tar -cf - -C "$path" . || files_reply failed; } |
                tee /dev/fd/2 2>&4 | files_checksum
        )"
    } 4>&1 | cat
}

# Creates a private file in the folder `staging`, and sets `staged` to its path.
files_create_staged() {
    staged=$(mktemp "$staging/.exitmark-XXXXXXXX")
}

# Removes what an upload has made for itself. A folder in the unpacked tree may be read-only.
files_clean_up() {
    rm -rf "$staged" "$copy" 2>/dev/null || { find "$copy" -type d -exec chmod u+rwx {} \; && rm -rf "$copy"; }
}

# files_begin_upload PATH NAME file|folder: checks the target, and creates the file that receives the upload.
# That file goes beside the target, or elsewhere if only the target itself can be written to.
files_begin_upload() {
    files_begin "$1" "$2"
    staged='' copy='' kind=$3
    trap files_clean_up EXIT
    trap exit HUP TERM PIPE
    trap '' XFSZ
    [ "$kind" = file ] || [ -e "$path" ] || path=${path%/}
    staging=${path%/*}
    if [ ! -e "$path" ]; then
        [ -d "$staging/" ] || files_refuse_missing 'its folder does not exist'
        [ -w "$staging/" ] || files_refuse permission-denied 'its folder is read-only'
        files_create_staged || exit
        return
    elif [ "$kind" = file ]; then
        files_require_regular
        [ -w "$path" ] || files_refuse permission-denied 'it is read-only'
    else
        [ -d "$path" ] || files_refuse not-a-folder 'it is not a folder'
        staging=$path
    fi
    for staging in "$staging" "${TMPDIR:-/tmp}" /tmp /var/tmp /dev/shm "${HOME-}"; do
        files_create_staged 2>/dev/null && return
    done
    files_refuse permission-denied 'no folder can hold the new content until it is verified'
}

# files_prepare PATH NAME file|folder: starts an upload that may take more than one request.
files_prepare() {
    files_begin_upload "$@"
    files_reply ok "$checksum_tool" "$path" "$staging"
}

# files_is_tight KIB: says whether an upload of this size may not fit on the disk twice.
files_is_tight() {
    [ "$1" -gt 16 ] && df -Pk "$staged" | { read -r _ && read -r _ _ _ free _ && [ "$free" -lt $((3 * $1)) ]; }
}

# files_receive PATH NAME file|folder MODE ID PARTIAL first|later KIB: takes an upload from standard input.
#
# The input ends with a trailer of 128 bytes: the ID, `end` or `pause`, the size so far, and the checksums.
# Without one, the upload was cut off. The bytes go to a file that has no name, so that nothing is left
# however this process ends. Only a pause gives them a name, PARTIAL, to which a later request appends.
# Such a file must be copied to get a name, so it keeps its name if the expected size, KIB, is a tight fit.
files_receive() {
    files_begin_upload "$1" "$2" "$3"
    mode=$4 id=$5 partial=$6
    if [ "$7" = later ]; then
        # shellcheck disable=SC3067
        [ -f "$partial" ] && [ -O "$partial" ] || files_refuse changed 'its unfinished copy has been removed'
        rm "$staged"
        staged=$partial
    fi
    # Each descriptor has its own position, so each serves for one pass over the file.
    # shellcheck disable=SC2094
    exec 4>>"$staged" 5<"$staged" 6<"$staged" 7<"$staged" 8<"$staged"
    [ "$7" = later ] || files_is_tight "$8" 2>/dev/null || { rm "$staged" && staged=''; }
    cat >&4 || exit
    # shellcheck disable=SC2046
    set -- $(tail -c 128 <&5 | tr -cd 'a-z0-9 ') '' '' '' '' ''
    size=$3
    case $1/$2 in
    "$id/pause") files_pause; return ;;
    # Where the trailer can be cut off the file, the checksum needs no pipe, which is several times faster.
    "$id/end") sum=$(if files_truncate /dev/fd/4 "$size" 2>/dev/null; then files_checksum; else files_head "$size" | files_checksum; fi <&6) ;;
    *) sum='' ;;
    esac
    case $sum in '') false ;; "$4" | "$5") ;; *) false ;; esac ||
        files_refuse damaged 'what arrived differs from what was sent'
    # From here on, stopping half way would do more harm than finishing.
    trap '' HUP INT QUIT TERM PIPE
    if [ "$kind" = folder ]; then
        files_unpack
    elif [ -e "$path" ]; then
        files_replace 2>/dev/null || files_overwrite
    else
        # `printf` reads the mask as octal even where the shell's arithmetic would not.
        mode=$(printf %o $((mode & ~$(printf %d "0$(umask)"))))
        files_name_staged && chmod "$mode" "$staged" && mv -f "$staged" "$path"
    fi && files_reply ok end
}

# Makes sure that `staged` names a file with the bytes that have arrived, and without the trailer.
files_name_staged() {
    [ -n "$staged" ] || { files_create_staged && cat <&7 >"$staged"; } && files_truncate "$staged" "$size"
}

# Keeps the bytes for the next request. A process in the background removes them if the shell ends first.
files_pause() {
    files_name_staged || exit
    if [ "$staged" != "$partial" ]; then
        mv -f "$staged" "$partial" || exit
        trap '' HUP INT QUIT TERM
        (
            # `kill` may not ask about another user's shell.
            while [ -e "$partial" ] && { kill -0 "$shell_pid" || [ -d "/proc/$shell_pid" ] || ps -p "$shell_pid"; }; do
                sleep 1
            done
            rm -f "$partial"
        ) </dev/null >/dev/null 2>&1 3>&- 4>&- 5<&- 6<&- 7<&- 8<&- &
    fi
    staged=''
    files_reply ok pause
}

# files_discard PARTIAL: removes what a paused upload has kept.
files_discard() {
    rm -f "$1"
}

# Prints a file's permissions, its number of links, its owner and its group.
files_describe() {
    # shellcheck disable=SC2012
    ls -ldn "$1" | { read -r permissions links owner group _ && echo "$permissions $links $owner $group"; }
}

# Replaces the old file in one step, by renaming a copy. It fails if that would lose anything: another name
# of the file, its owner, an attribute or a mount. Only some `cp` can copy the attributes. A running program
# cannot be written to, so for that a plain copy has to do.
files_replace() {
    copy=$(mktemp "${path%/*}/.exitmark-XXXXXXXX") && printf x >"$copy" || return
    files_copy_attributes "$copy" || { ! true 1<>"$path" && cp -p "$path" "$copy"; } || return
    [ "$(files_describe "$path")" = "$(files_describe "$copy")" ] || return
    # If the attributes came without a change to the content, a staged file that has a name needs no copy.
    if [ -n "$staged" ] && [ -s "$copy" ] && files_copy_attributes "$staged"; then
        files_truncate "$staged" "$size" && mv -f "$staged" "$path"
    else
        cat <&7 >"$copy" && files_truncate "$copy" "$size" && mv -f "$copy" "$path"
    fi
}

files_copy_attributes() {
    cp --attributes-only --preserve=mode,ownership,xattr "$path" "$1"
}

# Writes the new content into the old file. The file grows first, so that a full disk leaves it as it was.
files_overwrite() {
    rm -f "$copy"
    true 1<>"$path" && old_size=$(($(wc -c <"$path"))) || return
    if [ "$size" -gt "$old_size" ] && ! head -c $((size - old_size)) /dev/zero >>"$path"; then
        files_truncate "$path" "$old_size"
        return 1
    fi
    files_head "$size" <&8 1<>"$path" && files_truncate "$path" "$size"
}

# Unpacks the archive in a private folder, and only then touches the target. Letting go of the archive
# frees as much space as the old files can need to grow.
files_unpack() {
    copy=$(mktemp -d "$staging/.exitmark-XXXXXXXX") && mkdir "$copy/tree" || return
    files_head "$size" <&7 | TAR_OPTIONS='' tar -xpof - -C "$copy/tree" || return
    exec 4>&- 5<&- 6<&- 7<&- 8<&-
    rm -f "$staged"
    cp_version=$(cp --version 2>/dev/null)
    files_merge check "$copy/tree" "$path" && files_merge apply "$copy/tree" "$path"
}

files_type() {
    if [ -h "$1" ]; then type='link'
    elif [ -d "$1" ]; then type=folder
    elif [ -f "$1" ]; then type='file'
    elif [ -e "$1" ]; then type=other
    else type=missing
    fi
}

# files_overwrite_many FROM TO: writes a folder's files into the old ones with one process for many files,
# where `files_merge` takes two for each. Only GNU's `cp` is known to keep all else about an old file. What
# is not done here stays in FROM.
files_overwrite_many() {
    case $cp_version in *GNU*) from=$1 to=$2 ;; *) return 0 ;; esac
    set --
    for entry in "$from"/* ''; do
        old=$to/${entry##*/}
        # shellcheck disable=SC3067
        if [ -f "$entry" ] && [ ! -h "$entry" ] && [ -O "$old" ] && [ -w "$old" ]; then set -- "$@" "$entry"; fi
        case $#/$entry in
        0/*) ;;
        256/* | "$#/") cp --preserve=timestamps "$@" "$to/" 2>/dev/null && rm -f "$@"; set -- ;;
        esac
    done
}

# files_merge check|apply FROM TO: moves what is new into place, and writes into the files that exist. The
# check changes nothing in TO, and refuses whatever would make the other pass stop half way.
files_merge() {
    files_type "$2"
    new_type=$type
    files_type "$3"
    case $1/$new_type/$type in
    */missing/*) ;;
    check/*/missing | check/link/link) [ -w "${3%/*}/" ] || files_refuse permission-denied "${3%/*} is read-only" ;;
    apply/link/link) rm "$3" && mv "$2" "$3" ;;
    apply/*/missing)
        # Moving a folder changes its entry `..`, which needs the right to write to it.
        if [ "$new_type" != folder ] || [ -w "$2" ]; then mv "$2" "$3"
        else chmod u+w "$2" && mv "$2" "$3" && chmod u-w "$3"
        fi
        ;;
    */folder/folder)
        [ -w "$2" ] || chmod u+w "$2"
        [ "$1" = check ] || files_overwrite_many "$2" "$3"
        for entry in "$2"/* "$2"/.[!.]* "$2"/..?*; do
            files_merge "$1" "$entry" "${3%/}/${entry##*/}" || return
        done
        ;;
    check/file/file) [ -w "$3" ] || cmp -s "$2" "$3" || files_refuse permission-denied "$3 is read-only" ;;
    apply/file/file)
        [ -w "$3" ] || return 0
        # A running program cannot be written to, but it can be replaced.
        if true 2>/dev/null >>"$3"; then cat "$2" >"$3" && { touch -r "$2" "$3" 2>/dev/null || true; }
        else mv -f "$2" "$3"
        fi
        ;;
    */*/folder) files_refuse is-a-folder "$3 is a folder" ;;
    */folder/*) files_refuse not-a-folder "$3 is not a folder" ;;
    *) files_refuse other "$3 is another kind of file" ;;
    esac
}
