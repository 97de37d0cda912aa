//! Writes each finished item's output to stdout, and only then records the item. A result is therefore never lost.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::SemaphorePermit;
use tokio::sync::mpsc::{Sender, UnboundedReceiver};
use tokio::time::sleep;

use super::FinishedItem;
use super::durability::Unsynced;
use super::journal::{Entry, Journal};
use super::stdout_file::{PAGE_BYTES, StdoutFile};
use super::tally::Tally;
use crate::command::OUTPUT_GRACE;
use crate::event::RunResult;
use crate::output::spool::Spool;
use crate::platform::{AsyncStdout, interrupts};
use crate::run::context::RunContext;
use crate::run::run_end::RunEnd;

/// Under `--keep-order`, no item starts while this much waits behind an earlier item.
const MAX_WAITING_ITEMS: usize = 1024;
const MAX_WAITING_BYTES: u64 = 16 << 20;
/// A reader that takes this much within the grace has not stalled.
const WRITE_BYTES: u64 = 64 * 1024;
/// How long a reader that is slow, but has not stalled, may hold up a batch after an interrupt or its deadline.
const LONGEST_GRACE: Duration = Duration::from_secs(10);

/// A finished item, with its place in the pool. No other item gets that place until this one is recorded.
pub type Finished<'a> = (FinishedItem, SemaphorePermit<'a>);

pub struct ResultWriter<'a> {
    pub journal: Option<&'a Journal>,
    pub stdout_file: Option<&'a StdoutFile>,
    pub unsynced: Sender<Unsynced>,
    pub tally: &'a RefCell<Tally>,
    /// Under `--keep-order`, the lines of the items that have started and are not yet here.
    pub running: Option<&'a RefCell<BTreeSet<u64>>>,
    /// The batch's own.
    pub context: &'a RunContext<'a>,
}

/// The items whose output must wait for an earlier item's, by line.
#[derive(Default)]
struct Waiting<'a> {
    items: BTreeMap<u64, FinishedItem>,
    bytes: u64,
    /// The places that are kept from new items because too much waits.
    places: Vec<SemaphorePermit<'a>>,
}

