//! The bulkhead: so many runs at once, and a line for the rest.

use super::{Crowd, Rejection, Seat};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bulkhead {
    pub slots: u32,
    /// The most waiters; `None` is no bound.
    pub queue: Option<u32>,
    pub trip_on_full: bool,
}

impl Bulkhead {
    /// Whether a slot is left once everyone ahead in the line has one.
    pub fn check_room(&self, crowd: &dyn Crowd) -> Result<(), Rejection> {
        if self.has_room(crowd) { Ok(()) } else { Err(Rejection::Full { slots: self.slots }) }
    }

    fn has_room(&self, crowd: &dyn Crowd) -> bool {
        let slots = self.slots as usize;
        if crowd.at_least(Seat::Slot, slots) {
            return false;
        }
        match crowd.count(Seat::SlotLine) {
            0 => true,
            ahead => ahead < slots && !crowd.at_least(Seat::Slot, slots - ahead),
        }
    }

    /// Whether a caller that found no room may join the line.
    pub(super) fn check_line(&self, crowd: &dyn Crowd) -> Result<(), Rejection> {
        match self.queue {
            Some(places) if crowd.at_least(Seat::SlotLine, places as usize) => {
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
            let crowd = |seat| if seat == Seat::Slot { running } else { waiting };
            assert_eq!(bulkhead.has_room(&crowd), running + waiting < 3);
        }
    }
}
