//! The byte stream that hyper reads and writes, with four behaviours that hyper lacks.
//!
//! - Reading yields to the runtime regularly, so that no flood from a server delays a deadline or a signal.
//! - Reading can be paused. TCP then holds the server back, however large the HTTP/2 window is.
//! - Nothing is read before the request has begun, because hyper rejects a reply that comes sooner.
//! - A failed write does not end the connection, because the server may have answered before it closed.

use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use futures_util::task::AtomicWaker;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::SetOnce;

/// Reading yields after this many bytes or this much time, whichever comes first.
const BURST_BYTES: usize = 1024 * 1024;
const BURST_TIME: Duration = Duration::from_millis(5);

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

/// A TCP or Unix connection, or a tunnel or TLS session over one.
pub type ByteStream = Box<dyn Duplex>;

pub struct Socket {
    stream: ByteStream,
    flow: Arc<FlowControl>,
    has_written: bool,
    /// When reading last began after a yield, and the bytes read since.
    burst: Option<(Instant, usize)>,
    /// The system reports a reset only once. A reset that a write got is kept here, for the read side to report.
    reset: Option<io::Error>,
}

/// What a socket shares with the bodies of its request and its reply.
#[derive(Default)]
pub struct FlowControl {
    is_paused: AtomicBool,
    reader: AtomicWaker,
    write_failed: SetOnce<()>,
}

impl FlowControl {
    pub fn pause_reading(&self) {
        self.is_paused.store(true, SeqCst);
    }

    pub fn resume_reading(&self) {
        if self.is_paused.swap(false, SeqCst) {
            self.reader.wake();
        }
    }

    pub fn can_write(&self) -> bool {
        !self.write_failed.initialized()
    }

    pub async fn until_write_fails(&self) {
        self.write_failed.wait().await;
    }
}

impl Socket {
    pub fn new(stream: ByteStream, flow: Arc<FlowControl>) -> Self {
        Self { stream, flow, has_written: false, burst: None, reset: None }
    }

    pub fn into_stream(self) -> ByteStream {
        self.stream
    }

    /// Runs a write. From the first failure on, the result is `discarded`, as if the write had worked.
    fn write_or_discard<T>(
        &mut self,
        discarded: T,
        write: impl FnOnce(Pin<&mut ByteStream>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        if !self.flow.can_write() {
            return Poll::Ready(Ok(discarded));
        }
        Poll::Ready(ready!(write(Pin::new(&mut self.stream))).or_else(|error| {
            // A broken pipe means that the server closed its side properly first.
            self.reset = Some(error).filter(|error| error.kind() != io::ErrorKind::BrokenPipe);
            let _ = self.flow.write_failed.set(());
            Ok(discarded)
        }))
    }
}

impl AsyncRead for Socket {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let (began, bytes) = self.burst.take().unwrap_or_else(|| (Instant::now(), 0));
        self.flow.reader.register(cx.waker());
        if !self.has_written || self.flow.is_paused.load(SeqCst) {
            return Poll::Pending;
        }
        if bytes >= BURST_BYTES || began.elapsed() >= BURST_TIME {
            // Unlike a plain wake, this has the runtime look at timers and signals before it polls this task again.
            ready!(pin!(tokio::task::yield_now()).poll(cx));
        }
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(cx, buffer))?;
        let count = buffer.filled().len() - before;
        self.burst = Some((began, bytes + count));
        Poll::Ready(self.reset.take_if(|_| count == 0).map_or(Ok(()), Err))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if !std::mem::replace(&mut self.has_written, true) {
            self.flow.reader.wake();
        }
        let length = slices.iter().map(|slice| slice.len()).sum();
        self.write_or_discard(length, |stream| stream.poll_write_vectored(cx, slices))
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.write_or_discard((), |stream| stream.poll_flush(cx))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.write_or_discard((), |stream| stream.poll_shutdown(cx))
    }
}
