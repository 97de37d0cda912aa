//! Where a reply goes: the files that the output flags name, and the folders that they need.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use url::Url;

use super::output::{
    self, CHECKSUM, COMPRESSED, CREATE_DIRS, DUMP_HEADER, FAIL, FAIL_WITH_BODY, FILE, HOLD, INCLUDE, MAX_FILESIZE,
    NO_BUFFER, NO_PROGRESS, OUTPUT_DIR, REMOTE_HEADER_NAME, REMOTE_NAME, SILENT, keeps_part, reads_body, skipped_bytes,
};
use super::{cookies, request, updates};
use crate::cli::cache;
use crate::cli::flag::Flag;
use crate::cli::settings::Settings;
use crate::http::target::reply_output::{BodyDestination, ErrorBody, ReplyOutput};
use crate::output::destination::Destination;
use crate::report::terminal::Verbosity;

/// How much of a body is held back from stdout. Most bodies fit, so a cut one can simply be fetched again.
const HOLD_BACK: usize = 8 * 1024 * 1024;

/// The output flags, with the two choices that the plan of a hedge or a batch makes for them.
pub struct Destinations<'a> {
    pub settings: &'a Settings,
    pub creates_folders: bool,
    /// Stdout gets only a whole body, even without `--hold`.
    pub holds_stdout: bool,
}

