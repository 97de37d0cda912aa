#!/usr/bin/env bash
# The GitHub Action on Linux and macOS, whose bash is 3.2. step.ps1 does the same on Windows.
set -eo pipefail

fail() {
    echo "::error title=dobara::$1"
    exit 1
}

# nick-fields/retry trims its inputs, and takes 0 for a number that was not given.
normalize_inputs() {
    local name pattern='[^[:space:]](.*[^[:space:]])?'
    for name in "${!INPUT_@}"; do
        if [[ ${!name} =~ $pattern ]]; then export "$name=${BASH_REMATCH[0]}"; else export "$name="; fi
    done
    for name in INPUT_MAX_ATTEMPTS INPUT_TIMEOUT_MINUTES INPUT_TIMEOUT_SECONDS INPUT_RETRY_ON_EXIT_CODE; do
        [[ ${!name} != 0 ]] || export "$name="
    done
}

# The runner unpacks an action in _actions/OWNER/REPOSITORY/REF. github.action_repository can name an outer action.
release_url() {
    local pattern='/_actions/([^/]+/[^/]+)/' version
    [[ $GITHUB_ACTION_PATH =~ $pattern ]] || fail "a local copy of the action belongs to no release; set download_url"
    version=$(sed -n 's/^version = "\([^"]*\)".*/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml" | head -n 1)
    url=$GITHUB_SERVER_URL/${BASH_REMATCH[1]}/releases/download/v$version
}

# A job downloads each release once, however many steps use it.
install() {
    local url=$INPUT_DOWNLOAD_URL
    [[ $url ]] || release_url
    folder=$RUNNER_TEMP/dobara-$(cksum <<<"$url" | cut -d ' ' -f 1)
    export PATH=$folder:$PATH
    [[ -x $folder/dobara ]] || DOBARA_DOWNLOAD_URL=$url DOBARA_INSTALL_DIR=$folder sh "$GITHUB_ACTION_PATH/packaging/install.sh"
    echo "$folder" >>"$GITHUB_PATH"
}

# Splits `options` into `words` at white space outside quotes.
split_options() {
    local rest=$INPUT_OPTIONS word='' in_word='' piece="^([[:space:]]+|[^[:space:]'\"]+|'[^']*'|\"[^\"]*\")" found
    words=()
    rest+=' '
    while [[ $rest ]]; do
        [[ $rest =~ $piece ]] || fail "options has a quote that is not closed"
        found=${BASH_REMATCH[1]}
        rest=${rest:${#found}}
        case $found in
        [[:space:]]*)
            [[ -z $in_word ]] || words+=("$word")
            word='' in_word=''
            ;;
        [\'\"]*) word+=${found:1:${#found}-2} in_word=1 ;;
        *) word+=$found in_word=1 ;;
        esac
    done
}

# `dobara plan` says what the options, the environment and a profile have set. The run itself reports a mistake in them.
read_settings() {
    settings=$("$folder/dobara" plan --json --command=true "${covered[@]}" "${words[@]}" 2>/dev/null </dev/null) || return 0
    [[ $settings == '{'* ]] || fail "options asks for help, so nothing would be run or retried; remove -h or --help"
}

# is_set SETTINGS [SOURCE]
is_set() {
    local pattern="\"($1)\":[{]\"source\":\"$2"
    [[ $settings =~ $pattern ]]
}

# add_option SETTINGS FLAG INPUT DEFAULT: `options` beats an input, an input beats a profile, and a profile beats the default.
add_option() {
    is_set "$1" "${3:+command line}" || arguments+=("$2=${3:-$4}")
}

is_true() {
    case $2 in
    true | True | TRUE) return 0 ;;
    false | False | FALSE | '') return 1 ;;
    *) fail "$1 must be true or false" ;;
    esac
}

add_retry_arguments() {
    add_option attempts --attempts "$INPUT_MAX_ATTEMPTS" 3
    add_option 'delays?|backoff|factor' --delays "${INPUT_RETRY_WAIT_SECONDS:+${INPUT_RETRY_WAIT_SECONDS}s}" 10s
    [[ -z $INPUT_TIMEOUT_MINUTES || -z $INPUT_TIMEOUT_SECONDS ]] || fail "give timeout_minutes or timeout_seconds, not both"
    [[ -z $INPUT_TIMEOUT_MINUTES ]] || arguments+=("--timeout=${INPUT_TIMEOUT_MINUTES}m")
    [[ -z $INPUT_TIMEOUT_SECONDS ]] || arguments+=("--timeout=${INPUT_TIMEOUT_SECONDS}s")
    local retried=$INPUT_RETRY_ON_EXIT_CODE
    case $INPUT_RETRY_ON in
    # As in nick-fields/retry, a timeout is not the exit code that was asked for.
    any | '') [[ -z $retried ]] || arguments+=(--stop-on=timeout) ;;
    error) arguments+=(--stop-on=timeout) ;;
    timeout) retried=timeout ;;
    *) fail "retry_on must be any, timeout or error; for dobara's own conditions, put --retry-on in options" ;;
    esac
    [[ -z $retried ]] || arguments+=("--retry-on=$retried")
}

