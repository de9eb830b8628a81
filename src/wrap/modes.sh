# shellcheck shell=sh
# Puts a terminal's settings back after data has been read from it. It goes before receive.sh, and so has no
# single quote or backslash. The helper uses it too.

# restore_modes MODES: gives the terminal the modes that `stty -g` has printed. Older versions of uutils'
# `stty` cannot read those, so the settings that we change are then taken from Linux's numbers.
restore_modes() {
    [ -z "$1" ] || stty "$1" 2>/dev/null || (
        IFS=:
        # shellcheck disable=SC2086
        set -- $1
        for flag in "$1 & 256,icrnl" "$1 & 1024,ixon" "$4 & 1,isig" "$4 & 2,icanon" "$4 & 8,echo"; do
            [ $((0x${flag%,*})) = 0 ] || stty "${flag#*,}"
        done
        stty time $((0x${10})) min $((0x${11}))
    )
}
