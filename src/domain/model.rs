use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Attachment, Cost, Message, RunError, Tool, Usage};

/// The part that a model plays in a loop.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Agent,
    Planner,
    Reviewer,
    Judge,
}

/// One request to one model, in no vendor's format.
#[derive(Clone, Copy, Default)]
pub struct ModelRequest<'a> {
    /// A system message, if any, comes first.
    pub messages: &'a [Arc<Message>],
    /// Sent with the user turn that is marked `with_attachments`.
    pub attachments: &'a [Attachment],
    pub tools: &'a [Tool],
    /// The tools stay listed, which keeps caches and reasoning state valid, but none may be called.
    pub forbid_tools: bool,
    /// The reply's JSON Schema as its author wrote it; the adapter fits it to its provider.
    pub schema: Option<&'a Value>,
    /// Left out for models that reject it.
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    /// Without `max_tokens`, the most that the run can afford. It may be more than the model can write.
    pub affordable_tokens: Option<u32>,
    pub reasoning_effort: Option<&'a str>,
    /// When set, the reply is streamed and its progress reported here.
    pub on_delta: Option<&'a (dyn Fn(Delta<'_>) + Send + Sync)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delta<'a> {
    Text(&'a str),
    /// The call starts over: the text so far is void.
    Restart,
}

/// Why the model stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    /// The turn is whole, with text, tool calls or both.
    Complete,
    Truncated,
    /// A refusal or a content filter; the message holds the reason, if one was given.
    Refused,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ModelReply {
    pub message: Message,
    pub finish: Finish,
}

/// How a request to one model ended, after any retries.
#[derive(Debug, Clone, PartialEq)]
pub struct ModelOutcome {
    pub reply: Result<ModelReply, RunError>,
    /// Summed over every try that reported it. `None` when none did.
    pub usage: Option<Usage>,
    /// `None` when the model has no price or reported no usage.
    pub cost: Option<Cost>,
    pub retries: u32,
    /// Time spent held back by rate limits or sleeping between tries.
    pub throttled_ms: f64,
}

impl ModelOutcome {
    pub fn failed(error: RunError) -> Self {
        Self { reply: Err(error), usage: None, cost: None, retries: 0, throttled_ms: 0.0 }
    }
}

/// Dollars per token, for fitting a call into what is left of a budget.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    pub input: f64,
    pub output: f64,
}
