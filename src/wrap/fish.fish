# The wrapper for fish 3 and 4. The session loads it once, and then types a short line for each command.
# That line calls `run`, which prepares the command's code. It evaluates the code, and calls `end`, which
# prints the status. Event handlers report the end of a line that fish has dropped.
#
# docs/dialects.md says what each function must do, and lists the variables that all dialects share.
#
# Its own variables, each after __exitmark_:
#   fish     the path of this fish, for a subshell
#   dropped  the status of a line that has ended short of `end`, perhaps by `exit`
#   name     a loop's variable

# say FIELDS [AFTER]: prints a marker.
function __exitmark_say
    builtin printf "$__exitmark_open%s$__exitmark_stop$argv[2]" $argv[1] >&0
end

# report KIND STATUS: prints a marker with a status and the folder.
function __exitmark_report
    set -l dir (string escape --style=url -- $PWD)
    test (string length -- "$dir") -le 12288; or set dir
    __exitmark_say "$__exitmark_number;$argv[1];$argv[2];$dir"
end

# Prints the begin marker and clears `code`. It runs as the last argument of `eval`, so that no variable
# holds the command while it runs. The marker must come no sooner, since fish 3 aborts if a Ctrl-C arrives
# while it expands the quoted `eval`.
function __exitmark_spent
    set -l last $status
    set -q __exitmark_code[1]; and __exitmark_say "$__exitmark_number;B" "$__exitmark_lf"
    set -g __exitmark_code
    return $last
end

# Follows the command's text, and notes that no interrupt has cut it short.
function __exitmark_keep
    set -l last $status
    set -g __exitmark_cut
    return $last
end

# resume STATUS: sets $status.
function __exitmark_resume
    return $argv[1]
end

# add NUMBER INDEX TEXT: stores one piece of a command that is too long for one line.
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

# take NUMBER RECEIPT KIND: reads a long command or a command's input through receive.sh.
function __exitmark_take
    set -l last $status
    set -g __exitmark_text (/bin/sh -c $__exitmark_receiver sh "$__exitmark_open$argv[1];S;?;$__exitmark_stop" $argv[3] 2>&0 | string collect -N)
    set -l failed $pipestatus[1]
    set -g __exitmark_pieces
    test $failed/$argv[3] != 0/text; or set -g __exitmark_pieces $argv[1].taken
    # A cancelled command's input may still be there.
    test $argv[3] != input; or test -z "$__exitmark_input"; or __exitmark_unlink
    test $argv[3] != input; or set -g __exitmark_input $__exitmark_text
    __exitmark_say "$argv[2];S;$failed;"
    return $last
end

# Removes the file that holds a command's input.
function __exitmark_unlink
    set -l last $status
    # Ctrl-C may end `rm`, and the end of the command then tries again.
    /bin/sh -c 'command -p rm -f -- "$1"' sh $__exitmark_input; and set -g __exitmark_input
    return $last
end

# run SHELL NUMBER PIECES MODE TEXT: prepares a command's code. It leaves the code empty if the line was
# meant for another shell, or if a piece is missing.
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
        # fish has no subshells; a child fish is the nearest thing. In fish 3, a syntax error
        # directly under `-c` gives 0. The text goes in the environment, since `ps` would show
        # an argument to every user, with the values of the command's variables.
        set -g __exitmark_fish (status fish-path)
        set -g __exitmark_code "__exitmark_text=\$__exitmark_text \$__exitmark_fish --no-config -c 'eval \$__exitmark_text (set -e __exitmark_text)'"
    else
        set -g __exitmark_code $__exitmark_text
        # An interrupt can end just the `eval`, with status 0. Only a line after the text can tell that from
        # success.
        if contains -- $argv[4] n r; and not string match -q '*return*' -- $__exitmark_text
            set -g __exitmark_code $__exitmark_text\n__exitmark_keep
            set -g __exitmark_cut cut
        end
        set -g __exitmark_text
    end
    test -z "$__exitmark_input"; or set -g __exitmark_code "__exitmark_unlink; $__exitmark_code"
    set -g __exitmark_before $before
    set -g __exitmark_number $argv[2]
    set -g __exitmark_status ''
    return $before
end

# Prints the end marker, unless that has been done.
function __exitmark_end
    set -l last $status
    test -z "$__exitmark_status"; or return $last
    test "$__exitmark_cut$last" != cut0; or set last 130
    __exitmark_close_streams
    __exitmark_report E $last
    set -g __exitmark_status $last
    test -z "$__exitmark_input"; or __exitmark_unlink
    set -g __exitmark_dropped
    set -g __exitmark_cut
    set -g __exitmark_code
    set -g __exitmark_text
    return $last
end

# Reports the end of a line that fish has dropped, as it does when a job dies of SIGINT. A further Ctrl-C
# can cut this function short too. So the prompt calls it again, and so does a key that we bind, because
# Ctrl-C at an empty prompt runs no hook.
function __exitmark_cut --on-event fish_postexec
    set -l last $status
    test -z "$__exitmark_status"; or return $last
    # Our line may still be running, if the command has emitted the event itself or its `read` took the key.
    string match -qv "*begin'" -- (status current-command); or return $last
    # Only what comes next tells `exit` from an interrupt.
    if test $last != 130 -a (count $argv) != 0
        set -g __exitmark_dropped $last
        # Either way the command's output ends here, before fish resets its terminal.
        __exitmark_say "$__exitmark_number;X;$last;"
        return $last
    end
    # A line that was cut short has neither succeeded nor kept the last command's status.
    contains -- $last 0 $__exitmark_before; and set last 130
    __exitmark_resume $last
    __exitmark_end
end

# Reports the status of an `exit`.
function __exitmark_exit --on-event fish_exit
    test -n "$__exitmark_dropped"; and __exitmark_say "$__exitmark_number;X;$__exitmark_dropped;sure"
end

# Removes our line from a watched shell's history. Though it starts with a space, it could be recalled until
# the next line.
function __exitmark_filter_history --on-event fish_postexec
    test -z "$__exitmark_unwatched"; and string match -q -- '*__exitmark*' $argv[1]; or return 0
    builtin history delete --exact --case-sensitive -- $argv[1]
end

# The prompt hook.
function __exitmark_prompt --on-event fish_prompt
    __exitmark_cut
    test -z "$__exitmark_announce" -o -z "$__exitmark_status"; or __exitmark_report P $__exitmark_status
    # The running command may have emitted this event itself.
    test -z "$__exitmark_status"; or __exitmark_drop_keys
end

# sync_ SHELL NUMBER [AFTERMATH]: answers the session, which then knows that every earlier line has been
# read.
function __exitmark_sync_
    set -l last $status
    if test $argv[1] = $__exitmark_shell
        test "$argv[3]" = stopped; and command kill -KILL (jobs --last --pid) 2>/dev/null
        __exitmark_say "$argv[2];S;?;"
    end
    return $last
end

# close NUMBER: prepares the shell for the hang-up that follows.
function __exitmark_close
    __exitmark_say "$argv[1];S;?;"
    # Where the script can list the jobs, it decides which of them get SIGHUP.
    test -e /proc/$fish_pid/stat; and while disown 2>/dev/null; end
    /bin/sh -c $__exitmark_closer
    __exitmark_say "$argv[1];S;0;"
end

# The rest sets the shell up, and prints the ready marker.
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
end
for __exitmark_name in (string split -n ' ' -- $__exitmark_exports)
    set -gx (string split -m 1 = -- $__exitmark_name)
end
if test -x /bin/sh; and command -q sed
    __exitmark_report R 0
else
    __exitmark_report R '?'
end
