# shellcheck shell=sh disable=SC2016,SC2034,SC2059,SC2154,SC3045
# Adapts bash.sh or posix.sh to a checked link, which may lose or damage bytes. It prints each marker
# several times with a checksum, and runs the lines that fetch.sh has read. checked.rs gives the formats.
#
# Its own variables, each after __exitmark_:
#   hide show   a marker's two ends, as escapes for printf
#   line        the line that was fetched
#   fetched     its number, by which none runs twice
#   held        the status before it, and then its own
#   sum rest    a checksum, and the text that is yet to enter it
#   letters     the characters that count in one
#   stored      how many pieces of a command's input have been stored
#   gap         until that is all of them, an ending that spoils the name of the input's file
#   short       a marker without its detail, after its checksum

__exitmark_letters=' !"#$%&'\''()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\]^_`abcdefghijklmnopqrstuvwxyz{|}~'

# checksum TEXT: sets `sum` to the checksum of the text.
__exitmark_checksum() {
    __exitmark_sum=1 __exitmark_rest=$1
    while \command test "$__exitmark_rest"; do
        \set -- "${__exitmark_letters%%"${__exitmark_rest%"${__exitmark_rest#?}"}"*}"
        __exitmark_rest=${__exitmark_rest#?}
        # Only ASCII counts, since what makes one character beyond it depends on the locale.
        case ${#1} in 95) ;; *) __exitmark_sum=$(((__exitmark_sum * 97 + ${#1}) % 16777213)) ;; esac
    done
}

# say FIELDS: prints two whole copies of a marker and two without the folder, between the fences.
__exitmark_say() {
    case $1 in *\;B) __exitmark_short=$1 ;; *) __exitmark_short="${1%;*};" ;; esac
    __exitmark_checksum "$__exitmark_short"
    __exitmark_short="$__exitmark_sum;$__exitmark_short"
    __exitmark_checksum "$1"
    \set -- "$__exitmark_sum;$1" "$__exitmark_short"
    \set -- "$__exitmark_hide"'\n%s\n\n%s\n\n%s\n\n%s\n'"$__exitmark_show" "$1" "$1" "$2" "$2"
    \command printf "$@" 1>&"$__exitmark_out" || \command printf "$@" >/dev/tty || \:
} 2>/dev/null

# store INDEX COUNT TEXT: adds one of COUNT pieces to the next command's input. A piece can be lost, since
# the Ctrl-C that resets a slow link may cut this function short. Unless all are stored, the command's
# redirection fails.
__exitmark_store() {
    case $1 in 0) __exitmark_gap=/is-incomplete __exitmark_stored=0 ;; "$__exitmark_stored") ;; *) \return 0 ;; esac
    case $1/$__exitmark_input in 0/?*) __exitmark_unlink ;; esac
    case $1 in 0) __exitmark_input=$(\command -p mktemp "${TMPDIR:-/tmp}/exitmark-input.XXXXXXXX") ;; esac
    \command printf %b "$3" >>"$__exitmark_input" || { __exitmark_unlink; __exitmark_input=; \return 0; }
    __exitmark_stored=$(($1 + 1))
    case $__exitmark_stored in "$2") __exitmark_gap='' ;; esac
}

# Reads a line in frames, and sets `line` to its code unless it has run already. A damaged call may have
# changed $?, so the last command's status is used.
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

# Restores $?, and defines the alias again in case a command has removed it. Only an alias can be called by
# one word and still evaluate code at top level.
__exitmark_hand_back() {
    __exitmark_line=''
    \alias __exitmark_='{ __exitmark_accept; } 2>/dev/null; \eval "$__exitmark_line"; { __exitmark_hand_back && \:; } 2>/dev/null'
    \return "$__exitmark_held"
}

# A damaged call still has one of its halves intact, by which bash keeps it out of the history.
case ${BASH_VERSION-} in ?*) \command printf -v HISTIGNORE %s "${HISTIGNORE-}: __exi*:*tmark_" 2>/dev/null || \: ;; esac
__exitmark_fetched='' __exitmark_held=0 __exitmark_stored=0 __exitmark_gap=''
__exitmark_hand_back
__exitmark_say "$__exitmark_shell;R;1;$__exitmark_dir"
