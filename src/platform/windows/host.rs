//! This machine's name.

/// The name that Windows gives every process in its environment.
pub fn host_name() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_else(|_| "unknown".into())
}
