# shellcheck shell=sh disable=SC2016,SC2086,SC2288
# Reads one line in frames from a checked link, acknowledges each frame, and prints the line. checked.rs
# gives the format. It runs in a subshell.
#
# This code is itself typed unchecked and as one line. So it is as short as it can be, and each line here
# ends as if the next one followed on it.
#
#   __t  the text so far     __n  the last frame's index    __a  the answer to it
#   __r  the frame's rest    __p  its bytes, as escapes     __h  its remainder
#   __i  its index           __b  a byte's bits, behind a 1 __x  the letters before one
__exitmark_fetch() {
    \set +eux;
    LC_ALL=C __t='' __n='' __a=ready;
    while \command printf =%s= $__a $__a >&0 || \command printf =%s= $__a $__a >/dev/tty;
        case $__n in z) \command printf %b "$__t"; \return ;; esac;
        \command read -r __r;
    do
        __a=${__r#"${__r%??????}"} __i=${__r%"${__r#?}"} __p='' __h=1 __b=1;
        while \[ "$__r" ]; do
            __x=abcdefghijklmnop;
            __x=${__x%%"${__r%"${__r#?}"}"*} __r=${__r#?};
            __h=$(((__h*16+${#__x})%16777213)) __b=$((__b*16+${#__x}));
            case $__b in ???*) __p=$__p\\0$((__b/64%4))$((__b/8%8))$((__b%8)) __b=1 ;; esac;
        done;
        __p=${__p#?????};
        __p=${__p%???????????????};
        case $__h/$__i/$__p in
        7463/?/) __n=z ;;
        7463/"$__n"/*) ;;
        7463/*) __n=$__i __t=$__t$__p ;;
        *) __a= ;;
        esac;
    done;
};
\alias __exitmark_='\eval "$(__exitmark_fetch)"'
