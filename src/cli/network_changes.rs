//! A team's changes to the catalogue of `--network`.
//!
//! Unlike other settings, these add up, so that one more removal on the command line cannot undo those of a file.

use std::cmp::Reverse;
use std::rc::Rc;

use anyhow::Result;

use super::flag::{AnyFlag, Flag, FlagValues};
use super::profile;
use super::settings::{Setting, SettingSource, Settings};
use crate::policy::network::entry::Entry;

pub const NETWORK_ADD: Flag<Entry> = Flag::new(
    "network-add",
    "COMMAND",
    Entry::addition,
    "Also retry this command, such as 'helm pull', or allow an option, as in 'curl --unix-socket='",
)
.repeatable();
pub const NETWORK_REMOVE: Flag<Entry> = Flag::new(
    "network-remove",
    "COMMAND",
    Entry::removal,
    "Never retry this program or command, such as 'npm install'",
)
.repeatable();

/// The table of dobara.toml whose changes apply with no `--profile`. Its other keys apply only as a profile.
const TABLE: &str = "network";

pub(super) fn add_from_files(settings: &mut Settings, known: impl Iterator<Item = &'static dyn AnyFlag>) -> Result<()> {
    for entry in profile::entries_everywhere(TABLE, settings, known)? {
        let spec = [&NETWORK_ADD, &NETWORK_REMOVE].map(AnyFlag::spec).into_iter().find(|spec| spec.long == entry.key);
        let is_new = !settings.iter().any(|setting| setting.place == entry.place && setting.spec.long == entry.key);
        if let Some(spec) = spec.filter(|_| is_new) {
            let (source, values) = (SettingSource::Profile(Reverse(0)), FlagValues::default());
            settings.in_force.push(Rc::new(Setting { spec, source, place: entry.place, words: entry.values, values }));
        }
    }
    Ok(())
}

/// The flag's entries from every source, as they were written.
pub(super) fn entries(settings: &Settings, flag: &Flag<Entry>) -> Vec<String> {
    let words = settings.iter().filter(|setting| setting.spec.long == flag.spec().long).flat_map(|it| &it.words);
    words.map(|word| word.to_string_lossy().into()).collect()
}
