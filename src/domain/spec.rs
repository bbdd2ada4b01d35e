use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::{
    Agent, AgentRef, Attachment, Check, EarlierMessage, Fake, Limits, Object, ToolResult, is_default,
};

/// What a caller asks for. Only `task` is required.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RunRequest {
    pub task: String,
    /// Default: the agent's loop, else the service's.
    #[serde(rename = "loop")]
    pub loop_name: Option<String>,
    /// Default: a general assistant.
    pub agent: Option<AgentRef>,
    /// Takes the place of the agent's model.
    pub model: Option<String>,
    /// The conversation before the task.
    #[serde(default)]
    pub messages: Vec<EarlierMessage>,
    #[serde(default)]
    pub attachments: Vec<Attachment>,
    /// The loop's options; `GET /loops` has their schemas.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub options: Object,
    #[serde(default)]
    pub checks: Vec<Check>,
    #[serde(default)]
    pub limits: Limits,
    /// Send the agent's text to the events route as it is written.
    #[serde(default)]
    pub stream: bool,
    pub webhook: Option<Url>,
    /// The caller's own; returned with the run and sent to its tools.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub metadata: Object,
    pub fake: Option<Fake>,
    /// Let a loop that samples, such as `best-of-n`, call tools with side effects.
    #[serde(default)]
    pub allow_side_effects: bool,
}

/// Everything that a run needs, validated and fixed at submission.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RunSpec {
    pub task: String,
    #[serde(rename = "loop")]
    pub loop_name: String,
    /// Its `model` is always set.
    pub agent: Agent,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stored_agent: Option<Versioned>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub script: Option<Script>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<EarlierMessage>,
    /// Stored beside the spec, so that reading a run does not load them.
    #[serde(skip)]
    pub attachments: Vec<Attachment>,
    #[serde(skip_serializing_if = "Object::is_empty")]
    pub options: Object,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
    #[serde(skip_serializing_if = "is_default")]
    pub limits: Limits,
    #[serde(skip_serializing_if = "is_default")]
    pub stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub webhook: Option<Url>,
    #[serde(skip_serializing_if = "Object::is_empty")]
    pub metadata: Object,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fake: Option<Fake>,
    /// The run is one try among several: a tool's `mockOutput` stands in for it, and no side
    /// effect is sent unless `allow_side_effects`.
    #[serde(skip_serializing_if = "is_default")]
    pub rehearsal: bool,
    /// The caller named a bound in dollars, which a model without a price would escape.
    #[serde(skip_serializing_if = "is_default")]
    pub priced_only: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub allow_side_effects: bool,
    /// Results from a past run, which stand in for the tools that gave them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub recorded_tools: Vec<ToolResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
}

/// The request that started a run, for logs and traces.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    pub request_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<String>,
}

impl RunSpec {
    pub fn model(&self) -> &str {
        self.agent.model.as_deref().unwrap_or_default()
    }

    /// Each model that an option called `models` or `…Model` names, after that option's name.
    pub fn option_models(&self) -> impl Iterator<Item = (&str, &str)> {
        let named = self.options.iter().filter(|(name, _)| *name == "models" || name.ends_with("Model"));
        named.flat_map(|(name, value)| {
            let models = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            models.iter().filter_map(|model| Some((name.as_str(), model.as_str()?)))
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Versioned {
    pub name: String,
    pub version: i32,
}

/// One version of a scripted loop.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Script {
    pub version: i32,
    pub source: String,
}
