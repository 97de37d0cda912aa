//! Flags for lists whose items have fields, and which fields a command line needs.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::conditions;
use super::flag::{AnyFlag, Flag};
use super::scripts::{COMMAND_SCRIPT, DONE_IF};
use super::settings::{Setting, Settings, typed_words};
use crate::batch::list::{Format, ListPlan};
use crate::policy::record::{self, FieldName, VARIABLE_PREFIX};
use crate::policy::template::{self, is_template};

const FORMATS: &[(&str, Format)] = &[
    ("lines", Format::Lines),
    ("csv", Format::Csv),
    ("tsv", Format::Tsv),
    ("jsonl", Format::Jsonl),
    ("sums", Format::Sums),
];
/// A longer file is data, and not a template that was given by mistake.
const MAX_TEMPLATE_BYTES: u64 = 64 << 10;
const ITEM_ARGUMENTS: [&str; 4] = ["$1", "${1", "$@", "$*"];

pub const FORMAT: Flag<Format> = Flag::one_of(
    "format",
    "FORMAT",
    FORMATS,
    "The list is lines, csv, tsv, jsonl or sums; all but lines have fields, as in {.id} [default: by its extension]",
)
.typed_only();
/// curl's `--key` names a file. A placeholder tells the two apart, and a request may need both.
pub const KEY: Flag<PathBuf> = Flag::path(
    "key",
    "TEMPLATE",
    "What identifies an item in the journal, the log and messages, as in '{.id}' [default: the whole item]",
)
.repeatable()
.adds_to_profile();
pub const KEY_OF_HTTP: Flag<PathBuf> = KEY.help(
    "What identifies an item in the journal, the log and messages, as in '{.id}' [default: the whole item]; \
     or, with no placeholder, the file with the private key of --cert",
);

fn has_placeholder(word: &OsStr) -> bool {
    is_template(word.as_encoded_bytes())
}

/// The file with the client's private key.
pub fn key_file(settings: &Settings) -> Option<PathBuf> {
    settings.all(&KEY).into_iter().rfind(|value| !has_placeholder(value.as_os_str()))
}

pub fn item_key(settings: &Settings) -> Option<&OsString> {
    settings.find(&KEY)?.words.iter().rfind(|word| has_placeholder(word))
}

/// Whether a value of `--key` is an item's key, and whether one is a file. What was typed is judged alone.
pub fn key_uses(settings: &Settings) -> (bool, bool) {
    let words = match settings.is_typed(&KEY) {
        true => typed_words(&settings.matches, "key"),
        false => settings.find(&KEY).map(|setting| setting.words.clone()).unwrap_or_default(),
    };
    (words.iter().any(|word| has_placeholder(word)), words.iter().any(|word| !has_placeholder(word)))
}

pub fn format(settings: &Settings, list: &Path) -> Format {
    let name = list.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    settings.get(&FORMAT).unwrap_or(match name.rsplit_once('.').map_or("", |(_, extension)| extension) {
        "csv" => Format::Csv,
        "tsv" | "tab" => Format::Tsv,
        "jsonl" | "ndjson" => Format::Jsonl,
        "sums" | "sha256" | "sha384" | "sha512" => Format::Sums,
        _ if name.starts_with("sha") && name.ends_with("sums") => Format::Sums,
        _ => Format::Lines,
    })
}

