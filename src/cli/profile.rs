//! Named sets of settings in a TOML file. No file is read unless a profile is asked for.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::flag::{AnyFlag, Flag, Group, Rule, contains};
use super::retry::ATTEMPTS;
use super::settings::{FlagKey, Settings};
use super::spec::{FlagSpec, Scope};
use crate::platform::{PROFILE_DIRECTORY, paths, small_file};
use crate::text::printable;

pub const PROFILE: Flag<String> =
    Flag::new("profile", "NAME", |name| Ok(name.into()), "Take settings from the [NAME] table of dobara.toml")
        .private_env();
pub const CONFIG: Flag<PathBuf> =
    Flag::path("config", "FILE", "The file of profiles [default: the nearest dobara.toml upward, else the user's]")
        .env()
        .rules(&[Rule::Needs(&[&PROFILE], "needs --profile NAME to say which of its profiles to use")]);

pub const GROUP: Group = Group { heading: "Profiles", flags: &[&PROFILE, &CONFIG] };

const FILE_NAME: &str = "dobara.toml";
/// The limit on `parser_memory`. Ordinary settings reach it at about 100,000 lines.
const MAX_PARSER_MEMORY: usize = 180_000_000;

pub struct Profile(Vec<ProfileEntry>);

struct ProfileEntry {
    key: &'static str,
    place: String,
    values: Vec<OsString>,
}

struct ProfileFile {
    path: PathBuf,
    text: String,
}

impl Profile {
    /// The file and line that set a flag, and its values.
    pub fn get(&self, spec: &FlagSpec) -> Option<(String, Vec<OsString>)> {
        let entry = self.0.iter().find(|entry| entry.key == spec.long && spec.scope >= Scope::Profile)?;
        Some((entry.place.clone(), entry.values.clone()))
    }
}

/// The profile that the settings ask for, if any. `known` are the flags of every subcommand, since one profile may serve several.
pub fn load(settings: &Settings, known: impl Iterator<Item = &'static dyn AnyFlag>) -> Result<Option<Profile>> {
    let Some(name) = settings.get(&PROFILE) else {
        return Ok(None);
    };
    let known: Vec<&dyn AnyFlag> = known.collect();
    let mut looked_in: Vec<String> = Vec::new();
    for path in settings.get(&CONFIG).map_or_else(usual_files, |path| vec![path]) {
        let config = ProfileFile::read(path)?;
        let profiles = config.profiles()?;
        if let Some((_, table)) = profiles.iter().find(|(defined, _)| *defined == name) {
            let entries = table.iter().map(|(key, value)| config.entry(key, value, &known));
            return Ok(Some(Profile(entries.collect::<Result<_>>()?)));
        }
        let names: Vec<&str> = profiles.iter().map(|(name, _)| name.as_str()).collect();
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        looked_in.push(format!("{} has {names}", config.path.display()));
    }
    if looked_in.is_empty() {
        looked_in.push(format!(
            "there is no {FILE_NAME} here, above, or in {PROFILE_DIRECTORY}; make one, or give --config FILE"
        ));
    }
    bail!(printable(&format!("no profile '{name}': {}", looked_in.join("; "))))
}

/// The nearest project's file, then the user's.
fn usual_files() -> Vec<PathBuf> {
    let here = std::env::current_dir().unwrap_or_default();
    let nearest = here.ancestors().map(|directory| directory.join(FILE_NAME)).find(|path| path.is_file());
    let names = ["dobara/dobara.toml", "dobara/config.toml", FILE_NAME];
    let users =
        paths::config_home().and_then(|base| names.iter().map(|name| base.join(name)).find(|path| path.is_file()));
    nearest.into_iter().chain(users).collect()
}

/// A generous estimate of the bytes that parsing takes, which can be hundreds of times the file's size.
fn parser_memory(text: &str) -> usize {
    let cost = |byte: u8| match byte {
        // Each of these can start a table, whose first key allocates a whole B-tree node.
        b'.' | b'=' | b'[' | b'{' => 1200,
        // Any other separator can end one token and be another.
        _ if byte.is_ascii() && !byte.is_ascii_alphanumeric() => 100,
        _ => 0,
    };
    text.bytes().map(cost).fold(0, usize::saturating_add)
}

impl ProfileFile {
    fn read(path: PathBuf) -> Result<Self> {
        let text = small_file::text(&path)?;
        if parser_memory(&text) > MAX_PARSER_MEMORY {
            bail!("{} has too many keys and values (the limit is about 100,000 lines); split it", path.display());
        }
        Ok(Self { text, path })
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
        let settable =
            known.iter().filter(|flag| flag.spec().scope >= Scope::Profile && !contains(GROUP.flags, **flag));
        let Some(flag) = settable.clone().find(|flag| flag.spec().long == key) else {
            if known.iter().any(|flag| flag.spec().long == key) {
                return Err(
                    self.error(offset, &format!("'{key}' cannot be set in a profile; put --{key} on the command line"))
                );
            }
            // Comparing a huge key with every flag would take seconds.
            let key = &key[..key.floor_char_boundary(100)];
            let nearest = nearest(key, settable.map(|flag| flag.spec()));
            return Err(self.error(offset, &format!("unknown key '{key}'; the nearest is '{nearest}'")));
        };
        let refuse = |why: String| self.error(offset, &format!("invalid value for {key}: {why}"));
        let values = words(value.get_ref(), flag.spec()).map_err(refuse)?;
        flag.parse_all(&values).map_err(|(_, why)| refuse(why))?;
        Ok(ProfileEntry { key: flag.spec().long, place: self.place(offset), values })
    }
}

/// Finds the flag that an unknown key most likely means: a known synonym, or else the closest spelling.
fn nearest<'a>(key: &str, specs: impl Iterator<Item = &'a FlagSpec>) -> &'static str {
    let likeness = |spec: &FlagSpec| -> f64 {
        let is_meant = spec.short.is_some_and(|short| key.chars().eq([short]))
            || (spec.long == ATTEMPTS.spec().long && ["retries", "times", "tries"].contains(&key));
        if is_meant { 1.0 } else { strsim::jaro(key, spec.long) }
    };
    specs.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).map_or("", |spec| spec.long)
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
