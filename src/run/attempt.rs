//! One attempt under its timeouts, or two that race when a request is hedged.

use std::time::Duration;

use tokio::time::Instant;

use super::context::RunContext;
use super::gate::{Admission, Gate};
use super::run_end::{LastFailure, RunEnd};
use crate::event::{AttemptEntry, OutcomeName};
use crate::policy::classify::{Judgement, Verdict};
use crate::policy::condition::TargetKind;
use crate::policy::fault::CancelReason;
use crate::policy::outcome::{Outcome, OutcomeKind, TimeoutKind};
use crate::policy::transient::{Diagnosis, FailureClass};
use crate::policy::{Health, millis};
use crate::secrets::mask_quoted;
use crate::target::Target;
use crate::target::control::{AttemptControl, StopReason};
use crate::text::printable;

/// The most characters of a command's line that a message quotes.
const MAX_QUOTED: usize = 300;

/// An attempt that has ended. Its output is not yet delivered, and its result is not yet recorded or logged.
pub struct FinishedAttempt {
    pub number: u64,
    pub started: Instant,
    pub duration: Duration,
    pub outcome: Outcome,
    pub judgement: Judgement,
    /// How the run must end, if an interrupt, the total timeout or dobara's own failure has decided that.
    pub forced: Option<RunEnd>,
    /// It failed, but `--done-if` made it a success. Its output is no payload.
    pub is_done_anyway: bool,
}

/// The attempt that decides what happens next and, under `--hedge`, the copy that lost the race.
pub struct RaceResult {
    pub decisive: (FinishedAttempt, Admission),
    pub loser: Option<(FinishedAttempt, Admission)>,
}

/// Starts the attempts that the guards have admitted, and judges their outcomes.
pub struct Attempter<'a> {
    pub context: &'a RunContext<'a>,
    pub gate: &'a Gate<'a>,
    pub target: &'a dyn Target,
}

impl Attempter<'_> {
    pub async fn with_hedge(&self, number: u64, admission: Admission) -> RaceResult {
        match self.context.plan.retry.hedge.filter(|_| self.context.plan.retry.attempts.allow_more_than(number)) {
            // Boxed, so that a run with no hedge does not carry the state of two attempts.
            Some(delay) => Box::pin(self.race_with_copy(number, admission, delay)).await,
            None => RaceResult { decisive: (self.attempt(number, &self.new_control()).await, admission), loser: None },
        }
    }

    fn new_control(&self) -> AttemptControl {
        AttemptControl::recording(self.context.transcript.recorder())
    }

    /// Starts a copy of the attempt if it has had no reply after `delay`.
    async fn race_with_copy(&self, number: u64, admission: Admission, delay: Duration) -> RaceResult {
        let (first, second) = (self.new_control(), self.new_control());
        let first_ended = tokio::sync::Notify::new();
        let race = async |number: u64, own: &AttemptControl, rival: &AttemptControl| -> (FinishedAttempt, Instant) {
            let finished = self.attempt(number, own).await;
            if finished.judgement.verdict == Verdict::Success || finished.forced.is_some() {
                rival.stop(StopReason::Superseded);
            }
            (finished, Instant::now())
        };
        let original = async {
            let ended = race(number, &first, &second).await;
            first_ended.notify_one();
            ended
        };
        let copy = async {
            let admission = async {
                tokio::time::sleep(delay).await;
                if first.has_replied() { None } else { self.gate.admit_hedge().await }
            };
            let admission = tokio::select! {
                biased;
                () = first_ended.notified() => None,
                admission = admission => admission,
            }?;
            Some((race(number + 1, &second, &first).await, admission))
        };

        let ((original, original_ended), copy) = tokio::join!(original, copy);
        let Some(((copy, copy_ended), copy_admission)) = copy else {
            return RaceResult { decisive: (original, admission), loser: None };
        };
        let copy_decides = (copy.precedence(), copy_ended) > (original.precedence(), original_ended);
        let (original, copy) = ((original, admission), (copy, copy_admission));
        let (mut decisive, loser) = if copy_decides { (copy, original) } else { (original, copy) };
        decisive.0.outcome.retry_after = decisive.0.outcome.retry_after.max(loser.0.outcome.retry_after);
        RaceResult { decisive, loser: Some(loser) }
    }

    async fn attempt(&self, number: u64, control: &AttemptControl) -> FinishedAttempt {
        let started = Instant::now();
        self.context.attempt_began.notify_one();
        control.reset_idle_timer();
        let (outcome, own_failure) =
            match self.context.supervise(control, self.context.timeouts, self.target.attempt(number, control)).await {
                Ok(outcome) => (outcome, self.context.held_log.check().await.err().map(RunEnd::from)),
                Err(error) => (self.abandoned(), Some(RunEnd::from(error))),
            };
        let mut judgement = self.context.plan.conditions.judge(&outcome);
        let succeeded = judgement.verdict == Verdict::Success;
        judgement.is_waiting |= self.context.plan.retry.is_polling && !succeeded;
        // A success still counts if the lease was lost after the work was done.
        let is_cut =
            |run_end: &RunEnd| matches!(run_end, RunEnd::Interrupted(_)) && !self.context.finishes_when_interrupted();
        let forced = self.context.forced_end().filter(|run_end| !succeeded || is_cut(run_end));
        let mut forced = forced.or(own_failure).or(outcome.reader_gone.then_some(RunEnd::ReaderGone));
        if let Some(run_end) = &forced {
            judgement = Judgement::plain(Verdict::Stop, Health::Ignored, run_end.reason());
        } else if outcome.kind == OutcomeKind::Timeout(TimeoutKind::Total) {
            forced = Some(RunEnd::total_timeout());
        }
        let duration = started.elapsed();
        let finished = FinishedAttempt { number, started, duration, outcome, judgement, forced, is_done_anyway: false };
        self.context.transcript.add(number, || finished.failure().message, control.recorder());
        finished
    }

    /// The outcome of an attempt that dobara could not go on with. A request is cancelled, not signalled.
    fn abandoned(&self) -> Outcome {
        match self.context.plan.conditions.target_kind {
            TargetKind::Http => OutcomeKind::Cancelled(CancelReason::Abandoned).into(),
            _ => StopReason::Abandon.outcome(),
        }
    }
}

