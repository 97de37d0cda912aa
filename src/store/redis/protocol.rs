//! The keys of a name, and the requests and replies of `exchange.lua`.
//!
//! Every request is one call of the script, and every reply is a [`Snapshot`] of the name. The client runs a
//! transaction on its latest snapshot and sends a [`Commit`]: the new record, its claims, and what it assumed about
//! the record's revision, the time and the number of other claims. The script applies the commit only if those
//! assumptions still hold. Otherwise the client joins the queue of writers (the `turn-` keys) and tries again when
//! it is first, so that no client loses the race for ever.
//!
//! A claim is a member of a sorted set, whose score is the end of its lease. A queue has a second sorted set, which
//! keeps the order of arrival. A waiter blocks on a list of its own (the `bell:` keys), and whoever releases a claim
//! pushes to the list of the first waiter.
//!
//! Redis requires a script to declare every key that it touches. So each reply names the lists of the first two
//! waiters in each queue, and the next request declares them. If the script must wake a waiter whose list was not
//! declared, it says so, and the client pushes to that list in a further round trip.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use tokio::time::Instant;

use super::server::RedisConnection;
use crate::policy::guards::{Claim, Moment, RunId};
use crate::store::Name;

/// The script is sent whole each time. Calling it by digest would cost a round trip whenever the server forgot it.
const SCRIPT: &str = include_str!("exchange.lua");
const WAKE_SCRIPT: &str = "for _, list in ipairs(KEYS) do \
    if redis.call('LLEN', list) == 0 then redis.call('RPUSH', list, 1) end redis.call('PEXPIRE', list, ARGV[1]) end";
pub const PREFIX: &str = "dobara:v1:";
const KEYS: [&str; 10] = [
    "record",
    "slots",
    "probes",
    "slot-line",
    "call-line",
    "turn-line",
    "slot-order",
    "call-order",
    "turn-order",
    "runs",
];
/// The lease on a place in the queue of writers. A writer that dies there holds up the rest for this long.
const TURN_LEASE: Duration = Duration::from_secs(2);

/// A value for each kind of claim.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub struct ByClaim<T>(pub [T; 4]);

impl<T> std::ops::Index<Claim> for ByClaim<T> {
    type Output = T;

    fn index(&self, claim: Claim) -> &T {
        &self.0[claim as usize]
    }
}

impl<T> std::ops::IndexMut<Claim> for ByClaim<T> {
    fn index_mut(&mut self, claim: Claim) -> &mut T {
        &mut self.0[claim as usize]
    }
}

/// One process's identity for one name. The script gets these fields with every request.
#[derive(Serialize)]
pub struct RedisClient {
    /// The start of the name's keys.
    stem: String,
    me: String,
    turn_ms: u128,
    lease_ms: u128,
    /// The most claims that the server may have recorded for this client, counting requests that got no reply.
    pub claimed: ByClaim<usize>,
    /// The run that this client has marked as alive.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<RunId>,
    is_first_call: bool,
    /// The lists of the waiters that the next request is likely to wake.
    #[serde(skip)]
    next_wakeups: Vec<String>,
    /// The server's `maxmemory-policy`, if the first reply said that it may evict keys.
    #[serde(skip)]
    pub eviction_policy: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ScriptRequest<'a> {
    Read {},
    /// A read that first waits, for at most this long, until this client is first in the queue of writers.
    #[serde(rename = "read")]
    ReadInTurn(Duration),
    Renew {
        held: ByClaim<usize>,
        slots: u32,
    },
    Commit(&'a Commit),
}

/// A change, and all that it assumed.
#[derive(Serialize)]
pub struct Commit {
    pub revision: String,
    pub now_ms: u64,
    pub slack_ms: u128,
    /// The least and the most claims of other processes for which the change would be the same.
    pub bounds: ByClaim<(usize, usize)>,

