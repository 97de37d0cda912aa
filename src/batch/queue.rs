//! The items that are left to do, in the order of the list. A run and a preview take them from here.

use std::cell::RefCell;
use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::item::ListItem;
use super::journal::{Journal, Past};
use super::list::{Line, List};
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
}

impl<'a> Queue<'a> {
    pub fn start(
        plan: &'a BatchPlan,
        journal: Option<&'a Journal>,
        output_files: &'a RefCell<OutputFiles>,
        tally: &'a RefCell<Tally>,
    ) -> Result<Self> {
        Ok(Self { list: List::start(&plan.options.list)?, plan, journal, output_files, tally })
    }

    /// The next item that is not done yet, and whether it may run. It is an error if the list cannot be read on.
    /// The future may be dropped, and no line is lost.
    pub async fn next(&mut self) -> Result<Option<(ListItem, Result<()>)>> {
        loop {
            let Some(Line { number, bytes }) = self.list.next_if_read() else {
                if self.list.read_more().await? {
                    continue;
                }
                return Ok(None);
            };
            let text = match String::from_utf8(bytes) {
                Ok(text) => text,
                Err(error) => {
                    let item = ListItem::new(error.as_bytes().escape_ascii().to_string(), number, 1, Past::ToDo);
                    return Ok(Some((item, Err(anyhow!("the line is not UTF-8 text; save the list as UTF-8")))));
                }
            };
            let (occurrence, past) = self.journal.map_or((1, Past::ToDo), |journal| journal.look_up(&text));
            // An item that is done keeps its files.
            let claim = |file: &PathBuf| self.output_files.borrow_mut().claim(file);
            let claimed =
                self.plan.items.output_files(&text).and_then(|files| files.iter().try_for_each(claim).map(|()| files));
            if past != Past::Done {
                let item = ListItem::new(text, number, occurrence, past);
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
