//! The report's figures as plain tables and sentences, which every format and the CLI lay out.

use super::{dollars, duration, percent};
use crate::compare::verdict::tasks;
use crate::compare::{Metric, Report, VariantStats};

/// The first column names the row; the others are figures.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    fn new(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Option<Self> {
        let table = Self { header: header.iter().map(ToString::to_string).collect(), rows: rows.collect() };
        (!table.rows.is_empty()).then_some(table)
    }
}

/// One row for each variant. A column that no variant has a figure for is left out.
pub fn variant_table(report: &Report) -> Table {
    let is_single = report.task.is_some();
    let mut table = Table {
        header: vec!["Variant".to_owned()],
        rows: report.variants.keys().map(|name| vec![name.clone()]).collect(),
    };
    let mut column = |title: &str, cell: &dyn Fn(&VariantStats) -> Option<String>| {
        let cells: Vec<Option<String>> = report.variants.values().map(cell).collect();
        if cells.iter().any(Option::is_some) {
            table.header.push(title.to_owned());
            for (row, cell) in table.rows.iter_mut().zip(cells) {
                row.push(cell.unwrap_or_else(|| "-".to_owned()));
            }
        }
    };
    if is_single {
        column("Result", &|stats| {
            let verdict = stats.pass_rate.map(|rate| if rate > 0.0 { "passed" } else { "did not pass" });
            if stats.failed > 0 { Some("run failed") } else { verdict }.map(str::to_owned)
        });
        column("Score", &|stats| Some(format!("{}/10", stats.mean_score?)));
        column("Calls", &|stats| Some(stats.spend.model_calls.to_string()));
        column("Tokens in", &|stats| Some(stats.spend.usage.input_tokens.to_string()));
        column("Tokens out", &|stats| Some(stats.spend.usage.output_tokens.to_string()));
        column("Cost", &|stats| stats.spend.cost.map(dollars));
        column("Time", &|stats| Some(duration(stats.latency_ms?.p50)));
        return table;
    }
    column("Runs", &|stats| Some(stats.runs.to_string()));
    column("Failed", &|stats| (stats.failed > 0).then(|| stats.failed.to_string()));
    column("Pass rate", &|stats| stats.pass_rate.map(percent));
    column("95% interval", &|stats| {
        stats.pass_rate_interval.map(|[low, high]| format!("{} to {}", percent(low), percent(high)))
    });
    column("Score", &|stats| Some(format!("{:.1}/10", stats.mean_score?)));
    column("Quality", &|stats| stats.quality.filter(|_| report.metric == Some(Metric::Score)).map(percent));
    column("Tokens/answer", &|stats| Some(format!("{:.0}", stats.tokens_per_answer?)));
    column("Cost", &|stats| stats.spend.cost.map(dollars));
    column("Cost/pass", &|stats| stats.cost_per_pass.map(dollars));
    column("p50", &|stats| Some(duration(stats.latency_ms?.p50)));
    column("p95", &|stats| Some(duration(stats.latency_ms?.p95)));
    column("Dropped after", &|stats| Some(format!("{} tasks", stats.dropped_after?)));
    table
}

pub fn difference_table(report: &Report) -> Option<Table> {
    let points = |difference: f64| format!("{:+.1}", difference * 100.0);
    let rows = report.differences.iter().map(|pair| {
        vec![
            format!("{} against {}", pair.variant, pair.versus),
            pair.tasks.to_string(),
            points(pair.difference),
            format!("{} to {}", points(pair.interval[0]), points(pair.interval[1])),
            if pair.significant { "yes" } else { "no" }.to_owned(),
        ]
    });
    Table::new(&["Pair", "Tasks", "Points", "Interval", "Beyond chance"], rows)
}

pub fn rule_table(report: &Report) -> Option<Table> {
    let rows = report.variants.iter().flat_map(|(name, stats)| {
        stats.rules.iter().map(move |rule| {
            let label =
                if report.variants.len() == 1 { rule.rule.clone() } else { format!("{name}: {}", rule.rule) };
            vec![label, rule.checked.to_string(), rule.failed.to_string(), percent(rule.failure_rate)]
        })
    });
    Table::new(&["Rule", "Checked", "Broken", "Failure rate"], rows)
}

/// The one thing to know: the verdict, the leaders on a single task, or an only variant's tally.
pub fn headline(report: &Report) -> String {
    if let (1, None, Some((name, stats))) = (report.variants.len(), &report.task, report.variants.first()) {
        let (what, count) = match report.metric {
            Some(_) => ("passed", stats.passed),
            None => ("gave an answer", stats.runs - stats.failed),
        };
        let tally = format!("{count} of {} runs of {name} {what}.", stats.runs);
        return match stats.pass_rate.filter(|rate| (rate * stats.runs as f64 - count as f64).abs() > 1e-6) {
            Some(rate) => format!(
                "{tally} On the {} that could be scored, that is {}.",
                tasks(stats.scored_tasks),
                percent(rate)
            ),
            None => tally,
        };
    }
    match &report.verdict {
        Some(verdict) => verdict.reason.clone(),
        None => leaders(report).unwrap_or_else(|| "No variant gave an answer.".to_owned()),
    }
}

fn leaders(report: &Report) -> Option<String> {
    let summary = &report.summary;
    let best = summary.best.as_ref().filter(|_| report.verdict.is_none());
    let leaders =
        [("Cheapest", summary.cheapest.as_ref()), ("Fastest", summary.fastest.as_ref()), ("Best", best)];
    let named = leaders.into_iter().filter_map(|(title, name)| Some(format!("{title}: {}.", name?)));
    Some(named.collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty())
}

/// The sentences that go below the table: the gate, failures, the judge and the notes.
pub fn findings(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    for condition in report.gate.iter().flat_map(|gate| &gate.conditions) {
        lines.push(format!(
            "Gate {}: {}",
            if condition.passed { "passed" } else { "FAILED" },
            condition.detail
        ));
    }
    lines.extend(report.notes.iter().cloned());
    lines.extend(report.failures.iter().map(|(name, cause)| format!("{name}: {cause}")));
    lines.extend(report.judge_failure.iter().map(|cause| format!("The judge failed. {cause}")));
    if report.verdict.is_some() && report.variants.len() > 1 {
        lines.extend(leaders(report));
    }
    if report.variants.len() > 1 && !report.pareto.is_empty() {
        lines.push(format!("Not outdone in both cost and quality: {}.", report.pareto.join(", ")));
    }
    if let Some(judge) = &report.judge {
        let spent = super::spent(judge.spend);
        let mut line = format!("The judge, {}, used {spent} on top.", judge.model);
        if let Some(correlation) = judge.length_correlation {
            line += &format!(" The rank correlation of its scores with answer length is {correlation:.2}.");
        }
        lines.push(line);
    }
    lines
}
