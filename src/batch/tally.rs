//! Counts the items of a batch, and keeps a bounded list of the failed items.

use super::FinishedItem;
use super::item::FOUND_DONE;
use crate::exit::Exit;
use crate::policy::guards::Rejection;
use crate::report::batch_bar::Counts;
use crate::text::counted;

const MAX_REASONS: usize = 10;
const MAX_ITEMS_OF_A_REASON: usize = 20;

#[derive(Default)]
pub struct Tally {
    pub counts: Counts,
    /// How many successes came from a fallback or a stale answer.
    pub replaced: u64,
    /// How many successes were in doubt until `--done-if` passed.
    found_done: u64,
    pub has_doubts: bool,
    failures: Vec<Failures>,
}

/// The items that failed for one reason.
struct Failures {
    reason: String,
    count: u64,
    /// The first such items in the list, each with its line.
    items: Vec<(u64, String)>,
}

impl Tally {
    pub fn add(&mut self, FinishedItem { item, end, is_in_doubt, .. }: &FinishedItem) {
        if end.exit == Exit::SUCCESS && !is_in_doubt {
            self.counts.succeeded += 1;
            self.replaced += u64::from(!end.is_done());
            self.found_done += u64::from(end.reason == FOUND_DONE);
            return;
        }
        self.counts.failed += 1;
        self.has_doubts |= is_in_doubt;
        let is_listed = self.failures.iter().any(|failures| failures.reason == end.reason);
        let reason = if is_listed || self.failures.len() < MAX_REASONS { &end.reason } else { "other reasons" };
        let reason = if *is_in_doubt { "in doubt" } else { reason };
        let index = self.failures.iter().position(|failures| failures.reason == reason).unwrap_or_else(|| {
            self.failures.push(Failures { reason: reason.into(), count: 0, items: Vec::new() });
            self.failures.len() - 1
        });
        let failures = &mut self.failures[index];
        failures.count += 1;
        failures.items.push((item.line, item.shown()));
        failures.items.sort_by_key(|(line, _)| *line);
        failures.items.truncate(MAX_ITEMS_OF_A_REASON);
    }

    /// Such as `3 of 2000 items failed; 1200 were done before`.
    pub fn headline(&self) -> String {
        let Counts { succeeded, failed, skipped } = self.counts;
        let ran = counted(succeeded + failed, "item");
        let mut headline = if failed == 0 { format!("{ran} succeeded") } else { format!("{failed} of {ran} failed") };
        if self.replaced > 0 {
            headline += &format!("; {} needed a fallback or a stale answer", self.replaced);
        }
        if self.found_done > 0 {
            headline += &format!("; --done-if found {} done, with nothing sent", self.found_done);
        }
        if skipped > 0 {
            headline += &format!("; the journal had {skipped} more as done");
        }
        headline
    }

    /// A line for each reason.
    pub fn failures(&self) -> impl Iterator<Item = String> {
        self.failures.iter().map(|Failures { reason, count, items }| {
            let listed: Vec<&str> = items.iter().map(|(_, item)| item.as_str()).collect();
            let more = count - listed.len() as u64;
            let more = if more == 0 { String::new() } else { format!(" and {more} more") };
            format!("  {}: {}{more}", Rejection::shown_reason(reason), listed.join(", "))
        })
    }
}
