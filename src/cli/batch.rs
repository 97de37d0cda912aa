//! Flags that make a run of each line of a list.

use std::borrow::Cow;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};

use super::batch_stops::{self, DRY_RUN, HALT_AFTER, LIMIT};
use super::flag::{AnyFlag, Flag, Group, contains};
use super::item::Item;
use super::records::{self, FORMAT, KEY};
use super::settings::{Setting, Settings};
use super::{conditions, guard_values, guards, reporting, scripts};
use crate::batch::plan::BatchOptions;
use crate::batch::{JournalOptions, Work};
use crate::policy::template::is_template;

/// More items at once would pass the usual limits on open files many times over.
const MAX_JOBS: u32 = 1024;
/// A request has its connection, a file to send, a file to write and a lock. A process also has pipes and handles.
const REQUEST_DESCRIPTORS: usize = 4;
pub const PROCESS_DESCRIPTORS: usize = 16;
/// With the command or the request, these flags say what a batch does. The other flags say how.
const WORK_FLAGS: &str = "command data data-ascii data-binary data-raw data-urlencode json get form form-string \
    upload-file header range output output-dir remote-name remote-header-name";

pub const EACH: Flag<PathBuf> =
    Flag::path("each", "FILE", "Make one run for each line or row of FILE, with the line in place of {} or a field in place of {.name}; - is stdin")
        .typed_only()
.details(
    "The list is UTF-8, or UTF-16 with a byte order mark, and an item may have 1 MiB. Blank lines and the spaces \
     around an item are skipped. An item that would begin an argument with - fails, unless an earlier argument is \
     --. A timeout ends only its own item's processes, and on Unix can miss one that has lost its parent, left \
     its process group and cleared its environment.",
);
pub const JOBS: Flag<u32> =
    Flag::new("jobs", "N", jobs, "Run at most N items of --each at once").short('j').default("4");
pub const KEEP_ORDER: Flag<bool> = Flag::switch("keep-order", "Write the items' output in the order of the list")
    .details("No new item starts while 1,024 results or 16 MiB wait behind a slow one.");
pub const JOURNAL: Flag<PathBuf> = Flag::path(
    "journal",
    "FILE",
    "Record each finished item in FILE, and skip those that have already succeeded",
)
.typed_only()
.details(
    "A line that is in the list twice runs twice. One batch at a time can use a journal. The journal belongs to \
     the command and its working folder, or to the method, URL, headers and body, and to the names of the output \
     files. Credentials and flags such as --jobs may change.",
);
pub const ADOPT_JOURNAL: Flag<bool> =
    Flag::switch("adopt-journal", "Use the journal although another command or request made it").typed_only();
pub const ITEM_TIMEOUT: Flag<Option<Duration>> =
    Flag::timeout("item-timeout", "Time limit for each item of --each, with all its attempts and waits");

pub const GROUP: Group = Group {
    heading: "Batches",
    flags: &[
        &EACH,
        &FORMAT,
        &KEY,
        &JOBS,
        &KEEP_ORDER,
        &JOURNAL,
        &ADOPT_JOURNAL,
        &ITEM_TIMEOUT,
        &DRY_RUN,
        &LIMIT,
        &HALT_AFTER,
    ],
};

fn jobs(text: &str) -> Result<u32, String> {
    let jobs = guard_values::positive(text).ok().filter(|jobs| *jobs <= MAX_JOBS);
    jobs.ok_or_else(|| format!("write how many items of --each may run at once, from 1 to {MAX_JOBS}"))
}

