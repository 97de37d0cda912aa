//! `--ping`: tells a monitor of a run's start and end, in the protocol of healthchecks.io.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use rand::RngExt;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};
use url::Url;

use super::context::RunContext;
use super::work::{FinishedRun, WorkResult};
use crate::event::Event;
use crate::http::client;
use crate::http::request::Request;
use crate::http::transport::Transport;
use crate::platform::interrupts;
use crate::policy::outcome::{Outcome, OutcomeKind};
use crate::secrets::{Credentials, mask};
use crate::text::printable;
use crate::tls::TlsOptions;

/// A monitor keeps only the start of a longer body, and this is the default limit of a self-hosted one.
const MAX_BODY_BYTES: usize = 10_000;
const MAX_REPLY_BYTES: usize = 1024 * 1024;
const MAX_SUMMARY_CHARS: usize = 400;
const RETRY_WAITS: [Duration; 2] = [Duration::from_millis(250), Duration::from_millis(750)];
/// How long the end's ping waits for the monitor to answer the start's.
const START_GRACE: Duration = Duration::from_secs(2);
/// How long the pings may go on once the run has ended.
const END_TIME: Duration = Duration::from_secs(7);
/// How long each ping may go on after an interrupt.
const INTERRUPT_GRACE: Duration = Duration::from_secs(1);
const NO_ANSWER: &str = "the monitor did not answer in time";

/// The monitor of one run.
pub struct Monitor {
    url: Url,
    /// Pairs the end with its start when runs overlap. The protocol requires a UUID.
    rid: String,
    /// Keeps the URL masked.
    _credentials: Rc<Credentials>,
}

impl Monitor {
    pub fn new(url: Url) -> Result<Self> {
        let rid = uuid::Builder::from_random_bytes(crate::platform::random_generator()?.random()).into_uuid();
        let credentials = Credentials::default();
        credentials.add_secret_url(&url);
        Ok(Self { url, rid: rid.to_string(), _credentials: credentials.into() })
    }

    /// Carries out the run and reports it. `/start` is sent beside the first attempt, so that it delays nothing, and so
    /// that a run which makes no attempt does not look like one that hangs.
    pub async fn watch(&self, context: &RunContext<'_>, run: impl Future<Output = FinishedRun>) -> FinishedRun {
        let has_ended = Notify::new();
        let run = async {
            let ended = run.await;
            has_ended.notify_one();
            (ended, Instant::now())
        };
        let start = async {
            tokio::select! {
                biased;
                () = context.attempt_began.notified() => {}
                () = has_ended.notified() => return Ok(()),
            }
            let limit = async {
                has_ended.notified().await;
                time_limit(START_GRACE).await;
            };
            // A slow monitor most likely has the start, and the end's ping shows whether the monitor works.
            self.send_until(limit, "start", String::new()).await.unwrap_or(Ok(()))
        };
        let ((work, ended_at), started) = tokio::join!(run, start);
        let ended = match last_segment(&work) {
            Some(segment) => {
                let limit = time_limit(END_TIME.saturating_sub(ended_at.elapsed()));
                let sent = self.send_until(limit, &segment, body(context, &work)).await;
                sent.unwrap_or_else(|| Err(anyhow!(NO_ANSWER)))
            }
            None => Ok(()),
        };
        if let Some((what, error)) =
            ended.err().map(|error| ("end", error)).or(started.err().map(|error| ("start", error)))
        {
            context.listener.emit(Event::Warning(format!("--ping could not report the run's {what}: {error:#}")));
        }
        work
    }

    /// `None` if the limit comes first.
    async fn send_until(&self, limit: impl Future<Output = ()>, segment: &str, body: String) -> Option<Result<()>> {
        tokio::select! {
            biased;
            sent = send(self.url_for(segment), body) => Some(sent),
            () = limit => None,
        }
    }

    fn url_for(&self, segment: &str) -> Url {
        let mut url = self.url.clone();
        url.set_path(&format!("{}/{segment}", self.url.path().trim_end_matches('/')));
        let rid = format!("rid={}", self.rid);
        let fields = self.url.query().unwrap_or_default().split('&');
        let kept = fields.filter(|field| !field.is_empty() && !field.starts_with("rid="));
        url.set_query(Some(&kept.chain([rid.as_str()]).collect::<Vec<_>>().join("&")));
        url
    }
}

async fn time_limit(limit: Duration) {
    let interrupted = async {
        interrupts::wait().await;
        sleep(INTERRUPT_GRACE).await;
    };
    let _ = timeout(limit, interrupted).await;
}

/// `0` is the only success. `log` records a line and leaves the check's state alone.
fn last_segment(work: &FinishedRun) -> Option<String> {
    Some(match (work.work_result(), work.work_exit.code()) {
        (WorkResult::NotNeeded, _) => return None,
        (WorkResult::Succeeded, _) => "0".into(),
        (WorkResult::Rejected, _) => "log".into(),
        (_, code @ 1..=255) => code.to_string(),
        _ => "fail".into(),
    })
}

/// The end of the last attempt's log, then why the run did not succeed.
fn body(context: &RunContext<'_>, work: &FinishedRun) -> String {
    let summary = work.message().as_deref().map_or_else(String::new, |message| {
        let message: String = printable(&mask(message)).chars().take(MAX_SUMMARY_CHARS).collect();
        format!("dobara: {message} (run {})\n", context.variables.run_id)
    });
    let tail = context.masked_log_tail(work.last_attempt, MAX_BODY_BYTES - summary.len() - 1);
    if tail.is_empty() { summary } else { format!("{tail}\n{summary}") }
}

/// A ping that awaits its answer is not sent again, because the monitor may have it. No error quotes more of the
/// URL than its host and port.
async fn send(url: Url, body: String) -> Result<()> {
    let transport = Transport::new(TlsOptions::default().config(url.scheme() == "https")?);
    let request = Request::post(url, "text/plain; charset=utf-8", body.into())?;
    let mut waits = RETRY_WAITS.into_iter();
    loop {
        let outcome = match client::fetch(&transport, &request, MAX_REPLY_BYTES).await {
            Ok((head, reply)) if head.status.is_success() => return check_reply(reply.trim_ascii_end()),
            Ok((head, _)) => {
                Outcome { transient: head.transient(false), ..OutcomeKind::Status(head.status.as_u16()).into() }
            }
            Err(error) => error.into_outcome()?,
        };
        let Some(wait) = waits.next().filter(|_| outcome.transient.is_some()) else {
            let detail = outcome.error.map(|error| format!(": {error}")).unwrap_or_default();
            bail!(outcome.kind.describe() + &detail)
        };
        sleep(wait).await;
    }
}

/// healthchecks.io answers 200 even to a ping that it ignores.
fn check_reply(reply: &[u8]) -> Result<()> {
    if reply.ends_with(b"OK (not found)") {
        bail!("the monitor has no check with this URL; copy the URL again");
    }
    if reply.ends_with(b"OK (rate limited)") {
        bail!("the monitor ignored the ping, because this check gets too many");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_that_the_protocol_cannot_carry_is_a_plain_failure() {
        for (code, segment) in [(0, "fail"), (255, "255"), (256, "fail"), (0xC000_0005, "fail")] {
            let (exit, run_end) =
                (crate::exit::Exit::Status(code), crate::run::run_end::RunEnd::OwnFailure(String::new()));
            let work = FinishedRun {
                run_end,
                work_exit: exit,
                exit,
                attempts: 1,
                last_attempt: 1,
                used_fallback: false,
                headline: None,
            };
            assert_eq!(last_segment(&work).unwrap(), segment);
        }
    }
}
