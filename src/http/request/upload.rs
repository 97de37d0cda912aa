//! A request's body, made of text, files and pipes. Every attempt reads the same bytes from it.

use std::fs::{File, Metadata};
use std::io::{self, Seek};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use http::header::HeaderValue;

use crate::command::input::StdinSpool;
use crate::http::fault::read_error;
use crate::platform::stdio::Stream;
use crate::platform::threads::on_thread;
use crate::platform::{IO_BUFFER_BYTES, files, pipe};
use crate::secrets::fields::has_secret_field;
use crate::target::control::AttemptControl;

/// Up to this many bytes of files are spooled for one body, so that a retry is unaffected if they change.
const MAX_KEPT_BYTES: u64 = 1024 * 1024;

/// How much of a pipe is kept at a time when no retry needs it. A spool holds this much without a file.
const STREAM_WINDOW: u64 = 512 * 1024;

/// How much of a body is searched for a credential. A body that has one is far shorter.
const SEARCHED_BYTES: usize = 1024 * 1024;

/// The body of a request.
#[derive(Clone)]
pub struct Upload {
    parts: Arc<[BodyPart]>,
    pub content_type: Option<HeaderValue>,
    /// Sent as it comes, with no length.
    pub chunked: bool,
    /// No retry, redirect or fallback will read the body again, so a pipe need not be spooled.
    pub is_sent_once: bool,
    pub credential: HasCredential,
}

/// Whether a body has a field that looks like a credential.
#[derive(Clone, Copy)]
pub enum HasCredential {
    Known(bool),
    /// It is form data or JSON, which may come from a file or a pipe.
    InText,
}

pub enum BodyPart {
    Text(Bytes),
    Content(BodyFile, BodyFilter),
}

/// How a file's bytes are changed before they are sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BodyFilter {
    Unchanged,
    OneLine,
    UrlEncoded,
}

/// A file, a pipe or stdin that supplies a part of the body.
pub struct BodyFile {
    name: String,
    file: Arc<File>,
    contents: Contents,
    is_stdin: bool,
    /// How many bytes from the start have been sent and are no longer in the spool.
    discarded: AtomicU64,
}

enum Contents {
    /// The bytes of a regular file, as it was when the run began.
    Fixed { start: u64, len: u64, version: FileVersion },
    /// A small file or a pipe, which is spooled as it is read.
    Spooled(Arc<Mutex<StdinSpool>>),
}

/// A file's length and time of last change.
type FileVersion = (u64, Option<SystemTime>);

/// A position in the body.
pub struct Cursor {
    parts: Arc<[BodyPart]>,
    index: usize,
    offset: u64,
    /// What has been read from a pipe may be forgotten.
    may_discard: bool,
}

impl BodyFilter {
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

fn version_of(metadata: &Metadata) -> FileVersion {
    (metadata.len(), metadata.modified().ok())
}

impl BodyFile {
    /// `-` is stdin.
    pub fn open(path: &Path) -> Result<Self> {
        let name = if path == "-" { "stdin".into() } else { path.display().to_string() };
        Self::named(path, name.clone()).with_context(|| format!("cannot read {name}"))
    }

    fn named(path: &Path, name: String) -> Result<Self> {
        let is_stdin = path == "-" || path == "/dev/stdin";
        let mut file = if is_stdin {
            Stream::Stdin.duplicate()?
        } else {
            // Opening a FIFO must not wait for its writer: no timeout runs yet.
            files::open_without_waiting(path)?
        };
        let contents = match files::regular_metadata(&file)? {
            None if file.metadata().is_ok_and(|metadata| metadata.is_dir()) => bail!("it is a directory"),
            // Files under /proc claim to be empty.
            Some(metadata) if metadata.len() > 0 => {
                let start = file.stream_position()?;
                Contents::Fixed { start, len: metadata.len().saturating_sub(start), version: version_of(&metadata) }
            }
            _ => Contents::Spooled(Arc::default()),
        };
        Ok(Self { name, file: file.into(), contents, is_stdin, discarded: 0.into() })
    }

    pub fn is_stream(&self) -> bool {
        self.is_stdin || !matches!(files::regular_metadata(&self.file), Ok(Some(_)))
    }

    /// The next bytes from `offset`; none at the end.
    async fn read_at(&self, offset: u64, may_discard: bool) -> Result<Vec<u8>> {
        let context = || format!("cannot read {}", self.name);
        match &self.contents {
            // An error here comes from the spool, so it is dobara's own failure and not a read error.
            Contents::Spooled(spool) => self.read_spooled(spool, offset, may_discard).await.with_context(context),
            Contents::Fixed { len, .. } if offset >= *len => Ok(Vec::new()),
            Contents::Fixed { start, len, .. } => {
                let (file, position) = (Arc::clone(&self.file), start + offset);
                let mut buffer = vec![0; (len - offset).min(IO_BUFFER_BYTES as u64) as usize];
                // A network file system may stall.
                let read = on_thread(move || match files::read_exact_at(&file, &mut buffer, position) {
                    Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                        Err(io::Error::other("it has become shorter since the run began"))
                    }
                    read => read.map(|()| buffer),
                });
                read.await?.with_context(context).map_err(read_error)
            }
        }
    }

