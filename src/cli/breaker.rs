//! Flags for the circuit breaker.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;

use super::flag::{Flag, Flags};
use super::guard_values::{positive, threshold};
use super::settings::Settings;
use super::values::duration;
use crate::policy::guards::{Breaker, CallUnit, Threshold};

pub const BREAKER: Flag<Threshold> = Flag::new(
    "breaker",
    "RULE",
    threshold,
    "Reject runs for a while after too many failures: 5 (in a row), 50%/20 (of the last 20 calls) or \
     50%/5m (of the last 5 minutes)",
)
.details(
    "A window of calls may have 10,000, and a window of time moves in steps of a thirtieth. An interrupted call \
     does not count, nor does one that began before the breaker last changed. If the breaker opens during a run, \
     the run ends with its last attempt's status, unless --max-wait covers the cooldown.",
);
pub const MIN_CALLS: Flag<u32> =
    Flag::new("min-calls", "N", positive, "How many calls it takes before a percentage can open the breaker")
        .default("10");
pub const COUNTS: Flag<CallUnit> = Flag::one_of(
    "breaker-counts",
    "UNIT",
    &[("attempts", CallUnit::Attempts), ("runs", CallUnit::Runs)],
    "What the breaker counts as calls: attempts, or whole runs",
)
.default("attempts");
pub const COOLDOWN: Flag<Duration> =
    Flag::new("cooldown", "DUR", duration, "How long an open breaker rejects runs before it allows a trial call")
        .default("30s");
pub const MAX_COOLDOWN: Flag<Duration> =
    Flag::new("max-cooldown", "DUR", duration, "Double the cooldown after each failed trial call, up to this");
pub const PROBES: Flag<u32> =
    Flag::new("probes", "N", positive, "How many trial calls must succeed to close the breaker").default("1").details(
        "If a trial call is killed, the next caller makes one. A trial call that hangs keeps the others out until its \
     --timeout.",
    );
pub const SLOW_CALL: Flag<Option<Duration>> =
    Flag::timeout("slow-call", "Count a success that takes longer than this as a failure for the breaker");
pub const ON_CHANGE: Flag<OsString> = Flag::script("on-change", "Run SCRIPT when this run opens or closes the breaker")
    .details(
        "DOBARA_BREAKER_STATE is open or closed. A failed trial call does not run the script, so one outage gives one \
     of each. Its failure is a warning, and it gets at least 5 seconds in spite of --total-timeout.",
    );

/// The flags that shape the breaker, in a run or a simulation.
pub const FLAGS: Flags = &[&BREAKER, &MIN_CALLS, &COUNTS, &COOLDOWN, &MAX_COOLDOWN, &PROBES, &SLOW_CALL];

pub fn resolve(settings: &Settings) -> Result<Option<Breaker>> {
    let Some(threshold) = settings.get(&BREAKER) else { return Ok(None) };
    let cooldown = settings.value(&COOLDOWN)?;
    let max_cooldown = settings.get(&MAX_COOLDOWN).unwrap_or(cooldown);
    Ok(Some(Breaker {
        threshold,
        min_calls: settings.value(&MIN_CALLS)?,
        counts: settings.value(&COUNTS)?,
        cooldown: cooldown.min(max_cooldown),
        max_cooldown,
        probes: settings.value(&PROBES)?,
        slow_call: settings.get(&SLOW_CALL).flatten(),
    }))
}