/// `words` gives the command or the URL, if there is a batch.
pub fn resolve(
    settings: &Settings,
    flags: impl Iterator<Item = &'static dyn AnyFlag>,
    words: impl FnOnce(&std::path::Path) -> Vec<std::ffi::OsString>,
) -> Result<Option<BatchOptions>> {
    let Some(list) = settings.get(&EACH) else { return Ok(None) };
    let reads_stdin = |setting: &&Setting| setting.words.iter().any(|word| word == "@-" || word == "@/dev/stdin");
    if let Some(setting) = settings.iter().find(reads_stdin).filter(|_| list == *"-") {
        bail!("{} and --each cannot both read stdin; give one of them a file", setting.name());
    }
    let list = records::resolve(settings, list.clone(), &words(&list))?;
    let journal = settings.get(&JOURNAL);
    if journal.is_some() && journal == settings.get(&reporting::LOG) {
        bail!("--journal and --log name one file; give each its own");
    }
    // Under `--lock` the batch holds the only slot, so its items cannot take turns with that slot.
    let is_serial = settings.is_on(&guards::LOCK) && settings.has(&guards::CONCURRENCY);
    let (jobs, keeps_order) =
        (if is_serial { 1 } else { settings.value(&JOBS)? as usize }, settings.is_on(&KEEP_ORDER));
    let journal =
        journal.map(|path| JournalOptions { path, work: work(settings), adopts: settings.is_on(&ADOPT_JOURNAL) });
    let descriptors = if scripts::are_given(settings) { PROCESS_DESCRIPTORS } else { REQUEST_DESCRIPTORS };
    Ok(Some(BatchOptions {
        list,
        jobs,
        keeps_order,
        descriptors,
        journal,
        shared_files: shared_files(settings, flags),
        shows_bar: true,
        stops: batch_stops::resolve(settings),
    }))
}

fn work(settings: &Settings) -> Work {
    let mut work = Work::default();
    let is_work = |long: &str| WORK_FLAGS.split(' ').any(|own| own == long);
    for setting in settings.iter().filter(|setting| is_work(setting.spec.long) && !setting.values.is_off) {
        match setting.spec.long {
            long if setting.spec.value.is_none() => work.add(long, b""),
            "header" => setting.words.iter().for_each(|line| work.add_header(line.as_encoded_bytes())),
            long => setting.words.iter().for_each(|word| work.add(long, word.as_encoded_bytes())),
        }
    }
    work
}

/// The files that the flags name, and that are the same for every item.
fn shared_files(settings: &Settings, flags: impl Iterator<Item = &'static dyn AnyFlag>) -> Vec<PathBuf> {
    let files = flags.filter_map(|flag| Some(flag.files(&settings.find(flag)?.values))).flatten();
    files.filter(|file| file != "-" && !is_template(file.as_os_str().as_encoded_bytes())).collect()
}

/// The settings of a batch, from which `fill` makes an item's settings by putting the item in place of each `{}`.
pub struct SettingsTemplate {
    settings: Settings,
    /// The flags that have a `{}` to fill.
    templates: Vec<&'static dyn AnyFlag>,
}

impl SettingsTemplate {
    /// Refuses a `{}` that would be sent or used as it is. In a script or a condition, `{}` has another meaning.
    pub fn new(settings: &Settings, flags: impl Iterator<Item = &'static dyn AnyFlag>) -> Result<Self> {
        let mut templates = Vec::new();
        for flag in flags.filter(|flag| {
            !flag.spec().script && !contains(conditions::GROUP.flags, *flag) && !contains(&[&KEY], *flag)
        }) {
            let has_placeholder =
                |setting: &&Setting| setting.words.iter().any(|word| is_template(word.as_encoded_bytes()));
            match settings.find(flag).filter(has_placeholder) {
                Some(_) if flag.takes_item() => templates.push(flag),
                Some(setting) => {
                    bail!("{} is the same for every item of --each, so it cannot have {{}} or a field", setting.name())
                }
                None => {}
            }
        }
        Ok(Self { settings: settings.clone(), templates })
    }

    pub fn has_placeholder(&self, flag: &dyn AnyFlag) -> bool {
        self.templates.iter().any(|own| own.spec().long == flag.spec().long)
    }

    pub fn has_any_placeholder(&self) -> bool {
        !self.templates.is_empty()
    }

    pub fn fill(&self, item: Item) -> Result<Cow<'_, Settings>> {
        let mut filled = Cow::Borrowed(&self.settings);
        for flag in &self.templates {
            for setting in filled.to_mut().in_force.iter_mut().filter(|own| own.spec.long == flag.spec().long) {
                let values =
                    flag.with_item(&setting.values, item).map_err(|why| anyhow!("{}: {why}", setting.name()))?;
                *setting = Rc::new(Setting { place: setting.place.clone(), words: Vec::new(), values, ..**setting });
            }
        }
        Ok(filled)
    }
}

/// Checks the flags with a made-up item, so that a mistake in the flags is found once, before anything runs.
pub fn check_with_sample<T>(check: impl Fn(Item) -> Result<T>) -> Result<T> {
    let [word, number] = Item::SAMPLES;
    check(word).or_else(|first| check(number).map_err(|_| first))
}
