//! A program as a target: its process, its stdin, and as much of its output as the options need.

mod capture;
mod in_runner;
pub mod input;
pub mod junit;
mod launcher;
mod process;
mod read_once;
mod rerun;
mod stdout;
mod surroundings;
mod test_reports;
mod whole_stdin;

use std::cell::RefCell;
use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;

use crate::command::input::Input;
use crate::event::Listener;
use crate::output::destination::Destination;
use crate::output::pipe_copier::DaemonPipe;
use crate::output::sink::Sink;
use crate::output::stdout::is_data_file;
use crate::platform::stdio::Stream;
use crate::platform::{Launch, shell};
use crate::policy::classify::Conditions;
use crate::policy::outcome::{Outcome, OutcomeKind, TimeoutKind};
use crate::target::cache_key::CacheKey;
use crate::target::control::{AttemptControl, StopReason};
use crate::target::{Cacheable, NextAttempt, RunSummary, Target};
use capture::Capture;
pub use capture::PtyMode;
pub use in_runner::{InRunner, TestsPlan};
pub use launcher::{Launcher, NETWORK_SESSION_VARIABLE, RunVariables, failure_to_start, shown_name};
pub use process::KillPolicy;
use process::Leftovers;
pub use read_once::find_pipe;
use rerun::Rerun;
pub use rerun::RerunPlan;
use stdout::CommandStdout;
pub use stdout::Holding;
pub use surroundings::Surroundings;
pub use test_reports::other_tests;

/// How long a stalled reader of our output may hold up a run that has been told to end.
pub const OUTPUT_GRACE: Duration = Duration::from_secs(1);

/// A program or a script, and what is done with its output.
pub struct CommandPlan {
    pub words: Vec<OsString>,
    /// The words come from `Launcher::script_words`.
    pub is_script: bool,
    /// Under `--network` or `--tests`, the command runs once, and its parts are retried.
    pub is_job: bool,
    /// Set under `--retry-command` or `--junit`.
    pub rerun: Option<RerunPlan>,
    /// Set under `--tests`.
    pub tests: Option<TestsPlan>,
    /// Where stdout goes after it has been held. With `None`, every attempt writes to stdout as it goes.
    pub destination: Option<Destination>,
    pub holding: Holding,
    pub kills_leftovers: bool,
    pub watches_idleness: bool,
    pub pty_mode: PtyMode,
    pub surroundings: Surroundings,
}

/// What a run lends to the processes that its target starts.
#[derive(Clone, Copy)]
pub struct ProcessContext<'a> {
    pub launcher: &'a Launcher,
    pub variables: &'a RunVariables,
    pub conditions: &'a Conditions,
    pub listener: &'a dyn Listener,
}

pub struct CommandTarget<'a> {
    plan: &'a CommandPlan,
    context: ProcessContext<'a>,
    input: &'a Input,
    rerun: Option<Rerun>,
    in_runner: Option<InRunner<'a>>,
    stdout: CommandStdout<'a>,
    /// Under `--kill-leftovers`, until the attempt has been judged. A pipe that is dropped gets a reader process, which
    /// would be taken for a leftover, so the pipes wait here too.
    leftovers: RefCell<Option<(Leftovers, Vec<DaemonPipe>)>>,
}

impl<'a> CommandTarget<'a> {
    pub fn new(plan: &'a CommandPlan, context: ProcessContext<'a>, input: &'a Input, sink: &'a Sink) -> Self {
        let stdout = CommandStdout::new(plan.destination.as_ref(), plan.holding, sink);
        Self {
            plan,
            context,
            input,
            rerun: plan.rerun.as_ref().map(Rerun::new),
            in_runner: plan.tests.as_ref().map(InRunner::new),
            stdout,
            leftovers: RefCell::default(),
        }
    }

    fn launch(&self) -> Launch {
        let mut launch = self.context.launcher.prepare(&self.plan.words);
        launch.is_script = self.plan.is_script;
        launch
    }

