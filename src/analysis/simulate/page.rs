//! Lays out the results of a simulation as a report.

use std::time::Duration;

use super::{Figures, Results, Scenario, Simulation, Strategy};
use crate::analysis::page::{Block, Chart, Column, Row, Scale, Series, Table, figure, percent};
use crate::text::{brief, counted};

const SAMPLES: usize = 960;

/// `can_overlay` says whether lines can share a plot. Separate success curves look too alike to compare.
pub fn blocks(simulation: &Simulation, strategies: &[Strategy], can_overlay: bool) -> Vec<Block> {
    let finished: Vec<(&str, &Results)> =
        strategies.iter().filter_map(|strategy| Some((strategy.name, strategy.results.as_ref().ok()?))).collect();
    let mut blocks = vec![Block::Text(description(simulation)), Block::Table(table(simulation, strategies))];
    for Strategy { name, results } in strategies {
        blocks.extend(results.as_ref().err().map(|why| Block::Text(format!("With {name}, {why}."))));
    }

    let span = span(&finished);
    let trials = f64::from(simulation.trials);
    let load = |results: &Results| {
        let seconds = span.as_secs_f64() / SAMPLES as f64;
        results.calls.parts(span, SAMPLES).map(|calls| calls / trials / seconds).collect()
    };
    let progress = |results: &Results| {
        let so_far = results.successes.parts(span, SAMPLES).scan(0.0, |sum, successes| {
            *sum += successes;
            Some(*sum)
        });
        so_far.map(|sum| sum / trials / f64::from(simulation.clients) * 100.0).collect()
    };
    let chart = |title, scale, values: &dyn Fn(&Results) -> Vec<f64>| {
        let series = finished.iter().map(|&(label, results)| Series { label, values: values(results) }).collect();
        Block::Chart(Chart { title, span, scale, series })
    };
    blocks.push(chart("Load in calls a second, on a square-root scale", Scale::SquareRoot, &load));
    if can_overlay || finished.len() == 1 {
        blocks.push(chart("Clients that have succeeded", Scale::Percent, &progress));
    }
    blocks
}

/// The time that the charts cover. One slow trial or strategy must not make the others too narrow to read.
fn span(finished: &[(&str, &Results)]) -> Duration {
    let mut times: Vec<f64> = finished.iter().map(|(_, results)| results.figures.time_ms / 1000.0).collect();
    times.sort_by(f64::total_cmp);
    let (usual, longest) = (times.get(times.len() / 2).unwrap_or(&0.0), times.last().unwrap_or(&0.0));
    Duration::from_secs_f64((longest * 1.15).min(usual * 2.5).max(0.1))
}

fn against(outage: Duration, verb: &str, calls: Option<u32>) -> String {
    let down = (!outage.is_zero()).then(|| format!("is down for {}", brief(outage)));
    let limit = calls.map(|calls| format!("{verb} {} a second", counted(calls.into(), "call")));
    let properties: Vec<String> = down.into_iter().chain(limit).collect();
    format!(
        "against a service that {}",
        if properties.is_empty() { "is up".into() } else { properties.join(", then ") }
    )
}

fn description(simulation: &Simulation) -> String {
    let service = match simulation.scenario {
        Scenario::Contention => "to update one row".into(),
        Scenario::Calls { outage, capacity } => against(outage, "can serve", capacity),
        Scenario::Limit { outage, rate } => against(outage, "allows", Some(rate)),
    };
    let arrivals = match simulation.arrivals {
        Duration::ZERO => "at once".into(),
        over => format!("over {}", brief(over)),
    };
    let (clients, trials) = (counted(simulation.clients.into(), "client"), counted(simulation.trials.into(), "trial"));
    format!("{clients}, starting {arrivals}, {service}. Means of {trials}:")
}

fn table(simulation: &Simulation, strategies: &[Strategy]) -> Table {
    let is_comparison = strategies.len() > 1;
    let row = |Strategy { name, results }: &Strategy| {
        let Ok(Results { figures, .. }) = results else { return Row::new([name.to_string(), "cut off".into()]) };
        let Figures { calls, time_ms, success_rate, peak_calls_per_s, rejected_rate } = *figures;
        let time = brief(Duration::from_millis(time_ms.round() as u64));
        let mut cells = vec![name.to_string(), percent(success_rate), time, figure(peak_calls_per_s), figure(calls)];
        if simulation.is_guarded() {
            cells.insert(2, percent(rejected_rate));
        }
        Row::new(cells).with_bar(if is_comparison { calls } else { 0.0 }, 0.0)
    };
    let mut columns = vec![Column::Text("strategy")];
    columns.extend(["succeeded", "time", "busiest second", "calls"].map(Column::Number));
    if simulation.is_guarded() {
        columns.insert(2, Column::Number("rejected"));
    }
    Table { columns, rows: strategies.iter().map(row).collect() }
}
