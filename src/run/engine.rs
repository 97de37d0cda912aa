//! The steps of a run, in order. A command, a request, a check of `wait`, a batch and each of its items all take them.
//!
//! The limits nest in this order, outermost first: fallback, stale answer, total timeout, cache, bulkhead, retries,
//! breaker with rate and budget, attempt timeout.

use std::pin::{Pin, pin};

use anyhow::Result;

use super::cache::Cache;
use super::context::RunContext;
use super::gate::Gate;
use super::ping::Monitor;
use super::plan::TargetPlan;
use super::retries::{Retries, RetryState};
use super::run_end::RunEnd;
use super::work::FinishedRun;
use super::{scripts, show, targets};
use crate::event::{Event, LogEntry, RunEntry, TestLists};
use crate::exit::Exit;
use crate::platform::interrupts;
use crate::policy::{Health, millis};
use crate::target::{RunSummary, Target};

/// Other runs, which a run makes in place of attempts.
pub type NestedRuns<'a> = Pin<Box<dyn Future<Output = Result<NestedEnd>> + 'a>>;

/// How the nested runs ended together. Their maker has told the user already.
pub struct NestedEnd {
    pub run_end: RunEnd,
    /// Every failure had a fallback or a stale answer, so the status is 0 although the work has failed.
    pub is_replaced: bool,
    pub headline: String,
}

/// What a run does once the guards have let it in.
enum Work<'a> {
    Attempts(&'a dyn Target),
    Nested(NestedRuns<'a>),
    Blocked(RunEnd),
}

struct Engine<'a> {
    context: &'a RunContext<'a>,
    gate: Gate<'a>,
    /// `None` once it has finished.
    target: Option<&'a dyn Target>,
    cache: Option<Cache<'a>>,
}

/// Attempts the target of the context's plan.
pub async fn run(context: &RunContext<'_>) -> FinishedRun {
    match targets::open(context) {
        Ok(target) => monitor(context, Work::Attempts(&*target)).await,
        Err(run_end) => monitor(context, Work::Blocked(run_end)).await,
    }
}

/// Makes the nested runs under the guards, the total timeout and the reports of the context's plan.
pub async fn run_around(context: &RunContext<'_>, nested: NestedRuns<'_>) -> FinishedRun {
    match &context.plan.target {
        TargetPlan::Blocked(run_end) => monitor(context, Work::Blocked(run_end.clone())).await,
        _ => monitor(context, Work::Nested(nested)).await,
    }
}

/// Sends the pings of `--ping` around the steps.
async fn monitor(context: &RunContext<'_>, work: Work<'_>) -> FinishedRun {
    match context.plan.ping.clone().map(Monitor::new).transpose() {
        // Boxed, so that a run with no monitor does not carry the state of its requests.
        Ok(Some(monitor)) => Box::pin(monitor.watch(context, steps(context, work))).await,
        Ok(None) => Box::pin(steps(context, work)).await,
        Err(error) => Box::pin(steps(context, Work::Blocked(error.into()))).await,
    }
}

