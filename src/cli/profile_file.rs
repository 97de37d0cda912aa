//! Reads one TOML file of profiles, and checks each key against the flags.

#[cfg(any(test, feature = "fuzzing"))]
pub mod properties;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::flag::AnyFlag;
use super::spec::{AllowedSources, FlagSpec};
use super::synonyms;
use crate::platform::small_file;
use crate::text::printable;

const EXTENDS: &str = "extends";
/// The limit on `parser_memory`. Ordinary settings reach the limit at about 100,000 lines.
const MAX_PARSER_MEMORY: usize = 180_000_000;

pub struct ProfileFile {
    path: PathBuf,
    text: String,
}

/// One `[NAME]` table, without what it inherits.
pub struct ProfileTable {
    pub entries: Vec<ProfileEntry>,
    pub extends: Option<Extends>,
}

pub struct ProfileEntry {
    pub key: &'static str,
    /// The file and line.
    pub place: String,
    pub values: Vec<OsString>,
}

/// The profile that a table inherits from, and the file and line that say so.
pub struct Extends {
    pub name: String,
    pub place: String,
}

/// A generous estimate of the bytes that parsing takes, which can be hundreds of times the file's size.
fn parser_memory(text: &str) -> usize {
    let cost = |byte: u8| match byte {
        // Each of these characters can start a table, whose first key allocates a whole B-tree node.
        b'.' | b'=' | b'[' | b'{' => 1200,
        // Any other separator can end one token and be another.
        _ if byte.is_ascii() && !byte.is_ascii_alphanumeric() => 100,
        _ => 0,
    };
    text.bytes().map(cost).fold(0, usize::saturating_add)
}

impl ProfileFile {
    pub fn read(path: PathBuf) -> Result<Self> {
        let text = small_file::text(&path)?;
        if parser_memory(&text) > MAX_PARSER_MEMORY {
            bail!("{} has too many keys and values (the limit is about 100,000 lines); split it", path.display());
        }
        Ok(Self { text, path })
    }

    /// The profile of this name. `known` are the flags of every subcommand, since one profile may serve several.
    pub fn table(&self, name: &str, known: &[&dyn AnyFlag]) -> Result<Option<ProfileTable>> {
        let profiles = self.profiles()?;
        let Some((_, table)) = profiles.iter().find(|(defined, _)| defined == name) else { return Ok(None) };
        let mut found = ProfileTable { entries: Vec::new(), extends: None };
        for (key, value) in table {
            match (key.get_ref().as_ref(), value.get_ref()) {
                (EXTENDS, DeValue::String(name)) => {
                    found.extends = Some(Extends { name: name.to_string(), place: self.place(key.span().start) });
                }
                (EXTENDS, _) => {
                    return Err(self.error(key.span().start, "extends takes one profile's name, in quotes"));
                }
                _ => found.entries.push(self.entry(key, value, known)?),
            }
        }
        Ok(Some(found))
    }

    /// Says which profiles the file has, for a message about a missing profile.
    pub fn summary(&self) -> Result<String> {
        let names: Vec<String> = self.profiles()?.into_iter().map(|(name, _)| name).collect();
        Ok(format!("{} has {}", self.path.display(), if names.is_empty() { "none".into() } else { names.join(", ") }))
    }

    fn place(&self, offset: usize) -> String {
        let line = memchr::memchr_iter(b'\n', self.text.as_bytes()).take_while(|at| *at < offset).count() + 1;
        format!("{}:{line}", self.path.display())
    }

    fn error(&self, offset: usize, message: &str) -> anyhow::Error {
        anyhow!(printable(&format!("{}: {message}", self.place(offset))))
    }

