//! What happens between a failed attempt and a retry: `--kill-leftovers`, `--done-if`, and a look for a spent pipe.

use std::ffi::OsStr;
use std::path::Path;

use super::attempt::FinishedAttempt;
use super::context::RunContext;
use super::plan::RunPlan;
use super::run_end::RunEnd;
use super::scripts;
use crate::command::{Holding, find_pipe};
use crate::event::Event;
use crate::exit::Exit;
use crate::output::destination::Destination;
use crate::platform::files::NULL_DEVICE;
use crate::platform::threads::on_thread;
use crate::policy::Health;
use crate::policy::classify::{Judgement, Verdict};
use crate::policy::outcome::{OutcomeKind, TimeoutKind};
use crate::policy::retry::Timeouts;
use crate::target::Target;
use crate::target::control::AttemptControl;

/// The leftovers go first, so that none of them can finish the work after `--done-if` has found it undone.
pub async fn follow_up(context: &RunContext<'_>, target: &dyn Target, finished: &mut FinishedAttempt, attempts: u64) {
    if finished.judgement.verdict == Verdict::Success {
        return;
    }
    let control = AttemptControl::new();
    context.supervise(&control, Timeouts::default(), target.clean_up_failure(&control)).await;

    let Some(script) = &context.plan.hooks.done_if else { return };
    if finished.forced.is_some() || matches!(finished.outcome.kind, OutcomeKind::Spawn { .. }) {
        return;
    }
    // A success would pass off the part that stdout's reader has as the whole.
    if target.has_written_stdout() {
        return;
    }
    match Box::pin(is_done(context, script, finished, attempts)).await {
        Ok(true) => count_as_done(context, finished),
        Ok(false) => {}
        Err(run_end) => finished.forced = Some(run_end),
    }
}

async fn is_done(
    context: &RunContext<'_>,
    script: &OsStr,
    finished: &FinishedAttempt,
    attempts: u64,
) -> Result<bool, RunEnd> {
    let last_exit = Exit::of_failure(finished.outcome.kind, context.plan.conditions.target_kind).code().to_string();
    let limits = Timeouts { idle: None, ..context.timeouts };
    context.unless_ended(context.listener.flush()).await?;
    let outcome = scripts::run_aside(context, script, attempts, &[("DOBARA_LAST_EXIT", &last_exit)], limits).await?;
    if let Some(run_end) = context.forced_end() {
        return Err(run_end);
    }
    match outcome.kind {
        OutcomeKind::Exit(0) => return Ok(true),
        OutcomeKind::Timeout(TimeoutKind::Total) => return Err(RunEnd::total_timeout()),
        // A shell gives 126 and 127 for a program that it cannot run, which is no answer.
        OutcomeKind::Exit(code) if !matches!(code, 126 | 127) => {}
        _ => scripts::warn_of(context, "--done-if", outcome),
    }
    Ok(false)
}

fn count_as_done(context: &RunContext<'_>, finished: &mut FinishedAttempt) {
    let (number, failure) = (finished.number, finished.failure());
    let message = format!("attempt {number} failed: {}; --done-if says that the work is done", failure.message);
    context.listener.emit(Event::Notice(message));
    let reason = format!("{}, --done-if passed", failure.reason);
    finished.judgement = Judgement::plain(Verdict::Success, Health::Healthy, reason);
    finished.is_done_anyway = true;
    if let Some(file) = unwritten_file(context.plan) {
        let warning = format!("{} was not written, because the attempt failed", file.display());
        context.held_log.never_drop(&warning);
        context.listener.emit(Event::Warning(warning));
    }
}

/// The file of `-o`, unless it gets a failed attempt's output too.
fn unwritten_file(plan: &RunPlan) -> Option<&Path> {
    match plan.command().filter(|command| command.holding != Holding::Last).map(|command| &command.destination) {
        Some(Some(Destination::File(file))) => Some(file),
        _ => plan.request()?.output.file_name.as_deref().filter(|file| *file != "-" && *file != NULL_DEVICE),
    }
}

/// Ends the run in place of a retry, if the command names a pipe that the failed attempt may have read.
pub async fn refuse_spent_pipe(context: &RunContext<'_>, finished: &FinishedAttempt) -> Option<RunEnd> {
    let mut words = context.plan.command()?.words.clone();
    words.extend(context.variables.item_texts());
    // A path may lead to a network disk that hangs.
    match context.unless_ended(on_thread(move || find_pipe(&words))).await {
        Ok(Ok(why)) => Some(RunEnd::Exhausted(finished.failure().with_stop_reason(None, &why?))),
        Ok(Err(error)) => Some(anyhow::Error::from(error).context("cannot start a thread").into()),
        Err(run_end) => Some(run_end),
    }
}
