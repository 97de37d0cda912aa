//! Takes a bulkhead slot at the start of a run, and releases every claim at its end.

use std::borrow::Cow;
use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use super::history::oldest_holder;
use super::{GateOutcome, GuardedRun, RunEnd, Stage};
use crate::event::{Event, LONG_WAIT};
use crate::exit::Exit;
use crate::output::deferred::Show;
use crate::policy::Health;
use crate::policy::guards::{
    Bulkhead, CallKind, CallResult, Claim, Claims, Guards, Moment, Record, Rejection, Skip, SlotDecision,
};
use crate::run::run_end::PERIOD_USED;
use crate::store::Location;
use crate::text::brief;

/// How long a run waits for a watchdog to end the command of a holder that was killed.
const WATCHDOG_TIME: Duration = Duration::from_secs(3);

impl GuardedRun<'_> {
    pub(super) async fn enter(&self) -> Result<GateOutcome<()>> {
        let (began, mut explained) = (Instant::now(), false);
        loop {
            let queued_for = (self.stage.get() == Stage::WithoutSlot).then(|| began.elapsed());
            let decided = self.transact(|record, claims, now| {
                let guards = self.guards_on_arrival(record, claims);
                let disagreement = guards.schedule.disagreement(record).filter(|_| queued_for.is_none());
                (self.arrive(&guards, record, queued_for, claims, now), guards, disagreement)
            });
            let ((arrival, holder), guards, disagreement) = decided.await?;
            if let Some(warning) = disagreement {
                self.context.held_log.never_drop(&warning);
                self.emit(Event::Warning(warning));
            }
            match arrival {
                SlotDecision::Enters => {
                    if guards.bulkhead.is_some() {
                        self.own_run.start_clock();
                    }
                    self.stage.set(Stage::Entered(queued_for.unwrap_or_default()));
                    return Ok(GateOutcome::Proceed(()));
                }
                SlotDecision::Skips(skip) => {
                    self.stage.set(Stage::Arriving);
                    return Ok(GateOutcome::End(skipped(skip)));
                }
                SlotDecision::Rejected(rejection, transition) => {
                    holder.into_iter().for_each(|holder| drop(self.holder.set(holder)));
                    self.stage.set(if rejection.is_full() { Stage::WithoutSlot } else { Stage::Arriving });
                    self.pending_transitions.borrow_mut().extend(transition);
                    return Ok(GateOutcome::End(RunEnd::Rejected(rejection)));
                }
                SlotDecision::Waits(full) => {
                    self.stage.set(Stage::WithoutSlot);
                    let waited = began.elapsed();
                    let allowed = guards.longest_wait(full, CallKind::First).saturating_sub(waited);
                    if !explained && (waited >= LONG_WAIT || queued_for.is_none()) {
                        explained = self.explain_wait(full, allowed, waited >= LONG_WAIT);
                    }
                    let until_long = if explained { Duration::MAX } else { LONG_WAIT.saturating_sub(waited) };
                    self.wait_in(Claim::SlotQueue, allowed.min(until_long)).await;
                }
            }
        }
    }

    /// A slot whose holder was killed is about to come free, so even a run that would not wait does so for a moment.
    /// On Redis the slot lasts for its lease instead.
    fn guards_on_arrival(&self, record: &Record, claims: &dyn Claims) -> Cow<'_, Guards> {
        let guards = &self.config.guards;
        match guards.bulkhead.filter(|_| matches!(self.config.location, Location::Directory(_))) {
            Some(bulkhead @ Bulkhead { slots, queue, .. })
                if (queue == Some(0)
                    || guards.longest_wait(Rejection::Full { slots }, CallKind::First) < WATCHDOG_TIME)
                    && bulkhead.check_room(claims).is_err()
                    && self.own_run.sees_killed_holder(record, claims) =>
            {
                let bulkhead = Some(Bulkhead { queue: None, ..bulkhead });
                Cow::Owned(Guards { bulkhead, max_wait: Some(WATCHDOG_TIME), ..guards.clone() })
            }
            _ => Cow::Borrowed(guards),
        }
    }

    /// The guards' decision, and for a rejection the oldest holder of a slot.
    fn arrive(
        &self,
        guards: &Guards,
        record: &mut Record,
        queued_for: Option<Duration>,
        claims: &mut dyn Claims,
        now: Moment,
    ) -> (SlotDecision, Option<String>) {
        let arrival = guards.arrive(record, self.own_run.id, queued_for, claims, now);
        match arrival {
            // Without a slot this transaction writes nothing, so the run is listed with its first attempt instead.
            SlotDecision::Enters if guards.bulkhead.is_some() => self.list_as_running(1, record, claims, now),
            SlotDecision::Rejected(..) => {
                record.end_dead_runs(claims);
                record.runs.last_rejected = Some(now);
                return (arrival, oldest_holder(record, now));
            }
            SlotDecision::Skips(_) => record.runs.last_skipped = Some(now),
            _ => {}
        }
        (arrival, None)
    }

    /// Whether this run ended differently from the last, if that can be known.
    pub(super) async fn leave(&self, run_end: &RunEnd, exit: Exit, last_health: Health) -> Option<bool> {
        let has_run = matches!(self.stage.get(), Stage::Running(_));
        let reports_overlap = self.context.plan.show == Show::Change
            && self.stage.get() == Stage::WithoutSlot
            && matches!(run_end, RunEnd::Rejected(_) | RunEnd::OutOfTime(_));
        let holds_nothing = matches!(run_end, RunEnd::Rejected(_) | RunEnd::Skipped { .. } | RunEnd::Cached(_));
        if holds_nothing && !has_run && !reports_overlap {
            return Some(false);
        }
        if let Some((token, took)) = self.run_call.take() {
            let was_cut = matches!(run_end, RunEnd::Interrupted(_) | RunEnd::OwnFailure(_));
            let health = if was_cut { Health::Ignored } else { last_health };
            self.pending.borrow_mut().calls.push(CallResult { token, health, took });
        }
        // A run that could not start has failed too. One that a guard kept waiting is like one that it rejected.
        let could_not_start = match run_end {
            RunEnd::OwnFailure(_) | RunEnd::Local(_) | RunEnd::Permanent(_) => true,
            RunEnd::OutOfTime(_) => self.stage.get() == Stage::Arriving,
            _ => false,
        };
        let is_listed = self.config.keeps_history && (has_run || could_not_start);
        if is_listed && self.config.keeps_output {
            self.keep_output().await;
        }
        let failure = failure_signature(run_end);
        let left = self.transact_or_warn(|record, claims, now| {
            record.end_dead_runs(claims);
            claims.release_all();
            if !has_run {
                record.give_back_period(self.own_run.id, now);
            } else if failure.is_none() {
                record.settle_period(self.own_run.id);
            }
            if is_listed {
                self.own_run.end(run_end, exit, self.attempts(), record, now);
                self.config.guards.finish(record, failure.as_deref(), now)
            } else {
                self.own_run.withdraw(record);
                reports_overlap && record.last_run.note_overlap()
            }
        });
        let changed = left.await?;
        if let Some(store) = self.store.as_ref().ok().filter(|_| self.context.is_nested) {
            self.context.session.stores.give_back(&self.config.name, store);
        }
        Some(changed)
    }
}

fn skipped(skip: Skip) -> RunEnd {
    let (reason, why) = match skip {
        Skip::RecentSuccess(age) => {
            ("min interval", format!("the last success was {} ago, within --min-interval", brief(age)))
        }
        Skip::PeriodUsed(left) => (
            PERIOD_USED,
            format!("this period has had its run, and the next begins in {}; --force runs it now", brief(left)),
        ),
    };
    RunEnd::Skipped { reason, why }
}

/// Fixed words that tell one kind of failure from another. They are stored, so they quote no argument or output.
fn failure_signature(run_end: &RunEnd) -> Option<String> {
    match run_end {
        RunEnd::Success(_) => None,
        RunEnd::Exhausted(failure) | RunEnd::Permanent(failure) => Some(failure.kind.describe()),
        other => Some(other.result().name().into()),
    }
}
