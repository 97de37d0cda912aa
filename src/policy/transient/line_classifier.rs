//! Finds the messages that say something about a failure, and how much each one counts.

use std::borrow::Cow;
use std::mem;

use regex::bytes::Regex;
use serde::Deserialize;

use super::messages::{Message, MessageReader};
use super::table::{Line, PatternEntry, PatternTable};
use super::tail::PrintedLine;

/// The part of a failed test's message that gives the expected value, and not the actual one.
const EXPECTATION: &str = r"(?i-u)^\s*(?:left|right): .*|\b(?:expected|want(?:ed|Err)?):? .*?(,| but | got |$)";

/// A test report or a usage text that is further from the end than this belongs to an earlier step.
const DOCUMENT_LINES: usize = 250;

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
    Summary,
    MaybePermanent,
    FailedStep,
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
    Detail,
    Trailer,
}

/// A message that counts.
pub struct Clue<'a, 'line> {
    pub evidence: Evidence,
    pub reason: &'a str,
    pub message: Message<'line>,
    /// How many lines follow, apart from details and trailers.
    pub distance: usize,
}

pub struct LineClassifier {
    pub catalogue: PatternTable<Evidence>,
    pub line_kinds: PatternTable<LineKind>,
    reader: MessageReader,
    expectation: Regex,
}

impl LineClassifier {
    pub fn new(catalogue: &str, line_kinds: &str) -> anyhow::Result<Self> {
        Ok(Self {
            catalogue: PatternTable::parse(catalogue)?,
            line_kinds: PatternTable::parse(line_kinds)?,
            reader: MessageReader::new()?,
            expectation: Regex::new(EXPECTATION)?,
        })
    }

    fn is(&self, kind: LineKind, text: &[u8]) -> bool {
        self.line_kinds.finds(kind, &Line::new(text))
    }

    /// Yields the messages apart from trailers, last first.
    fn messages<'line>(&self, lines: &[PrintedLine<'line>]) -> impl Iterator<Item = Message<'line>> {
        let stands_alone = |text: &[u8]| {
            [LineKind::Quotation, LineKind::Trailer, LineKind::Warning].into_iter().any(|kind| self.is(kind, text))
        };
        self.reader.messages(lines, stands_alone).filter(|message| !self.is(LineKind::Trailer, &message.text))
    }

    pub fn ends_in_error(&self, lines: &[PrintedLine]) -> bool {
        self.messages(lines).take(CLOSING_LINES).any(|message| self.is(LineKind::Error, &message.text))
    }

    /// Yields the clues in lines that come last first.
    pub fn clues<'a, 'line>(&'a self, lines: &[PrintedLine<'line>]) -> impl Iterator<Item = Clue<'a, 'line>> {
        let is_document =
            self.messages(lines).take(DOCUMENT_LINES).any(|message| self.is(LineKind::Document, &message.text));
        let (mut pointer_below, mut summary_below, mut ordinary_lines) = (false, false, 0);
        self.messages(lines).filter_map(move |message| {
            let line = Line::new(&message.text);
            let is = |kind| self.line_kinds.finds(kind, &line);
            let pointed_at = mem::replace(&mut pointer_below, is(LineKind::Pointer));
            let distance = ordinary_lines;
            if !(pointed_at || pointer_below || is(LineKind::Detail)) {
                ordinary_lines += message.lines;
            }
            let happened = is_document.then(|| self.expectation.replace_all(&message.text, b"$1"));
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
                _ if is(LineKind::Warning) || (distance >= CLOSING_LINES && !is(LineKind::Error)) => return None,
                // A remark such as "cache not found" does not explain a "download failed" below it.
                Evidence::LikelyPermanent if summary_below && !is(LineKind::Error) => Evidence::Summary,
                Evidence::MaybePermanent if !is(LineKind::Error) => return None,
                Evidence::LikelyPermanent | Evidence::MaybePermanent | Evidence::FailedStep | Evidence::Summary => {
                    *means
                }
            };
            summary_below |= evidence == Evidence::Summary;
            Some(Clue { evidence, reason, message, distance })
        })
    }
}
