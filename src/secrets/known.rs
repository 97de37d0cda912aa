//! The end of an attempt's output as plain text with secrets masked, for the log and for a monitor.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

use crate::output::transcript::Transcript;
use crate::policy::ansi::without_escapes;
use crate::secrets::fields::is_secret_field;
use crate::secrets::urls::{MASK, masked_if_url};
use crate::text::printable_document;

/// How much output is read. Colour codes and progress bars can make it far longer than the text that it shows.
const WINDOW_BYTES: usize = 64 * 1024;
/// Masking a shorter value would damage ordinary text, and give the value away.
const MIN_SECRET_BYTES: usize = 4;
/// Output can quote only a token that is in use, so a long batch need not keep them all.
const MAX_RECENT: usize = 64;
/// A variable with one of these words in its name holds a secret.
const SECRET_WORDS: &str = "auth cookie credential credentials dsn key keys pass passphrase passwd password pat \
    secret secrets token tokens webhook";
/// A variable whose name ends in one of these words only says where a secret is, or whose it is.
const PUBLIC_LAST_WORDS: &str = "dir file path sock user username";

/// A field of JSON, or `name=value`. The groups are its name and its value.
static FIELD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)"([\w.-]+)" *: *"((?:[^"\\\n]|\\.)+)|([\w.-]+)=["']?([^\s&"']+)"#).expect("a valid pattern")
});

/// The values to mask. Each is one line, because a terminal changes the line ends of what is printed.
#[derive(Clone, Default)]
pub struct Secrets {
    values: Vec<Vec<u8>>,
    followed: Vec<RecentSecrets>,
}

/// The last few values of credentials that change during a run. Clones share them.
#[derive(Clone, Default)]
pub struct RecentSecrets(Rc<RefCell<VecDeque<Vec<Vec<u8>>>>>);

impl RecentSecrets {
    pub fn remember(&self, add: impl FnOnce(&mut Secrets)) {
        let (mut recent, mut secrets) = (self.0.borrow_mut(), Secrets::default());
        add(&mut secrets);
        if recent.back() != Some(&secrets.values) {
            recent.push_back(secrets.values);
        }
        if recent.len() > MAX_RECENT {
            recent.pop_front();
        }
    }
}

impl Secrets {
    /// The values of variables with a secret-looking name, and the password of any that holds a URL.
    pub fn of_environment() -> Self {
        let mut secrets = Self::default();
        for (name, value) in std::env::vars_os() {
            if is_secret_variable(&name.to_string_lossy()) {
                secrets.add(value.as_encoded_bytes());
            }
            let url = value.to_str().filter(|text| text.contains("://")).and_then(|text| url::Url::parse(text).ok());
            if let Some(password) = url.as_ref().and_then(url::Url::password) {
                secrets.add(password.as_bytes());
                secrets.add(&percent_encoding::percent_decode_str(password).collect::<Vec<u8>>());
            }
        }
        secrets
    }

    /// Also adds the value as a URL and a JSON string would spell it.
    pub fn add(&mut self, value: &[u8]) {
        let is_switch = |line: &[u8]| line.eq_ignore_ascii_case(b"true") || line.eq_ignore_ascii_case(b"false");
        for line in value.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii) {
            if line.len() < MIN_SECRET_BYTES || is_switch(line) {
                continue;
            }
            let json = serde_json::Value::from(String::from_utf8_lossy(line)).to_string();
            let in_url: String = url::form_urlencoded::byte_serialize(line).collect();
            let spellings = [&json.as_bytes()[1..json.len() - 1], in_url.as_bytes()];
            self.values.extend(spellings.into_iter().filter(|spelling| *spelling != line).chain([line]).map(Vec::from));
        }
    }

    /// Also masks whatever `recent` comes to hold.
    pub fn follow(&mut self, recent: &RecentSecrets) {
        self.followed.push(recent.clone());
    }

    /// Masks only the followed values, for output that is otherwise stored as it is.
    pub fn mask_followed(&self, text: &[u8]) -> Vec<u8> {
        let mut is_secret = vec![false; text.len()];
        for secret in self.followed_values() {
            memmem::find_iter(text, &secret).for_each(|at| is_secret[at..at + secret.len()].fill(true));
        }
        masked_where(text, &is_secret)
    }

    fn followed_values(&self) -> Vec<Vec<u8>> {
        self.followed.iter().flat_map(|recent| recent.0.borrow().clone()).flatten().collect()
    }

    /// The last `lines` lines of an attempt, in at most `max_bytes`, with no line end after the last.
    pub fn masked_tail(&self, transcript: &Transcript, attempt: u64, lines: usize, max_bytes: usize) -> String {
        let (bytes, is_cut) = transcript.end_of(attempt, WINDOW_BYTES);
        // Masking comes first, because a value that the bound has cut would no longer be found.
        let text = self.mask(&without_escapes(&bytes), is_cut);
        let last = text.trim_ascii_end().rsplit(|byte| *byte == b'\n').take(lines);
        let mut shown: Vec<String> = last.map(shown_line).collect();
        shown.reverse();
        let mut text = shown.join("\n");
        if text.len() > max_bytes {
            text.replace_range(..text.ceil_char_boundary(text.len() - max_bytes + "...".len()), "...");
        }
        text
    }

    /// Also masks the start of a value at the text's end, where a command may have been killed, and with `is_cut` the
    /// end of a value at its start.
    fn mask(&self, text: &[u8], is_cut: bool) -> Vec<u8> {
        let mut is_secret = vec![false; text.len()];
        for secret in self.values.iter().chain(&self.followed_values()) {
            for at in memmem::find_iter(text, secret) {
                is_secret[at..at + secret.len()].fill(true);
            }
            if let Some(from) = (1..secret.len()).find(|from| is_cut && text.starts_with(&secret[*from..])) {
                is_secret[..secret.len() - from].fill(true);
            }
            if let Some(len) = (MIN_SECRET_BYTES..secret.len()).rfind(|len| text.ends_with(&secret[..*len])) {
                is_secret[text.len() - len..].fill(true);
            }
        }
        // A reply may hold a secret that nothing else knows yet, such as a new `access_token`.
        for field in FIELD.captures_iter(text) {
            let mut groups = field.iter().skip(1).flatten();
            if let (Some(name), Some(value)) = (groups.next(), groups.next())
                && is_secret_field(&String::from_utf8_lossy(name.as_bytes()))
            {
                is_secret[value.range()].fill(true);
            }
        }
        masked_where(text, &is_secret)
    }
}

