//! Flags for the guards that processes share.

use std::time::Duration;

use anyhow::{Context, Result};

use super::flag::{AnyFlag, Flag, Group};
use super::settings::Settings;
use super::values::{duration, duration_or_unlimited, one_of};
use super::{breaker, guard_values, streams, timeouts};
use crate::engine::gate::{GateConfig, Sharing};
use crate::exit;
use crate::policy::guards::{Budget, Bulkhead, Guards, Percent, Rate};
use crate::report::curtain::Show;
use crate::store::{Lease, Location, Name};

pub const NAME: Flag<String> = Flag::new(
    "name",
    "NAME",
    guard_values::name,
    "Processes with one name share one state [default: from the command or host]",
)
.private_env();
pub const STATE: Flag<Location> = Flag::bytes(
    "state",
    "DIR",
    |text| Location::parse(super::values::path(text)?.as_os_str()).map_err(|error| error.to_string()),
    "Where state lives: a directory or a redis:// URL [default: ~/.local/state/dobara]",
)
.env()
.secret();
const IGNORE_STATE_ERRORS: Flag<bool> = Flag::new(
    "state-errors",
    "MODE",
    |text| one_of(text, &[("fail", false), ("ignore", true)]),
    "If the state cannot be reached: fail, or ignore it and run unguarded [default: fail]",
)
.choices(&["fail", "ignore"])
.env();
const LEASE: Flag<Duration> = Flag::new(
    "lease",
    "DUR",
    guard_values::lease,
    "How long Redis keeps the slot of a holder that has gone silent [default: 15s]",
)
.env();

pub const CONCURRENCY: Flag<u32> =
    Flag::new("concurrency", "N", guard_values::positive, "At most N runs at once").private_env();
pub const LOCK: Flag<bool> = Flag::switch("lock", "One run at a time: --concurrency 1").private_env();
pub const MAX_WAIT: Flag<Option<Duration>> = Flag::new(
    "max-wait",
    "DUR",
    duration_or_unlimited,
    "How long to wait for a slot, a permit or the breaker, or 'unlimited' [default: 0; unlimited for a permit]",
)
.private_env();
pub const QUEUE: Flag<u32> =
    Flag::new("queue", "N", guard_values::count, "Let at most N runs wait for a slot, in order of arrival")
        .private_env();
pub const TRIP_ON_FULL: Flag<bool> =
    Flag::switch("trip-on-full", "Count a run that finds no slot as a failure for the breaker").private_env();
pub const RATE: Flag<Rate> =
    Flag::new("rate", "N/DUR", guard_values::rate, "Attempts started across all processes, such as 10/s or 100/5m")
        .private_env();
pub const BURST: Flag<u32> =
    Flag::new("burst", "N", guard_values::positive, "Attempts that may start at once under --rate [default: 1]")
        .private_env();
pub const BUDGET: Flag<Percent> = Flag::new(
    "budget",
    "P%",
    guard_values::share,
    "In any minute, keep all processes' retries within this share of first attempts",
)
.private_env();
pub const BUDGET_MIN: Flag<u32> =
    Flag::new("budget-min", "N", guard_values::count, "Retries a minute on top of --budget [default: 10]")
        .private_env();
const MIN_INTERVAL: Flag<Duration> =
    Flag::new("min-interval", "DUR", duration, "Skip the run if this name succeeded more recently").private_env();
const REJECTED_EXIT: Flag<u8> = Flag::new(
    "rejected-exit",
    "N",
    guard_values::exit_status,
    "The exit status when a guard rejects the run [default: 75]",
)
.private_env();

pub const GROUP: Group = Group {
    heading: "Shared guards",
    flags: &[
        &NAME,
        &breaker::BREAKER,
        &breaker::MIN_CALLS,
        &breaker::COUNTS,
        &breaker::COOLDOWN,
        &breaker::MAX_COOLDOWN,
        &breaker::PROBES,
        &breaker::SLOW_CALL,
        &breaker::ON_CHANGE,
        &CONCURRENCY,
        &LOCK,
        &MAX_WAIT,
        &QUEUE,
        &TRIP_ON_FULL,
        &RATE,
        &BURST,
        &BUDGET,
        &BUDGET_MIN,
        &MIN_INTERVAL,
        &REJECTED_EXIT,
        &STATE,
        &IGNORE_STATE_ERRORS,
        &LEASE,
    ],
};