    /// A commit that does not write only checks its assumptions, and so need not queue behind other writers.
    pub writes: bool,
    pub next_revision: String,
    /// Empty if the record is unchanged.
    #[serde(skip)]
    pub json: Vec<u8>,
    /// The stored record cannot be parsed, and is to be copied to the field `corrupt`.
    pub corrupt: bool,
    /// The new record has a pause or a period, which an eviction would lose.
    #[serde(skip)]
    pub must_last: bool,
    /// Zero keeps the record for ever.
    pub keep_s: u64,
    /// How many of the claims `held` after the commit were held before it. The rest are new.
    pub kept: ByClaim<usize>,
    pub held: ByClaim<usize>,
    /// The run that is marked as alive after the commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<RunId>,
}

/// The state of a name when the server replied.
pub struct Snapshot {
    pub revision: String,
    pub json: Option<Vec<u8>>,
    pub others: ByClaim<usize>,
    pub holds: ByClaim<bool>,
    /// The ids of the runs that are marked as alive.
    pub alive: Vec<String>,
    /// When the first of the name's leases ends, unless it is renewed.
    pub next_expiry: Instant,
    /// `None` unless this client is in the queue of writers.
    pub writers_ahead: Option<usize>,
    server_time: Moment,
    received: Instant,
}

impl Snapshot {
    /// The server's time in the reply, plus the time that has passed here since.
    pub fn now(&self) -> Moment {
        self.server_time.plus(self.received.elapsed())
    }
}

/// The start of a name's keys. The braces keep them together on a server that shards keys.
pub fn key_stem(name: &Name) -> String {
    format!("{PREFIX}{{{}}}:", name.escaped())
}

impl RedisClient {
    pub fn new(name: &Name, id: u64, lease: Duration) -> Self {
        Self {
            stem: key_stem(name),
            me: format!("{id:016x}"),
            turn_ms: TURN_LEASE.as_millis(),
            lease_ms: lease.as_millis(),
            claimed: ByClaim::default(),
            run: None,
            is_first_call: true,
            next_wakeups: Vec::new(),
            eviction_policy: None,
        }
    }

    /// The list on which this client is woken in the queue for a slot or a call.
    pub fn wakeup(&self) -> String {
        format!("{}bell:{}.1", self.stem, self.me)
    }

    /// Whether the request was granted, and the state that it left.
    pub async fn exchange(
        &mut self,
        connection: &mut RedisConnection,
        request: &ScriptRequest<'_>,
    ) -> Result<(bool, Snapshot)> {
        #[derive(Serialize)]
        struct ScriptArgument<'a> {
            #[serde(flatten)]
            client: &'a RedisClient,
            #[serde(flatten)]
            request: &'a ScriptRequest<'a>,
        }

        let json = if let ScriptRequest::Commit(commit) = request { commit.json.as_slice() } else { &[] };
        let (mut command, mut block) = (redis::pipe(), Duration::ZERO);
        if let ScriptRequest::ReadInTurn(at_most) = request {
            block = (TURN_LEASE / 4).min(*at_most);
            command.cmd("BLPOP").arg(format!("{}turn-bell:{}.1", self.stem, self.me)).arg(block.as_secs_f64()).ignore();
        }
        command.cmd("EVAL").arg(SCRIPT).arg(KEYS.len() + self.next_wakeups.len());
        command.arg(&KEYS.map(|key| format!("{}{key}", self.stem))).arg(&self.next_wakeups);
        command.arg(serde_json::to_string(&ScriptArgument { client: self, request })?).arg(json);

        let (
            granted,
            (seconds, micros),
            revision,
            json,
            others,
            holds,
            expiry_ms,
            writers_ahead,
            to_wake,
            next,
            policy,
            alive,
        ) = connection.call(&command, block).await?;
        let received = Instant::now();
        self.next_wakeups = next;
        if std::mem::take(&mut self.is_first_call) {
            self.eviction_policy = policy;
        }
        self.wake(connection, to_wake).await;
        let snapshot = Snapshot {
            revision,
            json,
            others: ByClaim(others),
            holds: ByClaim(holds),
            alive,
            next_expiry: received + Duration::from_millis(u64::min(expiry_ms, u32::MAX.into())),
            writers_ahead,
            server_time: Moment::from_micros(micros).plus(Duration::from_secs(seconds)),
            received,
        };
        Ok((granted, snapshot))
    }

    async fn wake(&self, connection: &mut RedisConnection, lists: Vec<String>) {
        if !lists.is_empty() {
            let mut command = redis::pipe();
            command.cmd("EVAL").arg(WAKE_SCRIPT).arg(lists.len()).arg(lists).arg(self.lease_ms.to_string());
            // A waiter that is not woken checks again by itself, within one lease.
            let _ = connection.call::<()>(&command, Duration::ZERO).await;
        }
    }
}
