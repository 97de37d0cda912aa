//! The command line. `grammar` parses the words, `resolve` turns them into immutable `Settings`, and `plan` turns the
//! settings into a typed plan. Most other files declare one group of flags, and read one part of the policy from them.
//!
//! To add a flag, declare a `Flag` with its default, list it in the file's `GROUP`, and read it from the `Settings`.
//! Help, completions, man pages, profiles and the environment all follow from the declaration. If the flag needs or
//! contradicts another, add a row to `rules`.

pub mod analysis;
pub mod batch;
mod batch_stops;
pub mod breaker;
pub mod cache;
pub mod conditions;
pub mod flag;
pub mod flaky_tests;
pub mod grammar;
pub mod guard_values;
pub mod guards;
pub mod help;
mod hints;
pub mod http;
pub mod item;
pub mod monitoring;
pub mod network;
mod network_changes;
pub mod plan;
pub mod profile;
pub mod profile_file;
pub mod records;
pub mod reporting;
pub mod resolve;
pub mod retry;
pub mod rules;
pub mod schedule;
pub mod scripts;
pub mod settings;
pub mod signals;
pub mod simulation;
pub mod spec;
pub mod streams;
pub mod subcommand;
pub mod synonyms;
pub mod timeouts;
mod usage_error;
pub mod values;
pub mod wait;
pub mod wait_target;
