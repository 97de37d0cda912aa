//! What `wait` says of one target. Polling is expected to fail for a while, so a retry is no news.

use std::cell::RefCell;
use std::time::Duration;

use super::Identity;
use super::log::Log;
use super::terminal::{Verbosity, say};
use crate::event::{Entry, Event, Listener, OutcomeName, RunResult};
use crate::policy::classify::Verdict;
use crate::text::{brief, printable};

pub struct Readiness {
    identity: Identity,
    verbosity: Verbosity,
    log: Option<Log>,
    /// Why the target was not ready when it was last looked at.
    obstacle: RefCell<Option<String>>,
}

impl Readiness {
    pub fn new(identity: Identity, verbosity: Verbosity, log: Option<Log>) -> Self {
        Self { identity, verbosity, log, obstacle: RefCell::default() }
    }

    /// The message for an entry, if any, and the verbosity that it needs.
    fn describe(&self, entry: &Entry) -> Option<(Verbosity, String)> {
        let (name, mut obstacle) = (&self.identity.name, self.obstacle.borrow_mut());
        match entry {
            Entry::Attempt(attempt) if attempt.verdict != Verdict::Success => {
                // A last look that the deadline cut short says less than the one before it.
                if attempt.outcome == OutcomeName::Timeout && attempt.delay_ms.is_none() && obstacle.is_some() {
                    return None;
                }
                let why =
                    attempt.error.iter().fold(attempt.reason.clone(), |reason, error| format!("{reason}: {error}"));
                let needs =
                    if obstacle.replace(why.clone()).is_none() { Verbosity::Normal } else { Verbosity::Verbose };
                attempt.delay_ms.map(|_| (needs, format!("waiting for {name}: {why}")))
            }
            Entry::Run(run) if run.result != RunResult::Interrupted => {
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

impl Listener for Readiness {
    fn emit(&self, event: Event) {
        let Event::Entry(entry) = event else { return };
        if let Some(warning) = self.log.as_ref().and_then(|log| log.append(&self.identity, &entry)) {
            say(&format!("warning: {warning}"));
        }
        if let Some((_, message)) = self.describe(&entry).filter(|(needs, _)| self.verbosity >= *needs) {
            say(&printable(&message));
        }
    }
}
