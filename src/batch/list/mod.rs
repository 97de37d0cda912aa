//! Reads the list of a batch on a thread, a little ahead of the items that run.

mod header;
mod lines;
#[cfg(any(test, feature = "fuzzing"))]
pub mod properties;
mod rows;
mod sums;
mod table;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::IgnoredAny;
use tokio::sync::{mpsc, oneshot};

use self::lines::Line;
use self::sums::Sums;
use crate::encoding::decoder;
use crate::platform::stdio::Stream;
use crate::platform::threads;
use crate::policy::record::{FieldName, Fields, Record};
use crate::policy::template;

const MAX_ITEM_BYTES: usize = 1 << 20;
const READ_BYTES: usize = 16 * 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Lines,
    Csv,
    Tsv,
    Jsonl,
    Sums,
}

/// The list, and what the command line needs of each item.
#[derive(Clone)]
pub struct ListPlan {
    pub path: PathBuf,
    pub format: Format,
    /// The template of `--key`.
    pub key: Option<String>,
    pub wanted: Vec<FieldName>,
    /// Texts such as `{name}`, which are a mistake if the items have a field of that name.
    pub lookalikes: Vec<String>,
    /// The work has a `{}`, which a table cannot fill.
    pub uses_whole_item: bool,
}

pub struct Row {
    /// From 1.
    pub line: u64,
    /// What identifies the item, and the item; or why the row cannot be read.
    pub item: Result<(String, Record), String>,
}

pub struct List {
    path: PathBuf,
    chunks: mpsc::Receiver<Result<Vec<Row>>>,
    chunk: std::vec::IntoIter<Row>,
}

impl Format {
    pub fn is_table(self) -> bool {
        matches!(self, Self::Csv | Self::Tsv)
    }
}

impl ListPlan {
    /// Fails as reading the list would, where that can be known without waiting.
    pub fn check(&self) -> Result<()> {
        let check = || {
            let metadata = std::fs::metadata(&self.path)?;
            ensure!(!metadata.is_dir(), "it is a directory");
            match self.can_be_read_twice() {
                true if self.format != Format::Lines => self.read(|_| false),
                // Opening a FIFO would wait for its writer.
                _ => Ok(metadata.is_file().then(|| File::open(&self.path)).transpose().map(drop)?),
            }
        };
        let is_stream = self.path == *"-" || crate::platform::names_device(&self.path);
        if is_stream { Ok(()) } else { check().with_context(|| cannot_read(&self.path)) }
    }

    /// Counts the items on a thread, if that takes none of them away.
    pub fn count(&self) -> Option<oneshot::Receiver<Option<u64>>> {
        let (plan, mut count) = (self.can_be_read_twice().then(|| self.clone())?, 0);
        let count = move || {
            let add = |chunk: Vec<Row>| {
                count += chunk.len() as u64;
                true
            };
            plan.read(add).ok().map(|()| count)
        };
        threads::start(count).ok()
    }

    /// What the keys of this list's items are made of, given one item. Keys of another make cannot be compared.
    pub fn key_recipe(&self, record: &Record) -> Option<String> {
        match (&self.key, &record.fields) {
            (Some(key), _) => Some(format!("key {key}")),
            (None, Fields::Cells(columns, _)) if self.format.is_table() => {
                Some(format!("columns {}", columns.simplified().join("\n")))
            }
            (None, _) => None,
        }
    }

    pub fn can_be_read_twice(&self) -> bool {
        self.path != *"-" && self.path.is_file() && !self.path.starts_with("/dev")
    }

    /// Gives `take` the rows that each read completes, until it returns false.
    fn read(&self, take: impl FnMut(Vec<Row>) -> bool) -> Result<()> {
        let file = if self.path == *"-" { Stream::Stdin.duplicate()? } else { File::open(&self.path)? };
        let mut source = BufReader::with_capacity(READ_BYTES, file);
        // The decoder waits for three bytes, and would hold up a slow pipe whose first item is one character.
        let source: Box<dyn Read> = if matches!(source.fill_buf()?, [0..0x80, ..]) {
            Box::new(source)
        } else {
            Box::new(decoder(source, None))
        };
        self.parse(source, take)
    }

    fn parse(&self, source: impl Read, mut take: impl FnMut(Vec<Row>) -> bool) -> Result<()> {
        let mut checked = None;
        self.split(source, |chunk| {
            let first = chunk.iter().find_map(|(_, record)| record.as_ref().ok());
            checked = checked.take().or_else(|| first.map(|record| self.check_lookalikes(record)));
            !matches!(checked, Some(Err(_)))
                && take(chunk.into_iter().map(|(line, record)| self.row(line, record)).collect())
        })?;
        checked.unwrap_or(Ok(()))
    }

