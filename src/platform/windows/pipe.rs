//! Reading pipes without getting stuck in them. Windows cannot wait for an anonymous pipe to be ready, so this polls.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::windows::io::{AsHandle, FromRawHandle};
use std::ptr::{null, null_mut};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use windows_sys::Wdk::Storage::FileSystem::{
    FILE_PIPE_CLOSING_STATE, FILE_PIPE_LOCAL_INFORMATION, FilePipeLocalInformation, NtQueryInformationFile,
};
use windows_sys::Win32::System::IO::IO_STATUS_BLOCK;
use windows_sys::Win32::System::Pipes::{CreatePipe, PeekNamedPipe};

use super::{check, raw};
use crate::platform::{IO_BUFFER_BYTES, threads};

/// The pause between two looks at a pipe doubles from the first of these to the second.
const SHORTEST_PAUSE: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(8);
/// How long a thread goes on watching a pipe for a future that may have been dropped.
const WATCH_TIME: Duration = Duration::from_millis(250);

/// Dropping this ends every wait of the `Cancellation` that came with it.
pub struct CancelOnDrop(#[expect(dead_code, reason = "it is kept to be dropped")] Arc<()>);

/// Lets a thread wait for a pipe until it is told to stop.
pub struct Cancellation(Weak<()>);

impl Cancellation {
    pub fn new() -> io::Result<(Self, CancelOnDrop)> {
        let owner = Arc::new(());
        Ok((Self(Arc::downgrade(&owner)), CancelOnDrop(owner)))
    }

    /// Waits until a read would not block. False if the wait was cancelled.
    pub fn wait_to_read(&self, pipe: &impl AsHandle) -> io::Result<bool> {
        self.wait_until(|| Ok(is_readable(pipe)))
    }

    /// False if the wait was cancelled.
    pub(super) fn wait_until(&self, mut is_done: impl FnMut() -> io::Result<bool>) -> io::Result<bool> {
        let mut pauses = pauses();
        while self.0.strong_count() > 0 {
            if is_done()? {
                return Ok(true);
            }
            pauses.next().into_iter().for_each(std::thread::sleep);
        }
        Ok(false)
    }
}

fn pauses() -> impl Iterator<Item = Duration> {
    std::iter::successors(Some(SHORTEST_PAUSE), |pause| Some(LONGEST_PAUSE.min(*pause * 2)))
}

/// A pipe for a command's output. The standard library's holds only 4 KiB.
pub fn for_output() -> io::Result<(PipeReader, PipeWriter)> {
    let (mut reader, mut writer) = (null_mut(), null_mut());
    // SAFETY: the call writes two new handles, which nothing else owns.
    unsafe {
        check(CreatePipe(&mut reader, &mut writer, null(), IO_BUFFER_BYTES as u32))?;
        Ok((PipeReader::from_raw_handle(reader), PipeWriter::from_raw_handle(writer)))
    }
}

/// Asking fails at the end of a pipe, and for a file. A read returns at once from either.
fn is_readable(source: &impl AsHandle) -> bool {
    !matches!(peek(source), Ok(0))
}

/// Whether a read would not block, after waiting so long at most.
pub fn is_readable_within(source: impl AsHandle, time: Duration) -> io::Result<bool> {
    let began = Instant::now();
    for pause in pauses() {
        if is_readable(&source) {
            return Ok(true);
        }
        let Some(left) = time.checked_sub(began.elapsed()).filter(|left| !left.is_zero()) else { break };
        std::thread::sleep(pause.min(left));
    }
    Ok(false)
}

/// Resolves when a read may not block. The runtime's timer is too coarse to keep up with a busy pipe.
pub async fn readable(source: &File) -> io::Result<()> {
    loop {
        let source = source.try_clone()?;
        if threads::blocking(move || is_readable_within(source, WATCH_TIME)).await? {
            return Ok(());
        }
    }
}

/// One read of at most `limit` bytes. `None` if there is nothing yet; empty at the end.
pub fn read_if_ready(mut source: &File, limit: usize) -> io::Result<Option<Vec<u8>>> {
    if !is_readable(source) {
        return Ok(None);
    }
    let mut bytes = vec![0; limit];
    let count = source.read(&mut bytes)?;
    bytes.truncate(count);
    Ok(Some(bytes))
}

/// How many bytes are in the pipe.
pub fn unread(pipe: impl AsHandle) -> io::Result<usize> {
    peek(&pipe).or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(0) } else { Err(error) })
}

fn peek(pipe: &impl AsHandle) -> io::Result<usize> {
    let mut count = 0;
    // SAFETY: the handle is open, and the call writes one integer.
    check(unsafe { PeekNamedPipe(raw(pipe), null_mut(), 0, null_mut(), &mut count, null_mut()) })?;
    Ok(count as usize)
}

pub fn peek_whole_stdin(_: Duration) -> io::Result<Option<Vec<u8>>> {
    Err(io::ErrorKind::Unsupported.into())
}

/// No stream here is such a socket.
pub fn is_message_socket(_: impl AsHandle) -> bool {
    false
}

/// Whether the reader of a pipe has gone.
pub(super) fn is_abandoned(pipe: &impl AsHandle) -> bool {
    let (mut status, mut info) = (IO_STATUS_BLOCK::default(), FILE_PIPE_LOCAL_INFORMATION::default());
    let size = size_of_val(&info) as u32;
    // SAFETY: the handle is open, and the buffer has the type and the size that this class of information needs.
    let result = unsafe {
        NtQueryInformationFile(raw(pipe), &mut status, (&raw mut info).cast(), size, FilePipeLocalInformation)
    };
    result == 0 && info.NamedPipeState == FILE_PIPE_CLOSING_STATE
}

/// Windows cannot make a pipe non-blocking for one process alone, so there is never one of these.
pub enum NonBlockingStdout {}

impl NonBlockingStdout {
    pub fn open() -> Option<Self> {
        None
    }

    pub async fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        match *self {}
    }

    pub async fn splice(&mut self, _: &File, _offset: u64, _length: usize) -> io::Result<usize> {
        match *self {}
    }
}
