//! The body of a reply, read from the connection a piece at a time.

use bytes::Bytes;

use super::fault::{self, Halt};

pub struct ReplyBody(reqwest::Response);

impl ReplyBody {
    pub fn new(response: reqwest::Response) -> Self {
        Self(response)
    }

    /// The next bytes, or `None` at the end. `received` is the count so far, for the error message.
    pub async fn next_chunk(&mut self, received: u64) -> Result<Option<Bytes>, Halt> {
        self.0.chunk().await.map_err(|error| fault::of_receiving(&error, received))
    }
}
