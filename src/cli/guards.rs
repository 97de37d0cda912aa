//! Flags for the guards that processes share.

use std::time::Duration;

use anyhow::{Context, Result};

use super::flag::{AnyFlag, Flag, Flags, Group, concat_flags};
use super::settings::Settings;
use super::values::duration_or_unlimited;
use super::{breaker, guard_values, schedule, timeouts};
use crate::policy::guards::{Budget, Bulkhead, Guards, Percent, Rate, RateLimit};
use crate::run::plan::{GuardPlan, SharedState};
use crate::store::{Lease, Location, Name};

pub const NAME: Flag<String> = Flag::new(
    "name",
    "NAME",
    |text| Name::new(text).map(|_| text.to_owned()).map_err(|error| error.to_string()),
    "Runs with the same name share their history and their guards [default: made from the command or the host]",
);
pub const STATE: Flag<Location> = Flag::bytes(
    "state",
    "DIR",
    |text| Location::parse(super::values::path(text)?.as_os_str()).map_err(|error| error.to_string()),
    "Where runs keep their shared state: a directory or a redis:// URL [default: ~/.local/state/dobara]",
)
.env()
.secret()
.completes_paths();
pub const IGNORE_STATE_ERRORS: Flag<bool> = Flag::one_of(
    "state-errors",
    "MODE",
    &[("fail", false), ("ignore", true)],
    "What to do if the state cannot be reached: 'fail', or 'ignore' to run without the guards",
)
.env()
.default("fail");
pub const LEASE: Flag<Duration> = Flag::new(
    "lease",
    "DUR",
    guard_values::lease,
    "With Redis, how long a run that has stopped responding keeps its lock",
)
.env()
.default("15s")
.details(
    "It may be from 1s to 24h. A holder that cannot renew it sends its command KILL after 90% of the lease, and \
     TERM --kill-after before that, but at most a third of the lease before.",
);

pub const CONCURRENCY: Flag<u32> = Flag::new(
    "concurrency",
    "N",
    guard_values::positive,
    "Allow at most N runs of the name at once, and reject the others",
)
.details("A run that dies gives up its slot or its place in the queue. One that is stopped, as by Ctrl-Z, keeps it.");
pub const LOCK: Flag<bool> =
    Flag::switch("lock", "Allow only one run of the name at a time; with --each, only one batch");
pub const MAX_WAIT: Flag<Option<Duration>> = Flag::new(
    "max-wait",
    "DUR",
    duration_or_unlimited,
    "How long to wait for --lock, --concurrency, --rate or --breaker before the run is rejected, or \
     'unlimited' [default: 0, but unlimited with --queue, for --rate, and for the items of --each]",
);
pub const QUEUE: Flag<u32> = Flag::new(
    "queue",
    "N",
    guard_values::count,
    "Let at most N runs wait for --lock or --concurrency, in order of arrival",
);
pub const TRIP_ON_FULL: Flag<bool> =
    Flag::switch("trip-on-full", "Count a run that --lock or --concurrency rejects as a failure for the breaker");
pub const RATE: Flag<RateLimit> = Flag::new(
    "rate",
    "N/DUR",
    guard_values::rate_limit,
    "Limit the attempts of all runs of the name, such as 10/s or 100/5m; 'auto' finds the server's limit",
)
.choices(&["auto"])
.details(
    "'auto' starts at 4 a second, and forgets its rate after an hour without an attempt. A 429, a 503 or a \
     throttling error lowers the rate, and so does a command that prints one. Headers that announce a quota are \
     obeyed. A run's first 10 refusals, or 2 for a 503, are retried with no backoff and on top of the default \
     attempts.",
);
pub const BURST: Flag<u32> =
    Flag::new("burst", "N", guard_values::positive, "How many attempts may start together under --rate").default("1");
pub const BUDGET: Flag<Percent> = Flag::new(
    "budget",
    "P%",
    guard_values::share,
    "Limit the retries of all runs of the name to this share of their first attempts, in any minute",
)
.details(
    "A first attempt is never refused. A run that finds the budget spent ends with its last attempt's status. A \
     hedge counts as a retry.",
);
pub const BUDGET_MIN: Flag<u32> =
    Flag::new("budget-min", "N", guard_values::count, "How many retries a minute are allowed in addition to --budget")
        .default("10");
pub const KEEP_OUTPUT: Flag<bool> =
    Flag::switch("keep-output", "Keep up to 1 MiB of what each of the last 20 runs printed, for status --output")
        .details(
            "Output is kept for up to 35 days, and in a directory only you can read it. Only the credentials that a request sent are \
     masked. A run that was killed has none.",
        );
