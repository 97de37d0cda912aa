//! What a live process can hold under a name. Unlike the record, a seat ends with its holder.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seat {
    /// One of the bulkhead's slots.
    Slot,
    /// The right to make a call while the breaker is half-open.
    Probe,
    /// A place in the line for a slot.
    SlotLine,
    /// A place in the line of attempts that wait for a rate permit, a hold-off or the breaker.
    CallLine,
}

impl Seat {
    pub const ALL: [Self; 4] = [Self::Slot, Self::Probe, Self::SlotLine, Self::CallLine];

    pub fn is_line(self) -> bool {
        matches!(self, Self::SlotLine | Self::CallLine)
    }
}

/// Who else is there. Counting can be dear, so guards ask only what their answer depends on.
pub trait Crowd {
    /// How many such seats are held. In a line, only those ahead of the caller count.
    fn count(&self, seat: Seat) -> usize;

    fn at_least(&self, seat: Seat, count: usize) -> bool {
        self.count(seat) >= count
    }
}

impl<F: Fn(Seat) -> usize> Crowd for F {
    fn count(&self, seat: Seat) -> usize {
        self(seat)
    }
}
