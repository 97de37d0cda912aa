//! Keeps the end of each output stream with its times of arrival, and merges the lines of the two in that order.

use std::collections::VecDeque;
use std::time::Duration;

const MAX_BYTES: usize = 1024 * 1024;

/// Bounds the time and memory spent on a stream of very short lines or writes.
const MAX_LINES: usize = 20_000;

/// The end of one stream. Each has its own room, so that much data on stdout cannot push an error out.
#[derive(Default)]
pub struct Tail {
    bytes: VecDeque<u8>,
    /// The length and the time of arrival of the last pieces of `bytes`.
    pieces: VecDeque<(usize, Duration)>,
}

/// A line as it was printed.
#[derive(Clone, Copy)]
pub struct PrintedLine<'a> {
    pub text: &'a [u8],
    pub is_stdout: bool,
    /// When the line's last byte arrived.
    pub arrived: Duration,
}

impl Tail {
    /// The times of both streams count from the same start.
    pub fn push(&mut self, piece: &[u8], arrived: Duration) {
        let piece = &piece[piece.len().saturating_sub(MAX_BYTES)..];
        self.bytes.drain(..(self.bytes.len() + piece.len()).saturating_sub(MAX_BYTES));
        self.bytes.extend(piece);
        if self.pieces.len() == MAX_LINES {
            self.pieces.pop_front();
        }
        self.pieces.push_back((piece.len(), arrived));
    }

    /// Yields the lines that are not empty, last first.
    fn lines(&mut self, is_stdout: bool) -> impl Iterator<Item = PrintedLine<'_>> {
        let mut pieces = self.pieces.iter().rev();
        let (mut bytes_after, mut bytes_dated, mut arrived) = (0, 0, Duration::ZERO);
        let lines = self.bytes.make_contiguous().rsplit(|byte| matches!(byte, b'\n' | b'\r')).map(move |text| {
            while bytes_dated <= bytes_after
                && let Some((length, time)) = pieces.next()
            {
                (bytes_dated, arrived) = (bytes_dated + length, *time);
            }
            bytes_after += text.len() + 1;
            PrintedLine { text, is_stdout, arrived }
        });
        lines.filter(|line| !line.text.is_empty()).take(MAX_LINES)
    }
}

/// The whole lines of both streams, last first. At the same time, stderr is the later.
pub fn merged<'a>(stdout: &'a mut Tail, stderr: &'a mut Tail) -> Vec<PrintedLine<'a>> {
    let mut lines: Vec<_> = stderr.lines(false).chain(stdout.lines(true)).collect();
    lines.sort_by_key(|line| std::cmp::Reverse(line.arrived));
    lines
}
