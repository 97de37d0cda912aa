//! Flags that limit time.

use std::time::Duration;

use anyhow::Result;

use super::flag::{Flag, Group};
use super::settings::Settings;
use super::values::{duration_or_unlimited, timeout};
use crate::policy::LONGEST;
use crate::policy::retry::Timeouts;

pub const TIMEOUT: Flag<Option<Duration>> =
    Flag::new("timeout", "DUR", timeout, "Time limit for each attempt; 0 means none").short('t').env();
pub const IDLE_TIMEOUT: Flag<Option<Duration>> =
    Flag::new("idle-timeout", "DUR", timeout, "End an attempt that prints or receives nothing for this long").env();
pub const TOTAL_TIMEOUT: Flag<Option<Duration>> =
    Flag::new("total-timeout", "DUR", timeout, "Time limit for the whole run: queueing, attempts and waits").env();
pub const KILL_AFTER: Flag<Option<Duration>> = Flag::new(
    "kill-after",
    "DUR",
    duration_or_unlimited,
    "Time to clean up between TERM and KILL, or 'unlimited' [default: 5s]",
)
.env();

pub const GROUP: Group = Group { heading: "Timeouts", flags: &[&TIMEOUT, &IDLE_TIMEOUT, &TOTAL_TIMEOUT, &KILL_AFTER] };

pub fn resolve(settings: &Settings, defaults: Timeouts) -> Result<Timeouts> {
    Ok(Timeouts {
        attempt: settings.get(&TIMEOUT)?.unwrap_or(defaults.attempt),
        idle: settings.get(&IDLE_TIMEOUT)?.unwrap_or(defaults.idle),
        total: settings.get(&TOTAL_TIMEOUT)?.unwrap_or(defaults.total),
    })
}

pub fn kill_after(settings: &Settings) -> Result<Duration> {
    Ok(settings.get(&KILL_AFTER)?.map_or(Duration::from_secs(5), |grace| grace.unwrap_or(LONGEST)))
}
