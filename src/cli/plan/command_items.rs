//! `dobara --each`: the command or the script of each item.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::batch::names_item;
use crate::batch::plan::{BatchOptions, ItemFacts, ItemPlanner};
use crate::cli::batch::{PROCESS_DESCRIPTORS, SettingsTemplate, check_with_sample};
use crate::cli::item::Item;
use crate::cli::settings::Settings;
use crate::cli::subcommand::Subcommand;
use crate::cli::{scripts, streams};
use crate::command::{CommandPlan, Holding, failure_to_start, find_pipe};
use crate::output::destination::Destination;
use crate::platform::paths::path_from_bytes;
use crate::policy::shell_text::script_of_shell;
use crate::policy::template::{self, is_template};
use crate::run::plan::{RunNames, RunPlan, TargetPlan};
use crate::run::run_end::{LastFailure, RunEnd};

pub struct CommandItems {
    template: SettingsTemplate,
    /// The command's words, of which at least one has a `{}` unless the command is a script.
    words: Vec<OsString>,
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
        if script.is_none() && script_of_shell(words).is_some_and(has_placeholder) {
            bail!("the shell would run each item as code; give the script to dobara's -c, and write \"$1\" for {{}}");
        }
        if script.as_ref().is_some_and(|script| has_placeholder(script) && !names_item(script)) {
            bail!("{{}} is not replaced in a script; write \"$1\", or use the variable DOBARA_ITEM");
        }
        let writes_file = check_with_sample(|item| {
            let filled = template.fill(item)?;
            Ok(missing_folder(&filled).is_some() || matches!(destination(&filled)?, Destination::File(_)))
        })?;
        if writes_file && !template.has_placeholder(&streams::OUTPUT) {
            bail!("every item would write the same --output; put {{}} in its name, or use > FILE for all the output");
        }
        let mut words = words.to_vec();
        if script.is_none() && !words.iter().any(has_placeholder) {
            words.push(template::PLACEHOLDER.into());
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
        Ok(Self { template, words, has_fallback: settings.has(&scripts::FALLBACK) })
    }

    /// A program that is missing blocks the batch, since every item would fail in the same way.
    pub fn sample_target(&self, command: CommandPlan) -> Result<TargetPlan> {
        let is_lost =
            |program: &&OsString| !self.has_fallback && !has_placeholder(program) && is_missing(program.as_ref());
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
    fn output_files(&self, item: &str) -> Result<Vec<PathBuf>> {
        let file = self.template.fill(Item::new(item))?.get(&streams::OUTPUT);
        Ok(file.filter(|_| self.template.has_placeholder(&streams::OUTPUT)).into_iter().collect())
    }

    fn plan(&self, sample: &RunPlan, item: &ItemFacts) -> Result<RunPlan> {
        let TargetPlan::Command(command) = &sample.target else { return Ok(sample.clone()) };
        let settings = self.template.fill(Item::new(item.text))?;
        ensure!(
            command.is_script || !becomes_option(&self.words, item.text),
            "the command would take the item for an option; write -- before {{}}, or ./{{}} for a file"
        );
        let fill = |word: &OsString| match word.as_encoded_bytes() {
            bytes if is_template(bytes) && !command.is_script => {
                path_from_bytes(&template::as_it_is(bytes, item.text)).into()
            }
            _ => word.clone(),
        };
        if let Some(folder) = missing_folder(&settings).filter(|_| !item.is_dry_run) {
            std::fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        }
        let (words, destination) = (self.words.iter().map(fill).collect(), Some(destination(&settings)?));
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
            names: RunNames { item: Some(item.text.into()), ..sample.names.clone() },
            ..sample.clone()
        })
    }
}

fn has_placeholder(word: &OsString) -> bool {
    is_template(word.as_encoded_bytes())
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

fn becomes_option(words: &[OsString], item: &str) -> bool {
    let mut options = words.iter().skip(1).take_while(|word| *word != "--");
    item.starts_with('-') && options.any(|word| word.as_encoded_bytes().starts_with(template::PLACEHOLDER.as_bytes()))
}

fn missing_folder(settings: &Settings) -> Option<PathBuf> {
    settings.get(&streams::OUTPUT)?.parent().filter(|folder| *folder != "" && !folder.exists()).map(PathBuf::from)
}