/// `name` is the run's name, given or derived.
pub fn resolve(settings: &Settings, name: &str) -> Result<GateConfig> {
    let named = settings.source(&NAME).is_some();
    if !named {
        settings.forbid(&MIN_INTERVAL, "needs --name, by which the last success is remembered")?;
    }
    let shows_change = settings.get(&streams::SHOW)? == Some(Show::Change);
    if shows_change && !named {
        settings.forbid(&streams::SHOW, "change needs --name, by which the last run is remembered")?;
    }
    let guards = limits(settings)?;
    if !named && guards == (Guards { max_wait: guards.max_wait, ..Guards::default() }) {
        let idle: [&dyn AnyFlag; 5] = [&MAX_WAIT, &REJECTED_EXIT, &STATE, &IGNORE_STATE_ERRORS, &LEASE];
        forbid_all(settings, &idle, "needs --name or a guard such as --lock or --breaker")?;
        return Ok(GateConfig::default());
    }
    let location = location(settings);
    let sharing = Sharing {
        name: Name::new(name).context("cannot keep state under the default name")?,
        lease: lease(settings, &guards, matches!(location, Ok(Location::Redis(_))))?,
        location: location?,
        ignore_errors: settings.is_on(&IGNORE_STATE_ERRORS)?,
        full_is_failure: shows_change && named,
        on_change: settings.get(&breaker::ON_CHANGE)?,
        guards,
    };
    Ok(GateConfig { sharing: Some(sharing), rejected_exit: settings.get(&REJECTED_EXIT)?.unwrap_or(exit::REJECTED) })
}

pub fn limits(settings: &Settings) -> Result<Guards> {
    let breaker = breaker::resolve(settings)?;
    if breaker.is_none() {
        settings.forbid(&TRIP_ON_FULL, "needs --breaker")?;
    }
    Ok(Guards {
        breaker,
        bulkhead: bulkhead(settings)?,
        rate: rate(settings)?,
        budget: budget(settings)?,
        min_interval: settings.get(&MIN_INTERVAL)?,
        max_wait: settings.get(&MAX_WAIT)?.map(|limit| limit.unwrap_or(Duration::MAX)),
    })
}

pub fn location(settings: &Settings) -> Result<Location> {
    settings.get(&STATE)?.map_or_else(Location::in_home, Ok)
}

pub(super) fn forbid_all(settings: &Settings, flags: &[&dyn AnyFlag], why: &str) -> Result<()> {
    flags.iter().try_for_each(|flag| settings.forbid(*flag, why))
}

fn bulkhead(settings: &Settings) -> Result<Option<Bulkhead>> {
    if settings.is_on(&LOCK)? && settings.get(&CONCURRENCY)? != Some(1) {
        settings.exclusive(&LOCK, &CONCURRENCY)?;
    }
    let Some(slots) = settings.get(&CONCURRENCY)?.or(settings.is_on(&LOCK)?.then_some(1)) else {
        return forbid_all(settings, &[&QUEUE, &TRIP_ON_FULL], "needs --concurrency or --lock").map(|()| None);
    };
    if settings.get(&MAX_WAIT)? == Some(Some(Duration::ZERO)) && settings.get(&QUEUE)? > Some(0) {
        settings.exclusive(&MAX_WAIT, &QUEUE)?;
    }
    Ok(Some(Bulkhead { slots, queue: settings.get(&QUEUE)?, trip_on_full: settings.is_on(&TRIP_ON_FULL)? }))
}

fn rate(settings: &Settings) -> Result<Option<Rate>> {
    let Some(rate) = settings.get(&RATE)? else { return settings.forbid(&BURST, "needs --rate").map(|()| None) };
    Ok(Some(Rate { burst: settings.get(&BURST)?.unwrap_or(rate.burst), ..rate }))
}

fn budget(settings: &Settings) -> Result<Option<Budget>> {
    let Some(share) = settings.get(&BUDGET)? else {
        return settings.forbid(&BUDGET_MIN, "needs --budget").map(|()| None);
    };
    Ok(Some(Budget { share, min: settings.get(&BUDGET_MIN)?.unwrap_or(Budget::DEFAULT_MIN) }))
}

fn lease(settings: &Settings, guards: &Guards, is_redis: bool) -> Result<Lease> {
    let default = Lease::default();
    if !is_redis {
        return settings
            .forbid(&LEASE, "applies only to a redis:// --state; in a directory, death frees a slot at once")
            .map(|()| default);
    }
    let length = settings.get(&LEASE)?.unwrap_or(default.length);
    Ok(Lease {
        length,
        // The command must be dead before the lease ends, however long it would like to take.
        time_to_stop: timeouts::kill_after(settings)?.min(length / 3),
        slots: guards.bulkhead.map_or(default.slots, |bulkhead| bulkhead.slots),
    })
}