    async fn read_spooled(&self, spool: &Mutex<StdinSpool>, offset: u64, may_discard: bool) -> io::Result<Vec<u8>> {
        let mut buffer = vec![0; 64 * 1024];
        loop {
            let read = {
                let mut spool = spool.lock().unwrap_or_else(PoisonError::into_inner);
                let in_spool = offset.checked_sub(self.discarded.load(Relaxed));
                let mut in_spool = in_spool.ok_or_else(|| io::Error::other("its start was sent and not kept"))?;
                if may_discard {
                    if in_spool == STREAM_WINDOW {
                        (*spool, in_spool) = (StdinSpool::default(), 0);
                        self.discarded.store(offset, Relaxed);
                    }
                    // No read crosses the window's end, so the spool never holds unsent bytes when it is emptied.
                    buffer.truncate((STREAM_WINDOW - in_spool) as usize);
                }
                spool.read_at(&self.file, in_spool, &mut buffer)?
            };
            if let Some(count) = read {
                buffer.truncate(count);
                return Ok(buffer);
            }
            pipe::readable(&self.file).await?;
        }
    }
}

impl Upload {
    pub fn new(mut parts: Vec<BodyPart>, content_type: Option<HeaderValue>) -> Result<Self> {
        let mut room = MAX_KEPT_BYTES;
        for part in &mut parts {
            if let BodyPart::Content(BodyFile { contents, is_stdin: false, .. }, _) = part
                && let Contents::Fixed { len, .. } = *contents
                && len <= room
            {
                room -= len;
                *contents = Contents::Spooled(Arc::default());
            }
        }
        let credential = HasCredential::InText;
        let upload = Self { parts: parts.into(), content_type, chunked: false, is_sent_once: false, credential };
        if upload.sources().filter(|source| source.is_stdin).count() > 1 {
            bail!("stdin can be only one part of a request's body");
        }
        Ok(upload)
    }

    fn sources(&self) -> impl Iterator<Item = &BodyFile> {
        self.parts.iter().filter_map(|part| if let BodyPart::Content(source, _) = part { Some(source) } else { None })
    }

    /// The parts that are already in memory.
    pub fn texts(&self) -> impl Iterator<Item = &Bytes> {
        self.parts.iter().filter_map(|part| if let BodyPart::Text(text) = part { Some(text) } else { None })
    }

    pub async fn has_credential(&self) -> Result<bool> {
        if let HasCredential::Known(answer) = self.credential {
            return Ok(answer);
        }
        let (mut cursor, mut start) = (self.cursor(0, false), Vec::new());
        while !cursor.is_at_end() && start.len() < SEARCHED_BYTES {
            start.extend(cursor.step().await?);
        }
        // Binary data would sooner or later spell such a name by chance.
        let text = start.split(|byte| *byte == 0).next().unwrap_or_default();
        Ok(has_secret_field(text) || self.texts().any(|text| has_secret_field(text)))
    }

    /// The body with the name of each file in place of its contents. It reads nothing.
    pub fn outline(&self) -> Vec<u8> {
        let outline = |part: &BodyPart| match part {
            BodyPart::Text(text) => text.to_vec(),
            BodyPart::Content(file, _) => format!("(the contents of {})", file.name).into_bytes(),
        };
        self.parts.iter().flat_map(outline).collect()
    }

    /// What the body takes from stdin, so that a fallback can read it too.
    pub fn stdin_spool(&self) -> Option<Arc<Mutex<StdinSpool>>> {
        match &self.sources().find(|source| source.is_stdin)?.contents {
            Contents::Spooled(spool) => Some(Arc::clone(spool)),
            Contents::Fixed { .. } => None,
        }
    }

    /// Fails if a file can no longer give the bytes that an earlier attempt would have sent.
    pub fn check_unchanged(&self) -> Result<()> {
        for source in self.sources() {
            if let Contents::Fixed { version, .. } = &source.contents
                && version_of(&source.file.metadata()?) != *version
            {
                return Err(read_error(anyhow!("{} has changed since the run began; send a copy of it", source.name)));
            }
        }
        Ok(())
    }

    /// Returns the body's length. A part whose length is unknown is read to its end.
    pub async fn measure(&self, control: &AttemptControl) -> Result<u64> {
        let mut length = 0;
        for (index, part) in self.parts.iter().enumerate() {
            if let BodyPart::Content(BodyFile { contents: Contents::Fixed { len, .. }, .. }, BodyFilter::Unchanged) =
                part
            {
                length += len;
                continue;
            }
            let mut cursor = self.cursor(index, false);
            while cursor.index == index {
                length += cursor.step().await?.len() as u64;
                control.reset_idle_timer();
                tokio::task::yield_now().await;
            }
        }
        Ok(length)
    }

    pub fn cursor(&self, index: usize, may_discard: bool) -> Cursor {
        Cursor { parts: Arc::clone(&self.parts), index, offset: 0, may_discard }
    }

    /// Whether the body can still be sent from its first byte.
    pub fn can_restart(&self) -> bool {
        self.sources().all(|source| source.discarded.load(Relaxed) == 0)
    }
}

impl Cursor {
    pub fn is_at_end(&self) -> bool {
        self.index >= self.parts.len()
    }

    /// The next bytes of the current piece, which may be none.
    pub async fn step(&mut self) -> Result<Bytes> {
        let (bytes, taken) = match self.parts.get(self.index) {
            Some(BodyPart::Content(source, filter)) => {
                let bytes = source.read_at(self.offset, self.may_discard).await?;
                let taken = bytes.len() as u64;
                (filter.apply(bytes).into(), taken)
            }
            Some(BodyPart::Text(text)) => (text.clone(), 0),
            None => (Bytes::new(), 0),
        };
        (self.index, self.offset) = if taken == 0 { (self.index + 1, 0) } else { (self.index, self.offset + taken) };
        Ok(bytes)
    }
}
