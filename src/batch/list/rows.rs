//! Splits the bytes of a table into rows of cells, and numbers their lines.
//!
//! The `csv` crate accepts any quoting, so one quote that is not closed would join the next rows into a cell. Each
//! row is therefore compared with its own cells. If they differ, its first line fails, and reading goes on after it.

use anyhow::{Result, ensure};
use csv::{ByteRecord, ReaderBuilder};

use super::MAX_ITEM_BYTES;

const BOM: &[u8] = "\u{feff}".as_bytes();
/// The lines after an open quote are read twice, so their number is limited.
const MAX_OPEN_QUOTES: u32 = 100;

/// A row that is not blank.
#[derive(Debug, PartialEq)]
pub struct RawRow {
    /// The line on which the row starts, from 1.
    pub line: u64,
    pub cells: Result<Vec<String>, &'static str>,
}

pub struct Splitter {
    separator: u8,
    line: u64,
    follows_cr: bool,
    open_quotes: u32,
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        Self { separator, line: 1, follows_cr: false, open_quotes: 0 }
    }

    /// The rows that are complete, and how many bytes they took. The next call gets the bytes that are left, and more.
    pub fn split(&mut self, bytes: &[u8], is_end: bool) -> Result<(Vec<RawRow>, usize)> {
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(self.separator);
        let (mut rows, mut record, mut start, mut used) = (Vec::new(), ByteRecord::new(), 0, 0);
        let mut reader = builder.from_reader(bytes);
        loop {
            used += self.pass(&bytes[used..used + bytes[used..].iter().take_while(|byte| is_line_end(byte)).count()]);
            if !reader.read_byte_record(&mut record)? {
                return Ok((rows, used));
            }
            let (line, end) = (self.line, start + reader.position().byte() as usize);
            let raw = bytes.get(used..end).unwrap_or_default();
            ensure!(!raw.contains(&0), "line {line} has a NUL byte; save the table as CSV in UTF-8");
            ensure!(
                raw.len() <= MAX_ITEM_BYTES,
                "the row on line {line} is over the limit of 1 MiB; is a quote left open?"
            );
            let ending = self.after_cells(raw, &record).filter(|_| !self.joins_whole_rows(raw, &record));
            if end == bytes.len() && !is_end && ending.is_none_or(<[u8]>::is_empty) {
                return Ok((rows, used));
            }
            if ending.is_some() {
                used += self.pass(raw);
                if !record.iter().all(|cell| cell.trim_ascii().is_empty()) {
                    rows.push(RawRow { line, cells: texts(&record) });
                }
                continue;
            }
            rows.push(RawRow {
                line,
                cells: Err("a quote is not closed at the end of its cell; double a quote in a cell"),
            });
            used += self.pass(&raw[..raw.iter().position(is_line_end).map_or(raw.len(), |at| at + 1)]);
            if used < end {
                self.open_quotes += 1;
                ensure!(
                    self.open_quotes <= MAX_OPEN_QUOTES,
                    "over {MAX_OPEN_QUOTES} rows leave a quote open, as line {line} does"
                );
                (start, reader) = (used, builder.from_reader(&bytes[used..]));
            }
        }
    }

    /// Counts the lines in the bytes, and returns their length.
    fn pass(&mut self, bytes: &[u8]) -> usize {
        for &byte in bytes {
            self.line += u64::from(byte == b'\r' || (byte == b'\n' && !self.follows_cr));
            self.follows_cr = byte == b'\r';
        }
        bytes.len()
    }

    /// Many programs write TSV with no quoting, so two quotes that are text can enclose the rows between them.
    fn joins_whole_rows(&self, raw: &[u8], record: &ByteRecord) -> bool {
        let mut lines = raw.split(is_line_end).filter(|line| !line.is_empty());
        let is_whole = |line: &[u8]| line.split(|byte| *byte == b'\t').count() == record.len();
        self.separator == b'\t' && record.len() > 1 && lines.clone().nth(1).is_some() && lines.all(is_whole)
    }

    /// The line end that follows the cells, or `None` if the row is not its cells with proper quotes.
    fn after_cells<'a>(&self, raw: &'a [u8], record: &ByteRecord) -> Option<&'a [u8]> {
        // The reader drops a byte order mark at the start of what it is given.
        let mut rest = raw.strip_prefix(BOM).filter(|_| !record.as_slice().starts_with(BOM)).unwrap_or(raw);
        for (index, cell) in record.iter().enumerate() {
            rest = if index == 0 { rest } else { rest.strip_prefix(&[self.separator])? };
            rest = match rest.strip_prefix(b"\"") {
                None => rest.strip_prefix(cell)?,
                Some(inside) => {
                    let length = cell.len() + cell.iter().filter(|byte| **byte == b'"').count();
                    let (quoted, after) = inside.split_at_checked(length)?;
                    let doubled =
                        cell.iter().flat_map(|byte| std::iter::repeat_n(byte, 1 + usize::from(*byte == b'"')));
                    after.strip_prefix(b"\"").filter(|_| doubled.eq(quoted))?
                }
            };
        }
        rest.iter().all(is_line_end).then_some(rest)
    }
}

