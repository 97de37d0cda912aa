//! Small pieces of wording that messages, tables and charts share.

use std::time::Duration;

/// A duration rounded for people: `250ms`, `1.5s`, `2m 5s`.
pub fn brief(duration: Duration) -> String {
    let millis = duration.as_millis();
    match millis {
        0 => "0s".into(),
        1..1000 => format!("{millis}ms"),
        1000..60_000 => format!("{}s", (millis as f64 / 100.0).round() / 10.0),
        _ => humantime::format_duration(Duration::from_secs(duration.as_secs())).to_string(),
    }
}

/// `1 attempt`, `2 attempts`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Text from outside, as one line that neither a terminal nor a CI runner obeys.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    push_inert_line(&mut safe, text, |_| false);
    safe
}

/// As `printable`, for a whole document. Line ends and tabs are kept, and bytes that are not UTF-8 are escaped.
pub fn printable_document(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    let mut safe = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let content = line.strip_suffix("\r\n").or_else(|| line.strip_suffix('\n')).unwrap_or(line);
        push_inert_line(&mut safe, content, |control| control == '\t');
        safe.push_str(&line[content.len()..]);
    }
    safe
}

/// Escapes control characters, which terminals and GitLab's section markers need, and puts a backslash into the other
/// runners' commands: `::name::` at the start of a line, and `##[`, `##vso[` or `##teamcity[` anywhere in it.
fn push_inert_line(safe: &mut String, line: &str, keeps: impl Fn(char) -> bool) {
    // GitHub's runner skips blank characters before a command.
    let start = line.find(|character: char| character.is_ascii_graphic()).unwrap_or(0);
    let starts_command = line[start..].strip_prefix("::").is_some_and(|rest| rest.contains("::"));
    for (at, character) in line.char_indices() {
        let opens_command = character == '['
            && line[..at].trim_end_matches(|letter: char| letter.is_ascii_alphabetic()).ends_with("##");
        if opens_command || (starts_command && at == start + 1) {
            safe.push('\\');
        }
        if character.is_control() && !keeps(character) {
            safe.extend(character.escape_default())
        } else {
            safe.push(character)
        }
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}
