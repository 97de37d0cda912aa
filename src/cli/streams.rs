//! Flags for where input comes from and where output goes.

use std::path::PathBuf;

use anyhow::Result;

use super::flag::{Flag, Group, Rule};
use super::name::NAME;
use super::settings::Settings;
use crate::attempt::destination::{Destination, stdout_is_own_file};
use crate::attempt::input::StdinMode;
use crate::report::deferred_output::Show;

pub const HOLD: Flag<bool> =
    Flag::switch("hold", "Send only the successful attempt's output to stdout; use it with a pipe or $(...)");
pub const LIVE: Flag<bool> =
    Flag::switch("live", "Do not hold stdout back even when it is a file").rules(&[Rule::Conflicts(&[&OUTPUT, &HOLD])]);
pub const OUTPUT: Flag<PathBuf> =
    Flag::path("output", "FILE", "Write the successful attempt's output to FILE, replacing it atomically").short('o');
pub const SHOW: Flag<Show> = Flag::one_of(
    "show",
    "WHEN",
    &[("always", Show::Always), ("failure", Show::Failure), ("change", Show::Change)],
    "Print stdout and stderr always, on failure, or on change from the last run; -o is still written",
)
.private_env()
.default("always")
.rules(&[Rule::OnlyIf(
    |settings| settings.get(&SHOW) != Some(Show::Change) || settings.has(&NAME),
    "change needs --name, by which the last run is remembered",
)]);
pub const STDIN: Flag<StdinMode> = Flag::one_of(
    "stdin",
    "MODE",
    &[("replay", StdinMode::Replay), ("inherit", StdinMode::Inherit), ("null", StdinMode::Null)],
    "Give each attempt the same input (replay), what is left (inherit), or none (null)",
)
.default("replay");

pub const GROUP: Group = Group { heading: "Input and output", flags: &[&HOLD, &LIVE, &OUTPUT, &SHOW, &STDIN] };

/// Where a command's stdout goes once its attempt has succeeded, or `None` if it is live.
pub fn held_for(settings: &Settings) -> Result<Option<Destination>> {
    if let Some(path) = settings.get(&OUTPUT) {
        return Destination::of_path(&path).map(Some);
    }
    let hold = settings.is_on(&HOLD) || (!settings.is_on(&LIVE) && stdout_is_own_file());
    Ok(hold.then_some(Destination::Stdout))
}