async fn steps(context: &RunContext<'_>, work: Work<'_>) -> FinishedRun {
    let plan = context.plan;

    // Set up.
    let started = context.session.start_error.take().map_or(Ok(()), Err).and(show::hold_log(context).await);
    let work = started.map_or_else(|error| Work::Blocked(error.into()), |()| work);
    let target = if let Work::Attempts(target) = work { Some(target) } else { None };
    let cache = target.and_then(Target::cacheable).and_then(|target| Cache::open(context, target));
    let mut engine = Engine { context, gate: Gate::new(context), target, cache };

    // Pass the guards, and do the work.
    let (mut state, mut nested) = (RetryState::default(), None);
    // Pinned here, or its large state would be copied at each level.
    let mut run_end = engine.unless_abandoned(pin!(engine.work(work, &mut state, &mut nested))).await;

    // A success is recorded only once all that it writes is written.
    if matches!(run_end, RunEnd::Success(_)) {
        run_end = engine.finish_target(&run_end, &mut state, false).await.err().unwrap_or(run_end);
        engine.target = None;
    }

    // Record the result, and free the slot.
    let has_changed = engine.gate.leave(&run_end, plan.exit(&run_end), state.health.unwrap_or(Health::Ignored)).await;
    if let Some(cache) = &engine.cache {
        cache.give_up_lock().await;
    }
    engine.gate.report_transitions(run_end.result().name(), plan.exit(&run_end)).await;

    // Deliver the last output, or what stands in for it.
    let recorded = run_end.result();
    let mut finished = match nested {
        Some(nested) => engine.conclude_nested(nested),
        None => engine.conclude(run_end, &mut state).await,
    };

    // Report. The nested runs have had their own log lines and hooks, which tell all unless they were cut short.
    let entry = engine.entry(&finished, &state);
    if finished.is_told_by_nested_runs() {
        context.listener.emit(Event::BatchEnds(entry));
    } else {
        context.listener.emit(Event::Log(LogEntry::Run(entry)));
        // An interrupt, or output that could not be delivered, is an ending that the record has not seen.
        scripts::run_last_hook(context, &finished, has_changed || finished.run_end.result() != recorded).await;
    }
    show::finish(context, &mut finished, has_changed, engine.gate.unguarded_warning()).await;
    finished
}

