//! `--fold`: puts each attempt in a collapsible section of a CI log. The markers go to stderr, like every message.

use std::cell::Cell;
use std::time::SystemTime;

use super::annotations::workflow_data;
use super::{Consumer, RunIdentity, labels};
use crate::event::{Event, LogEntry};
use crate::platform::stdio::write_message;
use crate::secrets::mask;
use crate::text::printable;

pub struct Folds {
    is_on_github: bool,
    /// The attempt whose section is open.
    open: Cell<Option<u64>>,
}

impl Folds {
    pub fn if_in_ci() -> Option<Self> {
        let is_on_github = labels::is_on_github();
        (is_on_github || labels::is_on_gitlab()).then_some(Self { is_on_github, open: Cell::default() })
    }

    fn begin(&self, run: &RunIdentity, attempt: u64) {
        self.open.set(Some(attempt));
        let title = format!("{}: attempt {attempt}", mask(&run.step));
        write_marker(if self.is_on_github {
            format!("::group::{}", workflow_data(&title))
        } else {
            gitlab_marker("start", run, attempt, "[collapsed=true]") + &printable(&title)
        });
    }

    fn end(&self, run: &RunIdentity) {
        let Some(attempt) = self.open.take() else { return };
        write_marker(if self.is_on_github { "::endgroup::".into() } else { gitlab_marker("end", run, attempt, "") });
    }
}

impl Consumer for Folds {
    fn consume(&self, run: &RunIdentity, event: &Event) {
        match event {
            Event::AttemptBegins(attempt) => self.begin(run, *attempt),
            Event::Log(LogEntry::Attempt(_) | LogEntry::Run(_)) | Event::GivingUp(_) | Event::Error(_) => self.end(run),
            _ => {}
        }
    }
}

/// The section's name holds the run's id, so that it is unique in the job.
fn gitlab_marker(edge: &str, run: &RunIdentity, attempt: u64, options: &str) -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    format!("\x1b[0Ksection_{edge}:{now}:dobara_{}_{attempt}{options}\r\x1b[0K", run.run_id)
}

/// A marker must start its line, and the command's last one may be unfinished.
fn write_marker(marker: String) {
    write_message(format!("\n{marker}\n"));
}
