# shellcheck shell=sh disable=SC2016,SC2034,SC2059,SC2154,SC3045
# Follows bash.sh or posix.sh on a checked link. checked.rs gives the formats.
#
# Its own variables, each after __exitmark_:
#   hide show   a marker's two ends, as escapes for printf
#   line        the line that was fetched
#   fetched     its number, by which none runs twice
#   held        the status before it, and then its own
#   sum rest    a checksum, and the text that is yet to enter it
#   letters     the characters that count in one
#   short       a marker without its detail, after its checksum

__exitmark_letters=' !"#$%&'\''()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\]^_`abcdefghijklmnopqrstuvwxyz{|}~'

__exitmark_add_up() {
    __exitmark_sum=1 __exitmark_rest=$1
    while \command test "$__exitmark_rest"; do
        \set -- "${__exitmark_letters%%"${__exitmark_rest%"${__exitmark_rest#?}"}"*}"
        __exitmark_rest=${__exitmark_rest#?}
        # What one character is, beyond ASCII, depends on the locale.
        case ${#1} in 95) ;; *) __exitmark_sum=$(((__exitmark_sum * 97 + ${#1}) % 16777213)) ;; esac
    done
}

__exitmark_say() {
    case $1 in *\;B) __exitmark_short=$1 ;; *) __exitmark_short="${1%;*};" ;; esac
    __exitmark_add_up "$__exitmark_short"
    __exitmark_short="$__exitmark_sum;$__exitmark_short"
    __exitmark_add_up "$1"
    \set -- "$__exitmark_sum;$1" "$__exitmark_short"
    \set -- "$__exitmark_hide"'\n%s\n\n%s\n\n%s\n\n%s\n'"$__exitmark_show" "$1" "$1" "$2" "$2"
    \command printf "$@" 1>&"$__exitmark_out" || \command printf "$@" >/dev/tty || \:
} 2>/dev/null

# store INDEX TEXT: adds a piece to the next command's input. After a fault, its redirection fails.
__exitmark_store() {
    case $1/$__exitmark_input in 0/?*) __exitmark_unlink ;; esac
    case $1 in 0) __exitmark_input=$(\command -p mktemp "${TMPDIR:-/tmp}/exitmark-input.XXXXXXXX") ;; esac
    \command printf %b "$2" >>"$__exitmark_input" || { __exitmark_unlink; __exitmark_input=; }
}

# A damaged call has changed $?, so the last command's status counts.
__exitmark_accept() {
    __exitmark_held=${__exitmark_status:-$?}
    __exitmark_line=$(__exitmark_fetch) || __exitmark_line=
    case ${__exitmark_line%%;*} in
    '' | "$__exitmark_fetched") __exitmark_line='' ;;
    *)
        __exitmark_fetched=${__exitmark_line%%;*}
        # A status that `eval` itself gave would trip errexit.
        __exitmark_line="{ __exitmark_hand_back && \\:; } 2>/dev/null;${__exitmark_line#*;}; { __exitmark_held=\$?; } 2>/dev/null"
        ;;
    esac
}

# Only an alias can evaluate at top level, and be called by one word. A command may have removed it.
__exitmark_hand_back() {
    __exitmark_line=''
    \alias __exitmark_='{ __exitmark_accept; } 2>/dev/null; \eval "$__exitmark_line"; { __exitmark_hand_back && \:; } 2>/dev/null'
    \return "$__exitmark_held"
}

# A damaged call keeps one of its halves, by which bash's history drops it.
case ${BASH_VERSION-} in ?*) \command printf -v HISTIGNORE %s "${HISTIGNORE-}: __exi*:*tmark_" 2>/dev/null || \: ;; esac
__exitmark_fetched='' __exitmark_held=0
__exitmark_hand_back
__exitmark_say "$__exitmark_shell;R;1;$__exitmark_dir"
