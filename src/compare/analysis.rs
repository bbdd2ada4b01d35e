//! From scored answers to the report.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::scoring::Sample;
use super::statistics::{self, ALPHA, BoundedMean, mean};
use super::verdict::{Contest, Entrant};
use super::{
    Answer, JobKind, JudgeStats, Matching, Metric, Plan, Report, RuleStats, Stopped, Summary, TaskResult,
    VariantStats, Verdict, expected, gate,
};
use crate::domain::{Cost, Run, Spend, json};

/// Everything that a job has gathered.
#[derive(Default)]
pub struct Findings {
    /// By trial; `None` for one that was not run.
    pub samples: Vec<Option<Sample>>,
    /// For one task done once, the runs themselves, by variant.
    pub runs: IndexMap<String, Run>,
    /// By variant.
    pub dropped_after: Vec<Option<usize>>,
    pub spend: Spend,
    pub judge_spend: Spend,
    pub stopped: Option<Stopped>,
}

pub fn report(plan: &Plan, mut findings: Findings) -> Report {
    let metric = plan.metric();
    let columns: Vec<Column> = (0..plan.variants.len()).map(|at| Column::new(plan, &findings, at)).collect();
    let names = || plan.variants.iter().map(|variant| variant.name.clone());
    let mut report = Report {
        metric,
        variants: names().zip(columns.iter().map(|column| column.stats(plan, &findings, metric))).collect(),
        failures: names()
            .zip(&columns)
            .filter_map(|(name, column)| Some((name, column.failure()?)))
            .collect(),
        stopped: findings.stopped,
        spend: findings.spend,
        ..Report::default()
    };
    let disagreements: Vec<bool> = (0..plan.tasks.len()).map(|task| disagree(&columns, task)).collect();
    let qualities: Vec<_> = columns.into_iter().map(|column| column.qualities).collect();

    let expenses = expenses(&report);
    report.summary = summary(&report, &expenses);
    if plan.is_anecdote() {
        report.task = Some(plan.tasks[0].task.clone());
        report.results = names().filter_map(|name| findings.runs.swap_remove_entry(&name)).collect();
        let scores =
            answers(&findings).filter_map(|answer| Some((answer.variant.clone(), answer.judge.clone()?)));
        report.scores = scores.collect();
    } else if plan.kind == JobKind::Comparison {
        report.pareto = pareto(&report, &expenses);
        conclude(plan, &mut report, &qualities, &expenses);
    }
    describe_judge(plan, &findings, &mut report);
    report.tasks = task_results(plan, findings.samples, disagreements);
    report.gate = gate::evaluate(plan, &report, &qualities);
    report.notes = notes(plan, &report);
    report
}

fn answers(findings: &Findings) -> impl Iterator<Item = &Answer> {
    findings.samples.iter().flatten().map(|sample| &sample.answer)
}

/// One variant's results.
struct Column<'a> {
    variant: usize,
    samples: Vec<&'a Sample>,
    /// By task, each the mean over its repeats.
    passes: Vec<Option<f64>>,
    qualities: Vec<Option<f64>>,
}

impl<'a> Column<'a> {
    fn new(plan: &Plan, findings: &'a Findings, variant: usize) -> Self {
        let mut column = Self { variant, samples: Vec::new(), passes: Vec::new(), qualities: Vec::new() };
        for task in findings.samples.chunks(plan.trials_per_task()) {
            let repeats = || task.iter().skip(variant).step_by(plan.variants.len()).flatten();
            column.samples.extend(repeats());
            column.passes.push(mean(repeats().filter_map(|sample| sample.answer.passed.map(f64::from))));
            column.qualities.push(mean(repeats().filter_map(|sample| sample.answer.quality)));
        }
        column
    }

    fn answers(&self) -> impl Iterator<Item = &Answer> {
        self.samples.iter().map(|sample| &sample.answer)
    }

