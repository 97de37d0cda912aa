//! Measures how fast a service accepted attempts while it was rate limiting others.
//!
//! A mean over the whole log would be far too low, because most of a log's time is idle. So only the minutes that have
//! a rate-limited attempt are used.

use std::collections::BTreeMap;
use std::time::SystemTime;

use super::seconds_since_epoch;

const MAX_MINUTES: usize = 32;
/// Fewer successes than this say nothing about the limit.
const MIN_ACCEPTED: u64 = 10;

#[derive(Default)]
pub struct Throttling {
    /// The number of attempts that were rate limited.
    pub attempts: u64,
    minutes: BTreeMap<u64, Minute>,
}

struct Minute {
    accepted: u64,
    is_throttled: bool,
    first_second: u64,
    last_second: u64,
}

impl Throttling {
    pub fn add(&mut self, time: SystemTime, is_accepted: bool, is_throttled: bool) {
        self.attempts += u64::from(is_throttled);
        let second = seconds_since_epoch(time);
        if self.minutes.len() >= MAX_MINUTES && !self.minutes.contains_key(&(second / 60)) {
            // Forgetting a minute's successes can only lower the rate, which is the safe side.
            let dropped = self.minutes.iter().min_by_key(|(_, minute)| minute.is_throttled).map(|(key, _)| *key);
            dropped.and_then(|key| self.minutes.remove(&key));
        }
        let empty = Minute { accepted: 0, is_throttled: false, first_second: second, last_second: second };
        let minute = self.minutes.entry(second / 60).or_insert(empty);
        minute.accepted += u64::from(is_accepted);
        minute.is_throttled |= is_throttled;
        minute.first_second = minute.first_second.min(second);
        minute.last_second = minute.last_second.max(second);
    }

    /// Successes a second, from the first attempt to the last in each minute that was rate limited.
    pub fn accepted_rate(&self) -> Option<f64> {
        let throttled = || self.minutes.values().filter(|minute| minute.is_throttled);
        let accepted: u64 = throttled().map(|minute| minute.accepted).sum();
        let seconds: u64 = throttled().map(|minute| minute.last_second - minute.first_second + 1).sum();
        (accepted >= MIN_ACCEPTED).then(|| accepted as f64 / seconds as f64)
    }
}
