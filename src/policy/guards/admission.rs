//! The guards in combination: each function here is the body of one transaction.

use std::time::Duration;

use super::{Breaker, BreakerState, Budget, Crowd, Guards, Moment, Pass, Record, Rejection, Seat, Transition};
use crate::policy::Health;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    First,
    Retry,
    /// A second copy of an attempt that is under way.
    Hedge,
}

/// An attempt that asks to start.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub kind: CallKind,
    /// The pass that the run already holds, where the breaker counts runs.
    pub run_pass: Option<Pass>,
    /// It was told to wait, and has.
    pub waited: bool,
}

impl Call {
    pub fn new(kind: CallKind) -> Self {
        Self { kind, run_pass: None, waited: false }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Admitted {
    /// `None` without a breaker.
    pub pass: Option<Pass>,
    pub transition: Option<Transition>,
}

/// What becomes of a run at the door.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arrival {
    /// It takes a slot, if there is a bulkhead.
    Enters,
    /// The last success was only so long ago.
    Skips(Duration),
    /// It takes or keeps a place in the line for a slot.
    Waits(Rejection),
    /// With the breaker's change, if `--trip-on-full` opened it.
    Rejected(Rejection, Option<Transition>),
}

impl Guards {
    /// Decides for a newcomer, or again for a run that has been `in_line` for so long.
    pub fn arrive(&self, record: &mut Record, in_line: Option<Duration>, crowd: &dyn Crowd, now: Moment) -> Arrival {
        let waits_for = |obstacle| self.waits_for(obstacle, CallKind::First, in_line.unwrap_or_default());
        let ahead = self.look(record, Call::new(CallKind::First), crowd, now).err();
        if !matches!(ahead, Some(Rejection::Paused(_)))
            && let Some(age) = self.skips(record, now)
        {
            return Arrival::Skips(age);
        }
        let rejection = match (ahead, self.bulkhead) {
            (Some(obstacle), _) if !waits_for(obstacle) => obstacle,
            (_, None) => return Arrival::Enters,
            (_, Some(bulkhead)) => match bulkhead.check_room(crowd) {
                Ok(()) => return Arrival::Enters,
                Err(full) if !waits_for(full) => full,
                Err(full) if in_line.is_some() => return Arrival::Waits(full),
                Err(full) => match bulkhead.check_line(crowd) {
                    Ok(()) => return Arrival::Waits(full),
                    Err(no_place) => no_place,
                },
            },
        };
        Arrival::Rejected(rejection, self.reject(record, rejection, now))
    }

    /// How long a caller puts up with an obstacle before it is rejected.
    pub fn patience(&self, obstacle: Rejection, kind: CallKind) -> Duration {
        let queues = self.bulkhead.is_some_and(|bulkhead| bulkhead.queue.is_some());
        match (obstacle, kind) {
            (Rejection::Paused(_) | Rejection::QueueFull { .. } | Rejection::BudgetSpent, _) | (_, CallKind::Hedge) => {
                Duration::ZERO
            }
            (Rejection::RateLimited(_) | Rejection::HeldOff(_), CallKind::Retry) => Duration::MAX,
            (Rejection::RateLimited(_) | Rejection::HeldOff(_), _) => self.max_wait.unwrap_or(Duration::MAX),
            (Rejection::Full { .. }, _) if queues => self.max_wait.unwrap_or(Duration::MAX),
            (Rejection::Full { .. } | Rejection::Open(_) | Rejection::Probing, _) => self.max_wait.unwrap_or_default(),
        }
    }

    /// Whether a caller that has `waited` so long already waits on for this obstacle to pass.
    pub fn waits_for(&self, obstacle: Rejection, kind: CallKind, waited: Duration) -> bool {
        let left = self.patience(obstacle, kind).saturating_sub(waited);
        !left.is_zero() && obstacle.wait().is_none_or(|wait| wait <= left)
    }

    /// Whether an obstacle seen before the backoff is sure to turn the retry away, so that the run ends at once.
    pub fn ends_run(&self, obstacle: Rejection) -> bool {
        // The probes may well be done by the time of the retry.
        obstacle != Rejection::Probing && !self.waits_for(obstacle, CallKind::Retry, Duration::ZERO)
    }

    /// If `--min-interval` skips a run now, how long ago the last success was.
    fn skips(&self, record: &mut Record, now: Moment) -> Option<Duration> {
        let age = now.since(record.last_success?);
        (age < self.min_interval?).then(|| {
            self.note_min_interval(record);
            age
        })
    }

    fn note_min_interval(&self, record: &mut Record) {
        let seconds = self.min_interval.map(|interval| interval.as_secs().saturating_add(1));
        record.min_interval_s = record.min_interval_s.max(seconds);
    }

