# Every function leaves $status as it found it.

# say FIELDS [AFTER]: prints one marker, in one write, to the terminal.
function __exitmark_say
    builtin printf "$__exitmark_open%s$__exitmark_stop$argv[2]" $argv[1] >&0
end

# report KIND STATUS: prints a marker with a status and the folder.
function __exitmark_report
    set -l dir (string escape --style=url -- $PWD)
    test (string length -- "$dir") -le 12288; or set dir
    __exitmark_say "$__exitmark_number;$argv[1];$argv[2];$dir"
end

function __exitmark_resume
    set -g __exitmark_code
    return $argv[1]
end

# add NUMBER INDEX TEXT: one piece of a long command. A missing piece spoils the count.
function __exitmark_add
    set -l last $status
    if test $argv[2] = 0
        set -g __exitmark_text ''
        set -g __exitmark_pieces $argv[1].0
    end
    if test "$__exitmark_pieces" = $argv[1].$argv[2]
        set -g __exitmark_text "$__exitmark_text$argv[3]"
        set -g __exitmark_pieces $argv[1].(math $argv[2] + 1)
    end
    return $last
end

# run SHELL NUMBER PIECES MODE TEXT: prepares the code that the typed line then evaluates.
function __exitmark_run
    set -l before $status
    set -g __exitmark_code
    test $argv[1] = $__exitmark_shell; or return $before
    if test $argv[3] = 0
        set -g __exitmark_text ''
    else if test "$__exitmark_pieces" != $argv[2].$argv[3]
        return $before
    end
    set -g __exitmark_text "$__exitmark_text$argv[5]"
    if test $argv[4] = s
        # fish has no subshells; a child fish is the nearest thing.
        set -g __exitmark_fish (status fish-path)
        set -g __exitmark_code '$__exitmark_fish --no-config -c $__exitmark_text'
    else
        set -g __exitmark_code "__exitmark_resume $before"\n"$__exitmark_text"
    end
    set -g __exitmark_number $argv[2]
    set -g __exitmark_status ''
    __exitmark_say "$argv[2];B" "$__exitmark_lf"
end

function __exitmark_end
    set -l last $status
    test -z "$__exitmark_status"; or return $last
    __exitmark_report E $last
    set -g __exitmark_status $last
    set -g __exitmark_code
    set -g __exitmark_text
    return $last
end

# fish drops the rest of the line when a job dies of SIGINT, and a further Ctrl-C can cut this short
# too. So the prompt calls it again, and so does a key: Ctrl-C at an empty prompt runs no hook.
function __exitmark_cut --on-event fish_postexec
    set -l last $status
    test -z "$__exitmark_status"; or return $last
    # Our line still runs: it has emitted the event itself, or its `read` took the key.
    test (status current-command) != begin; or return $last
    # A line that was cut short has not succeeded.
    test $last != 0; or set last 130
    __exitmark_resume $last
    __exitmark_end
end

# A line that starts with a space can be recalled until the next. To delete it, fish 3 would rewrite
# the whole history file.
function __exitmark_unlist --on-event fish_postexec
    string match -q '3.*' $version; and return 0
    test -z "$__exitmark_unwatched"; and string match -q -- '*__exitmark*' $argv[1]; or return 0
    builtin history delete --exact --case-sensitive -- $argv[1]
end

function __exitmark_prompt --on-event fish_prompt
    __exitmark_cut
    test -z "$__exitmark_announce" -o -z "$__exitmark_status"; or __exitmark_report P $__exitmark_status
end

# sync SHELL NUMBER [AFTERMATH]: answers, to show that everything typed before has been read.
function __exitmark_sync_
    set -l last $status
    if test $argv[1] = $__exitmark_shell
        test "$argv[3]" = stopped; and command kill -KILL (jobs --last --pid) 2>/dev/null
        __exitmark_say "$argv[2];S;?;"
    end
    return $last
end

set -e __exitmark_setup
for __exitmark_name in default insert
    bind --mode $__exitmark_name \x1e __exitmark_cut
end
set -g __exitmark_number $__exitmark_shell
set -g __exitmark_status 0
if test -n "$__exitmark_unwatched"
    function fish_prompt; end
    function fish_right_prompt; end
    function fish_title; end
    set -g fish_autosuggestion_enabled 0
    for __exitmark_name in PAGER GIT_PAGER MANPAGER SYSTEMD_PAGER GH_PAGER
        set -gx $__exitmark_name cat
    end
    set -gx AWS_PAGER ''
end
__exitmark_report R '?'
