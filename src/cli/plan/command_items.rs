//! `dobara --each`: the command or the script of each item.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::batch::list::Format;
use crate::batch::plan::{BatchOptions, ItemFacts, ItemPlanner};
use crate::cli::batch::{PROCESS_DESCRIPTORS, SettingsTemplate, check_with_sample};
use crate::cli::item::Item;
use crate::cli::records::{self, FORMAT};
use crate::cli::settings::Settings;
use crate::cli::subcommand::Subcommand;
use crate::cli::{scripts, streams};
use crate::command::{CommandPlan, Holding, failure_to_start, find_pipe};
use crate::output::destination::Destination;
use crate::platform::paths::path_from_bytes;
use crate::policy::record::Record;
use crate::policy::shell_text::script_of_shell;
use crate::policy::template;
use crate::run::plan::{RunNames, RunPlan, TargetPlan};
use crate::run::run_end::{LastFailure, RunEnd};

pub struct CommandItems {
    template: SettingsTemplate,
    words: Vec<OsString>,
    /// Under a plain list, `{.name}` in a word is the command's own, as kubectl's is.
    has_fields: bool,
    has_fallback: bool,
}

impl CommandItems {
    /// Refuses a command that would not get its items as text, and adds the command to the options.
    pub fn new(
        settings: &Settings,
        subcommand: &Subcommand,
        words: &[OsString],
        options: &mut BatchOptions,
    ) -> Result<Self> {
        let template = SettingsTemplate::new(settings, subcommand.flags())?;
        let script = settings.get(&scripts::COMMAND_SCRIPT);
        let has_fields = options.list.format != Format::Lines;
        let has_placeholder = |word: &OsString| has_placeholder(word, has_fields);
        if script.is_none() && script_of_shell(words).is_some_and(has_placeholder) {
            let remedy = if has_fields { "\"$DOBARA_FIELD_NAME\" for {.name}" } else { "\"$1\" for {}" };
            bail!("the shell would run each item as code; give the script to dobara's -c, and write {remedy}");
        }
        let writes_file = check_with_sample(|item| {
            let filled = template.fill(item)?;
            Ok(missing_folder(&filled).is_some() || matches!(destination(&filled)?, Destination::File(_)))
        })?;
        if writes_file && !template.has_placeholder(&streams::OUTPUT) {
            bail!("every item would write the same --output; put {{}} in its name, or use > FILE for all the output");
        }
        let mut words = words.to_vec();
        // A program may read a row from its environment, but that is assumed only if the user knows of the table.
        let reads_variables =
            options.list.format.is_table() && (settings.has(&FORMAT) || !options.list.wanted.is_empty());
        if script.is_none() && !reads_variables && !words.iter().any(has_placeholder) {
            words.push(template::PLACEHOLDER.into());
            options.list.uses_whole_item = true;
        }
        if let Some(why) = find_pipe(&words) {
            bail!("every item of --each would read the same input, but {why}");
        }
        options.descriptors = PROCESS_DESCRIPTORS;
        if let Some(journal) = &mut options.journal {
            journal.work.depends_on_folder = true;
            if script.is_none() {
                journal.work.add_command(words.iter().map(|word| word.as_encoded_bytes()));
            }
        }
        Ok(Self { template, words, has_fields, has_fallback: settings.has(&scripts::FALLBACK) })
    }

    fn words_of(&self, record: &Record) -> Result<Vec<OsString>> {
        let (mut words, mut takes_options) = (Vec::with_capacity(self.words.len()), true);
        for word in &self.words {
            let typed = word.as_encoded_bytes();
            let filled = match self.has_fields {
                false => template::replace(typed, template::PLACEHOLDER, record.text.as_bytes()),
                // An argument may be empty, but part of a path may not.
                true if template::only_name(typed).is_some() => {
                    template::as_it_is(typed, record).map_err(|why| anyhow!(why))?
                }
                true => template::in_path(typed, record).map_err(|why| anyhow!(why))?,
            };
            ensure!(
                words.is_empty() || !takes_options || typed.starts_with(b"-") || !filled.starts_with(b"-"),
                "the command would take the item for an option; write -- before {{}}, or ./{{}} for a file"
            );
            takes_options &= word != "--";
            words.push(path_from_bytes(&filled).into());
        }
        Ok(words)
    }

