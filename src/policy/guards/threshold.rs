//! When a closed breaker opens, and the history of calls from which that is judged.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Moment;
use super::window::Window;

/// Callers of one name may ask for different time windows; this many are kept side by side.
const MAX_WINDOWS: usize = 4;
const HEALTHY: char = '.';
const UNHEALTHY: char = 'x';

/// A share, in hundredths.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Percent(pub f64);

impl Percent {
    pub fn of(self, whole: u64) -> f64 {
        self.0 * whole as f64 / 100.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Threshold {
    /// This many failures in a row.
    InARow(u32),
    /// This share of the last so many calls.
    OfLast(Percent, u32),
    /// This share of the calls within a span of time.
    Within(Percent, Duration),
}

impl Threshold {
    /// The longest count window, which bounds the size of the record.
    pub const MAX_CALLS: u32 = 10_000;
}

/// The recent calls from which a failure rate is worked out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// One character a call, oldest first.
    #[serde(skip_serializing_if = "String::is_empty")]
    recent: String,
    /// By span, in milliseconds.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    windows: BTreeMap<u64, Window>,
}

impl History {
    pub fn is_empty(&self) -> bool {
        self.recent.is_empty() && self.windows.is_empty()
    }

    /// Adds a call to this caller's window and to other callers' windows, shrinking none.
    pub fn add(&mut self, unhealthy: bool, threshold: Threshold, now: Moment) {
        let mut length = self.recent.len();
        match threshold {
            Threshold::InARow(_) => {}
            Threshold::OfLast(_, calls) => length = length.max(calls as usize),
            Threshold::Within(_, span) => self.make_window(span),
        }
        if length > 0 {
            self.recent.push(if unhealthy { UNHEALTHY } else { HEALTHY });
            if self.recent.len() > length {
                self.recent.remove(0);
            }
        }
        for (&span, window) in &mut self.windows {
            window.add(unhealthy, Duration::from_millis(span), now);
        }
    }

    fn make_window(&mut self, span: Duration) {
        if !self.windows.contains_key(&key(span)) && self.windows.len() >= MAX_WINDOWS {
            self.windows.pop_first();
        }
        self.windows.entry(key(span)).or_default();
    }

    pub fn exceeds(&self, threshold: Threshold, in_a_row: u32, min_calls: u32, now: Moment) -> bool {
        let (share, calls, failures, needed) = match threshold {
            Threshold::InARow(limit) => return in_a_row >= limit,
            Threshold::OfLast(share, length) => {
                let last = self.recent.bytes().rev().take(length as usize);
                let calls = last.len() as u64;
                let failures = last.filter(|&mark| char::from(mark) == UNHEALTHY).count();
                (share, calls, failures as u64, min_calls.min(length))
            }
            Threshold::Within(share, span) => {
                let window = self.windows.get(&key(span));
                let (healthy, failures) = window.map_or((0, 0), |window| window.totals(span, now));
                (share, healthy + failures, failures, min_calls)
            }
        };
        failures > 0 && calls >= u64::from(needed) && failures as f64 >= share.of(calls)
    }

    pub fn moments(&mut self) -> impl Iterator<Item = &mut Moment> {
        self.windows.values_mut().flat_map(Window::moments)
    }
}

fn key(span: Duration) -> u64 {
    crate::policy::millis(span).max(1)
}
