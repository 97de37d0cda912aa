//! The folder through which dobara and the adapters talk, and the variables that lead the runners to it.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::protocol::{
    FAILURES_FILE, FLAKES_FILE, RECORDS_FILE, Record, SESSION_VARIABLE, SETTINGS_FILE, TestSettings,
};
use crate::platform::{TEMPORARY_DIRECTORY_VARIABLE, helper_files};

/// Room for about a hundred thousand failed tests.
const MAX_RECORD_BYTES: u64 = 64 << 20;

/// The records that a summary has told of.
const TOLD_FILE: &str = "told.jsonl";

/// Starts the name of a file which says that a record has been made, and has not been told of yet.
pub(super) const SEEN_PREFIX: &str = "seen ";

/// Dropping the session removes its folder.
pub struct Session {
    folder: PathBuf,
    /// `None` in a session that outlives this process.
    guard: Option<TempDir>,
    pub settings: TestSettings,
    /// What the command's environment gets.
    pub variables: Vec<(String, OsString)>,
}

impl Session {
    pub(super) fn create(settings: &TestSettings) -> Result<Self> {
        let folder = helper_files::private_folder("dobara-tests-")
            .with_context(|| format!("cannot make a folder for --tests; set {TEMPORARY_DIRECTORY_VARIABLE}"))?;
        let variables = vec![(SESSION_VARIABLE.into(), std::path::absolute(folder.path())?.into())];
        let session = Self { folder: folder.path().into(), guard: Some(folder), settings: settings.clone(), variables };
        session.write(SETTINGS_FILE, serde_json::to_vec(settings)?)?;
        session.write(RECORDS_FILE, "")?;
        session.write(FAILURES_FILE, "")?;
        session.write(FLAKES_FILE, "")?;
        Ok(session)
    }

    /// Lets the session outlive this process, and returns its variables.
    pub fn keep(self) -> Vec<(String, OsString)> {
        self.guard.map(TempDir::keep);
        self.variables
    }

    /// The session that the environment names, if it is still there.
    pub fn reopen() -> Option<Self> {
        let folder = PathBuf::from(std::env::var_os(SESSION_VARIABLE).filter(|folder| !folder.is_empty())?);
        let settings = serde_json::from_slice(&fs::read(folder.join(SETTINGS_FILE)).ok()?).ok()?;
        Some(Self { folder, guard: None, settings, variables: Vec::new() })
    }

    /// Keeps these records out of later summaries.
    pub fn mark_as_told(&self, records: &[Record]) -> Result<()> {
        let files = fs::read_dir(&self.folder)?.flatten();
        for seen in files.filter(|file| file.file_name().to_string_lossy().starts_with(SEEN_PREFIX)) {
            let _ = fs::remove_file(seen.path());
        }
        let lines = self.told().iter().chain(records).map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
        self.write(TOLD_FILE, lines.join("\n")).map(drop)
    }

    pub fn told(&self) -> Vec<Record> {
        read_records(&self.path(TOLD_FILE)).unwrap_or_default()
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Writes a file of the session, whose name may have a folder in it, and returns its path.
    pub(super) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path(name);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, contents));
        written.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    /// Makes dobara's own program available under another name, and returns its path.
    pub(super) fn link_dobara(&self, name: &str) -> Result<PathBuf> {
        let link = self.path(&format!("{name}{}", std::env::consts::EXE_SUFFIX));
        helper_files::link_program(&std::env::current_exe()?, &link)
            .with_context(|| format!("cannot make {}", link.display()))?;
        Ok(link)
    }

    /// The value that the command would get: the user's own, with what the adapters so far have added.
    pub(super) fn variable(&self, name: &str) -> Option<OsString> {
        let set = self.variables.iter().rfind(|(own, _)| own == name).map(|(_, value)| value.clone());
        set.or_else(|| std::env::var_os(name)).filter(|value| !value.is_empty())
    }

    pub(super) fn set_variable(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.push((name.into(), value.into()));
    }

    /// Adds to the end of a variable that holds a list, and keeps what is in it.
    pub(super) fn append_to_variable(&mut self, name: &str, separator: &str, addition: impl AsRef<OsStr>) {
        let parts: Vec<OsString> = self.variable(name).into_iter().chain([addition.as_ref().into()]).collect();
        self.set_variable(name, parts.join(OsStr::new(separator)));
    }

    pub(super) fn records(&self) -> Result<Vec<Record>> {
        read_records(&self.path(RECORDS_FILE))
    }
}

/// A line that cannot be read is one that a killed process left unfinished, and is passed over.
fn read_records(path: &Path) -> Result<Vec<Record>> {
    let lines = BufReader::new(File::open(path)?.take(MAX_RECORD_BYTES)).split(b'\n');
    Ok(lines.map_while(Result::ok).filter_map(|line| serde_json::from_slice(&line).ok()).collect())
}
