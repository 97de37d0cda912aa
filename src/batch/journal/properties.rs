//! What holds of any file that is given as a journal.

use std::collections::BTreeMap;

use super::format::{self, Entry, ItemId};
use super::history::{History, Past};

/// `bytes` are the file.
pub fn check(bytes: &[u8]) {
    let (history, length) = match History::read(bytes) {
        Ok(read) => read,
        Err(error) => return assert!(error.to_string().starts_with("line ")),
    };
    let (kept, dropped) = bytes.split_at(length as usize);
    assert!(!dropped.contains(&b'\n'), "a whole line was dropped");

    // A resume cuts off the torn line and appends. The file must then open, and say the same of the earlier items.
    let resumed = [kept, b"\n", &Entry::OutputEnd.into_line().unwrap()].concat();
    let (later, length) = History::read(resumed.as_slice()).unwrap();
    assert_eq!((length as usize, &later.batch_id), (resumed.len(), &history.batch_id));
    for (id, least) in least_states(kept).into_values() {
        assert_eq!(later.past(&id), history.past(&id));
        assert!(history.past(&id) >= least, "{id:?} would be run again");
    }
}

/// An item that was ever done stays done, and one that was sent stays in doubt until a line says that it had no effect.
fn least_states(journal: &[u8]) -> BTreeMap<format::ItemHash, (ItemId, Option<Past>)> {
    let mut states = BTreeMap::new();
    for line in journal.split(|byte| *byte == b'\n').filter_map(|line| format::parse(line).unwrap()) {
        let (id, state) = match line.entry {
            // Version 1's padded items get other ids.
            Entry::Item(record) if record.is_done() && record.id.item.trim() == record.id.item => {
                (record.id, Some(Past::Done))
            }
            Entry::Send(id) => (id, Some(Past::InDoubt)),
            Entry::NoEffect(id) => (id, None),
            _ => continue,
        };
        let (_, least) = states.entry(id.hash()).or_insert((id, None));
        if *least != Some(Past::Done) {
            *least = state;
        }
    }
    states
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::policy::seeded())]

    #[test]
    fn damage_is_refused_or_loses_nothing_that_can_be_read(
        changes in proptest::collection::vec((0usize..4000, 0..=u8::MAX), 0..4),
        cut in 0usize..4000,
    ) {
        let mut saved = include_bytes!("../../../tests/fixtures/journal-v2.jsonl").to_vec();
        let length = saved.len();
        changes.into_iter().for_each(|(at, byte)| saved[at % length] = byte);
        saved.truncate(cut);
        check(&saved);
    }
}
