//! `--quarantine`: a list of tests that cannot fail the run.

use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow, bail, ensure};

use crate::policy::test_names::{CUT_MARK, escape_for_regex};
use crate::secrets::MASK;
use crate::text::printable;

/// Each runner tries a failed test's name against all of the entries.
const MAX_ENTRIES: usize = 10_000;
const DAY: Duration = Duration::from_secs(86_400);

#[derive(Debug, Default, PartialEq)]
pub struct Quarantine {
    /// The names that are in force.
    pub names: Vec<String>,
    pub expired: Vec<ExpiredEntry>,
}

#[derive(Debug, PartialEq)]
pub struct ExpiredEntry {
    pub line: usize,
    pub name: String,
    pub last_day: String,
}

impl Quarantine {
    /// Each line is a test's name, and may end in a comment such as `# until 2027-01-31`. That day ends in UTC.
    pub fn parse(text: &str, now: SystemTime) -> Result<Self> {
        let mut quarantine = Self::default();
        for (line, entry) in (1..).zip(text.lines().map(str::trim)) {
            if entry.is_empty() || entry.starts_with('#') {
                continue;
            }
            ensure!(quarantine.names.len() < MAX_ENTRIES, "line {line}: there are more than {MAX_ENTRIES} entries");
            quarantine.add(line, entry, now).map_err(|why| anyhow!("line {line}: {why}"))?;
        }
        Ok(quarantine)
    }

    fn add(&mut self, line: usize, entry: &str, now: SystemTime) -> Result<()> {
        let (name, comment) = split_comment(entry);
        let name = name.strip_prefix("dobara: flaky test: ").unwrap_or(name);
        if !name.split_once("::").is_some_and(|(place, test)| !place.is_empty() && !test.is_empty()) {
            bail!("it is not a test's name as dobara prints one, such as tests/test_cart.py::test_total");
        }
        match last_day(comment)? {
            Some((last_day, start)) if now >= start + DAY => {
                self.expired.push(ExpiredEntry { line, name: name.into(), last_day: last_day.into() });
            }
            _ => self.names.push(name.into()),
        }
        Ok(())
    }

    /// The name on a line of the file, whether or not it is in force, as dobara prints that name.
    pub fn name_on(line: &str) -> Option<String> {
        let quarantine = Self::parse(line, SystemTime::UNIX_EPOCH).ok()?;
        quarantine.names.first().map(|name| name.replace(r"\#", "#"))
    }

    /// The entry for a test that dobara printed as `name`, unless it would cover other tests too, or none.
    pub fn entry_for(name: &str) -> Option<String> {
        let mut entry = String::new();
        for character in name.chars() {
            if character == '#' && (entry.is_empty() || entry.ends_with([' ', '\\', '#'])) {
                entry.push('\\');
            }
            entry.push(character);
        }
        let is_pattern = name.contains(MASK) || name.ends_with(CUT_MARK) || name.contains(char::REPLACEMENT_CHARACTER);
        let is_exact = !is_pattern && printable(&entry) == entry && Self::name_on(&entry).as_deref() == Some(name);
        is_exact.then_some(entry)
    }

    /// A regex for the tests whose names dobara prints as these.
    pub fn pattern(&self) -> Option<String> {
        let names: Vec<String> = self.names.iter().map(|name| name_pattern(name)).collect();
        (!names.is_empty()).then(|| format!(r"^\s*(?:{})\s*$", names.join("|")))
    }
}

/// A comment starts at a `#` with blanks on both sides. A name that has one is written with `\#`.
fn split_comment(entry: &str) -> (&str, &str) {
    let is_blank = |character: char| character == ' ' || character == '\t';
    let starts_comment =
        |at: &usize| entry[..*at].ends_with(is_blank) && entry[at + 1..].chars().next().is_none_or(is_blank);
    entry
        .match_indices('#')
        .map(|(at, _)| at)
        .find(starts_comment)
        .map_or((entry, ""), |at| (entry[..at].trim_end(), &entry[at + 1..]))
}

