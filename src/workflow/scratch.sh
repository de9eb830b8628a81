# shellcheck shell=sh
# Makes and removes a workflow's scratch folder on the shell's machine. It is given to `/bin/sh -c`
# with the arguments TASK NAME [FOLDER].
#
# The script has no single quote or backslash, so that every dialect quotes it alike. It never
# fails, because that would end a shell under `set -e`.

# A step may have changed PATH.
PATH=$PATH:/usr/bin:/bin

# Brackets set the answer apart from traces and from what background jobs print.
answer() { printf "[%s[%s]%s]" "$name" "$1" "$name"; }

# A folder without write permission keeps its files.
remove() { rm -rf "$folder" 2>/dev/null || { chmod -R u+rwx "$folder"; rm -rf "$folder"; }; }

# Runs in the background, and removes the folder if the shell ends first. Unlike an exit trap, this
# replaces no trap of the user's, and it works when the shell is killed.
watch() {
    # Redirecting the call instead would keep copies open, and PowerShell waits for those.
    exec </dev/null >/dev/null 2>&1
    trap "remove; exit" HUP
    while [ -d "$folder" ] && kill -0 "$PPID"; do sleep 1; done
    remove
}

name=$2 folder=$3
case $1 in
# The path is sent in hexadecimal, because a secret within it would be masked in plain output.
locate) cd "${TMPDIR:-/tmp}" && answer "$(printf %s "$PWD" | od -An -v -tx1)" ;;
make) mkdir -m 700 "$folder" && cd / && { watch & } ;;
remove) remove && answer removed ;;
esac
exit 0
