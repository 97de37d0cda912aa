//! A name's runs that are under way, and its last few runs that have ended.
//!
//! Every transaction rewrites the record, so both lists are short. A run that is skipped or rejected is in neither,
//! so any number of such runs leaves the last real run in view.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Claims, Moment, Occupancy};

pub const MAX_ENDED_RUNS: usize = 20;
/// A run that finds this many under way is listed only once it has ended.
const MAX_ACTIVE_RUNS: usize = 32;
const SUCCESS: &str = "success";
pub(super) const KILLED: &str = "killed";

/// The run id of the log and of `DOBARA_RUN_ID`: 16 hex digits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RunId(pub u64);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActiveRun {
    pub run_id: RunId,
    pub pid: u32,
    pub host: String,
    /// When the guards let the run in.
    pub since: Moment,
    /// The attempt that the run has reached.
    pub attempt: u64,
    pub has_slot: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EndedRun {
    pub run_id: RunId,
    /// The log's word for the result, or `killed`.
    pub result: String,
    /// `None`, like the duration, for a run that was killed.
    pub exit_code: Option<u32>,
    pub started: Moment,
    pub duration_ms: Option<u64>,
    pub attempts: u64,
    /// `None` for a run that an earlier release recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// Oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub active: Vec<ActiveRun>,
    /// Newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ended: Vec<EndedRun>,
    /// Runs in a row that did not succeed.
    pub failed: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_failed: Option<Moment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_rejected: Option<Moment>,
    /// When `--min-interval` last skipped a run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_skipped: Option<Moment>,
}

impl EndedRun {
    pub fn succeeded(&self) -> bool {
        self.result == SUCCESS
    }

    pub fn was_killed(&self) -> bool {
        self.result == KILLED
    }
}

impl History {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Lists a run as under way, or updates the attempt of a listed run.
    pub fn begin(&mut self, run: ActiveRun, claims: &mut dyn Claims) {
        if let Some(listed) = self.active.iter_mut().find(|listed| listed.run_id == run.run_id) {
            listed.attempt = run.attempt;
            claims.mark_alive(run.run_id);
        } else if self.active.len() < MAX_ACTIVE_RUNS {
            self.withdraw(run.run_id);
            claims.mark_alive(run.run_id);
            self.active.push(run);
        }
    }

    /// Takes a run off both lists. A run that went silent may be among the ended, taken for killed.
    pub fn withdraw(&mut self, id: RunId) {
        self.active.retain(|run| run.run_id != id);
        if let Some(place) = self.ended.iter().position(|run| run.run_id == id && run.was_killed()) {
            self.failed = self.failed.saturating_sub(self.is_in_failing_streak(place).into());
            self.ended.remove(place);
        }
    }

    pub fn end(&mut self, run: EndedRun, now: Moment) {
        self.withdraw(run.run_id);
        self.insert(0, run, now);
    }

    /// Ends, as killed, every run that is listed as under way and whose process is gone.
    /// Returns whether one of them is now the last run.
    pub(super) fn end_dead_runs(&mut self, occupancy: &dyn Occupancy) -> bool {
        let mut is_last = false;
        let dead: Vec<_> = self.active.extract_if(.., |run| !occupancy.is_alive(run.run_id)).collect();
        for ActiveRun { run_id, since: started, attempt: attempts, host, .. } in dead {
            // A death can be noticed late, and must not then hide the runs that came after it.
            let place = self.ended.iter().take_while(|later| later.started > started).count();
            let (result, host) = (KILLED.into(), Some(host));
            let run = EndedRun { run_id, result, exit_code: None, started, duration_ms: None, attempts, host };
            self.insert(place, run, started);
            is_last |= place == 0;
        }
        is_last
    }

