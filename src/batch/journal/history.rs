//! Reads a journal: what earlier invocations did with each item. Only hashes of the items are kept in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, Read};

use anyhow::{Context, Result, ensure};

use super::format::{
    self, Entry, ItemHash, ItemId, ItemRecord, Line, MAX_LINE_BYTES, OutputRange, ResultsFile, text_hash,
};

/// What the journal knows of an item. A later state in this list is never replaced by an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Past {
    ToDo,
    /// Version 1 did not record requests. If this item's is unsafe to repeat, the item is in doubt.
    MaybeSent,
    /// A server may have acted on a request that is unsafe to repeat.
    InDoubt,
    Done,
}

#[derive(Default)]
pub struct History {
    pub batch_id: Option<String>,
    pub work: Option<String>,
    pub key_recipe: Option<String>,
    items: BTreeMap<ItemHash, Past>,
    /// The items that are done but whose output was not yet on the disk, each with its boot.
    pub written: BTreeMap<ItemHash, (String, ItemRecord)>,
    pub upcoming: BTreeSet<String>,
    pub upcoming_boot: String,
    /// By `text_hash`, the items that were upcoming at a restart.
    restarted: BTreeSet<String>,
    pub unfinished_output: Option<OutputRange>,
    pub results_files: Vec<ResultsFile>,
    /// The files that servers have named for the items that are done.
    pub files: Vec<String>,
    /// Version 1 made the journal, and no later version has recorded an item in it.
    pub is_version_1: bool,
    /// Version 1 kept the spaces around an item.
    padded: BTreeMap<(String, u32), Past>,
}

impl History {
    /// Also gives the length of what was read, which leaves out a last line that is torn.
    pub fn read(mut reader: impl BufRead) -> Result<(Self, u64)> {
        let (mut history, mut line, mut length) = (Self::default(), Vec::new(), 0);
        for number in 1u64.. {
            line.clear();
            let count = reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
            ensure!(count < MAX_LINE_BYTES, "line {number} is too long for a journal; name another file");
            let is_last = !line.ends_with(b"\n");
            match format::parse(&line) {
                Err(_) if is_last && format::is_torn(&line) => break,
                parsed => parsed.with_context(|| format!("line {number}"))?.into_iter().for_each(|l| history.add(l)),
            }
            length += count;
            if is_last {
                break;
            }
        }
        history.trim_padded();
        Ok((history, length))
    }

    /// Whether an earlier invocation has settled what the items are known by.
    pub fn has_keys(&self) -> bool {
        let has_items = !(self.items.is_empty() && self.upcoming.is_empty() && self.restarted.is_empty());
        has_items || self.key_recipe.is_some() || self.is_version_1
    }

    /// `None` if the journal has no line for the item.
    pub fn past(&self, id: &ItemId) -> Option<Past> {
        let was_upcoming = !self.restarted.is_empty() && self.restarted.contains(&text_hash(&id.item));
        self.items.get(&id.hash()).copied().max(was_upcoming.then_some(Past::InDoubt))
    }

    fn add(&mut self, Line { v, entry, .. }: Line) {
        match entry {
            Entry::Item(record) if v == 1 => self.add_version_1(record),
            entry => {
                self.trim_padded();
                self.is_version_1 = v == 1 || (self.is_version_1 && matches!(entry, Entry::Batch { .. }));
                self.apply(entry);
            }
        }
    }

