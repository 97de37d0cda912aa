//! Advisory locks on single bytes of a file. The kernel releases them when their holder dies, and a process can
//! test for one without taking it.
//!
//! Where it can, this uses locks that belong to the open file. Elsewhere it uses locks that belong to the process,
//! which exclude the first kind too. Process locks are released when the process closes any descriptor of the file, so
//! the file must not be opened twice or duplicated.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::sync::Arc;

use nix::errno::Errno;
use nix::sys::signal::SigSet;

use crate::platform::concurrent_runs;

pub type Byte = libc::off_t;
/// What another process needs in order to keep a slot taken after dobara has died.
pub type LockHandle = Arc<File>;

const EXCLUSIVE: libc::c_short = libc::F_WRLCK as _;
const SHARED: libc::c_short = libc::F_RDLCK as _;
const UNLOCKED: libc::c_short = libc::F_UNLCK as _;

const WAITER_STACK_BYTES: usize = 64 * 1024;

#[derive(Clone)]
pub struct ByteLocks(Arc<File>);

/// The `fcntl` commands for the two kinds of lock. Linux and macOS have both.
type Operation = (libc::c_int, libc::c_int);
const TEST: Operation = (libc::F_OFD_GETLK, libc::F_GETLK);
const SET: Operation = (libc::F_OFD_SETLK, libc::F_SETLK);
const WAIT: Operation = (libc::F_OFD_SETLKW, libc::F_SETLKW);

fn request(kind: libc::c_short, start: Byte, length: Byte) -> libc::flock {
    // SAFETY: `flock` holds only integers, for which zero is valid. Its fields differ between systems.
    let mut request: libc::flock = unsafe { std::mem::zeroed() };
    request.l_type = kind;
    request.l_whence = libc::SEEK_SET as _;
    request.l_start = start;
    request.l_len = length;
    request
}

impl ByteLocks {
    pub fn new(file: File) -> Self {
        Self(Arc::new(file))
    }

    pub fn handle(&self) -> LockHandle {
        Arc::clone(&self.0)
    }

    fn control(&self, (of_open_file, of_process): Operation, lock: &mut libc::flock) -> nix::Result<()> {
        // SAFETY: each of these commands reads or writes one `flock`, and the file is open.
        let mut call = |command| Errno::result(unsafe { libc::fcntl(self.0.as_raw_fd(), command, &raw mut *lock) });
        match call(of_open_file) {
            // Some sandboxes and emulators have only the locks of a process.
            // Process locks would not keep the items of a batch from each other.
            Err(Errno::EINVAL | Errno::ENOSYS | Errno::EOPNOTSUPP | Errno::EPERM) => {
                if concurrent_runs::are_expected() { Err(Errno::EOPNOTSUPP) } else { call(of_process) }
            }
            result => result,
        }
        .map(drop)
    }

    /// `false` if another process holds it.
    pub fn try_lock(&self, byte: Byte) -> io::Result<bool> {
        match self.control(SET, &mut request(EXCLUSIVE, byte, 1)) {
            Ok(()) => Ok(true),
            Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
            Err(error @ (Errno::EINVAL | Errno::ENOSYS | Errno::EOPNOTSUPP | Errno::ENOLCK)) => {
                let or_one_job = if concurrent_runs::are_expected() { ", or try -j 1" } else { "" };
                Err(io::Error::other(format!(
                    "file locks do not work there ({}); give --state a local directory or a Redis URL{or_one_job}",
                    error.desc()
                )))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Takes a lock that others can take too. This works on a directory as well.
    pub fn lock_shared(&self, byte: Byte) -> io::Result<()> {
        Ok(self.control(SET, &mut request(SHARED, byte, 1))?)
    }

    /// Whether another process has a lock of either kind in `range`.
    pub fn is_any_locked(&self, range: Range<Byte>) -> io::Result<bool> {
        Ok(self.conflict(EXCLUSIVE, range)?.is_some())
    }

    pub fn unlock(&self, byte: Byte) {
        // If this fails, the end of the process releases the lock.
        let _ = self.control(SET, &mut request(UNLOCKED, byte, 1));
    }

    /// Starts a thread that calls `then` once `byte` is not locked exclusively, or with the error that ended its wait.
    /// The thread waits by asking for a shared lock, which `held_in` and `last_in` do not count.
    pub fn on_release(&self, byte: Byte, then: impl FnOnce(io::Result<()>) + Send + 'static) -> io::Result<()> {
        let locks = self.clone();
        let wait = move || {
            let _ = SigSet::all().thread_block();
            let released = locks.control(WAIT, &mut request(SHARED, byte, 1));
            then(released.map(|()| locks.unlock(byte)).map_err(io::Error::from));
        };
        std::thread::Builder::new().stack_size(WAITER_STACK_BYTES).spawn(wait).map(drop)
    }

    /// Some bytes in `range` on which another process's lock would refuse a lock of this `kind`.
    fn conflict(&self, kind: libc::c_short, range: Range<Byte>) -> io::Result<Option<Range<Byte>>> {
        if range.is_empty() {
            return Ok(None);
        }
        let mut found = request(kind, range.start, range.end - range.start);
        self.control(TEST, &mut found)?;
        let end = if found.l_len == 0 { range.end } else { found.l_start.saturating_add(found.l_len) };
        Ok((found.l_type != UNLOCKED).then(|| found.l_start.max(range.start)..end.min(range.end)))
    }

    /// Up to `most` of the bytes in `range` that others hold, in no order.
    pub fn held_in(&self, range: Range<Byte>, most: usize) -> io::Result<Vec<Byte>> {
        let (mut held, mut unsearched) = (Vec::new(), vec![range]);
        while let Some(range) = unsearched.pop().filter(|_| held.len() < most) {
            if let Some(found) = self.conflict(SHARED, range.clone())? {
                held.push(found.start);
                unsearched.extend([range.start..found.start, found.end..range.end]);
            }
        }
        Ok(held)
    }

    /// The last byte in `range` that another holds. The kernel names any one, so this bisects.
    pub fn last_in(&self, range: Range<Byte>) -> io::Result<Option<Byte>> {
        let Some(mut last) = self.conflict(SHARED, range.clone())? else { return Ok(None) };
        let mut end = range.end;
        while last.end < end {
            let middle = last.end + (end - last.end) / 2;
            match self.conflict(SHARED, middle..end)? {
                Some(later) => last = later,
                None => end = middle,
            }
        }
        Ok(Some(last.end - 1))
    }
}
