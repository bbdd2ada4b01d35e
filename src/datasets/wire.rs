use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::domain::Object;

/// Which columns hold what. Usual names, such as `question` and `answer`, need no mapping.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Mapping {
    /// The column that holds the task.
    pub task: Option<String>,
    /// In place of `task`: text with `{{column}}` placeholders.
    pub template: Option<String>,
    /// The column that holds the right answer.
    pub expected: Option<String>,
    /// The column that names each task in reports.
    pub id: Option<String>,
    /// The worksheet of an xlsx file.
    pub sheet: Option<String>,
}

/// A named list of tasks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Dataset {
    pub name: String,
    pub task_count: usize,
    /// How many of the tasks have an `expected` answer.
    pub expected_count: usize,
    pub updated_at: DateTime<Utc>,
}

/// Makes a dataset of past runs that succeeded: those in `runs`, or the newest that fit the filters.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct FromRuns {
    pub runs: Vec<Uuid>,
    /// The name of a stored agent.
    pub agent: Option<String>,
    /// Top-level values that a run's metadata must have.
    #[schema(value_type = Object)]
    pub metadata: Object,
    /// How many of the newest runs to take. Default 200.
    pub limit: Option<usize>,
    /// Take each run's answer as the task's `expected`.
    pub expect_output: bool,
}
