//! `dobara http`: a curl-style request under the policy.

use anyhow::Result;
use clap::{ArgAction, ValueHint};

use crate::cli::http::{body, connection, headers, output, repeats, request, rules, unsupported_curl_flags, urls};
use crate::cli::plan::{self, Purpose};
use crate::cli::resolve::Overrides;
use crate::cli::settings::Settings;
use crate::cli::subcommand::{Subcommand, positional};
use crate::cli::{batch, cache, conditions, guards, monitoring, profile, reporting, retry, scripts, timeouts};
use crate::exit::Exit;

pub const HTTP: Subcommand = Subcommand {
    name: "http",
    about: "Make a curl-style request, and retry it when that is safe",
    usage: "dobara http [OPTIONS] URL",
    examples: "  dobara http https://api.example.com/items | jq .
  dobara http -L -C - -o image.iso https://example.com/image.iso
  dobara http --json @order.json --idempotency-key auto https://example.com/buy
  dobara http --each ids.txt --journal done -o 'out/{}' 'https://example.com/{}'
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
        ("timeout", "Time limit for each attempt"),
        ("total-timeout", "Time limit for the whole run"),
        ("retry-on", "What to retry, such as 404,transient"),
        ("until", "Retry until this holds, such as 'body:ready'"),
        ("idempotency-key", "Repeat a POST, if the server honours such keys"),
        ("each", "Make a request for each line, which replaces {}"),
        ("jobs", "How many lines of --each run at once"),
        ("journal", "Record the lines that are done, to resume"),
        ("dry-run", "Print what --each would send"),
        ("done-if", "Ask the server if a lost POST was done"),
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
    reference: include_str!("reference/http.txt"),
    curl_flags: "url head globoff location-trusted max-redirs proto proto-redir user-agent referer cookie cookie-jar \
        range oauth2-bearer netrc netrc-optional netrc-file data-ascii data-raw data-binary data-urlencode get form \
        form-string upload-file remote-name remote-header-name output-dir create-dirs skip-existing time-cond \
        etag-compare etag-save remote-time no-buffer include dump-header fail fail-with-body compressed max-filesize \
        write-out silent show-error no-progress-meter progress-bar connect-timeout insecure cacert capath cert \
        tlsv1.2 tlsv1.3 proxy proxy-user proxy-insecure noproxy resolve connect-to limit-rate ipv4 ipv6 unix-socket \
        http1.1 http2 http2-prior-knowledge retry retry-delay retry-max-time retry-all-errors retry-connrefused \
        max-time",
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
        defaults: &[&conditions::RETRY_ON.default_note("transient"), &crate::cli::records::KEY_OF_HTTP],
        rules: rules::REQUEST,
        ..Overrides::NONE
    },
    positionals: || {
        let url = positional(urls::URL_WORD, "What to request; with no scheme, http:// is assumed");
        vec![url.action(ArgAction::Append).value_hint(ValueHint::Url)]
    },
    unknown_flag: unsupported_curl_flags::refusal,
    run,
};

fn run(settings: Settings) -> Result<Exit> {
    super::execute(plan::request::resolve(&settings, &HTTP, Purpose::Run)?)
}
