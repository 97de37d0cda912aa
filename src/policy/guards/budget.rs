//! The retry budget: retries may add only a share to the load that first attempts make.

use std::time::Duration;

use super::window::Window;
use super::{Moment, Percent};

const SPAN: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Budget {
    pub share: Percent,
    /// Retries that are allowed however few first attempts there were.
    pub min: u32,
}

impl Budget {
    pub(super) fn allows_retry(&self, attempts: &Window, now: Moment) -> bool {
        // The bucket on the edge of the minute gives no credit, but its retries count.
        let (firsts, _) = attempts.totals(SPAN, now);
        let (_, retries) = attempts.totals(Window::outer(SPAN), now);
        (retries + 1) as f64 <= f64::from(self.min) + self.share.of(firsts)
    }

    pub(super) fn count(attempts: &mut Window, is_retry: bool, now: Moment) {
        attempts.add(is_retry, SPAN, now);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn a_retry_fits_the_minute_before_it(
            share in 0..100u32,
            min in 0..5u32,
            wishes in prop::collection::vec((0..5000u64, any::<bool>()), 1..200),
        ) {
            let budget = Budget { share: Percent(share.into()), min };
            let (mut window, mut now, mut made) = (Window::default(), 0, Vec::new());
            for (gap, is_retry) in wishes {
                now += gap;
                let moment = Moment::from_micros(now * 1000);
                let within = |ms, kind| made.iter().filter(|&&(at, retry)| retry == kind && now - at <= ms).count() as u32;
                let fits = |retries_ms, firsts_ms| {
                    (within(retries_ms, true) + 1) * 100 <= min * 100 + share * within(firsts_ms, false)
                };
                if is_retry && !budget.allows_retry(&window, moment) {
                    prop_assert!(!fits(62_000, 58_000), "refused with room to spare");
                    continue;
                }
                prop_assert!(!is_retry || fits(60_000, 60_000));
                Budget::count(&mut window, is_retry, moment);
                made.push((now, is_retry));
            }
        }
    }
}