impl ResultWriter<'_> {
    /// Ends when every item has been recorded, or with why no more can be.
    pub async fn run(self, mut finished: UnboundedReceiver<Finished<'_>>) -> Result<(), RunEnd> {
        let (mut stdout, mut waiting, mut patience) = (AsyncStdout::default(), Waiting::default(), LONGEST_GRACE);
        let (mut arrived, mut due) = (Vec::new(), Vec::new());
        while let places @ 1.. = finished.recv_many(&mut arrived, usize::MAX).await {
            let has_interrupted = arrived.iter().any(|(item, _)| item.end.result == RunResult::Interrupted);
            for (item, place) in arrived.drain(..) {
                self.sort_in(item, &mut waiting, &mut due);
                waiting.places.push(place);
            }
            while !due.is_empty() {
                // A kill just after a write must repeat no more results than there are places.
                let count = self.joinable(&due).min(places);
                self.write_and_record(&mut due[..count], &mut stdout, &mut patience).await?;
                due.drain(..count);
            }
            if has_interrupted {
                // If nothing has stopped the batch, the item has found that stdout was closed.
                self.context.forced_end().ok_or(RunEnd::ReaderGone)?;
            }
            if waiting.items.len() < MAX_WAITING_ITEMS && waiting.bytes < MAX_WAITING_BYTES {
                waiting.places.clear();
            }
        }
        Ok(())
    }

    /// Adds the item to those that wait or to those that are `due` to be written, with any that waited for it.
    fn sort_in(&self, mut item: FinishedItem, waiting: &mut Waiting, due: &mut Vec<FinishedItem>) {
        let first_running = self.running.and_then(|running| {
            running.borrow_mut().remove(&item.item.line);
            running.borrow().first().copied()
        });
        if item.end.result == RunResult::Interrupted {
            // The item is not done, so none of its output is written.
            item.output.clear();
            due.extend(item.is_in_doubt.then_some(item));
        } else if self.running.is_none() || item.output.is_empty() {
            due.push(item);
        } else {
            waiting.bytes += item.output_bytes();
            waiting.items.insert(item.item.line, item);
        }
        while let Some(next) = waiting.items.first_entry()
            && first_running.is_none_or(|line| *next.key() < line)
        {
            waiting.bytes -= next.get().output_bytes();
            due.push(next.remove());
        }
    }

    /// How many of the first items to write as one. A reader may stall between two results, but a file does not.
    fn joinable(&self, items: &[FinishedItem]) -> usize {
        let mut bytes = 0;
        let fits = |item: &&FinishedItem| {
            bytes += item.output_bytes();
            bytes <= WRITE_BYTES && self.stdout_file.is_some()
        };
        items.iter().take_while(fits).count().max(1)
    }

    async fn write_and_record(
        &self,
        items: &mut [FinishedItem],
        stdout: &mut AsyncStdout,
        patience: &mut Duration,
    ) -> Result<(), RunEnd> {
        match self.stdout_file.filter(|_| output_bytes(items) > 0) {
            Some(file) => self.write_to_file(file, items, stdout, patience).await?,
            None => self.write(items, 0, stdout, patience).await?,
        }
        if let Some(journal) = self.journal {
            self.record(journal, items).await?;
        }
        items.iter().for_each(|item| self.tally.borrow_mut().add(item));
        Ok(())
    }

    async fn record(&self, journal: &Journal, items: &[FinishedItem]) -> Result<()> {
        let (mut entries, mut unsynced) = (Vec::new(), Vec::new());
        for item in items {
            let (record, files) = (item.record(), item.item.files.take());
            let results_file = self.stdout_file.filter(|_| item.output_bytes() > 0);
            if record.is_done() && (results_file.is_some() || !files.is_empty()) {
                results_file.map(|file| journal.record_results_file(file.id)).transpose()?;
                entries.extend(journal.written(&record));
                unsynced.push(Unsynced { record, files, wrote_stdout: results_file.is_some() });
            } else {
                entries.push(Entry::Item(record));
            }
        }
        journal.append_all(entries)?;
        for item in unsynced {
            self.unsynced.send(item).await.ok().context("cannot put the output on the disk")?;
        }
        Ok(())
    }

    /// Leaves all of the results in the file or none of them. After a kill, the journal lets a resume do that.
    async fn write_to_file(
        &self,
        file: &StdoutFile,
        items: &mut [FinishedItem],
        stdout: &mut AsyncStdout,
        patience: &mut Duration,
    ) -> Result<(), RunEnd> {
        let range = file.next_range(output_bytes(items)).context("cannot write to stdout")?;
        let journal = self.journal.filter(|_| range.from / PAGE_BYTES != range.to / PAGE_BYTES);
        journal.map(|journal| journal.append(Entry::Output(range))).transpose()?;
        let written = self.write(items, range.from, stdout, patience).await;
        if written.is_err() {
            file.take_back(range).context("cannot write to stdout, which now ends in part of a result")?;
        }
        let noted = journal.map_or(Ok(()), |journal| journal.append(Entry::OutputEnd));
        written.and(noted.map_err(RunEnd::from))
    }

    /// Each piece but the last ends on a page of a file in which the output begins at `start`.
    async fn write(
        &self,
        items: &mut [FinishedItem],
        start: u64,
        stdout: &mut AsyncStdout,
        patience: &mut Duration,
    ) -> Result<(), RunEnd> {
        let (mut left, mut room) = (output_bytes(items), WRITE_BYTES - start % PAGE_BYTES);
        let mut piece = Vec::with_capacity(left.min(room) as usize);
        for spool in items.iter_mut().flat_map(|item| &mut item.output) {
            let mut offset = 0;
            while offset < spool.len() {
                let count = read_onto(&mut piece, spool, offset, room).context("cannot read an item's output back")?;
                (offset, room, left) = (offset + count, room - count, left - count);
                if room == 0 || left == 0 {
                    stdout.push(std::mem::take(&mut piece).into());
                    self.flush(stdout, patience).await?;
                    room = WRITE_BYTES;
                }
            }
        }
        Ok(())
    }

    /// `patience` is what is left of `LONGEST_GRACE`.
    async fn flush(&self, stdout: &mut AsyncStdout, patience: &mut Duration) -> Result<(), RunEnd> {
        let is_late = interrupts::first().is_some() || self.context.time_left() == Some(Duration::ZERO);
        let late_start = is_late.then(std::time::Instant::now);
        let stalled = async {
            let run_end = self.context.interrupted_or_late().await;
            sleep(OUTPUT_GRACE.min(*patience)).await;
            match run_end {
                RunEnd::OutOfTime(why) => RunEnd::OutOfTime(format!("{why}, and nothing has read stdout")),
                interrupted => interrupted,
            }
        };
        tokio::select! {
            biased;
            written = stdout.flush() => written.context("cannot write to stdout")?,
            run_end = stalled => return Err(run_end),
        }
        *patience = patience.saturating_sub(late_start.map(|start| start.elapsed()).unwrap_or_default());
        Ok(())
    }
}

fn output_bytes(items: &[FinishedItem]) -> u64 {
    items.iter().map(FinishedItem::output_bytes).sum()
}

fn read_onto(piece: &mut Vec<u8>, spool: &mut Spool, offset: u64, most: u64) -> Result<u64> {
    let before = piece.len();
    piece.resize(before + (spool.len() - offset).min(most) as usize, 0);
    let count = spool.read_at(offset, &mut piece[before..])?;
    anyhow::ensure!(count > 0, "its temporary file has become shorter");
    piece.truncate(before + count);
    Ok(count as u64)
}
