//! `--journal`: JSON lines from which the same batch resumes.
//!
//! An item is known by its text and by how often that text has come before it in the list. So the list may be sorted
//! or extended between two invocations, and a line that is there twice is run twice.
//!
//! A line that is written survives a kill, but only a synced line survives a power cut. A sync takes milliseconds,
//! so the items share syncs. Two kinds of line, `Upcoming` and `Written`, carry the id of the system's boot: while that
//! is the same nothing has been lost, and a resume knows exactly what happened.

mod format;
mod history;
#[cfg(any(test, feature = "fuzzing"))]
pub mod properties;
pub mod sync;
mod upcoming;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use rand::RngExt;
use tokio::sync::oneshot;

pub use self::format::{Entry, ItemId, ItemRecord, MAX_REASON_CHARACTERS, OutputRange, ResultsFile};
use self::format::{ItemHash, hash};
use self::history::History;
pub use self::history::Past;
use self::upcoming::Upcoming;
use super::work::Work;
use crate::platform::stdio::Stream;
use crate::platform::{IO_BUFFER_BYTES, disk, files, threads};

pub struct JournalOptions {
    pub path: PathBuf,
    pub work: Work,
    /// The journal may have been made by other work.
    pub adopts: bool,
}

pub struct Journal {
    path: PathBuf,
    file: Arc<File>,
    /// What is appended is dropped.
    is_read_only: bool,
    /// No earlier invocation has used the journal.
    pub is_new: bool,
    /// Random, so that the idempotency keys of two batches differ.
    batch_id: String,
    boot: Option<String>,
    history: History,
    /// How often each text has come in the list so far.
    occurrences: RefCell<BTreeMap<ItemHash, u32>>,
    /// Version 1 has no line for an item that was under way when it was stopped. So many may still be such items.
    unrecorded: Cell<usize>,
    /// How many lines this invocation has written, and how many of the lines are on the disk.
    lines: Cell<u64>,
    synced_lines: Cell<u64>,
    /// The last sync that was started, until someone has waited for it.
    syncing: tokio::sync::Mutex<Option<StartedSync>>,
    upcoming: RefCell<Upcoming>,
    has_noted_results_file: Cell<bool>,
    /// After a failed write or sync nothing more is written, because the file may end in part of a line.
    failure: OnceCell<String>,
}

struct StartedSync {
    /// How many lines had been written before it.
    lines: u64,
    result: oneshot::Receiver<io::Result<()>>,
}

impl Journal {
    /// Locks the file for as long as the process lives, and reads what earlier invocations recorded.
    pub fn open(options: &JournalOptions, jobs: usize) -> Result<Self> {
        let opened = lock(&options.path).and_then(|file| Self::load(file, options, jobs, false));
        opened.with_context(|| format!("cannot use the journal {}", options.path.display()))
    }

    /// As `open`, but the file is not made, locked or changed. `None` if there is no file.
    pub fn read(options: &JournalOptions, jobs: usize) -> Result<Option<Self>> {
        let read = check_path(&options.path).and_then(|()| match File::open(&options.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            file => Self::load(file?, options, jobs, true).map(Some),
        });
        read.with_context(|| format!("cannot use the journal {}", options.path.display()))
    }

    fn load(mut file: File, options: &JournalOptions, jobs: usize, is_read_only: bool) -> Result<Self> {
        let JournalOptions { path, work, adopts } = options;
        let (history, length) = History::read(BufReader::with_capacity(IO_BUFFER_BYTES, &file))?;
        let batch_id = match &history.batch_id {
            Some(batch_id) => batch_id.clone(),
            None => format!("{:032x}", crate::platform::random_generator()?.random::<u128>()),
        };
        let work = work.hash(&batch_id, path)?;
        ensure!(
            *adopts || history.work.as_ref().is_none_or(|own| *own == work),
            "it records another command, request or working folder; \
             name another file, or add --adopt-journal if the work is the same"
        );
        if !is_read_only {
            end_with_whole_line(&mut file, length)?;
        }
        let mut journal = Self {
            path: path.clone(),
            file: file.into(),
            is_read_only,
            is_new: history.batch_id.is_none(),
            batch_id,
            boot: disk::boot_id(),
            unrecorded: Cell::new(if history.is_version_1 { jobs } else { 0 }),
            history,
            occurrences: RefCell::default(),
            lines: Cell::new(0),
            synced_lines: Cell::new(0),
            syncing: tokio::sync::Mutex::default(),
            upcoming: RefCell::default(),
            has_noted_results_file: Cell::new(false),
            failure: OnceCell::new(),
        };
        if !is_read_only && journal.history.work.as_ref() != Some(&work) {
            journal.append(Entry::Batch { batch_id: journal.batch_id.clone(), work: Some(work) })?;
            // No request may carry a key that a power cut could lose.
            journal.file.sync_data()?;
            sync::sync_files([path.as_path()])?;
        }
        journal.recover()?;
        Ok(journal)
    }

