//! Flags for what dobara says about a run, and where.

use std::path::PathBuf;

use super::flag::{Flag, Group, Rule};
use super::settings::Settings;
use super::streams::{OUTPUT, SHOW};
use crate::output::deferred::Show;
use crate::output::destination::Destination;
use crate::report::consumers::LogPlan;
use crate::report::labels::{self, Label, MAX_LABELS};
use crate::report::terminal::Verbosity;

pub const LOG: Flag<PathBuf> =
    Flag::path("log", "FILE", "Append a JSON line for each attempt and each run to FILE; - is stderr")
        .env()
        .rules(&[Rule::Unless(is_also_output)]);
pub const LABEL: Flag<Label> =
    Flag::new("label", "KEY=VALUE", labels::parse, "Add a label to each log line, for 'stats --by KEY'")
        .repeatable()
        .env()
        .rules(&[Rule::Needs(&[&LOG], "needs --log"), Rule::Unless(too_many_labels)]);
pub const QUIET: Flag<bool> = Flag::switch("quiet", "Say nothing about retries or giving up")
    .short('q')
    .env()
    .rules(&[Rule::Conflicts(&[&VERBOSE])]);
pub const VERBOSE: Flag<bool> =
    Flag::switch("verbose", "Also report successes, timings and why each failure was or was not retried")
        .short('v')
        .env();
pub const NO_ANNOTATIONS: Flag<bool> = Flag::switch(
    "no-annotations",
    "Under GitHub Actions, leave no warning or summary row for a run that needed retries or timed out",
)
.env();
/// A nested dobara does not inherit it, because GitHub's groups do not nest.
pub const FOLD: Flag<bool> =
    Flag::switch("fold", "Under GitHub Actions or GitLab, put each attempt in a collapsible section").private_env();

pub const GROUP: Group =
    Group { heading: "Reporting", flags: &[&LOG, &LABEL, &QUIET, &VERBOSE, &NO_ANNOTATIONS, &FOLD] };

fn is_also_output(settings: &Settings) -> Option<String> {
    let file = |flag| {
        Destination::of_path(&settings.get::<PathBuf>(flag)?).ok().filter(|file| matches!(file, Destination::File(_)))
    };
    (file(&OUTPUT)? == file(&LOG)?).then(|| "names the file that --output replaces; give each its own".into())
}

fn too_many_labels(settings: &Settings) -> Option<String> {
    (settings.all(&LABEL).len() > MAX_LABELS).then(|| format!("can be given at most {MAX_LABELS} times"))
}

/// Whether a consumer will show the run's step.
pub fn shows_step(settings: &Settings) -> bool {
    settings.has(&LOG) || labels::is_on_github() || settings.is_on(&FOLD)
}

pub fn verbosity(settings: &Settings) -> Verbosity {
    match (settings.is_on(&QUIET), settings.is_on(&VERBOSE)) {
        (true, _) => Verbosity::Quiet,
        (_, true) => Verbosity::Verbose,
        _ => Verbosity::Normal,
    }
}

pub fn log(settings: &Settings) -> Option<LogPlan> {
    let (path, stderr_is_held) = (settings.get(&LOG)?, settings.get(&SHOW).is_some_and(|show| show != Show::Always));
    Some(LogPlan { path, labels: labels::resolve(settings.all(&LABEL)), stderr_is_held })
}
