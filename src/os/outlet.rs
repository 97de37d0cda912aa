//! Writes to stdout from the runtime without ever blocking it, and without a thread wherever that can be done.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;

use bytes::{Buf, Bytes};
use nix::sys::stat::SFlag;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::sync::oneshot;

use super::stdio::{MESSAGES, Stream};

/// The most that Linux gives an ordinary user's pipe.
const LARGEST_PIPE: usize = 1024 * 1024;

#[derive(Default)]
pub struct Outlet {
    queue: VecDeque<Bytes>,
    /// Chosen at the first write, since `--show` replaces stdout.
    way: Option<Way>,
}

enum Way {
    /// A file or a device, which has no reader to wait for.
    Direct,
    /// A non-blocking description of the pipe that no other process shares, and whether it has been enlarged.
    Pipe(AsyncFd<File>, bool),
    /// With the write that is under way.
    Threaded(Option<oneshot::Receiver<io::Result<()>>>),
}

impl Outlet {
    pub async fn write_once(bytes: impl Into<Bytes>) -> io::Result<()> {
        let mut outlet = Self::default();
        outlet.push(bytes.into());
        outlet.flush().await
    }

    pub fn push(&mut self, bytes: Bytes) {
        if !bytes.is_empty() {
            self.queue.push_back(bytes);
        }
    }

    /// Writes all that was pushed. If the future is dropped, the next call goes on from the same byte.
    pub async fn flush(&mut self) -> io::Result<()> {
        loop {
            if let Some(Way::Threaded(slot)) = &mut self.way
                && let Some(under_way) = slot
            {
                let written = under_way.await;
                *slot = None;
                written.map_err(io::Error::other)??;
            }
            let Some(bytes) = self.queue.front_mut() else { return Ok(()) };
            // Where both streams go to one place, earlier messages come first.
            if !MESSAGES.is_empty() && Stream::Stdout.shares_file_with(Stream::Stderr) {
                MESSAGES.flush().await;
            }
            match self.way.get_or_insert_with(Way::choose) {
                Way::Direct => Stream::Stdout.write_all(&std::mem::take(bytes))?,
                Way::Pipe(pipe, enlarged) => match pipe.get_ref().write(bytes) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                        if !std::mem::replace(enlarged, true) {
                            super::pipe::resize(pipe.get_ref(), LARGEST_PIPE);
                        }
                        pipe.ready(Interest::WRITABLE | Interest::ERROR).await?.clear_ready();
                    }
                    written => bytes.advance(written?),
                },
                Way::Threaded(slot) => {
                    let bytes = std::mem::take(bytes);
                    let (sender, written) = oneshot::channel();
                    super::worker::spawn(move || drop(sender.send(Stream::Stdout.write_all(&bytes))))?;
                    *slot = Some(written);
                }
            }
            self.queue.pop_front_if(|bytes| bytes.is_empty());
        }
    }
}

impl Way {
    fn choose() -> Self {
        match Stream::Stdout.file_type() {
            SFlag::S_IFREG => Self::Direct,
            SFlag::S_IFCHR if !io::stdout().is_terminal() => Self::Direct,
            SFlag::S_IFIFO if cfg!(target_os = "linux") => {
                let reopened = File::options().write(true).custom_flags(libc::O_NONBLOCK).open("/proc/self/fd/1");
                let watched = reopened.and_then(|pipe| super::pipe::watch(pipe, Interest::WRITABLE));
                watched.map_or(Self::Threaded(None), |pipe| Self::Pipe(pipe, false))
            }
            _ => Self::Threaded(None),
        }
    }
}
