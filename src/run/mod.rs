//! One run, for any target. Outermost first: fallback, stale answer, total timeout, cache, bulkhead, retries, breaker
//! and rate and budget, attempt timeout, target.

mod after_failure;
mod attempt;
pub mod cache;
pub mod context;
pub mod gate;
pub mod ping;
mod retries;
pub mod run_end;
pub mod scripts;
pub mod whole;
pub mod work;

use std::time::Duration;

use anyhow::Result;

use crate::command::input::Input;
use crate::event::{Event, LogEntry, RunEntry};
use crate::exit::Exit;
use crate::output::deferred::DeferredOutput;
use crate::platform::{interrupts, stdio};
use crate::policy::classify::Conditions;
use crate::policy::retry::Retry;
use crate::policy::{Random, millis};
use crate::target::{RunSummary, Target};
use cache::Cache;
use context::RunContext;
use gate::Gate;
use retries::RetryState;
use run_end::RunEnd;
use scripts::Hooks;
use work::WorkSummary;

/// Runs one target under the policy, from its first wait to its fallback.
pub struct Engine<'a> {
    pub context: &'a RunContext<'a>,
    pub retry: &'a Retry,
    pub conditions: &'a Conditions,
    pub hooks: &'a Hooks,
    pub gate: &'a Gate<'a>,
    pub cache: Option<&'a Cache>,
    pub target: &'a dyn Target,
    /// What the log calls the target. It holds no secret.
    pub label: &'a str,
    /// The fallback's stdin.
    pub input: &'a Input,
    pub deferred: &'a DeferredOutput,
}

/// The result of a whole run, with what `--show` needs to decide whether to print.
pub struct FinishedRun {
    pub exit: Exit,
    /// Whether `--show change` has something to show.
    pub changed: bool,
    /// Whether an attempt succeeded. A fallback that succeeds does not count.
    pub succeeded: bool,
    pub own_failure: bool,
    pub unguarded_warning: Option<String>,
    pub work: WorkSummary,
}

impl Engine<'_> {
    pub async fn run(&self, random: Random) -> FinishedRun {
        let mut state = RetryState::new(random);
        let mut run_end = self.run_attempts(&mut state).await;
        let changed = self.gate.leave(&run_end, self.exit(&run_end), state.health).await;
        self.give_up_cache_lock().await;
        self.gate.report_transitions(run_end.result().name(), self.exit(&run_end)).await;
        let attempts = state.attempts;

        let mut stale = self.stale_answer(&run_end).await;
        let mut fallback = (self.hooks.fallback.as_ref())
            .filter(|_| stale.is_none() && run_end.allows_fallback() && !self.has_written_stdout());
        let summary = RunSummary {
            exit: self.exit(&run_end),
            attempts,
            reason: run_end.reason(),
            fallback_follows: stale.is_some() || fallback.is_some(),
        };
        if let Err(cut) = self.deliver(self.target.finish(&summary)).await {
            (run_end, stale, fallback) = (cut, None, None);
        }
        if let Some(event) = run_end.final_message(attempts, self.gate.name(), self.gate.holder()) {
            self.context.listener.emit(event);
        }
        let mut exit = self.exit(&run_end);
        if let Some(answer) = stale {
            exit = self.serve_stale(answer).await;
        }
        if let Some(script) = fallback {
            exit = self.fall_back(script, &run_end, attempts).await;
        }
        // A batch runs an interrupted item again, so one that has nothing left to do must stay a success.
        let is_done_item = self.context.variables.item.is_some()
            && matches!(run_end, RunEnd::Success(_))
            && (self.hooks.on_success.is_none() || self.target.finishes_when_interrupted());
        if is_done_item && self.hooks.on_success.is_some() && interrupts::first().is_some() {
            self.context.listener.emit(Event::Warning("the work is done, but the interrupt skips --on-success".into()));
        }
        if let Some(signal) = interrupts::first().filter(|_| !is_done_item) {
            run_end = RunEnd::Interrupted(signal);
            exit = self.exit(&run_end);
        }

        self.context.listener.emit(Event::Log(LogEntry::Run(RunEntry {
            result: run_end.result(),
            reason: run_end.reason(),
            attempts,
            waiting_attempts: Some(state.waiting_attempts).filter(|count| *count > 0),
            duration_ms: millis(self.context.started.elapsed()),
            exit_code: exit.code(),
            fallback: fallback.is_some(),
            target: self.label.into(),
            flaky_tests: self.target.flaky_tests(),
        })));
        FinishedRun {
            exit,
            changed,
            succeeded: matches!(run_end, RunEnd::Success(_)),
            own_failure: matches!(run_end, RunEnd::OwnFailure(_) | RunEnd::Local(_)),
            unguarded_warning: self.gate.unguarded_warning(),
            work: WorkSummary::new(&run_end, self.exit(&run_end), attempts, state.last_attempt),
        }
    }

    /// Runs the retry loop, and abandons it if the slot is lost or `--show` can no longer keep the output.
    async fn run_attempts(&self, state: &mut RetryState) -> RunEnd {
        let watch = async {
            let (why, grace) = tokio::select! {
                lost = self.gate.lost() => lost,
                why = self.deferred.failed() => (why, self.context.launcher.termination.kill_after),
            };
            self.context.abandon(why, grace);
            std::future::pending().await
        };
        // The watch comes first, so that nothing is started once the slot is lost.
        tokio::select! {
            biased;
            never = watch => never,
            ended = self.retry_loop(state) => ended.unwrap_or_else(|stopped| stopped),
        }
    }

    /// Writes output after the messages that came before it.
    async fn deliver(&self, delivery: impl Future<Output = Result<()>>) -> Result<(), RunEnd> {
        let _ = self.context.unless_stalled(stdio::MESSAGES.flush()).await;
        self.context.unless_stalled(delivery).await??;
        Ok(self.deferred.check().await?)
    }

    async fn wait(&self, duration: Duration) -> Result<(), RunEnd> {
        if duration.is_zero() {
            // Signals are served only when the runtime gets a turn.
            return self.context.unless_ended(tokio::task::yield_now()).await;
        }
        if self.context.time_left().is_some_and(|left| duration >= left) {
            return Err(RunEnd::wait_does_not_fit(None, duration));
        }
        self.context.listener.emit(Event::WaitBegins(duration));
        let waited = self.context.unless_ended(tokio::time::sleep(duration)).await;
        self.context.listener.emit(Event::WaitEnds);
        waited
    }

    fn exit(&self, run_end: &RunEnd) -> Exit {
        run_end.exit(self.conditions.target_kind, self.gate.rejected_exit)
    }
}
