//! Undoes a body's `Content-Encoding` in small steps.
//!
//! A few bytes can decode to gigabytes, or take hours to decode to nothing. So each step gives one layer a bounded
//! input and a bounded output, and the caller lets timers and signals run between steps.

use std::io;

use brotli_decompressor::{BrotliDecompressStream as unbrotli, BrotliResult, BrotliState, StandardAlloc};
use bytes::{Buf, Bytes, BytesMut};
use flate2::{Decompress, FlushDecompress, Status};
use zstd::stream::raw::{DParameter, Operation};

pub const ACCEPTED: &str = "deflate, gzip, br, zstd";

/// Each layer has a window of its own in memory.
const MAX_LAYERS: usize = 3;
/// 8 MiB, the most that RFC 9659 lets a server use.
const ZSTD_WINDOW_LOG: u32 = 23;
const STEP_INPUT_BYTES: usize = 32 * 1024;
const STEP_OUTPUT_BYTES: usize = 256 * 1024;

#[derive(Default)]
pub struct Decoder {
    /// The outermost comes first.
    layers: Vec<Layer>,
    /// The pushed bytes, when there is nothing to undo.
    plain: Bytes,
    buffer: BytesMut,
}

#[derive(Default)]
struct Layer {
    coding: String,
    input: Bytes,
    /// Set within a stream, and `None` before and after one.
    codec: Option<Codec>,
    has_started: bool,
    /// The codec may have more output without more input.
    may_have_output: bool,
    /// How many bytes may still follow the end of the stream.
    allowed_trailer: usize,
}

enum Codec {
    Flate(Decompress),
    Brotli(Box<BrotliState<StandardAlloc, StandardAlloc, StandardAlloc>>),
    Zstd(zstd::stream::raw::Decoder<'static>),
}

impl Decoder {
    pub fn new(content_encoding: &str) -> Self {
        let codings = content_encoding.rsplit(',').map(|coding| coding.trim().to_ascii_lowercase());
        let codings = codings.filter(|coding| !["", "identity", "none"].contains(&coding.as_str()));
        Self { layers: codings.map(|coding| Layer { coding, ..Layer::default() }).collect(), ..Self::default() }
    }

    pub fn is_plain(&self) -> bool {
        self.layers.is_empty()
    }

    /// Call it only after `step` has returned `None`.
    pub fn push(&mut self, bytes: Bytes) {
        *self.layers.first_mut().map_or(&mut self.plain, |layer| &mut layer.input) = bytes;
    }

    /// Does a bounded amount of work and returns its output, which may be empty. `None` asks for more input.
    pub fn step(&mut self) -> io::Result<Option<Bytes>> {
        // The innermost layer with work goes first, so the layer that it feeds has no input left to overwrite.
        let Some(index) = self.layers.iter().rposition(|layer| layer.may_have_output || !layer.input.is_empty()) else {
            return Ok(Some(std::mem::take(&mut self.plain)).filter(|bytes| !bytes.is_empty()));
        };
        if self.layers.len() > MAX_LAYERS {
            return Err(io::Error::other("it has too many layers of encoding"));
        }
        if self.buffer.is_empty() {
            self.buffer = BytesMut::zeroed(STEP_OUTPUT_BYTES);
        }
        let written = self.layers[index].step(&mut self.buffer)?;
        let output = self.buffer.split_to(written).freeze();
        let Some(inner) = self.layers.get_mut(index + 1) else { return Ok(Some(output)) };
        inner.input = output;
        Ok(Some(Bytes::new()))
    }

    /// Fails if the input ended within a stream. An empty body is complete under any coding.
    pub fn check_complete(&self) -> io::Result<()> {
        let is_empty = self.layers.iter().all(|layer| !layer.has_started);
        let has_ended = self.layers.iter().all(|layer| layer.has_started && layer.codec.is_none());
        if is_empty || has_ended { Ok(()) } else { Err(io::Error::other("the compressed stream ends too early")) }
    }
}

impl Layer {
    /// Returns how many bytes it wrote.
    fn step(&mut self, output: &mut [u8]) -> io::Result<usize> {
        if self.codec.is_none() {
            self.codec = self.start_stream()?;
        }
        let Some(codec) = &mut self.codec else { return Ok(0) };
        let (read, written, has_ended) = codec.run(&self.input[..self.input.len().min(STEP_INPUT_BYTES)], output)?;
        if read + written == 0 && !has_ended && !self.input.is_empty() {
            return Err(io::Error::other("the compressed stream is corrupt"));
        }
        self.input.advance(read);
        self.may_have_output = written > 0 && !has_ended;
        if has_ended {
            self.codec = None;
        }
        Ok(written)
    }