# dobara's --retry-command is followed by the command itself, which would publish twice. So one script holds both.
branch_on_attempt() {
    local chosen=" ${arguments[*]} " format='if [ "$DOBARA_ATTEMPT" = 1 ]; then :\n%s\nelse :\n%s\nfi'
    local set_to_pwsh='"shell":[{][^}]*pwsh"[}]'
    if [[ $chosen == *' --shell=pwsh '* || ($chosen != *' --shell='* && $settings =~ $set_to_pwsh) ]]; then
        format='if ($env:DOBARA_ATTEMPT -eq 1) {\n%s\n} else {\n%s\n}'
    fi
    printf "$format" "$1" "$2"
}

add_script_arguments() {
    local shell=$INPUT_SHELL command=$INPUT_COMMAND retry_command=$INPUT_NEW_COMMAND_ON_RETRY
    case $shell in
    bash | sh | pwsh | '') ;;
    python)
        shell=bash command='python -c "$INPUT_COMMAND"'
        retry_command=${retry_command:+'python -c "$INPUT_NEW_COMMAND_ON_RETRY"'}
        ;;
    *) fail "on this system, shell must be bash, sh, pwsh or python" ;;
    esac
    add_option shell --shell "$shell" bash
    if [[ $retry_command ]] && is_set junit; then
        arguments+=("--retry-command=$retry_command")
    elif [[ $retry_command ]]; then
        command=$(branch_on_attempt "$command" "$retry_command")
    fi
    arguments+=("--command=$command")
    [[ -z $INPUT_ON_RETRY_COMMAND ]] || arguments+=("--on-retry=$INPUT_ON_RETRY_COMMAND")
}

