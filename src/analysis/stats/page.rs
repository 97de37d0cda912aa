//! Lays out the statistics as a report: the groups, days and failing lines, then the flakiest groups in full.

use std::time::Duration;

use super::Stats;
use super::advice::advice;
use super::failing_lines::FailingLine;
use super::group_stats::{Bin, GroupStats, Reasons, RunCounts};
use super::grouping::{GroupBy, MAX_GROUPS};
use crate::analysis::page::{Block, Column, Histogram, Row, Table, percent};
use crate::policy::guards::Rejection;
use crate::text::{brief, counted};

/// How much a report has room for.
#[derive(Clone, Copy)]
pub struct NameLimits {
    pub(super) listed: usize,
    in_full: usize,
    days: usize,
    failing_lines: usize,
    has_histograms: bool,
    /// Whether tables may have links and many columns.
    pub(super) is_wide: bool,
}

impl NameLimits {
    pub const TERMINAL: Self =
        Self { listed: 30, in_full: 3, days: 14, failing_lines: 10, has_histograms: true, is_wide: false };
    /// Whatever the logs hold, this stays under GitHub's limit of 1 MiB for a step summary.
    pub const SUMMARY: Self = Self { has_histograms: false, is_wide: true, ..Self::TERMINAL };
    pub const PAGE: Self = Self {
        listed: usize::MAX,
        in_full: 50,
        days: usize::MAX,
        failing_lines: usize::MAX,
        has_histograms: true,
        is_wide: true,
    };
}

impl Stats {
    pub fn blocks(&self, detail: NameLimits) -> Vec<Block> {
        let (mut blocks, noun) = (vec![Block::Text(self.summary())], self.by.noun());
        blocks.extend(self.limits_reached.iter().map(|limit| Block::Text(format!("Note: {limit}."))));
        let tests = self.history.blocks(detail, &self.by);
        if !tests.is_empty() {
            blocks.extend(tests.into_iter().chain([Block::Heading("All runs".into())]));
        }
        if self.groups.len() > 1 {
            let order = match &self.by {
                GroupBy::Label(key) => format!("By {key}, the"),
                _ => "The".into(),
            };
            blocks.push(Block::Text(format!("{} {order} flakiest first:", outcomes(&self.total))));
            let rows = self.groups.iter().take(detail.listed).map(|group| counts_row(&group.name, &group.counts));
            blocks.push(counts_table(noun, rows));
        }
        blocks.extend(self.trend(detail.days));
        blocks.extend(self.commonest_lines(detail.failing_lines));
        blocks.extend(self.groups.iter().take(detail.in_full).flat_map(|group| in_full(group, detail)));
        if self.groups.iter().any(|stats| stats.is_overflow) {
            blocks.push(Block::Text(format!("The {noun}s after the first {MAX_GROUPS} are counted together.")));
        }
        if self.groups.len() > detail.in_full {
            let rest = counted((self.groups.len() - detail.in_full) as u64, &format!("more {noun}"));
            let remedy = if matches!(self.by, GroupBy::Label(_)) { "use --html" } else { "pick one with --name" };
            blocks.push(Block::Text(format!("{rest} not shown in full: {remedy}, or use --json.")));
        }
        blocks
    }

    /// A row for each of the last `days`. A bar shows the share of runs that failed, then the share that a retry saved.
    fn trend(&self, days: usize) -> Option<Block> {
        let all = self.days.iter().len();
        let rows = self.days.iter().skip(all.saturating_sub(days)).map(|(date, counts)| {
            counts_row(&date, counts).with_bar(counts.share(counts.failed), counts.share(counts.flaky_runs()))
        });
        (all > 1).then(|| counts_table("day (UTC)", rows))
    }

    fn commonest_lines(&self, most: usize) -> Option<Block> {
        let row = |line: &FailingLine| Row::new([line.attempts.to_string(), line.example.clone(), line.step.clone()]);
        let rows: Vec<Row> = self.failing_lines.iter().take(most).map(row).collect();
        let columns =
            vec![Column::Number("attempts"), Column::Text("failed with a line like"), Column::Text("first in")];
        (!rows.is_empty()).then_some(Block::Table(Table { columns, rows }))
    }

