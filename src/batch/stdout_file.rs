//! A stdout that is a regular file, as under `>> out`. Part of a result can be taken out of it again.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use super::journal::{OutputRange, ResultsFile};
use crate::platform::stdio::Stream;
use crate::platform::{FileId, files};

/// A kill ends a write only between two pages. Results are written in pieces that end there too, so a file that ends
/// elsewhere has been added to by another program, and is left alone.
pub const PAGE_BYTES: u64 = 4096;

#[derive(Clone)]
pub struct StdoutFile {
    file: Arc<File>,
    pub id: ResultsFile,
}

impl StdoutFile {
    pub fn open() -> io::Result<Option<Self>> {
        let file = Stream::Stdout.duplicate()?;
        let Some(metadata) = files::regular_metadata(&file)? else { return Ok(None) };
        let created = metadata.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let created = created.and_then(|time| time.as_micros().try_into().ok());
        Ok(Some(Self { id: ResultsFile { inode: FileId::of(&file)?.number, created }, file: file.into() }))
    }

    /// Where the next result will go.
    pub fn next_range(&self, length: u64) -> io::Result<OutputRange> {
        let from = self.file.metadata()?.len();
        Ok(OutputRange { inode: self.id.inode, from, to: from + length })
    }

    /// Removes the start of a result whose write has just failed.
    pub fn take_back(&self, range: OutputRange) -> io::Result<()> {
        self.cut(range, 1)
    }

    /// Removes the start of a result that an earlier invocation was writing when it died.
    pub fn repair(&self, range: OutputRange) -> io::Result<()> {
        self.cut(range, PAGE_BYTES)
    }

    fn cut(&self, OutputRange { inode, from, to }: OutputRange, unit: u64) -> io::Result<()> {
        let length = self.file.metadata()?.len();
        // In a file that stderr shares, messages may be among those bytes.
        let is_own = inode == self.id.inode && !Stream::Stdout.shares_file_with(Stream::Stderr);
        if is_own && from < length && length < to && length.is_multiple_of(unit) {
            self.file.set_len(from)?;
            (&*self.file).seek(SeekFrom::Start(from))?;
        }
        Ok(())
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }
}
