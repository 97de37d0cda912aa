//! The user's scripts around the attempts. Values reach them through the environment only.

use std::ffi::{OsStr, OsString};
use std::process::{Command, Stdio};

use super::Engine;
use super::context::Context;
use super::ending::{Ending, Failure};
use crate::event::Event;
use crate::exit::Exit;
use crate::policy::condition::Subject;
use crate::policy::outcome::{Kind, Outcome};
use crate::policy::retry::Timeouts;
use crate::target::control::Control;

#[derive(Default)]
pub struct Hooks {
    pub on_retry: Option<OsString>,
    pub fallback: Option<OsString>,
}

impl Context<'_> {
    /// Runs a script for its side effects, under `limits`: it gets no stdin, its stdout goes to stderr, and its failure is a warning.
    pub async fn run_hook(
        &self,
        flag: &str,
        script: &OsStr,
        attempt: u64,
        variables: &[(&str, &str)],
        limits: Timeouts,
    ) {
        let mut command = self.script(script, attempt, variables);
        command.stdin(Stdio::null()).stdout(std::io::stderr());
        let outcome = self.run_script(command, &Control::new(), limits).await;
        if !outcome.kind.is_good() && self.forced_ending().is_none() {
            self.warn_of(flag, outcome);
        }
    }

    fn script(&self, script: &OsStr, attempt: u64, variables: &[(&str, &str)]) -> Command {
        let mut command = self.launcher.command(&self.launcher.script_words(script));
        self.variables.set(&mut command, attempt);
        command.envs(variables.iter().copied());
        command
    }

    async fn run_script(&self, command: Command, control: &Control, limits: Timeouts) -> Outcome {
        self.supervise(control, limits, self.launcher.run(command, control, self.listener)).await
    }

    fn warn_of(&self, flag: &str, outcome: Outcome) {
        self.listener.emit(Event::Warning(format!(
            "{flag} failed: {}",
            outcome.error.unwrap_or_else(|| outcome.kind.describe())
        )));
    }
}

impl Engine<'_> {
    pub(super) async fn clean_up(&self, failure: &Failure, attempts: u64) -> Result<(), Ending> {
        let Some(script) = &self.hooks.on_retry else { return Ok(()) };
        let last_exit = Exit::of_failure(failure.kind, self.rules.subject).code().to_string();
        let variables = [("DOBARA_RESULT", "retry"), ("DOBARA_LAST_EXIT", &last_exit)];
        let limits = Timeouts { total: self.context.timeouts.total, ..Timeouts::default() };
        self.context.run_hook("--on-retry", script, attempts, &variables, limits).await;
        self.context.bounded(async {}).await
    }

    pub(super) async fn fall_back(&self, script: &OsStr, ending: &Ending, attempts: u64) -> Exit {
        let context = self.context;
        context.listener.emit(Event::Detail("running the fallback".into()));
        let last_exit = self.exit(ending).code().to_string();
        let mut command = context.script(
            script,
            attempts,
            &[("DOBARA_RESULT", ending.result().name()), ("DOBARA_LAST_EXIT", &last_exit)],
        );
        let control = Control::new();
        let ran = async {
            let (feed, stdin) = self.input.feed(&control)?;
            command.stdin(stdin);
            let outcome = context
                .run_script(command, &control, Timeouts { attempt: context.timeouts.attempt, ..Timeouts::default() })
                .await;
            feed.finish().await.map(|()| outcome)
        };
        match ran.await {
            Ok(outcome) if outcome.kind.is_good() => Exit::SUCCESS,
            Ok(outcome) => {
                let kind = outcome.kind;
                if matches!(kind, Kind::Timeout(_) | Kind::Spawn { .. }) {
                    context.warn_of("--fallback", outcome);
                }
                Exit::of_failure(kind, Subject::Command)
            }
            Err(error) => {
                context.listener.emit(Event::Error(format!("{error:#}")));
                Exit::OWN_FAILURE
            }
        }
    }
}
