//! Every decision, as pure functions. Time and randomness are arguments, so the engine, `plan` and the
//! simulator share this code and its tests never sleep.

pub mod ansi;
pub mod backoff;
pub mod classify;
pub mod columns;
pub mod condition;
pub mod fault;
pub mod guards;
pub mod halt;
pub mod http;
pub mod json_condition;
pub mod json_path;
pub mod network;
pub mod outcome;
pub mod rate_feedback;
pub mod record;
pub mod retry;
pub mod retry_after;
pub mod shell_text;
pub mod signal;
pub mod template;
pub mod test_names;
pub mod test_results;
pub mod trace_context;
pub mod transient;

use std::time::Duration;

pub use classify::Health;

/// The longest duration that dobara accepts or computes: 100 years, which any clock can add.
pub const MAX_DURATION: Duration = Duration::from_secs(36_525 * 24 * 60 * 60);

/// The generator behind all jitter. The algorithm is named, so that a seed means the same in every release.
pub type Random = rand::rngs::Xoshiro256PlusPlus;

/// Whole milliseconds, as the JSON formats count time.
pub fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

/// Settings for property tests that are quick and give the same cases on every run.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases: 512,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
