# The GitHub Action on Windows. step.sh does the same on Linux and macOS.
#Requires -Version 7.3
$ErrorActionPreference = 'Stop'
$PSNativeCommandUseErrorActionPreference = $false

function Stop-Step($message) {
    Write-Host "::error title=dobara::$message"
    exit 1
}

# nick-fields/retry trims its inputs, and takes 0 for a number that was not given.
function Format-Inputs {
    $numbers = 'INPUT_MAX_ATTEMPTS', 'INPUT_TIMEOUT_MINUTES', 'INPUT_TIMEOUT_SECONDS', 'INPUT_RETRY_ON_EXIT_CODE'
    foreach ($variable in @(Get-ChildItem env:INPUT_*)) {
        $value = "$($variable.Value)".Trim()
        if ($value -eq '0' -and $variable.Name -in $numbers) { $value = '' }
        [Environment]::SetEnvironmentVariable($variable.Name, $value)
    }
}

# The runner unpacks an action in _actions/OWNER/REPOSITORY/REF. github.action_repository can name an outer action.
function Get-ReleaseUrl {
    if ($env:GITHUB_ACTION_PATH.Replace('\', '/') -notmatch '/_actions/([^/]+/[^/]+)/') {
        Stop-Step 'a local copy of the action belongs to no release; set download_url'
    }
    $manifest = Get-Content -Raw -LiteralPath "$env:GITHUB_ACTION_PATH/Cargo.toml"
    $version = [regex]::Match($manifest, '(?m)^version = "([^"]*)"').Groups[1].Value
    "$env:GITHUB_SERVER_URL/$($Matches[1])/releases/download/v$version"
}

# A job downloads each release once, however many steps use it. Returns the binary's path.
function Install-Dobara {
    $url = if ($env:INPUT_DOWNLOAD_URL) { $env:INPUT_DOWNLOAD_URL } else { Get-ReleaseUrl }
    $hash = [Convert]::ToHexString([Security.Cryptography.SHA256]::HashData([Text.Encoding]::UTF8.GetBytes($url)))
    $folder = Join-Path $env:RUNNER_TEMP "dobara-$($hash.Substring(0, 8))"
    $binary = Join-Path $folder 'dobara.exe'
    if (-not (Test-Path -LiteralPath $binary)) {
        $saved = $env:DOBARA_DOWNLOAD_URL, $env:DOBARA_INSTALL_DIR
        $env:DOBARA_DOWNLOAD_URL, $env:DOBARA_INSTALL_DIR = $url, $folder
        & "$env:GITHUB_ACTION_PATH/packaging/install.ps1" | Write-Host
        $env:DOBARA_DOWNLOAD_URL, $env:DOBARA_INSTALL_DIR = $saved
    }
    $env:PATH = $folder + [IO.Path]::PathSeparator + $env:PATH
    Add-Content -LiteralPath $env:GITHUB_PATH -Value $folder
    $binary
}

# Splits at white space outside quotes.
function Split-Options([string]$text) {
    $quoted = '''[^'']*''|"[^"]*"'
    if (($text -replace $quoted) -match '[''"]') { Stop-Step 'options has a quote that is not closed' }
    foreach ($word in [regex]::Matches($text, "(?:[^\s'`"]|$quoted)+")) {
        $word.Value -replace $quoted, { $_.Value.Substring(1, $_.Length - 2) }
    }
}

# PowerShell's own call would expand wildcards in some arguments.
function New-StartInfo($arguments) {
    $start = [Diagnostics.ProcessStartInfo]::new($dobara)
    $arguments | ForEach-Object { $start.ArgumentList.Add($_) }
    # Windows PowerShell loses cmdlets if it inherits version 7's module folders. Version 7 adds them again by itself.
    $separator = [IO.Path]::PathSeparator
    $start.Environment['PSModulePath'] = @($env:PSModulePath -split $separator | Where-Object {
            $_ -ne (Join-Path $PSHOME 'Modules') -and $_ -notmatch '[\\/]PowerShell[\\/]Modules$'
        }) -join $separator
    $start
}

# `dobara plan` says what the options, the environment and a profile have set. The run itself reports a mistake in them.
function Read-Settings {
    $start = New-StartInfo (@('plan', '--json', '--command=true') + $words)
    $start.RedirectStandardOutput = $start.RedirectStandardError = $true
    $start.StandardOutputEncoding = [Text.Encoding]::UTF8
    $process = [Diagnostics.Process]::Start($start)
    $null = $process.StandardError.ReadToEndAsync()
    $plan = $process.StandardOutput.ReadToEnd()
    $process.WaitForExit()
    if ($process.ExitCode -ne 0) { return @{} }
    if (-not $plan.StartsWith('{')) { Stop-Step 'options asks for help, so the command would not run; remove -h or --help' }
    ($plan | ConvertFrom-Json -AsHashtable).settings
}

function Test-Setting($names, $source = '*') { @($names | Where-Object { $settings[$_] -and $settings[$_].source -like $source }).Count -gt 0 }

# `options` beats an input, an input beats a profile, and a profile beats the default.
function Get-Option($names, $flag, [string]$given, $default) {
    if (-not (Test-Setting $names ($given ? 'command line' : '*'))) { "$flag=$($given ? $given : $default)" }
}

function Test-True($name, [string]$value) {
    if ($value -notin 'true', 'false', '') { Stop-Step "$name must be true or false" }
    $value -eq 'true'
}

function Get-RetryArguments {
    Get-Option 'attempts' '--attempts' $env:INPUT_MAX_ATTEMPTS 3
    $wait = $env:INPUT_RETRY_WAIT_SECONDS ? "${env:INPUT_RETRY_WAIT_SECONDS}s" : ''
    Get-Option ('delay', 'delays', 'backoff', 'factor') '--delays' $wait '10s'
    if ($env:INPUT_TIMEOUT_MINUTES -and $env:INPUT_TIMEOUT_SECONDS) { Stop-Step 'give timeout_minutes or timeout_seconds, not both' }
    if ($env:INPUT_TIMEOUT_MINUTES) { "--timeout=${env:INPUT_TIMEOUT_MINUTES}m" }
    if ($env:INPUT_TIMEOUT_SECONDS) { "--timeout=${env:INPUT_TIMEOUT_SECONDS}s" }
    $retried = $env:INPUT_RETRY_ON_EXIT_CODE
    switch ([string]$env:INPUT_RETRY_ON) {
        # As in nick-fields/retry, a timeout is not the exit code that was asked for.
        { $_ -in 'any', '' } { if ($retried) { '--stop-on=timeout' } }
        'error' { '--stop-on=timeout' }
        'timeout' { $retried = 'timeout' }
        default { Stop-Step "retry_on must be any, timeout or error; for dobara's own conditions, put --retry-on in options" }
    }
    if ($retried) { "--retry-on=$retried" }
}

# dobara's --retry-command is followed by the command itself, which would publish twice. So one script holds both.
function Join-Scripts($shell, $first, $later) {
    $lines = switch -Regex ($shell) {
        '(pwsh|powershell)(\.exe)?$' { 'if ($env:DOBARA_ATTEMPT -eq 1) {', $first, '} else {', $later, '}' }
        'cmd(\.exe)?$' { 'if not %DOBARA_ATTEMPT%==1 goto dobara_retry', $first, 'exit /b', ':dobara_retry', $later }
        default { 'if [ "$DOBARA_ATTEMPT" = 1 ]; then :', $first, 'else :', $later, 'fi' }
    }
    $lines -join "`n"
}

function Get-ScriptArguments {
    $shell = [string]$env:INPUT_SHELL
    $command, $retryCommand = $env:INPUT_COMMAND, $env:INPUT_NEW_COMMAND_ON_RETRY
    if ($shell -eq 'python') {
        $shell, $command = 'pwsh', 'python -c $env:INPUT_COMMAND'
        if ($retryCommand) { $retryCommand = 'python -c $env:INPUT_NEW_COMMAND_ON_RETRY' }
    } elseif ($shell -notin 'bash', 'pwsh', 'powershell', 'cmd', '') {
        Stop-Step 'on this system, shell must be pwsh, powershell, cmd, bash or python'
    }
    $option = Get-Option 'shell' '--shell' $shell 'pwsh'
    if ($option) { $option }
    if ($retryCommand -and (Test-Setting 'junit')) {
        "--retry-command=$retryCommand"
    } elseif ($retryCommand) {
        $command = Join-Scripts ($option ? $option : $settings['shell'].value) $command $retryCommand
    }
    "--command=$command"
    if ($env:INPUT_ON_RETRY_COMMAND) { "--on-retry=$env:INPUT_ON_RETRY_COMMAND" }
}

function Read-Log($log) { if (Test-Path -LiteralPath $log -PathType Leaf) { Get-Content -LiteralPath $log } }

# Copies the job's logs for the upload. An artifact's name must be new in its run, and gh skips one that any run repeats.
function Copy-Logs {
    $artifact = "dobara-log-$env:GITHUB_RUN_ID-$([guid]::NewGuid().ToString('N'))"
    $folder = [IO.Directory]::CreateDirectory((Join-Path $env:RUNNER_TEMP $artifact)).FullName
    $count = 0
    foreach ($path in @(Read-Log $logList) + $env:DOBARA_LOG | Sort-Object -Unique) {
        if ($path -and [IO.File]::Exists($path) -and [IO.FileInfo]::new($path).Length) {
            [IO.File]::Copy($path, (Join-Path $folder "$((++$count)).jsonl"))
        }
    }
    if ($count) { Add-Content -LiteralPath $env:GITHUB_OUTPUT -Value "artifact=$artifact" }
    else { Write-Host 'dobara: this job has no log to upload' }
}

Format-Inputs
$uploads = Test-True upload_log $env:INPUT_UPLOAD_LOG
$logList = Join-Path $env:RUNNER_TEMP 'dobara-logs.txt'
if ((Test-True network $env:INPUT_NETWORK) -or (Test-True tests $env:INPUT_TESTS)) {
    Stop-Step "network and tests are not available on Windows; set them to the expression runner.os != 'Windows'"
}
$dobara = Install-Dobara
if (-not $env:INPUT_COMMAND) {
    # An expression that came out empty must not pass for a step that ran.
    $given = "$env:INPUT_OPTIONS$env:INPUT_TIMEOUT_MINUTES$env:INPUT_TIMEOUT_SECONDS$env:INPUT_RETRY_ON_EXIT_CODE$env:INPUT_SHELL"
    $given += "$env:INPUT_ON_RETRY_COMMAND$env:INPUT_NEW_COMMAND_ON_RETRY$env:INPUT_MAX_ATTEMPTS$env:INPUT_RETRY_WAIT_SECONDS$env:INPUT_RETRY_ON"
    if ($given) { Stop-Step 'command is empty, so there is nothing to run' }
    if ($uploads) { Copy-Logs }
    exit 0
}
$words = @(Split-Options $env:INPUT_OPTIONS)
$settings = Read-Settings
$arguments = @(Get-RetryArguments) + @(Get-ScriptArguments)
# dobara cannot tell the runner's pipe from a reader's, so it is told to show every attempt, unless the user has chosen.
$choices = 'live', 'hold', 'hold-last', 'output', 'cache', 'stale-if-error', 'each'
if (-not ($choices | Where-Object { $settings[$_] -and $settings[$_].value -ne 'false' })) { $arguments += '--live' }
if (-not (Test-True warning_on_retry $env:INPUT_WARNING_ON_RETRY) -and -not (Test-Setting 'no-annotations' 'command line')) {
    $arguments += '--no-annotations'
}
$continues = Test-True continue_on_error $env:INPUT_CONTINUE_ON_ERROR
# The outputs come from the run's log, which is the user's if there is one.
$log = [string]$settings['log'].value -replace '^~(?=[\\/])', { $HOME }
if (-not $log) {
    $log = Join-Path $env:RUNNER_TEMP "dobara-log.$([IO.Path]::GetRandomFileName())"
    $arguments += "--log=$log"
}
$earlierLines = @(Read-Log $log).Count
Add-Content -LiteralPath $logList -Value ([IO.Path]::Combine($PWD.Path, $log))
# The legs of a matrix have one job's name. A typed label would replace those of a profile or of DOBARA_LABEL.
if ([int]$env:MATRIX_JOB_TOTAL -gt 1 -and (-not (Test-Setting 'label') -or (Test-Setting 'label' 'command line'))) {
    $arguments += "--label=matrix=$env:MATRIX_JOB_INDEX"
}

$process = [Diagnostics.Process]::Start((New-StartInfo (@('run') + $arguments + $words)))
$process.WaitForExit()
if ($uploads) { Copy-Logs }
$status, $why = $process.ExitCode, "dobara exited with $($process.ExitCode)"

$run = Read-Log $log | Select-Object -Skip $earlierLines | Where-Object { $_.Contains('"event":"run"') } |
    Select-Object -Last 1 | ConvertFrom-Json
if ($run) {
    $why = $run.reason
    Add-Content -LiteralPath $env:GITHUB_OUTPUT -Value "total_attempts=$($run.attempts)"
}
if ($status -eq 124 -and $why.EndsWith('timeout')) { $status = 1 }
Add-Content -LiteralPath $env:GITHUB_OUTPUT -Value "exit_code=$status"
if ($status -ne 0) { Add-Content -LiteralPath $env:GITHUB_OUTPUT -Value "exit_error=$($why -replace '\s', ' ')" }
if ($status -eq 0) { exit 0 }
$failure = "the command failed ($($why -replace '%', '%25' -replace '\s', ' '))"
if (-not $continues) {
    Write-Host "::error title=dobara::$failure"
    exit $status
}
Write-Host "::warning title=dobara::$failure, but continue_on_error is set"
exit 0
