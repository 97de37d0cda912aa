//! The retry loop: admit, attempt, judge, record, wait.

use std::convert::Infallible;
use std::mem;
use std::time::Duration;

use super::attempt::{Attempter, FinishedAttempt, RaceResult};
use super::cache::Cache;
use super::context::RunContext;
use super::gate::{Admission, CallReport, Gate};
use super::run_end::{LastFailure, RunEnd};
use super::{after_failure, scripts};
use crate::event::TestLists;
use crate::event::{AttemptEntry, Event, LogEntry};
use crate::exit::Exit;
use crate::output::hold_back;
use crate::policy::Health;
use crate::policy::backoff::BackoffState;
use crate::policy::classify::Verdict;
use crate::policy::condition::TargetKind;
use crate::policy::guards::Rejection;
use crate::policy::rate_feedback::{RateFeedback, RateReply};
use crate::policy::retry::{ExpectedRefusals, FailedAttempt, RetryDecision};
use crate::target::{NextAttempt, Target};
use crate::text::brief;

const MAX_LOG_TAIL_BYTES: usize = 8 * 1024;

/// What the retry loop carries from one attempt to the next.
#[derive(Default)]
pub struct RetryState {
    pub attempts: u64,
    /// The attempts that only found that the wait is not over.
    pub waiting_attempts: u64,
    /// The number of the attempt that decided the last step.
    pub last_attempt: u64,
    /// The attempts that do not count toward the limit: they moved a download forward, or were expected refusals.
    uncounted: u64,
    refusals: ExpectedRefusals,
    /// What the last attempt said about the service.
    pub health: Option<Health>,
    pub tests: TestLists,
    /// An unknown failure has had the one retry that `auto` allows.
    has_retried_unknown: bool,
    backoff: BackoffState,
}

/// Makes the attempts of one run.
pub struct Retries<'a> {
    pub context: &'a RunContext<'a>,
    pub gate: &'a Gate<'a>,
    pub target: &'a dyn Target,
    pub cache: Option<&'a Cache<'a>>,
}

/// What follows an attempt.
enum NextStep {
    Retry(Duration),
    Finish(RunEnd),
}

impl NextStep {
    fn wait(&self) -> Option<Duration> {
        if let Self::Retry(wait) = self { Some(*wait) } else { None }
    }
}

