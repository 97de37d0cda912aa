//! A request for the rest of a cut payload, and its reply.

use anyhow::Result;
use http::StatusCode;
use http::header::{HeaderMap, RANGE};

use super::HttpAttempt;
use crate::event::Event;
use crate::http::download::Download;
use crate::http::fault::{Fault, FetchResult};
use crate::http::head::Head;
use crate::http::part::PartFile;
use crate::http::range::{ResumeOverlap, Span};
use crate::http::reply_output::BodyDestination;
use crate::http::sink::BodySink;
use crate::http::{HttpTarget, resume};
use crate::target::control::AttemptControl;

impl HttpTarget<'_> {
    /// Under `-C -`, the download that an earlier invocation left, or an empty one. Its server gets the next turn.
    pub(in crate::http) fn open_part(&self) -> Result<Option<Download>> {
        let BodyDestination::Part(path) = &self.output.payload else { return Ok(None) };
        let part = PartFile::open(path)?;
        let empty = |server| Download::new(server, self.inspector(), self.output.max_bytes);
        let recovered = part.left_over().and_then(|(info, received)| {
            let server = (0..=self.request.mirrors.len()).find(|server| self.fingerprint(*server) == info.request)?;
            let fits = info.validator.length().is_none_or(|length| received <= length)
                && info.validator.holds_under(self.output.checksum.as_ref());
            fits.then(|| empty(server).recovered(info.validator, received))
        });
        recovered.iter().for_each(|download| self.servers.borrow_mut().prefer(download.server()));
        let mut download = recovered.unwrap_or_else(|| empty(0));
        download.sink = BodySink::Part(part);
        Ok(Some(download))
    }

    pub(super) fn fingerprint(&self, server: usize) -> String {
        resume::fingerprint(self.request.url_of(server), &self.request.headers, self.output.decodes)
    }

    /// The headers that ask for the rest, if this attempt's server sent the start.
    pub(super) async fn prepare_resume(
        &self,
        attempt: &mut HttpAttempt,
        control: &AttemptControl,
    ) -> FetchResult<Option<HeaderMap>> {
        let own = attempt.download.as_mut().filter(|download| download.server() == attempt.server);
        let Some(download) = own else { return Ok(None) };
        download.inspect_recovered(control).await?;
        let Some(headers) = download.resume_headers() else { return Ok(None) };
        self.listener.emit(Event::Detail(format!("resuming after {} bytes", download.received())));
        Ok(Some(headers))
    }

    /// Looks at the reply to a request for the rest. `None` means that it is to be judged like a first reply.
    pub(super) fn resume(&self, attempt: &mut HttpAttempt, head: &Head) -> FetchResult<Option<ResumeOverlap>> {
        let wants_range = self.request.headers.contains_key(RANGE);
        let may_start_over = !attempt.has_reached_stdout();
        let Some(download) = &mut attempt.download else { return Ok(None) };
        match head.status.as_u16() {
            200 if may_start_over && !wants_range && Span::of(head).is_some_and(Span::is_whole_file) => Ok(None),
            200 | 206 | 416 => {
                // The conditions must see the status of the request that the user typed.
                let status = if wants_range { head.status } else { StatusCode::OK };
                let alignment = download.validate_resume(head, status)?;
                self.run.has_begun_download.set(true);
                Ok(Some(alignment))
            }
            304 if self.is_conditional() => Ok(None),
            // An empty reply or a redirect to a login page must not replace a half-downloaded file.
            status @ (204 | 205 | 300..400) if may_start_over => {
                let hint = if head.location().is_some() { "; follow it with -L" } else { "" };
                Err(Fault::CannotResume.error(format!("the server now answers {status}{hint}")))
            }
            _ => Ok(None),
        }
    }
}
