//! The state of one attempt of a request.

use std::time::Instant;

use crate::http::client::Exchange;
use crate::http::download::Download;
use crate::http::head::Head;
use crate::http::request::Request;
use crate::policy::http::{SendState, is_rate_limited};

/// Kept outside the attempt's future, which a timeout drops.
pub struct HttpAttempt {
    pub exchange: Exchange,
    pub download: Option<Download>,
    /// The body of a reply that is no success.
    pub error_body: Option<Vec<u8>>,
    /// The size of the body, for `-w`.
    pub downloaded: u64,
    pub ended: Instant,
    pub server: usize,
    /// How many bytes the download had before this attempt added to it.
    pub bytes_before: u64,
    pub start: Start,
    /// The error's body says that the server did not act.
    pub was_refused: bool,
}

/// Where in the file an attempt began.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    /// The attempt lost no bytes: it resumed, or began the run's first download.
    Continued,
    /// The attempt began at zero after an earlier download. Such an attempt counts, so restarts cannot loop.
    Restarted,
    /// The attempt asked for the rest and got the whole file, so its server is not preferred next time.
    RangeIgnored,
}

impl HttpAttempt {
    pub fn new(request: &Request, server: usize, download: Option<Download>) -> Self {
        let exchange = Exchange::new(request.url_of(server), &request.method);
        let bytes_before = download.as_ref().map_or(0, Download::received);
        Self {
            ended: exchange.metrics.started,
            exchange,
            download,
            error_body: None,
            downloaded: 0,
            server,
            bytes_before,
            start: Start::Continued,
            was_refused: false,
        }
    }

    /// Whether the attempt added bytes from which its server is likely to resume.
    pub fn is_worth_resuming(&self) -> bool {
        let has_grown = |download: &Download| download.validator().is_some() && download.received() > self.bytes_before;
        self.start != Start::RangeIgnored && self.download.as_ref().is_some_and(has_grown)
    }

    /// Whether any of the payload has reached stdout's reader.
    pub fn has_reached_stdout(&self) -> bool {
        self.download.as_ref().is_some_and(|download| download.sink.has_reached_stdout())
    }

    /// Whether the request surely did nothing. Unlike in `had_no_effect`, a lasting refusal counts too.
    pub fn was_turned_down(&self) -> bool {
        self.had_no_effect() || matches!(self.exchange.delivery(), SendState::Answered(400..=499 | 501))
    }

    pub fn had_no_effect(&self) -> bool {
        let is_limited = |head: &Head| is_rate_limited(head.status.as_u16(), &|name| head.header(name));
        let was_refused = self.was_refused || self.exchange.head.as_ref().is_some_and(is_limited);
        self.exchange.delivery().had_no_effect() || (was_refused && self.exchange.metrics.redirects == 0)
    }
}
