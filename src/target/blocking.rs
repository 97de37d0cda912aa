//! Runs a call that may block on a thread of its own, so that deadlines and signals are still served.

use anyhow::{Context, Result};

/// Unlike tokio's `spawn_blocking`, this does not panic when the system allows no more threads.
pub async fn on_thread<T: Send + 'static>(call: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::Builder::new().spawn(move || drop(sender.send(call()))).context("cannot start a thread")?;
    Ok(receiver.await?)
}
