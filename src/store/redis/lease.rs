//! Keeping seats for as long as this process lives, and knowing in good time when it cannot.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep, timeout_at};

use super::Link;
use super::protocol::{BySeat, Request};

#[derive(Clone, Copy, Debug)]
pub struct Lease {
    pub length: Duration,
    /// How long a holder needs to stop its command. Well under `length`.
    pub time_to_stop: Duration,
    /// A slot that the server has forgotten is taken again if fewer than this many are held.
    pub slots: u32,
}

impl Default for Lease {
    fn default() -> Self {
        Self { length: Duration::from_secs(15), time_to_stop: Duration::ZERO, slots: 1 }
    }
}

impl Lease {
    /// How long after asking for a lease the holder may go on. The last tenth is for the kill to take effect.
    pub(super) fn safe_span(&self) -> Duration {
        (self.length - self.length / 10).saturating_sub(self.time_to_stop)
    }

    pub(super) fn renewal_interval(&self) -> Duration {
        self.safe_span() / 4
    }
}

/// How sure this process is of its slot.
#[derive(Clone, Copy, PartialEq)]
pub enum Tenure {
    NoSlot,
    Until(Instant),
    Taken,
}

/// Runs until it is aborted.
pub async fn keep_renewing(link: Arc<Mutex<Link>>, lease: Lease) {
    let interval = lease.renewal_interval();
    let mut pause = interval;
    loop {
        sleep(pause).await;
        let mut link = link.lock().await;
        if link.held == BySeat::default() {
            continue;
        }
        let (asked, request) = (Instant::now(), Request::Renew { held: link.held, slots: lease.slots });
        let renewed = link.exchange(&request).await;
        pause = if renewed.is_ok() { interval } else { interval / 4 };
        link.tenure.send_modify(|tenure| match (renewed, *tenure) {
            (Ok(true), Tenure::Until(_)) => *tenure = Tenure::Until(asked + lease.safe_span()),
            (Ok(false), _) => *tenure = Tenure::Taken,
            _ => {}
        });
    }
}

/// Resolves, with the cause, when the command must be stopped.
pub async fn end_of(mut tenure: watch::Receiver<Tenure>) -> &'static str {
    loop {
        let current = *tenure.borrow_and_update();
        let changed = match current {
            Tenure::NoSlot => tenure.changed().await,
            Tenure::Until(end) => match timeout_at(end, tenure.changed()).await {
                Ok(changed) => changed,
                Err(_) => return "could not be renewed in time",
            },
            Tenure::Taken => return "has gone to another run",
        };
        if changed.is_err() {
            return "is no longer being renewed";
        }
    }
}
