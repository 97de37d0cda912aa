//! How a run ended. Hooks and pings go by what became of its own work, because its status may come from a fallback.

use super::run_end::RunEnd;
use crate::event::RunResult;
use crate::exit::Exit;
use crate::text::counted;

pub struct FinishedRun {
    pub run_end: RunEnd,
    /// The status before any fallback or stale answer.
    pub work_exit: Exit,
    pub exit: Exit,
    pub attempts: u64,
    /// The number of the attempt that decided the run. Under `--hedge`, it need not be the highest.
    pub last_attempt: u64,
    pub used_fallback: bool,
    /// How the nested runs went, if the run made any.
    pub headline: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum WorkResult {
    Succeeded,
    Failed,
    Rejected,
    Interrupted,
    /// The run was skipped, or answered without an attempt.
    NotNeeded,
}

impl FinishedRun {
    pub fn work_result(&self) -> WorkResult {
        match self.run_end.result() {
            RunResult::Success => WorkResult::Succeeded,
            RunResult::Exhausted | RunResult::Permanent | RunResult::Timeout => WorkResult::Failed,
            RunResult::Rejected => WorkResult::Rejected,
            RunResult::Interrupted => WorkResult::Interrupted,
            RunResult::Skipped => WorkResult::NotNeeded,
        }
    }

    /// Why the work did not succeed, or how the nested runs went.
    pub fn message(&self) -> Option<String> {
        let after = |why: &str| format!("giving up after {}: {why}", counted(self.attempts, "attempt"));
        Some(match &self.run_end {
            _ if self.headline.is_some() => return self.headline.clone(),
            RunEnd::Success(_) => return None,
            RunEnd::Exhausted(_) | RunEnd::Permanent(_) | RunEnd::OutOfTime(_) => after(&self.run_end.explanation()),
            RunEnd::Rejected(rejection) => format!("the run was rejected: {rejection}"),
            other => other.reason(),
        })
    }

    /// Whether the run made nested runs, and neither its deadline nor a failure of dobara's cut them short.
    pub fn is_told_by_nested_runs(&self) -> bool {
        self.headline.is_some() && !matches!(self.run_end.result(), RunResult::Permanent | RunResult::Timeout)
    }
}
