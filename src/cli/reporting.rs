//! Flags for what dobara says about a run, and where.

use std::path::PathBuf;

use super::flag::{Flag, Group, Rule};
use super::settings::Settings;
use super::streams::{OUTPUT, SHOW};
use crate::output::deferred::Show;
use crate::output::destination::Destination;
use crate::report::Consumer;
use crate::report::annotations::Annotations;
use crate::report::folds::Folds;
use crate::report::labels::{self, Label, MAX_LABELS};
use crate::report::log::Log;
use crate::report::terminal::{TerminalConsumer, Verbosity};
use crate::report::timeout_annotation::TimeoutAnnotation;
use crate::report::wait_messages::WaitMessages;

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

/// The consumers of the events of a command or a request.
pub fn run_consumers(settings: &Settings, terminal: TerminalConsumer) -> Vec<Box<dyn Consumer>> {
    let mut consumers: Vec<Box<dyn Consumer>> = Vec::new();
    // A section must close before the message about its attempt, so that the message stays in view.
    if let Some(folds) = settings.is_on(&FOLD).then(Folds::if_in_ci).flatten() {
        consumers.push(Box::new(folds));
    }
    consumers.push(Box::new(terminal));
    consumers.extend(log(settings));
    // GitHub shows ten warnings for a step, which says nothing of thousands of items.
    let annotates = !settings.is_on(&NO_ANNOTATIONS) && !super::batch::is_on(settings);
    if let Some(annotations) = Annotations::if_on_github().filter(|_| annotates) {
        consumers.push(Box::new(annotations));
        consumers.push(Box::<TimeoutAnnotation>::default());
    }
    consumers
}

/// The consumers of the events of one target of `wait`.
pub fn wait_consumers(settings: &Settings) -> Vec<Box<dyn Consumer>> {
    let mut consumers: Vec<Box<dyn Consumer>> = vec![Box::new(WaitMessages::new(verbosity(settings)))];
    consumers.extend(log(settings));
    if labels::is_on_github() && !settings.is_on(&NO_ANNOTATIONS) {
        consumers.push(Box::<TimeoutAnnotation>::default());
    }
    consumers
}

fn log(settings: &Settings) -> Option<Box<dyn Consumer>> {
    let stderr_is_deferred = settings.get(&SHOW).is_some_and(|show| show != Show::Always);
    Some(Box::new(Log::new(settings.get(&LOG)?, labels::resolve(settings.all(&LABEL)), stderr_is_deferred)))
}
