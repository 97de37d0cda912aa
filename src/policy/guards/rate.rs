//! The rate limit, as a leaky bucket.
//!
//! The record holds a level and no rate, so each caller drains the bucket at its own. A permit is
//! taken only when an attempt starts: a waiter that dies has reserved nothing.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Moment;
use super::auto_rate::{LearnedRate, Permit};

/// A waiter wakes a little after its permit is due. Up to this much lateness is not charged,
/// or a busy name would fall short of its rate by one wake-up for each permit.
const WAKE_UP_ALLOWANCE: Duration = Duration::from_millis(5);

/// The value of `--rate`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RateLimit {
    Fixed(Rate),
    Auto,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    pub permits: u32,
    pub per: Duration,
    pub burst: u32,
}

/// The rate limit's part of the record: `used` permits were outstanding `at` that moment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RateLevel {
    used: f64,
    at: Moment,
    /// What `--rate auto` has learned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) auto: Option<LearnedRate>,
}

impl RateLevel {
    pub(super) fn moments(&mut self) -> impl Iterator<Item = &mut Moment> {
        self.auto.iter_mut().flat_map(LearnedRate::moments).chain([&mut self.at])
    }
}

impl RateLimit {
    /// When there is a permit for a caller with so many waiters `ahead` of it.
    pub(super) fn due(&self, level: Option<&RateLevel>, ahead: usize, now: Moment) -> Moment {
        match (self, level) {
            (Self::Fixed(rate), _) => rate.due(level, ahead),
            (Self::Auto, None) => Moment::default(),
            (Self::Auto, Some(level)) => match level.auto.as_ref().filter(|learned| learned.is_current(now)) {
                Some(learned) => learned.due(level.at, ahead),
                None => LearnedRate::default().due(level.at, ahead),
            },
        }
    }

    /// Returns a permit if the rate is to learn from the attempt.
    pub(super) fn take(&self, level: &mut Option<RateLevel>, waited: bool, now: Moment) -> Option<Permit> {
        if let Self::Fixed(rate) = self {
            rate.take(level, waited, now);
            return None;
        }
        // A late start is not made up for, because a server that allows no burst would refuse the next attempt.
        let level = level.get_or_insert_default();
        (level.used, level.at) = (1.0, level.at.max(now));
        Some(level.auto.get_or_insert_default().take(now))
    }
}

impl Rate {
    fn seconds_each(&self) -> f64 {
        self.per.as_secs_f64() / f64::from(self.permits)
    }

    /// When there is a permit for a caller with so many waiters `ahead` of it.
    fn due(&self, level: Option<&RateLevel>, ahead: usize) -> Moment {
        let Some(level) = level else { return Moment::default() };
        let excess = level.used + ahead as f64 + 1.0 - f64::from(self.burst);
        if excess <= 0.0 {
            return Moment::default();
        }
        level.at.plus(Duration::try_from_secs_f64(excess * self.seconds_each()).unwrap_or(Duration::MAX))
    }

    fn take(&self, level: &mut Option<RateLevel>, waited: bool, now: Moment) {
        let start = if waited { self.due(level.as_ref(), 0).max(now.minus(WAKE_UP_ALLOWANCE)) } else { now };
        let level = level.get_or_insert_default();
        let drained = start.since(level.at).as_secs_f64() / self.seconds_each();
        level.used = (level.used - drained).max(0.0) + 1.0;
        level.at = level.at.max(start);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn at(ms: u64) -> Moment {
        Moment::from_micros(ms * 1000)
    }

    fn per_second(permits: u32, burst: u32) -> Rate {
        Rate { permits, per: Duration::from_secs(1), burst }
    }

    #[test]
    fn each_caller_drains_at_its_own_rate() {
        let mut level = None;
        per_second(1, 1).take(&mut level, false, at(5000));
        assert_eq!(per_second(1, 1).due(level.as_ref(), 0), at(6000));
        assert_eq!(per_second(4, 1).due(level.as_ref(), 0), at(5250));
        assert_eq!(per_second(4, 1).due(level.as_ref(), 2), at(5750));
    }

    #[test]
    fn waking_late_does_not_slow_the_line() {
        let (rate, mut level) = (per_second(8, 1), None);
        rate.take(&mut level, false, at(1000));
        for _ in 0..8 {
            let woke = rate.due(level.as_ref(), 0).plus(Duration::from_millis(2));
            rate.take(&mut level, true, woke);
        }
        assert_eq!(rate.due(level.as_ref(), 0), at(2125));
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn no_span_holds_more_than_the_burst_and_the_rate(
            permits in 1..50u32,
            burst in 1..6u32,
            gaps in prop::collection::vec(0..120u64, 1..100),
        ) {
            let (rate, mut level) = (per_second(permits, burst), None);
            let (mut now, mut starts) = (0, Vec::new());
            for gap in gaps {
                now += gap;
                if rate.due(level.as_ref(), 0) <= at(now) {
                    rate.take(&mut level, false, at(now));
                    starts.push(now);
                }
                for (earlier, start) in starts.iter().enumerate() {
                    let allowed = f64::from(burst) + (now - start) as f64 * f64::from(permits) / 1000.0;
                    prop_assert!((starts.len() - earlier) as f64 <= allowed + 0.001);
                }
            }
            prop_assert!(!starts.is_empty());
        }
    }
}
