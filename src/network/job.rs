//! The run that `--network` makes of the whole command: one attempt, inside a session.

use std::rc::Rc;

use anyhow::Result;
use tempfile::TempDir;

use super::bash::StartupFile;
use super::ledger::Ledger;
use super::quoting::quoted;
use super::session::Session;
use super::{NetworkSettings, shim};
use crate::command::{CommandPlan, Surroundings};
use crate::event::{Event, LogEntry};
use crate::exit::Exit;
use crate::platform::paths::path_from_bytes;
use crate::platform::shell;
use crate::policy::network::Safety;
use crate::report::terminal::{Verbosity, print_message, queue_message};
use crate::report::{Consumer, RunIdentity};
use crate::run::plan::{RunPlan, TargetPlan};
use crate::run::{self, engine};

pub fn run(mut plan: RunPlan, settings: NetworkSettings) -> Result<Exit> {
    let command = if let TargetPlan::Command(command) = &mut plan.target { Rc::get_mut(command) } else { None };
    let attached = command.map(|command| attach(command, settings)).transpose().unwrap_or_else(|error| {
        plan.target = TargetPlan::Blocked(error.into());
        None
    });
    if let Some((session, ..)) = attached.as_ref().filter(|_| plan.report.verbosity >= Verbosity::Normal) {
        Rc::make_mut(&mut plan.report).observer = Some(Rc::new(Summary(session.ledger())));
    }
    if let Some(trace) = attached.as_ref().and_then(|(session, ..)| session.trace()) {
        plan.trace = Some(trace);
        // Each dobara inside the job would otherwise wait for the collector by itself.
        plan.launcher.private_variables.push("DOBARA_OTLP".into());
    }
    let exit = run::execute(&plan, engine::run);
    if let Some(Err(error)) = attached.as_ref().map(|(_, startup, _)| startup.hand_back_additions()) {
        print_message(&format!("warning: cannot keep what the job added to BASH_ENV: {error}"));
    }
    exit
}

fn attach(command: &mut CommandPlan, settings: NetworkSettings) -> Result<(Session, StartupFile, TempDir)> {
    let (session, guard) = Session::create(settings)?;
    let hook = session.bash_hook()?;
    let startup = StartupFile::write(session.folder.join("env.bash"), &hook, true)?;
    command.surroundings = Surroundings {
        variables: [session.variables()?, vec![startup.variable()]].concat(),
        first_on_path: Some(session.with_shims(None)?),
        names_logs: true,
        merges_streams: false,
    };
    // The command itself is sought on dobara's own `PATH`, which has no shims.
    if let Safety::Repeat { .. } = session.settings.catalogue()?.judge(&command.words) {
        command.words.splice(..0, [std::env::current_exe()?.into(), shim::COMMAND_ARGUMENT.into()]);
    }
    if command.is_script
        && shell::ignores_bash_env(&command.words)
        && let Some(script) = command.words.last_mut()
    {
        let alone = StartupFile::write(session.folder.join("hook.bash"), &hook, false)?;
        // On the script's first line, so that its line numbers hold.
        let text = [b". ", &quoted(alone.path.as_ref())[..], b"; ", script.as_encoded_bytes()].concat();
        *script = path_from_bytes(&text).into();
    }
    Ok((session, startup, guard))
}

struct Summary(Ledger);

impl Consumer for Summary {
    fn consume(&self, _: &RunIdentity, event: &Event) {
        if let Event::Log(LogEntry::Run(_)) = event {
            self.0.summary().iter().for_each(|line| queue_message(line));
        }
    }
}
