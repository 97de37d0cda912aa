//! The user's scripts around the attempts. Values reach them through the environment only.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};

use tempfile::TempPath;

use super::context::RunContext;
use super::run_end::{LastFailure, RunEnd};
use super::work::{FinishedRun, WorkResult};
use crate::command::input::Input;
use crate::event::Event;
use crate::exit::Exit;
use crate::output::pipe_copier::PipeCopier;
use crate::output::spool::Spool;
use crate::platform::files::NULL_DEVICE;
use crate::platform::stdio::Stream;
use crate::platform::threads::{blocking, on_thread};
use crate::platform::{Launch, TEMPORARY_DIRECTORY_VARIABLE, interrupts};
use crate::policy::condition::TargetKind;
use crate::policy::outcome::{Outcome, OutcomeKind};
use crate::policy::retry::Timeouts;
use crate::secrets;
use crate::target::control::AttemptControl;
use crate::text::printable;

/// Runs a script for its side effects, under `limits`: it gets no stdin, its stdout goes to stderr, and its failure is
/// a warning.
pub async fn run_hook(
    context: &RunContext<'_>,
    flag: &str,
    script: &OsStr,
    attempt: u64,
    variables: &[(&str, impl AsRef<OsStr>)],
    limits: Timeouts,
) {
    context.flush().await;
    if matches!(context.forced_end(), Some(RunEnd::OwnFailure(_))) {
        return;
    }
    match run_aside(context, script, attempt, variables, limits).await {
        Ok(outcome) if outcome.kind.is_good() || context.forced_end().is_some() => {}
        Ok(outcome) => warn_of(context, flag, outcome),
        Err(error) => context.listener.emit(Event::Warning(format!("{flag} failed: {error:#}"))),
    }
}

/// Runs a script that gets no stdin, and whose stdout goes to stderr.
pub async fn run_aside(
    context: &RunContext<'_>,
    script: &OsStr,
    attempt: u64,
    variables: &[(&str, impl AsRef<OsStr>)],
    limits: Timeouts,
) -> anyhow::Result<Outcome> {
    let mut launch = launch_of(context, script, attempt, variables);
    launch.redirect(Stream::Stdout, Stream::Stderr.duplicate()?);
    run_script(context, launch, &Input::Null, limits).await
}

/// Runs `--on-success` or `--on-failure`. `has_changed` says that the last run of the name ended differently.
pub async fn run_last_hook(run: &RunContext<'_>, finished: &FinishedRun, has_changed: bool) {
    let (flag, script) = match finished.work_result() {
        WorkResult::Succeeded => ("--on-success", &run.plan.hooks.on_success),
        WorkResult::Failed | WorkResult::Rejected => ("--on-failure", &run.plan.hooks.on_failure),
        WorkResult::Interrupted | WorkResult::NotNeeded => return,
    };
    let Some(script) = script else { return };
    let (context, output) = (&*Box::new(run.for_last_hook()), run.output_to_keep());
    let written = context.unless_stalled(blocking(move || private_file(&output))).await;
    let file = written.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()));
    let path = file.as_ref().map_or(OsStr::new(NULL_DEVICE), |path| path.as_os_str());
    if let Err(error) = &file {
        context.listener.emit(Event::Warning(format!(
            "cannot write DOBARA_OUTPUT_FILE, so {flag} gets an empty one: {error}; \
                 free some space or set {TEMPORARY_DIRECTORY_VARIABLE}"
        )));
    }
    if interrupts::first().is_none() {
        // An item of a batch has no last run to compare with, so each failure counts as a change.
        let has_changed = if run.is_nested { finished.work_result() == WorkResult::Failed } else { has_changed };
        let mut variables =
            result_variables(finished.run_end.result().name(), finished.work_exit, &finished.run_end.reason());
        variables.push(("DOBARA_CHANGED", u8::from(has_changed).to_string().into()));
        variables.push(("DOBARA_OUTPUT_FILE", path.into()));
        let limits = Timeouts { attempt: context.timeouts.total, ..Timeouts::default() };
        run_hook(context, flag, script, finished.attempts, &variables, limits).await;
    }
    let _ = context.unless_stalled(on_thread(move || drop(file))).await;
}

/// The reason is masked as in the log, because a script may send it off the machine.
fn result_variables(result: &str, last_exit: Exit, reason: &str) -> Vec<(&'static str, OsString)> {
    vec![
        ("DOBARA_RESULT", result.into()),
        ("DOBARA_LAST_EXIT", last_exit.code().to_string().into()),
        ("DOBARA_REASON", printable(&secrets::mask(reason)).into()),
    ]
}

