//! The simulated service, and the network between it and its clients.

use std::time::Duration;

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::policy::Random;
use crate::policy::guards::Moment;
use crate::policy::rate_feedback::RateReply;

/// A call is refused if this much work is waiting.
const REFUSAL_BACKLOG: Duration = Duration::from_secs(1);
/// Refusing a call also adds work to the backlog, up to this limit.
const MAX_BACKLOG: Duration = Duration::from_secs(2);
const REFUSALS_PER_CALL: u32 = 4;
/// A rate limit lets so many calls come early.
const LIMIT_BURST: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scenario {
    /// Each client reads a row's version and writes it back; the write fails if the version has moved.
    Contention,
    /// Every call fails for a while at first, and after that so many a second can be served.
    Calls { outage: Duration, capacity: Option<u32> },
    /// After the outage, a rate limit refuses the calls beyond so many a second.
    Limit { outage: Duration, rate: u32 },
}

#[derive(Default)]
pub struct Service {
    pub version: u32,
    busy_until: Moment,
}

pub struct ServiceReply {
    /// The call succeeded if this is `Accepted`.
    pub reply: RateReply,
    pub sent: Moment,
}

impl Service {
    /// `read` is the version that a contending client saw.
    pub fn answer(&mut self, scenario: Scenario, read: u32, now: Moment) -> ServiceReply {
        let at_once = |reply| ServiceReply { reply, sent: now };
        match scenario {
            Scenario::Contention => {
                let is_current = read == self.version;
                self.version += u32::from(is_current);
                at_once(if is_current { RateReply::Accepted } else { RateReply::Unknown })
            }
            Scenario::Calls { outage, .. } | Scenario::Limit { outage, .. }
                if now.since(Moment::default()) < outage =>
            {
                at_once(RateReply::Unavailable)
            }
            Scenario::Limit { rate, .. } => {
                let interval = Duration::from_secs(1) / rate;
                if self.busy_until.since(now) > interval * LIMIT_BURST {
                    return at_once(RateReply::Limited);
                }
                self.busy_until = self.busy_until.max(now).plus(interval);
                at_once(RateReply::Accepted)
            }
            Scenario::Calls { capacity: None, .. } => at_once(RateReply::Accepted),
            Scenario::Calls { capacity: Some(capacity), .. } => {
                let (work, backlog) = (Duration::from_secs(1) / capacity, self.busy_until.since(now));
                if backlog >= REFUSAL_BACKLOG {
                    self.busy_until = now.plus((backlog + work / REFUSALS_PER_CALL).min(MAX_BACKLOG));
                    return at_once(RateReply::Unavailable);
                }
                self.busy_until = now.plus(backlog + work);
                ServiceReply { reply: RateReply::Accepted, sent: self.busy_until }
            }
        }
    }
}

/// Adds the network delay, which is normally distributed with a mean of 10 ms and a deviation of 2 ms.
pub fn arrival_time(sent: Moment, random: &mut Random) -> Moment {
    let micros = (10_000.0 + 2000.0 * random.sample::<f64, _>(StandardNormal)).abs();
    Moment::from_micros(sent.micros() + micros as u64)
}