    fn profiles(&self) -> Result<Vec<(String, DeTable<'_>)>> {
        // The parser's own report quotes the line, which may hold a password.
        let document = DeTable::parse(&self.text)
            .map_err(|error| self.error(error.span().map_or(0, |span| span.start), error.message()))?;
        let entries = document.into_inner().into_iter().map(|(name, value)| match value.into_inner() {
            DeValue::Table(table) => Ok((name.get_ref().to_string(), table)),
            _ => Err(self.error(
                name.span().start,
                &format!("'{}' is in no profile; put it under a [NAME] line", name.get_ref()),
            )),
        });
        entries.collect()
    }

    fn entry(
        &self,
        key: &Spanned<impl AsRef<str>>,
        value: &Spanned<DeValue>,
        known: &[&dyn AnyFlag],
    ) -> Result<ProfileEntry> {
        let (offset, key) = (key.span().start, key.get_ref().as_ref());
        let settable = known.iter().filter(|flag| flag.spec().scope >= AllowedSources::Profile);
        let Some(flag) = settable.clone().find(|flag| flag.spec().long == key) else {
            if key == "profile" {
                return Err(self.error(offset, "'profile' cannot be set in a profile; write extends = \"NAME\""));
            }
            if key == "config" || known.iter().any(|flag| flag.spec().long == key) {
                return Err(
                    self.error(offset, &format!("'{key}' cannot be set in a profile; put --{key} on the command line"))
                );
            }
            // The message quotes the key, which may be huge.
            let key = &key[..key.floor_char_boundary(100)];
            let advice = match nearest(key, settable.map(|flag| flag.spec())) {
                Some(nearest) => format!("the nearest is {nearest}"),
                None => "a key is the name of an option in 'dobara --help', without its dashes".into(),
            };
            return Err(self.error(offset, &format!("unknown key '{key}'; {advice}")));
        };
        let refuse = |why: String| self.error(offset, &format!("invalid value for {key}: {why}"));
        let values = words(value.get_ref(), flag.spec()).map_err(refuse)?;
        flag.parse_all(&values).map_err(|(_, why)| refuse(why))?;
        Ok(ProfileEntry { key: flag.spec().long, place: self.place(offset), values })
    }
}

/// Names the key that an unknown one most likely means: by its short option, as a synonym, or by its spelling.
fn nearest<'a>(key: &str, specs: impl Iterator<Item = &'a FlagSpec> + Clone) -> Option<String> {
    let longs = specs.clone().map(|spec| spec.long).chain([EXTENDS]);
    if let Some(spec) = specs.clone().find(|spec| spec.short.is_some_and(|short| key.chars().eq([short]))) {
        return Some(format!("'{}'", spec.long));
    }
    match synonyms::lookup(key, None).find(|synonym| longs.clone().any(|long| long == synonym.flag)) {
        Some(synonym) => Some(format!("'{}' ({})", synonym.flag, synonym.advice)),
        None => crate::spelling::misspelt(key, longs).map(|long| format!("'{long}'")),
    }
}

/// A value as it would be typed: once, or once for each item of a list.
fn words(value: &DeValue, spec: &FlagSpec) -> Result<Vec<OsString>, String> {
    let word = |value: &DeValue| -> Result<String, String> {
        match value {
            DeValue::String(text) => Ok(text.to_string()),
            DeValue::Integer(number) if number.radix() == 10 => Ok(number.as_str().into()),
            DeValue::Float(number) => Ok(number.as_str().into()),
            DeValue::Boolean(truth) => Ok(truth.to_string()),
            _ => Err("write a string, a decimal number, true or false".into()),
        }
    };
    let DeValue::Array(items) = value else { return Ok(vec![word(value)?.into()]) };
    let items: Vec<String> = items.iter().map(|item| word(item.get_ref())).collect::<Result<_, _>>()?;
    match spec {
        FlagSpec { repeatable: true, .. } => Ok(items.into_iter().map(OsString::from).collect()),
        FlagSpec { comma_list: true, .. } => Ok(vec![items.join(",").into()]),
        _ => Err("it takes one value, not a list".into()),
    }
}
