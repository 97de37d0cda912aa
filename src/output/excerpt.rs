//! The start and the end of some output, in bounded memory.

use std::collections::VecDeque;

/// Bytes are in `end` only once `start` is full. The default keeps nothing.
#[derive(Clone, Default)]
pub struct Excerpt {
    start: Vec<u8>,
    left_out: u64,
    end: VecDeque<u8>,
    limit: usize,
    start_limit: usize,
}

impl Excerpt {
    /// Keeps the last bytes alone.
    pub fn tail(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    /// The end gets three quarters of the room, because it usually says what went wrong.
    pub fn both_ends(limit: usize) -> Self {
        Self { limit, start_limit: limit / 4, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.start.len() + self.end.len()
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (start, end) = bytes.split_at(bytes.len().min(self.start_limit - self.start.len()));
        self.start.extend(start);
        let excess = (self.len() + end.len()).saturating_sub(self.limit);
        let from_old = excess.min(self.end.len());
        self.end.drain(..from_old);
        self.end.extend(&end[excess - from_old..]);
        self.left_out += excess as u64;
    }

    /// Makes the excerpt what `both_ends` would have kept with a lower limit.
    pub fn shrink_to(&mut self, limit: usize) {
        if self.len() <= limit {
            return;
        }
        let mut smaller = Self::both_ends(limit);
        smaller.push(&self.start);
        if self.left_out > 0 {
            smaller.start_limit = smaller.start.len();
            smaller.left_out += self.left_out + std::mem::take(&mut smaller.end).len() as u64;
        }
        smaller.push(self.end.make_contiguous());
        *self = smaller;
    }

    /// The start, how many bytes are left out after it, and the end.
    pub fn into_parts(self) -> (Vec<u8>, u64, Vec<u8>) {
        (self.start, self.left_out, self.end.into())
    }

    /// Up to `limit` bytes from the end, with no gap, and whether any came before them.
    pub fn last(&self, limit: usize) -> (Vec<u8>, bool) {
        let start = if self.left_out == 0 { &self.start[..] } else { &[] };
        let skipped = (start.len() + self.end.len()).saturating_sub(limit);
        (start.iter().chain(&self.end).skip(skipped).copied().collect(), skipped > 0 || self.left_out > 0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn every_byte_is_kept_in_place_or_counted(chunks: Vec<Vec<u8>>, limit in 0..200usize, lower in 0..200usize, is_tail: bool) {
            let mut excerpt = if is_tail { Excerpt::tail(limit) } else { Excerpt::both_ends(limit) };
            chunks.iter().for_each(|chunk| excerpt.push(chunk));
            excerpt.shrink_to(lower);
            let (whole, (start, left_out, end)) = (chunks.concat(), excerpt.into_parts());
            prop_assert!(whole.starts_with(&start) && whole.ends_with(&end));
            prop_assert!(start.len() + end.len() <= limit.min(lower));
            prop_assert_eq!(start.len() + left_out as usize + end.len(), whole.len());
        }
    }
}
