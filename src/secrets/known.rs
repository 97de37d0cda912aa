//! The credentials that requests have sent or been given, which a server or a command may quote.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::header::{COOKIE, HeaderMap, HeaderName, HeaderValue, SET_COOKIE};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode, percent_encode};
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::names::{is_harmless_header, is_secret, is_secret_in_query, suggests_secret};
use super::tokens::could_be_token;

/// Masking a shorter value would damage ordinary text, and give the value away.
pub(super) const MIN_SECRET_BYTES: usize = 4;
/// A request that is repeated for days may be given a new cookie each time. The sources that are in use stay.
const MAX_SOURCES: usize = 1024;

static ALIVE: Mutex<Vec<Weak<Mutex<Noted>>>> = Mutex::new(Vec::new());

/// What is added here is masked throughout the process for as long as this value lives. A batch therefore keeps only
/// the credentials of the items that are running.
pub struct Credentials(Arc<Mutex<Noted>>);

#[derive(Default)]
struct Noted {
    sources: VecDeque<Source>,
    /// What the sources hold, once some text has needed it.
    values: Option<Arc<Values>>,
}

#[derive(PartialEq)]
enum Source {
    Header(HeaderName, HeaderValue),
    Url(Url),
    SecretUrl(Url),
    KeyOfUrl(Url),
    Login(Vec<u8>),
    Body(Bytes),
}

/// Text to mask. Each value is one line, because a terminal changes the line ends of what is printed.
#[derive(Default)]
pub(super) struct Values {
    /// Masked in all text.
    pub sure: Vec<Vec<u8>>,
    /// Masked in text that dobara quotes or keeps, but not in its own, where one of these may be an item or a name.
    pub keys: Vec<Vec<u8>>,
    /// Masked only in text that dobara quotes. In its own, one of these is more likely a word, a name or an id.
    pub doubtful: Vec<Vec<u8>>,
}

impl Default for Credentials {
    fn default() -> Self {
        let (noted, mut alive) = (Arc::default(), lock(&ALIVE));
        alive.retain(|other| other.strong_count() > 0);
        alive.push(Arc::downgrade(&noted));
        Self(noted)
    }
}

impl Credentials {
    pub fn add_headers(&self, headers: &HeaderMap) {
        headers.iter().for_each(|(name, value)| self.add_header(name, value));
    }

    pub fn add_header(&self, name: &HeaderName, value: &HeaderValue) {
        if !is_harmless_header(name) {
            self.add(Source::Header(name.clone(), value.clone()));
        }
    }

    pub fn add_url(&self, url: &Url) {
        self.add(Source::Url(url.clone()));
    }

    /// For a URL whose path is its key, however plain that looks.
    pub fn add_secret_url(&self, url: &Url) {
        self.add(Source::SecretUrl(url.clone()));
    }

    /// For a secret URL that is of no known form, so that even a short last segment or value may be its key.
    pub fn add_key_of_url(&self, url: &Url) {
        self.add(Source::KeyOfUrl(url.clone()));
    }

    /// `login` is `user:password`.
    pub fn add_login(&self, login: Vec<u8>) {
        self.add(Source::Login(login));
    }

    /// `text` is form data or JSON.
    pub fn add_body(&self, text: &Bytes) {
        self.add(Source::Body(text.clone()));
    }

    fn add(&self, source: Source) {
        let mut noted = lock(&self.0);
        match noted.sources.iter().position(|known| *known == source) {
            Some(at) => drop(noted.sources.remove(at)),
            None => noted.values = None,
        }
        noted.sources.push_front(source);
        noted.sources.truncate(MAX_SOURCES);
    }
}

/// The values of each `Credentials` that is alive.
pub(super) fn values() -> Vec<Arc<Values>> {
    let values_of = |noted: Arc<Mutex<Noted>>| {
        let Noted { sources, values } = &mut *lock(&noted);
        Arc::clone(values.get_or_insert_with(|| {
            let mut values = Values::default();
            sources.iter().for_each(|source| values.add_source(source));
            values.into()
        }))
    };
    lock(&ALIVE).iter().filter_map(Weak::upgrade).map(values_of).collect()
}

