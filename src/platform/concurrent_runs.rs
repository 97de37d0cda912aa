//! Whether this process carries out several runs at once, as a batch does. Nothing that belongs to the whole process,
//! such as an orphan that it adopts or a lock that it holds, can then be taken to belong to one run.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static ARE_EXPECTED: AtomicBool = AtomicBool::new(false);

/// Must be called before the first run starts.
pub fn expect_concurrent_runs() {
    ARE_EXPECTED.store(true, Relaxed);
}

#[cfg_attr(windows, expect(dead_code, reason = "a job and a lock each belong to a handle"))]
pub(super) fn are_expected() -> bool {
    ARE_EXPECTED.load(Relaxed)
}
