//! Where a run's output goes, and when.

pub mod deferred;
pub mod destination;
pub mod item_output;
pub mod pipe_copier;
pub mod spool;
pub mod transcript;
pub mod worker;
