//! URLs as curl takes them.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use url::Url;

/// A URL with no scheme is `http://`. The error never quotes the text, which may hold a secret.
pub fn parse(text: &str) -> Result<Url, String> {
    let url = parse_any_scheme(text)?;
    if is_web(&url) { Ok(url) } else { Err(format!("only http and https are spoken, not {}", url.scheme())) }
}

pub fn parse_any_scheme(text: &str) -> Result<Url, String> {
    if text.chars().any(|character| character == ' ' || character.is_control()) {
        return Err("it has a space or a control character; write a space as %20".into());
    }
    let text = &*keep_backslashes(text);
    let is_scheme = |word: &str| word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+');
    let parsed = match text.split_once(":/") {
        Some((scheme, _)) if is_scheme(scheme) => Url::parse(text),
        // The parser would take the path's first word for the host.
        _ if text.starts_with('/') => Err(url::ParseError::EmptyHost),
        _ => Url::parse(&format!("http://{text}")),
    };
    parsed.map_err(|error| error.to_string())
}

/// The parser would turn a backslash before the query into a slash, and so name another host or file.
pub fn keep_backslashes(text: &str) -> Cow<'_, str> {
    let (before, query) = text.split_at(text.find(['?', '#']).unwrap_or(text.len()));
    if before.contains('\\') { (before.replace('\\', "%5C") + query).into() } else { text.into() }
}

pub fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// The host, without the brackets of an IPv6 address.
pub fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}

pub fn host_and_port(url: &Url) -> String {
    format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
}

/// Whether two web URLs have one scheme, host and port. Unlike `Url::origin`, it copies nothing.
pub fn is_same_origin(one: &Url, other: &Url) -> bool {
    (one.scheme(), one.host(), one.port()) == (other.scheme(), other.host(), other.port())
}

/// `user:password`, if the URL has them.
pub fn login(url: &Url) -> Option<Vec<u8>> {
    let (user, password) = (url.username(), url.password().unwrap_or_default());
    (!user.is_empty() || !password.is_empty()).then(|| percent_decode_str(&format!("{user}:{password}")).collect())
}

pub fn without_login(url: &Url) -> Url {
    let mut bare = url.clone();
    let _ = (bare.set_username(""), bare.set_password(None));
    bare.set_fragment(None);
    bare
}

/// Whether `to` is the host of `from`, with https in place of http.
pub fn is_upgrade(from: &Url, to: &Url) -> bool {
    (from.scheme(), to.scheme()) == ("http", "https") && from.host() == to.host()
}

pub fn is_downgrade(from: &Url, to: &Url) -> bool {
    (from.scheme(), to.scheme()) == ("https", "http")
}

/// Whether `host` is `domain` or lies under it.
pub fn is_within(host: &str, domain: &str) -> bool {
    let (host, domain) = (host.trim_end_matches('.'), domain.trim_matches('.').to_ascii_lowercase());
    !domain.is_empty() && host.strip_suffix(&domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_scheme_is_http() {
        for (text, whole) in [("localhost:80/a", "http://localhost/a"), ("a.test/?to=x://y", "http://a.test/?to=x://y")]
        {
            assert_eq!(parse(text).unwrap().as_str(), whole);
        }
        for text in ["", "/path", "ftp://a.test", "http://a.test/a b", "http://a.test/\n", "http://a.test:99999"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
