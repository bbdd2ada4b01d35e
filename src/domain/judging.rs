use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Object, ToolResult};

/// The unlisted loop that judges one answer of a comparison.
pub const JUDGE_LOOP: &str = "judge";

/// That loop's options. Nothing in them tells who wrote the answer.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Judging {
    pub answer: String,
    pub rubric: Option<String>,
    /// An answer that is known to be right.
    pub reference: Option<String>,
    #[schemars(skip)]
    pub tool_results: Vec<ToolResult>,
}

impl Judging {
    pub fn into_options(self) -> Object {
        serde_json::to_value(self).and_then(serde_json::from_value).unwrap_or_default()
    }
}
