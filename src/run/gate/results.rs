//! Telling the guards how attempts went.

use std::time::Duration;

use tokio::time::Instant;

use super::GuardedRun;
use crate::policy::Health;
use crate::policy::guards::{
    BreakerToken, CallKind, CallResult, Claim, Claims, Guards, Moment, Permit, Record, Rejection, Transition,
};
use crate::policy::rate_feedback::RateFeedback;

/// Given to each attempt that the guards allow, and returned with the result of that attempt.
#[derive(Default)]
pub struct Admission {
    /// `None` if the breaker does not count this attempt.
    pub(super) token: Option<BreakerToken>,
    /// A hedge takes a slot beside the run's.
    pub(super) has_own_slot: bool,
    /// What is left of a stored `Retry-After`, during which the attempt must go to a mirror.
    pub server_wait: Option<Duration>,
    /// `None` unless `--rate auto` paced this attempt.
    pub permit: Option<Permit>,
}

/// What the engine tells the gate about a finished attempt.
pub struct CallReport {
    pub health: Health,
    pub duration: Duration,
    /// Already capped at `--max-retry-after`.
    pub retry_after: Option<Duration>,
    pub rate_feedback: RateFeedback,
    /// The wait before the retry that the engine means to make, if any.
    pub next_wait: Option<Duration>,
}

/// Results that the next transaction will record. A run's last result thus needs no round trip of its own.
#[derive(Clone, Default)]
pub struct PendingResults {
    pub calls: Vec<CallResult>,
    rate_feedback: Vec<(Permit, RateFeedback)>,
    spare_slots: usize,
    hold_until: Option<Instant>,
}

impl PendingResults {
    pub fn apply(&self, guards: &Guards, record: &mut Record, claims: &mut dyn Claims, now: Moment) -> Vec<Transition> {
        if let Some(left) = self.hold_until.and_then(|until| until.checked_duration_since(Instant::now())) {
            record.hold_off(left, now);
        }
        self.rate_feedback.iter().for_each(|&(permit, feedback)| record.learn_rate(permit, feedback, now));
        (0..self.spare_slots).for_each(|_| claims.release(Claim::Slot));
        self.calls.iter().filter_map(|&result| guards.end_call(record, result, claims, now)).collect()
    }
}

impl GuardedRun<'_> {
    pub(super) async fn record(&self, admission: Admission, report: CallReport) -> Option<Rejection> {
        self.run_call.set(self.run_call.get().map(|(token, _)| (token, report.duration)));
        {
            let mut pending = self.pending.borrow_mut();
            let (health, took) = (report.health, report.duration);
            pending.calls.extend(admission.token.map(|token| CallResult { token, health, took }));
            pending.rate_feedback.extend(admission.permit.map(|permit| (permit, report.rate_feedback)));
            pending.spare_slots += usize::from(admission.has_own_slot);
            pending.hold_until = pending.hold_until.max(report.retry_after.map(|asked| Instant::now() + asked));
        }
        // If no retry follows, this returns now, and `leave` writes the results in its own transaction.
        report.next_wait?;
        let (guards, call) = (&self.config.guards, self.call(CallKind::Retry));
        self.transact_or_warn(|record, claims, now| guards.refuses_retry(record, call, claims, now)).await?
    }
}
