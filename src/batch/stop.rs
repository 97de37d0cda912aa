//! Keeps a batch from starting more items, under `--limit` or after failures in a row, and says how to go on.

use std::time::Duration;

use anyhow::Result;

use super::item::{FinishedItem, ListItem};
use super::plan::BatchPlan;
use super::queue::Queue;
use crate::event::RunResult;
use crate::policy::halt::{Ending, Streak};

/// A batch that has stopped does not wait longer for a program to show whether its list goes on.
const PIPE_PATIENCE: Duration = Duration::from_secs(1);

pub struct Stop<'p> {
    plan: &'p BatchPlan,
    streak: Streak,
    /// How many items count toward `--limit`.
    taken: u64,
    last_line: u64,
    /// How many items had been skipped as done when the last one was taken.
    skipped: u64,
    /// The batch has stopped, and its list did not end there.
    pub has_left_items: bool,
}

/// What is known of an item when it starts.
#[derive(Clone, Copy)]
pub struct Start {
    /// An earlier invocation left the item in doubt, and no flag can settle that.
    pub is_held: bool,
    pub is_in_doubt: bool,
    follows_done: bool,
}

impl<'p> Stop<'p> {
    pub fn new(plan: &'p BatchPlan) -> Self {
        let streak = Streak::new(plan.options.stops.halt_after);
        Self { plan, streak, taken: 0, last_line: 0, skipped: 0, has_left_items: false }
    }

    pub fn is_due(&self) -> bool {
        self.streak.halts() || self.plan.options.stops.limit.is_some_and(|limit| self.taken >= limit.into())
    }

    /// Whether failures, and not `--limit`, have left items undone.
    pub fn has_halted(&self) -> bool {
        self.has_left_items && self.streak.halts()
    }

    /// `skipped` is how many items have been skipped as done so far.
    pub fn start(&mut self, item: &ListItem, skipped: u64) -> Start {
        let request = self.plan.sample.request().map(|sample| &sample.request);
        let is_in_doubt = item.check_doubt(request.is_none_or(|request| request.is_idempotent()));
        let may_send = request.is_some_and(|own| own.retry_unsafe);
        let start = Start { is_held: is_in_doubt && !may_send, is_in_doubt, follows_done: skipped > self.skipped };
        // Items that are held would use up the limit of every later invocation.
        self.taken += u64::from(!start.is_held);
        (self.last_line, self.skipped) = (item.line, skipped);
        start
    }

    pub fn end(&mut self, start: Start, FinishedItem { item, end, .. }: &FinishedItem) {
        let ending = match end.attempts {
            0 if start.is_in_doubt || end.is_done() => Ending::NotTried,
            _ if end.is_done() => Ending::Succeeded,
            _ if item.unsettled_sends.get() > start.is_in_doubt.into() => Ending::InDoubt,
            _ => {
                let has_credentials = self.plan.sample.request().is_some_and(|own| own.request.has_credentials());
                Ending::of_failure(end.failure, end.result == RunResult::Permanent, has_credentials)
            }
        };
        self.streak.add(ending, start.follows_done);
    }

    /// Why items are left, and what to type to go on.
    pub fn advice(&self) -> Vec<String> {
        let guards = self.plan.whole.guards.shared.as_ref().map(|shared| &shared.guards);
        let may_be_skipped = guards.is_some_and(|guards| {
            !guards.schedule.force
                && (guards.schedule.once_per.is_some() || (guards.min_interval.is_some() && !self.streak.halts()))
        });
        let with_force = if may_be_skipped { " with --force" } else { "" };
        let go_on = match self.plan.options.journal {
            Some(_) => format!("run the same command again{with_force} to resume{}", super::keeping_output()),
            None => format!(
                "go on{with_force} with the items after line {} of the list, and add --journal FILE to be able to resume",
                self.last_line
            ),
        };
        match self.plan.options.stops.limit {
            _ if !self.has_left_items => Vec::new(),
            Some(limit) if !self.streak.halts() => vec![format!("--limit {limit} has left the other items; {go_on}")],
            _ => {
                let first = if self.streak.has_refusals() { "renew the credentials" } else { "remove the cause" };
                vec![
                    format!("halted, because {}; --halt-after 0 would go on regardless", self.streak.describe()),
                    format!("{first}, then {go_on}"),
                ]
            }
        }
    }
}

/// Whether a batch that has stopped leaves any item undone. A pipe that stays open may have more.
pub async fn has_more(queue: &mut Queue<'_>, plan: &BatchPlan) -> Result<bool> {
    let next = async { Ok(queue.next().await?.is_some()) };
    if plan.options.list.can_be_read_twice() {
        return next.await;
    }
    tokio::time::timeout(PIPE_PATIENCE, next).await.unwrap_or(Ok(true))
}
