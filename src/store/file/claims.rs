//! Claims as locks on single bytes of `NAME.locks`, which stays empty.
//!
//! Each kind of claim has its own region of 2^58 bytes. A process locks the byte whose offset in the region is the
//! present time in microseconds, or a later one if that would not be the last. So the locked bytes of a region are
//! in order of arrival, and a region is also a queue: a waiter's position is the number of locks before its own.
//!
//! Each waiter sleeps on the lock just before its own, and the first waiter sleeps on the locks of the holders.
//! A release therefore wakes one process. The kernel releases the locks of a process that dies, so a queue never
//! needs repair.
//!
//! A run that the record lists as under way also locks the byte that its id picks in a fifth region. If that byte is
//! free, the run is dead, whatever process has its pid now.

use std::cell::RefCell;
use std::io;
use std::ops::Range;

use crate::platform::{Byte, ByteLocks};
use crate::policy::guards::{Claim, Claims, Moment, Occupancy, RunId};

/// Room for a byte every microsecond until [`Moment::NEVER`].
const REGION: Byte = 1 << 58;

pub fn region(claim: Claim) -> Range<Byte> {
    let start = (claim as Byte + 1) * REGION;
    start..start + REGION
}

fn run_byte(run: RunId) -> Byte {
    5 * REGION + (run.0 % REGION as u64) as Byte
}

/// The claims that this process holds.
#[derive(Default)]
pub struct OwnClaims {
    claims: Vec<(Claim, Byte)>,
    run: Option<RunId>,
}

impl OwnClaims {
    pub fn mark_alive(&mut self, run: RunId, locks: &ByteLocks) -> io::Result<()> {
        if self.run != Some(run) && locks.try_lock(run_byte(run))? {
            self.run = Some(run);
        }
        Ok(())
    }

    fn of(&self, claim: Claim) -> impl Iterator<Item = Byte> {
        self.claims.iter().filter(move |held| held.0 == claim).map(|held| held.1)
    }

    pub fn has_slot(&self) -> bool {
        self.of(Claim::Slot).next().is_some()
    }

    /// Locks the same bytes in a new lock file, so that queues keep their order. A slot is dropped instead if
    /// other processes have `slots` of them there.
    pub fn move_to(&mut self, new: &ByteLocks, old: &ByteLocks, slots: usize) -> io::Result<()> {
        let has_room = new.held_in(region(Claim::Slot), slots)?.len() < slots;
        let mut moved = Vec::new();
        for &(claim, byte) in &self.claims {
            if (has_room || claim != Claim::Slot) && new.try_lock(byte)? {
                moved.push((claim, byte));
            }
        }
        std::mem::replace(&mut self.claims, moved).into_iter().for_each(|(_, byte)| old.unlock(byte));
        if let Some(run) = self.run.take() {
            self.mark_alive(run, new)?;
            old.unlock(run_byte(run));
        }
        Ok(())
    }

    /// The bytes in which other processes' claims count against this one.
    pub fn others(&self, claim: Claim) -> Range<Byte> {
        let region = region(claim);
        region.start..self.of(claim).find(|_| claim.is_queue()).unwrap_or(region.end)
    }

    pub fn apply(&mut self, changes: &[ClaimChange], locks: &ByteLocks, now: Moment) -> io::Result<()> {
        for &step in changes {
            match step {
                ClaimChange::Acquire(claim) if claim.is_queue() && self.of(claim).next().is_some() => {}
                ClaimChange::Acquire(claim) => self.acquire(claim, locks, now)?,
                ClaimChange::Release(claim) => {
                    if let Some(index) = self.claims.iter().rposition(|held| held.0 == claim) {
                        locks.unlock(self.claims.remove(index).1);
                    }
                }
                ClaimChange::ReleaseAll => {
                    self.run.take().into_iter().for_each(|run| locks.unlock(run_byte(run)));
                    self.claims.drain(..).for_each(|held| locks.unlock(held.1));
                }
            }
        }
        Ok(())
    }

    /// A byte chosen by the time has never been used, so a waiter cannot mistake a new holder for an old one.
    fn acquire(&mut self, claim: Claim, locks: &ByteLocks, now: Moment) -> io::Result<()> {
        let region = region(claim);
        let by_time = region.start + now.micros() as Byte;
        // There can be a later lock only if the clock was set back.
        let last = locks.last_in(by_time..region.end)?.max(self.of(claim).max());
        // The gap keeps the kernel from merging two claims of one holder.
        let mut byte = last.map_or(by_time, |last| by_time.max(last.saturating_add(2)));
        while region.contains(&byte) {
            if locks.try_lock(byte)? {
                self.claims.push((claim, byte));
                return Ok(());
            }
            byte += 2;
        }
        Err(io::Error::other("another program has locked the file"))
    }
}

#[derive(Clone, Copy)]
pub enum ClaimChange {
    Acquire(Claim),
    Release(Claim),
    ReleaseAll,
}

/// What a transaction saw of other processes and asked for.
#[derive(Default)]
pub struct PendingClaimChanges {
    pub changes: Vec<ClaimChange>,
    /// The claims that were counted. A waiter need not ask again until one of them is released.
    pub seen: Vec<(Claim, Byte)>,
    pub marked_alive: Option<RunId>,
    pub error: Option<io::Error>,
}

/// The claims as one transaction sees them. Changes are logged, and applied when it ends.
pub struct LockedClaims<'a> {
    locks: &'a ByteLocks,
    held: &'a OwnClaims,
    pub log: RefCell<PendingClaimChanges>,
}

impl<'a> LockedClaims<'a> {
    pub fn new(locks: &'a ByteLocks, held: &'a OwnClaims) -> Self {
        Self { locks, held, log: RefCell::default() }
    }

    fn count_up_to(&self, claim: Claim, most: usize) -> usize {
        let own = if claim.is_queue() { 0 } else { self.held.of(claim).count() };
        let mut log = self.log.borrow_mut();
        match self.locks.held_in(self.held.others(claim), most.saturating_sub(own)) {
            Ok(others) => {
                log.seen.retain(|seen| seen.0 != claim);
                log.seen.extend(others.iter().map(|&byte| (claim, byte)));
                own + others.len()
            }
            Err(error) => {
                log.error = Some(error);
                own
            }
        }
    }
}

impl Occupancy for LockedClaims<'_> {
    fn count(&self, claim: Claim) -> usize {
        self.count_up_to(claim, usize::MAX)
    }

    fn at_least(&self, claim: Claim, count: usize) -> bool {
        self.count_up_to(claim, count) >= count
    }

    fn is_alive(&self, run: RunId) -> bool {
        let byte = run_byte(run);
        self.held.run == Some(run) || self.locks.is_any_locked(byte..byte + 1).unwrap_or(true)
    }
}

impl Claims for LockedClaims<'_> {
    fn acquire(&mut self, claim: Claim) {
        self.log.get_mut().changes.push(ClaimChange::Acquire(claim));
    }

    fn release(&mut self, claim: Claim) {
        self.log.get_mut().changes.push(ClaimChange::Release(claim));
    }

    fn release_all(&mut self) {
        self.log.get_mut().changes.push(ClaimChange::ReleaseAll);
    }

    fn mark_alive(&mut self, run: RunId) {
        self.log.get_mut().marked_alive = Some(run);
    }
}
