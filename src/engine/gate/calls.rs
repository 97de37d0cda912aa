//! Admitting each attempt, and waiting in line for it where the guards allow.

use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use super::{Ending, Shared, Stage, Ticket};
use crate::event::Event;
use crate::policy::guards::{Admitted, Call, CallKind, Counts, Rejection, Seat};
use crate::text::brief;

/// The first in line looks this often, to notice a `reset` or a `pause`. Those behind it sleep.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

enum Answer {
    Go(Admitted),
    Wait { obstacle: Rejection, is_first: bool },
    No(Rejection),
}

impl Shared<'_> {
    pub(super) fn call(&self, kind: CallKind) -> Call {
        Call { run_pass: self.run_call.get().map(|(pass, _)| pass), ..Call::new(kind) }
    }

    /// The outer error is the store's.
    pub(super) async fn admit(&self, is_retry: bool) -> Result<Result<Ticket, Ending>> {
        let mut call = self.call(if is_retry { CallKind::Retry } else { CallKind::First });
        // A first attempt has one `--max-wait` for its slot and its permit together.
        let waited_before = if let Stage::Inside(waited) = self.stage.get() { waited } else { Duration::ZERO };
        let began = Instant::now();
        loop {
            let waited = waited_before + if call.waited { began.elapsed() } else { Duration::ZERO };
            let answer = self.ask(call, waited).await?;
            if call.waited && !matches!(answer, Answer::Wait { .. }) {
                self.say(Event::WaitEnds);
            }
            let (obstacle, is_first) = match answer {
                Answer::Go(admitted) => return Ok(Ok(self.ticket(admitted, false))),
                Answer::No(rejection) => return Ok(Err(Ending::Rejected(rejection))),
                Answer::Wait { obstacle, is_first } => (obstacle, is_first),
            };
            if let Some(wait) =
                obstacle.wait().filter(|wait| self.context.time_left().is_some_and(|left| *wait >= left))
            {
                return Ok(Err(Ending::OutOfTime(format!(
                    "{obstacle}; a wait of {} does not fit in the total timeout",
                    brief(wait)
                ))));
            }
            if !call.waited {
                self.say(Event::Detail(format!("waiting: {obstacle}")));
                obstacle.wait().into_iter().for_each(|wait| self.say(Event::WaitBegins(wait)));
            }
            call.waited = true;
            // Those behind the first are woken as they move up. Their own timer is for a first who is stopped.
            let due = obstacle.wait().unwrap_or(Duration::MAX);
            let nap = if is_first { due.min(LOOK_AGAIN) } else { due.saturating_add(LOOK_AGAIN) };
            let patience = self.config.guards.patience(obstacle, call.kind).saturating_sub(waited);
            self.wait_in(Seat::CallLine, nap.min(patience)).await;
        }
    }

    async fn ask(&self, call: Call, waited: Duration) -> Result<Answer> {
        let guards = &self.config.guards;
        let holds_probe = call.run_pass.is_some_and(|pass| pass.probe);
        self.transact(|record, seats, now| {
            // A run that probed in an earlier outage must not hold up the probes of this one.
            if holds_probe {
                seats.give(Seat::Probe);
            }
            let obstacle = match guards.admit(record, call, seats, now) {
                Ok(admitted) => {
                    seats.give(Seat::CallLine);
                    if admitted.pass.is_some_and(|pass| pass.probe) {
                        seats.take(Seat::Probe);
                    }
                    return Answer::Go(admitted);
                }
                Err(obstacle) => obstacle,
            };
            if guards.waits_for(obstacle, call.kind, waited) {
                if holds_probe && call.run_pass.is_some_and(|pass| record.breaker.honours(pass)) {
                    seats.take(Seat::Probe);
                }
                seats.take(Seat::CallLine);
                return Answer::Wait { obstacle, is_first: !seats.at_least(Seat::CallLine, 1) };
            }
            if call.kind == CallKind::First {
                record.count_rejection();
                seats.give_all();
            }
            Answer::No(obstacle)
        })
        .await
    }

    pub(super) async fn admit_hedge(&self) -> Result<Option<Ticket>> {
        let (guards, call) = (&self.config.guards, self.call(CallKind::Hedge));
        let admission = self.transact(|record, seats, now| {
            if let Some(bulkhead) = guards.bulkhead {
                bulkhead.check_room(seats)?;
            }
            let admitted = guards.admit(record, call, seats, now)?;
            if guards.bulkhead.is_some() {
                seats.take(Seat::Slot);
            }
            Ok::<_, Rejection>(admitted)
        });
        let admission =
            admission.await?.inspect_err(|why| self.say(Event::Detail(format!("no hedge: {}", why.reason()))));
        Ok(admission.ok().map(|admitted| self.ticket(admitted, guards.bulkhead.is_some())))
    }

    fn ticket(&self, Admitted { mut pass, transition }: Admitted, has_own_slot: bool) -> Ticket {
        transition.into_iter().for_each(|transition| self.log(transition));
        if self.config.guards.breaker.is_some_and(|breaker| breaker.counts == Counts::Runs) {
            self.run_call.set(pass.take().map(|pass| (pass, Duration::ZERO)));
        }
        Ticket { pass, has_own_slot }
    }
}
