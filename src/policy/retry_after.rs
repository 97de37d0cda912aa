//! How long a server asks its clients to wait: `Retry-After`, or the time until a spent quota is renewed.

use std::cmp::Reverse;
use std::time::{Duration, SystemTime};

use http::HeaderMap;

use super::MAX_DURATION;

/// Looks up a reply's header by its name in lower case.
pub type Headers<'a> = &'a dyn Fn(&str) -> Option<&'a str>;

/// So many more requests are allowed until the quota is renewed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quota {
    pub remaining: u64,
    pub reset: Duration,
}

/// Services name a quota's two headers with `remaining` and `reset` between these prefixes and suffixes.
const QUOTA_HEADERS: [(&str, &str); 9] = [
    ("ratelimit-", ""),
    ("x-ratelimit-", ""),
    ("x-rate-limit-", ""),
    ("x-ratelimit-", "-requests"),
    ("x-ratelimit-", "-tokens"),
    ("anthropic-ratelimit-requests-", ""),
    ("anthropic-ratelimit-tokens-", ""),
    ("anthropic-ratelimit-input-tokens-", ""),
    ("anthropic-ratelimit-output-tokens-", ""),
];

/// The wait that the server asks for. A malformed value, zero or a time in the past gives `None`.
pub fn retry_after(status: u16, headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let now = server_time(&header, now);
    let until_renewal = || {
        let paired = QUOTA_HEADERS.iter().filter_map(|(prefix, suffix)| {
            // Without a count, only the status can say that the quota is spent.
            let is_spent = header(&format!("{prefix}remaining{suffix}")).map_or([429, 503].contains(&status), is_zero);
            header(&format!("{prefix}reset{suffix}")).filter(|_| is_spent)
        });
        let listed =
            headers.get_all("ratelimit").iter().flat_map(|line| spent_quotas(line.to_str().unwrap_or_default()));
        paired.chain(listed.flatten()).filter_map(|reset| span(seconds_until(reset, now)?)).max()
    };
    stated_waits(&header, now).find_map(span).or_else(until_renewal)
}

/// The announced quota that will be spent first.
pub fn tightest_quota(headers: &HeaderMap, now: SystemTime) -> Option<Quota> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let now = server_time(&header, now);
    let paired = QUOTA_HEADERS.iter().map(|(prefix, suffix)| {
        (header(&format!("{prefix}remaining{suffix}")), header(&format!("{prefix}reset{suffix}")))
    });
    let listed = headers.get_all("ratelimit").iter().flat_map(|line| listed_quotas(line.to_str().unwrap_or_default()));
    let quotas = paired.chain(listed).filter_map(|(remaining, reset)| {
        Some(Quota { remaining: number(remaining?)? as u64, reset: span(seconds_until(reset?, now)?)? })
    });
    quotas.min_by_key(|quota| (quota.remaining, Reverse(quota.reset)))
}

/// The server's own clock makes a date right even where ours is wrong.
fn server_time(header: Headers, now: SystemTime) -> SystemTime {
    header("date").and_then(|date| httpdate::parse_http_date(date).ok()).unwrap_or(now)
}

/// Whether the reply has a well-formed `Retry-After`, even if the wait is zero.
pub fn invites_retry(header: Headers) -> bool {
    stated_waits(header, SystemTime::UNIX_EPOCH).next().is_some()
}

pub fn is_out_of_quota(header: Headers) -> bool {
    QUOTA_HEADERS.iter().any(|(prefix, suffix)| header(&format!("{prefix}remaining{suffix}")).is_some_and(is_zero))
        || header("ratelimit").is_some_and(|line| spent_quotas(line).next().is_some())
}

/// In seconds, the most precise first.
fn stated_waits(header: Headers, now: SystemTime) -> impl Iterator<Item = f64> + use<> {
    let millis = header("retry-after-ms").and_then(number).map(|millis| millis / 1000.0);
    let date = |text| Some(httpdate::parse_http_date(text).ok()?.duration_since(now).ok()?.as_secs_f64());
    millis.into_iter().chain(header("retry-after").and_then(|text| number(text).or_else(|| date(text))))
}

/// What remains of each quota in a `RateLimit` header, and its reset: `"name";r=0;t=3, ...` or `remaining=0, reset=3`.
fn listed_quotas(line: &str) -> impl Iterator<Item = (Option<&str>, Option<&str>)> {
    fn value<'a>(text: &'a str, key: &str) -> Option<&'a str> {
        text.split([',', ';']).find_map(|parameter| parameter.trim().strip_prefix(key))
    }
    let quotas = line.split(',').map(|item| (value(item, "r="), value(item, "t=")));
    quotas.chain([(value(line, "remaining="), value(line, "reset="))])
}

