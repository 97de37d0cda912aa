//! Where a reply goes: the files that the output flags name, and the folders that they need.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use url::Url;

use super::output::{
    CHECKSUM, CREATE_DIRS, DUMP_HEADER, FILE, HOLD, NO_BUFFER, OUTPUT_DIR, REMOTE_HEADER_NAME, REMOTE_NAME, keeps_part,
    reads_body, skipped_bytes,
};
use super::{cookies, updates};
use crate::cli::batch::SettingsTemplate;
use crate::cli::settings::Settings;
use crate::cli::{batch, cache};
use crate::http::reply_output::{BodyDestination, ReplyOutput};
use crate::output::destination::Destination;

/// Most replies fit in this, so one that is cut can simply be fetched again.
const HOLD_BACK: usize = 8 * 1024 * 1024;

pub(super) fn discarded() -> Destination {
    Destination::Special(crate::platform::files::NULL_DEVICE.into())
}

pub(super) fn goes_to(settings: &Settings, wanted: &Destination) -> bool {
    let name = settings.get(&FILE).filter(|name| name != "-").map(|name| in_output_dir(settings, &name));
    !settings.is_on(&REMOTE_NAME) && destination(settings, name.as_deref()).is_ok_and(|found| found == *wanted)
}

pub(super) fn refuse_shared_file(written: &[(&str, &Option<Destination>)]) -> Result<()> {
    for (index, (flag, file)) in
        written.iter().enumerate().filter(|(_, (_, file))| matches!(file, Some(Destination::File(_))))
    {
        if let Some((other, _)) = written[..index].iter().find(|(_, other)| other == file) {
            bail!("{flag} and {other} name the same file, so one would replace the other");
        }
    }
    Ok(())
}

/// The folder of `-J`, which must be writable whatever name the server gives.
fn server_named(settings: &Settings) -> Result<BodyDestination> {
    let folder = settings.get(&OUTPUT_DIR).unwrap_or_default();
    if folder.exists() || !creates_folders(settings) {
        let checked = crate::platform::files::check_writable(&Path::new(".").join(&folder));
        checked.with_context(|| format!("cannot write in the folder {}", Path::new(".").join(&folder).display()))?;
    }
    Ok(BodyDestination::ServerNamed(folder))
}

pub(super) fn body_destination(
    settings: &Settings,
    file_name: Option<&Path>,
    is_hedged: bool,
) -> Result<BodyDestination> {
    if settings.is_on(&REMOTE_HEADER_NAME) {
        return server_named(settings);
    }
    // A file that is sure to be skipped need not be writable.
    let may_skip = settings.is_on(&updates::SKIP_EXISTING) && !settings.has(&CHECKSUM);
    if let Some(file) = file_name.filter(|file| may_skip && file.is_file() && Destination::of_path(file).is_err()) {
        return Ok(BodyDestination::Held(Destination::File(std::path::absolute(file)?)));
    }
    let continues = keeps_part(settings);
    let holds = || {
        is_hedged || batch::is_on(settings) || settings.is_on(&HOLD) || settings.has(&CHECKSUM) || reads_body(settings)
    };
    Ok(match destination(settings, file_name)? {
        Destination::File(path) if continues => BodyDestination::Part(path),
        _ if continues => bail!("-C - needs a regular file to resume into; add -o FILE or -O"),
        Destination::File(_) if skipped_bytes(settings).is_some() => {
            bail!("-C with a number would append to the output file, which dobara never does; use -C -, or -r FROM-")
        }
        destination if cache::is_on(settings) => BodyDestination::Held(destination),
        destination if destination == discarded() => BodyDestination::Discard,
        Destination::Stdout if settings.is_on(&NO_BUFFER) => BodyDestination::Streamed(0),
        Destination::Stdout if !holds() => BodyDestination::Streamed(HOLD_BACK),
        destination => BodyDestination::Held(destination),
    })
}

pub(super) fn file_name(settings: &Settings, url: &Url) -> Result<Option<PathBuf>> {
    let name = match settings.all(&FILE).as_slice() {
        [_, _, ..] => bail!("--output is given twice, and dobara http makes one request"),
        [file] if file == "-" => return Ok(None),
        [file] => file.clone(),
        [] if settings.is_on(&REMOTE_NAME) => {
            let last = url.path().rsplit('/').next().filter(|name| !name.is_empty());
            if last.is_none() && settings.is_on(&REMOTE_HEADER_NAME) {
                return Ok(None);
            }
            match last.context("-O needs a URL that ends in a file's name; use -o FILE")? {
                "-" => "./-".into(),
                name => crate::platform::plain_file_name(name),
            }
        }
        [] => return Ok(None),
    };
    Ok(Some(in_output_dir(settings, &name)))
}

