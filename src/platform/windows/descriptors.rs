//! The limit on open files.

/// A process may have millions of handles.
pub fn allow(wanted: usize) -> usize {
    wanted
}
