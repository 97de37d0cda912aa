//! Admitting each attempt, and waiting in the queue for it where the guards allow.

use std::cell::Cell;
use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use super::{Admission, GateOutcome, GuardedRun, RunEnd, Stage};
use crate::event::{Event, LONG_WAIT};
use crate::policy::guards::{AdmissionRequest, AllowedCall, CallDecision, CallKind, Claim, RateLimit, Rejection};
use crate::text::brief;

/// The first in the queue checks this often, to notice a `reset` or a `pause`. Those behind it sleep.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// Less than this is not worth a message. It can be what is left of the run's own `Retry-After` after its backoff.
const NOTICEABLE_WAIT: Duration = Duration::from_millis(250);

/// The runtime's timer can be this late.
const TIMER_ERROR: Duration = Duration::from_millis(2);

/// `--rate auto` does not make up for a late start, so at hundreds a second the runtime's timer is too coarse for it.
async fn sleep_precisely(span: Duration) {
    let end = Instant::now() + span;
    if span > TIMER_ERROR {
        tokio::time::sleep(span - TIMER_ERROR).await;
    }
    let _ = tokio::task::spawn_blocking(move || std::thread::sleep(end.duration_since(Instant::now()))).await;
}

impl GuardedRun<'_> {
    pub(super) fn call(&self, kind: CallKind) -> AdmissionRequest {
        AdmissionRequest { run_token: self.run_call.get().map(|(token, _)| token), ..AdmissionRequest::new(kind) }
    }

    pub(super) async fn admit(&self, is_retry: bool, has_mirror: bool) -> Result<GateOutcome<Admission>> {
        let guards = &self.config.guards;
        let mut call =
            AdmissionRequest { has_mirror, ..self.call(if is_retry { CallKind::Retry } else { CallKind::First }) };
        // A first attempt has one `--max-wait` for its slot and its permit together.
        let waited_before = if let Stage::Entered(waited) = self.stage.get() { waited } else { Duration::ZERO };
        let (began, mut explained) = (Instant::now(), false);
        let decided = Cell::new(began);
        loop {
            let waited = waited_before + if call.waited { began.elapsed() } else { Duration::ZERO };
            let (decision, heads_queue) = self
                .transact(|record, claims, now| {
                    decided.set(Instant::now());
                    let decision = guards.start_call(record, call, waited, claims, now);
                    match decision {
                        CallDecision::Start(_) => self.list_as_running(self.attempts() + 1, record, claims, now),
                        CallDecision::Reject(_) if !is_retry => {
                            self.own_run.withdraw(record);
                            record.give_back_period(self.own_run.id, now);
                            record.runs.last_rejected = Some(now);
                        }
                        _ => {}
                    }
                    (decision, matches!(decision, CallDecision::Wait(_)) && !claims.at_least(Claim::CallQueue, 1))
                })
                .await?;
            if call.waited && !matches!(decision, CallDecision::Wait(_)) {
                self.emit(Event::WaitEnds);
            }
            let obstacle = match decision {
                CallDecision::Start(admitted) => return Ok(GateOutcome::Proceed(self.admission(admitted, false))),
                CallDecision::Reject(rejection) => return Ok(GateOutcome::End(RunEnd::Rejected(rejection))),
                CallDecision::Wait(obstacle) => obstacle,
            };
            if let Some((wait, _)) = obstacle.wait().zip(self.context.time_left()).filter(|(wait, left)| wait >= left) {
                let why = format!("{obstacle}; a wait of {} does not fit in the total timeout", brief(wait));
                return Ok(GateOutcome::End(RunEnd::OutOfTime(why)));
            }
            let allowed = guards.longest_wait(obstacle, call.kind).saturating_sub(waited);
            let is_long = began.elapsed().saturating_add(obstacle.wait().unwrap_or_default()) >= LONG_WAIT;
            if !explained && (is_long || !call.waited) {
                explained = self.explain_wait(obstacle, allowed, is_long);
            }
            call.waited = true;
            // The others are woken as they move up. They need a timer only in case the first has been stopped.
            let due = obstacle.wait().unwrap_or(Duration::MAX);
            let delay = if heads_queue { due.min(CHECK_INTERVAL) } else { due.saturating_add(CHECK_INTERVAL) };
            let until_long = if explained { Duration::MAX } else { LONG_WAIT.saturating_sub(began.elapsed()) };
            let delay = delay.min(allowed).min(until_long);
            if heads_queue && delay == due && guards.rate == Some(RateLimit::Auto) {
                sleep_precisely(delay.saturating_sub(decided.get().elapsed())).await;
            } else {
                self.wait_in(Claim::CallQueue, delay).await;
            }
        }
    }

    /// Says why the run waits and for how long. Returns false if it was said only for `-v`.
    pub(super) fn explain_wait(&self, obstacle: Rejection, allowed: Duration, is_long: bool) -> bool {
        let name = &self.config.name;
        let length = match obstacle.wait() {
            Some(wait) => format!(" {}", brief(wait)),
            None if allowed <= crate::policy::MAX_DURATION => format!(" up to {}", brief(allowed)),
            None => String::new(),
        };
        let cause = match obstacle {
            Rejection::Full { .. } | Rejection::QueueFull { .. } => format!("because {name} is already running"),
            Rejection::Paused(_) => format!("because {name} is paused"),
            Rejection::HeldOff(_) => format!("because a server sent {name} a Retry-After"),
            Rejection::Open(_) | Rejection::Probing => format!("because the breaker of {name} is open"),
            Rejection::RateLimited(_) | Rejection::BudgetSpent => format!("because {name} has reached its rate limit"),
        };
        let message = format!("waiting{length} {cause}");
        let is_notable = obstacle.is_imposed() && obstacle.wait() >= Some(NOTICEABLE_WAIT);
        self.emit(match (is_long, is_notable) {
            (true, _) => Event::LongWait(message),
            (false, true) => Event::Notice(message),
            (false, false) => Event::Detail(message),
        });
        obstacle.wait().into_iter().for_each(|wait| self.emit(Event::WaitBegins(wait)));
        is_long || is_notable
    }

    pub(super) async fn admit_hedge(&self) -> Result<Option<Admission>> {
        let (guards, call) = (&self.config.guards, self.call(CallKind::Hedge));
        let admission = self.transact(|record, claims, now| guards.start_hedge(record, call, claims, now)).await?;
        let admission = admission.inspect_err(|why| self.emit(Event::Detail(format!("no hedge: {why}"))));
        Ok(admission.ok().map(|admitted| self.admission(admitted, guards.bulkhead.is_some())))
    }

    fn admission(
        &self,
        AllowedCall { mut token, transition, server_wait, permit }: AllowedCall,
        has_own_slot: bool,
    ) -> Admission {
        transition.into_iter().for_each(|transition| self.log(transition));
        if self.config.guards.counts_runs() {
            self.run_call.set(token.take().map(|token| (token, Duration::ZERO)));
        }
        Admission { token, has_own_slot, server_wait, permit }
    }
}
