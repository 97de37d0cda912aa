//! One attempt: asks for the body or the rest of it, tells payload from error, and says what came of it.

use std::time::{Duration, Instant, SystemTime};

use http::header::{HeaderMap, RANGE};
use http::{Method, StatusCode};
use ring::digest;
use url::Url;

use super::HttpTarget;
use super::decode::Decoder;
use super::download::Download;
use super::exchange::Trace;
use super::fault::{self, Fault, Halt};
use super::head::Head;
use super::output::{ErrorBody, Payload};
use super::part::{Note, Part};
use super::reply_body::ReplyBody;
use super::resume::{self, Edition};
use super::sink::Sink;
use crate::event::Event;
use crate::policy::condition::Place;
use crate::policy::http::{retry_after, transient};
use crate::policy::outcome::{Kind, Limit, Outcome};
use crate::target::control::Control;
use crate::target::matcher::LineMatcher;
use crate::text::hex;

const MAY_HAVE_ACTED: &str = "the server may have acted on the request, so it is not sent again; \
    allow that with --idempotency-key auto or --retry-unsafe";
const BYTES_ARE_OUT: &str = "part of the body is on stdout and the rest cannot be had; use --hold or -o FILE";
const UPLOAD_FELL_SHORT: &str = "and hung up before it had the whole body; check what it stored";

/// An error's body only explains, so one that stalls must not hold up the next attempt for ever.
const ERROR_BODY_PATIENCE: Duration = Duration::from_secs(3);

/// An attempt's state, kept outside its future so that a timeout loses none of it.
pub struct Attempt {
    pub trace: Trace,
    pub payload: Option<Download>,
    /// The body of a reply that is no success.
    pub error_body: Option<Vec<u8>>,
    /// How much of the payload there was when this attempt began to add to it.
    resumed_from: Option<u64>,
    pub downloaded: u64,
    pub ended: Instant,
}

impl Attempt {
    pub fn new(url: &Url, method: &Method, payload: Option<Download>) -> Self {
        let trace = Trace::new(url, method);
        Self { ended: trace.started, trace, payload, error_body: None, resumed_from: None, downloaded: 0 }
    }

    fn is_out(&self) -> bool {
        self.payload.as_ref().is_some_and(|payload| payload.sink.is_out())
    }
}

