//! Lays out the statistics as a report: a row for each name, then details of the names that retry most.

use std::time::Duration;

use super::advice::advice;
use super::name_stats::{Bin, NameStats, Reasons, RunCounts};
use super::{MAX_NAMES, Stats};
use crate::analysis::page::{Block, Column, Histogram, Row, Table, percent};
use crate::text::{brief, counted};

/// How many names a report has room for.
#[derive(Clone, Copy)]
pub struct Detail {
    listed: usize,
    in_full: usize,
}

impl Detail {
    pub const TERMINAL: Self = Self { listed: 30, in_full: 3 };
    pub const PAGE: Self = Self { listed: usize::MAX, in_full: 50 };
}

impl Stats {
    pub fn blocks(&self, detail: Detail) -> Vec<Block> {
        let mut blocks = vec![Block::Text(self.summary())];
        if self.names.len() > 1 {
            blocks.push(Block::Text(format!("{} The flakiest first:", outcomes(&self.total))));
            blocks.push(Block::Table(overview(self.names.iter().take(detail.listed))));
        }
        blocks.extend(self.names.iter().take(detail.in_full).flat_map(in_full));
        if self.names.iter().any(|stats| stats.is_overflow) {
            blocks.push(Block::Text(format!("Names after the first {MAX_NAMES} are counted together.")));
        }
        if self.names.len() > detail.in_full {
            let rest = counted((self.names.len() - detail.in_full) as u64, "more name");
            blocks.push(Block::Text(format!("{rest} not shown in full: pick one with --name, or use --json.")));
        }
        blocks
    }

    /// Says how many runs were read, over what period, and how many lines were skipped.
    fn summary(&self) -> String {
        let periods = self.names.iter().filter_map(|stats| stats.period);
        let mut text = match periods.reduce(|all, one| (all.0.min(one.0), all.1.max(one.1))) {
            None => "No runs found.".into(),
            Some((first, last)) => format!(
                "{} and {}, from {} to {}.",
                counted(self.total.runs, "run"),
                counted(self.total.attempts, "attempt"),
                humantime::format_rfc3339_seconds(first),
                humantime::format_rfc3339_seconds(last)
            ),
        };
        if self.skipped.lines > 0 {
            text += &format!(" Skipped {}.", counted(self.skipped.lines, "torn or foreign line"));
        }
        text
    }
}

fn overview<'a>(names: impl Iterator<Item = &'a NameStats>) -> Table {
    let row = |NameStats { name, counts, .. }: &NameStats| {
        let shares = [counts.succeeded_first_try(), counts.succeeded_after_retry, counts.failed, counts.rejected];
        let [first_try, after_retry, failed, rejected] = shares.map(|runs| percent(counts.share(runs)));
        let runs = counts.runs.to_string();
        Row::new([name.clone(), runs, first_try, after_retry, failed, rejected, time(counts.time_lost_ms)])
    };
    let figures = ["runs", "first try", "after retry", "failed", "rejected", "time lost"].map(Column::Number);
    Table { columns: [Column::Text("name")].into_iter().chain(figures).collect(), rows: names.map(row).collect() }
}

fn outcomes(counts: &RunCounts) -> String {
    let endings = [
        (counts.succeeded_first_try(), "succeeded on the first try"),
        (counts.succeeded_after_retry, "succeeded after a retry"),
        (counts.failed, "failed"),
        (counts.rejected, "rejected"),
        (counts.skipped, "skipped"),
        (counts.interrupted, "interrupted"),
        (counts.unfinished, "unfinished"),
    ];
    let endings: Vec<_> =
        endings.iter().filter(|(runs, _)| *runs > 0).map(|(runs, how)| format!("{runs} {how}")).collect();
    let retries = if counts.retries == 1 { "retry" } else { "retries" };
    let sentences = [
        (!endings.is_empty()).then(|| format!("{}.", endings.join(", "))),
        (counts.retries > 0).then(|| format!("{} {retries} cost {}.", counts.retries, time(counts.time_lost_ms))),
        (counts.breaker_openings > 0).then(|| format!("A breaker opened {}.", times(counts.breaker_openings))),
        (counts.fallbacks > 0).then(|| format!("A fallback ran {}.", times(counts.fallbacks))),
    ];
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn times(count: u64) -> String {
    if count == 1 { "once".into() } else { format!("{count} times") }
}

fn in_full(stats: &NameStats) -> Vec<Block> {
    let by_result: &[&str] = &["succeeded", "failed"];
    let advice = advice(stats);
    let blocks = [
        Some(Block::Heading(stats.name.clone())),
        Some(Block::Text(outcomes(&stats.counts))),
        (!advice.is_empty()).then_some(Block::List(advice)),
        reasons("why attempts failed", "attempts", &stats.reasons),
        reasons("why runs were rejected", "runs", &stats.rejections),
        histogram("Runs by attempts made", "attempts", by_result, stats.attempt_bins(), count_label),
        histogram("Attempts by duration", "took", by_result, stats.duration_bins(), time_label),
        histogram("Delays before a retry", "delay", &["retries"], stats.delay_bins(), time_label),
    ];
    blocks.into_iter().flatten().collect()
}

fn reasons(head: &'static str, unit: &'static str, reasons: &Reasons) -> Option<Block> {
    let row = |(reason, count): (&str, u64)| Row::new([reason.into(), count.to_string()]).with_bar(count as f64, 0.0);
    let rows: Vec<Row> = reasons.ranked().into_iter().map(row).collect();
    (!rows.is_empty()).then(|| Block::Table(Table { columns: vec![Column::Text(head), Column::Number(unit)], rows }))
}

fn histogram(
    title: &str,
    measure: &'static str,
    kinds: &'static [&'static str],
    bins: Vec<Bin>,
    label: fn(&Bin) -> String,
) -> Option<Block> {
    let bins: Vec<_> = bins.iter().map(|bin| (label(bin), bin.counts)).collect();
    (!bins.is_empty()).then(|| Block::Histogram(Histogram { title: title.into(), measure, kinds, bins }))
}

fn count_label(bin: &Bin) -> String {
    match bin.to {
        Some(to) if to == bin.from + 1 => bin.from.to_string(),
        Some(to) => format!("{}–{}", bin.from, to - 1),
        None => format!("{}+", bin.from),
    }
}

fn time_label(bin: &Bin) -> String {
    match bin.to {
        Some(to) if bin.from == 0 => format!("<{}", time(to)),
        Some(to) => format!("{}–{}", time(bin.from), time(to)),
        None => format!("{}+", time(bin.from)),
    }
}

fn time(millis: u64) -> String {
    brief(Duration::from_millis(millis))
}
