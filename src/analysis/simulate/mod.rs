//! Simulates many clients and one service on a virtual clock. `policy` makes every decision, as in a real run.

mod claims;
mod event_queue;
mod page;
mod service;
mod timeline;
mod trial;

use std::time::Duration;

use serde::Serialize;

use crate::policy::Random;
use crate::policy::backoff::{Backoff, Curve, Jitter};
use crate::policy::guards::Guards;
use crate::policy::retry::{Retry, Timeouts};
pub use page::blocks;
pub use service::Scenario;
use timeline::Timeline;
use trial::Trial;

pub const MAX_CLIENTS: u64 = 100_000;
/// The limit on the number of clients multiplied by the number of trials.
pub const MAX_RUNS: u64 = 10_000_000;
/// The trials share this limit evenly, so that a simulation that is too large is stopped in its first trial.
const MAX_EVENTS: u64 = 100_000_000;
/// No trial gets more than a fifth of the events, so that a single endless trial is stopped within seconds.
const MIN_EVENT_SHARES: u32 = 5;

#[derive(Clone)]
pub struct Simulation {
    pub scenario: Scenario,
    pub clients: u32,
    /// The clients start at random within this time.
    pub arrivals: Duration,
    pub trials: u32,
    pub retry: Retry,
    pub timeouts: Timeouts,
    pub guards: Guards,
}

/// Means over the trials.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Figures {
    pub calls: f64,
    pub time_ms: f64,
    pub success_rate: f64,
    pub peak_calls_per_s: f64,
    /// The share of clients that a guard rejected before their first attempt.
    pub rejected_rate: f64,
}

#[derive(Default)]
pub struct Results {
    pub figures: Figures,
    calls: Timeline,
    successes: Timeline,
}

/// Why a simulation was stopped before it finished.
#[derive(Clone, Copy, Debug)]
pub enum CutOff {
    TooManyEvents { events: u64, reached: Duration, unfinished: u32 },
    TooLong,
}

/// A named backoff strategy and the results of simulating it.
pub struct Strategy {
    pub name: &'static str,
    pub results: Result<Results, CutOff>,
}

impl Simulation {
    fn is_guarded(&self) -> bool {
        self.guards != Guards { max_wait: self.guards.max_wait, ..Guards::default() }
    }

    pub fn run(&self, mut random: Random) -> Result<Results, CutOff> {
        let mut results = Results::default();
        for _ in 0..self.trials {
            Trial::new(self, &mut random, &mut results)
                .run(MAX_EVENTS / u64::from(self.trials.max(MIN_EVENT_SHARES)))?;
        }
        let (sums, trials) = (results.figures, f64::from(self.trials));
        let runs = trials * f64::from(self.clients);
        results.figures = Figures {
            calls: sums.calls / trials,
            time_ms: (sums.time_ms / trials * 1000.0).round() / 1000.0,
            success_rate: sums.success_rate / runs,
            peak_calls_per_s: sums.peak_calls_per_s / trials,
            rejected_rate: sums.rejected_rate / runs,
        };
        Ok(results)
    }

    /// Simulates the well-known strategies. Each starts from `delay` and keeps the rest of this simulation's policy.
    pub fn compare(&self, delay: Duration, random: &Random) -> Vec<Strategy> {
        let own = &self.retry.backoff;
        let exponential = match own.curve {
            Curve::Exponential { factor } => Curve::Exponential { factor },
            _ => Curve::Exponential { factor: 2.0 },
        };
        let strategies = [
            ("no backoff", Curve::Fixed, Duration::ZERO, Jitter::None),
            ("fixed", Curve::Fixed, delay, Jitter::None),
            ("exponential", exponential.clone(), delay, Jitter::None),
            ("full jitter", exponential.clone(), delay, Jitter::Full),
            ("equal jitter", exponential, delay, Jitter::Equal),
            ("decorrelated", Curve::Decorrelated, delay, Jitter::None),
        ];
        let run = |(name, curve, delay, jitter)| {
            let mut variant = self.clone();
            variant.retry.backoff = Backoff { curve, delay, jitter, max_delay: own.max_delay };
            Strategy { name, results: variant.run(random.clone()) }
        };
        strategies.into_iter().map(run).collect()
    }
}

impl std::fmt::Display for CutOff {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::TooManyEvents { events, reached, unfinished } => write!(
                f,
                "a trial was cut off after {events} events, {} in, with {} still trying. \
                 If retries keep them failing, it never ends: set --attempts or --total-timeout, or back off more. \
                 If it is only large, use fewer --trials or --clients",
                crate::text::brief(reached),
                crate::text::counted(unfinished.into(), "client")
            ),
            Self::TooLong => f.write_str("a trial was cut off after 100 simulated years; set --total-timeout"),
        }
    }
}
