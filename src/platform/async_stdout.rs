//! Writes to stdout from the runtime without ever blocking it, and without a thread wherever that can be done.

use std::collections::VecDeque;
use std::io::{self, Write};

use bytes::{Buf, Bytes};
use tokio::sync::oneshot;

use super::pipe::NonBlockingStdout;
use super::stdio::{MESSAGES, Stream, StreamKind};
use super::threads;

#[derive(Default)]
pub struct AsyncStdout {
    queue: VecDeque<Bytes>,
    /// Chosen at the first write, since `--show` replaces stdout.
    mode: Option<WriteMode>,
}

enum WriteMode {
    /// A file or a device, which has no reader to wait for.
    Direct,
    Pipe(NonBlockingStdout),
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
                WriteMode::Pipe(pipe) => bytes.advance(pipe.write(bytes).await?),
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
            StreamKind::Pipe => NonBlockingStdout::open().map_or(Self::Threaded(None), Self::Pipe),
            StreamKind::Terminal => Self::Threaded(None),
        }
    }
}
