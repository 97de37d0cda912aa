//! One attempt: sends the request, takes the reply as the payload or as an error, and completes the outcome.

mod start;

use std::cell::Cell;
use std::time::Instant;

use http::header::RANGE;
use http::{Method, StatusCode};

use super::attempt::{HttpAttempt, Start};
use super::plan::RequestPlan;
use super::reply_output::ErrorBody;
use crate::event::Listener;
use crate::http::client::{Client, ERROR_BODY_PATIENCE, Exchange, ReplyBody};
use crate::http::download::Download;
use crate::http::download::inspect::{Inspector, reads_body};
use crate::http::download::range::{ResumeOverlap, size_in_refusal};
use crate::http::fault::FetchResult;
use crate::http::head::Head;
use crate::http::judge::{self, ErrorReader, Judge};
use crate::http::request::precondition::Precondition;
use crate::output::sink::Sink;
use crate::output::stdout;
use crate::policy::classify::Conditions;
use crate::policy::http::body_may_explain;
use crate::policy::outcome::Outcome;
use crate::target::control::AttemptControl;

const MAY_HAVE_ACTED: &str = "the server may have acted on the request, so it is not sent again; \
    ask the server with --done-if, or repeat it with --idempotency-key auto if the server honours such keys, \
    or with --retry-unsafe";
const BODY_ON_STDOUT: &str = "part of the body is on stdout and the rest cannot be had; use --hold or -o FILE";

/// Makes the attempts of one run, and remembers what they learn about the payload.
pub struct Fetcher<'a> {
    plan: &'a RequestPlan,
    judge: Judge<'a>,
    listener: &'a dyn Listener,
    sink: &'a Sink,
    /// After the first download, a download that starts from zero does not count as progress.
    has_begun_download: Cell<bool>,
    /// The user's copy has failed `--checksum`, so the body is fetched whether it has changed or not.
    has_bad_copy: Cell<bool>,
}

impl<'a> Fetcher<'a> {
    pub fn new(plan: &'a RequestPlan, conditions: &'a Conditions, listener: &'a dyn Listener, sink: &'a Sink) -> Self {
        let (has_begun_download, has_bad_copy) = Default::default();
        Self { plan, judge: Judge::new(conditions, &plan.request), listener, sink, has_begun_download, has_bad_copy }
    }

    pub fn precondition(&self) -> Option<&Precondition> {
        Some(&self.plan.request.precondition).filter(|precondition| precondition.is_set() && !self.has_bad_copy.get())
    }

    pub async fn fetch(
        &self,
        client: &Client<'_>,
        attempt: &mut HttpAttempt,
        control: &AttemptControl,
    ) -> FetchResult<Outcome> {
        let resume_headers = self.prepare_resume(attempt, control).await?;
        let is_resuming = resume_headers.is_some();
        let mut extra = resume_headers.unwrap_or_default();
        self.precondition().into_iter().for_each(|precondition| extra.extend(precondition.headers()));
        let (mut head, body) = client.send(&self.plan.request, &mut attempt.exchange, extra, control).await?;
        if !is_resuming && self.is_unchanged_after_all(&attempt.exchange, &head) {
            head = head.with_status(StatusCode::NOT_MODIFIED);
            attempt.exchange.head = Some(head.clone());
        }
        judge::announce(&head, control);
        if !is_resuming && self.plan.output.starts_at.is_some_and(|offset| size_in_refusal(&head) == Some(offset)) {
            body.discard().await;
            return self.accept_empty_rest(attempt, &head.with_status(StatusCode::NO_CONTENT));
        }
        let alignment = match if is_resuming { self.resume(attempt, &head)? } else { None } {
            Some(alignment) => alignment,
            None if self.may_be_payload(&head) => self.start_fresh(attempt, &head)?,
            None => return self.read_error_reply(attempt, &head, body, control).await,
        };
        self.receive_payload(attempt, &head, body, alignment, control).await?;
        attempt.exchange.finish_upload(&head).await?;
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
            && !self.plan.request.headers.contains_key(RANGE)
    }

