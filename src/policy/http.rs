//! What HTTP says about trying again: which replies are short-lived, and what is safe to repeat.

use std::time::Duration;

use http::HeaderName;

use super::retry_after::{Headers, invites_retry, is_out_of_quota};

/// The reason for a refusal by a rate limit. The `transient` catalogue uses the same words for a command.
pub const RATE_LIMITED: &str = "rate limited";

pub const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

/// How far a request got.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SendState {
    /// There was no connection to send it on.
    NeverSent,
    MaybeSent,
    /// The first server that got it gave this status.
    Answered(u16),
}

impl SendState {
    /// Whether the server is sure not to have acted on the request.
    pub fn had_no_effect(self) -> bool {
        matches!(self, Self::NeverSent | Self::Answered(408 | 425 | 429))
    }
}

/// The methods that IANA's registry marks as idempotent.
pub fn is_idempotent(method: &str) -> bool {
    const METHODS: &str = "GET HEAD OPTIONS TRACE PUT DELETE QUERY ACL BASELINE-CONTROL BIND CHECKIN CHECKOUT COPY \
        LABEL LINK MERGE MKACTIVITY MKCALENDAR MKCOL MKREDIRECTREF MKWORKSPACE MOVE ORDERPATCH PRI PROPFIND PROPPATCH \
        REBIND REPORT SEARCH UNBIND UNCHECKOUT UNLINK UNLOCK UPDATE UPDATEREDIRECTREF VERSION-CONTROL";
    METHODS.split(' ').any(|idempotent| idempotent == method)
}

/// Why a reply looks short-lived, if it does.
pub fn transient(status: u16, header: Headers, sent_key: bool) -> Option<&'static str> {
    if status < 400 {
        return None;
    }
    match (status, should_retry(header)) {
        (_, Some(false)) => None,
        (_, Some(true)) => Some("the server asks for a retry"),
        // 520 to 524 are Cloudflare's for an origin that is down, and 529 means overloaded.
        (408 | 425 | 500 | 502..=504 | 520..=524 | 529, _) => Some("server unavailable"),
        _ if is_rate_limited(status, header) => Some(RATE_LIMITED),
        (409, _) if sent_key => Some("an earlier copy is still in progress"),
        _ => invites_retry(header).then_some("the server asks for a retry"),
    }
}

/// Whether a rate limit turned the request away. GitHub uses 403 for that.
pub fn is_rate_limited(status: u16, header: Headers) -> bool {
    status == 429 || (status == 403 && (header("retry-after").is_some() || is_out_of_quota(header)))
}

/// Why a 400 is short-lived, if its body has one of AWS's codes for a request that was turned away untouched.
pub fn refusal_in_body(status: u16, header: Headers, body: &[u8]) -> Option<&'static str> {
    if status != 400 || should_retry(header) == Some(false) {
        return None;
    }
    let text = String::from_utf8_lossy(body);
    let in_xml = || Some(text.split_once("<Code>")?.1.split_once("</Code>")?.0);
    let in_json = || text.split_once("\"__type\"")?.1.split('"').nth(1)?.rsplit('#').next();
    let code = in_xml().or_else(in_json)?.trim();
    match code.strip_suffix("Exception").unwrap_or(code) {
        "RequestTimeout" => Some("the server timed out reading the request"),
        "Throttling" | "RequestLimitExceeded" | "ProvisionedThroughputExceeded" | "TooManyRequests" => {
            Some(RATE_LIMITED)
        }
        _ => None,
    }
}

/// Whether the body is GitHub's message for a secondary rate limit, which no header need announce.
pub fn is_secondary_rate_limit(status: u16, body: &[u8]) -> bool {
    matches!(status, 403 | 429) && memchr::memmem::find(&body.to_ascii_lowercase(), b"secondary rate limit").is_some()
}

/// GitHub asks for a minute's wait, and for exponentially longer ones if the limit is met again. The longest stays
/// under the default of `--max-retry-after`.
pub fn secondary_rate_limit_wait(earlier_refusals: u32) -> Duration {
    Duration::from_secs(60 << earlier_refusals.min(3))
}

/// Whether the body of an error with this status can show that the error is transient.
pub fn body_may_explain(status: u16) -> bool {
    matches!(status, 400 | 403 | 429)
}

fn should_retry(header: Headers) -> Option<bool> {
    header("stripe-should-retry").or_else(|| header("x-should-retry"))?.to_ascii_lowercase().parse().ok()
}
