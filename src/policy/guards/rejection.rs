//! Why a guard turns a caller away, and when it is worth coming back.

use std::fmt;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// The name is paused for this much longer, or until `reset`.
    Paused(Option<Duration>),
    Open(Duration),
    /// The breaker is half-open and other callers are its probes.
    Probing,
    Full {
        slots: u32,
    },
    QueueFull {
        slots: u32,
        places: u32,
    },
    RateLimited(Duration),
    /// A server sent some caller a `Retry-After`.
    HeldOff(Duration),
    BudgetSpent,
}

impl Rejection {
    /// The guard, as the log names it. Messages use the words of the options instead.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Paused(_) => "paused",
            Self::Open(_) | Self::Probing => "breaker open",
            Self::Full { .. } | Self::QueueFull { .. } => "bulkhead full",
            Self::RateLimited(_) | Self::HeldOff(_) => "rate limited",
            Self::BudgetSpent => "retry budget spent",
        }
    }

    /// A logged reason of any kind, as a person should read it.
    pub fn shown_reason(logged: &str) -> &str {
        if logged == (Self::Full { slots: 1 }).reason() { "already running" } else { logged }
    }

    pub fn is_full(self) -> bool {
        matches!(self, Self::Full { .. } | Self::QueueFull { .. })
    }

    /// Whether an operator or a server imposed this, rather than the caller's own flags.
    pub fn is_imposed(self) -> bool {
        matches!(self, Self::Paused(_) | Self::HeldOff(_))
    }

    /// The message, with a description of the oldest holder of a slot if one is known.
    pub fn naming(self, holder: Option<&str>) -> String {
        match (self, holder) {
            (Self::Full { slots: 1 }, Some(holder)) => format!("already running ({holder}); try again when it ends"),
            (_, Some(holder)) if self.is_full() => format!("{self} (the oldest is {holder})"),
            _ => self.to_string(),
        }
    }

    /// How long this will last, where that is known.
    pub fn wait(self) -> Option<Duration> {
        match self {
            Self::Paused(wait) => wait,
            Self::Open(wait) | Self::RateLimited(wait) | Self::HeldOff(wait) => Some(wait),
            Self::Probing | Self::Full { .. } | Self::QueueFull { .. } | Self::BudgetSpent => None,
        }
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let wait = humantime::format_duration(rounded_up(self.wait().unwrap_or_default()));
        match self {
            Self::Paused(None) => write!(f, "paused until `dobara reset`"),
            Self::Paused(Some(_)) => write!(f, "paused for another {wait}"),
            Self::Open(_) => write!(f, "breaker open after too many failures; try again in {wait}"),
            Self::Probing => write!(f, "breaker open while another run tests for recovery; try again when it ends"),
            Self::Full { slots: 1 } => write!(f, "already running; try again when it ends"),
            Self::Full { slots } => write!(f, "already running {slots} at once, the limit; try again when a run ends"),
            Self::QueueFull { places, .. } => {
                write!(f, "already running, and the queue of {places} is full; try again when a run ends")
            }
            Self::RateLimited(_) => write!(f, "rate limited; --rate allows the next attempt in {wait}"),
            Self::HeldOff(_) => write!(f, "rate limited by the server's Retry-After; try again in {wait}"),
            Self::BudgetSpent => write!(f, "retry budget spent; it refills within a minute"),
        }
    }
}

/// Rounds up, so that a caller who waits as told is not early.
fn rounded_up(wait: Duration) -> Duration {
    let millis = u64::try_from(wait.as_micros().div_ceil(1000)).unwrap_or(u64::MAX);
    if millis < 1000 { Duration::from_millis(millis) } else { Duration::from_secs(millis.div_ceil(1000)) }
}
