//! Lists the credentials that a request sends, because a server may quote them in its reply.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{COOKIE, HeaderName};
use serde_json::Value;
use url::form_urlencoded;

use super::address;
use super::request::{Request, looks_secret};
use super::transport::Transport;
use super::upload::Upload;
use crate::secrets::fields::{is_secret_field, public_query};
use crate::secrets::known::Secrets;

/// Covers headers, logins, cookies, the query, and the parts of the body that were given as text.
pub fn add_credentials(secrets: &mut Secrets, request: &Request, transport: &Transport) {
    for url in std::iter::once(&request.url).chain(&request.mirrors) {
        for (name, value) in request.headers_for(url, url).iter().filter(|(name, _)| looks_secret(name)) {
            add_header(secrets, name, value.as_bytes());
        }
        for field in url.query().unwrap_or_default().split('&').filter(|field| public_query(field).is_empty()) {
            secrets.add(after(field.as_bytes(), b'='));
            form_urlencoded::parse(field.as_bytes()).for_each(|(_, value)| secrets.add(value.as_bytes()));
        }
        if let Some(login) = transport.proxy_for(url).ok().flatten().and_then(address::login) {
            add_login(secrets, &login);
        }
    }
    request.jar.secrets().into_iter().for_each(|set_by_servers| secrets.follow(set_by_servers));
    if let Some((user, password)) = &transport.proxy_login {
        add_login(secrets, format!("{user}:{password}").as_bytes());
    }
    for text in request.upload.iter().flat_map(Upload::texts) {
        match serde_json::from_slice(text) {
            Ok(json) => add_json(secrets, &json),
            Err(_) => form_urlencoded::parse(text)
                .filter(|(name, _)| is_secret_field(name))
                .for_each(|(_, value)| secrets.add(value.as_bytes())),
        }
    }
}

/// Covers the credentials that are learnt only as the run goes.
pub fn follow_credentials(secrets: &mut Secrets, request: &Request) {
    request.bearer.iter().for_each(|bearer| secrets.follow(&bearer.secrets));
    request.header_files.iter().for_each(|files| secrets.follow(&files.secrets));
}

pub(super) fn add_header(secrets: &mut Secrets, name: &HeaderName, value: &[u8]) {
    if name == COOKIE {
        return value.split(|byte| *byte == b';').for_each(|cookie| secrets.add(after(cookie, b'=')));
    }
    // A scheme such as `Bearer` may come first.
    let token = after(value, b' ');
    secrets.add(value);
    secrets.add(token);
    if let Some(login) = BASE64_STANDARD.decode(token).ok().filter(|login| login.contains(&b':')) {
        add_login(secrets, &login);
    }
}

/// In a login with no password, the user is the secret.
fn add_login(secrets: &mut Secrets, login: &[u8]) {
    secrets.add(BASE64_STANDARD.encode(login).as_bytes());
    secrets.add(login.strip_suffix(b":").unwrap_or(login));
    secrets.add(after(login, b':'));
}

fn add_json(secrets: &mut Secrets, json: &Value) {
    match json {
        Value::Array(items) => items.iter().for_each(|item| add_json(secrets, item)),
        Value::Object(fields) => fields.iter().for_each(|(name, value)| match value {
            Value::String(text) if is_secret_field(name) => secrets.add(text.as_bytes()),
            _ => add_json(secrets, value),
        }),
        _ => {}
    }
}

/// What follows the first separator, or everything if there is none.
fn after(bytes: &[u8], separator: u8) -> &[u8] {
    memchr::memchr(separator, bytes).map_or(bytes, |at| &bytes[at + 1..])
}
