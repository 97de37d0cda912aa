//! Tells from a failed command's output whether trying again may help. docs/transient.md gives the rules.

mod table;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::mem;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::Deserialize;

use super::ansi::without_escapes;
use table::{PatternEntry, PatternTable};

const CATALOGUE: &str = include_str!("catalogue.toml");
const LINES: &str = include_str!("lines.toml");

/// The step and time that a container build puts before each line.
const BUILD_PREFIX: &str = r"(?-u)^#\d+ \d+\.\d+ ";

/// The part of a failed test's message that gives the expected value, and not the actual one.
const EXPECTATION: &str = r"(?i-u)^\s*(?:left|right): .*|\b(?:expected|want(?:ed|Err)?):? .*?(,| but | got |$)";

/// Bounds the time spent on a stream of very short lines.
const MAX_LINES: usize = 20_000;

/// The data is compiled in and the tests load it, so this is never `None` in a tested build.
static CLASSIFIER: LazyLock<Option<Classifier>> = LazyLock::new(|| Classifier::load().ok());

/// Why the failure that printed this looks transient, or `None` if it does not.
pub fn diagnose(stdout: &[u8], stderr: &[u8]) -> Option<&'static str> {
    let classifier = CLASSIFIER.as_ref()?;
    let (mut hint, mut doubted) = (None, false);
    // How the streams interleaved is unknown, so stderr is checked first.
    for stream in [stderr, stdout] {
        for (evidence, reason) in classifier.evidence(stream) {
            match evidence {
                Evidence::Transient => return Some(reason),
                Evidence::Permanent => return None,
                Evidence::MaybeTransient => hint = hint.or(Some(reason)),
                Evidence::MaybePermanent => doubted = true,
            }
        }
    }
    hint.filter(|_| !doubted)
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Evidence {
    Transient,
    Permanent,
    MaybeTransient,
    MaybePermanent,
}

/// The kinds of line that lines.toml describes.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum LineKind {
    Quotation,
    Finding,
    Pointer,
    Document,
    Error,
    Warning,
}

struct Classifier {
    catalogue: PatternTable<Evidence>,
    line_kinds: PatternTable<LineKind>,
    build_prefix: Regex,
    expectation: Regex,
}

impl Classifier {
    fn load() -> anyhow::Result<Self> {
        Ok(Self {
            catalogue: PatternTable::parse(CATALOGUE)?,
            line_kinds: PatternTable::parse(LINES)?,
            build_prefix: Regex::new(BUILD_PREFIX)?,
            expectation: Regex::new(EXPECTATION)?,
        })
    }

    /// Yields the lines of a stream, last first, without colours or the build prefix.
    fn lines<'a>(&self, stream: &'a [u8]) -> impl Iterator<Item = Cow<'a, [u8]>> {
        let lines = stream.rsplit(|byte| matches!(byte, b'\n' | b'\r')).filter(|line| !line.is_empty());
        lines.take(MAX_LINES).map(|line| {
            let prefix = |line: &[u8]| self.build_prefix.find(line).map_or(0, |found| found.end());
            match without_escapes(line) {
                Cow::Borrowed(line) => Cow::Borrowed(&line[prefix(line)..]),
                Cow::Owned(line) => Cow::Owned(line[prefix(&line)..].to_vec()),
            }
        })
    }

    /// Yields the evidence in the lines of one stream, last first, each with its reason.
    fn evidence(&self, stream: &[u8]) -> impl Iterator<Item = (Evidence, &str)> {
        let is_document =
            self.lines(stream).any(|line| self.line_kinds.finds(LineKind::Document, line.trim_ascii_end()));
        let mut pointer_below = false;
        self.lines(stream).filter_map(move |line| {
            let line = line.trim_ascii_end();
            let is = |kind| self.line_kinds.finds(kind, line);
            let pointed_at = mem::replace(&mut pointer_below, is(LineKind::Pointer));
            let happened = if is_document { self.expectation.replace_all(line, b"$1") } else { Cow::Borrowed(line) };
            let PatternEntry { means, reason, .. } = self.catalogue.matching(&happened).next()?;
            if is(LineKind::Finding) {
                return Some((*means, reason.as_str()));
            }
            if pointed_at || is(LineKind::Quotation) {
                return None;
            }
            let evidence = match (means, is(LineKind::Warning)) {
                (Evidence::Transient, true) => Evidence::MaybeTransient,
                (Evidence::Permanent, true) => Evidence::MaybePermanent,
                (Evidence::MaybePermanent, true) => return None,
                (means, _) => *means,
            };
            let counts = !is_document || is(LineKind::Error) || evidence == Evidence::MaybePermanent;
            counts.then_some((evidence, reason.as_str()))
        })
    }
}
