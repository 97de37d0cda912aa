//! Sends the request and follows redirects, up to the head of the last reply.

use std::rc::Rc;
use std::time::Instant;

use http::header::{CONTENT_LENGTH, HeaderMap, HeaderValue, REFERER, SET_COOKIE, TRANSFER_ENCODING, UPGRADE};
use http::{Method, StatusCode};
use url::Url;

use super::bearer::ScriptControl;
use super::connection::ConnectStages;
use super::fault::{Fault, FetchResult};
use super::head::{Head, masked};
use super::pool::Pool;
use super::reply_body::ReplyBody;
use super::request::origin_of;
use super::upload::Upload;
use super::upload_stream::UploadHandle;
use super::{HttpTarget, address};
use crate::event::Event;
use crate::policy::http::SendState;
use crate::secrets::fields::has_secret_field;
use crate::target::control::AttemptControl;

/// The most that the heads of one chain of redirects may add up to, where they are kept.
const MAX_TRANSCRIPT_BYTES: usize = 4 * 1024 * 1024;

/// What an attempt has done so far. It outlives the attempt's future, which a timeout drops.
pub struct Exchange {
    pub start: Url,
    pub url: Url,
    pub method: Method,
    pub redirects: u64,
    /// The head of the last reply.
    pub head: Option<Head>,
    /// Every reply's head as text, if anything will show them.
    pub transcript: Vec<u8>,
    pub upload: Option<UploadHandle>,
    pub stages: ConnectStages,
    /// The request did not leave, or the server said that it has not acted on it.
    pub is_unprocessed: bool,
    /// A retry or a hedge uses no connection or lookup from before it began, because either may be what failed.
    pub is_retry: bool,
    /// Set while the attempt runs, if it may reuse connections.
    pub pool: Option<Pool>,
    /// How many connections it has opened, for `-w`.
    pub connects: u64,
    /// Set under `--bearer-command`.
    pub script_control: Option<Rc<ScriptControl>>,
    /// The size of the body, for `-w`.
    pub downloaded: u64,
    pub started: Instant,
    pub ended: Instant,
    pub redirected: Option<Instant>,
    pub replied: Option<Instant>,
}

impl Exchange {
    pub fn new(url: &Url, method: &Method) -> Self {
        let started = Instant::now();
        Self {
            start: url.clone(),
            url: url.clone(),
            method: method.clone(),
            redirects: 0,
            head: None,
            transcript: Vec::new(),
            upload: None,
            stages: ConnectStages::default(),
            is_unprocessed: false,
            is_retry: false,
            pool: None,
            connects: 0,
            script_control: None,
            downloaded: 0,
            started,
            ended: started,
            redirected: None,
            replied: None,
        }
    }

    pub fn delivery(&self) -> SendState {
        match &self.head {
            _ if self.redirects > 0 => SendState::MaybeSent,
            Some(head) => SendState::Answered(head.status.as_u16()),
            None if self.stages.connected.get().is_some() && !self.is_unprocessed => SendState::MaybeSent,
            None => SendState::NeverSent,
        }
    }
}

