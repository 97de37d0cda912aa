//! The parts of a flag that do not depend on the type of its value, and their definition for the parser.

use std::ffi::{OsStr, OsString};

use clap::builder::{PossibleValue, TypedValueParser};
use clap::{Arg, ArgAction, ValueHint};

/// Where a flag may be set. Each variant allows the sources before it too.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum AllowedSources {
    CommandLine,
    Profile,
    Environment,
}

#[derive(Clone, Copy, Debug)]
pub struct FlagSpec {
    pub long: &'static str,
    pub short: Option<char>,
    /// The placeholder in the help. A switch has none.
    pub value: Option<&'static str>,
    pub help: &'static str,
    /// What the man page adds to the help.
    pub details: &'static str,
    pub scope: AllowedSources,
    pub repeatable: bool,
    /// The flag's variable is removed from a command's environment.
    pub private: bool,
    /// The flag's value is never shown in a message.
    pub secret: bool,
    /// The flag's value is run by the shell.
    pub script: bool,
    pub default: Option<&'static str>,
    pub(super) default_note: &'static str,
    pub(super) comma_list: bool,
    pub(super) adds_to_profile: bool,
    pub(super) completes_paths: bool,
    pub(super) curl_style: bool,
    pub(super) choices: &'static [&'static str],
}

impl FlagSpec {
    pub(super) const fn new(long: &'static str, value: Option<&'static str>, help: &'static str) -> Self {
        Self {
            long,
            short: None,
            value,
            help,
            details: "",
            scope: AllowedSources::Profile,
            repeatable: false,
            private: false,
            secret: false,
            script: false,
            default: None,
            default_note: "",
            comma_list: false,
            adds_to_profile: false,
            completes_paths: false,
            curl_style: false,
            choices: &[],
        }
    }

    /// Whether the variable is `DOBARA_<FLAG>`.
    pub fn is_named_by(&self, variable: &OsStr) -> bool {
        let name = self.long.bytes().map(|byte| if b"-.".contains(&byte) { b'_' } else { byte.to_ascii_uppercase() });
        variable.as_encoded_bytes().iter().copied().eq("DOBARA_".bytes().chain(name))
    }

    pub fn is_read_from(&self, variable: &OsStr) -> bool {
        self.scope == AllowedSources::Environment && self.is_named_by(variable)
    }

    /// False only if the word cannot name this flag.
    pub fn may_be_in(&self, word: &OsStr) -> bool {
        match word.as_encoded_bytes() {
            [b'-', b'-', long @ ..] => long.starts_with(self.long.as_bytes()),
            [b'-', shorts @ ..] => shorts.iter().any(|&byte| Some(char::from(byte)) == self.short),
            _ => false,
        }
    }

    pub fn to_arg(self, heading: &'static str, completions: Vec<&'static str>) -> Arg {
        let help = match (self.default.unwrap_or_default(), self.default_note) {
            ("", "") => self.help.into(),
            (default, note) => format!("{} [default: {default}{note}]", self.help),
        };
        let arg = Arg::new(self.long).long(self.long).short(self.short).help(help).help_heading(heading);
        let Some(value) = self.value else {
            return arg.action(ArgAction::SetTrue).overrides_with(self.long);
        };
        arg.action(if self.repeatable || self.curl_style { ArgAction::Append } else { ArgAction::Set })
            .value_name(value)
            .value_hint(if self.completes_paths { ValueHint::AnyPath } else { ValueHint::Other })
            .value_parser(Unparsed(completions))
            .hide_possible_values(true)
            .allow_negative_numbers(true)
            .allow_hyphen_values(self.curl_style)
    }
}

/// Leaves a value as it is, because typed, environment and profile values are all parsed in one later step.
#[derive(Clone)]
struct Unparsed(Vec<&'static str>);

impl TypedValueParser for Unparsed {
    type Value = OsString;

    fn parse_ref(&self, _: &clap::Command, _: Option<&Arg>, value: &OsStr) -> Result<OsString, clap::Error> {
        Ok(value.to_owned())
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        if self.0.is_empty() { None } else { Some(Box::new(self.0.iter().map(PossibleValue::new))) }
    }
}