/// A line break within a cell becomes LF, as converting a file's line ends converts those too.
fn texts(record: &ByteRecord) -> Result<Vec<String>, &'static str> {
    let text = |cell: &[u8]| match str::from_utf8(cell.strip_prefix(BOM).unwrap_or(cell)) {
        Ok(text) if text.contains('\r') => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        Ok(text) => Ok(text.into()),
        Err(_) => Err("it is not UTF-8 text; in a spreadsheet, save the table as CSV UTF-8"),
    };
    record.iter().map(text).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn split_in_two(text: &str, separator: u8, cut: usize) -> Vec<RawRow> {
        let (mut splitter, bytes) = (Splitter::new(separator), text.as_bytes());
        let (mut rows, used) = splitter.split(&bytes[..cut.min(bytes.len())], false).unwrap();
        rows.extend(splitter.split(&bytes[used..], true).unwrap().0);
        rows
    }

    #[test]
    fn an_open_quote_costs_one_row() {
        let rows = split_in_two("1,\"Ann\r\n2,Bob\r\n\r\n3,\"Cy\"\r\n4,\"Di\"x\r\n5,5\" disk\r\n6,\"Ed", b',', 0);
        let found: Vec<_> = rows.into_iter().map(|row| (row.line, row.cells.unwrap_or_default().join("|"))).collect();
        let expected = [(1, ""), (2, "2|Bob"), (4, "3|Cy"), (5, ""), (6, "5|5\" disk"), (7, "")];
        assert_eq!(found, expected.map(|(line, cells)| (line, cells.to_owned())));
    }

    #[test]
    fn quotes_that_are_text_join_no_rows_of_a_tsv() {
        let rows = split_in_two("1\t\"Al\n2\tB\n3\t5\"\n4\t\"a\nb\"\n", b'\t', 0);
        let found: Vec<_> = rows.into_iter().map(|row| row.cells.unwrap_or_default().join("|")).collect();
        assert_eq!(found, ["", "2|B", "3|5\"", "4|a\nb"]);
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn a_table_is_the_same_however_it_is_saved_and_read(
            table in prop::collection::vec(["a[,;\"\n é]{0,3}", "[,;\"\n 0]{0,3}"], 0..5),
            end in prop::sample::select(&["\n", "\r\n", "\r"]),
            separator in prop::sample::select(b",;\t"),
            cut in 0usize..60,
        ) {
            let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
            table.iter().for_each(|row| writer.write_record(row).unwrap());
            let saved = String::from_utf8(writer.into_inner().unwrap()).unwrap().replace('\n', end);
            let mut line = 1;
            let expected: Vec<RawRow> = table.iter().map(|cells| {
                let row = RawRow { line, cells: Ok(cells.to_vec()) };
                line += 1 + cells.concat().matches('\n').count() as u64;
                row
            }).collect();
            prop_assert_eq!(split_in_two(&saved, separator, cut), expected);
        }

        #[test]
        fn any_text_gives_the_same_rows_wherever_a_read_ends(text in "[a,\"\r\n]{0,16}", cut in 0usize..16) {
            prop_assert_eq!(split_in_two(&text, b',', cut), split_in_two(&text, b',', 0));
        }
    }
}