impl HttpTarget<'_> {
    /// Starts from `trace.url`. Each request also gets the `extra` headers.
    pub(super) async fn follow_redirects(
        &self,
        exchange: &mut Exchange,
        mut extra: HeaderMap,
        control: &AttemptControl,
    ) -> FetchResult<(Head, ReplyBody)> {
        let mut upload = self.request.upload.as_ref();
        loop {
            let mut headers = self.request.headers_for(&exchange.url, &exchange.start);
            headers.extend(extra.clone());
            if upload.is_none() && exchange.redirects > 0 {
                headers.remove(CONTENT_LENGTH);
                headers.remove(TRANSFER_ENCODING);
            }
            self.note_credentials(&exchange.url, &headers);
            let asks_upgrade = headers.contains_key(UPGRADE);
            let (head, body) = self.send_with_token(exchange, headers, upload, control).await?;
            control.reset_idle_timer();
            exchange.replied = Some(Instant::now());
            exchange.head = Some(head.clone());
            for cookie in head.headers.get_all(SET_COOKIE) {
                self.request.credentials.add_header(&SET_COOKIE, cookie);
            }
            self.request.jar.learn(&exchange.url, &head.headers);
            self.log_head('<', || format!("HTTP/{} {}", head.version(), head.status), &head.headers);
            if self.output.shows_heads() {
                exchange.transcript.extend(head.render());
                if exchange.transcript.len() > MAX_TRANSCRIPT_BYTES {
                    return Err(Fault::HugeHead.error("the redirects' headers come to over 4 MiB"));
                }
            }

            if head.status == StatusCode::SWITCHING_PROTOCOLS && !asks_upgrade {
                return Err(Fault::NotHttp.error("the server switched protocols (101), which was not asked for"));
            }

            let Some((redirects, location)) = self.request.redirects.zip(head.location()) else {
                return Ok((head, body));
            };
            body.discard().await;
            if exchange.redirects >= redirects.max {
                return Err(Fault::TooManyRedirects.error(format!("--max-redirs is {}", redirects.max)));
            }
            let next = location.ok().filter(address::is_web);
            let next = next.ok_or_else(|| Fault::BadRedirect.error("its Location is not an http or https URL"))?;
            if !redirects.schemes.allow(&next) {
                let why = format!("a redirect leads to {}, which --proto or --proto-redir rules out", next.scheme());
                return Err(Fault::DeniedScheme.error(why));
            }
            if becomes_get(head.status.as_u16(), &exchange.method) {
                (exchange.method, upload) = (Method::GET, None);
            }
            upload.map_or(Ok(()), |upload| self.check_body_may_follow(upload, exchange, &next))?;
            if redirects.sets_referer && !self.request.removed.contains(&REFERER) {
                let stays_private = self.request.stays_with(&head.url, &next);
                let from = HeaderValue::try_from(head.url.as_str()).ok();
                extra.remove(REFERER);
                let from = from.and_then(|from| if stays_private { Some(from) } else { origin_of(&from) });
                extra.extend(from.map(|from| (REFERER, from)));
            }
            (exchange.url, exchange.head, exchange.stages) = (next, None, ConnectStages::default());
            exchange.redirects += 1;
            exchange.redirected = exchange.replied.take();
        }
    }

    fn check_body_may_follow(&self, upload: &Upload, exchange: &Exchange, next: &Url) -> FetchResult<()> {
        let to = address::host_and_port(next);
        if address::is_downgrade(&exchange.url, next) {
            return Err(Fault::DeniedScheme.error(format!("a redirect would send the body to {to} without TLS")));
        }
        let is_meant = self.request.trusts(next, &exchange.start) || self.request.stays_with(&exchange.start, next);
        if !is_meant && upload.texts().any(|text| has_secret_field(text)) {
            let why = format!("a redirect would send a credential in the body to {to}; --location-trusted allows that");
            return Err(Fault::DeniedRedirect.error(why));
        }
        Ok(())
    }

    /// A server may quote any part of a request in its reply.
    fn note_credentials(&self, url: &Url, headers: &HeaderMap) {
        let credentials = &self.request.credentials;
        if self.request.has_secret_url {
            credentials.add_secret_url(url)
        } else {
            credentials.add_url(url)
        }
        credentials.add_headers(headers);
        self.request.upload.iter().flat_map(Upload::texts).for_each(|text| credentials.add_body(text));
        let proxy = self.transport.proxy_for(url).ok().flatten();
        proxy
            .and_then(|proxy| self.transport.login_for(proxy))
            .into_iter()
            .for_each(|login| credentials.add_login(login));
    }

    pub(super) fn log_head(&self, arrow: char, first_line: impl Fn() -> String, headers: &HeaderMap) {
        if self.output.logs_heads {
            let lines = std::iter::once(first_line()).chain(headers.iter().map(|(name, value)| masked(name, value)));
            lines.for_each(|line| self.listener.emit(Event::Detail(format!("{arrow} {line}"))));
        }
    }
}

fn becomes_get(status: u16, method: &Method) -> bool {
    match status {
        301 | 302 => method == Method::POST,
        303 => method != Method::HEAD,
        _ => false,
    }
}
