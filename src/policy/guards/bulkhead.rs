//! The bulkhead: a limit on how many runs go at once, and a queue for the rest.

use super::{Claim, Occupancy, Rejection};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bulkhead {
    pub slots: u32,
    /// The most waiters; `None` is no bound.
    pub queue: Option<u32>,
    pub trip_on_full: bool,
}

impl Bulkhead {
    /// Whether a slot is left once everyone ahead in the queue has one.
    pub fn check_room(&self, occupancy: &dyn Occupancy) -> Result<(), Rejection> {
        if self.has_room(occupancy) { Ok(()) } else { Err(Rejection::Full { slots: self.slots }) }
    }

    fn has_room(&self, occupancy: &dyn Occupancy) -> bool {
        let slots = self.slots as usize;
        if occupancy.at_least(Claim::Slot, slots) {
            return false;
        }
        match occupancy.count(Claim::SlotQueue) {
            0 => true,
            ahead => ahead < slots && !occupancy.at_least(Claim::Slot, slots - ahead),
        }
    }

    /// Whether a caller that found no room may join the queue.
    pub(super) fn check_queue(&self, occupancy: &dyn Occupancy) -> Result<(), Rejection> {
        match self.queue {
            Some(places) if occupancy.at_least(Claim::SlotQueue, places as usize) => {
                Err(Rejection::QueueFull { slots: self.slots, places })
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newcomer_never_takes_a_waiters_slot() {
        let bulkhead = Bulkhead { slots: 3, queue: None, trip_on_full: false };
        for (running, waiting) in (0..5).flat_map(|running| (0..5).map(move |waiting| (running, waiting))) {
            let occupancy = |claim| if claim == Claim::Slot { running } else { waiting };
            assert_eq!(bulkhead.has_room(&occupancy), running + waiting < 3);
        }
    }
}
