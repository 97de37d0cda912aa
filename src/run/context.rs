//! What every part of a run shares: its clock and deadline, its listener, and the things that can cut it short.

use std::cell::{Cell, OnceCell, RefCell};
use std::convert::Infallible;
use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use rand::SeedableRng;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use super::plan::RunPlan;
use super::run_end::RunEnd;
use super::session::Session;
use crate::command::input::Input;
use crate::command::{Launcher, OUTPUT_GRACE, RunVariables};
use crate::event::{Event, Listener};
use crate::http::request::upload::Upload;
use crate::http::target::send_log::{LoggedSends, SendLog};
use crate::output::deferred::DeferredOutput;
use crate::output::sink::Sink;
use crate::output::transcript::Transcript;
use crate::platform::{interrupts, stdio};
use crate::policy::Random;
use crate::policy::outcome::TimeoutKind;
use crate::policy::retry::Timeouts;
use crate::policy::trace_context::SpanContext;
use crate::secrets;
use crate::target::control::{AttemptControl, StopReason};

/// How much output is read for a tail.
/// Colour codes and progress bars can make it far longer than the text that it shows.
const TAIL_WINDOW_BYTES: usize = 64 * 1024;

/// The plan, clock, deadline and listener that every part of one run shares.
pub struct RunContext<'a> {
    pub plan: &'a RunPlan,
    pub(super) session: &'a Session,
    pub listener: Rc<dyn Listener>,
    /// The plan's launcher, which is given the run's slot.
    pub launcher: Launcher,
    pub variables: RunVariables,
    pub(super) input: Input,
    pub sink: Sink,
    /// Told of each request that is unsafe to repeat.
    send_log: Option<&'a dyn SendLog>,
    /// What `--show` holds back.
    pub(super) held_log: DeferredOutput,
    pub(super) jitter: RefCell<Random>,
    pub(super) is_nested: bool,
    /// The plan's timeouts, within the deadline of any run that encloses this one.
    pub timeouts: Timeouts,
    /// How long `--on-success` or `--on-failure` may take.
    hook_limit: Option<Duration>,
    pub started: Instant,
    /// What the attempts have printed, if an option needs that.
    pub transcript: Transcript,
    pub attempt_began: Notify,
    /// How the run ends, once it cannot go on, and when whatever still runs must be killed.
    abandoned: OnceCell<(RunEnd, Instant)>,
    on_abandon: Notify,
    /// A reader has already used up its grace, so the end of the run waits for that reader only briefly.
    reader_has_stalled: Cell<bool>,
}

impl<'a> RunContext<'a> {
    /// Starts the run's clock.
    pub(super) fn new(session: &'a Session, plan: &'a RunPlan) -> Self {
        Self::under(session, plan, None)
    }

    fn under(session: &'a Session, plan: &'a RunPlan, parent: Option<SpanContext>) -> Self {
        let (reporter, mut input) = (session.reporter(plan, parent), Input::new(plan.stdin));
        let upload = plan.request().and_then(|planned| planned.request.upload.as_ref());
        // A fallback must get the bytes of stdin that the request's body has taken.
        if let (Input::Spooled(own), Some(taken)) = (&mut input, upload.and_then(Upload::stdin_spool)) {
            *own = taken;
        }
        let (run_id, item) = (reporter.identity.run_id.clone(), plan.item.clone());
        let span = reporter.identity.span.as_ref().map(|span| span.context);
        Self {
            plan,
            session,
            listener: Rc::new(reporter),
            launcher: plan.launcher.clone(),
            variables: RunVariables { run_id, max_attempts: plan.retry.attempts, item, span },
            input,
            sink: Sink::Stdout,
            send_log: None,
            held_log: DeferredOutput::default(),
            jitter: session.jitter.clone(),
            is_nested: false,
            timeouts: plan.timeouts,
            hook_limit: plan.timeouts.attempt.or(plan.timeouts.total),
            started: Instant::now(),
            transcript: Transcript::new(plan.keeps_transcript),
            attempt_began: Notify::new(),
            abandoned: OnceCell::new(),
            on_abandon: Notify::new(),
            reader_has_stalled: Cell::new(false),
        }
    }

