//! Merges the command line, the environment and a profile into `Settings`, and applies the rules of the flags
//! that are set. Resolving reads the profile and changes nothing.
//!
//! One rule can depend on the result of another: `--shell` needs a script, and the script `--on-change` needs
//! `--breaker`. So each round judges every flag against the previous round's survivors, until two rounds agree.
//! The order in which flags are declared or read therefore has no effect on which of them apply.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::rc::Rc;

use anyhow::{Result, anyhow, bail};
use clap::ArgMatches;
use clap::parser::ValueSource;

use super::flag::{AnyFlag, FlagValues, Flags, contains};
use super::network::NETWORK;
use super::network_changes;
use super::profile::{self, Profile};
use super::rules::{self, Rows, Rule};
use super::settings::{Setting, SettingSource, Settings, typed_words};
use super::spec::AllowedSources;
use crate::text::printable;

/// How one subcommand treats flags that it shares with others.
pub struct Overrides {
    /// Copies of flags with another default or help, such as `DELAY.default("50ms")`.
    pub defaults: Flags,
    /// The subcommand's own rules, which come before `rules::SHARED`.
    pub rules: Rows,
    /// Flags that are not read from the environment here.
    pub no_environment: &'static [Flags],
}

impl Overrides {
    pub const NONE: Self = Self { defaults: &[], rules: &[], no_environment: &[] };

    fn reads_environment(&self, flag: &dyn AnyFlag) -> bool {
        !self.no_environment.iter().any(|flags| contains(flags, flag))
    }
}

/// A flag that the user set, before the rules say whether the flag applies.
struct Candidate {
    setting: Rc<Setting>,
    rules: Vec<&'static Rule>,
    /// The message for the flag's first invalid value, which matters only if the flag applies.
    invalid: Option<String>,
}

/// `known` are the flags of every subcommand, since one profile may serve several.
pub fn resolve(
    matches: ArgMatches,
    flags: impl Iterator<Item = &'static dyn AnyFlag> + Clone,
    overrides: &Overrides,
    known: impl Iterator<Item = &'static dyn AnyFlag>,
) -> Result<Settings> {
    let environment: Vec<(OsString, OsString)> = std::env::vars_os()
        .filter(|(name, value)| name.as_encoded_bytes().starts_with(b"DOBARA_") && !value.is_empty())
        .collect();
    let known: Vec<_> = known.collect();
    for (name, _) in &environment {
        refuse_if_unread(name, flags.clone(), &known)?;
    }
    let read = flags.clone().filter(|flag| overrides.reads_environment(*flag));
    let is_private = |name: &OsString| read.clone().any(|flag| flag.spec().private && flag.spec().is_read_from(name));
    let empty = Settings {
        command_follows_dashes: false,
        subcommand_names: Vec::new(),
        in_force: Vec::new(),
        matches: Rc::new(matches),
        defaults: overrides.defaults.iter().map(|flag| flag.spec()).collect(),
        private_variables: environment.iter().map(|(name, _)| name.clone()).filter(is_private).collect(),
    };
    let resolve_with = |profile: Option<&Profile>, wanted: &dyn Fn(&dyn AnyFlag) -> bool| {
        let given = |flag| Candidate::find(flag, &empty.matches, &environment, profile, overrides);
        apply_rules(&flags.clone().filter(|flag| wanted(*flag)).filter_map(given).collect::<Vec<_>>(), empty.clone())
    };
    // `--config` needs `--profile` or `--network`.
    let of_files = resolve_with(None, &|flag| contains(profile::GROUP.flags, flag) || contains(&[&NETWORK], flag))?;
    let profile = profile::load(&of_files, known.iter().copied())?;
    let mut settings = resolve_with(profile.as_ref(), &|_| true)?;
    if settings.is_on(&NETWORK) {
        network_changes::add_from_files(&mut settings, known.into_iter())?;
    }
    Ok(settings)
}

/// A variable that names one of these flags is never ignored, unless another subcommand reads that variable.
fn refuse_if_unread(
    variable: &OsString,
    mut flags: impl Iterator<Item = &'static dyn AnyFlag>,
    known: &[&dyn AnyFlag],
) -> Result<()> {
    let Some(spec) = flags.find(|flag| flag.spec().is_named_by(variable)).map(|flag| flag.spec()) else {
        return Ok(());
    };
    if known.iter().any(|flag| flag.spec().is_read_from(variable)) {
        return Ok(());
    }
    let or_profile = if spec.scope == AllowedSources::Profile { " or in a profile" } else { "" };
    bail!(
        "{} is set, but --{} is never taken from the environment; unset it, and give the option on the command line{or_profile}",
        variable.display(),
        spec.long
    )
}

