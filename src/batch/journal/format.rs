//! The lines of a journal, and the hashes that are made of its items. Both must stay the same from release to release.

use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use ring::digest;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::encoding::trim_line;

pub const VERSION: u64 = 2;
/// Room for the longest item and reason, if each of their bytes is escaped.
pub const MAX_LINE_BYTES: u64 = 8 << 20;
/// A reason may quote the item.
pub const MAX_REASON_CHARACTERS: usize = 1024;

/// 96 bits of SHA-256, so that two items of a list never have the same one.
pub type ItemHash = [u8; 12];

#[derive(Serialize, Deserialize)]
pub struct Line {
    pub v: u64,
    #[serde(flatten)]
    pub entry: Entry,
    #[serde(default)]
    time: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Entry {
    /// The first line, written again when other work adopts the journal. Version 1 has no `work`.
    Batch { batch_id: String, work: Option<String> },
    /// A hash of what the items are known by, unless that is their whole line: `--key`, or the columns of a table.
    Keys { recipe: Option<String> },
    /// The item's run has ended. If the item is done, its output is on the disk.
    Item(ItemRecord),
    /// The item is done, but its output is safe only until the system restarts.
    Written {
        boot: String,
        #[serde(flatten)]
        record: ItemRecord,
    },
    /// A request that is unsafe to repeat is about to be sent.
    Send(ItemId),
    /// None of the item's requests so far has had an effect.
    NoEffect(ItemId),
    /// The items, by `text_hash`, whose next `Send` line need not reach the disk first. Replaces the last such line.
    Upcoming { boot: String, items: Vec<String> },
    /// The upcoming items at the time of a restart, whose `Send` lines may have been lost.
    Restart { items: Vec<String> },
    /// A result is about to be written to this range of the file behind stdout.
    Output(OutputRange),
    /// That file no longer ends in part of a result.
    OutputEnd,
    /// The file behind stdout has the result of an item that is done.
    Results(ResultsFile),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ItemId {
    pub item: String,
    #[serde(default = "first", skip_serializing_if = "is_first")]
    pub occurrence: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ItemRecord {
    #[serde(flatten)]
    pub id: ItemId,
    pub exit_code: u32,
    #[serde(default)]
    pub result: String,
    #[serde(default, serialize_with = "crate::secrets::serialize")]
    pub reason: String,
    #[serde(default)]
    pub attempts: u64,
    #[serde(default)]
    pub duration_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_doubt: bool,
    /// The file that the server named, under `-J`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct OutputRange {
    /// The file's number on its disk.
    pub inode: u64,
    pub from: u64,
    pub to: u64,
}

/// A file's number is given to another once it is deleted, so the time at which it was made counts too.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResultsFile {
    pub inode: u64,
    /// In microseconds since 1970, if the file system keeps it.
    pub created: Option<u64>,
}

fn first() -> u32 {
    1
}

fn is_first(occurrence: &u32) -> bool {
    *occurrence == 1
}

impl ItemId {
    pub fn hash(&self) -> ItemHash {
        hash("", &self.item, self.occurrence)
    }
}

impl ItemRecord {
    /// An item that has its status 0 from a fallback or a stale answer is not done.
    pub fn is_done(&self) -> bool {
        self.exit_code == 0 && matches!(self.result.as_str(), "success" | "skipped" | "")
    }
}

impl Entry {
    pub fn into_line(self) -> Result<Vec<u8>> {
        let time = humantime::format_rfc3339_millis(SystemTime::now().max(SystemTime::UNIX_EPOCH)).to_string();
        let mut line = serde_json::to_vec(&Line { v: VERSION, entry: self, time })?;
        line.push(b'\n');
        Ok(line)
    }
}

/// `None` for a blank line.
pub fn parse(line: &[u8]) -> Result<Option<Line>> {
    #[derive(Deserialize)]
    struct Versioned {
        v: u64,
    }
    const FOREIGN: &str = "it is not a line of a journal, in UTF-8 and ended by LF; remove it, or name another file";
    let line = trim_line(line);
    if line.is_empty() {
        return Ok(None);
    }
    let Versioned { v } = serde_json::from_slice(line).ok().context(FOREIGN)?;
    ensure!(v <= VERSION, "a newer dobara wrote it, in version {v} of the format; upgrade");
    serde_json::from_slice(line).ok().context(FOREIGN)
}

/// Whether the bytes are the start of a journal's line. A power cut can also leave zeros where the last lines were.
pub fn is_torn(line: &[u8]) -> bool {
    let written = line.split(|byte| *byte == 0).next().unwrap_or_default();
    let is_zeros = line[written.len()..].iter().all(|byte| *byte == 0);
    // A line that is whole but for its end is torn too, if zeros follow it.
    let is_unfinished =
        serde_json::from_slice::<IgnoredAny>(written).map_or_else(|error| error.is_eof(), |_| written != line);
    let is_ours = (1..=VERSION).any(|version| {
        let start = format!(r#"{{"v":{version},"event":""#);
        written.starts_with(start.as_bytes()) || start.as_bytes().starts_with(written)
    });
    is_zeros && is_unfinished && is_ours
}

pub fn text_hash(item: &str) -> String {
    crate::text::hex(&hash::<12>("", item, 1))
}

pub fn hash<const BYTES: usize>(batch_id: &str, item: &str, occurrence: u32) -> [u8; BYTES] {
    let mut hash = digest::Context::new(&digest::SHA256);
    for part in [batch_id.as_bytes(), &occurrence.to_be_bytes(), item.as_bytes()] {
        hash.update(part);
    }
    let digest = hash.finish();
    std::array::from_fn(|index| digest.as_ref()[index])
}
