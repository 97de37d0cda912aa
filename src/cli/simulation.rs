//! Flags that describe the clients and the service in `simulate`.

use std::time::Duration;

use anyhow::{Result, bail};

use super::flag::{Flag, Group, concat_flags};
use super::guard_values::positive;
use super::settings::Settings;
use super::values::duration;
use super::{breaker, guards, retry, timeouts};
use crate::analysis::simulate::{MAX_CLIENTS, MAX_RUNS, Scenario, Simulation};

/// The clock counts microseconds, and a call's work must take many microseconds.
const MAX_CAPACITY: u32 = 10_000;

#[derive(Clone, Copy, PartialEq)]
pub enum ScenarioKind {
    Contention,
    Outage,
    Overload,
    Limit,
}

pub const SCENARIO: Flag<ScenarioKind> = Flag::one_of(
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
.default("outage")
.details(
    "In an outage, every call fails for --outage. In an overload, calls are served in order and refused once a \
     second's work is waiting; a refusal costs a quarter of a call, so retries can keep the service down. A limit \
     allows --capacity and a burst of 5. In contention, clients update one row by its version, as in the AWS \
     Architecture Blog's 'Exponential Backoff And Jitter'. Each message takes about 10 ms.",
);
const CLIENTS: Flag<u32> = Flag::new("clients", "N", positive, "How many clients there are; each makes one run")
    .typed_only()
    .default("100")
    .details(
        "There may be 100,000, and ten million over all trials. A trial that needs over 20 million events, or a \
     strategy that needs 100 million, is cut off.",
    );
const ARRIVALS: Flag<Duration> =
    Flag::new("arrive-over", "DUR", duration, "Start each client at random within this time [default: all at once]")
        .typed_only();
pub const OUTAGE: Flag<Duration> =
    Flag::new("outage", "DUR", duration, "How long the service is down at first [default: 10s in an outage]")
        .typed_only();
pub const CAPACITY: Flag<u32> = Flag::new(
    "capacity",
    "N",
    positive,
    "Calls that the service can serve in a second [default: 20 in an overload or a limit]",
)
.typed_only();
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
    flags: concat_flags!(&[&timeouts::TIMEOUT, &timeouts::TOTAL_TIMEOUT], breaker::FLAGS, guards::LIMITS),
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
