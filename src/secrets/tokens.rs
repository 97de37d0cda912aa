//! Tells words, numbers and file names from text that could be a token.

/// A token with fewer random characters could be guessed.
const MIN_RANDOM_BYTES: usize = 6;
const MAX_WORD_BYTES: usize = 15;
/// The ids of large services have up to this many digits.
const MAX_NUMBER_BYTES: usize = 12;
/// A UUID has 32. A date with a time has 14.
const MIN_HEX_DIGITS: usize = 16;

/// True unless nearly all of the text reads as words and numbers, as `node-v20.11.0-linux-x64.tar.gz` does.
pub fn could_be_token(text: &str) -> bool {
    let pieces = || text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric());
    let is_hex = pieces().flatten().all(u8::is_ascii_hexdigit) && pieces().flatten().count() >= MIN_HEX_DIGITS;
    is_hex
        || is_chopped_base64(text.as_bytes())
        || pieces().filter(|piece| !is_readable(piece)).flatten().count() >= MIN_RANDOM_BYTES
}

/// `-` and `_` are digits of base64url, and may cut a token into pieces that each look harmless.
fn is_chopped_base64(text: &[u8]) -> bool {
    text.len() >= 20
        && text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte))
        && [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase].iter().all(|is| text.iter().any(is))
        && text.len() < runs_of(text).count() * 3
}

/// Each run is a number or a word. A capital may start a word.
fn runs_of(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.chunk_by(|one, next| {
        (one.is_ascii_digit() && next.is_ascii_digit())
            || (one.is_ascii_alphabetic() && next.is_ascii_lowercase())
            || (one.is_ascii_uppercase() && next.is_ascii_uppercase())
    })
}

/// Random text changes between digits, capitals and small letters every character or two.
fn is_readable(piece: &[u8]) -> bool {
    let runs = || runs_of(piece);
    let is_long = piece.len() >= 12;
    let hides_digits = is_long && runs().rev().skip(1).any(|run| run[0].is_ascii_digit());
    let is_choppy = runs().count() > 2 && piece.len() < runs().count() * if is_long { 4 } else { 3 };
    let capitals = piece.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    let is_jumbled = piece.len() >= 8 && piece.iter().any(u8::is_ascii_lowercase) && capitals * 3 > piece.len();
    !hides_digits && !is_choppy && !is_jumbled && runs().all(is_word_or_number)
}

fn is_word_or_number(run: &[u8]) -> bool {
    if run.iter().all(u8::is_ascii_digit) {
        return run.len() <= MAX_NUMBER_BYTES;
    }
    let is_vowel = |letter: &u8| b"aeiouy".contains(&letter.to_ascii_lowercase());
    run.len() <= MAX_WORD_BYTES && run.split(is_vowel).all(|consonants| consonants.len() < 6)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn names_of_files_and_routes_are_not_tokens() {
        let names = "items 17 v2 T01 i18n SHA256SUMS getUserProfile 12345678901 2026-12-30 ubuntu-24.04.1-live-server-amd64.iso \
            node-v20.11.0-linux-x64.tar.gz numpy-1.26.4-cp312-cp312-manylinux2014_x86_64.whl caf%C3%A9%20menu.pdf";
        for name in names.split(' ') {
            assert!(!could_be_token(name), "{name}");
        }
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn random_text_could_be_a_token(
            token in "[a-zA-Z0-9]{20,40}|[a-z0-9]{20,40}|[a-z]{16,30}|[a-zA-Z0-9_-]{32,68}|[a-f0-9]{8}(-[a-f0-9]{4}){3}-[a-f0-9]{12}",
        ) {
            prop_assert!(could_be_token(&token));
        }
    }
}
