//! `--limit-rate`: paces the bodies that move in one direction.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;

use crate::target::control::AttemptControl;

/// Bytes pass in pieces of this much time. As much unused time may be made up for, because timers fire late.
const STEP: Duration = Duration::from_millis(100);

/// Clones share one limit, so hedged copies and the items of a batch stay under it together.
#[derive(Clone)]
pub struct Throttle {
    bytes_per_second: u64,
    /// When the bytes that have been booked so far are all due.
    booked_until: Arc<Mutex<Option<Instant>>>,
}

/// One body's way through a throttle.
pub struct Pacer {
    throttle: Throttle,
    control: AttemptControl,
    waiting: Bytes,
}

impl Throttle {
    pub fn new(bytes_per_second: u64) -> Self {
        Self { bytes_per_second: bytes_per_second.max(1), booked_until: Arc::default() }
    }

    pub fn pacer(&self, control: &AttemptControl) -> Pacer {
        Pacer { throttle: self.clone(), control: control.clone(), waiting: Bytes::new() }
    }

    /// Says when these bytes may pass.
    fn book(&self, bytes: usize, now: Instant) -> Instant {
        let mut booked_until = self.booked_until.lock().unwrap_or_else(PoisonError::into_inner);
        let start = booked_until.map_or(now, |booked| booked.max(now.checked_sub(STEP).unwrap_or(now)));
        *booked_until.insert(start + Duration::from_secs_f64(bytes as f64 / self.bytes_per_second as f64))
    }
}

impl Pacer {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Call it only when the pacer is empty.
    pub fn fill(&mut self, bytes: Bytes) {
        self.waiting = bytes;
    }

    /// Waits until the next piece is due. That wait is dobara's own, so it is not idleness.
    pub async fn next_piece(&mut self) -> Bytes {
        let most = (self.throttle.bytes_per_second as f64 * STEP.as_secs_f64()) as usize;
        let (length, now) = (self.waiting.len().min(most.max(1)), Instant::now());
        let due = self.throttle.book(length, now);
        if due > now {
            let _paused = self.control.pause_idle_timer();
            tokio::time::sleep_until(due.into()).await;
        }
        self.waiting.split_to(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clones_share_the_rate_and_a_pause_saves_up_one_step() {
        let (throttle, start) = (Throttle::new(1000), Instant::now());
        assert_eq!(throttle.book(500, start), start + Duration::from_millis(500));
        assert_eq!(throttle.clone().book(500, start), start + Duration::from_secs(1));
        let later = start + Duration::from_secs(60);
        assert_eq!(throttle.book(1000, later), later + Duration::from_secs(1) - STEP);
    }
}
