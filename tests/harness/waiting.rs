//! How a test waits for another process.

use std::time::{Duration, Instant};

/// Only a hang takes this long. A test that something does not wait makes the wait much longer than this.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Waits for something that another process is about to do.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting: {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
