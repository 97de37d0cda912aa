//! Where a reply starts in the payload: after the bytes of a cut download, or at the first byte.

use anyhow::Result;
use http::header::{HeaderMap, IF_MODIFIED_SINCE, IF_NONE_MATCH, RANGE};
use http::{Method, StatusCode};

use super::Fetcher;
use crate::event::Event;
use crate::http::download::Download;
use crate::http::download::part::{PartFile, PartInfo};
use crate::http::download::range::{ResumeOverlap, Span};
use crate::http::download::resume::ResumeValidator;
use crate::http::download::sink::BodySink;
use crate::http::fault::{self, Fault, FetchResult};
use crate::http::head::Head;
use crate::http::target::attempt::{HttpAttempt, Start};
use crate::http::target::reply_output::BodyDestination;
use crate::http::target::servers::ServerRotation;
use crate::target::control::AttemptControl;

impl Fetcher<'_> {
    /// Under `-C -`, the download that an earlier invocation left, or an empty one. The same server is next.
    pub fn open_part(&self, servers: &mut ServerRotation) -> Result<Option<Download>> {
        let BodyDestination::Part(path) = &self.plan.output.payload else { return Ok(None) };
        let part = PartFile::open(path)?;
        let empty = |server| Download::new(server, self.inspector(), self.plan.output.max_bytes);
        let recovered = part.left_over().and_then(|(info, received)| {
            let server =
                (0..=self.plan.request.mirrors.len()).find(|server| self.plan.fingerprint(*server) == info.request)?;
            let fits = info.validator.length().is_none_or(|length| received <= length)
                && info.validator.holds_under(self.plan.output.checksum.as_ref());
            fits.then(|| empty(server).recovered(info.validator, received))
        });
        recovered.iter().for_each(|download| servers.prefer(download.server()));
        let mut download = recovered.unwrap_or_else(|| empty(0));
        download.sink = BodySink::Part(part);
        Ok(Some(download))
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

    /// Looks at the reply to a request for the rest. With `None`, the reply is judged like a first reply.
    pub(super) fn resume(&self, attempt: &mut HttpAttempt, head: &Head) -> FetchResult<Option<ResumeOverlap>> {
        let wants_range = self.plan.request.headers.contains_key(RANGE);
        let may_start_over = !attempt.has_reached_stdout();
        let Some(download) = &mut attempt.download else { return Ok(None) };
        match head.status.as_u16() {
            200 if may_start_over && !wants_range && Span::of(head).is_some_and(Span::is_whole_file) => Ok(None),
            200 | 206 | 416 => {
                // The conditions must see the status of the request that the user typed.
                let status = if wants_range { head.status } else { StatusCode::OK };
                let alignment = download.validate_resume(head, status)?;
                self.has_begun_download.set(true);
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

    /// Replaces the attempt's download with an empty one for this reply.
    pub(super) fn start_fresh(&self, attempt: &mut HttpAttempt, head: &Head) -> FetchResult<ResumeOverlap> {
        if attempt.has_reached_stdout() {
            attempt.download.iter_mut().for_each(Download::invalidate);
            return Err(Fault::CannotResume.error(format!("the server now answers {}", head.status.as_u16())));
        }
        let has_body = attempt.exchange.method != Method::HEAD
            && !self.plan.output.heads_only
            && ![204, 304].contains(&head.status.as_u16());
        let span = if has_body { self.plan.check_span(head)? } else { None };
        self.check_not_modified(head)?;

        let decoder = self.plan.decoder(head);
        // A decoder's state cannot be stored for another invocation.
        let is_storable = decoder.is_plain();
        // Only a plain GET can be asked again for a part of its reply.
        let may_resume = self.plan.request.method == Method::GET && self.plan.request.upload.is_none();
        let validator = span
            .filter(|_| may_resume)
            .and_then(|span| ResumeValidator::of(head, span, self.plan.output.checksum.as_ref()));
        let mut download = Download::new(attempt.server, self.inspector(), self.plan.output.max_bytes)
            .begun_by(head, span, decoder, validator);
        download.check_size(head.content_length().filter(|_| has_body).unwrap_or(0))?;

        let asked_for_rest = |old: &Download| old.server() == attempt.server && old.resume_headers().is_some();
        attempt.start = match self.has_begun_download.replace(true) {
            _ if attempt.download.as_ref().is_some_and(asked_for_rest) => Start::RangeIgnored,
            true => Start::Restarted,
            false => Start::Continued,
        };
        attempt.bytes_before = 0;
        // The old sink is dropped before the new one is made, because it may have to cut stdout back.
        let part =
            attempt.download.take().and_then(|old| if let BodySink::Part(part) = old.sink { Some(part) } else { None });
        download.sink = match part {
            // A 304 means that the existing file is up to date.
            _ if head.status == 304 && self.plan.output.writes_file_alone() => BodySink::Discard,
            Some(mut part) => {
                let validator = download.validator().filter(|_| is_storable).cloned();
                let info =
                    validator.map(|validator| PartInfo { request: self.plan.fingerprint(attempt.server), validator });
                part.start_over(info).map_err(fault::write_error)?;
                BodySink::Part(part)
            }
            None => self.plan.output.sink(head, self.sink.is_collecting()).map_err(fault::write_error)?,
        };
        if self.plan.output.includes_heads {
            download.sink.accept(attempt.exchange.transcript.clone().into())?;
        }
        attempt.download = Some(download);
        Ok(ResumeOverlap { overlap: 0, stated_length: span.and(Span::of(head)).and_then(|sent| sent.length) })
    }

    /// A 304 cannot stand for an output file that does not exist, unless the request had a condition.
    fn check_not_modified(&self, head: &Head) -> FetchResult<()> {
        let has_file = || self.plan.output.file_name.as_ref().is_some_and(|file| file.exists());
        if head.status == 304 && self.plan.output.writes_file_alone() && !has_file() && !self.is_conditional() {
            return Err(Fault::CutBody.error("the server answered 304 to a request with no condition"));
        }
        Ok(())
    }

    fn is_conditional(&self) -> bool {
        self.precondition().is_some()
            || [IF_NONE_MATCH, IF_MODIFIED_SINCE].iter().any(|name| self.plan.request.headers.contains_key(name))
    }
}
