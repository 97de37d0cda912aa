//! How commands and scripts are started: their shell and their environment.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::process::Process;
use crate::event::Listener;
use crate::policy::outcome::{Kind, Outcome};
use crate::policy::retry::Attempts;
use crate::target::control::Control;

pub struct Launcher {
    pub shell: OsString,
    pub kill_after: Duration,
    /// Settings that a nested dobara must not see.
    pub private_variables: Vec<OsString>,
}

/// What attempts and scripts are told about their run.
pub struct RunVariables {
    pub run_id: String,
    pub max_attempts: Attempts,
}

impl RunVariables {
    pub fn set(&self, command: &mut Command, attempt: u64) {
        command.env("DOBARA_ATTEMPT", attempt.to_string());
        command.env("DOBARA_MAX_ATTEMPTS", self.max_attempts.to_string());
        command.env("DOBARA_RUN_ID", &self.run_id);
    }
}

impl Launcher {
    /// The words that run a script so that any failing line fails it.
    pub fn script_words(&self, script: &OsStr) -> Vec<OsString> {
        let has_pipefail = Path::new(&self.shell).file_name().is_some_and(|name| name == "bash" || name == "zsh");
        let options: &[&str] = if has_pipefail { &["-e", "-o", "pipefail", "-c"] } else { &["-e", "-c"] };
        std::iter::once(self.shell.clone())
            .chain(options.iter().map(OsString::from))
            .chain([script.to_owned()])
            .collect()
    }

    pub fn command(&self, words: &[OsString]) -> Command {
        let mut command = Command::new(words.first().map_or(OsStr::new(""), OsString::as_os_str));
        command.args(words.iter().skip(1));
        for variable in &self.private_variables {
            command.env_remove(variable);
        }
        command
    }

    /// Runs it until it ends or is stopped. If it was stopped, nothing that it started is left.
    pub async fn run(&self, command: Command, control: &Control, listener: &dyn Listener) -> Outcome {
        let program = command.get_program().to_owned();
        match Process::spawn(command) {
            Ok(process) => process.finish(control, self.kill_after, listener).await.into(),
            Err(error) => Outcome {
                error: Some(format!("{}: {error}", program.display())),
                ..Kind::Spawn { not_found: error.kind() == io::ErrorKind::NotFound }.into()
            },
        }
    }
}
