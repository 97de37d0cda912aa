//! Flags that describe the clients and the service in `simulate`.

use std::time::Duration;

use anyhow::{Result, bail};

use super::flag::{Flag, Group, Rule};
use super::guard_values::positive;
use super::settings::Settings;
use super::values::duration;
use super::{breaker, guards, retry, timeouts};
use crate::analysis::simulate::{MAX_CLIENTS, MAX_RUNS, Scenario, Simulation};

/// The clock counts microseconds, and a call's work must be many of them.
const MAX_CAPACITY: u32 = 10_000;

#[derive(Clone, Copy, PartialEq)]
enum ScenarioKind {
    Contention,
    Outage,
    Overload,
    Limit,
}

const NEEDS_SERVICE: Rule = Rule::OnlyIf(
    |settings| settings.get(&SCENARIO) != Some(ScenarioKind::Contention),
    "applies only to --scenario outage, overload or limit",
);

const SCENARIO: Flag<ScenarioKind> = Flag::one_of(
    "scenario",
    "KIND",
    &[
        ("contention", ScenarioKind::Contention),
        ("outage", ScenarioKind::Outage),
        ("overload", ScenarioKind::Overload),
        ("limit", ScenarioKind::Limit),
    ],
    "What the clients meet: contention, outage, overload or limit",
)
.typed_only()
.default("outage");
const CLIENTS: Flag<u32> =
    Flag::new("clients", "N", positive, "How many clients there are; each makes one run").typed_only().default("100");
const ARRIVALS: Flag<Duration> =
    Flag::new("arrive-over", "DUR", duration, "Start each client at random within this time [default: all at once]")
        .typed_only();
const OUTAGE: Flag<Duration> =
    Flag::new("outage", "DUR", duration, "How long the service is down at first [default: 10s in an outage]")
        .typed_only()
        .rules(&[NEEDS_SERVICE]);
const CAPACITY: Flag<u32> = Flag::new(
    "capacity",
    "N",
    positive,
    "Calls that the service can serve in a second [default: 20 in an overload or a limit]",
)
.typed_only()
.rules(&[NEEDS_SERVICE]);
const TRIALS: Flag<u32> =
    Flag::new("trials", "N", positive, "How many times to repeat the simulation; the figures are means")
        .typed_only()
        .default("100");
pub const COMPARE: Flag<bool> =
    Flag::switch("compare", "Also show the well-known strategies, for comparison").typed_only();

pub const GROUP: Group =
    Group { heading: "Simulation", flags: &[&SCENARIO, &CLIENTS, &ARRIVALS, &OUTAGE, &CAPACITY, &TRIALS, &COMPARE] };

/// The timeouts and guards that mean something on a virtual clock.
pub const LIMITS: Group = Group {
    heading: "Timeouts and guards, shared by all clients",
    flags: &[
        &timeouts::TIMEOUT,
        &timeouts::TOTAL_TIMEOUT,
        &breaker::BREAKER,
        &breaker::MIN_CALLS,
        &breaker::COUNTS,
        &breaker::COOLDOWN,
        &breaker::MAX_COOLDOWN,
        &breaker::PROBES,
        &breaker::SLOW_CALL,
        &guards::CONCURRENCY,
        &guards::LOCK,
        &guards::MAX_WAIT,
        &guards::QUEUE,
        &guards::TRIP_ON_FULL,
        &guards::RATE,
        &guards::BURST,
        &guards::BUDGET,
        &guards::BUDGET_MIN,
    ],
};

pub fn resolve(settings: &Settings) -> Result<Simulation> {
    let (clients, trials) = (settings.value(&CLIENTS)?, settings.value(&TRIALS)?);
    if u64::from(clients) > MAX_CLIENTS {
        bail!("the simulation is too large: --clients can be at most {MAX_CLIENTS}");
    }
    if u64::from(clients) * u64::from(trials) > MAX_RUNS {
        bail!("the simulation is too large: --clients times --trials can be at most {MAX_RUNS}");
    }
    Ok(Simulation {
        scenario: scenario(settings)?,
        clients,
        arrivals: settings.get(&ARRIVALS).unwrap_or_default(),
        trials,
        retry: retry::resolve(settings)?,
        timeouts: timeouts::resolve(settings),
        guards: guards::limits(settings)?,
    })
}

fn scenario(settings: &Settings) -> Result<Scenario> {
    let (outage, capacity) = (settings.get(&OUTAGE), settings.get(&CAPACITY));
    if capacity > Some(MAX_CAPACITY) {
        bail!("--capacity can be at most {MAX_CAPACITY}; scale it and --clients down together");
    }
    Ok(match settings.value(&SCENARIO)? {
        ScenarioKind::Outage => Scenario::Calls { outage: outage.unwrap_or(Duration::from_secs(10)), capacity },
        ScenarioKind::Overload => {
            Scenario::Calls { outage: outage.unwrap_or_default(), capacity: capacity.or(Some(20)) }
        }
        ScenarioKind::Limit => Scenario::Limit { outage: outage.unwrap_or_default(), rate: capacity.unwrap_or(20) },
        ScenarioKind::Contention => Scenario::Contention,
    })
}
