//! A reply that starts the payload from its first byte.

use http::Method;
use http::header::{IF_MODIFIED_SINCE, IF_NONE_MATCH, IF_RANGE, RANGE};

use super::{HttpAttempt, Start};
use crate::http::HttpTarget;
use crate::http::download::Download;
use crate::http::fault::{self, Fault, FetchResult};
use crate::http::head::Head;
use crate::http::part::PartInfo;
use crate::http::range::{ResumeOverlap, Span, is_whole_file_for_part, required_span};
use crate::http::reply_output::BodyDestination;
use crate::http::resume::ResumeValidator;
use crate::http::sink::BodySink;

impl HttpTarget<'_> {
    /// Replaces the attempt's download with an empty one for this reply.
    pub(super) fn start_fresh(&self, attempt: &mut HttpAttempt, head: &Head) -> FetchResult<ResumeOverlap> {
        if attempt.has_reached_stdout() {
            attempt.download.iter_mut().for_each(Download::invalidate);
            return Err(Fault::CannotResume.error(format!("the server now answers {}", head.status.as_u16())));
        }
        let has_body = attempt.exchange.method != Method::HEAD
            && !self.output.heads_only
            && ![204, 304].contains(&head.status.as_u16());
        let span = if has_body { self.check_span(head)? } else { None };
        self.check_not_modified(head)?;

        let decoder = self.decoder(head);
        // A decoder's state cannot be stored for another invocation.
        let is_storable = decoder.is_plain();
        // Only a plain GET can be asked again for a part of its reply.
        let may_resume = self.request.method == Method::GET && self.request.upload.is_none();
        let validator =
            span.filter(|_| may_resume).and_then(|span| ResumeValidator::of(head, span, self.output.checksum.as_ref()));
        let mut download = Download::new(attempt.server, self.inspector(), self.output.max_bytes)
            .begun_by(head, span, decoder, validator);
        download.check_size(head.content_length().filter(|_| has_body).unwrap_or(0))?;

        let asked_for_rest = |old: &Download| old.server() == attempt.server && old.resume_headers().is_some();
        attempt.start = match self.run.has_begun_download.replace(true) {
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
            _ if head.status == 304 && self.output.writes_file_alone() => BodySink::Discard,
            Some(mut part) => {
                let validator = download.validator().filter(|_| is_storable).cloned();
                let info = validator.map(|validator| PartInfo { request: self.fingerprint(attempt.server), validator });
                part.start_over(info).map_err(fault::write_error)?;
                BodySink::Part(part)
            }
            None => self.output.sink(head, self.sink.is_collecting()).map_err(fault::write_error)?,
        };
        if self.output.includes_heads {
            download.sink.accept(attempt.exchange.transcript.clone().into())?;
        }
        attempt.download = Some(download);
        Ok(ResumeOverlap { overlap: 0, stated_length: span.and(Span::of(head)).and_then(|sent| sent.length) })
    }

    /// The part of the file that must arrive. It fails if the reply holds another part.
    fn check_span(&self, head: &Head) -> FetchResult<Option<Span>> {
        if let Some(offset) = self.output.starts_at.filter(|_| [200, 206].contains(&head.status.as_u16()))
            && Span::of(head).is_none_or(|span| span.first != offset)
        {
            return Err(Fault::NoRanges.error("what it sent does not start where -C asks"));
        }
        let range = self.request.headers.get(RANGE).map(|range| range.to_str().unwrap_or_default());
        // Some health checks answer 206. A discarded body cannot be mistaken for the whole file.
        if range.is_none() && head.status == 206 && matches!(self.output.payload, BodyDestination::Discard) {
            return Ok(None);
        }
        // A request with `If-Range` asks for the whole file if the file has changed.
        let needs_part = self.delivers_body_alone() && !self.request.headers.contains_key(IF_RANGE);
        if range.is_some_and(|range| needs_part && is_whole_file_for_part(head, range)) {
            return Err(Fault::NoRanges.error("it sent the whole file; to take that, ask for no range"));
        }
        required_span(head, range)
    }

    /// A 304 cannot stand for an output file that does not exist, unless the request had a condition.
    fn check_not_modified(&self, head: &Head) -> FetchResult<()> {
        let has_file = || self.output.file_name.as_ref().is_some_and(|file| file.exists());
        if head.status == 304 && self.output.writes_file_alone() && !has_file() && !self.is_conditional() {
            return Err(Fault::CutBody.error("the server answered 304 to a request with no condition"));
        }
        Ok(())
    }

    pub(super) fn is_conditional(&self) -> bool {
        self.precondition().is_some()
            || [IF_NONE_MATCH, IF_MODIFIED_SINCE].iter().any(|name| self.request.headers.contains_key(name))
    }
}
