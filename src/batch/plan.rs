//! Everything that decides how a batch goes.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use super::journal::JournalOptions;
use super::list::ListPlan;
use crate::policy::record::Record;
use crate::run::plan::RunPlan;

pub struct BatchPlan {
    /// The run that encloses the items. It has the batch's lock, deadline, history and ping.
    pub whole: RunPlan,
    /// The run of a made-up item, of which each item's plan is a copy.
    pub sample: RunPlan,
    pub items: Box<dyn ItemPlanner>,
    pub options: BatchOptions,
}

pub struct BatchOptions {
    pub list: ListPlan,
    pub jobs: usize,
    pub keeps_order: bool,
    /// The most descriptors that one item has open at a time.
    pub descriptors: usize,
    pub journal: Option<JournalOptions>,
    /// The files that the flags name for the whole batch, the list and the journal too. No item may replace one.
    pub shared_files: Vec<PathBuf>,
    /// Whether a terminal gets a progress bar.
    pub shows_bar: bool,
    pub stops: Stops,
}

/// What keeps a batch from running all of its list.
pub struct Stops {
    pub is_dry_run: bool,
    pub limit: Option<u32>,
    pub halt_after: Option<u32>,
}

/// Puts an item in place of each placeholder. An error from either function is a failure of that item alone.
pub trait ItemPlanner {
    /// The files that the item will write. Called for every line, in order, and must touch nothing.
    fn output_files(&self, record: &Record) -> Result<Vec<PathBuf>>;

    /// Also makes the folders that the item writes in, except in a dry run.
    fn plan(&self, sample: &RunPlan, item: &ItemFacts) -> Result<RunPlan>;
}

/// What the list and the journal tell of an item.
pub struct ItemFacts<'a> {
    /// For the log and messages.
    pub name: &'a str,
    pub record: &'a Rc<Record>,
    /// An earlier invocation has used the journal, and may have delivered the item's file without recording that.
    pub is_resumed: bool,
    pub is_dry_run: bool,
    /// The key that the item has in every invocation, if there is a journal.
    pub idempotency_key: &'a dyn Fn() -> Option<String>,
}

impl BatchPlan {
    /// The run of an item that has all of the batch's time.
    pub fn longest_item(mut self) -> RunPlan {
        self.sample.timeouts.total = self.sample.timeouts.total.into_iter().chain(self.whole.timeouts.total).min();
        self.sample.retry.splay = self.whole.retry.splay;
        self.sample
    }
}
