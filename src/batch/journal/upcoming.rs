//! Chooses the items of each `Upcoming` line, so that one sync serves many requests and is done before they need it.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::format::text_hash;

/// As many items are announced as were sent in this time, so a power cut leaves few in doubt that were never sent.
const PERIOD: Duration = Duration::from_millis(100);
const MAX_ITEMS: usize = 128;

#[derive(Default)]
pub struct Upcoming {
    /// By `text_hash`, the unsent items of the last line. Each has the number of a line since which all have had it.
    items: BTreeMap<String, u64>,
    /// The number of the last line.
    pub line: u64,
    /// The next line is written once only this many items are left. They are sent while it is synced.
    reserve: usize,
    recent_sends: VecDeque<Instant>,
}

impl Upcoming {
    /// Called as `item` starts. If a new line is due, gives its items, which must be written as the line `line`.
    pub fn renew<'a>(
        &mut self,
        item: &'a str,
        following: impl Iterator<Item = &'a str>,
        line: u64,
    ) -> Option<Vec<String>> {
        while self.recent_sends.pop_front_if(|sent| sent.elapsed() > PERIOD).is_some() {}
        let count = self.recent_sends.len();
        if count < 2 || (self.items.len() > self.reserve && self.items.contains_key(&text_hash(item))) {
            return None;
        }
        let items: Vec<String> = std::iter::once(item).chain(following).take(count).map(text_hash).collect();
        self.items = items.iter().map(|item| (item.clone(), self.items.get(item).copied().unwrap_or(line))).collect();
        // A line that is short has all the items that have been read, so an early one would add none.
        self.reserve = if items.len() == count { self.items.len() / 2 } else { 0 };
        self.line = line;
        Some(items)
    }

    /// Counts the item's request as sent. If the item was announced, gives the line that must be on the disk first.
    pub fn take(&mut self, item: &str) -> Option<u64> {
        if self.recent_sends.len() == MAX_ITEMS {
            self.recent_sends.pop_front();
        }
        self.recent_sends.push_back(Instant::now());
        self.items.remove(&text_hash(item))
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::format::{Entry, ItemId};
    use super::super::history::{History, Past};
    use super::*;

    /// What a resume knows of the item after a power cut that has left only these lines.
    fn past_after_restart(lines: &[Entry], id: &ItemId) -> Option<Past> {
        let mut history = History::default();
        lines.iter().for_each(|entry| history.apply(entry.clone()));
        history.apply(Entry::Restart { items: history.upcoming.iter().cloned().collect() });
        history.past(id)
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        /// Each step starts an item, with some of the list read ahead, and then sends any of those that have started.
        #[test]
        fn a_power_cut_after_the_awaited_sync_leaves_a_sent_item_in_doubt(
            steps in prop::collection::vec(("[a-p]", 0usize..12, prop::collection::vec(0usize..4, 0..3)), 0..24),
        ) {
            let (mut upcoming, mut lines, mut started, mut sent) = (Upcoming::default(), vec![], vec![], vec![]);
            for (at, (item, ahead, sends)) in steps.iter().enumerate() {
                let following = steps[at + 1..].iter().take(*ahead).map(|(item, ..)| item.as_str());
                let items = upcoming.renew(item, following, lines.len() as u64 + 1);
                lines.extend(items.map(|items| Entry::Upcoming { boot: String::new(), items }));
                let occurrence = steps[..=at].iter().filter(|(other, ..)| other == item).count() as u32;
                started.push(ItemId { item: item.clone(), occurrence });
                for which in sends {
                    let Some(id) = (*which < started.len()).then(|| started.remove(*which)) else { continue };
                    lines.push(Entry::Send(id.clone()));
                    sent.push((upcoming.take(&id.item).map_or(lines.len(), |line| line as usize), id));
                }
            }
            for (synced, id) in sent {
                for kept in synced..=lines.len() {
                    prop_assert_eq!(past_after_restart(&lines[..kept], &id), Some(Past::InDoubt));
                }
            }
        }
    }
}
