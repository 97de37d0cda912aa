//! Flags that become headers: the user's own, credentials and cookies.

use std::ffi::OsString;
use std::rc::Rc;

use anyhow::{Context, Result, anyhow, bail};
use http::header::{
    ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, COOKIE, HOST, HeaderName, HeaderValue, RANGE,
    REFERER, TRANSFER_ENCODING, USER_AGENT,
};
use rand::RngExt;

use super::{RequestFiles, body, cookies, output, path, secret_bytes, split_once};
use crate::cli::batch::SettingsTemplate;
use crate::cli::flag::{AnyFlag, Flag, Group};
use crate::cli::item::Item;
use crate::cli::scripts;
use crate::cli::settings::Settings;
use crate::cli::values::not_empty;
use crate::http::download::decode;
use crate::http::request::bearer::BearerCommand;
use crate::http::request::header_files::{HeaderFiles, HeaderLine, TypedHeaders, line};
use crate::http::request::netrc::Netrc;
use crate::http::request::{Request, basic};
use crate::platform::paths::path_from_bytes;
use crate::policy::http::IDEMPOTENCY_KEY as KEY_HEADER;
use crate::policy::template;

pub const HEADER: Flag<Vec<u8>> =
    secret_bytes("header", "LINE", "Add a header as 'Name: value', remove one as 'Name:', or read them from @FILE")
        .short('H')
        .names_file(|line| line.strip_prefix(b"@").map(path_from_bytes))
        .per_item(line_with_item)
        .repeatable()
        .details(
            "A file is read again for each attempt, except for the headers that identify the request, such as \
     Idempotency-Key, Host and Range. If it has become missing or invalid, dobara warns and sends what it read \
     last. Host can be replaced, which implies HTTP/1.1, but not removed. Removing Content-Length makes a body \
     chunked. Names lose their case. There may be 1,000 headers.",
        );
const AGENT: Flag<Vec<u8>> = secret_bytes("user-agent", "TEXT", "The User-Agent header").short('A');
const FROM_PAGE: Flag<Vec<u8>> =
    secret_bytes("referer", "URL", "The Referer header; add ';auto' to set it on each redirect").short('e');
pub const BYTE_RANGE: Flag<String> =
    Flag::new("range", "RANGE", range, "Ask for these bytes only, such as 0-499").short('r').curl_style();
pub const USER: Flag<Vec<u8>> =
    secret_bytes("user", "USER:PASSWORD", "Basic authentication; a missing password is asked for").short('u');
pub const BEARER: Flag<Vec<u8>> = secret_bytes("oauth2-bearer", "TOKEN", "Bearer authentication");
pub const BEARER_COMMAND: Flag<OsString> = Flag::script(
    "bearer-command",
    "Run SCRIPT for the bearer token, and again when the server answers 401",
)
.secret()
.details(
    "The script must print only the token. If it fails, dobara retries, and in the end exits 94. If the new token \
     is refused too, the attempt fails with the 401, and a batch asks for no other for 10 seconds. The token goes \
     only to the URL's origin.",
);
const NETRC: Flag<bool> = Flag::switch("netrc", "Take each host's login from ~/.netrc");
const NETRC_OPTIONAL: Flag<bool> = Flag::switch("netrc-optional", "As --netrc, if the file exists");
const NETRC_FILE: Flag<std::path::PathBuf> = path("netrc-file", "FILE", "As --netrc, from FILE");
pub const IDEMPOTENCY_KEY: Flag<String> = Flag::new(
    "idempotency-key",
    "KEY",
    |key| not_empty(key.as_ref()).map(|_| key.into()),
    "Send this Idempotency-Key header with every attempt, and repeat a POST, which is safe only if the server \
     honours such keys; 'auto' makes a random key",
)
.choices(&["auto"])
.per_item(|key: &String, item| template::as_key(key, item.values))
.secret();

