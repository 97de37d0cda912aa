//! The retry loop: admit, attempt, judge, record, wait.

use std::convert::Infallible;
use std::time::Duration;

use super::Engine;
use super::attempt::{Attempted, Round};
use super::ending::{Ending, Failure};
use super::gate::{Admission, CallReport, Rejection};
use crate::event::{AttemptEntry, Entry, Event};
use crate::exit::Exit;
use crate::policy::backoff::Position;
use crate::policy::classify::Verdict;
use crate::policy::retry::{FailedAttempt, Next};
use crate::policy::{Health, Random};
use crate::text::brief;

pub struct Progress {
    pub attempts: u64,
    /// The attempts that moved a download forward, where those do not count toward the limit.
    uncounted: u64,
    /// The last attempt's.
    pub health: Health,
    position: Position,
    random: Random,
}

impl Progress {
    pub fn new(random: Random) -> Self {
        Self { attempts: 0, uncounted: 0, health: Health::Ignored, position: Position::default(), random }
    }
}

impl Engine<'_> {
    /// Every way out is an ending, success included, so that `?` can carry it.
    pub(super) async fn retry_loop(&self, progress: &mut Progress) -> Result<Infallible, Ending> {
        // The splay comes first, so that no slot is held through it.
        let splay = self.retry.first_wait(&mut progress.random);
        if !splay.is_zero() {
            self.wait(splay).await?;
        }
        self.context.bounded(self.gate.enter()).await.map_err(while_held_back)??;

        let mut last_failure: Option<Failure> = None;
        loop {
            let admission = self.gate.admit(last_failure.is_some(), self.target.has_mirror());
            let ticket = match (self.context.bounded(admission).await.map_err(while_held_back)?, last_failure) {
                (Err(Ending::Rejected(rejection)), Some(failure)) => return Err(refused(failure, &rejection)),
                (admission, _) => admission?,
            };
            if let Some(wait) = ticket.held_for {
                self.target.use_mirrors_for(wait);
            }
            let Round { decisive: (attempted, ticket), loser } = self.round(progress.attempts + 1, ticket).await;
            progress.attempts += 1 + u64::from(loser.is_some());
            progress.health = attempted.judgement.health;
            if let Some((loser, ticket)) = loser {
                self.conclude_loser(&loser, ticket, progress.uncounted).await;
            }

            let decision = self.decide(&attempted, progress);
            let wait = self.conclude(&attempted, ticket, decision, progress.uncounted).await?;
            let failure = attempted.failure();
            self.clean_up(&failure, progress.attempts).await?;
            self.wait(wait).await?;
            last_failure = Some(failure);
        }
    }

    /// The wait before the next attempt, or why there is none.
    fn decide(&self, attempted: &Attempted, progress: &mut Progress) -> Result<Duration, Ending> {
        let Attempted { outcome, judgement, forced, .. } = attempted;
        if let Some(ending) = forced {
            return Err(ending.clone());
        }
        if judgement.verdict == Verdict::Success {
            return Err(Ending::Success(judgement.reason.clone()));
        }
        let failure = attempted.failure();
        if judgement.verdict == Verdict::Stop {
            return Err(Ending::Permanent(
                judgement.why_stop.into_iter().fold(failure, |failure, why| failure.because(None, why)),
            ));
        }
        progress.uncounted += u64::from(outcome.progressed && self.retry.progress_is_free);
        let failed = FailedAttempt {
            attempts_made: progress.attempts - progress.uncounted,
            attempt_duration: attempted.duration,
            run_duration: self.context.started.elapsed(),
            time_left: self.context.time_left(),
            retry_after: outcome.retry_after,
            progressed: outcome.progressed,
        };
        Err(match self.retry.next(&failed, &mut progress.position, &mut progress.random) {
            Next::Wait(wait) => return Ok(wait),
            Next::OutOfAttempts => Ending::Exhausted(failure),
            Next::OutOfTime(wait) => Ending::OutOfTime(format!(
                "{}; a wait of {} does not fit in the total timeout",
                failure.account,
                brief(wait)
            )),
            Next::OutsideWindow => {
                Ending::Exhausted(failure.because(None, "the next attempt would start after --retry-max-time"))
            }
            Next::ServerAsksTooMuch(wait) => {
                let why = format!("the server asks for a wait of {}, which is over --max-retry-after", brief(wait));
                Ending::Exhausted(failure.because(None, &why))
            }
        })
    }

    /// Settles the output, tells the guards and logs the attempt. Either of the first two can overturn the decision.
    async fn conclude(
        &self,
        attempted: &Attempted,
        ticket: Admission,
        decision: Result<Duration, Ending>,
        uncounted: u64,
    ) -> Result<Duration, Ending> {
        let succeeded = matches!(decision, Err(Ending::Success(_)));
        let mut decision = self.deliver(self.target.settle(attempted.number, succeeded)).await.and(decision);
        let next_wait = decision.as_ref().ok().copied();
        if let Some(rejection) = self.gate.record(ticket, self.call_report(attempted, next_wait)).await {
            decision = decision.and(Err(refused(attempted.failure(), &rejection)));
        }
        let verdict = match decision {
            _ if succeeded => Verdict::Success,
            Ok(_) => Verdict::Retry,
            Err(_) => Verdict::Stop,
        };
        let entry = AttemptEntry { uncounted, ..attempted.entry(verdict, decision.as_ref().ok().copied()) };
        self.context.listener.emit(Event::Entry(Entry::Attempt(entry)));
        if decision.is_ok() {
            self.gate.announce("retry", Exit::of_failure(attempted.outcome.kind, self.rules.subject)).await;
        }
        decision
    }

    async fn conclude_loser(&self, loser: &Attempted, ticket: Admission, uncounted: u64) {
        // Nothing is delivered for a loser, and what could cut this short ends the round's other attempt too.
        let _ = self.deliver(self.target.settle(loser.number, false)).await;
        self.gate.record(ticket, self.call_report(loser, None)).await;
        let verdict = if loser.judgement.verdict == Verdict::Retry { Verdict::Retry } else { Verdict::Stop };
        self.context
            .listener
            .emit(Event::Entry(Entry::Attempt(AttemptEntry { uncounted, ..loser.entry(verdict, None) })));
    }

    fn call_report(&self, attempted: &Attempted, next_wait: Option<Duration>) -> CallReport {
        CallReport {
            health: attempted.judgement.health,
            duration: attempted.duration,
            retry_after: attempted.outcome.shared_wait.map(|asked| asked.min(self.retry.max_retry_after)),
            next_wait,
        }
    }
}

fn while_held_back(ending: Ending) -> Ending {
    match ending {
        Ending::OutOfTime(why) => {
            Ending::OutOfTime(format!("{why} while waiting for a slot, a permit or the shared state"))
        }
        other => other,
    }
}

/// A guard that turns a retry away ends the run with the last attempt's status.
fn refused(failure: Failure, rejection: &Rejection) -> Ending {
    Ending::Exhausted(failure.because(Some(rejection.reason()), &rejection.to_string()))
}
