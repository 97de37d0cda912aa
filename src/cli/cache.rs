//! Flags for the last good answer.

use std::time::Duration;

use super::flag::{Flag, Group};
use super::settings::Settings;

pub const CACHE: Flag<Option<Duration>> = Flag::timeout(
    "cache",
    "If the same command or request succeeded within DUR, print its saved stdout and run nothing. Implies --hold",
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
