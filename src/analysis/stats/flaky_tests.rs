//! Ranks the tests that passed only on a retry.

use std::collections::HashMap;

use serde::Serialize;

use super::reader::LogLine;
use super::truncated;

const MAX_TRACKED: usize = 10_000;
const MAX_RANKED: usize = 100;
const MAX_NAME_BYTES: usize = 300;

/// The number of runs in which each test of each step was flaky.
#[derive(Default)]
pub struct FlakyTests(HashMap<(String, String), u64>);

#[derive(Serialize)]
pub struct FlakyTest {
    pub test: String,
    pub step: String,
    pub runs: u64,
}

impl FlakyTests {
    pub fn add(&mut self, line: &LogLine) {
        for test in &line.flaky_tests {
            let key = (truncated(test, MAX_NAME_BYTES).into(), truncated(&line.step, MAX_NAME_BYTES).into());
            if self.0.len() < MAX_TRACKED || self.0.contains_key(&key) {
                *self.0.entry(key).or_default() += 1;
            }
        }
    }

    /// The flakiest come first.
    pub fn finish(self) -> Vec<FlakyTest> {
        let mut ranked: Vec<_> =
            self.0.into_iter().map(|((test, step), runs)| FlakyTest { test, step, runs }).collect();
        ranked.sort_by(|a, b| (b.runs, &a.test, &a.step).cmp(&(a.runs, &b.test, &b.step)));
        ranked.truncate(MAX_RANKED);
        ranked
    }
}