    /// The context of a run that is made within this one, and so shares its slot and its deadline.
    pub fn nested(&self, plan: &'a RunPlan, sink: Sink, send_log: &'a dyn SendLog) -> Self {
        let total = plan.timeouts.total.into_iter().chain(self.time_left()).min();
        let mut nested = Self::under(self.session, plan, self.variables.span);
        nested.launcher.slot = self.launcher.slot.clone();
        nested.jitter = Random::from_rng(&mut *self.jitter.borrow_mut()).into();
        nested.hook_limit = nested.hook_limit.or(self.hook_limit);
        (nested.sink, nested.send_log, nested.is_nested, nested.timeouts.total) = (sink, Some(send_log), true, total);
        nested
    }

    /// The same run with a new clock, because the last hook must also tell of a run that timed out or was abandoned.
    pub(super) fn for_last_hook(&self) -> Self {
        Self {
            listener: Rc::clone(&self.listener),
            launcher: self.launcher.clone(),
            variables: self.variables.clone(),
            timeouts: Timeouts { total: self.hook_limit, ..Timeouts::default() },
            ..Self::new(self.session, self.plan)
        }
    }

    /// The end of an attempt's output, in a form that may leave the machine.
    pub fn masked_tail(&self, attempt: u64, lines: usize, max_bytes: usize) -> String {
        let (end, is_cut) = self.transcript.end_of(attempt, TAIL_WINDOW_BYTES);
        secrets::masked_tail(&end, is_cut, lines, max_bytes)
    }

    /// As `masked_tail`, but without stdout that is data.
    pub fn masked_log_tail(&self, attempt: u64, max_bytes: usize) -> String {
        let (end, is_cut) = self.transcript.without_data().end_of(attempt, TAIL_WINDOW_BYTES);
        secrets::masked_tail(&end, is_cut, usize::MAX, max_bytes)
    }

    /// What the attempts printed, without the credentials that requests have sent.
    pub fn output_to_keep(&self) -> Vec<u8> {
        secrets::mask_credentials(&self.transcript.render())
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.timeouts.total.map(|total| self.started + total)
    }

    pub fn time_left(&self) -> Option<Duration> {
        self.deadline().map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// Stops whatever is running, by force after `grace`, and ends the run as dobara's own failure.
    pub fn abandon(&self, why: anyhow::Error, grace: Duration) {
        self.end_early(RunEnd::OwnFailure(format!("{why:#}")), grace);
    }

    /// As `abandon`, with any ending.
    pub fn end_early(&self, run_end: RunEnd, grace: Duration) {
        let _ = self.abandoned.set((run_end, Instant::now() + grace));
        self.on_abandon.notify_waiters();
    }

    /// The ending that an interrupt or `abandon` has already forced.
    pub fn forced_end(&self) -> Option<RunEnd> {
        interrupts::first()
            .map(RunEnd::Interrupted)
            .or_else(|| self.abandoned.get().map(|(run_end, _)| run_end.clone()))
    }

    /// Waits for the work, but drops it if the run is interrupted, runs out of time or is abandoned first.
    pub async fn unless_ended<T>(&self, work: impl Future<Output = T>) -> Result<T, RunEnd> {
        tokio::select! {
            biased;
            run_end = self.interrupted_or_late() => Err(run_end),
            (run_end, _) = self.abandonment() => Err(run_end.clone()),
            value = work => Ok(value),
        }
    }

    /// Waits for a write. Once the run is ending it waits only `OUTPUT_GRACE`, because the reader may have stalled.
    pub async fn unless_stalled<T>(&self, write: impl Future<Output = T>) -> Result<T, RunEnd> {
        let cut = async {
            let run_end = self.interrupted_or_late().await;
            tokio::time::sleep(if self.reader_has_stalled.get() { OUTPUT_GRACE / 10 } else { OUTPUT_GRACE }).await;
            self.reader_has_stalled.set(true);
            run_end
        };
        tokio::select! {
            biased;
            value = write => Ok(value),
            run_end = cut => Err(run_end),
        }
    }

    /// Waits for the messages and the log, so that what is printed next comes after them.
    pub async fn flush(&self) {
        let _ = self.unless_stalled(self.listener.flush()).await;
    }

    /// The last thing that the outermost run does.
    pub(super) async fn close(&self) {
        let _ = self.unless_stalled(self.listener.close()).await;
    }

    /// Writes output after the messages that came before it.
    pub(super) async fn deliver(&self, delivery: impl Future<Output = Result<()>>) -> Result<(), RunEnd> {
        let _ = self.unless_stalled(stdio::MESSAGES.flush()).await;
        self.unless_stalled(delivery).await??;
        Ok(self.held_log.check().await?)
    }

    /// Set for an item of a batch whose request is unsafe to repeat.
    pub(super) fn logged_sends(&self) -> Option<LoggedSends<'_>> {
        let log = self.send_log.filter(|_| self.plan.request().is_some_and(|plan| !plan.request.is_idempotent()))?;
        Some(LoggedSends { log, grace: self.launcher.termination.kill_after })
    }

