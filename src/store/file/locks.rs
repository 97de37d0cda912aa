//! Kernel locks on single bytes of an empty file. Death releases them, and testing one takes nothing.

use std::fs::File;
use std::io;
use std::ops::Range;

use nix::errno::Errno;
use nix::fcntl::fcntl;

/// Locks of the process. They serve as well, because a run opens the file only once.
#[cfg(not(target_os = "linux"))]
use nix::fcntl::FcntlArg::{F_GETLK as Test, F_SETLK as Set, F_SETLKW as Wait};
/// Locks of an open file, so that they conflict even within one process.
#[cfg(target_os = "linux")]
use nix::fcntl::FcntlArg::{F_OFD_GETLK as Test, F_OFD_SETLK as Set, F_OFD_SETLKW as Wait};

pub type Byte = libc::off_t;

const EXCLUSIVE: libc::c_short = libc::F_WRLCK as _;
const SHARED: libc::c_short = libc::F_RDLCK as _;
const UNLOCKED: libc::c_short = libc::F_UNLCK as _;

pub struct Locks(pub File);

fn request(kind: libc::c_short, start: Byte, length: Byte) -> libc::flock {
    // SAFETY: `flock` holds only integers, for which zero is valid. Its fields differ between systems.
    let mut request: libc::flock = unsafe { std::mem::zeroed() };
    request.l_type = kind;
    request.l_whence = libc::SEEK_SET as _;
    request.l_start = start;
    request.l_len = length;
    request
}

impl Locks {
    /// `false` if another holds it.
    pub fn try_lock(&self, byte: Byte) -> io::Result<bool> {
        match fcntl(&self.0, Set(&request(EXCLUSIVE, byte, 1))) {
            Ok(_) => Ok(true),
            Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    pub fn unlock(&self, byte: Byte) {
        // If this fails, the end of the process releases the lock.
        let _ = fcntl(&self.0, Set(&request(UNLOCKED, byte, 1)));
    }

    /// Blocks until the holder of `byte` lets go. The shared lock that this takes is not seen as a holder.
    pub fn wait_for_release(&self, byte: Byte) -> io::Result<()> {
        fcntl(&self.0, Wait(&request(SHARED, byte, 1)))?;
        self.unlock(byte);
        Ok(())
    }

    /// Some run of bytes in `range` that another holds.
    fn any_in(&self, range: Range<Byte>) -> io::Result<Option<Range<Byte>>> {
        if range.is_empty() {
            return Ok(None);
        }
        let mut found = request(SHARED, range.start, range.end - range.start);
        fcntl(&self.0, Test(&mut found))?;
        let end = if found.l_len == 0 { range.end } else { found.l_start.saturating_add(found.l_len) };
        Ok((found.l_type != UNLOCKED).then(|| found.l_start.max(range.start)..end.min(range.end)))
    }

    /// Up to `most` of the bytes in `range` that others hold, in no order.
    pub fn held_in(&self, range: Range<Byte>, most: usize) -> io::Result<Vec<Byte>> {
        let (mut held, mut unsearched) = (Vec::new(), vec![range]);
        while let Some(range) = unsearched.pop().filter(|_| held.len() < most) {
            if let Some(found) = self.any_in(range.clone())? {
                held.push(found.start);
                unsearched.extend([range.start..found.start, found.end..range.end]);
            }
        }
        Ok(held)
    }

    /// The last byte in `range` that another holds. The kernel names any one, so this bisects.
    pub fn last_in(&self, range: Range<Byte>) -> io::Result<Option<Byte>> {
        let Some(mut last) = self.any_in(range.clone())? else { return Ok(None) };
        let mut end = range.end;
        while last.end < end {
            let middle = last.end + (end - last.end) / 2;
            match self.any_in(middle..end)? {
                Some(later) => last = later,
                None => end = middle,
            }
        }
        Ok(Some(last.end - 1))
    }
}
