//! Decodes a reply's body and writes it to a sink. A download outlives its attempt, so that a retry can resume it.

pub mod decode;
pub mod inspect;
pub(super) mod part;
pub(super) mod range;
pub(super) mod resume;
pub(super) mod server_name;
pub(super) mod sink;

use std::time::{Duration, Instant};

use anyhow::Context;
use bytes::{Buf, Bytes};
use http::{HeaderMap, StatusCode};

use self::decode::Decoder;
use self::inspect::{FILE_READ_BYTES, Inspector};
use self::range::{ResumeOverlap, Span};
use self::resume::ResumeValidator;
use self::sink::BodySink;
use crate::event::{Event, Listener};
use crate::http::client::ReplyBody;
use crate::http::fault::{Fault, FetchResult};
use crate::http::head::Head;
use crate::target::control::AttemptControl;

/// A shorter download would only make a bar flicker.
const FIRST_REPORT: Duration = Duration::from_millis(300);
const REPORT_EVERY: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Download {
    pub sink: BodySink,
    pub inspector: Inspector,
    /// Which of the run's servers sends the body.
    server: usize,
    /// The reply that began the download, unless an earlier invocation did.
    head: Option<Head>,
    /// Set while the download can be resumed.
    validator: Option<ResumeValidator>,
    decoder: Decoder,
    max_bytes: Option<u64>,
    /// The whole length and the part of it that is here. Both count bytes before decoding.
    length: Option<u64>,
    received: u64,
    is_complete: bool,
}

impl Download {
    /// An empty download, which discards its bytes until it is given a sink.
    pub fn new(server: usize, inspector: Inspector, max_bytes: Option<u64>) -> Self {
        Self { server, inspector, max_bytes, ..Self::default() }
    }

    /// Starts with this reply. `span` is the part of the file that must arrive.
    pub fn begun_by(
        self,
        head: &Head,
        span: Option<Span>,
        decoder: Decoder,
        validator: Option<ResumeValidator>,
    ) -> Self {
        Self { head: Some(head.clone()), length: span.and_then(|span| span.length), validator, decoder, ..self }
    }

    /// Starts with the bytes that an earlier invocation left.
    pub fn recovered(self, validator: ResumeValidator, received: u64) -> Self {
        Self { length: validator.length(), validator: Some(validator), received, ..self }
    }

    pub fn server(&self) -> usize {
        self.server
    }

    pub fn received(&self) -> u64 {
        self.received
    }

    pub fn validator(&self) -> Option<&ResumeValidator> {
        self.validator.as_ref()
    }

    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    pub fn mark_complete(&mut self) {
        self.is_complete = true;
    }

    /// The head of the reply that began the download, by which the whole is judged.
    pub fn take_head(&mut self) -> Option<Head> {
        self.head.take()
    }

    /// The headers that ask for the rest, if there is something to resume.
    pub fn resume_headers(&self) -> Option<HeaderMap> {
        let validator = self.validator.as_ref().filter(|_| self.received > 0 || self.sink.has_reached_stdout())?;
        Some(validator.ask_from(self.received))
    }

    /// Checks that a reply holds the rest. If an earlier invocation began the download, it is judged as `status`.
    pub fn validate_resume(&mut self, head: &Head, status: StatusCode) -> FetchResult<ResumeOverlap> {
        let Some(alignment) = self.validator.as_mut().and_then(|validator| validator.align(head, self.received)) else {
            self.invalidate();
            return Err(Fault::CannotResume.error("the file has changed, or the server sent another part of it"));
        };
        self.length = self.validator.as_ref().and_then(ResumeValidator::length);
        self.head.get_or_insert_with(|| head.with_status(status));
        Ok(alignment)
    }