    fn failure(&self) -> Option<String> {
        let errors = self.answers().filter_map(|answer| Some(answer.error.as_ref()?.message.as_str()));
        summarise_failures(errors.collect(), self.samples.len(), "runs failed")
    }

    fn stats(&self, plan: &Plan, findings: &Findings, metric: Option<Metric>) -> VariantStats {
        let spec = &plan.variants[self.variant].spec;
        let mut spend = Spend::default();
        self.samples.iter().for_each(|sample| spend += sample.spend);
        let answered = self.answers().filter(|answer| answer.error.is_none());
        let latencies: Vec<f64> = answered.map(|answer| answer.duration_ms).collect();
        let passed = self.answers().filter(|answer| answer.passed == Some(true)).count();
        let cost_over = |count: usize| spend.cost?.0.checked_div(count as i64).map(Cost);
        let passes: Vec<f64> = self.passes.iter().flatten().copied().collect();
        let qualities: Vec<f64> = self.qualities.iter().flatten().copied().collect();
        let pass_rate_interval = statistics::rate_interval(&passes);
        VariantStats {
            loop_name: spec.loop_name.clone(),
            model: spec.model().to_owned(),
            runs: self.samples.len(),
            failed: self.samples.len() - latencies.len(),
            passed,
            scored_tasks: passes.len(),
            pass_rate: mean(passes),
            pass_rate_interval,
            mean_score: mean(self.answers().filter_map(|answer| Some(answer.judge.as_ref()?.score.into()))),
            quality_interval: match metric {
                Some(Metric::Score) => {
                    BoundedMean::of(&qualities, [0.0, 1.0]).map(|mean| mean.interval(ALPHA))
                }
                _ => pass_rate_interval,
            },
            quality: mean(qualities),
            spend,
            cost_per_answer: cost_over(latencies.len()),
            tokens_per_answer: (!latencies.is_empty())
                .then(|| spend.usage.total() as f64 / latencies.len() as f64),
            cost_per_pass: cost_over(passed),
            latency_ms: statistics::percentiles(latencies),
            rules: self.rules(),
            dropped_after: findings.dropped_after[self.variant],
        }
    }

    fn rules(&self) -> Vec<RuleStats> {
        let mut counts: IndexMap<&str, (usize, usize)> = IndexMap::new();
        for (rule, kept) in self.samples.iter().flat_map(|sample| &sample.rules) {
            let (checked, failed) = counts.entry(rule).or_default();
            *checked += 1;
            *failed += usize::from(!kept);
        }
        let stats = |(rule, (checked, failed)): (&str, _)| RuleStats {
            rule: rule.to_owned(),
            checked,
            failed,
            failure_rate: failed as f64 / checked as f64,
        };
        let mut rules: Vec<RuleStats> = counts.into_iter().map(stats).collect();
        rules.sort_by(|a, b| b.failure_rate.total_cmp(&a.failure_rate));
        rules
    }
}

fn summarise_failures(causes: Vec<&str>, attempts: usize, what: &str) -> Option<String> {
    let first = causes.first()?;
    if attempts == 1 {
        return Some((*first).to_owned());
    }
    Some(format!("{} of {attempts} {what}. The first: {first}", causes.len()))
}

fn disagree(columns: &[Column], task: usize) -> bool {
    let mut rates = columns.iter().filter_map(|column| column.passes[task]);
    rates.next().is_some_and(|first| rates.any(|rate| rate != first))
}

impl Report {
    /// Whether variants are ranked by dollars, as opposed to tokens.
    pub fn is_priced(&self) -> bool {
        let mut answering = self.variants.values().filter(|stats| stats.tokens_per_answer.is_some());
        answering.all(|stats| stats.cost_per_answer.is_some())
    }

    /// Dollars or tokens an answer; `None` for a variant that gave no answer.
    pub fn expense(&self, stats: &VariantStats) -> Option<f64> {
        if self.is_priced() { stats.cost_per_answer.map(Cost::dollars) } else { stats.tokens_per_answer }
    }
}

