//! A name, and the form of it that is safe in a file name or a Redis key.

use std::fmt::{self, Write};

use anyhow::{Result, ensure};

/// File systems allow 255 bytes, and the longest suffix needs some.
const MAX_ESCAPED: usize = 240;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    text: String,
    escaped: String,
}

impl Name {
    pub fn new(text: &str) -> Result<Self> {
        let mut escaped = String::with_capacity(text.len());
        for (at, c) in text.char_indices() {
            if c.is_alphanumeric() || "_:@+=,".contains(c) || (at > 0 && ".-".contains(c)) {
                escaped.push(c);
            } else {
                c.encode_utf8(&mut [0; 4]).bytes().try_for_each(|byte| write!(escaped, "%{byte:02X}"))?;
            }
        }
        ensure!(!text.is_empty(), "a name cannot be empty");
        // Messages and state show the name, and this would hold a password.
        let is_redis_url = text.starts_with("redis") && text.contains("://");
        ensure!(!is_redis_url, "a Redis URL is not a name; put --state before it");
        ensure!(
            escaped.len() <= MAX_ESCAPED,
            "the name is too long ({} bytes once escaped, and the limit is {MAX_ESCAPED}); give a shorter --name",
            escaped.len()
        );
        Ok(Self { text: text.to_owned(), escaped })
    }

    /// `None` for anything that [`Name::escaped`] does not produce.
    pub(super) fn from_escaped(escaped: &str) -> Option<Self> {
        let text = percent_encoding::percent_decode_str(escaped).decode_utf8().ok()?;
        Self::new(&text).ok().filter(|name| name.escaped == escaped)
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub(super) fn escaped(&self) -> &str {
        &self.escaped
    }
}

/// Safe for a terminal, and without the secrets of a name that is a URL.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::text::printable(&crate::secret::masked_if_url(&self.text)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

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
