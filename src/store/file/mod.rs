//! State in a directory: the record in `NAME.json`, and claims as kernel locks on `NAME.locks`.
//!
//! A transaction locks byte 0 of the lock file, and then checks that the file still has its name. If someone has
//! deleted or replaced it, the transaction first moves this process's claims to the file that has the name now.

mod blobs;
mod claims;
mod files;
mod lock_wait;
mod status;
mod watch;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use tokio::sync::watch::Sender;
use tokio::time::sleep;

pub use self::blobs::FileBlobs;
use self::claims::{LockedClaims, OwnClaims, region};
use self::files::OpenFiles;
use self::lock_wait::{LockWait, MAX_POLL_DELAY};
pub use self::status::read_statuses;
use self::watch::ReleaseWatch;
use super::{Change, LockFile, Name, Store, Warn, unreadable};
use crate::platform::{Byte, LockHandle, StateDir};
use crate::policy::guards::{Claim, Moment, Record, Unreadable};

/// The process that has locked this byte may change the record and acquire claims.
const TRANSACTION: Byte = 0;
/// How long holders get to move to a new lock file. The wait is bounded because any user can forge a marker.
const MOVE_TIMEOUT: Duration = Duration::from_secs(3);
/// Ending a watch can take milliseconds, so a short run does not start one.
const WATCH_DELAY: Duration = Duration::from_millis(250);
/// `rm -r` would fail if the lock file came back before it had removed the directory.
const RECREATE_DELAY: Duration = Duration::from_millis(25);
/// This is far above the size of any record. A longer file is cut, and so fails to parse.
const MAX_RECORD_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
enum SlotState {
    NotHeld,
    Held,
    /// The lock file was replaced, and other runs have filled the new one.
    Lost,
}

pub struct FileStore {
    directory: PathBuf,
    name: Name,
    lock_path: PathBuf,
    /// This process's limit on the bulkhead.
    slots: usize,
    files: RefCell<OpenFiles>,
    lock_file: Sender<LockHandle>,
    own: RefCell<OwnClaims>,
    slot: Sender<SlotState>,
    /// The claims of other processes that the last transaction counted.
    seen: RefCell<Vec<(Claim, Byte)>>,
    releases: Arc<ReleaseWatch>,
    warn: Warn,
}

