//! Asks for the rest of a cut body, and makes sure that what comes is the rest of the same body.

use std::time::Duration;

use http::header::{DATE, ETAG, HeaderMap, HeaderName, HeaderValue, IF_RANGE, LAST_MODIFIED, RANGE};
use ring::digest;
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use super::inspect::Checksum;
use super::range::{ResumeOverlap, Span};
use crate::http::head::Head;
use crate::http::request::USER_AGENT;
use crate::policy::http::IDEMPOTENCY_KEY;
use crate::secrets::names::suggests_secret;
use crate::text::hex;

/// The name of the validator when the server gives none, and `--checksum` will prove that the parts belong together.
const CHECKSUM: &str = "checksum";

/// One version of one file, and the span of it that is wanted. `FILE.part.json` stores these fields by name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ResumeValidator {
    /// The header that `validator` came from, or `CHECKSUM`.
    validator_name: String,
    validator: String,
    /// A hash of the URL that the redirects led to.
    place: String,
    encoding: Option<String>,
    first: u64,
    /// The length of the span, before decoding.
    length: Option<u64>,
    total: Option<u64>,
}

impl ResumeValidator {
    /// `None` if a reply to a GET cannot be safely resumed.
    pub fn of(head: &Head, Span { first, length, total }: Span, checksum: Option<&Checksum>) -> Option<Self> {
        let encoding = head.encoding();
        // A server may compress each reply anew, and a decoder would fail before the checksum is compared.
        let by_checksum = || checksum.filter(|_| encoding.is_none()).map(|checksum| (CHECKSUM, checksum.hex.as_str()));
        let (validator_name, validator) = strong_validator(head).or_else(by_checksum)?;
        let place = place(&head.url, validator_name);
        let (validator_name, validator) = (validator_name.into(), validator.into());
        Some(Self { validator_name, validator, place, encoding, first, length, total })
    }

    /// Bytes that only a checksum can vouch for may be continued only under that checksum.
    pub fn holds_under(&self, checksum: Option<&Checksum>) -> bool {
        self.validator_name != CHECKSUM || checksum.is_some_and(|checksum| checksum.hex == self.validator)
    }

    /// The headers that ask for what follows `received` bytes. If nothing follows, the last byte confirms the version.
    pub fn ask_from(&self, received: u64) -> HeaderMap {
        let last = self.length.map(|length| self.first.saturating_add(length).saturating_sub(1));
        let from = self.first.saturating_add(received).min(last.unwrap_or(u64::MAX));
        let to = last.filter(|last| Some(last.saturating_add(1)) != self.total);
        let range = format!("bytes={from}-{}", to.map(|to| to.to_string()).unwrap_or_default());
        let condition = (self.validator_name != CHECKSUM).then_some((IF_RANGE, &self.validator));
        [(RANGE, &range)]
            .into_iter()
            .chain(condition)
            .filter_map(|(name, text)| Some((name, HeaderValue::try_from(text).ok()?)))
            .collect()
    }

    /// How the reply lines up with `received` bytes, if it continues the same version of the file with no gap.
    pub fn align(&mut self, head: &Head, received: u64) -> Option<ResumeOverlap> {
        let span = Span::of(head)?;
        let is_same_place = place(&head.url, &self.validator_name) == self.place;
        let is_same_file = match head.header(&self.validator_name) {
            _ if self.validator_name == CHECKSUM => true,
            Some(validator) => {
                // A storage service signs each redirect anew, in the query or in the path. The typed URL is the same,
                // so the ETag and the size identify the file.
                let is_identified = self.validator_name == "etag" && self.total.is_some() && span.total == self.total;
                validator == self.validator && (is_same_place || is_identified)
            }
            // A server or a cache may honour `Range` and ignore `If-Range`.
            None => false,
        };
        let fits = is_same_file
            // A server may send less than was asked for, and with no size that would pass for the end.
            && (span.is_whole_file() || span.total.or(self.length).is_some())
            && head.encoding() == self.encoding
            && span.total.zip(self.total).is_none_or(|(theirs, ours)| theirs == ours);
        let overlap = self.first.checked_add(received)?.checked_sub(span.first).filter(|_| fits)?;
        if self.length.is_none() {
            (self.length, self.total) = (span.total, span.total);
        }
        Some(ResumeOverlap { overlap, stated_length: span.length })
    }

    pub fn length(&self) -> Option<u64> {
        self.length
    }
}

/// The name and the value of a header that changes whenever the file does.
fn strong_validator(head: &Head) -> Option<(&'static str, &str)> {
    if let Some(tag) = head.header(ETAG) {
        return (!tag.starts_with("W/") && !tag.is_empty()).then_some(("etag", tag));
    }
    // RFC 9110, 8.8.2.2: a file may change twice within the second that it is served in.
    let date = |name: HeaderName| httpdate::parse_http_date(head.header(name)?).ok();
    let modified = date(LAST_MODIFIED)?;
    let age = date(DATE)?.duration_since(modified).ok()?;
    let is_strong = age >= Duration::from_secs(1) && head.encoding().is_none();
    Some(("last-modified", head.header(LAST_MODIFIED).filter(|_| is_strong)?))
}

/// A hash of all in a request that may select the body. Credentials are left out, since they may be renewed.
pub fn fingerprint(url: &Url, headers: &HeaderMap, decodes: bool) -> String {
    let chooses = |(name, value): &(&HeaderName, &HeaderValue)| {
        !suggests_secret(name.as_str()) && **name != IDEMPOTENCY_KEY && *value != USER_AGENT
    };
    let mut lines: Vec<_> = headers.iter().filter(chooses).map(|header| format!("{header:?}")).collect();
    lines.sort();
    hash(&format!("{url} {decodes} {lines:?}"))
}

fn place(url: &Url, validator_name: &str) -> String {
    // A query that is plainly a signature is left out, so that a file of unknown size can be resumed too.
    let signs = |name: &str| ["sig", "token", "jwt"].iter().any(|hint| name.to_ascii_lowercase().contains(hint));
    let is_signed = validator_name == "etag" && url.query_pairs().any(|(name, _)| signs(&name));
    hash(&url[..if is_signed { Position::AfterPath } else { Position::AfterQuery }])
}

/// Only hashes are stored, because a URL may hold a secret.
fn hash(text: &str) -> String {
    hex(digest::digest(&digest::SHA256, text.as_bytes()).as_ref())
}
