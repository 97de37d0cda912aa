//! Records an item as done only once its output is on the disk. The items go on meanwhile, and share each sync.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::mpsc::Receiver;

use super::journal::sync::{sync_files, unless_unsupported};
use super::journal::{Entry, ItemRecord, Journal};
use super::stdout_file::StdoutFile;
use crate::platform::threads::blocking;

/// No item starts while this many wait for a sync.
pub const MAX_GROUP: usize = 512;
/// How long a group waits for more items.
const GATHERING: Duration = Duration::from_millis(20);

/// An item that is done, and whose output may be in memory only.
pub struct Unsynced {
    pub record: ItemRecord,
    pub files: Vec<PathBuf>,
    pub wrote_stdout: bool,
}

/// Ends when every item has been recorded.
pub async fn record_when_synced(
    mut items: Receiver<Unsynced>,
    journal: &Journal,
    stdout: Option<&StdoutFile>,
) -> Result<()> {
    let mut group = Vec::new();
    while items.recv_many(&mut group, MAX_GROUP).await > 0 {
        let gather = async { while group.len() < MAX_GROUP && items.recv_many(&mut group, MAX_GROUP).await > 0 {} };
        let _ = tokio::time::timeout(GATHERING, gather).await;
        let stdout = stdout.filter(|_| group.iter().any(|item| item.wrote_stdout)).cloned();
        let files: Vec<PathBuf> = group.iter_mut().flat_map(|item| std::mem::take(&mut item.files)).collect();
        let sync = move || {
            stdout.map_or(Ok(()), |stdout| unless_unsupported(stdout.sync()))?;
            sync_files(files.iter().map(PathBuf::as_path))
        };
        blocking(sync).await.context("cannot put the output on the disk")?;
        journal.append_all(group.drain(..).map(|item| Entry::Item(item.record)))?;
    }
    Ok(())
}