fn launch_of(
    context: &RunContext<'_>,
    script: &OsStr,
    attempt: u64,
    variables: &[(&str, impl AsRef<OsStr>)],
) -> Launch {
    let mut launch = context.launcher.prepare(&context.launcher.script_words(script));
    launch.is_script = true;
    context.variables.set(&mut launch, attempt);
    // A dobara in the script would take `DOBARA_NAME` for its own `--name`.
    launch.set_variable("DOBARA_RUN_NAME", secrets::mask(&context.plan.names.name));
    variables.iter().for_each(|(name, value)| launch.set_variable(name, value));
    launch
}

async fn run_script(
    context: &RunContext<'_>,
    mut launch: Launch,
    input: &Input,
    limits: Timeouts,
) -> anyhow::Result<Outcome> {
    let control = AttemptControl::new();
    let stdin_writer = input.attach(&mut launch, &control)?;
    let outcome = context.supervise(&control, limits, context.launcher.run(launch, &control, &*context.listener)).await;
    stdin_writer.finish().await.and(outcome)
}

/// Runs a script whose stdout goes to the run's sink, and not to dobara's own.
async fn run_collected(context: &RunContext<'_>, mut launch: Launch, limits: Timeouts) -> anyhow::Result<Outcome> {
    let (copier, pipe) = PipeCopier::start(Spool::default(), ())?;
    launch.redirect(Stream::Stdout, pipe);
    let outcome = run_script(context, launch, &Input::Null, limits).await;
    let (output, copied) = copier.finish().await?;
    copied?;
    context.sink.write(output).await?;
    outcome
}

pub fn warn_of(context: &RunContext<'_>, flag: &str, outcome: Outcome) {
    let why = outcome.error.unwrap_or_else(|| outcome.kind.describe());
    context.listener.emit(Event::Warning(format!("{flag} failed: {why}")));
}

/// A file that only the user can read. Dropping the path removes it.
fn private_file(contents: &[u8]) -> io::Result<TempPath> {
    let mut file = tempfile::Builder::new().prefix("dobara-output-").suffix(".txt").tempfile()?;
    file.write_all(contents)?;
    Ok(file.into_temp_path())
}

pub async fn run_on_retry(context: &RunContext<'_>, failure: &LastFailure, attempts: u64) -> Result<(), RunEnd> {
    let Some(script) = &context.plan.hooks.on_retry else { return Ok(()) };
    let last_exit = Exit::of_failure(failure.kind, context.plan.conditions.target_kind);
    let variables = result_variables("retry", last_exit, &failure.reason);
    let limits = Timeouts { total: context.timeouts.total, ..Timeouts::default() };
    context.unless_ended(context.listener.flush()).await?;
    run_hook(context, "--on-retry", script, attempts, &variables, limits).await;
    context.unless_ended(async {}).await
}

pub async fn fall_back(context: &RunContext<'_>, script: &OsStr, run_end: &RunEnd, attempts: u64) -> Exit {
    context.listener.emit(Event::Detail("running the fallback".into()));
    context.flush().await;
    let variables = result_variables(run_end.result().name(), context.plan.exit(run_end), &run_end.reason());
    let limits = Timeouts { attempt: context.timeouts.attempt, ..Timeouts::default() };
    let launch = launch_of(context, script, attempts, &variables);
    let ran = if context.sink.is_collecting() {
        Box::pin(run_collected(context, launch, limits)).await
    } else {
        run_script(context, launch, &context.input, limits).await
    };
    match ran {
        Ok(outcome) if outcome.kind.is_good() => Exit::SUCCESS,
        Ok(outcome) => {
            let kind = outcome.kind;
            if matches!(kind, OutcomeKind::Timeout(_) | OutcomeKind::Spawn { .. }) {
                warn_of(context, "--fallback", outcome);
            }
            Exit::of_failure(kind, TargetKind::Command)
        }
        Err(error) => {
            context.listener.emit(Event::Error(format!("{error:#}")));
            Exit::OWN_FAILURE
        }
    }
}

/// Runs `--done-if` before any attempt. Gives the script's status, if there is a script and it has exited.
pub async fn ask_done_if(context: &RunContext<'_>) -> anyhow::Result<Option<u32>> {
    let Some(script) = &context.plan.hooks.done_if else { return Ok(None) };
    let limits = Timeouts { idle: None, ..context.timeouts };
    Ok(run_aside(context, script, 0, &[] as &[(&str, &str)], limits).await?.kind.code())
}
