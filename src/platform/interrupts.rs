//! The signals that dobara has received, as events on the runtime. The system's `signals::listen` supplies them.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};

use tokio::sync::{Notify, broadcast};

use super::signals;
use crate::policy::signal::Signal;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ReceivedSignal {
    pub signal: Signal,
    /// The terminal sent the signal, to our whole process group.
    pub from_terminal: bool,
    /// The signal ends the run. Any other signal is only passed on to the command.
    pub is_interrupt: bool,
}

/// The number of the first interrupt, or 0. A signal handler sets it.
pub(super) static FIRST: AtomicI32 = AtomicI32::new(0);
static FIRST_WAS_PUBLISHED: AtomicBool = AtomicBool::new(false);
static PUBLISHED: Notify = Notify::const_new();
static RECEIVED: LazyLock<broadcast::Sender<ReceivedSignal>> = LazyLock::new(|| broadcast::Sender::new(16));

impl ReceivedSignal {
    /// A request to end that comes from dobara itself.
    pub fn from_dobara(signal: Signal) -> Self {
        Self { signal, from_terminal: false, is_interrupt: true }
    }
}

pub(super) fn publish(received: ReceivedSignal) {
    FIRST_WAS_PUBLISHED.fetch_or(received.is_interrupt, SeqCst);
    let _ = RECEIVED.send(received);
    PUBLISHED.notify_waiters();
}

/// The first interrupt so far, which is known before the runtime has published it.
pub fn first() -> Option<Signal> {
    Some(FIRST.load(SeqCst)).filter(|&number| number != 0).map(signals::by_number)
}

/// An interrupt that came before a call to `subscribe` now. A process started since has not had it from the terminal.
pub fn missed() -> Option<ReceivedSignal> {
    first().filter(|_| FIRST_WAS_PUBLISHED.load(SeqCst)).map(ReceivedSignal::from_dobara)
}

/// Every signal from now on.
pub fn subscribe() -> broadcast::Receiver<ReceivedSignal> {
    RECEIVED.subscribe()
}

/// Resolves once there has been an interrupt.
pub async fn wait() -> Signal {
    loop {
        let published = PUBLISHED.notified();
        if let Some(signal) = first() {
            return signal;
        }
        published.await;
    }
}
