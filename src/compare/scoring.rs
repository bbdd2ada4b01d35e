//! Turns a finished run, and the judge's word on it, into a scored answer.

use super::{Answer, JobKind, Metric, Plan, Score, Trial, expected};
use crate::domain::{Check, ErrorCode, RunError, RunSummary, Spend, Status, json, output_text};

/// What is kept of one trial.
#[derive(Debug, Clone)]
pub struct Sample {
    pub answer: Answer,
    pub spend: Spend,
    /// Each rule that the answer was held to, and whether it kept it.
    pub rules: Vec<(String, bool)>,
}

impl Sample {
    /// Applies the exact tests. [`Sample::settle`] completes it.
    pub fn of(plan: &Plan, trial: Trial, run: &RunSummary) -> Self {
        let outcome = &run.outcome;
        let output = outcome.output.clone().filter(|_| run.status == Status::Succeeded);
        let cancelled = || RunError::new(ErrorCode::Internal, "The run was cancelled.");
        let mut answer = Answer {
            variant: plan.variants[trial.variant].name.clone(),
            repeat: trial.repeat + 1,
            run_id: run.id,
            error: output.is_none().then(|| outcome.error.clone().unwrap_or_else(cancelled)),
            input_tokens: outcome.spend.usage.input_tokens,
            output_tokens: outcome.spend.usage.output_tokens,
            cost: outcome.spend.cost,
            duration_ms: (outcome.duration_ms - outcome.throttled_ms).max(0.0),
            ..Answer::default()
        };
        let Some(text) = &output else { return Self { answer, spend: outcome.spend, rules: Vec::new() } };

        let task = &plan.tasks[trial.task];
        let wanted = task.expected.as_ref().filter(|_| plan.has_exact_answer(task));
        answer.faults.extend(wanted.and_then(|wanted| expected::fault(wanted, text, plan.matching)));
        let failed_checks = outcome.checks.iter().filter(|check| !check.passed);
        answer.faults.extend(failed_checks.map(|check| format!("{}: {}", check.kind, check.detail)));
        // Loops review by different standards, so a loop's own opinion counts only in a batch.
        if plan.kind == JobKind::Batch && !outcome.approved && answer.faults.is_empty() {
            answer.faults.push("the reviewer did not approve it".to_owned());
        }
        answer.output = output;
        let rules = check_rules(plan, trial, run).chain(review_rules(plan, trial, run)).collect();
        Self { answer, spend: outcome.spend, rules }
    }

    pub fn take_verdict(&mut self, judge_run: &RunSummary) {
        let outcome = &judge_run.outcome;
        let verdict = outcome.output.as_deref().filter(|_| judge_run.status == Status::Succeeded);
        self.answer.judge = verdict.and_then(|verdict| serde_json::from_str::<Score>(verdict).ok());
        if self.answer.judge.is_none() {
            let cause = outcome.error.as_ref().map_or("The judge gave no verdict.", |error| &error.message);
            self.answer.judge_failure = Some(cause.to_owned());
        }
    }

    /// Decides whether the answer passed. One that the judge failed to score stays undecided.
    pub fn settle(&mut self, plan: &Plan, trial: Trial, metric: Option<Metric>) {
        let (answer, task) = (&mut self.answer, &plan.tasks[trial.task]);
        if !plan.scores(task) {
            return;
        }
        if answer.error.is_some() || !answer.faults.is_empty() {
            (answer.passed, answer.quality) = (Some(false), Some(0.0));
            return;
        }
        let score = answer.judge.as_ref().map(|verdict| verdict.score);
        answer.passed = match plan.judge.as_ref().filter(|_| !plan.has_exact_answer(task)) {
            Some(judge) => score.map(|score| score >= judge.asked.pass_score()),
            None => Some(true),
        };
        if let (Some(false), Some(score)) = (answer.passed, score) {
            answer.faults.push(format!("the judge gave it {score} of 10"));
        }
        answer.quality = match metric {
            Some(Metric::Score) => score.map(|score| (f64::from(score) - 1.0) / 9.0),
            _ => answer.passed.map(f64::from),
        };
    }
}

fn check_rules(plan: &Plan, trial: Trial, run: &RunSummary) -> impl Iterator<Item = (String, bool)> {
    let shared = &plan.variants[trial.variant].spec.checks;
    run.outcome.checks.iter().enumerate().map(|(index, result)| {
        let name = match shared.get(index) {
            Some(Check { message: Some(message), .. }) => json::shorten(message, 200).into_owned(),
            // A `url` check's value may hold a secret.
            Some(check) if check.value.is_null() || check.kind == "url" => check.kind.clone(),
            Some(check) => format!("{} {}", check.kind, json::shorten(&output_text(&check.value), 80)),
            None => format!("{} (the task's own)", result.kind),
        };
        (name, result.passed)
    })
}

/// `self-refine`'s rules, when its reviewer saw the draft that became the answer.
fn review_rules(plan: &Plan, trial: Trial, run: &RunSummary) -> Vec<(String, bool)> {
    let mut drafts = run.outcome.history.iter().filter(|draft| draft.score.is_some());
    let Some(draft) = drafts.rfind(|draft| Some(&draft.output) == run.outcome.output.as_ref()) else {
        return Vec::new();
    };
    let rules = plan.variants[trial.variant].rules.iter();
    rules.map(|rule| (rule.clone(), !draft.broken_rules.contains(rule))).collect()
}
