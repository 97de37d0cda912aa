//! Tracks which client holds which claim, as a store does in a real run.

use std::collections::VecDeque;

use crate::policy::guards::{Claim, Claims, Occupancy};

pub struct ClaimTable {
    /// For each kind of claim, its holders with their tickets, in order of arrival.
    holders: [VecDeque<(u64, usize)>; 4],
    /// For each client, its ticket for each kind of claim.
    tickets: Vec<[Option<u64>; 4]>,
    issued: u64,
    /// What has been released since the last call of `next_to_wake`, and by which client.
    released: VecDeque<(usize, Claim)>,
}

impl ClaimTable {
    pub fn new(clients: usize) -> Self {
        Self { holders: Default::default(), tickets: vec![[None; 4]; clients], issued: 0, released: VecDeque::new() }
    }

    pub fn of(&mut self, client: usize) -> ClientClaims<'_> {
        ClientClaims { table: self, client }
    }

    /// A client that is first in a queue and may now be able to go on, with that queue.
    pub fn next_to_wake(&mut self) -> Option<(usize, Claim)> {
        while let Some((client, claim)) = self.released.pop_front() {
            let queue =
                if matches!(claim, Claim::Slot | Claim::SlotQueue) { Claim::SlotQueue } else { Claim::CallQueue };
            // A claim that the same step acquired again was never free.
            if let (None, Some(&(_, first))) = (self.position(client, claim), self.holders[queue as usize].front()) {
                return Some((first, queue));
            }
        }
        None
    }

    fn position(&self, client: usize, claim: Claim) -> Option<usize> {
        let ticket = self.tickets[client][claim as usize]?;
        self.holders[claim as usize].binary_search(&(ticket, client)).ok()
    }
}

/// The table as one client sees it. A simulated client has at most one claim of each kind.
pub struct ClientClaims<'a> {
    table: &'a mut ClaimTable,
    client: usize,
}

impl Occupancy for ClientClaims<'_> {
    fn count(&self, claim: Claim) -> usize {
        let ahead = self.table.position(self.client, claim).filter(|_| claim.is_queue());
        ahead.unwrap_or(self.table.holders[claim as usize].len())
    }
}

impl Claims for ClientClaims<'_> {
    fn acquire(&mut self, claim: Claim) {
        let Self { table, client } = self;
        if table.tickets[*client][claim as usize].is_none() {
            table.issued += 1;
            table.tickets[*client][claim as usize] = Some(table.issued);
            table.holders[claim as usize].push_back((table.issued, *client));
        }
    }

    fn release(&mut self, claim: Claim) {
        let Self { table, client } = self;
        let Some(position) = table.position(*client, claim) else { return };
        table.holders[claim as usize].remove(position);
        table.tickets[*client][claim as usize] = None;
        table.released.push_back((*client, claim));
    }

    fn release_all(&mut self) {
        Claim::ALL.into_iter().for_each(|claim| self.release(claim));
    }
}
