//! Conditions that a comparison must meet, for use in CI.

use std::collections::{HashMap, VecDeque};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::render::percent;
use super::statistics::{ALPHA, BoundedMean, mean};
use super::verdict::{points, tasks};
use super::{Gate, GateCondition, GateResult, Plan, Report, TaskResult};
use crate::domain::Invalid;

/// For each gated variant, its earlier quality on each of this comparison's tasks.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Baseline(IndexMap<String, Vec<Option<f64>>>);

impl Gate {
    fn covers(&self, variant: &str) -> bool {
        self.variant.as_ref().is_none_or(|only| only == variant)
    }
}

impl Baseline {
    /// Matches tasks by their text and variants by their name. An only variant matches any name.
    pub fn new(plan: &Plan, gate: &Gate, earlier: &Report) -> Result<Self, Invalid> {
        let refuse = |detail: String| Invalid::field("gate.baseline", detail);
        if earlier.metric != plan.metric() {
            return Err(refuse("The baseline was scored in another way; use the same `judge`.".to_owned()));
        }
        let mut by_text: HashMap<&str, VecDeque<&TaskResult>> = HashMap::new();
        earlier.tasks.iter().for_each(|result| by_text.entry(&result.task).or_default().push_back(result));
        let matches: Vec<_> =
            plan.tasks.iter().map(|task| by_text.get_mut(&*task.task)?.pop_front()).collect();

        let mut baseline = Self::default();
        for name in plan.variants.iter().map(|variant| &variant.name).filter(|name| gate.covers(name)) {
            let names = earlier.variants.keys();
            let Some(then) = names.clone().find(|then| *then == name || earlier.variants.len() == 1) else {
                let known = names.map(String::as_str);
                let what = "variant in the baseline named";
                return Err(Invalid::unknown_name("invalid_field", "gate.baseline", what, name, known));
            };
            let qualities: Vec<_> = matches.iter().map(|result| (*result)?.quality_of(then)).collect();
            if qualities.iter().all(Option::is_none) {
                return Err(refuse(format!(
                    "The baseline has no scored answer of {then} to any of these tasks."
                )));
            }
            baseline.0.insert(name.clone(), qualities);
        }
        Ok(baseline)
    }
}

impl TaskResult {
    fn quality_of(&self, variant: &str) -> Option<f64> {
        mean(
            self.answers
                .iter()
                .filter(|answer| answer.variant == variant)
                .filter_map(|answer| answer.quality),
        )
    }
}

/// `qualities` is by variant, then by task.
pub fn evaluate(plan: &Plan, report: &Report, qualities: &[Vec<Option<f64>>]) -> Option<GateResult> {
    let gate = plan.gate.as_ref()?;
    let mut conditions = Vec::new();
    if let Some(detail) = incompleteness(gate, report) {
        conditions.push(GateCondition { name: "complete".to_owned(), variant: None, passed: false, detail });
    }
    for ((name, stats), qualities) in report.variants.iter().zip(qualities) {
        if !gate.covers(name) || (stats.dropped_after.is_some() && gate.variant.is_none()) {
            continue;
        }
        let mut add = |condition: &str, (passed, finding): (bool, String)| {
            let detail = format!("{name} {finding}.");
            conditions.push(GateCondition {
                name: condition.into(),
                variant: Some(name.clone()),
                passed,
                detail,
            });
        };
        if let Some(least) = gate.min_pass_rate {
            let rate = stats.pass_rate.map_or("nothing that was scored".to_owned(), percent);
            // Sums of thirds fall a hair short.
            let passed = stats.pass_rate.is_some_and(|rate| rate >= least - 1e-9);
            add("minPassRate", (passed, format!("passed {rate}; the minimum is {}", percent(least))));
        }
        if let Some(most) = gate.max_cost {
            let cost = stats.spend.cost.map_or("an unknown amount".to_owned(), |cost| cost.to_string());
            let passed = stats.spend.cost.is_some_and(|cost| cost <= most);
            add("maxCost", (passed, format!("cost {cost}; the maximum is {most}")));
        }
        if let Some(Baseline(baseline)) = &plan.baseline {
            let change = baseline.get(name).and_then(|earlier| BoundedMean::paired(qualities, earlier));
            add("baseline", against_baseline(change, gate, baseline.len()));
        }
    }
    Some(GateResult { passed: conditions.iter().all(|condition| condition.passed), conditions })
}

/// The rates of a few answers must not vouch for the rest.
fn incompleteness(gate: &Gate, report: &Report) -> Option<String> {
    if report.stopped.is_some() {
        return Some("The comparison stopped before all its runs were done.".to_owned());
    }
    let answers = report.tasks.iter().flat_map(|task| &task.answers);
    let gated = answers.filter(|answer| gate.covers(&answer.variant));
    let unscored = gated.filter(|answer| answer.judge_failure.is_some() && answer.passed.is_none()).count();
    (unscored > 0).then(|| format!("Answers that the judge left unscored: {unscored}."))
}

fn against_baseline(change: Option<BoundedMean>, gate: &Gate, variants: usize) -> (bool, String) {
    let Some(change) = change else {
        return (false, "has no scored task in common with the baseline".to_owned());
    };
    let side = if change.mean < 0.0 { "below" } else { "above" };
    let moved = format!("is {} {side} the baseline on {}", points(change.mean), tasks(change.count));
    let max_drop = gate.max_drop.unwrap_or(0.1);
    // Only a drop fails, so the whole chance of error goes to the upper end.
    if change.interval(2.0 * ALPHA / variants as f64)[1] < 0.0 {
        (false, format!("{moved}, which is more than chance explains"))
    } else if -change.mean > max_drop + 1e-9 {
        (false, format!("{moved}; `maxDrop` allows {}", points(max_drop)))
    } else if change.mean < 0.0 {
        (true, format!("{moved}, which could be chance"))
    } else {
        (true, moved)
    }
}
