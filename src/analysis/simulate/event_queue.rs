//! A queue of future events, ordered by time.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use crate::policy::guards::Moment;

pub struct EventQueue<T> {
    due: BinaryHeap<Reverse<QueuedEvent<T>>>,
    added: u64,
    /// The top item has been taken. Most events add one more, and replacing the top is cheaper than a pop and a push.
    top_was_taken: bool,
}

struct QueuedEvent<T> {
    /// The high half is the time. The low half is a sequence number, so that ties keep their order.
    order: u128,
    event: T,
}

impl<T: Copy> EventQueue<T> {
    pub fn new() -> Self {
        Self { due: BinaryHeap::new(), added: 0, top_was_taken: false }
    }

    pub fn add(&mut self, at: Moment, event: T) {
        self.added += 1;
        let item = Reverse(QueuedEvent { order: u128::from(at.micros()) << 64 | u128::from(self.added), event });
        if std::mem::take(&mut self.top_was_taken)
            && let Some(mut top) = self.due.peek_mut()
        {
            *top = item;
            return;
        }
        self.due.push(item);
    }

    pub fn take_next(&mut self) -> Option<(Moment, T)> {
        if self.top_was_taken {
            self.due.pop();
        }
        self.top_was_taken = !self.due.is_empty();
        self.due.peek().map(|Reverse(item)| (Moment::from_micros((item.order >> 64) as u64), item.event))
    }

    pub fn len(&self) -> usize {
        self.due.len()
    }
}

impl<T> Ord for QueuedEvent<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.order.cmp(&other.order)
    }
}

impl<T> PartialOrd for QueuedEvent<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for QueuedEvent<T> {
    fn eq(&self, other: &Self) -> bool {
        self.order == other.order
    }
}

impl<T> Eq for QueuedEvent<T> {}
