//! Renders blocks as one HTML page that runs no script and fetches nothing.

use anyhow::Result;

use super::{Block, Column, Mark, Row, Table, svg, web_address};
use crate::text::printable;

const STYLE: &str = include_str!("style.css");

pub fn render(title: &str, blocks: &[Block]) -> Result<String> {
    let title = escape(title);
    let body = blocks.iter().map(block).collect::<Result<Vec<_>>>()?.join("\n");
    Ok(format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{STYLE}</style>
</head>
<body>
<h1>{title}</h1>
{body}
</body>
</html>
"#
    ))
}

fn escape(text: &str) -> String {
    html_escape::encode_quoted_attribute(&printable(text)).into_owned()
}

fn block(block: &Block) -> Result<String> {
    Ok(match block {
        Block::Heading(text) => format!("<h2>{}</h2>", escape(text)),
        Block::Text(text) => format!("<p>{}</p>", escape(text)),
        Block::List(items) => {
            format!("<ul>{}</ul>", items.iter().map(|item| format!("<li>{}</li>", escape(item))).collect::<String>())
        }
        Block::Table(content) => table(content),
        Block::MarksLegend => {
            let keys = Mark::ALL.map(|one| format!(r#"<span class="marks">{} {}</span>"#, mark(one), one.word()));
            format!(r#"<div class="legend"><span>Recent runs, oldest first:</span>{}</div>"#, keys.concat())
        }
        Block::Histogram(histogram) => {
            let key = legend(histogram.kinds.iter().copied());
            figure("small", &histogram.title, &key, &svg::histogram(histogram)?)
        }
        Block::Chart(chart) => {
            figure("wide", chart.title, &legend(chart.series.iter().map(|series| series.label)), &svg::chart(chart)?)
        }
    })
}

fn figure(class: &str, title: &str, legend: &str, drawing: &str) -> String {
    format!(r#"<figure class="{class}"><figcaption>{}</figcaption>{legend}{drawing}</figure>"#, escape(title))
}

fn legend<'a>(labels: impl ExactSizeIterator<Item = &'a str>) -> String {
    let is_needed = labels.len() > 1;
    let keys = labels.zip(svg::COLOURS).filter(|_| is_needed).map(|(label, colour)| {
        format!(
            r#"<span><i style="background:rgb({},{},{})"></i>{}</span>"#,
            colour.0,
            colour.1,
            colour.2,
            escape(label)
        )
    });
    format!(r#"<div class="legend">{}</div>"#, keys.collect::<String>())
}

fn mark(mark: Mark) -> String {
    format!(r#"<b class="{0}" title="{0}"></b>"#, mark.word())
}

fn content(column: &Column, text: &str) -> String {
    match column {
        Column::Text(_) | Column::Number(_) => escape(text),
        Column::Link(_) => {
            web_address(text).map(|url| format!(r#"<a href="{}">open</a>"#, escape(&url))).unwrap_or_default()
        }
        Column::Marks(_) => {
            text.chars().filter_map(|sign| Mark::ALL.into_iter().find(|mark| mark.sign() == sign)).map(mark).collect()
        }
    }
}

fn table(table: &Table) -> String {
    let cell = |tag: &str, column: &Column, html: String| {
        let class = match column {
            Column::Text(_) => "words",
            Column::Number(_) | Column::Link(_) => "figures",
            Column::Marks(_) => "marks",
        };
        format!(r#"<{tag} class="{class}">{html}</{tag}>"#)
    };
    let longest_bar = table.longest_bar();
    let row = |Row { cells, bar }: &Row| {
        let mut cells: String =
            table.columns.iter().zip(cells).map(|(column, text)| cell("td", column, content(column, text))).collect();
        if longest_bar > 0.0 {
            let [solid, light] = [bar.solid, bar.light].map(|length| length / longest_bar * 100.0);
            cells += &format!(
                r#"<td class="bar"><div><b style="width:{solid:.1}%"></b><i style="width:{light:.1}%"></i></div></td>"#
            );
        }
        format!("<tr>{cells}</tr>\n")
    };
    let head: String = table.columns.iter().map(|column| cell("th", column, escape(column.head()))).collect();
    let head = if longest_bar > 0.0 { head + "<th></th>" } else { head };
    let rows: String = table.rows.iter().map(row).collect();
    format!("<div class=\"table\"><table><thead><tr>{head}</tr></thead><tbody>\n{rows}</tbody></table></div>")
}
