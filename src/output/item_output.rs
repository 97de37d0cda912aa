//! The stdout of one item of a batch. It is collected, so that the batch can write it whole and then record the item.

use std::cell::RefCell;

use super::spool::Spool;

tokio::task_local! {
    static COLLECTED: RefCell<Vec<Spool>>;
}

/// Runs an item, and returns with its result what it had for stdout.
pub async fn collect<T>(run: impl Future<Output = T>) -> (T, Vec<Spool>) {
    COLLECTED.scope(RefCell::default(), async { (run.await, COLLECTED.with(RefCell::take)) }).await
}

/// Whether the caller is part of an item's run, and so must `add` its output and not write it.
pub fn is_collected() -> bool {
    COLLECTED.try_with(|_| ()).is_ok()
}

pub fn add(output: Spool) {
    if !output.is_empty() {
        let _ = COLLECTED.try_with(|collected| collected.borrow_mut().push(output));
    }
}