    fn insert(&mut self, place: usize, run: EndedRun, at: Moment) {
        if run.succeeded() {
            (self.failed, self.last_failed) = (0, None);
        } else if self.is_in_failing_streak(place) {
            (self.failed, self.last_failed) = (self.failed.saturating_add(1), self.last_failed.max(Some(at)));
        }
        self.ended.insert(place, run);
        self.ended.truncate(MAX_ENDED_RUNS);
    }

    fn is_in_failing_streak(&self, place: usize) -> bool {
        !self.ended.iter().take(place).any(EndedRun::succeeded)
    }

    /// Forgets all but the runs that are under way.
    pub(super) fn forget_past(&mut self) {
        *self = Self { active: std::mem::take(&mut self.active), ..Self::default() };
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl FromStr for RunId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u64::from_str_radix(text, 16).map(Self)
    }
}

impl Serialize for RunId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for RunId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::policy::guards::{Claim, Record};

    #[derive(Default)]
    struct Alive(Vec<RunId>);

    impl Occupancy for Alive {
        fn count(&self, _: Claim) -> usize {
            0
        }

        fn is_alive(&self, run: RunId) -> bool {
            self.0.contains(&run)
        }
    }

    impl Claims for Alive {
        fn acquire(&mut self, _: Claim) {}
        fn release(&mut self, _: Claim) {}
        fn release_all(&mut self) {}

        fn mark_alive(&mut self, run: RunId) {
            self.0.push(run);
        }
    }

    fn active(id: u64) -> ActiveRun {
        let (host, since) = ("build-17.example.com".into(), Moment::from_micros(id));
        ActiveRun { run_id: RunId(id), pid: 4_000_000, host, since, attempt: 1, has_slot: true }
    }

    fn ended(id: u64, result: &str) -> EndedRun {
        let (result, started) = (result.into(), Moment::from_micros(id));
        let host = Some(active(id).host);
        EndedRun { run_id: RunId(id), result, exit_code: Some(1), started, duration_ms: Some(9), attempts: 1, host }
    }

    #[test]
    fn the_hosts_of_format_one_are_read_and_written_without_loss() {
        let fixture = include_bytes!("../../../tests/fixtures/state-v1-hosts.json");
        let record = Record::parse(fixture).unwrap();
        assert_eq!(record.runs.ended.iter().map(|run| run.host.as_deref()).collect::<Vec<_>>(), [Some("db2"), None]);
        let value = |json: &[u8]| serde_json::from_slice::<serde_json::Value>(json).unwrap();
        let written = value(&record.to_json().unwrap());
        assert!(["runs", "breaker"].iter().all(|field| written[field] == value(fixture)[field]), "{written}");
    }

    #[test]
    fn a_death_that_is_noticed_late_hides_no_later_run_and_can_be_corrected() {
        let mut history = History::default();
        history.begin(active(1), &mut Alive::default());
        history.end(ended(2, SUCCESS), Moment::from_micros(3));
        history.end_dead_runs(&Alive::default());
        assert!(history.ended[0].succeeded() && history.ended[1].was_killed() && history.failed == 0);
        history.end(ended(1, "exhausted"), Moment::from_micros(4));
        assert_eq!((history.ended, history.failed), (vec![ended(1, "exhausted"), ended(2, SUCCESS)], 1));
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn the_record_stays_small_and_counts_the_failures_in_a_row(fates in prop::collection::vec(0..4u8, 0..500)) {
            let (mut record, mut alive, mut failed) = (Record::default(), Alive::default(), 0);
            for (id, fate) in (0..).zip(fates) {
                record.runs.begin(active(id), &mut alive);
                if fate > 0 {
                    record.runs.end(ended(id, if fate == 1 { SUCCESS } else { "timeout" }), Moment::from_micros(id));
                    failed = if fate == 1 { 0 } else { failed + 1 };
                }
                record.runs.end_dead_runs(&alive);
            }
            prop_assert_eq!(record.runs.failed, failed);
            let json = record.to_json().unwrap();
            prop_assert!(json.len() < 8192);
            prop_assert_eq!(Record::parse(&json), Ok(record));
        }
    }
}