fn apply_rules(candidates: &[Candidate], mut settings: Settings) -> Result<Settings> {
    let mut survivors: Vec<&Candidate> = candidates.iter().collect();
    // A chain of rules is no longer than the number of flags.
    for _ in 0..=candidates.len() {
        settings.in_force = survivors.iter().map(|survivor| Rc::clone(&survivor.setting)).collect();
        let next: Vec<&Candidate> = candidates.iter().filter(|one| one.survives(&survivors, &settings)).collect();
        if next.iter().map(|one| one.setting.spec.long).eq(settings.iter().map(|setting| setting.spec.long)) {
            break;
        }
        survivors = next;
    }
    let invalid = survivors.iter().find_map(|one| one.invalid.clone());
    let unmet = || survivors.iter().find_map(|one| Some(format!("{} {}", one.setting.name(), one.unmet(&settings)?)));
    let tie = || survivors.iter().find_map(|one| survivors.iter().find_map(|other| one.conflict(other, &settings)));
    invalid.or_else(unmet).or_else(tie).map_or(Ok(settings.clone()), |message| Err(anyhow!(message)))
}

impl Candidate {
    fn find(
        flag: &'static dyn AnyFlag,
        matches: &ArgMatches,
        environment: &[(OsString, OsString)],
        profile: Option<&Profile>,
        overrides: &Overrides,
    ) -> Option<Self> {
        let spec = flag.spec();
        // The parser knows only the flags that the words could name.
        let is_typed = matches.ids().any(|id| id == spec.long)
            && matches.value_source(spec.long) == Some(ValueSource::CommandLine);
        let variable = environment.iter().find(|(name, _)| spec.is_read_from(name));
        let (source, (place, words)) = match variable {
            _ if is_typed => {
                let kept = profile.filter(|_| spec.adds_to_profile).and_then(|profile| profile.get(spec));
                let kept = kept.into_iter().flat_map(|(_, entry)| entry.values.clone());
                (SettingSource::Typed, ("command line".into(), kept.chain(typed_words(matches, spec.long)).collect()))
            }
            Some((name, value)) if overrides.reads_environment(flag) => {
                (SettingSource::Environment, (name.to_string_lossy().into(), vec![value.clone()]))
            }
            _ => {
                let (depth, entry) = profile?.get(spec)?;
                (SettingSource::Profile(Reverse(depth)), (entry.place.clone(), entry.values.clone()))
            }
        };
        let mut setting = Setting { spec, source, place, words, values: FlagValues::default() };
        let parsed = flag.parse_all(&setting.words).map_err(|(word, why)| {
            // A URL may hold a password, whichever flag has the URL.
            let word = word.to_string_lossy();
            let quoted =
                if spec.secret || word.contains("://") { String::new() } else { format!(" '{}'", printable(&word)) };
            format!("invalid value{quoted} for {}: {why}", setting.name())
        });
        let invalid = parsed.map(|values| setting.values = values).err();
        let rows = overrides.rules.iter().chain(rules::SHARED).filter(|(flags, _)| contains(flags, flag));
        Some(Self { setting: Rc::new(setting), rules: rows.map(|(_, rule)| rule).collect(), invalid })
    }

    /// A typed flag always survives, so that a broken rule is reported.
    fn survives(&self, rivals: &[&Self], previous: &Settings) -> bool {
        if self.setting.source == SettingSource::Typed {
            return true;
        }
        // The rules may read the flag's own value, even if the previous round dropped the flag.
        let mut settings = previous.clone();
        settings.in_force.push(Rc::clone(&self.setting));
        let mut stronger = rivals.iter().filter(|rival| rival.setting.source > self.setting.source);
        self.unmet(&settings).is_none()
            && !stronger
                .any(|rival| self.conflict(rival, &settings).or_else(|| rival.conflict(self, &settings)).is_some())
    }

    /// Why the flag cannot apply, conflicts apart.
    fn unmet(&self, settings: &Settings) -> Option<String> {
        self.rules.iter().find_map(|rule| match **rule {
            Rule::Needs(flags, why) => (!flags.iter().any(|flag| settings.is_on(*flag))).then(|| why.into()),
            Rule::OnlyIf(applies, why) => (!applies(settings)).then(|| why.into()),
            Rule::Unless(why) => why(settings),
            Rule::Conflicts(_) | Rule::ConflictsIf(..) | Rule::SameAs(_) => None,
        })
    }

    /// The message for a conflict with `other` that is in this flag's rows.
    fn conflict(&self, other: &Self, settings: &Settings) -> Option<String> {
        let (own, other) = (&self.setting, &other.setting);
        let is_in = |flags: Flags| flags.iter().any(|flag| flag.spec().long == other.spec.long);
        let both_on = !own.values.is_off && !other.values.is_off;
        let reason = self.rules.iter().find_map(|rule| match **rule {
            Rule::Conflicts(flags) if both_on && is_in(flags) => Some(None),
            Rule::ConflictsIf(flags, holds, reason) if both_on && is_in(flags) && holds(settings) => Some(reason),
            Rule::SameAs(flags) if (both_on || own.source != other.source) && is_in(flags) => Some(None),
            _ => None,
        })?;
        let reason = reason.map(|reason| format!("{reason}: ")).unwrap_or_default();
        Some(format!("{reason}{} contradicts {}; leave one out", own.name(), other.name()))
    }
}
