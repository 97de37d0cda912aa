//! Flags for where input comes from and where output goes.

use std::path::PathBuf;

use anyhow::Result;

use super::cache;
use super::flag::{Flag, Group};
use super::settings::Settings;
use crate::command::input::StdinMode;
use crate::command::{Holding, PtyMode};
use crate::output::deferred::Show;
use crate::output::destination::Destination;
use crate::output::stdout;

pub const HOLD: Flag<bool> = Flag::switch("hold", "Print only the successful attempt's stdout, and none if all fail");
pub const HOLD_LAST: Flag<bool> =
    Flag::switch("hold-last", "As --hold, but stdout or -o gets the last attempt's output even if it failed");
pub const LIVE: Flag<bool> =
    Flag::switch("live", "Pass every attempt's stdout on as it comes, even to a pipe or a file");
pub const OUTPUT: Flag<PathBuf> = Flag::path(
    "output",
    "FILE",
    "Write the successful attempt's output to FILE, replacing it atomically",
)
.short('o')
.per_item(|path, item| item.in_output_path(path))
.details(
    "The file keeps its mode, a symlink is followed, and a device or a FIFO is written to. The directory must be \
     writable, because each attempt writes to a .dobara-* file there, which stays behind after KILL. A file that \
     cannot be renamed over, as when Docker mounts it alone, is overwritten once the output is whole.",
);
pub const SHOW: Flag<Show> = Flag::one_of(
    "show",
    "WHEN",
    &[("always", Show::Always), ("failure", Show::Failure), ("change", Show::Change)],
    "When to print the log: always, after a 'failure', or after a 'change' in the run's result. Stdout \
     that goes to a pipe or a file of its own is written either way",
)
.default("always")
.details(
    "A change is the first failure, a failure with another status, signal or kind of timeout, the first success \
     after a failure, or the first run that finds the lock held. Under 'failure', a rejected run prints one line, \
     unless --rejected-exit is 0.",
);
pub const PTY: Flag<bool> =
    Flag::switch("pty", "Make the command's output a terminal, so that it keeps its colours in CI or a pipe")
        .env()
        .details(
            "Where dobara has no terminal, the command gets one of 80 columns and 24 rows. It carries only output, so \
     pagers are turned off, and a program that sets its modes on stdout may need Enter after a key. Stdout that \
     is data is always a pipe.",
        );
pub const NO_PTY: Flag<bool> = Flag::switch(
    "no-pty",
    "When an option needs the command's output, read it through pipes and not a pseudo-terminal",
)
.env();
pub const STDIN: Flag<StdinMode> = Flag::one_of(
    "stdin",
    "MODE",
    &[("replay", StdinMode::Replay), ("inherit", StdinMode::Inherit), ("null", StdinMode::Null)],
    "Give each attempt the same input (replay), what is left (inherit), or none (null)",
)
.default("replay")
.details(
    "Use inherit for an endless stream, or for a pipe that other processes read at the same time. After the first \
     MiB, replay reads ahead of the command and keeps its copy in TMPDIR.",
);

pub const GROUP: Group =
    Group { heading: "Input and output", flags: &[&HOLD, &HOLD_LAST, &LIVE, &OUTPUT, &SHOW, &PTY, &NO_PTY, &STDIN] };

pub fn pty_mode(settings: &Settings) -> PtyMode {
    if settings.is_on(&PTY) {
        PtyMode::Always
    } else if settings.is_on(&NO_PTY) {
        PtyMode::Never
    } else {
        PtyMode::Auto
    }
}

fn asks_to_hold(settings: &Settings) -> bool {
    settings.is_on(&HOLD) || settings.is_on(&HOLD_LAST) || settings.has(&OUTPUT) || cache::is_on(settings)
}

pub fn holding(settings: &Settings) -> Holding {
    if settings.is_on(&HOLD_LAST) {
        Holding::Last
    } else if asks_to_hold(settings) {
        Holding::Success
    } else {
        Holding::Unasked
    }
}

/// Where a command's stdout goes after being held, or `None` if stdout is live.
pub fn hold_destination(settings: &Settings) -> Result<Option<Destination>> {
    if let Some(path) = settings.get(&OUTPUT) {
        return Destination::of_path(&path).map(Some);
    }
    let hold = asks_to_hold(settings) || (!settings.is_on(&LIVE) && stdout::is_data());
    Ok(hold.then_some(Destination::Stdout))
}
