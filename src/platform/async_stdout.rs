//! Writes to stdout from the runtime without ever blocking it, and without a thread wherever that can be done.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;

use bytes::{Buf, Bytes};
use tokio::sync::oneshot;

use super::pipe::NonBlockingStdout;
use super::stdio::{MESSAGES, Stream, StreamKind};
use super::{IO_BUFFER_BYTES, files, threads};

#[derive(Default)]
pub struct AsyncStdout {
    queue: VecDeque<Piece>,
    /// Chosen at the first write, since `--show` replaces stdout.
    mode: Option<WriteMode>,
}

enum Piece {
    Bytes(Bytes),
    /// With the part that is still to be written.
    File(File, Range<u64>),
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
        self.queue.push_back(Piece::Bytes(bytes));
    }

    /// Adds the first `length` bytes of a file. Nothing may ever change the file again, because a pipe is given the
    /// file's own pages and not a copy.
    pub fn push_file(&mut self, file: File, length: u64) {
        self.queue.push_back(Piece::File(file, 0..length));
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
            while let Some(written) = self.queue.pop_front_if(|piece| piece.is_empty()) {
                if let Piece::File(file, _) = written {
                    // Closing a large temporary file frees all its pages, which takes long.
                    let _ = threads::start(move || drop(file));
                }
            }
            let Some(piece) = self.queue.front_mut() else { return Ok(()) };
            // Where both streams go to one place, earlier messages come first.
            if !MESSAGES.is_empty() && Stream::Stdout.shares_file_with(Stream::Stderr) {
                MESSAGES.flush().await;
            }
            match (piece, self.mode.get_or_insert_with(WriteMode::choose)) {
                (Piece::Bytes(bytes), WriteMode::Direct) => Stream::Stdout.write_all(&std::mem::take(bytes))?,
                (Piece::Bytes(bytes), WriteMode::Pipe(pipe)) => bytes.advance(pipe.write(bytes).await?),
                (Piece::Bytes(bytes), WriteMode::Threaded(slot)) => {
                    let bytes = std::mem::take(bytes);
                    *slot = Some(threads::start(move || Stream::Stdout.write_all(&bytes))?);
                }
                (Piece::File(file, rest), mode) => {
                    if let Some(bytes) = mode.take_from_file(file, rest).await? {
                        self.queue.push_front(Piece::Bytes(bytes));
                    }
                }
            }
        }
    }
}

impl Piece {
    fn is_empty(&self) -> bool {
        match self {
            Self::Bytes(bytes) => bytes.is_empty(),
            Self::File(_, rest) => rest.is_empty(),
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

    /// Moves the start of `rest` straight to stdout, or else reads it and returns it to be written. If stdout is what
    /// failed, that write reports it.
    async fn take_from_file(&mut self, file: &File, rest: &mut Range<u64>) -> io::Result<Option<Bytes>> {
        let length = (rest.end - rest.start).min(IO_BUFFER_BYTES as u64) as usize;
        if let Self::Pipe(pipe) = self
            && let Ok(count) = pipe.splice(file, rest.start, length).await
        {
            rest.start += count as u64;
            return Ok(None);
        }
        let mut bytes = vec![0; length];
        files::read_exact_at(file, &mut bytes, rest.start)?;
        rest.start += length as u64;
        Ok(Some(bytes.into()))
    }
}
