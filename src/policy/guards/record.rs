//! All that is remembered under one name, and its stored form (docs/formats.md).

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::breaker::Circuit;
use super::history::History;
use super::last_run::LastRun;
use super::rate::RateLevel;
use super::schedule::PeriodClaim;
use super::window::Window;
use super::{Moment, Occupancy, Permit};
use crate::encoding::trim_line;
use crate::policy::rate_feedback::RateFeedback;

const VERSION: u64 = 1;

/// The stored state of one name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    v: u64,
    /// The time of the latest change, by which a clock that was set back is noticed.
    #[serde(default)]
    updated: Moment,
    #[serde(default)]
    pub breaker: Circuit,
    /// [`Moment::NEVER`] for a pause that only `reset` ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused_until: Option<Moment>,
    /// The end of a server's `Retry-After`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_until: Option<Moment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) rate: Option<RateLevel>,
    #[serde(default, skip_serializing_if = "Window::is_empty")]
    pub(super) budget: Window,
    /// Runs that were turned away.
    #[serde(default)]
    pub rejected: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_success: Option<Moment>,
    #[serde(flatten)]
    pub last_run: LastRun,
    /// The longest `--min-interval` seen, for which `last_success` must be kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) min_interval_s: Option<u64>,
    /// The last `--expect` seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) expect_s: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) period: Option<PeriodClaim>,
    #[serde(default, skip_serializing_if = "History::is_empty")]
    pub runs: History,
}

#[derive(Debug, PartialEq)]
pub enum Unreadable {
    /// The record is in this later format, and must not be changed.
    Newer(u64),
    Garbage(String),
}

impl Default for Record {
    fn default() -> Self {
        Self {
            v: VERSION,
            updated: Moment::default(),
            breaker: Circuit::default(),
            paused_until: None,
            held_until: None,
            rate: None,
            budget: Window::default(),
            rejected: 0,
            last_success: None,
            last_run: LastRun::default(),
            min_interval_s: None,
            expect_s: None,
            period: None,
            runs: History::default(),
        }
    }
}

impl Record {
    /// Callers read the time at slightly different moments, so only a larger step back means that the clock was set.
    pub const CLOCK_SLACK: Duration = Duration::from_secs(3);

    pub fn parse(bytes: &[u8]) -> Result<Self, Unreadable> {
        let bytes = trim_line(bytes);
        let problem = match serde_json::from_slice::<Self>(bytes) {
            Ok(record) if record.v == VERSION => return Ok(record),
            Ok(record) => format!("there is no format {}", record.v),
            Err(error) => error.to_string(),
        };
        let document: Value = serde_json::from_slice(bytes).unwrap_or_default();
        match document.get("v").and_then(Value::as_u64) {
            Some(version) if version > VERSION => Err(Unreadable::Newer(version)),
            _ => Err(Unreadable::Garbage(problem)),
        }
    }

    pub fn to_json(&self) -> serde_json::Result<Vec<u8>> {
        let mut json = serde_json::to_vec(self)?;
        json.push(b'\n');
        Ok(json)
    }

    /// The record after `change`, or `None` if there is nothing to write.
    pub fn changed_by(&self, now: Moment, change: impl FnOnce(&mut Self)) -> Option<Self> {
        let mut next = self.clone();
        next.follow_clock(now);
        change(&mut next);
        (next != *self).then(|| {
            next.updated = next.updated.max(now);
            next
        })
    }

    /// If the clock was set back, moves every moment back with it, so that no wait grows.
    pub fn follow_clock(&mut self, now: Moment) {
        let step = self.updated.since(now);
        if step <= Self::CLOCK_SLACK {
            return;
        }
        self.updated = now;
        let moments = (self.breaker.moments().chain(self.budget.moments()))
            .chain(self.rate.iter_mut().flat_map(RateLevel::moments))
            .chain(self.paused_until.iter_mut().filter(|until| **until != Moment::NEVER))
            .chain(&mut self.held_until)
            .chain(&mut self.last_success);
        moments.for_each(|moment| *moment = moment.minus(step));
    }

    /// The time until which the record must be kept, because it still blocks or skips runs.
    pub fn binding_until(&self) -> Moment {
        let interval = Duration::from_secs(self.min_interval_s.unwrap_or(0));
        let skips_until = self.last_success.map(|success| success.plus(interval));
        let due = self.due().map(|due| due.next.max(due.overdue_at));
        let ends = [self.paused_until, self.held_until, self.breaker.retry_at, skips_until, due];
        ends.into_iter().flatten().max().unwrap_or_default()
    }

    /// Counters may be lost to a power cut or an eviction. An operator's pause and a period's claim may not.
    pub fn must_last(&self, now: Moment) -> bool {
        self.paused_until > Some(now) || self.period.is_some()
    }

    pub fn pause(&mut self, span: Option<Duration>, now: Moment) {
        self.paused_until = Some(span.map_or(Moment::NEVER, |span| now.plus(span)));
    }

    /// Forgets everything. The results of calls that are still under way will be ignored.
    pub fn reset(&mut self) {
        let Self { mut breaker, mut runs, .. } = std::mem::take(self);
        breaker.close();
        runs.forget_past();
        *self = Self { breaker, runs, ..Self::default() };
    }