    fn check_lookalikes(&self, record: &Record) -> Result<()> {
        for text in &self.lookalikes {
            let name = text.trim_matches(['{', '}']);
            let (path, spaced) = (format!(".{}", name.trim_start_matches('.')), format!(" {name} "));
            ensure!(
                !record.has(&FieldName::Path(path.clone())),
                "{text} would stay as it is; write {{{path}}} for the field, or {} if it is not meant as one",
                text.replace(name, &spaced),
            );
        }
        Ok(())
    }

    fn split(&self, source: impl Read, mut take: impl FnMut(Vec<(u64, Result<Record, String>)>) -> bool) -> Result<()> {
        let mut sums = Sums::new();
        match self.format {
            // Where the comma is the decimal mark, a spreadsheet saves its CSV with another separator.
            Format::Csv => return table::read(source, b",;\t|", self, take),
            Format::Tsv => return table::read(source, b"\t,;|", self, take),
            Format::Sums => self
                .wanted
                .iter()
                .try_for_each(|field| sums.columns.find(field).map(drop))
                .map_err(anyhow::Error::msg)?,
            Format::Lines | Format::Jsonl => {}
        }
        let mut record = |Line { number, bytes }| {
            let record = match String::from_utf8(bytes) {
                Err(_) => Err("it is not UTF-8 text; save the list as UTF-8".into()),
                Ok(text) if self.format == Format::Sums => sums.record(text)?,
                Ok(text) if self.format == Format::Jsonl => self.json_record(text),
                Ok(text) => Ok(Record { text, fields: Fields::None }),
            };
            Some((number, record))
        };
        let (mut is_first, mut is_document) = (true, false);
        lines::split(source, |chunk| {
            // Some of a document's lines may be JSON by themselves, and only those items would run.
            is_document = std::mem::take(&mut is_first)
                && self.format == Format::Jsonl
                && chunk.first().is_some_and(|line| matches!(line.bytes[..], [b'[' | b'{']));
            !is_document && take(chunk.into_iter().filter_map(&mut record).collect())
        })?;
        ensure!(!is_document, "it is JSON over several lines; put each item on one line, as jq -c '.[]' does");
        Ok(())
    }

    fn json_record(&self, text: String) -> Result<Record, String> {
        if let Err(error) = serde_json::from_str::<IgnoredAny>(&text) {
            return Err(format!("it is not JSON at column {}; put one whole value on each line", error.column()));
        }
        let record = Record { text, fields: Fields::Json };
        match self.wanted.iter().find(|field| !record.has(field)) {
            Some(field) => Err(format!("it has no value for {field}")),
            None => Ok(record),
        }
    }

    fn row(&self, line: u64, record: Result<Record, String>) -> Row {
        let key_of = |record: &Record| match &self.key {
            Some(key) => template::as_key(key, record).map_err(|why| format!("--key: {why}")),
            None => Ok(record.text.clone()),
        };
        Row { line, item: record.and_then(|record| Ok((key_of(&record)?, record))) }
    }
}

fn cannot_read(path: &Path) -> String {
    if path == "-" {
        "cannot read the list on stdin".into()
    } else {
        format!("cannot read the list {}", path.display())
    }
}

fn read_some(source: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match source.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            count => return count,
        }
    }
}

impl List {
    pub fn start(plan: &ListPlan) -> Result<Self> {
        let ((sender, chunks), own_plan) = (mpsc::channel(1), plan.clone());
        threads::spawn(move || {
            if let Err(error) = own_plan.read(|chunk| sender.blocking_send(Ok(chunk)).is_ok()) {
                let _ = sender.blocking_send(Err(error));
            }
        })?;
        Ok(Self { path: plan.path.clone(), chunks, chunk: Vec::new().into_iter() })
    }

    /// The next row, if it has been read already.
    pub fn next_if_read(&mut self) -> Option<Row> {
        self.chunk.next()
    }

    /// The keys of the rows that have been read and not yet taken.
    pub fn ahead(&self) -> impl Iterator<Item = &str> {
        self.chunk.as_slice().iter().flat_map(|row| &row.item).map(|(key, _)| key.as_str())
    }

    /// Waits for more rows. Returns false at the end of the list.
    pub async fn read_more(&mut self) -> Result<bool> {
        let Some(chunk) = self.chunks.recv().await else { return Ok(false) };
        self.chunk = chunk.with_context(|| cannot_read(&self.path))?.into_iter();
        Ok(true)
    }
}
