//! The immutable settings of one invocation, and where each came from.

use std::cmp::Reverse;
use std::ffi::{OsStr, OsString};
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use clap::ArgMatches;

use super::flag::{AnyFlag, Flag, FlagValues};
use super::spec::FlagSpec;

/// Ordered from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum SettingSource {
    /// Holds the number of `extends` that lead to the profile, so a profile is stronger than its parent.
    Profile(Reverse<usize>),
    Environment,
    Typed,
}

/// A flag that the user set, with its values from the strongest source that has any.
pub struct Setting {
    pub spec: &'static FlagSpec,
    pub source: SettingSource,
    /// "command line", the variable's name, or the profile's file and line.
    pub place: String,
    pub words: Vec<OsString>,
    pub(super) values: FlagValues,
}

#[derive(Clone)]
pub struct Settings {
    pub(super) in_force: Vec<Rc<Setting>>,
    pub(super) matches: Rc<ArgMatches>,
    /// The flags whose default is the subcommand's own.
    pub(super) defaults: Vec<&'static FlagSpec>,
    /// The variables that are set and that a command must not inherit.
    pub private_variables: Vec<OsString>,
    /// There is a `--` before the command, so the command's first word is a program even if a subcommand has that name.
    pub command_follows_dashes: bool,
    /// For the hint about a program whose name is nearly that of a subcommand.
    pub(super) subcommand_names: Vec<&'static str>,
}

impl Setting {
    /// The setting as the user wrote it.
    pub(super) fn name(&self) -> String {
        match self.source {
            SettingSource::Typed => format!("--{}", self.spec.long),
            SettingSource::Environment => self.place.clone(),
            SettingSource::Profile(_) => format!("{} ({})", self.spec.long, self.place),
        }
    }
}

impl Settings {
    pub fn iter(&self) -> impl Iterator<Item = &Setting> {
        self.in_force.iter().map(Rc::as_ref)
    }

    pub(super) fn find(&self, flag: &dyn AnyFlag) -> Option<&Setting> {
        self.iter().find(|setting| setting.spec.long == flag.spec().long)
    }

    /// Whether the user set the flag, to any value.
    pub fn has(&self, flag: &dyn AnyFlag) -> bool {
        self.find(flag).is_some()
    }

    /// Whether the user set the flag, and not to a value that turns it off.
    pub fn is_on(&self, flag: &dyn AnyFlag) -> bool {
        self.find(flag).is_some_and(|setting| !setting.values.is_off)
    }

    pub fn is_typed(&self, flag: &dyn AnyFlag) -> bool {
        self.find(flag).is_some_and(|setting| setting.source == SettingSource::Typed)
    }

    /// The flag's value as it was typed on the command line.
    pub fn typed_word(&self, flag: &dyn AnyFlag) -> Option<&OsString> {
        self.find(flag).filter(|setting| setting.source == SettingSource::Typed)?.words.last()
    }

    /// Every value that the user gave.
    pub fn all<T: Clone + 'static>(&self, flag: &Flag<T>) -> Vec<T> {
        let values = self.find(flag).into_iter().flat_map(|setting| &setting.values.parsed);
        values.filter_map(|value| value.downcast_ref().cloned()).collect()
    }

    /// The last value that the user gave, and never the default.
    pub fn get<T: Clone + 'static>(&self, flag: &Flag<T>) -> Option<T> {
        self.all(flag).pop()
    }

    /// The user's value, or else the default. A flag that declares no default is an error.
    pub fn value<T: Clone + 'static>(&self, flag: &Flag<T>) -> Result<T> {
        self.get_or_default(flag).with_context(|| format!("--{} has no default", flag.spec().long))
    }

    /// As `value`, for a flag that has a default in some subcommands only.
    pub fn get_or_default<T: Clone + 'static>(&self, flag: &Flag<T>) -> Option<T> {
        let spec = self.defaults.iter().copied().find(|own| own.long == flag.spec().long).unwrap_or(flag.spec());
        self.get(flag).or_else(|| flag.parse(spec.default?.as_ref()).ok())
    }

    /// The values of several flags, interleaved as they were typed.
    pub fn all_in_order<T: Clone + 'static>(&self, flags: &[&Flag<T>]) -> Vec<T> {
        let mut placed: Vec<(usize, T)> = Vec::new();
        for &flag in flags {
            let mut places =
                self.is_typed(flag).then(|| self.matches.indices_of(flag.spec().long)).flatten().into_iter().flatten();
            placed.extend(self.all(flag).into_iter().map(|value| (places.next().unwrap_or(0), value)));
        }
        placed.sort_by_key(|(place, _)| *place);
        placed.into_iter().map(|(_, value)| value).collect()
    }

    /// The words given for a positional argument.
    pub fn words(&self, id: &str) -> Vec<OsString> {
        typed_words(&self.matches, id)
    }

    /// For a check that cannot be a flag's rule, because the check needs the contents of a file or of stdin.
    pub fn refuse_if_typed(&self, flag: &dyn AnyFlag, why: &str) -> Result<()> {
        if self.is_typed(flag) {
            bail!("--{} {why}", flag.spec().long);
        }
        Ok(())
    }
}

pub fn typed_words(matches: &ArgMatches, id: &str) -> Vec<OsString> {
    matches.try_get_raw(id).ok().flatten().into_iter().flatten().map(OsStr::to_owned).collect()
}
