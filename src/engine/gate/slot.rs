//! The two ends of a run: getting past the bulkhead, and giving everything back.

use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use super::{Ending, Shared, Stage};
use crate::event::Event;
use crate::policy::Health;
use crate::policy::guards::{Arrival, CallKind, Rejection, Seat};
use crate::text::brief;

impl Shared<'_> {
    /// The outer error is the store's.
    pub(super) async fn enter(&self) -> Result<Result<(), Ending>> {
        let (guards, began) = (&self.config.guards, Instant::now());
        loop {
            let in_line = self.stage.get() == Stage::KeptOut;
            let waited = if in_line { began.elapsed() } else { Duration::ZERO };
            let arrival = self.transact(|record, seats, now| {
                let arrival = guards.arrive(record, in_line.then_some(waited), seats, now);
                match arrival {
                    Arrival::Waits(_) => seats.take(Seat::SlotLine),
                    _ => seats.give(Seat::SlotLine),
                }
                if arrival == Arrival::Enters && guards.bulkhead.is_some() {
                    seats.take(Seat::Slot);
                }
                arrival
            });
            match arrival.await? {
                Arrival::Enters => {
                    self.stage.set(Stage::Inside(waited));
                    return Ok(Ok(()));
                }
                Arrival::Skips(age) => {
                    self.stage.set(Stage::Arriving);
                    return Ok(Err(Ending::Skipped(format!(
                        "the last success was {} ago, within --min-interval",
                        brief(age)
                    ))));
                }
                Arrival::Rejected(rejection, transition) => {
                    self.stage.set(if rejection.is_full() { Stage::KeptOut } else { Stage::Arriving });
                    self.unannounced.borrow_mut().extend(transition);
                    return Ok(Err(Ending::Rejected(rejection)));
                }
                Arrival::Waits(full) => self.wait_for_slot(full, began).await,
            }
        }
    }

    async fn wait_for_slot(&self, full: Rejection, began: Instant) {
        if self.stage.replace(Stage::KeptOut) != Stage::KeptOut {
            self.say(Event::Detail(format!("waiting for a slot of {}", self.config.name)));
        }
        let patience = self.config.guards.patience(full, CallKind::First);
        self.wait_in(Seat::SlotLine, patience.saturating_sub(began.elapsed())).await;
    }

    /// Whether success or failure differs from the last run, if that can be known.
    pub(super) async fn leave(&self, ending: &Ending, last_health: Health) -> Option<bool> {
        let counts_as_run = match (self.stage.get(), ending) {
            (Stage::Running(_), _) => true,
            (Stage::KeptOut, Ending::Rejected(_) | Ending::OutOfTime(_)) => self.config.full_is_failure,
            _ => false,
        };
        let holds_nothing = matches!(ending, Ending::Rejected(_) | Ending::Skipped(_));
        if holds_nothing && !counts_as_run {
            return Some(false);
        }
        if let Some((pass, took)) = self.run_call.take() {
            let was_cut = matches!(ending, Ending::Interrupted(_) | Ending::Broken(_));
            self.unrecorded.borrow_mut().add_call(pass, if was_cut { Health::Ignored } else { last_health }, took);
        }
        let succeeded = matches!(ending, Ending::Success(_));
        self.write(|record, seats, now| {
            seats.give_all();
            counts_as_run && self.config.guards.finish(record, succeeded, now) != succeeded
        })
        .await
    }
}
