//! This run's entry in the name's history, which is written only within transactions that the guards make anyway,
//! and its kept output.

use std::cell::Cell;
use std::time::Duration;

use tokio::time::Instant;

use super::{GuardedRun, RunEnd};
use crate::event::Event;
use crate::exit::Exit;
use crate::platform::WatchedProcess;
use crate::policy::guards::{ActiveRun, Claims, EndedRun, Moment, Record, RunId};
use crate::policy::millis;
use crate::store::BlobKind;
use crate::text::{brief, printable};

/// As long as Redis keeps the record of a name that has stopped running.
const OUTPUT_LIFETIME: Duration = Duration::from_secs(35 * 86_400);

pub struct OwnRun {
    pub id: RunId,
    host: String,
    has_slot: bool,
    /// When the guards let the run in.
    began: Cell<Option<Instant>>,
}

impl OwnRun {
    pub fn new(id: RunId, has_slot: bool) -> Self {
        Self { id, host: crate::platform::host_name(), has_slot, began: Cell::new(None) }
    }

    /// Starts the run's duration, unless it has started.
    pub fn start_clock(&self) {
        self.began.update(|began| began.or_else(|| Some(Instant::now())));
    }

    fn elapsed(&self) -> Duration {
        self.began.get().map_or(Duration::ZERO, |began| began.elapsed())
    }

    fn begin(&self, attempt: u64, record: &mut Record, claims: &mut dyn Claims, now: Moment) {
        record.end_dead_runs(claims);
        let Self { id: run_id, has_slot, .. } = *self;
        let (pid, host, since) = (std::process::id(), self.host.clone(), now.minus(self.elapsed()));
        record.runs.begin(ActiveRun { run_id, pid, host, since, attempt, has_slot }, claims);
    }

    /// Whether a run of this machine has died, while its watchdog still holds its claims.
    pub fn sees_killed_holder(&self, record: &Record, claims: &dyn Claims) -> bool {
        let is_gone = |pid: u32| pid.cast_signed() > 0 && WatchedProcess::new(pid).has_ended();
        let mut holders = record.runs.active.iter().filter(|run| run.has_slot && run.host == self.host);
        holders.any(|run| is_gone(run.pid) && claims.is_alive(run.run_id))
    }

    /// For a run that ends before its first attempt.
    pub fn withdraw(&self, record: &mut Record) {
        record.runs.withdraw(self.id);
    }

    pub fn end(&self, run_end: &RunEnd, exit: Exit, attempts: u64, record: &mut Record, now: Moment) {
        let listed = record.runs.active.iter().find(|run| run.run_id == self.id);
        let run = EndedRun {
            run_id: self.id,
            result: run_end.result().name().into(),
            exit_code: Some(exit.code()),
            started: listed.map_or_else(|| now.minus(self.elapsed()), |run| run.since),
            duration_ms: Some(millis(self.elapsed())),
            attempts,
            host: Some(self.host.clone()),
        };
        record.runs.end(run, now);
    }
}

impl GuardedRun<'_> {
    pub(super) fn list_as_running(&self, attempt: u64, record: &mut Record, claims: &mut dyn Claims, now: Moment) {
        if self.config.guards.breaker.is_some() || self.config.keeps_history {
            record.breaker.in_use = self.config.guards.breaker.is_some();
        }
        if self.config.keeps_history {
            self.own_run.begin(attempt, record, claims, now);
        }
    }

    /// This comes before the run is listed as ended, so that a listed run's output is always there.
    pub(super) async fn keep_output(&self) {
        let blobs = self.config.location.blobs(&self.config.name, BlobKind::Output, self.config.lease.length);
        let (id, output) = (self.own_run.id.to_string(), self.context.output_to_keep());
        if let Err(error) = self.with_final_grace(blobs.put(&id, output, OUTPUT_LIFETIME)).await {
            self.emit(Event::Warning(format!("the output is not kept: {error:#}")));
        }
    }
}

/// The run that has had a slot for longest, as in `pid 4121 on db1, for 12m 3s`.
pub fn oldest_holder(record: &Record, now: Moment) -> Option<String> {
    record.runs.active.iter().find(|run| run.has_slot).map(|run| {
        let age = Duration::from_secs(now.since(run.since).as_secs());
        format!("pid {} on {}, for {}", run.pid, printable(&run.host), brief(age))
    })
}
