//! Sleeping until any of some locks is released. The kernel blocks on one lock a thread.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use nix::sys::signal::SigSet;
use tokio::sync::Notify;

use super::locks::{Byte, Locks};

/// Behind more holders than this, looking again now and then is cheaper than a thread for each.
const MAX_THREADS: usize = 64;
const LOOK_AGAIN: Duration = Duration::from_millis(50);
const STACK_BYTES: usize = 64 * 1024;

#[derive(Default)]
pub struct Watch {
    released: Notify,
    watched: Mutex<BTreeSet<Byte>>,
}

impl Watch {
    pub async fn any_release(self: &Arc<Self>, locks: &Arc<Locks>, bytes: &[Byte]) {
        if bytes.len() <= MAX_THREADS && bytes.iter().all(|&byte| self.start(locks, byte)) {
            self.released.notified().await;
        } else {
            tokio::time::sleep(LOOK_AGAIN).await;
        }
    }

    fn watched(&self) -> MutexGuard<'_, BTreeSet<Byte>> {
        self.watched.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a thread now waits for `byte`. One that outlives the wait holds nothing.
    fn start(self: &Arc<Self>, locks: &Arc<Locks>, byte: Byte) -> bool {
        if !self.watched().insert(byte) {
            return true;
        }
        let (watch, locks) = (Arc::clone(self), Arc::clone(locks));
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let _ = SigSet::all().thread_block();
            if locks.wait_for_release(byte).is_err() {
                std::thread::sleep(LOOK_AGAIN);
            }
            watch.watched().remove(&byte);
            watch.released.notify_one();
        });
        if thread.is_err() {
            self.watched().remove(&byte);
        }
        thread.is_ok()
    }
}
