//! Messages for people, on stderr.

use std::cell::RefCell;
use std::io::Write;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::progress::ProgressDisplay;
use super::{Consumer, RunIdentity};
use crate::event::{AttemptEntry, Event, LONG_WAIT, LogEntry, RunResult};
use crate::platform::can_draw;
use crate::platform::stdio::{Stream, write_message};
use crate::policy::classify::Verdict;
use crate::policy::retry::Attempts;
use crate::secrets::mask;
use crate::text::{brief, counted, printable};

/// A shorter wait would only flicker.
const SHORTEST_COUNTDOWN: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum Verbosity {
    Quiet,
    /// Only why the run failed, or why it waits for long.
    Failures,
    Normal,
    Verbose,
}

pub struct TerminalConsumer {
    verbosity: Verbosity,
    max_attempts: Attempts,
    bar: RefCell<Option<ProgressDisplay>>,
}

/// Writes one message and waits for its reader, so it is for use outside a run only.
pub fn print_message(message: &str) {
    let _ = Stream::Stderr.write_all(format!("dobara: {}\n", mask(message)).as_bytes());
}

/// Writes one message during a run.
pub fn queue_message(message: &str) {
    write_message(format!("dobara: {}\n", printable(&mask(message))));
}

impl Consumer for TerminalConsumer {
    fn consume(&self, run: &RunIdentity, event: &Event) {
        // A batch has one bar for all its items.
        if run.item.is_some() && matches!(event, Event::Progress { .. } | Event::WaitBegins(_)) {
            return;
        }
        // Most items have nothing to say, and many thousands may end in a second.
        if self.verbosity < Verbosity::Verbose
            && matches!(event, Event::Log(LogEntry::Run(_) | LogEntry::Attempt(AttemptEntry { delay_ms: None, .. })))
        {
            return drop(self.bar.take());
        }
        if let Event::Progress { done, total } = event {
            return self.show_progress(*done, *total);
        }
        self.bar.take();
        let (needs, message) = match event {
            Event::WaitBegins(wait) => return self.count_down(*wait),
            Event::AttemptBegins(_) | Event::WaitEnds | Event::Progress { .. } => return,
            Event::Log(LogEntry::Attempt(attempt)) => self.describe(attempt),
            Event::Log(LogEntry::Breaker { from, to }) => {
                (Verbosity::Normal, format!("the breaker went from {from} to {to}"))
            }
            Event::Log(LogEntry::Run(run)) if run.result == RunResult::Success => {
                let took = brief(Duration::from_millis(run.duration_ms));
                (Verbosity::Verbose, format!("succeeded after {} in {took}", counted(run.attempts, "attempt")))
            }
            Event::Log(LogEntry::Run(_)) | Event::BatchEnds(_) => return,
            Event::Detail(message) => (Verbosity::Verbose, message.clone()),
            Event::Notice(message) => (Verbosity::Normal, message.clone()),
            Event::GivingUp(message) | Event::LongWait(message) => (Verbosity::Failures, message.clone()),
            Event::Warning(message) => (Verbosity::Quiet, format!("warning: {message}")),
            Event::Error(message) => (Verbosity::Quiet, message.clone()),
        };
        if self.verbosity >= needs {
            match &run.item {
                Some(item) => queue_message(&format!("{}: {message}", super::shown_item(item))),
                None => queue_message(&message),
            }
        }
    }
}

impl TerminalConsumer {
    pub fn new(verbosity: Verbosity, max_attempts: Attempts) -> Self {
        Self { verbosity, max_attempts, bar: RefCell::default() }
    }

    fn describe(&self, attempt: &AttemptEntry) -> (Verbosity, String) {
        let number = match self.max_attempts {
            Attempts::AtMost(limit) => format!("{}/{}", attempt.attempt, limit.saturating_add(attempt.uncounted)),
            Attempts::Unlimited => attempt.attempt.to_string(),
        };
        let ended = if attempt.verdict == Verdict::Success { "succeeded" } else { "failed" };
        let mut message = format!("attempt {number} {ended}");
        if self.verbosity == Verbosity::Verbose {
            message += &format!(" after {}", brief(Duration::from_millis(attempt.duration_ms)));
        }
        for part in std::iter::once(&attempt.reason).chain(&attempt.error) {
            message += &format!(": {part}");
        }
        match attempt.delay_ms {
            Some(0) => (Verbosity::Normal, format!("{message}; retrying now")),
            Some(millis) => {
                let wait = Duration::from_millis(millis);
                let needs = if wait >= LONG_WAIT { Verbosity::Failures } else { Verbosity::Normal };
                (needs, format!("{message}; retrying in {}", brief(wait)))
            }
            None => (Verbosity::Verbose, message),
        }
    }

    fn show_progress(&self, done: u64, total: Option<u64>) {
        if self.verbosity >= Verbosity::Normal && can_draw() {
            self.bar.borrow_mut().get_or_insert_with(|| ProgressDisplay::download(done, total)).set_position(done);
        }
    }

    fn count_down(&self, wait: Duration) {
        if self.verbosity >= Verbosity::Normal && wait >= SHORTEST_COUNTDOWN && can_draw() {
            self.bar.replace(Some(ProgressDisplay::countdown(wait)));
        }
    }
}
