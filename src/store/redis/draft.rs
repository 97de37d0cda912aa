//! Running a transaction against a snapshot, and noting what it assumed.

use std::cell::Cell;
use std::time::Duration;

use anyhow::Result;

use super::protocol::{BySeat, Commit, Snapshot};
use crate::policy::guards::{Crowd, Moment, Record, Seat};
use crate::store::{Change, Seats};

/// An idle record is kept long enough for a monthly job to find its last run.
const IDLE_LIFE: Duration = Duration::from_secs(35 * 86_400);
const NO_BOUND: usize = u32::MAX as usize;

struct DraftSeats<'a> {
    snapshot: &'a Snapshot,
    before: BySeat<usize>,
    kept: BySeat<usize>,
    held: BySeat<usize>,
    bounds: Cell<BySeat<(usize, usize)>>,
}

impl DraftSeats<'_> {
    fn own(&self, seat: Seat) -> usize {
        if seat.is_line() { 0 } else { self.before[seat] }
    }

    fn assume(&self, seat: Seat, least: usize, most: usize) {
        let mut bounds = self.bounds.get();
        bounds[seat] = (bounds[seat].0.max(least), bounds[seat].1.min(most));
        self.bounds.set(bounds);
    }
}

impl Crowd for DraftSeats<'_> {
    fn count(&self, seat: Seat) -> usize {
        let rivals = self.snapshot.rivals[seat];
        self.assume(seat, rivals, rivals);
        rivals.saturating_add(self.own(seat))
    }

    /// Assumes only the answer, so that others may come and go without spoiling the commit.
    fn at_least(&self, seat: Seat, count: usize) -> bool {
        let needed = count.saturating_sub(self.own(seat));
        let reached = self.snapshot.rivals[seat] >= needed;
        if reached {
            self.assume(seat, needed, NO_BOUND);
        } else {
            self.assume(seat, 0, needed - 1);
        }
        reached
    }
}

impl Seats for DraftSeats<'_> {
    fn take(&mut self, seat: Seat) {
        if !seat.is_line() {
            self.held[seat] += 1;
            return;
        }
        self.held[seat] = 1;
        if !self.snapshot.seated[seat] {
            // The place has lapsed, or the server has lost it.
            self.kept[seat] = 0;
        }
    }

    fn give(&mut self, seat: Seat) {
        self.held[seat] = self.held[seat].saturating_sub(1);
        self.kept[seat] = self.kept[seat].min(self.held[seat]);
    }

    fn give_all(&mut self) {
        (self.kept, self.held) = Default::default();
    }
}

/// `stored` is the snapshot's record, or `None` if that is garbage and must be replaced.
pub fn draft(
    snapshot: &Snapshot,
    stored: Option<&Record>,
    held: BySeat<usize>,
    claimed: BySeat<usize>,
    next_revision: String,
    change: Change<'_>,
) -> Result<Commit> {
    let (now, fresh) = (snapshot.now(), Record::default());
    let bounds = Cell::new(BySeat([(0, NO_BOUND); 4]));
    let mut seats = DraftSeats { snapshot, before: held, kept: held, held, bounds };
    let changed = stored.unwrap_or(&fresh).changed_by(now, |record| change(record, &mut seats, now));
    let to_write = changed.or(stored.is_none().then_some(fresh));
    let binding = to_write.as_ref().map(Record::binding_until).unwrap_or_default();
    Ok(Commit {
        revision: snapshot.revision.clone(),
        now_ms: now.micros() / 1000,
        slack_ms: Record::CLOCK_SLACK.as_millis(),
        bounds: seats.bounds.get(),
        writes: to_write.is_some() || seats.kept != seats.held || seats.held != claimed,
        next_revision,
        json: to_write.as_ref().map(Record::to_json).transpose()?.unwrap_or_default(),
        corrupt: stored.is_none(),
        keep_s: if binding == Moment::NEVER { 0 } else { (binding.since(now) + IDLE_LIFE).as_secs() },
        kept: seats.kept,
        held: seats.held,
    })
}
