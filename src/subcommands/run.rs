//! `dobara [run]`: a program or a script under the policy.

use anyhow::Result;

use crate::cli::flag::Group;
use crate::cli::plan::{self, Plan, Purpose};
use crate::cli::resolve::Overrides;
use crate::cli::settings::Settings;
use crate::cli::subcommand::{COMMAND, Subcommand, command_words};
use crate::cli::{
    batch, cache, conditions, flaky_tests, guards, monitoring, network, profile, reporting, retry, rules, scripts,
    signals, streams, timeouts,
};
use crate::exit::Exit;
use crate::network::{job, lasting};

pub const RUN: Subcommand = Subcommand {
    name: "run",
    about: "Run a command or an HTTP request again until it works",
    usage: "dobara [run] [OPTIONS] [--] COMMAND [ARG...]\n       dobara [run] [OPTIONS] -c SCRIPT\n       dobara SUBCOMMAND ...",
    examples: "  dobara -n 3 -t 5m --retry-on auto -- git fetch
  dobara --network --tests -- ./ci.sh
  dobara --name backup --once-per day --show change -- ./backup.sh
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
        ("network", "Retry each download inside the command"),
        ("tests", "Retry failed tests inside their runner"),
        ("each", "Make a run for each line, which replaces {}"),
        ("name", "Keep the run's history under this name"),
        ("lock", "Allow only one run of the name at a time"),
        ("once-per", "Start one run each hour, day, week or month"),
        ("until-success", "With --once-per, try again at a later start"),
        ("show", "'failure' silences a success"),
        ("log", "Append a JSON line for each attempt"),
        ("quiet", "Say nothing about retries"),
    ],
    notes: super::manuals::NOTES,
    reference: include_str!("reference/run.txt"),
    groups: &[
        &Group { heading: "Command", flags: &[&scripts::COMMAND_SCRIPT] },
        &retry::GROUP,
        &timeouts::GROUP,
        &signals::GROUP,
        &conditions::GROUP,
        &streams::GROUP,
        &scripts::GROUP,
        &flaky_tests::GROUP,
        &network::GROUP,
        &batch::GROUP,
        &cache::GROUP,
        &guards::GROUP,
        &reporting::GROUP,
        &monitoring::GROUP,
        &profile::GROUP,
    ],
    overrides: Overrides { rules: rules::COMMAND, ..Overrides::NONE },
    positionals: || vec![command_words("The program and its arguments, run with no shell")],
    run,
    ..Subcommand::BASE
};

fn run(settings: Settings) -> Result<Exit> {
    if settings.is_on(&network::PRINT_ENV) {
        network::refuse_options_of_a_run(&settings, &settings.words(COMMAND))?;
        let (downloads, tests) = (network::resolve(&settings)?, flaky_tests::in_runner(&settings)?);
        let format = settings.value(&network::ENV_FORMAT)?;
        return lasting::print_env(downloads, tests, format, &network::summary_options(&settings)?);
    }
    if settings.is_on(&network::SUMMARY) {
        network::refuse_options_of_a_run(&settings, &settings.words(COMMAND))?;
        let (report, trace) = (plan::command::report(&settings), reporting::trace(&settings));
        return lasting::summary(&report, trace, settings.is_on(&flaky_tests::FAIL_ON_FLAKY));
    }
    match (plan::command::resolve(&settings, &RUN, Purpose::Run)?, network::resolve(&settings)?) {
        (Plan::Run(plan), Some(downloads)) => job::run(*plan, downloads),
        (plan, _) => super::execute(plan),
    }
}
