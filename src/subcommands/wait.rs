//! `dobara wait`: one run of the engine for each target, side by side, and then a command.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::ArgAction;
use futures_util::future::try_join_all;
use tokio::sync::watch;

use super::wait_run::Waiting;
use crate::cli::flag::{Flag, Group, Rule};
use crate::cli::grammar::{COMMAND, Subcommand, positional};
use crate::cli::http::{RequestFiles, connection, headers};
use crate::cli::resolve::Overrides;
use crate::cli::settings::Settings;
use crate::cli::wait_target::{self, WaitTarget};
use crate::cli::{conditions, profile, reporting, retry, scripts, timeouts};
use crate::command::failure_to_start;
use crate::exit::Exit;
use crate::platform::{WatchedProcess, interrupts};
use crate::policy::condition::TargetKind;
use crate::report::terminal::{print_message, queue_message};
use crate::text::printable;

const TARGET: &str = "TARGET";
/// Each takes a socket, and 1,024 descriptors is a common limit.
const MAX_TARGETS: usize = 250;
const PROCESS_CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// There is only one, because ending a script that timed out also ends any other that has started since.
const CMD: Flag<OsString> =
    Flag::script("cmd", "Also wait until SCRIPT succeeds; its output is shown only if it never does").typed_only();
const PID: Flag<u32> =
    Flag::new("pid", "PID", process_id, "Fail at once if this process ends during the wait").repeatable().typed_only();
/// A profile's headers are meant for `dobara http`, and may hold credentials for another server.
const HEADER: Flag<Vec<u8>> = headers::HEADER.typed_only();

const TIMEOUTS: Group = Group { heading: "Timeouts", flags: &[&timeouts::TIMEOUT, &timeouts::TOTAL_TIMEOUT] };
const TLS: Group =
    Group { heading: "TLS", flags: &[&connection::INSECURE, &connection::PROXY_INSECURE, &connection::CACERT] };

const NEEDS_HTTP: Rule = Rule::OnlyIf(has_http_target, "applies only to http:// and https:// targets");
const NEEDS_HTTP_OR_SCRIPT: Rule = Rule::OnlyIf(
    |settings| has_http_target(settings) || settings.has(&CMD),
    "applies only to http:// and https:// targets, and to --cmd",
);
const NEEDS_TLS: Rule = Rule::OnlyIf(
    |settings| {
        has_http_target(settings)
            || has_target(settings, |target| matches!(target, WaitTarget::Other(check) if check.uses_tls()))
    },
    "applies only to http://, https:// and rediss:// targets",
);

