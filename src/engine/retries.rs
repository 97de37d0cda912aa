//! The retry loop: admit, attempt, judge, record, wait.

use std::time::Duration;

use super::Engine;
use super::attempt::{FinishedAttempt, Round};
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

/// What follows an attempt.
enum Step {
    Retry(Duration),
    Finish(Ending),
}

impl Step {
    fn wait(&self) -> Option<Duration> {
        if let Self::Retry(wait) = self { Some(*wait) } else { None }
    }
}

impl Engine<'_> {
    /// An `Err` is a run that was stopped between attempts: by a guard, the total timeout or an interrupt.
    pub(super) async fn retry_loop(&self, progress: &mut Progress) -> Result<Ending, Ending> {
        // The splay comes first, so that no slot is held through it.
        let splay = self.retry.first_wait(&mut progress.random);
        if !splay.is_zero() {
            self.wait(splay).await?;
        }
        self.wait_for_guards(self.gate.enter()).await?;

        let mut last_failure: Option<Failure> = None;
        loop {
            let admission = self.admit(last_failure).await?;
            // Messages must come before the command's output, and must not pile up behind a stalled reader.
            self.context.bounded(self.context.listener.flush()).await?;
            let Round { decisive: (attempted, admission), loser } = self.round(progress.attempts + 1, admission).await;
            progress.attempts += 1 + u64::from(loser.is_some());
            progress.health = attempted.judgement.health;
            if let Some((loser, admission)) = loser {
                self.conclude_loser(&loser, admission, progress.uncounted).await;
            }

            let step = self.decide(&attempted, progress);
            let wait = match self.conclude(&attempted, admission, step, progress.uncounted).await {
                Step::Retry(wait) => wait,
                Step::Finish(ending) => return Ok(ending),
            };
            let failure = attempted.failure();
            self.clean_up(&failure, progress.attempts).await?;
            self.wait(wait).await?;
            last_failure = Some(failure);
        }
    }

    async fn admit(&self, last_failure: Option<Failure>) -> Result<Admission, Ending> {
        let admitted = self.wait_for_guards(self.gate.admit(last_failure.is_some(), self.target.has_mirror())).await;
        let admission = admitted.map_err(|ending| match (ending, last_failure) {
            (Ending::Rejected(rejection), Some(failure)) => refused(failure, &rejection),
            (ending, _) => ending,
        })?;
        if let Some(wait) = admission.held_for {
            self.target.use_mirrors_for(wait);
        }
        Ok(admission)
    }

    async fn wait_for_guards<T>(&self, answer: impl Future<Output = Result<T, Ending>>) -> Result<T, Ending> {
        self.context.bounded(answer).await.map_err(|ending| match ending {
            Ending::OutOfTime(why) => {
                Ending::OutOfTime(format!("{why} while waiting for a slot, a permit or the shared state"))
            }
            other => other,
        })?
    }

    fn decide(&self, attempted: &FinishedAttempt, progress: &mut Progress) -> Step {
        let FinishedAttempt { judgement, forced, .. } = attempted;
        match (forced, judgement.verdict, judgement.why_stop) {
            (Some(ending), ..) => Step::Finish(ending.clone()),
            (None, Verdict::Success, _) => Step::Finish(Ending::Success(judgement.reason.clone())),
            (None, _, Some(why)) => Step::Finish(Ending::Permanent(attempted.failure().because(None, why))),
            (None, _, None) => self.schedule_retry(attempted, progress),
        }
    }

    /// Asks the policy whether a failure that may be retried will be, and when.
    fn schedule_retry(&self, attempted: &FinishedAttempt, progress: &mut Progress) -> Step {
        let (outcome, failure) = (&attempted.outcome, attempted.failure());
        progress.uncounted += u64::from(outcome.progressed && self.retry.progress_is_free);
        let failed = FailedAttempt {
            attempts_made: progress.attempts - progress.uncounted,
            attempt_duration: attempted.duration,
            run_duration: self.context.started.elapsed(),
            time_left: self.context.time_left(),
            retry_after: outcome.retry_after,
            progressed: outcome.progressed,
        };
        Step::Finish(match self.retry.next(&failed, &mut progress.position, &mut progress.random) {
            Next::Wait(wait) => return Step::Retry(wait),
            Next::OutOfAttempts => Ending::Exhausted(failure),
            Next::OutOfTime(wait) => Ending::wait_does_not_fit(Some(&failure.account), wait),
            Next::OutsideWindow => {
                Ending::Exhausted(failure.because(None, "the next attempt would start after --retry-max-time"))
            }
            Next::ServerAsksTooMuch(wait) => {
                let why = format!("the server asks for a wait of {}, which is over --max-retry-after", brief(wait));
                Ending::Exhausted(failure.because(None, &why))
            }
        })
    }

    /// Settles the output, tells the guards and logs the attempt. Either of the first two can change the step.
    async fn conclude(
        &self,
        attempted: &FinishedAttempt,
        admission: Admission,
        mut step: Step,
        uncounted: u64,
    ) -> Step {
        let succeeded = matches!(step, Step::Finish(Ending::Success(_)));
        if let Err(ending) = self.deliver(self.target.settle(attempted.number, succeeded)).await {
            step = Step::Finish(ending);
        }
        if let Some(rejection) = self.gate.record(admission, self.call_report(attempted, step.wait())).await {
            step = Step::Finish(refused(attempted.failure(), &rejection));
        }
        let verdict = match step {
            _ if succeeded => Verdict::Success,
            Step::Retry(_) => Verdict::Retry,
            Step::Finish(_) => Verdict::Stop,
        };
        let entry = AttemptEntry { uncounted, ..attempted.entry(verdict, step.wait()) };
        self.context.listener.emit(Event::Entry(Entry::Attempt(entry)));
        if verdict == Verdict::Retry {
            self.gate.announce("retry", Exit::of_failure(attempted.outcome.kind, self.rules.subject)).await;
        }
        step
    }

    async fn conclude_loser(&self, loser: &FinishedAttempt, admission: Admission, uncounted: u64) {
        // Nothing is delivered for a loser, and what could cut this short ends the round's other attempt too.
        let _ = self.deliver(self.target.settle(loser.number, false)).await;
        self.gate.record(admission, self.call_report(loser, None)).await;
        let verdict = if loser.judgement.verdict == Verdict::Retry { Verdict::Retry } else { Verdict::Stop };
        self.context
            .listener
            .emit(Event::Entry(Entry::Attempt(AttemptEntry { uncounted, ..loser.entry(verdict, None) })));
    }

    fn call_report(&self, attempted: &FinishedAttempt, next_wait: Option<Duration>) -> CallReport {
        CallReport {
            health: attempted.judgement.health,
            duration: attempted.duration,
            retry_after: attempted.outcome.shared_wait.map(|asked| asked.min(self.retry.max_retry_after)),
            next_wait,
        }
    }
}

/// A guard that turns a retry away ends the run with the last attempt's status.
fn refused(failure: Failure, rejection: &Rejection) -> Ending {
    Ending::Exhausted(failure.because(Some(rejection.reason()), &rejection.to_string()))
}
