//! What an attempt tells `--rate auto` about the server's limit.

use std::time::Duration;

use super::http::RATE_LIMITED;
use super::outcome::{Outcome, OutcomeKind};
use super::retry_after::Quota;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum RateReply {
    /// The server took the request, whatever it then answered.
    Accepted,
    /// A 429, or its equivalent.
    Limited,
    /// A 503, which is how nginx refuses by default, but can also be an outage.
    Unavailable,
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RateFeedback {
    pub reply: RateReply,
    /// The `Retry-After` of a refusal.
    pub wait: Option<Duration>,
    pub quota: Option<Quota>,
}

impl RateReply {
    /// A command has no status to show, so the catalogue's reading of its output stands for one.
    pub fn of(outcome: &Outcome) -> Self {
        match outcome.kind {
            _ if outcome.from_mirror => Self::Unknown,
            _ if outcome.transient == Some(RATE_LIMITED) => Self::Limited,
            OutcomeKind::Status(429) => Self::Limited,
            OutcomeKind::Status(503) => Self::Unavailable,
            OutcomeKind::Status(..500) | OutcomeKind::Exit(0) => Self::Accepted,
            _ => Self::Unknown,
        }
    }
}

impl RateFeedback {
    /// No wait that the server names is taken to be longer than `max_wait`.
    pub fn of(outcome: &Outcome, max_wait: Duration) -> Self {
        let quota = outcome.quota.filter(|_| !outcome.from_mirror);
        Self {
            reply: RateReply::of(outcome),
            wait: outcome.shared_wait.map(|wait| wait.min(max_wait)),
            quota: quota.map(|quota| Quota { reset: quota.reset.min(max_wait), ..quota }),
        }
    }
}

impl From<RateReply> for RateFeedback {
    fn from(reply: RateReply) -> Self {
        Self { reply, ..Self::default() }
    }
}
