//! State on a Redis server. A transaction runs here, on a snapshot, and the server commits it only
//! if all that it assumed is still true. Claims are leases.

mod blobs;
mod draft;
mod lease;
mod protocol;
mod server;
mod status;

use std::cell::RefCell;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use async_trait::async_trait;
use tokio::sync::{Mutex, Notify, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout_at};

pub use self::blobs::RedisBlobs;
pub use self::lease::Lease;
use self::lease::SlotLease;
use self::protocol::{ByClaim, Commit, RedisClient, ScriptRequest, Snapshot};
use self::server::RedisConnection;
pub use self::server::RedisServer;
pub use self::status::read_statuses;
use super::{Change, Name, Store, Warn, unreadable};
use crate::policy::guards::{Claim, Record, Unreadable};

/// How long a transaction waits in the queue of writers before it gives up.
const CONTENTION_TIMEOUT: Duration = Duration::from_secs(30);
const RECONNECT_DELAY: Duration = Duration::from_millis(250);

/// What transactions share with the task that renews leases.
pub struct RedisSession {
    connection: RedisConnection,
    client: RedisClient,
    snapshot: Option<Snapshot>,
    held: ByClaim<usize>,
    slot_lease: watch::Sender<SlotLease>,
}

impl RedisSession {
    async fn exchange(&mut self, request: &ScriptRequest<'_>) -> Result<bool> {
        let (granted, snapshot) = self.client.exchange(&mut self.connection, request).await?;
        self.snapshot = Some(snapshot);
        Ok(granted)
    }

    async fn commit(&mut self, commit: &Commit, lease: Lease) -> Result<bool> {
        for claim in Claim::ALL {
            self.client.claimed[claim] = self.client.claimed[claim].max(commit.held[claim]);
        }
        let asked = Instant::now();
        if !self.exchange(&ScriptRequest::Commit(commit)).await? {
            return Ok(false);
        }
        (self.held, self.client.claimed) = (commit.held, commit.held);
        self.client.run = commit.run;
        if commit.held[Claim::Slot] == 0 {
            self.slot_lease.send_replace(SlotLease::NoSlot);
        } else if commit.kept[Claim::Slot] == 0 {
            self.slot_lease.send_replace(SlotLease::Until(asked + lease.safe_duration()));
        }
        Ok(true)
    }

    /// Stops renewing this process's places in queues, so that they expire and hold up no one.
    fn leave_queues(&mut self) {
        (self.held[Claim::SlotQueue], self.held[Claim::CallQueue]) = (0, 0);
    }

    fn has_leases(&self) -> bool {
        self.held != ByClaim::default() || self.client.run.is_some()
    }

    fn is_in_queue(&self) -> bool {
        self.held[Claim::SlotQueue] + self.held[Claim::CallQueue] > 0
    }
}

pub struct RedisStore {
    server: RedisServer,
    name: Name,
    lease: Lease,
    session: Arc<Mutex<RedisSession>>,
    slot_lease: watch::Receiver<SlotLease>,
    wakeup: Arc<Notify>,
    /// Dropping a set ends its task.
    renewer: RefCell<JoinSet<()>>,
    listener: RefCell<JoinSet<()>>,
    warn: Warn,
}

/// How one try at a transaction went.
enum CommitOutcome {
    Committed,
    /// The snapshot was out of date, and has been replaced.
    Stale,
}

fn random() -> u64 {
    RandomState::new().hash_one(())
}

fn place(name: &Name, server: &RedisServer) -> String {
    format!("the record of {name} in {server}")
}

impl RedisStore {
    pub fn new(server: &RedisServer, name: &Name, lease: Lease, warn: Warn) -> Self {
        let (sender, slot_lease) = watch::channel(SlotLease::NoSlot);
        let session = RedisSession {
            connection: RedisConnection::to(server),
            client: RedisClient::new(name, random(), lease.length),
            snapshot: None,
            held: ByClaim::default(),
            slot_lease: sender,
        };
        Self {
            server: server.clone(),
            name: name.clone(),
            lease,
            session: Arc::new(Mutex::new(session)),
            slot_lease,
            wakeup: Arc::default(),
            renewer: RefCell::default(),
            listener: RefCell::default(),
            warn,
        }
    }

