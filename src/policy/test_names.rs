//! The names of tests, as people read them and as a runner selects them.

use std::fmt;

/// Ends a name that was too long to show whole.
pub const CUT_MARK: &str = "...";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TestName {
    /// The test's class or file, which may be empty.
    place: Box<str>,
    pub name: Box<str>,
}

impl TestName {
    pub fn new(place: &str, name: &str) -> Self {
        Self { place: place.into(), name: name.into() }
    }
}

impl fmt::Display for TestName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.place.is_empty() { f.write_str(&self.name) } else { write!(f, "{}::{}", self.place, self.name) }
    }
}

/// A regex for exactly these names, in the syntax that JavaScript, Go, Rust, Python and PCRE share.
///
/// Go splits a pattern at `/` and `|` unless they are in parentheses, and nextest ends one at an unescaped `/`.
pub fn name_pattern<'a>(names: impl Iterator<Item = &'a str>) -> String {
    format!(r"^\s*({})\s*$", names.map(escape_for_regex).collect::<Vec<_>>().join("|"))
}

pub fn escape_for_regex(name: &str) -> String {
    let escape = |character: char| match character {
        '\\' | '.' | '+' | '*' | '?' | '(' | ')' | '|' | '[' | ']' | '{' | '}' | '^' | '$' | '/' => {
            format!("\\{character}")
        }
        // cmd would end its quotes at a quote, and expand what lies between percent signs.
        '\0'..='\x1f' | '"' | '%' => format!("\\x{:02x}", character as u8),
        // This stands for a character that the report could not hold.
        char::REPLACEMENT_CHARACTER => ".".into(),
        _ => character.into(),
    };
    name.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn a_pattern_matches_its_names_and_no_longer_one(names in proptest::collection::vec("[ -~\n\té]{1,8}", 1..3)) {
            let pattern = regex::Regex::new(&name_pattern(names.iter().map(String::as_str))).unwrap();
            for name in &names {
                let longer = [name, "ü"].concat();
                prop_assert!(pattern.is_match(name) && !pattern.is_match(&longer));
            }
        }
    }
}
