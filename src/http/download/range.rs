//! Which part of a file a reply holds, and whether that is the part that was asked for.

use http::header::CONTENT_RANGE;

use crate::http::fault::{Fault, FetchResult};
use crate::http::head::Head;

/// Consecutive bytes of a file, counted before decoding.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub first: u64,
    pub length: Option<u64>,
    /// The size of the whole file.
    pub total: Option<u64>,
}

/// How one reply's body lines up with the download.
#[derive(Clone, Copy, Default)]
pub struct ResumeOverlap {
    /// How many of its first bytes the download has already.
    pub overlap: u64,
    /// How many bytes its head promises.
    pub stated_length: Option<u64>,
}

impl Span {
    /// What the reply says that it holds.
    pub fn of(head: &Head) -> Option<Self> {
        let stated = head.header(CONTENT_RANGE).and_then(content_range);
        let length = head.content_length();
        match head.status.as_u16() {
            // Some servers send a part with status 200. Both lengths then agree.
            200 => stated.filter(|span| span.length == length).or(Some(Self { first: 0, length, total: length })),
            206 => stated.filter(|span| length.is_none() || span.length == length),
            _ => None,
        }
    }

    pub fn is_whole_file(self) -> bool {
        self.first == 0 && self.length == self.total
    }
}

/// The span that must arrive before a download that starts with this reply is complete. `range` is the request's
/// `Range` header. A part that was not asked for is a fault.
pub fn required_span(head: &Head, range: Option<&str>) -> FetchResult<Option<Span>> {
    let span = Span::of(head);
    let is_part = head.status == 206 || span.is_some_and(|span| !span.is_whole_file());
    // APIs send pages of a list as 206, with a unit such as `items` or with none.
    let counts_items = head.header(CONTENT_RANGE).is_some_and(|text| in_bytes(text).is_none());
    let Some(range) = range else {
        if is_part && !counts_items && !span.is_some_and(Span::is_whole_file) {
            return Err(Fault::CutBody.error("the server sent a part of the file, though no range was asked for"));
        }
        return Ok(span);
    };
    // The answer to several ranges, or to another unit, is for the caller to read.
    let Some(bounds) = single_range(range).filter(|_| is_part) else { return Ok(span) };
    let required = span.and_then(|span| {
        let sent_end = span.first + span.length?;
        let file_end = span.total.unwrap_or(sent_end);
        let (first, end) = match bounds {
            (Some(first), last) => (first, last.map_or(file_end, |last| last.saturating_add(1).min(file_end))),
            (None, suffix) => (file_end.saturating_sub(suffix?), file_end),
        };
        // A part that ends early counts as cut, so the rest is asked for.
        (span.first == first && sent_end <= end).then(|| Span { length: Some(end - first), ..span })
    });
    required.map(Some).ok_or_else(|| Fault::NoRanges.error("it sent another part than the one that was asked for"))
}

/// Whether the reply is the whole file, where the `Range` header asked for one part that may be less.
pub fn is_whole_file_for_part(head: &Head, range: &str) -> bool {
    let Some(whole) = Span::of(head).filter(|span| head.status == 200 && span.is_whole_file()) else { return false };
    match single_range(range) {
        None | Some((Some(0) | None, None)) => false,
        Some((Some(0), Some(last))) => whole.total.is_none_or(|total| total > last.saturating_add(1)),
        Some((None, Some(suffix))) => whole.total.is_none_or(|total| total > suffix),
        Some((Some(_), _)) => true,
    }
}

/// The size of the file, if the reply refuses a range and states it.
pub fn size_in_refusal(head: &Head) -> Option<u64> {
    in_bytes(head.header(CONTENT_RANGE).filter(|_| head.status == 416)?)?.strip_prefix("*/")?.parse().ok()
}

/// The numbers before and after the dash of `bytes=FIRST-LAST`.
fn single_range(text: &str) -> Option<(Option<u64>, Option<u64>)> {
    let (first, last) = in_bytes(text)?.split_once('-')?;
    let bound = |text: &str| if text.trim().is_empty() { Some(None) } else { text.trim().parse().ok().map(Some) };
    bound(first).zip(bound(last))
}

fn content_range(text: &str) -> Option<Span> {
    let (range, total) = in_bytes(text)?.split_once('/')?;
    let (first, last) = range.split_once('-')?;
    let (first, end) = (first.parse::<u64>().ok()?, last.parse::<u64>().ok()?.checked_add(1)?);
    let total = if total == "*" { None } else { Some(total.parse().ok()?) };
    (first < end && total.is_none_or(|total| end <= total)).then(|| Span { first, length: Some(end - first), total })
}

/// What follows the unit, if that is `bytes`.
fn in_bytes(text: &str) -> Option<&str> {
    let (unit, rest) = text.split_at_checked("bytes".len())?;
    unit.eq_ignore_ascii_case("bytes").then(|| rest.trim_start_matches([' ', '=']))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn a_content_range_is_refused_or_lies_within_its_file(text in "bytes ([0-9]{1,2}|18446744073709551615)-([0-9]{0,2}|18446744073709551615)/([0-9]{1,2}|\\*|x)") {
            if let Some(Span { first, length: Some(length), total }) = content_range(&text) {
                prop_assert!(length > 0 && first + length <= total.unwrap_or(u64::MAX));
            }
        }
    }
}
