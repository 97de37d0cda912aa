//! The counts of each day, in UTC.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use super::group_stats::RunCounts;
use super::reader::LogLine;
use super::seconds_since_epoch;

const MAX_DAYS: usize = 400;
const DAY_SECONDS: u64 = 86_400;

/// Holds the latest `MAX_DAYS` days that have a line. `unfinished` is not counted.
#[derive(Default)]
pub struct Days(BTreeMap<u64, RunCounts>);

impl Days {
    pub fn add(&mut self, line: &LogLine) {
        self.0.entry(seconds_since_epoch(line.time) / DAY_SECONDS).or_default().add(line.event);
        if self.0.len() > MAX_DAYS {
            self.0.pop_first();
        }
    }

    /// Yields each date with its counts, oldest first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (String, &RunCounts)> {
        self.0.iter().map(|(day, counts)| {
            let start = SystemTime::UNIX_EPOCH + Duration::from_secs(day * DAY_SECONDS);
            (humantime::format_rfc3339_seconds(start).to_string().chars().take_while(|c| *c != 'T').collect(), counts)
        })
    }
}
