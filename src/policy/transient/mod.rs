//! Tells from a failed command's output whether trying again may help. docs/transient.md gives the rules.

mod line_classifier;
mod prefilter;
mod table;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use line_classifier::{Clue, Evidence, LineClassifier};

const CATALOGUE: &str = include_str!("catalogue.toml");
const LINES: &str = include_str!("lines.toml");

/// The data is compiled in and the tests load it, so this is never `None` in a tested build.
static READER: LazyLock<Option<LineClassifier>> = LazyLock::new(|| LineClassifier::new(CATALOGUE, LINES).ok());

/// Whether a failure may pass by itself.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FailureClass {
    Transient,
    Permanent,
    Unknown,
}

/// What a failed command's output shows.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    pub class: FailureClass,
    /// A few fixed words for the kind of failure.
    pub reason: &'static str,
    /// The line that decided, as the command printed it. The line may hold secrets.
    pub line: Option<String>,
}

pub fn diagnose(stdout: &[u8], stderr: &[u8]) -> Diagnosis {
    // How the streams interleaved is unknown, so stderr is taken to be the later one.
    let decided =
        READER.as_ref().and_then(|reader| weigh([stderr, stdout].into_iter().flat_map(|stream| reader.clues(stream))));
    match decided {
        Some((class, Clue { reason, line, .. })) => {
            Diagnosis { class, reason, line: Some(String::from_utf8_lossy(line.trim_ascii()).into_owned()) }
        }
        None => Diagnosis { class: FailureClass::Unknown, reason: "no known cause", line: None },
    }
}

/// Chooses the class, and the clue that shows it, from clues that come last first.
///
/// Calling a transient failure permanent costs a build, and calling any failure unknown costs at most one attempt. So
/// clues that disagree make a failure unknown.
fn weigh<'a, 'line>(clues: impl Iterator<Item = Clue<'a, 'line>>) -> Option<(FailureClass, Clue<'a, 'line>)> {
    use Evidence::*;

    let mut last_of_each: Vec<Clue> = Vec::new();
    let mut was_survived = false;
    for mut clue in clues {
        let has = |evidence| last_of_each.iter().any(|seen| seen.evidence == evidence);
        clue.evidence = match clue.evidence {
            Progress if has(Permanent) || has(LikelyPermanent) || has(LikelyTransient) => break,
            Progress => {
                was_survived = true;
                continue;
            }
            Transient | LikelyTransient if was_survived => MaybeTransient,
            Permanent | LikelyPermanent if was_survived => Ambiguous,
            MaybePermanent if was_survived => continue,
            Transient | LikelyTransient if has(Permanent) => return Some(conflict(clue)),
            Transient => return Some((FailureClass::Transient, clue)),
            other => other,
        };
        // Damage that follows a firm cause, such as an error page that cannot be unpacked, is its consequence.
        if clue.evidence == Permanent && has(LikelyTransient) {
            return Some((FailureClass::Permanent, clue));
        }
        if !has(clue.evidence) {
            last_of_each.push(clue);
        }
    }

    let mut take = |evidence| Some(last_of_each.swap_remove(last_of_each.iter().position(|c| c.evidence == evidence)?));
    if let Some(clue) = take(Permanent) {
        return Some((FailureClass::Permanent, clue));
    }
    if let Some(clue) = take(LikelyTransient) {
        return Some((FailureClass::Transient, clue));
    }
    match (take(MaybeTransient), take(Ambiguous), take(LikelyPermanent)) {
        (Some(hint), _, Some(_)) => Some(conflict(hint)),
        (Some(hint), _, None) => Some((FailureClass::Transient, hint)),
        (None, Some(clue), _) => Some((FailureClass::Unknown, clue)),
        (None, None, cause) => cause.or_else(|| take(MaybePermanent)).map(|clue| (FailureClass::Permanent, clue)),
    }
}

fn conflict<'a, 'line>(clue: Clue<'a, 'line>) -> (FailureClass, Clue<'a, 'line>) {
    (FailureClass::Unknown, Clue { reason: "signs of both a transient and a permanent cause", ..clue })
}
