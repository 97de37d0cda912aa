//! Turns words into a subcommand and its settings. Only the chosen subcommand's definition is built.

use std::ffi::OsString;

use anyhow::{Result, bail};
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};

use super::flag::{AnyFlag, Group};
use super::resolve::{Overrides, resolve};
use super::settings::{Settings, typed_words};
use super::spec::FlagSpec;
use super::{help, usage_error};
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
    /// The flags that `-h` shows, each with a text that fits on its line.
    pub common: &'static [(&'static str, &'static str)],
    /// What closes `--help`.
    pub notes: &'static str,
    pub groups: &'static [&'static Group],
    pub overrides: Overrides,
    pub positionals: fn() -> Vec<Arg>,
    /// Gives a better message for an unknown flag, if it has one.
    pub unknown_flag: fn(&str) -> Option<String>,
    pub run: fn(Settings) -> Result<Exit>,
}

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

    pub fn closing_notes(&self) -> String {
        help::notes(self)
    }

    pub fn definition(&self) -> Command {
        let help = Arg::new("help").short('h').long("help").action(ArgAction::Help);
        let help = help.help("Print the common options (-h), or all of them (--help)");
        let command = self.with_flags(|_| true).disable_help_flag(true).arg(help);
        let command = command.about(self.about).override_usage(self.usage);
        let notes = self.closing_notes();
        let command = if notes.is_empty() { command } else { command.after_help(notes) };
        if self.examples.is_empty() {
            return command;
        }
        command.help_template(format!(
            "{{about}}\n\nExamples:\n{}\n\n{{usage-heading}} {{usage}}\n\n{{all-args}}{{after-help}}",
            self.examples
        ))
    }

    fn with_flags(&self, wanted: impl Fn(&FlagSpec) -> bool) -> Command {
        let flags = self.groups.iter().flat_map(|group| group.flags.iter().map(|flag| (flag, group.heading)));
        let flags = flags.filter(|(flag, _)| wanted(flag.spec())).map(|(flag, heading)| {
            let own = self.overrides.defaults.iter().find(|own| own.spec().long == flag.spec().long);
            own.unwrap_or(flag).spec().to_arg(heading, flag.completions())
        });
        Command::new(self.name).args((self.positionals)()).args(flags)
    }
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
            .subcommands(self.all().map(Subcommand::definition))
    }

    /// The help of a subcommand, or of the whole program.
    pub fn help(&self, topic: Option<&Subcommand>, is_long: bool) -> String {
        match topic {
            _ if is_long => topic.map_or_else(|| self.definition(), Subcommand::definition).render_help().to_string(),
            Some(subcommand) => help::short(subcommand, &format!("dobara {}", subcommand.name), &[]),
            None => {
                // Those without options only print manuals, and are left to `--help`.
                let listed: Vec<_> = self.others.iter().copied().filter(|other| !other.groups.is_empty()).collect();
                help::short(self.default, "dobara", &listed)
            }
        }
    }

    fn nameless(&self) -> Command {
        self.default.definition().name("dobara").version(env!("CARGO_PKG_VERSION"))
    }

    /// `words` are the arguments after the program's name.
    pub fn parse(&self, words: &[OsString]) -> Result<Parsed> {
        let named = words.first().and_then(|word| self.find(word));
        let (subcommand, words) = match (named, words) {
            (Some(subcommand), [_, rest @ ..]) => (subcommand, rest),
            _ => (self.default, words),
        };
        let parse_with = |definition: Command| definition.no_binary_name(true).try_get_matches_from(words);
        // Defining a flag costs more than parsing it, and one that no word names cannot change the result.
        // That saves 8% of a quick `dobara http` and 3% of `dobara -- true`. Help and suggestions need them all.
        let parsed = parse_with(subcommand.with_flags(|spec| words.iter().any(|word| spec.may_be_in(word))))
            .or_else(|_| parse_with(named.map_or_else(|| self.nameless(), Subcommand::definition)));
        let matches = match parsed {
            Ok(matches) => matches,
            Err(error) if error.kind() == clap::error::ErrorKind::DisplayHelp => {
                return Ok(Parsed::Print(self.help(named, words.iter().any(|word| word == "--help"))));
            }
            Err(error) if !error.use_stderr() => return Ok(Parsed::Print(error.to_string())),
            Err(error) => bail!(usage_error::message(self, subcommand, words, &error)),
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
