//! `dobara http`: a curl-style request under the policy.

use anyhow::Result;
use clap::{ArgAction, ValueHint};
use http::header::ACCEPT;
use url::Url;

use super::prepared_run::{PreparedRun, RunSpec};
use crate::cli::flag::Rule;
use crate::cli::grammar::{Subcommand, positional};
use crate::cli::http::{
    RequestFiles, body, connection, destinations, headers, method, output, repeats, request, unsupported_curl_flags,
    urls,
};
use crate::cli::resolve::Overrides;
use crate::cli::settings::Settings;
use crate::cli::{batch, cache, conditions, guards, monitoring, profile, reporting, retry, scripts, timeouts};
use crate::command::input::Input;
use crate::event::{Event, Listener};
use crate::exit::Exit;
use crate::http::reply_output::ReplyOutput;
use crate::http::request::Request;
use crate::http::transport::Transport;
use crate::http::upload::Upload;
use crate::http::{HttpTarget, address};
use crate::policy::retry::Attempts;
use crate::run::gate::GateConfig;

pub const HTTP: Subcommand = Subcommand {
    name: "http",
    about: "Make a curl-style request, and retry it when that is safe",
    usage: "dobara http [OPTIONS] URL",
    examples: "  dobara http https://api.example.com/items | jq .
  dobara http -L -C - -o image.iso https://example.com/image.iso
  dobara http --json @order.json --idempotency-key auto https://example.com/buy
  dobara http --each ids.txt -j 16 -o 'out/{}.json' 'https://example.com/{}'
  dobara http --until json:.status=UP -n 30 http://localhost:8080/health",
    common: &[
        ("request", "The method, such as PUT"),
        ("header", "Add a header, as 'Name: value'"),
        ("data", "POST a form; @FILE reads it from a file"),
        ("json", "POST JSON; @FILE reads it from a file"),
        ("user", "Log in with basic authentication"),
        ("location", "Follow redirects"),
        ("output", "Save the body, once all of it has arrived"),
        ("continue-at", "With -, resume an earlier download"),
        ("attempts", "Attempts in all, or 'unlimited'"),
        ("delay", "The first wait; later ones double"),
        ("timeout", "Time limit for each attempt"),
        ("total-timeout", "Time limit for the whole run"),
        ("retry-on", "What to retry, such as 404,transient"),
        ("until", "Retry until this holds, such as 'body:ready'"),
        ("idempotency-key", "Make a POST safe to retry; 'auto' picks a key"),
        ("each", "Make a request for each line, which replaces {}"),
        ("jobs", "How many lines of --each run at once"),
        ("rate", "Limit the requests, such as 10/s, or 'auto'"),
        ("log", "Append a JSON line for each attempt"),
        ("quiet", "Say nothing about retries"),
    ],
    notes: "\
What is retried:
  By default: network errors, timeouts, the statuses 408, 425, 429, 500, 502,
  503, 504, 520 to 524 and 529, and any error with Retry-After. A POST or PATCH
  that the server may have acted on needs --idempotency-key or --retry-unsafe.

Exit status:
  0      the request succeeded
  22     the last status was 400 or more; its body goes to stderr
  75     nothing was sent, because of a pause or a guard such as --breaker
  123    with --each, at least one request failed
  124    the total timeout passed
  125    dobara itself failed, or was used wrongly
  other  curl's status for the same failure",
    groups: &[
        &request::GROUP,
        &headers::GROUP,
        &body::GROUP,
        &output::GROUP,
        &connection::GROUP,
        &repeats::GROUP,
        &retry::GROUP,
        &timeouts::GROUP,
        &repeats::CURL_GROUP,
        &conditions::GROUP,
        &scripts::GROUP,
        &batch::GROUP,
        &cache::GROUP,
        &guards::GROUP,
        &reporting::GROUP,
        &monitoring::GROUP,
        &profile::GROUP,
    ],
    overrides: Overrides {
        defaults: &[&conditions::RETRY_ON.default_note("transient")],
        rules: &[(
            &[&timeouts::KILL_AFTER],
            Rule::OnlyIf(
                |settings| scripts::are_given(settings) || batch::is_on(settings),
                "applies only to --each and to scripts such as --fallback; a single request ends at once",
            ),
        )],
        ..Overrides::NONE
    },
    positionals: || {
        let url = positional(urls::URL_WORD, "What to request; with no scheme, http:// is assumed");
        vec![url.action(ArgAction::Append).value_hint(ValueHint::Url)]
    },
    unknown_flag: unsupported_curl_flags::refusal,
    run,
};

