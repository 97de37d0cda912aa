//! What a live process can hold under a name. Unlike the record, a claim ends when its holder does.

use super::RunId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    /// One of the bulkhead's slots.
    Slot,
    /// The right to make a call while the breaker is half-open.
    Probe,
    /// A place in the queue for a slot.
    SlotQueue,
    /// A place in the queue of attempts that wait for a rate permit, a `Retry-After`, a pause or the breaker.
    CallQueue,
}

impl Claim {
    /// Stores number the kinds in this order, so it must not change.
    pub const ALL: [Self; 4] = [Self::Slot, Self::Probe, Self::SlotQueue, Self::CallQueue];

    pub fn is_queue(self) -> bool {
        matches!(self, Self::SlotQueue | Self::CallQueue)
    }
}

/// How many claims are held. Counting can be slow, so guards ask only what their answer depends on.
pub trait Occupancy {
    /// How many claims of this kind are held. In a queue, only the claims ahead of the caller count.
    fn count(&self, claim: Claim) -> usize;

    fn at_least(&self, claim: Claim, count: usize) -> bool {
        self.count(claim) >= count
    }

    /// Whether the process that called [`Claims::mark_alive`] for this run still holds that mark.
    fn is_alive(&self, _run: RunId) -> bool {
        true
    }
}

impl<F: Fn(Claim) -> usize> Occupancy for F {
    fn count(&self, claim: Claim) -> usize {
        self(claim)
    }
}

/// The caller's claims during a transaction. A store applies the changes when the transaction ends.
pub trait Claims: Occupancy {
    /// Adds one claim of this kind. A caller that is in the queue already keeps its place.
    fn acquire(&mut self, claim: Claim);

    /// Releases one claim of this kind, if the caller has any.
    fn release(&mut self, claim: Claim);

    fn release_all(&mut self);

    /// Shows others that the caller's run is alive, until `release_all` or its death. A simulation has no deaths.
    fn mark_alive(&mut self, _run: RunId) {}
}
