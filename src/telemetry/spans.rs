//! Makes spans of a run's events, with the names of OpenTelemetry's semantic conventions where those have one.
//!
//! A span holds only what the log would, masked in the same way. So a command has no arguments and no process id here.

use std::time::{Instant, SystemTime};

use serde::Serialize;
use url::Url;

use super::proto::{KIND_CLIENT, KIND_INTERNAL, KeyValue, STATUS_ERROR, Span, Status, Value};
use crate::event::{AttemptEntry, Event, LogEntry, OutcomeName, RunEntry, RunResult, TestLists};
use crate::http::address;
use crate::policy::classify::Verdict;
use crate::policy::trace_context::SpanContext;
use crate::report::labels::Labels;
use crate::report::{RunIdentity, RunSpan, SpanTarget};
use crate::secrets::mask;

/// An item may have a MiB, and a collector refuses a request that is too large.
const MAX_TEXT_BYTES: usize = 2048;
const KNOWN_METHODS: [&str; 10] =
    ["CONNECT", "DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "QUERY", "TRACE"];

pub struct SpanMaker {
    /// One moment on both clocks, so that a change of the system's time cannot put a child outside its parent.
    epoch: (Instant, SystemTime),
    /// The page of the CI job.
    job_url: Option<String>,
}

impl SpanMaker {
    pub fn new(labels: &Labels) -> Self {
        Self { epoch: (Instant::now(), SystemTime::now()), job_url: labels.get("url").cloned() }
    }

    pub fn spans(&self, run: &RunIdentity, event: &Event) -> Vec<Span> {
        let Some(own) = run.span.as_ref().filter(|span| span.context.is_sampled()) else { return Vec::new() };
        match event {
            Event::Log(LogEntry::Attempt(attempt)) => vec![self.of_attempt(own, attempt)],
            Event::Log(LogEntry::Run(entry)) | Event::BatchEnds(entry) => {
                let ended = Instant::now();
                let mut spans = self.of_tests(own.context, &entry.tests, ended);
                spans.push(self.of_run(run, own, entry, ended));
                spans
            }
            _ => Vec::new(),
        }
    }

    fn span(&self, name: &str, context: SpanContext, parent_id: Option<u64>, times: [Instant; 2]) -> Span {
        let (instant, time) = self.epoch;
        let since_1970 = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let [start_time_unix_nano, end_time_unix_nano] =
            times.map(|at| (since_1970 + (at - instant)).as_nanos().try_into().unwrap_or(u64::MAX));
        Span {
            trace_id: context.trace_id.to_be_bytes().into(),
            span_id: context.span_id.to_be_bytes().into(),
            parent_span_id: parent_id.map(|id| id.to_be_bytes().into()).unwrap_or_default(),
            name: masked(name),
            kind: KIND_INTERNAL,
            start_time_unix_nano,
            end_time_unix_nano,
            ..Span::default()
        }
    }

    fn of_run(&self, run: &RunIdentity, own: &RunSpan, entry: &RunEntry, ended: Instant) -> Span {
        let mut span = self.span(&run.step, own.context, own.parent_id, [own.started, ended]);
        span.text("dobara.run.id", &run.run_id);
        span.text("dobara.name", &run.name);
        run.item.iter().for_each(|item| span.text("dobara.item", item));
        span.text("dobara.target", &entry.target);
        span.text("dobara.result", entry.result.name());
        span.text("dobara.reason", &entry.reason);
        span.number("dobara.attempts", entry.attempts);
        span.number("process.exit.code", entry.exit_code);
        span.switch("dobara.fallback", entry.fallback);
        let result = match entry.result {
            RunResult::Success => "success",
            RunResult::Exhausted | RunResult::Permanent => "failure",
            RunResult::Timeout => "timeout",
            RunResult::Rejected | RunResult::Skipped => "skip",
            RunResult::Interrupted => "cancellation",
        };
        if let Some(url) = &self.job_url {
            span.text("cicd.pipeline.task.name", &run.step);
            span.text("cicd.pipeline.task.run.id", &run.run_id);
            span.text("cicd.pipeline.task.run.result", result);
            span.attributes.push(KeyValue::new("cicd.pipeline.task.run.url.full", Value::Text(url.clone())));
        }
        if matches!(result, "failure" | "timeout") || (entry.result == RunResult::Rejected && entry.exit_code != 0) {
            span.fail(entry.result.name(), &entry.reason);
        }
        span
    }

    fn of_attempt(&self, run: &RunSpan, entry: &AttemptEntry) -> Span {
        let times = entry.times.unwrap_or([run.started; 2]);
        let mut span = self.span("check", run.context.child(entry.attempt), Some(run.context.span_id), times);
        span.kind = KIND_CLIENT;
        match &run.target {
            SpanTarget::Program(name) => {
                span.name = masked(name);
                span.text("process.executable.name", name);
            }
            SpanTarget::Request(label) => describe_request(&mut span, label, entry),
            SpanTarget::Other => {}
        }
        span.number("dobara.attempt", entry.attempt);
        span.text("dobara.outcome", &word(entry.outcome));
        span.text("dobara.verdict", &word(entry.verdict));
        span.text("dobara.reason", &entry.reason);
        span.switch("dobara.waiting", entry.waiting);
        entry.class.iter().for_each(|class| span.text("dobara.class", &word(class)));
        entry.exit_code.into_iter().for_each(|code| span.number("process.exit.code", code));
        entry.signal.into_iter().for_each(|signal| span.number("dobara.signal", signal));
        entry.delay_ms.into_iter().for_each(|delay| span.number("dobara.delay_ms", delay));
        if entry.verdict != Verdict::Success && !entry.waiting && !entry.is_cancelled {
            let kind = match (entry.status.map(u32::from).or(entry.exit_code), entry.outcome) {
                (Some(code), OutcomeName::Status | OutcomeName::Exit) => code.to_string(),
                (_, outcome) => word(outcome),
            };
            span.fail(&kind, entry.error.as_ref().unwrap_or(&entry.reason));
        }
        span
    }

    /// Nothing tells when a test ran, so its span is a mark at the end of the run.
    fn of_tests(&self, run: SpanContext, tests: &TestLists, ended: Instant) -> Vec<Span> {
        let lists =
            [("flaky", &tests.flaky_tests), ("failed", &tests.failed_tests), ("quarantined", &tests.quarantined_tests)];
        let all = lists.into_iter().flat_map(|(result, names)| names.iter().map(move |name| (result, name)));
        let of_test = |((result, name), number): ((&str, &String), u64)| {
            // The attempts have the lowest numbers.
            let mut span = self.span(name, run.child(u64::MAX - number), Some(run.span_id), [ended; 2]);
            let error = tests.test_errors.get(name).map_or("", String::as_str);
            span.text("test.case.name", name);
            span.text("test.case.result.status", if result == "flaky" { "pass" } else { "fail" });
            span.text("dobara.test.result", result);
            if !error.is_empty() {
                span.text("dobara.test.error", error);
            }
            if result == "failed" {
                span.fail("test", error);
            }
            span
        };
        all.zip(0..).map(of_test).collect()
    }
}

/// `label` is the method, and then the masked URL or only the host and the port.
fn describe_request(span: &mut Span, label: &str, entry: &AttemptEntry) {
    let (method, place) = label.split_once(' ').unwrap_or((label, ""));
    let is_known = KNOWN_METHODS.contains(&method);
    span.name = if is_known { method } else { "HTTP" }.into();
    span.text("http.request.method", if is_known { method } else { "_OTHER" });
    if !is_known {
        span.text("http.request.method_original", method);
    }
    if entry.attempt > 1 {
        span.number("http.request.resend_count", entry.attempt - 1);
    }
    entry.status.into_iter().for_each(|status| span.number("http.response.status_code", status));
    // The log does not name a mirror.
    if entry.is_from_mirror {
        return;
    }
    let is_url = place.contains("://");
    if is_url {
        span.text("url.full", place);
    }
    if let Ok(url) = Url::parse(&if is_url { place.into() } else { format!("http://{place}") }) {
        span.text("server.address", address::host(&url));
        url.port_or_known_default().into_iter().for_each(|port| span.number("server.port", port));
    }
}

/// The word that the log has for the value.
fn word(value: impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|value| value.as_str().map(Into::into)).unwrap_or_default()
}

fn masked(text: &str) -> String {
    let mut text = mask(text);
    text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
    text
}

impl Span {
    fn text(&mut self, key: &str, text: &str) {
        self.attributes.push(KeyValue::new(key, Value::Text(masked(text))));
    }

    fn number(&mut self, key: &str, number: impl TryInto<i64>) {
        self.attributes.push(KeyValue::new(key, Value::Number(number.try_into().unwrap_or(i64::MAX))));
    }

    /// A switch that is off is left out.
    fn switch(&mut self, key: &str, is_on: bool) {
        self.attributes.extend(is_on.then(|| KeyValue::new(key, Value::Switch(true))));
    }

    fn fail(&mut self, kind: &str, message: &str) {
        self.text("error.type", kind);
        self.status = Some(Status { message: masked(message), code: STATUS_ERROR });
    }
}
