//! Turns files, as people save them, into UTF-8.

use std::io::Read;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

/// Drops a byte order mark, and converts from the encoding that the file `declares`, or else from UTF-16 that has a
/// mark, as PowerShell 5 saves it. Any other bytes pass unchanged, even if they are not UTF-8.
pub fn decoder(source: impl Read, declares: Option<&'static Encoding>) -> impl Read {
    DecodeReaderBytesBuilder::new().encoding(declares).utf8_passthru(true).strip_bom(true).build(source)
}

/// What `decoder` makes of bytes in memory.
pub fn decode(bytes: &[u8], declares: Option<&'static Encoding>) -> Vec<u8> {
    let mut decoded = Vec::with_capacity(bytes.len());
    // Reading from memory cannot fail.
    let _ = decoder(bytes, declares).read_to_end(&mut decoded);
    decoded
}

/// A line of UTF-8 without the spaces around it, or the U+FEFF that `cat` leaves where each joined file began.
pub fn trim_line(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}