fn expenses(report: &Report) -> Vec<f64> {
    report.variants.values().map(|stats| report.expense(stats).unwrap_or(f64::INFINITY)).collect()
}

fn summary(report: &Report, expenses: &[f64]) -> Summary {
    // The first of those that answered with the least key.
    let least = |key: &dyn Fn(&VariantStats, f64) -> Option<[f64; 3]>| {
        let answering = report.variants.iter().zip(expenses).filter(|(_, expense)| expense.is_finite());
        let keyed = answering.filter_map(|((name, stats), expense)| Some((key(stats, *expense)?, name)));
        keyed.reduce(|least, next| if next.0 < least.0 { next } else { least }).map(|(_, name)| name.clone())
    };
    Summary {
        cheapest: least(&|stats, expense| Some([expense, stats.tokens_per_answer?, 0.0])),
        fastest: least(&|stats, _| Some([stats.latency_ms?.p50, 0.0, 0.0])),
        best: least(&|stats, expense| {
            let has_merit = stats.quality? > 0.0 || stats.mean_score.is_some();
            (has_merit && stats.dropped_after.is_none()).then_some([
                -stats.quality?,
                -stats.mean_score.unwrap_or_default(),
                expense,
            ])
        }),
    }
}

fn pareto(report: &Report, expenses: &[f64]) -> Vec<String> {
    let points = report.variants.iter().zip(expenses).filter(|(_, expense)| expense.is_finite());
    let mut points: Vec<_> =
        points.filter_map(|((name, stats), expense)| Some((name, *expense, stats.quality?))).collect();
    points.sort_by(|a, b| a.1.total_cmp(&b.1));
    let is_outdone = |expense: f64, quality: f64| {
        points.iter().any(|&(_, e, q)| e <= expense && q >= quality && (e < expense || q > quality))
    };
    points.iter().filter(|point| !is_outdone(point.1, point.2)).map(|point| point.0.clone()).collect()
}

fn conclude(plan: &Plan, report: &mut Report, qualities: &[Vec<Option<f64>>], expenses: &[f64]) {
    let entrants = report.variants.iter().enumerate().map(|(at, (name, stats))| Entrant {
        name,
        qualities: &qualities[at],
        expense: expenses[at],
        dropped: stats.dropped_after.is_some(),
    });
    let entrants: Vec<Entrant> = entrants.collect();
    let Some(contest) = Contest::new(&entrants, plan.early_stop) else {
        let reason = match report.metric {
            Some(_) => "No answer could be scored.",
            None => "Nothing scored the answers; add `expected`, `checks` or `judge`.",
        };
        report.verdict = Some(Verdict::inconclusive(reason.to_owned(), plan.margin));
        return;
    };
    report.differences = contest.differences();
    let mut verdict = contest.verdict(plan.margin);
    // An outage or a wrong key must not read as bad answers.
    let failing = report.variants.iter().filter(|(_, stats)| stats.failed > 0);
    let failing: Vec<_> =
        failing.map(|(name, stats)| format!("{} of {} for {name}", stats.failed, stats.runs)).collect();
    if verdict.recommended.is_some() && !failing.is_empty() {
        verdict.reason += &format!(" Failed runs count as not passing: {}.", failing.join(", "));
    }
    report.verdict = Some(verdict);
}

fn describe_judge(plan: &Plan, findings: &Findings, report: &mut Report) {
    let Some(judge) = &plan.judge else { return };
    let scored = answers(findings).filter_map(|answer| {
        Some((f64::from(answer.judge.as_ref()?.score), answer.output.as_ref()?.chars().count() as f64))
    });
    let (scores, lengths): (Vec<f64>, Vec<f64>) = scored.unzip();
    let causes: Vec<&str> = answers(findings).filter_map(|answer| answer.judge_failure.as_deref()).collect();
    let (scored, failed) = (scores.len(), causes.len());
    report.judge_failure = summarise_failures(causes, scored + failed, "answers could not be judged");
    report.judge = Some(JudgeStats {
        model: judge.model.clone(),
        scored,
        failed,
        spend: findings.judge_spend,
        length_correlation: statistics::rank_correlation(scores, lengths),
    });
}

