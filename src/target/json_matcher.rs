//! Keeps a body or a command's stdout whole, and tries the `json:` conditions on it at the end.

use crate::encoding::decode;
use crate::policy::ansi::without_escapes;
use crate::policy::classify::Conditions;
use crate::policy::json_condition::{JsonCondition, Undecided};
use crate::policy::outcome::Outcome;

const MAX_BYTES: usize = 8 * 1024 * 1024;

pub struct JsonMatcher {
    /// Each has its index in the conditions' patterns.
    sought: Vec<(usize, JsonCondition)>,
    /// `None` once it is over the limit.
    document: Option<Vec<u8>>,
}

impl JsonMatcher {
    pub fn new(sought: Vec<(usize, JsonCondition)>) -> Option<Self> {
        (!sought.is_empty()).then(|| Self { sought, document: Some(Vec::new()) })
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.document.take_if(|document| document.len() + bytes.len() > MAX_BYTES);
        self.document.iter_mut().for_each(|document| document.extend_from_slice(bytes));
    }

    /// Marks the conditions that hold. If one that could not be decided fails the attempt, the outcome says why.
    pub fn finish(self, conditions: &Conditions, outcome: &mut Outcome) {
        let Some(document) = &self.document else {
            // A check that could not be made must not count as passed.
            if outcome.kind.is_good() && self.sought.iter().any(|(index, _)| conditions.can_reject_by(*index)) {
                outcome.flaw = Some("too large for json:");
                outcome.unrepeatable = Some("a json: condition reads at most 8 MiB; ask for less, or use a regex");
            }
            return;
        };
        let decoded = decode(document, None);
        let plain = without_escapes(&decoded);
        let mut obstacle = None;
        for (index, condition) in &self.sought {
            match condition.holds(&plain) {
                Ok(true) => outcome.mark_matched(*index),
                Err(why) if conditions.waits_for(*index) => obstacle = obstacle.or(Some((why, &condition.path))),
                Ok(false) | Err(_) => {}
            }
        }
        if let Some((why, path)) = obstacle.filter(|_| outcome.kind.is_good() && !conditions.succeeds(outcome)) {
            outcome.error.get_or_insert(match why {
                Undecided::NotJson => "it is not one JSON document".into(),
                Undecided::Missing => format!("the JSON has no {path}"),
                Undecided::NotScalar => format!("{path} is an array or an object"),
            });
        }
    }
}
