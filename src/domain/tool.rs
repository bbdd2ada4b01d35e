use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;
use utoipa::ToSchema;

use super::{Step, is_default, json};

pub type Headers = IndexMap<String, String>;

/// A function that the agent may call. With a `url` the service calls it; without, the caller does.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Tool {
    pub name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// The arguments' JSON Schema. Absent for a tool that takes none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameters: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<Url>,
    /// Sent with each call, and never returned by the API.
    #[serde(default, skip_serializing_if = "Headers::is_empty")]
    pub headers: Headers,
    /// The tool changes nothing, so it may be called again freely.
    #[serde(default, skip_serializing_if = "is_default")]
    pub read_only: bool,
    /// The tool honours `Idempotency-Key`, so an interrupted call may be sent again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub idempotent: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub requires_approval: bool,
    /// Default 30.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<f64>,
    /// Stands in for the tool in comparisons and `best-of-n`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mock_output: Option<Value>,
}

impl Tool {
    pub fn is_safe_to_resend(&self) -> bool {
        self.read_only || self.idempotent
    }
}

/// An MCP server, reached over streamable HTTP, whose tools the agent may call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct McpServer {
    pub url: Url,
    /// Sent with each request, and never returned by the API.
    #[serde(default, skip_serializing_if = "Headers::is_empty")]
    pub headers: Headers,
    /// The tools to offer. Default: all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow: Option<Vec<String>>,
    /// The tools that a person must approve.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requires_approval: Vec<String>,
    /// Default 30.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<f64>,
}

/// What came of sending a call to a tool.
#[derive(Debug, Clone, PartialEq)]
pub enum ToolResponse {
    Output(Value),
    /// The tool said that it failed.
    Error(String),
    /// The call was turned away or never arrived, so it took no effect.
    NotTaken(String),
    ApprovalRequired(String),
    /// The call may or may not have taken effect.
    Unknown(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    Succeeded,
    Failed,
    /// A person turned the call down.
    Rejected,
    /// The call was cut off, and may or may not have taken effect.
    Unknown,
    /// Not made, since it would repeat a side effect; the result is the earlier call's.
    Repeated,
    /// A mock or a recorded result stood in for the tool.
    Mocked,
}

/// A finished tool call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    pub name: String,
    /// As they were sent, after any edit by the approver.
    pub arguments: Value,
    pub status: ToolStatus,
    /// What the model is told.
    pub content: String,
    /// The tool returned more than a model is shown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub truncated: bool,
}

impl ToolResult {
    pub fn to_step(&self) -> Step {
        let step = Step::new("tool_call", &self.content)
            .with("name", self.name.as_str())
            .with("arguments", self.arguments.clone())
            .with("status", json::wire_name(&self.status));
        if self.truncated { step.with("truncated", true) } else { step }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PendingKind {
    Result,
    Approval,
}

/// A tool call that waits for the caller.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pending {
    pub id: String,
    pub kind: PendingKind,
    pub name: String,
    pub arguments: Value,
    /// Why the tool asks for approval, when it said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// A person has approved this call already.
    #[serde(default, skip_serializing_if = "is_default")]
    pub approved: bool,
    /// Unanswered by then, the run fails as `wait_expired`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<DateTime<Utc>>,
}

/// The caller's answer to one pending call: exactly one of `output`, `error`, `approve` and
/// `approvalRequired`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CallerAnswer {
    pub id: String,
    /// The tool's result. An answer with nothing but an `id` is a null result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approve: Option<bool>,
    /// In place of a result: the call needs a person's approval, for this reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_required: Option<String>,
    /// With `approve`: the arguments to use in place of the model's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub arguments: Option<super::Object>,
    /// With `approve`: told to the model when the call is rejected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// A tool's output as a model reads it.
pub fn output_text(output: &Value) -> String {
    match output {
        Value::String(text) => text.clone(),
        other => json::to_string(other),
    }
}
