//! A reply whose status is no success. Its body is kept in memory, apart from the payload.

use std::time::Duration;

use super::HttpAttempt;
use crate::http::HttpTarget;
use crate::http::decode::Decoder;
use crate::http::fault::{Fault, FetchResult};
use crate::http::head::Head;
use crate::http::inspect::{Inspector, MAX_ERROR_BODY_BYTES, reads_body};
use crate::http::reply_body::ReplyBody;
use crate::http::reply_output::ErrorBody;
use crate::output::stdout;
use crate::policy::http::{
    RATE_LIMITED, body_may_explain, is_secondary_rate_limit, refusal_in_body, secondary_rate_limit_wait,
};
use crate::policy::outcome::Outcome;
use crate::target::control::AttemptControl;

/// An error's body only explains the error, so a stalled one is abandoned after this long.
const MAX_SILENCE: Duration = Duration::from_secs(3);
/// A readiness check reads a body only to show it if the wait fails, so that must hardly delay the next look.
const MAX_READINESS_READ: Duration = Duration::from_millis(200);

struct ErrorReply {
    decoder: Decoder,
    inspector: Inspector,
    /// Before decoding.
    received: u64,
    /// The body goes to a stdout that is no log.
    is_data: bool,
}

impl HttpTarget<'_> {
    /// Reads and judges the reply. It becomes the payload after all if a `body:` condition makes it a success.
    pub(super) async fn read_error_reply(
        &self,
        attempt: &mut HttpAttempt,
        head: &Head,
        body: ReplyBody,
        control: &AttemptControl,
    ) -> FetchResult<Outcome> {
        let mut outcome = self.judge_head(head);
        attempt.error_body = Some(Vec::new());
        let is_wanted = self.output.error_body != ErrorBody::Nowhere || reads_body(self.conditions);
        let status = head.status.as_u16();
        if self.output.heads_only || !(is_wanted || body_may_explain(status) || control.recorder().is_on()) {
            body.discard().await;
            return Ok(outcome);
        }
        let is_data = self.output.error_body == ErrorBody::Stdout && !stdout::is_log();
        let mut reply = ErrorReply {
            decoder: self.decoder(head),
            inspector: self.inspector().keeping_copy(),
            received: 0,
            is_data,
        };
        let patience = if self.is_readiness_check { MAX_READINESS_READ } else { MAX_SILENCE };
        let is_complete = tokio::select! {
            biased;
            read = reply.read(body, control) => read.is_some(),
            () = silence(control), if !reads_body(self.conditions) => false,
            () = tokio::time::sleep(patience), if !is_wanted => false,
        };
        attempt.exchange.downloaded = reply.received;
        let text = reply.inspector.finish(self.conditions, &mut outcome).unwrap_or_default();
        if let Some(why) = refusal_in_body(status, &|name| head.header(name), &text) {
            (outcome.transient, attempt.was_refused) = (Some(why), true);
        } else if is_secondary_rate_limit(status, &text) {
            let earlier = self.run.secondary_rate_limits.get();
            self.run.secondary_rate_limits.set(earlier.saturating_add(1));
            (outcome.transient, attempt.was_refused) = (Some(RATE_LIMITED), true);
            outcome.retry_after = Some(secondary_rate_limit_wait(earlier));
        }
        if !self.conditions.succeeds(&outcome) {
            attempt.error_body = Some(text);
            return Ok(outcome);
        }
        if !is_complete {
            return Err(Fault::CutBody.error("a reply with an error status is kept only if whole and within 8 MiB"));
        }
        self.start_fresh(attempt, head)?;
        if let Some(download) = &mut attempt.download {
            download.check_size(text.len() as u64)?;
            download.sink.accept(text.into())?;
            download.mark_complete();
        }
        attempt.error_body = None;
        Ok(outcome)
    }
}

impl ErrorReply {
    /// `None` if the body is cut, cannot be decoded or is too long to keep. The status still says what went wrong.
    async fn read(&mut self, mut body: ReplyBody, control: &AttemptControl) -> Option<()> {
        while let Some(chunk) = body.next_chunk(self.received).await.ok()? {
            control.reset_idle_timer();
            self.received += chunk.len() as u64;
            self.decoder.push(chunk);
            while let Some(bytes) = self.decoder.step().ok()? {
                self.inspector.feed(&bytes);
                control.recorder().record_reply(&bytes, self.is_data);
                if self.inspector.size() > MAX_ERROR_BODY_BYTES as u64 {
                    return None;
                }
                tokio::task::yield_now().await;
            }
        }
        self.decoder.check_complete().ok()
    }
}

async fn silence(control: &AttemptControl) {
    while let Some(left) = MAX_SILENCE.checked_sub(control.idle_since().elapsed()) {
        tokio::time::sleep(left).await;
    }
}
