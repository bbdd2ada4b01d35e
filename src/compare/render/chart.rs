//! Cost against quality, as SVG.

use maud::{Markup, html};

use super::{dollars, percent};
use crate::compare::{Metric, Report};

const WIDTH: f64 = 720.0;
const HEIGHT: f64 = 340.0;
const LEFT: f64 = 64.0;
const RIGHT: f64 = WIDTH - 32.0;
const TOP: f64 = 16.0;
const BOTTOM: f64 = HEIGHT - 52.0;
const LINE_HEIGHT: f64 = 15.0;
const LETTER_WIDTH: f64 = 7.0;

struct Point<'a> {
    name: &'a str,
    expense: f64,
    quality: f64,
    interval: [f64; 2],
}

/// `None` unless at least two variants have both a cost and a quality from several runs.
pub fn chart(report: &Report) -> Option<Markup> {
    let points = report.variants.iter().filter_map(|(name, stats)| {
        Some(Point {
            name,
            expense: report.expense(stats)?,
            quality: stats.quality?,
            interval: stats.quality_interval?,
        })
    });
    let mut points: Vec<Point> = points.collect();
    points.sort_by(|a, b| a.expense.total_cmp(&b.expense));
    let dearest = points.last()?.expense;
    if points.len() < 2 || report.task.is_some() || dearest <= 0.0 {
        return None;
    }
    let step = tick_step(dearest);
    let ticks = (dearest * 1.05 / step).ceil();
    let x = |expense: f64| (LEFT + (RIGHT - LEFT) * expense / (ticks * step)).round();
    let y = |quality: f64| (BOTTOM - (BOTTOM - TOP) * quality).round();
    let amount =
        |expense: f64| if report.is_priced() { dollars(expense.into()) } else { format!("{expense:.0}") };
    let is_efficient = |point: &Point| report.pareto.iter().any(|name| name == point.name);
    let frontier = points.iter().filter(|point| is_efficient(point));
    let frontier: Vec<String> =
        frontier.map(|point| format!("{},{}", x(point.expense), y(point.quality))).collect();
    let mut labels = Labels::default();
    Some(html! {
        figure.chart {
            svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label="Quality against cost, by variant" {
                @for quality in [0.0, 0.25, 0.5, 0.75, 1.0] {
                    line.grid x1=(LEFT) x2=(RIGHT) y1=(y(quality)) y2=(y(quality)) {}
                    text.axis x=(LEFT - 8.0) y=(y(quality) + 4.0) text-anchor="end" { (percent(quality)) }
                }
                @for expense in (0..=ticks as u32).map(|tick| f64::from(tick) * step) {
                    text.axis x=(x(expense)) y=(BOTTOM + 20.0) text-anchor="middle" { (amount(expense)) }
                }
                text.axis x=((LEFT + RIGHT) / 2.0) y=(HEIGHT - 8.0) text-anchor="middle" {
                    @if report.is_priced() { "Cost per answer" } @else { "Tokens per answer" }
                }
                text.axis transform={ "translate(12 " (y(0.5)) ") rotate(-90)" } text-anchor="middle" {
                    @if report.metric == Some(Metric::Score) { "Quality, by the judge" } @else { "Pass rate" }
                }
                polyline.frontier points=(frontier.join(" ")) {}
                @for point in &points {
                    @let (cx, cy) = (x(point.expense), y(point.quality));
                    @let (label_x, label_y) = labels.place(point.name, cx, cy);
                    g.variant.efficient[is_efficient(point)] {
                        title { (point.name) ": " (percent(point.quality)) " at " (amount(point.expense)) }
                        line x1=(cx) x2=(cx) y1=(y(point.interval[0])) y2=(y(point.interval[1])) {}
                        circle cx=(cx) cy=(cy) r="5" {}
                        text x=(label_x) y=(label_y) text-anchor=[(label_x < cx).then_some("end")] { (point.name) }
                    }
                }
            }
            figcaption.quiet { "Bars are 95% intervals. No variant outdoes a filled one in both cost and quality." }
        }
    })
}

/// 1, 2 or 5 times a power of ten, giving at most about five ticks.
fn tick_step(largest: f64) -> f64 {
    let unit = 10_f64.powf((largest / 5.0).log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|factor| factor * unit)
        .find(|step| largest / step <= 5.0)
        .unwrap_or(10.0 * unit)
}

/// The left end, right end and baseline of each label so far.
#[derive(Default)]
struct Labels(Vec<(f64, f64, f64)>);

impl Labels {
    /// The end of the label that is next to the point, moved towards the middle until it covers no other label.
    fn place(&mut self, name: &str, x: f64, y: f64) -> (f64, f64) {
        let width = name.chars().count() as f64 * LETTER_WIDTH;
        let left = if x + 10.0 + width < WIDTH { x + 10.0 } else { (x - 10.0 - width).max(0.0) };
        let shift = if y < HEIGHT / 2.0 { LINE_HEIGHT } else { -LINE_HEIGHT };
        let mut baseline = y + 4.0;
        while self
            .0
            .iter()
            .any(|&(l, r, b)| left < r && l < left + width && (b - baseline).abs() < LINE_HEIGHT)
        {
            baseline += shift;
        }
        self.0.push((left, left + width, baseline));
        (if left > x { left } else { left + width }, baseline)
    }
}
