//! Finds the report files that one attempt wrote. Every function here may block.
//!
//! A file that is there before the attempt is neither moved nor removed, because the attempt may never replace it.
//! The report's time of modification is set far back instead, so that a write shows however coarse the clock is.
//! `touch` or a copy moves that time too, so a report with a timestamp must also differ from the earlier file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use tempfile::TempPath;

use super::xml::{self, Parser};
use super::{Document, cases};
use crate::platform::files;

/// For all the reports of one attempt together.
const MAX_BYTES: u64 = 64 << 20;
/// A time in 2001, which every file system can hold.
const LONG_AGO: Duration = Duration::from_secs(1_000_000_000);

/// The files that matched before an attempt. On drop, the files that were not written get their times back.
pub struct EarlierFiles(BTreeMap<PathBuf, EarlierFile>);

struct EarlierFile {
    modified: SystemTime,
    marked: Option<Stamp>,
    digest: Option<u64>,
}

/// A file's time of modification and its length.
type Stamp = (SystemTime, u64);

#[derive(Default)]
pub struct FreshReports {
    pub documents: Vec<Document>,
    /// Why a report is missing.
    pub problem: Option<String>,
}

impl EarlierFiles {
    /// With `may_repeat`, a new report may have the same bytes as the earlier one.
    pub fn mark(patterns: &[String], may_repeat: bool) -> Self {
        let paths: BTreeSet<PathBuf> = patterns.iter().flat_map(|pattern| matching(pattern)).collect();
        let mark = |path: PathBuf| {
            let (modified, _) = stamp(&path)?;
            // Another user's file keeps its time. At worst, a new report is then taken for the old one and refused.
            let _ = set_modified(&path, SystemTime::UNIX_EPOCH + LONG_AGO);
            let marked = stamp(&path);
            let digest = if may_repeat { None } else { read_bytes(&path, MAX_BYTES).ok().map(|bytes| digest(&bytes)) };
            Some((path, EarlierFile { modified, marked, digest }))
        };
        Self(paths.into_iter().filter_map(mark).collect())
    }

    /// Reads what has been written since. With `needs_all`, each pattern must have a report, and otherwise one must.
    pub fn read_fresh(self, patterns: &[String], needs_all: bool) -> Result<FreshReports> {
        let (mut reports, mut paths, mut unwritten) = (FreshReports::default(), BTreeSet::new(), None);
        for pattern in patterns {
            let mut fresh = matching(pattern);
            fresh.retain(|path| self.0.get(path).is_none_or(|earlier| earlier.marked != stamp(path)));
            unwritten = unwritten.or(fresh.is_empty().then_some(pattern));
            paths.extend(fresh);
        }
        let unwritten = unwritten.filter(|_| needs_all || paths.is_empty());
        reports.problem = unwritten.map(|pattern| format!("the attempt did not write {pattern}"));
        let (parser, mut room) = (Parser::new()?, MAX_BYTES);
        for path in paths {
            match read(&parser, &path, self.0.get(&path).and_then(|earlier| earlier.digest), &mut room) {
                Ok(document) => reports.documents.push(document),
                Err(error) => reports.problem = Some(format!("cannot read {}: {error:#}", path.display())),
            }
        }
        Ok(reports)
    }
}

impl Drop for EarlierFiles {
    fn drop(&mut self) {
        for (path, earlier) in self.0.iter().filter(|(path, earlier)| earlier.marked == stamp(path)) {
            let _ = set_modified(path, earlier.modified);
        }
    }
}

/// The regular files that the pattern names, as a glob or as it stands. Links are resolved, so each comes once.
fn matching(pattern: &str) -> Vec<PathBuf> {
    let found = glob::glob(pattern).into_iter().flatten().flatten().chain([pattern.into()]);
    found.filter(|path| path.is_file()).filter_map(|path| path.canonicalize().ok()).collect()
}

fn stamp(path: &Path) -> Option<Stamp> {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

fn set_modified(path: &Path, time: SystemTime) -> io::Result<()> {
    files::create_options(false).create(false).open(path)?.set_modified(time)
}

fn digest(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

fn read_bytes(path: &Path, room: u64) -> Result<Vec<u8>> {
    let (file, mut bytes): (File, _) = (files::open_without_waiting(path)?, Vec::new());
    ensure!(file.metadata()?.len() <= room, "the reports are over the limit of 64 MiB; keep less output in them");
    file.take(room).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn read(parser: &Parser, path: &Path, earlier_digest: Option<u64>, room: &mut u64) -> Result<Document> {
    let bytes = read_bytes(path, *room)?;
    *room -= bytes.len() as u64;
    let text = parser.check(&bytes)?;
    let root = xml::elements(&text).next().filter(cases::is_suite);
    let root = root.context("it is not a JUnit report, which starts with <testsuites> or <testsuite>")?;
    ensure!(
        earlier_digest != Some(digest(&bytes)) || !cases::has_timestamp(&root),
        "it is the report from before the attempt, with the same timestamp; make the runner run the tests again"
    );
    Ok(Document { path: path.into(), text })
}

/// Writes a file beside `path`, ready to replace it. A runner may have removed the folder.
pub fn write_beside(path: &Path, text: &str) -> io::Result<TempPath> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = files::create_replacement(folder, path)?;
    file.write_all(text.as_bytes())?;
    Ok(file.into_temp_path())
}
