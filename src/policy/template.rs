//! Puts an item of a batch where a template has `{}`, in a form that keeps it text.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::IgnoredAny;

pub const PLACEHOLDER: &str = "{}";

/// Everything but the unreserved characters of RFC 3986.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The offset of the first placeholder.
pub fn find(template: &[u8]) -> Option<usize> {
    template.windows(2).position(|pair| pair == PLACEHOLDER.as_bytes())
}

pub fn is_template(text: &[u8]) -> bool {
    find(text).is_some()
}

/// Replaces each `marker`. What is put in is not searched again.
pub fn replace(mut template: &[u8], marker: &str, with: &[u8]) -> Vec<u8> {
    let mut filled = Vec::with_capacity(template.len() + with.len());
    while let Some(at) = template.windows(marker.len()).position(|window| window == marker.as_bytes()) {
        filled.extend_from_slice(&template[..at]);
        filled.extend_from_slice(with);
        template = &template[at + marker.len()..];
    }
    filled.extend_from_slice(template);
    filled
}

pub fn as_it_is(template: &[u8], item: &str) -> Vec<u8> {
    replace(template, PLACEHOLDER, item.as_bytes())
}

pub fn percent_encoded(template: &[u8], item: &str) -> Vec<u8> {
    as_it_is(template, &utf8_percent_encode(item, RESERVED).to_string())
}

/// For a template that is more than the placeholder.
pub fn in_url(template: &str, item: &str) -> Result<String, String> {
    // Servers resolve these segments even when the dots are percent-encoded.
    if matches!(item, "." | "..") {
        let path = template.split(['?', '#']).next().unwrap_or_default();
        let mut segments = path.split('/').filter(|segment| segment.contains(PLACEHOLDER));
        if segments.any(|segment| matches!(segment.replace(PLACEHOLDER, item).as_str(), "." | "..")) {
            return Err("the item would name another path of the server".into());
        }
    }
    Ok(String::from_utf8_lossy(&percent_encoded(template.as_bytes(), item)).into_owned())
}

pub fn is_json(text: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(text).is_ok()
}

/// Within a string the item is escaped. Elsewhere it stands for a value, so it must be exactly one.
pub fn in_json(mut template: &[u8], item: &str) -> Result<Vec<u8>, String> {
    let quoted = serde_json::Value::from(item).to_string();
    let (mut filled, mut in_string) = (Vec::with_capacity(template.len() + quoted.len()), false);
    loop {
        let (piece, rest): (&[u8], _) = match template {
            [] => return Ok(filled),
            [b'{', b'}', rest @ ..] if in_string => (&quoted.as_bytes()[1..quoted.len() - 1], rest),
            [b'{', b'}', rest @ ..] if is_json(item.as_bytes()) => (item.as_bytes(), rest),
            [b'{', b'}', ..] => {
                return Err("the item is not JSON; write \"{}\" for a string, or { } for an empty object".into());
            }
            [b'\\', _, ..] if in_string => template.split_at(2),
            [byte, ..] => {
                in_string ^= *byte == b'"';
                template.split_at(1)
            }
        };
        filled.extend_from_slice(piece);
        template = rest;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn an_item_comes_back_out_of_json_unchanged(item in "[\"\\\\{},:\\x00-\\x1f aé]{0,12}") {
            let filled = in_json(br#"{"a\"": "<{}>", "b": { }}"#, &item).unwrap();
            let parsed: Value = serde_json::from_slice(&filled).unwrap();
            prop_assert_eq!(parsed, json!({"a\"": format!("<{item}>"), "b": {}}));
        }

        #[test]
        fn a_bare_item_adds_no_field(item in "[1\",:a}{ ]{1,9}") {
            if let Ok(filled) = in_json(br#"{"id":{}}"#, &item) {
                let parsed: Value = serde_json::from_slice(&filled).unwrap();
                prop_assert_eq!(parsed, json!({"id": serde_json::from_str::<Value>(&item).unwrap()}));
            }
        }

        #[test]
        fn an_item_stays_one_segment_and_one_value_of_a_url(item in "[./\\\\?#&=%2e@ +é]{1,5}") {
            if let Ok(filled) = in_url("http://a.test/in/{}?q={}", &item) {
                let url = url::Url::parse(&filled).unwrap();
                let segment = url.path().strip_prefix("/in/").unwrap();
                prop_assert_eq!(percent_encoding::percent_decode_str(segment).decode_utf8().unwrap(), item.as_str());
                prop_assert_eq!(url.query_pairs().collect::<Vec<_>>(), [("q".into(), item.as_str().into())]);
            }
        }
    }
}
