//! Loads a table of patterns from the TOML that is compiled in.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::prefilter::{RequiredLiterals, Trigrams, alternatives};

/// The most memory that one pattern's automaton may grow to as it reads.
const AUTOMATON_BYTES: usize = 32 * 1024;

/// Entries in the order of their file. `M` is what a match means.
pub struct PatternTable<M>(pub Vec<PatternEntry<M>>);

pub struct PatternEntry<M> {
    pub means: M,
    pub reason: String,
    pub patterns: Vec<LazyPattern>,
}

/// One alternative of an entry, compiled when a line first has the text that the pattern requires.
pub struct LazyPattern {
    pub source: String,
    pub requirement: RequiredLiterals,
    regex: OnceLock<Option<Box<Regex>>>,
}

/// A line of output, ready to be looked up.
pub struct Line<'a> {
    text: &'a [u8],
    trigrams: Trigrams,
}

#[derive(Deserialize)]
struct TableFile<M> {
    #[serde(default)]
    shorthand: BTreeMap<String, String>,
    entry: Vec<FileEntry<M>>,
}

#[derive(Deserialize)]
struct FileEntry<M> {
    means: M,
    reason: String,
    pattern: Vec<String>,
}

impl<'a> Line<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, trigrams: Trigrams::of(text) }
    }
}

impl LazyPattern {
    /// A test compiles every pattern, so this is never `None` in a tested build.
    pub fn regex(&self) -> Option<&Regex> {
        let compile = || {
            let mut builder = RegexBuilder::new(&self.source);
            builder.unicode(false).case_insensitive(true).dfa_size_limit(AUTOMATON_BYTES).build().ok().map(Box::new)
        };
        self.regex.get_or_init(compile).as_deref()
    }
}

impl<M> PatternEntry<M> {
    fn matches(&self, line: &Line) -> bool {
        self.patterns.iter().any(|pattern| {
            line.trigrams.meet(&pattern.requirement) && pattern.regex().is_some_and(|regex| regex.is_match(line.text))
        })
    }
}

impl<M: DeserializeOwned + PartialEq> PatternTable<M> {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let file: TableFile<M> = toml::from_str(text)?;
        let entries = file.entry.into_iter().map(|FileEntry { means, reason, pattern }| {
            let expand =
                |source: String, (name, meaning): (_, &String)| source.replace(&format!("{{{name}}}"), meaning);
            let source = file.shorthand.iter().fold(pattern.join("|"), expand);
            let lazy = |(source, requirement): (&str, _)| LazyPattern {
                source: source.into(),
                requirement,
                regex: OnceLock::new(),
            };
            PatternEntry { means, reason, patterns: alternatives(&source).into_iter().map(lazy).collect() }
        });
        Ok(Self(entries.collect()))
    }

    pub fn matching(&self, line: &Line) -> impl Iterator<Item = &PatternEntry<M>> {
        self.0.iter().filter(move |entry| entry.matches(line))
    }

    /// Whether an entry with this meaning matches.
    pub fn finds(&self, meaning: M, line: &Line) -> bool {
        self.0.iter().any(|entry| entry.means == meaning && entry.matches(line))
    }
}
