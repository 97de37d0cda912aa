//! Threads for input and output that may block, which the runtime must not do: it serves signals and deadlines.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsFd;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use tokio::sync::oneshot;

/// A thread that can be asked to finish while it waits on a descriptor.
pub struct Worker<T> {
    keep_going: PipeWriter,
    result: oneshot::Receiver<T>,
}

/// The thread's side of a `Worker`. The pipe is closed to ask it to finish.
pub struct CancelPipe(PipeReader);

impl<T: Send + 'static> Worker<T> {
    pub fn start(work: impl FnOnce(CancelPipe) -> T + Send + 'static) -> io::Result<Self> {
        let (cancel, keep_going) = io::pipe()?;
        let (sender, result) = oneshot::channel();
        spawn(move || drop(sender.send(work(CancelPipe(cancel)))))?;
        Ok(Self { keep_going, result })
    }

    pub async fn finish(self) -> io::Result<T> {
        drop(self.keep_going);
        self.result.await.map_err(io::Error::other)
    }
}

impl CancelPipe {
    /// Waits until the descriptor is ready, has failed or has hung up. False if the worker was asked to finish.
    pub fn wait(&self, descriptor: impl AsFd, ready: PollFlags) -> io::Result<bool> {
        let mut polled = [PollFd::new(self.0.as_fd(), PollFlags::POLLIN), PollFd::new(descriptor.as_fd(), ready)];
        loop {
            match poll(&mut polled, PollTimeout::NONE) {
                Err(Errno::EINTR) => {}
                result => return Ok(result.map(|_| polled[0].any() == Some(false))?),
            }
        }
    }
}

/// Starts a thread. Every thread comes from here, because tokio's pool aborts the program when it is refused one.
pub fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().spawn(work).map(drop).map_err(|error| io::Error::other(NoThread(error)))
}

/// Runs one blocking call off the runtime. If the future is dropped, the call is left to itself.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
    let (sender, result) = oneshot::channel();
    spawn(move || drop(sender.send(work())))?;
    result.await.map_err(io::Error::other)?
}

/// The system refused a thread. That is dobara's own failure, whatever the thread was for.
#[derive(Debug)]
pub struct NoThread(io::Error);

impl std::fmt::Display for NoThread {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "cannot start a thread: {}; raise the limit on processes (ulimit -u) or on memory", self.0)
    }
}

impl std::error::Error for NoThread {}
