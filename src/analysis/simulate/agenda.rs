//! What is due to happen, in order of time.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use crate::policy::guards::Moment;

pub struct Agenda<T> {
    due: BinaryHeap<Reverse<Item<T>>>,
    added: u64,
}

struct Item<T> {
    /// The time, then the order of adding, so that ties are first come, first served.
    rank: u128,
    what: T,
}

impl<T> Agenda<T> {
    pub fn new() -> Self {
        Self { due: BinaryHeap::new(), added: 0 }
    }

    pub fn add(&mut self, at: Moment, what: T) {
        self.added += 1;
        self.due.push(Reverse(Item { rank: u128::from(at.micros()) << 64 | u128::from(self.added), what }));
    }

    pub fn take_next(&mut self) -> Option<(Moment, T)> {
        self.due.pop().map(|Reverse(item)| (Moment::from_micros((item.rank >> 64) as u64), item.what))
    }

    pub fn len(&self) -> usize {
        self.due.len()
    }
}

impl<T> Ord for Item<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank.cmp(&other.rank)
    }
}

impl<T> PartialOrd for Item<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Item<T> {
    fn eq(&self, other: &Self) -> bool {
        self.rank == other.rank
    }
}

impl<T> Eq for Item<T> {}
