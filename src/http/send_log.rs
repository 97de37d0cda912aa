//! Lets a caller keep account of the requests that are unsafe to repeat, so that none is sent twice after a crash.

use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use futures_util::FutureExt;
use tokio::time::{Instant, sleep};

use super::HttpTarget;
use super::request::Request;
use crate::event::Event;
use crate::policy::http::is_idempotent;
use crate::target::control::{AttemptControl, StopReason};

/// `timeout` and service managers send one signal both to a process and to its group. That is still the first.
const SAME_INTERRUPT: Duration = Duration::from_millis(200);

#[async_trait(?Send)]
pub trait SendLog {
    /// Called before each attempt. After an error, nothing is sent.
    async fn before_send(&self) -> Result<()>;

    /// Called after an attempt whose request did not leave, or was refused.
    fn had_no_effect(&self);
}

#[derive(Clone, Copy)]
pub struct LoggedSends<'a> {
    pub log: &'a dyn SendLog,
    /// How long a request may go on once the run must end. Only its reply tells whether the server has acted.
    pub grace: Duration,
}

impl Request {
    /// Whether a second copy has no further effect, by its method or by its key.
    pub fn is_idempotent(&self) -> bool {
        is_idempotent(self.method.as_str()) || self.has_key()
    }
}

impl<'a> HttpTarget<'a> {
    /// A request that can be repeated with no harm is not logged.
    pub fn logging_sends(self, sends: Option<LoggedSends<'a>>) -> Self {
        Self { sends: sends.filter(|_| !self.request.is_idempotent()), ..self }
    }

    /// Resolves when the attempt must be dropped. It is polled before the request, which a waiting order thus prevents.
    pub(super) async fn stopped(&self, control: &AttemptControl) -> StopReason {
        let Some(LoggedSends { grace, .. }) = self.sends else { return control.stopped().await };
        if let Some(stop) = control.stopped().now_or_never() {
            return stop;
        }
        let first = control.stopped().await;
        if !matches!(first, StopReason::Interrupt(_) | StopReason::Abandon) {
            return first;
        }
        self.listener.emit(Event::Notice("waiting for the reply, because the request is unsafe to repeat".into()));
        let began = Instant::now();
        let insisted = async {
            loop {
                match control.stopped().await {
                    StopReason::Abandon => {}
                    StopReason::Interrupt(_) if began.elapsed() < SAME_INTERRUPT => {}
                    _ => break,
                }
            }
        };
        tokio::select! {
            () = insisted => first,
            () = sleep(grace) => first,
        }
    }
}
