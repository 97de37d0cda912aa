//! `dobara wait`: one run of the engine for each target, side by side, and then a command.

use anyhow::{Context, Result, bail};
use clap::ArgAction;
use futures_util::future::try_join_all;

use super::prepared_run::new_run_id;
use crate::attempt::Target;
use crate::attempt::command::{RunVariables, failure_to_start};
use crate::attempt::http::{HttpTarget, address};
use crate::attempt::input::Input;
use crate::cli::flag::{Group, Rule};
use crate::cli::grammar::{COMMAND, Subcommand, positional};
use crate::cli::http::connection;
use crate::cli::resolve::Overrides;
use crate::cli::settings::Settings;
use crate::cli::wait_target::{self, WaitTarget};
use crate::cli::{conditions, profile, reporting, retry, scripts, timeouts};
use crate::engine::Engine;
use crate::engine::context::RunContext;
use crate::engine::gate::{Gate, GateConfig};
use crate::engine::scripts::Hooks;
use crate::exit::Exit;
use crate::platform::interrupts;
use crate::policy::classify::Conditions;
use crate::policy::condition::{Condition, TargetKind};
use crate::policy::retry::Retry;
use crate::report::deferred_output::DeferredOutput;
use crate::report::terminal::print_message;
use crate::report::{Reporter, RunIdentity};
use crate::text::printable;

const TARGET: &str = "TARGET";
/// Each takes a socket, and 1,024 descriptors is a common limit.
const MAX_TARGETS: usize = 250;

const TIMEOUTS: Group = Group { heading: "Timeouts", flags: &[&timeouts::TIMEOUT, &timeouts::TOTAL_TIMEOUT] };
const TLS: Group = Group { heading: "HTTPS", flags: &[&connection::INSECURE, &connection::CACERT] };

const NEEDS_HTTP: Rule = Rule::OnlyIf(
    |settings| {
        settings.words(TARGET).iter().any(|word| matches!(wait_target::parse(word), Ok(WaitTarget::Http(_)) | Err(_)))
    },
    "applies only to http:// and https:// targets",
);

pub const WAIT: Subcommand = Subcommand {
    name: "wait",
    about: "Wait for ports, URLs, sockets and files, then run a command",
    usage: "dobara wait [OPTIONS] TARGET... [-- COMMAND [ARG...]]",
    examples: "  dobara wait db:5432 http://api:8080/health -- ./migrate
  dobara wait --total-timeout 5m --until 'body:\"status\":\"UP\"' http://api:8080/health",
    notes: "Conditions apply to the HTTP targets. No policy is taken from the environment.",
    groups: &[
        &TIMEOUTS,
        &retry::GROUP,
        &conditions::GROUP,
        &TLS,
        &Group {
            heading: "Reporting",
            flags: &[&reporting::LOG, &reporting::LABEL, &reporting::QUIET, &reporting::VERBOSE],
        },
        &profile::GROUP,
    ],
    overrides: Overrides {
        defaults: &[
            &retry::ATTEMPTS.default("unlimited"),
            &retry::DELAY.default("50ms"),
            &retry::MAX_DELAY.default("500ms"),
            &timeouts::TIMEOUT.default("5s"),
            &timeouts::TOTAL_TIMEOUT.default("1m"),
            &conditions::RETRY_ON.default_note("any"),
        ],
        rules: &[(conditions::GROUP.flags, NEEDS_HTTP), (TLS.flags, NEEDS_HTTP)],
        no_environment: &[TIMEOUTS.flags, retry::GROUP.flags, conditions::GROUP.flags, &[&profile::PROFILE]],
    },
    positionals: || {
        let targets = positional(TARGET, "HOST:PORT, tcp://HOST:PORT, http(s)://..., unix://PATH or file://PATH");
        let command = positional(COMMAND, "Replaces dobara once every target is ready").last(true);
        vec![targets.action(ArgAction::Append).required(true), command.action(ArgAction::Append)]
    },
    unknown_flag: |_| None,
    run,
};

fn run(settings: Settings) -> Result<Exit> {
    let words = settings.words(TARGET);
    let parsed = words
        .iter()
        .zip(1..)
        .map(|(word, number)| wait_target::parse(word).with_context(|| format!("target {number}")));
    let targets: Vec<WaitTarget> = parsed.collect::<Result<_>>()?;
    if targets.len() > MAX_TARGETS {
        bail!("there are more than {MAX_TARGETS} targets; wait for them in batches");
    }

    let exits =
        super::block_on_with_signals(&[], try_join_all(targets.into_iter().map(|target| watch(&settings, target))))?;
    let failure = interrupts::first().map(Exit::Signal).or(exits.into_iter().find(|exit| *exit != Exit::SUCCESS));
    let command = settings.words(COMMAND);
    let (None, Some(program)) = (failure, command.first()) else { return Ok(failure.unwrap_or(Exit::SUCCESS)) };

    let outcome = failure_to_start(program, &scripts::launcher(&settings)?.prepare(&command).exec());
    print_message(&printable(&format!("{}: {}", outcome.kind.describe(), outcome.error.unwrap_or_default())));
    Ok(Exit::of_failure(outcome.kind, TargetKind::Command))
}

async fn watch(settings: &Settings, target: WaitTarget) -> Result<Exit> {
    let step = match &target {
        WaitTarget::Http(url) => format!("wait {}", address::host_and_port(url)),
        WaitTarget::Other(probe) => format!("wait {probe}"),
    };
    let (label, mut conditions) = match &target {
        WaitTarget::Http(url) => (address::redacted(url), conditions::resolve(settings, TargetKind::Http)?),
        WaitTarget::Other(probe) => {
            (probe.to_string(), Conditions { target_kind: TargetKind::Http, ..Conditions::default() })
        }
    };
    if conditions.retry_on.is_empty() {
        conditions.retry_on.push(Condition::Any);
    }
    let retry = Retry { is_polling: true, ..retry::resolve(settings)? };
    let timeouts = timeouts::resolve(settings);
    let variables = RunVariables { run_id: new_run_id()?, max_attempts: retry.attempts };
    let identity = RunIdentity { run_id: variables.run_id.clone(), name: label.clone(), step };
    let listener = Reporter::start(identity, reporting::wait_consumers(settings))?;
    let target: Box<dyn Target> = match target {
        WaitTarget::Http(url) => {
            Box::new(HttpTarget::readiness_check(url, &connection::tls(settings)?, &conditions, &listener)?)
        }
        WaitTarget::Other(probe) => Box::new(probe),
    };

    let launcher = scripts::launcher(settings)?;
    let context = RunContext::new(&listener, &launcher, &variables, timeouts);
    let engine = Engine {
        cache: None,
        context: &context,
        retry: &retry,
        conditions: &conditions,
        hooks: &Hooks::default(),
        gate: &Gate::new(GateConfig::default(), &context),
        target: target.as_ref(),
        label: &label,
        input: &Input::Null,
        deferred: &DeferredOutput::default(),
    };
    let exit = engine.run(retry::random(settings)?).await.exit;
    context.flush().await;
    Ok(exit)
}
