//! A report as a list of blocks, drawn for a terminal, as HTML or as Markdown.
//!
//! Blocks hold unescaped text. Each renderer escapes it for its own format.

pub mod html;
pub mod markdown;
mod svg;
pub mod terminal;

use std::time::Duration;

pub enum Block {
    Heading(String),
    Text(String),
    List(Vec<String>),
    Table(Table),
    Histogram(Histogram),
    Chart(Chart),
    /// Says what each `Mark` means.
    MarksLegend,
}

pub struct Table {
    /// The columns are in order of importance, because a narrow terminal drops the last ones.
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Copy)]
pub enum Column {
    Text(&'static str),
    Number(&'static str),
    /// Each cell is a URL, or is empty.
    Link(&'static str),
    /// Each character of a cell is a `Mark`'s.
    Marks(&'static str),
}

/// How a test did in one run.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    Passed,
    Flaky,
    Failed,
    Unknown,
}

impl Mark {
    pub const ALL: [Self; 4] = [Self::Passed, Self::Flaky, Self::Failed, Self::Unknown];

    pub fn sign(self) -> char {
        ['.', '~', 'x', '?'][self as usize]
    }

    fn word(self) -> &'static str {
        ["passed", "flaky", "failed", "unknown"][self as usize]
    }
}

/// Only a web address may become a link. The result has no blank, quote or angle bracket.
fn web_address(text: &str) -> Option<String> {
    let url = url::Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()))?;
    let encode = |character: char| match character {
        '"' | '\'' | '<' | '>' | '(' | ')' | '|' | '\\' | '`' | ' ' => format!("%{:02X}", u32::from(character)),
        _ => character.to_string(),
    };
    Some(url.as_str().chars().map(encode).collect())
}

pub struct Row {
    pub cells: Vec<String>,
    pub bar: Bar,
}

/// A bar has a solid part and then a light part. All rows of a table use the same unit.
#[derive(Clone, Copy, Default)]
pub struct Bar {
    pub solid: f64,
    pub light: f64,
}

pub struct Histogram {
    pub title: String,
    /// The heading above the labels of the bins.
    pub measure: &'static str,
    /// The names of the one or two counts in each bin. Two counts are drawn stacked.
    pub kinds: &'static [&'static str],
    pub bins: Vec<(String, [u64; 2])>,
}

/// Quantities over time, on one pair of axes.
pub struct Chart {
    pub title: &'static str,
    pub span: Duration,
    pub scale: Scale,
    pub series: Vec<Series>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    /// Heights are square roots, so that one tall burst does not flatten the rest.
    SquareRoot,
    Percent,
}

pub struct Series {
    pub label: &'static str,
    /// The span is divided into equal parts, and each value is the mean in one part.
    pub values: Vec<f64>,
}

impl Column {
    fn head(self) -> &'static str {
        let (Self::Text(head) | Self::Number(head) | Self::Link(head) | Self::Marks(head)) = self;
        head
    }
}

impl Row {
    pub fn new(cells: impl Into<Vec<String>>) -> Self {
        Self { cells: cells.into(), bar: Bar::default() }
    }

    pub fn with_bar(self, solid: f64, light: f64) -> Self {
        Self { bar: Bar { solid, light }, ..self }
    }
}

impl Table {
    fn longest_bar(&self) -> f64 {
        largest(self.rows.iter().map(|row| row.bar.solid + row.bar.light))
    }
}

impl Chart {
    /// Resamples each series to `parts` heights. Also returns the height of the top of the scale.
    fn heights(&self, parts: usize) -> (Vec<Vec<f64>>, f64) {
        let mut all: Vec<_> =
            self.series.iter().map(|series| resample(&series.values, series.values.len() as f64, parts)).collect();
        if self.scale == Scale::Percent {
            return (all, 100.0);
        }
        all.iter_mut().flatten().for_each(|value| *value = value.max(0.0).sqrt());
        let top = largest(all.iter().flatten().copied());
        (all, if top > 0.0 { top } else { 1.0 })
    }
}

impl Scale {
    fn label(self, height: f64) -> String {
        match self {
            Self::SquareRoot => figure(height * height),
            Self::Percent => format!("{height:.0}%"),
        }
    }
}

fn marks_legend() -> String {
    let keys = Mark::ALL.map(|mark| format!("{} {}", mark.sign(), mark.word()));
    format!("Recent runs, oldest first: {}", keys.join(", "))
}

fn largest(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, f64::max)
}

/// Divides the first `length` values into equal `parts` and returns the mean of each. Missing values count as zero.
pub fn resample(values: &[f64], length: f64, parts: usize) -> Vec<f64> {
    let step = length / parts as f64;
    let mean = |part: usize| {
        let (from, to) = (part as f64 * step, (part + 1) as f64 * step);
        let covered = values.iter().enumerate().take(to.ceil() as usize).skip(from as usize);
        covered.map(|(at, value)| value * (to.min(at as f64 + 1.0) - from.max(at as f64))).sum::<f64>() / step
    };
    (0..parts).map(mean).collect()
}

/// Formats a mean. Smaller values get more decimal places.
pub fn figure(value: f64) -> String {
    match value {
        100.0.. => format!("{value:.0}"),
        1.0.. => ((value * 10.0).round() / 10.0).to_string(),
        _ => ((value * 1000.0).round() / 1000.0).abs().to_string(),
    }
}

/// Formats a share from 0 to 1, and never rounds to `0%` or `100%`.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        small if small > 0.0 && small < 1.0 => "<1%".into(),
        large if large > 99.0 && large < 100.0 => ">99%".into(),
        percent => format!("{percent:.0}%"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn resampling_keeps_the_area(values in prop::collection::vec(0.0..1e3, 1..50), parts in 1usize..90) {
            let length = values.len() as f64;
            let area = resample(&values, length, parts).iter().sum::<f64>() * length / parts as f64;
            prop_assert!((area - values.iter().sum::<f64>()).abs() < 1e-6);
        }
    }
}
