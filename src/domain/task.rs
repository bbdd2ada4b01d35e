use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Check, EarlierMessage, Object, ToolResult};

/// One task of a dataset, a comparison or a batch.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Task {
    /// The caller's name for the task, shown in reports.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub task: String,
    /// The right answer: text, a number or JSON. It is for scoring, and no loop sees it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<Value>,
    /// Given to the loop, after the request's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
    /// The conversation before the task.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<EarlierMessage>,
    /// Results from a past run, which stand in for the tools that gave them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub recorded_tools: Vec<ToolResult>,
    /// Added to the metadata of the task's runs.
    #[serde(default, skip_serializing_if = "Object::is_empty")]
    #[schema(value_type = Object)]
    pub metadata: Object,
}

impl From<String> for Task {
    fn from(task: String) -> Self {
        Self { task, ..Self::default() }
    }
}
