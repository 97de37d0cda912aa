//! The line between the engine and a running attempt: orders to stop go down, signs of life come up.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use tokio::sync::mpsc;

use crate::platform::interrupts::ReceivedSignal;
use crate::platform::signals;
use crate::policy::fault::CancelReason;
use crate::policy::outcome::{Outcome, OutcomeKind, TimeoutKind};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    Timeout(TimeoutKind),
    Interrupt(ReceivedSignal),
    /// dobara itself cannot go on: a spool is full, or a lease is lost.
    Abandon,
    /// Follows `Abandon` when a lease is about to pass on: what is left of `--kill-after` is cut.
    Kill,
    /// Another copy of a hedged request has won.
    Superseded,
}

/// A handle that threads can share.
#[derive(Clone)]
pub struct AttemptControl(Arc<ControlState>);

struct ControlState {
    orders: mpsc::UnboundedSender<Stop>,
    inbox: tokio::sync::Mutex<mpsc::UnboundedReceiver<Stop>>,
    activity: Mutex<Activity>,
    replied: AtomicBool,
    run_is_ending: AtomicBool,
}

struct Activity {
    last: Instant,
    deliveries: usize,
}

/// While one exists, the attempt is not idle.
pub struct IdlePause(AttemptControl);

impl Stop {
    /// The outcome of an attempt that was simply dropped for this reason.
    pub fn outcome(self) -> Outcome {
        match self {
            Self::Timeout(limit) => OutcomeKind::Timeout(limit).into(),
            Self::Interrupt(received) => OutcomeKind::Signal(received.signal).into(),
            Self::Abandon | Self::Kill => OutcomeKind::Signal(signals::TERM).into(),
            Self::Superseded => Outcome { superseded: true, ..OutcomeKind::Cancelled(CancelReason::Superseded).into() },
        }
    }
}

impl AttemptControl {
    pub fn new() -> Self {
        let (orders, inbox) = mpsc::unbounded_channel();
        let activity = Mutex::new(Activity { last: Instant::now(), deliveries: 0 });
        let (replied, run_is_ending) = Default::default();
        Self(Arc::new(ControlState { orders, inbox: inbox.into(), activity, replied, run_is_ending }))
    }

    pub fn stop(&self, why: Stop) {
        self.0.run_is_ending.fetch_or(matches!(why, Stop::Timeout(TimeoutKind::Total) | Stop::Interrupt(_)), Relaxed);
        let _ = self.0.orders.send(why);
    }

    /// The next order to stop. More may follow it.
    pub async fn stopped(&self) -> Stop {
        // The channel cannot close while `self` holds its sender.
        self.0.inbox.lock().await.recv().await.unwrap_or(Stop::Abandon)
    }

    /// Resolves once there has been an order that ends the whole run, even one that was already acted on.
    pub async fn run_is_ending(&self) {
        while !self.0.run_is_ending.load(Relaxed) {
            self.stopped().await;
        }
    }

    /// Notes that bytes have arrived, for `--idle-timeout`.
    pub fn reset_idle_timer(&self) {
        self.activity(|activity| activity.last = Instant::now());
    }

    /// Notes that bytes are being passed on. Time spent waiting for a slow reader is not the attempt's silence.
    pub fn pause_idle_timer(&self) -> IdlePause {
        self.activity(|activity| activity.deliveries += 1);
        IdlePause(self.clone())
    }

    pub fn idle_since(&self) -> Instant {
        self.activity(|activity| if activity.deliveries > 0 { Instant::now() } else { activity.last })
    }

    /// Notes that the head of a reply has arrived, so that there is no need to hedge.
    pub fn mark_replied(&self) {
        self.0.replied.store(true, Relaxed);
        self.reset_idle_timer();
    }

    pub fn has_replied(&self) -> bool {
        self.0.replied.load(Relaxed)
    }

    fn activity<T>(&self, with: impl FnOnce(&mut Activity) -> T) -> T {
        with(&mut self.0.activity.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Drop for IdlePause {
    fn drop(&mut self) {
        self.0.activity(|activity| *activity = Activity { last: Instant::now(), deliveries: activity.deliveries - 1 });
    }
}
