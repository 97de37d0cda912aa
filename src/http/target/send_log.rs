//! Lets a caller keep account of the requests that are unsafe to repeat, so that none is sent twice after a crash.

use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use futures_util::FutureExt;
use tokio::time::{Instant, sleep};

use crate::event::{Event, Listener};
use crate::target::control::{AttemptControl, StopReason};

/// `timeout` and service managers send one signal both to a process and to its group.
/// Both count as the first interrupt.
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

impl LoggedSends<'_> {
    /// Resolves when the attempt must be dropped.
    /// Poll this before the request, so that a waiting stop prevents the send.
    pub(super) async fn stopped(&self, control: &AttemptControl, listener: &dyn Listener) -> StopReason {
        if let Some(stop) = control.stopped().now_or_never() {
            return stop;
        }
        let first = control.stopped().await;
        if !matches!(first, StopReason::Interrupt(_) | StopReason::Abandon) {
            return first;
        }
        listener.emit(Event::Notice("waiting for the reply, because the request is unsafe to repeat".into()));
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
            () = sleep(self.grace) => first,
        }
    }
}
