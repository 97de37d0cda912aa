//! Renders blocks as text that fits a width. There are no control codes, so a pipe and a terminal get the same text.

use std::time::Duration;

use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};

use super::{Bar, Block, Chart, Column, Histogram, Row, Scale, Table, marks_legend};
use crate::text::{brief, printable};

const GAP: &str = "  ";
const MIN_TEXT_COLUMN_WIDTH: usize = 12;
const MIN_BAR_WIDTH: usize = 8;
const LEVELS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub fn render(blocks: &[Block], width: usize) -> String {
    let drawn = blocks.iter().map(|block| match block {
        Block::Heading(text) => {
            let mut lines = wrap(text, width);
            lines.push("─".repeat(width));
            lines
        }
        Block::Text(text) => wrap(text, width),
        Block::List(items) => items.iter().flat_map(|item| bullet(item, width)).collect(),
        Block::Table(content) => table(content, width),
        Block::MarksLegend => wrap(&marks_legend(), width),
        Block::Histogram(content) => histogram(content, width),
        Block::Chart(content) => chart(content, width),
    });
    let mut text = String::new();
    let mut follows_heading = true;
    for (block, lines) in blocks.iter().zip(drawn) {
        if !follows_heading {
            text.push('\n');
        }
        // Wrapping can bring a CI runner's command to the start of a line.
        text.extend(lines.iter().map(|line| printable(line.trim_end()) + "\n"));
        follows_heading = matches!(block, Block::Heading(_));
    }
    text
}

fn wrap(text: &str, width: usize) -> Vec<String> {
    // Lines do not break at hyphens, because that would split the names of flags.
    let options = Options::new(width).word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), options).into_iter().map(String::from).collect()
}

fn bullet(text: &str, width: usize) -> impl Iterator<Item = String> {
    let lines = wrap(text, width.saturating_sub(2)).into_iter().enumerate();
    lines.map(|(number, line)| format!("{} {line}", if number == 0 { '*' } else { ' ' }))
}

fn table(table: &Table, width: usize) -> Vec<String> {
    let longest_bar = table.longest_bar();
    let widths = column_widths(table, width, if longest_bar > 0.0 { MIN_BAR_WIDTH } else { 0 });
    let bar_width = width.saturating_sub(widths.iter().map(|width| width + GAP.len()).sum());
    let head = Row::new(table.columns.iter().map(|column| column.head().into()).collect::<Vec<_>>());
    let mut lines = Vec::new();
    for row in std::iter::once(&head).chain(&table.rows) {
        let cells: Vec<_> = row.cells.iter().zip(&widths).map(|(cell, width)| wrap(cell, *width)).collect();
        for number in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let mut line = String::new();
            for ((cell, width), column) in cells.iter().zip(&widths).zip(&table.columns) {
                let text = cell.get(number).map_or("", String::as_str);
                let padding = " ".repeat(width.saturating_sub(display_width(text)));
                line.extend(match column {
                    Column::Text(_) | Column::Link(_) => [text, &padding, GAP],
                    Column::Number(_) | Column::Marks(_) => [&padding, text, GAP],
                });
            }
            if number == 0 && longest_bar > 0.0 {
                line += &bar(row.bar, longest_bar, bar_width);
            }
            lines.push(line);
        }
    }
    lines
}

/// Fits the table to `width` by wrapping text, then by omitting the bar, then by dropping columns.
fn column_widths(table: &Table, width: usize, for_bar: usize) -> Vec<usize> {
    let natural = |(index, column): (usize, &Column)| {
        let cells = table.rows.iter().filter_map(|row| row.cells.get(index));
        cells.map(|cell| display_width(&printable(cell))).fold(column.head().len(), usize::max).min(width)
    };
    let mut widths: Vec<usize> = table.columns.iter().enumerate().map(natural).collect();
    let needed = |widths: &[usize]| widths.iter().sum::<usize>() + GAP.len() * widths.len().saturating_sub(1);
    while needed(&widths) + for_bar > width {
        let words = widths.iter_mut().zip(&table.columns).filter(|(_, column)| matches!(column, Column::Text(_)));
        let Some(widest) = words.map(|(width, _)| width).filter(|width| **width > MIN_TEXT_COLUMN_WIDTH).max() else {
            break;
        };
        *widest -= 1;
    }
    while needed(&widths) > width {
        widths.pop();
    }
    widths
}

fn bar(Bar { solid, light }: Bar, longest: f64, width: usize) -> String {
    let cells = |length: f64| (length / longest * width as f64).round() as usize;
    let (solid_cells, all_cells) = (cells(solid), cells(solid + light));
    if all_cells == 0 && solid + light > 0.0 && width > 0 {
        return "▏".into();
    }
    "█".repeat(solid_cells) + &"░".repeat(all_cells.saturating_sub(solid_cells))
}

