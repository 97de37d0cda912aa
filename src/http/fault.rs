//! Turns the errors of a transfer into typed faults.

use std::error::Error;
use std::io;

use rustls::AlertDescription;

use crate::exit::{LocalFailure, LocalIo};
pub use crate::policy::fault::Fault;
use crate::policy::outcome::{Outcome, OutcomeKind};

/// Why an attempt ends early.
pub enum FetchError {
    Failed(Box<Outcome>),
    /// dobara itself has failed, as when the disk is full. Such a failure ends the run.
    Local(anyhow::Error),
}

pub type FetchResult<T> = Result<T, FetchError>;

impl From<anyhow::Error> for FetchError {
    fn from(error: anyhow::Error) -> Self {
        Self::Local(error)
    }
}

impl FetchError {
    /// The outcome of the failed attempt, or dobara's own error.
    pub fn into_outcome(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Failed(outcome) => Ok(*outcome),
            Self::Local(error) => Err(error),
        }
    }
}

impl Fault {
    pub fn error(self, detail: impl Into<String>) -> FetchError {
        FetchError::Failed(Box::new(Outcome {
            error: Some(detail.into()),
            transient: self.is_transient().then(|| self.describe()),
            ..OutcomeKind::Network(self).into()
        }))
    }
}

/// For a reply that cannot be written to where it should go.
pub fn write_error(error: anyhow::Error) -> anyhow::Error {
    local(LocalIo::WriteReply, error)
}

/// For a request's file that cannot be read while it is sent.
pub fn read_error(error: anyhow::Error) -> anyhow::Error {
    local(LocalIo::ReadUpload, error)
}

fn local(io: LocalIo, error: anyhow::Error) -> anyhow::Error {
    let why = format!("{error:#}");
    error.context(LocalFailure { io, why })
}

/// For an error in the TLS handshake with `peer`.
pub fn handshake_error(error: &io::Error, peer: &str) -> FetchError {
    let Some(cause) = find::<rustls::Error>(error) else {
        return Fault::CutHandshake.error(format!("{peer}: {}", root_cause(error)));
    };
    let fault = match cause {
        rustls::Error::InvalidCertificate(_) | rustls::Error::NoCertificatesPresented => Fault::Certificate,
        rustls::Error::AlertReceived(AlertDescription::InternalError | AlertDescription::CloseNotify) => {
            Fault::CutHandshake
        }
        _ => Fault::Handshake,
    };
    fault.error(format!("{peer}: {}", crate::tls::explain(cause)))
}

/// For an error between connecting and the reply's head.
pub fn send_error(error: &hyper::Error) -> FetchError {
    if let Some(alert @ rustls::Error::AlertReceived(_)) = find(error) {
        return Fault::TurnedAway.error(crate::tls::explain(alert));
    }
    let fault = if error.is_parse_too_large() {
        Fault::HugeHead
    } else if error.is_parse() {
        Fault::NotHttp
    } else if error.is_incomplete_message() || error.is_canceled() || has_kind(error, io::ErrorKind::UnexpectedEof) {
        Fault::EmptyReply
    } else if find::<h2::Error>(error).is_some() {
        Fault::Http2
    } else {
        Fault::Reset
    };
    fault.error(root_cause(error))
}

/// For an error after `received` bytes of a body.
pub fn body_error(error: &hyper::Error, received: u64) -> FetchError {
    let fault = if has_kind(error, io::ErrorKind::ConnectionReset) { Fault::Reset } else { Fault::CutBody };
    fault.error(format!("after {received} bytes: {}", root_cause(error)))
}

/// The error, and then everything under it.
fn chain<'e>(error: &'e (dyn Error + 'static)) -> impl Iterator<Item = &'e (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&cause| match cause.downcast_ref::<io::Error>() {
        // The `source` of an `io::Error` would skip the wrapped error.
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as &(dyn Error + 'static)),
        None => cause.source(),
    })
}

pub fn find<'e, T: Error + 'static>(error: &'e (dyn Error + 'static)) -> Option<&'e T> {
    chain(error).find_map(|cause| cause.downcast_ref())
}

fn has_kind(error: &hyper::Error, kind: io::ErrorKind) -> bool {
    find::<io::Error>(error).is_some_and(|cause| cause.kind() == kind)
}

/// The innermost error's text, without the error number or the link that some libraries add.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let text = chain(error).last().map(ToString::to_string).unwrap_or_default();
    let ends = [" (os error", ": https://docs.rs"].map(|noise| text.find(noise).unwrap_or(text.len()));
    text[..ends[0].min(ends[1])].into()
}
