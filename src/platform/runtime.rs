//! The runtime. It has one thread, which serves signals and deadlines and so must never block.

use anyhow::{Context, Result};

use super::signals;
use crate::policy::signal::Signal;

/// Interrupts keep their default action.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start the runtime")?;
    let result = runtime.block_on(Box::pin(work));
    // Dropping the runtime would wait for any thread that is still blocked on a stalled reader.
    std::mem::forget(runtime);
    result
}

/// As `block_on`, for work that handles interrupts and has children.
pub fn block_on_with_signals<T>(forwarded: &[Signal], work: impl Future<Output = Result<T>>) -> Result<T> {
    block_on(async {
        signals::listen(forwarded).context("cannot listen for signals")?;
        work.await
    })
}
