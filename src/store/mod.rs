//! Where shared state lives. A store keeps a record and seats for each name, and knows no policy.

mod file;
mod name;
mod redis;

#[cfg(test)]
mod contract;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, anyhow, bail};
use async_trait::async_trait;

pub use self::name::Name;
pub use self::redis::Lease;
use self::redis::Server;
use crate::policy::guards::{Crowd, Moment, Record, Seat, Unreadable};

/// Takes word of trouble that the store has got past by itself.
pub type Warn = Rc<dyn Fn(String)>;

/// The body of a transaction. It may be run more than once; only its last run counts.
pub type Change<'a> = &'a mut dyn FnMut(&mut Record, &mut dyn Seats, Moment);

/// The seats of a name, within a transaction. What is taken or given counts from its end.
pub trait Seats: Crowd {
    /// Takes one more such seat. A caller that stands in a line already keeps its place.
    fn take(&mut self, seat: Seat);

    /// Gives up one such seat, if any is held.
    fn give(&mut self, seat: Seat);

    fn give_all(&mut self);
}

/// One process's view of one name. Any of these futures may be dropped at any moment.
#[async_trait(?Send)]
pub trait Store {
    /// Applies `change` to the record and the seats as one atomic step, on the store's clock.
    async fn update(&self, change: Change<'_>) -> Result<()>;

    /// Sleeps until a seat that held up the last transaction of a caller in `line` may have come free.
    async fn wait_in(&self, line: Seat);

    /// Resolves only when this process can no longer be sure of its slot, and says why.
    async fn lost(&self) -> anyhow::Error;
}

impl dyn Store + '_ {
    /// [`Store::update`], for a change that has a result.
    pub async fn transact<T>(&self, mut change: impl FnMut(&mut Record, &mut dyn Seats, Moment) -> T) -> Result<T> {
        let mut result = None;
        self.update(&mut |record, seats, now| result = Some(change(record, seats, now))).await?;
        result.ok_or_else(|| anyhow!("the store did not run the transaction"))
    }
}

/// One name as an onlooker sees it.
pub struct Survey {
    pub name: Name,
    pub record: Record,
    pub now: Moment,
    pub running: usize,
    pub queued: usize,
}

impl Survey {
    /// `None` for a name that has neither a record nor anyone seated.
    fn of(name: Name, record: Option<Record>, crowd: &dyn Crowd, now: Moment) -> Option<Self> {
        let running = crowd.count(Seat::Slot);
        let queued = crowd.count(Seat::SlotLine) + crowd.count(Seat::CallLine);
        let mut record = record.or_else(|| (running + queued > 0).then(Record::default))?;
        record.follow_clock(now);
        Some(Self { name, record, now, running, queued })
    }
}

/// The value of `--state`.
#[derive(Clone)]
pub enum Location {
    Directory(PathBuf),
    Redis(Box<Server>),
}

impl Location {
    /// The error never quotes `text`, which may hold a password.
    pub fn parse(text: &OsStr) -> Result<Self> {
        let lossy = text.to_string_lossy();
        // A mistyped or quoted URL must not become a directory, with no fleet behind it and a password in its name.
        let start =
            lossy.trim_start_matches(|character: char| !character.is_alphanumeric() && !"./".contains(character));
        if lossy.contains("://") || ["redis:", "rediss:"].iter().any(|scheme| start.starts_with(scheme)) {
            return Ok(Self::Redis(Box::new(Server::parse(lossy.trim())?)));
        }
        let ends_in_port = lossy.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        if ends_in_port && !lossy.contains('/') {
            bail!("it looks like a server's address; put redis:// before it, or ./ for a directory");
        }
        Ok(Self::Directory(text.into()))
    }

    /// `~/.local/state/dobara`. Without `HOME`, the user database says where `~` is.
    pub fn in_home() -> Result<Self> {
        let home = std::env::home_dir().filter(|home| home.is_absolute());
        let home = home.ok_or_else(|| anyhow!("cannot find a home directory for the state; give --state DIR"))?;
        Ok(Self::Directory(home.join(".local/state/dobara")))
    }

    pub fn open(&self, name: &Name, lease: Lease, warn: Warn) -> Result<Box<dyn Store>> {
        Ok(match self {
            Self::Directory(directory) => Box::new(file::FileStore::open(directory, name, warn)?),
            Self::Redis(server) => Box::new(redis::RedisStore::new(server, name, lease, warn)),
        })
    }

    /// Reads one name or all, in order, without holding up any run.
    pub async fn survey(&self, only: Option<&Name>, warn: &Warn) -> Result<Vec<Survey>> {
        let names: Vec<Name> = match (only, self) {
            (Some(name), _) => vec![name.clone()],
            (None, Self::Directory(directory)) => file::names(directory)?.into_iter().collect(),
            (None, Self::Redis(server)) => redis::names(server).await?.into_iter().collect(),
        };
        let found = match self {
            Self::Directory(directory) => names.into_iter().map(|name| file::survey(directory, name)).collect(),
            Self::Redis(server) => redis::survey(server, names).await?,
        };
        let mut surveys = Vec::new();
        for survey in found {
            match survey {
                Ok(survey) => surveys.extend(survey),
                // One bad record must not hide every other name from a monitor.
                Err(error) if only.is_none() => warn(format!("{error:#}")),
                Err(error) => return Err(error),
            }
        }
        Ok(surveys)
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

#[cfg(test)]
mod tests {
    use nix::unistd::{Uid, User};

    use super::*;

    /// Runs itself again with a bare environment. Through the binary, it would write to the account's real state.
    #[test]
    fn with_no_home_variable_the_directory_is_that_of_a_login() {
        if std::env::var_os("HOME").is_some() {
            let mut again = std::process::Command::new(std::env::current_exe().unwrap());
            let output = again.arg("with_no_home_variable").env_clear().output().unwrap();
            return assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
        }
        let home = User::from_uid(Uid::current()).unwrap().unwrap().dir;
        assert_eq!(Location::in_home().unwrap().to_string(), format!("{}/.local/state/dobara", home.display()));
    }
}