    /// A program that is missing blocks the batch, since every item would fail in the same way.
    pub fn sample_target(&self, command: CommandPlan) -> Result<TargetPlan> {
        let is_lost = |program: &&OsString| {
            !self.has_fallback && !has_placeholder(program, self.has_fields) && is_missing(program.as_ref())
        };
        if let Some(program) = self.words.first().filter(is_lost) {
            let outcome = failure_to_start(program, &io::Error::new(io::ErrorKind::NotFound, "it is not on the PATH"));
            let (kind, message) = (outcome.kind, outcome.error.unwrap_or_default());
            return Ok(TargetPlan::Blocked(RunEnd::Permanent(LastFailure { kind, reason: kind.describe(), message })));
        }
        let holding = if command.holding == Holding::Unasked { Holding::Success } else { command.holding };
        Ok(TargetPlan::Command(CommandPlan { holding, ..command }.into()))
    }
}

impl ItemPlanner for CommandItems {
    fn output_files(&self, record: &Record) -> Result<Vec<PathBuf>> {
        let file = self.template.fill(Item::new(record))?.get(&streams::OUTPUT);
        Ok(file.filter(|_| self.template.has_placeholder(&streams::OUTPUT)).into_iter().collect())
    }

    fn plan(&self, sample: &RunPlan, item: &ItemFacts) -> Result<RunPlan> {
        let TargetPlan::Command(command) = &sample.target else { return Ok(sample.clone()) };
        let settings = self.template.fill(Item::new(&**item.record))?;
        let words = if command.is_script { self.words.clone() } else { self.words_of(item.record)? };
        let destination = match missing_folder(&settings) {
            Some(_) if item.is_dry_run => settings.get(&streams::OUTPUT).map(Destination::File),
            Some(folder) => {
                std::fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
                Some(destination(&settings)?)
            }
            None => Some(destination(&settings)?),
        };
        Ok(RunPlan {
            target: TargetPlan::Command(
                CommandPlan {
                    words,
                    destination,
                    rerun: None,
                    tests: None,
                    surroundings: Default::default(),
                    ..**command
                }
                .into(),
            ),
            // The names come from the words as they were typed, so that the items share their guards.
            names: RunNames { item: Some(item.name.into()), ..sample.names.clone() },
            item: Some(Rc::clone(item.record)),
            ..sample.clone()
        })
    }
}

fn has_placeholder(word: &OsString, has_fields: bool) -> bool {
    template::names(word.as_encoded_bytes()).any(|name| has_fields || name.is_none())
}

/// The words of a command in which to look for fields. Under a plain list, these are the ones that look like a mistake.
pub fn words_with_fields(settings: &Settings, words: &[OsString], list: &Path) -> Vec<OsString> {
    let is_plain = records::format(settings, list) == Format::Lines;
    let has_item = words.iter().any(|word| has_placeholder(word, false));
    let may_mean_field = |word: &&OsString| {
        let word = word.to_string_lossy();
        !is_plain || word.contains("://") || !(has_item || word.contains("jsonpath"))
    };
    words.iter().filter(|_| !settings.has(&scripts::COMMAND_SCRIPT)).filter(may_mean_field).cloned().collect()
}

/// An item's stdout is always held, because the items share one stdout.
fn destination(settings: &Settings) -> Result<Destination> {
    settings.get(&streams::OUTPUT).map_or(Ok(Destination::Stdout), |path| Destination::of_path(&path))
}

/// Whether a bare program name is missing from the `PATH`. Windows has ways of its own to find a program.
fn is_missing(program: &Path) -> bool {
    cfg!(unix)
        && program.components().count() == 1
        && std::env::var_os("PATH").is_some()
        && which::which(program).is_err()
}

fn missing_folder(settings: &Settings) -> Option<PathBuf> {
    settings.get(&streams::OUTPUT)?.parent().filter(|folder| *folder != "" && !folder.exists()).map(PathBuf::from)
}