    /// Lists as killed the runs that died before they could record their end.
    pub fn end_dead_runs(&mut self, occupancy: &dyn Occupancy) {
        if self.runs.end_dead_runs(occupancy) {
            self.last_run.note_result(Some(super::history::KILLED));
        }
    }

    pub fn count_rejection(&mut self) {
        self.rejected = self.rejected.saturating_add(1);
    }

    /// Tells `--rate auto` how the server answered the attempt that had this permit.
    pub fn learn_rate(&mut self, permit: Permit, feedback: RateFeedback, now: Moment) {
        if let Some(learned) = self.rate.as_mut().and_then(|level| level.auto.as_mut()) {
            learned.learn(permit, feedback, now);
        }
    }

    /// The attempts a second that `--rate auto` allows, if the name has used it lately.
    pub fn auto_rate(&self, now: Moment) -> Option<f64> {
        self.rate.as_ref()?.auto.as_ref().filter(|learned| learned.is_current(now)).map(|learned| learned.pace())
    }

    /// Asks every caller to wait this long, as a server asked one of them.
    pub fn hold_off(&mut self, span: Duration, now: Moment) {
        self.held_until = self.held_until.max(Some(now.plus(span)));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::policy::Health;
    use crate::policy::guards::*;

    const FIXTURE: &str = include_str!("../../../tests/fixtures/state-v1.json");

    #[test]
    fn format_one_is_read_and_written_without_loss() {
        let written = Record::parse(FIXTURE.as_bytes()).unwrap().to_json().unwrap();
        let value = |json: &[u8]| serde_json::from_slice::<Value>(json).unwrap();
        // The fixture also has three fields that no release writes, which are ignored.
        let mut expected = value(FIXTURE.as_bytes());
        for (parent, field) in [("", "later"), ("/breaker", "later_in_breaker"), ("/rate", "later_in_rate")] {
            expected.pointer_mut(parent).unwrap().as_object_mut().unwrap().remove(field).unwrap();
        }
        assert_eq!(value(&written), expected);
    }

    #[test]
    fn the_runs_of_format_one_are_read_and_written_without_loss() {
        let fixture = include_bytes!("../../../tests/fixtures/state-v1-runs.json");
        let record = Record::parse(fixture).unwrap();
        assert_eq!((record.runs.active.len(), record.runs.ended.len()), (1, 3));
        let value = |json: &[u8]| serde_json::from_slice::<Value>(json).unwrap();
        assert_eq!(value(&record.to_json().unwrap())["runs"], value(fixture)["runs"]);
    }

    #[test]
    fn a_newer_format_is_told_from_garbage() {
        assert_eq!(Record::parse(br#"{"v": 2}"#), Err(Unreadable::Newer(2)));
        assert_eq!(Record::parse(br#"{"v": 7, "breaker": []}"#), Err(Unreadable::Newer(7)));
        assert_eq!(Record::parse(b"\xef\xbb\xbf{\"v\": 1}\r\n"), Ok(Record::default()));
        for garbage in ["", "{}", "[2]", r#"{"v": 0}"#, r#"{"v": 1, "rejected": -1}"#] {
            assert!(matches!(Record::parse(garbage.as_bytes()), Err(Unreadable::Garbage(_))), "{garbage}");
        }
    }

    #[test]
    fn waits_do_not_grow_when_the_clock_is_set_back() {
        let (hour, year) = (Duration::from_secs(3600), Duration::from_secs(365 * 86_400));
        let then = Moment::default().plus(year * 50);
        let record = Record::default().changed_by(then, |record| record.pause(Some(hour), then)).unwrap();
        assert_eq!(record.changed_by(then.plus(hour), |_| ()), None);
        let moved = record.changed_by(then.minus(year), |_| ()).unwrap();
        assert_eq!(moved.binding_until(), then.minus(year).plus(hour));
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn no_edit_of_a_record_causes_a_panic(
            start in 0..FIXTURE.len(),
            length in 0..4usize,
            insert in "[0-9]{0,20}|-|e300|é|null|[ -~]{0,3}",
            now in any::<u64>(),
        ) {
            let mut text = FIXTURE.to_owned();
            text.replace_range(start..(start + length).min(text.len()), &insert);
            let Ok(mut record) = Record::parse(text.as_bytes()) else { return Ok(()) };
            let guards = Guards {
                breaker: Some(Breaker::new(Threshold::OfLast(Percent(50.0), 3))),
                rate: Some(RateLimit::Fixed(Rate { permits: 1, per: Duration::MAX, burst: u32::MAX })),
                budget: Some(Budget { share: Percent(10.0), min: 1 }),
                ..Guards::default()
            };
            let now = Moment::from_micros(now >> 6);
            record.follow_clock(now);
            if let Ok(AllowedCall { token: Some(token), .. }) = guards.admit(&mut record, AdmissionRequest::new(CallKind::Retry), &|_| 0, now) {
                guards.record(&mut record, token, Health::Unhealthy, Duration::MAX, now);
            }
            prop_assert!(Record::parse(&record.to_json().unwrap()).is_ok());
        }
    }
}
