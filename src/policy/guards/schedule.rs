//! `--once-per` and `--expect`: which periods have had their run, and when the next run is overdue.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::period::{Calendar, Period};
use super::{Moment, Occupancy, Record, RunId};

/// Enough to outlast a clock that jumps away and back a few times.
const MAX_STRETCHES: usize = 4;
const MIN_GRACE: Duration = Duration::from_secs(60);
const MAX_GRACE: Duration = Duration::from_secs(2 * 3600);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schedule {
    pub once_per: Option<Calendar>,
    pub until_success: bool,
    /// The run passes `--once-per` and `--min-interval`, and claims nothing.
    pub force: bool,
    pub expect: Option<Duration>,
}

/// The period that was claimed last. Its moments belong to the calendar, so they stay put when the clock is set back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PeriodClaim {
    once_per: String,
    zone: String,
    #[serde(flatten)]
    period: Period,
    run_id: RunId,
    state: ClaimState,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    until_success: bool,
    overdue_at: Moment,
    /// Stretches of consecutive periods that were claimed, newest first.
    used: Vec<Period>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum ClaimState {
    /// The run is under way, has failed or was killed.
    Started,
    Succeeded,
    /// The run ended before its first attempt, so another may take the period.
    Unused,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Due {
    pub next: Moment,
    pub overdue_at: Moment,
}

impl Due {
    pub fn is_overdue(&self, now: Moment) -> bool {
        now >= self.overdue_at
    }
}

impl Schedule {
    fn calendar(&self) -> Option<&Calendar> {
        self.once_per.as_ref().filter(|_| !self.force)
    }

    /// If the run's period has had its run, the end of that period.
    pub(super) fn skips(&self, record: &Record, run: RunId, occupancy: &dyn Occupancy, now: Moment) -> Option<Moment> {
        let (calendar, claim) = self.calendar().zip(record.period.as_ref())?;
        let period = calendar.period_of_run(now);
        let is_idle = || !record.runs.active.iter().any(|other| occupancy.is_alive(other.run_id));
        let may_take_over = period == claim.period
            && match claim.state {
                ClaimState::Unused => true,
                ClaimState::Started => claim.run_id == run || (self.until_success && is_idle()),
                ClaimState::Succeeded => false,
            };
        let overlaps = |used: &Period| period.start < used.end && used.start < period.end;
        // A clock that is set back across the start of a first run's period must not bring a second run.
        let is_used = claim.used.iter().any(overlaps) || period.end == claim.period.start;
        (is_used && !may_take_over).then_some(period.end)
    }

    pub(super) fn note_expectation(&self, record: &mut Record) {
        record.expect_s = self.expect.map(|span| span.as_secs().max(1)).or(record.expect_s);
    }

    /// For a run that the guards let in.
    pub(super) fn claim(&self, record: &mut Record, run_id: RunId, now: Moment) {
        let Some(calendar) = self.calendar() else { return };
        let period = calendar.period_of_run(now);
        let mut used = record.period.take().map(|claim| claim.used).unwrap_or_default();
        match used.first() {
            Some(newest) if newest.end == period.end => {}
            // Two periods in a row show that the clock is steady.
            Some(newest) if newest.end == period.start => used = vec![Period { start: newest.start, ..period }],
            _ => used.insert(0, period),
        }
        used.truncate(MAX_STRETCHES);
        // Cron may start the job long after its period begins, so the next run is expected just as late.
        let next = calendar.after(period);
        let expected = next.start.plus(now.since(period.start)).min(next.end);
        record.period = Some(PeriodClaim {
            once_per: calendar.text.clone(),
            zone: calendar.zone_name(now),
            period,
            run_id,
            state: ClaimState::Started,
            until_success: self.until_success,
            overdue_at: expected.plus((next.length() / 10).clamp(MIN_GRACE, MAX_GRACE)),
            used,
        });
    }

    /// A warning, if the last claim was made by another calendar. Two spellings of one calendar agree.
    pub fn disagreement(&self, record: &Record) -> Option<String> {
        let (calendar, claim) = self.calendar().zip(record.period.as_ref())?;
        (calendar.period_at(claim.period.start) != claim.period).then(|| {
            format!(
                "this run has --once-per '{}' in the time zone {}, but the last run had '{}' in {}; \
                 give every host the same period and TZ",
                calendar.text,
                calendar.zone_name(claim.period.start),
                claim.once_per,
                claim.zone
            )
        })
    }
}

impl Record {
    /// Notes that a run has succeeded. Only the run that claimed the period settles it.
    pub fn settle_period(&mut self, run: RunId) {
        if let Some(claim) = self.period.as_mut().filter(|claim| claim.run_id == run) {
            claim.state = ClaimState::Succeeded;
        }
    }

    /// Gives back the period of a run that has ended without an attempt.
    pub fn give_back_period(&mut self, run: RunId, now: Moment) {
        if let Some(claim) = self.period.as_mut().filter(|claim| claim.run_id == run) {
            (claim.state, claim.overdue_at) = (ClaimState::Unused, now);
        }
    }

    /// `None` for a name with neither a period nor `--expect`. With both, `--expect` says when it is overdue.
    pub fn due(&self) -> Option<Due> {
        let is_open = |claim: &PeriodClaim| match claim.state {
            ClaimState::Unused => true,
            ClaimState::Started => claim.until_success && self.runs.active.is_empty(),
            ClaimState::Succeeded => false,
        };
        let by_period = self.period.as_ref().map(|claim| Due {
            next: if is_open(claim) { claim.period.start } else { claim.period.end },
            overdue_at: claim.overdue_at,
        });
        let starts = self.runs.active.iter().map(|run| run.since).chain(self.runs.ended.iter().map(|run| run.started));
        match self.expect_s.and_then(|seconds| Some(starts.max()?.plus(Duration::from_secs(seconds)))) {
            Some(overdue_at) => Some(Due { next: by_period.map_or(overdue_at, |due| due.next), overdue_at }),
            None => by_period,
        }
    }

    pub fn period_text(&self) -> Option<&str> {
        self.period.as_ref().map(|claim| claim.once_per.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::super::period::tests::{at, calendar};
    use super::*;

    fn nightly() -> Schedule {
        Schedule { once_per: Some(calendar("0 3 * * *", "UTC0")), ..Schedule::default() }
    }

    /// Which of these starts run.
    fn runs(starts: &[&str]) -> Vec<bool> {
        let (schedule, mut record) = (nightly(), Record::default());
        let start = |(time, id): (&&str, u64)| {
            let now = at(&format!("{time}:00"));
            let runs = schedule.skips(&record, RunId(id), &|_| 0, now).is_none();
            runs.then(|| schedule.claim(&mut record, RunId(id), now)).is_some()
        };
        starts.iter().zip(1..).map(start).collect()
    }

    #[test]
    fn a_clock_that_is_set_back_repeats_no_run_and_loses_none() {
        let across_the_start = ["2026-05-05 03:00", "2026-05-05 01:00", "2026-05-05 03:00", "2026-05-06 03:00"];
        assert_eq!(runs(&across_the_start), [true, false, false, true]);
        let by_days = ["2026-05-05 03:00", "2026-05-06 03:00", "2026-05-07 03:00", "2026-05-05 03:00"];
        assert_eq!(runs(&by_days), [true, true, true, false]);
        let from_the_future = ["2026-05-05 03:00", "2099-01-01 03:00", "2026-05-05 04:00", "2026-05-06 03:00"];
        assert_eq!(runs(&from_the_future), [true, true, false, true]);
    }

    #[test]
    fn the_next_run_is_expected_as_late_in_its_period_as_the_last() {
        let due = |now| {
            let mut record = Record::default();
            nightly().claim(&mut record, RunId(1), at(now));
            record.due().unwrap()
        };
        let next = at("2026-05-06 03:00:00");
        assert_eq!(due("2026-05-05 02:59:30"), Due { next, overdue_at: at("2026-05-06 05:00:00") });
        assert_eq!(due("2026-05-05 09:00:00"), Due { next, overdue_at: at("2026-05-06 11:00:00") });
    }

    #[test]
    fn a_stored_period_is_read_and_written_without_loss() {
        let fixture = include_bytes!("../../../tests/fixtures/state-v1-period.json");
        let record = Record::parse(fixture).unwrap();
        assert_eq!(
            nightly().skips(&record, RunId(1), &|_| 0, at("2026-05-06 12:00:00")),
            Some(at("2026-05-07 03:00:00"))
        );
        let value = |json: &[u8]| serde_json::from_slice::<serde_json::Value>(json).unwrap();
        for field in ["period", "expect_s"] {
            assert_eq!(value(&record.to_json().unwrap())[field], value(fixture)[field]);
        }
    }
}
