//! Lets the engine stop a running attempt, and lets the attempt report its activity and its output.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Instant;

use tokio::sync::mpsc;

use crate::output::pipe_copier::Source;
use crate::output::transcript::Recorder;
use crate::platform::interrupts::ReceivedSignal;
use crate::platform::signals;
use crate::policy::fault::CancelReason;
use crate::policy::outcome::{Outcome, OutcomeKind, TimeoutKind};

/// Why the engine stops a running attempt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StopReason {
    Timeout(TimeoutKind),
    Interrupt(ReceivedSignal),
    /// dobara itself cannot go on: a spool is full, or a lease is lost.
    Abandon,
    /// Follows `Abandon` when a lease is about to expire, and skips the rest of `--kill-after`.
    Kill,
    /// Another copy of a hedged request has won.
    Superseded,
}

/// The handle that the engine and one attempt share. Clones may be used on other threads.
#[derive(Clone)]
pub struct AttemptControl(Arc<ControlState>);

struct ControlState {
    orders: mpsc::UnboundedSender<StopReason>,
    inbox: tokio::sync::Mutex<mpsc::UnboundedReceiver<StopReason>>,
    activity: Mutex<Activity>,
    replied: AtomicBool,
    run_is_ending: AtomicBool,
    first_stop: OnceLock<StopReason>,
    recorder: Recorder,
}

struct Activity {
    last: Instant,
    deliveries: usize,
}

/// While one exists, the attempt is not idle.
pub struct IdlePause(AttemptControl);

impl StopReason {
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
        Self::recording(Recorder::default())
    }

    pub fn recording(recorder: Recorder) -> Self {
        let (orders, inbox) = mpsc::unbounded_channel();
        let activity = Mutex::new(Activity { last: Instant::now(), deliveries: 0 });
        let (inbox, (replied, run_is_ending, first_stop)) = (inbox.into(), Default::default());
        Self(Arc::new(ControlState { orders, inbox, activity, replied, run_is_ending, first_stop, recorder }))
    }

    /// Where the attempt copies its output for the transcript.
    pub fn recorder(&self) -> &Recorder {
        &self.0.recorder
    }

    pub fn stop(&self, why: StopReason) {
        self.0
            .run_is_ending
            .fetch_or(matches!(why, StopReason::Timeout(TimeoutKind::Total) | StopReason::Interrupt(_)), Relaxed);
        let _ = self.0.first_stop.set(why);
        let _ = self.0.orders.send(why);
    }

    /// Why the attempt was first told to stop, even if `stopped` has already returned that request.
    pub fn first_stop(&self) -> Option<StopReason> {
        self.0.first_stop.get().copied()
    }

    /// Waits for the next request to stop. More may follow it.
    pub async fn stopped(&self) -> StopReason {
        // The channel cannot close while `self` holds its sender.
        self.0.inbox.lock().await.recv().await.unwrap_or(StopReason::Abandon)
    }

    /// Resolves once the whole run has been told to stop, even if `stopped` has already returned that request.
    pub async fn run_is_ending(&self) {
        while !self.0.run_is_ending.load(Relaxed) {
            self.stopped().await;
        }
    }

    /// Notes that bytes have arrived, for `--idle-timeout`.
    pub fn reset_idle_timer(&self) {
        self.activity(|activity| activity.last = Instant::now());
    }

    /// Pauses the idle timer while bytes are written, because a slow reader must not make the attempt look idle.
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

impl Source for AttemptControl {
    fn abandon(&self) {
        self.stop(StopReason::Abandon);
    }

    fn while_writing(&self, write: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()> {
        let _paused = self.pause_idle_timer();
        write()
    }
}

impl Drop for IdlePause {
    fn drop(&mut self) {
        self.0.activity(|activity| *activity = Activity { last: Instant::now(), deliveries: activity.deliveries - 1 });
    }
}
