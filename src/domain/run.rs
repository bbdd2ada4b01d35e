use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{CheckResult, Object, Pending, Role, RunError, RunSpec, Spend, Versioned, is_default};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Queued,
    Running,
    /// For the caller's answer to what is `pending`.
    Waiting,
    Succeeded,
    Failed,
    Cancelled,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Cancelled)
    }

    /// Nothing more happens unless the caller acts.
    pub fn is_at_rest(self) -> bool {
        self.has_ended() || self == Self::Waiting
    }
}

/// Something that a loop did, as shown to the caller.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Step {
    #[serde(rename = "type")]
    pub kind: String,
    pub content: String,
    /// Fields of this type of step, such as a tool's `name` or a review's `score`.
    #[serde(flatten)]
    #[schema(value_type = std::collections::HashMap<String, Value>)]
    pub details: Object,
}

impl Step {
    pub fn new(kind: impl Into<String>, content: impl Into<String>) -> Self {
        Self { kind: kind.into(), content: content.into(), details: Object::new() }
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.details.insert(name.to_owned(), value.into());
        self
    }
}

/// One round of `self-refine`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Iteration {
    pub iteration: u32,
    pub output: String,
    /// Null when no reviewer scored the draft.
    pub score: Option<u32>,
    pub feedback: Vec<String>,
    #[serde(default)]
    pub broken_rules: Vec<String>,
}

/// What a run has come to so far.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub output: Option<String>,
    /// The parsed answer, when the agent has an `outputSchema`.
    pub data: Option<Value>,
    /// True only for a succeeded run that passed its review and its checks.
    pub approved: bool,
    pub fell_back: bool,
    /// `success`, or why the loop settled for less, such as `max_iterations_reached`.
    pub stop_reason: Option<String>,
    pub checks: Vec<CheckResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub iterations: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Iteration>,
    #[serde(flatten)]
    pub spend: Spend,
    /// What each role spent.
    pub roles: IndexMap<Role, Spend>,
    /// Running time, without time spent queued or waiting.
    pub duration_ms: f64,
    /// The part of `durationMs` that rate limits and retry pauses took.
    #[serde(default, skip_serializing_if = "is_default")]
    pub throttled_ms: f64,
    pub pending: Vec<Pending>,
    pub error: Option<RunError>,
}

impl Outcome {
    pub fn fail(&mut self, error: RunError) {
        self.stop_reason = Some(error.code.to_string());
        self.error = Some(error);
    }
}

/// A run without its steps, as lists show it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunSummary {
    pub id: Uuid,
    pub status: Status,
    #[serde(rename = "loop")]
    pub loop_name: String,
    /// The version of a scripted loop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loop_version: Option<i32>,
    pub task: String,
    pub model: String,
    /// The stored agent that the run uses, if it uses one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Versioned>,
    /// The replies came from the request's `fake`, not from a model.
    pub faked: bool,
    #[serde(flatten)]
    pub outcome: Outcome,
    #[schema(value_type = Object)]
    pub metadata: Object,
    pub created_at: DateTime<Utc>,
    pub finished_at: Option<DateTime<Utc>>,
}

impl RunSummary {
    pub fn new(id: Uuid, spec: &RunSpec, status: Status, outcome: Outcome) -> Self {
        Self {
            id,
            status,
            loop_name: spec.loop_name.clone(),
            loop_version: spec.script.as_ref().map(|script| script.version),
            task: spec.task.clone(),
            model: spec.model().to_owned(),
            agent: spec.stored_agent.clone(),
            faked: spec.fake.is_some(),
            outcome,
            metadata: spec.metadata.clone(),
            created_at: created_at(id),
            finished_at: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Run {
    #[serde(flatten)]
    pub summary: RunSummary,
    pub steps: Vec<Step>,
}

impl std::ops::Deref for Run {
    type Target = RunSummary;

    fn deref(&self) -> &RunSummary {
        &self.summary
    }
}

/// The time at which a UUIDv7 was made.
pub fn created_at(id: Uuid) -> DateTime<Utc> {
    let (seconds, nanos) = id.get_timestamp().map(|time| time.to_unix()).unwrap_or_default();
    DateTime::from_timestamp(seconds as i64, nanos).unwrap_or_default()
}
