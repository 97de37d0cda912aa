//! How commands and scripts are started: their shell and their environment.

use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};
use std::io;
use std::rc::Rc;

use anyhow::{Result, anyhow};

use super::process::{self, KillPolicy, Leftovers};
use crate::event::Listener;
use crate::platform::{HeldSlot, Launch, ProcessTree, SpawnError, shell};
use crate::policy::outcome::{Outcome, OutcomeKind};
use crate::policy::record::Record;
use crate::policy::retry::Attempts;
use crate::policy::trace_context::SpanContext;
use crate::report::TRACEPARENT;
use crate::target::control::AttemptControl;

/// Leads the shims of `--network` to their job. A command that does not get it runs its downloads untouched.
pub const NETWORK_SESSION_VARIABLE: &str = "DOBARA_NETWORK_SESSION";

#[derive(Clone)]
pub struct Launcher {
    pub shell: OsString,
    /// The user named the shell.
    pub is_shell_chosen: bool,
    pub termination: KillPolicy,
    /// Set if the run has a bulkhead.
    pub slot: OnceCell<HeldSlot>,
    /// Settings that a nested dobara must not see.
    pub private_variables: Vec<OsString>,
}

/// What attempts and scripts are told about their run.
#[derive(Clone)]
pub struct RunVariables {
    pub run_id: String,
    pub max_attempts: Attempts,
    /// Set in a batch.
    pub item: Option<Rc<Record>>,
    /// Set if the run is traced.
    pub span: Option<SpanContext>,
}

impl RunVariables {
    pub fn set(&self, launch: &mut Launch, attempt: u64) {
        launch.set_variable("DOBARA_ATTEMPT", attempt.to_string());
        launch.set_variable("DOBARA_MAX_ATTEMPTS", self.max_attempts.to_string());
        launch.set_variable("DOBARA_RUN_ID", &self.run_id);
        self.span.iter().for_each(|span| launch.set_variable(TRACEPARENT, span.child(attempt).to_string()));
        // Retries must not multiply.
        if self.max_attempts.allow_more_than(1) {
            launch.remove_variable(NETWORK_SESSION_VARIABLE.as_ref());
        }
        if let Some(item) = &self.item {
            launch.set_variable("DOBARA_ITEM", &item.text);
            launch.set_script_argument(&item.text);
            item.variables().iter().for_each(|(name, text)| launch.set_variable(name, text));
        }
    }

    /// The texts of the item that may name files.
    pub fn item_texts(&self) -> Vec<OsString> {
        let texts = self.item.iter().flat_map(|item| item.variables().into_values().chain([item.text.clone()]));
        texts.map(Into::into).collect()
    }
}

impl Launcher {
    /// The words that run a script so that any failing line fails it.
    pub fn script_words(&self, script: &OsStr) -> Vec<OsString> {
        shell::script_words(&self.shell, self.is_shell_chosen, script)
    }

    pub fn prepare(&self, words: &[OsString]) -> Launch {
        let mut launch = Launch::new(words);
        launch.slot = self.slot.get().cloned();
        self.private_variables.iter().for_each(|variable| launch.remove_variable(variable));
        launch
    }

    /// Runs a process until it ends or is stopped. Stopping it also ends its descendants.
    pub async fn run(&self, launch: Launch, control: &AttemptControl, listener: &dyn Listener) -> Result<Outcome> {
        Ok(self.run_with_leftovers(launch, control, listener).await?.0)
    }

    /// As `run`, for a caller that decides later what becomes of the processes that are left.
    pub(super) async fn run_with_leftovers(
        &self,
        launch: Launch,
        control: &AttemptControl,
        listener: &dyn Listener,
    ) -> Result<(Outcome, Leftovers)> {
        let program = launch.program().to_owned();
        match ProcessTree::spawn(launch) {
            Ok(tree) => {
                let (kind, leftovers) = process::supervise(tree, self.termination, control, listener).await;
                Ok((kind.into(), leftovers))
            }
            Err(SpawnError::Program(error)) => Ok((failure_to_start(&program, &error), Leftovers::default())),
            Err(SpawnError::System(error)) => {
                Err(anyhow!("cannot start a process: {error}; raise the limits on processes, files or memory (ulimit)"))
            }
        }
    }
}

/// The program as logs and messages name it. A whole command line or `TOKEN=...` given as one is cut before any secret,
/// and a URL is masked.
pub fn shown_name(program: &OsStr) -> String {
    let text = program.to_string_lossy();
    let masked = crate::secrets::urls::masked(&text);
    let cut = masked.find([' ', '\t', '\n', '=']);
    if (cut.is_none() && masked == text) || which::which(program).is_ok() {
        return text.into_owned();
    }
    cut.map(|cut| format!("{}...", &masked[..=cut])).unwrap_or(masked)
}

pub fn failure_to_start(program: &OsStr, error: &io::Error) -> Outcome {
    let (name, missing) = (shown_name(program), error.kind() == io::ErrorKind::NotFound);
    let lacks_interpreter = missing && which::which(program).is_ok();
    let hint = if lacks_interpreter {
        "; the interpreter on its #! line is missing, or that line ends in CRLF"
    } else if missing && (name.starts_with("http:") || name.starts_with("https:") || name.starts_with("***@")) {
        "; to request a URL, use 'dobara http URL'"
    } else if missing && *program != *name {
        "; for a line of shell, use -c"
    } else {
        ""
    };
    let kind = OutcomeKind::Spawn { not_found: missing && !lacks_interpreter };
    Outcome { error: Some(format!("{name}: {error}{hint}")), ..kind.into() }
}
