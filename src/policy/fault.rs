//! The ways in which an attempt can end with no reply and no exit status. `exit.rs` gives each its number.

/// Why an HTTP request got no whole reply.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    BadRedirect,
    DeniedScheme,
    DeniedRedirect,
    DeniedMirror,
    ProxyName,
    Name,
    Connect,
    Tunnel,
    ProxyLogin,
    CutHandshake,
    Handshake,
    Certificate,
    TurnedAway,
    EmptyReply,
    Reset,
    NotHttp,
    HugeHead,
    Http2,
    CutBody,
    CutUpload,
    CannotResume,
    NoRanges,
    TooManyRedirects,
    Encoding,
    TooLarge,
    /// The script of `--bearer-command` failed.
    NoToken,
}

/// Why a target other than a URL that `dobara wait` watches is not ready.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NotReady {
    Name,
    Connect,
    File,
    /// The service answers that it cannot serve yet.
    Unavailable,
    Login,
    /// The reply is in another protocol.
    Protocol,
    /// A process of `--pid` is gone.
    ProcessEnded,
}

/// Why dobara itself ended a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CancelReason {
    /// The other copy of a hedged request won.
    Superseded,
    /// The run could not go on.
    Abandoned,
}

impl Fault {
    /// A few fixed words for messages and the log.
    pub fn describe(self) -> &'static str {
        match self {
            Self::BadRedirect => "bad redirect",
            Self::DeniedScheme => "protocol not allowed",
            Self::DeniedRedirect => "redirect not allowed",
            Self::DeniedMirror => "mirror not allowed",
            Self::ProxyName => "cannot resolve the proxy",
            Self::Name => "cannot resolve the host",
            Self::Connect => "cannot connect",
            Self::Tunnel => "the proxy opened no tunnel",
            Self::ProxyLogin => "the proxy wants a login",
            Self::CutHandshake => "TLS handshake cut",
            Self::Handshake => "TLS handshake failed",
            Self::Certificate => "bad certificate",
            Self::TurnedAway => "TLS connection refused",
            Self::EmptyReply => "empty reply",
            Self::Reset => "connection lost",
            Self::NotHttp => "the reply is not HTTP",
            Self::HugeHead => "reply headers too large",
            Self::Http2 => "HTTP/2 error",
            Self::CutBody => "body cut short",
            Self::CutUpload => "upload cut short",
            Self::CannotResume => "cannot resume",
            Self::NoRanges => "the server ignores ranges",
            Self::TooManyRedirects => "too many redirects",
            Self::Encoding => "cannot decode the body",
            Self::TooLarge => "body too large",
            Self::NoToken => "no token",
        }
    }

    /// Whether the fault is likely to go away by itself.
    pub fn is_transient(self) -> bool {
        match self {
            Self::ProxyName
            | Self::Name
            | Self::Connect
            | Self::Tunnel
            | Self::CutHandshake
            | Self::EmptyReply
            | Self::Reset
            | Self::Http2
            | Self::CutBody
            | Self::CutUpload
            | Self::CannotResume
            | Self::NoToken => true,
            Self::BadRedirect
            | Self::DeniedScheme
            | Self::DeniedRedirect
            | Self::DeniedMirror
            | Self::ProxyLogin
            | Self::Handshake
            | Self::Certificate
            | Self::TurnedAway
            | Self::NotHttp
            | Self::HugeHead
            | Self::NoRanges
            | Self::TooManyRedirects
            | Self::Encoding
            | Self::TooLarge => false,
        }
    }
}

impl NotReady {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Name => "name resolution failed",
            Self::Connect => "could not connect",
            Self::File => "no file",
            Self::Unavailable => "not serving",
            Self::Login => "login refused",
            Self::Protocol => "unexpected reply",
            Self::ProcessEnded => "the process ended",
        }
    }
}

impl CancelReason {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Superseded => "superseded",
            Self::Abandoned => "abandoned",
        }
    }
}
