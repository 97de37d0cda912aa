//! A flag, declared once: its name, help and syntax, and where besides the command line it may be set.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::builder::{PossibleValue, TypedValueParser};
use clap::{Arg, ArgAction, ValueHint};

/// Where a flag may be set. Each includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Reach {
    CommandLine,
    Profile,
    Environment,
}

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub long: &'static str,
    pub short: Option<char>,
    /// The placeholder in the help. A switch has none.
    pub value: Option<&'static str>,
    pub help: &'static str,
    pub reach: Reach,
    pub repeatable: bool,
    /// Its variable is removed from a command's environment.
    pub private: bool,
    /// Its value is never shown in a message.
    pub secret: bool,
    curl_style: bool,
    choices: &'static [&'static str],
}

enum Syntax<T> {
    Text(fn(&str) -> Result<T, String>),
    Bytes(fn(&OsStr) -> Result<T, String>),
}

pub struct Flag<T> {
    spec: Spec,
    syntax: Syntax<T>,
}

/// A flag of any value type.
pub trait AnyFlag {
    fn spec(&self) -> &Spec;
    fn check(&self, value: &OsStr) -> Result<(), String>;
}

/// Flags that share a heading in the help.
pub struct Group {
    pub heading: &'static str,
    pub flags: &'static [&'static dyn AnyFlag],
}

impl<T> Flag<T> {
    /// A flag whose value is text. It may be typed or put in a profile.
    pub const fn new(
        long: &'static str,
        value: &'static str,
        parse: fn(&str) -> Result<T, String>,
        help: &'static str,
    ) -> Self {
        Self::with(long, Some(value), Syntax::Text(parse), help)
    }

    /// A flag whose value need not be UTF-8.
    pub const fn bytes(
        long: &'static str,
        value: &'static str,
        parse: fn(&OsStr) -> Result<T, String>,
        help: &'static str,
    ) -> Self {
        Self::with(long, Some(value), Syntax::Bytes(parse), help)
    }

    const fn with(long: &'static str, value: Option<&'static str>, syntax: Syntax<T>, help: &'static str) -> Self {
        let spec = Spec {
            long,
            short: None,
            value,
            help,
            reach: Reach::Profile,
            repeatable: false,
            private: false,
            secret: false,
            curl_style: false,
            choices: &[],
        };
        Self { spec, syntax }
    }

    pub const fn short(mut self, short: char) -> Self {
        self.spec.short = Some(short);
        self
    }

    /// Also read from `DOBARA_<FLAG>`.
    pub const fn env(mut self) -> Self {
        self.spec.reach = Reach::Environment;
        self
    }

    /// Read from `DOBARA_<FLAG>`, which a command does not inherit, so that a nested dobara does not reject itself.
    pub const fn private_env(mut self) -> Self {
        self.spec.private = true;
        self.env()
    }

    pub const fn typed_only(mut self) -> Self {
        self.spec.reach = Reach::CommandLine;
        self
    }

    pub const fn repeatable(mut self) -> Self {
        self.spec.repeatable = true;
        self
    }

    pub const fn secret(mut self) -> Self {
        self.spec.secret = true;
        self
    }

    /// As in curl, the value may start with a hyphen, and if the flag is given twice the last one counts.
    pub const fn curl_style(mut self) -> Self {
        self.spec.curl_style = true;
        self
    }

    /// Words for shell completion to offer.
    pub const fn choices(mut self, choices: &'static [&'static str]) -> Self {
        self.spec.choices = choices;
        self
    }

    pub fn parse(&self, value: &OsStr) -> Result<T, String> {
        match self.syntax {
            Syntax::Text(parse) => parse(value.to_str().ok_or("it is not valid UTF-8")?),
            Syntax::Bytes(parse) => parse(value),
        }
    }
}

impl Flag<bool> {
    pub const fn switch(long: &'static str, help: &'static str) -> Self {
        Self::with(long, None, Syntax::Text(super::values::boolean), help)
    }
}

impl Flag<PathBuf> {
    pub const fn path(long: &'static str, value: &'static str, help: &'static str) -> Self {
        Self::bytes(long, value, super::values::path, help)
    }
}

impl Flag<OsString> {
    pub const fn script(long: &'static str, help: &'static str) -> Self {
        Self::bytes(long, "SCRIPT", super::values::not_empty, help)
    }
}

impl<T> AnyFlag for Flag<T> {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn check(&self, value: &OsStr) -> Result<(), String> {
        self.parse(value).map(drop)
    }
}

impl Spec {
    pub fn variable(&self) -> String {
        format!("DOBARA_{}", self.long.to_ascii_uppercase().replace('-', "_"))
    }

    /// False only if the word cannot name this flag.
    pub fn may_be_in(&self, word: &OsStr) -> bool {
        match word.as_encoded_bytes() {
            [b'-', b'-', long @ ..] => long.starts_with(self.long.as_bytes()),
            [b'-', shorts @ ..] => shorts.iter().any(|&byte| Some(char::from(byte)) == self.short),
            _ => false,
        }
    }

    pub fn to_arg(self, heading: &'static str) -> Arg {
        let arg = Arg::new(self.long).long(self.long).short(self.short).help(self.help).help_heading(heading);
        let Some(value) = self.value else {
            return arg.action(ArgAction::SetTrue).overrides_with(self.long);
        };
        let hint = match value {
            "FILE" | "DIR" | "PATH" => ValueHint::AnyPath,
            _ => ValueHint::Other,
        };
        arg.action(if self.repeatable || self.curl_style { ArgAction::Append } else { ArgAction::Set })
            .value_name(value)
            .value_hint(hint)
            .value_parser(Unparsed(self.choices))
            .hide_possible_values(true)
            .allow_negative_numbers(true)
            .allow_hyphen_values(self.curl_style)
    }
}

/// Leaves a value as it is, because typed, environment and profile values are all parsed in one later step.
#[derive(Clone)]
struct Unparsed(&'static [&'static str]);

impl TypedValueParser for Unparsed {
    type Value = OsString;

    fn parse_ref(&self, _: &clap::Command, _: Option<&Arg>, value: &OsStr) -> Result<OsString, clap::Error> {
        Ok(value.to_owned())
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        if self.0.is_empty() { None } else { Some(Box::new(self.0.iter().map(PossibleValue::new))) }
    }
}
