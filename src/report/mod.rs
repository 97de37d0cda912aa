//! The consumers of a run's events.

pub mod curtain;
pub mod log;
pub mod status;
pub mod terminal;

use crate::event::{Event, Listener};
use log::Log;
use terminal::Terminal;

/// What ties a run's log lines together.
#[derive(Clone)]
pub struct Identity {
    pub run_id: String,
    pub name: String,
}

pub struct Reporter {
    pub identity: Identity,
    pub terminal: Terminal,
    pub log: Option<Log>,
}

impl Listener for Reporter {
    fn emit(&self, event: Event) {
        if let (Event::Entry(entry), Some(log)) = (&event, &self.log)
            && let Some(warning) = log.append(&self.identity, entry)
        {
            self.terminal.show(&Event::Warning(warning));
        }
        self.terminal.show(&event);
    }
}
