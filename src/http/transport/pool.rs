//! Keeps idle connections and recent name lookups for the requests of a batch, or of one attempt.
//!
//! A pool belongs to one `Transport`, so its connections all have the same proxy rules and TLS identity.
//! A connection serves one request at a time, in HTTP/2 too. A slow reader can then pause its socket, and a timeout
//! can drop it, without touching another request.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use url::Url;

use super::connection::Connection;
use crate::http::address::is_same_origin;

/// Less than the usual servers allow, so that they seldom close first. It also soon frees a server that serves one
/// connection at a time.
const MAX_IDLE: Duration = Duration::from_secs(2);
/// The system's resolver does not tell how long an answer is valid.
const MAX_LOOKUP_AGE: Duration = Duration::from_secs(10);
const MAX_LOOKUPS: usize = 64;

#[derive(Clone)]
pub struct Pool(Arc<Mutex<State>>);

/// Both lists have their oldest entry first.
struct State {
    limit: usize,
    idle: VecDeque<Idle>,
    lookups: VecDeque<Lookup>,
    has_expiry_task: bool,
}

struct Idle {
    url: Url,
    connection: Connection,
    since: Instant,
}

struct Lookup {
    host: String,
    port: u16,
    addresses: Vec<SocketAddr>,
    made: Instant,
}

/// A connection whose reply is still being read. Dropping it keeps the connection out of the pool.
pub struct BusyConnection {
    pub pool: Pool,
    pub url: Url,
    pub connection: Connection,
}

impl Pool {
    /// Keeps at most `limit` idle connections.
    pub fn new(limit: usize) -> Self {
        let state = State { limit, idle: VecDeque::new(), lookups: VecDeque::new(), has_expiry_task: false };
        Self(Arc::new(Mutex::new(state)))
    }

    /// The connection to the origin of `url` that was used last, of those that are not known to be closed.
    /// If there is none, a full pool closes its oldest, because the caller will open another.
    pub fn take(&self, url: &Url) -> Option<Connection> {
        let State { idle, limit, .. } = &mut *self.state();
        let is_usable = |idle: &Idle| {
            is_same_origin(&idle.url, url) && idle.connection.is_ready() && idle.since.elapsed() < MAX_IDLE
        };
        let found = idle.iter().rposition(is_usable);
        if found.is_none() && idle.len() >= *limit {
            idle.pop_front();
        }
        idle.remove(found?).map(|idle| idle.connection)
    }

    pub fn addresses(&self, host: &str, port: u16) -> Option<Vec<SocketAddr>> {
        let state = self.state();
        let lookup = state.lookups.iter().find(|lookup| lookup.port == port && lookup.host == host)?;
        (lookup.made.elapsed() < MAX_LOOKUP_AGE).then(|| lookup.addresses.clone())
    }

    pub fn remember_addresses(&self, host: &str, port: u16, addresses: &[SocketAddr]) {
        let lookups = &mut self.state().lookups;
        lookups.retain(|lookup| lookup.port != port || lookup.host != host);
        if lookups.len() == MAX_LOOKUPS {
            lookups.pop_front();
        }
        lookups.push_back(Lookup { host: host.into(), port, addresses: addresses.into(), made: Instant::now() });
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Closes the connections that have been idle too long, and says when the next one will have been.
    fn close_expired(&self) -> Option<Instant> {
        let mut state = self.state();
        state.idle.retain(|idle| idle.since.elapsed() < MAX_IDLE);
        state.has_expiry_task = !state.idle.is_empty();
        state.idle.front().map(|oldest| oldest.since + MAX_IDLE)
    }
}

impl BusyConnection {
    /// Call it only when the whole reply has been read.
    pub fn release(self) {
        let mut state = self.pool.state();
        state.idle.push_back(Idle { url: self.url, connection: self.connection, since: Instant::now() });
        if state.idle.len() > state.limit {
            state.idle.pop_front();
        }
        if !std::mem::replace(&mut state.has_expiry_task, true) {
            tokio::spawn(expire(Arc::downgrade(&self.pool.0)));
        }
    }
}

async fn expire(state: Weak<Mutex<State>>) {
    let mut next = Some(Instant::now() + MAX_IDLE);
    while let Some(due) = next {
        tokio::time::sleep_until(due.into()).await;
        next = state.upgrade().and_then(|state| Pool(state).close_expired());
    }
}
