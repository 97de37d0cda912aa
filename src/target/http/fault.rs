//! Turns the errors of a transfer into typed faults.

use std::error::Error;
use std::io;

use rustls::{AlertDescription, CertificateError};

use crate::exit::{LocalFailure, LocalIo};
pub use crate::policy::fault::Fault;
use crate::policy::outcome::{Kind, Limit, Outcome};

/// Why an attempt ends early.
pub enum Halt {
    Failed(Box<Outcome>),
    /// dobara's own failure.
    Own(anyhow::Error),
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Own(error)
    }
}

impl Fault {
    pub fn because(self, detail: impl Into<String>) -> Halt {
        Halt::Failed(Box::new(Outcome {
            error: Some(detail.into()),
            transient: self.is_transient().then(|| self.describe()),
            ..Kind::Network(self).into()
        }))
    }
}

/// For a reply that cannot be written to where it should go.
pub fn of_writing(error: anyhow::Error) -> anyhow::Error {
    local(LocalIo::WriteReply, error)
}

/// For a request's file that cannot be read while it is sent.
pub fn of_reading(error: anyhow::Error) -> anyhow::Error {
    local(LocalIo::ReadUpload, error)
}

fn local(io: LocalIo, error: anyhow::Error) -> anyhow::Error {
    let why = format!("{error:#}");
    error.context(LocalFailure { io, why })
}

/// For an error before there was a connection to `peer`.
pub fn of_connecting(error: &reqwest::Error, peer: &str, proxied: bool) -> Halt {
    let says = |words: &str| causes(error).any(|cause| cause.to_string().contains(words));
    let io_kind = causes(error).filter_map(|cause| cause.downcast_ref::<io::Error>()).last().map(io::Error::kind);
    let fault = match find::<rustls::Error>(error) {
        Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
            return Fault::Certificate.because(format!("{peer}: no trusted root signed it; name one with --cacert"));
        }
        Some(rustls::Error::InvalidCertificate(_) | rustls::Error::NoCertificatesPresented) => Fault::Certificate,
        Some(rustls::Error::AlertReceived(AlertDescription::InternalError | AlertDescription::CloseNotify)) => {
            Fault::CutHandshake
        }
        Some(_) => Fault::Handshake,
        None if error.is_dns() => {
            if proxied {
                Fault::ProxyName
            } else {
                Fault::Name
            }
        }
        None if error.is_timeout() => {
            return Halt::Failed(Box::new(Outcome {
                error: Some(peer.into()),
                ..Kind::Timeout(Limit::Connect).into()
            }));
        }
        // hyper-util keeps these errors' types to itself.
        None if says("tcp connect error") => Fault::Connect,
        None if says("proxy authorization required") => Fault::ProxyLogin,
        None if says("tunnel error") => Fault::Tunnel,
        None => match io_kind {
            Some(io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset | io::ErrorKind::BrokenPipe) => {
                Fault::CutHandshake
            }
            _ => Fault::Connect,
        },
    };
    fault.because(format!("{peer}: {}", root_cause(error)))
}

/// For an error between connecting and the reply's head.
pub fn of_asking(error: &reqwest::Error) -> Halt {
    let fault = match find::<hyper::Error>(error) {
        _ if matches!(find(error), Some(rustls::Error::AlertReceived(_))) => Fault::TurnedAway,
        Some(cause) if cause.is_parse() && cause.to_string().contains("too large") => Fault::HugeHead,
        Some(cause) if cause.is_parse() => Fault::NotHttp,
        Some(cause) if cause.is_incomplete_message() || cause.is_canceled() => Fault::EmptyReply,
        Some(cause) if cause.to_string() == "http2 error" => Fault::Http2,
        _ if find::<io::Error>(error).is_some_and(|cause| cause.kind() == io::ErrorKind::UnexpectedEof) => {
            Fault::EmptyReply
        }
        _ => Fault::Reset,
    };
    fault.because(root_cause(error))
}

/// For an error after `received` bytes of a body.
pub fn of_receiving(error: &reqwest::Error, received: u64) -> Halt {
    let was_reset = find::<io::Error>(error).is_some_and(|cause| cause.kind() == io::ErrorKind::ConnectionReset);
    let fault = if was_reset { Fault::Reset } else { Fault::CutBody };
    fault.because(format!("after {received} bytes: {}", root_cause(error)))
}

/// Everything under the outermost error, whose own text may hold the URL.
fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(error.source(), |&cause| match cause.downcast_ref::<io::Error>() {
        // Its `source` would skip the error that it wraps.
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as &(dyn Error + 'static)),
        None => cause.source(),
    })
}

fn find<T: Error + 'static>(error: &reqwest::Error) -> Option<&T> {
    causes(error).find_map(|cause| cause.downcast_ref())
}

fn root_cause(error: &reqwest::Error) -> String {
    let text = causes(error).last().map(ToString::to_string).unwrap_or_default();
    let ends = [" (os error", ": https://docs.rs"].map(|noise| text.find(noise).unwrap_or(text.len()));
    text[..ends[0].min(ends[1])].into()
}
