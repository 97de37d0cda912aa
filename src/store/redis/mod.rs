//! State on a Redis server. A transaction runs here, on a snapshot, and the server commits it only
//! if all that it assumed is still true. Seats are leases.

mod draft;
mod lease;
mod protocol;
mod server;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use async_trait::async_trait;
use tokio::sync::{Mutex, Notify, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout_at};

pub use self::lease::Lease;
use self::lease::Tenure;
use self::protocol::{BySeat, Caller, Commit, PREFIX, Request, Snapshot};
use self::server::Connection;
pub use self::server::Server;
use super::{Change, Name, Store, Survey, Warn, unreadable};
use crate::policy::guards::{Record, Seat, Unreadable};

/// How long a transaction waits for its turn before it gives up.
const CONTENTION_TIMEOUT: Duration = Duration::from_secs(30);
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);

/// What transactions share with the task that renews leases.
pub struct Link {
    connection: Connection,
    caller: Caller,
    snapshot: Option<Snapshot>,
    held: BySeat<usize>,
    tenure: watch::Sender<Tenure>,
}

impl Link {
    async fn exchange(&mut self, request: &Request<'_>) -> Result<bool> {
        let (granted, snapshot) = self.caller.exchange(&mut self.connection, request).await?;
        self.snapshot = Some(snapshot);
        Ok(granted)
    }

    async fn commit(&mut self, commit: &Commit, lease: Lease) -> Result<bool> {
        for seat in Seat::ALL {
            self.caller.claimed[seat] = self.caller.claimed[seat].max(commit.held[seat]);
        }
        let asked = Instant::now();
        if !self.exchange(&Request::Commit(commit)).await? {
            return Ok(false);
        }
        (self.held, self.caller.claimed) = (commit.held, commit.held);
        if commit.held[Seat::Slot] == 0 {
            self.tenure.send_replace(Tenure::NoSlot);
        } else if commit.kept[Seat::Slot] == 0 {
            self.tenure.send_replace(Tenure::Until(asked + lease.safe_span()));
        }
        Ok(true)
    }

    /// The caller will not wait on, so its places must lapse rather than hold up a line.
    fn abandon_places(&mut self) {
        (self.held[Seat::SlotLine], self.held[Seat::CallLine]) = (0, 0);
    }

    fn is_in_line(&self) -> bool {
        self.held[Seat::SlotLine] + self.held[Seat::CallLine] > 0
    }
}

pub struct RedisStore {
    server: Server,
    name: Name,
    lease: Lease,
    link: Arc<Mutex<Link>>,
    tenure: watch::Receiver<Tenure>,
    bell: Arc<Notify>,
    /// Dropping a set ends its task.
    renewer: RefCell<JoinSet<()>>,
    listener: RefCell<JoinSet<()>>,
    warn: Warn,
}

/// How one try at a transaction went.
enum Round {
    Done,
    /// The snapshot was old, and has been replaced.
    Again,
}

fn random() -> u64 {
    RandomState::new().hash_one(())
}

fn place(name: &Name, server: &Server) -> String {
    format!("the record of {name} in {server}")
}

impl RedisStore {
    pub fn new(server: &Server, name: &Name, lease: Lease, warn: Warn) -> Self {
        let (sender, tenure) = watch::channel(Tenure::NoSlot);
        let link = Link {
            connection: Connection::to(server),
            caller: Caller::new(name, random(), lease.length),
            snapshot: None,
            held: BySeat::default(),
            tenure: sender,
        };
        Self {
            server: server.clone(),
            name: name.clone(),
            lease,
            link: Arc::new(Mutex::new(link)),
            tenure,
            bell: Arc::default(),
            renewer: RefCell::default(),
            listener: RefCell::default(),
            warn,
        }
    }

    /// Starts from the latest snapshot however old it is, which as a rule saves a round trip.
    async fn round(&self, link: &mut Link, is_fresh: bool, change: Change<'_>) -> Result<Round> {
        let Some(snapshot) = &link.snapshot else {
            return link.exchange(&Request::Read {}).await.map(|_| Round::Again);
        };
        if is_fresh && snapshot.writers_ahead > Some(0) {
            // No longer than the task that renews leases can spare the link.
            return link.exchange(&Request::ReadInTurn(self.lease.renewal_interval())).await.map(|_| Round::Again);
        }
        let stored = snapshot.json.as_deref().map_or_else(|| Ok(Record::default()), Record::parse);
        let problem = stored.as_ref().err().map(|problem| unreadable(place(&self.name, &self.server), problem));
        if let (Err(Unreadable::Newer(_)), Some(problem)) = (&stored, &problem) {
            link.snapshot = None;
            bail!("{problem}");
        }
        let revision = format!("{:016x}", random());
        let commit = draft::draft(snapshot, stored.as_ref().ok(), link.held, link.caller.claimed, revision, change)?;
        // A fresh snapshot needs no check, but a turn must be passed on even if it is not used.
        let needs_server = commit.writes || !is_fresh || snapshot.writers_ahead.is_some();
        if needs_server && !link.commit(&commit, self.lease).await? {
            return Ok(Round::Again);
        }
        if let Some(problem) = problem {
            (self.warn)(format!("{problem}; moved it to the field `corrupt` and started afresh"));
        }
        self.tend_tasks(link);
        Ok(Round::Done)
    }

