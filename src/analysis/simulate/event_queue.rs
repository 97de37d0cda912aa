//! What is due to happen, in order of time.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use crate::policy::guards::Moment;

pub struct EventQueue<T> {
    due: BinaryHeap<Reverse<Item<T>>>,
    added: u64,
    /// The top item has been taken. Most events add one more, and replacing the top is cheaper than a pop and a push.
    top_is_spent: bool,
}

struct Item<T> {
    /// The time, then the order of adding, so that ties are first come, first served.
    rank: u128,
    what: T,
}

impl<T: Copy> EventQueue<T> {
    pub fn new() -> Self {
        Self { due: BinaryHeap::new(), added: 0, top_is_spent: false }
    }

    pub fn add(&mut self, at: Moment, what: T) {
        self.added += 1;
        let item = Reverse(Item { rank: u128::from(at.micros()) << 64 | u128::from(self.added), what });
        if std::mem::take(&mut self.top_is_spent)
            && let Some(mut top) = self.due.peek_mut()
        {
            *top = item;
            return;
        }
        self.due.push(item);
    }

    pub fn take_next(&mut self) -> Option<(Moment, T)> {
        if self.top_is_spent {
            self.due.pop();
        }
        self.top_is_spent = !self.due.is_empty();
        self.due.peek().map(|Reverse(item)| (Moment::from_micros((item.rank >> 64) as u64), item.what))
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