/// The date in a comment, and when that day starts. A date with no known word before it is only a remark.
fn last_day(comment: &str) -> Result<Option<(&str, SystemTime)>> {
    let words: Vec<&str> = comment.split([' ', '\t', ':', ',', ';', '=']).filter(|word| !word.is_empty()).collect();
    let is_keyword = |word: &str| ["until", "expires"].iter().any(|keyword| word.eq_ignore_ascii_case(keyword));
    let is_date = |word: &str| word.starts_with(|first: char| first.is_ascii_digit());
    let Some(date) = words.windows(2).find(|pair| is_keyword(pair[0]) && is_date(pair[1])).map(|pair| pair[1]) else {
        return Ok(None);
    };
    let start = humantime::parse_rfc3339(&format!("{date}T00:00:00Z"));
    Ok(Some((date, start.map_err(|_| anyhow!("its date cannot be read; write it as in: # until 2027-01-31"))?)))
}

/// Allows for what printing does to a name: a line break becomes a space, a secret is masked, and a long name is cut.
fn name_pattern(name: &str) -> String {
    let name = name.replace(r"\#", "#");
    let (start, rest) = match name.strip_suffix(CUT_MARK) {
        Some(start) => (start, r"[\s\S]*"),
        None => (name.as_str(), ""),
    };
    let word = |word: &str| word.split(MASK).map(escape_for_regex).collect::<Vec<_>>().join(r"\S+");
    start.split([' ', '\t']).map(word).collect::<Vec<_>>().join(r"[ \t\r\n]") + rest
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn on(day: &str, text: &str) -> Result<Quarantine> {
        Quarantine::parse(text, humantime::parse_rfc3339(day).unwrap())
    }

    fn covers(entry: &str, name: &str) -> bool {
        let pattern = on("2027-01-01T00:00:00Z", entry).unwrap().pattern().unwrap();
        regex::Regex::new(&pattern).unwrap().is_match(name)
    }

    #[test]
    fn an_entry_lasts_through_its_day() {
        let text = "# flaky\n\na::b # until 2027-01-31, ticket 12\nC::d#e\t#\tseen on 2020-01-01\n";
        assert_eq!(on("2027-01-31T23:59:59Z", text).unwrap().names, ["a::b", "C::d#e"]);
        let later = on("2027-02-01T00:00:00Z", text).unwrap();
        assert_eq!(later.names, ["C::d#e"]);
        assert_eq!(later.expired, [ExpiredEntry { line: 3, name: "a::b".into(), last_day: "2027-01-31".into() }]);
    }

    #[test]
    fn an_entry_that_cannot_be_read_is_named_by_its_line() {
        for entry in ["test_total", "a::", "a::b # until 31/01/2027", "a::b # expires 2027-02-30"] {
            let error = on("2027-01-01T00:00:00Z", &format!("a::b\n{entry}")).unwrap_err().to_string();
            assert!(error.starts_with("line 2: "), "{error}");
        }
    }

    #[test]
    fn a_name_is_matched_as_it_was_printed() {
        assert!(covers("a::b[https://***@host/]", "a::b[https://user:word@host/]"));
        assert!(covers("a::two lines", "a::two\nlines") && covers(r"a::issue \# 5", "a::issue # 5"));
        assert!(covers(&format!("a::long{CUT_MARK}"), "a::longer") && !covers("a::long", "a::longer"));
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn a_written_entry_covers_only_its_test(name in r"[#a]?t::[a #*.\\\[]{0,5}b", other in r"#?t::[a #*.\\]{0,3}b") {
            let Some(entry) = Quarantine::entry_for(&name) else {
                prop_assert!(name.contains(MASK) || name.contains("#["));
                return Ok(());
            };
            let line = format!("{entry}  # 2 flakes");
            prop_assert!(covers(&line, &name));
            prop_assert_eq!(covers(&line, &other), name == other);
            prop_assert!(!covers(&line, &name.replacen(' ', "  ", 1)) || !name.contains(' '));
        }

        #[test]
        fn an_entry_covers_its_own_test_and_no_other(name in r"[a-c.+?()\[\]{}|^$/\\é-]{1,8}", other in "[a-c]{1,8}", junk in "\\PC{0,20}") {
            let entry = format!("t::{name}");
            prop_assert!(covers(&entry, &entry));
            let other_is_covered = covers(&entry, &format!("t::{other}"));
            prop_assert_eq!(other_is_covered, name == other);
            let _ = on("2027-01-01T00:00:00Z", &format!("a::b # until {junk}\n{junk}"));
        }
    }
}
