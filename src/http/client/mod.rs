//! Sends a request with its cookies and its token, and follows redirects up to the head of the last reply.
//! The caller decides what the reply means, where its body goes, and whether to try again.

mod exchange;
mod redirect;
mod reply_body;
mod send;
mod upload_stream;

use std::cell::OnceCell;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use http::header::{
    AUTHORIZATION, CONTENT_LENGTH, HeaderMap, HeaderName, HeaderValue, REFERER, SET_COOKIE, TRANSFER_ENCODING, UPGRADE,
};
use http::{Method, StatusCode};
use url::Url;

pub use self::exchange::Exchange;
pub use self::reply_body::ReplyBody;
use crate::event::{Event, Listener};
use crate::http::fault::{Fault, FetchResult};
use crate::http::head::{Head, masked};
use crate::http::request::Request;
use crate::http::request::bearer::ScriptControl;
use crate::http::request::upload::Upload;
use crate::http::transport::Transport;
use crate::http::transport::pool::Pool;
use crate::policy::trace_context::SpanContext;
use crate::target::control::{AttemptControl, StopReason};

const TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");
/// The most that the heads of one chain of redirects may add up to, where they are kept.
const MAX_TRANSCRIPT_BYTES: usize = 4 * 1024 * 1024;
/// An error's body only explains the error, so a stalled body is abandoned after this long.
pub const ERROR_BODY_PATIENCE: Duration = Duration::from_secs(3);

/// A client serves one attempt, and allocates nothing when it is made.
pub struct Client<'a> {
    transport: &'a Transport,
    listener: &'a dyn Listener,
    options: ClientOptions,
    /// Serves redirects and renewed tokens, if the transport has no pool.
    own_pool: OnceCell<Pool>,
    /// Set once the request has needed the token of `--bearer-command`.
    script: OnceCell<ScriptControl>,
}

#[derive(Clone, Copy, Default)]
pub struct ClientOptions {
    /// A retry or a hedge uses no connection or lookup from before it began, because either may be what failed.
    pub is_retry: bool,
    /// The listener gets the head of each request and reply.
    pub logs_heads: bool,
    /// The exchange keeps the head of each reply as text.
    pub keeps_heads: bool,
    /// The span of the attempt, which the server is told of.
    pub span: Option<SpanContext>,
}

impl<'a> Client<'a> {
    pub fn new(transport: &'a Transport, listener: &'a dyn Listener, options: ClientOptions) -> Self {
        Self { transport, listener, options, own_pool: OnceCell::new(), script: OnceCell::new() }
    }

    /// Starts from `exchange.url`. Each request on the way also gets the `extra` headers.
    pub async fn send(
        &self,
        request: &Request,
        exchange: &mut Exchange,
        mut extra: HeaderMap,
        control: &AttemptControl,
    ) -> FetchResult<(Head, ReplyBody)> {
        if let Some(files) = &request.header_files {
            files.read_again(self.listener).await?;
        }
        let mut upload = request.upload.as_ref();
        // A pipe or a large file could not be searched when the flags were read.
        if let Some(upload) = upload.filter(|_| !request.trusts(&exchange.start, &exchange.start))
            && Box::pin(upload.has_credential()).await?
        {
            return Err(Fault::DeniedMirror.error("the body has a credential; --mirror-trusted sends it to a mirror"));
        }
        loop {
            let mut headers = request.headers_for(&exchange.url, &exchange.start);
            headers.extend(extra.clone());
            if upload.is_none() && exchange.metrics.redirects > 0 {
                headers.remove(CONTENT_LENGTH);
                headers.remove(TRANSFER_ENCODING);
            }
            self.note_credentials(request, &exchange.url, &headers);
            self.add_traceparent(request, exchange, &mut headers);
            let asks_upgrade = headers.contains_key(UPGRADE);
            let (head, body) = self.send_with_token(request, exchange, headers, upload, control).await?;
            control.reset_idle_timer();
            self.note_reply(request, exchange, &head)?;
            if head.status == StatusCode::SWITCHING_PROTOCOLS && !asks_upgrade {
                return Err(Fault::NotHttp.error("the server switched protocols (101), which was not asked for"));
            }

            let Some((rules, location)) = request.redirects.zip(head.location()) else { return Ok((head, body)) };
            body.discard().await;
            let next = redirect::next_url(rules, exchange.metrics.redirects, location)?;
            if redirect::becomes_get(head.status.as_u16(), &exchange.method) {
                (exchange.method, upload) = (Method::GET, None);
            }
            if let Some(upload) = upload {
                Box::pin(redirect::check_body_may_follow(request, upload, exchange, &next)).await?;
            }
            if rules.sets_referer && !request.removed.contains(&REFERER) {
                extra.remove(REFERER);
                extra.extend(redirect::referer(request, &head.url, &next).map(|from| (REFERER, from)));
            }
            exchange.redirect_to(next);
        }
    }

    /// Must be awaited before an unfinished `send` is dropped, or the script of `--bearer-command` would be left
    /// running.
    pub async fn stop(&self, why: StopReason, control: &AttemptControl) {
        if let Some(script) = self.script.get() {
            script.end_script(why, control).await;
        }
    }

