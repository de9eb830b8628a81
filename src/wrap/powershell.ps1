# The wrapper for PowerShell 7. The session loads it once, and then types a line for each command, with the
# text percent-encoded. That line calls `run`, which prints the begin marker and prepares a script block. It
# runs the block, and calls `end`, which prints the status.
#
# docs/dialects.md says what each function must do, and lists the variables that all dialects share.
#
# Its own variables, each after __exitmark_:
#   body guarded   the command as a script block, and the block that runs it
#   ok             its last $?, if it got that far
#   last           the text of its last statement
#   native error   $LASTEXITCODE and the newest error before it
#   reported       its end marker has been printed
#   users_prompt   the prompt function that ours replaced
#   prompting      set while ours runs

# Prints a marker.
function global:__exitmark_say($fields, $after = '') {
    [Console]::Out.Write([regex]::Unescape("$__exitmark_open") + $fields + [regex]::Unescape("$__exitmark_stop$after"))
}

# Prints a marker with a status and the current folder.
function global:__exitmark_report($kind, $status) {
    $dir = [uri]::EscapeDataString($ExecutionContext.SessionState.Path.CurrentFileSystemLocation.ProviderPath)
    if ($dir.Length -gt 12288) { $dir = '' }
    __exitmark_say "$__exitmark_number;$kind;$status;$dir"
}

# Stores one piece of a command that is too long for one line.
function global:__exitmark_add($number, $index, $text) {
    if ($index -eq 0) { $global:__exitmark_text = ''; $global:__exitmark_pieces = "$number.0" }
    if ($__exitmark_pieces -ne "$number.$index") { return }
    $global:__exitmark_text += $text
    $global:__exitmark_pieces = "$number.$($index + 1)"
}

# Sets $? to false, and prints and records nothing.
function global:__exitmark_fail {
    [CmdletBinding()] param()
    $PSCmdlet.WriteError([Management.Automation.ErrorRecord]::new([Exception]::new(), '', 0, $null))
}

