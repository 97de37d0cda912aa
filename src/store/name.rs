//! A name, and the form of it that is safe in a file name or a Redis key.

use std::fmt;

use anyhow::{Result, ensure};

use crate::platform::RESTRICTS_FILE_NAMES;

/// File systems allow 255 bytes, and the longest suffix needs some.
const MAX_ESCAPED: usize = 240;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    text: String,
    escaped: String,
}

impl Name {
    pub fn new(text: &str) -> Result<Self> {
        let escaped = escape(text, is_plain);
        ensure!(!text.is_empty(), "a name cannot be empty");
        // Messages and state show the name, and this would hold a password.
        let is_redis_url = text.starts_with("redis") && text.contains("://");
        ensure!(!is_redis_url, "a Redis URL is not a name; put --state before it");
        check_length(&escaped)?;
        Ok(Self { text: text.to_owned(), escaped })
    }

    /// `None` for anything that [`Name::escaped`] does not produce.
    pub(super) fn from_escaped(escaped: &str) -> Option<Self> {
        Self::unescape(escaped).filter(|name| name.escaped == escaped)
    }

    /// `None` for anything that [`Name::file_stem`] does not produce.
    pub(super) fn from_file_stem(stem: &str) -> Option<Self> {
        Self::unescape(stem).filter(|name| name.file_stem() == stem)
    }

    fn unescape(escaped: &str) -> Option<Self> {
        Self::new(&percent_encoding::percent_decode_str(escaped).decode_utf8().ok()?).ok()
    }

    /// What the names of this name's files begin with.
    pub(super) fn file_stem(&self) -> String {
        if RESTRICTS_FILE_NAMES { restricted_file_stem(&self.text) } else { self.escaped.clone() }
    }

    pub(super) fn check_fits_file_name(&self) -> Result<()> {
        check_length(&self.file_stem())
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub(super) fn escaped(&self) -> &str {
        &self.escaped
    }
}

fn check_length(escaped: &str) -> Result<()> {
    ensure!(
        escaped.len() <= MAX_ESCAPED,
        "the name is too long ({} bytes once escaped, and the limit is {MAX_ESCAPED}); give a shorter --name",
        escaped.len()
    );
    Ok(())
}

fn is_plain(at: usize, c: char) -> bool {
    c.is_alphanumeric() || "_:@+=,".contains(c) || (at > 0 && ".-".contains(c))
}

fn escape(text: &str, keeps: impl Fn(usize, char) -> bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        if keeps(at, c) {
            escaped.push(c);
        } else {
            escaped.extend(c.encode_utf8(&mut [0; 4]).bytes().map(percent_encoding::percent_encode_byte));
        }
    }
    escaped
}

/// Also escapes `:`, every letter that has a case except a to z, and the start of a name such as `con` or `com1.x`,
/// which Windows takes for a device.
fn restricted_file_stem(text: &str) -> String {
    let first_word = text.split('.').next().unwrap_or_default().trim_end_matches(char::is_numeric);
    let is_device = ["con", "prn", "aux", "nul", "com", "lpt"].contains(&first_word);
    escape(text, |at, c| {
        let has_case = c.to_lowercase().ne([c]) || c.to_uppercase().ne([c]);
        is_plain(at, c) && c != ':' && (c.is_ascii_lowercase() || !has_case) && !(is_device && at == 0)
    })
}

/// Safe for a terminal, and without the secrets of a name that is a URL.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::text::printable(&crate::secrets::urls::masked_if_url(&self.text)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn restricted_file_names_differ_in_more_than_case_and_name_no_device() {
        let stems = ["db:5432", "Db", "é日", "con", "com1.x", "console"].map(restricted_file_stem);
        assert_eq!(stems, ["db%3A5432", "%44b", "%C3%A9日", "%63on", "%63om1.x", "console"]);
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn any_name_is_one_plain_file_name_and_comes_back(text in "(?s)(.|[./%{}\\x00-]){1,20}") {
            let name = Name::new(&text).unwrap();
            prop_assert!(!name.escaped().contains(['/', '\0', '{', '}']), "{:?}", name);
            prop_assert!(!name.escaped().starts_with(['.', '-']));
            prop_assert_eq!(Name::from_escaped(name.escaped()), Some(name));
        }
    }
}
