//! The catalogue of `--network`: which command lines are safe to repeat.
//!
//! A line is safe if a second attempt can neither do anything twice nor succeed with a wrong result. Whatever the
//! catalogue does not know is left alone, be it a program, a subcommand or one option.

pub mod entry;
mod launchers;
mod options;
pub mod startup_files;
mod table;
#[cfg(test)]
mod tests;
mod urls;

use std::borrow::Cow;
use std::ffi::OsString;

use entry::Entry;
use options::{Options, Scan};
use table::{Command, Operands, PROGRAMS, Program};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Safety {
    Repeat(Download),
    /// `why` is one sentence, which quotes no value from the line.
    Leave {
        why: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Download {
    /// A label with no secret, such as `pip install`.
    pub step: String,
    /// A regex for the output of a command that exits 0 after a failed download.
    pub fail_on: Option<&'static str>,
    /// The folder in which the command saves under a name that is free, as wget does. Once an attempt has left a file
    /// there, another would save beside that file, and the job would read the half.
    pub saves_in: Option<String>,
}

/// The built-in table, with a team's changes.
#[derive(Clone, Debug, Default)]
pub struct Catalogue {
    added: Vec<Entry>,
    removed: Vec<Entry>,
}

impl Catalogue {
    pub fn builtin() -> Self {
        Self::default()
    }

    /// Each text is an `Entry`. A removal wins over an addition.
    pub fn with_changes(mut self, add: &[String], remove: &[String]) -> Result<Self, String> {
        for text in add {
            self.added.push(Entry::addition(text)?);
        }
        for text in remove {
            self.removed.push(Entry::removal(text)?);
        }
        Ok(self)
    }

    /// The names of the programs that have a safe command, in order. `pip3` stands for `pip3.12` too.
    pub fn programs(&self) -> Vec<String> {
        let names = PROGRAMS.iter().map(|program| program.name).chain(self.added.iter().map(|entry| &*entry.program));
        let mut names: Vec<String> = names.filter(|name| !self.is_removed(name, "")).map(String::from).collect();
        if names.iter().any(|name| name == "pip") {
            names.push("pip3".into());
        }
        names.sort();
        names.dedup();
        names
    }

    pub fn judge(&self, words: &[OsString]) -> Safety {
        let words: Vec<Cow<str>> = words.iter().map(|word| word.to_string_lossy()).collect();
        let words: Vec<&str> = words.iter().map(|word| &**word).collect();
        self.repeatable(&words).unwrap_or_else(|why| Safety::Leave { why })
    }

    fn repeatable(&self, words: &[&str]) -> Result<Safety, String> {
        let (name, arguments) = launchers::look_through(words)?;
        let program = table::program(name);
        let (subcommand, download) = match program.and_then(|program| self.builtin_command(program, arguments)) {
            Some(found) => found?,
            None => (self.added_command(name, program, arguments)?, Download::default()),
        };
        let step = format!("{name} {subcommand}").trim_end().to_owned();
        if self.is_removed(name, &subcommand) {
            return Err(format!("--network-remove takes {step} out of the catalogue."));
        }
        Ok(Safety::Repeat(Download { step, ..download }))
    }

    /// The subcommand, and all of its download but the step. `None` if the arguments name no safe command.
    fn builtin_command(&self, program: &Program, arguments: &[&str]) -> Option<Result<(String, Download), String>> {
        program.commands.iter().find_map(|command| {
            let added = self.added.iter().filter(|it| it.program == program.name && it.subcommand == command.name());
            let added = added.flat_map(|entry| &entry.options).map(String::as_str);
            let harmless = added.chain([program.options]).chain(command.options.iter().copied()).collect();
            let scan = Options { harmless, harmful: program.harmful }.scan(arguments);
            command.is_named_by(&scan.operands).then(|| Ok((command.name().into(), check(program, command, scan)?)))
        })
    }

    /// The subcommand of the team's entry that covers the arguments.
    fn added_command(&self, name: &str, program: Option<&Program>, arguments: &[&str]) -> Result<String, String> {
        let shared = Options { harmless: program.iter().map(|program| program.options).collect(), harmful: &[] };
        let Scan { operands, objection, .. } = shared.scan(arguments);
        let mut entries = self.added.iter().filter(|entry| entry.program == name && !entry.is_builtin());
        if let Some(entry) = entries.find(|entry| entry.covers(&operands, arguments)) {
            return Ok(entry.subcommand.clone());
        }
        let Some(program) = program else { return Err("The catalogue does not have this command.".into()) };
        if let Some(why) = objection.filter(|_| operands.is_empty()) {
            return Err(why);
        }
        let mut known: Vec<&str> = program.commands.iter().map(Command::name).collect();
        known.dedup();
        Err(format!("The catalogue has only these commands of {name}: {}.", known.join(", ")))
    }

    fn is_removed(&self, program: &str, subcommand: &str) -> bool {
        self.removed.iter().any(|entry| entry.program == program && entry.leads(subcommand.split(' ')))
    }
}

/// Says why a line that names a safe command is not safe after all.
fn check(program: &Program, command: &Command, scan: Scan) -> Result<Download, String> {
    if let Some(why) = scan.objection {
        return Err(why);
    }
    if scan.operands.iter().any(|operand| options::is_stream(operand)) {
        return Err("It reads a stream, which a second attempt would find empty.".into());
    }
    if command.operands == Operands::Urls {
        urls::check(&scan)?;
    }
    let saves_in = program.free_names.as_ref().filter(|names| scan.values_of(names.unless).next().is_none());
    let saves_in = saves_in.map(|names| scan.values_of(names.folder).last().unwrap_or(".").into());
    Ok(Download { step: String::new(), fail_on: command.fail_on, saves_in })
}
