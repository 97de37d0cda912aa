//! `--print-env` and `--summary`: sessions of `--network` and `--tests` that outlive dobara, for a shell or a CI job.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use rand::RngExt;

use super::NetworkSettings;
use super::bash::StartupFile;
use super::quoting::quoted;
use super::session::{Session, search_path};
use crate::command::{InRunner, TestsPlan, other_tests};
use crate::event::{Event, Listener, LogEntry, OtherTests, RunEntry, RunResult};
use crate::exit::Exit;
use crate::output::stdout::LOGS_VARIABLE;
use crate::platform::paths::path_from_bytes;
use crate::platform::runtime::block_on;
use crate::platform::stdio::{Stream, StreamKind};
use crate::platform::{helper_files, random_generator};
use crate::policy::outcome::{Outcome, OutcomeKind};
use crate::policy::retry::Attempts;
use crate::report::consumers::{self, ReportPlan};
use crate::report::terminal::print_message;
use crate::report::{Reporter, RunIdentity, RunSpan, SpanTarget};
use crate::runners;
use crate::runners::protocol::SESSION_VARIABLE;
use crate::telemetry::{TracePlan, Tracer};

/// What the log calls the tests of a lasting session.
const STEP: &str = "tests";

/// Makes bash run `$__dobara_summary` as it exits, and then the user's own trap, with `$?` as it was.
/// In a subshell, `trap -p` shows the parent's traps until one has been changed.
const SUMMARY_AT_EXIT: &str = r#"__dobara_at_exit() { __dobara_fails=; __dobara_status=$1 eval "$__dobara_summary" || __dobara_fails=$?:$1; return "$1"; };
__dobara_chain() { trap "__dobara_at_exit \$? && :; ${3:-:}
[ \"\$__dobara_fails\" != 1:0 ] || exit 1" EXIT; };
if [ -n "${BASH_VERSION-}" ]; then trap - URG; case $(trap -p EXIT) in *__dobara_at_exit*) ;; *) eval "__dobara_chain $(trap -p EXIT)";; esac; fi;
"#;

