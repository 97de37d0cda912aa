//! Flags for what dobara says about a run, and where.

use std::path::PathBuf;
use std::rc::Rc;

use url::Url;

use super::flag::{Flag, Group};
use super::settings::Settings;
use super::streams::SHOW;
use crate::output::deferred::Show;
use crate::report::consumers::LogPlan;
use crate::report::labels::{self, Label};
use crate::report::terminal::Verbosity;
use crate::telemetry::{self, TracePlan};

pub const LOG: Flag<PathBuf> =
    Flag::path("log", "FILE", "Append a JSON line for each attempt and each run to FILE; - is stderr").env().details(
        "Each line is written whole, so processes can share a file on a local disk, and logrotate needs no special \
     setting. A missing folder is made. If the reader of the log or of the messages stalls, the next attempt \
     waits for it, but timeouts and signals do not.",
    );
pub const OTLP: Flag<Url> = Flag::new(
    "otlp",
    "URL",
    telemetry::parse_url,
    "Send each run and its attempts as spans to an OpenTelemetry collector, such as http://localhost:4318",
)
.env()
.details(
    "It sends protobuf over HTTP to URL/v1/traces, and holds up to 16 MiB for a collector that is slow. It reads \
     OTEL_SERVICE_NAME, OTEL_RESOURCE_ATTRIBUTES, and OTEL_EXPORTER_OTLP_ with HEADERS, CERTIFICATE, \
     CLIENT_CERTIFICATE and CLIENT_KEY. A run whose TRACEPARENT is not sampled sends nothing.",
);
pub const LABEL: Flag<Label> =
    Flag::new("label", "KEY=VALUE", labels::parse, "Add a label to each log line and span, for 'stats --by KEY'")
        .repeatable()
        .env()
        .details(
            "You may give 32. A key has up to 64 ASCII letters, digits, _, . and -, and a value up to 1024 bytes. An \
     empty value removes a label that the CI system would give.",
        );
pub const QUIET: Flag<bool> = Flag::switch("quiet", "Say nothing about retries or giving up").short('q').env();
pub const VERBOSE: Flag<bool> =
    Flag::switch("verbose", "Also report successes, timings and why each failure was or was not retried")
        .short('v')
        .env();
pub const NO_ANNOTATIONS: Flag<bool> = Flag::switch(
    "no-annotations",
    "Under GitHub Actions, leave no warning or summary row for a run that needed retries or timed out",
)
.env();
/// A nested dobara does not inherit `DOBARA_FOLD`, because GitHub's groups do not nest.
pub const FOLD: Flag<bool> =
    Flag::switch("fold", "Under GitHub Actions or GitLab, put each attempt in a collapsible section").details(
        "The markers go to stderr, so add 2>&1 if stdout is only a log. GitHub's groups do not nest, so a group of \
     the command's own ends the section.",
    );

pub const GROUP: Group =
    Group { heading: "Reporting", flags: &[&LOG, &OTLP, &LABEL, &QUIET, &VERBOSE, &NO_ANNOTATIONS, &FOLD] };

/// Whether the log or a span will have the run's names.
pub fn is_recorded(settings: &Settings) -> bool {
    settings.has(&LOG) || settings.has(&OTLP) || telemetry::spool::of_job().is_some()
}

/// Whether a consumer will show the run's step.
pub fn shows_step(settings: &Settings) -> bool {
    is_recorded(settings) || labels::is_on_github() || settings.is_on(&FOLD)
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
    Some(LogPlan { path, labels: labels(settings), stderr_is_held })
}

pub fn trace(settings: &Settings) -> Option<Rc<TracePlan>> {
    TracePlan::new(settings.get(&OTLP), || labels(settings))
}

pub fn labels(settings: &Settings) -> labels::Labels {
    labels::resolve(settings.all(&LABEL))
}
