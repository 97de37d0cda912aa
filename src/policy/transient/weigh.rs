//! Decides a failure's class from the clues of its final error.
//!
//! Calling a transient failure permanent costs a build, and calling any failure unknown costs at most one attempt. So
//! clues that are weak, old or at odds make a failure unknown.

use super::FailureClass;
use super::line_classifier::{Clue, Evidence};

/// A clue is part of the final error unless more ordinary lines than this follow it.
const FINAL_LINES: usize = 25;

/// Within this many lines of the end, an older transient error may have caused a permanent one.
const CAUSE_LINES: usize = 100;

/// A class, and the clue that shows it.
pub type Finding<'a, 'line> = (FailureClass, Clue<'a, 'line>);

/// The clues come last first.
pub fn weigh<'a, 'line>(clues: impl Iterator<Item = Clue<'a, 'line>>) -> Option<Finding<'a, 'line>> {
    use Evidence::*;

    let mut last_of_each: Vec<Clue> = Vec::new();
    for clue in clues {
        let has = |evidence| last_of_each.iter().any(|seen| seen.evidence == evidence);
        let has_permanent_cause = has(Permanent) || has(LikelyPermanent);
        if clue.evidence == Progress {
            break;
        }
        if clue.distance > FINAL_LINES {
            let could_stop = has_permanent_cause || has(FailedStep);
            // A test report can be of any length, and names the cause only where the test failed.
            if !could_stop || has(LikelyTransient) || (has_permanent_cause && clue.distance > CAUSE_LINES) {
                break;
            }
            if matches!(clue.evidence, Transient | LikelyTransient) {
                return Some(conflict(clue));
            }
            continue;
        }
        // With only details between them, two clues are parts of one error. A damaged download leads to other errors.
        let has_later_error = last_of_each
            .iter()
            .any(|seen| matches!(seen.evidence, LikelyPermanent | MaybePermanent) && seen.distance < clue.distance)
            && !has(Ambiguous)
            && !has(LikelyTransient);
        match clue.evidence {
            Transient | LikelyTransient if has(Permanent) => return Some(conflict(clue)),
            Transient | MaybeTransient if has_later_error && !has(Permanent) => return Some(conflict(clue)),
            Transient => return Some((FailureClass::Transient, clue)),
            // Damage that follows a firm cause, such as an error page that cannot be unpacked, is its consequence.
            Permanent if has(LikelyTransient) => return Some((FailureClass::Permanent, clue)),
            evidence if !has(evidence) => last_of_each.push(clue),
            _ => {}
        }
    }

    let mut take = |evidence| Some(last_of_each.swap_remove(last_of_each.iter().position(|c| c.evidence == evidence)?));
    if let Some(clue) = take(Permanent) {
        return Some((FailureClass::Permanent, clue));
    }
    if let Some(clue) = take(LikelyTransient) {
        return Some((FailureClass::Transient, clue));
    }
    match (take(MaybeTransient), take(Ambiguous), take(LikelyPermanent).or_else(|| take(FailedStep))) {
        (Some(hint), _, Some(_)) => Some(conflict(hint)),
        (Some(hint), _, None) => Some((FailureClass::Transient, hint)),
        (None, Some(clue), _) => Some((FailureClass::Unknown, clue)),
        (None, None, Some(cause)) => Some((FailureClass::Permanent, cause)),
        (None, None, None) => take(MaybePermanent).or_else(|| take(Summary)).map(|clue| (FailureClass::Unknown, clue)),
    }
}

pub fn conflict<'a, 'line>(clue: Clue<'a, 'line>) -> Finding<'a, 'line> {
    (FailureClass::Unknown, Clue { reason: "signs of both a transient and a permanent cause", ..clue })
}
