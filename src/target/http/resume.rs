//! Asks for the rest of a cut body, and makes sure that what comes is the rest of the same one.

use std::time::Duration;

use http::header::{HeaderMap, HeaderName, HeaderValue, IF_RANGE, RANGE};
use ring::digest;
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use super::head::Head;
use super::request::{IDEMPOTENCY_KEY, USER_AGENT, looks_secret};
use crate::text::hex;

/// One version of one file, and the stretch of it that is wanted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edition {
    /// The header that `validator` came from.
    validator_name: String,
    validator: String,
    /// A redirect may lead elsewhere next time, and a validator speaks for one file on one server.
    place: String,
    encoding: Option<String>,
    first: u64,
    /// Of the stretch, on the wire.
    pub length: Option<u64>,
    total: Option<u64>,
}

impl Edition {
    /// `None` if a reply to a GET cannot be safely resumed.
    pub fn of(head: &Head) -> Option<Self> {
        let encoding = head.encoding();
        let (validator_name, validator) = match head.header("etag") {
            Some(tag) if tag.starts_with("W/") || tag.is_empty() => return None,
            Some(tag) => ("etag", tag),
            None => {
                // RFC 9110, 8.8.2.2: a file may change twice within the second that it is served in.
                let date = |name| httpdate::parse_http_date(head.header(name)?).ok();
                let age = date("date")?.duration_since(date("last-modified")?).ok()?;
                let is_strong = age >= Duration::from_secs(1) && encoding.is_none();
                ("last-modified", head.header("last-modified").filter(|_| is_strong)?)
            }
        };
        let (first, length, total) = stretch(head)?;
        let place = place(&head.url, validator_name);
        let (validator_name, validator) = (validator_name.into(), validator.into());
        Some(Self { validator_name, validator, place, encoding, first, length, total })
    }

    /// The headers that ask for what follows `received` bytes. If nothing does, the last byte confirms the version.
    pub fn ask_from(&self, received: u64) -> HeaderMap {
        let last = self.length.map(|length| self.first.saturating_add(length).saturating_sub(1));
        let from = self.first.saturating_add(received).min(last.unwrap_or(u64::MAX));
        let to = last.filter(|last| Some(last.saturating_add(1)) != self.total);
        let range = format!("bytes={from}-{}", to.map(|to| to.to_string()).unwrap_or_default());
        let headers = [(RANGE, &range), (IF_RANGE, &self.validator)];
        headers.into_iter().filter_map(|(name, text)| Some((name, HeaderValue::try_from(text).ok()?))).collect()
    }

    /// If the reply carries on this edition after `received` bytes: how many of its first bytes we have already.
    pub fn overlap(&mut self, head: &Head, received: u64) -> Option<u64> {
        let (first, length, total) = stretch(head)?;
        let is_same = match head.header(&self.validator_name) {
            Some(validator) => validator == self.validator,
            // Only a partial reply shows that the server checked `If-Range`.
            None => head.status == 206,
        };
        let fits = is_same
            && place(&head.url, &self.validator_name) == self.place
            // A server may send less than was asked for, and with no size that would pass for the end.
            && (head.status == 200 || total.or(self.length).is_some())
            && head.encoding() == self.encoding
            && total.zip(self.total).is_none_or(|(theirs, ours)| theirs == ours)
            && length.zip(head.content_length()).is_none_or(|(stated, sent)| stated == sent);
        let overlap = self.first.checked_add(received)?.checked_sub(first).filter(|_| fits)?;
        if self.length.is_none() {
            (self.length, self.total) = (total, total);
        }
        Some(overlap)
    }
}

/// Stands for everything in a request that may choose the body. A login may be renewed between invocations.
pub fn fingerprint(url: &Url, headers: &HeaderMap, decodes: bool) -> String {
    let chooses = |(name, value): &(&HeaderName, &HeaderValue)| {
        !looks_secret(name) && **name != IDEMPOTENCY_KEY && *value != USER_AGENT
    };
    let mut lines: Vec<_> = headers.iter().filter(chooses).map(|header| format!("{header:?}")).collect();
    lines.sort();
    hash(&format!("{url} {decodes} {lines:?}"))
}

fn place(url: &Url, validator_name: &str) -> String {
    // A storage service signs each redirect anew, so there the ETag must speak for the query.
    let signs = |name: &str| ["sig", "token", "jwt"].iter().any(|hint| name.to_ascii_lowercase().contains(hint));
    let is_signed = validator_name == "etag" && url.query_pairs().any(|(name, _)| signs(&name));
    hash(&url[..if is_signed { Position::AfterPath } else { Position::AfterQuery }])
}

/// A URL may hold a secret, and these are stored.
fn hash(text: &str) -> String {
    hex(digest::digest(&digest::SHA256, text.as_bytes()).as_ref())
}

/// Where a reply's body starts in the file, its length, and the file's.
pub fn stretch(head: &Head) -> Option<(u64, Option<u64>, Option<u64>)> {
    match head.status.as_u16() {
        200 => Some((0, head.content_length(), head.content_length())),
        206 => content_range(head.header("content-range")?).map(|(first, length, total)| (first, Some(length), total)),
        _ => None,
    }
}

fn content_range(text: &str) -> Option<(u64, u64, Option<u64>)> {
    let (range, total) = text.strip_prefix("bytes ")?.split_once('/')?;
    let (first, last) = range.split_once('-')?;
    let (first, end) = (first.parse::<u64>().ok()?, last.parse::<u64>().ok()?.checked_add(1)?);
    let total = if total == "*" { None } else { Some(total.parse().ok()?) };
    (first < end && total.is_none_or(|total| end <= total)).then(|| (first, end - first, total))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn a_content_range_is_refused_or_lies_within_its_file(text in "bytes ([0-9]{1,2}|18446744073709551615)-([0-9]{0,2}|18446744073709551615)/([0-9]{1,2}|\\*|x)") {
            if let Some((first, length, total)) = content_range(&text) {
                prop_assert!(length > 0 && first + length <= total.unwrap_or(u64::MAX));
            }
        }
    }
}
