//! A run that makes no attempt of its own: a batch, or a run that could not be set up.

use std::time::Duration;

use super::FinishedRun;
use super::context::RunContext;
use super::gate::Gate;
use super::run_end::RunEnd;
use super::work::WorkSummary;
use crate::event::{Event, LogEntry, RunEntry};
use crate::policy::condition::TargetKind;
use crate::policy::{Health, millis};

pub struct WholeRun<'a> {
    pub context: &'a RunContext<'a>,
    pub gate: &'a Gate<'a>,
    /// What the log calls the target. It holds no secret.
    pub label: &'a str,
}

impl WholeRun<'_> {
    /// Waits out the splay, and passes the guards.
    pub async fn enter(&self, splay: Duration) -> Result<(), RunEnd> {
        let enter = async {
            if !splay.is_zero() {
                tokio::time::sleep(splay).await;
            }
            self.gate.enter().await?;
            self.gate.admit(false, true).await.map(drop)
        };
        self.context.unless_ended(enter).await?
    }

    /// Says why the run could not start, and then ends it.
    pub async fn give_up(&self, run_end: RunEnd) -> FinishedRun {
        let message = run_end.final_message(0, self.gate.name(), self.gate.holder());
        message.into_iter().for_each(|event| self.context.listener.emit(event));
        self.finish(run_end, 0).await
    }

    /// Frees the slot and records the result. The log gets a line only if the items' lines do not tell the result.
    pub async fn finish(&self, run_end: RunEnd, attempts: u64) -> FinishedRun {
        let exit = run_end.exit(TargetKind::Command, self.gate.rejected_exit);
        let changed = self.gate.leave(&run_end, exit, Health::Ignored).await;
        if !matches!(run_end, RunEnd::Success(_) | RunEnd::Exhausted(_) | RunEnd::Interrupted(_) | RunEnd::ReaderGone) {
            self.context.listener.emit(Event::Log(LogEntry::Run(RunEntry {
                result: run_end.result(),
                reason: run_end.reason(),
                attempts: 0,
                waiting_attempts: None,
                duration_ms: millis(self.context.started.elapsed()),
                exit_code: exit.code(),
                fallback: false,
                target: self.label.into(),
                flaky_tests: Vec::new(),
            })));
        }
        FinishedRun {
            exit,
            changed,
            succeeded: matches!(run_end, RunEnd::Success(_)),
            own_failure: matches!(run_end, RunEnd::OwnFailure(_) | RunEnd::Local(_)),
            unguarded_warning: self.gate.unguarded_warning(),
            work: WorkSummary::new(&run_end, exit, attempts, 0),
        }
    }
}
