//! The consumers of a run's events.

pub mod annotations;
pub mod curtain;
pub mod log;
pub mod readiness;
pub mod status;
pub mod terminal;

use crate::event::{Event, Listener};
use annotations::Annotations;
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
    pub annotations: Option<Annotations>,
}

impl Listener for Reporter {
    fn emit(&self, event: Event) {
        let Event::Entry(entry) = &event else { return self.terminal.show(&event) };
        let from_log = self.log.as_ref().and_then(|log| log.append(&self.identity, entry));
        self.terminal.show(&event);
        let from_annotations =
            self.annotations.as_ref().and_then(|annotations| annotations.note(&self.identity.name, entry));
        for warning in from_log.into_iter().chain(from_annotations) {
            self.terminal.show(&Event::Warning(warning));
        }
    }
}
