//! A request's body in the form that hyper takes, which can be sent only once.

use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::stream::{BoxStream, Stream, StreamExt};
use hyper::body::{Body, Frame, SizeHint};

/// The default is no body at all.
#[derive(Default)]
pub struct BodyStream(Option<BoxStream<'static, Result<Bytes, &'static str>>>);

impl BodyStream {
    pub fn new(chunks: impl Stream<Item = Result<Bytes, &'static str>> + Send + 'static) -> Self {
        Self(Some(chunks.boxed()))
    }
}

impl Body for BodyStream {
    type Data = Bytes;
    type Error = &'static str;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        self.0.as_mut().map_or(Poll::Ready(None), |chunks| chunks.poll_next_unpin(cx).map_ok(Frame::data))
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        if self.0.is_none() { SizeHint::with_exact(0) } else { SizeHint::default() }
    }
}
