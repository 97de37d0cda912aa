//! The controlling terminal, whose modes a killed command may leave raw or without echo.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::LazyLock;

use nix::sys::signal::{SigSet, SigmaskHow, Signal, raise};
use nix::sys::termios::{SetArg, Termios, tcgetattr, tcsetattr};
use nix::unistd::{getpgrp, tcgetpgrp, tcsetpgrp};

use super::process_table::ProcessTable;

static CONTROLLING: LazyLock<Option<File>> =
    LazyLock::new(|| File::options().read(true).custom_flags(libc::O_NONBLOCK).open("/dev/tty").ok());

pub fn is_attached() -> bool {
    CONTROLLING.is_some()
}

/// The terminal, if we are in its foreground. From the background its modes belong to someone else.
fn in_foreground() -> Option<&'static File> {
    CONTROLLING.as_ref().filter(|terminal| tcgetpgrp(terminal) == Ok(getpgrp()))
}

/// Stops dobara when its command has suspended itself, as an editor does on Ctrl-Z. The shell watches only dobara.
pub fn follow_stop(signal: i32) {
    if signal == libc::SIGTSTP && is_attached() {
        let _ = raise(Signal::SIGTSTP);
    }
}

/// Takes a command's death by INT for Ctrl-C, as a shell does: a prompt in raw mode reads that key and raises the
/// signal.
pub fn follow_interrupt() {
    if in_foreground().is_some() {
        let _ = raise(Signal::SIGINT);
    }
}

pub struct Modes(Option<Termios>);

impl Modes {
    pub fn save() -> Self {
        Self(in_foreground().and_then(|terminal| tcgetattr(terminal).ok()))
    }

    pub fn restore(&self) {
        let (Some(saved), Some(terminal)) = (&self.0, CONTROLLING.as_ref()) else { return };
        // A killed shell had given the foreground to a group of its own. Taking it back would raise TTOU.
        if tcgetpgrp(terminal).is_ok_and(|group| group != getpgrp() && !ProcessTable::read().has_group(group.as_raw()))
            && let Ok(mask) = SigSet::from(Signal::SIGTTOU).thread_swap_mask(SigmaskHow::SIG_BLOCK)
        {
            let _ = tcsetpgrp(terminal, getpgrp());
            let _ = mask.thread_set_mask();
        }
        if in_foreground().is_some() {
            let _ = tcsetattr(terminal, SetArg::TCSANOW, saved);
        }
    }
}

/// Whether a progress bar may be drawn on stderr: it is a terminal, and we are not a background job there.
pub fn can_draw() -> bool {
    std::io::IsTerminal::is_terminal(&std::io::stderr()) && is_foreground_job()
}

/// True also where there is no controlling terminal.
pub fn is_foreground_job() -> bool {
    !is_attached() || in_foreground().is_some()
}
