//! Sends the request and follows redirects, up to the head of the last reply.

use std::time::Instant;

use anyhow::anyhow;
use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderValue, REFERER, TRANSFER_ENCODING, UPGRADE};
use http::{Method, StatusCode, Uri};
use url::Url;

use super::fault::{self, Fault, Halt};
use super::head::{Head, masked};
use super::reply_body::ReplyBody;
use super::request_body::RequestBody;
use super::secrets::public_referer;
use super::transport::{Milestones, Protocol};
use super::upload::{Sending, Upload};
use super::{HttpTarget, address};
use crate::attempt::control::AttemptControl;
use crate::event::Event;
use crate::policy::http::Delivery;

/// The most that the heads of one chain of redirects may add up to, where they are kept.
const MAX_TRANSCRIPT_BYTES: usize = 4 * 1024 * 1024;

/// What an attempt has done so far. It outlives the attempt's future, which a timeout drops.
pub struct Trace {
    pub start: Url,
    pub url: Url,
    pub method: Method,
    pub redirects: u64,
    /// The last reply's.
    pub head: Option<Head>,
    /// Every reply's head as text, if anything will show them.
    pub transcript: Vec<u8>,
    pub sending: Option<Sending>,
    pub milestones: Milestones,
    /// The request did not leave, or the server said that it has not acted on it.
    is_unprocessed: bool,
    pub started: Instant,
    pub redirected: Option<Instant>,
    pub replied: Option<Instant>,
}

impl Trace {
    pub fn new(url: &Url, method: &Method) -> Self {
        Self {
            start: url.clone(),
            url: url.clone(),
            method: method.clone(),
            redirects: 0,
            head: None,
            transcript: Vec::new(),
            sending: None,
            milestones: Milestones::default(),
            is_unprocessed: false,
            started: Instant::now(),
            redirected: None,
            replied: None,
        }
    }

    pub fn delivery(&self) -> Delivery {
        match &self.head {
            _ if self.redirects > 0 => Delivery::MaybeSent,
            Some(head) => Delivery::Answered(head.status.as_u16()),
            None if self.milestones.connected.get().is_some() && !self.is_unprocessed => Delivery::MaybeSent,
            None => Delivery::NeverSent,
        }
    }
}

