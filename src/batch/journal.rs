//! `--journal`: a JSON line for each finished item, from which the same batch resumes.
//!
//! An item is known by its text and by how often that text has come before it in the list. So the list may be sorted
//! or extended between two invocations, and a line that is there twice is run twice. Only hashes are kept in memory.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use rand::RngExt;
use ring::digest;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::FinishedItem;
use crate::platform::stdio::Stream;
use crate::platform::{IO_BUFFER_BYTES, files};
use crate::policy::millis;

const VERSION: u64 = 1;
/// How every line that dobara writes begins.
const LINE_START: &[u8] = br#"{"v":1,"event":""#;
/// Room for the longest item, if each of its bytes is escaped.
const MAX_LINE_BYTES: u64 = 8 << 20;

/// 96 bits of SHA-256, so that two items of a list never have the same one.
type ItemHash = [u8; 12];

pub struct Journal {
    path: PathBuf,
    file: File,
    /// No earlier invocation has used it.
    pub is_new: bool,
    /// Random, so that the idempotency keys of two batches differ.
    batch_id: String,
    /// The items that earlier invocations completed, sorted.
    succeeded: Vec<ItemHash>,
    /// How often each text has come in the list so far.
    occurrences: BTreeMap<ItemHash, u32>,
}

#[derive(Serialize)]
struct Entry<'a, T> {
    v: u64,
    event: &'a str,
    time: String,
    #[serde(flatten)]
    fields: T,
}

#[derive(Serialize)]
struct BatchFields<'a> {
    batch_id: &'a str,
}

#[derive(Serialize)]
struct ItemFields<'a> {
    item: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    occurrence: Option<u32>,
    exit_code: u32,
    result: &'a str,
    reason: &'a str,
    attempts: u64,
    duration_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    run_id: Option<&'a str>,
}

/// What a resume needs of a line of either kind.
#[derive(Deserialize)]
struct ReadEntry<'a> {
    v: u64,
    #[serde(borrow, default)]
    event: Cow<'a, str>,
    batch_id: Option<String>,
    item: Option<String>,
    occurrence: Option<u32>,
    exit_code: Option<u32>,
}

impl Journal {
    /// Locks the file for as long as the process lives, and reads what earlier invocations recorded.
    pub fn open(path: &Path) -> Result<Self> {
        Self::locked(path).with_context(|| format!("cannot use the journal {}", path.display()))
    }

