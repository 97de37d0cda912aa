//! Reads a `Set-Cookie` header, and turns down a cookie that its server may not set.

use std::time::SystemTime;

use cookie_store::{CookieDomain, CookieExpiration};
use url::Url;

use super::{Cookie, Key, is_secure};
use crate::http::address;
use crate::http::date;

/// curl's limit for a whole header.
const MAX_LINE_BYTES: usize = 5000;

pub fn parse(line: &[u8], url: &Url) -> Option<(Key, Cookie)> {
    let line = str::from_utf8(line).ok().filter(|line| line.len() <= MAX_LINE_BYTES)?;
    // Parsing also checks that the host lies within `Domain`.
    let parsed = cookie_store::Cookie::parse(line, url).ok()?;
    let host = address::host(url);
    let (domain, with_subdomains) = match &parsed.domain {
        CookieDomain::Suffix(domain) if url.domain().is_some() && !is_public_suffix(domain) => (domain.as_str(), true),
        CookieDomain::Suffix(domain) if Some(domain.as_str()) != url.host_str() => return None,
        _ => (host, false),
    };
    let key = Key::new(parsed.name(), domain, with_subdomains, &parsed.path);
    let cookie = Cookie {
        value: parsed.value().into(),
        secure: parsed.secure() == Some(true),
        http_only: parsed.http_only() == Some(true),
        expiry: match parsed.expires {
            CookieExpiration::AtUtc(time) => Some(time.unix_timestamp().try_into().unwrap_or(0)),
            CookieExpiration::SessionEnd => unusual_expiry(line),
        },
        order: 0,
    };
    let has_prefix = |prefix: &str| key.name.get(..prefix.len()).is_some_and(|own| own.eq_ignore_ascii_case(prefix));
    let is_refused = (cookie.secure && !is_secure(url))
        || (has_prefix("__Secure-") && !cookie.secure)
        || (has_prefix("__Host-") && !(cookie.secure && !with_subdomains && key.path.is_empty()))
        // A tab would shift the fields of the jar's file.
        || [&key.name, &key.path, &cookie.value].iter().any(|field| field.contains('\t'));
    (!is_refused).then_some((key, cookie))
}

/// Whether anyone may register names under the domain, as under `co.uk`. A malformed one counts too.
fn is_public_suffix(domain: &str) -> bool {
    psl2::lookup(domain).is_none_or(|domain| domain.is_public_suffix())
}

/// `cookie_store` passes over a date in `UTC` or `-0000`, so a cookie that the server deletes would stay.
fn unusual_expiry(line: &str) -> Option<u64> {
    let mut attributes = line.split(';').skip(1).filter_map(|attribute| attribute.split_once('='));
    let (_, text) = attributes.find(|(name, _)| name.trim().eq_ignore_ascii_case("expires"))?;
    Some(date::parse(text)?.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs())
}
