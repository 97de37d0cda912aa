//! Replies whose status is under 400, but whose body must not pass for what was asked for.

use http::Method;

use crate::http::HttpTarget;
use crate::http::head::Head;
use crate::http::reply_output::BodyDestination;
use crate::output::destination::Destination;
use crate::platform::files::NULL_DEVICE;

const NOT_FOLLOWED: &str = "the reply is a redirect; follow it with -L, or accept it with --success-on 3xx";
const LEADS_NOWHERE: &str = "the reply is a redirect with no Location; to accept it, add --success-on 3xx";
const WOULD_EMPTY: &str =
    "the reply has no content, so the output file is kept; to empty the file, add --success-on 204,205";

impl HttpTarget<'_> {
    /// Whether someone gets the body with no head to show what kind of reply it came in.
    pub(super) fn delivers_body_alone(&self) -> bool {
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
    pub(in crate::http) fn is_cacheable(&self, head: &Head) -> bool {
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
