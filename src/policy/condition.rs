//! The one syntax behind `--success-on`, `--fail-on`, `--until`, `--retry-on` and `--stop-on`.

#[cfg(any(test, feature = "fuzzing"))]
pub mod properties;

use std::ops::RangeInclusive;

use regex::bytes::{Regex, RegexBuilder};

use super::fault::Fault;
use super::json_condition::JsonCondition;
use super::outcome::{MAX_EXIT_CODE, Outcome, OutcomeKind};
use super::signal::{ParseSignal, Signal};

/// As long as one argument can be on Linux.
const MAX_BYTES: usize = 128 << 10;
/// A class such as `\w` takes kilobytes before the regex's own size limit is looked at.
const MAX_CLASSES: usize = 5000;
/// The regex crate does not tell a regex's size, so it is compiled under each limit in turn. The last is its default.
const SIZE_LIMITS: [usize; 3] = [8 << 10, 256 << 10, 10 << 20];

/// The kind of target decides which conditions make sense, and what is retried by default.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum TargetKind {
    #[default]
    Command,
    Http,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Codes(RangeInclusive<u32>),
    Timeout,
    Signal(Option<Signal>),
    Network,
    /// Only `--retry-connrefused` adds this condition, which has no syntax.
    CannotConnect,
    Transient,
    /// As `Transient`, and `Conditions::judge` also allows one retry of an unknown failure.
    Auto,
    Any,
    /// The pattern at this index of `Conditions::patterns` matched.
    Text(usize),
}

/// The text that a pattern is matched against.
#[derive(Clone, Debug, PartialEq)]
pub enum TextSource {
    Stdout,
    Stderr,
    Output,
    Body,
    /// A reply header, by its name in lower case.
    Header(String),
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub place: TextSource,
    pub kind: PatternKind,
}

#[derive(Clone, Debug)]
pub enum PatternKind {
    /// `^` and `$` match at the ends of each line.
    Regex(Regex),
    /// The document is stdout, until `Conditions::register` points the condition at the body of a request.
    Json(JsonCondition),
}

/// One argument of a condition flag: a comma list that may end in a pattern.
#[derive(Clone, Debug, Default)]
pub struct ConditionList {
    pub conditions: Vec<Condition>,
    pub pattern: Option<Pattern>,
    /// A rough estimate of the bytes that it takes.
    pub memory: usize,
}

impl Condition {
    pub fn holds(&self, outcome: &Outcome) -> bool {
        match self {
            Self::Codes(codes) => outcome.kind.code().is_some_and(|code| codes.contains(&code)),
            Self::Timeout => matches!(outcome.kind, OutcomeKind::Timeout(_)),
            Self::Signal(wanted) => {
                matches!(outcome.kind, OutcomeKind::Signal(got) if wanted.is_none_or(|wanted| wanted == got))
            }
            Self::Network => matches!(outcome.kind, OutcomeKind::Network(_)),
            Self::CannotConnect => outcome.kind == OutcomeKind::Network(Fault::Connect),
            Self::Transient | Self::Auto => outcome.transient.is_some(),
            Self::Any => true,
            Self::Text(index) => outcome.matched.get(*index) == Some(&true),
        }
    }

    /// Why this can never hold for this kind of target, if so.
    pub fn why_inapplicable(&self, target_kind: TargetKind) -> Option<&'static str> {
        match (self, target_kind) {
            (Self::Codes(codes), TargetKind::Command) if !(0..=MAX_EXIT_CODE).contains(codes.end()) => {
                Some("exit codes go from 0 to 255; HTTP statuses are for `dobara http`")
            }
            (Self::Codes(codes), TargetKind::Http) if *codes.start() < 100 || *codes.end() > 999 => {
                Some("HTTP statuses go from 100 to 999; for a request that got no reply, use `network` or `timeout`")
            }
            (Self::Network, TargetKind::Command) => {
                Some("`network` is for `dobara http`; for a command, use `transient`")
            }
            (Self::Signal(_), TargetKind::Http) => Some("`signal` is for commands"),
            _ => None,
        }
    }
}

impl Pattern {
    pub fn regex(&self) -> Option<&Regex> {
        if let PatternKind::Regex(regex) = &self.kind { Some(regex) } else { None }
    }

    pub fn json(&self) -> Option<&JsonCondition> {
        if let PatternKind::Json(condition) = &self.kind { Some(condition) } else { None }
    }

    /// Why this can never match for this kind of target, if so.
    pub fn why_inapplicable(&self, target_kind: TargetKind) -> Option<&'static str> {
        match (matches!(self.place, TextSource::Body | TextSource::Header(_)), target_kind) {
            _ if self.json().is_some() => None,
            (true, TargetKind::Command) => {
                Some("`body:` and `header:` are for `dobara http`; use `stdout:`, `stderr:` or `output:`")
            }
            (false, TargetKind::Http) => {
                Some("`stdout:`, `stderr:` and `output:` are for commands; use `body:` or `header:`")
            }
            _ => None,
        }
    }
}

impl ConditionList {
    pub fn parse(text: &str, signal: ParseSignal) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err("it is longer than the limit of 128 KiB".into());
        }
        let mut clause = Self { memory: text.len() * 64, ..Self::default() };
        let mut rest = text;
        loop {
            if let Some((pattern, size)) = pattern(rest.trim_start())? {
                clause.pattern = Some(pattern);
                clause.memory += size;
                return Ok(clause);
            }
            let (item, more) = rest.split_once(',').map_or((rest, None), |(item, more)| (item, Some(more)));
            clause.conditions.push(condition(item.trim(), signal)?);
            match more {
                Some(more) => rest = more,
                None => return Ok(clause),
            }
        }
    }
}

