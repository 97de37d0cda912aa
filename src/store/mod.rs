//! Where shared state lives. A store keeps a record, claims and blobs for each name, and knows no policy.

mod blobs;
mod file;
mod name;
mod redis;

#[cfg(test)]
mod contract;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use async_trait::async_trait;

pub use self::blobs::{Blob, BlobKind, Blobs};
pub use self::name::Name;
pub use self::redis::Lease;
use self::redis::RedisServer;
use crate::policy::guards::{Claim, Claims, Moment, Occupancy, Record, RunId, Unreadable};

/// Receives warnings about problems that do not make a transaction fail.
pub type Warn = Rc<dyn Fn(String)>;

/// The body of a transaction, which may be run more than once; only its last run counts.
pub type Change<'a> = &'a mut dyn FnMut(&mut Record, &mut dyn Claims, Moment);

/// The open file on which a process's claims are locks. The value changes if the claims move to a new file.
/// A child that inherits the file keeps the claims after this process dies. Do not duplicate it within this
/// process: on some systems, closing the duplicate would release the locks.
pub type LockFile = tokio::sync::watch::Receiver<crate::platform::LockHandle>;

/// One process's view of one name. Any of these futures may be dropped at any moment.
#[async_trait(?Send)]
pub trait Store {
    /// Applies `change` to the record and the claims as one atomic step, on the store's clock.
    async fn update(&self, change: Change<'_>) -> Result<()>;

    /// Sleeps until a claim that held up the last transaction of a caller in `queue` may have come free.
    async fn wait_in(&self, queue: Claim);

    /// Resolves only when this process can no longer be sure of its slot, and says why.
    async fn lost(&self) -> anyhow::Error;

    /// Resolves when this process must run a transaction, even an empty one, to keep its slot.
    async fn needs_transaction(&self) {
        std::future::pending().await
    }

    fn lock_file(&self) -> Option<LockFile> {
        None
    }
}

impl dyn Store + '_ {
    /// [`Store::update`], for a change that has a result.
    pub async fn transact<T>(&self, mut change: impl FnMut(&mut Record, &mut dyn Claims, Moment) -> T) -> Result<T> {
        let mut result = None;
        self.update(&mut |record, claims, now| result = Some(change(record, claims, now))).await?;
        result.ok_or_else(|| anyhow!("the store did not run the transaction"))
    }
}

/// The result of reading one name. The status is `Ok(None)` if nothing is stored for the name.
pub struct StatusEntry {
    pub name: Name,
    pub status: Result<Option<NameStatus>>,
}

/// A name's record and how many runs it has, at the store's time `now`.
pub struct NameStatus {
    pub record: Record,
    pub now: Moment,
    pub running: usize,
    pub queued: usize,
}

impl NameStatus {
    /// `None` for a name that has neither a record nor a claim.
    fn of(record: Option<Record>, occupancy: &dyn Occupancy, now: Moment) -> Option<Self> {
        let running = occupancy.count(Claim::Slot);
        let queued = occupancy.count(Claim::SlotQueue) + occupancy.count(Claim::CallQueue);
        let mut record = record.or_else(|| (running + queued > 0).then(Record::default))?;
        record.follow_clock(now);
        record.end_dead_runs(occupancy);
        Some(Self { record, now, running, queued })
    }
}

/// The claims of a name as a reader found them, outside any transaction.
struct SeenClaims<F> {
    count: F,
    dead: Vec<RunId>,
}

impl<F: Fn(Claim) -> usize> Occupancy for SeenClaims<F> {
    fn count(&self, claim: Claim) -> usize {
        (self.count)(claim)
    }

    fn is_alive(&self, run: RunId) -> bool {
        !self.dead.contains(&run)
    }
}

