//! Counts over a sliding span of time, in a bounded number of buckets.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Moment;

const BUCKETS: u32 = 30;

/// When the bucket began, then its plain and its marked events.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Bucket(Moment, u32, u32);

/// Events of two kinds, plain and marked: healthy and unhealthy calls, or first attempts and retries.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Window(VecDeque<Bucket>);

impl Window {
    /// The span that also covers the bucket which is only partly inside `span`.
    pub fn outer(span: Duration) -> Duration {
        span.saturating_add(span / BUCKETS)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, marked: bool, span: Duration, now: Moment) {
        let kept = Self::outer(span);
        while self.0.front().is_some_and(|oldest| now.since(oldest.0) > kept) {
            self.0.pop_front();
        }
        if self.0.back().is_none_or(|newest| now.since(newest.0) > span / BUCKETS) {
            self.0.push_back(Bucket(now, 0, 0));
        }
        if let Some(Bucket(_, plain_count, marked_count)) = self.0.back_mut() {
            let count = if marked { marked_count } else { plain_count };
            *count = count.saturating_add(1);
        }
    }

    /// The plain and the marked events in the buckets that began within `span`.
    pub fn totals(&self, span: Duration, now: Moment) -> (u64, u64) {
        let inside = self.0.iter().filter(|bucket| now.since(bucket.0) <= span);
        inside.fold((0, 0), |(plain, marked), bucket| (plain + u64::from(bucket.1), marked + u64::from(bucket.2)))
    }

    pub fn moments(&mut self) -> impl Iterator<Item = &mut Moment> {
        self.0.iter_mut().map(|bucket| &mut bucket.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_small_and_forgets() {
        let (mut window, span) = (Window::default(), Duration::from_secs(60));
        let at = |tenths: u64| Moment::from_micros(tenths * 100_000);
        for tenths in 0..10_000 {
            window.add(tenths % 2 == 0, span, at(tenths));
            assert!(window.0.len() <= BUCKETS as usize + 2);
        }
        let (plain, marked) = window.totals(span, at(10_000));
        assert!((580..=600).contains(&(plain + marked)));
        assert_eq!(window.totals(span, at(10_601)), (0, 0));
    }
}
