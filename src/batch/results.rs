//! Writes each finished item's output to stdout, and only then records the item. A result is therefore never lost.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::future::pending;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::SemaphorePermit;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::sleep;

use super::FinishedItem;
use super::journal::Journal;
use super::tally::Tally;
use crate::command::OUTPUT_GRACE;
use crate::event::RunResult;
use crate::output::spool::Spool;
use crate::platform::{AsyncStdout, interrupts};
use crate::run::run_end::RunEnd;

/// Under `--keep-order`, no item starts while this much waits behind an earlier item.
const MAX_WAITING_ITEMS: usize = 1024;
const MAX_WAITING_BYTES: u64 = 16 << 20;
/// A reader that takes this much within the grace has not stalled.
const WRITE_BYTES: u64 = 64 * 1024;
/// How long a reader that is slow, but has not stalled, may hold up a batch after an interrupt.
const LONGEST_GRACE: Duration = Duration::from_secs(10);

/// A finished item, with its place in the pool. No other item gets that place until this one is recorded.
pub type Finished<'a> = (FinishedItem, SemaphorePermit<'a>);

pub struct ResultWriter<'a> {
    pub journal: Option<&'a RefCell<Journal>>,
    pub tally: &'a RefCell<Tally>,
    /// Under `--keep-order`, the lines of the items that have started and are not yet here.
    pub running: Option<&'a RefCell<BTreeSet<u64>>>,
    /// How long stdout's reader may take nothing.
    pub stall_limit: Option<Duration>,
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
    pub async fn run(&self, mut finished: UnboundedReceiver<Finished<'_>>) -> Result<(), RunEnd> {
        let (mut stdout, mut waiting, mut patience) = (AsyncStdout::default(), Waiting::default(), LONGEST_GRACE);
        while let Some((item, place)) = finished.recv().await {
            let first_running = self.running.and_then(|running| {
                running.borrow_mut().remove(&item.item.line);
                running.borrow().first().copied()
            });
            if item.end.result == RunResult::Interrupted {
                // It runs again after a resume, so nothing of it is written now. With no signal, the item has found
                // that stdout was closed.
                interrupts::first().ok_or(RunEnd::ReaderGone)?;
            } else if self.running.is_none() || item.output.is_empty() {
                self.write_and_record(item, &mut stdout, &mut patience).await?;
            } else {
                waiting.bytes += item.output_bytes();
                waiting.items.insert(item.item.line, item);
            }
            while let Some(next) = waiting.items.first_entry()
                && first_running.is_none_or(|line| *next.key() < line)
            {
                let next = next.remove();
                waiting.bytes -= next.output_bytes();
                self.write_and_record(next, &mut stdout, &mut patience).await?;
            }
            waiting.places.push(place);
            if waiting.items.len() < MAX_WAITING_ITEMS && waiting.bytes < MAX_WAITING_BYTES {
                waiting.places.clear();
            }
        }
        Ok(())
    }

    async fn write_and_record(
        &self,
        mut item: FinishedItem,
        stdout: &mut AsyncStdout,
        patience: &mut Duration,
    ) -> Result<(), RunEnd> {
        for spool in &mut item.output {
            let mut offset = 0;
            while offset < spool.len() {
                let bytes = read_piece(spool, offset).context("cannot read an item's output back")?;
                offset += bytes.len() as u64;
                stdout.push(bytes.into());
                self.flush(stdout, patience).await?;
            }
        }
        self.journal.map(|journal| journal.borrow().record(&item)).transpose()?;
        self.tally.borrow_mut().add(&item);
        Ok(())
    }

    /// `patience` is what is left of `LONGEST_GRACE`.
    async fn flush(&self, stdout: &mut AsyncStdout, patience: &mut Duration) -> Result<(), RunEnd> {
        let late_start = interrupts::first().map(|_| std::time::Instant::now());
        let interrupted = async {
            let signal = interrupts::wait().await;
            sleep(OUTPUT_GRACE.min(*patience)).await;
            signal
        };
        let stalled = async {
            match self.stall_limit {
                Some(limit) => sleep(limit).await,
                None => pending().await,
            }
        };
        tokio::select! {
            biased;
            written = stdout.flush() => written.context("cannot write to stdout")?,
            signal = interrupted => return Err(RunEnd::Interrupted(signal)),
            () = stalled => return Err(RunEnd::OutOfTime("nothing has read stdout for the whole total timeout".into())),
        }
        *patience = patience.saturating_sub(late_start.map(|start| start.elapsed()).unwrap_or_default());
        Ok(())
    }
}

fn read_piece(spool: &mut Spool, offset: u64) -> Result<Vec<u8>> {
    let mut bytes = vec![0; (spool.len() - offset).min(WRITE_BYTES) as usize];
    let count = spool.read_at(offset, &mut bytes)?;
    anyhow::ensure!(count > 0, "its temporary file has become shorter");
    bytes.truncate(count);
    Ok(bytes)
}
