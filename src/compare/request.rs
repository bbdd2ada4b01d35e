//! What a caller asks of a comparison or a batch.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;
use utoipa::ToSchema;
use uuid::Uuid;

use super::shorthand;
use crate::domain::{AgentRef, Check, Cost, EarlierMessage, Fake, Limits, Object, Task};

/// Runs every variant on every task. Give one of `task`, `tasks` and `dataset`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ComparisonRequest {
    pub task: Option<String>,
    /// The right answer to `task`.
    pub expected: Option<Value>,
    /// A plain string stands for `{"task": …}`.
    #[serde(deserialize_with = "shorthand::tasks")]
    pub tasks: Option<Vec<Task>>,
    /// The name of a stored dataset.
    pub dataset: Option<String>,
    /// Use only so many of the tasks, from the first.
    pub max_tasks: Option<usize>,
    /// The conversation before each task that has none of its own.
    pub messages: Vec<EarlierMessage>,
    pub agent: Option<AgentRef>,
    /// Takes the place of the agent's model, and leaves the variants' names alone.
    pub model: Option<String>,
    /// Default: `react`, `plan-execute` and `reflect-retry`.
    pub loops: Vec<String>,
    /// Each loop runs on each of these, as `loop@model`.
    pub models: Vec<String>,
    /// Options by loop name.
    #[schema(value_type = Object)]
    pub options: IndexMap<String, Object>,
    /// Named variants, in place of `loops` and `models`.
    pub variants: Vec<VariantRequest>,
    /// How often each variant does each task. Default 1.
    pub repeats: Option<usize>,
    /// `true` stands for `{}`.
    #[serde(deserialize_with = "shorthand::judge")]
    pub judge: Option<Judge>,
    /// How an answer is held against `expected`.
    #[serde(rename = "match")]
    pub matching: Matching,
    pub checks: Vec<Check>,
    /// Bounds on each run.
    pub limits: Limits,
    pub budget: Budget,
    /// The largest difference in quality that counts as a tie. Default 0.05.
    pub margin: Option<f64>,
    pub gate: Option<Gate>,
    /// Stop running the variants that have clearly lost.
    pub early_stop: bool,
    /// The most runs in flight. Default 32.
    pub concurrency: Option<usize>,
    /// Call tools with side effects for real, once for each run.
    pub allow_side_effects: bool,
    /// Answer with an estimate, and run nothing.
    pub dry_run: bool,
    pub webhook: Option<Url>,
    /// The caller's own; passed on to every run.
    #[schema(value_type = Object)]
    pub metadata: Object,
    pub fake: Option<Fake>,
}

/// One contender. What it leaves out comes from the request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct VariantRequest {
    pub name: String,
    #[serde(rename = "loop")]
    pub loop_name: Option<String>,
    pub model: Option<String>,
    pub agent: Option<AgentRef>,
    /// Takes the place of the agent's instructions.
    pub instructions: Option<String>,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub options: Object,
    pub fake: Option<Fake>,
}

/// A model that scores each answer from 1 to 10, without being told who wrote it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Judge {
    /// Default: the agent's.
    pub model: Option<String>,
    /// What a good answer is.
    pub rubric: Option<String>,
    /// The lowest score that passes. Default 7.
    pub pass_score: Option<u8>,
}

impl Judge {
    pub fn pass_score(&self) -> u8 {
        self.pass_score.unwrap_or(7)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Matching {
    /// The answer, or its conclusion, is the expected text, number or JSON.
    #[default]
    Equals,
    /// The expected text stands anywhere in the answer, as whole words.
    Contains,
    /// The judge is shown `expected` as a reference, and decides.
    Judge,
}

/// Bounds on a whole comparison or batch, its judge included.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Budget {
    /// Dollars. The default, 25, applies to priced calls; naming it needs priced models.
    pub max_cost: Option<Cost>,
    /// Default 200,000,000.
    pub max_tokens: Option<u64>,
}

impl Budget {
    pub fn max_cost(&self) -> Cost {
        self.max_cost.unwrap_or(Cost::from(25.0))
    }

    pub fn max_tokens(&self) -> u64 {
        self.max_tokens.unwrap_or(200_000_000)
    }
}

/// Conditions that every variant must meet.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Gate {
    /// From 0 to 1.
    pub min_pass_rate: Option<f64>,
    /// Dollars that one variant may spend on all its runs.
    pub max_cost: Option<Cost>,
    /// An earlier comparison, against which quality must not have dropped.
    pub baseline: Option<Uuid>,
    /// A drop from the baseline that fails even where it could be chance. Default 0.1.
    pub max_drop: Option<f64>,
    /// Hold only this variant to the conditions.
    pub variant: Option<String>,
}

/// Runs one agent and loop once on every task. Give `tasks` or `dataset`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct BatchRequest {
    /// A plain string stands for `{"task": …}`.
    #[serde(deserialize_with = "shorthand::tasks")]
    pub tasks: Option<Vec<Task>>,
    /// The name of a stored dataset.
    pub dataset: Option<String>,
    /// Use only so many of the tasks, from the first.
    pub max_tasks: Option<usize>,
    pub agent: Option<AgentRef>,
    #[serde(rename = "loop")]
    pub loop_name: Option<String>,
    pub model: Option<String>,
    #[schema(value_type = Object)]
    pub options: Object,
    pub checks: Vec<Check>,
    /// Bounds on each run.
    pub limits: Limits,
    pub budget: Budget,
    /// The most runs in flight. Default 32.
    pub concurrency: Option<usize>,
    /// Let a loop that samples, such as `best-of-n`, call tools with side effects.
    pub allow_side_effects: bool,
    /// Answer with an estimate, and run nothing.
    pub dry_run: bool,
    pub webhook: Option<Url>,
    /// The caller's own; passed on to every run.
    #[schema(value_type = Object)]
    pub metadata: Object,
    pub fake: Option<Fake>,
}

/// Makes a variant the default of a stored agent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Promotion {
    /// Default: the one that the verdict recommends.
    pub variant: Option<String>,
    /// Default: the stored agent that the comparison used.
    pub agent: Option<String>,
}
