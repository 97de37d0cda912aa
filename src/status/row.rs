//! What `status` shows of one name. The fields are also its JSON.

use std::time::Duration;

use serde::Serialize;

use crate::policy::guards::{ActiveRun, EndedRun, Moment};
use crate::store::{Name, NameStatus};
use crate::text::{brief, printable};

pub const PAUSED: &str = "paused";
const UNREADABLE: &str = "unreadable";

/// What makes a name fail `status --check`.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Problem {
    Failed,
    Killed,
    Overdue,
    Unreadable,
}

impl Problem {
    /// The problems that a readable record can show.
    pub const OF_A_JOB: [Self; 3] = [Self::Failed, Self::Killed, Self::Overdue];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Killed => "killed",
            Self::Overdue => "overdue",
            Self::Unreadable => UNREADABLE,
        }
    }
}

/// One name's line in the output of `status`.
#[derive(Default, Serialize)]
pub struct StatusRow {
    pub name: String,
    pub problems: Vec<Problem>,
    pub breaker: &'static str,
    #[serde(skip)]
    pub has_breaker: bool,
    /// The counts are `None` for a name that cannot be read.
    pub failures: Option<u32>,
    /// When the cooldown or the pause ends.
    pub retry_at: Option<Moment>,
    pub running: Option<usize>,
    pub queued: Option<usize>,
    pub rejected: Option<u64>,
    pub last_success: Option<Moment>,
    /// When a server's `Retry-After` ends.
    pub held_until: Option<Moment>,
    /// The attempts a second that `--rate auto` allows.
    pub auto_rate: Option<f64>,
    pub last_run: Option<EndedRun>,
    /// Runs in a row that did not succeed.
    pub failed_runs: Option<u64>,
    pub last_rejected: Option<Moment>,
    pub last_skipped: Option<Moment>,
    /// The value of `--once-per`.
    pub period: Option<String>,
    pub next_due: Option<Moment>,
    /// When the grace for the next run ends.
    pub overdue_at: Option<Moment>,
    /// The runs that are under way, oldest first.
    pub holders: Vec<ActiveRun>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip)]
    pub now: Moment,
}

impl StatusRow {
    pub fn new(name: &Name, NameStatus { record, now, running, queued }: NameStatus) -> Self {
        let (breaker, until) = match record.paused_until.filter(|until| *until > now) {
            Some(until) => (PAUSED, Some(until)),
            None => (record.breaker.state_at(now).as_str(), record.breaker.retry_at),
        };
        // A failure stands until a run has succeeded, even while the next run is under way.
        let failure = match record.runs.ended.first() {
            Some(run) if run.was_killed() => Some(Problem::Killed),
            Some(run) => (!run.succeeded()).then_some(Problem::Failed),
            // The first release listed no runs.
            None => record.last_run.failed.then_some(Problem::Failed),
        };
        // Neither a pause nor a run under way is an excuse: a forgotten pause and a hung run are how jobs stop.
        let due = record.due();
        let overdue = due.is_some_and(|due| due.is_overdue(now)).then_some(Problem::Overdue);
        Self {
            name: name.as_str().to_owned(),
            problems: failure.into_iter().chain(overdue).collect(),
            period: record.period_text().map(String::from),
            next_due: due.map(|due| due.next),
            overdue_at: due.map(|due| due.overdue_at),
            breaker,
            has_breaker: record.breaker.exists(),
            failures: Some(record.breaker.failures),
            retry_at: until.filter(|until| *until > now && *until != Moment::NEVER),
            running: Some(running),
            queued: Some(queued),
            rejected: Some(record.rejected),
            last_success: record.last_success,
            held_until: record.held_until.filter(|until| *until > now),
            auto_rate: record.auto_rate(now).map(|rate| (rate * 1e4).round() / 1e4),
            last_run: record.runs.ended.into_iter().next(),
            failed_runs: Some(record.runs.failed),
            last_rejected: record.runs.last_rejected,
            last_skipped: record.runs.last_skipped,
            holders: record.runs.active,
            error: None,
            now,
        }
    }

    pub fn unreadable(name: &Name, error: String) -> Self {
        let (name, problems) = (name.as_str().to_owned(), vec![Problem::Unreadable]);
        Self { name, problems, breaker: UNREADABLE, error: Some(error), ..Self::default() }
    }

    pub fn is_paused(&self) -> bool {
        self.breaker == PAUSED
    }

    /// Whether the record tells of any run. A pause or a reset leaves one that does not.
    pub fn has_run(&self) -> bool {
        self.last_run.is_some() || self.last_success.is_some() || !self.holders.is_empty()
    }

    /// How long ago the moment was, in whole seconds.
    pub fn age(&self, moment: Moment) -> String {
        brief(Duration::from_secs(self.now.since(moment).as_secs()))
    }

    /// As in `in 3h 5m` or `2days 1h ago`.
    pub fn due_text(&self) -> Option<String> {
        let next = self.next_due?;
        Some(match next.left_at(self.now) {
            Some(left) => format!("in {}", brief(Duration::from_secs(left.as_secs()))),
            None => format!("{} ago", self.age(next)),
        })
    }

    /// As in `exhausted (exit 2) 5s ago`.
    pub fn last_run_text(&self) -> Option<String> {
        let run = self.last_run.as_ref()?;
        let exit = run.exit_code.filter(|_| !run.succeeded()).map(|code| format!(" (exit {code})"));
        Some(format!("{}{} {} ago", printable(&run.result), exit.unwrap_or_default(), self.age(run.started)))
    }

    /// As in `pid 4121 on db1 for 8s`.
    pub fn holder_text(&self) -> Option<String> {
        let run = self.holders.iter().find(|run| run.has_slot).or(self.holders.first())?;
        let others = (self.holders.len() > 1).then(|| format!(" and {} more", self.holders.len() - 1));
        Some(format!(
            "pid {} on {} for {}{}",
            run.pid,
            printable(&run.host),
            self.age(run.since),
            others.unwrap_or_default()
        ))
    }
}