    /// Sends the request with the token, if its URL may have the token, and again with a new token after a 401.
    /// A 401 says that the server has not acted, so even a POST is safe to send again.
    async fn send_with_token(
        &self,
        request: &Request,
        exchange: &mut Exchange,
        mut headers: HeaderMap,
        upload: Option<&Upload>,
        control: &AttemptControl,
    ) -> FetchResult<(Head, ReplyBody)> {
        let Some(bearer) = request.bearer.as_ref().filter(|_| request.trusts(&exchange.url, &exchange.start)) else {
            return self.send_one(request, exchange, headers, upload, control).await;
        };
        let script = self.script.get_or_init(ScriptControl::new);
        // Boxed, because running a script needs much state, and most requests run none.
        let mut token = Box::pin(bearer.token(script, self.listener)).await?;
        let mut resends = 0;
        loop {
            let in_use = token.begin_use().await;
            control.reset_idle_timer();
            request.credentials.add_header(&AUTHORIZATION, &token.header);
            headers.insert(AUTHORIZATION, token.header.clone());
            let (head, body) = Box::pin(self.send_one(request, exchange, headers.clone(), upload, control)).await?;
            if head.status != StatusCode::UNAUTHORIZED {
                token.mark_accepted();
                return Ok((head, body));
            }
            drop(in_use);
            exchange.is_unprocessed = true;
            if !bearer.expire(&token, resends, self.options.is_retry).await {
                return Ok((head, body));
            }
            control.reset_idle_timer();
            self.listener.emit(Event::Detail("the server refused the token (401)".into()));
            let renewed = Box::pin(bearer.token(script, self.listener)).await?;
            if renewed.header == token.header {
                return Ok((head, body));
            }
            self.log_head('<', || head.status_line(), &head.headers);
            request.jar.learn(&exchange.url, &head.headers);
            token = renewed;
            exchange.start_over();
            body.discard().await;
            upload.map_or(Ok(()), Upload::check_unchanged)?;
            resends += 1;
        }
    }

    /// The user's own header wins, and so does its removal.
    fn add_traceparent(&self, request: &Request, exchange: &Exchange, headers: &mut HeaderMap) {
        if let Some(value) = self.options.span.and_then(|span| HeaderValue::try_from(span.to_string()).ok())
            && request.trusts(&exchange.url, &exchange.start)
            && !request.removed.contains(&TRACEPARENT)
        {
            headers.entry(TRACEPARENT).or_insert(value);
        }
    }

    /// Registers every credential for masking, because a server may quote any part of a request in its reply.
    fn note_credentials(&self, request: &Request, url: &Url, headers: &HeaderMap) {
        let credentials = &request.credentials;
        if request.has_secret_url {
            credentials.add_secret_url(url);
            credentials.add_key_of_url(url);
        } else {
            credentials.add_url(url);
        }
        credentials.add_headers(headers);
        request.upload.iter().flat_map(Upload::texts).for_each(|text| credentials.add_body(text));
        let proxy = self.transport.proxy_for(url).ok().flatten();
        proxy
            .and_then(|proxy| self.transport.login_for(proxy))
            .into_iter()
            .for_each(|login| credentials.add_login(login));
    }

    fn note_reply(&self, request: &Request, exchange: &mut Exchange, head: &Head) -> FetchResult<()> {
        (exchange.head, exchange.metrics.replied) = (Some(head.clone()), Some(Instant::now()));
        for cookie in head.headers.get_all(SET_COOKIE) {
            request.credentials.add_header(&SET_COOKIE, cookie);
        }
        request.jar.learn(&exchange.url, &head.headers);
        self.log_head('<', || head.status_line(), &head.headers);
        if self.options.keeps_heads {
            exchange.transcript.extend(head.render());
            if exchange.transcript.len() > MAX_TRANSCRIPT_BYTES {
                return Err(Fault::HugeHead.error("the redirects' headers come to over 4 MiB"));
            }
        }
        Ok(())
    }

    fn log_head(&self, arrow: char, first_line: impl Fn() -> String, headers: &HeaderMap) {
        if self.options.logs_heads {
            let lines = std::iter::once(first_line()).chain(headers.iter().map(|(name, value)| masked(name, value)));
            lines.for_each(|line| self.listener.emit(Event::Detail(format!("{arrow} {line}"))));
        }
    }
}

/// Sends a small request that is no part of a run, such as a ping, and reads the reply into memory. The caller sets
/// the time limit. A success whose body is cut, or over `max_bytes`, is a fault.
/// An error comes with what could be read.
pub async fn fetch(transport: &Transport, request: &Request, max_bytes: usize) -> FetchResult<(Head, Vec<u8>)> {
    let client = Client::new(transport, &Unheard, ClientOptions::default());
    let mut exchange = Exchange::new(&request.url, &request.method);
    let (head, body) = client.send(request, &mut exchange, HeaderMap::new(), &AttemptControl::new()).await?;
    let mut bytes = Vec::new();
    if head.status.is_success() {
        body.read_into(&mut bytes, max_bytes).await?;
        exchange.finish_upload(&head).await?;
    } else {
        let _ = tokio::time::timeout(ERROR_BODY_PATIENCE, body.read_into(&mut bytes, max_bytes)).await;
    }
    Ok((head, bytes))
}

struct Unheard;

#[async_trait(?Send)]
impl Listener for Unheard {
    fn emit(&self, _event: Event) {}

    async fn flush(&self) {}
}
