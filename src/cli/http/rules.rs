//! When each flag of `dobara http` applies. `cli/rules.rs` explains the rows, and has those that all subcommands share.

use std::net::IpAddr;

use http::Method;

use super::body::{
    self, DATA, DATA_ASCII, DATA_BINARY, DATA_RAW, DATA_URLENCODE, FORM, FORM_STRING, GET, JSON, UPLOAD_FILE,
};
use super::connection::{self, CONNECT_TO, HTTP1, HTTP2, HTTP2_ONLY, IPV4, IPV6, PROXY, PROXY_USER, UNIX_SOCKET};
use super::cookies::COOKIE_JAR;
use super::destinations::{Destinations, discarded};
use super::headers::{self, BEARER, BEARER_COMMAND, BYTE_RANGE, HEADER, IDEMPOTENCY_KEY, USER};
use super::output::{
    self, CHECKSUM, CONTINUE_AT, CREATE_DIRS, DUMP_HEADER, FAIL, FAIL_WITH_BODY, FILE, HOLD, INCLUDE, NO_BUFFER,
    OUTPUT_DIR, REMOTE_HEADER_NAME, REMOTE_NAME, WRITE_OUT,
};
use super::repeats::{self, HEDGE, MAX_TIME, RETRY, RETRY_DELAY};
use super::request::{self, HEAD, LOCATION, LOCATION_TRUSTED, MAX_REDIRS, PROTO_REDIR, RETRY_UNSAFE};
use super::updates::{ETAG_COMPARE, ETAG_SAVE, REMOTE_TIME, SKIP_EXISTING, TIME_COND};
use super::urls::{self, MIRROR, MIRROR_TRUSTED};
use crate::cli::batch::EACH;
use crate::cli::cache::{CACHE, STALE_IF_ERROR};
use crate::cli::guards::STATE;
use crate::cli::retry::{ATTEMPTS, BACKOFF, DELAY, DELAYS, FACTOR};
use crate::cli::rules::Rule::{Conflicts, ConflictsIf, Needs, OnlyIf, SameAs, Unless};
use crate::cli::rules::{NEEDS_STORE, NOT_WITH_CACHE, Rows};
use crate::cli::scripts;
use crate::cli::settings::Settings;
use crate::cli::timeouts::{KILL_AFTER, TIMEOUT};
use crate::output::destination::Destination;
use crate::platform::HAS_UNIX_SOCKETS;
use crate::policy::http::is_idempotent;