/// `words` are the command's or the URL, and they are searched for placeholders along with the flags.
pub fn resolve(settings: &Settings, path: PathBuf, words: &[OsString]) -> Result<ListPlan> {
    let format = format(settings, &path);
    let is_condition =
        |setting: &&Setting| conditions::GROUP.flags.iter().any(|own| own.spec().long == setting.spec.long);
    let (scripts, flags): (Vec<_>, Vec<_>) = settings.iter().filter(|s| !is_condition(s)).partition(|s| s.spec.script);
    let templates = words.iter().chain(flags.iter().flat_map(|setting| &setting.words));
    let mut lookalikes: Vec<String> =
        templates.clone().filter_map(|word| word.to_str()).flat_map(template::lookalikes).map(Into::into).collect();
    // Among a command's arguments, this is most likely a template of Go's, as in `docker --format`.
    lookalikes.retain(|text| !text.starts_with("{{.") || words.len() == 1);
    let names: Vec<_> = templates.flat_map(|word| template::names(word.as_encoded_bytes())).collect();
    let mut wanted: Vec<FieldName> = names.iter().flatten().map(|path| FieldName::Path((*path).into())).collect();
    for setting in &scripts {
        for script in &setting.words {
            check_script(setting, script, format)?;
            wanted.extend(variables_in(&script.to_string_lossy()));
        }
    }
    match wanted.first() {
        Some(field @ FieldName::Path(_)) if format == Format::Lines => bail!(
            "{field} names a field, but the list is read as plain lines; add --format csv, tsv, jsonl or sums, \
             or write {{}} for the whole line"
        ),
        // The variable may come from a batch that encloses this one.
        _ if format == Format::Lines => wanted.clear(),
        _ => {}
    }
    let reads_only_item = wanted.is_empty() && settings.get(&COMMAND_SCRIPT).is_some_and(|script| names_item(&script));
    let key = item_key(settings).map(|key| key.to_str().context("--key is not valid UTF-8")).transpose()?;
    Ok(ListPlan {
        path,
        format,
        key: key.map(Into::into),
        wanted,
        lookalikes,
        uses_whole_item: names.contains(&None) || reads_only_item,
    })
}

/// A file that every item sends is no template, so a field in it would reach the server as it was typed.
pub fn refuse_fields_in(file: &Path, list: &ListPlan) -> Result<()> {
    let is_small = file.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_TEMPLATE_BYTES);
    let text = (is_small && list.format != Format::Lines).then(|| std::fs::read_to_string(file).ok()).flatten();
    match text.iter().find_map(|text| template::names(text.as_bytes()).flatten().next()) {
        Some(path) => {
            bail!("{{{path}}} is not replaced in the file {0}; give its text, as in \"$(cat {0})\"", file.display())
        }
        None => Ok(()),
    }
}

/// Refuses a script that would see a placeholder as it was typed. In most hooks, `{}` may be meant for `find`.
fn check_script(setting: &Setting, script: &OsString, format: Format) -> Result<()> {
    let decides = [COMMAND_SCRIPT, DONE_IF].iter().any(|flag| flag.spec().long == setting.spec.long);
    let text = script.to_string_lossy();
    if names_item(script) || text.contains(VARIABLE_PREFIX) {
        return Ok(());
    }
    for name in template::names(text.as_bytes()) {
        match name {
            None if decides => bail!("{{}} is not replaced in a script; write \"$1\", or use the variable DOBARA_ITEM"),
            Some(path) if format != Format::Lines && !text.contains("jsonpath") => bail!(
                "{} is not replaced in the script of {}; use the variable {}",
                template::shown(name),
                setting.name(),
                record::variable(path).unwrap_or_default(),
            ),
            _ => {}
        }
    }
    Ok(())
}

/// The variables of fields that the script cannot do without, unlike `${NAME:-default}`.
fn variables_in(script: &str) -> Vec<FieldName> {
    let required = |(at, _)| {
        let rest: &str = &script[at..];
        let (name, after) = rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()));
        let has_default = script[..at].ends_with("${") && after.trim_start_matches(':').starts_with(['-', '+', '=']);
        (name != VARIABLE_PREFIX && !has_default).then(|| FieldName::Variable(name.into()))
    };
    script.match_indices(VARIABLE_PREFIX).filter_map(required).collect()
}

/// Whether the script surely reads its item. Between single quotes, `$1` is another program's, such as awk's.
fn names_item(script: &OsString) -> bool {
    let script = script.to_string_lossy();
    let has_argument = |unquoted: &str| ITEM_ARGUMENTS.iter().any(|name| unquoted.contains(name));
    script.contains("DOBARA_ITEM") || script.split('\'').step_by(2).any(has_argument)
}

pub fn may_name_item(script: &OsString) -> bool {
    ITEM_ARGUMENTS.iter().chain(&["DOBARA_ITEM", VARIABLE_PREFIX]).any(|name| script.to_string_lossy().contains(name))
}
