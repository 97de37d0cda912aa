//! Finds the commonest lines among what failed attempts printed.
//!
//! Lines are counted by the Misra-Gries method. When the table is full, every weight drops by the median, and the lines
//! left with none are forgotten. A common line outlasts any number of rare ones, wherever it comes in the log.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use super::truncated;
use crate::policy::ansi;

const MAX_PATTERNS: usize = 2000;
const MAX_LINE_BYTES: usize = 240;
const MAX_REPORTED: usize = 50;

const CAUSE: &str = "timed out|timeout|refused|reset by|denied|not found|no such|no space|unavailable|unreachable|\
    too many|rate.?limit|resolve|unauthorized|forbidden|bad gateway|out of memory|deadlock|panicked|assertion|\
    econn|etimedout|enotfound|eai_again";
const FAILURE: &str = "error|err!|fail|fatal|exception|cannot|could not|unable to";
/// Lines that tools print after any failure.
const BOILERPLATE: &str = r"complete log|for more information|make.*: \*\*\*|exit (code|status)|npm (err!|error)$";

#[derive(Serialize)]
pub struct FailingLine {
    /// The line with `*` for each part that varies.
    pub pattern: String,
    pub example: String,
    /// The step that printed the example.
    pub step: String,
    /// The count is too low if the line was forgotten once.
    pub attempts: u64,
    #[serde(skip)]
    weight: u64,
}

#[derive(Default)]
pub struct FailingLines(HashMap<String, FailingLine>);

impl FailingLines {
    pub fn count(&mut self, text: &str, step: &str) {
        let known = self.0.entry(pattern(text)).or_insert_with_key(|pattern| FailingLine {
            pattern: pattern.clone(),
            example: truncated(text, MAX_LINE_BYTES).into(),
            step: truncated(step, MAX_LINE_BYTES).into(),
            attempts: 0,
            weight: 0,
        });
        known.attempts += 1;
        known.weight += 1;
        if self.0.len() > MAX_PATTERNS {
            let mut weights: Vec<u64> = self.0.values().map(|line| line.weight).collect();
            let median = *weights.select_nth_unstable(MAX_PATTERNS / 2).1;
            self.0.retain(|_, line| {
                line.weight = line.weight.saturating_sub(median);
                line.weight > 0
            });
        }
    }

    /// Returns the commonest lines, in that order.
    pub fn finish(self) -> Vec<FailingLine> {
        let mut lines: Vec<_> = self.0.into_values().collect();
        lines.sort_by(|a, b| (Reverse(a.attempts), &a.pattern).cmp(&(Reverse(b.attempts), &b.pattern)));
        lines.truncate(MAX_REPORTED);
        lines
    }
}

/// The last line that names a cause, or else the last that speaks of a failure, or else the last of all.
pub fn most_telling(output: &str) -> Option<String> {
    static KINDS: LazyLock<[Regex; 3]> =
        LazyLock::new(|| [BOILERPLATE, CAUSE, FAILURE].map(|words| Regex::new(words).expect("the pattern is valid")));
    let [boilerplate, cause, failure] = &*KINDS;
    let rank = |line: &&str| {
        let line = line.to_ascii_lowercase();
        (cause.is_match(&line), !boilerplate.is_match(&line), failure.is_match(&line))
    };
    let plain = ansi::without_escapes(output.as_bytes());
    let plain = String::from_utf8_lossy(&plain);
    plain.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).max_by_key(rank).map(String::from)
}

/// Replaces each word that has a digit, such as a number, a time, an address or a hash, with `*`. An HTTP status stays,
/// because 404 and 503 are different failures.
fn pattern(line: &str) -> String {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| {
        let status = r"(?i-u:\b(?:status|code|error|http|http/[0-9.]+|response):? E?[45][0-9][0-9]\b)";
        let temporary = "/tmp/[!#-&*-9A-z]+";
        let word = "[0-9A-Za-z]*[0-9][0-9A-Za-z]*(?:[-.:,][0-9A-Za-z]*[0-9][0-9A-Za-z]*)*";
        let uuid = "[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}";
        Regex::new(&format!(r"({status})|{temporary}|{uuid}|{word}|(?-u:\b)[a-f]{{7,}}(?-u:\b)"))
            .expect("the pattern is valid")
    });
    let line = truncated(line, 4 * MAX_LINE_BYTES).split_whitespace().collect::<Vec<_>>().join(" ");
    let masked =
        VARYING.replace_all(&line, |found: &regex::Captures| found.get(1).map_or("*", |kept| kept.as_str()).to_owned());
    truncated(&masked, MAX_LINE_BYTES).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_varies_is_masked() {
        for (line, expected) in [
            ("2026-01-02T03:04:05.678Z dial  10.0.0.7:443 after 1.5s", "* dial * after *"),
            ("job 0f8fad5b-dbcb-469f-abcd-70867728950e at deadbeef", "job * at *"),
            ("cannot open '/tmp/tmp.XkQz/a'", "cannot open '*'"),
            ("curl: (22) The requested URL returned error: 503", "curl: (*) The requested URL returned error: 503"),
        ] {
            assert_eq!(pattern(line), expected);
        }
    }

    #[test]
    fn a_common_line_that_comes_late_outlasts_rare_ones() {
        let mut lines = FailingLines::default();
        for number in 0..3 * MAX_PATTERNS {
            let rare: String = number.to_string().bytes().map(|digit| char::from(digit - b'0' + b'k')).collect();
            lines.count(&rare, "a");
            if number >= 2 * MAX_PATTERNS && number % 100 == 0 {
                lines.count("common", "a");
            }
            assert!(lines.0.len() <= MAX_PATTERNS);
        }
        let top = lines.finish().remove(0);
        assert!(top.pattern == "common" && top.attempts >= 19);
    }
}
