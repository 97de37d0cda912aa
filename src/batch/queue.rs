//! The items that are left to do, in the order of the list. A run and a preview take them from here.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, anyhow};

use super::item::ListItem;
use super::journal::{Journal, Past};
use super::list::{List, Row};
use super::output_files::OutputFiles;
use super::plan::BatchPlan;
use super::tally::Tally;

pub struct Queue<'a> {
    list: List,
    plan: &'a BatchPlan,
    journal: Option<&'a Journal>,
    output_files: &'a RefCell<OutputFiles>,
    /// Gets the count of the items that are done already.
    tally: &'a RefCell<Tally>,
    has_checked_keys: bool,
}

impl<'a> Queue<'a> {
    pub fn start(
        plan: &'a BatchPlan,
        journal: Option<&'a Journal>,
        output_files: &'a RefCell<OutputFiles>,
        tally: &'a RefCell<Tally>,
    ) -> Result<Self> {
        Ok(Self { list: List::start(&plan.options.list)?, plan, journal, output_files, tally, has_checked_keys: false })
    }

    /// The next item that is not done yet, and whether it may run. It is an error if the list cannot be read on.
    /// The future may be dropped, and no line is lost.
    pub async fn next(&mut self) -> Result<Option<(ListItem, Result<()>)>> {
        loop {
            let Some(Row { line, item }) = self.list.next_if_read() else {
                if self.list.read_more().await? {
                    continue;
                }
                return Ok(None);
            };
            let refused = |why: String| {
                Ok(Some((ListItem::new(format!("line {line}"), None, line, 1, Past::ToDo), Err(anyhow!(why)))))
            };
            let (key, record) = match item {
                Ok(item) => item,
                Err(why) => return refused(why),
            };
            let list_plan = &self.plan.options.list;
            if let Some(journal) = self.journal.filter(|_| !std::mem::replace(&mut self.has_checked_keys, true)) {
                journal.use_keys(list_plan.key_recipe(&record).as_deref())?;
            }
            let (occurrence, past) = self.journal.map_or((1, Past::ToDo), |journal| journal.look_up(&key));
            // Once the list was sorted, the journal could not tell which of the two rows it has as done.
            if occurrence > 1 && list_plan.key.is_some() {
                let why = "an earlier item has the same key; remove one, or add a field to --key";
                return refused(why.into());
            }
            // An item that is done keeps its files.
            let claim = |file: &PathBuf| self.output_files.borrow_mut().claim(file);
            let claimed = self
                .plan
                .items
                .output_files(&record)
                .and_then(|files| files.iter().try_for_each(claim).map(|()| files));
            if past != Past::Done {
                let item = ListItem::new(key, Some(Rc::new(record)), line, occurrence, past);
                let check = claimed.and_then(|files| {
                    files.iter().try_for_each(|file| self.output_files.borrow().check_unshared(file))?;
                    item.files.replace(files);
                    self.journal.iter().try_for_each(|journal| journal.announce(&item.text, self.list.ahead()))
                });
                return Ok(Some((item, check)));
            }
            self.tally.borrow_mut().counts.skipped += 1;
        }
    }
}
