//! What one attempt did, before any judgement of it.

use std::time::Duration;

use super::fault::{CancelReason, Fault, NotReady};
use super::retry_after::Quota;
use super::signal::Signal;
use super::transient::{Diagnosis, FailureClass};

/// Unix passes on 8 bits of a command's exit code, and Windows all 32.
pub const MAX_EXIT_CODE: u32 = if cfg!(windows) { u32::MAX } else { 255 };

/// sysexits.h: a temporary failure; the user is invited to try again.
const EX_TEMPFAIL: u32 = 75;

/// Which limit an attempt ran into.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TimeoutKind {
    Attempt,
    Idle,
    Connect,
    Total,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OutcomeKind {
    Exit(u32),
    Signal(Signal),
    Timeout(TimeoutKind),
    /// A whole HTTP reply.
    Status(u16),
    /// No whole HTTP reply.
    Network(Fault),
    NotReady(NotReady),
    Cancelled(CancelReason),
    /// The program could not be started.
    Spawn {
        not_found: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub kind: OutcomeKind,
    /// Detail for the log and the message, with no secret in it.
    pub error: Option<String>,
    /// Whether each of `Conditions::patterns` matched, in order.
    pub matched: Vec<bool>,
    /// Why the failure looks short-lived, if it does.
    pub transient: Option<&'static str>,
    /// What a command's output shows, if a condition asks.
    pub diagnosis: Option<Diagnosis>,
    /// What is wrong with a result that would otherwise be a success, such as its checksum.
    pub flaw: Option<&'static str>,
    /// Why a good status is no success unless `--success-on` or `--until` accepts it, and the remedy.
    pub unusable: Option<&'static str>,
    /// Why there may be no further attempt whatever the conditions say, and the remedy.
    pub unrepeatable: Option<&'static str>,
    /// How long until a server will take the next attempt.
    pub retry_after: Option<Duration>,
    /// The wait that other runs of this name must keep too. A mirror's wait is not shared.
    pub shared_wait: Option<Duration>,
    /// What the reply's headers say is left of a quota, if `--rate auto` asks.
    pub quota: Option<Quota>,
    /// The attempt went to a mirror, so it says nothing about the limit of the main server.
    pub from_mirror: bool,
    /// The attempt moved a download forward.
    pub progressed: bool,
    /// Whoever read our stdout has closed it.
    pub reader_gone: bool,
    /// The command is a script under `pipefail`, so a reader in it that leaves early fails it.
    pub has_pipefail: bool,
    /// Another copy of a hedged request won, so this one says nothing about the service.
    pub superseded: bool,
}

impl From<OutcomeKind> for Outcome {
    fn from(kind: OutcomeKind) -> Self {
        Self {
            kind,
            error: None,
            matched: Vec::new(),
            transient: None,
            diagnosis: None,
            flaw: None,
            unusable: None,
            unrepeatable: None,
            retry_after: None,
            shared_wait: None,
            quota: None,
            from_mirror: false,
            progressed: false,
            reader_gone: false,
            has_pipefail: false,
            superseded: false,
        }
    }
}

impl Outcome {
    /// Notes that the pattern at this index of `Conditions::patterns` matched.
    pub fn mark_matched(&mut self, index: usize) {
        self.matched.resize(self.matched.len().max(index + 1), false);
        self.matched[index] = true;
    }

    /// The class of this outcome as a failure. A command's exit has one only if its output was read.
    pub fn class(&self) -> Option<FailureClass> {
        match self.kind {
            OutcomeKind::Timeout(_) => Some(FailureClass::Transient),
            OutcomeKind::Exit(_) | OutcomeKind::Signal(_) => self.diagnosis.as_ref().map(|diagnosis| diagnosis.class),
            OutcomeKind::Status(_) | OutcomeKind::Network(_) => {
                Some(if self.transient.is_some() { FailureClass::Transient } else { FailureClass::Permanent })
            }
            OutcomeKind::NotReady(_) | OutcomeKind::Cancelled(_) | OutcomeKind::Spawn { .. } => None,
        }
    }

    /// Records what a command's output shows. Its exit code can say that a failure is transient, too.
    pub fn set_diagnosis(&mut self, mut diagnosis: Diagnosis) {
        if self.kind == OutcomeKind::Exit(EX_TEMPFAIL) && diagnosis.class != FailureClass::Transient {
            diagnosis = Diagnosis { class: FailureClass::Transient, reason: "temporary failure", line: None };
        }
        self.transient = (diagnosis.class == FailureClass::Transient).then_some(diagnosis.reason);
        self.diagnosis = Some(diagnosis);
    }
}

impl OutcomeKind {
    /// Whether this is a success when no condition says otherwise.
    pub fn is_good(self) -> bool {
        matches!(self, Self::Exit(0) | Self::Status(..400))
    }

    /// The number that a list of codes is compared with. A signal counts as a shell reports it.
    pub fn code(self) -> Option<u32> {
        match self {
            Self::Exit(code) => Some(code),
            Self::Signal(signal) => u32::try_from(signal.number).ok()?.checked_add(128),
            Self::Status(status) => Some(status.into()),
            Self::Timeout(_) | Self::Network(_) | Self::NotReady(_) | Self::Cancelled(_) | Self::Spawn { .. } => None,
        }
    }

    /// A few fixed words, the same for every attempt that ended this way.
    pub fn describe(self) -> String {
        match self {
            // Windows documents the codes of crashes in hexadecimal.
            Self::Exit(code @ 0x8000_0000..) => format!("exit {code:#010X}"),
            Self::Exit(code) => format!("exit {code}"),
            Self::Signal(signal) => format!("signal {signal}"),
            Self::Timeout(TimeoutKind::Attempt) => "timeout".into(),
            Self::Timeout(TimeoutKind::Idle) => "idle timeout".into(),
            Self::Timeout(TimeoutKind::Connect) => "connect timeout".into(),
            Self::Timeout(TimeoutKind::Total) => "total timeout".into(),
            Self::Status(status) => format!("status {status}"),
            Self::Network(fault) => fault.describe().into(),
            Self::NotReady(why) => why.describe().into(),
            Self::Cancelled(why) => why.describe().into(),
            Self::Spawn { not_found: true } => "command not found".into(),
            Self::Spawn { not_found: false } => "command cannot be run".into(),
        }
    }
}
