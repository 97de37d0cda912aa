//! Flags that limit time.

use std::time::Duration;

use anyhow::Result;

use super::flag::{Flag, Group};
use super::settings::Settings;
use super::values::duration_or_unlimited;
use crate::policy::MAX_DURATION;
use crate::policy::retry::Timeouts;

pub const TIMEOUT: Flag<Option<Duration>> =
    Flag::timeout("timeout", "Time limit for each attempt; 0 means none").short('t').env();
pub const IDLE_TIMEOUT: Flag<Option<Duration>> =
    Flag::timeout("idle-timeout", "End an attempt that prints or receives nothing for this long").env().details(
        "For a request the default is 5m, unless -N or another timeout is given. Waiting for a slow reader of stdout, \
     or for --limit-rate, does not count. A command that buffers its output looks idle; --pty prevents that.",
    );
pub const TOTAL_TIMEOUT: Flag<Option<Duration>> = Flag::timeout(
    "total-timeout",
    "Time limit for the whole run or batch, with all its attempts and waits",
)
.env()
.details(
    "It covers the splay, waiting for guards, --on-retry, and a pipe that an option reads before the run. It adds \
     no attempts. If the next wait does not fit, the run ends at once.",
);
pub const KILL_AFTER: Flag<Option<Duration>> = Flag::new(
    "kill-after",
    "DUR",
    duration_or_unlimited,
    "How long a process that is told to stop has before it is killed, or 'unlimited'",
)
.env()
.default("5s");

pub const GROUP: Group = Group { heading: "Timeouts", flags: &[&TIMEOUT, &IDLE_TIMEOUT, &TOTAL_TIMEOUT, &KILL_AFTER] };

pub fn resolve(settings: &Settings) -> Timeouts {
    let limit = |flag| settings.get_or_default(flag).flatten();
    Timeouts { attempt: limit(&TIMEOUT), idle: limit(&IDLE_TIMEOUT), total: limit(&TOTAL_TIMEOUT) }
}

pub fn kill_after(settings: &Settings) -> Result<Duration> {
    Ok(settings.value(&KILL_AFTER)?.unwrap_or(MAX_DURATION))
}