/// The pattern that the text begins with, if any, and a bound on its compiled size.
fn pattern(text: &str) -> Result<Option<(Pattern, usize)>, String> {
    let (place, source) = match text.split_once(':') {
        Some(("stdout", source)) => (TextSource::Stdout, source),
        Some(("stderr", source)) => (TextSource::Stderr, source),
        Some(("output", source)) => (TextSource::Output, source),
        Some(("body", source)) => (TextSource::Body, source),
        Some(("json", source)) => {
            let kind = PatternKind::Json(JsonCondition::parse(source)?);
            return Ok(Some((Pattern { place: TextSource::Stdout, kind }, 0)));
        }
        Some(("header", rest)) => match rest.split_once(':') {
            Some((name, source)) if !name.is_empty() => (TextSource::Header(name.to_ascii_lowercase()), source),
            _ => return Err("write a header condition as header:NAME:REGEX".into()),
        },
        _ => return Ok(None),
    };
    if source.split('\\').skip(1).filter(|rest| rest.starts_with(['w', 'W', 'd', 'D', 'p', 'P'])).count() > MAX_CLASSES
    {
        return Err(format!("it has more than {MAX_CLASSES} character classes"));
    }
    let mut builder = RegexBuilder::new(source);
    // An ASCII pattern is matched byte by byte, so that `.` also crosses output that is not UTF-8.
    builder.unicode(!source.is_ascii() || source.contains(r"\p")).multi_line(true).crlf(true);
    let [smaller @ .., largest] = SIZE_LIMITS;
    let mut compile = |limit| builder.size_limit(limit).build().map(|regex| (regex, limit));
    let small = smaller.into_iter().find_map(|limit| compile(limit).ok());
    let (regex, size) = small.map_or_else(|| compile(largest), Ok).map_err(|error| error.to_string())?;
    Ok(Some((Pattern { place, kind: PatternKind::Regex(regex) }, size)))
}

fn condition(item: &str, signal: ParseSignal) -> Result<Condition, String> {
    Ok(match item {
        "timeout" => Condition::Timeout,
        "signal" => Condition::Signal(None),
        "network" => Condition::Network,
        "transient" => Condition::Transient,
        "auto" => Condition::Auto,
        "any" => Condition::Any,
        // `retry` and nick-fields/retry take these words.
        "success" | "true" => return Err("dobara retries until a success by default, so leave this out".into()),
        "fail" | "failure" | "false" | "error" => {
            return Err("write any for every failure, or codes such as 1-255; --until 1-255 repeats a command \
                        until it fails, and --stop-on timeout retries all but timeouts"
                .into());
        }
        _ => match item.strip_prefix("signal:") {
            Some(name) => Condition::Signal(Some(signal(name)?)),
            None => Condition::Codes(codes(item)?),
        },
    })
}

fn codes(item: &str) -> Result<RangeInclusive<u32>, String> {
    let number = |text: &str| {
        let parsed = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16));
        parsed.ok().filter(|&code| code <= 999 || (0..=MAX_EXIT_CODE).contains(&code))
    };
    let bounds = match (item.to_ascii_lowercase().strip_suffix("xx"), item.split_once('-')) {
        (Some(class), _) => {
            number(class).filter(|class| (1..=9).contains(class)).map(|class| (class * 100, class * 100 + 99))
        }
        (None, Some((low, high))) => number(low).zip(number(high)),
        (None, None) => number(item).map(|code| (code, code)),
    };
    match bounds {
        Some((low, high)) if low <= high => Ok(low..=high),
        Some((low, high)) => Err(format!("the range {item} is backwards; write {high}-{low}")),
        None => Err(format!(
            "'{item}' is not a condition; use codes (1,75-78,5xx), timeout, signal, signal:NAME, network, transient, \
             auto, any, json:PATH=VALUE, or a regex after stdout:, stderr:, output:, body: or header:NAME:, \
             as in 'output:timed out'"
        )),
    }
}

/// For tests, which know one signal.
#[cfg(test)]
impl std::str::FromStr for ConditionList {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text, |name| {
            name.eq_ignore_ascii_case("kill").then_some(super::signal::KILL).ok_or_else(String::new)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_may_end_in_a_pattern_with_commas() {
        let clause: ConditionList = "1, 75-78,5xx,signal:kill,header:X-State:a{1,2}:b".parse().unwrap();
        let codes = Condition::Codes;
        assert_eq!(
            clause.conditions,
            [codes(1..=1), codes(75..=78), codes(500..=599), Condition::Signal(Some(super::super::signal::KILL))]
        );
        let pattern = clause.pattern.unwrap();
        assert_eq!(
            (pattern.place.clone(), pattern.regex().unwrap().as_str()),
            (TextSource::Header("x-state".into()), "a{1,2}:b")
        );
    }

    #[test]
    fn nonsense_is_refused() {
        let too_large = if cfg!(windows) { "4294967296" } else { "1000" };
        for text in ["", "1,", "5-1", too_large, "0xx", "-1", "signal:NOPE", "signal:0", "stdout:(", "header:x", "soon"]
        {
            assert!(text.parse::<ConditionList>().is_err(), "{text}");
        }
    }
}
