//! Streams an upload to hyper, and tells the attempt how much of it was sent.

use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use bytes::Bytes;
use futures_util::TryStreamExt;
use tokio::sync::{mpsc, oneshot};

use crate::http::request::upload::{Cursor, Upload};
use crate::http::transport::body_stream::BodyStream;
use crate::http::transport::socket::FlowControl;
use crate::http::transport::throttle::Pacer;
use crate::target::control::AttemptControl;

/// The attempt's view of one transmission of the body. Dropping it stops the transmission.
pub struct UploadHandle {
    ended: oneshot::Receiver<anyhow::Error>,
    sent: Arc<AtomicU64>,
    /// The body's length, once it is known.
    length: Arc<OnceLock<u64>>,
    /// This channel closes when hyper has dropped every chunk, which means that all were written.
    unwritten: mpsc::Receiver<Infallible>,
    flow: Arc<FlowControl>,
}

/// The side of a `UploadHandle` that hyper polls.
struct UploadStream {
    cursor: Cursor,
    report: Option<oneshot::Sender<anyhow::Error>>,
    sent: Arc<AtomicU64>,
    length: Arc<OnceLock<u64>>,
    flow: Arc<FlowControl>,
    control: AttemptControl,
    pacer: Option<Pacer>,
}

/// Bytes that the client keeps in its queue until it has written them.
struct Chunk {
    bytes: Bytes,
    _unwritten: mpsc::Sender<Infallible>,
}

impl AsRef<[u8]> for Chunk {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Upload {
    /// A body with a `length` has been measured, and so is spooled already.
    pub(super) fn send(
        &self,
        length: Option<u64>,
        flow: &Arc<FlowControl>,
        control: &AttemptControl,
        pacer: Option<Pacer>,
    ) -> (BodyStream, UploadHandle) {
        let (report, ended) = oneshot::channel();
        let sent = Arc::new(AtomicU64::new(0));
        let may_discard = self.is_sent_once && length.is_none();
        let cursor = self.cursor(0, may_discard);
        let length = Arc::new(length.map(OnceLock::from).unwrap_or_default());
        let stream = UploadStream {
            cursor,
            report: Some(report),
            sent: Arc::clone(&sent),
            length: Arc::clone(&length),
            flow: Arc::clone(flow),
            control: control.clone(),
            pacer,
        };
        let (token, unwritten) = mpsc::channel(1);
        let chunks = futures_util::stream::try_unfold(stream, async |mut stream| {
            Ok(stream.next_chunk().await?.map(|bytes| (bytes, stream)))
        });
        let chunks = chunks.map_ok(move |bytes| Bytes::from_owner(Chunk { bytes, _unwritten: token.clone() }));
        (BodyStream::new(chunks), UploadHandle { ended, sent, length, unwritten, flow: Arc::clone(flow) })
    }
}

impl UploadStream {
    /// An error makes hyper abort the request, so that the server cannot mistake a partial body for a whole one.
    async fn next_chunk(&mut self) -> Result<Option<Bytes>, &'static str> {
        let mut report = self.report.take().ok_or("the body cannot be read")?;
        while !self.cursor.is_at_end() || self.pacer.as_ref().is_some_and(|pacer| !pacer.is_empty()) {
            let step = tokio::select! {
                biased;
                () = report.closed() => return Err("the attempt has ended"),
                // After a failed write the body waits and does not fail, because the reply may still be readable.
                step = paced_step(&mut self.cursor, self.pacer.as_mut()), if self.flow.can_write() => step,
            };
            match step {
                Ok(bytes) if bytes.is_empty() => tokio::task::coop::consume_budget().await,
                Ok(bytes) => {
                    // A source that is always ready, sent to a server that keeps up, must not hold the runtime.
                    if self.sent.load(Relaxed) > 0 {
                        tokio::task::yield_now().await;
                    }
                    self.sent.fetch_add(bytes.len() as u64, Relaxed);
                    self.control.reset_idle_timer();
                    self.report = Some(report);
                    return Ok(Some(bytes));
                }
                Err(error) => {
                    let _ = report.send(error);
                    return Err("the body cannot be read");
                }
            }
        }
        let _ = self.length.set(self.sent.load(Relaxed));
        Ok(None)
    }
}

async fn paced_step(cursor: &mut Cursor, pacer: Option<&mut Pacer>) -> Result<Bytes> {
    let Some(pacer) = pacer else { return cursor.step().await };
    if pacer.is_empty() {
        pacer.fill(cursor.step().await?);
    }
    Ok(pacer.next_piece().await)
}

impl UploadHandle {
    pub fn sent(&self) -> u64 {
        self.sent.load(Relaxed)
    }

    pub fn is_incomplete(&self) -> bool {
        self.length.get().is_none_or(|length| self.sent() < *length)
    }

    pub fn stop(&mut self) {
        self.ended.close();
    }

    /// Fails if the body could not be read.
    pub fn check(&mut self) -> Result<()> {
        self.ended.try_recv().map_or(Ok(()), Err)
    }

    /// Waits until the body is sent or the server takes no more: a server may answer before it has read it all.
    pub async fn finish(&mut self) -> Result<()> {
        tokio::select! {
            biased;
            _ = self.unwritten.recv() => {}
            () = self.flow.until_write_fails() => return self.check(),
        }
        if self.ended.is_terminated() { Ok(()) } else { (&mut self.ended).await.map_or(Ok(()), Err) }
    }
}
