//! One body on its way from the wire to a sink. It outlives an attempt, so that the next one can go on with it.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Context;
use bytes::{Buf, Bytes};
use ring::digest;
use url::Url;

use super::decode::Decoder;
use super::fault::{Fault, Halt};
use super::head::Head;
use super::reply_body::ReplyBody;
use super::resume::Edition;
use super::sink::Sink;
use crate::event::{Event, Listener};
use crate::os::pipe::ROOMY;
use crate::target::control::Control;
use crate::target::matcher::LineMatcher;

/// The most that is kept of a reply that is not the payload.
pub const MOST_KEPT: usize = 8 * 1024 * 1024;

/// A shorter download would only make a bar flicker.
const FIRST_REPORT: Duration = Duration::from_millis(300);
const REPORT_EVERY: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct Checksum {
    pub algorithm: &'static digest::Algorithm,
    /// In lower case.
    pub hex: String,
}

pub struct Download {
    /// The URL that its attempt started from.
    pub source: Url,
    /// The reply that began it, unless an earlier invocation did.
    pub head: Option<Head>,
    /// Set while it can be resumed.
    pub edition: Option<Edition>,
    pub sink: Sink,
    pub decoder: Decoder,
    pub matcher: Option<LineMatcher>,
    pub digest: Option<digest::Context>,
    pub most_bytes: Option<u64>,
    /// The body's start, where it may have to be shown as an error.
    pub copy: Option<Vec<u8>>,
    /// On the wire.
    pub received: u64,
    /// After decoding.
    pub size: u64,
    pub is_whole: bool,
    /// It is not the payload.
    pub is_aside: bool,
}

impl Download {
    /// One that looks at nothing and keeps nothing.
    pub fn new(source: &Url) -> Self {
        Self {
            source: source.clone(),
            head: None,
            edition: None,
            sink: Sink::Discard,
            decoder: Decoder::default(),
            matcher: None,
            digest: None,
            most_bytes: None,
            copy: None,
            received: 0,
            size: 0,
            is_whole: false,
            is_aside: false,
        }
    }

    /// Takes a reply's body, but for its first `overlap` bytes. The future may be dropped at any point.
    pub async fn receive(
        &mut self,
        mut response: ReplyBody,
        mut overlap: u64,
        control: &Control,
        watcher: Option<&dyn Listener>,
    ) -> Result<(), Halt> {
        let length = self.edition.as_ref().and_then(|edition| edition.length);
        let total = length.or_else(|| self.head.as_ref()?.content_length());
        let mut next_report = Instant::now() + FIRST_REPORT;
        loop {
            self.pass_on(Fault::Encoding, control).await?;
            if self.is_pointless() {
                return Ok(());
            }
            let chunk = response.next_chunk(self.received).await?;
            let Some(mut chunk) = chunk else { break };
            control.touch();
            let known = overlap.min(chunk.len() as u64);
            overlap -= known;
            chunk.advance(known as usize);
            chunk.truncate(
                length.and_then(|length| length.saturating_sub(self.received).try_into().ok()).unwrap_or(usize::MAX),
            );
            self.received += chunk.len() as u64;
            self.decoder.push(chunk);
            if let Some(watcher) = watcher.filter(|_| Instant::now() >= next_report && !self.sink.is_on_terminal()) {
                watcher.emit(Event::Progress { done: self.received, total });
                next_report = Instant::now() + REPORT_EVERY;
            }
        }
        if overlap > 0 || length.is_some_and(|length| self.received < length) {
            return Err(
                Fault::CutBody.because(format!("after {} bytes: the reply ends before the file does", self.received))
            );
        }
        self.decoder.close();
        // With no length, only the decoder can tell that the connection ended too soon.
        self.pass_on(if total.is_none() { Fault::CutBody } else { Fault::Encoding }, control).await?;
        self.is_whole = !self.is_pointless();
        Ok(())
    }

    /// Shows the checksum and the conditions what an earlier invocation downloaded.
    pub async fn catch_up(&mut self, control: &Control) -> Result<(), Halt> {
        if self.digest.is_none() && self.matcher.is_none() {
            self.size = self.size.max(self.received);
        }
        while let Sink::Part(part) = &self.sink
            && self.head.is_none()
            && self.size < self.received
        {
            let mut bytes = vec![0; (self.received - self.size).min(ROOMY as u64) as usize];
            part.read_exact_at(&mut bytes, self.size).context("cannot read the partial download")?;
            self.inspect(&bytes)?;
            control.touch();
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    /// Shows the checksum a file that stands for the body. One that cannot be read then fails it.
    pub async fn digest_file(&mut self, path: &Path, control: &Control) {
        let Some(digest) = &mut self.digest else { return };
        let Ok(mut file) = File::open(path) else { return };
        let mut buffer = vec![0; ROOMY];
        while let Ok(count @ 1..) = file.read(&mut buffer) {
            digest.update(&buffer[..count]);
            control.touch();
            tokio::task::yield_now().await;
        }
    }

    /// Makes sure that nothing goes on from these bytes.
    pub fn spoil(&mut self) {
        self.edition = None;
        if let Sink::Part(part) = &mut self.sink {
            part.spoil();
        }
    }

    pub fn check_size(&mut self, size: u64) -> Result<(), Halt> {
        let Some(most) = self.most_bytes.filter(|most| size > *most) else { return Ok(()) };
        self.spoil();
        Err(Fault::TooLarge.because(format!("it is over the {most} bytes of --max-filesize")))
    }

    /// Whether this is an error body that has filled its copy: it may never end.
    fn is_pointless(&self) -> bool {
        self.is_aside && self.size > MOST_KEPT as u64
    }

    async fn pass_on(&mut self, if_undecodable: Fault, control: &Control) -> Result<(), Halt> {
        let _delivering = control.delivering();
        self.sink.flush().await?;
        while !self.is_pointless()
            && let Some(bytes) = self.pull(if_undecodable)?
        {
            self.inspect(&bytes)?;
            self.sink.accept(bytes)?;
            self.sink.flush().await?;
            if !self.decoder.is_plain() {
                // A few bytes can decode to gigabytes, and the timers need their turn.
                tokio::task::yield_now().await;
            }
        }
        Ok(())
    }

    fn pull(&mut self, if_undecodable: Fault) -> Result<Option<Bytes>, Halt> {
        self.decoder.pull().map_err(|error| {
            self.spoil();
            if_undecodable.because(error.to_string())
        })
    }

    fn inspect(&mut self, bytes: &[u8]) -> Result<(), Halt> {
        self.size += bytes.len() as u64;
        self.check_size(self.size)?;
        if let Some(digest) = &mut self.digest {
            digest.update(bytes);
        }
        if let Some(matcher) = &mut self.matcher {
            matcher.feed(bytes);
        }
        if let Some(copy) = &mut self.copy {
            copy.extend_from_slice(&bytes[..bytes.len().min(MOST_KEPT.saturating_sub(copy.len()))]);
        }
        Ok(())
    }
}