pub const GROUP: Group = Group {
    heading: "Headers and credentials",
    flags: &[
        &HEADER,
        &AGENT,
        &FROM_PAGE,
        &cookies::COOKIE,
        &cookies::COOKIE_JAR,
        &BYTE_RANGE,
        &USER,
        &BEARER,
        &BEARER_COMMAND,
        &NETRC,
        &NETRC_OPTIONAL,
        &NETRC_FILE,
    ],
};

pub const TWO_KEYS: &str = "contradicts the Idempotency-Key header; leave one out";

pub fn has_key_header(settings: &Settings) -> bool {
    settings.all(&HEADER).iter().any(|text| matches!(line(text), Ok(Some((name, _))) if name == KEY_HEADER))
}

pub fn resolve(settings: &Settings, typed: TypedHeaders, request: &mut Request, files: &RequestFiles) -> Result<()> {
    let implied = implied_lines(settings, request)?;
    for (name, value) in implied {
        match value {
            Some(value) => request.headers.insert(name, value),
            None => request.headers.remove(name),
        };
    }
    request.header_files = HeaderFiles::new(&typed, &request.headers);
    let typed: Vec<HeaderLine> = typed.lines().cloned().collect();
    for (name, value) in &typed {
        request.headers.remove(name);
        if *name == KEY_HEADER {
            settings.refuse_if_typed(&IDEMPOTENCY_KEY, TWO_KEYS)?;
            request.has_random_key = false;
        }
        if let Some(upload) = request.upload.as_mut().filter(|_| name == CONTENT_TYPE) {
            upload.content_type = with_boundary(value.as_ref(), upload.content_type.as_ref());
        }
    }
    for (name, value) in typed {
        match value {
            Some(value) => drop(request.headers.try_append(name, value).context("too many headers")?),
            None if name == HOST => bail!("the Host header can be replaced but not removed"),
            None => request.removed.push(name),
        }
    }
    request.removed.retain(|name| !request.headers.contains_key(name));
    choose_framing(request)?;
    if request.upload.is_none() && request.headers.get(CONTENT_LENGTH).is_some_and(|length| length != "0") {
        bail!("there is a Content-Length header but no body; leave the header out");
    }
    request.jar = cookies::jar(settings, files)?;
    request.netrc = netrc(settings, files)?;
    Ok(())
}

fn choose_framing(request: &mut Request) -> Result<()> {
    if let Some(upload) = &mut request.upload {
        upload.chunked = match [CONTENT_LENGTH, TRANSFER_ENCODING].map(|name| request.removed.contains(&name)) {
            [true, true] => bail!("a body needs Content-Length or Transfer-Encoding; remove one of them at most"),
            [no_length, no_chunks] => no_length || (upload.chunked && !no_chunks),
        };
    }
    Ok(())
}

/// Whether every item of a batch would send one key, so that the server would act for the first alone.
pub fn has_fixed_key(settings: &Settings) -> bool {
    let is_key = |text: &&Vec<u8>| matches!(line(text), Ok(Some((name, Some(_)))) if name == KEY_HEADER);
    let keys = settings.get(&IDEMPOTENCY_KEY).filter(|key| key != "auto").map(String::into_bytes);
    settings.all(&HEADER).iter().filter(is_key).chain(&keys).any(|key| !template::is_template(key))
}

#[expect(clippy::ptr_arg, reason = "the flag's value is a `Vec`")]
fn line_with_item(text: &Vec<u8>, item: Item) -> Result<Vec<u8>, String> {
    match (template::find(text), split_once(text, b':')) {
        (None, _) => Ok(text.clone()),
        (Some(at), Some((name, value))) if at > name.len() && !text.starts_with(b"@") => {
            if name.trim_ascii().eq_ignore_ascii_case(KEY_HEADER.as_str().as_bytes()) {
                template::as_key(&String::from_utf8_lossy(value), item.values)?;
            }
            // `Name:` would remove the header, and `Name;` sends it empty.
            let value = template::as_it_is(value, item.values)?;
            Ok(if value.trim_ascii().is_empty() { [name, b";"].concat() } else { [name, b":", &value].concat() })
        }
        _ => Err("{} can be only in a header's value".into()),
    }
}

