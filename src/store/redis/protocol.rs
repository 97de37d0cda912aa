//! The keys of a name, and what is said to and heard from `exchange.lua`.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use tokio::time::Instant;

use super::server::Connection;
use crate::policy::guards::{Moment, Seat};
use crate::store::Name;

/// Sent whole each time: asking by digest would cost a round trip whenever the server had forgotten it.
const SCRIPT: &str = include_str!("exchange.lua");
pub const PREFIX: &str = "dobara:v1:";
const KEYS: [&str; 9] =
    ["record", "slots", "probes", "slot-line", "call-line", "turn-line", "slot-order", "call-order", "turn-order"];
/// The lease on a place among the writers: as long as those that die there can hold up the rest.
const TURN_LEASE: Duration = Duration::from_secs(2);

/// A value for each kind of seat.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub struct BySeat<T>(pub [T; 4]);

impl<T> std::ops::Index<Seat> for BySeat<T> {
    type Output = T;

    fn index(&self, seat: Seat) -> &T {
        &self.0[seat as usize]
    }
}

impl<T> std::ops::IndexMut<Seat> for BySeat<T> {
    fn index_mut(&mut self, seat: Seat) -> &mut T {
        &mut self.0[seat as usize]
    }
}

/// One process under one name.
#[derive(Serialize)]
pub struct Caller {
    /// The start of the name's keys.
    stem: String,
    me: String,
    turn_ms: u128,
    lease_ms: u128,
    /// The most seats that the server may have down to this caller, counting requests that got no reply.
    pub claimed: BySeat<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Request<'a> {
    Read {},
    /// A read that first waits, for so long at most, until this caller is the first of the writers.
    #[serde(rename = "read")]
    ReadInTurn(Duration),
    Renew {
        held: BySeat<usize>,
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
    /// The least and the most rivals for which the change would be the same.
    pub bounds: BySeat<(usize, usize)>,

    /// Otherwise the commit only checks its assumptions, and needs no turn.
    pub writes: bool,
    pub next_revision: String,
    /// Empty if the record is unchanged.
    #[serde(skip)]
    pub json: Vec<u8>,
    /// The stored record is garbage, to be kept aside.
    pub corrupt: bool,
    /// Zero keeps the record for ever.
    pub keep_s: u64,
    /// Of the seats `held` afterwards, so many are `kept` from before and the rest are new.
    pub kept: BySeat<usize>,
    pub held: BySeat<usize>,
}

/// A name as the server had it when it replied.
pub struct Snapshot {
    pub revision: String,
    pub json: Option<Vec<u8>>,
    pub rivals: BySeat<usize>,
    pub seated: BySeat<bool>,
    /// When the first of the name's leases ends, unless it is renewed.
    pub next_lapse: Instant,
    /// `None` unless this caller is in the line of writers.
    pub writers_ahead: Option<usize>,
    server_time: Moment,
    received: Instant,
}

impl Snapshot {
    /// The server's clock, carried forward by ours.
    pub fn now(&self) -> Moment {
        self.server_time.plus(self.received.elapsed())
    }
}

impl Caller {
    pub fn new(name: &Name, id: u64, lease: Duration) -> Self {
        // The braces keep a name's keys together on a server that shards them.
        let stem = format!("{PREFIX}{{{}}}:", name.escaped());
        Self {
            stem,
            me: format!("{id:016x}"),
            turn_ms: TURN_LEASE.as_millis(),
            lease_ms: lease.as_millis(),
            claimed: BySeat::default(),
        }
    }

    /// The list on which this caller is woken in the line for a slot or a call.
    pub fn bell(&self) -> String {
        format!("{}bell:{}.1", self.stem, self.me)
    }

    /// Whether the request was granted, and the state that it left.
    pub async fn exchange(&self, connection: &mut Connection, request: &Request<'_>) -> Result<(bool, Snapshot)> {
        #[derive(Serialize)]
        struct Ask<'a> {
            #[serde(flatten)]
            caller: &'a Caller,
            #[serde(flatten)]
            request: &'a Request<'a>,
        }

        let json = if let Request::Commit(commit) = request { commit.json.as_slice() } else { &[] };
        let (mut command, mut block) = (redis::pipe(), Duration::ZERO);
        if let Request::ReadInTurn(at_most) = request {
            block = (TURN_LEASE / 4).min(*at_most);
            command.cmd("BLPOP").arg(format!("{}turn-bell:{}.1", self.stem, self.me)).arg(block.as_secs_f64()).ignore();
        }
        command.cmd("EVAL").arg(SCRIPT).arg(KEYS.len()).arg(&KEYS.map(|key| format!("{}{key}", self.stem)));
        command.arg(serde_json::to_string(&Ask { caller: self, request })?).arg(json);

        let (granted, seconds, micros, revision, json, rivals, seated, lapse_ms, writers_ahead) =
            connection.call(&command, block).await?;
        let received = Instant::now();
        let snapshot = Snapshot {
            revision,
            json,
            rivals: BySeat(rivals),
            seated: BySeat(seated),
            next_lapse: received + Duration::from_millis(u64::min(lapse_ms, u32::MAX.into())),
            writers_ahead,
            server_time: Moment::from_micros(micros).plus(Duration::from_secs(seconds)),
            received,
        };
        Ok((granted, snapshot))
    }
}
