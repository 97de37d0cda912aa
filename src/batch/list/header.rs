//! Finds the separator and the header of a table, which may have a title above it.

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::rows::{RawRow, Splitter};
use crate::policy::columns::Columns;
use crate::policy::record::FieldName;

/// The header is one of this many first rows.
const MAX_ROWS: usize = 20;

pub struct Header {
    pub separator: u8,
    pub line: u64,
    pub columns: Arc<Columns>,
    /// The number of cells, with those that have no name.
    pub width: usize,
    /// A space follows each separator, as in `id, name`.
    pub is_spaced: bool,
}

/// `start` is what has been read of the table. Returns `None` if more must be read, or if the table is blank.
pub fn find(start: &[u8], is_end: bool, separators: &[u8], wanted: &[FieldName]) -> Result<Option<Header>> {
    let (mut readings, mut failure) = (Vec::new(), None);
    for &separator in separators {
        match Splitter::new(separator).split(start, is_end) {
            Ok((rows, _)) => readings.push((separator, rows.into_iter().take(MAX_ROWS).collect::<Vec<_>>())),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    if let Some(error) = failure.filter(|_| readings.is_empty()) {
        return Err(error);
    }
    let headers =
        || readings.iter().flat_map(|(separator, rows)| rows.iter().filter_map(|row| Header::of(*separator, row)));
    let found = |header: &Header| wanted.iter().filter(|field| header.columns.has(field)).count();
    let best = headers().min_by_key(|header| (Reverse(found(header)), header.line, Reverse(header.width)));
    let has_read_enough = is_end || readings.iter().any(|(_, rows)| rows.len() == MAX_ROWS);
    match best.filter(|header| found(header) > 0) {
        Some(header) => Ok((has_read_enough || found(&header) == wanted.len()).then_some(header)),
        None if has_read_enough => guess(&readings),
        None => Ok(guess(&readings).ok().flatten().filter(|header| wanted.is_empty() && header.columns.count() > 1)),
    }
}

/// With no name to look for, the header is the first row, unless rows of one cell come before a wider table.
fn guess(readings: &[(u8, Vec<RawRow>)]) -> Result<Option<Header>> {
    let is_wide = |row: &RawRow| row.cells.iter().flatten().filter(|cell| !cell.trim().is_empty()).count() > 1;
    let width = |row: &RawRow| row.cells.as_ref().map_or(0, Vec::len);
    let first_wide = |(separator, rows): &(u8, Vec<RawRow>)| {
        let at = rows.iter().position(|row| is_wide(row) || row.cells.is_err())?;
        let is_table = at == 0 || (at + 1 < rows.len() && rows[at..].iter().all(|row| width(row) == width(&rows[at])));
        let agreeing = rows[at..].iter().filter(|row| width(row) == width(&rows[at])).count();
        Some((Header::of(*separator, &rows[at]).filter(|_| is_table)?, agreeing))
    };
    // On a tie the comma loses, since it is the separator that most often stands in a name.
    let rank = |(header, agreeing): &(Header, usize)| (header.line, Reverse(*agreeing), Reverse(header.width));
    let wide = readings.iter().rev().filter_map(first_wide).min_by_key(rank).map(|(header, _)| header);
    match readings.first().and_then(|(separator, rows)| Some((*separator, rows.first()?))) {
        _ if wide.is_some() => Ok(wide),
        Some((_, RawRow { line, cells: Err(why) })) => bail!("line {line}: {why}"),
        first => Ok(first.and_then(|(separator, row)| Header::of(separator, row))),
    }
}

impl Header {
    fn of(separator: u8, row: &RawRow) -> Option<Self> {
        let cells = row.cells.as_ref().ok()?;
        let is_spaced = cells.len() > 1 && (0..).zip(cells).all(|(at, cell)| cell.starts_with(' ') == (at > 0));
        Some(Self { separator, line: row.line, columns: Columns::new(cells).into(), width: cells.len(), is_spaced })
    }

    /// Refuses a command line that the table cannot fill.
    pub fn check(&self, wanted: &[FieldName], uses_whole_item: bool) -> Result<()> {
        let listed = |like: fn(String) -> FieldName| self.columns.listed(&like(String::new()));
        ensure!(
            !uses_whole_item,
            "it is a table, so name a column in place of {{}}: {}; a script has variables, as in {}; \
             to take each line as an item, the first one too, add --format lines",
            listed(FieldName::Path),
            listed(FieldName::Variable).split(", ").next().unwrap_or_default(),
        );
        wanted.iter().try_for_each(|field| self.columns.find(field).map(drop)).map_err(anyhow::Error::msg)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_header_is_found_with_or_without_a_name_to_look_for() {
        for (table, separator, line) in [
            ("id,name\n1,a;b;c\n", ',', 1),
            ("id;\"price, net\"\n1;1,5\n", ';', 1),
            ("sep=;\nID;name\n1;a\n", ';', 2),
            ("Users,\n,\n id ,name\n1,a\n", ',', 3),
            ("Users\n\nid\tname\n1\ta\n", '\t', 3),
            ("id\n1\n2,3\n4\n", ',', 1),
        ] {
            for wanted in [vec![], vec![FieldName::Path(".id".into())]] {
                let header = find(table.as_bytes(), true, b",;\t", &wanted).unwrap().unwrap();
                assert_eq!((char::from(header.separator), header.line), (separator, line), "{table:?} {wanted:?}");
            }
        }
    }
}
