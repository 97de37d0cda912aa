//! Writes that may block, done in order on a thread so that the runtime can go on serving signals and deadlines.
//!
//! Each destination has a queue of its own, so one stalled reader does not hold up the others.

use std::sync::OnceLock;
use std::sync::mpsc::{self, Sender};

use tokio::sync::watch;

/// Past this many waiting writes, new ones are dropped. Only a reader that has stalled lets so many pile up.
const CAPACITY: usize = 4096;

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct WriteQueue {
    /// The thread is started for the first write. `None` if the system refused one.
    thread: OnceLock<Option<Sender<Job>>>,
    waiting: watch::Sender<usize>,
}

impl WriteQueue {
    pub fn push(&self, write: impl FnOnce() + Send + 'static) {
        // With no thread to be had, a write that may block is better than a lost error message.
        let Some(thread) = self.thread.get_or_init(|| self.start()) else { return write() };
        if *self.waiting.borrow() < CAPACITY {
            self.waiting.send_modify(|waiting| *waiting += 1);
            let _ = thread.send(Box::new(write));
        }
    }

    pub fn is_empty(&self) -> bool {
        *self.waiting.borrow() == 0
    }

    /// Waits until every write so far is done. The caller supplies the deadline.
    pub async fn flush(&self) {
        if !self.is_empty() {
            let _ = self.waiting.subscribe().wait_for(|waiting| *waiting == 0).await;
        }
    }

    fn start(&self) -> Option<Sender<Job>> {
        let (sender, jobs) = mpsc::channel::<Job>();
        let waiting = self.waiting.clone();
        let work = move || {
            for job in jobs {
                job();
                waiting.send_modify(|waiting| *waiting -= 1);
            }
        };
        super::threads::spawn(work).ok().map(|()| sender)
    }
}