impl HttpTarget<'_> {
    pub(super) async fn fetch(&self, attempt: &mut Attempt, control: &Control) -> Result<Outcome, Halt> {
        let source = attempt.trace.start.clone();
        if let (None, Payload::Part(path)) = (&attempt.payload, &self.output.payload) {
            attempt.payload = Some(self.recover(Part::open(path)?, &source));
        }
        let mut rest = HeaderMap::new();
        if let Some(payload) = attempt.payload.as_mut().filter(|payload| payload.source == source) {
            payload.catch_up(control).await?;
            if let Some(edition) = payload.edition.as_ref().filter(|_| payload.received > 0 || payload.sink.is_out()) {
                self.listener.emit(Event::Detail(format!("resuming after {} bytes", payload.received)));
                rest = edition.ask_from(payload.received);
            }
        }
        let resumes = !rest.is_empty();
        let (head, response) = self.exchange(&mut attempt.trace, rest, control).await?;
        control.mark_replied();
        // A probe need not wait for a body, which may be an endless stream.
        if self.is_probe && !self.reads_body() {
            return Ok(self.judge_head(&head));
        }

        let overlap = match if resumes { self.carry_on(attempt, &head)? } else { None } {
            Some(overlap) => overlap,
            None if self.may_be_payload(&head) => self.begin(attempt, &source, &head).map(|()| 0)?,
            None => return self.set_aside(attempt, &source, &head, response, control).await,
        };
        let Some(payload) = &mut attempt.payload else { return Ok(self.judge_head(&head)) };
        if self.output.heads_only {
            payload.is_whole = true;
        } else {
            payload.receive(response, overlap, control, self.output.shows_progress.then_some(self.listener)).await?;
        }
        if let Some(kept) = self.output.replaced_file().filter(|_| head.status == 304) {
            payload.digest_file(kept, control).await;
        }
        if let Some(sending) = &mut attempt.trace.sending {
            sending.finish().await?;
            if sending.fell_short() {
                self.listener.emit(Event::Warning(format!("the server answered {} {UPLOAD_FELL_SHORT}", head.status)));
            }
        }
        Ok(self.conclude(attempt, &head))
    }

    /// Adds what every outcome needs, however the attempt ended.
    pub(super) fn annotate(&self, attempt: &mut Attempt, mut outcome: Outcome) -> Outcome {
        attempt.ended = Instant::now();
        attempt.trace.sending.iter_mut().for_each(super::upload::Sending::stop);
        let received = attempt.payload.as_ref().map_or(0, |payload| payload.received);
        if attempt.error_body.is_none() && attempt.trace.head.is_some() {
            attempt.downloaded = attempt.downloaded.max(received);
        }
        // The status says what went wrong, even if its explanation runs out of time.
        if let Some(head) = attempt.trace.head.as_ref().filter(|_| attempt.error_body.is_some() && !self.reads_body())
            && matches!(outcome.kind, Kind::Timeout(Limit::Attempt | Limit::Idle))
        {
            outcome = self.judge_head(head);
        }
        if matches!(outcome.kind, Kind::Timeout(_)) {
            outcome.transient = Some("timeout");
        }
        if self.rules.succeeds(&outcome) {
            return outcome;
        }
        outcome.progressed =
            !matches!(outcome.kind, Kind::Status(_)) && attempt.resumed_from.is_some_and(|before| received > before);
        if let Some(head) = &attempt.trace.head {
            outcome.retry_after = retry_after(&|name| head.header(name), SystemTime::now());
        }
        if !self.request.is_safe_to_repeat() && !attempt.trace.delivery().had_no_effect() {
            outcome.unrepeatable = Some(MAY_HAVE_ACTED);
        } else if attempt.is_out() && attempt.payload.as_ref().is_some_and(|payload| payload.edition.is_none()) {
            outcome.unrepeatable = Some(BYTES_ARE_OUT);
        }
        outcome
    }

    /// The download that an earlier invocation left in the part, or an empty one.
    fn recover(&self, part: Part, source: &Url) -> Download {
        let sources = || std::iter::once(&self.request.url).chain(&self.request.mirrors);
        let left = part.left_over().and_then(|(note, length)| {
            let source = sources().find(|url| self.fingerprint(url) == note.request)?;
            note.edition.length.is_none_or(|whole| length <= whole).then_some((source, Some(note.edition), length))
        });
        let (source, edition, received) = left.unwrap_or((source, None, 0));
        Download { edition, received, sink: Sink::Part(part), ..self.inspected(source, None) }
    }

    fn fingerprint(&self, url: &Url) -> String {
        resume::fingerprint(url, &self.request.headers, self.output.decodes)
    }

    /// Looks at the reply to a request for the rest. `None` means that it is to be judged like any first reply.
    fn carry_on(&self, attempt: &mut Attempt, head: &Head) -> Result<Option<u64>, Halt> {
        let is_out = attempt.is_out();
        let Some(payload) = &mut attempt.payload else { return Ok(None) };
        // A whole reply is better taken whole, where it still can be and was what the user asked for.
        let starts_over = head.status == 200 && !is_out && !self.request.headers.contains_key(RANGE);
        if starts_over || ![200, 206, 416].contains(&head.status.as_u16()) {
            return Ok(None);
        }
        let Some(overlap) = payload.edition.as_mut().and_then(|edition| edition.overlap(head, payload.received)) else {
            payload.spoil();
            return Err(Fault::CannotResume.because("the file has changed, or the server sent another part of it"));
        };
        // An earlier invocation began it, and conditions must see the whole file that the user asked for.
        let status = if self.request.headers.contains_key(RANGE) { head.status } else { StatusCode::OK };
        payload.head.get_or_insert_with(|| head.with_status(status));
        attempt.resumed_from = Some(payload.received);
        Ok(Some(overlap))
    }

    /// Under a `body:` condition, a good status may yet be turned down, but such a payload is held.
    fn may_be_payload(&self, head: &Head) -> bool {
        if self.reads_body() { head.status.as_u16() < 400 } else { self.rules.succeeds(&self.judge_head(head)) }
    }

    fn reads_body(&self) -> bool {
        self.rules.patterns.iter().any(|pattern| pattern.place == Place::Body)
    }

    /// Starts the payload afresh with this reply.
    fn begin(&self, attempt: &mut Attempt, source: &Url, head: &Head) -> Result<(), Halt> {
        if attempt.is_out() {
            attempt.payload.iter_mut().for_each(Download::spoil);
            return Err(Fault::CannotResume.because(format!("the server now answers {}", head.status.as_u16())));
        }
        if let Some(offset) = self.output.starts_at.filter(|_| [200, 206].contains(&head.status.as_u16()))
            && resume::stretch(head).is_none_or(|(first, ..)| first != offset)
        {
            return Err(Fault::NoRanges.because("what it sent does not start where -C asks"));
        }
        let mut payload = self.inspected(source, Some(head));
        if attempt.trace.method != Method::HEAD && !self.output.heads_only && head.status != 304 {
            payload.check_size(head.content_length().unwrap_or(0))?;
        }
        // Only a plain GET can be asked again for a part of its reply.
        let is_plain_get = self.request.method == Method::GET && self.request.upload.is_none();
        payload.edition = Edition::of(head).filter(|_| is_plain_get);
        // The old sink goes first: it may have a file to cut back.
        let part =
            attempt.payload.take().and_then(|old| if let Sink::Part(part) = old.sink { Some(part) } else { None });
        payload.sink = match part {
            // The file that is there is the current one.
            _ if head.status == 304 && self.output.replaced_file().is_some() => Sink::Discard,
            Some(mut part) => {
                // A decoder's state cannot be kept for another invocation.
                let edition = payload.edition.clone().filter(|_| payload.decoder.is_plain());
                let note = edition.map(|edition| Note { request: self.fingerprint(source), edition });
                part.start_over(note).map_err(fault::of_writing)?;
                Sink::Part(part)
            }
            None => self.output.sink().map_err(fault::of_writing)?,
        };
        if self.output.includes_heads {
            payload.sink.accept(attempt.trace.transcript.clone().into())?;
        }
        attempt.payload = Some(payload);
        Ok(())
    }

    /// A download that is looked at as the flags ask, and goes nowhere yet.
    fn inspected(&self, source: &Url, head: Option<&Head>) -> Download {
        let encoding = head.filter(|_| self.output.decodes).and_then(Head::encoding);
        Download {
            head: head.cloned(),
            decoder: Decoder::new(&encoding.unwrap_or_default()),
            matcher: self.reads_body().then(|| LineMatcher::new(&self.rules.patterns, &[Place::Body])),
            digest: self.output.checksum.as_ref().map(|checksum| digest::Context::new(checksum.algorithm)),
            most_bytes: self.output.most_bytes,
            copy: self.reads_body().then(Vec::new),
            ..Download::new(source)
        }
    }

    /// Reads a reply that is not the payload, unless a `body:` condition then makes it so.
    async fn set_aside(
        &self,
        attempt: &mut Attempt,
        source: &Url,
        head: &Head,
        response: ReplyBody,
        control: &Control,
    ) -> Result<Outcome, Halt> {
        let mut outcome = self.judge_head(head);
        attempt.error_body = Some(Vec::new());
        if self.output.heads_only || (self.output.error_body == ErrorBody::Nowhere && !self.reads_body()) {
            return Ok(outcome);
        }
        let inspected = self.inspected(source, Some(head));
        let mut aside = Download { copy: Some(Vec::new()), most_bytes: None, is_aside: true, ..inspected };
        // The status says what went wrong, even if its explanation is cut.
        tokio::select! {
            biased;
            _ = aside.receive(response, 0, control, None) => {}
            () = silence(control), if !self.reads_body() => {}
        }
        attempt.downloaded = aside.received;
        aside.matcher.take().into_iter().for_each(|matcher| matcher.finish(&mut outcome.matched));
        if !self.rules.succeeds(&outcome) {
            attempt.error_body = aside.copy;
            return Ok(outcome);
        }
        if !aside.is_whole {
            return Err(Fault::CutBody.because("a reply with an error status is kept only if whole and within 8 MiB"));
        }
        self.begin(attempt, source, head)?;
        if let Some(mut payload) = attempt.payload.take() {
            payload.check_size(aside.size)?;
            payload.sink.accept(aside.copy.unwrap_or_default().into())?;
            attempt.payload = Some(Download { is_whole: true, ..payload });
        }
        attempt.error_body = None;
        Ok(self.with_checksum(outcome, aside.digest))
    }

    /// The outcome of a whole payload. A resumed one is judged by the reply that began it.
    fn conclude(&self, attempt: &mut Attempt, last: &Head) -> Outcome {
        let Some(payload) = &mut attempt.payload else { return self.judge_head(last) };
        let head = payload.head.take().unwrap_or_else(|| last.clone());
        let mut outcome = self.judge_head(&head);
        payload.matcher.take().into_iter().for_each(|matcher| matcher.finish(&mut outcome.matched));
        let outcome = self.with_checksum(outcome, payload.digest.take());
        if !self.rules.succeeds(&outcome) {
            payload.spoil();
            payload.is_whole = false;
            attempt.downloaded = payload.received;
            attempt.error_body = payload.copy.take();
        }
        attempt.trace.head = Some(head);
        outcome
    }

    fn with_checksum(&self, mut outcome: Outcome, digest: Option<digest::Context>) -> Outcome {
        if let Some((checksum, digest)) = self.output.checksum.as_ref().zip(digest.map(digest::Context::finish))
            && hex(digest.as_ref()) != checksum.hex
        {
            outcome.flaw = Some("wrong checksum");
            outcome.error = Some(format!("the body's is {}", hex(digest.as_ref())));
        }
        outcome
    }

    fn judge_head(&self, head: &Head) -> Outcome {
        let status = head.status.as_u16();
        Outcome {
            matched: head.matches(&self.rules.patterns),
            transient: transient(status, &|name| head.header(name), self.request.has_key()),
            ..Kind::Status(status).into()
        }
    }
}

async fn silence(control: &Control) {
    while let Some(left) = ERROR_BODY_PATIENCE.checked_sub(control.idle_since().elapsed()) {
        tokio::time::sleep(left).await;
    }
}
