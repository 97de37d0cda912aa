//! Events counted over time, in a fixed number of buckets that widen as time goes on.

use std::time::Duration;

use crate::analysis::page::resample;
use crate::policy::guards::Moment;

const BUCKETS: usize = 4096;

pub struct Timeline {
    counts: Vec<f64>,
    /// The width of a bucket is `1 << doublings` microseconds.
    doublings: u32,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { counts: vec![0.0; BUCKETS], doublings: 0 }
    }
}

impl Timeline {
    pub fn add(&mut self, at: Moment) {
        while at.micros() >> self.doublings >= BUCKETS as u64 {
            self.counts = self.counts.chunks(2).map(|pair| pair.iter().sum()).collect();
            self.counts.resize(BUCKETS, 0.0);
            self.doublings += 1;
        }
        self.counts[(at.micros() >> self.doublings) as usize] += 1.0;
    }

    /// Divides `span` into equal `parts` and yields the number of events in each.
    pub fn parts(&self, span: Duration, parts: usize) -> impl Iterator<Item = f64> {
        let buckets = span.as_micros() as f64 / (1_u64 << self.doublings) as f64;
        resample(&self.counts, buckets, parts).into_iter().map(move |mean| mean * buckets / parts as f64)
    }
}