    /// The codec for the stream that the input starts, or `None` if the input was only a trailer.
    fn start_stream(&mut self) -> io::Result<Option<Codec>> {
        let follows_a_stream = std::mem::replace(&mut self.has_started, true);
        Ok(Some(match self.coding.as_str() {
            // These two formats allow several streams in a row.
            "gzip" | "x-gzip" => Codec::Flate(Decompress::new_gzip(15)),
            "zstd" => {
                let mut decoder = zstd::stream::raw::Decoder::new()?;
                decoder.set_parameter(DParameter::WindowLogMax(ZSTD_WINDOW_LOG))?;
                Codec::Zstd(decoder)
            }
            _ if follows_a_stream => {
                let left = self.allowed_trailer.checked_sub(std::mem::take(&mut self.input).len());
                self.allowed_trailer = left.ok_or_else(|| io::Error::other("data follows the compressed stream"))?;
                return Ok(None);
            }
            "deflate" => {
                // Some servers leave out zlib's header, and some of those keep its checksum. curl accepts both.
                let has_header = self.input.first().is_some_and(|first| first & 0x8f == 0x08);
                self.allowed_trailer = if has_header { 0 } else { 4 };
                Codec::Flate(Decompress::new(has_header))
            }
            "br" => {
                // The strict decoder refuses the large-window variant, which may ask for 1 GiB of memory.
                let heap = StandardAlloc::default();
                Codec::Brotli(Box::new(BrotliState::new_strict(heap, heap, heap)))
            }
            _ => return Err(io::Error::other(format!("its encoding is none of {ACCEPTED}"))),
        }))
    }
}

impl Codec {
    /// Returns the bytes read, the bytes written, and whether the stream has ended.
    fn run(&mut self, input: &[u8], output: &mut [u8]) -> io::Result<(usize, usize, bool)> {
        match self {
            Self::Flate(state) => {
                let (read, written) = (state.total_in(), state.total_out());
                let status = state.decompress(input, output, FlushDecompress::None)?;
                let (read, written) = (state.total_in() - read, state.total_out() - written);
                Ok((read as usize, written as usize, status == Status::StreamEnd))
            }
            Self::Zstd(state) => {
                let status = state.run_on_buffers(input, output)?;
                Ok((status.bytes_read, status.bytes_written, status.remaining == 0))
            }
            Self::Brotli(state) => {
                let (mut left, mut read, mut room, mut written) = (input.len(), 0, output.len(), 0);
                match unbrotli(&mut left, &mut read, input, &mut room, &mut written, output, &mut 0, state) {
                    BrotliResult::ResultFailure => Err(io::Error::other("the brotli stream is corrupt")),
                    result => Ok((read, written, matches!(result, BrotliResult::ResultSuccess))),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use flate2::Compression;
    use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
    use proptest::prelude::*;

    use super::*;

    fn decode(coding: &str, wire: &[u8], chunk: usize) -> io::Result<Vec<u8>> {
        let (mut decoder, mut plain) = (Decoder::new(coding), Vec::new());
        for part in wire.chunks(chunk) {
            decoder.push(Bytes::copy_from_slice(part));
            while let Some(bytes) = decoder.step()? {
                plain.extend(bytes);
            }
        }
        decoder.check_complete().map(|()| plain)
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
        fn any_chunking_decodes_whole_and_a_cut_or_a_tail_is_an_error(text in "[a-c]{1,200}", chunk in 1usize..30) {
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
                prop_assert!(decode(coding, &[&wire[..], b"extra"].concat(), chunk).is_err(), "{}", coding);
            }
        }
    }
}
