//! Bytes that are kept beside a name's record: the output of runs, and cached answers. Blobs are private to the user
//! and expire, and each name has room for only so many.

use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;

use crate::policy::guards::MAX_ENDED_RUNS;

#[derive(Clone, Copy)]
pub enum BlobKind {
    /// What a run printed, under its run id.
    Output,
    /// The stdout of a call that succeeded, under a hash of the call.
    Answer,
}

impl BlobKind {
    pub const ALL: [Self; 2] = [Self::Output, Self::Answer];
    /// The most bytes of one kind under one name.
    pub(super) const MAX_TOTAL_BYTES: u64 = 128 << 20;

    /// A sweep that finds too many bytes leaves this many, so that the next one is not due at once.
    pub(super) const TRIMMED_BYTES: u64 = Self::MAX_TOTAL_BYTES / 8 * 7;
    /// A sweep reads every blob's header, so it is due only after one store for each so many blobs that it left,
    /// at a limit, or after `SWEEP_INTERVAL`.
    pub(super) const BLOBS_PER_STORE: usize = 4;
    pub(super) const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

    /// What the kind is called in file names and keys.
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Output => "output",
            Self::Answer => "cache",
        }
    }

    pub(super) fn max_count(self) -> usize {
        match self {
            Self::Output => MAX_ENDED_RUNS,
            Self::Answer => 1000,
        }
    }

    /// How many a sweep leaves if it finds too many.
    pub(super) fn trimmed_count(self) -> usize {
        match self {
            Self::Output => MAX_ENDED_RUNS,
            Self::Answer => 875,
        }
    }
}

pub struct Blob {
    pub bytes: Vec<u8>,
    pub age: Duration,
}

/// One name's blobs of one kind. Keys are lowercase hex digits, at least 16 of them. Any of these futures may be
/// dropped at any moment.
#[async_trait(?Send)]
pub trait Blobs {
    /// The blob, unless it has expired or is as old as `max_age`.
    async fn get(&self, key: &str, max_age: Duration) -> Result<Option<Blob>>;

    /// Stores a blob in one step. If a sweep is due, also removes expired blobs, and the oldest beyond the
    /// kind's limits.
    async fn put(&self, key: &str, bytes: Vec<u8>, lifetime: Duration) -> Result<()>;

    /// Removes every blob, and says whether there was one.
    async fn clear(&self) -> Result<bool>;

    /// Takes the right to produce a key's blob, unless another caller has it. The right ends with `unlock` or with its
    /// holder.
    async fn try_lock(&self, key: &str) -> Result<bool>;

    async fn unlock(&self, key: &str);
}
