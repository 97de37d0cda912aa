//! Turns words into a subcommand and its settings. Only the chosen subcommand's definition is built.

use std::ffi::OsString;

use anyhow::{Result, bail};
use clap::{ArgMatches, Command};

use super::resolve::resolve;
use super::settings::{Settings, typed_words};
use super::subcommand::{COMMAND, Subcommand};
use super::{help, usage_error};

/// The closed list of subcommands. `default` runs when none is named.
pub struct Grammar {
    pub default: &'static Subcommand,
    pub others: &'static [&'static Subcommand],
}

/// What the command line asks for.
pub enum Parsed {
    Run(&'static Subcommand, ArgMatches),
    /// Help or the version.
    Print(String),
}

impl Grammar {
    pub fn all(&self) -> impl Iterator<Item = &'static Subcommand> {
        std::iter::once(self.default).chain(self.others.iter().copied())
    }

    pub fn find(&self, word: &OsString) -> Option<&'static Subcommand> {
        self.all().find(|subcommand| word == subcommand.name)
    }

    /// The whole program, for help, man pages and completions.
    pub fn definition(&self) -> Command {
        self.nameless()
            .disable_help_subcommand(true)
            .subcommand_value_name("SUBCOMMAND")
            .subcommand_help_heading("Subcommands")
            .subcommands(self.all().map(help::definition))
    }

    /// The help of a subcommand, or of the whole program.
    pub fn help(&self, topic: Option<&Subcommand>, is_long: bool) -> String {
        match topic {
            _ if is_long => {
                help::long(topic.map_or_else(|| self.definition(), help::definition), topic.unwrap_or(self.default))
            }
            Some(subcommand) => help::short(subcommand, &format!("dobara {}", subcommand.name), &[]),
            None => {
                // Subcommands without options only print manuals, and are left to `--help`.
                let listed: Vec<_> = self.others.iter().copied().filter(|other| !other.groups.is_empty()).collect();
                help::short(self.default, "dobara", &listed)
            }
        }
    }

    fn nameless(&self) -> Command {
        help::definition(self.default).name("dobara").version(env!("CARGO_PKG_VERSION"))
    }

    /// `words` are the arguments after the program's name.
    pub fn parse(&self, words: &[OsString]) -> Result<Parsed> {
        let named = words.first().and_then(|word| self.find(word));
        let (subcommand, words) = match (named, words) {
            (Some(subcommand), [_, rest @ ..]) => (subcommand, rest),
            _ => (self.default, words),
        };
        let parse_with = |definition: Command| definition.no_binary_name(true).try_get_matches_from(words);
        // Defining a flag costs more than parsing it, and a flag that no word names cannot change the result.
        // Skipping such flags saves 8% of a quick `dobara http` and 3% of `dobara -- true`. Help needs every flag.
        let parsed = parse_with(subcommand.with_flags(|spec| words.iter().any(|word| spec.may_be_in(word))))
            .or_else(|_| parse_with(named.map_or_else(|| self.nameless(), help::definition)));
        let matches = match parsed {
            Ok(matches) => matches,
            Err(error) if error.kind() == clap::error::ErrorKind::DisplayHelp => {
                return Ok(Parsed::Print(self.help(named, words.iter().any(|word| word == "--help"))));
            }
            Err(error) if !error.use_stderr() => return Ok(Parsed::Print(error.to_string())),
            Err(error) => bail!(usage_error::message(&self.all().collect::<Vec<_>>(), subcommand, words, &error)),
        };
        if named.is_none() {
            self.refuse_misplaced_subcommand(words, &typed_words(&matches, COMMAND))?;
        }
        Ok(Parsed::Run(subcommand, matches))
    }

    pub fn settings(&self, subcommand: &Subcommand, matches: ArgMatches, words: &[OsString]) -> Result<Settings> {
        let command_follows_dashes = follows_dashes(words, &typed_words(&matches, COMMAND));
        let settings =
            resolve(matches, subcommand.flags(), &subcommand.overrides, self.all().flat_map(Subcommand::flags))?;
        Ok(Settings { command_follows_dashes, subcommand_names: self.all().map(|one| one.name).collect(), ..settings })
    }

    fn refuse_misplaced_subcommand(&self, words: &[OsString], command: &[OsString]) -> Result<()> {
        match command.first().and_then(|word| self.find(word)) {
            Some(Subcommand { name, .. }) if !follows_dashes(words, command) => bail!(
                "'{name}' is a subcommand and goes first: dobara {name} [OPTIONS] ...\n\
                 To run a program called {name}, put -- before it: dobara [OPTIONS] -- {name} ..."
            ),
            _ => Ok(()),
        }
    }
}

fn follows_dashes(words: &[OsString], command: &[OsString]) -> bool {
    words.iter().rev().nth(command.len()).is_some_and(|word| word == "--")
}
