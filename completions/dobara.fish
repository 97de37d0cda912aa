# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_dobara_global_optspecs
    string join \n n/attempts= delay= t/timeout= total-timeout= retry-on= c/command= live network tests each= name= lock once-per= until-success show= log= q/quiet backoff= factor= delays= max-delay= jitter= seed= splay= reset-after= idle-timeout= kill-after= signal= forward= kill-leftovers stop-on= success-on= fail-on= until= hold hold-last o/output= pty no-pty stdin= on-retry= done-if= fallback= on-success= on-failure= shell= quarantine= fail-on-flaky max-failed-tests= junit= retry-command= network-budget= network-add= network-remove= print-env env-format= summary format= key= j/jobs= keep-order journal= adopt-journal item-timeout= dry-run limit= halt-after= cache= stale-if-error= breaker= min-calls= breaker-counts= cooldown= max-cooldown= probes= slow-call= on-change= concurrency= max-wait= queue= trip-on-full rate= burst= budget= budget-min= min-interval= force expect= keep-output rejected-exit= state= state-errors= lease= otlp= label= v/verbose no-annotations fold ping= log-tail= profile= config= h/help V/version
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

complete -c dobara -n "__fish_dobara_needs_command" -s n -l attempts -d 'How many attempts to make in all, or \'unlimited\' [default: 5]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l delay -d 'The wait before the first retry [default: 1s]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -s t -l timeout -d 'Time limit for each attempt; 0 means none' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l total-timeout -d 'Time limit for the whole run or batch, with all its attempts and waits' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l retry-on -d 'Retry only these failures; an attempt that times out is also retried [default: any]' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_needs_command" -s c -l command -d 'Run SCRIPT with bash -e -o pipefail: a failure stops it, even in a pipeline, but not before && or ||, after !, or in a condition' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l each -d 'Make one run for each line or row of FILE, with the line in place of {} or a field in place of {.name}; - is stdin' -r -F
complete -c dobara -n "__fish_dobara_needs_command" -l name -d 'Runs with the same name share their history and their guards [default: made from the command or the host]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l once-per -d 'Start at most one run of the name in each PERIOD of the local calendar, and skip the others: hour, day, week, month, 15m, day@03:00, week@mon,06:00 or a cron expression. It implies --lock, unless --concurrency is given' -r -f -a "hour\t''
day\t''
week\t''
month\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l show -d 'When to print the log: always, after a \'failure\', or after a \'change\' in the run\'s result. Stdout that goes to a pipe or a file of its own is written either way [default: always]' -r -f -a "always\t''
failure\t''
change\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l log -d 'Append a JSON line for each attempt and each run to FILE; - is stderr' -r -F
complete -c dobara -n "__fish_dobara_needs_command" -l backoff -d 'How waits grow: fixed, linear, exponential, fibonacci or decorrelated [default: exponential]' -r -f -a "fixed\t''
linear\t''
exponential\t''
fibonacci\t''
decorrelated\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l factor -d 'What each exponential wait is multiplied by [default: 2]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l delays -d 'Use exactly these waits, such as 5s or 1s,5s,30s; the last one repeats' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l max-delay -d 'The longest wait between two attempts [default: 1m, or --delay if larger; none with --delays]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l jitter -d 'How random each wait is: P% (that much shorter or longer), full (from 0 to all of it), equal (from half to all of it) or none [default: 50%, or none with --delays]' -r -f -a "none\t''
full\t''
equal\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l seed -d 'Seed the jitter, so that every run has the same waits' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l splay -d 'Wait a random time, up to DUR, before the first attempt' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l reset-after -d 'Go back to the first wait after an attempt that ran at least this long' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l idle-timeout -d 'End an attempt that prints or receives nothing for this long' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l kill-after -d 'How long a process that is told to stop has before it is killed, or \'unlimited\' [default: 5s]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l signal -d 'The signal that tells a command to stop when it times out [default: TERM]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l forward -d 'Pass these signals on to the command without ending the run, such as HUP,WINCH' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l stop-on -d 'Never retry these failures' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l success-on -d 'Also count these results as a success' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l fail-on -d 'Count these results as a failure, even if the status is good, and retry' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l until -d 'Retry until the result matches; if COND has codes, only those are a success' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_needs_command" -s o -l output -d 'Write the successful attempt\'s output to FILE, replacing it atomically' -r -F
complete -c dobara -n "__fish_dobara_needs_command" -l stdin -d 'Give each attempt the same input (replay), what is left (inherit), or none (null) [default: replay]' -r -f -a "replay\t''
inherit\t''
null\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l on-retry -d 'Run SCRIPT before each retry, such as to clean up' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l done-if -d 'Run SCRIPT after a failed attempt; if it exits 0, the work was done after all, and the run succeeds. A resumed batch also runs it for each item in doubt; if it fails, only --retry-unsafe sends that item again' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l fallback -d 'Run SCRIPT if the run fails or is rejected, and use its stdout and exit status' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l on-success -d 'Run SCRIPT at the end if an attempt succeeded; DOBARA_OUTPUT_FILE names a file with the output' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l on-failure -d 'Run SCRIPT at the end if the run failed or was rejected; it also gets DOBARA_OUTPUT_FILE' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l shell -d 'The shell that runs scripts, in place of bash; \'sh\' ignores a failure before a |' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l quarantine -d 'Keep the tests that FILE names, as dobara prints them, from failing the run' -r -F
complete -c dobara -n "__fish_dobara_needs_command" -l max-failed-tests -d 'Do not retry if more than N tests have failed [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l junit -d 'For another runner: read this JUnit report to name the flaky tests, and add their earlier failures to it. It may be a glob' -r -F
complete -c dobara -n "__fish_dobara_needs_command" -l retry-command -d 'Start each retry with SCRIPT, and run the whole command only if that passes; with --junit, it gets the failed tests in the file DOBARA_FAILED_TESTS and as the regex DOBARA_FAILED_PATTERN' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l network-budget -d 'Stop retrying downloads once the job has lost this much time to failed attempts and waits [default: 5m]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l network-add -d 'Also retry this command, such as \'helm pull\', or allow an option, as in \'curl --unix-socket=\'' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l network-remove -d 'Never retry this program or command, such as \'npm install\'' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l env-format -d 'What --print-env prints: shell, or github for the NAME=value lines of GITHUB_ENV [default: shell]' -r -f -a "shell\t''
github\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l format -d 'The list is lines, csv, tsv, jsonl or sums; all but lines have fields, as in {.id} [default: by its extension]' -r -f -a "lines\t''
csv\t''
tsv\t''
jsonl\t''
sums\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l key -d 'What identifies an item in the journal, the log and messages, as in \'{.id}\' [default: the whole item]' -r -F
complete -c dobara -n "__fish_dobara_needs_command" -s j -l jobs -d 'Run at most N items of --each at once [default: 4]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l journal -d 'Record each finished item in FILE, and skip those that have already succeeded' -r -F
complete -c dobara -n "__fish_dobara_needs_command" -l item-timeout -d 'Time limit for each item of --each, with all its attempts and waits' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l limit -d 'Run only the first N items of --each that are not done yet' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l halt-after -d 'Start no more items of --each after N failures in a row; 0 means never. By default, after 20 in a row that are in doubt or whose credentials were refused' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l cache -d 'If the same command or request succeeded within DUR, print its saved stdout and run nothing. Implies --hold' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l stale-if-error -d 'If the run fails, but not permanently, or is rejected, print the last good stdout and exit 0. It may be as old as DUR plus --cache. Implies --hold' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l breaker -d 'Reject runs for a while after too many failures: 5 (in a row), 50%/20 (of the last 20 calls) or 50%/5m (of the last 5 minutes)' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l min-calls -d 'How many calls it takes before a percentage can open the breaker [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l breaker-counts -d 'What the breaker counts as calls: attempts, or whole runs [default: attempts]' -r -f -a "attempts\t''
runs\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l cooldown -d 'How long an open breaker rejects runs before it allows a trial call [default: 30s]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l max-cooldown -d 'Double the cooldown after each failed trial call, up to this' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l probes -d 'How many trial calls must succeed to close the breaker [default: 1]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l slow-call -d 'Count a success that takes longer than this as a failure for the breaker' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l on-change -d 'Run SCRIPT when this run opens or closes the breaker' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l concurrency -d 'Allow at most N runs of the name at once, and reject the others' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l max-wait -d 'How long to wait for --lock, --concurrency, --rate or --breaker before the run is rejected, or \'unlimited\' [default: 0, but unlimited with --queue, for --rate, and for the items of --each]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l queue -d 'Let at most N runs wait for --lock or --concurrency, in order of arrival' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l rate -d 'Limit the attempts of all runs of the name, such as 10/s or 100/5m; \'auto\' finds the server\'s limit' -r -f -a "auto\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l burst -d 'How many attempts may start together under --rate [default: 1]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l budget -d 'Limit the retries of all runs of the name to this share of their first attempts, in any minute' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l budget-min -d 'How many retries a minute are allowed in addition to --budget [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l min-interval -d 'Skip the run, and exit 0, if the name has succeeded within DUR' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l expect -d 'Make status report the name as overdue if no run has started for DUR' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l rejected-exit -d 'The exit status when a guard rejects the run [default: 75]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l state -d 'Where runs keep their shared state: a directory or a redis:// URL [default: ~/.local/state/dobara]' -r -F
complete -c dobara -n "__fish_dobara_needs_command" -l state-errors -d 'What to do if the state cannot be reached: \'fail\', or \'ignore\' to run without the guards [default: fail]' -r -f -a "fail\t''
ignore\t''"
complete -c dobara -n "__fish_dobara_needs_command" -l lease -d 'With Redis, how long a run that has stopped responding keeps its lock [default: 15s]' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l otlp -d 'Send each run and its attempts as spans to an OpenTelemetry collector, such as http://localhost:4318' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l label -d 'Add a label to each log line and span, for \'stats --by KEY\'' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l ping -d 'Report the start, the exit status and the end of the output to a monitor such as healthchecks.io' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l log-tail -d 'Log the last N lines of a failed attempt\'s output, with secrets masked' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l profile -d 'Take settings from the [NAME] table of dobara.toml' -r -f
complete -c dobara -n "__fish_dobara_needs_command" -l config -d 'Read profiles from FILE [default: dobara.toml in this folder, those above it, or your configuration folder]' -r -F
complete -c dobara -n "__fish_dobara_needs_command" -l live -d 'Pass every attempt\'s stdout on as it comes, even to a pipe or a file'
complete -c dobara -n "__fish_dobara_needs_command" -l network -d 'Run the command once, and retry each download inside it that is safe to repeat, such as pip install or git fetch. The retry options then apply to each download'
complete -c dobara -n "__fish_dobara_needs_command" -l tests -d 'Run the command once, and retry each failed test inside its runner, such as pytest, jest, go test or cargo test. -n is then the attempts of each test, and 3 by default'
complete -c dobara -n "__fish_dobara_needs_command" -l lock -d 'Allow only one run of the name at a time; with --each, only one batch'
complete -c dobara -n "__fish_dobara_needs_command" -l until-success -d 'With --once-per, let a later start try again after a failure'
complete -c dobara -n "__fish_dobara_needs_command" -s q -l quiet -d 'Say nothing about retries or giving up'
complete -c dobara -n "__fish_dobara_needs_command" -l kill-leftovers -d 'End the processes that a failed attempt left running, as a timeout would'
complete -c dobara -n "__fish_dobara_needs_command" -l hold -d 'Print only the successful attempt\'s stdout, and none if all fail'
complete -c dobara -n "__fish_dobara_needs_command" -l hold-last -d 'As --hold, but stdout or -o gets the last attempt\'s output even if it failed'
complete -c dobara -n "__fish_dobara_needs_command" -l pty -d 'Make the command\'s output a terminal, so that it keeps its colours in CI or a pipe'
complete -c dobara -n "__fish_dobara_needs_command" -l no-pty -d 'When an option needs the command\'s output, read it through pipes and not a pseudo-terminal'
complete -c dobara -n "__fish_dobara_needs_command" -l fail-on-flaky -d 'Fail if a test passed only on a retry; under --tests, its runner fails'
complete -c dobara -n "__fish_dobara_needs_command" -l print-env -d 'Run nothing, and print shell lines for eval that turn --network or --tests on for all later commands'
complete -c dobara -n "__fish_dobara_needs_command" -l summary -d 'Run nothing, and say which downloads and tests have been retried since --print-env or the last --summary'
complete -c dobara -n "__fish_dobara_needs_command" -l keep-order -d 'Write the items\' output in the order of the list'
complete -c dobara -n "__fish_dobara_needs_command" -l adopt-journal -d 'Use the journal although another command or request made it'
complete -c dobara -n "__fish_dobara_needs_command" -l dry-run -d 'Print what --each would run or send, without the items that are done, and do nothing'
complete -c dobara -n "__fish_dobara_needs_command" -l trip-on-full -d 'Count a run that --lock or --concurrency rejects as a failure for the breaker'
complete -c dobara -n "__fish_dobara_needs_command" -l force -d 'Run now, in spite of --once-per and --min-interval, and let the period\'s own run still happen'
complete -c dobara -n "__fish_dobara_needs_command" -l keep-output -d 'Keep up to 1 MiB of what each of the last 20 runs printed, for status --output'
complete -c dobara -n "__fish_dobara_needs_command" -s v -l verbose -d 'Also report successes, timings and why each failure was or was not retried'
complete -c dobara -n "__fish_dobara_needs_command" -l no-annotations -d 'Under GitHub Actions, leave no warning or summary row for a run that needed retries or timed out'
complete -c dobara -n "__fish_dobara_needs_command" -l fold -d 'Under GitHub Actions or GitLab, put each attempt in a collapsible section'
complete -c dobara -n "__fish_dobara_needs_command" -s h -l help -d 'Print the common options (-h), or all of them (--help)'
complete -c dobara -n "__fish_dobara_needs_command" -s V -l version -d 'Print version'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "run" -d 'Run a command or an HTTP request again until it works'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "http" -d 'Make a curl-style request, and retry it when that is safe'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "wait" -d 'Wait for ports, URLs, databases and files, then run a command'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "status" -d 'Show the last run, the lock\'s holder and the breaker of each name'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "reset" -d 'Forget a name\'s pause, period, breaker, history and cache'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "pause" -d 'Reject every run of a name, until reset or for a time'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "plan" -d 'Show the waits and the longest run that options give; run nothing'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "simulate" -d 'Try options on many simulated clients, and chart the load'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "stats" -d 'Sum up attempt logs: what is flaky, why, and what to change'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "completions" -d 'Print a completion script for bash, zsh, fish or powershell'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "man" -d 'Print a man page'
complete -c dobara -n "__fish_dobara_needs_command" -f -a "help" -d 'Print the help of dobara or of a subcommand'
complete -c dobara -n "__fish_dobara_using_subcommand run" -s n -l attempts -d 'How many attempts to make in all, or \'unlimited\' [default: 5]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l delay -d 'The wait before the first retry [default: 1s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -s t -l timeout -d 'Time limit for each attempt; 0 means none' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l total-timeout -d 'Time limit for the whole run or batch, with all its attempts and waits' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l retry-on -d 'Retry only these failures; an attempt that times out is also retried [default: any]' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -s c -l command -d 'Run SCRIPT with bash -e -o pipefail: a failure stops it, even in a pipeline, but not before && or ||, after !, or in a condition' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l each -d 'Make one run for each line or row of FILE, with the line in place of {} or a field in place of {.name}; - is stdin' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand run" -l name -d 'Runs with the same name share their history and their guards [default: made from the command or the host]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l once-per -d 'Start at most one run of the name in each PERIOD of the local calendar, and skip the others: hour, day, week, month, 15m, day@03:00, week@mon,06:00 or a cron expression. It implies --lock, unless --concurrency is given' -r -f -a "hour\t''
day\t''
week\t''
month\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l show -d 'When to print the log: always, after a \'failure\', or after a \'change\' in the run\'s result. Stdout that goes to a pipe or a file of its own is written either way [default: always]' -r -f -a "always\t''
failure\t''
change\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l log -d 'Append a JSON line for each attempt and each run to FILE; - is stderr' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand run" -l backoff -d 'How waits grow: fixed, linear, exponential, fibonacci or decorrelated [default: exponential]' -r -f -a "fixed\t''
linear\t''
exponential\t''
fibonacci\t''
decorrelated\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l factor -d 'What each exponential wait is multiplied by [default: 2]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l delays -d 'Use exactly these waits, such as 5s or 1s,5s,30s; the last one repeats' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l max-delay -d 'The longest wait between two attempts [default: 1m, or --delay if larger; none with --delays]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l jitter -d 'How random each wait is: P% (that much shorter or longer), full (from 0 to all of it), equal (from half to all of it) or none [default: 50%, or none with --delays]' -r -f -a "none\t''
full\t''
equal\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l seed -d 'Seed the jitter, so that every run has the same waits' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l splay -d 'Wait a random time, up to DUR, before the first attempt' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l reset-after -d 'Go back to the first wait after an attempt that ran at least this long' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l idle-timeout -d 'End an attempt that prints or receives nothing for this long' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l kill-after -d 'How long a process that is told to stop has before it is killed, or \'unlimited\' [default: 5s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l signal -d 'The signal that tells a command to stop when it times out [default: TERM]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l forward -d 'Pass these signals on to the command without ending the run, such as HUP,WINCH' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l stop-on -d 'Never retry these failures' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l success-on -d 'Also count these results as a success' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l fail-on -d 'Count these results as a failure, even if the status is good, and retry' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l until -d 'Retry until the result matches; if COND has codes, only those are a success' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -s o -l output -d 'Write the successful attempt\'s output to FILE, replacing it atomically' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand run" -l stdin -d 'Give each attempt the same input (replay), what is left (inherit), or none (null) [default: replay]' -r -f -a "replay\t''
inherit\t''
null\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l on-retry -d 'Run SCRIPT before each retry, such as to clean up' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l done-if -d 'Run SCRIPT after a failed attempt; if it exits 0, the work was done after all, and the run succeeds. A resumed batch also runs it for each item in doubt; if it fails, only --retry-unsafe sends that item again' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l fallback -d 'Run SCRIPT if the run fails or is rejected, and use its stdout and exit status' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l on-success -d 'Run SCRIPT at the end if an attempt succeeded; DOBARA_OUTPUT_FILE names a file with the output' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l on-failure -d 'Run SCRIPT at the end if the run failed or was rejected; it also gets DOBARA_OUTPUT_FILE' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l shell -d 'The shell that runs scripts, in place of bash; \'sh\' ignores a failure before a |' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l quarantine -d 'Keep the tests that FILE names, as dobara prints them, from failing the run' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand run" -l max-failed-tests -d 'Do not retry if more than N tests have failed [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l junit -d 'For another runner: read this JUnit report to name the flaky tests, and add their earlier failures to it. It may be a glob' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand run" -l retry-command -d 'Start each retry with SCRIPT, and run the whole command only if that passes; with --junit, it gets the failed tests in the file DOBARA_FAILED_TESTS and as the regex DOBARA_FAILED_PATTERN' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l network-budget -d 'Stop retrying downloads once the job has lost this much time to failed attempts and waits [default: 5m]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l network-add -d 'Also retry this command, such as \'helm pull\', or allow an option, as in \'curl --unix-socket=\'' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l network-remove -d 'Never retry this program or command, such as \'npm install\'' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l env-format -d 'What --print-env prints: shell, or github for the NAME=value lines of GITHUB_ENV [default: shell]' -r -f -a "shell\t''
github\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l format -d 'The list is lines, csv, tsv, jsonl or sums; all but lines have fields, as in {.id} [default: by its extension]' -r -f -a "lines\t''
csv\t''
tsv\t''
jsonl\t''
sums\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l key -d 'What identifies an item in the journal, the log and messages, as in \'{.id}\' [default: the whole item]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand run" -s j -l jobs -d 'Run at most N items of --each at once [default: 4]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l journal -d 'Record each finished item in FILE, and skip those that have already succeeded' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand run" -l item-timeout -d 'Time limit for each item of --each, with all its attempts and waits' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l limit -d 'Run only the first N items of --each that are not done yet' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l halt-after -d 'Start no more items of --each after N failures in a row; 0 means never. By default, after 20 in a row that are in doubt or whose credentials were refused' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l cache -d 'If the same command or request succeeded within DUR, print its saved stdout and run nothing. Implies --hold' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l stale-if-error -d 'If the run fails, but not permanently, or is rejected, print the last good stdout and exit 0. It may be as old as DUR plus --cache. Implies --hold' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l breaker -d 'Reject runs for a while after too many failures: 5 (in a row), 50%/20 (of the last 20 calls) or 50%/5m (of the last 5 minutes)' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l min-calls -d 'How many calls it takes before a percentage can open the breaker [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l breaker-counts -d 'What the breaker counts as calls: attempts, or whole runs [default: attempts]' -r -f -a "attempts\t''
runs\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l cooldown -d 'How long an open breaker rejects runs before it allows a trial call [default: 30s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l max-cooldown -d 'Double the cooldown after each failed trial call, up to this' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l probes -d 'How many trial calls must succeed to close the breaker [default: 1]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l slow-call -d 'Count a success that takes longer than this as a failure for the breaker' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l on-change -d 'Run SCRIPT when this run opens or closes the breaker' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l concurrency -d 'Allow at most N runs of the name at once, and reject the others' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l max-wait -d 'How long to wait for --lock, --concurrency, --rate or --breaker before the run is rejected, or \'unlimited\' [default: 0, but unlimited with --queue, for --rate, and for the items of --each]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l queue -d 'Let at most N runs wait for --lock or --concurrency, in order of arrival' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l rate -d 'Limit the attempts of all runs of the name, such as 10/s or 100/5m; \'auto\' finds the server\'s limit' -r -f -a "auto\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l burst -d 'How many attempts may start together under --rate [default: 1]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l budget -d 'Limit the retries of all runs of the name to this share of their first attempts, in any minute' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l budget-min -d 'How many retries a minute are allowed in addition to --budget [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l min-interval -d 'Skip the run, and exit 0, if the name has succeeded within DUR' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l expect -d 'Make status report the name as overdue if no run has started for DUR' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l rejected-exit -d 'The exit status when a guard rejects the run [default: 75]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l state -d 'Where runs keep their shared state: a directory or a redis:// URL [default: ~/.local/state/dobara]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand run" -l state-errors -d 'What to do if the state cannot be reached: \'fail\', or \'ignore\' to run without the guards [default: fail]' -r -f -a "fail\t''
ignore\t''"
complete -c dobara -n "__fish_dobara_using_subcommand run" -l lease -d 'With Redis, how long a run that has stopped responding keeps its lock [default: 15s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l otlp -d 'Send each run and its attempts as spans to an OpenTelemetry collector, such as http://localhost:4318' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l label -d 'Add a label to each log line and span, for \'stats --by KEY\'' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l ping -d 'Report the start, the exit status and the end of the output to a monitor such as healthchecks.io' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l log-tail -d 'Log the last N lines of a failed attempt\'s output, with secrets masked' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l profile -d 'Take settings from the [NAME] table of dobara.toml' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand run" -l config -d 'Read profiles from FILE [default: dobara.toml in this folder, those above it, or your configuration folder]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand run" -l live -d 'Pass every attempt\'s stdout on as it comes, even to a pipe or a file'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l network -d 'Run the command once, and retry each download inside it that is safe to repeat, such as pip install or git fetch. The retry options then apply to each download'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l tests -d 'Run the command once, and retry each failed test inside its runner, such as pytest, jest, go test or cargo test. -n is then the attempts of each test, and 3 by default'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l lock -d 'Allow only one run of the name at a time; with --each, only one batch'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l until-success -d 'With --once-per, let a later start try again after a failure'
complete -c dobara -n "__fish_dobara_using_subcommand run" -s q -l quiet -d 'Say nothing about retries or giving up'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l kill-leftovers -d 'End the processes that a failed attempt left running, as a timeout would'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l hold -d 'Print only the successful attempt\'s stdout, and none if all fail'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l hold-last -d 'As --hold, but stdout or -o gets the last attempt\'s output even if it failed'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l pty -d 'Make the command\'s output a terminal, so that it keeps its colours in CI or a pipe'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l no-pty -d 'When an option needs the command\'s output, read it through pipes and not a pseudo-terminal'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l fail-on-flaky -d 'Fail if a test passed only on a retry; under --tests, its runner fails'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l print-env -d 'Run nothing, and print shell lines for eval that turn --network or --tests on for all later commands'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l summary -d 'Run nothing, and say which downloads and tests have been retried since --print-env or the last --summary'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l keep-order -d 'Write the items\' output in the order of the list'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l adopt-journal -d 'Use the journal although another command or request made it'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l dry-run -d 'Print what --each would run or send, without the items that are done, and do nothing'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l trip-on-full -d 'Count a run that --lock or --concurrency rejects as a failure for the breaker'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l force -d 'Run now, in spite of --once-per and --min-interval, and let the period\'s own run still happen'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l keep-output -d 'Keep up to 1 MiB of what each of the last 20 runs printed, for status --output'
complete -c dobara -n "__fish_dobara_using_subcommand run" -s v -l verbose -d 'Also report successes, timings and why each failure was or was not retried'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l no-annotations -d 'Under GitHub Actions, leave no warning or summary row for a run that needed retries or timed out'
complete -c dobara -n "__fish_dobara_using_subcommand run" -l fold -d 'Under GitHub Actions or GitLab, put each attempt in a collapsible section'
complete -c dobara -n "__fish_dobara_using_subcommand run" -s h -l help -d 'Print the common options (-h), or all of them (--help)'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s X -l request -d 'The method [default: GET; POST with -d, --json or -F; PUT with -T]' -r -f -a "GET\t''
POST\t''
PUT\t''
PATCH\t''
DELETE\t''
OPTIONS\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -s H -l header -d 'Add a header as \'Name: value\', remove one as \'Name:\', or read them from @FILE' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s d -l data -d 'POST this form data; @FILE or @- reads it, without line ends' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l json -d 'POST this JSON, and accept JSON; @FILE or @- reads it' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s u -l user -d 'Basic authentication; a missing password is asked for' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s o -l output -d 'Write the body to FILE, replacing it atomically on success' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -s C -l continue-at -d 'With -, keep an unfinished download in FILE.part and resume it next time; with a number, skip that many bytes' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s n -l attempts -d 'How many attempts to make in all, or \'unlimited\' [default: 5]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s t -l timeout -d 'Time limit for each attempt; 0 means none' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l total-timeout -d 'Time limit for the whole run or batch, with all its attempts and waits' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l retry-on -d 'Retry only these failures; an attempt that times out is also retried [default: transient]' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l until -d 'Retry until the result matches; if COND has codes, only those are a success' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l idempotency-key -d 'Send this Idempotency-Key header with every attempt, and repeat a POST, which is safe only if the server honours such keys; \'auto\' makes a random key' -r -f -a "auto\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l each -d 'Make one run for each line or row of FILE, with the line in place of {} or a field in place of {.name}; - is stdin' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -s j -l jobs -d 'Run at most N items of --each at once [default: 4]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l journal -d 'Record each finished item in FILE, and skip those that have already succeeded' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -l done-if -d 'Run SCRIPT after a failed attempt; if it exits 0, the work was done after all, and the run succeeds. A resumed batch also runs it for each item in doubt; if it fails, only --retry-unsafe sends that item again' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l rate -d 'Limit the attempts of all runs of the name, such as 10/s or 100/5m; \'auto\' finds the server\'s limit' -r -f -a "auto\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l log -d 'Append a JSON line for each attempt and each run to FILE; - is stderr' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -l bearer-command -d 'Run SCRIPT for the bearer token, and again when the server answers 401' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l checksum -d 'Count a body with another checksum as a failure, and retry' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l show -d 'When to print the log: always, after a \'failure\', or after a \'change\' in the run\'s result. Stdout that goes to a pipe or a file of its own is written either way [default: always]' -r -f -a "always\t''
failure\t''
change\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l max-retry-after -d 'Fail at once if the server\'s Retry-After asks for a longer wait than this [default: 10m]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l mirror -d 'Another URL for the same thing, tried in turn on later attempts' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l hedge -d 'Send a second copy of a request that has no reply after DUR, and take the first success. Implies --hold' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l backoff -d 'How waits grow: fixed, linear, exponential, fibonacci or decorrelated [default: exponential]' -r -f -a "fixed\t''
linear\t''
exponential\t''
fibonacci\t''
decorrelated\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l delay -d 'The wait before the first retry [default: 1s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l factor -d 'What each exponential wait is multiplied by [default: 2]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l delays -d 'Use exactly these waits, such as 5s or 1s,5s,30s; the last one repeats' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l max-delay -d 'The longest wait between two attempts [default: 1m, or --delay if larger; none with --delays]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l jitter -d 'How random each wait is: P% (that much shorter or longer), full (from 0 to all of it), equal (from half to all of it) or none [default: 50%, or none with --delays]' -r -f -a "none\t''
full\t''
equal\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l seed -d 'Seed the jitter, so that every run has the same waits' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l splay -d 'Wait a random time, up to DUR, before the first attempt' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l reset-after -d 'Go back to the first wait after an attempt that ran at least this long' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l idle-timeout -d 'End an attempt that prints or receives nothing for this long' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l kill-after -d 'How long a process that is told to stop has before it is killed, or \'unlimited\' [default: 5s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l stop-on -d 'Never retry these failures' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l success-on -d 'Also count these results as a success' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l fail-on -d 'Count these results as a failure, even if the status is good, and retry' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l on-retry -d 'Run SCRIPT before each retry, such as to clean up' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l fallback -d 'Run SCRIPT if the run fails or is rejected, and use its stdout and exit status' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l on-success -d 'Run SCRIPT at the end if an attempt succeeded; DOBARA_OUTPUT_FILE names a file with the output' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l on-failure -d 'Run SCRIPT at the end if the run failed or was rejected; it also gets DOBARA_OUTPUT_FILE' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l shell -d 'The shell that runs scripts, in place of bash; \'sh\' ignores a failure before a |' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l format -d 'The list is lines, csv, tsv, jsonl or sums; all but lines have fields, as in {.id} [default: by its extension]' -r -f -a "lines\t''
csv\t''
tsv\t''
jsonl\t''
sums\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l key -d 'What identifies an item in the journal, the log and messages, as in \'{.id}\' [default: the whole item]; or, with no placeholder, the file with the private key of --cert' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -l item-timeout -d 'Time limit for each item of --each, with all its attempts and waits' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l limit -d 'Run only the first N items of --each that are not done yet' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l halt-after -d 'Start no more items of --each after N failures in a row; 0 means never. By default, after 20 in a row that are in doubt or whose credentials were refused' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l cache -d 'If the same command or request succeeded within DUR, print its saved stdout and run nothing. Implies --hold' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l stale-if-error -d 'If the run fails, but not permanently, or is rejected, print the last good stdout and exit 0. It may be as old as DUR plus --cache. Implies --hold' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l name -d 'Runs with the same name share their history and their guards [default: made from the command or the host]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l breaker -d 'Reject runs for a while after too many failures: 5 (in a row), 50%/20 (of the last 20 calls) or 50%/5m (of the last 5 minutes)' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l min-calls -d 'How many calls it takes before a percentage can open the breaker [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l breaker-counts -d 'What the breaker counts as calls: attempts, or whole runs [default: attempts]' -r -f -a "attempts\t''
runs\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l cooldown -d 'How long an open breaker rejects runs before it allows a trial call [default: 30s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l max-cooldown -d 'Double the cooldown after each failed trial call, up to this' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l probes -d 'How many trial calls must succeed to close the breaker [default: 1]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l slow-call -d 'Count a success that takes longer than this as a failure for the breaker' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l on-change -d 'Run SCRIPT when this run opens or closes the breaker' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l concurrency -d 'Allow at most N runs of the name at once, and reject the others' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l max-wait -d 'How long to wait for --lock, --concurrency, --rate or --breaker before the run is rejected, or \'unlimited\' [default: 0, but unlimited with --queue, for --rate, and for the items of --each]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l queue -d 'Let at most N runs wait for --lock or --concurrency, in order of arrival' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l burst -d 'How many attempts may start together under --rate [default: 1]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l budget -d 'Limit the retries of all runs of the name to this share of their first attempts, in any minute' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l budget-min -d 'How many retries a minute are allowed in addition to --budget [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l once-per -d 'Start at most one run of the name in each PERIOD of the local calendar, and skip the others: hour, day, week, month, 15m, day@03:00, week@mon,06:00 or a cron expression. It implies --lock, unless --concurrency is given' -r -f -a "hour\t''
day\t''
week\t''
month\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l min-interval -d 'Skip the run, and exit 0, if the name has succeeded within DUR' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l expect -d 'Make status report the name as overdue if no run has started for DUR' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l rejected-exit -d 'The exit status when a guard rejects the run [default: 75]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l state -d 'Where runs keep their shared state: a directory or a redis:// URL [default: ~/.local/state/dobara]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -l state-errors -d 'What to do if the state cannot be reached: \'fail\', or \'ignore\' to run without the guards [default: fail]' -r -f -a "fail\t''
ignore\t''"
complete -c dobara -n "__fish_dobara_using_subcommand http" -l lease -d 'With Redis, how long a run that has stopped responding keeps its lock [default: 15s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l otlp -d 'Send each run and its attempts as spans to an OpenTelemetry collector, such as http://localhost:4318' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l label -d 'Add a label to each log line and span, for \'stats --by KEY\'' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l ping -d 'Report the start, the exit status and the end of the output to a monitor such as healthchecks.io' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l log-tail -d 'Log the last N lines of a failed attempt\'s output, with secrets masked' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l profile -d 'Take settings from the [NAME] table of dobara.toml' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l config -d 'Read profiles from FILE [default: dobara.toml in this folder, those above it, or your configuration folder]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -l url -d 'Another way to give the URL; @FILE reads a secret one, of which only the host is shown' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l max-redirs -d 'Follow at most N redirects, or any number for -1 [default: 50]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l proto -d 'The protocols to allow, redirects included, such as =https' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l proto-redir -d 'The protocols that a redirect may lead to' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s A -l user-agent -d 'The User-Agent header' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s e -l referer -d 'The Referer header; add \';auto\' to set it on each redirect' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s b -l cookie -d 'Send cookies, given as NAME=VALUE or in a Netscape cookie file; \'\' only passes cookies on between redirects' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s c -l cookie-jar -d 'Keep the cookies that servers set, and write them all to FILE; - is stdout' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -s r -l range -d 'Ask for these bytes only, such as 0-499' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l oauth2-bearer -d 'Bearer authentication' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l netrc-file -d 'As --netrc, from FILE' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -l data-ascii -d 'The same as --data' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l data-raw -d 'As --data, but @ is only text' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l data-binary -d 'As --data, but a file is sent byte for byte' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l data-urlencode -d 'As --data, but URL-encoded: TEXT, NAME=TEXT, @FILE or NAME@FILE' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s F -l form -d 'POST a multipart field; NAME=@FILE attaches a file, NAME=<FILE reads the text' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l form-string -d 'As --form, but @, < and ; are only text' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s T -l upload-file -d 'PUT this file; - is stdin' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -l output-dir -d 'Where -o and -O write' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -s z -l time-cond -d 'Fetch only if it is newer than this date or file; with a leading -, only if it is older' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -l etag-compare -d 'Fetch only if the ETag is not the one in FILE' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -l etag-save -d 'Write the ETag to FILE once the body is delivered' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -s D -l dump-header -d 'Write the reply\'s headers to FILE; - is stdout' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -l max-filesize -d 'Fail if the body is larger, such as 500k, 10M or 2G' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s w -l write-out -d 'Print this after the last attempt, such as \'%{http_code}\\n\'' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l connect-timeout -d 'Time limit for each connection, with DNS and TLS [default: 30s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l cacert -d 'Trust only the CA certificates in this PEM file' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -l capath -d 'Trust only the CA certificates in this directory' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -s E -l cert -d 'The client\'s certificate, in PEM' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -s x -l proxy -d 'An HTTP or SOCKS proxy, or \'\' for none [default: from http_proxy, https_proxy or all_proxy]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s U -l proxy-user -d 'The proxy\'s login' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l noproxy -d 'Hosts and networks that need no proxy, or * [default: no_proxy]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l resolve -d 'Use this address for a host and port' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l connect-to -d 'Connect to another host and port in place of these' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l limit-rate -d 'Send and receive at most this much a second, such as 200k or 1.5M' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l unix-socket -d 'Connect through this Unix socket' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand http" -l retry -d 'Retry N times, which makes N+1 attempts' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l retry-delay -d 'Wait this long before each retry, with no jitter unless --jitter is given' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -l retry-max-time -d 'Start no retry later than this into the run' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s m -l max-time -d 'The same as --timeout' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand http" -s L -l location -d 'Follow redirects'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l dry-run -d 'Print what --each would run or send, without the items that are done, and do nothing'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s q -l quiet -d 'Say nothing about retries or giving up'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l hold -d 'Print nothing until the whole body has arrived, however large it is'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l retry-unsafe -d 'Repeat a POST or PATCH even if the server may have acted on it'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l mirror-trusted -d 'Also send credentials to mirrors on other hosts or ports'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l keep-order -d 'Write the items\' output in the order of the list'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l adopt-journal -d 'Use the journal although another command or request made it'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l lock -d 'Allow only one run of the name at a time; with --each, only one batch'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l trip-on-full -d 'Count a run that --lock or --concurrency rejects as a failure for the breaker'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l until-success -d 'With --once-per, let a later start try again after a failure'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l force -d 'Run now, in spite of --once-per and --min-interval, and let the period\'s own run still happen'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l keep-output -d 'Keep up to 1 MiB of what each of the last 20 runs printed, for status --output'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s v -l verbose -d 'Also report successes, timings and why each failure was or was not retried'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l no-annotations -d 'Under GitHub Actions, leave no warning or summary row for a run that needed retries or timed out'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l fold -d 'Under GitHub Actions or GitLab, put each attempt in a collapsible section'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s I -l head -d 'Send HEAD, and show the reply\'s headers'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s g -l globoff -d 'Take [] and {} in the URL as they are'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l location-trusted -d 'Follow redirects, and send credentials wherever they lead'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l netrc -d 'Take each host\'s login from ~/.netrc'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l netrc-optional -d 'As --netrc, if the file exists'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s G -l get -d 'Put the data in the URL\'s query'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s O -l remote-name -d 'As -o, named by the URL\'s last segment'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s J -l remote-header-name -d 'With -O, use the file name that the server gives, unless that file exists'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l create-dirs -d 'Create the output file\'s directories'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l skip-existing -d 'Do nothing if the output file exists'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s R -l remote-time -d 'Give the output file the server\'s modification time'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s N -l no-buffer -d 'Send the body to stdout as it comes'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s i -l include -d 'Put the reply\'s headers before its body'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s f -l fail -d 'Do not print the body of an error status, which otherwise goes to stderr'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l fail-with-body -d 'Send the last error\'s body to stdout'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l compressed -d 'Ask for a compressed body, and decode it'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s s -l silent -d 'The same as --quiet'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s S -l show-error -d 'Under -s, still say why the run failed'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l no-progress-meter -d 'Show no download bar'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l progress-bar -d 'Show a download bar on a terminal, as by default'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s k -l insecure -d 'Accept any certificate from a server'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l tlsv1.2 -d 'Require TLS 1.2 or later, which dobara always does'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l tlsv1.3 -d 'TLS 1.3 only'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l proxy-insecure -d 'Accept any certificate from an HTTPS proxy'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s 4 -l ipv4 -d 'Resolve names to IPv4 addresses only'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s 6 -l ipv6 -d 'Resolve names to IPv6 addresses only'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l http1.1 -d 'Speak HTTP/1.1 only'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l http2 -d 'Speak HTTP/2 where TLS offers it, as by default'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l http2-prior-knowledge -d 'Speak HTTP/2 only, even without TLS'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l retry-all-errors -d 'The same as --retry-on any'
complete -c dobara -n "__fish_dobara_using_subcommand http" -l retry-connrefused -d 'Retry a failure to connect even if --retry-on leaves it out'
complete -c dobara -n "__fish_dobara_using_subcommand http" -s h -l help -d 'Print the common options (-h), or all of them (--help)'
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l total-timeout -d 'Time limit for the whole wait; 0 means none [default: 1m]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -s t -l timeout -d 'Time limit for each check; 0 means none [default: 5s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l cmd -d 'Also wait until SCRIPT succeeds; its output is shown only if it never does' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l until -d 'Retry until the result matches; if COND has codes, only those are a success' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand wait" -s H -l header -d 'Add a header as \'Name: value\', remove one as \'Name:\', or read them from @FILE' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l pid -d 'Fail at once if this process ends during the wait' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l shell -d 'The shell that runs scripts, in place of bash; \'sh\' ignores a failure before a |' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -s n -l attempts -d 'How many times to check each target, or \'unlimited\' [default: unlimited]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l backoff -d 'How waits grow: fixed, linear, exponential, fibonacci or decorrelated [default: exponential]' -r -f -a "fixed\t''
linear\t''
exponential\t''
fibonacci\t''
decorrelated\t''"
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l delay -d 'The wait after the first check [default: 50ms]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l factor -d 'What each exponential wait is multiplied by [default: 2]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l delays -d 'Use exactly these waits, such as 5s or 1s,5s,30s; the last one repeats' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l max-delay -d 'The longest wait between two attempts [default: 500ms, or --delay if larger; none with --delays]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l jitter -d 'How random each wait is: P% (that much shorter or longer), full (from 0 to all of it), equal (from half to all of it) or none [default: 50%, or none with --delays]' -r -f -a "none\t''
full\t''
equal\t''"
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l seed -d 'Seed the jitter, so that every run has the same waits' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l splay -d 'Wait a random time, up to DUR, before the first attempt' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l reset-after -d 'Go back to the first wait after an attempt that ran at least this long' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l retry-on -d 'Retry only these failures; an attempt that times out is also retried [default: any]' -r -f -a "auto\t''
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
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l success-on -d 'Also count these results as a success' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l fail-on -d 'Count these results as a failure, even if the status is good, and retry' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l cacert -d 'Trust only the CA certificates in this PEM file' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l log -d 'Append a JSON line for each attempt and each run to FILE; - is stderr' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l otlp -d 'Send each run and its attempts as spans to an OpenTelemetry collector, such as http://localhost:4318' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l label -d 'Add a label to each log line and span, for \'stats --by KEY\'' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l profile -d 'Take settings from the [NAME] table of dobara.toml' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l config -d 'Read profiles from FILE [default: dobara.toml in this folder, those above it, or your configuration folder]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand wait" -s k -l insecure -d 'Accept any certificate from a server'
complete -c dobara -n "__fish_dobara_using_subcommand wait" -s q -l quiet -d 'Say nothing about the wait'
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l proxy-insecure -d 'Accept any certificate from an HTTPS proxy'
complete -c dobara -n "__fish_dobara_using_subcommand wait" -s v -l verbose -d 'Report every check'
complete -c dobara -n "__fish_dobara_using_subcommand wait" -l no-annotations -d 'Under GitHub Actions, leave no annotation for a wait that timed out'
complete -c dobara -n "__fish_dobara_using_subcommand wait" -s h -l help -d 'Print the common options (-h), or all of them (--help)'
complete -c dobara -n "__fish_dobara_using_subcommand status" -l state -d 'Where runs keep their shared state: a directory or a redis:// URL [default: ~/.local/state/dobara]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand status" -l profile -d 'Take settings from the [NAME] table of dobara.toml' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand status" -l config -d 'Read profiles from FILE [default: dobara.toml in this folder, those above it, or your configuration folder]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand status" -l check -d 'Print a line for each job, or each NAME, that failed, was killed or is overdue, and exit 1 if there is one'
complete -c dobara -n "__fish_dobara_using_subcommand status" -l runs -d 'List the last 20 runs of NAME, newest first'
complete -c dobara -n "__fish_dobara_using_subcommand status" -l output -d 'Print what the last run of NAME, or the run RUN_ID, printed under --keep-output'
complete -c dobara -n "__fish_dobara_using_subcommand status" -l json -d 'Print a JSON array'
complete -c dobara -n "__fish_dobara_using_subcommand status" -l prometheus -d 'Print Prometheus text exposition'
complete -c dobara -n "__fish_dobara_using_subcommand status" -s h -l help -d 'Print the common options (-h), or all of them (--help)'
complete -c dobara -n "__fish_dobara_using_subcommand reset" -l state -d 'Where runs keep their shared state: a directory or a redis:// URL [default: ~/.local/state/dobara]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand reset" -l profile -d 'Take settings from the [NAME] table of dobara.toml' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand reset" -l config -d 'Read profiles from FILE [default: dobara.toml in this folder, those above it, or your configuration folder]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand reset" -s h -l help -d 'Print the common options (-h), or all of them (--help)'
complete -c dobara -n "__fish_dobara_using_subcommand pause" -l for -d 'End the pause after this long [default: at reset]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand pause" -l state -d 'Where runs keep their shared state: a directory or a redis:// URL [default: ~/.local/state/dobara]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand pause" -l profile -d 'Take settings from the [NAME] table of dobara.toml' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand pause" -l config -d 'Read profiles from FILE [default: dobara.toml in this folder, those above it, or your configuration folder]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand pause" -s h -l help -d 'Print the common options (-h), or all of them (--help)'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -s n -l attempts -d 'How many attempts to make in all, or \'unlimited\' [default: 5]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l delay -d 'The wait before the first retry [default: 1s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l backoff -d 'How waits grow: fixed, linear, exponential, fibonacci or decorrelated [default: exponential]' -r -f -a "fixed\t''
linear\t''
exponential\t''
fibonacci\t''
decorrelated\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l max-delay -d 'The longest wait between two attempts [default: 1m, or --delay if larger; none with --delays]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l jitter -d 'How random each wait is: P% (that much shorter or longer), full (from 0 to all of it), equal (from half to all of it) or none [default: 50%, or none with --delays]' -r -f -a "none\t''
full\t''
equal\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -s t -l timeout -d 'Time limit for each attempt; 0 means none' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l total-timeout -d 'Time limit for the whole run or batch, with all its attempts and waits' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l profile -d 'Take settings from the [NAME] table of dobara.toml' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -s c -l command -d 'Run SCRIPT with bash -e -o pipefail: a failure stops it, even in a pipeline, but not before && or ||, after !, or in a condition' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l factor -d 'What each exponential wait is multiplied by [default: 2]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l delays -d 'Use exactly these waits, such as 5s or 1s,5s,30s; the last one repeats' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l seed -d 'Seed the jitter, so that every run has the same waits' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l splay -d 'Wait a random time, up to DUR, before the first attempt' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l reset-after -d 'Go back to the first wait after an attempt that ran at least this long' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l idle-timeout -d 'End an attempt that prints or receives nothing for this long' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l kill-after -d 'How long a process that is told to stop has before it is killed, or \'unlimited\' [default: 5s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l signal -d 'The signal that tells a command to stop when it times out [default: TERM]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l forward -d 'Pass these signals on to the command without ending the run, such as HUP,WINCH' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l retry-on -d 'Retry only these failures; an attempt that times out is also retried [default: any]' -r -f -a "auto\t''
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
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l success-on -d 'Also count these results as a success' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l fail-on -d 'Count these results as a failure, even if the status is good, and retry' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l until -d 'Retry until the result matches; if COND has codes, only those are a success' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -s o -l output -d 'Write the successful attempt\'s output to FILE, replacing it atomically' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l show -d 'When to print the log: always, after a \'failure\', or after a \'change\' in the run\'s result. Stdout that goes to a pipe or a file of its own is written either way [default: always]' -r -f -a "always\t''
failure\t''
change\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l stdin -d 'Give each attempt the same input (replay), what is left (inherit), or none (null) [default: replay]' -r -f -a "replay\t''
inherit\t''
null\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l on-retry -d 'Run SCRIPT before each retry, such as to clean up' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l done-if -d 'Run SCRIPT after a failed attempt; if it exits 0, the work was done after all, and the run succeeds. A resumed batch also runs it for each item in doubt; if it fails, only --retry-unsafe sends that item again' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l fallback -d 'Run SCRIPT if the run fails or is rejected, and use its stdout and exit status' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l on-success -d 'Run SCRIPT at the end if an attempt succeeded; DOBARA_OUTPUT_FILE names a file with the output' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l on-failure -d 'Run SCRIPT at the end if the run failed or was rejected; it also gets DOBARA_OUTPUT_FILE' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l shell -d 'The shell that runs scripts, in place of bash; \'sh\' ignores a failure before a |' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l quarantine -d 'Keep the tests that FILE names, as dobara prints them, from failing the run' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l max-failed-tests -d 'Do not retry if more than N tests have failed [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l junit -d 'For another runner: read this JUnit report to name the flaky tests, and add their earlier failures to it. It may be a glob' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l retry-command -d 'Start each retry with SCRIPT, and run the whole command only if that passes; with --junit, it gets the failed tests in the file DOBARA_FAILED_TESTS and as the regex DOBARA_FAILED_PATTERN' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l network-budget -d 'Stop retrying downloads once the job has lost this much time to failed attempts and waits [default: 5m]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l network-add -d 'Also retry this command, such as \'helm pull\', or allow an option, as in \'curl --unix-socket=\'' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l network-remove -d 'Never retry this program or command, such as \'npm install\'' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l env-format -d 'What --print-env prints: shell, or github for the NAME=value lines of GITHUB_ENV [default: shell]' -r -f -a "shell\t''
github\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l each -d 'Make one run for each line or row of FILE, with the line in place of {} or a field in place of {.name}; - is stdin' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l format -d 'The list is lines, csv, tsv, jsonl or sums; all but lines have fields, as in {.id} [default: by its extension]' -r -f -a "lines\t''
csv\t''
tsv\t''
jsonl\t''
sums\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l key -d 'What identifies an item in the journal, the log and messages, as in \'{.id}\' [default: the whole item]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand plan" -s j -l jobs -d 'Run at most N items of --each at once [default: 4]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l journal -d 'Record each finished item in FILE, and skip those that have already succeeded' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l item-timeout -d 'Time limit for each item of --each, with all its attempts and waits' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l limit -d 'Run only the first N items of --each that are not done yet' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l halt-after -d 'Start no more items of --each after N failures in a row; 0 means never. By default, after 20 in a row that are in doubt or whose credentials were refused' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l cache -d 'If the same command or request succeeded within DUR, print its saved stdout and run nothing. Implies --hold' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l stale-if-error -d 'If the run fails, but not permanently, or is rejected, print the last good stdout and exit 0. It may be as old as DUR plus --cache. Implies --hold' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l name -d 'Runs with the same name share their history and their guards [default: made from the command or the host]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l breaker -d 'Reject runs for a while after too many failures: 5 (in a row), 50%/20 (of the last 20 calls) or 50%/5m (of the last 5 minutes)' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l min-calls -d 'How many calls it takes before a percentage can open the breaker [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l breaker-counts -d 'What the breaker counts as calls: attempts, or whole runs [default: attempts]' -r -f -a "attempts\t''
runs\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l cooldown -d 'How long an open breaker rejects runs before it allows a trial call [default: 30s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l max-cooldown -d 'Double the cooldown after each failed trial call, up to this' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l probes -d 'How many trial calls must succeed to close the breaker [default: 1]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l slow-call -d 'Count a success that takes longer than this as a failure for the breaker' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l on-change -d 'Run SCRIPT when this run opens or closes the breaker' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l concurrency -d 'Allow at most N runs of the name at once, and reject the others' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l max-wait -d 'How long to wait for --lock, --concurrency, --rate or --breaker before the run is rejected, or \'unlimited\' [default: 0, but unlimited with --queue, for --rate, and for the items of --each]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l queue -d 'Let at most N runs wait for --lock or --concurrency, in order of arrival' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l rate -d 'Limit the attempts of all runs of the name, such as 10/s or 100/5m; \'auto\' finds the server\'s limit' -r -f -a "auto\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l burst -d 'How many attempts may start together under --rate [default: 1]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l budget -d 'Limit the retries of all runs of the name to this share of their first attempts, in any minute' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l budget-min -d 'How many retries a minute are allowed in addition to --budget [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l once-per -d 'Start at most one run of the name in each PERIOD of the local calendar, and skip the others: hour, day, week, month, 15m, day@03:00, week@mon,06:00 or a cron expression. It implies --lock, unless --concurrency is given' -r -f -a "hour\t''
day\t''
week\t''
month\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l min-interval -d 'Skip the run, and exit 0, if the name has succeeded within DUR' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l expect -d 'Make status report the name as overdue if no run has started for DUR' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l rejected-exit -d 'The exit status when a guard rejects the run [default: 75]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l state -d 'Where runs keep their shared state: a directory or a redis:// URL [default: ~/.local/state/dobara]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l state-errors -d 'What to do if the state cannot be reached: \'fail\', or \'ignore\' to run without the guards [default: fail]' -r -f -a "fail\t''
ignore\t''"
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l lease -d 'With Redis, how long a run that has stopped responding keeps its lock [default: 15s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l log -d 'Append a JSON line for each attempt and each run to FILE; - is stderr' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l otlp -d 'Send each run and its attempts as spans to an OpenTelemetry collector, such as http://localhost:4318' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l label -d 'Add a label to each log line and span, for \'stats --by KEY\'' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l ping -d 'Report the start, the exit status and the end of the output to a monitor such as healthchecks.io' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l log-tail -d 'Log the last N lines of a failed attempt\'s output, with secrets masked' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l config -d 'Read profiles from FILE [default: dobara.toml in this folder, those above it, or your configuration folder]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l json -d 'Print JSON in place of the charts'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l kill-leftovers -d 'End the processes that a failed attempt left running, as a timeout would'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l hold -d 'Print only the successful attempt\'s stdout, and none if all fail'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l hold-last -d 'As --hold, but stdout or -o gets the last attempt\'s output even if it failed'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l live -d 'Pass every attempt\'s stdout on as it comes, even to a pipe or a file'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l pty -d 'Make the command\'s output a terminal, so that it keeps its colours in CI or a pipe'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l no-pty -d 'When an option needs the command\'s output, read it through pipes and not a pseudo-terminal'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l tests -d 'Run the command once, and retry each failed test inside its runner, such as pytest, jest, go test or cargo test. -n is then the attempts of each test, and 3 by default'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l fail-on-flaky -d 'Fail if a test passed only on a retry; under --tests, its runner fails'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l network -d 'Run the command once, and retry each download inside it that is safe to repeat, such as pip install or git fetch. The retry options then apply to each download'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l print-env -d 'Run nothing, and print shell lines for eval that turn --network or --tests on for all later commands'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l summary -d 'Run nothing, and say which downloads and tests have been retried since --print-env or the last --summary'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l keep-order -d 'Write the items\' output in the order of the list'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l adopt-journal -d 'Use the journal although another command or request made it'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l dry-run -d 'Print what --each would run or send, without the items that are done, and do nothing'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l lock -d 'Allow only one run of the name at a time; with --each, only one batch'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l trip-on-full -d 'Count a run that --lock or --concurrency rejects as a failure for the breaker'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l until-success -d 'With --once-per, let a later start try again after a failure'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l force -d 'Run now, in spite of --once-per and --min-interval, and let the period\'s own run still happen'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l keep-output -d 'Keep up to 1 MiB of what each of the last 20 runs printed, for status --output'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -s q -l quiet -d 'Say nothing about retries or giving up'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -s v -l verbose -d 'Also report successes, timings and why each failure was or was not retried'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l no-annotations -d 'Under GitHub Actions, leave no warning or summary row for a run that needed retries or timed out'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -l fold -d 'Under GitHub Actions or GitLab, put each attempt in a collapsible section'
complete -c dobara -n "__fish_dobara_using_subcommand plan" -s h -l help -d 'Print the common options (-h), or all of them (--help)'
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l scenario -d 'What the clients meet: contention, outage, overload or limit [default: outage]' -r -f -a "contention\t''
outage\t''
overload\t''
limit\t''"
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l clients -d 'How many clients there are; each makes one run [default: 100]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l outage -d 'How long the service is down at first [default: 10s in an outage]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l capacity -d 'Calls that the service can serve in a second [default: 20 in an overload or a limit]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -s n -l attempts -d 'How many attempts to make in all, or \'unlimited\' [default: 5]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l delay -d 'The wait before the first retry [default: 1s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l jitter -d 'How random each wait is: P% (that much shorter or longer), full (from 0 to all of it), equal (from half to all of it) or none [default: 50%, or none with --delays]' -r -f -a "none\t''
full\t''
equal\t''"
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l breaker -d 'Reject runs for a while after too many failures: 5 (in a row), 50%/20 (of the last 20 calls) or 50%/5m (of the last 5 minutes)' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l rate -d 'Limit the attempts of all runs of the name, such as 10/s or 100/5m; \'auto\' finds the server\'s limit' -r -f -a "auto\t''"
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l html -d 'Also write the charts as one self-contained page' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l arrive-over -d 'Start each client at random within this time [default: all at once]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l trials -d 'How many times to repeat the simulation; the figures are means [default: 100]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l backoff -d 'How waits grow: fixed, linear, exponential, fibonacci or decorrelated [default: exponential]' -r -f -a "fixed\t''
linear\t''
exponential\t''
fibonacci\t''
decorrelated\t''"
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l factor -d 'What each exponential wait is multiplied by [default: 2]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l delays -d 'Use exactly these waits, such as 5s or 1s,5s,30s; the last one repeats' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l max-delay -d 'The longest wait between two attempts [default: 1m, or --delay if larger; none with --delays]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l seed -d 'Seed the jitter, so that every run has the same waits' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l splay -d 'Wait a random time, up to DUR, before the first attempt' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l reset-after -d 'Go back to the first wait after an attempt that ran at least this long' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l retry-on -d 'Retry only these failures; an attempt that times out is also retried [default: any]' -r -f -a "auto\t''
transient\t''
timeout\t''
signal\t''
network\t''
any\t''"
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -s t -l timeout -d 'Time limit for each attempt; 0 means none' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l total-timeout -d 'Time limit for the whole run or batch, with all its attempts and waits' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l min-calls -d 'How many calls it takes before a percentage can open the breaker [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l breaker-counts -d 'What the breaker counts as calls: attempts, or whole runs [default: attempts]' -r -f -a "attempts\t''
runs\t''"
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l cooldown -d 'How long an open breaker rejects runs before it allows a trial call [default: 30s]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l max-cooldown -d 'Double the cooldown after each failed trial call, up to this' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l probes -d 'How many trial calls must succeed to close the breaker [default: 1]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l slow-call -d 'Count a success that takes longer than this as a failure for the breaker' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l concurrency -d 'Allow at most N runs of the name at once, and reject the others' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l max-wait -d 'How long to wait for --lock, --concurrency, --rate or --breaker before the run is rejected, or \'unlimited\' [default: 0, but unlimited with --queue, for --rate, and for the items of --each]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l queue -d 'Let at most N runs wait for --lock or --concurrency, in order of arrival' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l burst -d 'How many attempts may start together under --rate [default: 1]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l budget -d 'Limit the retries of all runs of the name to this share of their first attempts, in any minute' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l budget-min -d 'How many retries a minute are allowed in addition to --budget [default: 10]' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l profile -d 'Take settings from the [NAME] table of dobara.toml' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l config -d 'Read profiles from FILE [default: dobara.toml in this folder, those above it, or your configuration folder]' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l compare -d 'Also show the well-known strategies, for comparison'
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l json -d 'Print JSON in place of the charts'
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l lock -d 'Allow only one run of the name at a time; with --each, only one batch'
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -l trip-on-full -d 'Count a run that --lock or --concurrency rejects as a failure for the breaker'
complete -c dobara -n "__fish_dobara_using_subcommand simulate" -s h -l help -d 'Print the common options (-h), or all of them (--help)'
complete -c dobara -n "__fish_dobara_using_subcommand stats" -l name -d 'Count only the runs of this name or step' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand stats" -l since -d 'Count only the last DUR, such as 7d' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand stats" -l only -d 'Count only the runs with this label, such as repo=shop/cart' -r -f
complete -c dobara -n "__fish_dobara_using_subcommand stats" -l by -d 'Group the runs by step, by name, or by a label such as repo or branch [default: step]' -r -f -a "step\t''
name\t''
repo\t''
commit\t''
branch\t''
job\t''"
complete -c dobara -n "__fish_dobara_using_subcommand stats" -l html -d 'Also write the charts as one self-contained page' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand stats" -l current -d 'Start from the quarantine in FILE, and keep its entries until they are healthy' -r -F
complete -c dobara -n "__fish_dobara_using_subcommand stats" -l json -d 'Print JSON in place of the charts'
complete -c dobara -n "__fish_dobara_using_subcommand stats" -l markdown -d 'Print Markdown in place of the charts, as for a step summary'
complete -c dobara -n "__fish_dobara_using_subcommand stats" -l quarantine -d 'Print the flakiest tests as a file for \'dobara --tests --quarantine\', and name those that are healthy again'
complete -c dobara -n "__fish_dobara_using_subcommand stats" -s h -l help -d 'Print the common options (-h), or all of them (--help)'
complete -c dobara -n "__fish_dobara_using_subcommand completions" -s h -l help -d 'Print the common options (-h), or all of them (--help)'
complete -c dobara -n "__fish_dobara_using_subcommand man" -s h -l help -d 'Print the common options (-h), or all of them (--help)'
complete -c dobara -n "__fish_dobara_using_subcommand help" -s h -l help -d 'Print the common options (-h), or all of them (--help)'

function __fish_dobara_needs_command
    set -l words (commandline -opc)
    set -q words[2]; and not string match -q -- '-*' $words[2]; or return 0
    echo $words[2]
    return 1
end
