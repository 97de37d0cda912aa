//! `dobara wait`: one run of the engine for each target, side by side, and then a command.

use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use clap::ArgAction;
use futures_util::future::try_join_all;

use super::job::new_run_id;
use crate::cli::awaited::{self, Awaited};
use crate::cli::flag::Group;
use crate::cli::grammar::{COMMAND, Subcommand, positional};
use crate::cli::http::connection;
use crate::cli::settings::Settings;
use crate::cli::{conditions, profile, reporting, retry, scripts, timeouts};
use crate::engine::Engine;
use crate::engine::context::Context;
use crate::engine::gate::{Gate, GateConfig};
use crate::engine::scripts::Hooks;
use crate::exit::Exit;
use crate::os::signals;
use crate::policy::classify::Rules;
use crate::policy::condition::{Condition, Subject};
use crate::policy::retry::{Attempts, Retry, Timeouts};
use crate::report::Identity;
use crate::report::curtain::Show;
use crate::report::readiness::Readiness;
use crate::report::terminal::say;
use crate::target::Target;
use crate::target::command::{RunVariables, failure_to_start};
use crate::target::http::{HttpTarget, address};
use crate::target::input::Input;
use crate::text::printable;

const TARGET: &str = "TARGET";
/// Each takes a socket and a handle on the log, and 1,024 descriptors is a common limit.
const MOST_TARGETS: usize = 250;

const TIMEOUTS: Group = Group { heading: "Timeouts", flags: &[&timeouts::TIMEOUT, &timeouts::TOTAL_TIMEOUT] };
const TLS: Group = Group { heading: "HTTPS", flags: &[&connection::INSECURE, &connection::CACERT] };

const RETRY_DEFAULTS: retry::Defaults = retry::Defaults {
    attempts: Attempts::Unlimited,
    delay: Duration::from_millis(50),
    max_delay: Duration::from_millis(500),
};
const TIMEOUT_DEFAULTS: Timeouts =
    Timeouts { attempt: Some(Duration::from_secs(5)), idle: None, total: Some(Duration::from_secs(60)) };

pub const WAIT: Subcommand = Subcommand {
    name: "wait",
    about: "Wait for ports, URLs, sockets and files, then run a command",
    usage: "dobara wait [OPTIONS] TARGET... [-- COMMAND [ARG...]]",
    examples: "  dobara wait db:5432 http://api:8080/health -- ./migrate
  dobara wait --total-timeout 5m --until 'body:\"status\":\"UP\"' http://api:8080/health",
    notes: "\
Defaults:
  Those shown above are for commands. Here they are --attempts unlimited,
  --delay 50ms, --max-delay 500ms, --timeout 5s and --total-timeout 1m, and
  every failure is retried. Conditions apply to the HTTP targets. No policy
  is taken from the environment.",
    groups: &[
        &TIMEOUTS,
        &retry::GROUP,
        &conditions::GROUP,
        &TLS,
        &Group { heading: "Reporting", flags: &[&reporting::LOG, &reporting::QUIET, &reporting::VERBOSE] },
        &profile::GROUP,
    ],
    positionals: || {
        let targets = positional(TARGET, "HOST:PORT, tcp://HOST:PORT, http(s)://..., unix://PATH or file://PATH");
        let command = positional(COMMAND, "Replaces dobara once every target is ready").last(true);
        vec![targets.action(ArgAction::Append).required(true), command.action(ArgAction::Append)]
    },
    unknown_flag: |_| None,
    run,
};

fn run(mut settings: Settings) -> Result<Exit> {
    settings.ignore_untyped_profile();
    for group in [&TIMEOUTS, &retry::GROUP, &conditions::GROUP] {
        settings.ignore_environment_of(group);
    }
    let words = settings.words(TARGET);
    let parsed =
        words.iter().zip(1..).map(|(word, number)| awaited::parse(word).with_context(|| format!("target {number}")));
    let targets: Vec<Awaited> = parsed.collect::<Result<_>>()?;
    if targets.len() > MOST_TARGETS {
        bail!("there are more than {MOST_TARGETS} targets; wait for them in batches");
    }
    if !targets.iter().any(|target| matches!(target, Awaited::Http(_))) {
        let mut for_http = conditions::GROUP.flags.iter().chain(TLS.flags);
        for_http.try_for_each(|flag| settings.forbid(*flag, "applies only to http:// and https:// targets"))?;
    }

    let exits = super::block_on_with_signals(try_join_all(targets.into_iter().map(|target| watch(&settings, target))))?;
    let failure = signals::interrupted().map(Exit::Signal).or(exits.into_iter().find(|exit| *exit != Exit::SUCCESS));
    let command = settings.words(COMMAND);
    let (None, Some(program)) = (failure, command.first()) else { return Ok(failure.unwrap_or(Exit::SUCCESS)) };

    let outcome = failure_to_start(program, &scripts::launcher(&settings)?.prepare(&command).exec());
    say(&printable(&format!("{}: {}", outcome.kind.describe(), outcome.error.unwrap_or_default())));
    Ok(Exit::of_failure(outcome.kind, Subject::Command))
}

async fn watch(settings: &Settings, awaited: Awaited) -> Result<Exit> {
    let (label, mut rules) = match &awaited {
        Awaited::Http(url) => (address::redacted(url), conditions::resolve(settings, Subject::Http)?),
        Awaited::Other(probe) => (probe.to_string(), Rules { subject: Subject::Http, ..Rules::default() }),
    };
    if rules.retry_on.is_empty() {
        rules.retry_on.push(Condition::Any);
    }
    let retry = Retry { is_polling: true, ..retry::resolve(settings, &RETRY_DEFAULTS)? };
    let timeouts = timeouts::resolve(settings, TIMEOUT_DEFAULTS)?;
    let variables = RunVariables { run_id: new_run_id()?, max_attempts: retry.attempts };
    let identity = Identity { run_id: variables.run_id.clone(), name: label.clone() };
    let listener = Readiness::new(identity, reporting::verbosity(settings)?, reporting::log(settings, Show::Always)?);
    let target: Box<dyn Target> = match awaited {
        Awaited::Http(url) => Box::new(HttpTarget::probe(url, &connection::tls(settings)?, &rules, &listener)?),
        Awaited::Other(probe) => Box::new(probe),
    };

    let launcher = scripts::launcher(settings)?;
    let context = Context::new(&listener, &launcher, &variables, timeouts);
    let engine = Engine {
        context: &context,
        retry: &retry,
        rules: &rules,
        hooks: &Hooks::default(),
        gate: &Gate::new(GateConfig::default(), &context),
        target: target.as_ref(),
        label: &label,
        input: &Input::Null,
    };
    Ok(engine.run(retry::random(settings)?).await.exit)
}
