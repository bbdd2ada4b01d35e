//! What a comparison or a batch found. Rates, quality and their differences run from 0 to 1.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::domain::{Cost, Run, RunError, Spend};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// Set when there is one task, done once. `results` and `scores` are filled only then.
    pub task: Option<String>,
    /// The run of each variant that succeeded.
    pub results: IndexMap<String, Run>,
    /// Why a variant's runs failed.
    pub failures: IndexMap<String, String>,
    pub judge_failure: Option<String>,
    pub scores: IndexMap<String, Score>,
    pub summary: Summary,
    /// What `quality` measures. Null when nothing scored the answers.
    pub metric: Option<Metric>,
    pub variants: IndexMap<String, VariantStats>,
    /// The leading variant against each of the others.
    pub differences: Vec<Difference>,
    /// The variants that no other matches in both cost and quality, cheapest first.
    pub pareto: Vec<String>,
    /// Null for one task done once, and for a batch.
    pub verdict: Option<Verdict>,
    pub gate: Option<GateResult>,
    pub judge: Option<JudgeStats>,
    /// Why the report is partial.
    pub stopped: Option<Stopped>,
    /// What a reader should know before trusting the figures.
    pub notes: Vec<String>,
    /// Everything that the job spent, the judge included.
    pub spend: Spend,
    /// Every task with its answers in full, in the order given. Webhooks leave it out.
    pub tasks: Vec<TaskResult>,
}

impl Report {
    /// No run and no judge failed, the job was not cut short, and any gate was passed.
    pub fn is_clean(&self) -> bool {
        self.failures.is_empty()
            && self.judge_failure.is_none()
            && self.stopped.is_none()
            && self.gate.as_ref().is_none_or(|gate| gate.passed)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Score {
    /// From 1 to 10.
    pub score: u8,
    pub reason: String,
}

/// Who led in this data. Whether the lead in quality is more than chance is for the verdict to say.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Summary {
    /// By dollars an answer when every variant has a price, else by tokens.
    pub cheapest: Option<String>,
    /// By median time, without time spent queued or throttled.
    pub fastest: Option<String>,
    pub best: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    PassRate,
    /// The judge's score, with 1 as 0 and 10 as 1. A failed run or check counts as 0.
    Score,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stopped {
    BudgetReached,
    /// The project spent its monthly cap.
    SpendCapReached,
    /// Somebody deleted some of the runs while they were under way.
    RunsDeleted,
    Cancelled,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct VariantStats {
    #[serde(rename = "loop")]
    pub loop_name: String,
    pub model: String,
    pub runs: usize,
    pub failed: usize,
    pub passed: usize,
    /// The tasks that have a result; the intervals count these, not the runs.
    pub scored_tasks: usize,
    pub pass_rate: Option<f64>,
    /// 95%, as `[low, high]`.
    pub pass_rate_interval: Option<[f64; 2]>,
    /// Of the answers that the judge scored, from 1 to 10.
    pub mean_score: Option<f64>,
    pub quality: Option<f64>,
    pub quality_interval: Option<[f64; 2]>,
    /// All the variant's runs, without the judge.
    #[serde(flatten)]
    pub spend: Spend,
    /// `cost` over the runs that gave an answer.
    pub cost_per_answer: Option<Cost>,
    pub tokens_per_answer: Option<f64>,
    pub cost_per_pass: Option<Cost>,
    /// Of the runs that gave an answer, without time spent queued or throttled.
    pub latency_ms: Option<Percentiles>,
    /// How often each check and each of `self-refine`'s rules was broken, worst first.
    pub rules: Vec<RuleStats>,
    /// The number of tasks after which `earlyStop` dropped the variant.
    pub dropped_after: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Percentiles {
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RuleStats {
    pub rule: String,
    /// The answers that were held to the rule.
    pub checked: usize,
    pub failed: usize,
    pub failure_rate: f64,
}

/// How much better `variant` is than `versus`, on the tasks that both did.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Difference {
    pub variant: String,
    pub versus: String,
    pub tasks: usize,
    pub difference: f64,
    /// Widened so that the intervals of all pairs of variants hold together 95% of the time.
    pub interval: [f64; 2],
    pub significant: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    pub outcome: VerdictOutcome,
    /// Named only when the data shows that it answers better than every other variant.
    pub winner: Option<String>,
    /// The winner, or the cheapest variant of a tie.
    pub recommended: Option<String>,
    pub reason: String,
    /// About how many tasks in all would settle an inconclusive comparison.
    pub tasks_needed: Option<usize>,
    /// The largest difference that counts as a tie.
    pub margin: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum VerdictOutcome {
    Winner,
    Tie,
    Inconclusive,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GateResult {
    pub passed: bool,
    pub conditions: Vec<GateCondition>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GateCondition {
    /// `minPassRate`, `maxCost`, `baseline`, or `complete` for a job that was cut short.
    pub name: String,
    pub variant: Option<String>,
    pub passed: bool,
    pub detail: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct JudgeStats {
    pub model: String,
    pub scored: usize,
    pub failed: usize,
    #[serde(flatten)]
    pub spend: Spend,
    /// Spearman's correlation of score and answer length. Near 1, the judge may be rewarding length.
    pub length_correlation: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskResult {
    /// The task's place in the request, from 1.
    pub number: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub task: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<Value>,
    /// Some variants passed it more often than others.
    pub disagreement: bool,
    /// Empty for a task that was never run.
    pub answers: Vec<Answer>,
}

/// One run of one variant on one task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    pub variant: String,
    /// From 1.
    pub repeat: usize,
    pub run_id: Uuid,
    /// Null when the run failed.
    pub output: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<RunError>,
    /// Null when nothing could score the answer.
    pub passed: Option<bool>,
    /// Why it did not pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge: Option<Score>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge_failure: Option<String>,
    /// What the answer counts for in the report's `metric`.
    pub quality: Option<f64>,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost: Option<Cost>,
    /// Without time spent queued or throttled.
    pub duration_ms: f64,
}
