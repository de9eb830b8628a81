# shellcheck shell=sh disable=SC2059,SC2086,SC2154
# Reads a long command or a command's input from the link, past the shell's line editor. data.rs gives the
# format. It prints the data, or nothing if any is missing. If $2 is `input`, it puts the data in a private
# file instead and prints the file's name, or fails with 2.
#
# Every dialect runs it by `/bin/sh -c`, out of reach of the user's functions and options. $1 is the printf
# format of the marker that asks for the data, and stderr leads to the link. The script has no single quote
# or backslash, so that every dialect quotes it alike.

exec 3>&2 2>/dev/null
PATH=$PATH:/usr/bin:/bin
export LC_ALL=C
# Once it has asked for the data it must take them all, or the prompt would.
trap "" INT QUIT XFSZ

# Echo is turned off, since it is slower than all the rest. So is line mode: if a terminal collects lines
# without echo, sshd fakes an echo, in packets that are too large for ssh. With the other three off too,
# Linux copies the input without looking at each byte.
modes=$([ -t 0 ] && stty -g) && stty -echo -isig -icanon -icrnl -ixon min 1 time 0
printf "$1" >&3 || printf "$1" >/dev/tty
# A terminal's reply to a query can arrive between two lines.
lines=$(sed -n -e "/#/!q" -e "s/^[^#]*#//" -e "y/~/ /" -e p)
restore_modes "$modes"

case $lines in *"_${#lines}#") ;; *) exit 1 ;; esac
set -f
IFS="#
"
[ "$2" = input ] || { printf %b $lines; exit; }
for folder in "${TMPDIR:-/tmp}" /tmp /dev/shm /var/tmp; do
    file=$(mktemp "$folder/exitmark-input.XXXXXXXX") && break
done || exit 2
# The shell unlinks the file as the command starts. This removes it if the shell goes before that.
(
    trap "" HUP
    while [ -e "$file" ] && kill -0 "$shell"; do sleep 1; done
    rm -f "$file"
) </dev/null >/dev/null 3>&- 7>&- 8>&- &
printf %b $lines >"$file" || { rm -f "$file"; exit 2; }
printf %s "$file"
