//! Asks an HTTP proxy for a tunnel to the server, with CONNECT.

use std::time::SystemTime;

use http::header::HeaderValue;
use http::{Method, Request, StatusCode};
use hyper_util::rt::TokioIo;
use url::Url;

use super::body_stream::BodyStream;
use super::connection::{ConnectStages, Connection, Route};
use super::socket::{ByteStream, Socket};
use crate::http::address;
use crate::http::fault::{Fault, FetchError, FetchResult, root_cause};
use crate::http::head::Head;
use crate::policy::http::transient;
use crate::policy::outcome::{Outcome, OutcomeKind};
use crate::policy::retry_after::retry_after;

/// `proxy` names the proxy in messages.
pub async fn open(
    stream: ByteStream,
    url: &Url,
    proxy: &str,
    proxy_authorization: Option<HeaderValue>,
    stages: &ConnectStages,
) -> FetchResult<ByteStream> {
    let broken = |error: hyper::Error| Fault::Tunnel.error(format!("{proxy}: {}", root_cause(&error)));
    let request = Request::builder().method(Method::CONNECT).uri(address::host_and_port(url));
    let request = request.body(BodyStream::default()).map_err(anyhow::Error::from)?;
    let route = Route { proxy_authorization, ..Route::default() };
    let mut connection = Connection::http1(stream, route).await.map_err(broken)?;
    let mut response = connection.send(request).await.map_err(|error| broken(error.cause))?;
    let _ = stages.tunnel_status.set(response.status());
    if !response.status().is_success() {
        return Err(refusal(&Head::take_from(&mut response, url, None), proxy));
    }
    // The socket is unwrapped, or it would hide a failed write from the connection that runs through the tunnel.
    match hyper::upgrade::on(response).await.map_err(broken)?.downcast::<TokioIo<Socket>>() {
        Ok(tunnel) if tunnel.read_buf.is_empty() => Ok(tunnel.io.into_inner().into_stream()),
        _ => Err(Fault::Handshake.error(format!("{proxy} sent bytes through the tunnel before TLS began"))),
    }
}

/// A refusal is transient if the same status from a server would be. A refusal never counts as a reply.
fn refusal(head: &Head, proxy: &str) -> FetchError {
    let wants_login = head.status == StatusCode::PROXY_AUTHENTICATION_REQUIRED;
    let (status, header) = (head.status.as_u16(), |name: &str| head.header(name));
    let reason = head.status.canonical_reason().map(|reason| format!(" {reason}")).unwrap_or_default();
    FetchError::Failed(Box::new(Outcome {
        error: Some(format!("{proxy} answered CONNECT with {status}{reason}")),
        transient: transient(status, &header, false),
        retry_after: retry_after(status, &head.headers, SystemTime::now()),
        ..OutcomeKind::Network(if wants_login { Fault::ProxyLogin } else { Fault::Tunnel }).into()
    }))
}
