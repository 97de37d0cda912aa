//! The standard streams as Windows handles.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::windows::io::{AsHandle, BorrowedHandle};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use windows_sys::Win32::Foundation::{CompareObjectHandles, HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Console::{
    GetConsoleMode, STD_ERROR_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, SetStdHandle,
};

use super::file_id::FileId;
use super::files::{self, kind_of};
use super::{check, pipe, raw};
use crate::platform::stdio::{Stream, StreamKind};

/// A write keeps its file open while `redirect_to` puts another in its place.
static FILES: [Mutex<Option<Arc<File>>>; 3] = [const { Mutex::new(None) }; 3];

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let file = self.file()?;
        // A console would draw UTF-8 in its own code page, so the standard library gives it the characters.
        if is_console(&file) && str::from_utf8(bytes).is_ok() {
            let console: &mut dyn Write = if *self == Self::Stdout { &mut io::stdout() } else { &mut io::stderr() };
            return console.write_all(bytes).and_then(|()| console.flush()).map(|()| bytes.len());
        }
        (&*file).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream {
    fn slot(self) -> MutexGuard<'static, Option<Arc<File>>> {
        FILES[self as usize].lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn file(self) -> io::Result<Arc<File>> {
        let mut slot = self.slot();
        let file = match slot.take() {
            Some(file) => file,
            None => Arc::new(self.with_handle(|handle| handle.try_clone_to_owned())?.into()),
        };
        Ok(Arc::clone(slot.insert(file)))
    }

    fn with_handle<T>(self, action: impl FnOnce(BorrowedHandle) -> T) -> T {
        match self {
            Self::Stdin => action(io::stdin().as_handle()),
            Self::Stdout => action(io::stdout().as_handle()),
            Self::Stderr => action(io::stderr().as_handle()),
        }
    }

    /// Whether the path names the file behind this stream.
    pub fn is_at(self, path: &Path) -> bool {
        self.id().is_some_and(|id| id.is_at(path))
    }

    fn id(self) -> Option<FileId> {
        self.file().ok().filter(|file| kind_of(file) == StreamKind::File).and_then(|file| FileId::of(&file).ok())
    }

    pub fn duplicate(self) -> io::Result<File> {
        self.file()?.try_clone()
    }

    /// Points the stream at another file, for dobara and for the commands that it starts.
    pub fn redirect_to(self, file: impl AsHandle) -> io::Result<()> {
        let (file, mut slot) = (File::from(file.as_handle().try_clone_to_owned()?), self.slot());
        let name = [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE][self as usize];
        // SAFETY: the slot keeps the handle open for as long as it is the standard one.
        check(unsafe { SetStdHandle(name, raw(&file)) })?;
        *slot = Some(Arc::new(file));
        Ok(())
    }

    pub fn kind(self) -> StreamKind {
        self.file().map_or(StreamKind::Device, |file| kind_of(&file))
    }

    pub fn shares_file_with(self, other: Self) -> bool {
        let (Ok(own), Ok(others)) = (self.file(), other.file()) else { return false };
        match kind_of(&own) {
            StreamKind::File => self.id().is_some_and(|id| other.id() == Some(id)),
            StreamKind::Terminal => others.is_terminal(),
            // SAFETY: both handles are open.
            StreamKind::Pipe | StreamKind::Device => unsafe { CompareObjectHandles(raw(&own), raw(&others)) != 0 },
        }
    }

    /// A device that is no console is taken for `NUL`.
    pub fn is_null(self) -> bool {
        self.kind() == StreamKind::Device
    }

    /// cmd opens a file for `>>` as it does for `>`, and then seeks.
    pub fn appends(self) -> bool {
        false
    }

    /// Nothing here tells a runner's pipe from any other.
    pub fn stdout_is_job_log() -> bool {
        false
    }

    /// Whether this is a pipe whose reader has gone.
    pub fn is_abandoned(self) -> bool {
        self.file().is_ok_and(|file| kind_of(&file) == StreamKind::Pipe && pipe::is_abandoned(&file))
    }

    /// Points any missing stream at `NUL`.
    ///
    /// Also stops commands from inheriting these handles, since each command is given its own. Otherwise a daemon
    /// would keep dobara's stdout open even where its own stdout is another pipe.
    pub fn open_if_closed() -> io::Result<()> {
        for stream in [Self::Stdin, Self::Stdout, Self::Stderr] {
            // SAFETY: the call touches no memory, and fails for a handle that is missing.
            if stream.with_handle(|handle| unsafe { SetHandleInformation(raw(&handle), HANDLE_FLAG_INHERIT, 0) }) == 0 {
                stream.note_closed();
                stream.redirect_to(File::options().read(true).write(true).open(files::NULL_DEVICE)?)?;
            }
        }
        Ok(())
    }
}

fn is_console(file: &File) -> bool {
    // SAFETY: the handle is open, and the call writes one integer.
    unsafe { GetConsoleMode(raw(file), &mut 0) != 0 }
}