    /// Completes the outcome, however the attempt ended, and says whether the request may be repeated.
    pub fn annotate(&self, attempt: &mut HttpAttempt, mut outcome: Outcome) -> Outcome {
        attempt.ended = Instant::now();
        attempt.exchange.stop_upload();
        if let Some(head) = &attempt.exchange.head {
            if attempt.error_body.is_none() {
                attempt.downloaded = attempt.downloaded.max(attempt.download.as_ref().map_or(0, Download::received));
            } else if self.judge.status_outranks(&outcome) {
                outcome = self.judge_head(head);
            }
        }
        self.judge.complete(&mut outcome, attempt.exchange.head.as_ref());
        if self.judge.conditions.succeeds(&outcome) {
            return outcome;
        }
        outcome.progressed = attempt.start == Start::Continued && attempt.is_worth_resuming();
        if !self.plan.request.is_safe_to_repeat() && !attempt.had_no_effect() {
            outcome.unrepeatable = Some(MAY_HAVE_ACTED);
        } else if attempt.has_reached_stdout() && attempt.download.as_ref().and_then(Download::validator).is_none() {
            outcome.unrepeatable = Some(BODY_ON_STDOUT);
        }
        outcome
    }

    /// A `body:` condition may still turn down a good status. The payload is then held, so it can be taken back.
    fn may_be_payload(&self, head: &Head) -> bool {
        if reads_body(self.judge.conditions) {
            head.status.as_u16() < 400
        } else {
            self.judge.conditions.succeeds(&self.judge_head(head))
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
        if self.plan.output.heads_only || head.status == 304 {
            download.mark_complete();
        } else {
            download
                .receive(body, alignment, control, self.plan.output.shows_progress.then_some(self.listener))
                .await?;
        }
        if let Some(kept) = self.plan.output.replaced_file().filter(|_| head.status == 304) {
            download.inspector.digest_file(kept, control).await;
        }
        Ok(())
    }

    /// An error's body is kept apart from the payload, unless a `body:` condition makes the reply a success.
    async fn read_error_reply(
        &self,
        attempt: &mut HttpAttempt,
        head: &Head,
        body: ReplyBody,
        control: &AttemptControl,
    ) -> FetchResult<Outcome> {
        let mut outcome = self.judge_head(head);
        attempt.error_body = Some(Vec::new());
        let is_wanted = self.plan.output.error_body != ErrorBody::Nowhere || reads_body(self.judge.conditions);
        let is_useful = is_wanted || body_may_explain(head.status.as_u16()) || control.recorder().is_on();
        if self.plan.output.heads_only || !is_useful {
            body.discard().await;
            return Ok(outcome);
        }
        let patience = (!is_wanted).then_some(ERROR_BODY_PATIENCE);
        let conditions = self.judge.conditions;
        let may_succeed = conditions.succeeds(&outcome)
            || (reads_body(conditions) && !(conditions.success_on.is_empty() && conditions.until.is_empty()));
        let is_data = (self.plan.output.error_body == ErrorBody::Stdout && !stdout::is_log())
            || (may_succeed && self.plan.output.is_data());
        let reader = ErrorReader { decoder: self.plan.decoder(head), inspector: self.inspector(), is_data, patience };
        let reply = self.judge.error_body((head, body), reader, &mut outcome, control).await;
        (attempt.downloaded, attempt.was_refused) = (reply.received, reply.is_refusal);
        if !self.judge.conditions.succeeds(&outcome) {
            attempt.error_body = Some(reply.text);
            return Ok(outcome);
        }
        reply.check_complete()?;
        self.start_fresh(attempt, head)?;
        if let Some(download) = &mut attempt.download {
            download.check_size(reply.text.len() as u64)?;
            download.sink.accept(reply.text.into())?;
            download.mark_complete();
        }
        attempt.error_body = None;
        Ok(outcome)
    }

    /// The outcome of a complete payload. A resumed payload is judged by the reply that began it.
    fn judge_payload(&self, attempt: &mut HttpAttempt, last: &Head) -> Outcome {
        let Some(download) = &mut attempt.download else { return self.judge_head(last) };
        let head = download.take_head().unwrap_or_else(|| last.clone());
        let mut outcome = self.judge_head(&head);
        let copy = std::mem::take(&mut download.inspector).finish(self.judge.conditions, &mut outcome);
        if !self.judge.conditions.succeeds(&outcome) {
            if head.status == 304 && outcome.flaw.is_some() {
                self.has_bad_copy.set(true);
            }
            download.invalidate();
            (attempt.downloaded, attempt.error_body) = (download.received(), copy);
        }
        attempt.exchange.head = Some(head);
        outcome
    }

    fn judge_head(&self, head: &Head) -> Outcome {
        Outcome { unusable: self.plan.why_unusable(head), ..self.judge.head(head) }
    }

    fn inspector(&self) -> Inspector {
        Inspector::new(self.judge.conditions, self.plan.output.checksum.as_ref())
    }
}
