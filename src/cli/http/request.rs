//! Flags for the method and for redirects, and the request that all the flags make together.

use std::rc::Rc;

use anyhow::{Result, bail};
use http::Method;
use http::header::CONTENT_TYPE;
use url::Url;

use super::urls::{self, GLOBOFF, MIRROR_TRUSTED, URL};
use super::{RequestFiles, body, headers, updates};
use crate::cli::batch::SettingsTemplate;
use crate::cli::flag::{Flag, Group};
use crate::cli::settings::Settings;
use crate::http::request::schemes::Schemes;
use crate::http::request::{Redirects, Request};

const METHOD: Flag<Method> = Flag::new(
    "request",
    "METHOD",
    |text| text.parse().map_err(|_| "write one word, such as PUT".into()),
    "The method [default: GET; POST with -d, --json or -F; PUT with -T]",
)
.choices(&["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"])
.short('X')
.curl_style();
pub const HEAD: Flag<bool> = Flag::switch("head", "Send HEAD, and show the reply's headers").short('I');
pub const LOCATION: Flag<bool> = Flag::switch("location", "Follow redirects").short('L');
pub const LOCATION_TRUSTED: Flag<bool> =
    Flag::switch("location-trusted", "Follow redirects, and send credentials wherever they lead");
pub const MAX_REDIRS: Flag<u64> = Flag::new(
    "max-redirs",
    "N",
    |text| if text == "-1" { Ok(u64::MAX) } else { crate::cli::values::whole_number(text) },
    "Follow at most N redirects, or any number for -1",
)
.curl_style()
.default("50");
const PROTO: Flag<Schemes> =
    Flag::new("proto", "LIST", Schemes::parse, "The protocols to allow, redirects included, such as =https")
        .curl_style();
pub const PROTO_REDIR: Flag<Schemes> =
    Flag::new("proto-redir", "LIST", Schemes::parse, "The protocols that a redirect may lead to").curl_style();

pub const RETRY_UNSAFE: Flag<bool> =
    Flag::switch("retry-unsafe", "Repeat a POST or PATCH even if the server may have acted on it");

pub const GROUP: Group = Group {
    heading: "Request",
    flags: &[&URL, &METHOD, &HEAD, &GLOBOFF, &LOCATION, &LOCATION_TRUSTED, &MAX_REDIRS, &PROTO, &PROTO_REDIR],
};

pub fn method(settings: &Settings) -> Method {
    let implied = settings.is_on(&HEAD).then_some(Method::HEAD).or_else(|| body::implied_method(settings));
    settings.get(&METHOD).or(implied).unwrap_or(Method::GET)
}

pub fn check_head(settings: &Settings) -> Result<()> {
    if settings.is_on(&HEAD) && body::implied_method(settings).is_some() {
        bail!("--head sends no body; leave the body out, or add -G to put the data in the URL");
    }
    Ok(())
}

/// Reads the files that the flags name, so call this function after the checks that need none.
pub fn resolve(settings: &Settings, mut urls: Vec<Url>, files: &RequestFiles) -> Result<Request> {
    let typed = headers::typed_lines(settings, files)?;
    let typed_type = typed.lines().find(|(name, _)| name == CONTENT_TYPE).and_then(|(_, value)| value.as_ref());
    let mut request = Request {
        method: method(settings),
        upload: body::resolve(settings, &mut urls, typed_type, files)?,
        redirects: redirects(settings)?,
        trusts_mirrors: settings.is_on(&MIRROR_TRUSTED),
        has_secret_url: urls::is_secret(settings),
        retry_unsafe: settings.is_on(&RETRY_UNSAFE),
        ..Request::get(urls.remove(0))
    };
    request.mirrors = urls;
    headers::resolve(settings, typed, &mut request, files)?;
    request.precondition = updates::precondition(settings, &request, files)?;
    Ok(request)
}

/// The request of one item of a batch. `settings` are filled with that item, and `sample` with a made-up item.
pub fn for_item(
    sample: &Request,
    template: &SettingsTemplate,
    settings: &Settings,
    mut urls: Vec<Url>,
) -> Result<Request> {
    check_schemes(settings, &urls)?;
    let upload = body::resolve(settings, &mut urls, sample.headers.get(CONTENT_TYPE), &RequestFiles::new(false))?;
    let mut request =
        Request { url: urls.remove(0), mirrors: urls, upload, credentials: Rc::default(), ..sample.clone() };
    headers::for_item(template, settings, &mut request)?;
    if template.has_placeholder(&updates::TIME_COND) || template.has_placeholder(&updates::ETAG_COMPARE) {
        request.precondition = updates::precondition(settings, &request, &RequestFiles::new(false))?;
    }
    Ok(request)
}

pub fn check_schemes(settings: &Settings, urls: &[Url]) -> Result<()> {
    match urls.iter().find(|url| !schemes(settings, &PROTO).allow(url)) {
        Some(url) => bail!("--proto does not allow {}, which the URL or a mirror uses", url.scheme()),
        None => Ok(()),
    }
}

fn redirects(settings: &Settings) -> Result<Option<Redirects>> {
    let trusted = settings.is_on(&LOCATION_TRUSTED);
    if !trusted && !settings.is_on(&LOCATION) {
        return Ok(None);
    }
    let schemes = schemes(settings, &PROTO).and(schemes(settings, &PROTO_REDIR));
    Ok(Some(Redirects { max: settings.value(&MAX_REDIRS)?, trusted, sets_referer: false, schemes }))
}

fn schemes(settings: &Settings, flag: &Flag<Schemes>) -> Schemes {
    settings.get(flag).unwrap_or(Schemes::ALL)
}
