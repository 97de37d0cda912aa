//! A histogram of whole numbers that keeps two significant decimal digits, so that round bin edges are exact.

const BUCKETS_PER_DECADE: u64 = 90;

/// Values over `LARGEST` share the last bucket. As milliseconds, the default is 11 days.
#[derive(Default)]
pub struct Distribution<const LARGEST: u64 = 999_999_999> {
    /// Buckets are most of the memory of `stats`. A terabyte of logs would be needed to overflow a `u32`.
    buckets: Vec<u32>,
    pub count: u64,
    pub sum: u64,
    pub max: u64,
}

impl<const LARGEST: u64> Distribution<LARGEST> {
    pub fn add(&mut self, value: u64) {
        let bucket = bucket_of(value.min(LARGEST));
        if bucket >= self.buckets.len() {
            self.buckets.reserve_exact(bucket + 1 - self.buckets.len());
            self.buckets.resize(bucket + 1, 0);
        }
        self.buckets[bucket] = self.buckets[bucket].saturating_add(1);
        self.count += 1;
        self.sum = self.sum.saturating_add(value);
        self.max = self.max.max(value);
    }

    /// How many values are at least `edge`, which is cut to two digits.
    pub fn at_least(&self, edge: u64) -> u64 {
        self.buckets.iter().skip(bucket_of(edge.min(LARGEST))).copied().map(u64::from).sum()
    }

    /// How many values are at least `from`, and less than `to` if there is one.
    pub fn within(&self, from: u64, to: Option<u64>) -> u64 {
        self.at_least(from).saturating_sub(to.map_or(0, |to| self.at_least(to)))
    }

    /// The value that this share of all values do not exceed, cut to two digits.
    pub fn quantile(&self, share: f64) -> u64 {
        let (rank, mut seen) = ((self.count as f64 * share).ceil().max(1.0) as u64, 0);
        let bucket = self.buckets.iter().position(|count| {
            seen += u64::from(*count);
            seen >= rank
        });
        bucket.map_or(0, floor_of)
    }
}

fn bucket_of(value: u64) -> usize {
    let dropped_digits = value.max(10).ilog10() - 1;
    (u64::from(dropped_digits) * BUCKETS_PER_DECADE + value / 10_u64.pow(dropped_digits)) as usize
}

fn floor_of(bucket: usize) -> u64 {
    let dropped_digits = (bucket as u64).saturating_sub(10) / BUCKETS_PER_DECADE;
    (bucket as u64 - dropped_digits * BUCKETS_PER_DECADE) * 10_u64.pow(dropped_digits as u32)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn agrees_with_a_sorted_list(
            mut values in prop::collection::vec((0u32..30, any::<u64>()).prop_map(|(bits, n)| n % (1 << bits)), 1..60),
            digits in 0u64..100, zeros in 0u32..7, share in 0.01..=1.0_f64,
        ) {
            let mut distribution = <Distribution>::default();
            values.iter().for_each(|value| distribution.add(*value));
            values.sort();
            let edge = digits * 10_u64.pow(zeros);
            prop_assert_eq!(distribution.at_least(edge), values.iter().filter(|value| **value >= edge).count() as u64);
            let exact = values[(values.len() as f64 * share).ceil() as usize - 1];
            prop_assert!((exact - exact / 10..=exact).contains(&distribution.quantile(share)));
        }
    }
}