fn masked_where(text: &[u8], is_secret: &[bool]) -> Vec<u8> {
    let (mut masked, mut at) = (Vec::new(), 0);
    for run in is_secret.chunk_by(|one, next| one == next) {
        masked.extend(if run[0] { MASK.as_bytes() } else { &text[at..at + run.len()] });
        at += run.len();
    }
    masked
}

/// What a progress bar last drew on the line, without the logins and queries of URLs.
fn shown_line(line: &[u8]) -> String {
    let drawn = line.rsplit(|byte| *byte == b'\r').find(|drawn| !drawn.is_empty()).unwrap_or_default();
    let is_delimiter = |character: char| character.is_whitespace() || "\"'<>".contains(character);
    let mask = |piece: &str| {
        let word = piece.trim_end_matches(is_delimiter);
        masked_if_url(word) + &piece[word.len()..]
    };
    printable_document(drawn).split_inclusive(is_delimiter).map(mask).collect()
}

fn is_secret_variable(name: &str) -> bool {
    let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word));
    let mut words = name.split(|letter: char| !letter.is_ascii_alphabetic());
    let is_public = is_in("pwd oldpwd", name)
        || name.starts_with("GIT_CONFIG_KEY_")
        || words.clone().next_back().is_some_and(|last| is_in(PUBLIC_LAST_WORDS, last));
    !is_public && (is_secret_field(name) || words.any(|word| is_in(SECRET_WORDS, word)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::platform::stdio::Stream;

    fn tail(secret: &str, output: &str, max_bytes: usize) -> String {
        let (transcript, mut secrets) = (Transcript::new(true), Secrets::default());
        let recorder = transcript.recorder();
        recorder.record(Stream::Stdout, output.as_bytes());
        transcript.add(1, String::new, &recorder);
        secrets.add(secret.as_bytes());
        secrets.masked_tail(&transcript, 1, 10, max_bytes)
    }

    #[test]
    fn no_part_of_a_value_survives_a_cut() {
        for max_bytes in 3..30 {
            let text = tail("XXXXYYYYZZZZ", "é XXXXYYYYZZZZ é and more\n", max_bytes);
            assert!(text.len() <= max_bytes && !text.contains(['X', 'Y', 'Z']), "{text}");
        }
        let fills_window = "\x1b[0m".repeat(WINDOW_BYTES / 4 - 2);
        assert_eq!(tail("XXXXYYYYZZZZ", &format!("XXXXYYYYZZZZ{fills_window}!"), 100), "***!");
        assert_eq!(tail("XXXXYYYYZZZZ", "killed at XXXXYY", 100), "killed at ***");
    }

    #[test]
    fn a_value_is_found_however_it_is_printed() {
        assert_eq!(tail("first\nsecond", "first\r\nsec\x1b[1mond\r\n", 100), "***\n***");
        assert_eq!(tail("a\"b/c", r#"a"b/c a\"b/c a%22b%2Fc"#, 100), "*** *** ***");
        assert_eq!(tail("", "1%\r99%\r\nat 'https://u:p@a.test/?k=v' x", 100), "99%\nat 'https://***@a.test/?***' x");
    }

    #[test]
    fn a_field_with_a_secret_name_is_masked() {
        let printed = r#"{"access_token": "a\"b","kind":"bearer"} user=me&password=x --api-key='y' z"#;
        let shown = r#"{"access_token": "***","kind":"bearer"} user=me&password=*** --api-key='***' z"#;
        assert_eq!(tail("", printed, 100), shown);
    }

    #[test]
    fn variables_are_judged_by_their_names() {
        for name in ["GITHUB_TOKEN", "PGPASSWORD", "MYSQL_PWD", "SECRET_KEY_BASE", "npm_config__auth", "DB_PASS2"] {
            assert!(is_secret_variable(name), "{name}");
        }
        for name in ["PWD", "OLDPWD", "PATH", "SSH_AUTH_SOCK", "GIT_AUTHOR_NAME", "PASSWORD_FILE", "KEYBOARD"] {
            assert!(!is_secret_variable(name), "{name}");
        }
    }
}