    /// Whether an attempt goes on for a while after an interrupt, because it could not be repeated. Its success counts.
    pub(super) fn finishes_when_interrupted(&self) -> bool {
        self.logged_sends().is_some()
    }

    /// Waits for a backoff or a splay, unless that would pass the deadline.
    pub(super) async fn wait(&self, duration: Duration) -> Result<(), RunEnd> {
        if duration.is_zero() {
            // Signals are served only when the runtime gets a turn.
            return self.unless_ended(tokio::task::yield_now()).await;
        }
        if self.time_left().is_some_and(|left| duration >= left) {
            return Err(RunEnd::wait_does_not_fit(None, duration));
        }
        self.listener.emit(Event::WaitBegins(duration));
        let waited = self.unless_ended(tokio::time::sleep(duration)).await;
        self.listener.emit(Event::WaitEnds);
        waited
    }

    pub async fn interrupted_or_late(&self) -> RunEnd {
        tokio::select! {
            biased;
            signal = interrupts::wait() => RunEnd::Interrupted(signal),
            () = until(self.deadline()) => RunEnd::total_timeout(),
        }
    }

    /// Runs work that must clean up after itself, telling it through `control` of each limit and interrupt.
    /// `limits.total` is counted from the start of the run.
    pub async fn supervise<T>(&self, control: &AttemptControl, limits: Timeouts, work: impl Future<Output = T>) -> T {
        let stop_at = async |deadline: Option<Instant>, limit: TimeoutKind| {
            until(deadline).await;
            control.stop(StopReason::Timeout(limit));
        };
        let watch = async {
            tokio::join!(
                biased;
                relay_interrupts(control),
                stop_at(limits.total.map(|total| self.started + total), TimeoutKind::Total),
                stop_at(limits.attempt.map(|limit| Instant::now() + limit), TimeoutKind::Attempt),
                stop_when_idle(control, limits.idle),
                async {
                    let (_, kill_at) = self.abandonment().await;
                    control.stop(StopReason::Abandon);
                    sleep_until(*kill_at).await;
                    control.stop(StopReason::Kill);
                },
            )
            .0
        };
        tokio::select! {
            biased;
            never = watch => match never {},
            value = work => value,
        }
    }

    /// Resolves once `end_early` has been called.
    pub async fn abandonment(&self) -> &(RunEnd, Instant) {
        loop {
            match self.abandoned.get() {
                Some(why) => return why,
                None => self.on_abandon.notified().await,
            }
        }
    }
}

async fn until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) if deadline <= Instant::now() => {}
        Some(deadline) => sleep_until(deadline).await,
        None => pending().await,
    }
}

async fn relay_interrupts(control: &AttemptControl) -> Infallible {
    let mut signals = interrupts::subscribe();
    if let Some(received) = interrupts::missed() {
        control.stop(StopReason::Interrupt(received));
    }
    loop {
        if let Some(received) = signals.recv().await.ok().filter(|received| received.is_interrupt) {
            control.stop(StopReason::Interrupt(received));
        }
    }
}

async fn stop_when_idle(control: &AttemptControl, limit: Option<Duration>) {
    let Some(limit) = limit else { return };
    while control.idle_since().elapsed() < limit {
        sleep_until((control.idle_since() + limit).into()).await;
    }
    control.stop(StopReason::Timeout(TimeoutKind::Idle));
}
