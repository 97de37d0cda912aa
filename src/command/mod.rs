//! A program as a target: its process, its stdin, and as much of its output as the options need.

mod capture;
pub mod input;
mod junit;
mod launcher;
mod process;
mod rerun;

use std::cell::{Cell, RefCell};
use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;

use crate::command::input::Input;
use crate::event::{Event, Listener};
use crate::exit::Exit;
use crate::output::destination::{Destination, HeldOutput};
use crate::output::pipe_copier::DaemonPipe;
use crate::platform::Launch;
use crate::platform::stdio::Stream;
use crate::policy::classify::Conditions;
use crate::policy::outcome::{Outcome, OutcomeKind, TimeoutKind};
use crate::target::cache_key::CacheKey;
use crate::target::control::{AttemptControl, StopReason};
use crate::target::{RunSummary, Target};
use capture::Capture;
pub use capture::PtyMode;
pub use launcher::{Launcher, RunVariables, failure_to_start, shown_name};
pub use process::KillPolicy;
use process::Leftovers;
pub use rerun::Rerun;

/// How long a stalled reader of our output may hold up a run that has been told to end.
pub const OUTPUT_GRACE: Duration = Duration::from_secs(1);

/// What becomes of the held output of the last attempt, if that fails.
#[derive(Clone, Copy, PartialEq)]
pub enum LastOutput {
    /// It goes to stderr, like that of any failed attempt.
    Shown,
    /// As `Shown`, with a message that names `--hold-last`.
    ShownWithHint,
    Delivered,
}

/// What the target remembers of its last attempt, apart from the output.
#[derive(Default)]
pub struct LastAttempt {
    /// Under `--kill-leftovers`, until the attempt has been judged. A pipe that is dropped gets a reader process, which
    /// would be taken for a leftover, so the pipes wait here too.
    leftovers: RefCell<Option<(Leftovers, Vec<DaemonPipe>)>>,
    /// Its held output was not empty, and went to stderr.
    was_diverted: Cell<bool>,
}

pub struct CommandTarget<'a> {
    pub words: Vec<OsString>,
    /// The words are those of `Launcher::script_words`.
    pub is_script: bool,
    /// Set under `--retry-command` or `--junit`.
    pub rerun: Option<Rerun>,
    pub launcher: &'a Launcher,
    pub variables: &'a RunVariables,
    pub input: &'a Input,
    pub conditions: &'a Conditions,
    /// Where stdout goes once the attempt has succeeded. With `None`, it is not held back.
    pub hold_destination: Option<Destination>,
    /// Stdout is held only because it is a file, so a daemon's later output still belongs there.
    pub held_unasked: bool,
    /// How much of the end of a failed attempt's held output is shown. `None` is all of it.
    pub failed_output_limit: Option<u64>,
    pub last_output: LastOutput,
    pub kills_leftovers: bool,
    pub last_attempt: LastAttempt,
    pub watches_idleness: bool,
    pub pty_mode: PtyMode,
    pub listener: &'a dyn Listener,
    /// The last attempt's stdout, until it has been delivered or dropped.
    pub held: RefCell<Option<(HeldOutput, DaemonPipe)>>,
    /// The run's end can cut a write to stdout short, and leave its thread still writing.
    pub may_be_writing: Cell<bool>,
}