# Prepares a command's script block and prints its begin marker. The block stays empty if the line was meant
# for another shell, or if a piece is missing.
function global:__exitmark_run($shell, $number, $pieces, $mode, $text) {
    $global:__exitmark_code = {}
    if ($shell -ne $__exitmark_shell) { return }
    if ($pieces -ne 0) {
        if ($__exitmark_pieces -ne "$number.$pieces") { return }
        $text = $__exitmark_text + $text
    }
    $text = [uri]::UnescapeDataString($text)
    $global:__exitmark_text = $text
    # PowerShell has no subshells; a child is the nearest thing. The text goes in the environment, since
    # `ps` would show an argument to every user, with the values of the command's variables.
    if ($mode -eq 's') {
        $env:__exitmark_text = $text
        $text = '& ([Environment]::ProcessPath) -NoProfile -Command ' +
            "'`$__exitmark_text, `$env:__exitmark_text = `$env:__exitmark_text, `$null; Invoke-Expression `$__exitmark_text'"
    }
    $faults = $null
    $tree = [Management.Automation.Language.Parser]::ParseInput($text, [ref]$null, [ref]$faults)
    $global:__exitmark_ok = $null
    $global:__exitmark_last = if ($tree.EndBlock.Statements) { $tree.EndBlock.Statements[-1].Extent.Text }
    if ($faults) {
        $global:__exitmark_text = "ParserError: $($faults -join "`n")"
        $global:__exitmark_body = { $Host.UI.WriteErrorLine($__exitmark_text); $global:__exitmark_ok = $false }
    } elseif ($tree.BeginBlock -or $tree.ProcessBlock -or -not $tree.EndBlock.Unnamed) {
        $global:__exitmark_body = $tree.GetScriptBlock()
    } else {
        # The last failure is restored only for text that reads $?. A definition leaves $? as it was, and
        # would seem to fail. `using` and `param` must come first, so nothing can go before them.
        $resume = ''
        if ($__exitmark_status -ne 0 -and $text -match '\$\{?\?' -and -not $tree.UsingStatements -and -not $tree.ParamBlock) {
            $resume = '__exitmark_fail -ErrorAction Ignore; '
        }
        $global:__exitmark_body = [scriptblock]::Create("$resume$text`n`n`$global:__exitmark_ok = `$?")
    }
    $global:__exitmark_code = $__exitmark_guarded
    # Both of these outlive the command that set them. A new exit code is a new object, even if its value is
    # the same.
    $global:__exitmark_native = Get-Variable LASTEXITCODE -Scope Global -ValueOnly -ErrorAction Ignore
    $global:__exitmark_error = if ($global:Error.Count) { $global:Error[0] }
    $global:__exitmark_status = $null
    $global:__exitmark_reported = $false
    $global:__exitmark_number = $number
    __exitmark_say "$number;B" $__exitmark_lf
}

# Works out one status from $?, the last program's exit code and the list of errors.
function global:__exitmark_decide_status($cut) {
    $native = Get-Variable LASTEXITCODE -Scope Global -ValueOnly -ErrorAction Ignore
    $nativeFailed = $native -and -not [object]::ReferenceEquals($native, $__exitmark_native)
    $newError = $global:Error.Count -and -not [object]::ReferenceEquals($global:Error[0], $__exitmark_error)
    # With both an error and a failed program, the last statement decides.
    $call = if ($newError) { $global:Error[0].PSObject.Properties['InvocationInfo'] }
    $errorIsLast = $call -and $call.Value -and $call.Value.Statement -and
        "$__exitmark_last".Contains($call.Value.Statement)
    if ($__exitmark_ok) { 0 }
    elseif ($errorIsLast -or ($cut -and $newError)) { 1 }
    elseif ($nativeFailed) { $native }
    elseif ($cut) { 130 }
    elseif ($null -eq $__exitmark_ok -and -not $newError) { 0 }
    else { 1 }
}

# Prints the end marker. Ctrl-C can stop this function at any statement, and the prompt then calls it again.
function global:__exitmark_end([switch]$Cut) {
    if ($__exitmark_reported) { return }
    if ($null -eq $__exitmark_status) { $global:__exitmark_status = __exitmark_decide_status $Cut }
    $env:__exitmark_text = $null
    __exitmark_hook
    __exitmark_report E $__exitmark_status
    $global:__exitmark_reported = $true
}

# Wraps the user's prompt function in our hook. A terminating error or Ctrl-C drops the rest of the line,
# and leads there.
function global:__exitmark_hook {
    if ("$function:prompt".Contains('__exitmark_end')) { return }
    $global:__exitmark_users_prompt = $function:prompt
    $function:global:prompt = {
        __exitmark_end -Cut
        # A new prompt function may call the one it replaced, which is this.
        if (Get-Variable __exitmark_prompting -ErrorAction Ignore) { return 'PS> ' }
        $__exitmark_prompting = $true
        if ($__exitmark_announce) { __exitmark_report P $__exitmark_status }
        __exitmark_drop_keys
        & $__exitmark_users_prompt
    }
}

# Answers the session, which then knows that every earlier line has been read.
function global:__exitmark_sync_($shell, $number) {
    if ($shell -eq $__exitmark_shell) { __exitmark_say "$number;S;?;" }
}

# Prepares the shell for the hang-up that follows.
function global:__exitmark_close($number) {
    __exitmark_say "$number;S;?;"
    if (Test-Path /bin/sh) { /bin/sh -c $__exitmark_closer }
    __exitmark_say "$number;S;0;"
}

# A command may replace the prompt function and then be cut short, so a `clean` block puts the hook back. A
# `finally` block would change how the command's errors end it.
$global:__exitmark_guarded = [scriptblock]::Create('end { . $__exitmark_body }' +
    $(if ($PSVersionTable.PSVersion -ge '7.3') { ' clean { __exitmark_hook }' }))

# The rest sets the shell up, and prints the ready marker.
Remove-Variable __exitmark_setup -Scope Global
$global:__exitmark_number = $__exitmark_shell
$global:__exitmark_status = 0
$global:__exitmark_reported = $true
$global:__exitmark_pieces = ''
if ($__exitmark_unwatched) {
    Remove-Module PSReadLine -ErrorAction Ignore
    # PowerShell would show its default in place of an empty prompt. `prompt_characters` in table.rs must match.
    $function:global:prompt = { '> ' }
    $global:ProgressPreference = 'SilentlyContinue'
} elseif (Get-Module PSReadLine) {
    Set-PSReadLineOption -AddToHistoryHandler {
        param($line)
        if ($line.Contains('__exitmark')) { return 'SkipAdding' }
        [Microsoft.PowerShell.PSConsoleReadLine]::GetDefaultAddToHistoryOption($line)
    }
}
-split $__exitmark_exports | Where-Object Length | ForEach-Object {
    [Environment]::SetEnvironmentVariable($_.Split('=')[0], $_.Split('=')[1])
}
__exitmark_hook
__exitmark_report R '?'
