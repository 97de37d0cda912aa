//! `dobara wait`: a run for each target, side by side, and then a command.

use std::convert::Infallible;
use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;

use super::context::RunContext;
use super::engine;
use super::plan::{RunPlan, TargetPlan};
use super::run_end::{LastFailure, RunEnd};
use super::session::Session;
use super::work::WorkResult;
use crate::command::{Launcher, failure_to_start};
use crate::event::Event;
use crate::exit::Exit;
use crate::platform::{WatchedProcess, interrupts, runtime};
use crate::policy::condition::TargetKind;
use crate::policy::fault::NotReady;
use crate::policy::outcome::OutcomeKind;
use crate::report::terminal::{print_message, queue_message};
use crate::text::printable;

const PROCESS_CHECK_INTERVAL: Duration = Duration::from_millis(50);
const SHOWN_LINES: usize = 20;
const SHOWN_BYTES: usize = 2048;

pub struct WaitPlan {
    pub runs: Vec<RunPlan>,
    /// The wait fails at once if one of these processes ends.
    pub pids: Vec<u32>,
    /// What replaces dobara once every target is ready. It may be empty.
    pub command: Vec<OsString>,
    pub launcher: Launcher,
}

pub fn execute(plan: &WaitPlan) -> Result<Exit> {
    let start = |run| Session::start(run).and_then(|session| session.start_error.take().map_or(Ok(session), Err));
    let sessions: Vec<Session> = plan.runs.iter().map(start).collect::<Result<_>>()?;
    let exits = runtime::block_on_with_signals(&[], async {
        let contexts: Vec<_> =
            sessions.iter().zip(&plan.runs).map(|(session, run)| RunContext::new(session, run)).collect();
        // The processes come first, so that another program on a dead service's port is not taken for the service.
        tokio::select! {
            biased;
            never = end_with_a_process(&plan.pids, &contexts) => match never {},
            exits = join_all(contexts.iter().map(wait_for_target)) => Ok(exits),
        }
    })?;
    let failure = interrupts::first().map(Exit::Signal).or(exits.into_iter().find(|exit| *exit != Exit::SUCCESS));
    let (None, Some(program)) = (failure, plan.command.first()) else { return Ok(failure.unwrap_or(Exit::SUCCESS)) };

    let outcome = failure_to_start(program, &plan.launcher.prepare(&plan.command).exec());
    print_message(&printable(&format!("{}: {}", outcome.kind.describe(), outcome.error.unwrap_or_default())));
    Ok(Exit::of_failure(outcome.kind, TargetKind::Command))
}

async fn wait_for_target(context: &RunContext<'_>) -> Exit {
    let finished = engine::run(context).await;
    if finished.work_result() == WorkResult::Failed {
        show_last_output(context, finished.last_attempt);
    }
    context.close().await;
    finished.exit
}

/// When one of the processes has ended, this says so and ends the runs.
async fn end_with_a_process(pids: &[u32], runs: &[RunContext<'_>]) -> Infallible {
    let processes: Vec<_> = pids.iter().map(|pid| (pid, WatchedProcess::new(*pid))).collect();
    while !processes.is_empty() {
        if let Some((pid, _)) = processes.iter().find(|(_, process)| process.has_ended()) {
            queue_message(&format!("process {pid} is not running, so the wait is over"));
            let kind = OutcomeKind::NotReady(NotReady::ProcessEnded);
            let run_end = RunEnd::Permanent(LastFailure { kind, reason: kind.describe(), message: kind.describe() });
            runs.iter().for_each(|run| run.end_early(run_end.clone(), run.launcher.termination.kill_after));
            break;
        }
        tokio::time::sleep(PROCESS_CHECK_INTERVAL).await;
    }
    std::future::pending().await
}

fn show_last_output(context: &RunContext, last_attempt: u64) {
    let [before, last] = [last_attempt.saturating_sub(1), last_attempt]
        .map(|number| context.masked_tail(number, SHOWN_LINES, SHOWN_BYTES));
    // The deadline often cuts the last check short, and then the check before it says more.
    let text = if before.starts_with(&last) { before } else { last };
    if !text.is_empty() {
        let what = if matches!(context.plan.target, TargetPlan::HttpCheck(_)) { "reply" } else { "output" };
        context.listener.emit(Event::Notice(format!("the last {what} of {}:", context.plan.names.label)));
        text.lines().for_each(|line| context.listener.emit(Event::Notice(format!("  {}", line.replace('\t', "    ")))));
    }
}
