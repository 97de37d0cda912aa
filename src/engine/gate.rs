//! Admission: what the shared guards allow this run to do.

use std::fmt;
use std::time::Duration;

use super::context::Context;
use super::ending::Ending;
use crate::policy::Health;

#[derive(Default)]
pub struct GateConfig {}

pub struct Gate<'a> {
    _context: &'a Context<'a>,
}

/// Leave to make one call.
pub struct Ticket;

#[derive(Clone, Debug)]
pub enum Rejection {}

pub struct CallReport {
    pub health: Health,
    pub duration: Duration,
    /// Already capped at `--max-retry-after`.
    pub retry_after: Option<Duration>,
    /// The wait before the retry that the engine means to make, if any.
    pub next_wait: Option<Duration>,
}

impl Rejection {
    /// Fixed words for the log.
    pub fn reason(&self) -> &'static str {
        match *self {}
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {}
    }
}

impl<'a> Gate<'a> {
    /// Touches nothing: the store is first reached in `enter`, under the total timeout.
    pub fn new(_config: GateConfig, context: &'a Context<'a>) -> Self {
        Self { _context: context }
    }

    pub async fn enter(&self) -> Result<(), Ending> {
        Ok(())
    }

    pub async fn admit(&self, _is_retry: bool) -> Result<Ticket, Ending> {
        Ok(Ticket)
    }

    pub async fn admit_hedge(&self) -> Option<Ticket> {
        Some(Ticket)
    }

    /// Returns a rejection if the retry is sure to be turned away, so that the run ends without waiting for it.
    pub async fn record(&self, _ticket: Ticket, _report: CallReport) -> Option<Rejection> {
        None
    }

    /// Emits the breaker's changes and runs `--on-change`, after the attempt that caused them is logged.
    pub async fn announce(&self) {}

    /// Frees the slot, and says whether `--show change` has something to show.
    pub async fn leave(&self, _ending: &Ending, _last_health: Health) -> bool {
        false
    }

    /// Resolves only if a lease is lost. It is polled from before `enter` until `leave`.
    pub async fn lost(&self) -> anyhow::Error {
        std::future::pending().await
    }

    pub fn rejected_exit(&self) -> u8 {
        crate::exit::REJECTED
    }
}