    fn tend_tasks(&self, link: &Link) {
        let mut renewer = self.renewer.borrow_mut();
        if renewer.is_empty() && link.held != BySeat::default() {
            renewer.spawn(lease::keep_renewing(Arc::clone(&self.link), self.lease));
        }
        if !link.is_in_line() {
            self.listener.take();
        }
    }
}

#[async_trait(?Send)]
impl Store for RedisStore {
    async fn update(&self, change: Change<'_>) -> Result<()> {
        let began = Instant::now();
        let mut is_fresh = false;
        loop {
            let mut link = self.link.lock().await;
            match self.round(&mut link, is_fresh, change).await {
                Ok(Round::Done) => return Ok(()),
                Ok(Round::Again) if began.elapsed() < CONTENTION_TIMEOUT => is_fresh = true,
                Ok(Round::Again) => {
                    link.abandon_places();
                    bail!("cannot update {}: too many processes are changing it", place(&self.name, &self.server))
                }
                // A waiter sits out a restart for as long as its place would last.
                Err(_) if link.is_in_line() && began.elapsed() < self.lease.length => {
                    drop(link);
                    sleep(RECONNECT_PAUSE).await;
                    is_fresh = false;
                }
                Err(error) => {
                    link.abandon_places();
                    return Err(error);
                }
            }
        }
    }

    async fn wait_in(&self, _: Seat) {
        let mut link = self.link.lock().await;
        if self.listener.borrow().is_empty() {
            let listening = listen(Connection::to(&self.server), link.caller.bell(), Arc::clone(&self.bell));
            self.listener.borrow_mut().spawn(listening);
        }
        // A holder that dies rings no bell. The snapshot is taken because, after a wait, it would only mislead.
        let lapse = link.snapshot.take().map_or_else(Instant::now, |snapshot| snapshot.next_lapse);
        drop(link);
        let _ = timeout_at(lapse, self.bell.notified()).await;
    }

    async fn lost(&self) -> anyhow::Error {
        let cause = lease::end_of(self.tenure.clone()).await;
        anyhow!("lost the lease: the slot of {} in {} {cause}", self.name, self.server)
    }
}

/// Passes on each ring of this process's bell. It blocks a connection, so it has its own.
async fn listen(mut connection: Connection, key: String, bell: Arc<Notify>) {
    const BLOCK: Duration = Duration::from_secs(30);
    let mut command = redis::pipe();
    command.cmd("BLPOP").arg(key).arg(BLOCK.as_secs());
    loop {
        match connection.call::<Option<(String, String)>>(&command, BLOCK).await {
            Ok(None) => continue,
            Ok(Some(_)) => {}
            Err(_) => sleep(RECONNECT_PAUSE).await,
        }
        bell.notify_one();
    }
}

pub async fn names(server: &Server) -> Result<BTreeSet<Name>> {
    let (mut connection, mut names, mut cursor) = (Connection::to(server), BTreeSet::new(), 0u64);
    let name = |key: &Vec<u8>| {
        let tagged = str::from_utf8(key).ok()?.strip_prefix(PREFIX)?.strip_prefix('{')?;
        Name::from_escaped(tagged.split_once('}')?.0)
    };
    loop {
        let mut command = redis::pipe();
        command.cmd("SCAN").arg(cursor).arg("MATCH").arg(format!("{PREFIX}*")).arg("COUNT").arg(1000);
        let (next, keys): (u64, Vec<Vec<u8>>) = connection.call(&command, Duration::ZERO).await?;
        names.extend(keys.iter().filter_map(name));
        if next == 0 {
            return Ok(names);
        }
        cursor = next;
    }
}

/// The outer error is the server's, and an inner one a record's.
pub async fn survey(server: &Server, names: Vec<Name>) -> Result<Vec<Result<Option<Survey>>>> {
    let (mut connection, mut surveys) = (Connection::to(server), Vec::new());
    for name in names {
        let onlooker = Caller::new(&name, random(), Lease::default().length);
        let (_, snapshot) = onlooker.exchange(&mut connection, &Request::Read {}).await?;
        surveys.push(match snapshot.json.as_deref().map(Record::parse).transpose() {
            Ok(record) => Ok(Survey::of(name, record, &|seat| snapshot.rivals[seat], snapshot.now())),
            Err(problem) => Err(unreadable(place(&name, server), &problem)),
        });
    }
    Ok(surveys)
}
