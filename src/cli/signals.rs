//! Flags for the signals that a command is sent.

use super::flag::{Flag, Group};
use super::settings::Settings;
use crate::os::signals::can_forward;
use crate::policy::condition::signal;
use crate::policy::outcome::signal_name;

pub const SIGNAL: Flag<i32> =
    Flag::new("signal", "SIG", signal, "The first signal that a timeout sends").default("TERM").env();
const FORWARD: Flag<Vec<i32>> =
    Flag::new("forward", "SIG,...", forwardable, "Pass these signals on to the command, and go on: HUP,WINCH")
        .comma_list()
        .env();

pub const GROUP: Group = Group { heading: "Signals", flags: &[&SIGNAL, &FORWARD] };

pub fn forwarded(settings: &Settings) -> Vec<i32> {
    settings.get(&FORWARD).unwrap_or_default()
}

fn forwardable(text: &str) -> Result<Vec<i32>, String> {
    let one = |name: &str| match signal(name.trim())? {
        signal if can_forward(signal) => Ok(signal),
        signal => Err(format!("{} cannot be caught and passed on; leave it out", signal_name(signal))),
    };
    text.split(',').map(one).collect()
}