impl CommandTarget<'_> {
    fn launch(&self) -> Launch {
        let mut launch = self.launcher.prepare(&self.words);
        launch.is_script = self.is_script;
        launch
    }

    async fn run(&self, mut launch: Launch, number: u64, control: &AttemptControl) -> Result<Outcome> {
        self.held.take();
        self.last_attempt.was_diverted.set(false);
        self.variables.set(&mut launch, number);
        let stdin_writer = self.input.attach(&mut launch, control)?;
        let held = self.hold_destination.as_ref().map(Destination::hold).transpose()?;
        let capture =
            Capture::attach(&mut launch, self.conditions, held, self.watches_idleness, self.pty_mode, control)?;

        let (mut outcome, leftovers) = self.launcher.run_with_leftovers(launch, control, self.listener).await?;
        self.last_attempt.leftovers.replace(self.kills_leftovers.then_some((leftovers, Vec::new())));
        let mut live_pipes: Vec<DaemonPipe> = Vec::new();

        let gather = async {
            stdin_writer.finish().await?;
            capture.finish(self.conditions, &mut outcome, &mut live_pipes).await
        };
        // The command has ended, so only the end of the whole run can cut short the delivery of its output.
        let cut = async {
            control.run_is_ending().await;
            tokio::time::sleep(OUTPUT_GRACE).await;
        };
        tokio::select! {
            held = gather => *self.held.borrow_mut() = held?,
            () = cut => {
                self.may_be_writing.set(self.hold_destination.is_none());
                return Ok(StopReason::Timeout(TimeoutKind::Total).outcome());
            }
        }
        if let Some((_, pipes)) = self.last_attempt.leftovers.borrow_mut().as_mut() {
            *pipes = live_pipes;
        }
        // A program that never ran has no output to replace a file with.
        self.held.borrow_mut().take_if(|_| matches!(outcome.kind, OutcomeKind::Spawn { .. }));
        outcome.reader_gone |= !self.conditions.succeeds(&outcome) && Stream::Stdout.is_abandoned();
        Ok(outcome)
    }

    async fn settle_last_output(&self, summary: &RunSummary) -> Result<()> {
        let gave_up = matches!(summary.exit, Exit::Status(1..)) && !summary.fallback_follows;
        if gave_up && self.last_output == LastOutput::ShownWithHint && self.last_attempt.was_diverted.get() {
            let hint = "the failed attempt's output went to stderr; to get it on stdout, add --hold-last";
            self.listener.emit(Event::Notice(hint.into()));
        }
        match self.held.take() {
            Some((held, _)) if self.last_output == LastOutput::Delivered => held.deliver().await,
            _ => Ok(()),
        }
    }
}

#[async_trait(?Send)]
impl Target for CommandTarget<'_> {
    async fn attempt(&self, number: u64, control: &AttemptControl) -> Result<Outcome> {
        match &self.rerun {
            Some(rerun) => Box::pin(rerun.attempt(self, number, control)).await,
            None => self.run(self.launch(), number, control).await,
        }
    }

    async fn finish(&self, summary: &RunSummary) -> Result<()> {
        if let Some(rerun) = &self.rerun {
            rerun.finish(summary.attempts, self.listener).await?;
        }
        self.settle_last_output(summary).await
    }

    fn flaky_tests(&self) -> Vec<String> {
        self.rerun.as_ref().map(Rerun::flaky_tests).unwrap_or_default()
    }

    async fn clean_up_failure(&self, control: &AttemptControl) {
        if let Some((leftovers, _pipes)) = self.last_attempt.leftovers.take() {
            leftovers.kill(self.launcher.termination, control, self.listener).await;
        }
    }

    async fn deliver_or_discard(&self, _number: u64, succeeded: bool) -> Result<()> {
        self.last_attempt.leftovers.take();
        let held = self.held.take();
        match held {
            Some((held, mut daemon_pipe)) if succeeded => {
                self.may_be_writing.set(self.hold_destination == Some(Destination::Stdout));
                held.deliver().await?;
                daemon_pipe.forward_to = self.held_unasked.then_some(Stream::Stdout);
            }
            Some((held, _)) if self.last_output == LastOutput::Delivered => {
                self.held.replace(Some((held, DaemonPipe::default())));
            }
            Some((held, _)) => {
                self.last_attempt.was_diverted.set(held.length().is_ok_and(|length| length > 0));
                let _ = held.show_on_stderr(self.failed_output_limit).await;
            }
            None => {}
        }
        Ok(())
    }

    async fn prepare_retry(&self) -> Result<()> {
        // The output is still kept, because a guard or the total timeout may yet prevent the retry.
        if let Some((held, pipe)) = self.held.take() {
            let held = held.show_on_stderr(self.failed_output_limit).await?;
            self.held.replace(Some((held, pipe)));
        }
        Ok(())
    }

    async fn add_to_key(&self, key: &mut CacheKey) -> Result<()> {
        key.add(("command", &self.words));
        self.variables.item.iter().for_each(|item| key.add(("item", item)));
        key.add_environment(&self.launcher.private_variables)?;
        key.add_stdin(self.input).await
    }

    fn held_answer(&self, _number: u64, limit: u64) -> Result<Option<Vec<u8>>> {
        self.held.borrow_mut().as_mut().map(|(held, _)| held.read_all(limit)).transpose()
    }

    fn destination(&self) -> Option<&Destination> {
        self.hold_destination.as_ref()
    }

    fn has_written_stdout(&self) -> bool {
        self.may_be_writing.get()
    }
}
