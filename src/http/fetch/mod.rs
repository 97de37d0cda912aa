//! One attempt: sends the request, hands the reply to the code for its state, and completes the outcome.
//!
//! A reply starts the payload (`fresh`), continues a cut one (`resuming`), or is no payload at all (`error_reply`).

mod error_reply;
mod fresh;
mod resuming;
mod usable;

use std::time::{Instant, SystemTime};

use http::header::RANGE;
use http::{Method, StatusCode};

use super::HttpTarget;
use super::decode::Decoder;
use super::download::Download;
use super::exchange::Exchange;
use super::fault::{Fault, FetchResult};
use super::head::Head;
use super::inspect::{Inspector, reads_body};
use super::range::{ResumeOverlap, size_in_refusal};
use super::reply_body::ReplyBody;
use super::request::Request;
use crate::policy::http::{SendState, is_rate_limited, transient};
use crate::policy::outcome::{Outcome, OutcomeKind, TimeoutKind};
use crate::policy::retry_after::{retry_after, tightest_quota};
use crate::target::control::AttemptControl;

const MAY_HAVE_ACTED: &str = "the server may have acted on the request, so it is not sent again; \
    allow that with --idempotency-key auto or --retry-unsafe";
const BODY_ON_STDOUT: &str = "part of the body is on stdout and the rest cannot be had; use --hold or -o FILE";

/// An attempt's state, kept outside its future so that a timeout loses none of it.
pub struct HttpAttempt {
    pub exchange: Exchange,
    pub download: Option<Download>,
    /// The body of a reply that is no success.
    pub error_body: Option<Vec<u8>>,
    server: usize,
    /// How many bytes the download had before this attempt added to it.
    bytes_before: u64,
    start: Start,
    /// The error's body says that the server did not act.
    was_refused: bool,
}

/// Where in the file an attempt began.
#[derive(Clone, Copy, PartialEq)]
enum Start {
    /// It lost no bytes: it resumed, or it began the run's first download.
    Continued,
    /// It began at zero, though the run had downloaded before. That counts as an attempt, so restarts cannot loop.
    Restarted,
    /// It asked for the rest and got the whole file, so this server is not preferred for the next attempt.
    RangeIgnored,
}

impl HttpAttempt {
    pub fn new(request: &Request, server: usize, download: Option<Download>) -> Self {
        let exchange = Exchange::new(request.url_of(server), &request.method);
        let bytes_before = download.as_ref().map_or(0, Download::received);
        Self { exchange, download, error_body: None, server, bytes_before, start: Start::Continued, was_refused: false }
    }

    /// Whether the attempt added bytes from which its server is likely to resume.
    pub fn is_worth_resuming(&self) -> bool {
        let has_grown = |download: &Download| download.validator().is_some() && download.received() > self.bytes_before;
        self.start != Start::RangeIgnored && self.download.as_ref().is_some_and(has_grown)
    }

    /// Whether any of the payload has reached stdout's reader.
    pub fn has_reached_stdout(&self) -> bool {
        self.download.as_ref().is_some_and(|download| download.sink.has_reached_stdout())
    }

    /// Whether the request surely did nothing. Unlike `had_no_effect`, it counts refusals that are not worth a retry.
    pub fn was_turned_down(&self) -> bool {
        self.had_no_effect() || matches!(self.exchange.delivery(), SendState::Answered(400..=499 | 501))
    }

    fn had_no_effect(&self) -> bool {
        let is_limited = |head: &Head| is_rate_limited(head.status.as_u16(), &|name| head.header(name));
        let was_refused = self.was_refused || self.exchange.head.as_ref().is_some_and(is_limited);
        self.exchange.delivery().had_no_effect() || (was_refused && self.exchange.redirects == 0)
    }
}

