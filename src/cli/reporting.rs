//! Flags for what dobara says about a run, and where.

use std::path::PathBuf;

use anyhow::Result;

use super::flag::{Flag, Group, Rule};
use super::settings::Settings;
use crate::report::annotations::Annotations;
use crate::report::curtain::Show;
use crate::report::log::Log;
use crate::report::terminal::{Terminal, Verbosity};
use crate::report::{Identity, Reporter};

pub const LOG: Flag<PathBuf> =
    Flag::path("log", "FILE", "Append a JSON line for each attempt and run; - is stderr").env();
pub const QUIET: Flag<bool> = Flag::switch("quiet", "Say nothing about retries or giving up")
    .short('q')
    .env()
    .rules(&[Rule::Conflicts(&[&VERBOSE])]);
pub const VERBOSE: Flag<bool> = Flag::switch("verbose", "Say more").short('v').env();
pub const NO_ANNOTATIONS: Flag<bool> = Flag::switch(
    "no-annotations",
    "Under GitHub Actions, leave no warning or summary row for a run that needed retries",
)
.env();

pub const GROUP: Group = Group { heading: "Reporting", flags: &[&LOG, &QUIET, &VERBOSE, &NO_ANNOTATIONS] };

pub fn verbosity(settings: &Settings) -> Verbosity {
    match (settings.is_on(&QUIET), settings.is_on(&VERBOSE)) {
        (true, _) => Verbosity::Quiet,
        (_, true) => Verbosity::Verbose,
        _ => Verbosity::Normal,
    }
}

pub fn log(settings: &Settings, show: Show) -> Result<Option<Log>> {
    settings.get(&LOG).map(|path| Log::open(&path, show != Show::Always)).transpose()
}

pub fn reporter(settings: &Settings, identity: Identity, terminal: Terminal, show: Show) -> Result<Reporter> {
    let annotations = if settings.is_on(&NO_ANNOTATIONS) { None } else { Annotations::if_on_github() };
    Ok(Reporter { identity, terminal, log: log(settings, show)?, annotations })
}
