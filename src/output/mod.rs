//! Where a run's output goes, and when.
//!
//! Stdout is a log or data (`stdout`). A log gets every attempt as it comes. Data is held (`held`) in a spool or a
//! staged file, so that its reader gets one attempt's output alone, and it is never copied to a log.

pub mod deferred;
pub mod destination;
pub mod excerpt;
pub mod held;
pub mod hold_back;
pub mod pipe_copier;
pub mod sink;
pub mod spool;
pub mod staged;
pub mod stdout;
pub mod transcript;
pub mod worker;