impl Retries<'_> {
    /// An `Err` is a run that was stopped before or between attempts: by a guard, the total timeout or an interrupt.
    pub async fn run(&self, state: &mut RetryState) -> Result<RunEnd, RunEnd> {
        tokio::select! {
            biased;
            ended = self.attempt_until_done(state) => ended,
            never = self.explain_long_hold() => match never {},
        }
    }

    async fn explain_long_hold(&self) -> Infallible {
        hold_back::long_hold().await;
        let flag = if self.context.plan.conditions.target_kind == TargetKind::Http { "-N" } else { "--live" };
        let held = format!("stdout has been held for {}, in case of a retry", brief(hold_back::LONG_HOLD));
        self.context.listener.emit(Event::Notice(format!("{held}; to stream it, use {flag}")));
        std::future::pending().await
    }

    /// Whether no retry, fallback or `--done-if` can follow the attempt that is about to start.
    fn is_last(&self, state: &RetryState, admission: &Admission) -> bool {
        let may_be_free = admission.permit.is_some() && self.context.plan.retry.refusals_are_free;
        !self.context.plan.retry.attempts.allow_more_than(state.attempts + 1 - state.uncounted)
            && !may_be_free
            && self.context.plan.hooks.fallback.is_none()
            && self.context.plan.hooks.done_if.is_none()
    }

    async fn attempt_until_done(&self, state: &mut RetryState) -> Result<RunEnd, RunEnd> {
        let attempts = Attempter { context: self.context, gate: self.gate, target: self.target };
        let mut last_failure: Option<LastFailure> = None;
        loop {
            let admission = self.admit(last_failure).await?;
            let next = NextAttempt { is_last: self.is_last(state, &admission), server_wait: admission.server_wait };
            self.context.unless_ended(self.target.prepare_attempt(next)).await?;
            self.context.listener.emit(Event::AttemptBegins(state.attempts + 1));
            // Messages must come before the command's output, and must not pile up behind a stalled reader.
            self.context.unless_ended(self.context.listener.flush()).await?;
            let RaceResult { decisive: (mut finished, admission), loser } =
                attempts.with_hedge(state.attempts + 1, admission).await;
            state.attempts += 1 + u64::from(loser.is_some());
            state.waiting_attempts += u64::from(finished.judgement.is_waiting);
            state.last_attempt = finished.number;
            after_failure::follow_up(self.context, self.target, &mut finished, state.attempts).await;
            state.health = Some(finished.judgement.health);
            if let Some(cache) = self.cache {
                cache.count_permanent_failure(&finished.outcome, &finished.judgement).await;
            }
            if let Some((loser, admission)) = loser {
                state.waiting_attempts += u64::from(loser.judgement.is_waiting);
                self.conclude_loser(&loser, admission, state.uncounted).await;
            }

            let mut step = self.decide(&finished, &admission, state);
            if step.wait().is_some()
                && let Some(run_end) = after_failure::refuse_spent_pipe(self.context, &finished).await
            {
                step = NextStep::Finish(run_end);
            }
            let wait = match self.conclude(&finished, admission, step, state.uncounted).await {
                NextStep::Retry(wait) => wait,
                NextStep::Finish(run_end) => return Ok(run_end),
            };
            let failure = finished.failure();
            scripts::run_on_retry(self.context, &failure, state.attempts).await?;
            self.context.wait(wait).await?;
            last_failure = Some(failure);
        }
    }

    async fn admit(&self, last_failure: Option<LastFailure>) -> Result<Admission, RunEnd> {
        let admitted = self.gate.admit(last_failure.is_some(), self.target.has_mirror()).await;
        admitted.map_err(|run_end| match (run_end, last_failure) {
            (RunEnd::Rejected(rejection), Some(failure)) => retry_rejected(failure, &rejection),
            (run_end, _) => run_end,
        })
    }

    fn decide(&self, finished: &FinishedAttempt, admission: &Admission, state: &mut RetryState) -> NextStep {
        let FinishedAttempt { judgement, forced, .. } = finished;
        match (forced, judgement.verdict, &judgement.why_stop) {
            (Some(run_end), ..) => NextStep::Finish(run_end.clone()),
            (None, Verdict::Success, _) => NextStep::Finish(RunEnd::Success(judgement.reason.clone())),
            (None, _, Some(why)) => NextStep::Finish(RunEnd::Permanent(finished.failure().with_stop_reason(None, why))),
            (None, _, None) if judgement.is_unknown_retry && mem::replace(&mut state.has_retried_unknown, true) => {
                let why = "the failure was not recognised, so auto retried it only once; \
                           for more attempts, add --retry-on 'output:REGEX'";
                NextStep::Finish(RunEnd::Exhausted(finished.failure().with_stop_reason(None, why)))
            }
            (None, _, None) => self.schedule_retry(finished, admission, state),
        }
    }

    /// Asks the policy whether a failure that may be retried will be, and when.
    fn schedule_retry(&self, finished: &FinishedAttempt, admission: &Admission, state: &mut RetryState) -> NextStep {
        let (outcome, failure) = (&finished.outcome, finished.failure());
        let is_expected_refusal = admission.permit.is_some() && state.refusals.add(RateReply::of(outcome));
        state.uncounted += u64::from(
            (outcome.progressed && self.context.plan.retry.progress_is_free)
                || (is_expected_refusal && self.context.plan.retry.refusals_are_free),
        );
        let failed = FailedAttempt {
            attempts_made: state.attempts - state.uncounted,
            attempt_duration: finished.duration,
            run_duration: self.context.started.elapsed(),
            time_left: self.context.time_left(),
            retry_after: outcome.retry_after,
            progressed: outcome.progressed,
            is_expected_refusal,
        };
        let retry_limit = self.context.plan.guards.retry_limit.as_ref();
        NextStep::Finish(
            match self.context.plan.retry.next(&failed, &mut state.backoff, &mut self.context.jitter.borrow_mut()) {
                RetryDecision::Wait(wait) => match retry_limit.and_then(|limit| limit.refuses(wait)) {
                    Some(why) => RunEnd::Exhausted(failure.with_stop_reason(None, &why)),
                    None => return NextStep::Retry(wait),
                },
                RetryDecision::OutOfAttempts => RunEnd::Exhausted(failure),
                RetryDecision::OutOfTime(wait) => RunEnd::wait_does_not_fit(Some(&failure.message), wait),
                RetryDecision::OutsideWindow => RunEnd::Exhausted(
                    failure.with_stop_reason(None, "the next attempt would start after --retry-max-time"),
                ),
                RetryDecision::ServerAsksTooMuch(wait) => {
                    let why = format!("the server asks for a wait of {}, which is over --max-retry-after", brief(wait));
                    RunEnd::Exhausted(failure.with_stop_reason(None, &why))
                }
            },
        )
    }

    /// Settles the output, tells the guards and logs the attempt. Either of the first two can change the step.
    async fn conclude(
        &self,
        finished: &FinishedAttempt,
        admission: Admission,
        mut step: NextStep,
        uncounted: u64,
    ) -> NextStep {
        let succeeded = matches!(step, NextStep::Finish(RunEnd::Success(_)));
        let has_payload = succeeded && !finished.is_done_anyway;
        if let Some(cache) = self.cache.filter(|_| has_payload) {
            cache.store_answer(finished.number).await;
        }
        if let Err(run_end) = self.context.deliver(self.target.deliver_or_discard(finished.number, has_payload)).await {
            step = NextStep::Finish(run_end);
        }
        if let Some(rejection) = self.gate.record(admission, self.call_report(finished, step.wait())).await {
            step = NextStep::Finish(retry_rejected(finished.failure(), &rejection));
        }
        if let Some(explanation) = finished.explanation() {
            self.context.listener.emit(Event::Detail(explanation));
        }
        let verdict = match step {
            _ if succeeded => Verdict::Success,
            NextStep::Retry(_) => Verdict::Retry,
            NextStep::Finish(_) => Verdict::Stop,
        };
        let entry =
            AttemptEntry { uncounted, output_tail: self.output_tail(finished), ..finished.entry(verdict, step.wait()) };
        self.context.listener.emit(Event::Log(LogEntry::Attempt(entry)));
        if verdict == Verdict::Retry {
            self.gate
                .report_transitions(
                    "retry",
                    Exit::of_failure(finished.outcome.kind, self.context.plan.conditions.target_kind),
                )
                .await;
        }
        step
    }

    async fn conclude_loser(&self, loser: &FinishedAttempt, admission: Admission, uncounted: u64) {
        // The loser delivers no output. An error here would also end the winning attempt, which reports it.
        let _ = self.context.deliver(self.target.deliver_or_discard(loser.number, false)).await;
        self.gate.record(admission, self.call_report(loser, None)).await;
        let verdict = if loser.judgement.verdict == Verdict::Retry { Verdict::Retry } else { Verdict::Stop };
        let entry = AttemptEntry { uncounted, output_tail: self.output_tail(loser), ..loser.entry(verdict, None) };
        self.context.listener.emit(Event::Log(LogEntry::Attempt(entry)));
    }

    fn output_tail(&self, finished: &FinishedAttempt) -> Option<String> {
        let failed = finished.judgement.verdict != Verdict::Success && !finished.outcome.superseded;
        let lines = self.context.plan.log_tail_lines;
        (failed && lines > 0).then(|| self.context.masked_tail(finished.number, lines, MAX_LOG_TAIL_BYTES))
    }

    fn call_report(&self, finished: &FinishedAttempt, next_wait: Option<Duration>) -> CallReport {
        CallReport {
            health: finished.judgement.health,
            duration: finished.duration,
            retry_after: finished.outcome.shared_wait.map(|asked| asked.min(self.context.plan.retry.max_retry_after)),
            rate_feedback: RateFeedback::of(&finished.outcome, self.context.plan.retry.max_retry_after),
            next_wait,
        }
    }
}

/// A guard that turns a retry away ends the run with the last attempt's status.
fn retry_rejected(failure: LastFailure, rejection: &Rejection) -> RunEnd {
    RunEnd::Exhausted(failure.with_stop_reason(Some(rejection.reason()), &rejection.to_string()))
}
