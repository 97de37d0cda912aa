//! The plan of `dobara wait`: a run for each target.

use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::shared;
use crate::cli::http::{RequestFiles, connection, headers};
use crate::cli::settings::Settings;
use crate::cli::subcommand::COMMAND;
use crate::cli::wait::{CMD, PID, TARGET, has_http_target};
use crate::cli::wait_target::{self, WaitTarget};
use crate::cli::{conditions, reporting, retry, scripts, timeouts};
use crate::command::input::StdinMode;
use crate::http::address;
use crate::http::request::Request;
use crate::http::request::header_files::TypedHeaders;
use crate::http::transport::Transport;
use crate::output::deferred::Show;
use crate::policy::classify::Conditions;
use crate::policy::condition::{Condition, TargetKind};
use crate::policy::retry::Retry;
use crate::report::step;
use crate::run::plan::{GuardPlan, RunNames, RunPlan, TargetPlan};
use crate::run::wait::WaitPlan;
use crate::secrets::urls;
use crate::wait::{HttpCheckPlan, ReadinessTarget};

/// Each target takes a socket, and 1,024 descriptors is a common limit.
const MAX_TARGETS: usize = 250;

pub fn resolve(settings: &Settings) -> Result<WaitPlan> {
    let words = settings.words(TARGET);
    let parse = |(word, number): (&std::ffi::OsString, u64)| {
        wait_target::parse(word).with_context(|| format!("target {number}"))
    };
    let mut targets: Vec<WaitTarget> = words.iter().zip(1..).map(parse).collect::<Result<_>>()?;
    targets.extend(settings.get(&CMD).map(WaitTarget::Script));
    if targets.is_empty() {
        bail!("nothing to wait for; give a TARGET such as db:5432, or --cmd SCRIPT");
    }
    if targets.len() > MAX_TARGETS {
        bail!("there are more than {MAX_TARGETS} targets; wait for them in batches");
    }
    let (headers, launcher) = (headers::typed_lines(settings, &RequestFiles::new(true))?, scripts::launcher(settings)?);
    let run = |target: WaitTarget| -> Result<RunPlan> {
        Ok(RunPlan {
            names: names(&target),
            item: None,
            retry: Retry { is_polling: true, ..retry::resolve(settings)? },
            seed: settings.get(&retry::SEED),
            timeouts: timeouts::resolve(settings),
            conditions: target_conditions(settings, &target)?.into(),
            guards: GuardPlan::default(),
            cache: None,
            hooks: Rc::default(),
            launcher: launcher.clone(),
            stdin: StdinMode::Null,
            forwarded: Vec::new(),
            show: Show::Always,
            report: shared::report(settings, reporting::verbosity(settings), true),
            trace: reporting::trace(settings),
            ping: None,
            // The last reply or output is shown if the wait fails.
            keeps_transcript: !settings.is_on(&reporting::QUIET) && !matches!(target, WaitTarget::Other(_)),
            log_tail_lines: 0,
            target: target_plan(settings, target, &headers)?,
        })
    };
    let runs = targets.into_iter().map(run).collect::<Result<_>>()?;
    Ok(WaitPlan { runs, pids: settings.all(&PID), command: settings.words(COMMAND), launcher })
}

fn target_plan(settings: &Settings, target: WaitTarget, typed: &TypedHeaders) -> Result<TargetPlan> {
    let tls = connection::tls(settings)?;
    Ok(match target {
        WaitTarget::Http(url) => {
            let mut transport = Transport::new(tls.config(url.scheme() == "https")?).checking_proxies(&tls)?;
            let mut request = Request::get(url);
            headers::resolve(settings, typed.clone(), &mut request, &RequestFiles::new(false))?;
            connection::allow_for_host_header(settings, &request, &mut transport);
            transport.proxy_for(&request.url)?;
            TargetPlan::HttpCheck(HttpCheckPlan { request, transport }.into())
        }
        WaitTarget::Script(script) => TargetPlan::ScriptCheck(script),
        WaitTarget::Other(check) => TargetPlan::ServiceCheck(ReadinessTarget::new(check, &tls)?.into()),
    })
}

/// The conditions are for the HTTP targets, or for the script if there is no HTTP target.
fn target_conditions(settings: &Settings, target: &WaitTarget) -> Result<Conditions> {
    let mut conditions = match target {
        WaitTarget::Http(_) => conditions::resolve(settings, TargetKind::Http)?,
        WaitTarget::Script(_) if has_http_target(settings) => Conditions::default(),
        WaitTarget::Script(_) => conditions::resolve(settings, TargetKind::Command)?,
        WaitTarget::Other(_) => Conditions { target_kind: TargetKind::Http, ..Conditions::default() },
    };
    if conditions.retry_on.is_empty() {
        conditions.retry_on.push(Condition::Any);
    }
    Ok(conditions)
}

fn names(target: &WaitTarget) -> RunNames {
    let label = match target {
        WaitTarget::Http(url) => urls::shown(url),
        WaitTarget::Script(script) => {
            step::of_script(&script.to_string_lossy()).map_or("--cmd".into(), |step| format!("--cmd {step}"))
        }
        WaitTarget::Other(check) => check.to_string(),
    };
    let place = if let WaitTarget::Http(url) = target { &address::host_and_port(url) } else { &label };
    RunNames { step: format!("wait {place}"), name: label.clone(), label, item: None }
}