pub const WAIT: Subcommand = Subcommand {
    name: "wait",
    about: "Wait for ports, URLs, databases and files, then run a command",
    usage: "dobara wait [OPTIONS] TARGET... [-- COMMAND [ARG...]]\n       dobara wait [OPTIONS] --cmd SCRIPT [TARGET...] [-- COMMAND [ARG...]]",
    examples: "  dobara wait db:5432 -- ./migrate
  dobara wait --total-timeout 5m postgres://db redis://cache file:///run/ready
  dobara wait --until json:.status=UP http://api:8080/health
  dobara wait --cmd 'mysqladmin ping -h db'",
    common: &[
        ("total-timeout", "Time limit for the whole wait"),
        ("timeout", "Time limit for each check"),
        ("cmd", "Also wait until SCRIPT succeeds"),
        ("until", "What a ready URL answers: 204 or 'body:REGEX'"),
        ("header", "Add a header, as 'Name: value'"),
        ("insecure", "Accept any certificate"),
        ("pid", "Fail at once if this process ends"),
        ("quiet", "Say nothing about the wait"),
    ],
    notes: "\
Notes:
  An attempt is one check of one target. Conditions apply to the HTTP targets,
  or to --cmd if there are none. Variables such as DOBARA_ATTEMPTS and
  DOBARA_TIMEOUT are ignored, because they are meant for runs.",
    groups: &[
        &Group { heading: "Checks", flags: &[&CMD, &scripts::SHELL, &HEADER, &PID] },
        &TIMEOUTS,
        &retry::GROUP,
        &conditions::GROUP,
        &TLS,
        &Group {
            heading: "Reporting",
            flags: &[
                &reporting::LOG,
                &reporting::LABEL,
                &reporting::QUIET,
                &reporting::VERBOSE,
                &reporting::NO_ANNOTATIONS,
            ],
        },
        &profile::GROUP,
    ],
    overrides: Overrides {
        defaults: &[
            &retry::ATTEMPTS.default("unlimited").help("How many times to check each target, or 'unlimited'"),
            &retry::DELAY.default("50ms").help("The wait after the first check"),
            &retry::MAX_DELAY.default("500ms"),
            &timeouts::TIMEOUT.default("5s").help("Time limit for each check; 0 means none"),
            &timeouts::TOTAL_TIMEOUT.default("1m").help("Time limit for the whole wait; 0 means none"),
            &reporting::QUIET.help("Say nothing about the wait"),
            &reporting::VERBOSE.help("Report every check"),
            &reporting::NO_ANNOTATIONS.help("Under GitHub Actions, leave no annotation for a wait that timed out"),
        ],
        rules: &[(conditions::GROUP.flags, NEEDS_HTTP_OR_SCRIPT), (TLS.flags, NEEDS_TLS), (&[&HEADER], NEEDS_HTTP)],
        no_environment: &[TIMEOUTS.flags, retry::GROUP.flags, conditions::GROUP.flags, &[&profile::PROFILE]],
    },
    positionals: || {
        let targets = positional(TARGET, wait_target::FORMS);
        let command = positional(COMMAND, "What to run once every target is ready").last(true);
        vec![targets.action(ArgAction::Append), command.action(ArgAction::Append)]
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
    let mut targets: Vec<WaitTarget> = parsed.collect::<Result<_>>()?;
    targets.extend(settings.get(&CMD).map(WaitTarget::Script));
    if targets.is_empty() {
        bail!("nothing to wait for; give a TARGET such as db:5432, or --cmd SCRIPT");
    }
    if targets.len() > MAX_TARGETS {
        bail!("there are more than {MAX_TARGETS} targets; wait for them in batches");
    }

    let (ended, process_ended) = watch::channel(false);
    let waiting = Waiting {
        settings: &settings,
        headers: headers::typed_lines(&settings, &RequestFiles::new(true))?,
        has_http_target: has_http_target(&settings),
        process_ended,
    };
    let exits = super::block_on_with_signals(&[], async {
        // The processes come first, so that another program on a dead service's port is not taken for it.
        tokio::select! {
            biased;
            never = watch_processes(settings.all(&PID), &ended) => never,
            exits = try_join_all(targets.into_iter().map(|target| waiting.watch(target))) => exits,
        }
    })?;
    let failure = interrupts::first().map(Exit::Signal).or(exits.into_iter().find(|exit| *exit != Exit::SUCCESS));
    let command = settings.words(COMMAND);
    let (None, Some(program)) = (failure, command.first()) else { return Ok(failure.unwrap_or(Exit::SUCCESS)) };

    let outcome = failure_to_start(program, &scripts::launcher(&settings)?.prepare(&command).exec());
    print_message(&printable(&format!("{}: {}", outcome.kind.describe(), outcome.error.unwrap_or_default())));
    Ok(Exit::of_failure(outcome.kind, TargetKind::Command))
}

/// In wait-for-it, `-h` gives the host. If it printed the help and succeeded, a script would go on without waiting.
pub fn refuse_host_flag(words: &[OsString]) -> Result<()> {
    let options: Vec<_> = words.iter().map(|word| word.as_encoded_bytes()).take_while(|word| word != b"--").collect();
    let has_host = options.windows(2).any(|pair| pair[0] == b"-h" && !pair[1].starts_with(b"-"))
        || options.iter().any(|word| word.starts_with(b"-h") && word.len() > 2);
    if has_host && words[0] == WAIT.name {
        bail!("-h means help, and nothing was waited for; give a host as in: dobara wait db:5432");
    }
    Ok(())
}

/// A target that cannot be parsed counts, so that its own error is the one reported.
fn has_target(settings: &Settings, is_wanted: fn(&WaitTarget) -> bool) -> bool {
    settings.words(TARGET).iter().any(|word| wait_target::parse(word).map_or(true, |target| is_wanted(&target)))
}

fn has_http_target(settings: &Settings) -> bool {
    has_target(settings, |target| matches!(target, WaitTarget::Http(_)))
}

fn process_id(text: &str) -> Result<u32, String> {
    let pid = text.trim().parse().ok().filter(|pid| (1..=i32::MAX.cast_unsigned()).contains(pid));
    pid.ok_or_else(|| "write the id of one process, such as $! after starting it with &".into())
}

/// Never returns. When one of the processes has ended, it says so and tells the runs.
async fn watch_processes<T>(pids: Vec<u32>, ended: &watch::Sender<bool>) -> T {
    let processes: Vec<_> = pids.into_iter().map(|pid| (pid, WatchedProcess::new(pid))).collect();
    while !processes.is_empty() {
        if let Some((pid, _)) = processes.iter().find(|(_, process)| process.has_ended()) {
            queue_message(&format!("process {pid} is not running, so the wait is over"));
            ended.send_replace(true);
            break;
        }
        tokio::time::sleep(PROCESS_CHECK_INTERVAL).await;
    }
    std::future::pending().await
}