impl HttpTarget<'_> {
    /// Starts from `trace.url`. Each request also gets the `extra` headers.
    pub(super) async fn exchange(
        &self,
        trace: &mut Trace,
        mut extra: HeaderMap,
        control: &AttemptControl,
    ) -> Result<(Head, ReplyBody), Halt> {
        let mut upload = self.request.upload.as_ref();
        loop {
            let mut headers = self.request.headers_for(&trace.url, &trace.start);
            headers.extend(extra.clone());
            if upload.is_none() && trace.redirects > 0 {
                headers.remove(CONTENT_LENGTH);
                headers.remove(TRANSFER_ENCODING);
            }
            let asks_upgrade = headers.contains_key(UPGRADE);
            let (head, body) = self.send(trace, headers, upload, control).await?;
            control.touch();
            trace.replied = Some(Instant::now());
            trace.head = Some(head.clone());
            self.narrate('<', || format!("HTTP/{} {}", head.version(), head.status), &head.headers);
            if self.output.shows_heads() {
                trace.transcript.extend(head.render());
                if trace.transcript.len() > MAX_TRANSCRIPT_BYTES {
                    return Err(Fault::HugeHead.because("the redirects' headers come to over 4 MiB"));
                }
            }

            if head.status == StatusCode::SWITCHING_PROTOCOLS && !asks_upgrade {
                return Err(Fault::NotHttp.because("the server switched protocols (101), which was not asked for"));
            }

            let Some((redirects, location)) = self.request.redirects.zip(head.location()) else {
                return Ok((head, body));
            };
            if trace.redirects >= redirects.most {
                return Err(Fault::TooManyRedirects.because(format!("--max-redirs is {}", redirects.most)));
            }
            let next = location.ok().filter(address::is_web);
            let next = next.ok_or_else(|| Fault::BadRedirect.because("its Location is not an http or https URL"))?;
            if becomes_get(head.status.as_u16(), &trace.method) {
                (trace.method, upload) = (Method::GET, None);
            }
            if redirects.sets_referer && !self.request.removed.contains(&REFERER) {
                let stays_private = redirects.trusted || next.origin() == head.url.origin();
                let from = HeaderValue::try_from(head.url.as_str());
                extra.extend(from.map(|from| (REFERER, if stays_private { from } else { public_referer(&from) })));
            }
            (trace.url, trace.head, trace.milestones) = (next, None, Milestones::default());
            trace.redirects += 1;
            trace.redirected = trace.replied.take();
        }
    }

    async fn send(
        &self,
        trace: &mut Trace,
        mut headers: HeaderMap,
        upload: Option<&Upload>,
        control: &AttemptControl,
    ) -> Result<(Head, ReplyBody), Halt> {
        let uri = request_uri(trace)?;
        let length = match upload {
            Some(upload) => describe(upload, &mut headers, control).await?,
            None => None,
        };
        self.narrate('>', || format!("{} {}", trace.method, address::redacted(&trace.url)), &headers);
        headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        let mut protocol = self.transport.protocol;
        loop {
            let mut connection = self.transport.connect(&trace.url, protocol, &trace.milestones).await?;
            let mut request = http::Request::new(RequestBody::default());
            (*request.method_mut(), *request.uri_mut()) = (trace.method.clone(), uri.clone());
            *request.headers_mut() = headers.clone();
            if let Some(upload) = upload {
                let (body, sending) = upload.send(length, &connection.flow, control);
                (*request.body_mut(), trace.sending) = (body, Some(sending));
            }
            trace.is_unprocessed = false;
            let error = match connection.send(request).await {
                Ok(mut response) => {
                    let head = Head::take_from(&mut response, &trace.url, connection.route.peer);
                    let body = ReplyBody::new(&head, response.into_body(), &connection.flow);
                    return Ok((head, body));
                }
                Err(error) => error,
            };
            trace.is_unprocessed = error.is_unprocessed;
            trace.sending.as_mut().map_or(Ok(()), Sending::check)?;
            if !error.requires_http1 || protocol == Protocol::Http1 {
                return Err(fault::of_asking(&error.cause));
            }
            if upload.is_some_and(|upload| !upload.can_restart()) {
                return Err(Fault::Http2.because("the server requires HTTP/1.1; add --http1.1"));
            }
            self.listener.emit(Event::Detail("the server requires HTTP/1.1, so the request is sent with that".into()));
            trace.sending = None;
            protocol = Protocol::Http1;
        }
    }

    fn narrate(&self, arrow: char, first_line: impl Fn() -> String, headers: &HeaderMap) {
        if self.output.narrates {
            let lines = std::iter::once(first_line()).chain(headers.iter().map(|(name, value)| masked(name, value)));
            lines.for_each(|line| self.listener.emit(Event::Detail(format!("{arrow} {line}"))));
        }
    }
}

fn request_uri(trace: &Trace) -> Result<Uri, Halt> {
    address::without_login(&trace.url).as_str().parse().map_err(|_| match trace.redirects {
        0 => anyhow!("the URL cannot be requested: it is over 65,534 bytes, or its host is malformed").into(),
        _ => Fault::BadRedirect.because("its Location cannot be requested"),
    })
}

/// Adds the body's type and length to the headers, where the user's own do not say. Gives the length, if one is sent.
async fn describe(upload: &Upload, headers: &mut HeaderMap, control: &AttemptControl) -> Result<Option<u64>, Halt> {
    if let Some(content_type) = &upload.content_type {
        headers.insert(CONTENT_TYPE, content_type.clone());
    }
    if headers.contains_key(TRANSFER_ENCODING) {
        return Ok(None);
    }
    // A length that is given is checked first, since a longer body would be cut to it without a word.
    if upload.chunked && !headers.contains_key(CONTENT_LENGTH) {
        // HTTP/2 drops it. In HTTP/1, a GET would lose its body without it.
        headers.insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
        return Ok(None);
    }
    let length = upload.measure(control).await?;
    match headers.insert(CONTENT_LENGTH, length.into()) {
        Some(typed) if typed != HeaderValue::from(length) => {
            Err(anyhow!("the body has {length} bytes, which is not the Content-Length given; leave that header out")
                .into())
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
