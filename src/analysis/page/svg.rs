//! Draws the charts of the HTML report. The plotters crate escapes their text.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{Chart, Histogram, Scale, figure, largest};

/// Okabe and Ito's palette, which colour-blind readers can tell apart.
pub const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(213, 94, 0),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(60, 60, 60),
];
/// For bars that stand for neither success nor failure.
const NEUTRAL: RGBColor = RGBColor(130, 145, 162);
const TEXT_COLOUR: RGBColor = RGBColor(89, 99, 110);
const GRID_COLOUR: RGBColor = RGBColor(227, 230, 234);

fn text_style() -> TextStyle<'static> {
    ("sans-serif", 15).into_font().color(&TEXT_COLOUR)
}

/// Draws horizontal bars, so that each has room for its label and its count.
pub fn histogram(histogram: &Histogram) -> Result<String> {
    const ROW_HEIGHT: u32 = 22;
    let rows = histogram.bins.len().max(1) as u32;
    let colours = if histogram.kinds.len() > 1 { [COLOURS[0], COLOURS[1]] } else { [NEUTRAL; 2] };
    let total = |counts: &[u64; 2]| counts[0].saturating_add(counts[1]);
    let longest = largest(histogram.bins.iter().map(|(_, counts)| total(counts) as f64)).max(1.0);
    let mut svg = String::new();
    {
        let canvas = SVGBackend::with_string(&mut svg, (340, rows * ROW_HEIGHT)).into_drawing_area();
        let mut plot = ChartBuilder::on(&canvas)
            .margin_left(104)
            .margin_right(60)
            .build_cartesian_2d(0.0..longest, f64::from(rows)..0.0)?;
        for (row, (label, counts)) in histogram.bins.iter().enumerate() {
            let (row, first, all) = (row as f64, counts[0] as f64, total(counts) as f64);
            let segments = [(0.0, first), (first, all)].into_iter().zip(colours);
            plot.draw_series(
                segments.filter(|((from, to), _)| to > from).map(|((from, to), colour)| {
                    Rectangle::new([(from, row + 0.12), (to, row + 0.88)], colour.filled())
                }),
            )?;
            let (start, end) = (plot.backend_coord(&(0.0, row + 0.5)), plot.backend_coord(&(all, row + 0.5)));
            let anchored = |side| text_style().pos(Pos::new(side, VPos::Center));
            canvas.draw_text(label, &anchored(HPos::Right), (start.0 - 8, start.1))?;
            canvas.draw_text(&total(counts).to_string(), &anchored(HPos::Left), (end.0 + 6, end.1))?;
        }
        canvas.present()?;
    }
    Ok(svg)
}

/// Draws percentages on one plot. Load curves would overlap too much, so each gets its own strip.
pub fn chart(chart: &Chart) -> Result<String> {
    const POINTS: usize = 160;
    let (lines, top) = chart.heights(POINTS);
    let (unit, span) = match chart.span.as_secs_f64().max(1e-3) {
        seconds @ ..2.0 => ("ms", seconds * 1000.0),
        seconds @ ..600.0 => ("s", seconds),
        seconds @ ..36_000.0 => ("m", seconds / 60.0),
        seconds => ("h", seconds / 3600.0),
    };
    let lines: Vec<_> = lines.iter().zip(COLOURS).zip(&chart.series).collect();
    let in_strips = chart.scale == Scale::SquareRoot && lines.len() > 1;
    let plots: Vec<_> = lines.chunks(if in_strips { 1 } else { COLOURS.len() }).collect();
    let height = if in_strips { 104 * plots.len() as u32 } else { 320 };
    let mut svg = String::new();
    {
        let canvas = SVGBackend::with_string(&mut svg, (1080, height)).into_drawing_area();
        for (area, lines) in canvas.split_evenly((plots.len(), 1)).iter().zip(plots) {
            let mut plot = ChartBuilder::on(area)
                .margin_top(8)
                .margin_right(24)
                .x_label_area_size(24)
                .y_label_area_size(60)
                .build_cartesian_2d(0.0..span, 0.0..top * 1.04)?;
            plot.configure_mesh()
                .max_light_lines(0)
                .bold_line_style(GRID_COLOUR)
                .axis_style(TEXT_COLOUR)
                .label_style(text_style())
                .y_labels(if in_strips { 4 } else { 6 })
                .x_label_formatter(&|time| format!("{}{unit}", figure(*time)))
                .y_label_formatter(&|height| chart.scale.label(*height))
                .draw()?;
            // The first series is the user's own, so it goes on top.
            for ((heights, colour), series) in lines.iter().rev() {
                let points =
                    (0..).zip(*heights).map(|(at, height)| ((f64::from(at) + 0.5) / POINTS as f64 * span, *height));
                let fill = colour.mix(if lines.len() == 1 { 0.25 } else { 0.0 });
                plot.draw_series(AreaSeries::new(points, 0.0, fill).border_style(colour.stroke_width(2)))?;
                if in_strips {
                    area.draw_text(series.label, &text_style().pos(Pos::new(HPos::Right, VPos::Top)), (1050, 12))?;
                }
            }
        }
        canvas.present()?;
    }
    Ok(svg)
}
