//! Holds stdout back by default, for a command or a reply, and gives way when it can hold no more.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::Notify;

use super::spool::Spool;
use super::stdout;
use crate::platform::stdio::Stream;

/// A pipe's reader may want only the start of an endless stream, as in `yes | head`.
const MAX_FOR_PIPE: u64 = 256 << 20;
/// A reader that gets nothing for this long may take the run for hung.
pub const LONG_HOLD: Duration = Duration::from_secs(10);

// A process has one stdout, and one `HoldBack` for it at a time.
static IS_HOLDING: AtomicBool = AtomicBool::new(false);
static HOLD_BEGAN: Notify = Notify::const_new();
static HAS_GIVEN_WAY: AtomicBool = AtomicBool::new(false);

pub struct HoldBack {
    spool: Spool,
    limit: u64,
    is_released: bool,
}

impl HoldBack {
    /// Holds all that is bound for a file, and the start of what is bound for a pipe.
    pub fn for_data() -> Self {
        Self::up_to(if stdout::is_data_file() { u64::MAX } else { MAX_FOR_PIPE })
    }

    pub fn up_to(limit: u64) -> Self {
        Self { spool: Spool::default(), limit, is_released: false }
    }

    pub fn len(&self) -> u64 {
        self.spool.len()
    }

    /// Keeps bytes from the start of `bytes`, and returns the rest, which must go to stdout after `release`.
    ///
    /// Nobody asked for this hold, so a spool that is full or cannot be made is only a lower limit.
    pub fn keep<'a>(&mut self, mut bytes: &'a [u8]) -> &'a [u8] {
        if self.is_released || self.len() + bytes.len() as u64 > self.limit {
            return bytes;
        }
        if !bytes.is_empty() && !IS_HOLDING.swap(true, Relaxed) {
            HOLD_BEGAN.notify_one();
        }
        while !bytes.is_empty()
            && let Ok(count @ 1..) = self.spool.write(bytes)
        {
            bytes = &bytes[count..];
        }
        bytes
    }

    /// Gives up what is held, and holds nothing from now on.
    pub fn release(&mut self) -> Spool {
        self.is_released = true;
        IS_HOLDING.store(false, Relaxed);
        std::mem::take(&mut self.spool)
    }

    /// Keeps the bytes, or else writes them to `stdout` after all that was kept. A slow reader blocks the call.
    pub fn keep_or_pass_on(&mut self, bytes: &[u8], stdout: &mut Stream) -> io::Result<()> {
        // Once the reader has gone, the write must fail as it would have without the hold.
        let rest = if !self.is_released && stdout.is_abandoned() { bytes } else { self.keep(bytes) };
        if !rest.is_empty() && !self.is_released {
            HAS_GIVEN_WAY.store(true, Relaxed);
            self.release().copy_to(0, stdout)?;
        }
        stdout.write_all(rest)
    }
}

impl Drop for HoldBack {
    fn drop(&mut self) {
        IS_HOLDING.store(false, Relaxed);
    }
}

/// Whether `keep_or_pass_on` has passed anything on. Its thread may still be writing.
pub fn has_given_way() -> bool {
    HAS_GIVEN_WAY.load(Relaxed)
}

/// Resolves once data has been held for `LONG_HOLD`.
pub async fn long_hold() {
    loop {
        HOLD_BEGAN.notified().await;
        tokio::time::sleep(LONG_HOLD).await;
        if IS_HOLDING.load(Relaxed) && stdout::is_data() {
            return;
        }
    }
}
