//! The run of the engine for one target of `dobara wait`.

use anyhow::Result;
use tokio::sync::watch;

use super::prepared_run::new_run_id;
use crate::cli::http::headers;
use crate::cli::http::{RequestFiles, connection};
use crate::cli::settings::Settings;
use crate::cli::wait_target::WaitTarget;
use crate::cli::{conditions, reporting, retry, scripts, timeouts};
use crate::command::RunVariables;
use crate::command::input::Input;
use crate::event::Event;
use crate::exit::Exit;
use crate::http::header_files::TypedHeaders;
use crate::http::request::Request;
use crate::http::transport::Transport;
use crate::http::{HttpTarget, address};
use crate::output::deferred::DeferredOutput;
use crate::output::transcript::Transcript;
use crate::policy::classify::Conditions;
use crate::policy::condition::{Condition, TargetKind};
use crate::policy::fault::NotReady;
use crate::policy::outcome::OutcomeKind;
use crate::policy::retry::Retry;
use crate::report::{Reporter, RunIdentity, step};
use crate::run::Engine;
use crate::run::context::RunContext;
use crate::run::gate::{Gate, GateConfig};
use crate::run::run_end::{LastFailure, RunEnd};
use crate::run::scripts::Hooks;
use crate::run::work::WorkResult;
use crate::secrets::urls;
use crate::target::Target;
use crate::wait::{ReadinessTarget, ScriptCheck};

const SHOWN_LINES: usize = 20;
const SHOWN_BYTES: usize = 2048;

/// What the runs of all the targets share.
pub struct Waiting<'a> {
    pub settings: &'a Settings,
    pub headers: TypedHeaders,
    /// The conditions are then for those targets, and not for the script.
    pub has_http_target: bool,
    /// It turns true when a process of `--pid` has ended.
    pub process_ended: watch::Receiver<bool>,
}

impl Waiting<'_> {
    pub async fn watch(&self, target: WaitTarget) -> Result<Exit> {
        let settings = self.settings;
        let (label, step) = names(&target);
        let conditions = self.conditions(&target)?;
        let retry = Retry { is_polling: true, ..retry::resolve(settings)? };
        let run_id = new_run_id(&mut crate::platform::random_generator()?);
        let variables = RunVariables { run_id, max_attempts: retry.attempts, item: None };
        let identity = RunIdentity { run_id: variables.run_id.clone(), name: label.clone(), step, item: None };
        let mut consumers = reporting::wait_consumers(settings);
        consumers.extend(super::hints::for_wait(settings, reporting::verbosity(settings)));
        let (listener, started) = Reporter::start(identity, consumers);
        started?;
        let (launcher, tls) = (scripts::launcher(settings)?, connection::tls(settings)?);
        let output_name = match target {
            _ if settings.is_on(&reporting::QUIET) => None,
            WaitTarget::Http(_) => Some("reply"),
            WaitTarget::Script(_) => Some("output"),
            WaitTarget::Other(_) => None,
        };
        let target: Box<dyn Target> = match target {
            WaitTarget::Http(url) => {
                let mut transport = Transport::new(tls.config(url.scheme() == "https")?).checking_proxies(&tls)?;
                let mut request = Request::get(url);
                headers::resolve(settings, self.headers.clone(), &mut request, &RequestFiles::new(false))?;
                connection::allow_for_host_header(settings, &request, &mut transport);
                Box::new(HttpTarget::readiness_check(request, transport, &conditions, &listener)?)
            }
            WaitTarget::Script(script) => Box::new(ScriptCheck {
                script,
                launcher: &launcher,
                variables: &variables,
                conditions: &conditions,
                listener: &listener,
            }),
            WaitTarget::Other(check) => Box::new(ReadinessTarget::new(check, &tls)?),
        };

        let context = RunContext::new(&listener, &launcher, &variables, timeouts::resolve(settings))
            .with_transcript(Transcript::new(output_name.is_some()));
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
        let finished = tokio::select! {
            biased;
            never = self.end_with_process(&context) => never,
            finished = engine.run(retry::random(settings)?) => finished,
        };
        if let Some(name) = output_name.filter(|_| finished.work.result == WorkResult::Failed) {
            show_last_output(&context, finished.work.last_attempt, &format!("the last {name} of {label}:"));
        }
        context.flush().await;
        Ok(finished.exit)
    }

    fn conditions(&self, target: &WaitTarget) -> Result<Conditions> {
        let mut conditions = match target {
            WaitTarget::Http(_) => conditions::resolve(self.settings, TargetKind::Http)?,
            WaitTarget::Script(_) if self.has_http_target => Conditions::default(),
            WaitTarget::Script(_) => conditions::resolve(self.settings, TargetKind::Command)?,
            WaitTarget::Other(_) => Conditions { target_kind: TargetKind::Http, ..Conditions::default() },
        };
        if conditions.retry_on.is_empty() {
            conditions.retry_on.push(Condition::Any);
        }
        Ok(conditions)
    }

    /// Never returns. The engine sees that the run is over, and cleans up.
    async fn end_with_process<T>(&self, context: &RunContext<'_>) -> T {
        if self.process_ended.clone().wait_for(|ended| *ended).await.is_ok() {
            let kind = OutcomeKind::NotReady(NotReady::ProcessEnded);
            let failure = LastFailure { kind, reason: kind.describe(), message: kind.describe() };
            context.end_early(RunEnd::Permanent(failure), context.launcher.termination.kill_after);
        }
        std::future::pending().await
    }
}

/// What messages call the target, and its step. Neither holds a secret.
fn names(target: &WaitTarget) -> (String, String) {
    let label = match target {
        WaitTarget::Http(url) => return (urls::shown(url), format!("wait {}", address::host_and_port(url))),
        WaitTarget::Script(script) => {
            step::of_script(&script.to_string_lossy()).map_or("--cmd".into(), |step| format!("--cmd {step}"))
        }
        WaitTarget::Other(check) => check.to_string(),
    };
    (label.clone(), format!("wait {label}"))
}

fn show_last_output(context: &RunContext, last_attempt: u64, heading: &str) {
    let [before, last] = [last_attempt.saturating_sub(1), last_attempt]
        .map(|number| context.masked_tail(number, SHOWN_LINES, SHOWN_BYTES));
    // The deadline often cuts the last look short, and then the one before it says more.
    let text = if before.starts_with(&last) { before } else { last };
    if !text.is_empty() {
        context.listener.emit(Event::Notice(heading.into()));
        text.lines().for_each(|line| context.listener.emit(Event::Notice(format!("  {}", line.replace('\t', "    ")))));
    }
}
