//! What has happened to a request so far, over all its redirects.

use std::time::Instant;

use http::Method;
use url::Url;

use super::upload_stream::UploadHandle;
use crate::http::fault::{Fault, FetchResult};
use crate::http::head::Head;
use crate::http::transport::connection::ConnectStages;
use crate::policy::http::SendState;

/// The caller of `Client::send` owns the exchange, so that a timeout which drops the request loses no knowledge.
pub struct Exchange {
    /// The URL before any redirect.
    pub start: Url,
    pub url: Url,
    pub method: Method,
    /// The head of the last reply.
    pub head: Option<Head>,
    /// Every reply's head as text, if the client keeps heads.
    pub transcript: Vec<u8>,
    pub metrics: Metrics,
    pub(super) upload: Option<UploadHandle>,
    /// The request did not leave, or the server said that it has not acted.
    pub(super) is_unprocessed: bool,
}

/// The counts and the times that `-w` shows.
pub struct Metrics {
    pub redirects: u64,
    /// How many connections were opened.
    pub connects: u64,
    pub started: Instant,
    /// The stages of the last connection.
    pub stages: ConnectStages,
    pub redirected: Option<Instant>,
    pub replied: Option<Instant>,
}

impl Exchange {
    pub fn new(url: &Url, method: &Method) -> Self {
        let (redirects, connects, stages, redirected, replied) = Default::default();
        Self {
            start: url.clone(),
            url: url.clone(),
            method: method.clone(),
            head: None,
            transcript: Vec::new(),
            metrics: Metrics { redirects, connects, started: Instant::now(), stages, redirected, replied },
            upload: None,
            is_unprocessed: false,
        }
    }

    pub fn delivery(&self) -> SendState {
        match &self.head {
            _ if self.metrics.redirects > 0 => SendState::MaybeSent,
            Some(head) => SendState::Answered(head.status.as_u16()),
            None if self.metrics.stages.connected.get().is_some() && !self.is_unprocessed => SendState::MaybeSent,
            None => SendState::NeverSent,
        }
    }

    /// How many bytes of the request's body have been sent.
    pub fn uploaded(&self) -> u64 {
        self.upload.as_ref().map_or(0, UploadHandle::sent)
    }

    /// Waits for the rest of the request's body to be sent, because a server may answer before it has read all.
    pub async fn finish_upload(&mut self, head: &Head) -> FetchResult<()> {
        let Some(handle) = &mut self.upload else { return Ok(()) };
        handle.finish().await?;
        if handle.is_incomplete() && head.status.is_success() {
            let detail = format!("the server answered {} and hung up before it had the whole body", head.status);
            return Err(Fault::CutUpload.error(detail));
        }
        Ok(())
    }

    pub fn stop_upload(&mut self) {
        self.upload.iter_mut().for_each(UploadHandle::stop);
    }

    /// Forgets the connection and the upload, before the same request is sent again.
    pub(super) fn start_over(&mut self) {
        (self.upload, self.metrics.stages) = (None, ConnectStages::default());
    }

    pub(super) fn redirect_to(&mut self, next: Url) {
        (self.url, self.head, self.metrics.stages) = (next, None, ConnectStages::default());
        self.metrics.redirects += 1;
        self.metrics.redirected = self.metrics.replied.take();
    }
}
