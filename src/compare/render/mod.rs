//! A report as text. Whatever users and models wrote stays text in every format.

mod chart;
mod csv;
pub mod html;
mod junit;
mod markdown;
mod tables;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Answer, Report, TaskResult};
use crate::domain::{Cost, Spend, json};
pub use tables::{Table, difference_table, findings, headline, rule_table, variant_table};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ReportFormat {
    #[default]
    Json,
    Md,
    Html,
    Csv,
    Junit,
}

impl ReportFormat {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Md => "text/markdown; charset=utf-8",
            Self::Html => "text/html; charset=utf-8",
            Self::Csv => "text/csv; charset=utf-8",
            Self::Junit => "application/xml; charset=utf-8",
        }
    }

    pub fn render(self, title: &str, report: &Report) -> String {
        printable(&match self {
            Self::Json => return json::to_string(report),
            Self::Md => markdown::render(title, report),
            Self::Html => html::page(title, report).into_string(),
            Self::Csv => csv::render(report),
            Self::Junit => junit::render(title, report),
        })
    }
}

impl Report {
    /// The tasks that were run, in the order in which they are worth reading.
    pub fn tasks_by_interest(&self) -> Vec<&TaskResult> {
        let mut tasks: Vec<_> = self.tasks.iter().filter(|task| task.reading_rank().is_some()).collect();
        tasks.sort_by_key(|task| task.reading_rank());
        tasks
    }
}

impl TaskResult {
    /// Lowest when the variants disagree, then when an answer did not pass. `None` if it was never run.
    pub fn reading_rank(&self) -> Option<i16> {
        let rank = if self.disagreement { 0 } else { 2 - i16::from(self.answers.iter().any(Answer::is_bad)) };
        (!self.answers.is_empty()).then_some(rank)
    }

    pub fn label(&self) -> String {
        match &self.id {
            Some(id) => format!("Task {} ({id})", self.number),
            None => format!("Task {}", self.number),
        }
    }
}

impl Answer {
    fn is_bad(&self) -> bool {
        self.error.is_some() || self.passed == Some(false)
    }

    pub fn label(&self) -> String {
        match self.repeat {
            1 => self.variant.clone(),
            repeat => format!("{}, repeat {repeat}", self.variant),
        }
    }

    fn standing(&self) -> &'static str {
        match (&self.error, self.passed) {
            (Some(_), _) => "run failed",
            (_, Some(true)) => "passed",
            (_, Some(false)) => "did not pass",
            (_, None) => "not scored",
        }
    }

    /// What there is to say about the answer: its error, its faults and the judge's word.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let error = self.error.iter().map(|error| format!("{}: {}", error.code, error.message));
        let verdict =
            self.judge.iter().map(|verdict| format!("Judge, {} of 10: {}", verdict.score, verdict.reason));
        let judge_failure = self.judge_failure.iter().map(|cause| format!("The judge failed: {cause}"));
        error.chain(self.faults.iter().cloned()).chain(verdict).chain(judge_failure)
    }

    fn expense(&self) -> String {
        let tokens =
            format!("{} tokens, {}", self.input_tokens + self.output_tokens, duration(self.duration_ms));
        self.cost.map_or_else(|| tokens.clone(), |cost| format!("{}, {tokens}", dollars(cost)))
    }
}

pub fn percent(rate: f64) -> String {
    format!("{}%", (rate * 1000.0).round() / 10.0)
}

/// To the cent, or to three significant digits when that is finer.
pub fn dollars(cost: Cost) -> String {
    let amount = cost.dollars();
    let decimals = if amount > 0.0 { (2.0 - amount.log10().floor()).max(2.0) } else { 0.0 } as usize;
    let text = format!("${amount:.decimals$}");
    let (with_cents, beyond) = text.split_at(text.len() - decimals.saturating_sub(2));
    format!("{with_cents}{}", beyond.trim_end_matches('0'))
}

/// Dollars, or tokens when a model has no price.
pub fn spent(spend: Spend) -> String {
    spend.cost.map_or_else(|| format!("{} tokens", spend.usage.total()), dollars)
}

pub fn duration(ms: f64) -> String {
    if ms < 1000.0 { format!("{ms:.0} ms") } else { format!("{:.1} s", ms / 1000.0) }
}

/// Without the characters that terminals obey and XML forbids.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| (c.is_control() && !"\n\t".contains(c)) || "\u{FFFE}\u{FFFF}".contains(c), "")
}

pub fn one_line(text: &str, bytes: usize) -> String {
    json::shorten(text, bytes).split_whitespace().collect::<Vec<_>>().join(" ")
}