    /// A look at the pause, the breaker and the budget that takes nothing, so that a caller who
    /// would be turned away does not queue or back off first.
    pub fn look(&self, record: &Record, call: Call, crowd: &dyn Crowd, now: Moment) -> Result<(), Rejection> {
        if let Some(until) = record.paused_until.filter(|until| *until > now) {
            return Err(Rejection::Paused((until != Moment::NEVER).then(|| until.since(now))));
        }
        if call.kind != CallKind::First && self.budget.is_some_and(|budget| !budget.allows_retry(&record.budget, now)) {
            return Err(Rejection::BudgetSpent);
        }
        let Some(breaker) = &self.breaker else { return Ok(()) };
        if call.kind == CallKind::Hedge && record.breaker.state_at(now) == BreakerState::HalfOpen {
            return Err(Rejection::Probing);
        }
        match call.run_pass {
            Some(pass) if record.breaker.honours(pass) => Ok(()),
            _ => breaker.check(&record.breaker, crowd, now),
        }
    }

    /// Admits an attempt past every guard, or takes nothing from any of them.
    pub fn admit(
        &self,
        record: &mut Record,
        call: Call,
        crowd: &dyn Crowd,
        now: Moment,
    ) -> Result<Admitted, Rejection> {
        self.look(record, call, crowd, now)?;
        let permit_due = self.rate.map(|rate| rate.due(record.rate.as_ref(), crowd.count(Seat::CallLine)));
        if let Some(wait) = record.held_until.max(permit_due).and_then(|until| until.left_at(now)) {
            let held = record.held_until > permit_due;
            return Err(if held { Rejection::HeldOff(wait) } else { Rejection::RateLimited(wait) });
        }

        if let Some(rate) = &self.rate {
            rate.take(&mut record.rate, call.waited, now);
        }
        if self.budget.is_some() {
            Budget::count(&mut record.budget, call.kind != CallKind::First, now);
        }
        let (pass, transition) = self.breaker.map(|_| Breaker::let_through(&mut record.breaker)).unzip();
        Ok(Admitted { pass, transition: transition.flatten() })
    }

    /// Counts the result of a call that `took` so long.
    pub fn record(
        &self,
        record: &mut Record,
        pass: Pass,
        health: Health,
        took: Duration,
        now: Moment,
    ) -> Option<Transition> {
        self.breaker?.record(&mut record.breaker, pass, health, took, now)
    }

    /// Counts a run that was turned away before anything ran.
    fn reject(&self, record: &mut Record, rejection: Rejection, now: Moment) -> Option<Transition> {
        record.count_rejection();
        let trips = rejection.is_full() && self.bulkhead?.trip_on_full;
        self.breaker.filter(|_| trips)?.count_overload(&mut record.breaker, now)
    }

    /// Notes how a run ended, and returns whether the one before it succeeded.
    pub fn finish(&self, record: &mut Record, succeeded: bool, now: Moment) -> bool {
        if succeeded {
            record.last_success = Some(now);
            self.note_min_interval(record);
        }
        !std::mem::replace(&mut record.last_run_failed, !succeeded)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::guards::{Percent, Rate, Threshold};

    const SECOND: Duration = Duration::from_secs(1);

    fn ask(guards: &Guards, record: &mut Record, kind: CallKind, second: u32) -> Result<Admitted, Rejection> {
        guards.admit(record, Call::new(kind), &|_| 0, Moment::default().plus(SECOND * second))
    }

    #[test]
    fn a_refusal_by_one_guard_takes_nothing_from_the_others() {
        let guards = Guards {
            breaker: Some(Breaker::new(Threshold::InARow(1))),
            rate: Some(Rate { permits: 1, per: SECOND * 40, burst: 1 }),
            budget: Some(Budget { share: Percent(0.0), min: 1 }),
            ..Guards::default()
        };
        let mut record = Record::default();
        let pass = ask(&guards, &mut record, CallKind::First, 0).unwrap().pass.unwrap();
        guards.record(&mut record, pass, Health::Unhealthy, SECOND, Moment::default());
        let before = record.clone();
        assert_eq!(ask(&guards, &mut record, CallKind::Retry, 10), Err(Rejection::Open(SECOND * 20)));
        assert_eq!(ask(&guards, &mut record, CallKind::Retry, 35), Err(Rejection::RateLimited(SECOND * 5)));
        assert_eq!(ask(&guards, &mut record, CallKind::Hedge, 40), Err(Rejection::Probing));
        assert_eq!(record, before);
        assert!(ask(&guards, &mut record, CallKind::Retry, 40).unwrap().pass.unwrap().probe);
        assert_eq!(ask(&guards, &mut record, CallKind::Retry, 80), Err(Rejection::BudgetSpent));
    }

    #[test]
    fn a_shorter_retry_after_does_not_cut_a_longer_one() {
        let mut record = Record::default();
        record.hold_off(SECOND * 9, Moment::default());
        record.hold_off(SECOND, Moment::default());
        assert_eq!(ask(&Guards::default(), &mut record, CallKind::First, 2), Err(Rejection::HeldOff(SECOND * 7)));
        assert!(ask(&Guards::default(), &mut record, CallKind::First, 9).is_ok());
    }
}
