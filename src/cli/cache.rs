//! Flags for the last good answer.

use std::time::Duration;

use anyhow::Result;

use super::flag::{Flag, Group, Rule};
use super::settings::Settings;
use super::{conditions, guards};
use crate::run::plan::CachePlan;
use crate::target::cache_key::CacheKey;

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

pub fn resolve(settings: &Settings) -> Result<Option<CachePlan>> {
    if !is_on(settings) {
        return Ok(None);
    }
    let mut key = CacheKey::default();
    // What one caller takes for a success, another may not.
    add_settings(&mut key, settings, &[&conditions::SUCCESS_ON, &conditions::FAIL_ON, &conditions::UNTIL]);
    super::http::connection::add_to_key(&mut key, settings);
    Ok(Some(CachePlan {
        location: guards::location(settings)?,
        lease: settings.value(&guards::LEASE)?,
        fresh_for: settings.get(&CACHE).flatten().unwrap_or_default(),
        stale_for: settings.get(&STALE_IF_ERROR).flatten(),
        key,
    }))
}

pub fn add_settings(key: &mut CacheKey, settings: &Settings, flags: super::flag::Flags) {
    for setting in flags.iter().filter_map(|flag| settings.find(*flag)) {
        key.add_each(setting.spec.long, setting.words.iter().map(|word| word.as_encoded_bytes()));
    }
}