# The outputs come from the run's log, which is the user's if there is one.
choose_log() {
    local pattern='"log":[{]"source":"([^"\\]|\\.)*","value":"(([^"\\]|\\.)*)"'
    if [[ $settings =~ $pattern ]]; then
        log=$(sed 's/\\\(.\)/\1/g' <<<"${BASH_REMATCH[2]}")
        [[ $log != \~/* ]] || log=$HOME/${log:2}
    else
        log=$(mktemp "$RUNNER_TEMP/dobara-log.XXXXXX")
        arguments+=("--log=$log")
    fi
    earlier_lines=0
    [[ ! -f $log ]] || earlier_lines=$(wc -l <"$log")
    if [[ $log == /* ]]; then echo "$log"; else echo "$PWD/$log"; fi >>"$log_list"
}

# The legs of a matrix have one job's name. A typed label would replace those of a profile or of DOBARA_LABEL.
label_matrix_leg() {
    if [[ ${MATRIX_JOB_TOTAL:-1} != 1 ]] && { ! is_set label || is_set label 'command line'; }; then
        arguments+=("--label=matrix=$MATRIX_JOB_INDEX")
    fi
}

# Copies the job's logs for the upload. An artifact's name must be new in its run, and gh skips one that any run repeats.
stage_logs() {
    local artifact path count=0
    artifact=dobara-log-$GITHUB_RUN_ID-$(od -An -N8 -tx1 /dev/urandom | tr -d ' \n')
    mkdir "$RUNNER_TEMP/$artifact"
    echo "${DOBARA_LOG-}" >>"$log_list"
    while IFS= read -r path; do
        [[ -f $path && -s $path && $path != /dev/* && $path != /proc/* ]] || continue
        count=$((count + 1))
        cp -- "$path" "$RUNNER_TEMP/$artifact/$count.jsonl"
    done < <(sort -u "$log_list")
    if [[ $count == 0 ]]; then echo "dobara: this job has no log to upload"; else echo "artifact=$artifact" >>"$GITHUB_OUTPUT"; fi
}

# With one stream, dobara knows that stdout is the log, and shows every attempt live.
# A cancelled job signals only this process.
run_dobara() {
    # Without job control, a background command would ignore INT.
    set -m
    "$folder/dobara" run "${arguments[@]}" "${words[@]}" 2>&1 &
    local pid=$!
    set +m
    trap 'kill -TERM "$pid"; wait "$pid" || exit' INT TERM
    status=0
    wait "$pid" || status=$?
}

write_outputs() {
    local run='' attempts='"attempts":([0-9]+)' reason='"reason":"(([^"\\]|\\.)*)"'
    why="dobara exited with $status"
    [[ ! -f $log ]] || run=$(tail -n "+$((earlier_lines + 1))" "$log" | sed -n '/"event":"run"/p' | tail -n 1)
    [[ ! $run =~ $attempts ]] || echo "total_attempts=${BASH_REMATCH[1]}" >>"$GITHUB_OUTPUT"
    [[ ! $run =~ $reason ]] || why=${BASH_REMATCH[1]}
    if [[ $status == 124 && $why == *timeout ]]; then status=1; fi
    echo "exit_code=$status" >>"$GITHUB_OUTPUT"
    [[ $status == 0 ]] || echo "exit_error=$why" >>"$GITHUB_OUTPUT"
}

# PATH stays out of GITHUB_ENV, from where it would replace the PATH of a Docker action's image.
cover_later_steps() {
    local lines line folders at
    [[ -z $INPUT_COMMAND$retry_inputs ]] ||
        fail "network and tests cover the later steps, and take only options; move the other inputs to a step of their own"
    [[ -z $uploads ]] ||
        fail "this step runs before there is a log; end the job with a step that has only upload_log, and 'if: always()'"
    split_options
    read_settings
    choose_log
    label_matrix_leg
    lines=$(TMPDIR=$RUNNER_TEMP "$folder/dobara" run "${covered[@]}" --print-env --env-format=github "${arguments[@]}" "${words[@]}") ||
        fail "dobara cannot cover the later steps; see its message above"
    while IFS= read -r line; do
        if [[ $line != PATH=* ]]; then
            echo "$line" >>"$GITHUB_ENV"
            continue
        fi
        IFS=: read -ra folders <<<"${line#PATH=}"
        # The runner puts the last line first.
        for ((at = ${#folders[@]} - 1; at >= 0; at--)); do
            [[ :$PATH: == *":${folders[at]}:"* ]] || echo "${folders[at]}" >>"$GITHUB_PATH"
        done
    done <<<"$lines"
}

normalize_inputs
install
retry_inputs=$INPUT_TIMEOUT_MINUTES$INPUT_TIMEOUT_SECONDS$INPUT_RETRY_ON_EXIT_CODE$INPUT_SHELL$INPUT_RETRY_ON
retry_inputs+=$INPUT_ON_RETRY_COMMAND$INPUT_NEW_COMMAND_ON_RETRY$INPUT_MAX_ATTEMPTS$INPUT_RETRY_WAIT_SECONDS
covered=() arguments=() log_list=$RUNNER_TEMP/dobara-logs.txt
if is_true upload_log "$INPUT_UPLOAD_LOG"; then uploads=1; else uploads=''; fi
if is_true network "$INPUT_NETWORK"; then covered+=(--network); fi
if is_true tests "$INPUT_TESTS"; then covered+=(--tests); fi
if [[ ${#covered[@]} != 0 ]]; then
    cover_later_steps
    exit 0
fi
[[ -z $uploads ]] || trap stage_logs EXIT
if [[ -z $INPUT_COMMAND ]]; then
    # An expression that came out empty must not pass for a step that ran.
    [[ -z $INPUT_OPTIONS$retry_inputs ]] || fail "command is empty, so there is nothing to run"
    # An earlier step may have ended without its summary, as after an `exec`.
    eval "${__dobara_summary-}"
    exit 0
fi
split_options
read_settings
add_retry_arguments
add_script_arguments
is_true warning_on_retry "$INPUT_WARNING_ON_RETRY" || is_set no-annotations 'command line' || arguments+=(--no-annotations)
if is_true continue_on_error "$INPUT_CONTINUE_ON_ERROR"; then continues=1; else continues=''; fi
choose_log
label_matrix_leg
run_dobara
write_outputs
[[ $status != 0 ]] || exit 0
if [[ -z $continues ]]; then
    echo "::error title=dobara::the command failed (${why//%/%25})"
    exit "$status"
fi
echo "::warning title=dobara::the command failed (${why//%/%25}), but continue_on_error is set"
