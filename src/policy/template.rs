//! Puts the item of a batch where a template has `{}`, and a field where it has `{.name}`, in a form that keeps it text.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::IgnoredAny;

use super::json_path;

pub const PLACEHOLDER: &str = "{}";
/// Braces around more than this are ordinary text.
const MAX_FIELD_BYTES: usize = 1024;
/// Everything but the unreserved characters of RFC 3986.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const RESERVED_IN_PATH: &AsciiSet = &RESERVED.remove(b'/');

/// What a placeholder names: a field by its path, such as `.id`, or else the whole item.
pub type Name<'a> = Option<&'a str>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece<'a> {
    Text(&'a [u8]),
    Placeholder(Name<'a>),
}

pub enum Value<'a> {
    Text(&'a str),
    /// The name of a file, whose slashes divide a URL's path too.
    Path(&'a str),
    /// One JSON value, as it is written.
    Json(&'a str),
}

/// What fills a template. No error quotes a value, which may be personal.
pub trait Values {
    fn value(&self, name: Name) -> Result<Value<'_>, String>;

    fn text(&self, name: Name) -> Result<Cow<'_, str>, String> {
        self.value(name)?.into_text().map_err(|why| format!("{} {why}", shown(name)))
    }
}

impl<'a> Value<'a> {
    /// A JSON string gives its contents.
    pub fn into_text(self) -> Result<Cow<'a, str>, &'static str> {
        match self {
            Self::Json("null") => Err("is null, which is not text"),
            Self::Json(json) if json.starts_with('"') => {
                serde_json::from_str(json).map(Cow::Owned).map_err(|_| "is not valid Unicode")
            }
            Self::Text(text) | Self::Path(text) | Self::Json(text) => Ok(text.into()),
        }
    }
}

/// One text for every placeholder.
impl Values for &str {
    fn value(&self, _: Name) -> Result<Value<'_>, String> {
        Ok(Value::Text(self))
    }
}

pub fn shown(name: Name) -> String {
    format!("{{{}}}", name.unwrap_or_default())
}

/// The placeholder that starts at this offset, and its length. `{{.Id}}` belongs to Go's templates, and is none.
pub fn placeholder_at(template: &[u8], at: usize) -> Option<(Name<'_>, usize)> {
    let inside = template.get(at..)?.strip_prefix(b"{")?;
    if inside.starts_with(b"}") {
        return Some((None, PLACEHOLDER.len()));
    }
    let inside = &inside[..inside.len().min(MAX_FIELD_BYTES)];
    if template[..at].ends_with(b"{") || !inside.trim_ascii_start().starts_with(b".") {
        return None;
    }
    let inside = inside.utf8_chunks().next()?.valid();
    let field = inside.trim_ascii_start();
    let is_closed = |rest: &&str| rest.trim_ascii_start().starts_with('}');
    let rest = json_path::parse(field).map(|(_, rest)| rest).filter(is_closed).or_else(|| after_column_name(field))?;
    let length = 1 + inside.len() - rest.trim_ascii_start().len() + 1;
    Some((Some(field[..field.len() - rest.len()].trim_ascii_end()), length))
}

/// The placeholders of other tools: `{name}` as in GNU parallel, and `{{name}}` as in Postman. `${name}` is a shell's,
/// and `%{name}` is that of `-w`.
pub fn lookalikes(template: &str) -> impl Iterator<Item = &str> {
    template.match_indices('{').filter_map(|(at, _)| {
        let (open, close) = if template[at..].starts_with("{{") { ("{{", "}}") } else { ("{", "}") };
        let inside = &template[at + open.len()..];
        let name = inside.strip_prefix('.').filter(|_| open == "{{").unwrap_or(inside);
        let rest = name.trim_start_matches(|letter: char| letter.is_alphanumeric() || "_-".contains(letter));
        let is_one = rest.len() < name.len() && rest.starts_with(close) && !template[..at].ends_with(['{', '$', '%']);
        is_one.then(|| &template[at..template.len() - rest.len() + close.len()])
    })
}

/// People write `{.First Name}` with no quotes. `{.a,.b}` is a shell's.
fn after_column_name(field: &str) -> Option<&str> {
    let (name, rest) = field.split_at(field.find(['{', '}', '"', '\n'])?);
    (rest.starts_with('}') && name[1..].starts_with(char::is_alphabetic) && !name.contains(",.")).then_some(rest)
}

/// The offset, name and length of the first placeholder at or after `from`.
fn next_placeholder(template: &[u8], from: usize) -> Option<(usize, Name<'_>, usize)> {
    let mut braces = memchr::memchr_iter(b'{', template.get(from..)?).map(|at| from + at);
    braces.find_map(|at| placeholder_at(template, at).map(|(name, length)| (at, name, length)))
}

pub fn pieces(template: &[u8]) -> impl Iterator<Item = Piece<'_>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let (piece, end) = match next_placeholder(template, from) {
            Some((at, name, length)) if at == from => (Piece::Placeholder(name), at + length),
            Some((at, ..)) => (Piece::Text(&template[from..at]), at),
            None if from < template.len() => (Piece::Text(&template[from..]), template.len()),
            None => return None,
        };
        from = end;
        Some(piece)
    })
}

