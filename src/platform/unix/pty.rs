//! Pseudo-terminals that stand in for a command's output streams. None is ever a controlling terminal.

use std::fs::{File, Permissions};
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use nix::errno::Errno;
use nix::fcntl::OFlag;
use nix::pty::{Winsize, grantpt, posix_openpt, ptsname, unlockpt};
use nix::sys::signal::{Signal, killpg};
use nix::sys::termios::{OutputFlags, SetArg, tcgetattr, tcsetattr};
use nix::unistd::getpgrp;

use super::{signals, terminal};
use crate::platform::stdio::Stream;

pub const IS_SUPPORTED: bool = true;

/// The size where there is no window to follow.
const DEFAULT_SIZE: Winsize = Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };

static OPEN: Mutex<Vec<Weak<Pty>>> = Mutex::new(Vec::new());

/// While this exists, the pseudo-terminal stays open and has the size of the stream that it stands in for.
pub struct Pty {
    master: OwnedFd,
    stream: Stream,
}

impl Pty {
    /// Also returns the two ends, which are used as those of a pipe are. Bytes pass between them unchanged.
    pub fn open(stream: Stream) -> io::Result<(Arc<Self>, PipeReader, PipeWriter)> {
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        let master = posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC)?;
        grantpt(&master)?;
        unlockpt(&master)?;
        // SAFETY: `ptsname` uses a static buffer. This is the only call, and the lock is held.
        let path = unsafe { ptsname(&master) }?;
        // No key ever arrives here, so a program that tries to read one must get an error and not wait for ever.
        let slave = File::options().write(true).custom_flags(libc::O_NOCTTY).open(path)?;
        // `less` opens its stderr again by name to read keys. This refuses that too, except to root.
        let _ = slave.set_permissions(Permissions::from_mode(0o200));
        let mut modes = tcgetattr(&slave)?;
        modes.output_flags.remove(OutputFlags::OPOST);
        tcsetattr(&slave, SetArg::TCSANOW, &modes)?;

        signals::watch_window(follow_window);
        let pty = Arc::new(Self { master: master.into(), stream });
        pty.copy_size();
        open.retain(|other| other.strong_count() > 0);
        open.push(Arc::downgrade(&pty));
        let reader = pty.master.try_clone()?.into();
        Ok((pty, reader, OwnedFd::from(slave).into()))
    }

    /// Returns whether the size changed.
    fn copy_size(&self) -> bool {
        let size = size_of_window(self.stream).unwrap_or(DEFAULT_SIZE);
        let cells = |size: Winsize| (size.ws_row, size.ws_col);
        let differs = size_of_window(&self.master).map(cells) != Some(cells(size));
        // SAFETY: TIOCSWINSZ reads one `winsize`, and the descriptor is open.
        differs && unsafe { libc::ioctl(self.master.as_raw_fd(), libc::TIOCSWINSZ, &size) } == 0
    }
}

/// Whether a failed read means that every writer has gone. Linux says so with an error, and macOS with an empty read.
pub fn is_end(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::EIO)
}

/// Gives every pseudo-terminal the size that the window has now.
fn follow_window() {
    let open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    let resized = open.iter().filter_map(Weak::upgrade).filter(|pty| pty.copy_size()).count();
    // The terminal signalled the command when it signalled us, so the command may have read the old size.
    if resized > 0 && terminal::is_attached() {
        let _ = killpg(getpgrp(), Signal::SIGWINCH);
    }
}

fn size_of_window(terminal: impl AsFd) -> Option<Winsize> {
    let mut size = DEFAULT_SIZE;
    // SAFETY: TIOCGWINSZ writes one `winsize`, and the descriptor is borrowed for the call.
    Errno::result(unsafe { libc::ioctl(terminal.as_fd().as_raw_fd(), libc::TIOCGWINSZ, &mut size) }).ok()?;
    Some(size)
}
