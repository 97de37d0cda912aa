//! What `wait` says of one target. Polling is expected to fail for a while, so only the first failure is reported.

use std::cell::RefCell;
use std::time::Duration;

use super::terminal::{Verbosity, queue_message};
use super::{Consumer, RunIdentity};
use crate::event::{Event, LogEntry, OutcomeName, RunResult};
use crate::policy::classify::Verdict;
use crate::policy::fault::NotReady;
use crate::text::brief;

pub struct WaitMessages {
    verbosity: Verbosity,
    /// Why the target was not ready when it was last looked at.
    obstacle: RefCell<Option<String>>,
}

impl WaitMessages {
    pub fn new(verbosity: Verbosity) -> Self {
        Self { verbosity, obstacle: RefCell::default() }
    }

    /// The message for an entry, if any, and the verbosity that it needs.
    fn describe(&self, name: &str, entry: &LogEntry) -> Option<(Verbosity, String)> {
        let mut obstacle = self.obstacle.borrow_mut();
        match entry {
            LogEntry::Attempt(attempt) if attempt.verdict != Verdict::Success => {
                // If the last poll was cut short, the reason from the poll before it is more useful.
                let was_cut_short =
                    attempt.outcome == OutcomeName::Timeout || attempt.reason == NotReady::ProcessEnded.describe();
                if was_cut_short && attempt.delay_ms.is_none() && obstacle.is_some() {
                    return None;
                }
                let why =
                    attempt.error.iter().fold(attempt.reason.clone(), |reason, error| format!("{reason}: {error}"));
                let needs =
                    if obstacle.replace(why.clone()).is_none() { Verbosity::Normal } else { Verbosity::Verbose };
                attempt.delay_ms.map(|_| (needs, format!("waiting for {name}: {why}")))
            }
            LogEntry::Run(run) if run.result != RunResult::Interrupted => {
                let took = brief(Duration::from_millis(run.duration_ms));
                Some(match (run.result, obstacle.as_ref()) {
                    (RunResult::Success, None) => (Verbosity::Verbose, format!("{name} is ready")),
                    (RunResult::Success, Some(_)) => (Verbosity::Normal, format!("{name} is ready after {took}")),
                    (_, why) => {
                        (Verbosity::Normal, format!("{name} is not ready after {took}: {}", why.unwrap_or(&run.reason)))
                    }
                })
            }
            _ => None,
        }
    }
}

impl Consumer for WaitMessages {
    fn consume(&self, run: &RunIdentity, event: &Event) {
        let described = match event {
            Event::Log(entry) => self.describe(&run.name, entry),
            Event::Notice(notice) => Some((Verbosity::Normal, notice.clone())),
            Event::Warning(warning) => Some((Verbosity::Quiet, format!("warning: {warning}"))),
            Event::Error(error) => Some((Verbosity::Quiet, error.clone())),
            _ => None,
        };
        if let Some((_, message)) = described.filter(|(needs, _)| self.verbosity >= *needs) {
            queue_message(&message);
        }
    }
}
