//! A quota that a server has announced, counted down by the permits that `--rate auto` gives.
//!
//! The quota is not spread over its window, because a job that fits in it should not be slowed.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Moment;
use crate::policy::retry_after::Quota;

/// How long a renewed quota is taken to be as large as before, while no reply has said what it is.
const ASSUMED_FOR: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Allowance {
    /// The permit whose reply announced it.
    told_to: u64,
    /// The last permit that fits in it.
    last_permit: u64,
    pub(super) until: Moment,
    /// The most attempts that the server has ever said there was room for.
    size: u64,
}

impl Allowance {
    pub(super) fn update(&mut self, permit: u64, quota: Quota, now: Moment) {
        self.size = self.size.max(quota.remaining.saturating_add(1));
        if permit > self.told_to {
            (self.told_to, self.last_permit) = (permit, permit.saturating_add(quota.remaining));
            self.until = now.plus(quota.reset);
        }
    }

    pub(super) fn spent_until(&self, permits: u64) -> Option<Moment> {
        (permits >= self.last_permit).then_some(self.until)
    }

    /// Does this only once for each announcement, so that a server that stops announcing is not held to the last one.
    pub(super) fn renew_if_due(&mut self, permits: u64, now: Moment) {
        if now >= self.until && self.told_to > 0 {
            (self.told_to, self.last_permit) = (0, permits.saturating_add(self.size));
            self.until = now.plus(ASSUMED_FOR);
        }
    }
}
