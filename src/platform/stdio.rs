//! The standard streams, with no buffer and no lock. The system's folder adds the methods that need its calls.

use std::io::Write;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::write_queue::WriteQueue;

/// Everything that dobara itself writes to stderr during a run.
pub static MESSAGES: LazyLock<WriteQueue> = LazyLock::new(WriteQueue::default);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Stdin = 0,
    Stdout = 1,
    Stderr = 2,
}

static STDOUT_WAS_CLOSED: AtomicBool = AtomicBool::new(false);

impl Stream {
    /// Whether dobara was started with no stdout, as by `>&-`. The null device has taken its place.
    pub fn stdout_was_closed() -> bool {
        STDOUT_WAS_CLOSED.load(Relaxed)
    }

    pub(super) fn note_closed(self) {
        STDOUT_WAS_CLOSED.fetch_or(self == Self::Stdout, Relaxed);
    }
}

/// What is behind a stream.
#[derive(Clone, Copy, PartialEq)]
pub enum StreamKind {
    /// A regular file or a disk.
    File,
    /// A pipe or a socket: what is read from it is gone.
    Pipe,
    Terminal,
    /// The null device or the like.
    Device,
}

/// Queues one of dobara's own messages for stderr. Nothing can be done if stderr is closed.
pub fn write_message(text: String) {
    MESSAGES.push(move || drop(Stream::Stderr.write_all(text.as_bytes())));
}
