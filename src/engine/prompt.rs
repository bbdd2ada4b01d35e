//! What a loop asks of a model, and what it gets back.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::domain::schema::Schema;
use crate::domain::{Conversation, ErrorCode, Role, RunError, Step, ToolResult};

#[derive(Clone)]
pub struct Prompt {
    pub role: Role,
    pub messages: Conversation,
    /// Default: the agent's model, with its fallbacks.
    pub model: Option<String>,
    /// The reply must be JSON that fits this.
    pub schema: Option<Arc<Schema>>,
    /// Default: the agent's, for the agent's role; none otherwise.
    pub temperature: Option<f64>,
    /// Default: the agent's, for the agent's role; none otherwise.
    pub max_tokens: Option<u32>,
    /// How often an empty or unfit reply is sent back to be mended.
    pub repairs: u32,
}

impl Prompt {
    pub fn new(role: Role, messages: Conversation) -> Self {
        let repairs = if role == Role::Agent { 2 } else { 0 };
        Self { role, messages, model: None, schema: None, temperature: None, max_tokens: None, repairs }
    }

    pub fn agent(messages: Conversation) -> Self {
        Self::new(Role::Agent, messages)
    }

    pub fn model(self, model: impl Into<Option<String>>) -> Self {
        Self { model: model.into(), ..self }
    }

    pub fn schema(self, schema: impl Into<Option<Arc<Schema>>>) -> Self {
        Self { schema: schema.into(), ..self }
    }

    pub fn temperature(self, temperature: impl Into<Option<f64>>) -> Self {
        Self { temperature: temperature.into(), ..self }
    }

    pub fn max_tokens(self, max_tokens: impl Into<Option<u32>>) -> Self {
        Self { max_tokens: max_tokens.into(), ..self }
    }

    pub fn repairs(self, repairs: u32) -> Self {
        Self { repairs, ..self }
    }
}

/// A usable reply: never empty or refused, and cut off only if the agent allows that.
#[derive(Debug, Clone)]
pub struct Reply {
    pub text: String,
    /// The parsed text, when the prompt had a schema.
    pub data: Option<Value>,
    pub truncated: bool,
    /// The prompt's messages, any tool turns, and this reply: ready for a follow-up.
    pub conversation: Conversation,
    /// The tool calls made on the way to this reply.
    pub tool_results: Vec<ToolResult>,
}

impl Reply {
    /// Reads `data` as `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, RunError> {
        T::deserialize(self.data.as_ref().unwrap_or(&Value::Null)).map_err(|error| {
            RunError::new(ErrorCode::InvalidOutput, format!("The model's reply cannot be read: {error}."))
        })
    }

    /// A step that shows this reply, and says so if it was cut off.
    pub fn to_step(&self, kind: &str) -> Step {
        let step = Step::new(kind, &self.text);
        if self.truncated { step.with("truncated", true) } else { step }
    }
}
