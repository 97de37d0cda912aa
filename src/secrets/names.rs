//! What the name of a field, a variable or a header says about its value.

use std::sync::OnceLock;

use http::HeaderName;

/// Every word that names a credential. A word marked `?` also names plain data, so it counts only as a whole word, and
/// never in a body.
static SECRET_WORDS: List = List::new(
    "accesskey accesskeyid apikey appid? appkey assertion auth? authkey authorization bearer \
    cookie? credential credentials dsn? hmac? jwt key? keys? pass? passphrase passwd password pat? privatekey pwd \
    secret secretkey secrets? session? sessionid sid? sig? signature token tokens? webhook?",
);
/// These name a page of a list, and leaving one out would fetch another page.
static PAGE_ENDINGS: List = List::new("continuationtoken nexttoken pagetoken paginationtoken");
/// A name that ends in one of these words only says where a secret is, whose it is, or what kind it is.
static PUBLIC_LAST_WORDS: List = List::new("address bus class desktop dir file manager path sock type user username");

/// Any other header may carry a credential.
static HARMLESS_HEADERS: List = List::new(
    "accept accept-charset accept-encoding accept-language accept-ranges age allow \
    cache-control connection content-digest content-encoding content-language content-length content-md5 \
    content-range content-type date etag expect expires host if-match if-modified-since if-none-match if-range \
    if-unmodified-since last-modified pragma prefer range retry-after retry-after-ms server stripe-should-retry te \
    transfer-encoding upgrade user-agent vary via x-request-id x-should-retry",
);

/// Words with spaces between them. They are split only once, because a batch looks up the names in every request.
struct List(&'static str, OnceLock<Vec<&'static str>>);

impl List {
    const fn new(text: &'static str) -> Self {
        Self(text, OnceLock::new())
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.1.get_or_init(|| self.0.split(' ').collect()).iter().copied()
    }

    fn has(&self, word: &str) -> bool {
        self.words().any(|listed| listed.eq_ignore_ascii_case(word))
    }
}

/// Whether the name is a credential's wherever it stands, whatever its case and punctuation.
pub fn is_secret(name: &str) -> bool {
    let letters = letters_of(name);
    SECRET_WORDS.words().any(|word| letters.ends_with(word)) && !names_page(&letters)
}

/// For a field of a query, where `key` and `sig` are credentials too.
pub fn is_secret_in_query(name: &str) -> bool {
    is_secret(name) || (words_of(name).last().is_some_and(is_secret_word) && !names_page(&letters_of(name)))
}

/// For a variable or a header, where any word counts, as in `SECRET_KEY_BASE`.
pub fn suggests_secret(name: &str) -> bool {
    let is_public = ["pwd", "oldpwd"].iter().any(|folder| folder.eq_ignore_ascii_case(name))
        || name.starts_with("GIT_CONFIG_KEY_")
        || words_of(name).last().is_some_and(|last| PUBLIC_LAST_WORDS.has(last));
    !is_public && (is_secret(name) || words_of(name).any(is_secret_word))
}

/// Whether the header's value may be shown, and may go to another origin.
pub fn is_harmless_header(name: &HeaderName) -> bool {
    let name = name.as_str();
    HARMLESS_HEADERS.has(name) || ((name.contains("ratelimit") || name.ends_with("-version")) && !suggests_secret(name))
}

fn is_secret_word(word: &str) -> bool {
    SECRET_WORDS.words().any(|secret| secret.trim_end_matches('?').eq_ignore_ascii_case(word))
}

fn names_page(letters: &str) -> bool {
    PAGE_ENDINGS.words().any(|ending| letters.ends_with(ending))
}

fn letters_of(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphabetic).map(|letter| letter.to_ascii_lowercase()).collect()
}

/// Splits at punctuation and digits, and before the capital in `licenseKey`.
fn words_of(name: &str) -> impl Iterator<Item = &str> {
    let continues = |one: &u8, next: &u8| !(one.is_ascii_lowercase() && next.is_ascii_uppercase());
    let parts = name.split(|letter: char| !letter.is_ascii_alphabetic());
    parts.flat_map(move |part| part.as_bytes().chunk_by(continues)).filter_map(|word| str::from_utf8(word).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_judged_by_their_names() {
        for name in ["GITHUB_TOKEN", "PGPASSWORD", "MYSQL_PWD", "SECRET_KEY_BASE", "npm_config__auth", "DB_PASS2"] {
            assert!(suggests_secret(name), "{name}");
        }
        for name in ["PWD", "OLDPWD", "PATH", "SSH_AUTH_SOCK", "GIT_AUTHOR_NAME", "PASSWORD_FILE", "KEYBOARD"] {
            assert!(!suggests_secret(name), "{name}");
        }
    }

    #[test]
    fn a_doubtful_word_counts_in_a_query_and_not_in_a_body() {
        for name in ["key", "licenseKey", "X-Goog-Sig", "auth[0]"] {
            assert!(is_secret_in_query(name) && !is_secret(name), "{name}");
        }
        for name in ["monkey", "author", "key_type", "page_token", "nextToken"] {
            assert!(!is_secret_in_query(name), "{name}");
        }
    }
}
