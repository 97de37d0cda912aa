//! Flags for the last good answer.

use std::time::Duration;

use anyhow::Result;

use super::flag::{Flag, Group, Rule};
use super::settings::Settings;
use super::{conditions, guards};
use crate::run::cache::Cache;
use crate::run::gate::GateConfig;
use crate::store::{BlobKind, Name};
use crate::target::cache_key::CacheKey;

/// Where the answers of runs with no name and no guard are kept, so that all of them share one bound.
pub const SHARED_NAME: &str = "cache";

pub const CACHE: Flag<Option<Duration>> = Flag::timeout(
    "cache",
    "If the same command or request succeeded within DUR, print its saved stdout and run nothing. Implies --hold",
);
pub const STALE_IF_ERROR: Flag<Option<Duration>> = Flag::timeout(
    "stale-if-error",
    "If the run fails, but not permanently, or is rejected, print the last good stdout and exit 0. It may be as old as DUR \
     plus --cache. Implies --hold",
);

/// For a flag that needs a reply or a live stream, which a stored answer does not have.
pub const CONFLICTS: Rule = Rule::Conflicts(&[&CACHE, &STALE_IF_ERROR]);

pub const GROUP: Group = Group { heading: "Cache", flags: &[&CACHE, &STALE_IF_ERROR] };

pub fn is_on(settings: &Settings) -> bool {
    settings.is_on(&CACHE) || settings.is_on(&STALE_IF_ERROR)
}

pub fn resolve(settings: &Settings, gate: &GateConfig) -> Result<Option<Cache>> {
    if !is_on(settings) {
        return Ok(None);
    }
    let name = gate.sharing.as_ref().map_or_else(|| Name::new(SHARED_NAME), |sharing| Ok(sharing.name.clone()))?;
    let answers = guards::location(settings)?.blobs(&name, BlobKind::Answer, settings.value(&guards::LEASE)?);
    let mut key = CacheKey::default();
    // What one caller takes for a success, another may not.
    add_settings(&mut key, settings, &[&conditions::SUCCESS_ON, &conditions::FAIL_ON, &conditions::UNTIL]);
    super::http::connection::add_to_key(&mut key, settings);
    let (fresh_for, stale_for) = (settings.get(&CACHE).flatten(), settings.get(&STALE_IF_ERROR).flatten());
    // A run that may wait for the breaker wants the call to be made.
    let guards = gate.sharing.as_ref().map(|sharing| &sharing.guards);
    let breaker =
        guards.filter(|guards| guards.max_wait.unwrap_or_default().is_zero()).and_then(|guards| guards.breaker);
    Ok(Some(Cache::new(answers, fresh_for.unwrap_or_default(), stale_for, breaker, key)))
}

pub fn add_settings(key: &mut CacheKey, settings: &Settings, flags: super::flag::Flags) {
    for setting in flags.iter().filter_map(|flag| settings.find(*flag)) {
        key.add_each(setting.spec.long, setting.words.iter().map(|word| word.as_encoded_bytes()));
    }
}