/// Completes a copy of a batch's sample request, which has been given the item's own body.
pub fn for_item(template: &SettingsTemplate, settings: &Settings, request: &mut Request) -> Result<()> {
    if template.has_placeholder(&HEADER) {
        let mut replaced: Vec<HeaderName> = Vec::new();
        for (index, text) in settings.all(&HEADER).iter().enumerate().filter(|(_, text)| !text.starts_with(b"@")) {
            let Some(own) = line(text).map_err(|why| anyhow!("invalid value for --header: {why}"))? else { continue };
            request.header_files.iter_mut().for_each(|files| files.replace_line(index, &own));
            let (name, Some(value)) = own else { continue };
            if !replaced.contains(&name) {
                request.headers.remove(&name);
                replaced.push(name.clone());
            }
            request.headers.try_append(name, value).context("too many headers")?;
        }
    }
    if let Some(key) = settings.get(&IDEMPOTENCY_KEY).filter(|_| template.has_placeholder(&IDEMPOTENCY_KEY)) {
        let key = HeaderValue::from_bytes(key.as_bytes()).context("invalid value for --idempotency-key")?;
        request.headers.insert(KEY_HEADER, key);
    }
    let is_typed = request.headers.contains_key(CONTENT_TYPE) || request.removed.contains(&CONTENT_TYPE);
    if let Some(upload) = request.upload.as_mut().filter(|_| is_typed) {
        upload.content_type = with_boundary(request.headers.get(CONTENT_TYPE), upload.content_type.as_ref());
    }
    choose_framing(request)
}

pub fn typed_lines(settings: &Settings, files: &RequestFiles) -> Result<TypedHeaders> {
    let mut typed = TypedHeaders::default();
    for value in settings.all(&HEADER) {
        match value.strip_prefix(b"@").map(path_from_bytes) {
            Some(file) => typed.add_file(file, &files.text(file)?)?,
            None => typed.add_line(line(&value).map_err(|why| anyhow!("invalid value for --header: {why}"))?)?,
        }
    }
    Ok(typed)
}

/// The headers that other flags ask for. `-H` overrides these headers.
fn implied_lines(settings: &Settings, request: &mut Request) -> Result<Vec<HeaderLine>> {
    let mut lines: Vec<HeaderLine> = Vec::new();
    let mut add = |name: HeaderName, flag: &dyn AnyFlag, bytes: &[u8]| -> Result<()> {
        let value = HeaderValue::from_bytes(bytes).map_err(|_| {
            anyhow!("invalid value for --{}: it has a line break or another control character", flag.spec().long)
        })?;
        lines.push((name, Some(value).filter(|value| !value.is_empty())));
        Ok(())
    };
    if let Some(agent) = settings.get(&AGENT) {
        add(USER_AGENT, &AGENT, &agent)?;
    }
    if let Some(page) = settings.get(&FROM_PAGE) {
        add(REFERER, &FROM_PAGE, page.strip_suffix(b";auto").unwrap_or(&page))?;
        request.redirects.iter_mut().for_each(|redirects| redirects.sets_referer = page.ends_with(b";auto"));
    }
    if let Some(range) = settings.get(&BYTE_RANGE).or(output::skipped_bytes(settings).map(|from| format!("{from}-"))) {
        add(RANGE, &BYTE_RANGE, format!("bytes={range}").as_bytes())?;
    }
    if settings.is_on(&output::COMPRESSED) {
        add(ACCEPT_ENCODING, &output::COMPRESSED, decode::ACCEPTED.as_bytes())?;
    }
    if settings.has(&body::JSON) {
        add(CONTENT_TYPE, &body::JSON, b"application/json")?;
        add(ACCEPT, &body::JSON, b"application/json")?;
    }
    if let Some(token) = settings.get(&BEARER) {
        add(AUTHORIZATION, &BEARER, &[b"Bearer ", &token[..]].concat())?;
    }
    if let Some(user) = settings.get(&USER).filter(|user| user.contains(&b':')) {
        add(AUTHORIZATION, &USER, basic(&user).as_bytes())?;
    }
    if let Some(key) = settings.get(&IDEMPOTENCY_KEY) {
        request.has_random_key = key == "auto";
        add(KEY_HEADER, &IDEMPOTENCY_KEY, if key == "auto" { new_uuid()? } else { key }.as_bytes())?;
    }
    add(COOKIE, &cookies::COOKIE, &cookies::typed(settings))?;
    Ok(lines)
}

