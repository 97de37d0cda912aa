//! Seeing and tuning a policy: what it will do, what it has done, and what it would do to a service.

pub mod page;
pub mod plan;
pub mod simulate;
pub mod stats;