    /// Says how many runs were read, over what period, and how many lines were skipped.
    fn summary(&self) -> String {
        let periods = self.groups.iter().filter_map(|stats| stats.period);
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

fn counts_row(title: &str, counts: &RunCounts) -> Row {
    let shares = [counts.succeeded - counts.flaky_runs(), counts.flaky_runs(), counts.failed, counts.rejected];
    let [first_try, after_retry, failed, rejected] = shares.map(|runs| percent(counts.share(runs)));
    let runs = counts.runs.to_string();
    Row::new([title.into(), runs, first_try, after_retry, failed, rejected, time(counts.time_lost_to_failures_ms())])
}

fn counts_table(head: &'static str, rows: impl Iterator<Item = Row>) -> Block {
    let figures = ["runs", "first try", "after retry", "failed", "rejected", "time lost"].map(Column::Number);
    Block::Table(Table { columns: [Column::Text(head)].into_iter().chain(figures).collect(), rows: rows.collect() })
}

fn outcomes(counts: &RunCounts) -> String {
    let endings = [
        (counts.succeeded_first_try(), "succeeded on the first try"),
        (counts.succeeded_after_waiting, "succeeded after waiting"),
        (counts.flaky_runs(), "succeeded after a retry"),
        (counts.failed, "failed"),
        (counts.rejected, "rejected"),
        (counts.skipped, "skipped"),
        (counts.interrupted, "interrupted"),
        (counts.unfinished, "unfinished"),
    ];
    let endings: Vec<_> =
        endings.iter().filter(|(runs, _)| *runs > 0).map(|(runs, how)| format!("{runs} {how}")).collect();
    let (count, lost) = (counts.retries.saturating_sub(counts.waiting_retries), counts.time_lost_to_failures_ms());
    let retries = if count == 1 { "retry" } else { "retries" };
    let sentences = [
        (!endings.is_empty()).then(|| format!("{}.", endings.join(", "))),
        (count > 0).then(|| format!("{count} {retries} cost {}.", time(lost))),
        (counts.waiting_retries > 0).then(|| format!("Waiting took {}.", time(counts.time_waiting_ms))),
        (counts.breaker_openings > 0).then(|| format!("A breaker opened {}.", times(counts.breaker_openings))),
        (counts.fallbacks > 0).then(|| format!("A fallback ran {}.", times(counts.fallbacks))),
    ];
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn times(count: u64) -> String {
    if count == 1 { "once".into() } else { format!("{count} times") }
}

fn in_full(stats: &GroupStats, detail: NameLimits) -> Vec<Block> {
    let by_result: &[&str] = &["succeeded", "failed"];
    let advice = advice(stats);
    let blocks = [
        Some(Block::Heading(stats.name.clone())),
        Some(Block::Text(outcomes(&stats.counts))),
        (!advice.is_empty()).then_some(Block::List(advice)),
        reasons("why attempts failed", "attempts", &stats.reasons),
        reasons("why runs were rejected", "runs", &stats.rejections),
    ];
    let histograms = [
        histogram("Runs by attempts made", "attempts", by_result, stats.attempt_bins(), count_label),
        histogram("Attempts by duration", "took", by_result, stats.duration_bins(), time_label),
        histogram("Delays before a retry", "delay", &["retries"], stats.delay_bins(), time_label),
    ];
    blocks.into_iter().chain(histograms.into_iter().filter(|_| detail.has_histograms)).flatten().collect()
}

fn reasons(head: &'static str, unit: &'static str, reasons: &Reasons) -> Option<Block> {
    let row = |(reason, count): (&str, u64)| {
        Row::new([Rejection::shown_reason(reason).into(), count.to_string()]).with_bar(count as f64, 0.0)
    };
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

pub(super) fn time(millis: u64) -> String {
    brief(Duration::from_millis(millis))
}
