//! Delay arithmetic. Everything saturates: no attempt number or setting can overflow it.

use std::time::Duration;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::{MAX_DURATION, Random};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Curve {
    Fixed,
    Linear,
    Exponential {
        factor: f64,
    },
    Fibonacci,
    Decorrelated,
    /// Explicit waits; the last one repeats.
    List(Vec<Duration>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Jitter {
    None,
    Full,
    Equal,
    /// This fraction, from 0 to 1, on either side of the wait.
    Spread(f64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Backoff {
    pub curve: Curve,
    pub delay: Duration,
    pub max_delay: Duration,
    pub jitter: Jitter,
}

/// How far along its curve a run is. The default is the start.
#[derive(Clone, Copy, Debug, Default)]
pub struct BackoffState {
    step: u64,
    last_wait: Option<Duration>,
}

/// The bounds of one wait, both included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WaitRange {
    pub min: Duration,
    pub max: Duration,
}

impl BackoffState {
    /// The position once a wait of this length has been taken.
    pub fn after(self, wait: Duration) -> Self {
        Self { step: self.step.saturating_add(1), last_wait: Some(wait) }
    }
}

impl WaitRange {
    pub fn up_to(max: Duration) -> Self {
        Self { min: Duration::ZERO, max }
    }

    pub fn width(self) -> Duration {
        self.max.saturating_sub(self.min)
    }

    pub fn sample(self, random: &mut Random) -> Duration {
        self.min.saturating_add(scale(self.width(), random.random())).min(self.max)
    }
}

impl Backoff {
    /// The bounds of the wait at this position.
    pub fn range(&self, position: BackoffState) -> WaitRange {
        let step = position.step;
        let wait = match &self.curve {
            Curve::Fixed => self.delay,
            Curve::Linear => scale(self.delay, step as f64 + 1.0),
            Curve::Exponential { factor } => scale(self.delay, factor.powi(i32::try_from(step).unwrap_or(i32::MAX))),
            Curve::Fibonacci => scale(self.delay, fibonacci(step)),
            Curve::List(waits) => {
                let listed = usize::try_from(step).ok().and_then(|index| waits.get(index));
                listed.or(waits.last()).copied().unwrap_or_default()
            }
            Curve::Decorrelated => {
                let WaitRange { min, max } = self.decorrelated(position);
                return WaitRange { min: min.min(self.max_delay), max: max.min(self.max_delay) };
            }
        };
        self.jittered(wait.min(self.max_delay))
    }

    /// Draws the next wait and moves along the curve.
    pub fn next_wait(&self, position: &mut BackoffState, random: &mut Random) -> Duration {
        // Decorrelated backoff is defined as a draw that is then capped. Cutting its range would shorten its waits.
        let range =
            if self.curve == Curve::Decorrelated { self.decorrelated(*position) } else { self.range(*position) };
        let wait = range.sample(random).min(self.max_delay);
        *position = position.after(wait);
        wait
    }

    fn decorrelated(&self, position: BackoffState) -> WaitRange {
        WaitRange { min: self.delay, max: position.last_wait.unwrap_or(self.delay).saturating_mul(3).max(self.delay) }
    }

    fn jittered(&self, wait: Duration) -> WaitRange {
        match self.jitter {
            Jitter::None => WaitRange { min: wait, max: wait },
            Jitter::Full => WaitRange::up_to(wait),
            Jitter::Equal => WaitRange { min: wait / 2, max: wait },
            Jitter::Spread(fraction) => {
                let spread = scale(wait, fraction);
                // The range is cut at the cap, not the draw, so that waits do not pile up there.
                WaitRange { min: wait.saturating_sub(spread), max: wait.saturating_add(spread).min(self.max_delay) }
            }
        }
    }
}

fn scale(duration: Duration, by: f64) -> Duration {
    if duration.is_zero() {
        return duration;
    }
    Duration::try_from_secs_f64(duration.as_secs_f64() * by).map_or(MAX_DURATION, |scaled| scaled.min(MAX_DURATION))
}

fn fibonacci(step: u64) -> f64 {
    // The 100th term takes even one nanosecond past `MAX_DURATION`.
    (0..step.min(100)).fold((1.0, 1.0), |(this, next), _| (next, this + next)).0
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand::SeedableRng;

    use super::*;

    fn waits(curve: Curve, jitter: Jitter, count: usize) -> Vec<u128> {
        let backoff = Backoff { curve, delay: Duration::from_secs(1), max_delay: Duration::from_secs(10), jitter };
        let (mut position, mut random) = (BackoffState::default(), Random::seed_from_u64(1));
        (0..count).map(|_| backoff.next_wait(&mut position, &mut random).as_millis()).collect()
    }

    #[test]
    fn curves_have_their_shapes() {
        let plain = |curve| waits(curve, Jitter::None, 5);
        assert_eq!(plain(Curve::Fixed), [1000; 5]);
        assert_eq!(plain(Curve::Linear), [1000, 2000, 3000, 4000, 5000]);
        assert_eq!(plain(Curve::Exponential { factor: 2.0 }), [1000, 2000, 4000, 8000, 10000]);
        assert_eq!(plain(Curve::Fibonacci), [1000, 1000, 2000, 3000, 5000]);
        let list = vec![Duration::from_secs(3), Duration::from_secs(1)];
        assert_eq!(plain(Curve::List(list)), [3000, 1000, 1000, 1000, 1000]);
    }

    #[test]
    fn waits_stay_at_the_cap() {
        for curve in [Curve::Linear, Curve::Exponential { factor: 2.0 }, Curve::Fibonacci] {
            assert!(waits(curve, Jitter::None, 3000)[10..].iter().all(|&wait| wait == 10000));
        }
    }

    #[test]
    fn jitter_does_not_pile_up_at_the_cap() {
        let waits = waits(Curve::Exponential { factor: 2.0 }, Jitter::Spread(0.5), 1000);
        assert!(waits.iter().filter(|&&wait| wait == 10000).count() < 3);
    }

    fn duration() -> impl Strategy<Value = Duration> {
        prop_oneof![
            Just(Duration::ZERO),
            Just(MAX_DURATION),
            (0u32..61, any::<u64>()).prop_map(|(bits, n)| Duration::from_nanos(n % (1 << bits)))
        ]
    }

    fn backoff() -> impl Strategy<Value = Backoff> {
        let curve = prop_oneof![
            Just(Curve::Fixed),
            Just(Curve::Linear),
            Just(Curve::Fibonacci),
            Just(Curve::Decorrelated),
            (1.0..1e6).prop_map(|factor| Curve::Exponential { factor }),
            prop::collection::vec(duration(), 1..4).prop_map(Curve::List),
        ];
        let jitter = prop_oneof![
            Just(Jitter::None),
            Just(Jitter::Full),
            Just(Jitter::Equal),
            (0.0..=1.0).prop_map(Jitter::Spread)
        ];
        (curve, duration(), duration(), jitter).prop_map(|(curve, delay, max_delay, jitter)| Backoff {
            curve,
            delay,
            max_delay,
            jitter,
        })
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn every_wait_is_within_its_bounds(backoff in backoff(), step in prop_oneof![0u64..100, any::<u64>()], seed: u64) {
            let (mut position, mut random) = (BackoffState { step, last_wait: None }, Random::seed_from_u64(seed));
            for _ in 0..20 {
                let last = position.last_wait.unwrap_or(backoff.delay);
                let plain = Backoff { jitter: Jitter::None, ..backoff.clone() }.range(position).max.as_secs_f64();
                let wait = backoff.next_wait(&mut position, &mut random);
                prop_assert!(wait <= backoff.max_delay);
                let (low, high) = match (&backoff.curve, backoff.jitter) {
                    (Curve::Decorrelated, _) => (backoff.delay.min(backoff.max_delay).as_secs_f64(), 3.0 * last.as_secs_f64()),
                    (_, Jitter::None) => (plain, plain),
                    (_, Jitter::Full) => (0.0, plain),
                    (_, Jitter::Equal) => (plain / 2.0, plain),
                    (_, Jitter::Spread(p)) => (plain * (1.0 - p), plain * (1.0 + p)),
                };
                let rounding = 1e-5;
                prop_assert!((low - rounding..=high + rounding).contains(&wait.as_secs_f64()), "{wait:?} not in {low}..{high}");
            }
        }
    }
}
