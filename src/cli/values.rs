//! The syntax of values that several flags share.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;

use crate::policy::MAX_DURATION;

pub fn duration(text: &str) -> Result<Duration, String> {
    const TOO_LONG: &str = "it is longer than the limit of 100 years";
    const SYNTAX: &str = "write a duration like 500ms, 1.5s, '2m 30s' or a number of seconds";
    let text = text.trim();
    if text.split(|character: char| !character.is_alphabetic()).any(|unit| unit == "M") {
        return Err("M would mean months; write m for minutes".into());
    }
    let duration = if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        Duration::try_from_secs_f64(text.parse().map_err(|_| SYNTAX)?).map_err(|_| TOO_LONG)?
    } else {
        humantime::parse_duration(text).map_err(|error| match error {
            humantime::DurationError::NumberOverflow => {
                "it is longer than the limit of 100 years, or finer than a nanosecond"
            }
            _ => SYNTAX,
        })?
    };
    // Zero turns many limits off, so a value that is only very small must not round to zero.
    let least = Duration::from_nanos(text.contains(|digit| matches!(digit, '1'..='9')).into());
    if duration > MAX_DURATION { Err(TOO_LONG.into()) } else { Ok(duration.max(least)) }
}

/// A duration where 0 means none.
pub fn timeout(text: &str) -> Result<Option<Duration>, String> {
    duration(text).map(|limit| (!limit.is_zero()).then_some(limit))
}

/// A duration, or `None` for `unlimited`.
pub fn duration_or_unlimited(text: &str) -> Result<Option<Duration>, String> {
    if text == "unlimited" { Ok(None) } else { duration(text).map(Some) }
}

/// `25%` as 0.25.
pub fn percentage(text: &str) -> Result<f64, String> {
    let percent = text.strip_suffix('%').and_then(|number| number.parse::<f64>().ok());
    percent
        .filter(|percent| (0.0..=100.0).contains(percent))
        .map(|percent| percent / 100.0)
        .ok_or_else(|| "write a percentage from 0% to 100%".into())
}

pub fn whole_number(text: &str) -> Result<u64, String> {
    text.parse().map_err(|_| "write a whole number, 0 or more".into())
}

pub fn boolean(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err("write true or false".into()),
    }
}

pub fn not_empty(value: &OsStr) -> Result<OsString, String> {
    if value.is_empty() { Err("it is empty; is a variable unset?".into()) } else { Ok(value.to_owned()) }
}

/// A path, with `~/` for the home directory: no shell expands a `~` in a profile or a crontab's variable.
pub fn path(value: &OsStr) -> Result<PathBuf, String> {
    let path = PathBuf::from(not_empty(value)?);
    match path.strip_prefix("~") {
        Ok(rest) => Ok(std::env::home_dir().ok_or("there is no home directory for ~ to mean")?.join(rest)),
        Err(_) => Ok(path),
    }
}

/// As `path`, for a value that must not be a URL, of which a write would make a folder such as `http:`.
pub fn local_path(value: &OsStr) -> Result<PathBuf, String> {
    // One letter is a drive of Windows.
    let is_scheme =
        |word: &str| word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+');
    if value.to_string_lossy().split_once("://").is_some_and(|(start, _)| is_scheme(start.trim_start())) {
        return Err("it is a URL, and this option takes a path on this machine".into());
    }
    path(value)
}

/// The value that goes with one of a fixed set of words.
pub fn one_of<T: Clone>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let chosen = choices.iter().find(|(word, _)| *word == text).map(|(_, value)| value.clone());
    chosen
        .ok_or_else(|| format!("choose from {}", choices.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(", ")))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn durations_are_humantime_or_seconds() {
        for (text, millis) in
            [("5", 5000), ("0.5", 500), (".25", 250), ("500ms", 500), ("1.5s", 1500), ("2m 30s", 150_000), ("0", 0)]
        {
            assert_eq!(duration(text), Ok(Duration::from_millis(millis)), "{text}");
        }
        for text in [
            "",
            "-1",
            "5M",
            "1h5M",
            "nan",
            "inf",
            "1e9",
            "1.2.3",
            "18446744073709551615days",
            "101y",
            "99999999999999999999999",
        ] {
            assert!(duration(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn any_duration_is_refused_or_bounded(text in "(18446744073709551615|1000000000|[0-9]{1,20}|[. ]|ns|ms|s|m|h|d|y|\\PC){0,6}") {
            prop_assert!(duration(&text).ok().is_none_or(|parsed| parsed <= MAX_DURATION));
        }
    }
}