    async fn run(
        &self,
        mut launch: Launch,
        stdout: &CommandStdout<'_>,
        number: u64,
        control: &AttemptControl,
    ) -> Result<Outcome> {
        self.context.variables.set(&mut launch, number);
        let has_pipefail = self.plan.is_script && shell::sets_pipefail(&self.plan.words);
        let stdin_writer = self.input.attach(&mut launch, control)?;
        let held = stdout.begin()?;
        if !stdout.is_log() {
            control.recorder().mark_stdout_as_data();
        }
        let capture = Capture::attach(
            &mut launch,
            self.context.conditions,
            held,
            self.plan.watches_idleness,
            self.plan.pty_mode,
            control,
        )?;
        self.plan.surroundings.apply(&mut launch, stdout.is_log())?;

        let (mut outcome, leftovers) =
            self.context.launcher.run_with_leftovers(launch, control, self.context.listener).await?;
        self.leftovers.replace(self.plan.kills_leftovers.then_some((leftovers, Vec::new())));
        let mut live_pipes: Vec<DaemonPipe> = Vec::new();

        let gather = async {
            stdin_writer.finish().await?;
            capture.finish(self.context.conditions, stdout.is_log(), &mut outcome, &mut live_pipes).await
        };
        // The command has ended, so only the end of the whole run can cut short the delivery of its output.
        let cut = async {
            control.run_is_ending().await;
            tokio::time::sleep(OUTPUT_GRACE).await;
        };
        let held = tokio::select! {
            held = gather => held?,
            () = cut => {
                stdout.cut();
                return Ok(StopReason::Timeout(TimeoutKind::Total).outcome());
            }
        };
        if let Some((_, pipes)) = self.leftovers.borrow_mut().as_mut() {
            *pipes = live_pipes;
        }
        // A program that never ran has no output to replace a file with.
        stdout.end(held.filter(|_| !matches!(outcome.kind, OutcomeKind::Spawn { .. })), &mut outcome);
        outcome.reader_gone |= !self.context.conditions.succeeds(&outcome) && Stream::Stdout.is_abandoned();
        Ok(Outcome { has_pipefail, ..outcome })
    }
}

#[async_trait(?Send)]
impl Target for CommandTarget<'_> {
    async fn attempt(&self, number: u64, control: &AttemptControl) -> Result<Outcome> {
        if let Some(in_runner) = &self.in_runner {
            let mut launch = self.launch();
            let session = in_runner.attach(&mut launch, self.context.listener)?;
            let mut outcome = Box::pin(self.run(launch, &self.stdout, number, control)).await?;
            in_runner.report(&session, &mut outcome, self.context.listener);
            return Ok(outcome);
        }
        match &self.rerun {
            Some(rerun) => Box::pin(rerun.attempt(self, number, control)).await,
            None => self.run(self.launch(), &self.stdout, number, control).await,
        }
    }

    async fn finish(&self, summary: &mut RunSummary) -> Result<()> {
        if let Some(rerun) = &self.rerun {
            rerun.finish(&mut summary.tests, self.context.listener).await?;
        }
        if let Some(in_runner) = &self.in_runner {
            summary.tests = in_runner.lists.take();
        }
        self.stdout.finish(summary, self.context.listener).await
    }

    async fn clean_up_failure(&self, control: &AttemptControl) {
        if let Some((leftovers, _pipes)) = self.leftovers.take() {
            leftovers.kill(self.context.launcher.termination, control, self.context.listener).await;
        }
    }

    async fn deliver_or_discard(&self, _number: u64, succeeded: bool) -> Result<()> {
        self.leftovers.take();
        self.stdout.settle(succeeded).await
    }

    async fn prepare_attempt(&self, next: NextAttempt) {
        // A retry command can fail the attempt, and the output of the last whole run is then still the one to deliver.
        if self.rerun.is_none() {
            self.stdout.discard(self.context.listener).await;
        }
        // Under `--pty`, only a hold keeps colours out of a file.
        let needs_hold = self.plan.pty_mode == PtyMode::Always && is_data_file();
        self.stdout.set_last(next.is_last && !needs_hold);
    }

    fn has_written_stdout(&self) -> bool {
        self.stdout.has_written()
    }

    fn cacheable(&self) -> Option<&dyn Cacheable> {
        Some(self)
    }
}

#[async_trait(?Send)]
impl Cacheable for CommandTarget<'_> {
    async fn add_to_key(&self, key: &mut CacheKey) -> Result<()> {
        key.add_command(&self.plan.words, &self.context.variables.item_texts()).await?;
        key.add_each("field", self.context.variables.item.iter().flat_map(|item| item.variables().into_keys()));
        key.add_environment(&self.context.launcher.private_variables)?;
        key.add("stdin", whole_stdin::read(self.input).await?);
        Ok(())
    }

    fn held_answer(&self, _number: u64, limit: u64) -> Result<Option<Vec<u8>>> {
        self.stdout.read_all(limit)
    }
}