    pub fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Batch { batch_id, work } => {
                self.batch_id.get_or_insert(batch_id);
                self.work = work;
            }
            Entry::Keys { recipe } => self.key_recipe = recipe,
            Entry::Item(record) => {
                let (hash, is_done) = (record.id.hash(), record.is_done());
                self.written.remove(&hash);
                let unfinished = if record.in_doubt { Past::InDoubt } else { Past::ToDo };
                self.raise(hash, if is_done { Past::Done } else { unfinished });
                self.files.extend(record.file.filter(|_| is_done));
            }
            Entry::Written { boot, record } => drop(self.written.insert(record.id.hash(), (boot, record))),
            Entry::Send(id) => {
                self.upcoming.remove(&text_hash(&id.item));
                self.raise(id.hash(), Past::InDoubt);
            }
            Entry::NoEffect(id) => {
                self.items.get_mut(&id.hash()).into_iter().filter(|past| **past != Past::Done).for_each(|past| {
                    *past = Past::ToDo;
                });
            }
            Entry::Upcoming { boot, items } => {
                (self.upcoming_boot, self.upcoming) = (boot, items.into_iter().collect())
            }
            Entry::Restart { items } => {
                self.upcoming.clear();
                self.restarted.extend(items);
            }
            Entry::Output(range) => self.unfinished_output = Some(range),
            Entry::OutputEnd => self.unfinished_output = None,
            Entry::Results(file) => self.results_files.push(file),
        }
    }

    fn raise(&mut self, hash: ItemHash, past: Past) {
        self.items.entry(hash).and_modify(|own| *own = past.max(*own)).or_insert(past);
    }

    fn add_version_1(&mut self, record: ItemRecord) {
        const NEVER_SENT: [&str; 5] =
            ["cannot connect", "cannot resolve", "connect timeout", "TLS handshake", "bad certificate"];
        let had_no_effect = record.attempts == 0
            || record.reason.starts_with("status 4")
            || NEVER_SENT.iter().any(|reason| record.reason.starts_with(reason));
        let unfinished = if had_no_effect { Past::ToDo } else { Past::MaybeSent };
        let past = if record.is_done() { Past::Done } else { unfinished };
        if record.id.item.trim_ascii() == record.id.item {
            self.raise(record.id.hash(), past);
        } else {
            let own = self.padded.entry((record.id.item, record.id.occurrence)).or_insert(past);
            *own = past.max(*own);
        }
    }

    /// Each padded item becomes a further occurrence of its trimmed text.
    fn trim_padded(&mut self) {
        let mut last = BTreeMap::new();
        for ((item, _), past) in std::mem::take(&mut self.padded) {
            let occurrence: &mut u32 = last.entry(item.trim_ascii().to_owned()).or_insert(1);
            while self.items.contains_key(&format::hash::<12>("", item.trim_ascii(), *occurrence)) {
                *occurrence += 1;
            }
            self.items.insert(format::hash("", item.trim_ascii(), *occurrence), past);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TEXTS: [&str; 3] = ["a", "\"é\\\u{1}\u{2028}", "{\"v\":3}"];

    fn id(text: usize, occurrence: u32) -> ItemId {
        ItemId { item: TEXTS[text].into(), occurrence }
    }

    /// An entry, and what it makes of the state before it.
    fn step(id: ItemId, kind: u8, before: Option<Past>) -> (Entry, Option<Past>) {
        let record = |exit_code: u32, result: &str| {
            let fields = serde_json::json!({"item": "", "exit_code": exit_code, "result": result});
            Entry::Item(ItemRecord { id: id.clone(), ..serde_json::from_value(fields).unwrap() })
        };
        match kind {
            0 => (record(0, "success"), Some(Past::Done)),
            1 => (record(0, "exhausted"), before.or(Some(Past::ToDo))),
            2 => (record(22, "permanent"), before.or(Some(Past::ToDo))),
            3 => (Entry::NoEffect(id), before.map(|past| if past == Past::Done { past } else { Past::ToDo })),
            _ => (Entry::Send(id), before.max(Some(Past::InDoubt))),
        }
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn a_journal_that_is_cut_anywhere_has_the_state_of_its_whole_lines(
            steps in prop::collection::vec((0usize..3, 1u32..3, 0u8..6), 0..10), cut in 0usize..1200, zeros in 0usize..3,
        ) {
            let (mut saved, mut expected, mut whole) = (Vec::new(), BTreeMap::new(), 0);
            for (text, occurrence, kind) in steps {
                let (entry, after) = step(id(text, occurrence), kind, expected.get(&(text, occurrence)).copied().flatten());
                saved.extend(entry.into_line().unwrap());
                if saved.len() <= cut + usize::from(zeros == 0) {
                    expected.insert((text, occurrence), after);
                    whole = saved.len().min(cut);
                }
            }
            saved.truncate(cut);
            saved.extend(vec![0; zeros]);
            let (history, length) = History::read(saved.as_slice()).unwrap();
            prop_assert_eq!(length, whole as u64);
            for key in (0..3).flat_map(|text| [(text, 1), (text, 2)]) {
                prop_assert_eq!(history.past(&id(key.0, key.1)), expected.get(&key).copied().flatten());
            }
        }
    }
}
