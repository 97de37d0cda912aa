//! Flags for cookies.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::{RequestFiles, secret_bytes};
use crate::cli::flag::Flag;
use crate::cli::settings::Settings;
use crate::cli::values;
use crate::http::request::cookies::CookieJar;
use crate::platform::paths::path_from_bytes;

pub const COOKIE: Flag<Vec<u8>> = secret_bytes(
    "cookie",
    "DATA",
    "Send cookies, given as NAME=VALUE or in a Netscape cookie file; '' only passes cookies on between redirects",
)
.short('b')
.names_file(|value| (!value.is_empty() && !value.contains(&b'=')).then(|| path_from_bytes(value)))
.repeatable();
pub const COOKIE_JAR: Flag<PathBuf> = Flag::bytes(
    "cookie-jar",
    "FILE",
    jar_path,
    "Keep the cookies that servers set, and write them all to FILE; - is stdout",
)
.completes_paths()
.names_file(|path| Some(path))
.curl_style()
.short('c')
.details(
    "It is written when the run ends, if a server replied, and only you can read it. A server can set cookies \
     only for its own domain, and 50 in a reply. The jar holds 7 MiB.",
);

/// In wget, `-c URL` resumes a download.
fn jar_path(value: &OsStr) -> Result<PathBuf, String> {
    values::not_empty(value)?;
    values::local_path(value).map_err(|why| format!("{why}; to resume a download, use -C - -o FILE"))
}

/// The cookies that were given as `NAME=VALUE`, as a header's value.
pub fn typed(settings: &Settings) -> Vec<u8> {
    let pairs: Vec<_> = settings.all(&COOKIE).into_iter().filter(|value| value.contains(&b'=')).collect();
    pairs.join(&b"; "[..])
}

/// As in curl, there is a jar only with `-c`, or with a `-b` that is no `NAME=VALUE`.
pub fn jar(settings: &Settings, files: &RequestFiles) -> Result<CookieJar> {
    let names: Vec<_> = settings.all(&COOKIE).into_iter().filter(|value| !value.contains(&b'=')).collect();
    if names.is_empty() && !settings.has(&COOKIE_JAR) {
        return Ok(CookieJar::default());
    }
    let jar = CookieJar::empty();
    for file in names.iter().filter(|name| !name.is_empty()).map(|name| path_from_bytes(name)) {
        if !is_yet_to_be_written(settings, file) {
            let text = files.text(file).context("--cookie takes NAME=VALUE or a cookie file")?;
            jar.load(&text).map_err(|why| anyhow!("cannot read cookies from {}: {why}", file.display()))?;
        }
    }
    Ok(jar)
}

/// The first run of `-b jar -c jar` finds no file.
fn is_yet_to_be_written(settings: &Settings, file: &Path) -> bool {
    let absolute = |path: &Path| std::path::absolute(path).ok();
    file != "-" && !file.exists() && settings.get(&COOKIE_JAR).is_some_and(|jar| absolute(&jar) == absolute(file))
}
