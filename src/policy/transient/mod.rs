//! Tells from a failed command's output whether trying again may help. docs/transient.md gives the rules.

mod table;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::mem;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::Deserialize;

use table::{Entry, Table};

const CATALOGUE: &str = include_str!("catalogue.toml");
const LINES: &str = include_str!("lines.toml");

/// Colours, and the step and time that a container build puts before each line.
const DECORATION: &str = r"(?-u)\x1b\[[0-9;?]*[A-Za-z]|^#\d+ \d+\.\d+ ";

/// What a failed test hoped for, up to where it tells what happened instead.
const EXPECTATION: &str = r"(?i-u)^\s*(?:left|right): .*|\b(?:expected|want(?:ed|Err)?):? .*?(,| but | got |$)";

/// Bounds the time spent on a stream of very short lines.
const MOST_LINES: usize = 20_000;

/// The data is compiled in and the tests load it, so this is never `None` in a tested build.
static RULES: LazyLock<Option<Rules>> = LazyLock::new(|| Rules::load().ok());

/// Why the failure that printed this looks transient, or `None` if it does not.
pub fn diagnose(stdout: &[u8], stderr: &[u8]) -> Option<&'static str> {
    let rules = RULES.as_ref()?;
    let (mut hint, mut doubted) = (None, false);
    // How the streams interleaved is unknown, so the one meant for errors is asked first.
    for stream in [stderr, stdout] {
        for (evidence, reason) in rules.evidence(stream) {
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
enum Shape {
    Quotation,
    Finding,
    Pointer,
    Document,
    Error,
    Warning,
}

struct Rules {
    catalogue: Table<Evidence>,
    shapes: Table<Shape>,
    decoration: Regex,
    expectation: Regex,
}

impl Rules {
    fn load() -> anyhow::Result<Self> {
        Ok(Self {
            catalogue: Table::parse(CATALOGUE)?,
            shapes: Table::parse(LINES)?,
            decoration: Regex::new(DECORATION)?,
            expectation: Regex::new(EXPECTATION)?,
        })
    }

    /// The lines of a stream as a reader sees them, last first.
    fn lines<'a>(&self, stream: &'a [u8]) -> impl Iterator<Item = Cow<'a, [u8]>> {
        let lines = stream.rsplit(|byte| matches!(byte, b'\n' | b'\r')).filter(|line| !line.is_empty());
        lines.take(MOST_LINES).map(|line| self.decoration.replace_all(line, b""))
    }

    /// What the lines of one stream say, last first, each with its reason.
    fn evidence(&self, stream: &[u8]) -> impl Iterator<Item = (Evidence, &str)> {
        let is_document = self.lines(stream).any(|line| self.shapes.finds(Shape::Document, line.trim_ascii_end()));
        let mut pointer_below = false;
        self.lines(stream).filter_map(move |line| {
            let line = line.trim_ascii_end();
            let is = |shape| self.shapes.finds(shape, line);
            let pointed_at = mem::replace(&mut pointer_below, is(Shape::Pointer));
            let happened = if is_document { self.expectation.replace_all(line, b"$1") } else { Cow::Borrowed(line) };
            let Entry { means, reason, .. } = self.catalogue.matching(&happened).next()?;
            if is(Shape::Finding) {
                return Some((*means, reason.as_str()));
            }
            if pointed_at || is(Shape::Quotation) {
                return None;
            }
            let evidence = match (means, is(Shape::Warning)) {
                (Evidence::Transient, true) => Evidence::MaybeTransient,
                (Evidence::Permanent, true) => Evidence::MaybePermanent,
                (Evidence::MaybePermanent, true) => return None,
                (means, _) => *means,
            };
            let counts = !is_document || is(Shape::Error) || evidence == Evidence::MaybePermanent;
            counts.then_some((evidence, reason.as_str()))
        })
    }
}
