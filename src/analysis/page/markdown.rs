//! Renders blocks as Markdown, for a step summary or a comment on a pull request.

use super::{Block, Column, Histogram, Row, Table, marks_legend, terminal, web_address};
use crate::report::markdown::escape;

const CHART_WIDTH: usize = 80;

pub fn render(title: &str, blocks: &[Block]) -> String {
    // The blank line ends whatever the file held before, such as a table.
    let blocks: String = blocks.iter().map(|one| format!("{}\n", block(one))).collect();
    format!("\n## {}\n\n{blocks}", escape(title))
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading(text) => format!("### {}\n", code(text)),
        Block::Text(text) => format!("{}\n", escape(text)),
        Block::List(items) => items.iter().map(|item| format!("- {}\n", escape(item))).collect(),
        Block::Table(content) => table(content),
        Block::MarksLegend => format!("{}\n", escape(&marks_legend())),
        Block::Histogram(Histogram { title, measure, kinds, bins }) => {
            let columns = [measure].into_iter().chain(*kinds).map(|head| Column::Number(head)).collect();
            let row = |(label, counts): &(String, [u64; 2])| {
                Row::new([label.clone()].into_iter().chain(counts.map(|count| count.to_string())).collect::<Vec<_>>())
            };
            format!("{}\n\n{}", escape(title), table(&Table { columns, rows: bins.iter().map(row).collect() }))
        }
        Block::Chart(_) => format!("```text\n{}```\n", terminal::render(std::slice::from_ref(block), CHART_WIDTH)),
    }
}

/// Outside code, GitHub turns `@name`, `#1` and `:word:` into mentions, links and pictures, even when they are escaped.
fn code(text: &str) -> String {
    format!("<code>{}</code>", escape(text))
}

fn table(table: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let cell = |(column, text): (&Column, &String)| match column {
        Column::Text(_) | Column::Marks(_) => code(text),
        Column::Link(_) => web_address(text).map(|url| format!("[open]({url})")).unwrap_or_default(),
        Column::Number(_) => escape(text),
    };
    let alignment = |column: &Column| if matches!(column, Column::Number(_)) { "--:" } else { "---" }.to_owned();
    let head = line(table.columns.iter().map(|column| escape(column.head())).collect());
    let rows = table.rows.iter().map(|row| line(table.columns.iter().zip(&row.cells).map(cell).collect()));
    [head, line(table.columns.iter().map(alignment).collect())].into_iter().chain(rows).collect()
}
