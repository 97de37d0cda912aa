//! Locks on single bytes of a file. The system releases them when their holder dies, and a process can list them.
//!
//! Windows cannot say which bytes are locked. So the holder of a byte also keeps a marker open for writing: an empty
//! file that is named after the byte, in a directory beside the lock file. The open marker is what counts as the lock,
//! and the locked byte only gives waiters something to sleep on. Byte 0 is never listed, so it has no marker.
//!
//! Unlike a lock, an open file can be shared with another process, and then lasts until both have ended.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsHandle;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use windows_sys::Win32::Foundation::{
    DUPLICATE_SAME_ACCESS, DuplicateHandle, ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_SHARE_DELETE, FILE_SHARE_READ, GetFinalPathNameByHandleW, LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY,
    LockFileEx, UnlockFile,
};
use windows_sys::Win32::System::IO::OVERLAPPED;
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::{check, has_code, raw};

pub type Byte = i64;
/// What a command needs in order to keep a slot taken after dobara has died.
pub type LockHandle = ByteLocks;

const UNLISTED: Byte = 0;
/// The longest path that Windows allows, in UTF-16 units.
const LONGEST_PATH: usize = 32_768;
/// How often a waiter looks at a marker that has outlived its byte's lock.
const RECHECK_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub struct ByteLocks(Arc<LockFile>);

struct LockFile {
    /// These come first, so that they are closed before the file is and its waiters wake.
    markers: Mutex<BTreeMap<Byte, File>>,
    file: File,
    path: OnceLock<PathBuf>,
}

impl ByteLocks {
    pub fn new(file: File) -> Self {
        Self(Arc::new(LockFile { markers: Mutex::default(), file, path: OnceLock::new() }))
    }

    pub fn handle(&self) -> LockHandle {
        self.clone()
    }

    fn markers(&self) -> MutexGuard<'_, BTreeMap<Byte, File>> {
        self.0.markers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn path(&self) -> io::Result<&Path> {
        if let Some(path) = self.0.path.get() {
            return Ok(path);
        }
        let mut units = vec![0; LONGEST_PATH];
        // SAFETY: the handle is open, and the length is that of the buffer.
        let length =
            unsafe { GetFinalPathNameByHandleW(raw(&self.0.file), units.as_mut_ptr(), LONGEST_PATH as u32, 0) };
        check(length.cast_signed())?;
        units.truncate(length as usize);
        Ok(self.0.path.get_or_init(|| OsString::from_wide(&units).into()))
    }

    fn marker_directory(&self) -> io::Result<PathBuf> {
        Ok(self.path()?.with_extension("claims"))
    }

    fn marker(&self, byte: Byte) -> io::Result<PathBuf> {
        Ok(self.marker_directory()?.join(byte.to_string()))
    }

    /// `false` if another process holds it.
    pub fn try_lock(&self, byte: Byte) -> io::Result<bool> {
        match lock(&self.0.file, byte, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY) {
            Err(error) if has_code(&error, &[ERROR_LOCK_VIOLATION]) => return Ok(false),
            locked => locked?,
        }
        let marked = if byte == UNLISTED { Ok(true) } else { self.create_marker(byte) };
        if !matches!(marked, Ok(true)) {
            self.unlock(byte);
        }
        marked
    }