fn file_name(name: &Name, extension: &str) -> String {
    format!("{}.{extension}", name.file_stem())
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

fn open_files(directory: &Path, name: &Name) -> Result<OpenFiles> {
    name.check_fits_file_name()?;
    OpenFiles::open(directory, &file_name(name, "locks"))
        .with_context(|| format!("cannot write to the state directory {}", directory.display()))
}

impl FileStore {
    pub fn open(directory: &Path, name: &Name, slots: u32, warn: Warn) -> Result<Self> {
        let files = open_files(directory, name)?;
        Ok(Self {
            directory: directory.into(),
            name: name.clone(),
            lock_path: directory.join(file_name(name, "locks")),
            slots: slots as usize,
            lock_file: Sender::new(files.locks.handle()),
            files: RefCell::new(files),
            own: RefCell::default(),
            slot: Sender::new(SlotState::NotHeld),
            seen: RefCell::default(),
            releases: Arc::default(),
            warn,
        })
    }

    fn path(&self, extension: &str) -> PathBuf {
        self.directory.join(file_name(&self.name, extension))
    }

    fn cannot(&self, verb: &str) -> String {
        format!("cannot {verb} {}", self.path("json").display())
    }

    /// Polls for the transaction lock, because a blocked thread could get the lock after its caller had given up.
    async fn begin(&self) -> Result<()> {
        let mut wait = LockWait::new();
        while !self.try_begin(wait.waited())? {
            sleep(wait.next_delay(|| self.last_changes()).with_context(|| self.cannot("lock"))?).await;
        }
        Ok(())
    }

    /// What shows that transactions go on. A transaction that only takes a claim does not write the record.
    fn last_changes(&self) -> (Option<SystemTime>, [Option<Byte>; 2]) {
        let last = |claim| self.files.borrow().locks.last_in(region(claim)).ok().flatten();
        (modified(&self.path("json")), [Claim::Slot, Claim::SlotQueue].map(last))
    }

    fn try_begin(&self, waited: Duration) -> Result<bool> {
        let (mut files, mut own) = (self.files.borrow_mut(), self.own.borrow_mut());
        let cannot_lock = || self.cannot("lock");
        let had_slot = own.has_slot();
        let may_start = |files: &OpenFiles| had_slot || waited > MOVE_TIMEOUT || !files.has_holder_elsewhere();
        let is_locked = may_start(&files) && files.locks.try_lock(TRANSACTION).with_context(cannot_lock)?;
        if files.id.is_at(&self.lock_path) {
            return Ok(is_locked);
        }
        files.locks.unlock(TRANSACTION);

        // Holders move first, or a waiter would find their slots free.
        if !had_slot && files.locks.last_in(region(Claim::Slot)).with_context(cannot_lock)?.is_some() {
            return Ok(false);
        }
        let new = open_files(&self.directory, &self.name).with_context(|| {
            format!("{} was deleted or replaced, and cannot be locked again", self.lock_path.display())
        })?;
        if !may_start(&new) || !new.locks.try_lock(TRANSACTION).with_context(cannot_lock)? {
            return Ok(false);
        }
        own.move_to(&new.locks, &files.locks, self.slots).with_context(cannot_lock)?;
        new.set_marker(own.has_slot());
        files.set_marker(false);
        if had_slot && !own.has_slot() {
            self.slot.send_replace(SlotState::Lost);
        }
        self.lock_file.send_replace(new.locks.handle());
        *files = new;
        Ok(true)
    }

    fn load(&self, directory: &StateDir) -> Result<Record> {
        let name = file_name(&self.name, "json");
        let bytes = directory.read(&name, MAX_RECORD_BYTES).with_context(|| self.cannot("read"))?;
        match bytes.as_deref().map(Record::parse) {
            None => Ok(Record::default()),
            Some(Ok(record)) => Ok(record),
            Some(Err(problem @ Unreadable::Newer(_))) => Err(unreadable(self.path("json").display(), &problem)),
            Some(Err(problem)) => {
                let aside = "json.corrupt";
                directory.rename(&name, &file_name(&self.name, aside)).with_context(|| self.cannot("move aside"))?;
                let problem = unreadable(self.path("json").display(), &problem);
                (self.warn)(format!("{problem}; moved it to {} and started afresh", self.path(aside).display()));
                Ok(Record::default())
            }
        }
    }

    fn apply(&self, change: Change<'_>) -> Result<()> {
        let (files, mut own) = (self.files.borrow(), self.own.borrow_mut());
        let (record, now) = (self.load(&files.directory)?, Moment::from(SystemTime::now()));
        let mut claims = LockedClaims::new(&files.locks, &own);
        let changed = record.changed_by(now, |record| change(record, &mut claims, now));
        let log = claims.log.into_inner();
        log.error.map_or(Ok(()), Err).with_context(|| self.cannot("test the locks of"))?;
        // The mark comes before the record, or `status` could take the new run for a dead one.
        if let Some(run) = log.marked_alive {
            own.mark_alive(run, &files.locks).with_context(|| self.cannot("lock"))?;
        }
        if let Some(record) = changed {
            let durable = record.must_last(now);
            let [name, draft] = ["json", "new"].map(|extension| file_name(&self.name, extension));
            let json = record.to_json()?;
            files.directory.replace(&name, &draft, &json, durable).with_context(|| self.cannot("write"))?;
        }
        self.seen.replace(log.seen);
        let had_slot = own.has_slot();
        own.apply(&log.changes, &files.locks, now).with_context(|| self.cannot("lock"))?;
        if own.has_slot() != had_slot {
            files.set_marker(!had_slot);
            self.slot.send_replace(if had_slot { SlotState::NotHeld } else { SlotState::Held });
        }
        Ok(())
    }

    fn seen(&self, claim: Claim) -> Vec<Byte> {
        self.seen.borrow().iter().filter(|seen| seen.0 == claim).map(|seen| seen.1).collect()
    }

    async fn slot_becomes(&self, wanted: SlotState) {
        // This fails only without a sender, and `self` is the sender.
        let _ = self.slot.subscribe().wait_for(|state| *state == wanted).await;
    }
}

#[async_trait(?Send)]
impl Store for FileStore {
    async fn update(&self, change: Change<'_>) -> Result<()> {
        self.begin().await?;
        let result = self.apply(change);
        self.files.borrow().locks.unlock(TRANSACTION);
        if *self.slot.borrow() == SlotState::Lost {
            // `lost` must resolve before the caller can start another attempt.
            tokio::task::yield_now().await;
        }
        result
    }

    async fn wait_in(&self, queue: Claim) {
        let (locks, ahead) = (self.files.borrow().locks.clone(), self.own.borrow().others(queue));
        let blockers = match locks.last_in(ahead) {
            Ok(Some(previous)) => vec![previous],
            Ok(None) if self.seen(queue).is_empty() => {
                self.seen(if queue == Claim::SlotQueue { Claim::Slot } else { Claim::Probe })
            }
            // The waiters that were ahead have left since the last transaction.
            Ok(None) => return,
            Err(_) => return sleep(MAX_POLL_DELAY).await,
        };
        self.releases.any_release(&locks, &blockers).await;
    }

    /// Only holders watch the lock file. When one moves, it releases its old lock, which wakes the waiters in order.
    async fn needs_transaction(&self) {
        self.slot_becomes(SlotState::Held).await;
        sleep(WATCH_DELAY).await;
        let id = self.files.borrow().id;
        id.gone_from(&self.lock_path).await;
        sleep(RECREATE_DELAY).await;
    }

    async fn lost(&self) -> anyhow::Error {
        self.slot_becomes(SlotState::Lost).await;
        let (name, path) = (&self.name, self.lock_path.display());
        anyhow!("lost the slot of {name}: {path} was deleted or replaced, and another run has locked the new file")
    }

    fn lock_file(&self) -> Option<LockFile> {
        Some(self.lock_file.subscribe())
    }
}
