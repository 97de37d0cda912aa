//! When a batch starts no more items, because those that have just ended show that the rest would fail too.

use super::fault::Fault;
use super::outcome::OutcomeKind;

/// With no `--halt-after`, so many items in a row may end in doubt or be refused for their credentials.
const DEFAULT_LENGTH: u32 = 20;

/// What the end of an item says about the items that follow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Succeeded,
    /// The item needed no attempt, or is held back by the doubt of an earlier invocation.
    NotTried,
    /// This invocation sent a request that a server may have acted on.
    InDoubt,
    CredentialsRefused,
    /// A working server has turned down this one item, as with a 404.
    TurnedDown,
    Failed,
}

impl Ending {
    /// `is_permanent` says that no retry could help, which sets a 403 apart from a rate limit's.
    pub fn of_failure(kind: Option<OutcomeKind>, is_permanent: bool, has_credentials: bool) -> Self {
        match kind {
            Some(OutcomeKind::Status(401 | 407) | OutcomeKind::Network(Fault::ProxyLogin | Fault::NoToken)) => {
                Self::CredentialsRefused
            }
            // Without credentials, a 403 is about the item: S3 gives one for a file that does not exist.
            Some(OutcomeKind::Status(403)) if is_permanent && has_credentials => Self::CredentialsRefused,
            Some(OutcomeKind::Status(..500)) if is_permanent => Self::TurnedDown,
            _ => Self::Failed,
        }
    }
}

/// The items that have failed in a row, in the order in which they ended.
#[derive(Debug, Default)]
pub struct Streak {
    /// `--halt-after`.
    halt_after: Option<u32>,
    length: u32,
    doubts: u32,
    refusals: u32,
}

impl Streak {
    pub fn new(halt_after: Option<u32>) -> Self {
        Self { halt_after, ..Self::default() }
    }

    /// `follows_done` says that the item before this one in the list was done by an earlier invocation.
    /// Once the batch has halted, the items that were still under way change nothing.
    pub fn add(&mut self, ending: Ending, follows_done: bool) {
        if self.halts() {
            return;
        }
        let counts_all = self.halt_after.is_some();
        let (ends_row, counts) = match ending {
            Ending::Succeeded => (true, false),
            Ending::NotTried => (false, false),
            _ if counts_all => (false, true),
            Ending::TurnedDown => (true, false),
            // An outage that also refuses some connections is still one outage.
            Ending::Failed => (false, false),
            Ending::InDoubt => (false, true),
            // A resume meets the forbidden items of a whole list one after another, and must get past them.
            Ending::CredentialsRefused => (follows_done && self.doubts == 0, true),
        };
        if ends_row {
            *self = Self::new(self.halt_after);
        }
        if counts {
            self.length = self.length.saturating_add(1);
            self.doubts = self.doubts.saturating_add((ending == Ending::InDoubt).into());
            self.refusals = self.refusals.saturating_add((ending == Ending::CredentialsRefused).into());
        }
    }

    pub fn halts(&self) -> bool {
        (1..=self.length).contains(&self.halt_after.unwrap_or(DEFAULT_LENGTH))
    }

    /// Such as `20 items in a row ended in doubt`.
    pub fn describe(&self) -> String {
        let how = match self.length {
            1 => return "an item failed".into(),
            all if all == self.doubts => "ended in doubt",
            all if all == self.refusals => "were refused for their credentials",
            all if all - self.doubts == self.refusals => "ended in doubt or were refused for their credentials",
            _ => "failed",
        };
        format!("{} items in a row {how}", self.length)
    }

    pub fn has_refusals(&self) -> bool {
        self.refusals > 0
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Ending::*;
    use super::*;

    fn halts(halt_after: Option<u32>, endings: &[Ending], follows_done: bool) -> bool {
        let mut streak = Streak::new(halt_after);
        endings.iter().for_each(|ending| streak.add(*ending, follows_done));
        streak.halts()
    }

    #[test]
    fn by_default_only_doubts_and_refusals_count_and_only_an_answer_ends_their_row() {
        for ending in [InDoubt, CredentialsRefused] {
            assert!(halts(None, &[ending; 20], false) && !halts(None, &[ending; 19], false));
            for (between, expected) in [(Failed, true), (NotTried, true), (TurnedDown, false), (Succeeded, false)] {
                assert_eq!(halts(None, &[ending, between].repeat(20), false), expected);
            }
        }
        assert!(!halts(None, &[Failed; 99], false) && !halts(None, &[TurnedDown; 99], false));
        assert!(halts(None, &[InDoubt; 20], true) && !halts(None, &[CredentialsRefused; 99], true));
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn a_number_halts_exactly_at_a_row_of_that_many_failures(
            endings in prop::collection::vec(
                prop::sample::select(&[Succeeded, NotTried, InDoubt, CredentialsRefused, TurnedDown, Failed][..]), 0..30,
            ),
            length in 0u32..8,
            follows_done: bool,
        ) {
            let tried: Vec<_> = endings.iter().filter(|ending| **ending != NotTried).collect();
            let has_row = tried.split(|ending| **ending == Succeeded).any(|row| row.len() >= length as usize);
            prop_assert_eq!(halts(Some(length), &endings, follows_done), length > 0 && has_row);
        }
    }
}
