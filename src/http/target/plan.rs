//! The plan of a request, and which replies can serve as what the plan asks for.

use std::rc::Rc;

use http::Method;
use http::header::{IF_RANGE, RANGE};

use super::reply_output::{BodyDestination, ReplyOutput};
use crate::http::download::decode::Decoder;
use crate::http::download::range::{Span, is_whole_file_for_part, required_span};
use crate::http::download::resume;
use crate::http::fault::{Fault, FetchResult};
use crate::http::head::Head;
use crate::http::request::Request;
use crate::http::transport::Transport;
use crate::output::destination::Destination;
use crate::platform::files::NULL_DEVICE;

const NOT_FOLLOWED: &str = "the reply is a redirect; follow it with -L, or accept it with --success-on 3xx";
const LEADS_NOWHERE: &str = "the reply is a redirect with no Location; to accept it, add --success-on 3xx";
const WOULD_EMPTY: &str =
    "the reply has no content, so the output file is kept; to empty the file, add --success-on 204,205";

/// A request, how its server is reached, and what is done with its reply.
pub struct RequestPlan {
    pub request: Request,
    pub transport: Rc<Transport>,
    pub output: ReplyOutput,
}

impl RequestPlan {
    pub(super) fn fingerprint(&self, server: usize) -> String {
        resume::fingerprint(self.request.url_of(server), &self.request.headers, self.output.decodes)
    }

    pub(super) fn decoder(&self, head: &Head) -> Decoder {
        Decoder::new(&head.encoding().filter(|_| self.output.decodes).unwrap_or_default())
    }

    /// The part of the file that must arrive. A reply that holds another part is a fault.
    pub(super) fn check_span(&self, head: &Head) -> FetchResult<Option<Span>> {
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

    /// Whether someone gets the body with no head to show what kind of reply it came in.
    fn delivers_body_alone(&self) -> bool {
        let is_discarded = match &self.output.payload {
            BodyDestination::Discard => true,
            BodyDestination::Held(Destination::Special(path)) => path.as_os_str() == NULL_DEVICE,
            _ => false,
        };
        !is_discarded && !self.output.includes_heads && self.request.method != Method::HEAD
    }

    /// Why this reply is a success only if a condition accepts it, and the remedy.
    pub(super) fn why_unusable(&self, head: &Head) -> Option<&'static str> {
        let is_get = self.request.method == Method::GET;
        let has_content =
            || self.output.file_name.as_ref().is_some_and(|file| file.metadata().is_ok_and(|file| file.len() > 0));
        let why = match head.status.as_u16() {
            304 => None,
            // A 303 says that the server has done the work (RFC 9110, section 15.4.4).
            303 if !is_get && !self.output.writes_file_alone() => None,
            300..400 if head.location().is_some() => Some(NOT_FOLLOWED),
            300..400 => Some(LEADS_NOWHERE),
            204 | 205 if is_get && self.output.writes_file_alone() && has_content() => Some(WOULD_EMPTY),
            _ => None,
        };
        why.filter(|_| self.delivers_body_alone())
    }

    /// Whether a later call may get this reply's body from the cache, whatever file that call writes.
    pub(super) fn is_cacheable(&self, head: &Head) -> bool {
        match head.status.as_u16() {
            // The empty body of a 304 would replace the file that it says is current.
            304 => false,
            _ if self.output.includes_heads || self.request.method == Method::HEAD => true,
            204 | 205 => self.request.method != Method::GET,
            300..400 => false,
            _ => true,
        }
    }
}
