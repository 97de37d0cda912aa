//! Chooses between the URL and its mirrors. They take turns, and each has its own `Retry-After`.

use std::time::{Duration, Instant};

/// Servers are numbered from 0, which is the typed URL.
pub struct ServerRotation {
    /// When each server will take another request, if it has asked for a wait.
    not_before: Vec<Option<Instant>>,
    next: usize,
    /// When `record` was last called. Waits are measured from here.
    recorded_at: Instant,
}

impl ServerRotation {
    pub fn new(mirrors: usize) -> Self {
        Self { not_before: vec![None; mirrors + 1], next: 0, recorded_at: Instant::now() }
    }

    /// The next server in turn that is ready, or else the one that will be ready first.
    pub fn choose(&mut self) -> usize {
        let (count, now) = (self.not_before.len(), Instant::now());
        let in_turn = (self.next..self.next + count).map(|turn| turn % count);
        let server = in_turn.min_by_key(|server| self.not_before[*server].filter(|until| *until > now)).unwrap_or(0);
        self.next = server + 1;
        server
    }

    /// Gives this server the next turn.
    pub fn prefer(&mut self, server: usize) {
        self.next = server;
    }

    /// Notes the wait that a server has just asked for, if any.
    pub fn record(&mut self, server: usize, retry_after: Option<Duration>) {
        self.recorded_at = Instant::now();
        let until = retry_after.and_then(|wait| self.recorded_at.checked_add(wait));
        self.not_before[server] = self.not_before[server].max(until);
    }

    /// How long until some server is ready, or until `only` is.
    pub fn wait(&self, only: Option<usize>) -> Option<Duration> {
        let until = only.map_or_else(|| self.not_before.iter().copied().min()?, |server| self.not_before[server])?;
        until.checked_duration_since(self.recorded_at)
    }
}
