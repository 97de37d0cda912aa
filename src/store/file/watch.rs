//! Sleeping until any of some locks is released. A thread can wait for only one lock, so each lock gets a thread.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;

use crate::platform::{Byte, ByteLocks};

/// Behind more holders than this, polling is cheaper than a thread for each.
const MAX_THREADS: usize = 64;
const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct ReleaseWatch {
    released: Notify,
    watched: Mutex<BTreeSet<Byte>>,
}

impl ReleaseWatch {
    pub async fn any_release(self: &Arc<Self>, locks: &ByteLocks, bytes: &[Byte]) {
        if bytes.len() <= MAX_THREADS && bytes.iter().all(|&byte| self.start(locks, byte)) {
            self.released.notified().await;
        } else {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    fn watched(&self) -> MutexGuard<'_, BTreeSet<Byte>> {
        self.watched.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a thread now waits for `byte`. The thread may outlive the caller's wait, and keeps no lock.
    fn start(self: &Arc<Self>, locks: &ByteLocks, byte: Byte) -> bool {
        if !self.watched().insert(byte) {
            return true;
        }
        let watch = Arc::clone(self);
        let thread = locks.on_release(byte, move |waited| {
            if waited.is_err() {
                std::thread::sleep(POLL_INTERVAL);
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
