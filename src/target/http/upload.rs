//! A request's body: text, files and pipes, streamed, and the same for every attempt.

use std::convert::Infallible;
use std::fs::{File, Metadata};
use std::io::{self, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use futures_util::TryStreamExt;
use http::header::HeaderValue;
use tokio::io::Interest;
use tokio::sync::{mpsc, oneshot};

use super::fault::of_reading;
use crate::os::pipe::{self, ROOMY};
use crate::os::stdio::Stream;
use crate::target::control::Control;
use crate::target::input::Replay;

/// Files are kept up to this much for one body, so that a change to them cannot reach a retry.
const MOST_KEPT: u64 = 1024 * 1024;

pub struct Upload {
    pieces: Arc<[Piece]>,
    pub content_type: Option<HeaderValue>,
    /// Sent as it comes, with no length.
    pub chunked: bool,
}

pub enum Piece {
    Text(Bytes),
    Content(Source, Filter),
}

/// What is done to a file's bytes on their way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Filter {
    Unchanged,
    OneLine,
    UrlEncoded,
}

pub struct Source {
    name: String,
    file: File,
    extent: Extent,
    is_stdin: bool,
}

enum Extent {
    /// The bytes of a regular file, as it was when the run began.
    Fixed { start: u64, len: u64, stamp: Stamp },
    /// What is small, or can be read only once, is kept as it is read.
    Spooled(Arc<Mutex<Replay>>),
}

/// A file's length and time of last change.
#[derive(PartialEq)]
struct Stamp(u64, Option<SystemTime>);

/// One transmission of the body. Dropping it stops the transmission.
pub struct Sending {
    ended: oneshot::Receiver<anyhow::Error>,
    sent: Arc<AtomicU64>,
    /// The body's length, once it is known.
    length: Arc<OnceLock<u64>>,
    /// Closes when the client has let go of every chunk.
    unwritten: mpsc::Receiver<Infallible>,
}

/// Bytes that the client keeps in its queue until it has written them.
struct Chunk {
    bytes: Bytes,
    _unwritten: mpsc::Sender<Infallible>,
}

impl AsRef<[u8]> for Chunk {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

struct Cursor {
    pieces: Arc<[Piece]>,
    index: usize,
    offset: u64,
}

impl Filter {
    pub fn apply(self, mut bytes: Vec<u8>) -> Vec<u8> {
        const RESERVED: &percent_encoding::AsciiSet =
            &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b' ');
        match self {
            Self::Unchanged => {}
            Self::OneLine => bytes.retain(|byte| !b"\r\n\0".contains(byte)),
            Self::UrlEncoded => {
                bytes = percent_encoding::percent_encode(&bytes, RESERVED).to_string().replace(' ', "+").into_bytes();
            }
        }
        bytes
    }
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        Self(metadata.len(), metadata.modified().ok())
    }
}

impl Source {
    /// `-` is stdin.
    pub fn open(path: &Path) -> Result<Self> {
        let name = if path == "-" { "stdin".into() } else { path.display().to_string() };
        Self::named(path, name.clone()).with_context(|| format!("cannot read {name}"))
    }

    fn named(path: &Path, name: String) -> Result<Self> {
        let is_stdin = path == "-" || path == "/dev/stdin";
        let mut file = if is_stdin {
            File::from(Stream::Stdin.as_fd().try_clone_to_owned()?)
        } else {
            // Opening a FIFO must not wait for its writer: no timeout runs yet.
            File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?
        };
        let metadata = file.metadata()?;
        let extent = match metadata.len() {
            _ if metadata.is_dir() => bail!("it is a directory"),
            // Files under /proc claim to be empty.
            len @ 1.. if metadata.is_file() => {
                let start = file.stream_position()?;
                Extent::Fixed { start, len: len.saturating_sub(start), stamp: Stamp::of(&metadata) }
            }
            _ => Extent::Spooled(Arc::default()),
        };
        Ok(Self { name, file, extent, is_stdin })
    }

    pub fn is_stream(&self) -> bool {
        self.is_stdin || !self.file.metadata().is_ok_and(|metadata| metadata.is_file())
    }

    /// The next bytes from `offset`; none at the end.
    async fn read_at(&self, offset: u64) -> io::Result<Vec<u8>> {
        let replay = match &self.extent {
            Extent::Spooled(replay) => replay,
            Extent::Fixed { start, len, .. } => {
                let mut buffer = vec![0; len.saturating_sub(offset).min(ROOMY as u64) as usize];
                return match self.file.read_exact_at(&mut buffer, start + offset) {
                    Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                        Err(io::Error::other("it has become shorter since the run began"))
                    }
                    read => read.map(|()| buffer),
                };
            }
        };
        let mut buffer = vec![0; 64 * 1024];
        loop {
            let read =
                replay.lock().unwrap_or_else(PoisonError::into_inner).read_at(&self.file, offset, &mut buffer)?;
            if let Some(count) = read {
                buffer.truncate(count);
                return Ok(buffer);
            }
            // A descriptor of its own, since two copies of a hedged request may wait at once.
            drop(pipe::watch(self.file.try_clone()?, Interest::READABLE)?.readable().await?);
        }
    }
}

impl Upload {
    pub fn new(mut pieces: Vec<Piece>, content_type: Option<HeaderValue>) -> Result<Self> {
        let mut room = MOST_KEPT;
        for piece in &mut pieces {
            if let Piece::Content(Source { extent, is_stdin: false, .. }, _) = piece
                && let Extent::Fixed { len, .. } = *extent
                && len <= room
            {
                room -= len;
                *extent = Extent::Spooled(Arc::default());
            }
        }
        let upload = Self { pieces: pieces.into(), content_type, chunked: false };
        if upload.sources().filter(|source| source.is_stdin).count() > 1 {
            bail!("stdin can be only one part of a request's body");
        }
        Ok(upload)
    }

