//! Turns printed lines into messages: without colours or a log's prefixes, and joined where a tool has wrapped them.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use regex::bytes::Regex;

use super::tail::PrintedLine;
use crate::policy::ansi::without_escapes;

/// The time that a CI log puts before each line, and the step and time that a container build does.
const PREFIX: &str = r"(?-u)^(?:\[?[\d-]+T[\d:.]+Z\]? |\[?\d\d:\d\d:\d\d\]? )?(?:#\d+ \d+\.\d+ )?";

/// The edge of the box that some tools draw around a paragraph.
const BORDER: &[u8] = "│ ".as_bytes();

/// The lengths of a line that may have been broken to fit a terminal.
const FULL_LINE: RangeInclusive<usize> = 60..=100;

/// A longer run of full lines is more likely a log than one message.
const MAX_JOINED_LINES: usize = 10;

pub struct Message<'a> {
    pub text: Cow<'a, [u8]>,
    pub is_stdout: bool,
    /// How many lines it was printed on.
    pub lines: usize,
}

pub struct MessageReader {
    prefix: Regex,
}

impl MessageReader {
    pub fn new() -> Result<Self, regex::Error> {
        Ok(Self { prefix: Regex::new(PREFIX)? })
    }

    /// Yields the messages in lines that come last first. A line that `stands_alone` is never joined to another.
    pub fn messages<'a>(
        &self,
        lines: &[PrintedLine<'a>],
        stands_alone: impl Fn(&[u8]) -> bool,
    ) -> impl Iterator<Item = Message<'a>> {
        let mut lines = lines.iter().map(|line| self.plain(line)).filter(|line| !line.text.is_empty()).peekable();
        std::iter::from_fn(move || {
            let mut message = lines.next()?;
            while let Some(above) = lines.next_if(|above| {
                above.is_stdout == message.is_stdout
                    && message.lines < MAX_JOINED_LINES
                    && runs_on(&above.text, &message.text)
                    && !stands_alone(&above.text)
                    && !stands_alone(&message.text)
            }) {
                let rest = message.text.strip_prefix(BORDER).unwrap_or(&message.text).trim_ascii_start();
                message.text = [&above.text, &b" "[..], rest].concat().into();
                message.lines += 1;
            }
            Some(message)
        })
    }

    fn plain<'a>(&self, line: &PrintedLine<'a>) -> Message<'a> {
        let prefix = |line: &[u8]| self.prefix.find(line).map_or(0, |found| found.end());
        let text = match without_escapes(line.text) {
            Cow::Borrowed(line) => Cow::Borrowed(line[prefix(line)..].trim_ascii_end()),
            Cow::Owned(line) => Cow::Owned(line[prefix(&line)..].trim_ascii_end().to_vec()),
        };
        Message { text, is_stdout: line.is_stdout, lines: 1 }
    }
}

/// Whether a line goes on in the one below it.
fn runs_on(above: &[u8], below: &[u8]) -> bool {
    if let (Some(above), Some(below)) = (above.strip_prefix(BORDER), below.strip_prefix(BORDER)) {
        return !above.starts_with(b" ") && !below.starts_with(b" ");
    }
    // A word such as "make:" opens a new message, and "at" a stack frame.
    let word = below.trim_ascii_start().split(|byte| *byte == b' ').next().unwrap_or_default();
    let is_plain_word = word.first().is_some_and(u8::is_ascii_lowercase) && !word.contains(&b':') && word != b"at";
    is_plain_word && FULL_LINE.contains(&above.len()) && !above.ends_with(b".") && !above.starts_with(word)
}
