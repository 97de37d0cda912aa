//! `dobara [run]`: a program or a script under the policy.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use anyhow::{Result, bail};
use ring::digest;

use super::prepared_run::{PreparedRun, RunSpec};
use crate::cli::flag::Group;
use crate::cli::grammar::{COMMAND, Subcommand, command_words};
use crate::cli::settings::Settings;
use crate::cli::{
    batch, cache, conditions, flaky_tests, guards, monitoring, profile, reporting, retry, scripts, signals, streams,
    timeouts,
};
use crate::command::{CommandStdout, CommandTarget, shown_name};
use crate::exit::Exit;
use crate::output::destination::Destination;
use crate::policy::condition::TargetKind;
use crate::report::step;
use crate::run::gate::GateConfig;

pub const RUN: Subcommand = Subcommand {
    name: "run",
    about: "Run a command or an HTTP request again until it works",
    usage: "dobara [run] [OPTIONS] [--] COMMAND [ARG...]\n       dobara [run] [OPTIONS] -c SCRIPT\n       dobara SUBCOMMAND ...",
    examples: "  dobara -- npm ci
  dobara -n 3 -t 5m --retry-on auto -- git fetch
  dobara --name backup --lock --show failure -- ./backup.sh
  dobara --each hosts.txt -j 8 -- ssh {} uptime
  dobara http https://api.example.com/items
  dobara wait db:5432 -- ./migrate",
    common: &[
        ("attempts", "Attempts in all, or 'unlimited'"),
        ("delay", "The first wait; later ones double"),
        ("timeout", "Time limit for each attempt"),
        ("total-timeout", "Time limit for the whole run"),
        ("retry-on", "Retry only these: auto, 1,75 or 'stderr:REGEX'"),
        ("command", "Run a line of shell"),
        ("live", "Stream every attempt's stdout, even to a pipe"),
        ("each", "Make a run for each line, which replaces {}"),
        ("jobs", "How many lines of --each run at once"),
        ("name", "Keep the run's history under this name"),
        ("lock", "Allow only one run of the name at a time"),
        ("show", "'failure' silences a success"),
        ("log", "Append a JSON line for each attempt"),
        ("quiet", "Say nothing about retries"),
    ],
    notes: super::manuals::NOTES,
    groups: &[
        &Group { heading: "Command", flags: &[&scripts::COMMAND_SCRIPT] },
        &retry::GROUP,
        &timeouts::GROUP,
        &signals::GROUP,
        &conditions::GROUP,
        &streams::GROUP,
        &scripts::GROUP,
        &flaky_tests::GROUP,
        &batch::GROUP,
        &cache::GROUP,
        &guards::GROUP,
        &reporting::GROUP,
        &monitoring::GROUP,
        &profile::GROUP,
    ],
    positionals: || vec![command_words("The program and its arguments, run with no shell")],
    run,
    ..Subcommand::BASE
};

fn run(settings: Settings) -> Result<Exit> {
    let words = match (settings.get(&scripts::COMMAND_SCRIPT), settings.words(COMMAND)) {
        (Some(script), words) if words.is_empty() => scripts::launcher(&settings)?.script_words(&script),
        (Some(_), _) => bail!("give either -c SCRIPT or a command, not both; quote the whole script as one argument"),
        (None, words) => words,
    };
    if let Some(options) = batch::resolve(&settings, RUN.flags())? {
        return super::command_batch::run(&settings, words, options);
    }
    let (prepared, gate) = prepare(&settings, &words)?;
    let target =
        streams::hold_destination(&settings).and_then(|held| command_target(&settings, &prepared, words, held));
    prepared.run(gate, target)
}

pub(super) fn prepare(settings: &Settings, words: &[OsString]) -> Result<(PreparedRun, GateConfig)> {
    let Some(program) = words.first() else { bail!(nothing_to_run()) };
    let label = label(program);
    let spec = RunSpec {
        retry: retry::resolve(settings)?,
        timeouts: timeouts::resolve(settings),
        conditions: conditions::resolve(settings, TargetKind::Command)?,
        verbosity: reporting::verbosity(settings),
        label: label.clone(),
        default_name: &|| default_name(scripts::naming_words(settings).as_deref().unwrap_or(words)),
        default_step: &|| match settings.get(&scripts::COMMAND_SCRIPT) {
            Some(script) => step::of_script(&script.to_string_lossy()).unwrap_or_else(|| label.clone()),
            None => step::of_command(&label, &words[1..]),
        },
    };
    PreparedRun::new(settings, spec)
}

pub(super) fn command_target<'a>(
    settings: &Settings,
    prepared: &'a PreparedRun,
    words: Vec<OsString>,
    hold_destination: Option<Destination>,
) -> Result<CommandTarget<'a>> {
    Ok(CommandTarget {
        words,
        is_script: settings.has(&scripts::COMMAND_SCRIPT),
        rerun: flaky_tests::resolve(settings)?,
        launcher: &prepared.launcher,
        variables: &prepared.variables,
        input: &prepared.input,
        conditions: &prepared.conditions,
        stdout: CommandStdout::new(hold_destination, streams::holding(settings)),
        kills_leftovers: settings.is_on(&signals::KILL_LEFTOVERS),
        last_attempt: Default::default(),
        watches_idleness: prepared.timeouts.idle.is_some(),
        pty_mode: streams::pty_mode(settings),
        listener: &prepared.reporter,
    })
}

fn nothing_to_run() -> String {
    format!(
        "nothing to run; give a command to retry, as in:\n\n{}\n\nFor the common options, run 'dobara -h'.",
        RUN.examples
    )
}

fn label(program: &OsStr) -> String {
    shown_name(program).rsplit(std::path::is_separator).next().unwrap_or_default().to_owned()
}

/// Names stored state, so it must stay the same from release to release.
fn default_name(words: &[OsString]) -> String {
    let Some((program, arguments)) = words.split_first() else { return String::new() };
    let path =
        which::which(program).and_then(|found| found.canonicalize().map_err(|_| which::Error::CannotCanonicalize));
    let mut hash = digest::Context::new(&digest::SHA256);
    hash.update(path.unwrap_or_else(|_| PathBuf::from(program)).as_os_str().as_encoded_bytes());
    for argument in arguments {
        hash.update(&[0]);
        hash.update(argument.as_encoded_bytes());
    }
    format!("{}-{}", label(program), crate::text::hex(&hash.finish().as_ref()[..4]))
}