impl Engine<'_> {
    /// An `Err` is a run that was stopped before or between attempts: by a guard, the total timeout or an interrupt.
    async fn work(
        &self,
        work: Work<'_>,
        state: &mut RetryState,
        nested: &mut Option<NestedEnd>,
    ) -> Result<RunEnd, RunEnd> {
        let Self { context, gate, cache, .. } = self;
        match work {
            Work::Blocked(run_end) => Err(run_end),
            Work::Attempts(target) => {
                if let Some(why) = context.unless_ended(context.plan.reason_to_skip()).await? {
                    return Ok(RunEnd::Skipped { reason: "output exists", why });
                }
                if let Some(cache) = cache
                    && let Some(replayed) = cache.replay_fresh_answer().await?
                {
                    return Ok(replayed);
                }
                self.enter().await?;
                Retries { context, gate, target, cache: cache.as_ref() }.run(state).await
            }
            Work::Nested(runs) => {
                self.enter().await?;
                gate.admit(false, true).await?;
                Ok(nested.insert(runs.await?).run_end.clone())
            }
        }
    }

    /// Waits out the splay, and passes the pause, `--min-interval` and the bulkhead.
    async fn enter(&self) -> Result<(), RunEnd> {
        // The splay comes before the guards, so that no slot is held through it.
        let splay = self.context.plan.retry.splay_wait(&mut self.context.jitter.borrow_mut());
        if !splay.is_zero() {
            self.context.wait(splay).await?;
        }
        let entered = self.gate.enter().await;
        if let Err(RunEnd::Skipped { .. }) = entered {
            show::warn_of_emptied_file(self.context, self.target.and(self.context.plan.destination()));
        }
        entered
    }

    /// Abandons the work if the slot is lost, or if `--show` can no longer keep the log.
    async fn unless_abandoned(&self, work: impl Future<Output = Result<RunEnd, RunEnd>>) -> RunEnd {
        let watch = async {
            let (why, grace) = tokio::select! {
                lost = self.gate.lost() => lost,
                why = self.context.held_log.failed() => (why, self.context.launcher.termination.kill_after),
            };
            self.context.abandon(why, grace);
            std::future::pending().await
        };
        // The watch comes first, so that nothing is started once the slot is lost.
        tokio::select! {
            biased;
            never = watch => never,
            ended = work => ended.unwrap_or_else(|stopped| stopped),
        }
    }

    /// Delivers the last attempt's output, a stale answer or the fallback's output, and says why the run failed.
    async fn conclude(&self, mut run_end: RunEnd, state: &mut RetryState) -> FinishedRun {
        let (context, plan, attempts) = (self.context, self.context.plan, state.attempts);
        let (mut stale, mut fallback) = (None, None);
        if let Some(target) = self.target {
            let has_written_stdout =
                target.has_written_stdout() || self.cache.as_ref().is_some_and(Cache::has_replayed);
            if run_end.allows_fallback() && !has_written_stdout {
                if let Some(cache) = &self.cache {
                    stale = cache.stale_answer().await;
                }
                fallback = plan.hooks.fallback.as_ref().filter(|_| stale.is_none());
            }
            let fallback_follows = stale.is_some() || fallback.is_some();
            if let Err(cut) = self.finish_target(&run_end, state, fallback_follows).await {
                (run_end, stale, fallback) = (cut, None, None);
            }
        }
        let is_job = plan.command().is_some_and(|command| command.is_job);
        match run_end.final_message((!is_job).then_some(attempts), self.gate.name(), self.gate.holder()) {
            Some(Event::Detail(text)) if show::tells_of_skip(context, &run_end) => {
                context.listener.emit(Event::Notice(text));
            }
            Some(event) => context.listener.emit(event),
            None => {}
        }
        let mut replacement: Option<Exit> = None;
        if let Some((cache, answer)) = self.cache.as_ref().zip(stale) {
            replacement = Some(cache.serve_stale(answer).await);
        }
        if let Some(script) = fallback {
            replacement = Some(scripts::fall_back(context, script, &run_end, attempts).await);
        }
        if let Some(signal) = interrupts::first().filter(|_| !self.stays_a_success(&run_end)) {
            (run_end, replacement) = (RunEnd::Interrupted(signal), None);
        }
        let work_exit = plan.exit(&run_end);
        FinishedRun {
            run_end,
            work_exit,
            exit: replacement.unwrap_or(work_exit),
            attempts,
            last_attempt: state.last_attempt,
            used_fallback: fallback.is_some(),
            headline: None,
        }
    }

    /// Lets the target write what follows its last attempt.
    async fn finish_target(
        &self,
        run_end: &RunEnd,
        state: &mut RetryState,
        fallback_follows: bool,
    ) -> Result<(), RunEnd> {
        let Some(target) = self.target else { return Ok(()) };
        let (exit, reason) = (self.context.plan.exit(run_end), run_end.reason());
        let mut summary =
            RunSummary { exit, attempts: state.attempts, reason, fallback_follows, tests: TestLists::default() };
        let delivered = self.context.deliver(target.finish(&mut summary)).await;
        state.tests = summary.tests;
        delivered
    }

    /// A nested run that is interrupted will be made again, so one that has nothing left to do must stay a success.
    fn stays_a_success(&self, run_end: &RunEnd) -> bool {
        if !self.context.is_nested || !matches!(run_end, RunEnd::Success(_)) {
            return false;
        }
        if self.context.plan.hooks.on_success.is_none() {
            return true;
        }
        let cannot_be_repeated = self.context.finishes_when_interrupted();
        if cannot_be_repeated {
            self.context.listener.emit(Event::Warning("the work is done, but the interrupt skips --on-success".into()));
        }
        cannot_be_repeated
    }

    fn conclude_nested(&self, NestedEnd { run_end, is_replaced, headline }: NestedEnd) -> FinishedRun {
        let work_exit = self.context.plan.exit(&run_end);
        let exit = if is_replaced { Exit::SUCCESS } else { work_exit };
        FinishedRun {
            run_end,
            work_exit,
            exit,
            attempts: 0,
            last_attempt: 0,
            used_fallback: false,
            headline: Some(headline),
        }
    }

    fn entry(&self, finished: &FinishedRun, state: &RetryState) -> RunEntry {
        RunEntry {
            result: finished.run_end.result(),
            reason: finished.run_end.reason(),
            attempts: finished.attempts,
            waiting_attempts: Some(state.waiting_attempts).filter(|count| *count > 0),
            duration_ms: millis(self.context.started.elapsed()),
            exit_code: finished.exit.code(),
            fallback: finished.used_fallback,
            target: self.context.plan.names.label.clone(),
            tests: state.tests.clone(),
        }
    }
}
