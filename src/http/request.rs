//! The request that the user asked for, and the headers that each server on its way may see.

use std::rc::Rc;

use base64::Engine;
use http::Method;
use http::header::{AUTHORIZATION, COOKIE, HOST, HeaderMap, HeaderName, HeaderValue, PROXY_AUTHORIZATION, REFERER};
use url::Url;

use super::address;
use super::address::is_same_origin;
use super::bearer::BearerCommand;
use super::cookies::CookieJar;
use super::header_files::HeaderFiles;
use super::netrc::Netrc;
use super::precondition::Precondition;
use super::schemes::Schemes;
use super::upload::Upload;
use crate::policy::http::is_idempotent;
use crate::secrets::fields;

pub const USER_AGENT: &str = concat!("dobara/", env!("CARGO_PKG_VERSION"));
pub const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    /// Only the origin of the URL may be shown, and of any URL that it redirects to.
    pub has_secret_url: bool,
    pub mirrors: Vec<Url>,
    /// A mirror at another origin gets the credentials too.
    pub trusts_mirrors: bool,
    pub headers: HeaderMap,
    /// Names that the user took out, which nothing may then add.
    pub removed: Vec<HeaderName>,
    /// Supplies the changes to `headers` and `removed`, if `-H @FILE` can be read again.
    pub header_files: Option<HeaderFiles>,
    /// All the requests of a process share one.
    pub bearer: Option<Rc<BearerCommand>>,
    pub upload: Option<Upload>,
    pub jar: CookieJar,
    pub netrc: Netrc,
    pub precondition: Precondition,
    /// With `None`, redirects are not followed.
    pub redirects: Option<Redirects>,
    /// The user accepts that the server may act twice.
    pub retry_unsafe: bool,
    /// The idempotency key was made up for this run.
    pub has_random_key: bool,
}

#[derive(Clone, Copy, Hash)]
pub struct Redirects {
    pub max: u64,
    /// Credentials follow a redirect to any origin.
    pub trusted: bool,
    pub sets_referer: bool,
    pub schemes: Schemes,
}

impl Request {
    pub fn get(url: Url) -> Self {
        Self {
            method: Method::GET,
            url,
            has_secret_url: false,
            mirrors: Vec::new(),
            trusts_mirrors: false,
            headers: HeaderMap::from_iter([(http::header::USER_AGENT, HeaderValue::from_static(USER_AGENT))]),
            removed: Vec::new(),
            header_files: None,
            bearer: None,
            upload: None,
            jar: CookieJar::default(),
            netrc: Netrc::default(),
            precondition: Precondition::default(),
            redirects: None,
            retry_unsafe: false,
            has_random_key: false,
        }
    }

    /// The request as the log shows it, without secrets.
    pub fn label(&self) -> String {
        format!("{} {}", self.method, self.shown(&self.url))
    }

    /// One of the URLs that the request goes to, without secrets.
    pub fn shown(&self, url: &Url) -> String {
        if self.has_secret_url { url.origin().ascii_serialization() } else { address::redacted(url) }
    }

    pub fn has_key(&self) -> bool {
        self.headers.get(IDEMPOTENCY_KEY).is_some_and(|key| !key.is_empty())
    }

    pub fn is_safe_to_repeat(&self) -> bool {
        is_idempotent(self.method.as_str()) || self.has_key() || self.retry_unsafe
    }

    /// Server 0 is the typed URL, and the mirrors follow it.
    pub fn url_of(&self, server: usize) -> &Url {
        server.checked_sub(1).and_then(|mirror| self.mirrors.get(mirror)).unwrap_or(&self.url)
    }

    /// Whether `url`, which was reached from `start`, may have the credentials of the typed URL.
    pub fn trusts(&self, url: &Url, start: &Url) -> bool {
        is_same_origin(url, &self.url)
            || (self.trusts_mirrors && is_same_origin(url, start))
            || (!self.is_untrusted_mirror(start) && self.redirects.is_some_and(|redirects| redirects.trusted))
    }

    fn is_untrusted_mirror(&self, start: &Url) -> bool {
        !is_same_origin(start, &self.url) && !self.trusts_mirrors
    }

    /// The headers for `url`, which was reached from `start`.
    pub fn headers_for(&self, url: &Url, start: &Url) -> HeaderMap {
        let (mut headers, mut removed) = (self.headers.clone(), self.removed.clone());
        self.header_files.iter().for_each(|files| files.update(&mut headers, &mut removed));
        let via_mirror = self.is_untrusted_mirror(start);
        let trusted = !via_mirror && self.redirects.is_some_and(|redirects| redirects.trusted);
        if !is_same_origin(url, &self.url) {
            let is_withheld = |name: &&HeaderName| {
                *name == HOST
                    || ([AUTHORIZATION, PROXY_AUTHORIZATION, COOKIE].contains(name) && !self.trusts(url, start))
                    || (via_mirror && looks_secret(name))
            };
            let withheld: Vec<HeaderName> = headers.keys().filter(is_withheld).cloned().collect();
            withheld.iter().for_each(|name| drop(headers.remove(name)));
            if let Some(referer) = headers.get_mut(REFERER).filter(|_| via_mirror) {
                *referer = fields::public_referer(referer);
            }
        }
        let own_login =
            address::login(url).or_else(|| address::login(start).filter(|_| trusted || is_same_origin(start, url)));
        if let Some(login) = self.netrc.complete(address::host(url), own_login) {
            headers.entry(AUTHORIZATION).or_insert_with(|| basic(&login));
        }
        if let Some(cookies) = self.jar.header_for(url, headers.get(COOKIE)) {
            headers.insert(COOKIE, cookies);
        }
        removed.iter().for_each(|name| drop(headers.remove(name)));
        headers
    }
}

/// The `Authorization` value for `user:password`.
pub fn basic(login: &[u8]) -> HeaderValue {
    let text = format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(login));
    HeaderValue::try_from(text).unwrap_or(HeaderValue::from_static("Basic"))
}

/// Whether a header's name suggests a credential, as `X-Api-Key` and `Private-Token` do.
pub fn looks_secret(name: &HeaderName) -> bool {
    let hints = ["auth", "cookie", "credential", "jwt", "key", "pass", "secret", "session", "signature", "token"];
    name != IDEMPOTENCY_KEY && hints.iter().any(|hint| name.as_str().contains(hint))
}
