//! Flags for sending a request again: what makes a repeat safe, mirrors, hedges, and curl's options for retries.

use std::time::Duration;

use anyhow::Result;

use super::headers::IDEMPOTENCY_KEY;
use super::output;
use super::request::RETRY_UNSAFE;
use super::urls::{MIRROR, MIRROR_TRUSTED};
use crate::cli::flag::{Flag, Group};
use crate::cli::settings::Settings;
use crate::cli::values::{duration, whole_number};
use crate::cli::{conditions, retry, timeouts};
use crate::http::request::Request;
use crate::policy::backoff::{Backoff, Curve, Jitter};
use crate::policy::classify::Conditions;
use crate::policy::condition::{Condition, TargetKind};
use crate::policy::retry::{Attempts, Retry, Timeouts};

const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_secs(5 * 60);

const MAX_RETRY_AFTER: Flag<Duration> = Flag::new(
    "max-retry-after",
    "DUR",
    duration,
    "Fail at once if the server's Retry-After asks for a longer wait than this",
)
.env()
.default("10m");
pub const HEDGE: Flag<Duration> = Flag::new(
    "hedge",
    "DUR",
    duration,
    "Send a second copy of a request that has no reply after DUR, and take the first success. Implies --hold",
)
.env()
.details(
    "The request must be safe to repeat. The copy is an attempt like any other, and goes to the next mirror. It \
     is not sent if a guard would make it wait.",
);

pub const GROUP: Group = Group {
    heading: "Safe repeats",
    flags: &[&IDEMPOTENCY_KEY, &RETRY_UNSAFE, &MAX_RETRY_AFTER, &MIRROR, &MIRROR_TRUSTED, &HEDGE],
};

pub const RETRY: Flag<u64> =
    Flag::new("retry", "N", whole_number, "Retry N times, which makes N+1 attempts").curl_style();
pub const RETRY_DELAY: Flag<Option<Duration>> =
    Flag::timeout("retry-delay", "Wait this long before each retry, with no jitter unless --jitter is given")
        .curl_style();
const RETRY_MAX_TIME: Flag<Option<Duration>> =
    Flag::timeout("retry-max-time", "Start no retry later than this into the run").curl_style();
const RETRY_ALL_ERRORS: Flag<bool> = Flag::switch("retry-all-errors", "The same as --retry-on any");
const RETRY_CONNREFUSED: Flag<bool> =
    Flag::switch("retry-connrefused", "Retry a failure to connect even if --retry-on leaves it out");
pub const MAX_TIME: Flag<Option<Duration>> = Flag::timeout("max-time", "The same as --timeout").short('m').curl_style();

pub const CURL_GROUP: Group = Group {
    heading: "curl's names for the policy",
    flags: &[&RETRY, &RETRY_DELAY, &RETRY_MAX_TIME, &RETRY_ALL_ERRORS, &RETRY_CONNREFUSED, &MAX_TIME],
};

pub fn sent_twice(method: &http::Method) -> String {
    format!("would send a {method} twice; add --idempotency-key auto or --retry-unsafe")
}

/// This check cannot be a rule, because a header file may or may not hold the key that makes a hedge safe.
pub fn check_hedge(settings: &Settings, request: &Request) -> Result<()> {
    if request.is_safe_to_repeat() { Ok(()) } else { settings.refuse_if_typed(&HEDGE, &sent_twice(&request.method)) }
}

pub fn attempts(settings: &Settings) -> Result<Attempts> {
    let from_retries = |retries: u64| Ok(Attempts::AtMost(retries.saturating_add(1)));
    settings.get(&RETRY).map_or_else(|| settings.value(&retry::ATTEMPTS), from_retries)
}

pub fn retry(settings: &Settings) -> Result<Retry> {
    let mut retry = retry::resolve(settings)?;
    if let Some(delay) = settings.get(&RETRY_DELAY).flatten() {
        let max_delay = settings.get(&retry::MAX_DELAY).unwrap_or(retry.backoff.max_delay.max(delay));
        let jitter = settings.get(&retry::JITTER).unwrap_or(Jitter::None);
        retry.backoff = Backoff { curve: Curve::Fixed, delay, max_delay, jitter };
        retry.refusals_skip_backoff = false;
    }
    Ok(Retry {
        attempts: attempts(settings)?,
        progress_is_free: !settings.has(&RETRY) && !settings.has(&retry::ATTEMPTS),
        refusals_are_free: retry.refusals_are_free && !settings.has(&RETRY),
        max_retry_after: settings.value(&MAX_RETRY_AFTER)?,
        retry_window: settings.get(&RETRY_MAX_TIME).flatten(),
        hedge: settings.get(&HEDGE),
        ..retry
    })
}

pub fn timeouts(settings: &Settings) -> Timeouts {
    let timeouts = timeouts::resolve(settings);
    let limits = [&timeouts::TIMEOUT, &timeouts::IDLE_TIMEOUT, &timeouts::TOTAL_TIMEOUT, &MAX_TIME];
    // An event stream may rightly be silent for hours.
    let is_chosen = settings.is_on(&output::NO_BUFFER) || limits.into_iter().any(|limit| settings.has(limit));
    Timeouts {
        attempt: timeouts.attempt.or(settings.get(&MAX_TIME).flatten()),
        idle: if is_chosen { timeouts.idle } else { Some(DEFAULT_IDLE_TIMEOUT) },
        ..timeouts
    }
}

pub fn conditions(settings: &Settings) -> Result<Conditions> {
    let mut conditions = conditions::resolve(settings, TargetKind::Http)?;
    if settings.is_on(&RETRY_ALL_ERRORS) {
        conditions.retry_on.push(Condition::Any);
    } else if settings.is_on(&RETRY_CONNREFUSED) && !conditions.retry_on.is_empty() {
        conditions.retry_on.push(Condition::CannotConnect);
    }
    Ok(conditions)
}
