# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_dobara_global_optspecs
    string join \n c/command= n/attempts= backoff= delay= factor= delays= max-delay= jitter= seed= splay= reset-after= t/timeout= idle-timeout= total-timeout= kill-after= signal= forward= retry-on= stop-on= success-on= fail-on= until= hold live o/output= show= pty no-pty stdin= on-retry= fallback= shell= name= breaker= min-calls= breaker-counts= cooldown= max-cooldown= probes= slow-call= on-change= concurrency= lock max-wait= queue= trip-on-full rate= burst= budget= budget-min= min-interval= rejected-exit= state= state-errors= lease= log= q/quiet v/verbose no-annotations profile= config= h/help V/version
end

function __fish_dobara_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_dobara_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_dobara_using_subcommand
    set -l cmd (__fish_dobara_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c dobara -n "__fish_dobara_needs_command" -s c -l command -d 'Run SCRIPT with sh -e, which misses a failure before a |; for a pipeline, add --shell bash' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -s n -l attempts -d 'Attempts in all, or \'unlimited\' [default: 5]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l backoff -d 'How waits grow: fixed, linear, exponential, fibonacci or decorrelated [default: exponential]' -r -f -a "fixed\t''
linear\t''
exponential\t''
fibonacci\t''
decorrelated\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l delay -d 'The first wait [default: 1s]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l factor -d 'What each exponential wait is multiplied by [default: 2]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l delays -d 'Exact waits in place of a curve; the last one repeats' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l max-delay -d 'The longest wait, jitter included [default: 1m, or --delay if larger]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l jitter -d 'Randomness in each wait: none, full, equal, or P% either way [default: 50%]' -r -f -a "none\t''
full\t''
equal\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l seed -d 'Make the jitter repeatable' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l splay -d 'Wait a random time, up to DUR, before the first attempt' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l reset-after -d 'Start the backoff over after an attempt that ran this long' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -s t -l timeout -d 'Time limit for each attempt; 0 means none' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l idle-timeout -d 'End an attempt that prints or receives nothing for this long' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l total-timeout -d 'Time limit for the whole run: queueing, attempts and waits' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l kill-after -d 'Time to clean up between the first signal and KILL, or \'unlimited\' [default: 5s]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l signal -d 'The first signal that a timeout sends [default: TERM]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l forward -d 'Pass these signals on to the command, and go on: HUP,WINCH' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l retry-on -d 'Retry only these failures, and timeouts [default: any; transient for HTTP]' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l stop-on -d 'Never retry these failures' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l success-on -d 'Count these as a success too' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l fail-on -d 'Count these as a failure, and retry' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l until -d 'Retry until this holds; codes here replace the usual success codes' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_needs_command" -s o -l output -d 'Write the successful attempt\'s output to FILE, replacing it atomically' -r -F
complete -c dobara -n "__fish_dobara_needs_command" -l show -d 'Print stdout and stderr always, on failure, or on change from the last run; -o is still written [default: always]' -r -f -a "always\t''
failure\t''
change\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l stdin -d 'Give each attempt the same input (replay), what is left (inherit), or none (null) [default: replay]' -r -f -a "replay\t''
inherit\t''
null\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l on-retry -d 'Run this between attempts, to clean up' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l fallback -d 'Run this if the run fails or is rejected; its stdout and status become the run\'s' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l shell -d 'The shell that runs scripts [default: sh]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l name -d 'Processes with one name share one state [default: from the command or host]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l breaker -d 'Stop calling after N failures in a row, or at a rate: 50%/20 calls, 50%/5m' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l min-calls -d 'Calls needed before a failure rate counts [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l breaker-counts -d 'What one call is: attempts or runs [default: attempts]' -r -f -a "attempts\t''
runs\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l cooldown -d 'How long the breaker stays open [default: 30s]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l max-cooldown -d 'Double the cooldown after each failed probe, up to this' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l probes -d 'Calls that must succeed after the cooldown [default: 1]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l slow-call -d 'A success slower than this counts against the breaker' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l on-change -d 'Run this when this process opens or closes the breaker' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l concurrency -d 'At most N runs at once' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l max-wait -d 'How long to wait for a slot, a permit or the breaker, or \'unlimited\' [default: 0; unlimited for a permit]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l queue -d 'Let at most N runs wait for a slot, in order of arrival' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l rate -d 'Attempts started across all processes, such as 10/s or 100/5m' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l burst -d 'Attempts that may start at once under --rate [default: 1]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l budget -d 'In any minute, keep all processes\' retries within this share of first attempts' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l budget-min -d 'Retries a minute on top of --budget [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l min-interval -d 'Skip the run if this name succeeded more recently' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l rejected-exit -d 'The exit status when a guard rejects the run [default: 75]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l state -d 'Where state lives: a directory or a redis:// URL [default: ~/.local/state/dobara]' -r -F
complete -c dobara -n "__fish_dobara_needs_command" -l state-errors -d 'If the state cannot be reached: fail, or ignore it and run unguarded [default: fail]' -r -f -a "fail\t''
ignore\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l lease -d 'How long Redis keeps the slot of a holder that has gone silent [default: 15s]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l log -d 'Append a JSON line for each attempt and run; - is stderr' -r -F
complete -c dobara -n "__fish_dobara_needs_command" -l profile -d 'Take settings from the [NAME] table of dobara.toml' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l config -d 'The file of profiles [default: the nearest dobara.toml upward, else the user\'s]' -r -F
complete -c dobara -n "__fish_dobara_needs_command" -l hold -d 'Send only the successful attempt\'s output to stdout; use it with a pipe or $(...)'
complete -c dobara -n "__fish_dobara_needs_command" -l live -d 'Do not hold stdout back even when it is a file'
complete -c dobara -n "__fish_dobara_needs_command" -l pty -d 'Give the command a terminal for its output even where dobara has none'
complete -c dobara -n "__fish_dobara_needs_command" -l no-pty -d 'Read the command\'s output through pipes even on a terminal'
complete -c dobara -n "__fish_dobara_needs_command" -l lock -d 'One run at a time: --concurrency 1'
complete -c dobara -n "__fish_dobara_needs_command" -l trip-on-full -d 'Count a run that finds no slot as a failure for the breaker'
complete -c dobara -n "__fish_dobara_needs_command" -s q -l quiet -d 'Say nothing about retries or giving up'
complete -c dobara -n "__fish_dobara_needs_command" -s v -l verbose -d 'Say more'
complete -c dobara -n "__fish_dobara_needs_command" -l no-annotations -d 'Under GitHub Actions, leave no warning or summary row for a run that needed retries'
complete -c dobara -n "__fish_dobara_needs_command" -s h -l help -d 'Print help'
complete -c dobara -n "__fish_dobara_needs_command" -s V -l version -d 'Print version'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "run" -d 'Run a command or an HTTP request again until it works'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "http" -d 'Make a curl-style request, with retries that never repeat a byte or a POST'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "wait" -d 'Wait for ports, URLs, sockets and files, then run a command'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "status" -d 'Show the breaker, running and queued runs, and last success of each name'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "reset" -d 'Close a name\'s breaker, end its pause and forget its history'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "pause" -d 'Reject every run of a name, until reset or for a time'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "plan" -d 'Chart the waits and the worst case of a policy, and run nothing'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "simulate" -d 'Try a policy on a crowd of simulated clients, and chart the load'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "stats" -d 'Sum up attempt logs: what is flaky, why, and what to change'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "completions" -d 'Print a completion script for bash, zsh, fish or powershell'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "man" -d 'Print a man page'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "help" -d 'Print the help of dobara or of a subcommand'
complete -c dobara -n "__fish_dobara_using_subcommand run" -s c -l command -d 'Run SCRIPT with sh -e, which misses a failure before a |; for a pipeline, add --shell bash' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -s n -l attempts -d 'Attempts in all, or \'unlimited\' [default: 5]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l backoff -d 'How waits grow: fixed, linear, exponential, fibonacci or decorrelated [default: exponential]' -r -f -a "fixed\t''
linear\t''
exponential\t''
fibonacci\t''
decorrelated\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l delay -d 'The first wait [default: 1s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l factor -d 'What each exponential wait is multiplied by [default: 2]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l delays -d 'Exact waits in place of a curve; the last one repeats' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l max-delay -d 'The longest wait, jitter included [default: 1m, or --delay if larger]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l jitter -d 'Randomness in each wait: none, full, equal, or P% either way [default: 50%]' -r -f -a "none\t''
full\t''
equal\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l seed -d 'Make the jitter repeatable' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l splay -d 'Wait a random time, up to DUR, before the first attempt' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l reset-after -d 'Start the backoff over after an attempt that ran this long' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -s t -l timeout -d 'Time limit for each attempt; 0 means none' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l idle-timeout -d 'End an attempt that prints or receives nothing for this long' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l total-timeout -d 'Time limit for the whole run: queueing, attempts and waits' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l kill-after -d 'Time to clean up between the first signal and KILL, or \'unlimited\' [default: 5s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l signal -d 'The first signal that a timeout sends [default: TERM]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l forward -d 'Pass these signals on to the command, and go on: HUP,WINCH' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l retry-on -d 'Retry only these failures, and timeouts [default: any; transient for HTTP]' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l stop-on -d 'Never retry these failures' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l success-on -d 'Count these as a success too' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l fail-on -d 'Count these as a failure, and retry' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l until -d 'Retry until this holds; codes here replace the usual success codes' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -s o -l output -d 'Write the successful attempt\'s output to FILE, replacing it atomically' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand run" -l show -d 'Print stdout and stderr always, on failure, or on change from the last run; -o is still written [default: always]' -r -f -a "always\t''
failure\t''
change\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l stdin -d 'Give each attempt the same input (replay), what is left (inherit), or none (null) [default: replay]' -r -f -a "replay\t''
inherit\t''
null\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l on-retry -d 'Run this between attempts, to clean up' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l fallback -d 'Run this if the run fails or is rejected; its stdout and status become the run\'s' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l shell -d 'The shell that runs scripts [default: sh]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l name -d 'Processes with one name share one state [default: from the command or host]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l breaker -d 'Stop calling after N failures in a row, or at a rate: 50%/20 calls, 50%/5m' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l min-calls -d 'Calls needed before a failure rate counts [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l breaker-counts -d 'What one call is: attempts or runs [default: attempts]' -r -f -a "attempts\t''
runs\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l cooldown -d 'How long the breaker stays open [default: 30s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l max-cooldown -d 'Double the cooldown after each failed probe, up to this' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l probes -d 'Calls that must succeed after the cooldown [default: 1]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l slow-call -d 'A success slower than this counts against the breaker' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l on-change -d 'Run this when this process opens or closes the breaker' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l concurrency -d 'At most N runs at once' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l max-wait -d 'How long to wait for a slot, a permit or the breaker, or \'unlimited\' [default: 0; unlimited for a permit]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l queue -d 'Let at most N runs wait for a slot, in order of arrival' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l rate -d 'Attempts started across all processes, such as 10/s or 100/5m' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l burst -d 'Attempts that may start at once under --rate [default: 1]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l budget -d 'In any minute, keep all processes\' retries within this share of first attempts' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l budget-min -d 'Retries a minute on top of --budget [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l min-interval -d 'Skip the run if this name succeeded more recently' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l rejected-exit -d 'The exit status when a guard rejects the run [default: 75]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l state -d 'Where state lives: a directory or a redis:// URL [default: ~/.local/state/dobara]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand run" -l state-errors -d 'If the state cannot be reached: fail, or ignore it and run unguarded [default: fail]' -r -f -a "fail\t''
ignore\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l lease -d 'How long Redis keeps the slot of a holder that has gone silent [default: 15s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l log -d 'Append a JSON line for each attempt and run; - is stderr' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand run" -l profile -d 'Take settings from the [NAME] table of dobara.toml' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l config -d 'The file of profiles [default: the nearest dobara.toml upward, else the user\'s]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand run" -l hold -d 'Send only the successful attempt\'s output to stdout; use it with a pipe or $(...)'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l live -d 'Do not hold stdout back even when it is a file'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l pty -d 'Give the command a terminal for its output even where dobara has none'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l no-pty -d 'Read the command\'s output through pipes even on a terminal'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l lock -d 'One run at a time: --concurrency 1'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l trip-on-full -d 'Count a run that finds no slot as a failure for the breaker'
complete -c dobara -n "__fish_dobara_using_subcommand run" -s q -l quiet -d 'Say nothing about retries or giving up'
complete -c dobara -n "__fish_dobara_using_subcommand run" -s v -l verbose -d 'Say more'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l no-annotations -d 'Under GitHub Actions, leave no warning or summary row for a run that needed retries'
complete -c dobara -n "__fish_dobara_using_subcommand run" -s h -l help -d 'Print help'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l url -d 'The URL, as a flag' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s X -l request -d 'The method [default: GET, or what the body implies]' -r -f -a "GET\t''
POST\t''
PUT\t''
PATCH\t''
DELETE\t''
OPTIONS\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l max-redirs -d 'Follow at most N redirects, or any number for -1 [default: 50]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s H -l header -d '\'Name: value\' adds a header, \'Name:\' removes it, @FILE reads one a line' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s A -l user-agent -d 'The User-Agent header' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s e -l referer -d 'The Referer header; add \';auto\' to set it on each redirect' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s b -l cookie -d 'Cookies as NAME=VALUE, or a Netscape cookie file' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s r -l range -d 'Ask for these bytes only, such as 0-499' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s u -l user -d 'Basic authentication; a missing password is asked for' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l oauth2-bearer -d 'Bearer authentication' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l netrc-file -d 'As --netrc, from FILE' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -s d -l data -d 'POST this form data; @FILE or @- reads it, without line ends' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l data-ascii -d 'The same as --data' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l data-raw -d 'As --data, but @ is only text' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l data-binary -d 'As --data, with a file unchanged' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l data-urlencode -d 'As --data, encoded: TEXT, NAME=TEXT, @FILE or NAME@FILE' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l json -d 'POST this JSON, and accept JSON; @FILE or @- reads it' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s F -l form -d 'POST a multipart field; NAME=@FILE attaches a file, NAME=<FILE reads the text' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l form-string -d 'As --form, but @, < and ; are only text' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s T -l upload-file -d 'PUT this file; - is stdin' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -s o -l output -d 'Write the body to FILE, replacing it atomically on success' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -l output-dir -d 'Where -o and -O write' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -s C -l continue-at -d 'With -, keep FILE.part for a later invocation to resume; with a number, skip that many bytes' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s D -l dump-header -d 'Write the reply\'s headers to FILE; - is stdout' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -l checksum -d 'Count a body with another checksum as a failure, and retry' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l max-filesize -d 'Fail if the body is larger, such as 500k, 10M or 2G' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s w -l write-out -d 'Print this after the last attempt, such as \'%{http_code}\\n\'' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l show -d 'Print stdout and stderr always, on failure, or on change from the last run; -o is still written [default: always]' -r -f -a "always\t''
failure\t''
change\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l connect-timeout -d 'Time limit for each connection, with DNS and TLS [default: 30s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l cacert -d 'Trust only the roots in this PEM file' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -l capath -d 'Trust only the roots in this directory' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -s E -l cert -d 'The client\'s certificate, in PEM' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -l key -d 'The client\'s private key, in PEM [default: in the --cert file]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -s x -l proxy -d 'An HTTP or SOCKS proxy, or \'\' for none [default: from http_proxy and its kin]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s U -l proxy-user -d 'The proxy\'s login' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l noproxy -d 'Hosts and networks that need no proxy, or * [default: no_proxy]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l resolve -d 'Use this address for a host and port' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l unix-socket -d 'Connect through this Unix socket' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -l idempotency-key -d 'Send this key, or a random one for \'auto\', with every attempt, so that a POST may be repeated' -r -f -a "auto\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l max-retry-after -d 'Fail at once if the server asks for a longer wait [default: 10m]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l mirror -d 'Another URL for the same thing, tried in turn on later attempts' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l hedge -d 'Send a second copy if the first has no reply by then; the first success wins. Implies --hold' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s n -l attempts -d 'Attempts in all, or \'unlimited\' [default: 5]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l backoff -d 'How waits grow: fixed, linear, exponential, fibonacci or decorrelated [default: exponential]' -r -f -a "fixed\t''
linear\t''
exponential\t''
fibonacci\t''
decorrelated\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l delay -d 'The first wait [default: 1s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l factor -d 'What each exponential wait is multiplied by [default: 2]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l delays -d 'Exact waits in place of a curve; the last one repeats' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l max-delay -d 'The longest wait, jitter included [default: 1m, or --delay if larger]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l jitter -d 'Randomness in each wait: none, full, equal, or P% either way [default: 50%]' -r -f -a "none\t''
full\t''
equal\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l seed -d 'Make the jitter repeatable' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l splay -d 'Wait a random time, up to DUR, before the first attempt' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l reset-after -d 'Start the backoff over after an attempt that ran this long' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s t -l timeout -d 'Time limit for each attempt; 0 means none' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l idle-timeout -d 'End an attempt that prints or receives nothing for this long' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l total-timeout -d 'Time limit for the whole run: queueing, attempts and waits' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l kill-after -d 'Time to clean up between the first signal and KILL, or \'unlimited\' [default: 5s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l retry -d 'N retries: --attempts N+1' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l retry-delay -d 'A fixed wait, with no jitter unless asked for' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l retry-max-time -d 'Start no retry later than this into the run' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s m -l max-time -d '--timeout: the limit for each attempt' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l retry-on -d 'Retry only these failures, and timeouts [default: any; transient for HTTP]' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l stop-on -d 'Never retry these failures' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l success-on -d 'Count these as a success too' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l fail-on -d 'Count these as a failure, and retry' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l until -d 'Retry until this holds; codes here replace the usual success codes' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l on-retry -d 'Run this between attempts, to clean up' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l fallback -d 'Run this if the run fails or is rejected; its stdout and status become the run\'s' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l shell -d 'The shell that runs scripts [default: sh]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l name -d 'Processes with one name share one state [default: from the command or host]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l breaker -d 'Stop calling after N failures in a row, or at a rate: 50%/20 calls, 50%/5m' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l min-calls -d 'Calls needed before a failure rate counts [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l breaker-counts -d 'What one call is: attempts or runs [default: attempts]' -r -f -a "attempts\t''
runs\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l cooldown -d 'How long the breaker stays open [default: 30s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l max-cooldown -d 'Double the cooldown after each failed probe, up to this' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l probes -d 'Calls that must succeed after the cooldown [default: 1]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l slow-call -d 'A success slower than this counts against the breaker' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l on-change -d 'Run this when this process opens or closes the breaker' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l concurrency -d 'At most N runs at once' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l max-wait -d 'How long to wait for a slot, a permit or the breaker, or \'unlimited\' [default: 0; unlimited for a permit]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l queue -d 'Let at most N runs wait for a slot, in order of arrival' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l rate -d 'Attempts started across all processes, such as 10/s or 100/5m' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l burst -d 'Attempts that may start at once under --rate [default: 1]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l budget -d 'In any minute, keep all processes\' retries within this share of first attempts' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l budget-min -d 'Retries a minute on top of --budget [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l min-interval -d 'Skip the run if this name succeeded more recently' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l rejected-exit -d 'The exit status when a guard rejects the run [default: 75]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l state -d 'Where state lives: a directory or a redis:// URL [default: ~/.local/state/dobara]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -l state-errors -d 'If the state cannot be reached: fail, or ignore it and run unguarded [default: fail]' -r -f -a "fail\t''
ignore\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l lease -d 'How long Redis keeps the slot of a holder that has gone silent [default: 15s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l log -d 'Append a JSON line for each attempt and run; - is stderr' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -l profile -d 'Take settings from the [NAME] table of dobara.toml' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l config -d 'The file of profiles [default: the nearest dobara.toml upward, else the user\'s]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -s I -l head -d 'Send HEAD, and show the reply\'s headers'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s g -l globoff -d 'Take [] and {} in the URL as they are'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s L -l location -d 'Follow redirects'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l location-trusted -d 'Follow redirects, and send credentials wherever they lead'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l netrc -d 'Take each host\'s login from ~/.netrc'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l netrc-optional -d 'As --netrc, if the file exists'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s G -l get -d 'Put the data in the URL\'s query'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s O -l remote-name -d 'As -o, named by the URL\'s last segment'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l create-dirs -d 'Create the output file\'s directories'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l hold -d 'Send nothing to stdout until the whole body is here [default: 8 MiB of it]'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s N -l no-buffer -d 'Send the body to stdout as it comes'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s i -l include -d 'Put the reply\'s headers before its body'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s f -l fail -d 'Do not show an error\'s body [default: on stderr]'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l fail-with-body -d 'Send the last error\'s body to stdout'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l compressed -d 'Ask for a compressed body, and decode it'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s s -l silent -d 'The same as --quiet'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s S -l show-error -d 'Under -s, still say why the run failed'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l no-progress-meter -d 'Show no download bar'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l progress-bar -d 'Show a download bar on a terminal, as by default'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s k -l insecure -d 'Accept any certificate'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l tlsv1.2 -d 'TLS 1.2 or later, as is always so'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l tlsv1.3 -d 'TLS 1.3 only'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s 4 -l ipv4 -d 'Resolve names to IPv4 addresses only'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s 6 -l ipv6 -d 'Resolve names to IPv6 addresses only'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l http1.1 -d 'Speak HTTP/1.1 only'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l http2 -d 'Speak HTTP/2 where TLS offers it, as by default'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l http2-prior-knowledge -d 'Speak HTTP/2 only, even without TLS'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l retry-unsafe -d 'Repeat a POST or PATCH even if the server may have acted on it'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l mirror-trusted -d 'Send credentials to mirrors at other origins too'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l retry-all-errors -d '--retry-on any'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l retry-connrefused -d 'Retry a failure to connect, as by default, whatever --retry-on says'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l lock -d 'One run at a time: --concurrency 1'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l trip-on-full -d 'Count a run that finds no slot as a failure for the breaker'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s q -l quiet -d 'Say nothing about retries or giving up'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s v -l verbose -d 'Say more'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l no-annotations -d 'Under GitHub Actions, leave no warning or summary row for a run that needed retries'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s h -l help -d 'Print help'
complete -c dobara -n "__fish_dobara_using_subcommand wait" -s t -l timeout -d 'Time limit for each attempt; 0 means none [default: 5s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l total-timeout -d 'Time limit for the whole run: queueing, attempts and waits [default: 1m]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -s n -l attempts -d 'Attempts in all, or \'unlimited\' [default: unlimited]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l backoff -d 'How waits grow: fixed, linear, exponential, fibonacci or decorrelated [default: exponential]' -r -f -a "fixed\t''
linear\t''
exponential\t''
fibonacci\t''
decorrelated\t''"
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l delay -d 'The first wait [default: 50ms]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l factor -d 'What each exponential wait is multiplied by [default: 2]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l delays -d 'Exact waits in place of a curve; the last one repeats' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l max-delay -d 'The longest wait, jitter included [default: 500ms, or --delay if larger]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l jitter -d 'Randomness in each wait: none, full, equal, or P% either way [default: 50%]' -r -f -a "none\t''
full\t''
equal\t''"
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l seed -d 'Make the jitter repeatable' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l splay -d 'Wait a random time, up to DUR, before the first attempt' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l reset-after -d 'Start the backoff over after an attempt that ran this long' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l retry-on -d 'Retry only these failures, and timeouts [default: any]' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l stop-on -d 'Never retry these failures' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l success-on -d 'Count these as a success too' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l fail-on -d 'Count these as a failure, and retry' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l until -d 'Retry until this holds; codes here replace the usual success codes' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l cacert -d 'Trust only the roots in this PEM file' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l log -d 'Append a JSON line for each attempt and run; - is stderr' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l profile -d 'Take settings from the [NAME] table of dobara.toml' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l config -d 'The file of profiles [default: the nearest dobara.toml upward, else the user\'s]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand wait" -s k -l insecure -d 'Accept any certificate'
complete -c dobara -n "__fish_dobara_using_subcommand wait" -s q -l quiet -d 'Say nothing about retries or giving up'
complete -c dobara -n "__fish_dobara_using_subcommand wait" -s v -l verbose -d 'Say more'
complete -c dobara -n "__fish_dobara_using_subcommand wait" -s h -l help -d 'Print help'
complete -c dobara -n "__fish_dobara_using_subcommand status" -l state -d 'Where state lives: a directory or a redis:// URL [default: ~/.local/state/dobara]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand status" -l profile -d 'Take settings from the [NAME] table of dobara.toml' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand status" -l config -d 'The file of profiles [default: the nearest dobara.toml upward, else the user\'s]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand status" -l json -d 'Print a JSON array'
complete -c dobara -n "__fish_dobara_using_subcommand status" -l prometheus -d 'Print Prometheus text exposition'
complete -c dobara -n "__fish_dobara_using_subcommand status" -s h -l help -d 'Print help'
complete -c dobara -n "__fish_dobara_using_subcommand reset" -l state -d 'Where state lives: a directory or a redis:// URL [default: ~/.local/state/dobara]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand reset" -l profile -d 'Take settings from the [NAME] table of dobara.toml' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand reset" -l config -d 'The file of profiles [default: the nearest dobara.toml upward, else the user\'s]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand reset" -s h -l help -d 'Print help'
complete -c dobara -n "__fish_dobara_using_subcommand pause" -l for -d 'End the pause after this long [default: at reset]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand pause" -l state -d 'Where state lives: a directory or a redis:// URL [default: ~/.local/state/dobara]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand pause" -l profile -d 'Take settings from the [NAME] table of dobara.toml' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand pause" -l config -d 'The file of profiles [default: the nearest dobara.toml upward, else the user\'s]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand pause" -s h -l help -d 'Print help'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -s c -l command -d 'Run SCRIPT with sh -e, which misses a failure before a |; for a pipeline, add --shell bash' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -s n -l attempts -d 'Attempts in all, or \'unlimited\' [default: 5]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l backoff -d 'How waits grow: fixed, linear, exponential, fibonacci or decorrelated [default: exponential]' -r -f -a "fixed\t''
linear\t''
exponential\t''
fibonacci\t''
decorrelated\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l delay -d 'The first wait [default: 1s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l factor -d 'What each exponential wait is multiplied by [default: 2]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l delays -d 'Exact waits in place of a curve; the last one repeats' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l max-delay -d 'The longest wait, jitter included [default: 1m, or --delay if larger]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l jitter -d 'Randomness in each wait: none, full, equal, or P% either way [default: 50%]' -r -f -a "none\t''
full\t''
equal\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l seed -d 'Make the jitter repeatable' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l splay -d 'Wait a random time, up to DUR, before the first attempt' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l reset-after -d 'Start the backoff over after an attempt that ran this long' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -s t -l timeout -d 'Time limit for each attempt; 0 means none' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l idle-timeout -d 'End an attempt that prints or receives nothing for this long' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l total-timeout -d 'Time limit for the whole run: queueing, attempts and waits' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l kill-after -d 'Time to clean up between the first signal and KILL, or \'unlimited\' [default: 5s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l signal -d 'The first signal that a timeout sends [default: TERM]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l forward -d 'Pass these signals on to the command, and go on: HUP,WINCH' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l retry-on -d 'Retry only these failures, and timeouts [default: any; transient for HTTP]' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l stop-on -d 'Never retry these failures' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l success-on -d 'Count these as a success too' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l fail-on -d 'Count these as a failure, and retry' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l until -d 'Retry until this holds; codes here replace the usual success codes' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -s o -l output -d 'Write the successful attempt\'s output to FILE, replacing it atomically' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l show -d 'Print stdout and stderr always, on failure, or on change from the last run; -o is still written [default: always]' -r -f -a "always\t''
failure\t''
change\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l stdin -d 'Give each attempt the same input (replay), what is left (inherit), or none (null) [default: replay]' -r -f -a "replay\t''
inherit\t''
null\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l on-retry -d 'Run this between attempts, to clean up' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l fallback -d 'Run this if the run fails or is rejected; its stdout and status become the run\'s' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l shell -d 'The shell that runs scripts [default: sh]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l name -d 'Processes with one name share one state [default: from the command or host]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l breaker -d 'Stop calling after N failures in a row, or at a rate: 50%/20 calls, 50%/5m' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l min-calls -d 'Calls needed before a failure rate counts [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l breaker-counts -d 'What one call is: attempts or runs [default: attempts]' -r -f -a "attempts\t''
runs\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l cooldown -d 'How long the breaker stays open [default: 30s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l max-cooldown -d 'Double the cooldown after each failed probe, up to this' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l probes -d 'Calls that must succeed after the cooldown [default: 1]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l slow-call -d 'A success slower than this counts against the breaker' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l on-change -d 'Run this when this process opens or closes the breaker' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l concurrency -d 'At most N runs at once' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l max-wait -d 'How long to wait for a slot, a permit or the breaker, or \'unlimited\' [default: 0; unlimited for a permit]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l queue -d 'Let at most N runs wait for a slot, in order of arrival' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l rate -d 'Attempts started across all processes, such as 10/s or 100/5m' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l burst -d 'Attempts that may start at once under --rate [default: 1]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l budget -d 'In any minute, keep all processes\' retries within this share of first attempts' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l budget-min -d 'Retries a minute on top of --budget [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l min-interval -d 'Skip the run if this name succeeded more recently' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l rejected-exit -d 'The exit status when a guard rejects the run [default: 75]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l state -d 'Where state lives: a directory or a redis:// URL [default: ~/.local/state/dobara]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l state-errors -d 'If the state cannot be reached: fail, or ignore it and run unguarded [default: fail]' -r -f -a "fail\t''
ignore\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l lease -d 'How long Redis keeps the slot of a holder that has gone silent [default: 15s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l log -d 'Append a JSON line for each attempt and run; - is stderr' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l profile -d 'Take settings from the [NAME] table of dobara.toml' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l config -d 'The file of profiles [default: the nearest dobara.toml upward, else the user\'s]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l json -d 'Print JSON in place of the charts'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l hold -d 'Send only the successful attempt\'s output to stdout; use it with a pipe or $(...)'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l live -d 'Do not hold stdout back even when it is a file'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l pty -d 'Give the command a terminal for its output even where dobara has none'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l no-pty -d 'Read the command\'s output through pipes even on a terminal'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l lock -d 'One run at a time: --concurrency 1'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l trip-on-full -d 'Count a run that finds no slot as a failure for the breaker'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -s q -l quiet -d 'Say nothing about retries or giving up'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -s v -l verbose -d 'Say more'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l no-annotations -d 'Under GitHub Actions, leave no warning or summary row for a run that needed retries'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -s h -l help -d 'Print help'
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l scenario -d 'What the clients meet: contention, outage or overload [default: outage]' -r -f -a "contention\t''
outage\t''
overload\t''"
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l clients -d 'Clients, each making one run [default: 100]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l arrive-over -d 'Start each client at random within this time [default: all at once]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l outage -d 'How long the service is down at first [default: 10s in an outage]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l capacity -d 'Calls that the service can serve in a second [default: 20 in an overload]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l trials -d 'Trials to take the mean of [default: 100]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l html -d 'Also write the charts as one self-contained page' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -s n -l attempts -d 'Attempts in all, or \'unlimited\' [default: 5]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l backoff -d 'How waits grow: fixed, linear, exponential, fibonacci or decorrelated [default: exponential]' -r -f -a "fixed\t''
linear\t''
exponential\t''
fibonacci\t''
decorrelated\t''"
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l delay -d 'The first wait [default: 1s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l factor -d 'What each exponential wait is multiplied by [default: 2]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l delays -d 'Exact waits in place of a curve; the last one repeats' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l max-delay -d 'The longest wait, jitter included [default: 1m, or --delay if larger]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l jitter -d 'Randomness in each wait: none, full, equal, or P% either way [default: 50%]' -r -f -a "none\t''
full\t''
equal\t''"
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l seed -d 'Make the jitter repeatable' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l splay -d 'Wait a random time, up to DUR, before the first attempt' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l reset-after -d 'Start the backoff over after an attempt that ran this long' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l retry-on -d 'Retry only these failures, and timeouts [default: any; transient for HTTP]' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -s t -l timeout -d 'Time limit for each attempt; 0 means none' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l total-timeout -d 'Time limit for the whole run: queueing, attempts and waits' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l breaker -d 'Stop calling after N failures in a row, or at a rate: 50%/20 calls, 50%/5m' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l min-calls -d 'Calls needed before a failure rate counts [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l breaker-counts -d 'What one call is: attempts or runs [default: attempts]' -r -f -a "attempts\t''
runs\t''"
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l cooldown -d 'How long the breaker stays open [default: 30s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l max-cooldown -d 'Double the cooldown after each failed probe, up to this' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l probes -d 'Calls that must succeed after the cooldown [default: 1]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l slow-call -d 'A success slower than this counts against the breaker' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l concurrency -d 'At most N runs at once' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l max-wait -d 'How long to wait for a slot, a permit or the breaker, or \'unlimited\' [default: 0; unlimited for a permit]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l queue -d 'Let at most N runs wait for a slot, in order of arrival' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l rate -d 'Attempts started across all processes, such as 10/s or 100/5m' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l burst -d 'Attempts that may start at once under --rate [default: 1]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l budget -d 'In any minute, keep all processes\' retries within this share of first attempts' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l budget-min -d 'Retries a minute on top of --budget [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l profile -d 'Take settings from the [NAME] table of dobara.toml' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l config -d 'The file of profiles [default: the nearest dobara.toml upward, else the user\'s]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l compare -d 'Set the well-known strategies beside this policy'
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l json -d 'Print JSON in place of the charts'
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l lock -d 'One run at a time: --concurrency 1'
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l trip-on-full -d 'Count a run that finds no slot as a failure for the breaker'
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -s h -l help -d 'Print help'
complete -c dobara -n "__fish_dobara_using_subcommand stats" -l name -d 'Count only the runs of this name' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand stats" -l since -d 'Count only the last DUR, such as 7d' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand stats" -l html -d 'Also write the charts as one self-contained page' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand stats" -l json -d 'Print JSON in place of the charts'
complete -c dobara -n "__fish_dobara_using_subcommand stats" -s h -l help -d 'Print help'
complete -c dobara -n "__fish_dobara_using_subcommand completions" -s h -l help -d 'Print help'
complete -c dobara -n "__fish_dobara_using_subcommand man" -s h -l help -d 'Print help'
complete -c dobara -n "__fish_dobara_using_subcommand help" -s h -l help -d 'Print help'

function __fish_dobara_needs_command
    set -l words (commandline -opc)
    set -q words[2]; and not string match -q -- '-*' $words[2]; or return 0
    echo $words[2]
    return 1
end
