//! Bytes kept for later: in memory up to a small bound, then in an unlinked temporary file.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use crate::platform::TEMPORARY_DIRECTORY_VARIABLE;

const MAX_MEMORY_BYTES: usize = 1024 * 1024;

trait Storage: Read + Write + Seek + Send {}
impl<T: Read + Write + Seek + Send> Storage for T {}

pub struct Spool {
    file: Box<dyn Storage>,
    len: u64,
}

impl Default for Spool {
    fn default() -> Self {
        Self { file: Box::new(tempfile::SpooledTempFile::new(MAX_MEMORY_BYTES)), len: 0 }
    }
}

impl Spool {
    pub fn from_file(file: File) -> Self {
        Self { len: file.metadata().map_or(0, |metadata| metadata.len()), file: Box::new(file) }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.read(buffer)
    }

    /// Writes everything from `offset` on.
    pub fn copy_to(&mut self, offset: u64, sink: &mut impl Write) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(offset))?;
        io::copy(&mut io::BufReader::with_capacity(crate::platform::IO_BUFFER_BYTES, &mut self.file), sink).map(drop)
    }
}

impl Write for Spool {
    /// Appends.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written =
            self.file.seek(SeekFrom::Start(self.len)).and_then(|_| self.file.write(bytes)).map_err(|error| {
                let directory = std::env::temp_dir();
                io::Error::new(
                    error.kind(),
                    format!(
                        "cannot spool to {}: {error}; free some space or set {TEMPORARY_DIRECTORY_VARIABLE}",
                        directory.display()
                    ),
                )
            })?;
        self.len += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The last bytes of a stream, in bounded memory.
pub struct Tail {
    bytes: VecDeque<u8>,
    limit: usize,
    dropped: u64,
}

impl Tail {
    pub fn new(limit: usize) -> Self {
        Self { bytes: VecDeque::new(), limit, dropped: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let excess = (self.bytes.len() + bytes.len()).saturating_sub(self.limit);
        let from_old = excess.min(self.bytes.len());
        self.bytes.drain(..from_old);
        self.bytes.extend(&bytes[excess - from_old..]);
        self.dropped += excess as u64;
    }

    /// How many bytes came before those that were kept, and the kept ones.
    pub fn into_parts(self) -> (u64, Vec<u8>) {
        (self.dropped, self.bytes.into())
    }
}
