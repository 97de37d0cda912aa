//! What every part of a run shares: its clock and deadline, its listener, and the things that can cut it short.

use std::cell::{Cell, OnceCell};
use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use super::run_end::RunEnd;
use crate::command::{Launcher, OUTPUT_GRACE, RunVariables};
use crate::event::Listener;
use crate::output::transcript::Transcript;
use crate::platform::interrupts;
use crate::policy::outcome::TimeoutKind;
use crate::policy::retry::Timeouts;
use crate::secrets;
use crate::target::control::{AttemptControl, StopReason};

/// How much output is read for a tail. Colour codes and progress bars can make it far longer than the text that it shows.
const TAIL_WINDOW_BYTES: usize = 64 * 1024;

/// The clock, deadline and listener that every part of one run shares.
pub struct RunContext<'a> {
    pub listener: &'a dyn Listener,
    pub launcher: &'a Launcher,
    pub variables: &'a RunVariables,
    pub timeouts: Timeouts,
    pub started: Instant,
    /// What the attempts have printed, if an option needs that.
    pub transcript: Transcript,
    pub log_tail_lines: usize,
    pub attempt_began: Notify,
    /// How the run ends, once it cannot go on, and when whatever still runs must be killed.
    abandoned: OnceCell<(RunEnd, Instant)>,
    on_abandon: Notify,
    /// A reader has already used up its grace, so the end of the run waits for it only briefly.
    reader_has_stalled: Cell<bool>,
}

impl<'a> RunContext<'a> {
    /// Starts the run's clock.
    pub fn new(
        listener: &'a dyn Listener,
        launcher: &'a Launcher,
        variables: &'a RunVariables,
        timeouts: Timeouts,
    ) -> Self {
        let (started, (abandoned, on_abandon, reader_has_stalled)) = (Instant::now(), Default::default());
        let (transcript, log_tail_lines, attempt_began) = Default::default();
        Self {
            listener,
            launcher,
            variables,
            timeouts,
            started,
            transcript,
            log_tail_lines,
            attempt_began,
            abandoned,
            on_abandon,
            reader_has_stalled,
        }
    }

    pub fn with_transcript(self, transcript: Transcript) -> Self {
        Self { transcript, ..self }
    }

    pub fn with_log_tail(self, log_tail_lines: usize) -> Self {
        Self { log_tail_lines, ..self }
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
