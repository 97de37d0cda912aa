//! The limit on open files.

use std::sync::OnceLock;

/// The limit that dobara was started with, once it has raised its own.
static INHERITED: OnceLock<libc::rlimit> = OnceLock::new();

/// Raises the soft limit toward `wanted`, and says how many of those descriptors the process may have.
pub fn allow(wanted: usize) -> usize {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the call writes one `rlimit`.
    if unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) } != 0 || limit.rlim_cur >= wanted as libc::rlim_t {
        return wanted;
    }
    INHERITED.get_or_init(|| limit);
    let raised = libc::rlimit { rlim_cur: limit.rlim_max.min(wanted as libc::rlim_t), ..limit };
    (if set(&raised) { raised } else { limit }).rlim_cur as usize
}

/// Gives a command the limit that dobara was started with, before `exec`. Async-signal-safe.
pub fn restore_inherited_limit() {
    INHERITED.get().map(set);
}

fn set(limit: &libc::rlimit) -> bool {
    // SAFETY: the call reads one `rlimit`.
    unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, limit) == 0 }
}
