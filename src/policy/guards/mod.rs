//! The guards that processes share, as pure functions over one name's [`Record`].
//!
//! A store makes each function atomic and supplies the time. The store may run a function more than once,
//! so no function has any effect beyond the record and the claims that it is given.

mod admission;
mod auto_rate;
mod breaker;
mod budget;
mod bulkhead;
mod claim;
mod history;
mod last_run;
mod moment;
mod period;
mod quota;
mod rate;
mod record;
mod rejection;
mod schedule;
mod stray_refusals;
mod threshold;
mod window;

#[cfg(test)]
mod auto_rate_model;
#[cfg(test)]
mod breaker_model;

use std::time::Duration;

pub use admission::{AdmissionRequest, AllowedCall, CallDecision, CallKind, CallResult, Skip, SlotDecision};
pub use auto_rate::Permit;
pub use breaker::{Breaker, BreakerState, BreakerToken, CallUnit, Transition};
pub use budget::Budget;
pub use bulkhead::Bulkhead;
pub use claim::{Claim, Claims, Occupancy};
pub use history::{ActiveRun, EndedRun, MAX_ENDED_RUNS, RunId};
pub use moment::Moment;
pub use period::{Calendar, Period, Starts};
pub use rate::{Rate, RateLimit};
pub use record::{Record, Unreadable};
pub use rejection::Rejection;
pub use schedule::Schedule;
pub use threshold::{Percent, Threshold};

/// The limits that one caller asks to be held to. A guard that is off is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Guards {
    pub breaker: Option<Breaker>,
    pub bulkhead: Option<Bulkhead>,
    pub rate: Option<RateLimit>,
    pub budget: Option<Budget>,
    pub min_interval: Option<Duration>,
    pub schedule: Schedule,
    /// `None` leaves each guard its own default; `Duration::MAX` is no limit.
    pub max_wait: Option<Duration>,
    /// Whether the caller waits out any pause, for at most `max_wait`. A single run is rejected by a pause with no end.
    pub waits_for_resume: bool,
}