    /// Settles what an invocation that was killed has left open.
    fn recover(&mut self) -> Result<()> {
        let is_this_boot = |boot: &String| self.boot.as_ref() == Some(boot);
        let written = std::mem::take(&mut self.history.written).into_values().filter(|(boot, _)| is_this_boot(boot));
        let mut entries: Vec<Entry> = written.map(|(_, record)| Entry::Item(record)).collect();
        if !entries.is_empty() && !self.is_read_only {
            disk::sync_everything();
        }
        let History { upcoming, upcoming_boot, .. } = &self.history;
        entries.extend((!upcoming.is_empty()).then(|| match is_this_boot(upcoming_boot) {
            true => Entry::Upcoming { boot: upcoming_boot.clone(), items: Vec::new() },
            false => Entry::Restart { items: upcoming.iter().cloned().collect() },
        }));
        for entry in entries {
            self.append(entry.clone())?;
            self.history.apply(entry);
        }
        Ok(())
    }

    /// The result that an earlier invocation was writing when it died.
    pub fn unfinished_output(&self) -> Option<OutputRange> {
        self.history.unfinished_output
    }

    /// Whether an earlier invocation wrote the result of an item that is done to this file.
    pub fn has_results_in(&self, file: ResultsFile) -> bool {
        self.history.results_files.contains(&file)
    }

    /// Called for each item that is done and has its result in the file behind stdout.
    pub fn record_results_file(&self, file: ResultsFile) -> Result<()> {
        let is_known = self.has_noted_results_file.replace(true) || self.has_results_in(file);
        if is_known { Ok(()) } else { self.append(Entry::Results(file)) }
    }

    /// The files that servers have named for the items that are done.
    pub fn take_files(&mut self) -> Vec<String> {
        std::mem::take(&mut self.history.files)
    }

    /// Refuses items whose keys are made in another way than before, since every item would then look new.
    pub fn use_keys(&self, recipe: Option<&str>) -> Result<()> {
        let recipe = recipe.map(format::text_hash);
        if recipe == self.history.key_recipe {
            return Ok(());
        }
        ensure!(
            !self.history.has_keys(),
            "the journal {} knows its items by another --key, or by other columns, so all of them would run again; \
             go back to those, or name a new journal",
            self.path.display()
        );
        self.append(Entry::Keys { recipe })
    }

    /// Counts the next line of the list. Returns which occurrence of its text the line is, and the item's past.
    pub fn look_up(&self, item: &str) -> (u32, Past) {
        let mut occurrences = self.occurrences.borrow_mut();
        let count = occurrences.entry(hash("", item, 1)).or_default();
        *count = count.saturating_add(1);
        let past = self.history.past(&ItemId { item: item.into(), occurrence: *count }).unwrap_or_else(|| {
            let left = self.unrecorded.replace(self.unrecorded.get().saturating_sub(1));
            if left > 0 { Past::MaybeSent } else { Past::ToDo }
        });
        (*count, past)
    }

    /// A UUID that is the same in every invocation with this journal. The key must not change from release to release.
    pub fn idempotency_key(&self, item: &str, occurrence: u32) -> String {
        uuid::Builder::from_random_bytes(hash(&self.batch_id, item, occurrence)).into_uuid().to_string()
    }

