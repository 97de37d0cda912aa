name: dobara
description: Retry a job's downloads and flaky tests, or one step. Takes the inputs of nick-fields/retry too.

inputs:
  network:
    description: Whether to retry the downloads of all later steps, such as pip install and git fetch. Not with command, or on Windows.
    default: "false"
  tests:
    description: Whether to retry the failed tests of all later steps, inside their runners. Not with command, or on Windows.
    default: "false"
  command:
    description: The script to run. With or without it, the action puts dobara on the PATH.
  options:
    description: More options for dobara. Quotes group words, and nothing is expanded.
  upload_log:
    description: Whether to upload the job's log so far as an artifact, for dobara stats. With network or tests, give it to a last step.
    default: "false"
  max_attempts:
    description: The most attempts to make, the first included. The default is 3.
  retry_wait_seconds:
    description: The wait before each retry. The default is 10.
  timeout_minutes:
    description: The time limit of each attempt. Give this or timeout_seconds.
  timeout_seconds:
    description: The time limit of each attempt. Give this or timeout_minutes.
  retry_on:
    description: Which failures to retry, out of any, timeout and error. The default is any.
  retry_on_exit_code:
    description: The only exit code to retry. A timeout is then not retried, unless retry_on is timeout.
  on_retry_command:
    description: A script to run before each retry. Its failure is a warning.
  new_command_on_retry:
    description: A script to run in place of command from the second attempt on. With --junit in options, it is dobara's --retry-command.
  shell:
    description: One of bash, sh, pwsh, powershell, cmd and python. The default is pwsh on Windows, and bash elsewhere.
  warning_on_retry:
    description: Whether a retry or a timeout leaves a warning on the job.
    default: "true"
  continue_on_error:
    description: Whether the step succeeds even if the command does not.
    default: "false"
  polling_interval_seconds:
    description: Accepted for nick-fields/retry. It has no effect, because dobara sees at once that a command has ended.
    default: "1"
  download_url:
    description: The folder of a release's files, such as a mirror. The default is this version's release in the action's repository.

outputs:
  total_attempts:
    description: How many attempts were made.
    value: ${{ steps.unix.outputs.total_attempts || steps.windows.outputs.total_attempts }}
  exit_code:
    description: The exit code of the last attempt, or 1 if it timed out.
    value: ${{ steps.unix.outputs.exit_code || steps.windows.outputs.exit_code }}
  exit_error:
    description: Why the command failed, if it did.
    value: ${{ steps.unix.outputs.exit_error || steps.windows.outputs.exit_error }}

runs:
  using: composite
  steps:
    - id: unix
      if: runner.os != 'Windows'
      shell: bash
      run: __dobara_summary=${__dobara_summary-} exec bash "$GITHUB_ACTION_PATH/packaging/action/step.sh"
      env:
        INPUT_NETWORK: ${{ inputs.network }}
        INPUT_TESTS: ${{ inputs.tests }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_MAX_ATTEMPTS: ${{ inputs.max_attempts }}
        INPUT_RETRY_WAIT_SECONDS: ${{ inputs.retry_wait_seconds }}
        INPUT_TIMEOUT_MINUTES: ${{ inputs.timeout_minutes }}
        INPUT_TIMEOUT_SECONDS: ${{ inputs.timeout_seconds }}
        INPUT_RETRY_ON: ${{ inputs.retry_on }}
        INPUT_RETRY_ON_EXIT_CODE: ${{ inputs.retry_on_exit_code }}
        INPUT_ON_RETRY_COMMAND: ${{ inputs.on_retry_command }}
        INPUT_NEW_COMMAND_ON_RETRY: ${{ inputs.new_command_on_retry }}
        INPUT_SHELL: ${{ inputs.shell }}
        INPUT_WARNING_ON_RETRY: ${{ inputs.warning_on_retry }}
        INPUT_CONTINUE_ON_ERROR: ${{ inputs.continue_on_error }}
        INPUT_DOWNLOAD_URL: ${{ inputs.download_url }}
        INPUT_UPLOAD_LOG: ${{ inputs.upload_log }}
        MATRIX_JOB_INDEX: ${{ strategy.job-index }}
        MATRIX_JOB_TOTAL: ${{ strategy.job-total }}
    - id: windows
      if: runner.os == 'Windows'
      shell: pwsh
      run: '& "$env:GITHUB_ACTION_PATH/packaging/action/step.ps1"'
      env:
        INPUT_NETWORK: ${{ inputs.network }}
        INPUT_TESTS: ${{ inputs.tests }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_MAX_ATTEMPTS: ${{ inputs.max_attempts }}
        INPUT_RETRY_WAIT_SECONDS: ${{ inputs.retry_wait_seconds }}
        INPUT_TIMEOUT_MINUTES: ${{ inputs.timeout_minutes }}
        INPUT_TIMEOUT_SECONDS: ${{ inputs.timeout_seconds }}
        INPUT_RETRY_ON: ${{ inputs.retry_on }}
        INPUT_RETRY_ON_EXIT_CODE: ${{ inputs.retry_on_exit_code }}
        INPUT_ON_RETRY_COMMAND: ${{ inputs.on_retry_command }}
        INPUT_NEW_COMMAND_ON_RETRY: ${{ inputs.new_command_on_retry }}
        INPUT_SHELL: ${{ inputs.shell }}
        INPUT_WARNING_ON_RETRY: ${{ inputs.warning_on_retry }}
        INPUT_CONTINUE_ON_ERROR: ${{ inputs.continue_on_error }}
        INPUT_DOWNLOAD_URL: ${{ inputs.download_url }}
        INPUT_UPLOAD_LOG: ${{ inputs.upload_log }}
        MATRIX_JOB_INDEX: ${{ strategy.job-index }}
        MATRIX_JOB_TOTAL: ${{ strategy.job-total }}
    - if: always() && (steps.unix.outputs.artifact || steps.windows.outputs.artifact)
      uses: actions/upload-artifact@v7
      continue-on-error: true
      with:
        name: ${{ steps.unix.outputs.artifact || steps.windows.outputs.artifact }}
        path: ${{ runner.temp }}/${{ steps.unix.outputs.artifact || steps.windows.outputs.artifact }}
