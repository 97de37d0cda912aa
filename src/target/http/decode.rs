//! Undoes a body's `Content-Encoding` a piece at a time, so that a compression bomb costs bounded memory.

use std::cell::RefCell;
use std::io::{self, BufReader, Read};
use std::rc::Rc;

use bytes::{Buf, Bytes};

use crate::os::pipe::ROOMY;

pub const ACCEPTED: &str = "deflate, gzip, br, zstd";

/// Each layer has a window of its own.
const MOST_LAYERS: usize = 3;
/// 8 MiB, the most that RFC 9659 lets a server use.
const ZSTD_WINDOW_LOG: u32 = 23;

#[derive(Default)]
pub struct Decoder {
    /// In the order that they were applied.
    codings: Vec<String>,
    inbox: Inbox,
    /// Built at the first byte, which tells the two kinds of `deflate` apart.
    reader: Option<Box<dyn Read>>,
}

/// Bytes from the wire. Reading it when it is empty, and not closed, would block.
#[derive(Clone, Default)]
struct Inbox(Rc<RefCell<(Bytes, bool)>>);

impl Decoder {
    pub fn new(content_encoding: &str) -> Self {
        let codings = content_encoding.split(',').map(|coding| coding.trim().to_ascii_lowercase());
        let codings = codings.filter(|coding| !["", "identity", "none"].contains(&coding.as_str())).collect();
        Self { codings, ..Self::default() }
    }

    pub fn is_plain(&self) -> bool {
        self.codings.is_empty()
    }

    /// Call it only once `pull` has given `None`.
    pub fn push(&mut self, bytes: Bytes) {
        self.inbox.0.borrow_mut().0 = bytes;
    }

    pub fn close(&mut self) {
        self.inbox.0.borrow_mut().1 = true;
    }

    /// The next decoded bytes, or `None` if more must be pushed.
    pub fn pull(&mut self) -> io::Result<Option<Bytes>> {
        if self.is_plain() {
            return Ok(Some(std::mem::take(&mut self.inbox.0.borrow_mut().0)).filter(|bytes| !bytes.is_empty()));
        }
        let first = self.inbox.0.borrow().0.first().copied();
        let reader = match (&mut self.reader, first) {
            (Some(reader), _) => reader,
            (None, Some(first)) => self.reader.insert(layers(&self.codings, self.inbox.clone(), first)?),
            (None, None) => return Ok(None),
        };
        let mut buffer = vec![0; ROOMY];
        match reader.read(&mut buffer) {
            Ok(0) => Ok(None),
            Ok(count) => Ok(Some(Bytes::from(buffer).slice(..count))),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(error),
        }
    }
}

fn layers(codings: &[String], inbox: Inbox, first: u8) -> io::Result<Box<dyn Read>> {
    if codings.len() > MOST_LAYERS {
        return Err(io::Error::other("it has too many layers of encoding"));
    }
    // Some servers leave zlib's wrapper out of `deflate`.
    let is_bare = codings.len() == 1 && first & 0x8f != 0x08;
    codings.iter().rev().try_fold(Box::new(inbox) as Box<dyn Read>, |inner, coding| {
        let inner = BufReader::with_capacity(64 * 1024, inner);
        Ok(match coding.as_str() {
            "gzip" | "x-gzip" => Box::new(flate2::bufread::MultiGzDecoder::new(inner)) as Box<dyn Read>,
            "deflate" if is_bare => Box::new(flate2::bufread::DeflateDecoder::new(inner)),
            "deflate" => Box::new(flate2::bufread::ZlibDecoder::new(inner)),
            "br" => Box::new(brotli_decompressor::Decompressor::new(inner, 64 * 1024)),
            "zstd" => {
                let mut decoder = zstd::Decoder::with_buffer(inner)?;
                decoder.window_log_max(ZSTD_WINDOW_LOG)?;
                Box::new(decoder)
            }
            _ => return Err(io::Error::other(format!("its encoding is none of {ACCEPTED}"))),
        })
    })
}

impl Read for Inbox {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (bytes, closed) = &mut *self.0.borrow_mut();
        if bytes.is_empty() && !*closed {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        bytes.reader().read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
    use proptest::prelude::*;

    use super::*;

    fn decode(coding: &str, wire: &[u8], chunk: usize) -> io::Result<Vec<u8>> {
        let (mut decoder, mut plain) = (Decoder::new(coding), Vec::new());
        for piece in wire.chunks(chunk).map(Some).chain([None]) {
            match piece {
                Some(piece) => decoder.push(Bytes::copy_from_slice(piece)),
                None => decoder.close(),
            }
            while let Some(bytes) = decoder.pull()? {
                plain.extend(bytes);
            }
        }
        Ok(plain)
    }

    fn all(mut reader: impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        bytes
    }

    /// One uncompressed meta-block, then an empty last one.
    fn brotli(plain: &[u8]) -> Vec<u8> {
        let header = ((plain.len() as u32 - 1) << 4 | 1 << 20).to_le_bytes();
        [&header[..3], plain, &[3]].concat()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, ..crate::policy::seeded() })]

        #[test]
        fn any_chunking_decodes_whole_and_a_cut_is_an_error(text in "[a-c]{1,200}", chunk in 1usize..30) {
            let (plain, level) = (text.as_bytes(), Compression::fast());
            let gzip = |bytes: &[u8]| all(GzEncoder::new(bytes, level));
            for (coding, wire) in [
                ("gzip", gzip(plain)),
                ("GZIP", [gzip(&plain[..1]), gzip(&plain[1..])].concat()),
                ("deflate", all(ZlibEncoder::new(plain, level))),
                ("deflate", all(DeflateEncoder::new(plain, level))),
                ("zstd", zstd::encode_all(plain, 1).unwrap()),
                ("br", brotli(plain)),
                ("gzip, br", brotli(&gzip(plain))),
            ] {
                prop_assert_eq!(&decode(coding, &wire, chunk).unwrap(), plain, "{}", coding);
                prop_assert!(decode(coding, &wire[..wire.len() - 1], chunk).is_err(), "{}", coding);
            }
        }
    }
}
