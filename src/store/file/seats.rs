//! Seats as locked bytes. Each kind has a region of the lock file, in which bytes are in order of arrival.

use std::cell::RefCell;
use std::io;
use std::ops::Range;

use super::locks::{Byte, Locks};
use crate::policy::guards::{Crowd, Moment, Seat};
use crate::store::Seats;

/// Room for a byte every microsecond until [`Moment::NEVER`].
const REGION: Byte = 1 << 58;

fn region(seat: Seat) -> Range<Byte> {
    let start = (seat as Byte + 1) * REGION;
    start..start + REGION
}

/// The seats that this process holds.
#[derive(Default)]
pub struct Held(Vec<(Seat, Byte)>);

impl Held {
    fn of(&self, seat: Seat) -> impl Iterator<Item = Byte> {
        self.0.iter().filter(move |held| held.0 == seat).map(|held| held.1)
    }

    /// Where the seats lie that count against this process.
    pub fn rivals(&self, seat: Seat) -> Range<Byte> {
        let region = region(seat);
        region.start..self.of(seat).find(|_| seat.is_line()).unwrap_or(region.end)
    }

    pub fn apply(&mut self, moves: &[Move], locks: &Locks, now: Moment) -> io::Result<()> {
        for &step in moves {
            match step {
                Move::Take(seat) if seat.is_line() && self.of(seat).next().is_some() => {}
                Move::Take(seat) => self.take(seat, locks, now)?,
                Move::Give(seat) => {
                    if let Some(index) = self.0.iter().rposition(|held| held.0 == seat) {
                        locks.unlock(self.0.remove(index).1);
                    }
                }
                Move::GiveAll => self.0.drain(..).for_each(|held| locks.unlock(held.1)),
            }
        }
        Ok(())
    }

    /// The time makes a byte one that was never used, so a waiter cannot mistake a new holder for the old.
    fn take(&mut self, seat: Seat, locks: &Locks, now: Moment) -> io::Result<()> {
        let region = region(seat);
        let by_time = region.start + now.micros() as Byte;
        // Only a clock that was set back leaves anyone later than that.
        let last = locks.last_in(by_time..region.end)?.max(self.of(seat).max());
        // The gap keeps the kernel from merging two seats of one holder.
        let mut byte = last.map_or(by_time, |last| by_time.max(last.saturating_add(2)));
        while region.contains(&byte) {
            if locks.try_lock(byte)? {
                self.0.push((seat, byte));
                return Ok(());
            }
            byte += 2;
        }
        Err(io::Error::other("another program has locked the file"))
    }
}

#[derive(Clone, Copy)]
pub enum Move {
    Take(Seat),
    Give(Seat),
    GiveAll,
}

/// What a transaction saw of other processes and asked for.
#[derive(Default)]
pub struct Findings {
    pub moves: Vec<Move>,
    /// The seats that were counted. The answer stands until one of them is released.
    pub seen: Vec<(Seat, Byte)>,
    pub error: Option<io::Error>,
}

pub struct LockedSeats<'a> {
    locks: &'a Locks,
    held: &'a Held,
    pub findings: RefCell<Findings>,
}

impl<'a> LockedSeats<'a> {
    pub fn new(locks: &'a Locks, held: &'a Held) -> Self {
        Self { locks, held, findings: RefCell::default() }
    }

    fn count_up_to(&self, seat: Seat, most: usize) -> usize {
        let own = if seat.is_line() { 0 } else { self.held.of(seat).count() };
        let mut findings = self.findings.borrow_mut();
        match self.locks.held_in(self.held.rivals(seat), most.saturating_sub(own)) {
            Ok(others) => {
                findings.seen.retain(|seen| seen.0 != seat);
                findings.seen.extend(others.iter().map(|&byte| (seat, byte)));
                own + others.len()
            }
            Err(error) => {
                findings.error = Some(error);
                own
            }
        }
    }
}

impl Crowd for LockedSeats<'_> {
    fn count(&self, seat: Seat) -> usize {
        self.count_up_to(seat, usize::MAX)
    }

    fn at_least(&self, seat: Seat, count: usize) -> bool {
        self.count_up_to(seat, count) >= count
    }
}

impl Seats for LockedSeats<'_> {
    fn take(&mut self, seat: Seat) {
        self.findings.get_mut().moves.push(Move::Take(seat));
    }

    fn give(&mut self, seat: Seat) {
        self.findings.get_mut().moves.push(Move::Give(seat));
    }

    fn give_all(&mut self) {
        self.findings.get_mut().moves.push(Move::GiveAll);
    }
}
