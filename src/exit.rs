//! Every exit status that dobara itself chooses.

use crate::policy::condition::TargetKind;
use crate::policy::fault::{Fault, NotReady};
use crate::policy::outcome::OutcomeKind;
use crate::policy::signal::Signal;

/// How the process ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Status(u32),
    /// The process raises this signal, so that a calling shell sees the interrupt and stops too.
    Signal(Signal),
}

pub const REJECTED: u8 = 75;

/// A local read or write of a transfer failed. It ends the run at once, with curl's status for that failure.
#[derive(Clone, Debug)]
pub struct LocalFailure {
    pub io: LocalIo,
    pub why: String,
}

#[derive(Clone, Copy, Debug)]
pub enum LocalIo {
    WriteReply,
    ReadUpload,
}

impl LocalFailure {
    /// curl's status for the same failure.
    pub fn exit(&self) -> Exit {
        Exit::Status(match self.io {
            LocalIo::WriteReply => 23,
            LocalIo::ReadUpload => 26,
        })
    }
}

impl std::fmt::Display for LocalFailure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.why)
    }
}

impl Exit {
    pub const SUCCESS: Self = Self::Status(0);
    pub const CHECK_FAILED: Self = Self::Status(1);
    /// As in xargs.
    pub const ITEMS_FAILED: Self = Self::Status(123);
    pub const TIMED_OUT: Self = Self::Status(124);
    pub const OWN_FAILURE: Self = Self::Status(125);
    pub const READER_GONE: Self = Self::Signal(crate::platform::signals::PIPE);

    /// The status of a run whose last attempt failed like this.
    pub fn of_failure(kind: OutcomeKind, target_kind: TargetKind) -> Self {
        Self::Status(match kind {
            OutcomeKind::Exit(0) | OutcomeKind::Status(..400) => 1,
            OutcomeKind::Exit(code) => code,
            OutcomeKind::Signal(signal) => Self::Signal(signal).code(),
            OutcomeKind::Timeout(_) if target_kind == TargetKind::Http => 28,
            OutcomeKind::Timeout(_) => return Self::TIMED_OUT,
            OutcomeKind::Status(_) => 22,
            OutcomeKind::Network(fault) => curl_status(fault),
            OutcomeKind::NotReady(NotReady::Name) => 6,
            OutcomeKind::NotReady(NotReady::Connect) => 7,
            OutcomeKind::NotReady(NotReady::File) => 37,
            OutcomeKind::NotReady(NotReady::Unavailable) => 22,
            OutcomeKind::NotReady(NotReady::Login) => 67,
            OutcomeKind::NotReady(NotReady::Protocol) => 8,
            OutcomeKind::NotReady(NotReady::ProcessEnded) => 1,
            OutcomeKind::Cancelled(_) => 56,
            OutcomeKind::Spawn { not_found: false } => 126,
            OutcomeKind::Spawn { not_found: true } => 127,
        })
    }

    /// The number that a shell shows.
    pub fn code(self) -> u32 {
        match self {
            Self::Status(code) => code,
            Self::Signal(signal) => signal.number.unsigned_abs() + 128,
        }
    }
}

/// What curl exits with for the same fault.
fn curl_status(fault: Fault) -> u32 {
    match fault {
        Fault::DeniedScheme | Fault::DeniedRedirect | Fault::DeniedMirror => 1,
        Fault::BadRedirect => 3,
        Fault::ProxyName => 5,
        Fault::Name => 6,
        Fault::Connect => 7,
        Fault::NotHttp => 8,
        Fault::CutBody | Fault::CannotResume => 18,
        Fault::NoRanges => 33,
        Fault::CutHandshake | Fault::Handshake => 35,
        Fault::TooManyRedirects => 47,
        Fault::EmptyReply => 52,
        Fault::CutUpload => 55,
        Fault::Reset | Fault::Tunnel | Fault::ProxyLogin | Fault::TurnedAway | Fault::HugeHead => 56,
        Fault::Certificate => 60,
        Fault::Encoding => 61,
        Fault::TooLarge => 63,
        Fault::Http2 => 92,
        Fault::NoToken => 94,
    }
}
