//! Flags for sending a request again: what makes it safe, where else it may go, and curl's names for the policy.

use std::time::Duration;

use anyhow::Result;

use super::{output, text};
use crate::cli::flag::{AnyFlag, Flag, Group};
use crate::cli::settings::Settings;
use crate::cli::values::{duration, not_empty, timeout, whole_number};
use crate::cli::{conditions, retry, timeouts};
use crate::policy::backoff::{Curve, Jitter};
use crate::policy::classify::Rules;
use crate::policy::condition::{Condition, Subject};
use crate::policy::retry::{Attempts, Retry, Timeouts};
use crate::target::http::request::Request;

pub const IDEMPOTENCY_KEY: Flag<String> = Flag::new(
    "idempotency-key",
    "KEY",
    |key| not_empty(key.as_ref()).map(|_| key.into()),
    "Send this key, or a random one for 'auto', with every attempt, so that a POST may be repeated",
)
.choices(&["auto"])
.secret();
pub const RETRY_UNSAFE: Flag<bool> =
    Flag::switch("retry-unsafe", "Repeat a POST or PATCH even if the server may have acted on it");
const MAX_RETRY_AFTER: Flag<Duration> =
    Flag::new("max-retry-after", "DUR", duration, "Fail at once if the server asks for a longer wait [default: 10m]")
        .env();
pub const MIRROR: Flag<String> =
    text("mirror", "URL", "Another URL for the same thing, tried in turn on later attempts").repeatable().secret();
pub const HEDGE: Flag<Duration> = Flag::new(
    "hedge",
    "DUR",
    duration,
    "Send a second copy if the first has no reply by then; the first success wins. Implies --hold",
)
.env();

pub const GROUP: Group =
    Group { heading: "Safe repeats", flags: &[&IDEMPOTENCY_KEY, &RETRY_UNSAFE, &MAX_RETRY_AFTER, &MIRROR, &HEDGE] };

const RETRY: Flag<u64> = Flag::new("retry", "N", whole_number, "N retries: --attempts N+1").curl_style();
const RETRY_DELAY: Flag<Option<Duration>> =
    Flag::new("retry-delay", "DUR", timeout, "A fixed wait, with no jitter unless asked for").curl_style();
const RETRY_MAX_TIME: Flag<Option<Duration>> =
    Flag::new("retry-max-time", "DUR", timeout, "Start no retry later than this into the run").curl_style();
const RETRY_ALL_ERRORS: Flag<bool> = Flag::switch("retry-all-errors", "--retry-on any");
const RETRY_CONNREFUSED: Flag<bool> =
    Flag::switch("retry-connrefused", "Retry a failure to connect, as by default, whatever --retry-on says");
const MAX_TIME: Flag<Option<Duration>> =
    Flag::new("max-time", "DUR", timeout, "--timeout: the limit for each attempt").short('m').curl_style();

pub const CURL_GROUP: Group = Group {
    heading: "curl's names for the policy",
    flags: &[&RETRY, &RETRY_DELAY, &RETRY_MAX_TIME, &RETRY_ALL_ERRORS, &RETRY_CONNREFUSED, &MAX_TIME],
};

pub fn retry(settings: &Settings, request: &Request) -> Result<Retry> {
    settings.exclusive(&RETRY, &retry::ATTEMPTS)?;
    if settings.get(&RETRY_DELAY)?.flatten().is_some() {
        for rival in [&retry::BACKOFF as &dyn AnyFlag, &retry::DELAY, &retry::DELAYS, &retry::FACTOR] {
            settings.exclusive(&RETRY_DELAY, rival)?;
        }
    }
    let fixed = settings.get(&RETRY_DELAY)?.flatten();
    let defaults = retry::Defaults {
        attempts: settings
            .get(&RETRY)?
            .map_or(retry::DEFAULTS.attempts, |retries| Attempts::AtMost(retries.saturating_add(1))),
        delay: fixed.unwrap_or(retry::DEFAULTS.delay),
        ..retry::DEFAULTS
    };
    let mut retry = retry::resolve(settings, &defaults)?;
    if fixed.is_some() {
        retry.backoff.curve = Curve::Fixed;
        retry.backoff.jitter = settings.get(&retry::JITTER)?.unwrap_or(Jitter::None);
    }
    if !retry.attempts.allow_more_than(1) {
        settings.forbid(&HEDGE, "needs at least 2 attempts, since the copy counts as one")?;
        settings.forbid(&MIRROR, "needs at least 2 attempts, since a mirror serves a later one")?;
    }
    if !request.is_safe_to_repeat() {
        let why = format!("would send a {} twice; add --idempotency-key auto or --retry-unsafe", request.method);
        settings.forbid(&HEDGE, &why)?;
    }
    // Each copy downloads into a place of its own.
    if settings.get(&output::CONTINUE_AT)? == Some(None) {
        settings.forbid(&HEDGE, "contradicts -C -, which keeps one partial file")?;
    }
    if settings.is_on(&output::NO_BUFFER)? {
        settings.exclusive(&HEDGE, &output::NO_BUFFER)?;
    }
    Ok(Retry {
        max_retry_after: settings.get(&MAX_RETRY_AFTER)?.unwrap_or(retry.max_retry_after),
        retry_window: settings.get(&RETRY_MAX_TIME)?.flatten(),
        hedge: settings.get(&HEDGE)?,
        ..retry
    })
}

pub fn timeouts(settings: &Settings) -> Result<Timeouts> {
    settings.exclusive(&MAX_TIME, &timeouts::TIMEOUT)?;
    timeouts::resolve(settings, Timeouts { attempt: settings.get(&MAX_TIME)?.flatten(), ..Timeouts::default() })
}

pub fn rules(settings: &Settings) -> Result<Rules> {
    let mut rules = conditions::resolve(settings, Subject::Http)?;
    if settings.is_on(&RETRY_ALL_ERRORS)? {
        rules.retry_on.push(Condition::Any);
    } else if settings.is_on(&RETRY_CONNREFUSED)? && !rules.retry_on.is_empty() {
        rules.retry_on.push(Condition::CannotConnect);
    }
    Ok(rules)
}