pub const REQUEST: Rows = &[
    (&[&STATE], NEEDS_STORE),
    (
        &[&KILL_AFTER],
        OnlyIf(
            |settings| scripts::are_given(settings) || settings.has(&EACH),
            "applies only to --each and to scripts such as --fallback; a single request ends at once",
        ),
    ),
    (&[&EACH], Conflicts(&[&NO_BUFFER])),
    (&[&REMOTE_HEADER_NAME, &CONTINUE_AT, &NO_BUFFER, &DUMP_HEADER, &WRITE_OUT, &COOKIE_JAR], NOT_WITH_CACHE),
    (&[&TIME_COND, &ETAG_COMPARE, &ETAG_SAVE, &REMOTE_TIME], NOT_WITH_CACHE),
    (&[&CACHE, &STALE_IF_ERROR], Unless(changes_server)),
    // Redirects
    (
        &[&MAX_REDIRS, &PROTO_REDIR],
        Needs(&[&LOCATION, &LOCATION_TRUSTED], "needs -L, without which no redirect is followed"),
    ),
    // Headers and credentials
    (&[&BYTE_RANGE], OnlyIf(sends_no_body, "is for a download; to upload a part, add -H 'Content-Range: bytes ...'")),
    (&[&BYTE_RANGE], ConflictsIf(&[&CONTINUE_AT], |settings| output::skipped_bytes(settings).is_some(), None)),
    (&[&USER], Conflicts(&[&BEARER])),
    (&[&BEARER_COMMAND], Conflicts(&[&USER, &BEARER])),
    (&[&IDEMPOTENCY_KEY], OnlyIf(|settings| !headers::has_key_header(settings), headers::TWO_KEYS)),
    // The request's body
    (
        &[&DATA, &DATA_ASCII, &DATA_RAW, &DATA_BINARY, &DATA_URLENCODE, &JSON],
        Conflicts(&[&FORM, &FORM_STRING, &UPLOAD_FILE]),
    ),
    (&[&FORM, &FORM_STRING], Conflicts(&[&UPLOAD_FILE])),
    (
        &[&FORM, &FORM_STRING, &UPLOAD_FILE],
        OnlyIf(|settings| !settings.is_on(&GET), "contradicts --get, which sends no body"),
    ),
    // Output
    (&[&FILE], Conflicts(&[&REMOTE_NAME])),
    (&[&REMOTE_HEADER_NAME], Needs(&[&REMOTE_NAME], "needs -O")),
    (&[&REMOTE_HEADER_NAME], Conflicts(&[&CONTINUE_AT])),
    (&[&OUTPUT_DIR, &REMOTE_TIME, &SKIP_EXISTING], Needs(&[&FILE, &REMOTE_NAME], "needs -o FILE or -O")),
    (
        &[&CREATE_DIRS],
        Needs(&[&FILE, &REMOTE_NAME, &DUMP_HEADER, &ETAG_SAVE, &COOKIE_JAR], "needs -o FILE, -O or -D FILE"),
    ),
    (&[&CONTINUE_AT, &CHECKSUM], OnlyIf(gets_body, "needs a body, and HEAD gets none")),
    (&[&CONTINUE_AT], OnlyIf(is_plain_get, "resumes a plain GET only")),
    (&[&SKIP_EXISTING], Conflicts(&[&REMOTE_HEADER_NAME])),
    (
        &[&TIME_COND, &ETAG_COMPARE],
        OnlyIf(
            can_check_unchanged_file,
            "needs -o FILE or -O under --checksum, and neither -i nor -J, so that an unchanged file can be checked",
        ),
    ),
    (
        &[&NO_BUFFER],
        OnlyIf(
            |settings| prints_body(settings) || discards_body(settings),
            "contradicts -o and -O, which write only a whole body; use > FILE",
        ),
    ),
    (
        &[&NO_BUFFER],
        OnlyIf(
            |settings| !output::reads_body(settings) || discards_body(settings),
            "contradicts a body: condition or a json: one, which needs the whole body first",
        ),
    ),
    (&[&NO_BUFFER], ConflictsIf(&[&HOLD, &CHECKSUM], prints_body, None)),
    (&[&INCLUDE], OnlyIf(keeps_no_part, "contradicts -C -, which keeps the body alone; use -D FILE")),
    (&[&FAIL], Conflicts(&[&FAIL_WITH_BODY])),
    // The connection
    (&[&PROXY_USER], OnlyIf(|settings| !connection::proxies(settings).is_empty(), "needs a proxy; add -x URL")),
    (&[&CONNECT_TO], Conflicts(&[&UNIX_SOCKET])),
    (&[&IPV4], Conflicts(&[&IPV6])),
    (&[&IPV4], Unless(|settings| other_family(settings, IpAddr::is_ipv6))),
    (&[&IPV6], Unless(|settings| other_family(settings, IpAddr::is_ipv4))),
    (&[&UNIX_SOCKET], OnlyIf(|_| HAS_UNIX_SOCKETS, "is not available on Windows; use a TCP port")),
    (&[&UNIX_SOCKET], Conflicts(&[&PROXY])),
    (&[&HTTP1], Conflicts(&[&HTTP2, &HTTP2_ONLY])),
    // Safe repeats
    (&[&MIRROR], OnlyIf(may_retry, "needs at least 2 attempts, since a mirror serves a later one")),
    (&[&MIRROR_TRUSTED], Needs(&[&MIRROR], "needs --mirror")),
    (&[&HEDGE], OnlyIf(may_retry, "needs at least 2 attempts, since the copy counts as one")),
    (&[&HEDGE], Unless(unsafe_to_hedge)),
    (&[&HEDGE], OnlyIf(keeps_no_part, "contradicts -C -, which keeps one partial file")),
    (&[&HEDGE], Conflicts(&[&NO_BUFFER])),
    // curl's names for the policy
    (&[&RETRY], Conflicts(&[&ATTEMPTS])),
    (&[&RETRY_DELAY], Conflicts(&[&BACKOFF, &DELAY, &DELAYS, &FACTOR])),
    (&[&MAX_TIME], SameAs(&[&TIMEOUT])),
];

/// A POST may be a query, so it is left to the user.
fn changes_server(settings: &Settings) -> Option<String> {
    let method = request::method(settings);
    ["PUT", "PATCH", "DELETE"].iter().any(|own| method.as_str().eq_ignore_ascii_case(own)).then(|| {
        format!("does not apply to a {method}, since a saved answer would report a change that was not made; remove it")
    })
}

fn sends_no_body(settings: &Settings) -> bool {
    body::implied_method(settings).is_none()
}

fn gets_body(settings: &Settings) -> bool {
    !settings.is_on(&HEAD) && request::method(settings) != Method::HEAD
}

fn is_plain_get(settings: &Settings) -> bool {
    request::method(settings) == Method::GET && sends_no_body(settings)
}

fn prints_body(settings: &Settings) -> bool {
    Destinations::new(settings).body_goes_to(&Destination::Stdout)
}

fn discards_body(settings: &Settings) -> bool {
    Destinations::new(settings).body_goes_to(&discarded())
}

fn keeps_no_part(settings: &Settings) -> bool {
    !output::keeps_part(settings)
}

/// After a 304, `--checksum` needs a file to check in place of the body.
fn can_check_unchanged_file(settings: &Settings) -> bool {
    !settings.has(&CHECKSUM)
        || !(settings.is_on(&INCLUDE) || settings.is_on(&REMOTE_HEADER_NAME) || prints_body(settings))
}

fn other_family(settings: &Settings, is_other: fn(&IpAddr) -> bool) -> Option<String> {
    let addresses = connection::literal_addresses(settings, &urls::resolve(settings).ok()?).ok()?;
    addresses.into_iter().find(is_other).map(|ip| format!("contradicts the address {ip}"))
}

fn may_retry(settings: &Settings) -> bool {
    repeats::attempts(settings).is_ok_and(|attempts| attempts.allow_more_than(1))
}

/// A header file could hold a key. The file is not read yet, so `repeats::check_hedge` looks again later.
fn unsafe_to_hedge(settings: &Settings) -> Option<String> {
    let method = request::method(settings);
    let is_safe = is_idempotent(method.as_str())
        || settings.is_on(&RETRY_UNSAFE)
        || settings.has(&IDEMPOTENCY_KEY)
        || headers::has_key_header(settings)
        || settings.all(&HEADER).iter().any(|text| text.starts_with(b"@"));
    (!is_safe).then(|| repeats::sent_twice(&method))
}
