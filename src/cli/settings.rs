//! Merges the command line, the environment and a profile, in that order, and remembers where each value came from.

use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::fmt;

use anyhow::{Result, anyhow, bail};
use clap::ArgMatches;
use clap::parser::ValueSource;

use super::flag::{AnyFlag, Flag, Group, Reach, Spec};
use super::profile::{self, Profile};
use crate::text::printable;

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Typed,
    /// The variable's name.
    Environment(String),
    /// The file and line.
    Profile(String),
}

pub struct Settings {
    matches: ArgMatches,
    groups: &'static [&'static Group],
    /// The `DOBARA_` variables that are set to something.
    environment: Vec<(OsString, OsString)>,
    profile: Option<Profile>,
    /// Flags that lost to a rival from a stronger source.
    overruled: RefCell<Vec<&'static str>>,
}

impl Source {
    fn strength(&self) -> u8 {
        match self {
            Self::Typed => 2,
            Self::Environment(_) => 1,
            Self::Profile(_) => 0,
        }
    }

    /// The setting as the user wrote it.
    fn naming(&self, spec: &Spec) -> String {
        match self {
            Self::Typed => format!("--{}", spec.long),
            Self::Environment(variable) => variable.clone(),
            Self::Profile(place) => format!("{} ({place})", spec.long),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Typed => f.write_str("command line"),
            Self::Environment(place) | Self::Profile(place) => f.write_str(place),
        }
    }
}

impl Settings {
    pub fn new(
        matches: ArgMatches,
        groups: &'static [&'static Group],
        every_flag: impl Iterator<Item = &'static dyn AnyFlag>,
    ) -> Result<Self> {
        let environment = std::env::vars_os()
            .filter(|(name, value)| name.as_encoded_bytes().starts_with(b"DOBARA_") && !value.is_empty())
            .collect();
        let mut settings = Self { matches, groups, environment, profile: None, overruled: RefCell::default() };
        settings.profile = profile::load(&settings, every_flag)?;
        Ok(settings)
    }

    /// Forgets the variables of these flags.
    pub fn ignore_environment_of(&mut self, group: &Group) {
        self.environment.retain(|(name, _)| group.flags.iter().all(|flag| *name != *flag.spec().variable()));
    }

    /// Forgets a profile that only the environment asked for.
    pub fn ignore_untyped_profile(&mut self) {
        if !self.is_typed(&profile::PROFILE) {
            self.profile = None;
        }
    }

    /// The variables that are set and that a command must not inherit.
    pub fn private_variables(&self) -> Vec<OsString> {
        let private =
            |name: &OsString| self.flags().any(|flag| flag.spec().private && *name == *flag.spec().variable());
        self.environment.iter().map(|(name, _)| name.clone()).filter(private).collect()
    }

    /// Every flag of this subcommand.
    pub fn flags(&self) -> impl Iterator<Item = &'static dyn AnyFlag> {
        self.groups.iter().flat_map(|group| group.flags.iter().copied())
    }

    /// The words given for a positional argument.
    pub fn words(&self, id: &str) -> Vec<OsString> {
        self.typed_values(id).map(OsStr::to_owned).collect()
    }

    pub fn get<T>(&self, flag: &Flag<T>) -> Result<Option<T>> {
        Ok(self.all(flag)?.pop())
    }

    pub fn is_on(&self, switch: &Flag<bool>) -> Result<bool> {
        Ok(self.get(switch)?.unwrap_or(false))
    }

    /// Every value from the strongest source that has one.
    pub fn all<T>(&self, flag: &Flag<T>) -> Result<Vec<T>> {
        let Some((_, values)) = self.raw(flag) else { return Ok(Vec::new()) };
        values.into_iter().map(|value| flag.parse(value).map_err(|why| self.refusal(flag, value, &why))).collect()
    }

    /// The values of several flags, interleaved as they were typed.
    pub fn all_in_order<T>(&self, flags: &[&Flag<T>]) -> Result<Vec<T>> {
        let mut placed: Vec<(usize, T)> = Vec::new();
        for flag in flags {
            let mut places =
                self.is_typed(*flag).then(|| self.matches.indices_of(flag.spec().long)).flatten().into_iter().flatten();
            placed.extend(self.all(flag)?.into_iter().map(|value| (places.next().unwrap_or(0), value)));
        }
        placed.sort_by_key(|(place, _)| *place);
        Ok(placed.into_iter().map(|(_, value)| value).collect())
    }

    pub fn source(&self, flag: &dyn AnyFlag) -> Option<Source> {
        self.raw(flag).map(|(source, _)| source)
    }

    pub fn is_typed(&self, flag: &dyn AnyFlag) -> bool {
        self.source(flag) == Some(Source::Typed)
    }

    /// A flag's values before parsing, and where they came from.
    pub fn raw(&self, flag: &dyn AnyFlag) -> Option<(Source, Vec<&OsStr>)> {
        let spec = flag.spec();
        if self.overruled.borrow().contains(&spec.long) {
            return None;
        }
        // Subcommands share the code that reads flags, but do not all declare the same ones.
        let given = self.matches.ids().any(|id| id == spec.long);
        if given && self.matches.value_source(spec.long) == Some(ValueSource::CommandLine) {
            return Some((Source::Typed, self.typed_values(spec.long).collect()));
        }
        let bare = self.environment.is_empty() && self.profile.is_none();
        if bare
            || !self.flags().any(|declared| declared.spec().long == spec.long && declared.spec().reach == spec.reach)
        {
            return None;
        }
        if spec.reach >= Reach::Environment {
            let variable = spec.variable();
            if let Some((_, value)) = self.environment.iter().find(|(name, _)| *name == *variable) {
                return Some((Source::Environment(variable), vec![value]));
            }
        }
        let (place, values) = self.profile.as_ref().filter(|_| spec.reach >= Reach::Profile)?.get(spec.long)?;
        Some((Source::Profile(place), values))
    }

    /// Settles two flags that contradict each other: the stronger source wins, and a tie is an error.
    /// Call it before reading either.
    pub fn exclusive(&self, one: &dyn AnyFlag, other: &dyn AnyFlag) -> Result<()> {
        let (Some(first), Some(second)) = (self.source(one), self.source(other)) else { return Ok(()) };
        if first.strength() == second.strength() {
            bail!("{} contradicts {}; leave one out", first.naming(one.spec()), second.naming(other.spec()));
        }
        let loser = if first.strength() < second.strength() { one } else { other };
        self.overruled.borrow_mut().push(loser.spec().long);
        Ok(())
    }

    /// Refuses a typed flag that cannot apply. From the environment or a profile, it is passed over.
    pub fn forbid(&self, flag: &dyn AnyFlag, why: &str) -> Result<()> {
        if self.is_typed(flag) {
            bail!("--{} {why}", flag.spec().long);
        }
        self.overruled.borrow_mut().push(flag.spec().long);
        Ok(())
    }

    /// The error for a bad value, naming where it was set.
    pub fn refusal(&self, flag: &dyn AnyFlag, value: &OsStr, why: &str) -> anyhow::Error {
        let setting = self.source(flag).unwrap_or(Source::Typed).naming(flag.spec());
        if flag.spec().secret {
            return anyhow!("invalid value for {setting}: {why}");
        }
        anyhow!("invalid value '{}' for {setting}: {why}", printable(&value.to_string_lossy()))
    }

    fn typed_values(&self, id: &str) -> impl Iterator<Item = &OsStr> {
        self.matches.try_get_raw(id).ok().flatten().into_iter().flatten()
    }
}
