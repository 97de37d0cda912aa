//! Recognises credentials in queries and bodies by their field names, so that they do not reach another origin.

use http::HeaderValue;
use percent_encoding::percent_decode_str;
use url::Url;

use crate::http::address;

/// A name that ends in one of these is a credential, whatever its case and punctuation.
const SECRET_ENDINGS: &str = "accesskey accesskeyid apikey appkey assertion authkey authorization credential \
    credentials jwt passphrase passwd password privatekey pwd secret secretkey sessionid signature token";
/// These also name a credential when they are the last word of a query's field. In a body they are often plain data.
const SECRET_IN_QUERY: &str = "appid auth cookie hmac key pass session sid sig";
/// These name a page of a list, and leaving one out would fetch another page.
const PAGE_ENDINGS: &str = "continuationtoken nexttoken pagetoken paginationtoken";

pub fn is_secret_field(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(|letter: char| !letter.is_ascii_alphabetic(), "");
    let ends_in = |endings: &str| endings.split(' ').any(|ending| name.ends_with(ending));
    ends_in(SECRET_ENDINGS) && !ends_in(PAGE_ENDINGS)
}

/// The query without the fields that look like credentials.
pub fn public_query(query: &str) -> String {
    let is_public = |field: &&str| {
        let name = percent_decode_str(field.split('=').next().unwrap_or_default()).decode_utf8_lossy();
        let name = name.trim_end_matches(|letter: char| !letter.is_ascii_alphabetic());
        let word = name.rsplit(|letter: char| !letter.is_ascii_alphabetic()).next().unwrap_or_default();
        let is_secret_word = SECRET_IN_QUERY.split(' ').any(|secret| word.eq_ignore_ascii_case(secret));
        !is_secret_field(name) && !is_secret_word && !word.ends_with("Key")
    };
    query.split('&').filter(is_public).collect::<Vec<_>>().join("&")
}

/// A `Referer` without its login and its secret fields.
pub fn public_referer(referer: &HeaderValue) -> HeaderValue {
    let Ok(url) = Url::parse(&String::from_utf8_lossy(referer.as_bytes())) else { return referer.clone() };
    let mut public = address::without_login(&url);
    public.set_query(url.query().map(public_query).filter(|query| !query.is_empty()).as_deref());
    HeaderValue::try_from(public.as_str()).ok().filter(|_| public != url).unwrap_or_else(|| referer.clone())
}

/// Whether form data or JSON has a field that looks like a credential.
pub fn has_secret_field(body: &[u8]) -> bool {
    let body = String::from_utf8_lossy(body);
    let in_form = body.split('&').filter_map(|field| Some(field.split_once('=')?.0));
    let in_json =
        body.split(':').rev().skip(1).filter_map(|before| before.trim_end().strip_suffix('"')?.rsplit('"').next());
    in_form.chain(in_json).any(|name| is_secret_field(&percent_decode_str(name).decode_utf8_lossy()))
}
