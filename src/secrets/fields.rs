//! Recognises credentials in queries and bodies by their field names, so that they do not reach another origin.

use percent_encoding::percent_decode_str;

use super::names::{is_secret, is_secret_in_query};

/// The query without the fields that look like credentials.
pub fn public_query(query: &str) -> String {
    let is_public = |field: &&str| {
        !is_secret_in_query(&percent_decode_str(field.split('=').next().unwrap_or_default()).decode_utf8_lossy())
    };
    query.split('&').filter(is_public).collect::<Vec<_>>().join("&")
}

/// Whether form data or JSON has a field that looks like a credential.
pub fn has_secret_field(body: &[u8]) -> bool {
    let body = String::from_utf8_lossy(body);
    let in_form = body.split('&').filter_map(|field| Some(field.split_once('=')?.0));
    let in_json =
        body.split(':').rev().skip(1).filter_map(|before| before.trim_end().strip_suffix('"')?.rsplit('"').next());
    in_form.chain(in_json).any(|name| is_secret(&percent_decode_str(name).decode_utf8_lossy()))
}
