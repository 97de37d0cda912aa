//! The request that the user asked for, and the headers that each server on its way may see.

pub mod bearer;
pub mod cookies;
pub mod header_files;
pub mod netrc;
pub mod precondition;
pub mod schemes;
pub mod upload;

use std::rc::Rc;

use anyhow::Result;
use base64::Engine;
use http::Method;
use http::header::{ACCEPT, AUTHORIZATION, COOKIE, HOST, HeaderMap, HeaderName, HeaderValue, REFERER};
use url::Url;

use self::bearer::BearerCommand;
use self::cookies::CookieJar;
use self::header_files::HeaderFiles;
use self::netrc::Netrc;
use self::precondition::Precondition;
use self::schemes::Schemes;
use self::upload::{BodyPart, Upload};
use crate::http::address;
use crate::http::address::{is_downgrade, is_same_origin, is_upgrade};
use crate::policy::http::{IDEMPOTENCY_KEY, is_idempotent};
use crate::secrets::names::{is_harmless_header, is_secret_in_query, suggests_secret};
use crate::secrets::{Credentials, urls};

pub const USER_AGENT: &str = concat!("dobara/", env!("CARGO_PKG_VERSION"));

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
    /// All the requests of a process share one token.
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
    /// The credentials that have been sent so far.
    pub credentials: Rc<Credentials>,
}

#[derive(Clone, Copy)]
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
            credentials: Rc::default(),
        }
    }

    pub fn post(url: Url, content_type: &'static str, body: Vec<u8>) -> Result<Self> {
        let upload = Upload::new(vec![BodyPart::Text(body.into())], Some(HeaderValue::from_static(content_type)))?;
        Ok(Self { method: Method::POST, upload: Some(upload), ..Self::get(url) })
    }

    /// The request as the log shows it, without secrets.
    pub fn label(&self) -> String {
        format!("{} {}", self.method, self.shown(&self.url))
    }

    /// One of the URLs that the request goes to, without secrets.
    pub fn shown(&self, url: &Url) -> String {
        if self.has_secret_url { url.origin().ascii_serialization() } else { urls::shown(url) }
    }

    pub fn has_key(&self) -> bool {
        self.headers.get(IDEMPOTENCY_KEY).is_some_and(|key| !key.is_empty())
    }

    /// Whether the request says who sends it, in a header, a login or its query.
    pub fn has_credentials(&self) -> bool {
        let is_credential = |name: &HeaderName| name != IDEMPOTENCY_KEY && suggests_secret(name.as_str());
        self.bearer.is_some()
            || self.headers_for(&self.url, &self.url).keys().any(is_credential)
            || self.url.query_pairs().any(|(name, _)| is_secret_in_query(&name))
    }

    /// Whether a second copy has no further effect, by its method or by its key.
    pub fn is_idempotent(&self) -> bool {
        is_idempotent(self.method.as_str()) || self.has_key()
    }

    pub fn is_safe_to_repeat(&self) -> bool {
        self.is_idempotent() || self.retry_unsafe
    }

    /// Server 0 is the typed URL, and the mirrors follow it.
    pub fn url_of(&self, server: usize) -> &Url {
        server.checked_sub(1).and_then(|mirror| self.mirrors.get(mirror)).unwrap_or(&self.url)
    }

    /// Whether `url`, which was reached from `start`, may have the credentials of the typed URL.
    pub fn trusts(&self, url: &Url, start: &Url) -> bool {
        is_same_origin(url, &self.url)
            || ((self.trusts_mirrors || is_same_origin(start, &self.url)) && self.stays_with(start, url))
    }

    /// Whether what was meant for `start` may follow a redirect to `url`.
    pub fn stays_with(&self, start: &Url, url: &Url) -> bool {
        let is_trusted_start = self.trusts_mirrors || is_same_origin(start, &self.url);
        is_same_origin(start, url)
            || is_upgrade(start, url)
            || (is_trusted_start && self.redirects.is_some_and(|redirects| redirects.trusted))
    }

    /// The headers for `url`, which was reached from `start`.
    pub fn headers_for(&self, url: &Url, start: &Url) -> HeaderMap {
        let (mut headers, mut removed) = (self.headers.clone(), self.removed.clone());
        self.header_files.iter().for_each(|files| files.update(&mut headers, &mut removed));
        let is_trusted = self.trusts(url, start);
        if !is_trusted {
            headers = harmless(&headers);
        }
        let is_upgraded = is_trusted && is_upgrade(&self.url, url);
        if !is_same_origin(url, &self.url) && !is_upgraded {
            headers.remove(HOST);
        }
        let mut login = address::login(url).or_else(|| address::login(start).filter(|_| self.stays_with(start, url)));
        // The default entry of netrc is not meant for whatever host a server redirects to.
        if is_trusted || (self.netrc.names(address::host(url)) && !is_downgrade(start, url)) {
            login = self.netrc.complete(address::host(url), login);
        }
        if let Some(login) = login {
            headers.entry(AUTHORIZATION).or_insert_with(|| basic(&login));
        }
        if let Some(cookies) = self.jar.header_for(url, headers.get(COOKIE)) {
            headers.insert(COOKIE, cookies);
        }
        headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        removed.iter().for_each(|name| drop(headers.remove(name)));
        headers
    }
}

/// The headers that may go to an origin which the user did not mean them for. The idempotency key is one of them,
/// because a request is safe to repeat only if each server gets the key.
fn harmless(headers: &HeaderMap) -> HeaderMap {
    let crossing = headers.iter().filter_map(|(name, value)| match name {
        _ if name == REFERER => Some((REFERER, origin_of(value)?)),
        _ => (is_harmless_header(name) || name == IDEMPOTENCY_KEY).then(|| (name.clone(), value.clone())),
    });
    crossing.collect()
}

/// The `Authorization` value for `user:password`.
pub fn basic(login: &[u8]) -> HeaderValue {
    let text = format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(login));
    HeaderValue::try_from(text).unwrap_or(HeaderValue::from_static("Basic"))
}

/// A `Referer` cut down for another origin, because its path and its query may hold a secret.
pub fn origin_of(referer: &HeaderValue) -> Option<HeaderValue> {
    let url = address::parse(referer.to_str().ok()?).ok()?;
    HeaderValue::try_from(url.origin().ascii_serialization() + "/").ok()
}
