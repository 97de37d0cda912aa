//! Flags for the circuit breaker.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context, Result};

use super::flag::{AnyFlag, Flag};
use super::guard_values::{positive, threshold};
use super::guards::forbid_all;
use super::settings::Settings;
use super::values::{duration, one_of, timeout};
use crate::policy::guards::{Breaker, Counts, Threshold};

pub const BREAKER: Flag<Threshold> = Flag::new(
    "breaker",
    "RULE",
    threshold,
    "Stop calling after N failures in a row, or at a rate: 50%/20 calls, 50%/5m",
)
.private_env();
pub const MIN_CALLS: Flag<u32> =
    Flag::new("min-calls", "N", positive, "Calls needed before a failure rate counts [default: 10]").private_env();
pub const COUNTS: Flag<Counts> = Flag::new(
    "breaker-counts",
    "UNIT",
    |text| one_of(text, &[("attempts", Counts::Attempts), ("runs", Counts::Runs)]),
    "What one call is: attempts or runs [default: attempts]",
)
.choices(&["attempts", "runs"])
.private_env();
pub const COOLDOWN: Flag<Duration> =
    Flag::new("cooldown", "DUR", duration, "How long the breaker stays open [default: 30s]").private_env();
pub const MAX_COOLDOWN: Flag<Duration> =
    Flag::new("max-cooldown", "DUR", duration, "Double the cooldown after each failed probe, up to this").private_env();
pub const PROBES: Flag<u32> =
    Flag::new("probes", "N", positive, "Calls that must succeed after the cooldown [default: 1]").private_env();
pub const SLOW_CALL: Flag<Option<Duration>> =
    Flag::new("slow-call", "DUR", timeout, "A success slower than this counts against the breaker").private_env();
pub const ON_CHANGE: Flag<OsString> =
    Flag::script("on-change", "Run this when this process opens or closes the breaker");

pub fn resolve(settings: &Settings) -> Result<Option<Breaker>> {
    let Some(threshold) = settings.get(&BREAKER)? else {
        let dependants: [&dyn AnyFlag; 7] =
            [&MIN_CALLS, &COUNTS, &COOLDOWN, &MAX_COOLDOWN, &PROBES, &SLOW_CALL, &ON_CHANGE];
        return forbid_all(settings, &dependants, "needs --breaker").map(|()| None);
    };
    match threshold {
        Threshold::InARow(_) => {
            settings.forbid(&MIN_CALLS, "applies only to a failure rate, such as --breaker 50%/20")?
        }
        Threshold::OfLast(_, calls) if settings.get(&MIN_CALLS)? > Some(calls) => {
            settings.forbid(&MIN_CALLS, "is more than the calls that --breaker looks at")?;
        }
        _ => {}
    }
    let default = Breaker::new(threshold);
    let max_cooldown = || settings.get(&MAX_COOLDOWN);
    if settings.get(&COOLDOWN)?.zip(max_cooldown()?).is_some_and(|(cooldown, max)| cooldown > max) {
        settings.exclusive(&COOLDOWN, &MAX_COOLDOWN).context("the maximum is shorter than the cooldown")?;
    }
    let cooldown = settings.get(&COOLDOWN)?.unwrap_or(default.cooldown.min(max_cooldown()?.unwrap_or(Duration::MAX)));
    Ok(Some(Breaker {
        threshold,
        min_calls: settings.get(&MIN_CALLS)?.unwrap_or(default.min_calls),
        counts: settings.get(&COUNTS)?.unwrap_or(default.counts),
        cooldown,
        max_cooldown: max_cooldown()?.unwrap_or(cooldown),
        probes: settings.get(&PROBES)?.unwrap_or(default.probes),
        slow_call: settings.get(&SLOW_CALL)?.flatten(),
    }))
}