    fn sources(&self) -> impl Iterator<Item = &Source> {
        self.pieces.iter().filter_map(|piece| if let Piece::Content(source, _) = piece { Some(source) } else { None })
    }

    /// What the body takes from stdin, so that a fallback can read it too.
    pub fn stdin_replay(&self) -> Option<Arc<Mutex<Replay>>> {
        match &self.sources().find(|source| source.is_stdin)?.extent {
            Extent::Spooled(replay) => Some(Arc::clone(replay)),
            Extent::Fixed { .. } => None,
        }
    }

    /// Fails if a file can no longer give the bytes that an earlier attempt would have sent.
    pub fn check_unchanged(&self) -> Result<()> {
        for source in self.sources() {
            if let Extent::Fixed { stamp, .. } = &source.extent
                && Stamp::of(&source.file.metadata()?) != *stamp
            {
                return Err(of_reading(anyhow!("{} has changed since the run began; send a copy of it", source.name)));
            }
        }
        Ok(())
    }

    /// Reads through whatever has no known length.
    pub async fn measure(&self, control: &Control) -> Result<u64> {
        let mut length = 0;
        for (index, piece) in self.pieces.iter().enumerate() {
            if let Piece::Content(Source { extent: Extent::Fixed { len, .. }, .. }, Filter::Unchanged) = piece {
                length += len;
                continue;
            }
            let mut cursor = Cursor { pieces: Arc::clone(&self.pieces), index, offset: 0 };
            while cursor.index == index {
                length += cursor.step().await?.len() as u64;
                control.touch();
                tokio::task::yield_now().await;
            }
        }
        Ok(length)
    }

    pub fn send(&self, length: Option<u64>, control: &Control) -> (reqwest::Body, Sending) {
        let (report, ended) = oneshot::channel();
        let sent = Arc::new(AtomicU64::new(0));
        let cursor = Cursor { pieces: Arc::clone(&self.pieces), index: 0, offset: 0 };
        let length = Arc::new(length.map(OnceLock::from).unwrap_or_default());
        let state = (cursor, report, Arc::clone(&sent), Arc::clone(&length), control.clone());
        let stream = futures_util::stream::try_unfold(state, async |(mut cursor, report, sent, length, control)| {
            while cursor.index < cursor.pieces.len() {
                match cursor.step().await {
                    _ if report.is_closed() => return Err("the attempt has ended"),
                    Ok(bytes) if bytes.is_empty() => tokio::task::coop::consume_budget().await,
                    Ok(bytes) => {
                        if sent.load(Relaxed) > 0 {
                            heed_the_server().await;
                        }
                        sent.fetch_add(bytes.len() as u64, Relaxed);
                        control.touch();
                        return Ok(Some((bytes, (cursor, report, sent, length, control))));
                    }
                    Err(error) => {
                        let _ = report.send(error);
                        return Err("the body cannot be read");
                    }
                }
            }
            let _ = length.set(sent.load(Relaxed));
            Ok(None)
        });
        let (token, unwritten) = mpsc::channel(1);
        let stream = stream.map_ok(move |bytes| Bytes::from_owner(Chunk { bytes, _unwritten: token.clone() }));
        (reqwest::Body::wrap_stream(stream), Sending { ended, sent, length, unwritten })
    }
}

/// A server may refuse a body and hang up, and its reply is lost if a write fails before it is read. So the runtime
/// gets a turn to notice one. A bare yield would not do: the connection may poll its body twice in one turn.
async fn heed_the_server() {
    let _ = tokio::spawn(tokio::task::yield_now()).await;
}

impl Sending {
    pub fn sent(&self) -> u64 {
        self.sent.load(Relaxed)
    }

    pub fn fell_short(&self) -> bool {
        self.length.get().is_none_or(|length| self.sent() < *length)
    }

    pub fn stop(&mut self) {
        self.ended.close();
    }

    /// Fails if the body could not be read.
    pub fn check(&mut self) -> Result<()> {
        self.ended.try_recv().map_or(Ok(()), Err)
    }

    /// Waits until the body is sent or the server takes no more: a server may answer before it has read it all.
    pub async fn finish(&mut self) -> Result<()> {
        self.unwritten.recv().await;
        if self.ended.is_terminated() { Ok(()) } else { (&mut self.ended).await.map_or(Ok(()), Err) }
    }
}

impl Cursor {
    /// The next bytes of the current piece, which may be none.
    async fn step(&mut self) -> Result<Bytes> {
        let (bytes, taken) = match self.pieces.get(self.index) {
            Some(Piece::Content(source, filter)) => {
                let read = source.read_at(self.offset).await.with_context(|| format!("cannot read {}", source.name));
                // What fails for a pipe is its spool, and that is dobara's own.
                let bytes =
                    if matches!(source.extent, Extent::Fixed { .. }) { read.map_err(of_reading) } else { read }?;
                let taken = bytes.len() as u64;
                (filter.apply(bytes).into(), taken)
            }
            Some(Piece::Text(text)) => (text.clone(), 0),
            None => (Bytes::new(), 0),
        };
        (self.index, self.offset) = if taken == 0 { (self.index + 1, 0) } else { (self.index, self.offset + taken) };
        Ok(bytes)
    }
}
