//! The user's scripts around the attempts. Values reach them through the environment only.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};

use tempfile::TempPath;

use super::Engine;
use super::context::RunContext;
use super::run_end::{LastFailure, RunEnd};
use super::work::{WorkResult, WorkSummary};
use crate::command::input::Input;
use crate::event::Event;
use crate::exit::Exit;
use crate::output::item_output;
use crate::output::pipe_copier::PipeCopier;
use crate::output::spool::Spool;
use crate::platform::files::NULL_DEVICE;
use crate::platform::stdio::Stream;
use crate::platform::threads::{blocking, on_thread};
use crate::platform::{Launch, TEMPORARY_DIRECTORY_VARIABLE, interrupts};
use crate::policy::condition::TargetKind;
use crate::policy::outcome::{Outcome, OutcomeKind};
use crate::policy::retry::Timeouts;
use crate::target::control::AttemptControl;

/// The user's scripts around the attempts.
#[derive(Default)]
pub struct Hooks {
    pub on_retry: Option<OsString>,
    pub done_if: Option<OsString>,
    pub fallback: Option<OsString>,
    pub on_success: Option<OsString>,
    pub on_failure: Option<OsString>,
}

impl RunContext<'_> {
    /// Runs a script for its side effects, under `limits`: it gets no stdin, its stdout goes to stderr, and its failure is a warning.
    pub async fn run_hook(
        &self,
        flag: &str,
        script: &OsStr,
        attempt: u64,
        variables: &[(&str, impl AsRef<OsStr>)],
        limits: Timeouts,
    ) {
        self.flush().await;
        if matches!(self.forced_end(), Some(RunEnd::OwnFailure(_))) {
            return;
        }
        match self.run_aside(script, attempt, variables, limits).await {
            Ok(outcome) if outcome.kind.is_good() || self.forced_end().is_some() => {}
            Ok(outcome) => self.warn_of(flag, outcome),
            Err(error) => self.listener.emit(Event::Warning(format!("{flag} failed: {error:#}"))),
        }
    }

    /// Runs a script that gets no stdin, and whose stdout goes to stderr.
    pub async fn run_aside(
        &self,
        script: &OsStr,
        attempt: u64,
        variables: &[(&str, impl AsRef<OsStr>)],
        limits: Timeouts,
    ) -> anyhow::Result<Outcome> {
        let mut launch = self.script(script, attempt, variables);
        launch.redirect(Stream::Stdout, Stream::Stderr.duplicate()?);
        self.run_script(launch, &Input::Null, limits).await
    }

    /// Runs `--on-success` or `--on-failure`.
    pub async fn run_last_hook(&self, hooks: &Hooks, work: &WorkSummary) {
        let (flag, script) = match work.result {
            WorkResult::Succeeded => ("--on-success", &hooks.on_success),
            WorkResult::Failed | WorkResult::Rejected => ("--on-failure", &hooks.on_failure),
            WorkResult::Interrupted | WorkResult::NotNeeded => return,
        };
        let Some(script) = script else { return };
        // The hook has a context of its own, because it must also tell of a run that timed out or was abandoned.
        let limit = self.timeouts.attempt.or(self.timeouts.total);
        let timeouts = Timeouts { total: limit, ..Timeouts::default() };
        let context = RunContext::new(self.listener, self.launcher, self.variables, timeouts);
        let output = self.output_to_keep();
        let written = context.unless_stalled(blocking(move || private_file(&output))).await;
        let file = written.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()));
        let path = file.as_ref().map_or(OsStr::new(NULL_DEVICE), |path| path.as_os_str());
        if let Err(error) = &file {
            self.listener.emit(Event::Warning(format!(
                "cannot write DOBARA_OUTPUT_FILE, so {flag} gets an empty one: {error}; \
                 free some space or set {TEMPORARY_DIRECTORY_VARIABLE}"
            )));
        }
        if interrupts::first().is_none() {
            let last_exit = work.exit.code().to_string();
            let variables = [
                ("DOBARA_RESULT", OsStr::new(work.run_result.name())),
                ("DOBARA_LAST_EXIT", OsStr::new(&last_exit)),
                ("DOBARA_OUTPUT_FILE", path),
            ];
            let limits = Timeouts { attempt: limit, ..Timeouts::default() };
            context.run_hook(flag, script, work.attempts, &variables, limits).await;
        }
        let _ = context.unless_stalled(on_thread(move || drop(file))).await;
    }

    fn script(&self, script: &OsStr, attempt: u64, variables: &[(&str, impl AsRef<OsStr>)]) -> Launch {
        let mut launch = self.launcher.prepare(&self.launcher.script_words(script));
        launch.is_script = true;
        self.variables.set(&mut launch, attempt);
        variables.iter().for_each(|(name, value)| launch.set_variable(name, value));
        launch
    }

    async fn run_script(&self, mut launch: Launch, input: &Input, limits: Timeouts) -> anyhow::Result<Outcome> {
        let control = AttemptControl::new();
        let stdin_writer = input.attach(&mut launch, &control)?;
        let outcome = self.supervise(&control, limits, self.launcher.run(launch, &control, self.listener)).await;
        stdin_writer.finish().await.and(outcome)
    }

    /// Runs a script whose stdout is part of the output of a batch's item.
    async fn run_collected(&self, mut launch: Launch, limits: Timeouts) -> anyhow::Result<Outcome> {
        let (copier, pipe) = PipeCopier::start(Spool::default(), ())?;
        launch.redirect(Stream::Stdout, pipe);
        let outcome = self.run_script(launch, &Input::Null, limits).await;
        let (output, copied) = copier.finish().await?;
        copied?;
        item_output::add(output);
        outcome
    }

    pub(super) fn warn_of(&self, flag: &str, outcome: Outcome) {
        let why = outcome.error.unwrap_or_else(|| outcome.kind.describe());
        self.listener.emit(Event::Warning(format!("{flag} failed: {why}")));
    }
}