impl FinishedAttempt {
    /// Of two hedged copies, the one that ranks higher decides. An early error thus never beats a later success,
    /// and a reason to stop counts whichever came first.
    fn precedence(&self) -> (bool, bool, bool, bool) {
        let Self { outcome, judgement, forced, .. } = self;
        let is = |verdict: Verdict| judgement.verdict == verdict;
        (is(Verdict::Success), !outcome.superseded, forced.is_some(), is(Verdict::Stop))
    }

    pub fn failure(&self) -> LastFailure {
        let reason = self.judgement.reason.clone();
        let message = self.outcome.error.as_ref().map_or_else(|| reason.clone(), |error| format!("{reason}: {error}"));
        LastFailure { kind: self.outcome.kind, reason, message }
    }

    /// For `-v`: the class of a command's failure, and the line of its output that decided it.
    pub fn explanation(&self) -> Option<String> {
        let Diagnosis { reason, line, .. } = self.outcome.diagnosis.as_ref()?;
        let looks = match self.judgement.class.filter(|_| self.outcome.kind.code().is_some())? {
            FailureClass::Transient => "looks transient",
            FailureClass::Permanent => "looks permanent",
            FailureClass::Unknown => "was not recognised",
        };
        // Masking comes first, because a URL that is cut short may no longer show where its login ends.
        let quoted = line.as_deref().map(mask_quoted).map(|line| match line.char_indices().nth(MAX_QUOTED) {
            Some((end, _)) => format!(": {}...", printable(&line[..end])),
            None => format!(": {}", printable(&line)),
        });
        Some(format!("the failure of attempt {} {looks} ({reason}){}", self.number, quoted.unwrap_or_default()))
    }

    /// `verdict` says what dobara does next, so a failure that could be retried but is the last one is a `stop`.
    pub fn entry(&self, verdict: Verdict, wait: Option<Duration>) -> AttemptEntry {
        let (outcome, exit_code, signal, status) = match self.outcome.kind {
            OutcomeKind::Exit(code) => (OutcomeName::Exit, Some(code), None, None),
            OutcomeKind::Signal(signal) => (OutcomeName::Signal, None, Some(signal.number), None),
            OutcomeKind::Timeout(_) => (OutcomeName::Timeout, None, None, None),
            OutcomeKind::Status(status) => (OutcomeName::Status, None, None, Some(status)),
            OutcomeKind::Network(_) | OutcomeKind::NotReady(_) | OutcomeKind::Cancelled(_) => {
                (OutcomeName::Network, None, None, None)
            }
            OutcomeKind::Spawn { .. } => (OutcomeName::Spawn, None, None, None),
        };
        AttemptEntry {
            attempt: self.number,
            uncounted: 0,
            times: Some([self.started, self.started + self.duration].map(Into::into)),
            is_from_mirror: self.outcome.from_mirror,
            is_cancelled: self.outcome.superseded || matches!(self.forced, Some(RunEnd::Interrupted(_))),
            duration_ms: millis(self.duration),
            outcome,
            exit_code,
            signal,
            status,
            error: self.outcome.error.clone(),
            class: self.judgement.class,
            verdict,
            reason: self.judgement.reason.clone(),
            delay_ms: wait.map(millis),
            waiting: self.judgement.is_waiting,
            output_tail: None,
        }
    }
}
