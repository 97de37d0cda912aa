//! Flags that fetch a file only if the local copy is out of date.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use http::header::{HeaderValue, IF_MODIFIED_SINCE, IF_NONE_MATCH, IF_UNMODIFIED_SINCE};

use super::{RequestFiles, path};
use crate::cli::flag::Flag;
use crate::cli::item::Item;
use crate::cli::settings::Settings;
use crate::http::date;
use crate::http::request::Request;
use crate::http::request::precondition::{Precondition, TimeCondition};
use crate::platform::paths::path_from_bytes;
use crate::policy::template;

pub const TIME_COND: Flag<PathBuf> = path(
    "time-cond",
    "DATE|FILE",
    "Fetch only if it is newer than this date or file; with a leading -, only if it is older",
)
.short('z')
.per_item(|path, item| own_file(path, item))
.details("The time zones of Europe and North America are known by name, and others as an offset such as +0530.");
pub const ETAG_COMPARE: Flag<PathBuf> = path("etag-compare", "FILE", "Fetch only if the ETag is not the one in FILE")
    .per_item(|path, item| own_file(path, item));
pub const ETAG_SAVE: Flag<PathBuf> = path("etag-save", "FILE", "Write the ETag to FILE once the body is delivered")
    .per_item(|path, item| item.in_output_path(path));
pub const REMOTE_TIME: Flag<bool> =
    Flag::switch("remote-time", "Give the output file the server's modification time").short('R');
pub const SKIP_EXISTING: Flag<bool> = Flag::switch("skip-existing", "Do nothing if the output file exists");

/// An item at the start of the value is part of a file's name, and never a date or a sign.
fn own_file(path: &Path, item: Item) -> Result<PathBuf, String> {
    let start = if template::find(path.as_os_str().as_encoded_bytes()) == Some(0) { "." } else { "" };
    Ok(Path::new(start).join(item.in_input_path(path)?))
}

/// A header that `-H` gives or removes overrides the flag.
pub fn precondition(settings: &Settings, request: &Request, files: &RequestFiles) -> Result<Precondition> {
    let is_free = |name| !request.headers.contains_key(&name) && !request.removed.contains(&name);
    let mut precondition = Precondition::default();
    if let Some(file) = settings.get(&ETAG_COMPARE).filter(|_| is_free(IF_NONE_MATCH)) {
        precondition.etag = Some(read_etag(&file, files)?);
    }
    let Some(value) = settings.get(&TIME_COND) else { return Ok(precondition) };
    let (condition, header, source): (fn(_) -> _, _, _) = match value.as_os_str().as_encoded_bytes() {
        [b'-', rest @ ..] => (TimeCondition::OlderThan, IF_UNMODIFIED_SINCE, path_from_bytes(rest)),
        [b'+', rest @ ..] | rest => (TimeCondition::NewerThan, IF_MODIFIED_SINCE, path_from_bytes(rest)),
    };
    match source.to_str().and_then(date::parse).map_or_else(|| source.metadata()?.modified(), Ok) {
        Ok(time) => precondition.time = is_free(header).then(|| condition(date::clamped(time))),
        // Windows calls a name with a colon invalid, as that of a mistyped date may be.
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidFilename) => {
            ensure!(
                request.method.is_safe(),
                "-z {} is neither a file nor a date like '1 Sep 2021 12:18', and without it the {} would be unconditional",
                source.display(),
                request.method
            );
            precondition.missing_file = Some(source.into());
        }
        // The sample of a batch names the null device, which has no time on Windows.
        Err(_) if crate::platform::names_device(source) => {}
        Err(error) => return Err(error).with_context(|| format!("cannot read the time of {}", source.display())),
    }
    Ok(precondition)
}

/// As in curl, a file that is missing or empty stands for the empty ETag.
fn read_etag(file: &Path, files: &RequestFiles) -> Result<HeaderValue> {
    let is_missing = file != "-" && matches!(file.try_exists(), Ok(false));
    let text = if is_missing { String::new() } else { files.text(file)? };
    match HeaderValue::from_bytes(text.trim().as_bytes()) {
        Ok(etag) if etag.is_empty() => Ok(HeaderValue::from_static("\"\"")),
        Ok(etag) => Ok(etag),
        Err(_) => bail!("{} has several lines or a control character; --etag-compare takes one ETag", file.display()),
    }
}
