//! Sends the request and follows redirects, up to the head of the last reply.

use std::time::Instant;

use anyhow::{Result, anyhow, bail};
use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderValue, REFERER, TRANSFER_ENCODING, UPGRADE};
use http::{Method, StatusCode, Uri};
use url::Url;

use super::connection::ConnectStages;
use super::fault::{self, Fault, FetchResult};
use super::head::{Head, masked};
use super::reply_body::ReplyBody;
use super::request_body::RequestBody;
use super::secrets::public_referer;
use super::transport::Protocol;
use super::upload::Upload;
use super::upload_stream::UploadHandle;
use super::{HttpTarget, address};
use crate::attempt::control::AttemptControl;
use crate::event::Event;
use crate::policy::http::Delivery;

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
    is_unprocessed: bool,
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
            downloaded: 0,
            started,
            ended: started,
            redirected: None,
            replied: None,
        }
    }

    pub fn delivery(&self) -> Delivery {
        match &self.head {
            _ if self.redirects > 0 => Delivery::MaybeSent,
            Some(head) => Delivery::Answered(head.status.as_u16()),
            None if self.stages.connected.get().is_some() && !self.is_unprocessed => Delivery::MaybeSent,
            None => Delivery::NeverSent,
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
            let asks_upgrade = headers.contains_key(UPGRADE);
            let (head, body) = self.send(exchange, headers, upload, control).await?;
            control.reset_idle_timer();
            exchange.replied = Some(Instant::now());
            exchange.head = Some(head.clone());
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
            if exchange.redirects >= redirects.max {
                return Err(Fault::TooManyRedirects.error(format!("--max-redirs is {}", redirects.max)));
            }
            let next = location.ok().filter(address::is_web);
            let next = next.ok_or_else(|| Fault::BadRedirect.error("its Location is not an http or https URL"))?;
            if becomes_get(head.status.as_u16(), &exchange.method) {
                (exchange.method, upload) = (Method::GET, None);
            }
            if redirects.sets_referer && !self.request.removed.contains(&REFERER) {
                let stays_private = redirects.trusted || next.origin() == head.url.origin();
                let from = HeaderValue::try_from(head.url.as_str());
                extra.extend(from.map(|from| (REFERER, if stays_private { from } else { public_referer(&from) })));
            }
            (exchange.url, exchange.head, exchange.stages) = (next, None, ConnectStages::default());
            exchange.redirects += 1;
            exchange.redirected = exchange.replied.take();
        }
    }

    async fn send(
        &self,
        exchange: &mut Exchange,
        mut headers: HeaderMap,
        upload: Option<&Upload>,
        control: &AttemptControl,
    ) -> FetchResult<(Head, ReplyBody)> {
        let uri = request_uri(exchange)?;
        let length = match upload {
            Some(upload) => describe(upload, &mut headers, control).await?,
            None => None,
        };
        self.log_head('>', || format!("{} {}", exchange.method, address::redacted(&exchange.url)), &headers);
        headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        let mut protocol = self.transport.protocol;
        loop {
            let mut connection = self.transport.connect(&exchange.url, protocol, &exchange.stages).await?;
            let mut request = http::Request::new(RequestBody::default());
            (*request.method_mut(), *request.uri_mut()) = (exchange.method.clone(), uri.clone());
            *request.headers_mut() = headers.clone();
            if let Some(upload) = upload {
                let (body, handle) = upload.send(length, &connection.flow, control);
                (*request.body_mut(), exchange.upload) = (body, Some(handle));
            }
            exchange.is_unprocessed = false;
            let error = match connection.send(request).await {
                Ok(mut response) => {
                    let head = Head::take_from(&mut response, &exchange.url, connection.route.peer);
                    let body = ReplyBody::new(&head, response.into_body(), &connection.flow);
                    return Ok((head, body));
                }
                Err(error) => error,
            };
            exchange.is_unprocessed = error.is_unprocessed;
            exchange.upload.as_mut().map_or(Ok(()), UploadHandle::check)?;
            if !error.requires_http1 || protocol == Protocol::Http1 {
                return Err(fault::send_error(&error.cause));
            }
            if upload.is_some_and(|upload| !upload.can_restart()) {
                return Err(Fault::Http2.error("the server requires HTTP/1.1; add --http1.1"));
            }
            self.listener.emit(Event::Detail("the server requires HTTP/1.1, so the request is sent with that".into()));
            exchange.upload = None;
            protocol = Protocol::Http1;
        }
    }

    fn log_head(&self, arrow: char, first_line: impl Fn() -> String, headers: &HeaderMap) {
        if self.output.logs_heads {
            let lines = std::iter::once(first_line()).chain(headers.iter().map(|(name, value)| masked(name, value)));
            lines.for_each(|line| self.listener.emit(Event::Detail(format!("{arrow} {line}"))));
        }
    }
}

fn request_uri(exchange: &Exchange) -> FetchResult<Uri> {
    address::without_login(&exchange.url).as_str().parse().map_err(|_| match exchange.redirects {
        0 => anyhow!("the URL cannot be requested: it is over 65,534 bytes, or its host is malformed").into(),
        _ => Fault::BadRedirect.error("its Location cannot be requested"),
    })
}

/// Adds the body's type and length to the headers, where the user's own do not say. Gives the length, if one is sent.
async fn describe(upload: &Upload, headers: &mut HeaderMap, control: &AttemptControl) -> Result<Option<u64>> {
    if let Some(content_type) = &upload.content_type {
        headers.insert(CONTENT_TYPE, content_type.clone());
    }
    if headers.contains_key(TRANSFER_ENCODING) {
        return Ok(None);
    }
    // A length that the user gave is checked, because a longer body would silently be cut to it.
    if upload.chunked && !headers.contains_key(CONTENT_LENGTH) {
        // HTTP/2 drops it. In HTTP/1, a GET would lose its body without it.
        headers.insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
        return Ok(None);
    }
    let length = upload.measure(control).await?;
    match headers.insert(CONTENT_LENGTH, length.into()) {
        Some(typed) if typed != HeaderValue::from(length) => {
            bail!("the body has {length} bytes, which is not the Content-Length given; leave that header out")
        }
        _ => Ok(Some(length)),
    }
}

fn becomes_get(status: u16, method: &Method) -> bool {
    match status {
        301 | 302 => method == Method::POST,
        303 => method != Method::HEAD,
        _ => false,
    }
}