/// A form needs its boundary whatever type the user gives the form. Any other default type is replaced.
fn with_boundary(typed: Option<&HeaderValue>, own: Option<&HeaderValue>) -> Option<HeaderValue> {
    let (_, boundary) = split_once(own?.as_bytes(), b';')?;
    HeaderValue::from_bytes(&[typed?.as_bytes(), b";", boundary].concat()).ok()
}

/// Completes a `--user` that has no password. Call this function last, so that no password is typed in vain.
pub fn ask_for_password(settings: &Settings, request: &mut Request) -> Result<()> {
    let is_settled = request.headers.contains_key(AUTHORIZATION) || request.removed.contains(&AUTHORIZATION);
    let Some(user) = settings.get(&USER).filter(|_| !is_settled) else { return Ok(()) };
    let password = rpassword::prompt_password("dobara: password for --user: ")
        .context("--user has no password, and there is no terminal to ask on; write USER:PASSWORD")?;
    let login = basic(&[&user[..], b":", password.as_bytes()].concat());
    request.headers.insert(AUTHORIZATION, HeaderValue::from_bytes(login.as_bytes())?);
    Ok(())
}

/// Call this function once for a process, and give each request a clone, so that the requests share the token.
pub fn bearer_command(settings: &Settings, request: &Request) -> Result<Option<Rc<BearerCommand>>> {
    let Some(script) = settings.get(&BEARER_COMMAND) else { return Ok(None) };
    if request.headers.contains_key(AUTHORIZATION) || request.removed.contains(&AUTHORIZATION) {
        settings.refuse_if_typed(&BEARER_COMMAND, "contradicts the Authorization header; leave one out")?;
        return Ok(None);
    }
    Ok(Some(Rc::new(BearerCommand::new(script, scripts::launcher(settings)?))))
}

fn netrc(settings: &Settings, files: &RequestFiles) -> Result<Netrc> {
    let (given, optional) = (settings.get(&NETRC_FILE), settings.is_on(&NETRC_OPTIONAL));
    if given.is_none() && !optional && !settings.is_on(&NETRC) {
        return Ok(Netrc::default());
    }
    let file = given.or_else(|| std::env::var_os("NETRC").map(Into::into));
    let file = file.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".netrc"));
    Ok(if optional && !file.exists() { Netrc::default() } else { Netrc::parse(&files.text(&file)?) })
}

/// A version 4 UUID. `--seed` does not apply, or two seeded runs would send the same key.
pub fn new_uuid() -> Result<String> {
    Ok(uuid::Builder::from_random_bytes(crate::platform::random_generator()?.random()).into_uuid().to_string())
}

fn range(text: &str) -> Result<String, String> {
    let is_valid =
        text.bytes().any(|byte| byte.is_ascii_digit()) && text.bytes().all(|byte| b"0123456789-, ".contains(&byte));
    match text {
        _ if !is_valid => Err("write bytes like 0-499, 500- or -500".into()),
        _ if text.contains('-') => Ok(text.into()),
        _ => Ok(format!("{text}-")),
    }
}
