//! Replaces secrets in text. dobara's own text is masked sparingly, and text that it quotes thoroughly.

use std::sync::{Arc, LazyLock};

use memchr::memmem;
use regex::bytes::Regex;
use serde::{Serialize, Serializer, ser::Error};
use serde_json::Value;

use super::known::{self, MIN_SECRET_BYTES, Values};
use super::names::is_secret;
use super::{MASK, ambient, urls};
use crate::policy::ansi::without_escapes;
use crate::text::{printable, printable_document};

/// A field of JSON, or `name=value`. The groups are its name and its value.
static FIELD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)"([\w.-]+)" *: *"((?:[^"\\\n]|\\.)+)|([\w.-]+)=["']?([^\s&"']+)"#).expect("a valid pattern")
});

/// A text field of a multipart form. The groups are its name and its value.
static FORM_PART: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s-u); name="([^"]+)"\r\n(?:[^\r]+\r\n)*?\r\n(.*?)\r\n--"#).expect("a valid pattern")
});

/// For text that dobara wrote: a message, an annotation, a reason.
pub fn mask(text: &str) -> String {
    urls::masked_words(&without_sure_values(text), urls::masked)
}

/// For a label, whose URL is meant to be followed and so keeps its path.
pub fn mask_label(text: &str) -> String {
    urls::masked_words(&without_sure_values(text), urls::masked_around_path)
}

/// Masks the error that ends the process, which may quote an argument that was meant as a URL and is not valid.
pub fn mask_error(mut message: String) -> String {
    for argument in ambient::arguments() {
        let argument = argument.to_string_lossy();
        let value = match argument.strip_prefix('-') {
            Some(long) if long.starts_with('-') => long.split_once('=').map_or(long, |(_, value)| value),
            Some(short) => short.get(1..).unwrap_or(short),
            None => &argument,
        };
        // The message may quote one item of a list, or take all before an `=` for the name of a flag.
        let flag = argument.strip_prefix("--").and_then(|long| long.split('=').next());
        for part in std::iter::once(value).chain(value.split(',')).chain(flag) {
            let safe = urls::masked(part);
            if safe != part {
                message = message.replace(part, &safe).replace(&printable(part), &safe);
            }
        }
    }
    message
}

/// For `#[serde(serialize_with)]`: applies `mask` to a string, or to each string of a list.
pub fn serialize<S: Serializer>(text: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
    fn masked(value: Value) -> Value {
        match value {
            Value::String(text) => mask(&text).into(),
            Value::Array(items) => items.into_iter().map(masked).collect(),
            other => other,
        }
    }
    masked(serde_json::to_value(text).map_err(S::Error::custom)?).serialize(serializer)
}

/// For an error reply that goes to stderr. Its links and its complaints about fields stay readable.
pub fn mask_reply(text: &[u8]) -> Vec<u8> {
    Marks::new(text).values(all_values(&known::values())).masked()
}

/// For output that the user asked to keep. Only what requests have sent is masked.
pub fn mask_credentials(text: &[u8]) -> Vec<u8> {
    Marks::new(text).values(known::values().iter().flat_map(|values| values.sure.iter().chain(&values.keys))).masked()
}

/// For one line of a command's output, which a message quotes.
pub fn mask_quoted(line: &str) -> String {
    let masked = Marks::new(line.as_bytes()).values(all_values(&known::values())).fields().masked();
    urls::masked_words(&String::from_utf8_lossy(&masked), urls::masked)
}

/// Hides the value of each field whose name is that of a secret.
pub fn mask_fields(text: &str) -> String {
    String::from_utf8_lossy(&Marks::new(text.as_bytes()).fields().masked()).into_owned()
}

/// For a command or a request that is shown in place of being made. Its URLs keep all that is not known to be secret.
pub fn mask_preview(text: &[u8]) -> Vec<u8> {
    Marks::new(text).values(all_values(&known::values())).fields().named(&FORM_PART).masked()
}

/// The last `lines` lines of some output as plain text, in at most `max_bytes`, with no line end after the last.
/// `is_cut` says that the output began before `end`.
pub fn masked_tail(end: &[u8], is_cut: bool, lines: usize, max_bytes: usize) -> String {
    let (plain, known) = (without_escapes(end), known::values());
    // Masking comes first, because a value that the bound has cut would no longer be found.
    let text = Marks::new(&plain).values(all_values(&known)).cut_values(all_values(&known), is_cut).fields().masked();
    let last = text.trim_ascii_end().rsplit(|byte| *byte == b'\n').take(lines);
    let mut shown: Vec<String> = last.map(shown_line).collect();
    shown.reverse();
    let mut text = shown.join("\n");
    if text.len() > max_bytes {
        text.replace_range(..text.ceil_char_boundary(text.len() - max_bytes + "...".len()), "...");
    }
    text
}

/// What a progress bar last drew on the line.
fn shown_line(line: &[u8]) -> String {
    let drawn = line.rsplit(|byte| *byte == b'\r').find(|drawn| !drawn.is_empty()).unwrap_or_default();
    urls::masked_words(&printable_document(drawn), urls::masked)
}

fn without_sure_values(text: &str) -> String {
    let known = known::values();
    let sure = known.iter().flat_map(|values| &values.sure).chain(&ambient::VALUES.sure);
    String::from_utf8_lossy(&Marks::new(text.as_bytes()).values(sure).masked()).into_owned()
}

fn all_values(known: &[Arc<Values>]) -> impl Iterator<Item = &Vec<u8>> {
    let sets = known.iter().map(AsRef::as_ref).chain([&*ambient::VALUES]);
    sets.flat_map(|values| values.sure.iter().chain(&values.keys).chain(&values.doubtful))
}

