//! Flags for the last good answer.

use std::time::Duration;

use super::flag::{Flag, Group};
use super::settings::Settings;

pub const CACHE: Flag<Option<Duration>> = Flag::timeout(
    "cache",
    "If the same command or request succeeded within DUR, print its saved stdout and run nothing. Implies --hold",
)
.details(
    "An answer may have 8 MiB. A name keeps 1,000 answers and 128 MiB, and drops the oldest first. Stdin is part \
     of the call; if it is over 8 MiB, or a pipe that is silent for a second, the command runs without the cache. \
     It also runs without a cache that cannot be reached. If several runs need one missing answer, one makes the call and \
     the others wait.",
);
pub const STALE_IF_ERROR: Flag<Option<Duration>> = Flag::timeout(
    "stale-if-error",
    "If the run fails, but not permanently, or is rejected, print the last good stdout and exit 0. It may be as old as DUR \
     plus --cache. Implies --hold",
);

pub const GROUP: Group = Group { heading: "Cache", flags: &[&CACHE, &STALE_IF_ERROR] };

pub fn is_on(settings: &Settings) -> bool {
    settings.is_on(&CACHE) || settings.is_on(&STALE_IF_ERROR)
}