impl Values {
    /// Also adds the value as a URL and a JSON string would spell it. `is_sure` says that it is a credential.
    pub fn add(&mut self, value: &[u8], is_sure: bool) {
        let is_switch = |line: &[u8]| line.eq_ignore_ascii_case(b"true") || line.eq_ignore_ascii_case(b"false");
        for line in value.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii) {
            if line.len() < MIN_SECRET_BYTES || is_switch(line) {
                continue;
            }
            let json = Value::from(String::from_utf8_lossy(line)).to_string();
            let json = &json[1..json.len() - 1];
            let mut spellings = vec![
                line.to_vec(),
                json.into(),
                json.replace('/', "\\/").into(),
                form_urlencoded::byte_serialize(line).collect::<String>().into(),
                percent_encode(line, NON_ALPHANUMERIC).to_string().into(),
            ];
            spellings.sort();
            spellings.dedup();
            if is_sure && !is_ordinary(line) { &mut self.sure } else { &mut self.doubtful }.extend(spellings);
        }
    }

    pub fn add_header(&mut self, name: &str, value: &[u8]) {
        let is_sure = is_secret(name) || (suggests_secret(name) && name != "idempotency-key");
        // A scheme such as `Bearer` may come first.
        let token = after(value, b' ');
        self.add(value, is_sure);
        self.add(token, is_sure);
        if let Some(login) = BASE64_STANDARD.decode(token).ok().filter(|login| login.contains(&b':')) {
            self.add_login(&login);
        }
    }

    /// In a login with no password, the user is the secret.
    pub fn add_login(&mut self, login: &[u8]) {
        self.add(BASE64_STANDARD.encode(login).as_bytes(), true);
        self.add(login.strip_suffix(b":").unwrap_or(login), true);
        self.add(after(login, b':'), true);
    }

    pub fn add_password_of(&mut self, url: &Url) {
        self.add_encoded(url.password().unwrap_or_default().as_bytes(), true);
    }

    fn add_source(&mut self, source: &Source) {
        match source {
            Source::Header(name, value) if name == COOKIE || name == SET_COOKIE => {
                let cookies = value.as_bytes().split(|byte| *byte == b';');
                for cookie in cookies.take(if name == COOKIE { usize::MAX } else { 1 }) {
                    let value = after(cookie, b'=');
                    self.add(value, could_be_token(&String::from_utf8_lossy(value)));
                }
            }
            Source::Header(name, value) => self.add_header(name.as_str(), value.as_bytes()),
            Source::Url(url) => self.add_url(url),
            Source::SecretUrl(url) => {
                // A short segment is a word such as `ping`, or the name of a check.
                let path = url.path().trim_matches('/');
                let keys = path.split('/').chain(url.query()).filter(|part| part.len() >= 16);
                keys.for_each(|key| self.add(key.as_bytes(), true));
                self.add(format!("{}/{path}", url.authority()).as_bytes(), false);
                // A server often quotes the path or the query without the host.
                self.add_encoded(url.path().trim_end_matches('/').as_bytes(), false);
                self.add_encoded(url.query().unwrap_or_default().as_bytes(), false);
                self.add_url(url);
            }
            Source::KeyOfUrl(url) => {
                let (path, query) = (url.path().trim_matches('/'), url.query().unwrap_or_default());
                let values = query.split('&').map(|field| after(field.as_bytes(), b'='));
                let parts = [path, path.rsplit('/').next().unwrap_or_default(), query].map(str::as_bytes);
                let mut spelt = Self::default();
                parts.into_iter().chain(values).for_each(|part| spelt.add_encoded(part, false));
                self.keys.extend(spelt.doubtful);
            }
            Source::Login(login) => self.add_login(login),
            Source::Body(text) => match serde_json::from_slice(text) {
                Ok(json) => self.add_json(&json),
                Err(_) => form_urlencoded::parse(text)
                    .filter(|(name, _)| is_secret(name))
                    .for_each(|(_, value)| self.add(value.as_bytes(), true)),
            },
        }
    }

    fn add_url(&mut self, url: &Url) {
        self.add_password_of(url);
        for segment in url.path().split('/').filter(|segment| could_be_token(segment)) {
            self.add_encoded(segment.as_bytes(), false);
        }
        for field in url.query().unwrap_or_default().split('&') {
            let (name, value) = field.split_once('=').unwrap_or(("", field));
            if is_secret_in_query(name) {
                self.add_encoded(value.as_bytes(), is_secret(name));
            } else if could_be_token(name) || value.starts_with('=') {
                self.add_encoded(field.trim_end_matches('=').as_bytes(), false);
            } else if could_be_token(value) {
                self.add_encoded(value.as_bytes(), false);
            }
        }
    }

    fn add_encoded(&mut self, value: &[u8], is_sure: bool) {
        self.add(value, is_sure);
        if value.contains(&b'%') {
            self.add(&percent_decode(value).collect::<Vec<u8>>(), is_sure);
        }
    }

    fn add_json(&mut self, json: &Value) {
        match json {
            Value::Array(items) => items.iter().for_each(|item| self.add_json(item)),
            Value::Object(fields) => fields.iter().for_each(|(name, value)| match value {
                Value::String(text) if is_secret(name) => self.add(text.as_bytes(), true),
                _ => self.add_json(value),
            }),
            _ => {}
        }
    }
}

/// A password such as `postgres` or `5432` is part of many messages by chance, and masking it there would reveal it.
fn is_ordinary(value: &[u8]) -> bool {
    (value.len() <= 10 && value.iter().all(u8::is_ascii_lowercase))
        || (value.len() <= 5 && value.iter().all(u8::is_ascii_digit))
}

/// What follows the first separator, or everything if there is none.
fn after(bytes: &[u8], separator: u8) -> &[u8] {
    memchr::memchr(separator, bytes).map_or(bytes, |at| &bytes[at + 1..])
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
