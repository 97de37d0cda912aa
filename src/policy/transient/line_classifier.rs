//! Finds the lines of a stream that say something about a failure, and how much each one counts.

use std::borrow::Cow;
use std::mem;

use regex::bytes::Regex;
use serde::Deserialize;

use super::table::{Line, PatternEntry, PatternTable};
use crate::policy::ansi::without_escapes;

/// The time that a CI log puts before each line, and the step and time that a container build does.
const PREFIX: &str = r"(?-u)^(?:[\d-]+T[\d:.]+Z |\[?\d\d:\d\d:\d\d\]? )?(?:#\d+ \d+\.\d+ )?";

/// The part of a failed test's message that gives the expected value, and not the actual one.
const EXPECTATION: &str = r"(?i-u)^\s*(?:left|right): .*|\b(?:expected|want(?:ed|Err)?):? .*?(,| but | got |$)";

/// Bounds the time spent on a stream of very short lines.
const MAX_LINES: usize = 20_000;

/// Further from the end than this, words such as "not found" count only in a line that is shaped like an error.
const CLOSING_LINES: usize = 15;

/// What a line says about the failure. catalogue.toml explains each.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    Transient,
    LikelyTransient,
    MaybeTransient,
    Ambiguous,
    MaybePermanent,
    LikelyPermanent,
    Permanent,
    Progress,
}

/// The kinds of line that lines.toml describes.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum LineKind {
    Quotation,
    Finding,
    Pointer,
    Document,
    Error,
    Warning,
}

/// A line that counts.
pub struct Clue<'a, 'line> {
    pub evidence: Evidence,
    pub reason: &'a str,
    pub line: Cow<'line, [u8]>,
}

pub struct LineClassifier {
    pub catalogue: PatternTable<Evidence>,
    pub line_kinds: PatternTable<LineKind>,
    prefix: Regex,
    expectation: Regex,
}

impl LineClassifier {
    pub fn new(catalogue: &str, line_kinds: &str) -> anyhow::Result<Self> {
        Ok(Self {
            catalogue: PatternTable::parse(catalogue)?,
            line_kinds: PatternTable::parse(line_kinds)?,
            prefix: Regex::new(PREFIX)?,
            expectation: Regex::new(EXPECTATION)?,
        })
    }

    /// Yields the lines of a stream, last first, without colours, prefixes or trailing space.
    fn lines<'line>(&self, stream: &'line [u8]) -> impl Iterator<Item = Cow<'line, [u8]>> {
        let lines = stream.rsplit(|byte| matches!(byte, b'\n' | b'\r')).filter(|line| !line.is_empty());
        lines.take(MAX_LINES).map(|line| {
            let prefix = |line: &[u8]| self.prefix.find(line).map_or(0, |found| found.end());
            match without_escapes(line) {
                Cow::Borrowed(line) => Cow::Borrowed(line[prefix(line)..].trim_ascii_end()),
                Cow::Owned(line) => Cow::Owned(line[prefix(&line)..].trim_ascii_end().to_vec()),
            }
        })
    }

    /// Yields the clues in one stream, last first.
    pub fn clues<'a, 'line>(&'a self, stream: &'line [u8]) -> impl Iterator<Item = Clue<'a, 'line>> {
        let is_document = self.lines(stream).any(|line| self.line_kinds.finds(LineKind::Document, &Line::new(&line)));
        let mut pointer_below = false;
        self.lines(stream).enumerate().filter_map(move |(from_end, text)| {
            let line = Line::new(&text);
            let is = |kind| self.line_kinds.finds(kind, &line);
            let pointed_at = mem::replace(&mut pointer_below, is(LineKind::Pointer));
            let happened = is_document.then(|| self.expectation.replace_all(&text, b"$1"));
            let PatternEntry { means, reason, .. } = match &happened {
                Some(Cow::Owned(happened)) => self.catalogue.matching(&Line::new(happened)).next()?,
                _ => self.catalogue.matching(&line).next()?,
            };
            let evidence = match means {
                _ if is(LineKind::Finding) => *means,
                _ if pointed_at || is(LineKind::Quotation) => return None,
                Evidence::Progress | Evidence::Ambiguous => *means,
                Evidence::Transient | Evidence::LikelyTransient | Evidence::MaybeTransient => {
                    if is_document && !is(LineKind::Error) {
                        return None;
                    }
                    if is(LineKind::Warning) { Evidence::MaybeTransient } else { *means }
                }
                Evidence::Permanent if is(LineKind::Warning) || (is_document && !is(LineKind::Error)) => {
                    Evidence::LikelyPermanent
                }
                Evidence::Permanent => *means,
                _ if is(LineKind::Warning) || (from_end >= CLOSING_LINES && !is(LineKind::Error)) => return None,
                Evidence::LikelyPermanent | Evidence::MaybePermanent => *means,
            };
            Some(Clue { evidence, reason, line: text })
        })
    }
}
