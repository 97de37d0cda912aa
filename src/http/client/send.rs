//! Sends one request, on an idle connection where that is safe and otherwise on a new one.
//!
//! A server may close an idle connection just as a request leaves, and nothing then tells whether it has acted.
//! So only a request that can be sent again takes an idle connection. Any other request gets a new connection.

use std::time::Instant;

use anyhow::{Result, anyhow, bail};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderValue, TRANSFER_ENCODING};
use http::{Method, StatusCode, Uri};

use super::Client;
use super::exchange::{Exchange, Metrics};
use super::reply_body::ReplyBody;
use super::upload_stream::UploadHandle;
use crate::event::Event;
use crate::http::address;
use crate::http::fault::{self, Fault, FetchResult};
use crate::http::head::Head;
use crate::http::request::Request;
use crate::http::request::upload::Upload;
use crate::http::transport::body_stream::BodyStream;
use crate::http::transport::connection::Connection;
use crate::http::transport::pool::{BusyConnection, Pool};
use crate::http::transport::{Lookup, Protocol};
use crate::policy::http::is_idempotent;
use crate::target::control::AttemptControl;

impl Client<'_> {
    pub(super) async fn send_one(
        &self,
        request: &Request,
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
        self.log_head('>', || format!("{} {}", exchange.method, request.shown(&exchange.url)), &headers);
        let can_resend = (is_idempotent(exchange.method.as_str()) || request.has_key())
            && upload.is_none_or(|upload| !upload.is_sent_once || length.is_some());
        let lookup = if self.options.is_retry { Lookup::Fresh } else { Lookup::Recent };
        let pool = self.pool(request);
        let mut idle = pool.and_then(|pool| self.take_idle(pool, exchange, can_resend));
        let mut protocol = self.transport.protocol;
        loop {
            let is_reused = idle.is_some();
            let mut connection = match idle.take() {
                Some(connection) => connection,
                // Boxed, because its state is large and a reused connection has no need of it.
                None => {
                    Box::pin(self.transport.connect(&exchange.url, protocol, lookup, &exchange.metrics.stages)).await?
                }
            };
            exchange.metrics.connects += u64::from(!is_reused);
            let mut message = http::Request::new(BodyStream::default());
            (*message.method_mut(), *message.uri_mut()) = (exchange.method.clone(), uri.clone());
            *message.headers_mut() = headers.clone();
            if let Some(upload) = upload {
                let pacer = self.transport.upload_limit.as_ref().map(|limit| limit.pacer(control));
                let (body, handle) = upload.send(length, &connection.flow, control, pacer);
                (*message.body_mut(), exchange.upload) = (body, Some(handle));
            }
            exchange.is_unprocessed = false;
            let error = match connection.send(message).await {
                // Some servers send a 408 as they close an idle connection.
                Ok(response) if is_reused && response.status() == StatusCode::REQUEST_TIMEOUT => {
                    self.forget_stale_connection(exchange);
                    continue;
                }
                Ok(mut response) => {
                    let head = Head::take_from(&mut response, &exchange.url, connection.route.peer);
                    let pacer = self.transport.download_limit.as_ref().map(|limit| limit.pacer(control));
                    let mut body = ReplyBody::new(&head, response.into_body(), &connection.flow, pacer);
                    if let Some(pool) = pool.filter(|_| leaves_connection_usable(&head, exchange)).cloned() {
                        body.release_at_end(BusyConnection { pool, url: exchange.url.clone(), connection });
                    }
                    return Ok((head, body));
                }
                Err(error) => error,
            };
            exchange.is_unprocessed = error.is_unprocessed;
            exchange.upload.as_mut().map_or(Ok(()), UploadHandle::check)?;
            if is_reused && error.may_be_stale_connection() {
                self.forget_stale_connection(exchange);
                continue;
            }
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

    fn forget_stale_connection(&self, exchange: &mut Exchange) {
        self.listener.emit(Event::Detail("the server had closed the connection, so a new one is opened".into()));
        exchange.start_over();
    }

    /// Outside a batch, only an attempt that may make several requests has a pool.
    fn pool(&self, request: &Request) -> Option<&Pool> {
        let may_send_again = request.redirects.is_some() || request.bearer.is_some();
        self.transport.pool().or_else(|| may_send_again.then(|| self.own_pool.get_or_init(|| Pool::new(1))))
    }

    /// Takes an idle connection, and closes it if this request may not use it. A server thus never has more
    /// connections than there are requests at a time.
    fn take_idle(&self, pool: &Pool, exchange: &Exchange, can_resend: bool) -> Option<Connection> {
        let Metrics { started, stages, .. } = &exchange.metrics;
        let may_use = |idle: &Connection| can_resend && (!self.options.is_retry || idle.opened >= *started);
        let connection = pool.take(&exchange.url).filter(may_use)?;
        let _ = connection.route.tunnel_status.map(|status| stages.tunnel_status.set(status));
        let now = Instant::now();
        let _ = (stages.resolved.set(now), stages.connected.set(now));
        Some(connection)
    }
}

/// After a server's error, a new connection may reach a healthier server behind the same address.
fn leaves_connection_usable(head: &Head, exchange: &Exchange) -> bool {
    !matches!(head.status.as_u16(), ..200 | 408 | 421 | 500..)
        && exchange.method != Method::CONNECT
        && !exchange.upload.as_ref().is_some_and(UploadHandle::is_incomplete)
}

fn request_uri(exchange: &Exchange) -> FetchResult<Uri> {
    address::without_login(&exchange.url).as_str().parse().map_err(|_| match exchange.metrics.redirects {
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
        // HTTP/2 drops this header. In HTTP/1, a GET would lose its body without the header.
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
