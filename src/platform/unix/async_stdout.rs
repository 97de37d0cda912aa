//! Writes to stdout from the runtime without ever blocking it, and without a thread wherever that can be done.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};

use bytes::{Buf, Bytes};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::sync::oneshot;

use super::kernel;
use crate::platform::stdio::{MESSAGES, Stream, StreamKind};
use crate::platform::threads;

/// The most that Linux gives an ordinary user's pipe.
const LARGEST_PIPE: usize = 1024 * 1024;

#[derive(Default)]
pub struct AsyncStdout {
    queue: VecDeque<Bytes>,
    /// Chosen at the first write, since `--show` replaces stdout.
    mode: Option<WriteMode>,
}

enum WriteMode {
    /// A file or a device, which has no reader to wait for.
    Direct,
    /// A non-blocking description of the pipe that no other process shares, and whether it has been enlarged.
    Pipe(AsyncFd<File>, bool),
    /// With the write that is under way.
    Threaded(Option<oneshot::Receiver<io::Result<()>>>),
}

impl AsyncStdout {
    pub async fn write_once(bytes: impl Into<Bytes>) -> io::Result<()> {
        let mut stdout = Self::default();
        stdout.push(bytes.into());
        stdout.flush().await
    }

    pub fn push(&mut self, bytes: Bytes) {
        if !bytes.is_empty() {
            self.queue.push_back(bytes);
        }
    }

    /// Writes all that was pushed. If the future is dropped, the next call goes on from the same byte.
    pub async fn flush(&mut self) -> io::Result<()> {
        loop {
            if let Some(WriteMode::Threaded(slot)) = &mut self.mode
                && let Some(under_way) = slot
            {
                let written = under_way.await;
                *slot = None;
                written.map_err(io::Error::other)??;
            }
            let Some(bytes) = self.queue.front_mut() else { return Ok(()) };
            // Where both streams go to one place, earlier messages come first.
            if !MESSAGES.is_empty() && Stream::Stdout.shares_file_with(Stream::Stderr) {
                MESSAGES.flush().await;
            }
            match self.mode.get_or_insert_with(WriteMode::choose) {
                WriteMode::Direct => Stream::Stdout.write_all(&std::mem::take(bytes))?,
                WriteMode::Pipe(pipe, enlarged) => match pipe.get_ref().write(bytes) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                        if !std::mem::replace(enlarged, true) {
                            kernel::resize_pipe(pipe.get_ref(), LARGEST_PIPE);
                        }
                        pipe.ready(Interest::WRITABLE | Interest::ERROR).await?.clear_ready();
                    }
                    written => bytes.advance(written?),
                },
                WriteMode::Threaded(slot) => {
                    let bytes = std::mem::take(bytes);
                    *slot = Some(threads::start(move || Stream::Stdout.write_all(&bytes))?);
                }
            }
            self.queue.pop_front_if(|bytes| bytes.is_empty());
        }
    }
}

impl WriteMode {
    fn choose() -> Self {
        match Stream::Stdout.kind() {
            StreamKind::File | StreamKind::Device => Self::Direct,
            StreamKind::Pipe => {
                let watched = kernel::reopen_stdout().and_then(|pipe| super::pipe::watch(pipe, Interest::WRITABLE));
                watched.map_or(Self::Threaded(None), |pipe| Self::Pipe(pipe, false))
            }
            StreamKind::Terminal => Self::Threaded(None),
        }
    }
}
