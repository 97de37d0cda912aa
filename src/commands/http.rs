//! `dobara http`: a curl-style request under the policy.

use anyhow::Result;
use clap::{ArgAction, ValueHint};
use http::header::ACCEPT;

use super::job::{Job, Particulars};
use crate::cli::grammar::{Subcommand, positional};
use crate::cli::http::{body, connection, headers, lacking, output, repeats, request};
use crate::cli::settings::Settings;
use crate::cli::{conditions, guards, profile, reporting, retry, scripts, timeouts};
use crate::event::{Event, Listener};
use crate::exit::Exit;
use crate::target::http::upload::Upload;
use crate::target::http::{HttpTarget, address};
use crate::target::input::Input;

pub const HTTP: Subcommand = Subcommand {
    name: "http",
    about: "Make a curl-style request, with retries that never repeat a byte or a POST",
    usage: "dobara http [OPTIONS] URL",
    examples: "  dobara http https://api.example.com/items | jq .
  dobara http --json @order.json --idempotency-key auto https://api.example.com/orders
  dobara http -fsSL -C - -o image.iso https://example.com/image.iso
  dobara http --until 'body:\"status\":\"UP\"' -n 30 http://localhost:8080/health",
    notes: "A final status of 400 or more is exit 22, with its body on stderr. Other failures have curl's exit codes. \
            Network errors, timeouts, 408, 425, 429, 500, 502, 503 and 504 are retried by default.",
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
        &guards::GROUP,
        &reporting::GROUP,
        &profile::GROUP,
    ],
    positionals: || {
        let url = positional(request::URL_WORD, "What to request; with no scheme, http:// is assumed");
        vec![url.action(ArgAction::Append).value_hint(ValueHint::Url)]
    },
    unknown_flag: lacking::refusal,
    run,
};

fn run(settings: Settings) -> Result<Exit> {
    let request = request::resolve(&settings)?;
    let transport = connection::resolve(&settings, &request)?;
    let (retry, timeouts) = (repeats::retry(&settings, &request)?, repeats::timeouts(&settings)?);
    let rules = repeats::rules(&settings)?;
    let output = output::resolve(&settings, &request, &rules)?;
    if !scripts::are_given(&settings) {
        settings.forbid(&timeouts::KILL_AFTER, "applies only to scripts such as --fallback; a request ends at once")?;
    }
    let particulars = Particulars {
        retry,
        timeouts,
        rules,
        verbosity: output::verbosity(&settings)?,
        label: request.label(),
        default_name: &|| address::host_and_port(&request.url),
    };
    let (mut job, gate) = Job::new(&settings, particulars)?;
    if let (Input::Spooled(own), Some(taken)) = (&mut job.input, request.upload.as_ref().and_then(Upload::stdin_replay))
    {
        *own = taken;
    }
    if request.removed.contains(&ACCEPT) {
        job.reporter.emit(Event::Warning("the Accept header can be replaced but not removed; */* is sent".into()));
    }
    job.run(gate, &HttpTarget::new(request, transport, output, &job.rules, &job.reporter))
}
