//! Flags for the signals that a command is sent.

use super::flag::{Flag, Group};
use super::settings::Settings;
use crate::platform::signals::{self, can_forward};
use crate::platform::{DEFAULT_SIGNAL, HAS_SIGNALS};
use crate::policy::signal::Signal;

pub const SIGNAL: Flag<Signal> =
    Flag::new("signal", "SIG", signals::parse, "The signal that tells a command to stop when it times out")
        .default(DEFAULT_SIGNAL)
        .env();
const FORWARD: Flag<Vec<Signal>> = Flag::new(
    "forward",
    "SIG,...",
    forwardable,
    "Pass these signals on to the command without ending the run, such as HUP,WINCH",
)
.comma_list()
.env()
.details(
    "USR1 and USR2 are always passed on. Between attempts, these signals are dropped. Any other signal that was \
     ignored when dobara started, as under nohup, stays ignored.",
);

pub const KILL_LEFTOVERS: Flag<bool> = Flag::switch(
    "kill-leftovers",
    "End the processes that a failed attempt left running, as a timeout would",
)
.env()
.details(
    "It also finds a process that has made its own session or lost its parent. It leaves alone what a successful \
     attempt or a script started, and cannot reach what a service started, such as a container.",
);

pub const GROUP: Group = Group { heading: "Signals", flags: &[&SIGNAL, &FORWARD, &KILL_LEFTOVERS] };

pub fn forwarded(settings: &Settings) -> Vec<Signal> {
    settings.get(&FORWARD).unwrap_or_default()
}

fn forwardable(text: &str) -> Result<Vec<Signal>, String> {
    if !HAS_SIGNALS {
        return Err(format!("Windows has no signals, so {text} cannot be passed on; leave it out"));
    }
    let one = |name: &str| match signals::parse(name.trim())? {
        signal if can_forward(signal) => Ok(signal),
        signal => Err(format!("{signal} cannot be caught and passed on; leave it out")),
    };
    text.split(',').map(one).collect()
}
