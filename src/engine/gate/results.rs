//! Telling the guards how attempts went.

use std::time::Duration;

use tokio::time::Instant;

use super::Shared;
use crate::policy::Health;
use crate::policy::guards::{CallKind, Guards, Moment, Pass, Record, Rejection, Seat, Transition};
use crate::store::Seats;

/// Leave to make one attempt.
#[derive(Default)]
pub struct Ticket {
    /// `None` if the breaker does not count this attempt.
    pub(super) pass: Option<Pass>,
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
    calls: Vec<(Pass, Health, Duration)>,
    spare_slots: usize,
    hold_until: Option<Instant>,
}

impl Unrecorded {
    pub fn add_call(&mut self, pass: Pass, health: Health, took: Duration) {
        self.calls.push((pass, health, took));
    }

    pub fn apply(&self, guards: &Guards, record: &mut Record, seats: &mut dyn Seats, now: Moment) -> Vec<Transition> {
        if let Some(left) = self.hold_until.and_then(|until| until.checked_duration_since(Instant::now())) {
            record.hold_off(left, now);
        }
        (0..self.spare_slots).for_each(|_| seats.give(Seat::Slot));
        let mut transitions = Vec::new();
        for &(pass, health, took) in &self.calls {
            if pass.probe {
                seats.give(Seat::Probe);
            }
            transitions.extend(guards.record(record, pass, health, took, now));
        }
        transitions
    }
}

impl Shared<'_> {
    pub(super) async fn record(&self, ticket: Ticket, report: CallReport) -> Option<Rejection> {
        self.run_call.set(self.run_call.get().map(|(pass, _)| (pass, report.duration)));
        {
            let mut unrecorded = self.unrecorded.borrow_mut();
            ticket.pass.into_iter().for_each(|pass| unrecorded.add_call(pass, report.health, report.duration));
            unrecorded.spare_slots += usize::from(ticket.has_own_slot);
            unrecorded.hold_until = unrecorded.hold_until.max(report.retry_after.map(|asked| Instant::now() + asked));
        }
        // With no retry to follow, `leave` is next.
        report.next_wait?;
        let (guards, call) = (&self.config.guards, self.call(CallKind::Retry));
        let obstacle = self.write(|record, seats, now| guards.look(record, call, seats, now)).await?.err()?;
        guards.ends_run(obstacle).then_some(obstacle)
    }
}
