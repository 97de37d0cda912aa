//! Puts a whole payload in place, with what goes with it: the server's time and its ETag.

use std::io::Write;

use anyhow::{Context, Result};
use http::StatusCode;

use super::HttpTarget;
use super::head::Head;
use super::sink::BodySink;
use crate::event::Event;

impl HttpTarget<'_> {
    pub(super) async fn deliver(&self, sink: BodySink, head: Option<&Head>) -> Result<()> {
        if self.output.keeps_remote_time
            && let Some((file, modified)) = sink.file().zip(head.and_then(Head::last_modified))
            && let Err(error) = file.set_modified(modified)
        {
            self.listener.emit(Event::Warning(format!("cannot give the output file the server's time: {error}")));
        }
        sink.deliver(self.sink).await?;
        // The ETag comes last. Beside an older body, it would keep the new one from ever being fetched.
        self.save_etag(head).await.context("cannot save the ETag")
    }

    async fn save_etag(&self, head: Option<&Head>) -> Result<()> {
        let Some((destination, head)) = self.output.etag_file.as_ref().zip(head) else { return Ok(()) };
        let etag = match self.precondition().and_then(|precondition| precondition.etag.as_ref()) {
            _ if head.status != StatusCode::NOT_MODIFIED => head.header("etag").unwrap_or_default().as_bytes(),
            // No body came, so only an ETag that was sent is known to describe the user's copy.
            Some(sent) if sent != "\"\"" => sent.as_bytes(),
            _ => return Ok(()),
        };
        let mut held = destination.hold()?;
        if !etag.is_empty() {
            held.write_all(&[etag, b"\n"].concat())?;
        }
        held.deliver(self.sink).await
    }

    /// Under `--skip-existing`, says why there is nothing to do. A file that fails `--checksum` is fetched again.
    pub(super) async fn existing_output(&self) -> Option<String> {
        let file = self.output.file_name.as_ref().filter(|file| self.output.skips_existing && file.exists())?;
        if let Some(checksum) = &self.output.checksum
            && !(file.is_file() && checksum.matches_file(file).await)
        {
            return None;
        }
        Some(format!("{} exists", file.display()))
    }
}
