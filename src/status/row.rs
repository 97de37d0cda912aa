//! What `status` shows of one name. The fields are also its JSON.

use serde::Serialize;

use crate::policy::guards::{ActiveRun, EndedRun, Moment};
use crate::store::{Name, NameStatus};

pub const PAUSED: &str = "paused";
const UNREADABLE: &str = "unreadable";

/// One name's line in the output of `status`.
#[derive(Default, Serialize)]
pub struct StatusRow {
    pub name: String,
    pub breaker: &'static str,
    /// The counts are `None` for a name that cannot be read.
    pub failures: Option<u32>,
    /// When the cooldown or the pause ends.
    pub retry_at: Option<Moment>,
    pub running: Option<usize>,
    pub queued: Option<usize>,
    pub rejected: Option<u64>,
    pub last_success: Option<Moment>,
    /// When a server's `Retry-After` ends.
    pub held_until: Option<Moment>,
    /// The attempts a second that `--rate auto` allows.
    pub auto_rate: Option<f64>,
    pub last_run: Option<EndedRun>,
    /// Runs in a row that did not succeed.
    pub failed_runs: Option<u64>,
    pub last_rejected: Option<Moment>,
    pub last_skipped: Option<Moment>,
    /// The runs that are under way, oldest first.
    pub holders: Vec<ActiveRun>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip)]
    pub now: Moment,
}

impl StatusRow {
    pub fn new(name: &Name, NameStatus { record, now, running, queued }: NameStatus) -> Self {
        let (breaker, until) = match record.paused_until.filter(|until| *until > now) {
            Some(until) => (PAUSED, Some(until)),
            None => (record.breaker.state_at(now).as_str(), record.breaker.retry_at),
        };
        Self {
            name: name.as_str().to_owned(),
            breaker,
            failures: Some(record.breaker.failures),
            retry_at: until.filter(|until| *until > now && *until != Moment::NEVER),
            running: Some(running),
            queued: Some(queued),
            rejected: Some(record.rejected),
            last_success: record.last_success,
            held_until: record.held_until.filter(|until| *until > now),
            auto_rate: record.auto_rate(now).map(|rate| (rate * 1e4).round() / 1e4),
            last_run: record.runs.ended.into_iter().next(),
            failed_runs: Some(record.runs.failed),
            last_rejected: record.runs.last_rejected,
            last_skipped: record.runs.last_skipped,
            holders: record.runs.active,
            error: None,
            now,
        }
    }

    pub fn unreadable(name: &Name, error: String) -> Self {
        Self { name: name.as_str().to_owned(), breaker: UNREADABLE, error: Some(error), ..Self::default() }
    }
}
