//! The report as one self-contained page, and its parts for other pages to use.
//!
//! The parts have no scripts and no inline styles. They need [`STYLE`] and an ancestor of class `report`.

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub use super::chart::chart;
use super::{Table, difference_table, findings, headline, one_line, rule_table, variant_table};
use crate::compare::{Answer, Report, TaskResult};
use crate::domain::output_text;

pub const STYLE: &str = include_str!("report.css");

/// How many of the most interesting tasks start unfolded.
const UNFOLDED: usize = 3;

pub fn page(title: &str, report: &Report) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(STYLE)) }
            }
            body.report.report-page {
                h1 { (title) }
                (overview(report))
                h2 { "Answers" }
                (tasks(&report.tasks_by_interest(), None))
            }
        }
    }
}

/// Everything but the answers; it does not read `report.tasks`.
pub fn overview(report: &Report) -> Markup {
    html! {
        p.headline { (headline(report)) }
        (table(&variant_table(report)))
        ul.findings { @for line in findings(report) { li { (line) } } }
        @if let Some(chart) = chart(report) { h2 { "Cost and quality" } (chart) }
        @if let Some(pairs) = difference_table(report) { h2 { "Paired differences" } (table(&pairs)) }
        @if let Some(rules) = rule_table(report) { h2 { "Rules" } (table(&rules)) }
    }
}

/// Each task with its answers side by side. With `runs_url`, each answer links to its run's id under it.
pub fn tasks(results: &[&TaskResult], runs_url: Option<&str>) -> Markup {
    html! {
        @for (at, result) in results.iter().enumerate() {
            details.task open[at < UNFOLDED] {
                summary {
                    b { (result.label()) } " "
                    @if result.disagreement {
                        span.mark.split { "variants disagree" } " "
                    } @else if result.answers.iter().any(Answer::is_bad) {
                        span.mark.bad { "did not pass" } " "
                    }
                    span.quiet { (one_line(&result.task, 100)) }
                }
                pre { (result.task) }
                @if let Some(expected) = &result.expected { pre { b { "Expected: " } (output_text(expected)) } }
                div.answers { @for each in &result.answers { (answer(each, runs_url)) } }
            }
        }
    }
}

fn answer(answer: &Answer, runs_url: Option<&str>) -> Markup {
    html! {
        article {
            h3 {
                (answer.label()) " "
                span.mark.bad[answer.is_bad()].good[answer.passed == Some(true)] { (answer.standing()) }
            }
            @if let Some(output) = &answer.output { pre { (output) } }
            @for remark in answer.remarks() { p.quiet { (remark) } }
            p.quiet {
                (answer.expense())
                @if let Some(url) = runs_url { " · " a href={ (url) (answer.run_id) } { "See the run" } }
            }
        }
    }
}

fn table(table: &Table) -> Markup {
    html! {
        div.figures tabindex="0" {
            table {
                thead { tr { @for title in &table.header { th scope="col" { (title) } } } }
                tbody {
                    @for row in &table.rows {
                        tr { th scope="row" { (row[0]) } @for cell in &row[1..] { td { (cell) } } }
                    }
                }
            }
        }
    }
}