pub fn names(template: &[u8]) -> impl Iterator<Item = Name<'_>> {
    pieces(template).filter_map(|piece| if let Piece::Placeholder(name) = piece { Some(name) } else { None })
}

/// The offset of the first placeholder.
pub fn find(template: &[u8]) -> Option<usize> {
    next_placeholder(template, 0).map(|(at, ..)| at)
}

pub fn is_template(text: &[u8]) -> bool {
    find(text).is_some()
}

/// The name, if the template is one placeholder and nothing else.
pub fn only_name(template: &[u8]) -> Option<Name<'_>> {
    placeholder_at(template, 0).filter(|(_, length)| *length == template.len()).map(|(name, _)| name)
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

/// `put` appends what stands for one placeholder.
fn fill(template: &[u8], mut put: impl FnMut(Name, &mut Vec<u8>) -> Result<(), String>) -> Result<Vec<u8>, String> {
    let mut filled = Vec::with_capacity(2 * template.len());
    for piece in pieces(template) {
        match piece {
            Piece::Text(text) => filled.extend_from_slice(text),
            Piece::Placeholder(name) => put(name, &mut filled)?,
        }
    }
    Ok(filled)
}

pub fn as_it_is(template: &[u8], values: &dyn Values) -> Result<Vec<u8>, String> {
    fill(template, |name, filled| values.text(name).map(|text| filled.extend_from_slice(text.as_bytes())))
}

pub fn percent_encoded(template: &[u8], values: &dyn Values) -> Result<Vec<u8>, String> {
    fill(template, |name, filled| values.text(name).map(|text| push_encoded(filled, &text, RESERVED)))
}

pub fn push_encoded_value(filled: &mut Vec<u8>, text: &str) {
    push_encoded(filled, text, RESERVED);
}

fn push_encoded(filled: &mut Vec<u8>, text: &str, reserved: &'static AsciiSet) {
    utf8_percent_encode(text, reserved).for_each(|part| filled.extend_from_slice(part.as_bytes()));
}

/// For a text that tells one item from the others, which empty fields would not do.
pub fn as_key(template: &str, values: &dyn Values) -> Result<String, String> {
    let filled = as_it_is(template.as_bytes(), values)?;
    let is_blank = |name| values.text(name).is_ok_and(|text| text.trim().is_empty());
    if is_template(template.as_bytes()) && names(template.as_bytes()).all(is_blank) {
        return Err("the key would be empty".into());
    }
    Ok(String::from_utf8_lossy(&filled).into_owned())
}

/// For the name of a file, or an argument that may be one. An empty field must not turn `dir/{.name}` into `dir/`.
pub fn in_path(template: &[u8], values: &dyn Values) -> Result<Vec<u8>, String> {
    if filled_segments(template, values)?.iter().any(Vec::is_empty) {
        return Err("an empty field would leave out part of the path".into());
    }
    as_it_is(template, values)
}

/// For a template that is more than one placeholder.
pub fn in_url(template: &str, values: &dyn Values) -> Result<String, String> {
    // Servers resolve the segments `.` and `..` even when the dots are percent-encoded.
    let leads_elsewhere = |segment: &[u8]| matches!(segment, b"" | b"." | b"..");
    let (mut is_suspect, mut leaves_path) = (false, false);
    let filled = fill(template.as_bytes(), |name, filled| {
        let text = values.text(name)?;
        is_suspect |= leads_elsewhere(text.as_bytes());
        let is_path = name.is_some() && matches!(values.value(name)?, Value::Path(_)) && !filled.contains(&b'?');
        leaves_path |= is_path && text.split('/').any(|segment| leads_elsewhere(segment.as_bytes()));
        push_encoded(filled, &text, if is_path { RESERVED_IN_PATH } else { RESERVED });
        Ok(())
    })?;
    if leaves_path || (is_suspect && filled_segments(template.as_bytes(), values)?.iter().any(|s| leads_elsewhere(s))) {
        return Err("the item would name another path of the server, as it is empty or has only dots".into());
    }
    Ok(String::from_utf8_lossy(&filled).into_owned())
}

/// The parts between slashes that have a placeholder, up to a URL's query.
fn filled_segments(template: &[u8], values: &dyn Values) -> Result<Vec<Vec<u8>>, String> {
    let (mut segments, mut segment, mut is_filled) = (Vec::new(), Vec::new(), false);
    'path: for piece in pieces(template) {
        match piece {
            Piece::Placeholder(name) => {
                segment.extend_from_slice(values.text(name)?.as_bytes());
                is_filled = true;
            }
            Piece::Text(text) => {
                for &byte in text {
                    match byte {
                        b'?' | b'#' => break 'path,
                        b'/' | b'\\' if std::mem::take(&mut is_filled) => segments.push(std::mem::take(&mut segment)),
                        b'/' | b'\\' => segment.clear(),
                        _ => segment.push(byte),
                    }
                }
            }
        }
    }
    segments.extend(is_filled.then_some(segment));
    Ok(segments)
}

