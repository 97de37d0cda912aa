//! Threads for calls that may block, which the runtime must not do: it serves signals and deadlines.

use std::io;
use std::sync::mpsc::{self, Sender};
use std::sync::{Mutex, PoisonError};

use tokio::sync::oneshot;

type Job = Box<dyn FnOnce() + Send>;

/// The threads that have done their work and wait for more.
static IDLE: Mutex<Vec<Sender<Job>>> = Mutex::new(Vec::new());

/// Every thread comes from here, because tokio's pool aborts the program when the system refuses it one.
pub fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let explain = |error: io::Error| {
        io::Error::other(format!(
            "cannot start a thread: {error}; raise the limit on processes (ulimit -u) or on memory"
        ))
    };
    std::thread::Builder::new().spawn(work).map(drop).map_err(explain)
}

/// Starts the work on a thread now. If the receiver is dropped, the work is left to finish by itself.
///
/// The thread stays for later work, since a batch would otherwise start one for every item. No work waits for other
/// work, so a call that hangs holds up nothing else.
pub fn start<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> io::Result<oneshot::Receiver<T>> {
    let idle = || IDLE.lock().unwrap_or_else(PoisonError::into_inner);
    let found = idle().pop();
    let thread = match found {
        Some(thread) => thread,
        None => {
            let (thread, jobs) = mpsc::channel::<Job>();
            spawn(move || jobs.into_iter().for_each(|job| job()))?;
            thread
        }
    };
    let (sender, result) = oneshot::channel();
    let _ = thread.clone().send(Box::new(move || {
        let value = work();
        // First, so that the caller's next work finds this thread.
        idle().push(thread);
        let _ = sender.send(value);
    }));
    Ok(result)
}

/// Runs one call on a thread. An error means that there was no thread for it.
pub async fn on_thread<T: Send + 'static>(call: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
    start(call)?.await.map_err(io::Error::other)
}

/// As `on_thread`, for a call whose own error need not be told from that one.
pub async fn blocking<T: Send + 'static>(call: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
    on_thread(call).await?
}