    /// Starts from the latest snapshot however old it is, which as a rule saves a round trip.
    async fn try_commit(
        &self,
        session: &mut RedisSession,
        is_fresh: bool,
        change: Change<'_>,
    ) -> Result<CommitOutcome> {
        let Some(snapshot) = &session.snapshot else {
            return session.exchange(&ScriptRequest::Read {}).await.map(|_| CommitOutcome::Stale);
        };
        if is_fresh && snapshot.writers_ahead > Some(0) {
            // This blocks the session, so it must end in time for the next renewal.
            let request = ScriptRequest::ReadInTurn(self.lease.renewal_interval());
            return session.exchange(&request).await.map(|_| CommitOutcome::Stale);
        }
        let stored = snapshot.json.as_deref().map_or_else(|| Ok(Record::default()), Record::parse);
        let problem = stored.as_ref().err().map(|problem| unreadable(place(&self.name, &self.server), problem));
        if let (Err(Unreadable::Newer(_)), Some(problem)) = (&stored, &problem) {
            session.snapshot = None;
            bail!("{problem}");
        }
        let revision = format!("{:016x}", random());
        let commit = draft::draft(snapshot, stored.as_ref().ok(), session.held, &session.client, revision, change)?;
        // A fresh snapshot needs no check, but a place in the queue of writers must still be released.
        let needs_server = commit.writes || !is_fresh || snapshot.writers_ahead.is_some();
        if needs_server && !session.commit(&commit, self.lease).await? {
            return Ok(CommitOutcome::Stale);
        }
        if let Some(problem) = problem {
            (self.warn)(format!("{problem}; moved it to the field `corrupt` and started afresh"));
        }
        if let Some(policy) =
            session.client.eviction_policy.take_if(|_| commit.must_last || commit.held[Claim::Slot] > 0)
        {
            (self.warn)(format!(
                "{} may evict a lock, a pause or a period when its memory is full; change its maxmemory-policy from {policy} to noeviction",
                self.server
            ));
        }
        self.update_tasks(session);
        Ok(CommitOutcome::Committed)
    }

    fn update_tasks(&self, session: &RedisSession) {
        let mut renewer = self.renewer.borrow_mut();
        if renewer.is_empty() && session.has_leases() {
            renewer.spawn(lease::keep_renewing(Arc::clone(&self.session), self.lease));
        }
        if !session.is_in_queue() {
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
            let mut session = self.session.lock().await;
            match self.try_commit(&mut session, is_fresh, change).await {
                Ok(CommitOutcome::Committed) => return Ok(()),
                Ok(CommitOutcome::Stale) if began.elapsed() < CONTENTION_TIMEOUT => is_fresh = true,
                Ok(CommitOutcome::Stale) => {
                    session.leave_queues();
                    bail!("cannot update {}: too many processes are changing it", place(&self.name, &self.server))
                }
                // A waiter keeps trying through a restart for as long as its place would last.
                Err(_) if session.is_in_queue() && began.elapsed() < self.lease.length => {
                    drop(session);
                    sleep(RECONNECT_DELAY).await;
                    is_fresh = false;
                }
                Err(error) => {
                    session.leave_queues();
                    return Err(error);
                }
            }
        }
    }

    async fn wait_in(&self, _: Claim) {
        let mut session = self.session.lock().await;
        if self.listener.borrow().is_empty() {
            let listening =
                listen(RedisConnection::to(&self.server), session.client.wakeup(), Arc::clone(&self.wakeup));
            self.listener.borrow_mut().spawn(listening);
        }
        // A holder that dies wakes no one, so the wait ends with its lease. The snapshot will be stale by then.
        let expiry = session.snapshot.take().map_or_else(Instant::now, |snapshot| snapshot.next_expiry);
        drop(session);
        let _ = timeout_at(expiry, self.wakeup.notified()).await;
    }

    async fn lost(&self) -> anyhow::Error {
        let cause = lease::until_lost(self.slot_lease.clone()).await;
        anyhow!("lost the lease: the slot of {} in {} {cause}", self.name, self.server)
    }
}

/// Waits for pushes to this process's wake-up list. That blocks a connection, so it has its own.
async fn listen(mut connection: RedisConnection, key: String, wakeup: Arc<Notify>) {
    const BLOCK: Duration = Duration::from_secs(30);
    let mut command = redis::pipe();
    command.cmd("BLPOP").arg(key).arg(BLOCK.as_secs());
    loop {
        match connection.call::<Option<(String, String)>>(&command, BLOCK).await {
            Ok(None) => continue,
            Ok(Some(_)) => {}
            Err(_) => sleep(RECONNECT_DELAY).await,
        }
        wakeup.notify_one();
    }
}
