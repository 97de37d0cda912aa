//! Lets one run's `Retry-After` hold back the other runs of a process that keeps no state. A store does that otherwise.

use std::cell::RefCell;
use std::time::Duration;

use tokio::time::Instant;

/// Until when each server has asked for a wait.
#[derive(Default)]
pub struct ServerWaits(RefCell<Vec<(String, Instant)>>);

impl ServerWaits {
    pub fn extend(&self, server: &str, asked: Duration) {
        let (now, wait) = (Instant::now(), self.left(server).unwrap_or_default().max(asked));
        let mut waits = self.0.borrow_mut();
        waits.retain(|(other, until)| *until > now && other != server);
        waits.push((server.into(), now + wait));
    }

    pub fn left(&self, server: &str) -> Option<Duration> {
        let waits = self.0.borrow();
        let (_, until) = waits.iter().find(|(other, _)| other == server)?;
        until.checked_duration_since(Instant::now())
    }
}
