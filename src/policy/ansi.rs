//! Removes ANSI escape sequences from a command's output.
//!
//! The crates for this job need UTF-8 or drop other bytes too, and output may be any bytes.

use std::borrow::Cow;

use memchr::memchr;

const ESCAPE: u8 = 0x1b;

/// The text without its colour and cursor sequences. Other bytes are kept, whether or not they are UTF-8.
pub fn without_escapes(text: &[u8]) -> Cow<'_, [u8]> {
    if memchr(ESCAPE, text).is_none() {
        return Cow::Borrowed(text);
    }
    let mut plain = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = memchr(ESCAPE, rest) {
        plain.extend_from_slice(&rest[..at]);
        // ECMA-48: an optional `[`, then parameter and intermediate bytes, then one final byte.
        let (body, inner) = match &rest[at + 1..] {
            [b'[', body @ ..] => (body, 0x20..=0x3f),
            body => (body, 0x20..=0x2f),
        };
        rest = match &body[body.iter().take_while(|byte| inner.contains(*byte)).count()..] {
            [0x30..=0x7e, after @ ..] => after,
            after => after,
        };
    }
    plain.extend_from_slice(rest);
    Cow::Owned(plain)
}
