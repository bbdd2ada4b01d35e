mod formats;
mod reference;
mod scheduling;
mod simulation;

use std::collections::VecDeque;
use std::sync::Arc;

use super::*;
use crate::domain::{Cost, Outcome, Rates, Run, RunSpec, RunSummary, Status, Task};

/// Tasks named by their number, to which the answer is `right`; variants whose loop is their name.
fn plan(variants: &[&str], tasks: usize) -> Plan {
    let variant = |name: &&str| Variant {
        name: name.to_string(),
        spec: RunSpec { loop_name: name.to_string(), rehearsal: true, ..RunSpec::default() },
        rates: Some(Rates { input: 1e-6, output: 1e-6 }),
        ..Variant::default()
    };
    let task = |number: usize| Task { expected: Some("right".into()), ..number.to_string().into() };
    Plan {
        tasks: (0..tasks).map(task).collect(),
        variants: variants.iter().map(variant).collect(),
        repeats: 1,
        margin: 0.05,
        concurrency: 32,
        ..Plan::default()
    }
}

fn answer(text: &str, dollars: f64) -> Outcome {
    let mut outcome = Outcome { output: Some(text.to_owned()), approved: true, ..Outcome::default() };
    outcome.spend.priced_cost = Cost::from(dollars);
    outcome.spend.cost = Some(Cost::from(dollars));
    outcome.spend.usage.output_tokens = 10;
    outcome.spend.model_calls = 1;
    outcome
}

fn graded(is_right: bool) -> Outcome {
    answer(if is_right { "right" } else { "wrong" }, 0.001)
}

fn run(spec: &RunSpec, outcome: Outcome) -> Run {
    let status = if outcome.error.is_some() { Status::Failed } else { Status::Succeeded };
    Run { summary: RunSummary::new(uuid::Uuid::nil(), spec, status, outcome), steps: Vec::new() }
}

/// Keeps the window full and ends the oldest run first.
fn play(plan: Plan, respond: impl FnMut(&RunSpec) -> Outcome) -> Report {
    resume(Schedule::new(Arc::new(plan)), respond)
}

fn resume(mut schedule: Schedule, mut respond: impl FnMut(&RunSpec) -> Outcome) -> Report {
    let mut in_flight = VecDeque::new();
    loop {
        in_flight.extend(std::iter::from_fn(|| schedule.admit()));
        let Some((slot, spec)) = in_flight.pop_front() else { return schedule.finish().1 };
        schedule.record(slot, run(&spec, respond(&spec)), Vec::new());
    }
}

fn task_number(spec: &RunSpec) -> usize {
    spec.task.parse().unwrap()
}