    /// Takes a reply's body. The future may be dropped at any point, and no byte is then lost or repeated.
    pub async fn receive(
        &mut self,
        mut body: ReplyBody,
        ResumeOverlap { mut overlap, stated_length }: ResumeOverlap,
        control: &AttemptControl,
        watcher: Option<&dyn Listener>,
    ) -> FetchResult<()> {
        let total = self.length.or_else(|| self.head.as_ref()?.content_length());
        let mut unread = stated_length.unwrap_or(u64::MAX);
        let mut next_report = Instant::now() + FIRST_REPORT;
        self.drain_decoder(control).await?;
        while let Some(mut chunk) = body.next_chunk(self.received).await? {
            control.reset_idle_timer();
            if chunk.len() as u64 > unread {
                self.invalidate();
                return Err(Fault::CannotResume.error("the reply is longer than its Content-Range"));
            }
            unread -= chunk.len() as u64;
            let known = overlap.min(chunk.len() as u64);
            overlap -= known;
            chunk.advance(known as usize);
            // A server may answer a request for the rest of a range with the whole file.
            let missing = self.length.map_or(u64::MAX, |length| length.saturating_sub(self.received));
            chunk.truncate(missing.try_into().unwrap_or(usize::MAX));
            self.received += chunk.len() as u64;
            self.decoder.push(chunk);
            if let Some(watcher) = watcher.filter(|_| Instant::now() >= next_report && !self.sink.is_on_terminal()) {
                watcher.emit(Event::Progress { done: self.received, total });
                next_report = Instant::now() + REPORT_EVERY;
            }
            self.drain_decoder(control).await?;
        }
        if overlap > 0 || self.length.is_some_and(|length| self.received < length) {
            let detail = format!("after {} bytes: the reply ends before the file does", self.received);
            return Err(Fault::CutBody.error(detail));
        }
        if let Err(error) = self.decoder.check_complete() {
            self.invalidate();
            // With no length, only the decoder can tell that the connection ended too soon.
            return Err(if total.is_none() { Fault::CutBody } else { Fault::Encoding }.error(error.to_string()));
        }
        self.is_complete = true;
        Ok(())
    }

    /// Feeds the bytes that an earlier invocation downloaded to the checksum and the conditions.
    pub async fn inspect_recovered(&mut self, control: &AttemptControl) -> FetchResult<()> {
        if self.head.is_none() {
            self.inspector.skip_to(self.received);
        }
        while let BodySink::Part(part) = &self.sink
            && self.head.is_none()
            && self.inspector.size() < self.received
        {
            let offset = self.inspector.size();
            let mut bytes = vec![0; (self.received - offset).min(FILE_READ_BYTES as u64) as usize];
            part.read_exact_at(&mut bytes, offset).context("cannot read the partial download")?;
            self.inspect(&bytes)?;
            control.reset_idle_timer();
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    /// Makes sure that these bytes are neither resumed nor delivered.
    pub fn invalidate(&mut self) {
        (self.validator, self.is_complete) = (None, false);
        if let BodySink::Part(part) = &mut self.sink {
            part.invalidate();
        }
    }

    pub fn check_size(&mut self, size: u64) -> FetchResult<()> {
        let Some(limit) = self.max_bytes.filter(|limit| size > *limit) else { return Ok(()) };
        self.invalidate();
        Err(Fault::TooLarge.error(format!("it is over the {limit} bytes of --max-filesize")))
    }

    async fn drain_decoder(&mut self, control: &AttemptControl) -> FetchResult<()> {
        let _paused = control.pause_idle_timer();
        self.sink.flush().await?;
        while let Some(bytes) = self.decode_step()? {
            if !bytes.is_empty() {
                self.inspect(&bytes)?;
                control.recorder().record_reply(&bytes, self.sink.is_data());
                self.sink.accept(bytes)?;
                self.sink.flush().await?;
            }
            if !self.decoder.is_plain() {
                // Timers and signals are served only when the runtime gets a turn.
                tokio::task::yield_now().await;
            }
        }
        Ok(())
    }

    fn decode_step(&mut self) -> FetchResult<Option<Bytes>> {
        self.decoder.step().map_err(|error| {
            self.invalidate();
            Fault::Encoding.error(error.to_string())
        })
    }

    fn inspect(&mut self, bytes: &[u8]) -> FetchResult<()> {
        self.inspector.feed(bytes);
        self.check_size(self.inspector.size())
    }
}
