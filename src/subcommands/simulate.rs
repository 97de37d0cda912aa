//! `dobara simulate`: a policy against a failing service, on a virtual clock.

use std::time::Duration;

use anyhow::{Result, bail};
use serde::Serialize;

use super::analysis_output::AnalysisOutput;
use super::run::RUN;
use super::shown_settings;
use crate::analysis::simulate::{Figures, Strategy, blocks};
use crate::cli::flag::Group;
use crate::cli::resolve::Overrides;
use crate::cli::settings::Settings;
use crate::cli::subcommand::Subcommand;
use crate::cli::{analysis, conditions, profile, retry, rules, simulation};
use crate::exit::Exit;

const CONDITIONS: Group = Group { heading: "Conditions", flags: &[&conditions::RETRY_ON] };

pub const SIMULATE: Subcommand = Subcommand {
    name: "simulate",
    about: "Try options on many simulated clients, and chart the load",
    usage: "dobara simulate [OPTIONS]",
    examples: "  dobara simulate --scenario outage --outage 30s -n 8 --compare
  dobara simulate --scenario overload --clients 500 --rate 20/s
  dobara simulate --scenario contention -n unlimited --delay 10ms --jitter full",
    common: &[
        ("scenario", "Such as outage or overload"),
        ("clients", "How many clients make a run"),
        ("outage", "How long the service is down at first"),
        ("capacity", "Calls that the service can serve in a second"),
        ("compare", "Also show the well-known strategies"),
        ("attempts", "Attempts in all, or 'unlimited'"),
        ("delay", "The first wait"),
        ("jitter", "How random each wait is"),
        ("breaker", "Stop calling after this many failures in a row"),
        ("rate", "Limit the attempts of all clients, such as 20/s"),
        ("html", "Also write the charts as a web page"),
    ],
    reference: include_str!("reference/simulate.txt"),
    groups: &[&simulation::GROUP, &analysis::FORMS, &retry::GROUP, &CONDITIONS, &simulation::LIMITS, &profile::GROUP],
    overrides: Overrides { rules: rules::SIMULATE, ..Overrides::NONE },
    unknown_flag,
    run,
    ..Subcommand::BASE
};

#[derive(Serialize)]
struct Json<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    strategy: Option<&'a str>,
    #[serde(flatten)]
    figures: Option<Figures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cut_off: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    strategies: Vec<Self>,
}

fn unknown_flag(flag: &str) -> Option<String> {
    let mut of_a_run = RUN.flags().map(|known| known.spec());
    of_a_run
        .any(|spec| flag == format!("--{}", spec.long) || spec.short.is_some_and(|short| flag == format!("-{short}")))
        .then(|| format!("{flag} cannot apply to a simulation, which runs nothing and stores nothing; leave it out"))
}

fn run(settings: Settings) -> Result<Exit> {
    conditions::check_for_simulation(&settings)?;
    let simulation = simulation::resolve(&settings)?;
    let writer = AnalysisOutput::new(&settings)?;
    let random = retry::random(&settings)?;
    let mut strategies = vec![Strategy { name: "this policy", results: simulation.run(random.clone()) }];
    if settings.is_on(&simulation::COMPARE) {
        let delay = Some(simulation.retry.backoff.delay).filter(|delay| !delay.is_zero());
        strategies.extend(simulation.compare(delay.unwrap_or(Duration::from_secs(1)), &random));
    }
    if strategies.iter().all(|strategy| strategy.results.is_err())
        && let Some(Strategy { results: Err(why), .. }) = strategies.first()
    {
        bail!("{why}");
    }
    let report = |is_page| {
        shown_settings::table(&settings).into_iter().chain(blocks(&simulation, &strategies, is_page)).collect()
    };
    writer.write_page("dobara simulate", || report(true))?;
    writer.print(&json(&strategies), || report(false))
}

/// The first strategy's figures, and in a comparison a list of all.
fn json(strategies: &[Strategy]) -> Option<Json<'_>> {
    let one = |Strategy { name, results }: &Strategy| Json {
        strategy: Some(*name),
        figures: results.as_ref().ok().map(|results| results.figures),
        cut_off: results.as_ref().err().map(ToString::to_string),
        strategies: Vec::new(),
    };
    let all = strategies.iter().filter(|_| strategies.len() > 1).map(one).collect();
    Some(Json { strategy: None, strategies: all, ..one(strategies.first()?) })
}
