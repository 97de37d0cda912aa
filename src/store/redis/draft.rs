//! Runs a transaction against a snapshot, and records what it assumed so that the server can check that.

use std::cell::Cell;
use std::time::Duration;

use anyhow::Result;

use super::protocol::{ByClaim, Commit, RedisClient, Snapshot};
use crate::policy::guards::{Claim, Claims, Moment, Occupancy, Record, RunId};
use crate::store::Change;

/// An idle record is kept long enough for a monthly job to find its last run.
const IDLE_RECORD_TTL: Duration = Duration::from_secs(35 * 86_400);
const NO_BOUND: usize = u32::MAX as usize;

struct DraftClaims<'a> {
    snapshot: &'a Snapshot,
    before: ByClaim<usize>,
    kept: ByClaim<usize>,
    held: ByClaim<usize>,
    bounds: Cell<ByClaim<(usize, usize)>>,
    run: Option<RunId>,
}

impl DraftClaims<'_> {
    fn own(&self, claim: Claim) -> usize {
        if claim.is_queue() { 0 } else { self.before[claim] }
    }

    fn assume(&self, claim: Claim, least: usize, most: usize) {
        let mut bounds = self.bounds.get();
        bounds[claim] = (bounds[claim].0.max(least), bounds[claim].1.min(most));
        self.bounds.set(bounds);
    }
}

impl Occupancy for DraftClaims<'_> {
    fn count(&self, claim: Claim) -> usize {
        let others = self.snapshot.others[claim];
        self.assume(claim, others, others);
        others.saturating_add(self.own(claim))
    }

    /// Assumes only the answer and not the exact count, so that fewer commits are refused.
    fn at_least(&self, claim: Claim, count: usize) -> bool {
        let needed = count.saturating_sub(self.own(claim));
        let reached = self.snapshot.others[claim] >= needed;
        if reached {
            self.assume(claim, needed, NO_BOUND);
        } else {
            self.assume(claim, 0, needed - 1);
        }
        reached
    }

    /// Assumes nothing: a mark is made together with a change of the record, and a death can be noticed later.
    fn is_alive(&self, run: RunId) -> bool {
        self.run == Some(run) || self.snapshot.alive.iter().any(|alive| alive.parse() == Ok(run))
    }
}

impl Claims for DraftClaims<'_> {
    fn acquire(&mut self, claim: Claim) {
        if !claim.is_queue() {
            self.held[claim] += 1;
            return;
        }
        self.held[claim] = 1;
        if !self.snapshot.holds[claim] {
            // The place in the queue has expired, or the server has lost it.
            self.kept[claim] = 0;
        }
    }

    fn release(&mut self, claim: Claim) {
        self.held[claim] = self.held[claim].saturating_sub(1);
        self.kept[claim] = self.kept[claim].min(self.held[claim]);
    }

    fn release_all(&mut self) {
        (self.kept, self.held, self.run) = Default::default();
    }

    fn mark_alive(&mut self, run: RunId) {
        self.run = Some(run);
    }
}

/// `stored` is the snapshot's record, or `None` if that is garbage and must be replaced.
pub fn draft(
    snapshot: &Snapshot,
    stored: Option<&Record>,
    held: ByClaim<usize>,
    client: &RedisClient,
    next_revision: String,
    change: Change<'_>,
) -> Result<Commit> {
    let (now, fresh) = (snapshot.now(), Record::default());
    let bounds = Cell::new(ByClaim([(0, NO_BOUND); 4]));
    let mut claims = DraftClaims { snapshot, before: held, kept: held, held, bounds, run: client.run };
    let changed = stored.unwrap_or(&fresh).changed_by(now, |record| change(record, &mut claims, now));
    let to_write = changed.or(stored.is_none().then_some(fresh));
    let binding = to_write.as_ref().map(Record::binding_until).unwrap_or_default();
    Ok(Commit {
        revision: snapshot.revision.clone(),
        now_ms: now.micros() / 1000,
        slack_ms: Record::CLOCK_SLACK.as_millis(),
        bounds: claims.bounds.get(),
        writes: to_write.is_some()
            || claims.kept != claims.held
            || claims.held != client.claimed
            || claims.run != client.run,
        next_revision,
        json: to_write.as_ref().map(Record::to_json).transpose()?.unwrap_or_default(),
        must_last: to_write.is_some_and(|record| record.must_last(now)),
        corrupt: stored.is_none(),
        keep_s: if binding == Moment::NEVER { 0 } else { (binding.since(now) + IDLE_RECORD_TTL).as_secs() },
        kept: claims.kept,
        held: claims.held,
        run: claims.run,
    })
}
