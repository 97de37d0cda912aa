//! Under GitHub Actions, says that a run ended in a timeout. The job would otherwise show only an exit status.

use std::cell::RefCell;
use std::time::Duration;

use super::annotations::workflow_data;
use super::{Consumer, RunIdentity};
use crate::event::{Event, LogEntry, OutcomeName, RunResult};
use crate::platform::stdio::write_message;
use crate::secrets::mask;
use crate::text::{brief, counted};

#[derive(Default)]
pub struct TimeoutAnnotation {
    /// The limit that the last attempt ran into, if any.
    limit: RefCell<Option<String>>,
}

impl Consumer for TimeoutAnnotation {
    fn consume(&self, identity: &RunIdentity, event: &Event) {
        match event {
            Event::Log(LogEntry::Attempt(attempt)) => {
                self.limit.replace((attempt.outcome == OutcomeName::Timeout).then(|| attempt.reason.clone()));
            }
            Event::Log(LogEntry::Run(run)) => {
                let limit = match (run.result, self.limit.take()) {
                    (RunResult::Timeout, _) => run.reason.clone(),
                    (RunResult::Exhausted | RunResult::Permanent, Some(limit)) => limit,
                    _ => return,
                };
                let (took, attempts) =
                    (brief(Duration::from_millis(run.duration_ms)), counted(run.attempts, "attempt"));
                let message = format!("{} timed out after {attempts} in {took} ({limit})", identity.step);
                write_message(format!("\n::warning title=dobara timed out::{}\n", workflow_data(&mask(&message))));
            }
            _ => {}
        }
    }
}