impl HttpTarget<'_> {
    pub(super) async fn fetch(&self, attempt: &mut HttpAttempt, control: &AttemptControl) -> FetchResult<Outcome> {
        if let Some(files) = &self.request.header_files {
            files.read_again(self.listener).await?;
        }
        let resume_headers = self.prepare_resume(attempt, control).await?;
        let is_resuming = resume_headers.is_some();
        let mut extra = resume_headers.unwrap_or_default();
        self.precondition().into_iter().for_each(|precondition| extra.extend(precondition.headers()));
        let (mut head, body) = self.follow_redirects(&mut attempt.exchange, extra, control).await?;
        if !is_resuming && self.is_unchanged_after_all(&attempt.exchange, &head) {
            head = head.with_status(StatusCode::NOT_MODIFIED);
            attempt.exchange.head = Some(head.clone());
        }
        control.mark_replied();
        if control.recorder().is_on() {
            control.recorder().record_body(format!("HTTP/{} {}\n", head.version(), head.status).as_bytes());
        }
        // A readiness check need not wait for the body, which may be an endless stream.
        if self.is_readiness_check && !reads_body(self.conditions) {
            let outcome = self.judge_head(&head);
            if self.conditions.succeeds(&outcome) || !control.recorder().is_on() {
                return Ok(outcome);
            }
        }
        if !is_resuming && self.output.starts_at.is_some_and(|offset| size_in_refusal(&head) == Some(offset)) {
            body.discard().await;
            return self.accept_empty_rest(attempt, &head.with_status(StatusCode::NO_CONTENT));
        }
        let alignment = match if is_resuming { self.resume(attempt, &head)? } else { None } {
            Some(alignment) => alignment,
            None if self.may_be_payload(&head) => self.start_fresh(attempt, &head)?,
            None => return self.read_error_reply(attempt, &head, body, control).await,
        };
        self.receive_payload(attempt, &head, body, alignment, control).await?;
        self.finish_upload(attempt, &head).await?;
        Ok(self.judge_payload(attempt, &head))
    }

    /// `-C NUMBER` names the end of the file, so the user has all of it.
    fn accept_empty_rest(&self, attempt: &mut HttpAttempt, head: &Head) -> FetchResult<Outcome> {
        self.start_fresh(attempt, head)?;
        attempt.download.iter_mut().for_each(Download::mark_complete);
        Ok(self.judge_payload(attempt, head))
    }

    fn is_unchanged_after_all(&self, exchange: &Exchange, head: &Head) -> bool {
        self.precondition().is_some_and(|precondition| precondition.was_ignored_by(head))
            && matches!(exchange.method, Method::GET | Method::HEAD)
            && !self.request.headers.contains_key(RANGE)
    }

    /// Adds what every outcome needs, however the attempt ended.
    pub(super) fn annotate(&self, attempt: &mut HttpAttempt, mut outcome: Outcome) -> Outcome {
        attempt.exchange.ended = Instant::now();
        attempt.exchange.upload.iter_mut().for_each(super::upload_stream::UploadHandle::stop);
        if let Some(head) = &attempt.exchange.head {
            if attempt.error_body.is_none() {
                let received = attempt.download.as_ref().map_or(0, Download::received);
                attempt.exchange.downloaded = attempt.exchange.downloaded.max(received);
            } else if !reads_body(self.conditions)
                && matches!(outcome.kind, OutcomeKind::Timeout(TimeoutKind::Attempt | TimeoutKind::Idle))
            {
                // The status says what went wrong, even if the error's body runs out of time.
                outcome = self.judge_head(head);
            }
        }
        if matches!(outcome.kind, OutcomeKind::Timeout(_)) {
            outcome.transient = Some("timeout");
        }
        if let Some(head) = attempt.exchange.head.as_ref().filter(|_| self.conditions.learns_rate) {
            outcome.quota = tightest_quota(&head.headers, SystemTime::now());
        }
        if self.conditions.succeeds(&outcome) {
            return outcome;
        }
        outcome.progressed = attempt.start == Start::Continued && attempt.is_worth_resuming();
        if let Some(head) = &attempt.exchange.head {
            let in_headers = retry_after(head.status.as_u16(), &head.headers, SystemTime::now());
            outcome.retry_after = in_headers.or(outcome.retry_after);
        }
        if !self.request.is_safe_to_repeat() && !attempt.had_no_effect() {
            outcome.unrepeatable = Some(MAY_HAVE_ACTED);
        } else if attempt.has_reached_stdout() && attempt.download.as_ref().and_then(Download::validator).is_none() {
            outcome.unrepeatable = Some(BODY_ON_STDOUT);
        }
        outcome
    }

    /// A `body:` condition may still turn down a good status. The payload is then held, so it can be taken back.
    fn may_be_payload(&self, head: &Head) -> bool {
        if reads_body(self.conditions) {
            head.status.as_u16() < 400
        } else {
            self.conditions.succeeds(&self.judge_head(head))
        }
    }

    async fn receive_payload(
        &self,
        attempt: &mut HttpAttempt,
        head: &Head,
        body: ReplyBody,
        alignment: ResumeOverlap,
        control: &AttemptControl,
    ) -> FetchResult<()> {
        let Some(download) = &mut attempt.download else { return Ok(()) };
        if self.output.heads_only || head.status == 304 {
            download.mark_complete();
        } else {
            download.receive(body, alignment, control, self.output.shows_progress.then_some(self.listener)).await?;
        }
        if let Some(kept) = self.output.replaced_file().filter(|_| head.status == 304) {
            download.inspector.digest_file(kept, control).await;
        }
        Ok(())
    }

    async fn finish_upload(&self, attempt: &mut HttpAttempt, head: &Head) -> FetchResult<()> {
        let Some(handle) = &mut attempt.exchange.upload else { return Ok(()) };
        handle.finish().await?;
        if handle.is_incomplete() && head.status.is_success() {
            let detail = format!("the server answered {} and hung up before it had the whole body", head.status);
            return Err(Fault::CutUpload.error(detail));
        }
        Ok(())
    }

    /// The outcome of a complete payload. A resumed one is judged by the reply that began it.
    fn judge_payload(&self, attempt: &mut HttpAttempt, last: &Head) -> Outcome {
        let Some(download) = &mut attempt.download else { return self.judge_head(last) };
        let head = download.take_head().unwrap_or_else(|| last.clone());
        let mut outcome = self.judge_head(&head);
        let copy = std::mem::take(&mut download.inspector).finish(self.conditions, &mut outcome);
        if !self.conditions.succeeds(&outcome) {
            if head.status == 304 && outcome.flaw.is_some() {
                self.run.has_bad_copy.set(true);
            }
            download.invalidate();
            (attempt.exchange.downloaded, attempt.error_body) = (download.received(), copy);
        }
        attempt.exchange.head = Some(head);
        outcome
    }

    fn judge_head(&self, head: &Head) -> Outcome {
        let status = head.status.as_u16();
        Outcome {
            matched: head.matches(&self.conditions.patterns),
            transient: transient(status, &|name| head.header(name), self.request.has_key()),
            unusable: self.why_unusable(head),
            ..OutcomeKind::Status(status).into()
        }
    }

    fn inspector(&self) -> Inspector {
        Inspector::new(self.conditions, self.output.checksum.as_ref())
    }

    fn decoder(&self, head: &Head) -> Decoder {
        Decoder::new(&head.encoding().filter(|_| self.output.decodes).unwrap_or_default())
    }
}
