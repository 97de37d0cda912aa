//! The command line. Each file declares one group of flags and resolves them into one part of the policy.

pub mod analysis;
pub mod awaited;
pub mod breaker;
pub mod conditions;
pub mod flag;
pub mod grammar;
pub mod guard_values;
pub mod guards;
pub mod http;
pub mod profile;
pub mod reporting;
pub mod retry;
pub mod scripts;
pub mod settings;
pub mod simulation;
pub mod streams;
pub mod timeouts;
pub mod values;
