//! The body of a reply, read a chunk at a time. A body that is shorter than its framing says is an error.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming};

use crate::http::fault::{self, Fault, FetchResult};
use crate::http::head::Head;
use crate::http::transport::pool::BusyConnection;
use crate::http::transport::socket::FlowControl;
use crate::http::transport::throttle::Pacer;

/// How much of an unwanted body to drain before closing its connection instead.
const MAX_DISCARDED_CHUNKS: usize = 8;
/// How long to spend draining an unwanted body. The time allows for a body that was written just after its head.
const MAX_DISCARD_TIME: Duration = Duration::from_millis(5);

pub struct ReplyBody {
    body: Incoming,
    /// Only for HTTP/2, where hyper would otherwise keep a whole window of the body in memory.
    http2_flow: Option<Arc<FlowControl>>,
    /// hyper would hand over a body with an unknown transfer coding still encoded.
    has_unknown_coding: bool,
    /// The connection goes back to its pool when the body has ended properly.
    connection: Option<BusyConnection>,
    pacer: Option<Pacer>,
}

impl ReplyBody {
    pub fn new(head: &Head, body: Incoming, flow: &Arc<FlowControl>, pacer: Option<Pacer>) -> Self {
        let has_body = !body.is_end_stream();
        let http2_flow = (has_body && head.is_http2()).then(|| Arc::clone(flow));
        http2_flow.iter().for_each(|flow| flow.pause_reading());
        Self {
            body,
            http2_flow,
            has_unknown_coding: has_body && head.has_unknown_transfer_coding(),
            connection: None,
            pacer,
        }
    }

    pub fn release_at_end(&mut self, connection: BusyConnection) {
        if self.body.is_end_stream() { connection.release() } else { self.connection = Some(connection) }
    }

    /// Drops the body. Its connection is reused if the body is short and arrives at once.
    pub async fn discard(mut self) {
        let read_to_end = async {
            for _ in 0..MAX_DISCARDED_CHUNKS {
                if self.connection.is_none() || self.read_chunk(0).await.is_err() {
                    break;
                }
            }
        };
        let _ = tokio::time::timeout(MAX_DISCARD_TIME, read_to_end).await;
    }

    /// Reads the whole body into `bytes`, which keeps what came before any fault.
    pub async fn read_into(mut self, bytes: &mut Vec<u8>, max_bytes: usize) -> FetchResult<()> {
        while let Some(chunk) = self.next_chunk(bytes.len() as u64).await? {
            if bytes.len() + chunk.len() > max_bytes {
                return Err(Fault::TooLarge.error(format!("it is over {max_bytes} bytes")));
            }
            bytes.extend(chunk);
        }
        Ok(())
    }

    /// The next bytes, or `None` at the end. `received` is the count so far, for the error message.
    pub async fn next_chunk(&mut self, received: u64) -> FetchResult<Option<Bytes>> {
        if let Some(pacer) = self.pacer.as_mut().filter(|pacer| !pacer.is_empty()) {
            return Ok(Some(pacer.next_piece().await));
        }
        match (self.read_chunk(received).await?, &mut self.pacer) {
            (Some(bytes), Some(pacer)) => {
                pacer.fill(bytes);
                Ok(Some(pacer.next_piece().await))
            }
            (chunk, _) => Ok(chunk),
        }
    }

    async fn read_chunk(&mut self, received: u64) -> FetchResult<Option<Bytes>> {
        if self.has_unknown_coding {
            return Err(Fault::Encoding.error("it has a Transfer-Encoding other than chunked, which was not asked for"));
        }
        while let Some(frame) = self.next_frame().await {
            if frame.is_err() {
                self.connection = None;
            }
            if let Ok(bytes) = frame.map_err(|error| fault::body_error(&error, received))?.into_data() {
                return Ok(Some(bytes));
            }
        }
        // The socket now belongs to the next request, so dropping this body must not resume it.
        self.http2_flow = None;
        self.connection.take().into_iter().for_each(BusyConnection::release);
        Ok(None)
    }

    /// The socket is read only while everything that came from it has been taken.
    async fn next_frame(&mut self) -> Option<hyper::Result<Frame<Bytes>>> {
        poll_fn(|cx| {
            let polled = Pin::new(&mut self.body).poll_frame(cx);
            match (&self.http2_flow, &polled) {
                (Some(flow), Poll::Ready(Some(Ok(_)))) => flow.pause_reading(),
                (Some(flow), _) => flow.resume_reading(),
                (None, _) => {}
            }
            polled
        })
        .await
    }
}

impl Drop for ReplyBody {
    fn drop(&mut self) {
        self.http2_flow.iter().for_each(|flow| flow.resume_reading());
    }
}
