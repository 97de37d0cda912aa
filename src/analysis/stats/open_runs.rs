//! Matches attempts with the ends of their runs, to find the runs that have none.

use std::collections::HashMap;
use std::hash::BuildHasher;

const MAX_TRACKED_RUNS: usize = 100_000;

/// A `name` here is the index of a group in its `Grouping`.
#[derive(Default)]
pub struct OpenRuns {
    /// The key is a hash of the run's id, because an id may be of any length.
    tracked: HashMap<u64, OpenRun>,
    /// Past `MAX_TRACKED_RUNS`, new runs are only counted. Each name has its first attempts minus its ended runs.
    counted: Option<HashMap<usize, i64>>,
}

struct OpenRun {
    name: usize,
    attempts_seen: u64,
    /// This comes from the run's last line, which precedes some attempts if rotated files are read newest first.
    attempts_made: Option<u64>,
}

impl OpenRuns {
    pub fn attempt(&mut self, run_id: &str, name: usize, number: u64) {
        self.update(run_id, name, i64::from(number == 1), |run| run.attempts_seen += 1);
    }

    pub fn end(&mut self, run_id: &str, name: usize, attempts: u64) {
        self.update(run_id, name, -i64::from(attempts > 0), |run| run.attempts_made = Some(attempts));
    }

    fn update(&mut self, run_id: &str, name: usize, balance: i64, change: impl FnOnce(&mut OpenRun)) {
        let key = self.tracked.hasher().hash_one((name, run_id));
        if let Some(counted) = self.counted.as_mut().filter(|_| !self.tracked.contains_key(&key)) {
            *counted.entry(name).or_default() += balance;
            return;
        }
        let run = self.tracked.entry(key).or_insert(OpenRun { name, attempts_seen: 0, attempts_made: None });
        change(run);
        if run.attempts_made.is_some_and(|made| run.attempts_seen >= made) {
            self.tracked.remove(&key);
        } else if self.tracked.len() >= MAX_TRACKED_RUNS {
            self.counted.get_or_insert_default();
        }
    }

    /// Yields a name and a number of its runs that never ended. A name may appear more than once.
    pub fn unfinished(self) -> impl Iterator<Item = (usize, u64)> {
        let tracked = self.tracked.into_values().filter(|run| run.attempts_made.is_none()).map(|run| (run.name, 1));
        let counted = self.counted.into_iter().flatten();
        tracked.chain(counted.map(|(name, balance)| (name, balance.try_into().unwrap_or(0))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_stays_right_past_the_limit() {
        let mut runs = OpenRuns::default();
        let ids = || (0..MAX_TRACKED_RUNS + 500).map(|id| id.to_string());
        ids().for_each(|id| runs.attempt(&id, 0, 1));
        assert_eq!(runs.tracked.len(), MAX_TRACKED_RUNS);
        for id in ids().step_by(2) {
            runs.attempt(&id, 0, 2);
            runs.end(&id, 0, 2);
        }
        assert_eq!(runs.unfinished().map(|(_, count)| count).sum::<u64>(), ids().count() as u64 / 2);
    }
}