fn histogram(histogram: &Histogram, width: usize) -> Vec<String> {
    let Histogram { title, measure, kinds, bins } = histogram;
    let columns = [measure].into_iter().chain(*kinds).map(|head| Column::Number(head)).collect();
    let row = |(label, counts): &(String, [u64; 2])| {
        let cells = [label.clone()].into_iter().chain(counts.iter().take(kinds.len()).map(u64::to_string));
        Row::new(cells.collect::<Vec<_>>()).with_bar(counts[0] as f64, counts[1] as f64)
    };
    let title = match kinds {
        [solid, light] => format!("{title} (█ {solid}, ░ {light})"),
        _ => title.clone(),
    };
    [wrap(&title, width), table(&Table { columns, rows: bins.iter().map(row).collect() }, width)].concat()
}

/// Draws each series as a separate area. The areas share the time axis and the scale.
fn chart(chart: &Chart, width: usize) -> Vec<String> {
    let is_alone = chart.series.len() == 1;
    let (margin, rows) = match (is_alone, chart.scale) {
        (true, Scale::SquareRoot) => (7, 8),
        (true, Scale::Percent) => (7, 4),
        (false, _) => (12, 2),
    };
    let columns = width.saturating_sub(margin + 2);
    let (areas, top) = chart.heights(columns);
    let mut lines = match is_alone {
        true => wrap(chart.title, width),
        false => wrap(&format!("{}, each from 0 to {}", chart.title, chart.scale.label(top)), width),
    };
    for (series, heights) in chart.series.iter().zip(areas) {
        // A value above zero is always visible, however small it is.
        let eighths =
            |height: f64| ((height / top * (rows * 8) as f64).round() as usize).max(usize::from(height > 0.0));
        for row in (0..rows).rev() {
            let label = match is_alone {
                true if row % 2 == 1 => chart.scale.label(top * (row + 1) as f64 / rows as f64),
                false if row == 0 => series.label.into(),
                _ => String::new(),
            };
            let cells = heights.iter().map(|height| LEVELS[eighths(*height).saturating_sub(row * 8).min(8)]);
            let label = if label.len() > margin { "…".into() } else { label };
            lines.push(format!("{label:>margin$} │{}", cells.collect::<String>()));
        }
    }
    let (rule, times) = time_axis(chart.span, columns);
    lines.extend([format!("{:margin$} └{rule}", ""), format!("{:margin$}  {times}", "")]);
    lines
}

/// Returns the axis with its ticks, and the line of labels under it.
fn time_axis(span: Duration, columns: usize) -> (String, String) {
    const LABEL_WIDTH: f64 = 9.0;
    let per_column = span.as_secs_f64() * 1000.0 / columns as f64;
    let short = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 15_000, 30_000];
    let long = [1, 2, 5, 10, 15, 30, 60, 120, 360, 720].map(|minutes| minutes * 60_000);
    let mut steps = short.into_iter().chain(long).chain((0..20).map(|doublings| 86_400_000_u64 << doublings));
    let step = steps.find(|step| *step as f64 >= per_column * LABEL_WIDTH).unwrap_or(u64::MAX);
    let (mut rule, mut times) = (vec!['─'; columns], String::new());
    for millis in (0..columns as u64).map(|tick| tick.saturating_mul(step)) {
        let (column, label) = ((millis as f64 / per_column) as usize, brief(Duration::from_millis(millis)));
        let has_room = column + label.len() <= columns && (times.is_empty() || times.len() < column);
        if let Some(tick) = rule.get_mut(column).filter(|_| has_room) {
            *tick = '┬';
            times = format!("{times:column$}{label}");
        }
    }
    (rule.into_iter().collect(), times)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::Series;
    use super::*;

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn nothing_is_wider_than_the_terminal(
            text in "[a-z \u{1b}\n日本é-]{0,150}", count: u64, millis in 0u64..1 << 42, width in 20usize..130
        ) {
            let row = || Row::new([text.clone(), count.to_string(), text.clone()]).with_bar(count as f64, 1.0);
            let columns = vec![Column::Text("name"), Column::Number("runs"), Column::Text("why")];
            let series = vec![Series { label: "calls", values: vec![count as f64, 0.0, 3.0] }];
            let bins = vec![(text.clone(), [count, 7])];
            let blocks = [
                Block::Heading(text.clone()),
                Block::List(vec![text.clone()]),
                Block::Table(Table { columns, rows: vec![row(), row()] }),
                Block::Histogram(Histogram { title: text.clone(), measure: "took", kinds: &["a", "b"], bins }),
                Block::Chart(Chart { title: "load", span: Duration::from_millis(millis), scale: Scale::SquareRoot, series }),
            ];
            for line in render(&blocks, width).lines() {
                prop_assert!(display_width(line) <= width && !line.contains(char::is_control), "{line:?}");
            }
        }
    }
}