pub const REJECTED_EXIT: Flag<u8> =
    Flag::new("rejected-exit", "N", guard_values::exit_status, "The exit status when a guard rejects the run")
        .default("75");

/// The flags of the bulkhead, the rate and the budget, in a run or a simulation.
pub const LIMITS: Flags = &[&CONCURRENCY, &LOCK, &MAX_WAIT, &QUEUE, &TRIP_ON_FULL, &RATE, &BURST, &BUDGET, &BUDGET_MIN];

pub const GROUP: Group = Group {
    heading: "Shared guards",
    flags: concat_flags!(
        &[&NAME],
        breaker::FLAGS,
        &[&breaker::ON_CHANGE],
        LIMITS,
        schedule::FLAGS,
        &[&KEEP_OUTPUT, &REJECTED_EXIT, &STATE, &IGNORE_STATE_ERRORS, &LEASE],
    ),
};

pub fn keeps_state(settings: &Settings) -> bool {
    [&NAME as &dyn AnyFlag, &breaker::BREAKER, &CONCURRENCY, &LOCK, &RATE, &BUDGET]
        .iter()
        .any(|flag| settings.is_on(*flag))
}

/// Under `--once-per`, a slow run would otherwise put its result over that of the next period's run. `--until-success`
/// cannot do without the lock, because only its holder is stopped when others take it for dead.
pub fn is_locked(settings: &Settings) -> bool {
    let locks_by_default = settings.has(&schedule::ONCE_PER) && !settings.has(&CONCURRENCY);
    locks_by_default || settings.is_on(&LOCK) || settings.is_on(&schedule::UNTIL_SUCCESS)
}

pub fn has_auto_rate(settings: &Settings) -> bool {
    settings.get(&RATE) == Some(RateLimit::Auto)
}

pub fn uses_redis(settings: &Settings) -> bool {
    matches!(settings.get(&STATE), Some(Location::Redis(_)))
}

/// `name` is the run's name, given or derived.
pub fn resolve(settings: &Settings, name: &str) -> Result<GuardPlan> {
    if !keeps_state(settings) {
        return Ok(GuardPlan::default());
    }
    let guards = limits(settings)?;
    let state = SharedState {
        name: Name::new(name).context("cannot keep state under the default name")?,
        lease: lease(settings, &guards)?,
        location: location(settings)?,
        ignore_errors: settings.value(&IGNORE_STATE_ERRORS)?,
        // The lock that `--once-per` implies is not worth cutting a job short during an outage of the store.
        needs_slot: [&LOCK as &dyn AnyFlag, &CONCURRENCY, &schedule::UNTIL_SUCCESS]
            .iter()
            .any(|flag| settings.is_on(*flag)),
        keeps_history: true,
        keeps_output: settings.is_on(&KEEP_OUTPUT),
        on_change: settings.get(&breaker::ON_CHANGE),
        guards,
    };
    Ok(GuardPlan { shared: Some(state), rejected_exit: settings.value(&REJECTED_EXIT)?, ..GuardPlan::default() })
}

pub fn limits(settings: &Settings) -> Result<Guards> {
    let slots = settings.get(&CONCURRENCY).or(is_locked(settings).then_some(1));
    let (queue, trip_on_full) = (settings.get(&QUEUE), settings.is_on(&TRIP_ON_FULL));
    let (burst, min) = (settings.value(&BURST)?, settings.value(&BUDGET_MIN)?);
    Ok(Guards {
        breaker: breaker::resolve(settings)?,
        bulkhead: slots.map(|slots| Bulkhead { slots, queue, trip_on_full }),
        rate: settings.get(&RATE).map(|limit| match limit {
            RateLimit::Fixed(rate) => RateLimit::Fixed(Rate { burst, ..rate }),
            RateLimit::Auto => limit,
        }),
        budget: settings.get(&BUDGET).map(|share| Budget { share, min }),
        min_interval: settings.get(&schedule::MIN_INTERVAL),
        schedule: schedule::resolve(settings)?,
        max_wait: settings.get(&MAX_WAIT).map(|limit| limit.unwrap_or(Duration::MAX)),
        waits_for_resume: false,
    })
}

pub fn location(settings: &Settings) -> Result<Location> {
    settings.get(&STATE).map_or_else(Location::in_home, Ok)
}

fn lease(settings: &Settings, guards: &Guards) -> Result<Lease> {
    let default = Lease::default();
    if !uses_redis(settings) {
        return Ok(default);
    }
    let length = settings.value(&LEASE)?;
    Ok(Lease {
        length,
        // The command must be dead before the lease ends, however long `--kill-after` is.
        time_to_stop: timeouts::kill_after(settings)?.min(length / 3),
        slots: guards.bulkhead.map_or(default.slots, |bulkhead| bulkhead.slots),
    })
}
