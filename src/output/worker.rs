//! A thread that serves a pipe until it is asked to finish.

use std::io;

use tokio::sync::oneshot;

use crate::platform::pipe::CancelOnDrop;
use crate::platform::threads;

pub struct Worker<T> {
    cancel_on_drop: CancelOnDrop,
    result: oneshot::Receiver<T>,
}

impl<T: Send + 'static> Worker<T> {
    /// `work` must wait only on the `Cancellation` that came with `keep_going`.
    pub fn start(cancel_on_drop: CancelOnDrop, work: impl FnOnce() -> T + Send + 'static) -> io::Result<Self> {
        Ok(Self { cancel_on_drop, result: threads::start(work)? })
    }

    pub async fn finish(self) -> io::Result<T> {
        drop(self.cancel_on_drop);
        self.result.await.map_err(io::Error::other)
    }
}
