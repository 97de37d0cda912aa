//! `dobara plan`: what a run's options would do, with nothing run.

use anyhow::{Result, bail};

use super::analysis_output::AnalysisOutput;
use super::http::HTTP;
use super::run::RUN;
use super::shown_settings;
use super::{GRAMMAR, print};
use crate::analysis::periods::Periods;
use crate::analysis::plan::Plan as Schedule;
use crate::analysis::run_notes;
use crate::cli::flag::{AnyFlag, Group};
use crate::cli::grammar::Parsed;
use crate::cli::plan::{self, Plan, Purpose};
use crate::cli::settings::{SettingSource, Settings};
use crate::cli::subcommand::{COMMAND, Subcommand, command_words};
use crate::cli::{analysis, network};
use crate::exit::Exit;
use crate::policy::network::Safety;
use crate::report::terminal::{Verbosity, print_message};
use crate::run::plan::TargetPlan;

/// `--json`, then every flag of a run.
const GROUPS: [&Group; RUN.groups.len() + 1] = {
    let mut groups = [&Group { heading: "Output", flags: &[&analysis::JSON] }; RUN.groups.len() + 1];
    groups.split_at_mut(1).1.copy_from_slice(RUN.groups);
    groups
};

pub const PLAN: Subcommand = Subcommand {
    name: "plan",
    about: "Show the waits and the longest run that options give; run nothing",
    usage: "dobara plan [OPTIONS] [[--] COMMAND [ARG...]]\n       dobara plan [--json] http [OPTIONS] URL",
    examples: "  dobara plan -n 8 --delay 500ms -t 30s --total-timeout 5m
  dobara plan --profile deploy -- ./deploy.sh
  dobara plan http --retry 5 --max-time 10 https://api.example.com/items",
    common: &[
        ("attempts", "Attempts in all, or 'unlimited'"),
        ("delay", "The first wait"),
        ("backoff", "How the waits grow"),
        ("max-delay", "The longest wait"),
        ("jitter", "How random each wait is"),
        ("timeout", "Time limit for each attempt"),
        ("total-timeout", "Time limit for the whole run"),
        ("profile", "Take settings from dobara.toml"),
        ("json", "Print JSON in place of the chart"),
    ],
    reference: include_str!("reference/plan.txt"),
    groups: &GROUPS,
    overrides: RUN.overrides,
    positionals: || vec![command_words("A command, which is not run")],
    run,
    ..Subcommand::BASE
};

fn run(settings: Settings) -> Result<Exit> {
    let writer = AnalysisOutput::new(&settings)?;
    let words = settings.words(COMMAND);
    let after_dashes = settings.command_follows_dashes;
    let Some(Subcommand { name, .. }) = words.first().and_then(|word| GRAMMAR.find(word)).filter(|_| !after_dashes)
    else {
        return show(&writer, &settings, plan::command::resolve(&settings, &RUN, Purpose::Describe)?);
    };
    if ![RUN.name, HTTP.name].contains(name) {
        bail!("'{name}' has no plan; only a command or an 'http' request has one");
    }
    if settings
        .iter()
        .any(|setting| setting.source == SettingSource::Typed && setting.spec.long != analysis::JSON.spec().long)
    {
        bail!("'{name}' goes before its options: dobara plan [--json] {name} [OPTIONS] ...");
    }
    match GRAMMAR.parse(&words)? {
        Parsed::Run(subcommand, matches) => {
            let settings = GRAMMAR.settings(subcommand, matches, &words)?;
            let resolve = if *name == HTTP.name { plan::request::resolve } else { plan::command::resolve };
            show(&writer, &settings, resolve(&settings, subcommand, Purpose::Describe)?)
        }
        Parsed::Print(help) => print(help),
    }
}

fn show(writer: &AnalysisOutput, settings: &Settings, planned: Plan) -> Result<Exit> {
    let run = match planned {
        Plan::Run(run) => *run,
        Plan::Batch(batch) => batch.longest_item(),
    };
    if let TargetPlan::Blocked(run_end) = &run.target {
        bail!(run_end.explanation());
    }
    let downloads = network::resolve(settings)?;
    let (mut retry, mut network_note) = (&run.retry, None);
    if let (Some(downloads), TargetPlan::Command(command)) = (&downloads, &run.target) {
        let safety = downloads.judge(&command.words)?;
        // With no command, the waits of a download say more than the one attempt of a job.
        if matches!(safety, Safety::Repeat(_)) || command.words.is_empty() {
            retry = &downloads.retry;
        }
        network_note = (!command.words.is_empty()).then(|| run_notes::of_network(&safety, downloads.retry.attempts));
    }
    let (network_note, network_json) = network_note.unzip();
    let schedule = Schedule::new(retry, run.timeouts, run_notes::unknown_waits(&run));
    let mut json = schedule.to_json();
    json["settings"] = shown_settings::to_json(settings);
    let periods = Periods::of(&run, std::time::SystemTime::now().into());
    if let Some(periods) = &periods {
        json["periods"] = periods.to_json();
    }
    if let Some(verdict) = network_json {
        json["network"] = verdict;
    }
    let exit = writer.print(&json, || {
        let blocks = shown_settings::table(settings)
            .into_iter()
            .chain(schedule.blocks())
            .chain(run_notes::of(&run))
            .chain(network_note);
        blocks.chain(periods.iter().flat_map(Periods::blocks)).collect()
    })?;
    for warning in schedule.warnings().into_iter().filter(|_| run.report.verbosity > Verbosity::Quiet) {
        print_message(&format!("warning: {warning}"));
    }
    Ok(exit)
}
