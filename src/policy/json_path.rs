//! Paths such as `.items[0].state`, which `json:` conditions and the fields of a batch's records share.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Key(String),
    Index(usize),
}

/// The path that the text begins with, and the rest.
pub fn parse(text: &str) -> Option<(Vec<Step>, &str)> {
    let after_root = text.strip_prefix('.')?;
    if after_root.trim_start().starts_with(['=', '!']) {
        return Some((Vec::new(), after_root));
    }
    let (mut steps, mut rest) = (Vec::new(), text);
    loop {
        let (step, after) = if let Some(inside) = rest.strip_prefix(".[").or(rest.strip_prefix('[')) {
            let (step, after) = quoted_key(inside).or_else(|| index(inside))?;
            (step, after.strip_prefix(']')?)
        } else if let Some(key) = rest.strip_prefix('.') {
            quoted_key(key).or_else(|| bare_key(key))?
        } else {
            return Some((steps, rest));
        };
        steps.push(step);
        rest = after;
    }
}

fn quoted_key(text: &str) -> Option<(Step, &str)> {
    text.strip_prefix('"')?;
    let mut strings = serde_json::Deserializer::from_str(text).into_iter();
    let key = strings.next()?.ok()?;
    Some((Step::Key(key), &text[strings.byte_offset()..]))
}

fn bare_key(text: &str) -> Option<(Step, &str)> {
    let rest = text.trim_start_matches(|letter: char| letter.is_alphanumeric() || "_-$@".contains(letter));
    (rest.len() < text.len()).then(|| (Step::Key(text[..text.len() - rest.len()].into()), rest))
}

fn index(text: &str) -> Option<(Step, &str)> {
    let (digits, rest) = text.split_at(text.find(']')?);
    Some((Step::Index(digits.parse().ok()?), rest))
}

/// The value at the end of the path, as it is written, so that a number keeps every digit.
pub fn find<'a>(document: &'a str, steps: &[Step]) -> Option<&'a str> {
    steps.iter().try_fold(document, |value, step| match step {
        Step::Key(key) => members(value)?.remove(key).map(RawValue::get),
        Step::Index(index) => serde_json::from_str::<Vec<&RawValue>>(value).ok()?.get(*index).map(|found| found.get()),
    })
}

/// `None` unless the value is an object.
pub fn members(value: &str) -> Option<BTreeMap<String, &RawValue>> {
    serde_json::from_str(value).ok()
}
