//! Splits a list into its lines.

use std::io::Read;

use anyhow::{Result, bail};

use super::{MAX_ITEM_BYTES, READ_BYTES, read_some};
use crate::encoding::trim_line;

/// A line that is not blank, without its end and the spaces around it.
pub struct Line {
    /// From 1.
    pub number: u64,
    pub bytes: Vec<u8>,
}

/// Gives `take` the lines that each read completes, until it returns false. LF, CRLF and CR each end a line.
pub fn split(mut source: impl Read, mut take: impl FnMut(Vec<Line>) -> bool) -> Result<()> {
    let (mut buffer, mut line, mut number, mut follows_cr) = (vec![0; READ_BYTES], Vec::new(), 1, false);
    loop {
        let count = read_some(&mut source, &mut buffer)?;
        let mut chunk = Vec::new();
        for &byte in if count == 0 { &b"\r"[..] } else { &buffer[..count] } {
            match byte {
                b'\n' if follows_cr => {}
                b'\n' | b'\r' => {
                    let text = trim_line(&line);
                    chunk.extend((!text.is_empty()).then(|| Line { number, bytes: text.into() }));
                    line.clear();
                    number += 1;
                }
                0 => bail!("line {number} has a NUL byte; put one item on each line, and save it as UTF-8"),
                _ if line.len() == MAX_ITEM_BYTES => bail!("line {number} is longer than the limit of 1 MiB"),
                _ => line.push(byte),
            }
            follows_cr = byte == b'\r';
        }
        if (!chunk.is_empty() && !take(chunk)) || count == 0 {
            return Ok(());
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn line_ends_and_reads_change_no_item(lines in prop::collection::vec("[a ]{0,3}", 0..6), end in 0usize..3, cut in 0usize..30) {
            let saved = format!("\u{feff}{}", lines.join(["\n", "\r\n", "\r"][end]));
            let (first, rest) = saved.as_bytes().split_at(cut.min(saved.len()));
            let mut found = Vec::new();
            split(first.chain(rest), |chunk| {
                found.extend(chunk.into_iter().map(|line| (line.number, String::from_utf8(line.bytes).unwrap())));
                true
            }).unwrap();
            prop_assert_eq!(found, (1..).zip(lines.iter().map(|line| line.trim().to_owned())).filter(|(_, line)| line.contains('a')).collect::<Vec<_>>());
        }
    }
}