/// A file that only the user can read. Dropping the path removes it.
fn private_file(contents: &[u8]) -> io::Result<TempPath> {
    let mut file = tempfile::Builder::new().prefix("dobara-output-").suffix(".txt").tempfile()?;
    file.write_all(contents)?;
    Ok(file.into_temp_path())
}

impl Engine<'_> {
    pub(super) async fn run_on_retry(&self, failure: &LastFailure, attempts: u64) -> Result<(), RunEnd> {
        let Some(script) = &self.hooks.on_retry else { return Ok(()) };
        let last_exit = Exit::of_failure(failure.kind, self.conditions.target_kind).code().to_string();
        let variables = [("DOBARA_RESULT", "retry"), ("DOBARA_LAST_EXIT", &last_exit)];
        let limits = Timeouts { total: self.context.timeouts.total, ..Timeouts::default() };
        self.context.unless_ended(self.context.listener.flush()).await?;
        self.context.run_hook("--on-retry", script, attempts, &variables, limits).await;
        self.context.unless_ended(async {}).await
    }

    pub(super) async fn fall_back(&self, script: &OsStr, run_end: &RunEnd, attempts: u64) -> Exit {
        let context = self.context;
        context.listener.emit(Event::Detail("running the fallback".into()));
        context.flush().await;
        let last_exit = self.exit(run_end).code().to_string();
        let variables = [("DOBARA_RESULT", run_end.result().name()), ("DOBARA_LAST_EXIT", &last_exit)];
        let limits = Timeouts { attempt: context.timeouts.attempt, ..Timeouts::default() };
        let launch = context.script(script, attempts, &variables);
        let ran = if item_output::is_collected() {
            Box::pin(context.run_collected(launch, limits)).await
        } else {
            context.run_script(launch, self.input, limits).await
        };
        match ran {
            Ok(outcome) if outcome.kind.is_good() => Exit::SUCCESS,
            Ok(outcome) => {
                let kind = outcome.kind;
                if matches!(kind, OutcomeKind::Timeout(_) | OutcomeKind::Spawn { .. }) {
                    context.warn_of("--fallback", outcome);
                }
                Exit::of_failure(kind, TargetKind::Command)
            }
            Err(error) => {
                context.listener.emit(Event::Error(format!("{error:#}")));
                Exit::OWN_FAILURE
            }
        }
    }
}