    /// Called as an item starts. While requests follow each other fast, one sync then serves this item and the next
    /// ones.
    pub fn announce<'a>(&self, item: &'a str, following: impl Iterator<Item = &'a str>) -> Result<()> {
        let Some(boot) = &self.boot else { return Ok(()) };
        let items = self.upcoming.borrow_mut().renew(item, following, self.lines.get() + 1);
        items.map_or(Ok(()), |items| self.append(Entry::Upcoming { boot: boot.clone(), items }))
    }

    /// Returns once no crash can hide that the item's request may have been sent.
    pub async fn record_send(&self, id: ItemId) -> Result<()> {
        let announced = self.upcoming.borrow_mut().take(&id.item);
        self.append(Entry::Send(id))?;
        self.sync_up_to(announced.unwrap_or(self.lines.get())).await?;
        // The next items will need this sync. If it cannot be started now, they start it.
        if self.synced_lines.get() < self.upcoming.borrow().line
            && let Ok(mut syncing) = self.syncing.try_lock()
            && syncing.is_none()
        {
            *syncing = self.start_sync().ok();
        }
        Ok(())
    }

    /// The line for an item that is done but for the sync of its output, if the system tells one boot from another.
    pub fn written(&self, record: &ItemRecord) -> Option<Entry> {
        self.boot.clone().map(|boot| Entry::Written { boot, record: record.clone() })
    }

    /// Withdraws the items that were announced and never sent, and puts every line on the disk.
    pub async fn close(&self) -> Result<()> {
        if let Some(boot) = self.boot.clone().filter(|_| !self.upcoming.take().is_empty()) {
            self.append(Entry::Upcoming { boot, items: Vec::new() })?;
        }
        self.sync_up_to(self.lines.get()).await
    }

    pub fn append(&self, entry: Entry) -> Result<()> {
        if self.is_read_only {
            return Ok(());
        }
        self.append_all([entry])
    }

    /// Nothing is buffered, so a process that is killed leaves at most its last line unfinished.
    pub fn append_all(&self, entries: impl IntoIterator<Item = Entry>) -> Result<()> {
        self.check(Ok(()))?;
        let lines = entries.into_iter().map(Entry::into_line).collect::<Result<Vec<_>>>()?;
        self.check((&*self.file).write_all(&lines.concat()))?;
        self.lines.update(|count| count + lines.len() as u64);
        Ok(())
    }

    /// The callers that come during one sync share the next sync.
    async fn sync_up_to(&self, line: u64) -> Result<()> {
        if self.synced_lines.get() >= line {
            return Ok(());
        }
        let mut syncing = self.syncing.lock().await;
        while self.synced_lines.get() < line {
            let sync = syncing.take().map_or_else(|| self.start_sync(), Ok);
            let StartedSync { lines, result } = syncing.insert(self.check(sync)?);
            let (lines, result) = (*lines, result.await);
            *syncing = None;
            self.check(result.map_err(io::Error::other).flatten())?;
            self.synced_lines.set(lines);
        }
        Ok(())
    }

    fn start_sync(&self) -> io::Result<StartedSync> {
        let file = Arc::clone(&self.file);
        Ok(StartedSync { lines: self.lines.get(), result: threads::start(move || file.sync_data())? })
    }

    /// Fails if this call or any earlier one has.
    fn check<T>(&self, result: io::Result<T>) -> Result<T> {
        let failure = match (result, self.failure.get()) {
            (_, Some(earlier)) => earlier,
            (Ok(value), None) => return Ok(value),
            (Err(error), None) => {
                self.failure.get_or_init(|| format!("cannot write to the journal {}: {error}", self.path.display()))
            }
        };
        bail!("{failure}")
    }
}

fn check_path(path: &Path) -> Result<()> {
    let is_special = path == "-" || path.metadata().is_ok_and(|metadata| !metadata.is_file());
    ensure!(!is_special, "it must be a regular file, which can be read again");
    ensure!(!Stream::Stdout.is_at(path) && !Stream::Stderr.is_at(path), "the output goes there; name another file");
    Ok(())
}

fn lock(path: &Path) -> Result<File> {
    check_path(path)?;
    path.parent().map(std::fs::create_dir_all).transpose()?;
    // Items may be URLs with secrets, so a new file is private.
    let file = files::create_options(true).read(true).open(path.canonicalize().as_deref().unwrap_or(path))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => bail!("another batch is using it; wait for that to end"),
        locked => locked.context("it cannot be locked; put it on a local disk")?,
    }
    Ok(file)
}

/// Keeps the first `length` bytes, and leaves the file ready for the next line.
fn end_with_whole_line(file: &mut File, length: u64) -> io::Result<()> {
    let mut last = *b"\n";
    if length > 0 {
        files::read_exact_at(file, &mut last, length - 1)?;
    }
    if file.metadata()?.len() > length {
        file.set_len(length)?;
    }
    file.seek(SeekFrom::Start(length))?;
    file.write_all(if last == *b"\n" { b"" } else { b"\n" })
}