impl<'a> Destinations<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self { settings, creates_folders: settings.is_on(&CREATE_DIRS), holds_stdout: false }
    }

    pub fn body_goes_to(&self, wanted: &Destination) -> bool {
        let settings = self.settings;
        let name = settings.get(&FILE).filter(|name| name != "-").map(|name| in_output_dir(settings, &name));
        !settings.is_on(&REMOTE_NAME) && self.destination(name.as_deref()).is_ok_and(|found| found == *wanted)
    }

    /// Leaves out `-w`, whose file a batch reads only once. Makes no folder; `create_folders` does.
    pub fn reply_output(&self, url: &Url) -> Result<ReplyOutput> {
        let settings = self.settings;
        let heads_only = settings.is_on(&request::HEAD);
        let includes_heads = settings.is_on(&INCLUDE) || heads_only;
        let file_name = file_name(settings, url)?;
        let payload = self.body_destination(file_name.as_deref())?;
        let side_file = |flag: &Flag<PathBuf>| settings.get(flag).map(|path| self.destination(Some(&path))).transpose();
        let mut dump_heads = side_file(&DUMP_HEADER)?;
        let (cookie_file, etag_file) = (side_file(&cookies::COOKIE_JAR)?, side_file(&updates::ETAG_SAVE)?);
        if let (
            Some(Destination::File(heads)),
            BodyDestination::Held(Destination::File(body)) | BodyDestination::Part(body),
        ) = (&dump_heads, &payload)
            && heads == body
        {
            bail!("--dump-header names the output file, and would replace the body; for both in one file, use -i");
        }
        let body_file = match &payload {
            BodyDestination::Held(Destination::File(path)) | BodyDestination::Part(path) => {
                Some(Destination::File(path.clone()))
            }
            _ => None,
        };
        refuse_shared_file(&[
            ("--output", &body_file),
            ("--dump-header", &dump_heads),
            ("--cookie-jar", &cookie_file),
            ("--etag-save", &etag_file),
        ])?;
        // On one stream the heads go before the body, and once.
        let shares_stdout =
            matches!(payload, BodyDestination::Streamed(_) | BodyDestination::Held(Destination::Stdout))
                && dump_heads.take_if(|destination| *destination == Destination::Stdout).is_some();
        Ok(ReplyOutput {
            payload,
            error_body: match (settings.is_on(&FAIL), settings.is_on(&FAIL_WITH_BODY)) {
                (true, _) => ErrorBody::Nowhere,
                (_, true) => ErrorBody::Stdout,
                _ => ErrorBody::Stderr,
            },
            includes_heads: includes_heads || shares_stdout,
            heads_only,
            dump_heads,
            cookie_file,
            etag_file,
            keeps_remote_time: settings.is_on(&updates::REMOTE_TIME),
            skips_existing: settings.is_on(&updates::SKIP_EXISTING),
            may_repeat: false,
            write_out: None,
            decodes: settings.is_on(&COMPRESSED),
            checksum: output::expected_checksum(settings)?,
            max_bytes: settings.get(&MAX_FILESIZE).filter(|most| *most > 0),
            starts_at: skipped_bytes(settings),
            file_name,
            shows_progress: !settings.is_on(&NO_PROGRESS) && !settings.is_on(&SILENT),
            logs_heads: output::verbosity(settings) == Verbosity::Verbose,
        })
    }

    fn body_destination(&self, file_name: Option<&Path>) -> Result<BodyDestination> {
        let settings = self.settings;
        if settings.is_on(&REMOTE_HEADER_NAME) {
            return self.server_named();
        }
        // A file that is sure to be skipped need not be writable.
        let may_skip = settings.is_on(&updates::SKIP_EXISTING) && !settings.has(&CHECKSUM);
        if let Some(file) = file_name.filter(|file| may_skip && file.is_file() && Destination::of_path(file).is_err()) {
            return Ok(BodyDestination::Held(Destination::File(std::path::absolute(file)?)));
        }
        let continues = keeps_part(settings);
        let holds = || self.holds_stdout || settings.is_on(&HOLD) || settings.has(&CHECKSUM) || reads_body(settings);
        Ok(match self.destination(file_name)? {
            Destination::File(path) if continues => BodyDestination::Part(path),
            _ if continues => bail!("-C - needs a regular file to resume into; add -o FILE or -O"),
            Destination::File(_) if skipped_bytes(settings).is_some() => {
                bail!(
                    "-C with a number would append to the output file, which dobara never does; use -C -, or -r FROM-"
                )
            }
            destination if cache::is_on(settings) => BodyDestination::Held(destination),
            destination if destination == discarded() => BodyDestination::Discard,
            Destination::Stdout if settings.is_on(&NO_BUFFER) => BodyDestination::Streamed(0),
            Destination::Stdout if !holds() => BodyDestination::Streamed(HOLD_BACK),
            destination => BodyDestination::Held(destination),
        })
    }

    /// The folder of `-J`, which must be writable whatever name the server gives.
    fn server_named(&self) -> Result<BodyDestination> {
        let folder = self.settings.get(&OUTPUT_DIR).unwrap_or_default();
        if folder.exists() || !self.creates_folders {
            let checked = crate::platform::files::check_writable(&Path::new(".").join(&folder));
            checked
                .with_context(|| format!("cannot write in the folder {}", Path::new(".").join(&folder).display()))?;
        }
        Ok(BodyDestination::ServerNamed(folder))
    }

    /// The folder that has to be made for a file.
    fn missing_folder<'f>(&self, file: &'f Path) -> Option<&'f Path> {
        file.parent().filter(|folder| self.creates_folders && *folder != "" && !folder.exists())
    }

    pub fn destination(&self, file: Option<&Path>) -> Result<Destination> {
        let Some(file) = file else { return Ok(Destination::Stdout) };
        let names_folder = file.file_name().is_none() || crate::platform::ends_in_separator(file);
        match self.missing_folder(file) {
            Some(_) if !names_folder => Ok(Destination::File(std::path::absolute(file)?)),
            _ => Destination::of_path(file),
        }
    }

    /// Call this method after every check, so that a usage error leaves nothing behind.
    pub fn create_folders(&self, output: &ReplyOutput) -> Result<()> {
        if let BodyDestination::ServerNamed(folder) = &output.payload
            && self.creates_folders
        {
            std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        }
        let side_files = [&DUMP_HEADER, &cookies::COOKIE_JAR, &updates::ETAG_SAVE].map(|flag| self.settings.get(flag));
        for file in output.file_name.iter().chain(side_files.iter().flatten()) {
            if let Some(folder) = self.missing_folder(file) {
                std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
                Destination::of_path(file)?;
            }
        }
        Ok(())
    }
}

pub fn discarded() -> Destination {
    Destination::Special(crate::platform::files::NULL_DEVICE.into())
}

fn refuse_shared_file(written: &[(&str, &Option<Destination>)]) -> Result<()> {
    for (index, (flag, file)) in
        written.iter().enumerate().filter(|(_, (_, file))| matches!(file, Some(Destination::File(_))))
    {
        if let Some((other, _)) = written[..index].iter().find(|(_, other)| other == file) {
            bail!("{flag} and {other} name the same file, so one would replace the other");
        }
    }
    Ok(())
}

pub fn file_name(settings: &Settings, url: &Url) -> Result<Option<PathBuf>> {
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

pub fn in_output_dir(settings: &Settings, name: &Path) -> PathBuf {
    settings.get(&OUTPUT_DIR).unwrap_or_default().join(name)
}
