//! Puts text into a script as data.

use std::ffi::OsStr;

/// One word for any Unix shell.
pub fn quoted(text: &OsStr) -> Vec<u8> {
    [b"'", &replaced(text.as_encoded_bytes(), b"'", |_| br"'\''".into())[..], b"'"].concat()
}

/// The text with something else in place of each special byte.
pub fn replaced(text: &[u8], special: &[u8], by: fn(u8) -> Vec<u8>) -> Vec<u8> {
    text.iter().flat_map(|&byte| if special.contains(&byte) { by(byte) } else { vec![byte] }).collect()
}
