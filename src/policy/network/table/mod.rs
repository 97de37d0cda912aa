//! The built-in programs, as constants, so that a call which is passed through parses nothing.
//! `options.rs` describes the lists of options.

mod languages;
mod python;
mod system;
mod transfers;

use super::options::{Harmful, matches};

pub const PROGRAMS: &[Program] = &[
    python::PIP,
    python::UV,
    python::POETRY,
    python::CONDA,
    Program { name: "mamba", ..python::CONDA },
    Program { name: "micromamba", ..python::CONDA },
    languages::NPM,
    languages::YARN,
    languages::PNPM,
    languages::CARGO,
    languages::GO,
    languages::GEM,
    languages::BUNDLE,
    system::APT_GET,
    Program { name: "apt", ..system::APT_GET },
    system::APK,
    system::DNF,
    Program { name: "yum", ..system::DNF },
    system::DOCKER,
    system::TERRAFORM,
    transfers::GIT,
    transfers::CURL,
    transfers::WGET,
];

pub fn program(name: &str) -> Option<&'static Program> {
    PROGRAMS.iter().find(|program| program.name == name)
}

pub struct Program {
    pub name: &'static str,
    /// The options that are harmless with all of `commands`.
    pub options: &'static str,
    pub commands: &'static [Command],
    pub harmful: Harmful,
    pub free_names: Option<FreeNames>,
}

/// For a program that saves `file.1` if `file` is there: the options that stop it, and those that choose the folder.
pub struct FreeNames {
    pub unless: &'static str,
    pub folder: &'static str,
}

impl Program {
    const fn new(name: &'static str, options: &'static str, commands: &'static [Command]) -> Self {
        Self { name, options, commands, harmful: &[], free_names: None }
    }
}

pub struct Command {
    /// The subcommand and its aliases, with `|` between them.
    spellings: &'static str,
    pub options: &'static [&'static str],
    pub operands: Operands,
    pub fail_on: Option<&'static str>,
}

#[derive(PartialEq, Eq)]
pub enum Operands {
    Any,
    /// An operand would make it another command, as in `yarn deploy`.
    None,
    Urls,
}

impl Command {
    const fn new(spellings: &'static str, options: &'static [&'static str]) -> Self {
        Self { spellings, options, operands: Operands::Any, fail_on: None }
    }

    const fn taking(self, operands: Operands) -> Self {
        Self { operands, ..self }
    }

    pub fn name(&self) -> &'static str {
        self.spellings.split('|').next().unwrap_or_default()
    }

    pub fn is_spelt(&self, words: &[&str]) -> bool {
        self.spellings.split('|').any(|spelling| {
            let spelling = spelling.split_whitespace();
            let is_same = |(own, word): (&str, &&str)| own == *word || own.ends_with('*') && matches(own, word);
            spelling.clone().count() == words.len() && spelling.zip(words).all(is_same)
        })
    }

    /// Whether a line with these operands runs this command.
    pub fn is_named_by(&self, operands: &[&str]) -> bool {
        const LONGEST_SPELLING: usize = 3;
        match self.operands {
            Operands::None => self.is_spelt(operands),
            _ => (0..=operands.len().min(LONGEST_SPELLING)).any(|length| self.is_spelt(&operands[..length])),
        }
    }
}
