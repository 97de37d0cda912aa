//! How long to poll for a lock that each process holds only briefly.
//!
//! Polling is not fair, so on a slow disk a process can lose to a crowd for a long time. That is no fault. A waiter
//! gives up only when nothing that the lock protects changes, which means that a stopped process has the lock.

use std::io;
use std::time::Duration;

pub const MAX_POLL_DELAY: Duration = Duration::from_millis(32);
const STALL_TIMEOUT: Duration = Duration::from_secs(10);
/// A wait shorter than this never looks for changes, so it costs nothing more.
const LOOK_INTERVAL: Duration = Duration::from_secs(1);

/// `State` is whatever changes when another process has had its turn.
pub struct LockWait<State> {
    delay: Duration,
    waited: Duration,
    looked_at: Duration,
    changed_at: Duration,
    state: Option<State>,
}

impl<State: PartialEq> LockWait<State> {
    pub fn new() -> Self {
        let zero = Duration::ZERO;
        Self { delay: Duration::from_millis(1), waited: zero, looked_at: zero, changed_at: zero, state: None }
    }

    pub fn waited(&self) -> Duration {
        self.waited
    }

    /// How long to sleep before the next try.
    pub fn next_delay(&mut self, look: impl FnOnce() -> State) -> io::Result<Duration> {
        if self.waited - self.looked_at >= LOOK_INTERVAL {
            let state = look();
            if self.state.as_ref().is_some_and(|earlier| *earlier != state) {
                self.changed_at = self.waited;
            }
            (self.state, self.looked_at) = (Some(state), self.waited);
        }
        if self.waited - self.changed_at > STALL_TIMEOUT {
            return Err(io::Error::other("another process, perhaps a stopped one, keeps it locked"));
        }
        let delay = self.delay;
        self.waited += delay;
        self.delay = MAX_POLL_DELAY.min(delay * 2);
        Ok(delay)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The second in which a waiter gives up, if others take their turns for so many seconds and then stop.
    fn gives_up_at(busy_seconds: u64) -> u64 {
        let mut wait = LockWait::new();
        loop {
            let second = wait.waited().as_secs();
            if wait.next_delay(|| second.min(busy_seconds)).is_err() {
                return second;
            }
        }
    }

    #[test]
    fn a_stopped_holder_is_reported_after_ten_seconds() {
        assert_eq!(gives_up_at(0), 10);
    }

    #[test]
    fn a_crowd_that_moves_is_waited_for() {
        assert!((70..=71).contains(&gives_up_at(60)));
    }
}
