//! The steps of a guarded run. Each is the body of one transaction, and both the gate and the simulator call them.
//!
//! 1. [`Guards::arrive`], until the run has its slot.
//! 2. For each attempt, [`Guards::start_call`] until it may start, and [`Guards::end_call`] with its result.
//! 3. Before each backoff, [`Guards::refuses_retry`].
//! 4. [`Guards::finish`], with the result of the run.

use std::time::Duration;

use super::{
    Breaker, BreakerState, BreakerToken, Budget, CallUnit, Claim, Claims, Guards, Moment, Occupancy, Permit, Record,
    Rejection, RunId, Transition,
};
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
pub struct AdmissionRequest {
    pub kind: CallKind,
    /// The token that the run already holds, where the breaker counts runs.
    pub run_token: Option<BreakerToken>,
    /// Whether this attempt has already waited in the queue.
    pub waited: bool,
    /// The call can go to a mirror, so a stored `Retry-After` does not hold it back.
    pub has_mirror: bool,
}

impl AdmissionRequest {
    pub fn new(kind: CallKind) -> Self {
        Self { kind, run_token: None, waited: false, has_mirror: false }
    }
}

/// What an attempt receives when the guards let it start.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct AllowedCall {
    /// `None` without a breaker.
    pub token: Option<BreakerToken>,
    pub transition: Option<Transition>,
    /// What is left of a stored `Retry-After`, during which the call must go to a mirror.
    pub server_wait: Option<Duration>,
    /// `None` without `--rate auto`.
    pub permit: Option<Permit>,
}

#[derive(Clone, Copy, Debug)]
pub struct CallResult {
    pub token: BreakerToken,
    pub health: Health,
    pub took: Duration,
}

/// What an attempt that asks to start must do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CallDecision {
    Start(AllowedCall),
    /// The caller now has a place in the queue for calls.
    Wait(Rejection),
    Reject(Rejection),
}

/// What happens to a run that asks for a slot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SlotDecision {
    /// The run takes a slot, if there is a bulkhead.
    Enters,
    Skips(Skip),
    /// The run takes or keeps a place in the queue for a slot.
    Waits(Rejection),
    /// The run is turned away. The transition is set if `--trip-on-full` opened the breaker.
    Rejected(Rejection, Option<Transition>),
}

/// Why a run is not needed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Skip {
    /// The last success was only this long ago, which is within `--min-interval`.
    RecentSuccess(Duration),
    /// The period of `--once-per`, which ends after this long, has had its run.
    PeriodUsed(Duration),
}

impl Guards {
    /// Decides for a new run, or again for a run that has been in the queue for `queued_for`.
    pub fn arrive(
        &self,
        record: &mut Record,
        run: RunId,
        queued_for: Option<Duration>,
        claims: &mut dyn Claims,
        now: Moment,
    ) -> SlotDecision {
        self.schedule.note_expectation(record);
        let arrival = match self.schedule.skips(record, run, claims, now) {
            Some(end) => SlotDecision::Skips(Skip::PeriodUsed(end.since(now))),
            None => self.judge_arrival(record, queued_for, claims, now),
        };
        // The period is claimed with the slot, so that a start which loses the race is skipped, and not rejected.
        if arrival == SlotDecision::Enters {
            self.schedule.claim(record, run, now);
        }
        match arrival {
            SlotDecision::Waits(_) => claims.acquire(Claim::SlotQueue),
            _ => claims.release(Claim::SlotQueue),
        }
        if arrival == SlotDecision::Enters && self.bulkhead.is_some() {
            claims.acquire(Claim::Slot);
        }
        arrival
    }

    fn judge_arrival(
        &self,
        record: &mut Record,
        queued_for: Option<Duration>,
        occupancy: &dyn Occupancy,
        now: Moment,
    ) -> SlotDecision {
        let waits_for = |obstacle| self.waits_for(obstacle, CallKind::First, queued_for.unwrap_or_default());
        let ahead = self.check(record, AdmissionRequest::new(CallKind::First), occupancy, now).err();
        if !matches!(ahead, Some(pause @ Rejection::Paused(_)) if !waits_for(pause))
            && let Some(age) = self.skips(record, now)
        {
            return SlotDecision::Skips(Skip::RecentSuccess(age));
        }
        let rejection = match (ahead, self.bulkhead) {
            (Some(obstacle), _) if !waits_for(obstacle) => obstacle,
            (_, None) => return SlotDecision::Enters,
            (_, Some(bulkhead)) => match bulkhead.check_room(occupancy) {
                Ok(()) => return SlotDecision::Enters,
                Err(full) if !waits_for(full) => full,
                Err(full) if queued_for.is_some() => return SlotDecision::Waits(full),
                Err(full) => match bulkhead.check_queue(occupancy) {
                    Ok(()) => return SlotDecision::Waits(full),
                    Err(no_place) => no_place,
                },
            },
        };
        SlotDecision::Rejected(rejection, self.reject(record, rejection, now))
    }