/// The reset of each spent quota in a `RateLimit` header.
fn spent_quotas(line: &str) -> impl Iterator<Item = Option<&str>> {
    listed_quotas(line).filter(|(remaining, _)| remaining.is_some_and(is_zero)).map(|(_, reset)| reset)
}

/// Servers give a reset as seconds from now, seconds or milliseconds since 1970, a date, or a duration like `6m0s`.
fn seconds_until(reset: &str, now: SystemTime) -> Option<f64> {
    let epoch = now.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs_f64();
    let date = httpdate::parse_http_date(reset).ok().or_else(|| humantime::parse_rfc3339(reset).ok());
    Some(match (number(reset), date) {
        (Some(seconds @ ..1e8), _) => seconds,
        (Some(seconds @ ..1e12), _) => seconds - epoch,
        (Some(millis), _) => millis / 1000.0 - epoch,
        (None, Some(date)) => date.duration_since(now).ok()?.as_secs_f64(),
        (None, None) => humantime::parse_duration(reset).ok()?.as_secs_f64(),
    })
}

fn is_zero(text: &str) -> bool {
    number(text) == Some(0.0)
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|_| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'))
}

fn span(seconds: f64) -> Option<Duration> {
    let span = (seconds > 0.0).then(|| Duration::try_from_secs_f64(seconds).unwrap_or(MAX_DURATION).min(MAX_DURATION));
    span.filter(|span| !span.is_zero())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Sun, 09 Sep 2001 01:46:40 GMT.
    const NOW: Duration = Duration::from_secs(1_000_000_000);

    fn asked(headers: &[(&str, &str)]) -> Option<Duration> {
        let headers = headers.iter().filter_map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?)));
        retry_after(429, &headers.collect(), SystemTime::UNIX_EPOCH + NOW)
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
            &[("ratelimit", r#""a";r=0;t=5, "b";r=9;t=60"#), ("ratelimit", r#""c";t=20;r=0"#)],
            &[("ratelimit", "limit=10, remaining=0, reset=20")],
            &[("ratelimit-reset", "20")],
            &[("x-ratelimit-reset-requests", "0m19.5s500ms"), ("x-ratelimit-reset-tokens", "6ms")],
            &[("anthropic-ratelimit-tokens-reset", "2001-09-09T01:47:00Z")],
        ] {
            assert_eq!(asked(headers), Some(Duration::from_secs(20)), "{headers:?}");
        }
    }

    #[test]
    fn every_form_of_a_quota_is_read_and_the_tightest_counts() {
        let read = |headers: &[(&str, &str)]| {
            let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
            tightest_quota(&headers.collect(), SystemTime::UNIX_EPOCH + NOW)
        };
        for headers in [
            &[("x-ratelimit-remaining", "7"), ("x-ratelimit-reset", "1000000020")][..],
            &[("x-rate-limit-remaining", "7.0"), ("x-rate-limit-reset", "20")],
            &[("ratelimit-remaining", "7"), ("ratelimit-reset", "20"), ("ratelimit", r#""day";r=900;t=8000"#)],
            &[("ratelimit", r#""a";r=7;t=5, "b";r=9;t=60"#), ("ratelimit", r#""c";t=20;r=7"#)],
            &[("ratelimit", "limit=10, remaining=7, reset=20")],
            &[("x-ratelimit-remaining-requests", "7"), ("x-ratelimit-reset-requests", "20s")],
        ] {
            assert_eq!(read(headers), Some(Quota { remaining: 7, reset: Duration::from_secs(20) }), "{headers:?}");
        }
        assert_eq!(read(&[("x-ratelimit-remaining", "7")]), None);
        assert_eq!(read(&[("x-ratelimit-remaining", "-1"), ("x-ratelimit-reset", "20")]), None);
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
        fn any_wait_is_positive_and_bounded(name in "retry-after(-ms)?|x-ratelimit-reset|ratelimit", value in "([0-9.]{1,21}(h|m|s|ms|ns)){1,3}|r=0;t=[0-9]{1,30}|[0-9]{0,400}|[0-9.]{0,9}|\\PC{0,30}") {
            let wait = asked(&[(&name, &value), ("x-ratelimit-remaining", "0")]);
            prop_assert!(wait.is_none_or(|wait| !wait.is_zero() && wait <= MAX_DURATION));
        }
    }
}
