//! Matches attempts with the ends of their runs, to find the runs that have none.

use std::collections::HashMap;
use std::hash::BuildHasher;

const MOST_FOLLOWED: usize = 100_000;

/// A name is known here by its place in the collector's list.
#[derive(Default)]
pub struct OpenRuns {
    /// By a hash of the run's id, which may be of any length.
    followed: HashMap<u64, Run>,
    /// Once there are too many, new runs are only counted: for each name, first attempts less ends.
    counted: Option<HashMap<usize, i64>>,
}

struct Run {
    name: usize,
    attempts_seen: u64,
    /// Known from its end, which comes before some attempts when rotated files are read newest first.
    attempts_made: Option<u64>,
}

impl OpenRuns {
    pub fn attempt(&mut self, run_id: &str, name: usize, number: u64) {
        self.update(run_id, name, i64::from(number == 1), |run| run.attempts_seen += 1);
    }

    pub fn end(&mut self, run_id: &str, name: usize, attempts: u64) {
        self.update(run_id, name, -i64::from(attempts > 0), |run| run.attempts_made = Some(attempts));
    }

    fn update(&mut self, run_id: &str, name: usize, balance: i64, change: impl FnOnce(&mut Run)) {
        let key = self.followed.hasher().hash_one((name, run_id));
        if let Some(counted) = self.counted.as_mut().filter(|_| !self.followed.contains_key(&key)) {
            *counted.entry(name).or_default() += balance;
            return;
        }
        let run = self.followed.entry(key).or_insert(Run { name, attempts_seen: 0, attempts_made: None });
        change(run);
        if run.attempts_made.is_some_and(|made| run.attempts_seen >= made) {
            self.followed.remove(&key);
        } else if self.followed.len() >= MOST_FOLLOWED {
            self.counted.get_or_insert_default();
        }
    }

    /// Names, each with some number of its runs that never ended.
    pub fn unfinished(self) -> impl Iterator<Item = (usize, u64)> {
        let followed = self.followed.into_values().filter(|run| run.attempts_made.is_none()).map(|run| (run.name, 1));
        let counted = self.counted.into_iter().flatten();
        followed.chain(counted.map(|(name, balance)| (name, balance.try_into().unwrap_or(0))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_stays_right_past_the_limit() {
        let mut runs = OpenRuns::default();
        let ids = || (0..MOST_FOLLOWED + 500).map(|id| id.to_string());
        ids().for_each(|id| runs.attempt(&id, 0, 1));
        assert_eq!(runs.followed.len(), MOST_FOLLOWED);
        for id in ids().step_by(2) {
            runs.attempt(&id, 0, 2);
            runs.end(&id, 0, 2);
        }
        assert_eq!(runs.unfinished().map(|(_, count)| count).sum::<u64>(), ids().count() as u64 / 2);
    }
}
