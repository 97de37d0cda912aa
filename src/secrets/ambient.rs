//! The credentials that the process was started with, in its environment and its arguments.

use std::ffi::OsString;
use std::sync::{LazyLock, OnceLock};

use url::Url;

use super::known::Values;
use super::names::{is_secret, suggests_secret};
use super::tokens::could_be_token;

static ARGUMENTS: OnceLock<Vec<OsString>> = OnceLock::new();

pub(super) static VALUES: LazyLock<Values> = LazyLock::new(|| {
    let mut values = Values::default();
    for (name, value) in std::env::vars_os() {
        let (name, text) = (name.to_string_lossy(), value.to_string_lossy());
        if suggests_secret(&name) {
            values.add(value.as_encoded_bytes(), is_secret(&name) || could_be_token(&text));
        }
        add_url(&mut values, &text);
    }
    add_arguments(&mut values, arguments());
    values
});

/// Must be called once, before anything is printed.
pub fn set_arguments(arguments: &[OsString]) {
    ARGUMENTS.get_or_init(|| arguments.to_vec());
}

pub(super) fn arguments() -> &'static [OsString] {
    ARGUMENTS.get().map_or(&[], Vec::as_slice)
}

/// Finds `--password VALUE`, `token=VALUE`, `Authorization: VALUE` and URLs, in dobara's arguments and the command's.
fn add_arguments(values: &mut Values, arguments: &[OsString]) {
    // A script's `$TOKEN` and a batch's `{}` only stand for a value.
    let is_literal = |value: &str| !value.starts_with(['-', '$', '@']) && !value.contains("{}");
    let mut follows_secret_flag = false;
    for argument in arguments.iter().map(|argument| argument.to_string_lossy()) {
        if follows_secret_flag && is_literal(&argument) {
            // The flag may be a switch, and this the next word of the command.
            values.add(argument.as_bytes(), could_be_token(&argument));
        }
        follows_secret_flag = argument.starts_with("--") && !argument.contains('=') && is_secret(&argument);
        let header = argument.split_once(": ").filter(|(name, _)| !name.contains(' ') && is_secret(name));
        if let Some((name, value)) = header.filter(|(_, value)| is_literal(value)) {
            values.add_header(name, value.as_bytes());
        }
        for word in argument.split([' ', '\n', '&']).map(|word| word.trim_matches(['"', '\''])) {
            let (name, value) = word.split_once('=').unwrap_or_default();
            let value = value.trim_start_matches(['"', '\'']);
            if is_secret(name) && is_literal(value) {
                values.add(value.as_bytes(), true);
            }
            add_url(values, word);
            add_url(values, value);
        }
    }
}

fn add_url(values: &mut Values, text: &str) {
    if let Some(url) = text.contains("://").then(|| Url::parse(text).ok()).flatten() {
        values.add_password_of(&url);
    }
}
