//! Every exit status that dobara itself chooses.

use crate::policy::condition::Subject;
use crate::policy::outcome::Kind;

/// How the process ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Status(u8),
    /// By raising this signal, so that a calling shell sees the interrupt and stops too.
    Signal(i32),
}

pub const REJECTED: u8 = 75;

/// A failure on this side of a transfer that has a status of its own. Like any of dobara's, it ends the run at once.
#[derive(Clone, Debug)]
pub struct LocalFailure {
    pub curl_code: u8,
    pub why: String,
}

impl std::fmt::Display for LocalFailure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.why)
    }
}

impl Exit {
    pub const SUCCESS: Self = Self::Status(0);
    pub const TIMED_OUT: Self = Self::Status(124);
    pub const OWN_FAILURE: Self = Self::Status(125);
    pub const READER_GONE: Self = Self::Signal(libc::SIGPIPE);

    /// The status of a run whose last attempt failed like this.
    pub fn of_failure(kind: Kind, subject: Subject) -> Self {
        Self::Status(match kind {
            Kind::Exit(0) | Kind::Status(..400) => 1,
            Kind::Exit(code) => code,
            Kind::Signal(signal) => Self::Signal(signal).code(),
            Kind::Timeout(_) if subject == Subject::Http => 28,
            Kind::Timeout(_) => return Self::TIMED_OUT,
            Kind::Status(_) => 22,
            Kind::Network { curl_code, .. } => curl_code,
            Kind::Spawn { not_found: false } => 126,
            Kind::Spawn { not_found: true } => 127,
        })
    }

    /// The number that a shell shows.
    pub fn code(self) -> u8 {
        match self {
            Self::Status(code) => code,
            Self::Signal(signal) => u8::try_from(signal.saturating_add(128)).unwrap_or(u8::MAX),
        }
    }
}
