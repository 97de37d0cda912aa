//! `-z` and `--etag-compare`: asks for the body only if it differs from a copy that the user has.

use std::path::PathBuf;
use std::time::SystemTime;

use http::StatusCode;
use http::header::{HeaderMap, HeaderValue, IF_MODIFIED_SINCE, IF_NONE_MATCH, IF_UNMODIFIED_SINCE};

use crate::http::date;
use crate::http::head::Head;

#[derive(Clone, Default)]
pub struct Precondition {
    pub etag: Option<HeaderValue>,
    pub time: Option<TimeCondition>,
    /// The value of `-z`, if it is neither a date nor a file.
    pub missing_file: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub enum TimeCondition {
    NewerThan(SystemTime),
    OlderThan(SystemTime),
}

impl Precondition {
    pub fn is_set(&self) -> bool {
        self.etag.is_some() || self.time.is_some()
    }

    pub fn headers(&self) -> HeaderMap {
        let time = self.time.and_then(|condition| {
            let (name, time) = match condition {
                TimeCondition::NewerThan(time) => (IF_MODIFIED_SINCE, time),
                TimeCondition::OlderThan(time) => (IF_UNMODIFIED_SINCE, time),
            };
            Some((name, httpdate::fmt_http_date(date::clamped(time)).try_into().ok()?))
        });
        self.etag.clone().map(|etag| (IF_NONE_MATCH, etag)).into_iter().chain(time).collect()
    }

    /// Whether the server has ignored the time and sent a file that fails it. curl takes that for a 304 too.
    pub fn was_ignored_by(&self, head: &Head) -> bool {
        // An ETag overrides a date (RFC 9110, section 13.1.3).
        let Some(condition) = self.time.filter(|_| head.status == StatusCode::OK && self.etag.is_none()) else {
            return false;
        };
        head.last_modified().is_some_and(|modified| match condition {
            TimeCondition::NewerThan(time) => modified <= time,
            TimeCondition::OlderThan(time) => modified >= time,
        })
    }
}
