//! Bytes kept for later: in memory up to a small bound, then in an unlinked temporary file.

use std::io::{self, Read, Seek, SeekFrom, Write};

use tempfile::{SpooledData, SpooledTempFile};

use crate::platform::{AsyncStdout, TEMPORARY_DIRECTORY_VARIABLE};

const MAX_MEMORY_BYTES: usize = 1024 * 1024;

pub struct Spool {
    file: SpooledTempFile,
    len: u64,
}

impl Default for Spool {
    fn default() -> Self {
        Self { file: SpooledTempFile::new(MAX_MEMORY_BYTES), len: 0 }
    }
}

impl Spool {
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

    pub fn push_to(self, stdout: &mut AsyncStdout) {
        match self.file.into_inner() {
            SpooledData::InMemory(bytes) => stdout.push(bytes.into_inner().into()),
            SpooledData::OnDisk(file) => stdout.push_file(file, self.len),
        }
    }

    /// Writes everything from `offset` on.
    pub fn copy_to(&mut self, offset: u64, sink: &mut impl Write) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(offset))?;
        let capacity = self.len.min(crate::platform::IO_BUFFER_BYTES as u64) as usize;
        io::copy(&mut io::BufReader::with_capacity(capacity, &mut self.file), sink).map(drop)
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
