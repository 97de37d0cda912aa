//! The controlling terminal, whose modes a killed command may leave raw or without echo.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::LazyLock;

use nix::sys::termios::{SetArg, Termios, tcgetattr, tcsetattr};
use nix::unistd::{getpgrp, tcgetpgrp};

static CONTROLLING: LazyLock<Option<File>> =
    LazyLock::new(|| File::options().read(true).custom_flags(libc::O_NONBLOCK).open("/dev/tty").ok());

pub fn is_attached() -> bool {
    CONTROLLING.is_some()
}

/// The terminal, if we are in its foreground. From the background its modes belong to someone else.
fn in_foreground() -> Option<&'static File> {
    CONTROLLING.as_ref().filter(|terminal| tcgetpgrp(terminal) == Ok(getpgrp()))
}

pub struct Modes(Option<Termios>);

impl Modes {
    pub fn save() -> Self {
        Self(in_foreground().and_then(|terminal| tcgetattr(terminal).ok()))
    }

    pub fn restore(&self) {
        if let (Some(saved), Some(terminal)) = (&self.0, in_foreground()) {
            let _ = tcsetattr(terminal, SetArg::TCSANOW, saved);
        }
    }
}

/// Whether a progress bar may be drawn on stderr: it is a terminal, and we are not a background job there.
pub fn can_draw() -> bool {
    std::io::IsTerminal::is_terminal(&std::io::stderr()) && (!is_attached() || in_foreground().is_some())
}
