//! One addition to the catalogue or removal from it, as a team writes it: a program, a subcommand, and options.
//!
//! For a command that the table has, the options become harmless. Any other command becomes safe with all its
//! options, on a line that has those of the entry.

use super::launchers::program_name;
use super::options::is_option;
use super::table;

/// Programs that run whatever they are given, so that an entry for one would cover a POST or a push.
const RUNS_ANYTHING: [&str; 8] = ["sudo", "env", "python", "sh", "bash", "dash", "zsh", "dobara"];

#[derive(Clone, Debug)]
pub struct Entry {
    pub(super) program: String,
    /// Words with a space between them, in the table's own spelling if it has the command.
    pub(super) subcommand: String,
    pub(super) options: Vec<String>,
}

impl Entry {
    pub fn addition(text: &str) -> Result<Self, String> {
        let entry = Self::parse(text)?;
        let Some(program) = table::program(&entry.program) else { return Ok(entry) };
        let name = program.name;
        let words: Vec<&str> = entry.subcommand.split_whitespace().collect();
        if !entry.is_builtin() && program.commands.iter().any(|command| command.is_named_by(&words)) {
            return Err(format!("the catalogue has this command of {name}; leave out its operands"));
        }
        if !entry.is_builtin() && words.is_empty() {
            return Err(format!("that would cover all that {name} does; name one subcommand"));
        }
        Ok(entry)
    }

    pub fn removal(text: &str) -> Result<Self, String> {
        let entry = Self::parse(text)?;
        if !entry.options.is_empty() {
            return Err("name a program or a subcommand, with no option".into());
        }
        let Some(program) = table::program(&entry.program) else {
            let names: Vec<&str> = table::PROGRAMS.iter().map(|program| program.name).collect();
            return Err(format!("the catalogue has no such program; it has {}", names.join(", ")));
        };
        if !program.commands.iter().any(|command| entry.leads(command.name().split(' '))) {
            return Err(format!("the catalogue has no such command; write '{}' to remove them all", program.name));
        }
        Ok(entry)
    }

    fn parse(text: &str) -> Result<Self, String> {
        let mut words = text.split_whitespace();
        let program = words.next().ok_or("name a program, and perhaps a subcommand, as in 'helm pull'")?;
        // The name becomes a file and a shell function.
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_.+".contains(it);
        if !program.starts_with(|it: char| it.is_ascii_alphanumeric()) || !program.chars().all(is_plain) {
            return Err("start with a program's name as PATH finds it, with no folder, as in 'helm pull'".into());
        }
        let program = program_name(program);
        if RUNS_ANYTHING.contains(&program) {
            return Err(format!("{program} can run anything; name the program that it runs"));
        }
        let words: Vec<&str> = words.collect();
        let (subcommand, options) = words.split_at(words.iter().position(|it| is_option(it)).unwrap_or(words.len()));
        if !options.iter().all(|word| is_option(word) && *word != "--") {
            return Err("put the options last, and write one that takes a value as --name=".into());
        }
        let mut commands = table::program(program).into_iter().flat_map(|program| program.commands);
        let known = commands.find(|command| !subcommand.is_empty() && command.is_spelt(subcommand));
        Ok(Self {
            program: program.into(),
            subcommand: known.map_or_else(|| subcommand.join(" "), |command| command.name().into()),
            options: options.iter().map(|option| option.to_string()).collect(),
        })
    }

    pub(super) fn is_builtin(&self) -> bool {
        table::program(&self.program).is_some_and(|it| it.commands.iter().any(|it| it.name() == self.subcommand))
    }

    /// Whether the words start with this entry's subcommand.
    pub(super) fn leads<'a>(&self, mut words: impl Iterator<Item = &'a str>) -> bool {
        self.subcommand.split_whitespace().all(|word| words.next() == Some(word))
    }

    pub(super) fn covers(&self, operands: &[&str], arguments: &[&str]) -> bool {
        let has = |option: &String| match option.strip_suffix('=') {
            Some(name) => arguments.iter().any(|word| word.split('=').next() == Some(name)),
            None => arguments.contains(&option.as_str()),
        };
        self.leads(operands.iter().copied()) && self.options.iter().all(has)
    }
}
