//! Reads a table as a stream: its header, and then a record for each row.

use std::io::Read;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::header::{self, Header};
use super::rows::{RawRow, Splitter};
use super::{ListPlan, MAX_ITEM_BYTES, READ_BYTES, read_some};
use crate::policy::columns::Columns;
use crate::policy::record::{Fields, Record};
use crate::text::counted;

/// The bytes that have been read and are not yet part of a row.
struct Unread<R> {
    source: R,
    bytes: Vec<u8>,
    is_end: bool,
}

impl<R: Read> Unread<R> {
    /// Reads until a row may be complete, or is too long.
    fn read_more(&mut self) -> Result<()> {
        let mut buffer = [0; READ_BYTES];
        loop {
            let count = read_some(&mut self.source, &mut buffer)?;
            self.bytes.extend_from_slice(&buffer[..count]);
            self.is_end = count == 0;
            if self.is_end
                || self.bytes.len() > MAX_ITEM_BYTES
                || memchr::memchr2(b'\r', b'\n', &buffer[..count]).is_some()
            {
                return Ok(());
            }
        }
    }

    /// `None` if the table is blank.
    fn header(&mut self, separators: &[u8], plan: &ListPlan) -> Result<Option<Header>> {
        loop {
            self.read_more()?;
            let is_full = self.bytes.len() > MAX_ITEM_BYTES;
            let header = header::find(&self.bytes, self.is_end || is_full, separators, &plan.wanted)?;
            ensure!(header.is_some() || !is_full, "its first MiB has no header");
            header.iter().try_for_each(|header| header.check(&plan.wanted, plan.uses_whole_item))?;
            if header.is_some() || self.is_end {
                return Ok(header);
            }
        }
    }
}

/// Gives `take` the rows that each read completes, each with its line, until it returns false.
pub fn read(
    source: impl Read,
    separators: &[u8],
    plan: &ListPlan,
    mut take: impl FnMut(Vec<(u64, Result<Record, String>)>) -> bool,
) -> Result<()> {
    let mut unread = Unread { source, bytes: Vec::new(), is_end: false };
    let Some(header) = unread.header(separators, plan)? else { return Ok(()) };
    let (mut splitter, columns) = (Splitter::new(header.separator), &header.columns);
    // A row that would be the table's total if it turns out to be the last.
    let mut total = None;
    loop {
        let (rows, used) = splitter.split(&unread.bytes, unread.is_end)?;
        unread.bytes.drain(..used);
        let mut chunk = Vec::with_capacity(rows.len());
        for RawRow { line, cells } in rows.into_iter().filter(|row| row.line > header.line) {
            chunk.extend(total.take());
            match cells {
                Err(why) => chunk.push((line, Err(why.into()))),
                // Files that were joined repeat their header. In one column, it may be a value that looks like it.
                Ok(cells) if columns.are_named_by(&cells) => {
                    let is_same = Columns::new(&cells).simplified() == columns.simplified();
                    ensure!(is_same, "line {line} is a header with the columns in another order; split the file there");
                    let why = "it repeats the header; remove it, or rename the column";
                    chunk.extend((columns.count() == 1).then(|| (line, Err(why.into()))));
                }
                Ok(cells) if looks_like_total(&cells) => total = Some((line, record(&header, cells))),
                Ok(cells) => chunk.push((line, record(&header, cells))),
            }
        }
        if let Some((line, _)) = total.take_if(|_| unread.is_end) {
            chunk
                .push((line, Err("it looks like the table's total; remove it, or move it up if it is an item".into())));
        }
        if (!chunk.is_empty() && !take(chunk)) || unread.is_end {
            return Ok(());
        }
        unread.read_more()?;
    }
}

/// A label such as `Total`, with only numbers beside it.
fn looks_like_total(cells: &[String]) -> bool {
    let mut words = cells.iter().filter(|cell| cell.contains(char::is_alphabetic));
    let is_label = |cell: &String| {
        let label = cell.trim().trim_end_matches(':');
        ["total", "totals", "grand total", "sum"].iter().any(|own| label.eq_ignore_ascii_case(own))
    };
    cells.len() > 1 && cells.iter().find(|cell| !cell.is_empty()).is_some_and(is_label) && words.nth(1).is_none()
}

/// With a cell too many or too few, nothing tells which column each cell belongs to.
fn record(Header { columns, width, is_spaced, .. }: &Header, mut cells: Vec<String>) -> Result<Record, String> {
    if *is_spaced && cells.iter().any(|cell| cell.starts_with(" \"")) {
        return Err("a space comes before a quote, which makes the quote text; remove the space".into());
    }
    if !(columns.count()..=*width).contains(&cells.len()) {
        let remedy =
            if cells.len() > *width { "put quotes around a cell with a separator" } else { "add the empty ones" };
        return Err(format!("it has {}, and the header has {width}; {remedy}", counted(cells.len() as u64, "cell")));
    }
    cells.truncate(columns.count());
    cells.iter_mut().skip(1).filter(|cell| *is_spaced && cell.starts_with(' ')).for_each(|cell| _ = cell.remove(0));
    let quoted = |cell: &String| match cell.contains([',', '"', '\n']) {
        true => format!("\"{}\"", cell.replace('"', "\"\"")),
        false => cell.clone(),
    };
    let text = cells.iter().map(quoted).collect::<Vec<_>>().join(",");
    Ok(Record { text, fields: Fields::Cells(Arc::clone(columns), cells) })
}