/// What the flags make of one request.
pub(super) struct LoadedRequest {
    pub request: Request,
    pub transport: Transport,
    pub output: ReplyOutput,
}

fn run(settings: Settings) -> Result<Exit> {
    if let Some(options) = batch::resolve(&settings, HTTP.flags())? {
        return super::http_batch::run(&settings, options);
    }
    let urls = urls::resolve(&settings)?;
    let (mut prepared, gate) = prepare(&settings, &urls[0], &address::host_and_port(&urls[0]))?;
    let loaded = load(&settings, urls, &mut prepared);
    let target = loaded.map(|LoadedRequest { request, transport, output }| {
        HttpTarget::new(request, transport, output, &prepared.conditions, &prepared.reporter)
    });
    prepared.run(gate, target)
}

pub(super) fn default_name(request: &Request) -> String {
    address::host_and_port(&request.url)
}

/// A path may hold an id, or be the secret of a webhook.
pub(super) fn default_step(request: &Request) -> String {
    format!("{} {}", request.method, address::host_and_port(&request.url))
}

/// Reads no file, so every error is one of usage.
pub(super) fn prepare(settings: &Settings, url: &Url, default_name: &str) -> Result<(PreparedRun, GateConfig)> {
    let outline = Request { method: method::resolve(settings), retry_unsafe: true, ..Request::get(url.clone()) };
    let spec = RunSpec {
        retry: repeats::retry(settings, &outline)?,
        timeouts: repeats::timeouts(settings),
        conditions: repeats::conditions(settings)?,
        verbosity: output::verbosity(settings),
        label: outline.label(),
        default_name: &|| default_name.into(),
        default_step: &|| default_step(&outline),
    };
    PreparedRun::new(settings, spec)
}

/// Reads the files that the flags name, and checks those that will be written.
pub(super) fn load(settings: &Settings, urls: Vec<Url>, prepared: &mut PreparedRun) -> Result<LoadedRequest> {
    let mut transport = connection::resolve(settings, &urls)?;
    let output = output::resolve(settings, &urls[0], settings.has(&repeats::HEDGE))?;
    let mut request = request::resolve(settings, urls, &RequestFiles::new(true))?;
    request.bearer = headers::bearer_command(settings, &request)?;
    connection::allow_for_host_header(settings, &request, &mut transport);
    (prepared.retry, prepared.label) = (repeats::retry(settings, &request)?, request.label());
    if let Some(upload) = &mut request.upload {
        upload.is_sent_once = prepared.retry.attempts == Attempts::AtMost(1)
            && request.redirects.is_none()
            && request.bearer.is_none()
            && !settings.has(&scripts::FALLBACK)
            && !cache::is_on(settings);
    }

    headers::ask_for_password(settings, &mut request)?;
    if !batch::is_on(settings) {
        destinations::create_folders(settings, &output)?;
    }
    if let (Input::Spooled(own), Some(taken)) =
        (&mut prepared.input, request.upload.as_ref().and_then(Upload::stdin_spool))
    {
        *own = taken;
    }
    if request.removed.contains(&ACCEPT) {
        prepared.reporter.emit(Event::Warning("the Accept header can be replaced but not removed; */* is sent".into()));
    }
    Ok(LoadedRequest { request, transport, output })
}