    /// Decides for a first attempt or a retry that has `waited` so long.
    pub fn start_call(
        &self,
        record: &mut Record,
        call: AdmissionRequest,
        waited: Duration,
        claims: &mut dyn Claims,
        now: Moment,
    ) -> CallDecision {
        // A run that probed in an earlier outage must not hold up the probes of this one.
        let probe = call.run_token.filter(|token| token.probe);
        if probe.is_some() {
            claims.release(Claim::Probe);
        }
        match self.admit(record, call, claims, now) {
            Ok(admitted) => {
                claims.release(Claim::CallQueue);
                if admitted.token.is_some_and(|token| token.probe) {
                    claims.acquire(Claim::Probe);
                }
                CallDecision::Start(admitted)
            }
            Err(obstacle) if self.waits_for(obstacle, call.kind, waited) => {
                if probe.is_some_and(|token| record.breaker.is_current(token)) {
                    claims.acquire(Claim::Probe);
                }
                claims.acquire(Claim::CallQueue);
                CallDecision::Wait(obstacle)
            }
            Err(obstacle) => {
                if call.kind == CallKind::First {
                    record.count_rejection();
                    claims.release_all();
                }
                CallDecision::Reject(obstacle)
            }
        }
    }

    /// A hedge never waits, and needs a slot of its own.
    pub fn start_hedge(
        &self,
        record: &mut Record,
        call: AdmissionRequest,
        claims: &mut dyn Claims,
        now: Moment,
    ) -> Result<AllowedCall, Rejection> {
        self.bulkhead.map_or(Ok(()), |bulkhead| bulkhead.check_room(claims))?;
        let admitted = self.admit(record, call, claims, now)?;
        if self.bulkhead.is_some() {
            claims.acquire(Claim::Slot);
        }
        Ok(admitted)
    }

    /// Counts the result of a call, and releases its claim if it was a probe.
    pub fn end_call(
        &self,
        record: &mut Record,
        result: CallResult,
        claims: &mut dyn Claims,
        now: Moment,
    ) -> Option<Transition> {
        if result.token.probe {
            claims.release(Claim::Probe);
        }
        self.record(record, result.token, result.health, result.took, now)
    }

    /// The obstacle, if one is sure to turn the retry away after its backoff. The run can then end at once.
    pub fn refuses_retry(
        &self,
        record: &Record,
        call: AdmissionRequest,
        occupancy: &dyn Occupancy,
        now: Moment,
    ) -> Option<Rejection> {
        let obstacle = self.check(record, call, occupancy, now).err()?;
        // The probes may be done by the time of the retry.
        (obstacle != Rejection::Probing && !self.waits_for(obstacle, call.kind, Duration::ZERO)).then_some(obstacle)
    }

    /// Whether the breaker counts a whole run as one call.
    pub fn counts_runs(&self) -> bool {
        self.breaker.is_some_and(|breaker| breaker.counts == CallUnit::Runs)
    }

    /// How long a caller may wait for an obstacle to pass before it is rejected.
    pub fn longest_wait(&self, obstacle: Rejection, kind: CallKind) -> Duration {
        let queues = self.bulkhead.is_some_and(|bulkhead| bulkhead.queue.is_some());
        match (obstacle, kind) {
            (Rejection::Paused(_), CallKind::First | CallKind::Retry) if self.waits_for_resume => {
                self.max_wait.unwrap_or(Duration::MAX)
            }
            (Rejection::Paused(None) | Rejection::QueueFull { .. } | Rejection::BudgetSpent, _)
            | (_, CallKind::Hedge) => Duration::ZERO,
            (Rejection::RateLimited(_) | Rejection::HeldOff(_), CallKind::Retry) => Duration::MAX,
            (Rejection::RateLimited(_) | Rejection::HeldOff(_), _) => self.max_wait.unwrap_or(Duration::MAX),
            (Rejection::Full { .. }, _) if queues => self.max_wait.unwrap_or(Duration::MAX),
            (Rejection::Full { .. } | Rejection::Paused(Some(_)) | Rejection::Open(_) | Rejection::Probing, _) => {
                self.max_wait.unwrap_or_default()
            }
        }
    }

    /// Whether a caller that has `waited` so long already waits on for this obstacle to pass.
    fn waits_for(&self, obstacle: Rejection, kind: CallKind, waited: Duration) -> bool {
        let left = self.longest_wait(obstacle, kind).saturating_sub(waited);
        !left.is_zero() && obstacle.wait().is_none_or(|wait| wait <= left)
    }

