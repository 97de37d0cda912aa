//! Decides, once, whether stdout is a log or data.

use std::sync::LazyLock;

use crate::platform::helper_files;
use crate::platform::stdio::{Stream, StreamKind};

/// The identities of the streams that the dobara of a `--network` job knows to be logs.
pub const LOGS_VARIABLE: &str = "DOBARA_LOG_STREAMS";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StdoutRole {
    /// People read it: a terminal, the file that stderr goes to, or the log of a CI job or a service.
    Log,
    /// A program may read it. Whatever cannot be proved to be a log is data.
    Data,
    /// The null device.
    Unread,
}

/// The role of the stdout that dobara was started with. Code that redirects stdout must call this first.
pub fn role() -> StdoutRole {
    static ROLE: LazyLock<StdoutRole> = LazyLock::new(|| match Stream::Stdout.kind() {
        StreamKind::Terminal => StdoutRole::Log,
        _ if Stream::Stdout.shares_file_with(Stream::Stderr) => StdoutRole::Log,
        StreamKind::Device if Stream::Stdout.is_null() => StdoutRole::Unread,
        _ if is_proven_log() => StdoutRole::Log,
        _ => StdoutRole::Data,
    });
    *ROLE
}

/// Whether stdout is a log for a better reason than that stderr goes there too, as it also does in `$(... 2>&1)`.
pub fn is_proven_log() -> bool {
    let is_named = |logs: String| {
        let own = Stream::Stdout.duplicate().ok().and_then(|file| helper_files::identity(&file));
        logs.split(' ').any(|log| Some(log) == own.as_deref())
    };
    let kind = Stream::Stdout.kind();
    kind == StreamKind::Terminal
        || std::env::var(LOGS_VARIABLE).is_ok_and(is_named)
        || (kind == StreamKind::Pipe && Stream::stdout_is_job_log())
}

pub fn is_log() -> bool {
    role() == StdoutRole::Log
}

pub fn is_data() -> bool {
    role() == StdoutRole::Data
}

/// Whether stdout is a regular file of its own, as in `> dump.sql`.
pub fn is_data_file() -> bool {
    is_data() && Stream::Stdout.kind() == StreamKind::File
}

/// Whether stdout looks like a file that the shell has just emptied for `>`.
pub fn is_emptied_file() -> bool {
    is_data_file() && !Stream::Stdout.appends() && length() == Some(0)
}

/// The length of the file behind stdout.
pub fn length() -> Option<u64> {
    Some(Stream::Stdout.duplicate().ok()?.metadata().ok()?.len())
}
