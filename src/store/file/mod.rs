//! State in a directory: the record in `NAME.json`, and kernel locks on `NAME.locks`, which is never deleted.

mod document;
mod locks;
mod seats;
mod watch;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use nix::unistd::AccessFlags;

use self::locks::{Byte, Locks};
use self::seats::{Held, LockedSeats};
use self::watch::Watch;
use super::{Change, Name, Store, Survey, Warn, unreadable};
use crate::policy::guards::{Moment, Record, Seat, Unreadable};

/// The byte whose holder may change the record and take seats.
const TURN: Byte = 0;
/// A turn lasts microseconds, so one that is this long in coming is held by a stopped process.
const TURN_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_NAP: Duration = Duration::from_millis(32);

pub struct FileStore {
    path: PathBuf,
    locks: Arc<Locks>,
    held: RefCell<Held>,
    seen: RefCell<Vec<(Seat, Byte)>>,
    watch: Arc<Watch>,
    warn: Warn,
}

fn record_path(directory: &Path, name: &Name) -> PathBuf {
    directory.join(format!("{}.json", name.escaped()))
}

fn open_locks(directory: &Path, path: &Path) -> io::Result<File> {
    let open = || File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path);
    let file = match open() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            DirBuilder::new().recursive(true).mode(0o700).create(directory).and_then(|()| open())
        }
        opened => opened,
    }?;
    // Otherwise the first write would fail only after the command had run.
    nix::unistd::access(directory, AccessFlags::W_OK)?;
    Ok(file)
}

impl FileStore {
    pub fn open(directory: &Path, name: &Name, warn: Warn) -> Result<Self> {
        let path = record_path(directory, name);
        let locks = open_locks(directory, &path.with_extension("locks"))
            .with_context(|| format!("cannot write to the state directory {}", directory.display()))?;
        Ok(Self {
            path,
            locks: Arc::new(Locks(locks)),
            held: RefCell::default(),
            seen: RefCell::default(),
            watch: Arc::default(),
            warn,
        })
    }

    fn cannot(&self, verb: &str) -> String {
        format!("cannot {verb} {}", self.path.display())
    }

    /// Naps rather than blocks in a thread, which could win the turn after its caller had gone.
    async fn take_turn(&self) -> Result<()> {
        let (mut nap, mut waited) = (Duration::from_millis(1), Duration::ZERO);
        while !self.locks.try_lock(TURN).with_context(|| self.cannot("lock"))? {
            if waited > TURN_TIMEOUT {
                bail!("{}: another process, perhaps a stopped one, keeps it locked", self.cannot("lock"));
            }
            tokio::time::sleep(nap).await;
            waited += nap;
            nap = LONGEST_NAP.min(nap * 2);
        }
        Ok(())
    }

    fn load(&self) -> Result<Record> {
        let bytes = document::read(&self.path).with_context(|| self.cannot("read"))?;
        match bytes.as_deref().map(Record::parse) {
            None => Ok(Record::default()),
            Some(Ok(record)) => Ok(record),
            Some(Err(problem @ Unreadable::Newer(_))) => Err(unreadable(self.path.display(), &problem)),
            Some(Err(problem)) => {
                let aside = self.path.with_extension("json.corrupt");
                fs::rename(&self.path, &aside).with_context(|| self.cannot("move aside"))?;
                let problem = unreadable(self.path.display(), &problem);
                (self.warn)(format!("{problem}; moved it to {} and started afresh", aside.display()));
                Ok(Record::default())
            }
        }
    }

    fn update_in_turn(&self, change: Change<'_>) -> Result<()> {
        let (record, now) = (self.load()?, Moment::from(SystemTime::now()));
        let mut held = self.held.borrow_mut();
        let mut seats = LockedSeats::new(&self.locks, &held);
        let changed = record.changed_by(now, |record| change(record, &mut seats, now));
        let findings = seats.findings.into_inner();
        findings.error.map_or(Ok(()), Err).with_context(|| self.cannot("test the locks of"))?;
        if let Some(record) = changed {
            // Counters can be lost to a power cut; an operator's pause cannot.
            let durable = record.paused_until > Some(now);
            document::replace(&self.path, &record.to_json()?, durable).with_context(|| self.cannot("write"))?;
        }
        self.seen.replace(findings.seen);
        held.apply(&findings.moves, &self.locks, now).with_context(|| self.cannot("lock"))
    }

    fn seen(&self, seat: Seat) -> Vec<Byte> {
        self.seen.borrow().iter().filter(|seen| seen.0 == seat).map(|seen| seen.1).collect()
    }
}

#[async_trait(?Send)]
impl Store for FileStore {
    async fn update(&self, change: Change<'_>) -> Result<()> {
        self.take_turn().await?;
        let result = self.update_in_turn(change);
        self.locks.unlock(TURN);
        result
    }

    /// Each waiter watches the one before it, and only the first watches the holders: a release wakes one process.
    async fn wait_in(&self, line: Seat) {
        let ahead = self.held.borrow().rivals(line);
        let blockers = match self.locks.last_in(ahead) {
            Ok(Some(previous)) => vec![previous],
            Ok(None) if self.seen(line).is_empty() => {
                self.seen(if line == Seat::SlotLine { Seat::Slot } else { Seat::Probe })
            }
            // Those who were ahead have gone since.
            Ok(None) => return,
            Err(_) => return tokio::time::sleep(LONGEST_NAP).await,
        };
        self.watch.any_release(&self.locks, &blockers).await;
    }

    async fn lost(&self) -> anyhow::Error {
        std::future::pending().await
    }
}

pub fn names(directory: &Path) -> Result<BTreeSet<Name>> {
    let entries = match fs::read_dir(directory).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => read.with_context(|| format!("cannot read the state directory {}", directory.display()))?,
    };
    let name = |entry: &fs::DirEntry| {
        let file = entry.file_name().into_string().ok()?;
        Name::from_escaped(file.strip_suffix(".json").or_else(|| file.strip_suffix(".locks"))?)
    };
    Ok(entries.iter().filter_map(name).collect())
}

/// Needs no turn: a record is replaced whole, and locks are tested without being taken.
pub fn survey(directory: &Path, name: Name) -> Result<Option<Survey>> {
    let path = record_path(directory, &name);
    let cannot_read = || format!("cannot read {}", path.display());
    let bytes = document::read(&path).with_context(cannot_read)?;
    let record = bytes.as_deref().map(Record::parse).transpose();
    let record = record.map_err(|problem| unreadable(path.display(), &problem))?;
    let now = SystemTime::now().into();
    let Some(locks) = document::open_existing(&path.with_extension("locks")).with_context(cannot_read)? else {
        return Ok(Survey::of(name, record, &|_| 0, now));
    };
    let (locks, nothing) = (Locks(locks), Held::default());
    let seats = LockedSeats::new(&locks, &nothing);
    let survey = Survey::of(name, record, &seats, now);
    seats.findings.into_inner().error.map_or(Ok(survey), Err).with_context(cannot_read)
}
