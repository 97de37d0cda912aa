//! What HTTP says about trying again: which replies are short-lived, how long to wait, and what is safe to repeat.

use std::time::{Duration, SystemTime};

use super::LONGEST;

/// Looks up a reply's header by its name in lower case.
pub type Headers<'a> = &'a dyn Fn(&str) -> Option<&'a str>;

/// How far a request got.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delivery {
    /// There was no connection to send it on.
    NeverSent,
    MaybeSent,
    /// The first server that got it gave this status.
    Answered(u16),
}

impl Delivery {
    /// Whether the server is sure not to have acted on the request.
    pub fn had_no_effect(self) -> bool {
        matches!(self, Self::NeverSent | Self::Answered(408 | 425 | 429))
    }
}

pub fn is_idempotent(method: &str) -> bool {
    ["GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"].contains(&method)
}

/// Why a reply looks short-lived, if it does.
pub fn transient(status: u16, header: Headers, sent_key: bool) -> Option<&'static str> {
    if status >= 400 {
        match header("stripe-should-retry").or_else(|| header("x-should-retry")) {
            Some(word) if word.eq_ignore_ascii_case("true") => return Some("the server asks for a retry"),
            Some(word) if word.eq_ignore_ascii_case("false") => return None,
            _ => {}
        }
    }
    match status {
        408 | 425 | 500 | 502 | 503 | 504 | 522 | 524 => Some("server unavailable"),
        429 => Some("rate limited"),
        403 if header("retry-after").is_some() || is_out_of_quota(header) => Some("rate limited"),
        409 if sent_key => Some("an earlier copy is still in progress"),
        _ => None,
    }
}

/// The wait that the server asks for. Junk, zero and the past are no request at all.
pub fn retry_after(header: Headers, now: SystemTime) -> Option<Duration> {
    // The server's own clock makes a date right even where ours is wrong.
    let now = header("date").and_then(|date| httpdate::parse_http_date(date).ok()).unwrap_or(now);
    let in_millis = || span(number(header("retry-after-ms")?)? / 1000.0);
    let in_seconds = || span(number(header("retry-after")?)?);
    let by_date =
        || span(httpdate::parse_http_date(header("retry-after")?).ok()?.duration_since(now).ok()?.as_secs_f64());
    let by_quota = || {
        let reset = number(header("x-ratelimit-reset").filter(|_| is_out_of_quota(header))?)?;
        let epoch = now.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs_f64();
        // Servers differ: seconds from now, seconds since 1970, or milliseconds since 1970.
        span(match reset {
            ..1e8 => reset,
            ..1e12 => reset - epoch,
            _ => reset / 1000.0 - epoch,
        })
    };
    in_millis().or_else(in_seconds).or_else(by_date).or_else(by_quota)
}

fn is_out_of_quota(header: Headers) -> bool {
    header("x-ratelimit-remaining") == Some("0")
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|_| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'))
}

fn span(seconds: f64) -> Option<Duration> {
    let span = (seconds > 0.0).then(|| Duration::try_from_secs_f64(seconds).unwrap_or(LONGEST).min(LONGEST));
    span.filter(|span| !span.is_zero())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Sun, 09 Sep 2001 01:46:40 GMT.
    const NOW: Duration = Duration::from_secs(1_000_000_000);

    fn asked(headers: &[(&str, &str)]) -> Option<Duration> {
        let header = |name: &str| headers.iter().find(|(own, _)| *own == name).map(|(_, value)| *value);
        retry_after(&header, SystemTime::UNIX_EPOCH + NOW)
    }

    #[test]
    fn every_form_of_a_wait_is_read() {
        let quota = |reset| [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", reset)];
        for headers in [
            &[("retry-after", "20")][..],
            &[("retry-after", "Sun, 09 Sep 2001 01:47:00 GMT")],
            &[("retry-after", "Sunday, 09-Sep-01 01:47:00 GMT")],
            &[("retry-after", "Sun Sep  9 01:47:00 2001")],
            &[("retry-after", "Sun, 06 Nov 1994 08:49:57 GMT"), ("date", "Sun, 06 Nov 1994 08:49:37 GMT")],
            &[("retry-after", "3"), ("retry-after-ms", "20000.0")],
            &quota("1000000020"),
            &quota("1000000020000"),
            &quota("20"),
        ] {
            assert_eq!(asked(headers), Some(Duration::from_secs(20)), "{headers:?}");
        }
    }

    #[test]
    fn junk_zero_and_the_past_ask_for_nothing() {
        for value in ["", "0", "-3", "soon", "inf", "1e9", "Sun, 06 Nov 1994 08:49:37 GMT"] {
            assert_eq!(asked(&[("retry-after", value)]), None, "{value}");
        }
        assert_eq!(asked(&[("x-ratelimit-remaining", "4"), ("x-ratelimit-reset", "20")]), None);
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn any_wait_is_positive_and_bounded(name in "retry-after(-ms)?|x-ratelimit-reset", value in "[0-9]{0,400}|[0-9.]{0,9}|\\PC{0,30}") {
            let wait = asked(&[(&name, &value), ("x-ratelimit-remaining", "0")]);
            prop_assert!(wait.is_none_or(|wait| !wait.is_zero() && wait <= LONGEST));
        }
    }
}
