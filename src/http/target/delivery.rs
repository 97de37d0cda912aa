//! Puts a whole payload in place, with what goes with it: the server's time and its ETag.

use std::io::Write;

use anyhow::{Context, Result};
use http::StatusCode;

use super::reply_output::ReplyOutput;
use crate::event::{Event, Listener};
use crate::http::download::sink::BodySink;
use crate::http::head::Head;
use crate::http::request::precondition::Precondition;
use crate::output::sink::Sink;

pub struct Delivery<'a> {
    pub output: &'a ReplyOutput,
    pub precondition: Option<&'a Precondition>,
    pub listener: &'a dyn Listener,
    pub sink: &'a Sink,
}

impl Delivery<'_> {
    pub async fn deliver(&self, sink: BodySink, head: Option<&Head>) -> Result<()> {
        if self.output.keeps_remote_time
            && let Some((file, modified)) = sink.file().zip(head.and_then(Head::last_modified))
            && let Err(error) = file.set_modified(modified)
        {
            self.listener.emit(Event::Warning(format!("cannot give the output file the server's time: {error}")));
        }
        let new_file = if let BodySink::New(file) = &sink { Some(file.path().to_owned()) } else { None };
        sink.deliver(self.sink).await?;
        // The ETag comes last. Beside an older body, a new ETag would keep the new body from ever being fetched.
        self.save_etag(head).await.context("cannot save the ETag")?;
        new_file.iter().for_each(|file| self.sink.note_new_file(file));
        Ok(())
    }

    async fn save_etag(&self, head: Option<&Head>) -> Result<()> {
        let Some((destination, head)) = self.output.etag_file.as_ref().zip(head) else { return Ok(()) };
        let etag = match self.precondition.and_then(|precondition| precondition.etag.as_ref()) {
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
}
