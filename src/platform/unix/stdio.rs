//! The standard streams as Unix descriptors.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, IntoRawFd};
use std::path::Path;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::stat::{FileStat, SFlag, fstat};

use crate::platform::stdio::{Stream, StreamKind};

impl AsFd for Stream {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: `open_if_closed` runs first, and dobara never closes these three.
        unsafe { BorrowedFd::borrow_raw(*self as i32) }
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match nix::unistd::write(*self, bytes) {
                // Another program that shares the stream has made it non-blocking.
                Err(Errno::EAGAIN) => {
                    let _ = poll(&mut [PollFd::new(self.as_fd(), PollFlags::POLLOUT)], PollTimeout::NONE);
                }
                result => return Ok(result?),
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream {
    /// Whether the path names the file behind this stream.
    pub fn is_at(self, path: &Path) -> bool {
        nix::sys::stat::stat(path).is_ok_and(|stat| self.is_file(&stat))
    }

    pub fn duplicate(self) -> io::Result<File> {
        self.as_fd().try_clone_to_owned().map(File::from)
    }

    /// Points stdout or stderr at another file, for dobara and for the commands that it starts.
    pub fn redirect_to(self, file: impl AsFd) -> io::Result<()> {
        Ok(if self == Self::Stdout { nix::unistd::dup2_stdout(file) } else { nix::unistd::dup2_stderr(file) }?)
    }

    pub fn kind(self) -> StreamKind {
        match fstat(self).map_or(SFlag::empty(), |stat| SFlag::from_bits_truncate(stat.st_mode) & SFlag::S_IFMT) {
            SFlag::S_IFREG | SFlag::S_IFBLK => StreamKind::File,
            SFlag::S_IFIFO | SFlag::S_IFSOCK => StreamKind::Pipe,
            _ if nix::unistd::isatty(self) == Ok(true) => StreamKind::Terminal,
            _ => StreamKind::Device,
        }
    }

    fn is_file(self, other: &FileStat) -> bool {
        fstat(self).is_ok_and(|own| (own.st_dev, own.st_ino) == (other.st_dev, other.st_ino))
    }

    pub fn shares_file_with(self, other: Self) -> bool {
        fstat(other).is_ok_and(|stat| self.is_file(&stat))
    }

    pub fn is_null(self) -> bool {
        self.is_at(Path::new(super::files::NULL_DEVICE))
    }

    /// Whether the file was opened as `>>` opens it.
    pub fn appends(self) -> bool {
        nix::fcntl::fcntl(self, nix::fcntl::F_GETFL).is_ok_and(|flags| flags & libc::O_APPEND != 0)
    }

    /// Whether stdout is provably the log that a CI runner or a service manager gave the job.
    pub fn stdout_is_job_log() -> bool {
        super::kernel::stdout_is_job_log()
    }

    /// Whether this is a pipe or socket whose reader has gone.
    pub fn is_abandoned(self) -> bool {
        super::pipe::is_abandoned(self) && self.kind() == StreamKind::Pipe
    }

    /// Points any closed stream at `/dev/null`, so that no file that is opened later is taken for one.
    pub fn open_if_closed() -> io::Result<()> {
        for stream in [Self::Stdin, Self::Stdout, Self::Stderr] {
            // SAFETY: F_GETFD only asks about the number.
            if unsafe { libc::fcntl(stream as i32, libc::F_GETFD) } == -1 {
                stream.note_closed();
                let _ = nix::fcntl::open("/dev/null", nix::fcntl::OFlag::O_RDWR, nix::sys::stat::Mode::empty())?
                    .into_raw_fd();
            }
        }
        Ok(())
    }
}