    fn locked(path: &Path) -> Result<Self> {
        let is_special = path == "-" || path.metadata().is_ok_and(|metadata| !metadata.is_file());
        ensure!(!is_special, "it must be a regular file, which can be read again");
        ensure!(!Stream::Stdout.is_at(path) && !Stream::Stderr.is_at(path), "the output goes there; name another file");
        path.parent().map(std::fs::create_dir_all).transpose()?;
        // Items may be URLs with secrets, so a new file is private.
        let file = files::create_options(true).read(true).open(path.canonicalize().as_deref().unwrap_or(path))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("another batch is using it; wait for that to end"),
            locked => locked.context("it cannot be locked; put it on a local disk")?,
        }
        let (is_new, batch_id, succeeded, occurrences) = Default::default();
        let mut journal = Self { path: path.into(), file, is_new, batch_id, succeeded, occurrences };
        journal.read()?;
        journal.succeeded.sort_unstable();
        journal.is_new = journal.batch_id.is_empty();
        if journal.is_new {
            journal.batch_id = format!("{:032x}", crate::platform::random_generator()?.random::<u128>());
            journal.append("batch", BatchFields { batch_id: &journal.batch_id })?;
            // No request may carry a key that a power cut could lose.
            journal.file.sync_data()?;
        }
        Ok(journal)
    }

    /// Leaves the file ready for the next line: at its end, and with no unfinished line.
    fn read(&mut self) -> Result<()> {
        let mut reader = BufReader::with_capacity(IO_BUFFER_BYTES, self.file.try_clone()?);
        let (mut line, mut start) = (Vec::new(), 0);
        for number in 1u64.. {
            line.clear();
            let length = reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
            ensure!(length < MAX_LINE_BYTES, "line {number} is too long for a journal; name another file");
            let is_last = !line.ends_with(b"\n");
            match self.take_in(&line) {
                Err(_) if is_last && is_torn(&line) => {
                    self.file.set_len(start)?;
                    return Ok(self.file.seek(SeekFrom::Start(start)).map(drop)?);
                }
                taken => taken.with_context(|| format!("line {number}"))?,
            }
            if is_last {
                self.file.write_all(if length == 0 { b"" } else { b"\n" })?;
                break;
            }
            start += length;
        }
        Ok(())
    }

    fn take_in(&mut self, line: &[u8]) -> Result<()> {
        const FOREIGN: &str =
            "it is not a line of a journal, in UTF-8 and ended by LF; remove it, or name another file";
        let line = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line).trim_ascii();
        if line.is_empty() {
            return Ok(());
        }
        let entry: ReadEntry = serde_json::from_slice(line).ok().context(FOREIGN)?;
        ensure!(entry.v <= VERSION, "a newer dobara wrote it, in version {} of the format; upgrade", entry.v);
        match (entry.event.as_ref(), entry.batch_id, entry.item, entry.exit_code) {
            ("batch", Some(id), ..) if self.batch_id.is_empty() => self.batch_id = id,
            ("item", _, Some(item), Some(0)) => self.succeeded.push(hash("", &item, entry.occurrence.unwrap_or(1))),
            ("batch", Some(_), ..) | ("item", _, Some(_), Some(_)) => {}
            _ => bail!(FOREIGN),
        }
        Ok(())
    }

    /// Counts the next line of the list. It returns which occurrence of its text that is, and whether it has succeeded.
    pub fn look_up(&mut self, item: &str) -> (u32, bool) {
        let first = hash("", item, 1);
        let count = self.occurrences.entry(first).or_default();
        *count = count.saturating_add(1);
        let own = if *count == 1 { first } else { hash("", item, *count) };
        (*count, self.succeeded.binary_search(&own).is_ok())
    }

    /// A UUID that is the same in every invocation with this journal. It must stay so from release to release.
    pub fn idempotency_key(&self, item: &str, occurrence: u32) -> String {
        uuid::Builder::from_random_bytes(hash(&self.batch_id, item, occurrence)).into_uuid().to_string()
    }

    pub fn record(&self, finished: &FinishedItem) -> Result<()> {
        let FinishedItem { item, end, .. } = finished;
        let fields = ItemFields {
            item: &item.text,
            occurrence: Some(item.occurrence).filter(|occurrence| *occurrence > 1),
            exit_code: end.exit.code(),
            result: end.result.name(),
            reason: &end.reason,
            attempts: end.attempts,
            duration_ms: millis(finished.duration),
            run_id: end.run_id.as_deref(),
        };
        self.append("item", fields).with_context(|| format!("cannot write to the journal {}", self.path.display()))
    }

    /// One write for each line, so that a process that is killed leaves at most its last line unfinished.
    fn append(&self, event: &str, fields: impl Serialize) -> Result<()> {
        let time = humantime::format_rfc3339_millis(SystemTime::now().max(SystemTime::UNIX_EPOCH)).to_string();
        let mut line = serde_json::to_vec(&Entry { v: VERSION, event, time, fields })?;
        line.push(b'\n');
        Ok((&self.file).write_all(&line)?)
    }
}

/// Whether it is the start of a line of ours. A power cut can also leave zeros where the last lines were.
fn is_torn(line: &[u8]) -> bool {
    let written = line.split(|byte| *byte == 0).next().unwrap_or_default();
    let is_zeros = line[written.len()..].iter().all(|byte| *byte == 0);
    let is_unfinished = serde_json::from_slice::<IgnoredAny>(written).is_err_and(|error| error.is_eof());
    is_zeros && is_unfinished && (written.starts_with(LINE_START) || LINE_START.starts_with(written))
}

fn hash<const BYTES: usize>(batch_id: &str, item: &str, occurrence: u32) -> [u8; BYTES] {
    let mut hash = digest::Context::new(&digest::SHA256);
    for part in [batch_id.as_bytes(), &occurrence.to_be_bytes(), item.as_bytes()] {
        hash.update(part);
    }
    let digest = hash.finish();
    std::array::from_fn(|index| digest.as_ref()[index])
}
