//! A comparison or a batch, as the API shows it.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Budget, Report};
use crate::domain::{Cost, Object, Spend, Status, Versioned};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobKind {
    #[default]
    Comparison,
    Batch,
}

impl JobKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Comparison => "comparison",
            Self::Batch => "batch",
        }
    }
}

/// A comparison or a batch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    pub id: Uuid,
    /// `succeeded` once there is a report, whatever it says. Never `waiting`: see `progress`.
    pub status: Status,
    #[serde(flatten)]
    pub about: JobDescription,
    pub progress: Progress,
    /// Null until the job has ended, and in lists.
    pub report: Option<Report>,
    /// Why a `failed` job has no report.
    pub error: Option<String>,
    pub created_at: DateTime<Utc>,
    pub finished_at: Option<DateTime<Utc>>,
}

/// What was asked for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobDescription {
    pub kind: JobKind,
    /// The dataset's name, or the start of the first task.
    pub title: String,
    pub variants: Vec<String>,
    pub task_count: usize,
    pub repeats: usize,
    /// The stored agent that the job uses, if it uses one.
    pub agent: Option<Versioned>,
    #[schema(value_type = Object)]
    pub metadata: Object,
}

/// Counts of runs, without the judge's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    pub total: usize,
    /// Ended and scored, the failed ones included.
    pub finished: usize,
    pub failed: usize,
    /// Left out by `earlyStop`, the budget or a cancellation.
    pub skipped: usize,
    /// What the ended runs spent, the judge's included.
    #[serde(flatten)]
    pub spend: Spend,
}

/// The answer to `dryRun`. The ranges are estimates; only `budget` is a promise.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Estimate {
    pub dry_run: bool,
    pub task_count: usize,
    pub variants: Vec<String>,
    pub repeats: usize,
    pub runs: usize,
    pub judge_runs: usize,
    pub model_calls: Range<u64>,
    pub tokens: Range<u64>,
    /// Dollars; null when a model has no price.
    pub cost: Option<Range<Cost>>,
    pub budget: Budget,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Range<T> {
    pub low: T,
    pub high: T,
}
