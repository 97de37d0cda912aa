//! Whether a redirect is followed, and what changes in the request.

use http::Method;
use http::header::HeaderValue;
use url::Url;

use super::exchange::Exchange;
use crate::http::address;
use crate::http::fault::{Fault, FetchResult};
use crate::http::request::upload::Upload;
use crate::http::request::{Redirects, Request, origin_of};

/// The URL of a redirect's `Location`, if the rules allow a request to it after `made` redirects.
pub fn next_url(rules: Redirects, made: u64, location: Result<Url, url::ParseError>) -> FetchResult<Url> {
    if made >= rules.max {
        return Err(Fault::TooManyRedirects.error(format!("--max-redirs is {}", rules.max)));
    }
    let next = location.ok().filter(address::is_web);
    let next = next.ok_or_else(|| Fault::BadRedirect.error("its Location is not an http or https URL"))?;
    if !rules.schemes.allow(&next) {
        let why = format!("a redirect leads to {}, which --proto or --proto-redir rules out", next.scheme());
        return Err(Fault::DeniedScheme.error(why));
    }
    Ok(next)
}

pub fn becomes_get(status: u16, method: &Method) -> bool {
    match status {
        301 | 302 => method == Method::POST,
        303 => method != Method::HEAD,
        _ => false,
    }
}

pub async fn check_body_may_follow(
    request: &Request,
    upload: &Upload,
    exchange: &Exchange,
    next: &Url,
) -> FetchResult<()> {
    let to = address::host_and_port(next);
    if address::is_downgrade(&exchange.url, next) {
        return Err(Fault::DeniedScheme.error(format!("a redirect would send the body to {to} without TLS")));
    }
    let is_meant = request.trusts(next, &exchange.start) || request.stays_with(&exchange.start, next);
    if !is_meant && upload.has_credential().await? {
        let why = format!("a redirect would send a credential in the body to {to}; --location-trusted allows that");
        return Err(Fault::DeniedRedirect.error(why));
    }
    Ok(())
}

pub fn referer(request: &Request, from: &Url, next: &Url) -> Option<HeaderValue> {
    let whole = HeaderValue::try_from(from.as_str()).ok()?;
    if request.stays_with(from, next) { Some(whole) } else { origin_of(&whole) }
}
