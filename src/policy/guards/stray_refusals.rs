//! Tells refusals that have nothing to do with the rate, such as the 503s of a flaky server, from a limit's refusals.
//!
//! A limit does not refuse at a pace that it has just allowed for a whole cycle. If that keeps happening while the
//! estimate falls, slowing down is of no use, and `--rate auto` overlooks refusals up to a share of its attempts.

use serde::{Deserialize, Serialize};

/// So many refusals, each below this share of a pace that was allowed, show that refusals are stray.
const EVIDENCE: f64 = 2.0;
const CLEARLY_BELOW: f64 = 0.92;
/// The share that is overlooked is this multiple of the share that was seen, up to a maximum.
const HEADROOM: f64 = 2.0;
const MAX_SHARE: f64 = 0.4;
/// The share shrinks by this part with each accepted attempt, because the server may have recovered.
const DECAY: f64 = 0.001;
/// This much of the share is kept when a cycle ends at what may be a real limit.
const KEPT_AT_LIMIT: f64 = 0.8;
/// At most so many refusals in a row are overlooked.
const MAX_CREDIT: f64 = 4.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StrayRefusals {
    share: f64,
    /// How many refusals can be overlooked now.
    credit: f64,
    /// How many have been in this cycle.
    overlooked: f64,
    /// Since the estimate began to fall: the highest pace that was allowed, and the refusals and attempts below it.
    allowed_pace: f64,
    refusals: f64,
    attempts: f64,
}

impl StrayRefusals {
    pub(super) fn count_accepted(&mut self) {
        self.share = self.share.clamp(0.0, MAX_SHARE) * (1.0 - DECAY);
        self.credit = (self.credit + self.share).clamp(0.0, MAX_CREDIT);
    }

    pub(super) fn overlooks_refusal(&mut self) -> bool {
        let overlooks = self.credit >= 1.0;
        if overlooks {
            (self.credit, self.overlooked) = (self.credit - 1.0, self.overlooked + 1.0);
        }
        overlooks
    }

    /// Notes a cycle that ended with a refusal at `pace`. Returns true if that shows the refusals to be stray.
    pub(super) fn end_cycle(&mut self, accepted: f64, seconds: f64, pace: f64, estimate_falls: bool) -> bool {
        let overlooked = std::mem::take(&mut self.overlooked);
        if !estimate_falls {
            self.forget_evidence();
            self.share *= KEPT_AT_LIMIT;
            return false;
        }
        if pace < self.allowed_pace * CLEARLY_BELOW {
            (self.refusals, self.attempts) = (self.refusals + 1.0, self.attempts + accepted + 1.0);
        }
        // Two of the accepted attempts may have used what the server's allowance had left from before.
        self.allowed_pace = self.allowed_pace.max((accepted - overlooked - 2.0) / seconds).clamp(0.0, f64::MAX);
        if self.refusals < EVIDENCE {
            return false;
        }
        self.share = (self.share + HEADROOM * self.refusals / self.attempts.max(1.0)).min(MAX_SHARE);
        self.credit = MAX_CREDIT / 2.0;
        self.forget_evidence();
        true
    }

    fn forget_evidence(&mut self) {
        (self.allowed_pace, self.refusals, self.attempts) = (0.0, 0.0, 0.0);
    }
}
