//! Looks for the conditions' patterns in a stream, in bounded memory. A regex is tried line by line.

use memchr::{memchr, memrchr};
use regex::bytes::Regex;

use super::json_matcher::JsonMatcher;
use crate::policy::ansi::without_escapes;
use crate::policy::classify::Conditions;
use crate::policy::condition::{Pattern, TextSource};
use crate::policy::outcome::Outcome;

/// A longer line is searched in windows of this size.
const WINDOW: usize = 1024 * 1024;
/// How much neighbouring windows share: the longest match that is sure to be found in such a line.
const OVERLAP: usize = 64 * 1024;

pub struct LineMatcher {
    /// The patterns not yet seen, with their index in the conditions.
    sought: Vec<(usize, Regex)>,
    seen: Vec<usize>,
    /// The line so far.
    line: Vec<u8>,
    /// The line's start has been dropped.
    line_is_cut: bool,
    json: Option<JsonMatcher>,
}

impl LineMatcher {
    pub fn new(patterns: &[Pattern], places: &[TextSource]) -> Self {
        let here = patterns.iter().enumerate().filter(|(_, pattern)| places.contains(&pattern.place));
        let sought = here.clone().filter_map(|(index, pattern)| Some((index, pattern.regex()?.clone()))).collect();
        let json =
            JsonMatcher::new(here.filter_map(|(index, pattern)| Some((index, pattern.json()?.clone()))).collect());
        Self { sought, seen: Vec::new(), line: Vec::new(), line_is_cut: false, json }
    }

    pub fn is_seeking(&self) -> bool {
        !self.sought.is_empty() || self.json.is_some()
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.json.iter_mut().for_each(|json| json.feed(bytes));
        if self.sought.is_empty() {
            return;
        }
        let Some((first, last)) = memchr(b'\n', bytes).zip(memrchr(b'\n', bytes)) else {
            return self.extend_line(bytes);
        };
        self.extend_line(&bytes[..first]);
        self.end_line();
        if first < last {
            self.search(&bytes[first + 1..last], in_any_line);
        }
        self.extend_line(&bytes[last + 1..]);
    }

    /// Ends the stream and marks what was seen in the outcome.
    pub fn finish(mut self, conditions: &Conditions, outcome: &mut Outcome) {
        if !self.line.is_empty() {
            self.end_line();
        }
        self.seen.into_iter().for_each(|index| outcome.mark_matched(index));
        if let Some(json) = self.json {
            json.finish(conditions, outcome);
        }
    }

    fn extend_line(&mut self, bytes: &[u8]) {
        for piece in bytes.chunks(OVERLAP) {
            self.line.extend_from_slice(piece);
            if self.line.len() > WINDOW {
                // A match at the window's very end may owe itself to `$`. If it is real, the next window has it too.
                self.search_line(|window, end| end < window.len());
                self.line.drain(..self.line.len() - OVERLAP - 2);
                self.line_is_cut = true;
            }
        }
    }

    fn end_line(&mut self) {
        self.line.pop_if(|byte| *byte == b'\r');
        self.search_line(|_, _| true);
        self.line.clear();
        self.line_is_cut = false;
    }

    fn search_line(&mut self, counts: impl Fn(&[u8], usize) -> bool) {
        let line = std::mem::take(&mut self.line);
        // Starting one byte in keeps `^` from matching where the line was cut.
        let start = usize::from(self.line_is_cut);
        self.search(&line, |regex, text| {
            regex.shortest_match_at(text, start.min(text.len())).is_some_and(|end| counts(text, end))
        });
        self.line = line;
    }

    /// Tries the text as it is, and as it looks without colours.
    fn search(&mut self, text: &[u8], is_in: impl Fn(&Regex, &[u8]) -> bool) {
        let plain = without_escapes(text);
        let found = |regex: &Regex| is_in(regex, text) || (plain.len() != text.len() && is_in(regex, &plain));
        self.seen.extend(self.sought.extract_if(.., |(_, regex)| found(regex)).map(|(index, _)| index));
    }
}

/// One search of all the lines at once is much faster than one each, and settles the usual case of no match.
fn in_any_line(regex: &Regex, lines: &[u8]) -> bool {
    let anchored_to_haystack = [r"\A", r"\z"].iter().any(|anchor| regex.as_str().contains(anchor));
    (anchored_to_haystack || regex.is_match(lines))
        && lines.split(|&byte| byte == b'\n').any(|line| regex.is_match(line.strip_suffix(b"\r").unwrap_or(line)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::policy::condition::ConditionList;
    use crate::policy::outcome::OutcomeKind;

    fn matches(regex: &str, text: &[u8], chunk: usize) -> bool {
        let pattern = format!("stdout:{regex}").parse::<ConditionList>().unwrap().pattern.unwrap();
        let (mut matcher, mut outcome) =
            (LineMatcher::new(&[pattern], &[TextSource::Stdout]), OutcomeKind::Exit(0).into());
        text.chunks(chunk).for_each(|piece| matcher.feed(piece));
        matcher.finish(&Conditions::default(), &mut outcome);
        outcome.matched == [true]
    }

    #[test]
    fn a_long_line_is_searched_whole_and_its_cuts_are_not_ends() {
        for at in [0, WINDOW - 3, WINDOW + OVERLAP - 3, 3 * WINDOW] {
            let line = [b"x".repeat(at), b"needle".to_vec(), b"x".repeat(2 * WINDOW), b"!".to_vec()].concat();
            assert!(matches("needle.*", &line, 50_000), "{at}");
            assert!(!matches("x$", &line, 50_000));
            assert_eq!(matches("^x", &line, 50_000), at > 0);
        }
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn chunking_changes_nothing(text in "(a|b| |\n|\r\n|\x1b\\[1m){0,12}", regex in r"\^ab\$|a\\s\+b|a\[\^b\]\*b|\^\$|\\Ab", chunk in 1usize..20) {
            let line_regex = Regex::new(&regex).unwrap();
            let expected = text.lines().any(|line| [line, &line.replace("\x1b[1m", "")].iter().any(|line| line_regex.is_match(line.as_bytes())));
            prop_assert_eq!(matches(&regex, text.as_bytes(), chunk), expected);
        }
    }
}
