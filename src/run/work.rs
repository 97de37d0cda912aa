//! What became of a run's own work. Hooks and pings go by this, because the exit status may come from a fallback.

use super::run_end::RunEnd;
use crate::event::RunResult;
use crate::exit::Exit;
use crate::text::counted;

#[derive(Clone, Copy, PartialEq)]
pub enum WorkResult {
    Succeeded,
    Failed,
    Rejected,
    Interrupted,
    /// The run was skipped, or answered without an attempt.
    NotNeeded,
}

pub struct WorkSummary {
    pub result: WorkResult,
    pub run_result: RunResult,
    /// The status before any fallback.
    pub exit: Exit,
    pub attempts: u64,
    /// The number of the attempt that decided the run. Under `--hedge`, it need not be the highest.
    pub last_attempt: u64,
    /// As in the log.
    pub reason: String,
    /// Why the work did not succeed.
    pub message: Option<String>,
}

impl WorkSummary {
    pub fn new(run_end: &RunEnd, exit: Exit, attempts: u64, last_attempt: u64) -> Self {
        let run_result = run_end.result();
        let result = match run_result {
            RunResult::Success if attempts > 0 => WorkResult::Succeeded,
            RunResult::Exhausted | RunResult::Permanent | RunResult::Timeout => WorkResult::Failed,
            RunResult::Rejected => WorkResult::Rejected,
            RunResult::Interrupted => WorkResult::Interrupted,
            RunResult::Success | RunResult::Skipped => WorkResult::NotNeeded,
        };
        let after = |why: &str| format!("giving up after {}: {why}", counted(attempts, "attempt"));
        let message = (result != WorkResult::Succeeded).then(|| match run_end {
            RunEnd::Exhausted(failure) | RunEnd::Permanent(failure) => after(&failure.message),
            RunEnd::OutOfTime(why) => after(why),
            RunEnd::Rejected(rejection) => format!("the run was rejected: {rejection}"),
            _ => run_end.reason(),
        });
        Self { result, run_result, exit, attempts, last_attempt, reason: run_end.reason(), message }
    }

    /// For a failure of dobara's own, outside the engine.
    pub fn own_failure(why: String) -> Self {
        Self::new(&RunEnd::OwnFailure(why), Exit::OWN_FAILURE, 0, 0)
    }
}