    /// If `--min-interval` skips a run now, how long ago the last success was.
    fn skips(&self, record: &mut Record, now: Moment) -> Option<Duration> {
        let age = now.since(record.last_success?);
        (age < self.min_interval? && !self.schedule.force).then(|| {
            self.note_min_interval(record);
            age
        })
    }

    fn note_min_interval(&self, record: &mut Record) {
        let seconds = self.min_interval.map(|interval| interval.as_secs().saturating_add(1));
        record.min_interval_s = record.min_interval_s.max(seconds);
    }

    /// Checks the pause, the breaker and the budget, and changes nothing, so that a caller who
    /// would be turned away does not queue or back off first.
    fn check(
        &self,
        record: &Record,
        call: AdmissionRequest,
        occupancy: &dyn Occupancy,
        now: Moment,
    ) -> Result<(), Rejection> {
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
        match call.run_token {
            Some(token) if record.breaker.is_current(token) => Ok(()),
            _ => breaker.check(&record.breaker, occupancy, now),
        }
    }

    /// Admits an attempt past every guard, or takes nothing from any of them.
    pub(super) fn admit(
        &self,
        record: &mut Record,
        call: AdmissionRequest,
        occupancy: &dyn Occupancy,
        now: Moment,
    ) -> Result<AllowedCall, Rejection> {
        self.check(record, call, occupancy, now)?;
        let permit_due = self.rate.map(|rate| rate.due(record.rate.as_ref(), occupancy.count(Claim::CallQueue), now));
        let held_until = record.held_until.filter(|_| !call.has_mirror);
        if let Some(wait) = held_until.max(permit_due).and_then(|until| until.left_at(now)) {
            let held = held_until > permit_due;
            return Err(if held { Rejection::HeldOff(wait) } else { Rejection::RateLimited(wait) });
        }

        let permit = self.rate.and_then(|rate| rate.take(&mut record.rate, call.waited, now));
        if self.budget.is_some() {
            Budget::count(&mut record.budget, call.kind != CallKind::First, now);
        }
        let (token, transition) = self.breaker.map(|_| Breaker::let_through(&mut record.breaker)).unzip();
        let server_wait = record.held_until.and_then(|until| until.left_at(now));
        Ok(AllowedCall { token, transition: transition.flatten(), server_wait, permit })
    }

    /// Counts the result of a call that `took` so long.
    pub(super) fn record(
        &self,
        record: &mut Record,
        token: BreakerToken,
        health: Health,
        took: Duration,
        now: Moment,
    ) -> Option<Transition> {
        self.breaker?.record(&mut record.breaker, token, health, took, now)
    }

    /// Counts a run that was turned away before anything ran.
    fn reject(&self, record: &mut Record, rejection: Rejection, now: Moment) -> Option<Transition> {
        record.count_rejection();
        let trips = rejection.is_full() && self.bulkhead?.trip_on_full;
        self.breaker.filter(|_| trips)?.count_overload(&mut record.breaker, now)
    }

    /// Notes that a run failed in this way, or succeeded. Returns whether the run before it ended differently.
    pub fn finish(&self, record: &mut Record, failure: Option<&str>, now: Moment) -> bool {
        if failure.is_none() {
            record.last_success = Some(now);
            self.note_min_interval(record);
        }
        record.last_run.note_result(failure)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::guards::{Percent, Rate, RateLimit, Threshold};

    const SECOND: Duration = Duration::from_secs(1);

    fn ask(guards: &Guards, record: &mut Record, kind: CallKind, second: u32) -> Result<AllowedCall, Rejection> {
        guards.admit(record, AdmissionRequest::new(kind), &|_| 0, Moment::default().plus(SECOND * second))
    }

    #[test]
    fn a_refusal_by_one_guard_takes_nothing_from_the_others() {
        let guards = Guards {
            breaker: Some(Breaker::new(Threshold::InARow(1))),
            rate: Some(RateLimit::Fixed(Rate { permits: 1, per: SECOND * 40, burst: 1 })),
            budget: Some(Budget { share: Percent(0.0), min: 1 }),
            ..Guards::default()
        };
        let mut record = Record::default();
        let token = ask(&guards, &mut record, CallKind::First, 0).unwrap().token.unwrap();
        guards.record(&mut record, token, Health::Unhealthy, SECOND, Moment::default());
        let before = record.clone();
        assert_eq!(ask(&guards, &mut record, CallKind::Retry, 10), Err(Rejection::Open(SECOND * 20)));
        assert_eq!(ask(&guards, &mut record, CallKind::Retry, 35), Err(Rejection::RateLimited(SECOND * 5)));
        assert_eq!(ask(&guards, &mut record, CallKind::Hedge, 40), Err(Rejection::Probing));
        assert_eq!(record, before);
        assert!(ask(&guards, &mut record, CallKind::Retry, 40).unwrap().token.unwrap().probe);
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
