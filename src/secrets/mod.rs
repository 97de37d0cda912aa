//! Knows the credentials of a run, and masks them.

pub mod fields;
pub mod known;
pub mod urls;
