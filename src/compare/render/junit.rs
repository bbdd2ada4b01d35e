//! A test suite for each variant with a case for each answer, and one suite for the gate.

use maud::{Markup, PreEscaped, html};

use super::one_line;
use crate::compare::{Answer, GateResult, Report, TaskResult};

pub fn render(title: &str, report: &Report) -> String {
    let xml = html! {
        (PreEscaped(r#"<?xml version="1.0" encoding="UTF-8"?>"#))
        testsuites name=(title) {
            @if let Some(gate) = &report.gate { (gate_suite(gate)) }
            @for variant in report.variants.keys() { (variant_suite(variant, report)) }
        }
    };
    xml.into_string()
}

fn gate_suite(gate: &GateResult) -> Markup {
    let failures = gate.conditions.iter().filter(|condition| !condition.passed).count();
    html! {
        testsuite name="gate" tests=(gate.conditions.len()) failures=(failures) errors="0" skipped="0" {
            @for condition in &gate.conditions {
                testcase classname=(condition.variant.as_deref().unwrap_or("gate")) name=(condition.name) {
                    @if !condition.passed { failure message=(condition.detail) {} }
                    system-out { (condition.detail) }
                }
            }
        }
    }
}

fn variant_suite(variant: &str, report: &Report) -> Markup {
    let answers = report.tasks.iter().flat_map(|task| task.answers.iter().map(move |answer| (task, answer)));
    let cases: Vec<_> = answers.filter(|(_, answer)| answer.variant == variant).collect();
    let count = |wanted| cases.iter().filter(|(_, answer)| Case::of(answer) == wanted).count();
    html! {
        testsuite name=(variant) tests=(cases.len()) failures=(count(Case::Failure))
            errors=(count(Case::Error)) skipped=(count(Case::Skipped)) {
            @for (task, answer) in &cases { (case(task, answer)) }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Case {
    Passed,
    Failure,
    Error,
    Skipped,
}

impl Case {
    fn of(answer: &Answer) -> Self {
        match answer.passed {
            _ if answer.error.is_some() => Self::Error,
            Some(true) => Self::Passed,
            Some(false) => Self::Failure,
            None if answer.judge_failure.is_some() => Self::Error,
            None => Self::Skipped,
        }
    }
}

fn case(task: &TaskResult, answer: &Answer) -> Markup {
    let repeat = if answer.repeat > 1 { format!(", repeat {}", answer.repeat) } else { String::new() };
    let name = format!("{}{repeat}: {}", task.label(), one_line(&task.task, 80));
    let message = answer.remarks().collect::<Vec<_>>().join("; ");
    html! {
        testcase classname=(answer.variant) name=(name) time=(format!("{:.3}", answer.duration_ms / 1000.0)) {
            @match Case::of(answer) {
                Case::Passed => {}
                Case::Failure => { failure message=(message) {} }
                Case::Error => { error message=(message) {} }
                Case::Skipped => { skipped message="Nothing scored this answer." {} }
            }
            @if let Some(output) = &answer.output { system-out { (output) } }
        }
    }
}
