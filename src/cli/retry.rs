//! Flags for how often and how soon to try again.

use std::time::Duration;

use anyhow::Result;
use rand::SeedableRng;

use super::flag::{AnyFlag, Flag, Group};
use super::settings::Settings;
use super::values::{duration, percentage, whole_number};
use crate::policy::backoff::{Backoff, Curve, Jitter};
use crate::policy::retry::{Attempts, Retry};
use crate::policy::{MAX_DURATION, Random};

const CURVES: &[(&str, Curve)] = &[
    ("fixed", Curve::Fixed),
    ("linear", Curve::Linear),
    ("exponential", Curve::Exponential { factor: 2.0 }),
    ("fibonacci", Curve::Fibonacci),
    ("decorrelated", Curve::Decorrelated),
];

pub const ATTEMPTS: Flag<Attempts> =
    Flag::new("attempts", "N", attempts, "How many attempts to make in all, or 'unlimited'")
        .short('n')
        .env()
        .default("5");
pub const BACKOFF: Flag<Curve> = Flag::one_of(
    "backoff",
    "CURVE",
    CURVES,
    "How waits grow: fixed, linear, exponential, fibonacci or decorrelated",
)
.env()
.default("exponential")
.details(
    "For a --delay of d, the waits are d, 2d, 4d (exponential); d, d, d (fixed); d, 2d, 3d (linear); or d, d, 2d, \
     3d (fibonacci). A decorrelated wait is a random time from d to three times the last wait, and takes no \
     jitter.",
);
pub const DELAY: Flag<Duration> =
    Flag::new("delay", "DUR", first_delay, "The wait before the first retry").env().default("1s");
pub const FACTOR: Flag<f64> =
    Flag::new("factor", "X", factor, "What each exponential wait is multiplied by").env().default("2");
pub const DELAYS: Flag<Vec<Duration>> =
    Flag::new("delays", "DUR,...", delays, "Use exactly these waits, such as 5s or 1s,5s,30s; the last one repeats")
        .env()
        .comma_list();
pub const MAX_DELAY: Flag<Duration> = Flag::new("max-delay", "DUR", duration, "The longest wait between two attempts")
    .default("1m")
    .default_note(", or --delay if larger; none with --delays")
    .env()
    .details("The cap includes the jitter.");
pub const JITTER: Flag<Jitter> = Flag::new(
    "jitter",
    "KIND",
    jitter,
    "How random each wait is: P% (that much shorter or longer), full (from 0 to all of it), equal (from \
     half to all of it) or none",
)
.choices(&["none", "full", "equal"])
.env()
.default("50%")
.default_note(", or none with --delays");
pub const SEED: Flag<u64> =
    Flag::new("seed", "N", whole_number, "Seed the jitter, so that every run has the same waits").env();
pub const SPLAY: Flag<Option<Duration>> =
    Flag::timeout("splay", "Wait a random time, up to DUR, before the first attempt").env();
pub const RESET_AFTER: Flag<Option<Duration>> =
    Flag::timeout("reset-after", "Go back to the first wait after an attempt that ran at least this long").env();

pub const GROUP: Group = Group {
    heading: "Retries",
    flags: &[&ATTEMPTS, &BACKOFF, &DELAY, &FACTOR, &DELAYS, &MAX_DELAY, &JITTER, &SEED, &SPLAY, &RESET_AFTER],
};

pub fn resolve(settings: &Settings) -> Result<Retry> {
    Ok(Retry {
        attempts: settings.value(&ATTEMPTS)?,
        backoff: backoff(settings)?,
        splay: settings.get(&SPLAY).flatten(),
        reset_after: settings.get(&RESET_AFTER).flatten(),
        max_retry_after: Duration::from_secs(10 * 60),
        retry_window: None,
        hedge: None,
        is_polling: false,
        progress_is_free: false,
        refusals_are_free: !settings.has(&ATTEMPTS),
        refusals_skip_backoff: ![&BACKOFF as &dyn AnyFlag, &DELAY, &DELAYS].iter().any(|flag| settings.has(*flag)),
    })
}

/// The source of jitter: seeded by `--seed`, else by the system.
pub fn random(settings: &Settings) -> Result<Random> {
    Ok(match settings.get(&SEED) {
        Some(seed) => Random::seed_from_u64(seed),
        None => crate::platform::random_generator()?,
    })
}

fn backoff(settings: &Settings) -> Result<Backoff> {
    let max_delay = settings.get(&MAX_DELAY);
    if let Some(waits) = settings.get(&DELAYS) {
        return Ok(Backoff {
            delay: waits.first().copied().unwrap_or_default(),
            curve: Curve::List(waits),
            max_delay: max_delay.unwrap_or(MAX_DURATION),
            jitter: settings.get(&JITTER).unwrap_or(Jitter::None),
        });
    }

    let (curve, jitter) = match settings.value(&BACKOFF)? {
        Curve::Exponential { .. } => {
            (Curve::Exponential { factor: settings.value(&FACTOR)? }, settings.value(&JITTER)?)
        }
        Curve::Decorrelated => (Curve::Decorrelated, Jitter::None),
        curve => (curve, settings.value(&JITTER)?),
    };
    let delay = settings.value(&DELAY)?;
    Ok(Backoff { curve, delay, max_delay: max_delay.unwrap_or(settings.value(&MAX_DELAY)?.max(delay)), jitter })
}

fn attempts(text: &str) -> Result<Attempts, String> {
    match (text, text.parse()) {
        ("unlimited", _) => Ok(Attempts::Unlimited),
        (_, Ok(count @ 1..)) => Ok(Attempts::AtMost(count)),
        // In flock, -n takes no value and the lock file follows it.
        _ if text.contains('/') || text.ends_with(".lock") => {
            Err("it is the number of attempts; to allow one run at a time, use --name NAME --lock".into())
        }
        _ => Err("it counts the first attempt too: write 1 or more, or unlimited".into()),
    }
}

fn first_delay(text: &str) -> Result<Duration, String> {
    duration(text).map_err(|why| if text.contains(',') { "for a list of waits, use --delays".into() } else { why })
}

fn factor(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|factor: &f64| factor.is_finite() && *factor >= 1.0)
        .ok_or_else(|| "write a number, 1 or more".into())
}

fn delays(text: &str) -> Result<Vec<Duration>, String> {
    if text.split(',').nth(100_000).is_some() {
        return Err("it has more than 100000 waits; the last one repeats".into());
    }
    text.split(',').map(duration).collect()
}

fn jitter(text: &str) -> Result<Jitter, String> {
    match text {
        "none" => Ok(Jitter::None),
        "full" => Ok(Jitter::Full),
        "equal" => Ok(Jitter::Equal),
        _ => percentage(text)
            .map(Jitter::Spread)
            .map_err(|_| "write none, full, equal, or a percentage from 0% to 100%".into()),
    }
}