fn in_output_dir(settings: &Settings, name: &Path) -> PathBuf {
    settings.get(&OUTPUT_DIR).unwrap_or_default().join(name)
}

/// The folders of a batch may depend on its items, so they are always made.
fn creates_folders(settings: &Settings) -> bool {
    settings.is_on(&CREATE_DIRS) || batch::is_on(settings)
}

/// The folder that has to be made for a file.
fn missing_folder<'a>(settings: &Settings, file: &'a Path) -> Option<&'a Path> {
    file.parent().filter(|folder| creates_folders(settings) && *folder != "" && !folder.exists())
}

pub(super) fn destination(settings: &Settings, file: Option<&Path>) -> Result<Destination> {
    let Some(file) = file else { return Ok(Destination::Stdout) };
    let names_folder = file.file_name().is_none() || crate::platform::ends_in_separator(file);
    match missing_folder(settings, file) {
        Some(_) if !names_folder => Ok(Destination::File(std::path::absolute(file)?)),
        _ => Destination::of_path(file),
    }
}

/// Call it after every check, so that a usage error leaves nothing behind.
pub fn create_folders(settings: &Settings, output: &ReplyOutput) -> Result<()> {
    if let BodyDestination::ServerNamed(folder) = &output.payload
        && creates_folders(settings)
    {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    }
    let side_files = [&DUMP_HEADER, &cookies::COOKIE_JAR, &updates::ETAG_SAVE].map(|flag| settings.get(flag));
    for file in output.file_name.iter().chain(side_files.iter().flatten()) {
        if let Some(folder) = missing_folder(settings, file) {
            std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
            Destination::of_path(file)?;
        }
    }
    Ok(())
}

fn names_file_by_item(template: &SettingsTemplate, settings: &Settings) -> bool {
    settings.is_on(&REMOTE_NAME) || template.has_placeholder(&FILE) || template.has_placeholder(&OUTPUT_DIR)
}

/// Refuses a file that every item of a batch would replace, and says whether the items have files of their own.
pub fn check_for_batch(template: &SettingsTemplate, sample: &Settings, url: &Url) -> Result<bool> {
    let files = [
        ("--output", file_name(sample, url)?, names_file_by_item(template, sample)),
        ("--dump-header", sample.get(&DUMP_HEADER), template.has_placeholder(&DUMP_HEADER)),
        ("--etag-save", sample.get(&updates::ETAG_SAVE), template.has_placeholder(&updates::ETAG_SAVE)),
    ];
    for (flag, file, is_own) in &files {
        if !is_own && matches!(destination(sample, file.as_deref())?, Destination::File(_)) {
            bail!("every item would write the same {flag}; put {{}} in its name, or use > FILE for all the output");
        }
    }
    if let Some(jar) = sample.get(&cookies::COOKIE_JAR)
        && !matches!(destination(sample, Some(&jar))?, found if found == discarded() || matches!(found, Destination::File(_)))
    {
        bail!("under --each, --cookie-jar is written again as its cookies change, so it must be a regular file");
    }
    Ok(files.iter().any(|(_, _, is_own)| *is_own))
}

/// The files whose names come from the item.
pub fn files_of_item(
    template: &SettingsTemplate,
    settings: &Settings,
    url: impl FnOnce() -> Result<Url>,
) -> Result<Vec<PathBuf>> {
    let body = match settings.get(&FILE) {
        // The name is not known yet, and no file is replaced under it.
        _ if settings.is_on(&REMOTE_HEADER_NAME) => None,
        _ if !names_file_by_item(template, settings) => None,
        Some(name) => (name != *"-").then(|| in_output_dir(settings, &name)),
        None => file_name(settings, &url()?)?,
    };
    let others = [&DUMP_HEADER, &updates::ETAG_SAVE].into_iter().filter(|flag| template.has_placeholder(*flag));
    Ok(body.into_iter().chain(others.filter_map(|flag| settings.get(flag))).collect())
}
