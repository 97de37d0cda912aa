//! Turns a reply into an outcome, in the same way for a request and for a check of `wait`.

use std::cell::Cell;
use std::time::{Duration, SystemTime};

use super::client::{ERROR_BODY_PATIENCE, ReplyBody};
use super::download::decode::Decoder;
use super::download::inspect::{Inspector, MAX_ERROR_BODY_BYTES, reads_body};
use super::fault::{Fault, FetchResult};
use super::head::Head;
use super::request::Request;
use crate::policy::classify::Conditions;
use crate::policy::http::{RATE_LIMITED, is_secondary_rate_limit, refusal_in_body, secondary_rate_limit_wait};
use crate::policy::outcome::{Outcome, OutcomeKind, TimeoutKind};
use crate::policy::retry_after::{retry_after, tightest_quota};
use crate::target::control::AttemptControl;

/// Judges the replies of one run.
pub struct Judge<'a> {
    pub conditions: &'a Conditions,
    sends_key: bool,
    /// How many replies have been GitHub's secondary rate limit.
    secondary_rate_limits: Cell<u32>,
}

/// Reads the body of a reply whose status is no success into memory.
pub struct ErrorReader {
    pub decoder: Decoder,
    pub inspector: Inspector,
    /// The body goes to a stdout that is no log.
    pub is_data: bool,
    /// How long to read in all, if the body is not needed whole.
    pub patience: Option<Duration>,
}

pub struct ErrorReply {
    pub text: Vec<u8>,
    /// The size of the body before decoding.
    pub received: u64,
    /// The body says that the server did not act.
    pub is_refusal: bool,
    is_complete: bool,
}

impl<'a> Judge<'a> {
    pub fn new(conditions: &'a Conditions, request: &Request) -> Self {
        Self { conditions, sends_key: request.has_key(), secondary_rate_limits: Cell::new(0) }
    }

    pub fn head(&self, head: &Head) -> Outcome {
        Outcome {
            matched: head.matches(&self.conditions.patterns),
            transient: head.transient(self.sends_key),
            ..OutcomeKind::Status(head.status.as_u16()).into()
        }
    }

    /// Reads an error's body, and adds what the body says to the outcome of its head.
    pub async fn error_body(
        &self,
        (head, body): (&Head, ReplyBody),
        mut reader: ErrorReader,
        outcome: &mut Outcome,
        control: &AttemptControl,
    ) -> ErrorReply {
        let (status, patience, mut received) = (head.status.as_u16(), reader.patience, 0);
        reader.inspector.keep_copy();
        let is_complete = tokio::select! {
            biased;
            read = reader.read(body, &mut received, control) => read.is_some(),
            () = silence(control), if !reads_body(self.conditions) => false,
            () = tokio::time::sleep(patience.unwrap_or_default()), if patience.is_some() => false,
        };
        let text = reader.inspector.finish(self.conditions, outcome).unwrap_or_default();
        let mut refusal = refusal_in_body(status, &|name| head.header(name), &text);
        if refusal.is_none() && is_secondary_rate_limit(status, &text) {
            let earlier = self.secondary_rate_limits.get();
            self.secondary_rate_limits.set(earlier.saturating_add(1));
            (refusal, outcome.retry_after) = (Some(RATE_LIMITED), Some(secondary_rate_limit_wait(earlier)));
        }
        outcome.transient = refusal.or(outcome.transient);
        ErrorReply { text, received, is_refusal: refusal.is_some(), is_complete }
    }

    /// Whether the status of an error stands as the outcome, because only the error's body ran out of time.
    pub fn status_outranks(&self, outcome: &Outcome) -> bool {
        !reads_body(self.conditions)
            && matches!(outcome.kind, OutcomeKind::Timeout(TimeoutKind::Attempt | TimeoutKind::Idle))
    }

    /// Adds what every outcome needs, however the attempt ended: the server's quota, and the wait that it asks for.
    pub fn complete(&self, outcome: &mut Outcome, head: Option<&Head>) {
        if matches!(outcome.kind, OutcomeKind::Timeout(_)) {
            outcome.transient = Some("timeout");
        }
        let Some(head) = head else { return };
        if self.conditions.learns_rate {
            outcome.quota = tightest_quota(&head.headers, SystemTime::now());
        }
        if !self.conditions.succeeds(outcome) {
            let in_headers = retry_after(head.status.as_u16(), &head.headers, SystemTime::now());
            outcome.retry_after = in_headers.or(outcome.retry_after);
        }
    }
}

impl ErrorReader {
    /// `None` if the body is cut, cannot be decoded or is too long to keep. The status still says what went wrong.
    async fn read(&mut self, mut body: ReplyBody, received: &mut u64, control: &AttemptControl) -> Option<()> {
        while let Some(chunk) = body.next_chunk(*received).await.ok()? {
            control.reset_idle_timer();
            *received += chunk.len() as u64;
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

impl ErrorReply {
    /// A `body:` condition can make a success of an error's status, but not of a body that is cut.
    pub fn check_complete(&self) -> FetchResult<()> {
        let why = "a reply with an error status is kept only if whole and within 8 MiB";
        if self.is_complete { Ok(()) } else { Err(Fault::CutBody.error(why)) }
    }
}

/// Tells the engine and the run's transcript that the last reply's head has come.
pub fn announce(head: &Head, control: &AttemptControl) {
    control.mark_replied();
    if control.recorder().is_on() {
        control.recorder().record_body((head.status_line() + "\n").as_bytes());
    }
}

async fn silence(control: &AttemptControl) {
    while let Some(left) = ERROR_BODY_PATIENCE.checked_sub(control.idle_since().elapsed()) {
        tokio::time::sleep(left).await;
    }
}
