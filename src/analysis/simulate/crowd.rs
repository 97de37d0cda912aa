//! Who holds which seat: what a store keeps track of in a real run.

use std::collections::VecDeque;

use crate::policy::guards::Seat;

pub struct Seating {
    /// For each kind of seat, its holders with their tickets, in order of arrival.
    holders: [VecDeque<(u64, usize)>; 4],
    /// For each client, its ticket for each kind of seat.
    tickets: Vec<[Option<u64>; 4]>,
    issued: u64,
}

impl Seating {
    pub fn new(clients: usize) -> Self {
        Self { holders: Default::default(), tickets: vec![[None; 4]; clients], issued: 0 }
    }

    pub fn holds(&self, client: usize, seat: Seat) -> bool {
        self.tickets[client][seat as usize].is_some()
    }

    /// A client that has the seat already keeps its place.
    pub fn take(&mut self, client: usize, seat: Seat) {
        if !self.holds(client, seat) {
            self.issued += 1;
            self.tickets[client][seat as usize] = Some(self.issued);
            self.holders[seat as usize].push_back((self.issued, client));
        }
    }

    /// Says whether the client had it.
    pub fn give(&mut self, client: usize, seat: Seat) -> bool {
        let Some(place) = self.place(client, seat) else { return false };
        self.holders[seat as usize].remove(place);
        self.tickets[client][seat as usize] = None;
        true
    }

    pub fn first_in(&self, line: Seat) -> Option<usize> {
        self.holders[line as usize].front().map(|(_, client)| *client)
    }

    /// The crowd as this client sees it.
    pub fn around(&self, client: usize) -> impl Fn(Seat) -> usize {
        move |seat| self.place(client, seat).filter(|_| seat.is_line()).unwrap_or(self.holders[seat as usize].len())
    }

    fn place(&self, client: usize, seat: Seat) -> Option<usize> {
        let ticket = self.tickets[client][seat as usize]?;
        self.holders[seat as usize].binary_search(&(ticket, client)).ok()
    }
}