/// Which bytes of a text are secret. All are found before any is replaced, because values may overlap.
struct Marks<'a> {
    text: &'a [u8],
    is_secret: Vec<bool>,
}

impl<'a> Marks<'a> {
    fn new(text: &'a [u8]) -> Self {
        Self { text, is_secret: vec![false; text.len()] }
    }

    fn values<'v>(mut self, values: impl Iterator<Item = &'v Vec<u8>>) -> Self {
        for value in values.filter(|value| value.len() <= self.text.len()) {
            memmem::find_iter(self.text, value).for_each(|at| self.is_secret[at..at + value.len()].fill(true));
        }
        self
    }

    /// The start of a value at the text's end, where a command may have been killed, and with `is_cut` the end of a
    /// value at its start.
    fn cut_values<'v>(mut self, values: impl Iterator<Item = &'v Vec<u8>>, is_cut: bool) -> Self {
        let text = self.text;
        for value in values {
            if let Some(from) = (1..value.len()).find(|from| is_cut && text.starts_with(&value[*from..])) {
                self.is_secret[..value.len() - from].fill(true);
            }
            if let Some(len) = (MIN_SECRET_BYTES..value.len()).rfind(|len| text.ends_with(&value[..*len])) {
                self.is_secret[text.len() - len..].fill(true);
            }
        }
        self
    }

    /// Output may hold a secret that nothing else knows yet, such as a new `access_token`.
    fn fields(self) -> Self {
        self.named(&FIELD)
    }

    /// The pattern's groups are a name and its value.
    fn named(mut self, pattern: &Regex) -> Self {
        for field in pattern.captures_iter(self.text) {
            let mut groups = field.iter().skip(1).flatten();
            if let (Some(name), Some(value)) = (groups.next(), groups.next())
                && is_secret(&String::from_utf8_lossy(name.as_bytes()))
            {
                self.is_secret[value.range()].fill(true);
            }
        }
        self
    }

    fn masked(self) -> Vec<u8> {
        let (mut masked, mut at) = (Vec::new(), 0);
        for run in self.is_secret.chunk_by(|one, next| one == next) {
            masked.extend(if run[0] { MASK.as_bytes() } else { &self.text[at..at + run.len()] });
            at += run.len();
        }
        masked
    }
}

#[cfg(test)]
mod tests {
    use http::{HeaderName, HeaderValue};
    use proptest::prelude::*;

    use super::*;
    use crate::secrets::Credentials;

    fn knowing(password: &str) -> Credentials {
        let credentials = Credentials::default();
        credentials.add_body(&serde_json::json!({"password": password}).to_string().into());
        credentials
    }

    fn tail(output: &str, max_bytes: usize) -> String {
        masked_tail(output.as_bytes(), false, 10, max_bytes)
    }

    #[test]
    fn no_part_of_a_value_survives_a_cut() {
        let _known = knowing("XXXXYYYYZZZZ");
        for max_bytes in 3..30 {
            let text = tail("é XXXXYYYYZZZZ é and more\n", max_bytes);
            assert!(text.len() <= max_bytes && !text.contains(['X', 'Y', 'Z']), "{text}");
        }
        assert_eq!(masked_tail(b"YYYYZZZZ\x1b[0m!", true, 10, 100), "***!");
        assert_eq!(tail("killed at XXXXYY", 100), "killed at ***");
    }

    #[test]
    fn a_value_is_found_however_it_is_printed() {
        let _known = [knowing("first\nsecond"), knowing("a\"b/c")];
        assert_eq!(tail("first\r\nsec\x1b[1mond\r\n", 100), "***\n***");
        assert_eq!(tail(r#"a"b/c a\"b/c a\"b\/c a%22b%2Fc"#, 100), "*** *** *** ***");
        assert_eq!(tail("1%\r99%\r\nat 'https://u:p@a.test/?k=v' x", 100), "99%\nat 'https://***@a.test/?***' x");
    }

    #[test]
    fn a_field_with_a_secret_name_is_masked() {
        let printed = r#"{"access_token": "q\"r","kind":"bearer"} user=me&password=x --api-key='y' z"#;
        let shown = r#"{"access_token": "***","kind":"bearer"} user=me&password=*** --api-key='***' z"#;
        assert_eq!(tail(printed, 100), shown);
    }

    #[test]
    fn a_password_that_is_a_word_is_masked_only_where_it_is_quoted() {
        let known = knowing("postgres");
        assert_eq!(mask("postgres://db is not ready"), "postgres://db is not ready");
        assert_eq!(mask_reply(b"wrong: postgres"), b"wrong: ***");
        drop(known);
        assert_eq!(mask_reply(b"wrong: postgres"), b"wrong: postgres");
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn a_credential_is_masked_in_any_text_and_nothing_else_is(
            secret in "Q[0-9][A-Z0-9/+\"%]{6,20}",
            before in "[é, \n]{0,9}",
            after in "[é, \n]{0,9}!",
        ) {
            let (known, header) = (Credentials::default(), HeaderValue::try_from(format!("Token {secret}")).unwrap());
            known.add_header(&HeaderName::from_static("x-auth"), &header);
            let encoded: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
            let expected = format!("{before}***{after}");
            for text in [secret, encoded].map(|spelling| format!("{before}{spelling}{after}")) {
                for masked in [mask(&text), mask_quoted(&text), masked_tail(text.as_bytes(), false, 99, 999)] {
                    prop_assert_eq!(&masked, &expected);
                }
                prop_assert_eq!(mask_reply(text.as_bytes()), expected.as_bytes());
                prop_assert_eq!(mask_credentials(text.as_bytes()), expected.as_bytes());
            }
        }
    }
}