/// The runs that a record lists as under way and that are not alive.
fn dead_runs(record: Option<&Record>, is_alive: impl Fn(RunId) -> bool) -> Vec<RunId> {
    record.iter().flat_map(|record| &record.runs.active).map(|run| run.run_id).filter(|&id| !is_alive(id)).collect()
}

/// The value of `--state`.
#[derive(Clone)]
pub enum Location {
    Directory(PathBuf),
    Redis(Box<RedisServer>),
}

impl Location {
    /// The error never quotes `text`, which may hold a password.
    pub fn parse(text: &OsStr) -> Result<Self> {
        let lossy = text.to_string_lossy();
        // A mistyped or quoted URL must not become a directory: it would not be shared, and would show the password.
        let start =
            lossy.trim_start_matches(|character: char| !character.is_alphanumeric() && !"./".contains(character));
        if lossy.contains("://") || ["redis:", "rediss:"].iter().any(|scheme| start.starts_with(scheme)) {
            return Ok(Self::Redis(Box::new(RedisServer::parse(lossy.trim())?)));
        }
        let ends_in_port = lossy.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        if ends_in_port && !lossy.contains('/') {
            bail!("it looks like a server's address; put redis:// before it, or ./ for a directory");
        }
        Ok(Self::Directory(text.into()))
    }

    pub fn in_home() -> Result<Self> {
        let directory = crate::platform::paths::state_directory().map(Self::Directory);
        directory.ok_or_else(|| anyhow!("cannot find a home directory for the state; give --state DIR"))
    }

    pub fn open(&self, name: &Name, lease: Lease, warn: Warn) -> Result<Box<dyn Store>> {
        Ok(match self {
            Self::Directory(directory) => Box::new(file::FileStore::open(directory, name, lease.slots, warn)?),
            Self::Redis(server) => Box::new(redis::RedisStore::new(server, name, lease, warn)),
        })
    }

    /// Touches nothing until it is used. `lease` is how long Redis keeps the lock of a holder that has gone silent.
    pub fn blobs(&self, name: &Name, kind: BlobKind, lease: Duration) -> Box<dyn Blobs> {
        match self {
            Self::Directory(directory) => Box::new(file::FileBlobs::new(directory, name, kind)),
            Self::Redis(server) => Box::new(redis::RedisBlobs::new(server, name, kind, lease)),
        }
    }

    /// Reads one name or all, in order, without holding up any run.
    pub async fn read_statuses(&self, only: Option<&Name>) -> Result<Vec<StatusEntry>> {
        let mut entries = match self {
            Self::Directory(directory) => file::read_statuses(directory, only)?,
            Self::Redis(server) => redis::read_statuses(server, only).await?,
        };
        entries.retain(|entry| !matches!(entry.status, Ok(None)));
        Ok(entries)
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Directory(directory) => f.write_str(&crate::text::printable(&directory.to_string_lossy())),
            Self::Redis(server) => server.fmt(f),
        }
    }
}

fn unreadable(place: impl std::fmt::Display, problem: &Unreadable) -> anyhow::Error {
    match problem {
        Unreadable::Newer(version) => {
            anyhow!(
                "{place} is in state format {version}, from a newer dobara; upgrade, or use another --name or --state"
            )
        }
        Unreadable::Garbage(why) => anyhow!("{place} is not valid state ({why})"),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// Runs itself again with a bare environment. Through the binary, it would write to the account's real state.
    #[test]
    fn with_no_home_variable_the_directory_is_that_of_a_login() {
        if std::env::var_os("HOME").is_some() {
            let mut again = std::process::Command::new(std::env::current_exe().unwrap());
            let output = again.arg("with_no_home_variable").env_clear().output().unwrap();
            return assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
        }
        let shell = std::process::Command::new("sh").args(["-c", "eval printf %s ~$(id -un)"]).output().unwrap();
        let home = String::from_utf8(shell.stdout).unwrap();
        assert_eq!(Location::in_home().unwrap().to_string(), format!("{home}/.local/state/dobara"));
    }
}