pub fn is_json(text: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(text).is_ok()
}

/// Whether the template is JSON once it is filled.
pub fn makes_json(template: &[u8]) -> bool {
    as_it_is(template, &PLACEHOLDER).is_ok_and(|filled| is_json(&filled))
}

/// Within a string the value is escaped. Elsewhere it stands for a JSON value, so it must be exactly one.
pub fn in_json(template: &[u8], values: &dyn Values) -> Result<Vec<u8>, String> {
    let (mut seen, mut in_string, mut is_escaped) = (0, false, false);
    fill(template, |name, filled| {
        for &byte in &filled[seen..] {
            in_string ^= byte == b'"' && !is_escaped;
            is_escaped = in_string && byte == b'\\' && !is_escaped;
        }
        match values.value(name)? {
            // The value's first character would complete the escape.
            _ if is_escaped => return Err(format!("a backslash comes before {}; write two", shown(name))),
            _ if in_string => {
                let quoted = serde_json::Value::from(values.text(name)?).to_string();
                filled.extend_from_slice(&quoted.as_bytes()[1..quoted.len() - 1]);
            }
            Value::Json(json) => filled.extend_from_slice(json.as_bytes()),
            Value::Text(text) if is_json(text.as_bytes()) => filled.extend_from_slice(text.as_bytes()),
            _ if name.is_some() => return Err(format!("{0} is not JSON; write \"{0}\" for a string", shown(name))),
            _ => return Err("the item is not JSON; write \"{}\" for a string, or { } for an empty object".into()),
        }
        seen = filled.len();
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn placeholders_are_told_from_other_braces() {
        let found = |text: &'static str| names(text.as_bytes()).map(shown).collect::<String>();
        assert_eq!(found(r#"{"a":{.a},"b":"{.b[0]."}"}{}"}"#), r#"{.a}{.b[0]."}"}{}"#);
        assert_eq!(found("{ .id }/{.First Name}/{.Price (€)}"), "{.id}{.First Name}{.Price (€)}");
        assert_eq!(found("{{.Id}} {{ .Id }} {.} {..} {.a,.b} {id} { } {.a"), "");
    }

    #[test]
    fn an_empty_field_never_shortens_a_path() {
        for template in ["dir/{.a}", "{.a}/file", "{.a}", "a/{.a}{.b}/c", "http://h/users/{.a}?force=1"] {
            assert!(in_path(template.as_bytes(), &"").is_err() && in_url(template, &"").is_err(), "{template}");
        }
        assert_eq!(in_url("http://h/x{.a}?next=/{.a}", &"").unwrap(), "http://h/x?next=/");
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn any_template_keeps_its_text(template in r#"([{}. "\\/\[\]0aé]|\{\.a\}){0,10}"#) {
            let kept: Vec<u8> = pieces(template.as_bytes()).flat_map(|piece| match piece {
                Piece::Text(text) => text.to_vec(),
                Piece::Placeholder(name) => shown(name).into_bytes(),
            }).collect();
            prop_assert_eq!(String::from_utf8(kept).unwrap().replace(' ', ""), template.replace(' ', ""));
        }

        #[test]
        fn an_item_comes_back_out_of_json_unchanged(item in "[\"\\\\{},:\\x00-\\x1f aé]{0,12}") {
            let filled = in_json(br#"{"a\"": "<{}>", "b": { }, "c\\": "{."x y"}"}"#, &item.as_str()).unwrap();
            let parsed: Value = serde_json::from_slice(&filled).unwrap();
            prop_assert_eq!(parsed, json!({"a\"": format!("<{item}>"), "b": {}, "c\\": item}));
        }

        #[test]
        fn a_bare_item_adds_no_field(item in "[1\",:a}{ ]{1,9}") {
            if let Ok(filled) = in_json(br#"{"id":{}}"#, &item.as_str()) {
                let parsed: Value = serde_json::from_slice(&filled).unwrap();
                prop_assert_eq!(parsed, json!({"id": serde_json::from_str::<Value>(&item).unwrap()}));
            }
        }

        #[test]
        fn an_item_stays_one_segment_and_one_value_of_a_url(item in "[./\\\\?#&=%2e@ +é]{0,5}") {
            if let Ok(filled) = in_url("http://a.test/in/{}?q={.q}", &item.as_str()) {
                let url = url::Url::parse(&filled).unwrap();
                let segment = url.path().strip_prefix("/in/").unwrap();
                prop_assert!(!segment.is_empty());
                prop_assert_eq!(percent_encoding::percent_decode_str(segment).decode_utf8().unwrap(), item.as_str());
                prop_assert_eq!(url.query_pairs().collect::<Vec<_>>(), [("q".into(), item.as_str().into())]);
            }
        }
    }
}
