//! The statistics as JSON.

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::Stats;
use super::advice::advice;
use super::distribution::Distribution;
use super::failing_lines::FailingLine;
use super::flaky_tests::FlakyTest;
use super::group_stats::{Bin, GroupStats, Reasons, RunCounts};
use super::history::{GroupHistory, TestHistory};

#[derive(Serialize)]
struct StatsJson<'a> {
    #[serde(flatten)]
    counts: &'a RunCounts,
    skipped_lines: u64,
    names: &'a [GroupStats],
    by: &'a str,
    groups: &'a [GroupStats],
    days: Vec<Value>,
    failing_lines: &'a [FailingLine],
    flaky_tests: &'a [FlakyTest],
    tests: Vec<&'a TestHistory>,
    test_groups: &'a [GroupHistory],
    limits_reached: &'a [String],
}

#[derive(Serialize)]
struct GroupJson<'a> {
    name: &'a str,
    step: Option<&'a str>,
    #[serde(flatten)]
    counts: &'a RunCounts,
    reasons: Value,
    rejections: Value,
    success_ms: Option<Value>,
    histograms: Value,
    advice: Vec<String>,
}

impl Serialize for Stats {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stats = StatsJson {
            counts: &self.total,
            skipped_lines: self.skipped.lines,
            names: &self.names,
            by: self.by.key(),
            groups: &self.groups,
            days: self.days.iter().map(day).collect(),
            failing_lines: &self.failing_lines,
            flaky_tests: &self.flaky_tests,
            tests: self.history.listed().collect(),
            test_groups: &self.history.groups,
            limits_reached: &self.limits_reached,
        };
        stats.serialize(serializer)
    }
}

impl Serialize for GroupStats {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let by_result = ["succeeded", "failed"];
        let group = GroupJson {
            name: &self.name,
            step: (!self.has_several_steps).then_some(&self.first_step),
            counts: &self.counts,
            reasons: reasons(&self.reasons),
            rejections: reasons(&self.rejections),
            success_ms: quantiles(&self.success_ms),
            histograms: json!({
                "attempts": bins(self.attempt_bins(), &by_result),
                "durations_ms": bins(self.duration_bins(), &by_result),
                "delays_ms": bins(self.delay_bins(), &["count"]),
            }),
            advice: advice(self),
        };
        group.serialize(serializer)
    }
}

fn day((date, counts): (String, &RunCounts)) -> Value {
    let mut day = json!(counts);
    if let Some(fields) = day.as_object_mut() {
        fields.remove("unfinished");
        fields.insert("day".into(), date.into());
    }
    day
}

fn reasons(reasons: &Reasons) -> Value {
    reasons.ranked().into_iter().collect()
}

fn quantiles(values: &Distribution) -> Option<Value> {
    let [p50, p95, p99] = [0.5, 0.95, 0.99].map(|share| values.quantile(share));
    (values.count > 0).then(|| json!({"p50": p50, "p95": p95, "p99": p99, "max": values.max}))
}

fn bins(bins: Vec<Bin>, kinds: &[&str]) -> Value {
    let bin = |Bin { from, to, counts }| -> Value {
        let counts = kinds.iter().copied().zip(counts.map(Some));
        [("from", Some(from)), ("below", to)].into_iter().chain(counts).collect()
    };
    bins.into_iter().map(bin).collect()
}
