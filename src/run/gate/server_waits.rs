//! Lets one item's `Retry-After` hold back the others, in a batch that keeps no state. A store does that otherwise.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Admission, RunContext, RunEnd};

/// Until when each server has asked the batch to wait.
pub type ServerWaits = Rc<RefCell<Vec<(String, Instant)>>>;

/// One item's view of the waits.
pub struct ServerWait {
    pub waits: ServerWaits,
    pub server: String,
}

impl ServerWait {
    pub(super) fn extend(&self, asked: Duration) {
        let (now, wait) = (Instant::now(), self.left().unwrap_or_default().max(asked));
        let mut waits = self.waits.borrow_mut();
        waits.retain(|(server, until)| *until > now && *server != self.server);
        waits.push((self.server.clone(), now + wait));
    }

    fn left(&self) -> Option<Duration> {
        let waits = self.waits.borrow();
        let (_, until) = waits.iter().find(|(server, _)| *server == self.server)?;
        until.checked_duration_since(Instant::now())
    }

    pub(super) fn is_over(&self) -> bool {
        self.left().is_none()
    }

    pub(super) async fn admit(&self, has_mirror: bool, context: &RunContext<'_>) -> Result<Admission, RunEnd> {
        while let Some(wait) = self.left().filter(|_| !has_mirror) {
            if context.time_left().is_some_and(|left| wait >= left) {
                return Err(RunEnd::wait_does_not_fit(Some("the server sent a Retry-After"), wait));
            }
            sleep(wait).await;
        }
        Ok(Admission { server_wait: self.left(), ..Admission::default() })
    }
}
