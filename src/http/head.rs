//! A reply's status line and headers.

use std::net::SocketAddr;
use std::rc::Rc;
use std::time::SystemTime;

use http::header::{
    AsHeaderName, CONTENT_ENCODING, CONTENT_LENGTH, HeaderMap, HeaderName, HeaderValue, LAST_MODIFIED, LOCATION,
    TRANSFER_ENCODING,
};
use http::{Response, StatusCode, Version};
use hyper::body::Incoming;
use url::Url;

use super::address::{keep_backslashes, without_login};
use crate::policy::condition::{Pattern, TextSource};
use crate::policy::http::transient;
use crate::secrets::MASK;
use crate::secrets::names::is_harmless_header;

/// A clone shares the URL and the headers.
#[derive(Clone)]
pub struct Head {
    pub url: Rc<Url>,
    pub status: StatusCode,
    pub headers: Rc<HeaderMap>,
    pub peer: Option<SocketAddr>,
    version: Version,
    reason: Option<hyper::ext::ReasonPhrase>,
}

impl Head {
    pub fn take_from(response: &mut Response<Incoming>, url: &Url, peer: Option<SocketAddr>) -> Self {
        Self {
            url: without_login(url).into(),
            status: response.status(),
            headers: std::mem::take(response.headers_mut()).into(),
            peer,
            version: response.version(),
            reason: response.extensions_mut().remove(),
        }
    }

    pub fn with_status(&self, status: StatusCode) -> Self {
        Self { status, reason: None, ..self.clone() }
    }

    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        std::str::from_utf8(self.headers.get(name)?.as_bytes()).ok().map(str::trim)
    }

    pub fn last_modified(&self) -> Option<SystemTime> {
        super::date::parse(self.header(LAST_MODIFIED)?)
    }

    /// The codings may be listed over several lines.
    pub fn encoding(&self) -> Option<String> {
        let lines = self.headers.get_all(CONTENT_ENCODING).iter();
        let codings: Vec<_> = lines.map(|line| String::from_utf8_lossy(line.as_bytes().trim_ascii())).collect();
        (!codings.is_empty()).then(|| codings.join(", "))
    }

    /// Whether `Transfer-Encoding` says anything but one final `chunked`. An earlier `identity` changes nothing.
    pub fn has_unknown_transfer_coding(&self) -> bool {
        let lines = self.headers.get_all(TRANSFER_ENCODING).iter();
        let mut codings = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b',')).map(<[u8]>::trim_ascii);
        codings.next_back().is_some_and(|last| !last.eq_ignore_ascii_case(b"chunked"))
            || codings.any(|coding| !coding.is_empty() && !coding.eq_ignore_ascii_case(b"identity"))
    }

    pub fn is_http2(&self) -> bool {
        self.version == Version::HTTP_2
    }

    pub fn content_length(&self) -> Option<u64> {
        let lengths = self.header(CONTENT_LENGTH).filter(|_| !self.headers.contains_key(TRANSFER_ENCODING))?;
        // hyper accepts a list only if its members are equal.
        lengths.split(',').next()?.trim().parse().ok()
    }

    /// Where a redirect points, if this reply is one.
    pub fn location(&self) -> Option<Result<Url, url::ParseError>> {
        let location = self.headers.get(LOCATION).filter(|_| self.status.is_redirection() && self.status != 304)?;
        let text = percent_encoding::percent_encode(location.as_bytes(), percent_encoding::CONTROLS).to_string();
        (!text.is_empty()).then(|| self.url.join(&keep_backslashes(&text)))
    }

    pub fn version(&self) -> &'static str {
        match self.version {
            Version::HTTP_10 => "1.0",
            Version::HTTP_2 => "2",
            _ => "1.1",
        }
    }

    pub fn status_line(&self) -> String {
        format!("HTTP/{} {}", self.version(), self.status)
    }

    /// Why the reply looks short-lived, if it does. `sent_key` says that the request had an idempotency key.
    pub fn transient(&self, sent_key: bool) -> Option<&'static str> {
        transient(self.status.as_u16(), &|name| self.header(name), sent_key)
    }

    /// For each pattern, whether it is about a header and matches one.
    pub fn matches(&self, patterns: &[Pattern]) -> Vec<bool> {
        let holds = |pattern: &Pattern| match (&pattern.place, pattern.regex()) {
            (TextSource::Header(name), Some(regex)) => {
                self.headers.get_all(name.as_str()).iter().any(|value| regex.is_match(value.as_bytes()))
            }
            _ => false,
        };
        patterns.iter().map(holds).collect()
    }

    /// The head as `-i` shows it. The parser has lost the case of the names, so HTTP/1 gets the usual capitals.
    pub fn render(&self) -> Vec<u8> {
        let is_http1 = !self.is_http2();
        let usual = self.status.canonical_reason().filter(|_| is_http1).unwrap_or_default();
        let mut text = format!("HTTP/{} {} ", self.version(), self.status.as_u16()).into_bytes();
        text.extend(self.reason.as_ref().map_or(usual.as_bytes(), |reason| reason.as_bytes()));
        for (name, value) in self.headers.iter() {
            let name = if is_http1 { capitalized(name) } else { name.to_string() };
            text.extend([b"\r\n", name.as_bytes(), b": ", value.as_bytes()].concat());
        }
        text.extend(b"\r\n\r\n");
        text
    }
}

fn capitalized(name: &HeaderName) -> String {
    if name == "etag" {
        return "ETag".into();
    }
    let capitalize = |word: &str| word.split_at_checked(1).map(|(first, rest)| first.to_uppercase() + rest);
    name.as_str().split('-').map(|word| capitalize(word).unwrap_or_default()).collect::<Vec<_>>().join("-")
}

/// A header for `-v`. Any name may carry a credential, so only values that are known to be harmless are shown.
pub fn masked(name: &HeaderName, value: &HeaderValue) -> String {
    format!(
        "{name}: {}",
        if is_harmless_header(name) { String::from_utf8_lossy(value.as_bytes()) } else { MASK.into() }
    )
}
