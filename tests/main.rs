//! Tests through the real binary, one file a feature.

mod harness;

mod after_failure;
mod annotations;
#[cfg(unix)]
mod backups;
mod batches;
mod conditions;
mod flaky_tests;
mod grammar;
mod guards;
mod hints;
mod hooks;
mod http;
mod leftovers;
mod log;
mod log_or_data;
mod manuals;
#[cfg(unix)]
mod network;
mod otlp;
mod output;
mod ping;
mod plan;
mod powershell;
mod processes;
mod profiles;
#[cfg(unix)]
mod pty;
mod readiness;
mod retries;
#[cfg(unix)]
mod runners;
mod secrets;
mod settings;
#[cfg(unix)]
mod shells;
#[cfg(unix)]
mod signals;
mod simulate;
mod stalls;
mod stats;
mod stdin;
#[cfg(unix)]
mod terminal;
mod test_history;
#[cfg(unix)]
mod tls;
mod transient;
#[cfg(unix)]
mod tutorial;
mod wait;
#[cfg(windows)]
mod windows;
