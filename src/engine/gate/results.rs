//! Telling the guards how attempts went.

use std::time::Duration;

use tokio::time::Instant;

use super::GuardedRun;
use crate::policy::Health;
use crate::policy::guards::{
    BreakerToken, CallKind, CallResult, Claim, Claims, Guards, Moment, Record, Rejection, Transition,
};

/// Given to each attempt that the guards allow, and returned with the result of that attempt.
#[derive(Default)]
pub struct Ticket {
    /// `None` if the breaker does not count this attempt.
    pub(super) token: Option<BreakerToken>,
    /// A hedge takes a slot beside the run's.
    pub(super) has_own_slot: bool,
}

pub struct CallReport {
    pub health: Health,
    pub duration: Duration,
    /// Already capped at `--max-retry-after`.
    pub retry_after: Option<Duration>,
    /// The wait before the retry that the engine means to make, if any.
    pub next_wait: Option<Duration>,
}

/// Results that go with the next transaction. A run's last one thus costs no round trip of its own.
#[derive(Clone, Default)]
pub struct Unrecorded {
    pub calls: Vec<CallResult>,
    spare_slots: usize,
    hold_until: Option<Instant>,
}

impl Unrecorded {
    pub fn apply(&self, guards: &Guards, record: &mut Record, claims: &mut dyn Claims, now: Moment) -> Vec<Transition> {
        if let Some(left) = self.hold_until.and_then(|until| until.checked_duration_since(Instant::now())) {
            record.hold_off(left, now);
        }
        (0..self.spare_slots).for_each(|_| claims.release(Claim::Slot));
        self.calls.iter().filter_map(|&result| guards.end_call(record, result, claims, now)).collect()
    }
}

impl GuardedRun<'_> {
    pub(super) async fn record(&self, ticket: Ticket, report: CallReport) -> Option<Rejection> {
        self.run_call.set(self.run_call.get().map(|(token, _)| (token, report.duration)));
        {
            let mut unrecorded = self.unrecorded.borrow_mut();
            let (health, took) = (report.health, report.duration);
            unrecorded.calls.extend(ticket.token.map(|token| CallResult { token, health, took }));
            unrecorded.spare_slots += usize::from(ticket.has_own_slot);
            unrecorded.hold_until = unrecorded.hold_until.max(report.retry_after.map(|asked| Instant::now() + asked));
        }
        // With no retry to follow, `leave` is next.
        report.next_wait?;
        let (guards, call) = (&self.config.guards, self.call(CallKind::Retry));
        self.write(|record, claims, now| guards.refuses_retry(record, call, claims, now)).await?
    }
}
