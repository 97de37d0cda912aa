//! Loads a table of patterns from the TOML that is compiled in.

use std::collections::BTreeMap;

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// The most memory that one entry's automaton may grow to as it reads.
const AUTOMATON_BYTES: usize = 128 * 1024;

/// Entries in the order of their file. `M` is what a match means.
///
/// Each is compiled alone: as one set they take more memory to build, and varied text multiplies their states.
pub struct PatternTable<M>(Vec<(Regex, PatternEntry<M>)>);

#[derive(Deserialize)]
pub struct PatternEntry<M> {
    pub means: M,
    pub reason: String,
    pattern: Vec<String>,
}

#[derive(Deserialize)]
struct TableFile<M> {
    #[serde(default)]
    shorthand: BTreeMap<String, String>,
    entry: Vec<PatternEntry<M>>,
}

impl<M: DeserializeOwned + PartialEq> PatternTable<M> {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let file: TableFile<M> = toml::from_str(text)?;
        let compiled = file.entry.into_iter().map(|entry| {
            let mut pattern = entry.pattern.join("|");
            for (name, meaning) in &file.shorthand {
                pattern = pattern.replace(&format!("{{{name}}}"), meaning);
            }
            let regex = RegexBuilder::new(&pattern)
                .unicode(false)
                .case_insensitive(true)
                .dfa_size_limit(AUTOMATON_BYTES)
                .build()?;
            Ok((regex, entry))
        });
        compiled.collect::<anyhow::Result<_>>().map(Self)
    }

    pub fn matching(&self, line: &[u8]) -> impl Iterator<Item = &PatternEntry<M>> {
        self.0.iter().filter(move |(regex, _)| regex.is_match(line)).map(|(_, entry)| entry)
    }

    /// Whether an entry with this meaning matches.
    pub fn finds(&self, meaning: M, line: &[u8]) -> bool {
        self.0.iter().any(|(regex, entry)| entry.means == meaning && regex.is_match(line))
    }
}
