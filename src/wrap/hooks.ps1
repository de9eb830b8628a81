# Functions that run just before and after a command that may get keys, in PowerShell. hooks.sh explains
# each of them, and their variables. PowerShell has none of the hooks for streams.

$global:__exitmark_dropping = $false

function global:__exitmark_expect_keys($shell) {
    if ($shell -eq $__exitmark_shell) { $global:__exitmark_dropping = $true }
}

function global:__exitmark_drop_keys {
    if (-not $__exitmark_dropping) { return }
    $since = [datetime]::UtcNow
    # A late Ctrl-C would stop this function, and PowerShell would run the keys that follow.
    $wasInput = [Console]::TreatControlCAsInput
    [Console]::TreatControlCAsInput = $true
    while ($__exitmark_dropping) {
        # `ReadLine` would print the keys a second time.
        $keys = ''
        do { $keys += [Console]::ReadKey($true).KeyChar } until ($keys[-1] -in "`r", "`n")
        $isToken = $keys.Contains($__exitmark_token)
        if ($isToken -or ([datetime]::UtcNow - $since).TotalSeconds -gt 30) { $global:__exitmark_dropping = $false }
        if (-not $isToken -or $keys -match '\S.*__exitmark_keep_keys') { __exitmark_say "$__exitmark_number;D;?;unread," }
    }
    [Console]::TreatControlCAsInput = $wasInput
}

function global:__exitmark_keep_keys {
    $global:__exitmark_dropping = $false
}
