//! `dobara --each`: a command or a script for each item.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::prepared_run::{ItemSpec, PreparedRun};
use super::run::{RUN, command_target, prepare};
use crate::batch::{Batch, BatchOptions, ItemEnd, ItemWork, ListItem};
use crate::cli::batch::{PROCESS_DESCRIPTORS, SettingsTemplate, check_with_sample};
use crate::cli::item::Item;
use crate::cli::settings::Settings;
use crate::cli::{scripts, streams};
use crate::command::failure_to_start;
use crate::exit::Exit;
use crate::output::destination::Destination;
use crate::platform::paths::path_from_bytes;
use crate::policy::shell_text::script_of_shell;
use crate::policy::template::{self, is_template};
use crate::run::context::RunContext;
use crate::run::run_end::{LastFailure, RunEnd};

struct Commands<'a> {
    settings: &'a Settings,
    template: SettingsTemplate<'a>,
    prepared: PreparedRun,
    words: Vec<OsString>,
}

pub fn run(settings: &Settings, mut words: Vec<OsString>, mut options: BatchOptions) -> Result<Exit> {
    let template = SettingsTemplate::new(settings, RUN.flags())?;
    let script = settings.get(&scripts::COMMAND_SCRIPT);
    let has_placeholder = |word: &OsString| is_template(word.as_encoded_bytes());
    if script.is_none() && script_of_shell(&words).is_some_and(has_placeholder) {
        bail!("the shell would run each item as code; give the script to dobara's -c, and write \"$1\" for {{}}");
    }
    if script.as_ref().is_some_and(|script| has_placeholder(script) && !may_read_item(script)) {
        bail!("{{}} is not replaced in a script; write \"$1\", or use the variable DOBARA_ITEM");
    }
    let destination = check_with_sample(|item| {
        let filled = template.fill(item)?;
        if missing_folder(&filled).is_some() { Ok(None) } else { streams::hold_destination(&filled) }
    })?;
    let writes_file = matches!(destination, None | Some(Destination::File(_)));
    if writes_file && !template.has_placeholder(&streams::OUTPUT) {
        bail!("every item would write the same --output; put {{}} in its name, or use > FILE for all the output");
    }
    let (prepared, gate) = prepare(settings, &words)?;
    // Every item would fail in the same way.
    let is_missing = |program: &&OsString| !has_placeholder(program) && is_missing(program.as_ref());
    if let Some(program) = words.first().filter(|_| !settings.has(&scripts::FALLBACK)).filter(is_missing) {
        let outcome = failure_to_start(program, &io::Error::new(io::ErrorKind::NotFound, "it is not on the PATH"));
        let (kind, message) = (outcome.kind, outcome.error.unwrap_or_default());
        return prepared.fail(gate, RunEnd::Permanent(LastFailure { kind, reason: kind.describe(), message }));
    }
    if script.is_none() && !words.iter().any(has_placeholder) {
        words.push(template::PLACEHOLDER.into());
    }
    options.descriptors = PROCESS_DESCRIPTORS;
    if let Some(journal) = options.journal.as_mut().filter(|_| script.is_none()) {
        journal.work.add_command(words.iter().map(|word| word.as_encoded_bytes()));
    }
    let commands = Commands { settings, template, prepared, words };
    commands.prepared.run_batch(gate, || Batch::open(options), &commands, true)
}

/// Only a name that is searched for. Windows has ways of its own to find one.
fn is_missing(program: &Path) -> bool {
    cfg!(unix)
        && program.components().count() == 1
        && std::env::var_os("PATH").is_some()
        && which::which(program).is_err()
}

fn may_read_item(script: &OsString) -> bool {
    let script = script.to_string_lossy();
    // Between single quotes, `$1` is another program's, such as awk's.
    let has_argument = |unquoted: &str| ["$1", "${1", "$@", "$*"].iter().any(|name| unquoted.contains(name));
    script.contains("DOBARA_ITEM") || script.split('\'').step_by(2).any(has_argument)
}

fn becomes_option(words: &[OsString], item: &str) -> bool {
    let mut options = words.iter().skip(1).take_while(|word| *word != "--");
    item.starts_with('-') && options.any(|word| word.as_encoded_bytes().starts_with(template::PLACEHOLDER.as_bytes()))
}

fn missing_folder(settings: &Settings) -> Option<PathBuf> {
    settings.get(&streams::OUTPUT)?.parent().filter(|folder| *folder != "" && !folder.exists()).map(PathBuf::from)
}

impl ItemWork for Commands<'_> {
    fn output_files(&self, item: &str) -> Result<Vec<PathBuf>> {
        let file = self.template.fill(Item::new(item))?.get(&streams::OUTPUT);
        Ok(file.filter(|_| self.template.has_placeholder(&streams::OUTPUT)).into_iter().collect())
    }

    async fn run(&self, item: &ListItem, _: &Batch, context: &RunContext<'_>) -> Result<ItemEnd> {
        let settings = self.template.fill(Item::new(&item.text))?;
        ensure!(!item.check_doubt(true), "a server may have acted on the item's request, so no command is run for it");
        ensure!(
            settings.has(&scripts::COMMAND_SCRIPT) || !becomes_option(&self.words, &item.text),
            "the command would take the item for an option; write -- before {{}}, or ./{{}} for a file"
        );
        let fill = |word: &OsString| match word.as_encoded_bytes() {
            bytes if is_template(bytes) && !settings.has(&scripts::COMMAND_SCRIPT) => {
                path_from_bytes(&template::as_it_is(bytes, &item.text)).into()
            }
            _ => word.clone(),
        };
        if let Some(folder) = missing_folder(&settings) {
            std::fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        }
        // The names come from the words as they were typed, so that the items share their guards.
        let identity = &self.prepared.reporter.identity;
        let spec = ItemSpec {
            item: &item.text,
            label: self.prepared.label.clone(),
            default_name: identity.name.clone(),
            default_step: &|| identity.step.clone(),
        };
        let (run, gate) = self.prepared.for_item(self.settings, spec)?;
        let destination = streams::hold_destination(&settings)?;
        let target = command_target(&settings, &run, self.words.iter().map(fill).collect(), destination)?;
        run.run_item(gate, &target, context).await
    }
}