/// Picks out the bash that GitHub's runner starts for a step, since an action made of steps has no hook at the end of
/// the job. An old bash has not yet set `$0`, so there it is any outermost one.
const IF_SHELL_OF_STEP: &str = r#"export DOBARA_STEP_PID=${DOBARA_STEP_PID:-$$}
if [[ $DOBARA_STEP_PID == "$$" && ($0 == "${RUNNER_TEMP-/}"/* || ${BASH_VERSINFO[0]} -lt 5) ]]; then
"#;

#[derive(Clone, Copy, PartialEq)]
pub enum EnvFormat {
    Shell,
    /// `NAME=value` lines for the file `GITHUB_ENV`.
    Github,
}

/// `summary_options` are the options that `--summary` must be given again.
pub fn print_env(
    network: Option<NetworkSettings>,
    tests: Option<TestsPlan>,
    format: EnvFormat,
    summary_options: &[OsString],
) -> Result<Exit> {
    let (mut variables, mut startup, mut folder) = (BTreeMap::<String, OsString>::new(), Vec::new(), None);
    if let Some(tests) = tests {
        tests.expired.iter().for_each(|entry| print_message(&format!("warning: {entry}")));
        variables.extend(runners::start_unwatched(&tests.settings)?.keep());
        folder = variables.get(SESSION_VARIABLE).map(PathBuf::from);
    }
    if format == EnvFormat::Github {
        startup.extend(variables.remove("NODE_OPTIONS").map(|value| node_options(&value)).unwrap_or_default());
        startup.extend([IF_SHELL_OF_STEP.as_bytes(), &summary_at_exit(summary_options)?, b"fi\n"].concat());
    }
    if let Some(settings) = network {
        let (session, guard) = Session::create(settings)?;
        let path = session.with_shims(Some(&variables.remove("PATH").unwrap_or_else(search_path)))?;
        variables.extend(session.variables()?.into_iter().chain([("PATH".into(), path)]));
        startup.extend(session.bash_hook()?);
        folder = Some(guard.keep());
        // Once this process has ended, a file's number could pass to another file.
        if format == EnvFormat::Shell && Stream::Stderr.kind() == StreamKind::Pipe {
            let log = helper_files::identity(&Stream::Stderr.duplicate()?);
            variables.extend(log.map(|log| (LOGS_VARIABLE.into(), log.into())));
        }
    }
    let folder = folder.filter(|_| !startup.is_empty()).map(std::path::absolute).transpose()?;
    let write = |name: &str, chains| {
        folder.as_ref().map(|folder| StartupFile::write(folder.join(name), &startup, chains)).transpose()
    };
    variables.extend(write("env.bash", true)?.map(|file| file.variable()));
    let text = match format {
        EnvFormat::Github => github_lines(&variables)?,
        EnvFormat::Shell => shell_lines(&variables, write("hook.bash", false)?, summary_options)?,
    };
    Stream::Stdout.write_all(&text).context("cannot write to stdout")?;
    Ok(Exit::SUCCESS)
}

/// GitHub refuses this variable in `GITHUB_ENV`, so each step's bash adds dobara's part to it.
fn node_options(value: &OsStr) -> Vec<u8> {
    let (value, own) = (value.to_string_lossy(), std::env::var("NODE_OPTIONS").unwrap_or_default());
    let added = quoted(value.strip_prefix(&own).unwrap_or(&value).trim_start().as_ref());
    let lines: [&[u8]; 5] = [
        b"[[ ${NODE_OPTIONS-} == *",
        &added,
        b"* ]] || export NODE_OPTIONS=${NODE_OPTIONS:+$NODE_OPTIONS }",
        &added,
        b"\n",
    ];
    lines.concat()
}

fn github_lines(variables: &BTreeMap<String, OsString>) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    for (name, value) in variables {
        if value.as_encoded_bytes().iter().any(|byte| b"\r\n".contains(byte)) {
            bail!("{name} has a line break, which a NAME=value line cannot hold; remove it");
        }
        text.extend([name.as_bytes(), b"=", value.as_encoded_bytes(), b"\n"].concat());
    }
    Ok(text)
}

fn shell_lines(
    variables: &BTreeMap<String, OsString>,
    hook: Option<StartupFile>,
    summary_options: &[OsString],
) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    for (name, value) in variables {
        text.extend([b"export ", name.as_bytes(), b"=", &quoted(value), b";\n"].concat());
    }
    text.extend(summary_at_exit(summary_options)?);
    if let Some(hook) = hook {
        // A trap that a sourced file sets may be undone when that file ends.
        let file = quoted(hook.path.as_ref());
        text.extend([b"if [ -n \"${BASH_VERSION-}\" ]; then eval \"$(< ", &file[..], b")\"; fi;\n"].concat());
    }
    Ok(text)
}

fn summary_at_exit(summary_options: &[OsString]) -> Result<Vec<u8>> {
    let start = [std::env::current_exe()?.into(), "--summary".into()];
    let words: Vec<Vec<u8>> = start.iter().chain(summary_options).map(|word| quoted(word)).collect();
    let summary = quoted(path_from_bytes(&words.join(&b' ')).as_ref());
    Ok([b"__dobara_summary=", &summary[..], b";\n", SUMMARY_AT_EXIT.as_bytes()].concat())
}

/// Tells what the sessions in the environment have seen since their last summary.
pub fn summary(report: &ReportPlan, trace: Option<Rc<TracePlan>>, fails_on_flaky: bool) -> Result<Exit> {
    let (network, tests) = (Session::join(), runners::session::Session::reopen());
    if network.is_none() && tests.is_none() {
        bail!("--summary found no session; start one with: eval \"$(dobara --network --tests --print-env)\"");
    }
    let trace = network.as_ref().and_then(Session::trace).or(trace);
    let (consumers, error) = consumers::start(report, Attempts::AtMost(1), trace.as_deref().map(Tracer::start));
    error.map_or(Ok(()), Err)?;
    let (id, new_trace) = random_generator()?.random();
    let (run_id, span) = (format!("{id:016x}"), trace.map(|_| RunSpan::start(id, None, new_trace, SpanTarget::Other)));
    let identity = RunIdentity { run_id, name: STEP.into(), step: STEP.into(), item: None, span };
    let reporter = Reporter::new(identity, consumers);
    block_on(async {
        let lines = network.map(|session| session.ledger().summary()).unwrap_or_default();
        lines.into_iter().for_each(|line| reporter.emit(Event::Notice(line)));
        let exit = tests.map_or(Ok(Exit::SUCCESS), |session| sum_up_tests(&session, fails_on_flaky, &reporter));
        reporter.close().await;
        exit
    })
}

/// Only a flaw that the runners' own statuses have hidden is a failure here.
fn sum_up_tests(session: &runners::session::Session, fails_on_flaky: bool, listener: &dyn Listener) -> Result<Exit> {
    let news = runners::collect(session);
    if news.is_empty() {
        return Ok(Exit::SUCCESS);
    }
    let mut plan = TestsPlan { settings: session.settings.clone(), expired: Vec::new() };
    plan.settings.fail_on_flaky |= fails_on_flaky;
    let (in_runner, mut outcome) = (InRunner::new(&plan), Outcome::from(OutcomeKind::Exit(0)));
    in_runner.report(session, &mut outcome, listener);
    session.mark_as_told(&news)?;
    let exit = Exit::Status(outcome.flaw.is_some().into());
    outcome.error.into_iter().for_each(|why| listener.emit(Event::GivingUp(why)));
    let mut tests = in_runner.lists.take();
    // Only the shell's status shows that a runner came to its end, and only the trap knows that status.
    match std::env::var_os("__dobara_status") {
        Some(status) if status == "0" => {}
        Some(_) => tests.other_tests = other_tests(&tests, None),
        None => tests.other_tests = tests.other_tests.and(Some(OtherTests::Unknown)),
    }
    if tests.other_tests.is_none() && outcome.flaw.is_none() {
        return Ok(exit);
    }
    // The log and GitHub's annotations learn of tests from the end of a run.
    listener.emit(Event::Log(LogEntry::Run(RunEntry {
        result: if outcome.flaw.is_some() { RunResult::Permanent } else { RunResult::Success },
        reason: outcome.flaw.unwrap_or("exit 0").into(),
        attempts: 1,
        waiting_attempts: None,
        duration_ms: 0,
        exit_code: exit.code(),
        fallback: false,
        target: STEP.into(),
        tests,
    })));
    Ok(exit)
}