    fn create_marker(&self, byte: Byte) -> io::Result<bool> {
        fs::create_dir_all(self.marker_directory()?)?;
        // Only the markers of holders that have died can be deleted.
        for other in self.marked_by_others(0..Byte::MAX)? {
            let _ = fs::remove_file(self.marker(other)?);
        }
        match File::options().write(true).create_new(true).share_mode(FILE_SHARE_READ).open(self.marker(byte)?) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            created => Ok(self.markers().insert(byte, created?).is_none()),
        }
    }

    pub fn unlock(&self, byte: Byte) {
        let was_marked = self.markers().remove(&byte).is_some();
        if was_marked {
            let _ = self.marker(byte).and_then(fs::remove_file);
        }
        // SAFETY: the handle is open. If the call fails, the end of the process releases the lock.
        unsafe { UnlockFile(raw(&self.0.file), byte as u32, (byte >> 32) as u32, 1, 0) };
    }

    /// Shared locks are for a directory, which cannot be locked here.
    pub fn lock_shared(&self, _: Byte) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    /// Whether another process has a lock in `range`.
    pub fn is_any_locked(&self, range: Range<Byte>) -> io::Result<bool> {
        Ok(self.last_in(range)?.is_some())
    }

    /// Makes every lock that is held now last for as long as `process` does, unless both have released it.
    /// The processes that it starts inherit nothing.
    pub(super) fn share_with(&self, process: &impl AsHandle) -> io::Result<()> {
        self.markers().values().try_for_each(|marker| {
            // SAFETY: both handles are open, and the new one belongs to the other process.
            check(unsafe {
                DuplicateHandle(
                    GetCurrentProcess(),
                    raw(marker),
                    raw(process),
                    &mut null_mut(),
                    0,
                    0,
                    DUPLICATE_SAME_ACCESS,
                )
            })
        })
    }

    /// Starts a thread that calls `then` once `byte` is not locked, or with the error that ended its wait.
    pub fn on_release(&self, byte: Byte, then: impl FnOnce(io::Result<()>) + Send + 'static) -> io::Result<()> {
        let (path, marker) = (self.path()?.to_owned(), self.marker(byte)?);
        let wait = move || {
            // Calls on one open file take turns, so a call that blocks needs a file of its own.
            lock(&File::open(path)?, byte, 0)?;
            while is_held(&marker)? {
                std::thread::sleep(RECHECK_INTERVAL);
            }
            Ok(())
        };
        crate::platform::threads::spawn(move || then(wait()))
    }

    /// Up to `most` of the bytes in `range` that others hold, the last first.
    pub fn held_in(&self, range: Range<Byte>, most: usize) -> io::Result<Vec<Byte>> {
        let (mut marked, mut held) = (self.marked_by_others(range)?, Vec::new());
        marked.sort_unstable();
        while let Some(byte) = marked.pop().filter(|_| held.len() < most) {
            if is_held(&self.marker(byte)?)? {
                held.push(byte);
            }
        }
        Ok(held)
    }

    /// The last byte in `range` that another holds.
    pub fn last_in(&self, range: Range<Byte>) -> io::Result<Option<Byte>> {
        Ok(self.held_in(range, 1)?.pop())
    }

    fn marked_by_others(&self, range: Range<Byte>) -> io::Result<Vec<Byte>> {
        let entries = match fs::read_dir(self.marker_directory()?) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let own = self.markers();
        let byte_of = |entry: fs::DirEntry| {
            entry.file_name().to_str()?.parse().ok().filter(|byte| range.contains(byte) && !own.contains_key(byte))
        };
        entries.filter_map(|entry| entry.map(byte_of).transpose()).collect()
    }
}

fn lock(file: &File, byte: Byte, flags: u32) -> io::Result<()> {
    let mut position = OVERLAPPED::default();
    position.Anonymous.Anonymous.Offset = byte as u32;
    position.Anonymous.Anonymous.OffsetHigh = (byte >> 32) as u32;
    // SAFETY: the handle is open and synchronous, so the call has finished with `position` when it returns.
    check(unsafe { LockFileEx(raw(file), flags, 0, 1, 0, &mut position) })
}

/// Whether some process has the marker open for writing. If so, an open that allows no writer fails.
fn is_held(marker: &Path) -> io::Result<bool> {
    let open = || File::options().read(true).share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE).open(marker);
    // Access is denied for the moment in which a marker is being deleted.
    super::files::retry_while_busy(|| match open() {
        Err(error) if has_code(&error, &[ERROR_SHARING_VIOLATION]) => Ok(true),
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => Ok(false),
    })
}
