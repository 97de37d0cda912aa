//! One run, for any target. Outermost first: fallback, total timeout, bulkhead, retries, breaker and rate and budget,
//! attempt timeout, target.

mod attempt;
pub mod context;
pub mod ending;
pub mod gate;
mod retries;
pub mod scripts;

use std::time::Duration;

use anyhow::Result;

use crate::attempt::input::Input;
use crate::attempt::{RunSummary, Target};
use crate::event::{Entry, Event, RunEntry};
use crate::exit::Exit;
use crate::platform::{interrupts, stdio};
use crate::policy::classify::Conditions;
use crate::policy::retry::Retry;
use crate::policy::{Random, millis};
use crate::report::deferred_output::DeferredOutput;
use context::Context;
use ending::Ending;
use gate::Gate;
use retries::Progress;
use scripts::Hooks;

pub struct Engine<'a> {
    pub context: &'a Context<'a>,
    pub retry: &'a Retry,
    pub rules: &'a Conditions,
    pub hooks: &'a Hooks,
    pub gate: &'a Gate<'a>,
    pub target: &'a dyn Target,
    /// What the log calls the target. It holds no secret.
    pub label: &'a str,
    /// The fallback's stdin.
    pub input: &'a Input,
    pub deferred: &'a DeferredOutput,
}

pub struct FinishedRun {
    pub exit: Exit,
    /// Success or failure differs from this name's last run.
    pub changed: bool,
    /// An attempt succeeded, which a fallback does not make so.
    pub succeeded: bool,
    pub own_failure: bool,
    pub unguarded_warning: Option<String>,
}

impl Engine<'_> {
    pub async fn run(&self, random: Random) -> FinishedRun {
        let mut progress = Progress::new(random);
        let mut ending = self.guarded(&mut progress).await;
        let changed = self.gate.leave(&ending, progress.health).await;
        self.gate.announce(ending.result().name(), self.exit(&ending)).await;
        let attempts = progress.attempts;

        let mut fallback =
            self.hooks.fallback.as_ref().filter(|_| ending.allows_fallback() && !self.target.bars_fallback());
        let summary = RunSummary {
            exit: self.exit(&ending),
            attempts,
            reason: ending.reason(),
            fallback_follows: fallback.is_some(),
        };
        if let Err(cut) = self.deliver(self.target.finish(&summary)).await {
            (ending, fallback) = (cut, None);
        }
        if let Some(event) = ending.announcement(attempts, self.gate.name()) {
            self.context.listener.emit(event);
        }
        let mut exit = self.exit(&ending);
        if let Some(script) = fallback {
            exit = self.fall_back(script, &ending, attempts).await;
        }
        if let Some(signal) = interrupts::first() {
            ending = Ending::Interrupted(signal);
            exit = self.exit(&ending);
        }

        self.context.listener.emit(Event::Entry(Entry::Run(RunEntry {
            result: ending.result(),
            reason: ending.reason(),
            attempts,
            duration_ms: millis(self.context.started.elapsed()),
            exit_code: exit.code(),
            fallback: fallback.is_some(),
            target: self.label.into(),
        })));
        FinishedRun {
            exit,
            changed,
            succeeded: matches!(ending, Ending::Success(_)),
            own_failure: matches!(ending, Ending::Broken(_) | Ending::Local(_)),
            unguarded_warning: self.gate.unguarded_warning(),
        }
    }

    /// The attempts, for as long as the slot is held and their output can be kept.
    async fn guarded(&self, progress: &mut Progress) -> Ending {
        let watch = async {
            let (why, grace) = tokio::select! {
                lost = self.gate.lost() => lost,
                why = self.deferred.failed() => (why, self.context.launcher.termination.kill_after),
            };
            self.context.abandon(why, grace);
            std::future::pending().await
        };
        // The watch comes first, so that nothing is started once the slot is lost.
        tokio::select! {
            biased;
            never = watch => never,
            ended = self.retry_loop(progress) => ended.unwrap_or_else(|stopped| stopped),
        }
    }

    /// Writes output after the messages that came before it.
    async fn deliver(&self, delivery: impl Future<Output = Result<()>>) -> Result<(), Ending> {
        let _ = self.context.unless_stalled(stdio::MESSAGES.flush()).await;
        self.context.unless_stalled(delivery).await??;
        Ok(self.deferred.check().await?)
    }

    async fn wait(&self, duration: Duration) -> Result<(), Ending> {
        if duration.is_zero() {
            // Signals are served only when the runtime gets a turn.
            return self.context.bounded(tokio::task::yield_now()).await;
        }
        if self.context.time_left().is_some_and(|left| duration >= left) {
            return Err(Ending::wait_does_not_fit(None, duration));
        }
        self.context.listener.emit(Event::WaitBegins(duration));
        let waited = self.context.bounded(tokio::time::sleep(duration)).await;
        self.context.listener.emit(Event::WaitEnds);
        waited
    }

    fn exit(&self, ending: &Ending) -> Exit {
        ending.exit(self.rules.subject, self.gate.rejected_exit())
    }
}
