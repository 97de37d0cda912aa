//! Sends the request and follows redirects, up to the head of the last reply.

use std::sync::Arc;
use std::time::Instant;

use anyhow::anyhow;
use http::Method;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderValue, REFERER, TRANSFER_ENCODING};
use url::Url;

use super::fault::{self, Fault, Halt};
use super::head::{Head, masked};
use super::reply_body::ReplyBody;
use super::transport::Milestones;
use super::upload::{Sending, Upload};
use super::{HttpTarget, address};
use crate::event::Event;
use crate::policy::http::Delivery;
use crate::target::control::Control;

/// The most that the heads of one chain of redirects may add up to, where they are kept.
const MOST_HEADS: usize = 4 * 1024 * 1024;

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
    pub milestones: Arc<Milestones>,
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
            milestones: Arc::default(),
            started: Instant::now(),
            redirected: None,
            replied: None,
        }
    }

    pub fn delivery(&self) -> Delivery {
        match &self.head {
            _ if self.redirects > 0 => Delivery::MaybeSent,
            Some(head) => Delivery::Answered(head.status.as_u16()),
            None if self.milestones.connected.get().is_some() => Delivery::MaybeSent,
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
        control: &Control,
    ) -> Result<(Head, ReplyBody), Halt> {
        let mut upload = self.request.upload.as_ref();
        loop {
            let mut headers = self.request.headers_for(&trace.url, &trace.start);
            headers.extend(extra.clone());
            if upload.is_none() && trace.redirects > 0 {
                headers.remove(CONTENT_LENGTH);
                headers.remove(TRANSFER_ENCODING);
            }
            let mut response = self.send(trace, headers, upload, control).await?;
            let head = Head::take_from(&mut response);
            control.touch();
            trace.replied = Some(Instant::now());
            trace.head = Some(head.clone());
            self.narrate('<', || format!("HTTP/{} {}", head.version(), head.status), &head.headers);
            if self.output.shows_heads() {
                trace.transcript.extend(head.render());
                if trace.transcript.len() > MOST_HEADS {
                    return Err(Fault::HugeHead.because("the redirects' headers come to over 4 MiB"));
                }
            }

            let Some((redirects, location)) = self.request.redirects.zip(head.location()) else {
                return Ok((head, ReplyBody::new(response)));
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
                extra.extend(HeaderValue::try_from(head.url.as_str()).map(|from| (REFERER, from)));
            }
            (trace.url, trace.head, trace.milestones) = (next, None, Arc::default());
            trace.redirects += 1;
            trace.redirected = trace.replied.take();
        }
    }

    async fn send(
        &self,
        trace: &mut Trace,
        mut headers: HeaderMap,
        upload: Option<&Upload>,
        control: &Control,
    ) -> Result<reqwest::Response, Halt> {
        let mut request = reqwest::Request::new(trace.method.clone(), address::without_login(&trace.url));
        if let Some(upload) = upload {
            let length = describe(upload, &mut headers, control).await?;
            let (body, sending) = upload.send(length, control);
            (*request.body_mut(), trace.sending) = (Some(body), Some(sending));
        }
        self.narrate('>', || format!("{} {}", trace.method, address::redacted(&trace.url)), &headers);
        *request.headers_mut() = headers;
        let error = match self.transport.client(&trace.url, &trace.milestones)?.execute(request).await {
            Ok(response) => return Ok(response),
            Err(error) => error,
        };
        trace.sending.as_mut().map_or(Ok(()), Sending::check)?;
        Err(if trace.milestones.connected.get().is_some() {
            fault::of_asking(&error)
        } else if error.is_builder() && trace.redirects > 0 {
            Fault::BadRedirect.because("its Location cannot be requested")
        } else if error.is_builder() {
            anyhow!("the URL cannot be requested: it is over 65,534 bytes, or its host is malformed").into()
        } else {
            let proxied = self.transport.proxy_for(&trace.url)?.is_some();
            fault::of_connecting(&error, &self.transport.peer(&trace.url), proxied)
        })
    }

    fn narrate(&self, arrow: char, first_line: impl Fn() -> String, headers: &HeaderMap) {
        if self.output.narrates {
            let lines = std::iter::once(first_line()).chain(headers.iter().map(|(name, value)| masked(name, value)));
            lines.for_each(|line| self.listener.emit(Event::Detail(format!("{arrow} {line}"))));
        }
    }
}

/// Adds the body's type and length to the headers, where the user's own do not say. Gives the length, if one is sent.
async fn describe(upload: &Upload, headers: &mut HeaderMap, control: &Control) -> Result<Option<u64>, Halt> {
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
