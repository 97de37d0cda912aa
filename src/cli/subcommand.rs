//! The declaration of a subcommand.

use std::ffi::OsString;

use anyhow::{Result, bail};
use clap::{Arg, ArgAction, Command, ValueHint};

use super::flag::{AnyFlag, Group};
use super::resolve::Overrides;
use super::settings::Settings;
use super::spec::FlagSpec;
use crate::exit::Exit;

/// The positional argument that holds a command and its arguments.
pub const COMMAND: &str = "COMMAND";

/// The declaration of one subcommand: its help, its flags and the function that runs it.
pub struct Subcommand {
    pub name: &'static str,
    pub about: &'static str,
    /// What follows `Usage:`.
    pub usage: &'static str,
    /// Lines of shell, indented by two spaces, that open the help.
    pub examples: &'static str,
    /// The flags that `-h` shows and `--help` puts first, each with a text that fits on its line.
    pub common: &'static [(&'static str, &'static str)],
    /// What closes `--help`.
    pub notes: &'static str,
    /// What follows the notes in the man page, in the same form.
    pub reference: &'static str,
    /// The long names of the flags that are there for curl's sake, with spaces between. `--help` only lists them.
    pub curl_flags: &'static str,
    pub groups: &'static [&'static Group],
    pub overrides: Overrides,
    pub positionals: fn() -> Vec<Arg>,
    /// Gives a better message for an unknown flag, or `None` to keep the usual message.
    pub unknown_flag: fn(&str) -> Option<String>,
    pub run: fn(Settings) -> Result<Exit>,
}

/// A positional argument whose words are kept byte for byte.
pub fn positional(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).help(help).value_parser(clap::value_parser!(OsString))
}

/// A command to run: its first word ends dobara's options.
pub fn command_words(help: &'static str) -> Arg {
    positional(COMMAND, help)
        .action(ArgAction::Append)
        .num_args(1..)
        .trailing_var_arg(true)
        .value_hint(ValueHint::CommandWithArguments)
}

impl Subcommand {
    /// The values of the optional fields. Every subcommand sets its own name, about, usage and run.
    pub const BASE: Self = Self {
        name: "",
        about: "",
        usage: "",
        examples: "",
        common: &[],
        notes: "",
        reference: "",
        curl_flags: "",
        groups: &[],
        overrides: Overrides::NONE,
        positionals: Vec::new,
        unknown_flag: |_| None,
        run: |_| bail!("this subcommand has nothing to run"),
    };

    pub fn flags(&self) -> impl Iterator<Item = &'static dyn AnyFlag> + Clone + use<> {
        self.groups.iter().flat_map(|group| group.flags.iter().copied())
    }

    /// The flag of this name, with the subcommand's own default.
    pub fn spec(&self, long: &str) -> Option<&'static FlagSpec> {
        let mut flags = self.overrides.defaults.iter().copied().chain(self.flags());
        flags.find(|flag| flag.spec().long == long).map(|flag| flag.spec())
    }

    /// The wanted flags, as the parser defines them.
    pub fn args(&self, wanted: impl Fn(&FlagSpec) -> bool) -> impl Iterator<Item = Arg> {
        let flags = self.groups.iter().flat_map(|group| group.flags.iter().map(|flag| (flag, group.heading)));
        flags.filter(move |(flag, _)| wanted(flag.spec())).map(|(flag, heading)| {
            let own = self.overrides.defaults.iter().find(|own| own.spec().long == flag.spec().long);
            own.unwrap_or(flag).spec().to_arg(heading, flag.completions())
        })
    }

    /// Defines the positional arguments and the wanted flags for the parser.
    pub fn with_flags(&self, wanted: impl Fn(&FlagSpec) -> bool) -> Command {
        Command::new(self.name).args((self.positionals)()).args(self.args(wanted))
    }
}
