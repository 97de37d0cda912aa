//! Records one item's requests that are unsafe to repeat, and counts the requests that may have had an effect.

use anyhow::Result;
use async_trait::async_trait;

use super::ListItem;
use super::journal::{Entry, Journal};
use crate::http::target::send_log::SendLog;

pub struct Sends<'a> {
    pub(super) journal: Option<&'a Journal>,
    pub(super) item: &'a ListItem,
}

#[async_trait(?Send)]
impl SendLog for Sends<'_> {
    async fn before_send(&self) -> Result<()> {
        self.item.unsettled_sends.update(|count| count + 1);
        match self.journal {
            Some(journal) => journal.record_send(self.item.id()).await,
            None => Ok(()),
        }
    }

    fn had_no_effect(&self) {
        self.item.unsettled_sends.update(|count| count.saturating_sub(1));
        if let Some(journal) = self.journal.filter(|_| self.item.unsettled_sends.get() == 0) {
            // The journal gives the same error for the item's last line, which ends the batch.
            let _ = journal.append(Entry::NoEffect(self.item.id()));
        }
    }
}
