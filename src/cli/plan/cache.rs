//! The plan of `--cache` and `--stale-if-error`, with the settings that tell one stored answer from another.

use anyhow::Result;

use crate::cli::cache::{CACHE, STALE_IF_ERROR, is_on};
use crate::cli::flag::Flags;
use crate::cli::http::connection::{
    CACERT, CAPATH, CERT, CONNECT_TO, INSECURE, NOPROXY, PROXY, PROXY_INSECURE, PROXY_USER, RESOLVE, UNIX_SOCKET,
};
use crate::cli::settings::Settings;
use crate::cli::{conditions, guards};
use crate::run::plan::CachePlan;
use crate::target::cache_key::CacheKey;

pub fn resolve(settings: &Settings) -> Result<Option<CachePlan>> {
    if !is_on(settings) {
        return Ok(None);
    }
    let mut key = CacheKey::default();
    // What one caller takes for a success, another may not.
    add_settings(&mut key, settings, &[&conditions::SUCCESS_ON, &conditions::FAIL_ON, &conditions::UNTIL]);
    add_connection(&mut key, settings);
    Ok(Some(CachePlan {
        location: guards::location(settings)?,
        lease: settings.value(&guards::LEASE)?,
        fresh_for: settings.get(&CACHE).flatten().unwrap_or_default(),
        stale_for: settings.get(&STALE_IF_ERROR).flatten(),
        key,
    }))
}

/// Adds what decides which server answers, whether the server is trusted, and who the server takes the caller for.
fn add_connection(key: &mut CacheKey, settings: &Settings) {
    add_settings(
        key,
        settings,
        &[&INSECURE, &PROXY_INSECURE, &CACERT, &CAPATH, &PROXY, &PROXY_USER, &NOPROXY, &RESOLVE, &CONNECT_TO],
    );
    let socket = settings.get(&UNIX_SOCKET).map(|path| std::path::absolute(&path).unwrap_or(path));
    key.add_each("unix socket", socket.as_ref().map(|path| path.as_os_str().as_encoded_bytes()));
    settings.get(&CACERT).iter().for_each(|path| key.add_file(path));
    // A certificate that cannot be read again, as from a pipe, must not pass for any other.
    key.add_each(
        "certificate",
        settings.get(&CERT).map(|path| {
            let contents = path.is_file().then(|| crate::platform::small_file::text(&path).ok()).flatten();
            contents.unwrap_or_else(|| format!("{} {:?}", std::process::id(), std::time::SystemTime::now()))
        }),
    );
}

fn add_settings(key: &mut CacheKey, settings: &Settings, flags: Flags) {
    for setting in flags.iter().filter_map(|flag| settings.find(*flag)) {
        key.add_each(setting.spec.long, setting.words.iter().map(|word| word.as_encoded_bytes()));
    }
}
