//! What holds of masking, whatever the secret and the text around it are.

use super::{Credentials, mask, mask_credentials, mask_label, mask_quoted, mask_reply, masked_tail, urls};

/// `bytes` are a word on one line, and then a text. A secret is made of the word, and replaces each `~` of the text.
pub fn check(bytes: &[u8]) {
    let (word, text) = bytes.split_at(memchr::memchr(b'\n', bytes).unwrap_or(bytes.len()));
    let word = String::from_utf8_lossy(word);
    check_known_secret(&word, text);
    check_url(&word);
}

fn check_known_secret(word: &str, text: &[u8]) {
    // Masks, escapes and decoding add these characters, and could so spell a secret that has them.
    let word: String =
        word.chars().filter(|letter| !letter.is_control() && !"*\\\u{fffd}".contains(*letter)).take(40).collect();
    let (secret, known) = (format!("Q9{word}zz"), Credentials::default());
    known.add_body(&serde_json::json!({"password": secret}).to_string().into());
    let bytes = text.split(|byte| *byte == b'~').collect::<Vec<_>>().join(secret.as_bytes());
    let (text, max_bytes) = (String::from_utf8_lossy(&bytes), 3 + bytes.len() % 200);
    let tail = masked_tail(&bytes, bytes.len().is_multiple_of(2), 3, max_bytes);
    assert!(tail.len() <= max_bytes && tail.lines().count() <= 3);
    assert!(!tail.contains(|letter: char| letter.is_control() && !"\n\t".contains(letter)));
    let texts = [mask(&text), mask_label(&text), mask_quoted(&text), tail].map(String::into_bytes);
    for masked in texts.into_iter().chain([mask_reply(&bytes), mask_credentials(&bytes)]) {
        assert_eq!(memchr::memmem::find(&masked, secret.as_bytes()), None, "{}", masked.escape_ascii());
    }
}

/// A URL's password and query are masked by their place alone.
fn check_url(word: &str) {
    const SECRET: &str = "unknown";
    let word = word.replace('w', "");
    for url in [
        format!("https://user:{word}{SECRET}@a.test/"),
        format!("redis://:{SECRET}{word}@a.test"),
        format!("https://a.test/{word}?key={SECRET}"),
        format!("https://a.test/?key={word}{SECRET}"),
    ] {
        assert!(!urls::masked(&url).contains(SECRET), "{url}");
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::policy::seeded())]

    #[test]
    fn no_secret_survives(
        word in "[a1é:/@?#;=&.%\" ]{0,8}",
        text in "(~|https://|token=|\x1b\\[0m|[aé:/@?=&\"\r\n ]){0,12}",
    ) {
        check(format!("{word}\n{text}").as_bytes());
    }
}
