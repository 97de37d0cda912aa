//! One HTTP/1 or HTTP/2 connection, over which requests are sent.

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use http::header::{HOST, HeaderMap, HeaderValue, PROXY_AUTHORIZATION};
use http::{Method, Request, Response, StatusCode, Uri};
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};

use super::body_stream::BodyStream;
use super::socket::{ByteStream, FlowControl, Socket};

/// How much of an HTTP/2 body may be on its way, which is enough for 10 Gbit/s at a round trip of 100 ms.
/// The window costs no memory, because `ReplyBody` pauses the socket while its reader is busy.
const HTTP2_WINDOW: u32 = 128 * 1024 * 1024;

pub struct Connection {
    sender: Sender,
    pub route: Route,
    pub flow: Arc<FlowControl>,
    pub opened: Instant,
}

enum Sender {
    Http1(http1::SendRequest<BodyStream>),
    Http2(http2::SendRequest<BodyStream>),
}

/// What is at the other end of a connection.
#[derive(Default)]
pub struct Route {
    /// A Unix socket has none.
    pub peer: Option<SocketAddr>,
    /// Requests go to a proxy that forwards them, so they name the whole URL.
    pub is_forwarded: bool,
    pub proxy_authorization: Option<HeaderValue>,
    /// A proxy's answer to CONNECT, which `-w` shows for every request through the tunnel.
    pub tunnel_status: Option<StatusCode>,
}

/// When one connection reached each stage.
#[derive(Default)]
pub struct ConnectStages {
    pub resolved: OnceLock<Instant>,
    pub connected: OnceLock<Instant>,
    /// A proxy's answer to CONNECT.
    pub tunnel_status: OnceLock<StatusCode>,
}

/// A request that got no reply.
pub struct SendError {
    pub cause: hyper::Error,
    /// The server is sure not to have acted on the request.
    pub is_unprocessed: bool,
    pub requires_http1: bool,
}

impl Connection {
    pub async fn http1(stream: ByteStream, route: Route) -> hyper::Result<Self> {
        let flow = Arc::default();
        let (sender, driver) = http1::Builder::new()
            .title_case_headers(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            // Otherwise `Content-Length : 9` would be skipped as invalid, and a cut body would pass for a whole one.
            .allow_spaces_after_header_name_in_responses(true)
            .ignore_invalid_headers_in_responses(true)
            .max_headers(1000)
            .handshake(TokioIo::new(Socket::new(stream, Arc::clone(&flow))))
            .await?;
        tokio::spawn(driver.with_upgrades());
        Ok(Self { sender: Sender::Http1(sender), route, flow, opened: Instant::now() })
    }

    pub async fn http2(stream: ByteStream, route: Route) -> hyper::Result<Self> {
        let flow = Arc::default();
        let (sender, driver) = http2::Builder::new(TokioExecutor::new())
            .max_header_list_size(300 * 1024)
            .max_frame_size(256 * 1024)
            .initial_stream_window_size(HTTP2_WINDOW)
            .initial_connection_window_size(HTTP2_WINDOW)
            .handshake(TokioIo::new(Socket::new(stream, Arc::clone(&flow))))
            .await?;
        tokio::spawn(driver);
        Ok(Self { sender: Sender::Http2(sender), route, flow, opened: Instant::now() })
    }

    /// Whether the connection can take a request. Its task reads even while idle, and so notices a server's close.
    pub fn is_ready(&self) -> bool {
        self.flow.can_write()
            && match &self.sender {
                Sender::Http1(sender) => sender.is_ready(),
                Sender::Http2(sender) => sender.is_ready(),
            }
    }

    /// Sends a request whose URI has a host, and waits for the head of its reply.
    /// The reply's body can still be read after the connection is dropped.
    pub async fn send(&mut self, mut request: Request<BodyStream>) -> Result<Response<Incoming>, SendError> {
        if let Some(login) = &self.route.proxy_authorization {
            request.headers_mut().entry(PROXY_AUTHORIZATION).or_insert_with(|| login.clone());
        }
        let sent = match &mut self.sender {
            Sender::Http1(sender) => sender.try_send_request(for_http1(request, self.route.is_forwarded)).await,
            Sender::Http2(sender) => sender.try_send_request(request).await,
        };
        sent.map_err(|mut error| {
            let never_left = error.take_message().is_some();
            SendError::new(error.into_error(), never_left)
        })
    }
}

impl SendError {
    fn new(cause: hyper::Error, never_left: bool) -> Self {
        let from_server = crate::http::fault::find::<h2::Error>(&cause).filter(|error| error.is_remote());
        let has_reason = |reason| from_server.is_some_and(|error| error.reason() == Some(reason));
        // RFC 9113, section 8.7. h2 fails a stream with the server's GOAWAY only if it is above the last one processed.
        let is_refused = has_reason(h2::Reason::REFUSED_STREAM) || from_server.is_some_and(h2::Error::is_go_away);
        let requires_http1 = has_reason(h2::Reason::HTTP_1_1_REQUIRED);
        Self { is_unprocessed: never_left || is_refused || requires_http1, requires_http1, cause }
    }

    /// Whether a connection that the server closed while it was idle could fail like this.
    /// A reply that is not HTTP counts, because it may be bytes that the server sent past the end of the last reply.
    pub fn may_be_stale_connection(&self) -> bool {
        let is_reset_stream = crate::http::fault::find::<h2::Error>(&self.cause).is_some_and(h2::Error::is_reset);
        !self.requires_http1 && (self.is_unprocessed || !is_reset_stream)
    }
}

/// Moves the host from the URI to the first header, and leaves the target in the form that RFC 9112, section 3.2, asks.
fn for_http1(mut request: Request<BodyStream>, is_forwarded: bool) -> Request<BodyStream> {
    let uri = request.uri().clone();
    let host = uri.authority().and_then(|authority| HeaderValue::from_str(authority.as_str()).ok());
    let mut headers = HeaderMap::with_capacity(request.headers().len() + 1);
    headers.extend(host.map(|host| (HOST, host)));
    headers.extend(std::mem::take(request.headers_mut()));
    *request.headers_mut() = headers;
    let target = match *request.method() {
        Method::CONNECT => uri.authority().cloned().map(Uri::from),
        _ if is_forwarded => None,
        _ => uri.path_and_query().cloned().map(Uri::from),
    };
    *request.uri_mut() = target.unwrap_or(uri);
    request
}
