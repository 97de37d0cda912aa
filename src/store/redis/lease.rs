//! Renews this process's leases, and reports a lost slot early enough for the command to be stopped.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep, timeout_at};

use super::RedisSession;
use super::protocol::ScriptRequest;

/// The terms on which a process holds a claim in Redis.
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
    pub(super) fn safe_duration(&self) -> Duration {
        (self.length - self.length / 10).saturating_sub(self.time_to_stop)
    }

    pub(super) fn renewal_interval(&self) -> Duration {
        self.safe_duration() / 4
    }
}

/// Whether this process has a slot, and until when it may rely on it.
#[derive(Clone, Copy, PartialEq)]
pub enum SlotLease {
    NoSlot,
    Until(Instant),
    Taken,
}

/// Renews the session's leases until the task is aborted.
pub async fn keep_renewing(session: Arc<Mutex<RedisSession>>, lease: Lease) {
    let interval = lease.renewal_interval();
    let mut delay = interval;
    loop {
        sleep(delay).await;
        let mut session = session.lock().await;
        if !session.has_leases() {
            continue;
        }
        let (asked, request) = (Instant::now(), ScriptRequest::Renew { held: session.held, slots: lease.slots });
        let renewed = session.exchange(&request).await;
        delay = if renewed.is_ok() { interval } else { interval / 4 };
        session.slot_lease.send_modify(|slot_lease| match (renewed, *slot_lease) {
            (Ok(true), SlotLease::Until(_)) => *slot_lease = SlotLease::Until(asked + lease.safe_duration()),
            (Ok(false), _) => *slot_lease = SlotLease::Taken,
            _ => {}
        });
    }
}

/// Resolves, with the cause, when the command must be stopped.
pub async fn until_lost(mut slot_lease: watch::Receiver<SlotLease>) -> &'static str {
    loop {
        let current = *slot_lease.borrow_and_update();
        let changed = match current {
            SlotLease::NoSlot => slot_lease.changed().await,
            SlotLease::Until(end) => match timeout_at(end, slot_lease.changed()).await {
                Ok(changed) => changed,
                Err(_) => return "could not be renewed in time",
            },
            SlotLease::Taken => return "has gone to another run",
        };
        if changed.is_err() {
            return "is no longer being renewed";
        }
    }
}