fn task_results(plan: &Plan, samples: Vec<Option<Sample>>, disagreements: Vec<bool>) -> Vec<TaskResult> {
    let mut samples = samples.into_iter();
    let results =
        plan.tasks.iter().zip(disagreements).enumerate().map(|(at, (task, disagreement))| TaskResult {
            number: at + 1,
            id: task.id.clone(),
            task: task.task.clone(),
            expected: task.expected.clone(),
            disagreement,
            answers: samples
                .by_ref()
                .take(plan.trials_per_task())
                .flatten()
                .map(|sample| sample.answer)
                .collect(),
        });
    results.collect()
}

fn notes(plan: &Plan, report: &Report) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(stopped) = report.stopped {
        let cause = match stopped {
            Stopped::BudgetReached => "The budget was reached",
            Stopped::SpendCapReached => "The project's monthly cap was reached",
            Stopped::RunsDeleted => "Runs were deleted, and the job ended",
            Stopped::Cancelled => "The job was cancelled",
        };
        let done: usize = report.variants.values().map(|stats| stats.runs).sum();
        notes
            .push(format!("{cause} after {done} of {} runs, so this report is partial.", plan.trial_count()));
    }
    if plan.variants.iter().any(|variant| variant.spec.fake.is_some()) {
        notes.push("The answers came from `fake`, not from a model.".to_owned());
    }
    let unscored = plan.tasks.iter().filter(|task| !plan.scores(task)).count();
    if report.metric.is_some() && unscored > 0 {
        notes.push(format!(
            "Tasks with no `expected` and no checks are left out of the pass rates: {unscored}."
        ));
    }
    let copies = if report.verdict.is_some() && report.metric.is_some() { copies(plan) } else { 0 };
    if copies > 0 {
        notes.push(format!(
            "Tasks that are copies of another: {copies}. Each counts as a new task, so the intervals and the \
             verdict claim too much. Use `repeats` in their place."
        ));
    }
    let near_misses = if plan.matching == Matching::Equals { near_misses(report) } else { 0 };
    if near_misses > 0 {
        notes.push(format!(
            "Answers that did not pass, but mention the expected text: {near_misses}. Ask for the bare \
             answer, or set `match` to `contains`."
        ));
    }
    if let Some(judge) = &report.judge
        && judge.scored >= 20
        && judge.length_correlation.is_some_and(|correlation| correlation >= 0.5)
    {
        notes.push(
            "The judge's scores rise with answer length. Read some answers before you trust them.".into(),
        );
    }
    if report.variants.values().any(|stats| stats.dropped_after.is_some()) {
        notes
            .push("`earlyStop` drops a variant at a low point, so its gap may be smaller than shown.".into());
    }
    notes
}

fn copies(plan: &Plan) -> usize {
    let distinct: HashSet<_> = plan
        .tasks
        .iter()
        .map(|task| (&task.task, json::to_string(&(&task.messages, &task.recorded_tools))))
        .collect();
    plan.tasks.len() - distinct.len()
}

fn near_misses(report: &Report) -> usize {
    let in_task = |result: &TaskResult| {
        let wanted = result.expected.as_ref()?;
        let text = wanted.as_str().filter(|text| text.contains(char::is_alphabetic))?;
        let failed = result.answers.iter().filter(|answer| answer.passed == Some(false));
        let mentioning = failed.filter_map(|answer| answer.output.as_deref()).filter(|output| {
            expected::mentions(output, text) && expected::fault(wanted, output, Matching::Equals).is_some()
        });
        Some(mentioning.count())
    };
    report.tasks.iter().filter_map(in_task).sum()
}
