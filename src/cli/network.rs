//! Flags for retrying the downloads inside a job, and for turning that on in a shell.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};

use super::flag::{AnyFlag, Flag, Flags, Group};
use super::network_changes::{self, NETWORK_ADD, NETWORK_REMOVE};
use super::settings::{SettingSource, Settings};
use super::{conditions, flaky_tests, monitoring, profile, reporting, retry, values};
use crate::network::NetworkSettings;
use crate::network::lasting::EnvFormat;
use crate::platform::files::is_descriptor_alias;
use crate::policy::retry::Retry;

pub const NETWORK: Flag<bool> = Flag::switch(
    "network",
    "Run the command once, and retry each download inside it that is safe to repeat, such as pip install or git \
     fetch. The retry options then apply to each download",
);
pub const NETWORK_BUDGET: Flag<Duration> = Flag::new(
    "network-budget",
    "DUR",
    values::duration,
    "Stop retrying downloads once the job has lost this much time to failed attempts and waits",
)
.default("5m");
pub const PRINT_ENV: Flag<bool> = Flag::switch(
    "print-env",
    "Run nothing, and print shell lines for eval that turn --network or --tests on for all later commands",
)
.typed_only();
pub const ENV_FORMAT: Flag<EnvFormat> = Flag::one_of(
    "env-format",
    "FORMAT",
    &[("shell", EnvFormat::Shell), ("github", EnvFormat::Github)],
    "What --print-env prints: shell, or github for the NAME=value lines of GITHUB_ENV",
)
.default("shell")
.typed_only();
pub const SUMMARY: Flag<bool> = Flag::switch(
    "summary",
    "Run nothing, and say which downloads and tests have been retried since --print-env or the last --summary",
)
.typed_only();

pub const GROUP: Group = Group {
    heading: "Downloads in a job",
    flags: &[&NETWORK, &NETWORK_BUDGET, &NETWORK_ADD, &NETWORK_REMOVE, &PRINT_ENV, &ENV_FORMAT, &SUMMARY],
};

/// The options that bear on `--summary`.
const OF_SUMMARY: [&dyn AnyFlag; 5] =
    [&reporting::OTLP, &reporting::LABEL, &reporting::QUIET, &reporting::NO_ANNOTATIONS, &flaky_tests::FAIL_ON_FLAKY];

/// Refuses what would have no effect under `--print-env` or `--summary`, which run nothing.
pub fn refuse_options_of_a_run(settings: &Settings, command: &[OsString]) -> Result<()> {
    let is_summary = settings.is_on(&SUMMARY);
    let own = if is_summary { "--summary" } else { "--print-env" };
    if !command.is_empty() {
        bail!("{own} runs no command; leave out one of the two");
    }
    let of_both: [Flags; 3] = [&OF_SUMMARY, &[&SUMMARY, &reporting::LOG], profile::GROUP.flags];
    let of_session: [Flags; 4] = [
        GROUP.flags,
        retry::GROUP.flags,
        flaky_tests::GROUP.flags,
        &[&conditions::RETRY_ON, &conditions::STOP_ON, &reporting::VERBOSE, &monitoring::LOG_TAIL],
    ];
    let applies = |long: &str| {
        let mut flags = of_both.iter().chain(of_session.iter().filter(|_| !is_summary)).copied().flatten();
        long != retry::SPLAY.spec().long && flags.any(|flag| flag.spec().long == long)
    };
    match settings.iter().find(|setting| setting.source == SettingSource::Typed && !applies(setting.spec.long)) {
        Some(setting) => bail!("{} does not apply to {own}, which runs no command", setting.name()),
        None => Ok(()),
    }
}

pub fn resolve(settings: &Settings) -> Result<Option<NetworkSettings>> {
    if !settings.is_on(&NETWORK) {
        return Ok(None);
    }
    let texts = |flag: &dyn AnyFlag| -> Vec<String> {
        let words = settings.find(flag).into_iter().flat_map(|setting| &setting.words);
        words.map(|word| word.to_string_lossy().into()).collect()
    };
    Ok(Some(NetworkSettings {
        retry: Retry { splay: None, ..retry::resolve(settings)? },
        seed: settings.get(&retry::SEED),
        retry_on: texts(&conditions::RETRY_ON),
        stop_on: texts(&conditions::STOP_ON),
        budget: settings.value(&NETWORK_BUDGET)?,
        add: network_changes::entries(settings, &NETWORK_ADD),
        remove: network_changes::entries(settings, &NETWORK_REMOVE),
        verbosity: reporting::verbosity(settings),
        annotates: !settings.is_on(&reporting::NO_ANNOTATIONS),
        log: lasting_log(settings)?,
        collector: settings.get(&reporting::OTLP).map(Into::into),
        labels: reporting::labels(settings),
        log_tail_lines: settings.get(&monitoring::LOG_TAIL).unwrap_or(0),
    }))
}

/// The log, by a path that holds wherever the job goes. A descriptor means another file there, so stderr stands in.
fn lasting_log(settings: &Settings) -> Result<Option<PathBuf>> {
    let is_stream = |path: &Path| path == "-" || path == "/dev/stdout" || is_descriptor_alias(path);
    let absolute = |path: PathBuf| if is_stream(&path) { Ok("-".into()) } else { std::path::absolute(path) };
    Ok(settings.get(&reporting::LOG).map(absolute).transpose()?)
}

pub fn summary_options(settings: &Settings) -> Result<Vec<OsString>> {
    let option = |long: &str, value: &OsStr| [format!("--{long}=").into(), value.to_owned()].join(OsStr::new(""));
    let mut options: Vec<OsString> = lasting_log(settings)?.iter().map(|log| option("log", log.as_ref())).collect();
    for setting in OF_SUMMARY.iter().filter(|flag| settings.is_on(**flag)).filter_map(|flag| settings.find(*flag)) {
        match setting.spec.value {
            Some(_) => options.extend(setting.words.iter().map(|word| option(setting.spec.long, word))),
            None => options.push(format!("--{}", setting.spec.long).into()),
        }
    }
    Ok(options)
}
