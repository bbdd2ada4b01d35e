use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// A scripted loop: its source, and what the source exports besides its function.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct ScriptDefinition {
    pub script: String,
    pub description: String,
    /// The JSON Schema of its options. Without one, any are accepted.
    pub options: Option<Value>,
    /// It does the task several times side by side, so tools with side effects are mocked or refused.
    pub samples: bool,
}

/// One version of a scripted loop.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StoredScript {
    pub name: String,
    pub version: i32,
    pub created_at: DateTime<Utc>,
    #[serde(flatten)]
    pub definition: ScriptDefinition,
}
