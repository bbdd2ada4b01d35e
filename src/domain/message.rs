use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::is_default;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Speaker {
    System,
    #[default]
    User,
    Assistant,
    Tool,
}

/// One turn of a conversation, in no vendor's format.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub role: Speaker,
    pub content: String,
    /// The tools that an assistant turn asks for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The call that a tool turn answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<AnsweredCall>,
    /// The run's attachments go with this user turn.
    #[serde(default, skip_serializing_if = "is_default")]
    pub with_attachments: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native: Option<NativeTurn>,
}

/// Messages are shared, since each call resends those of the call before.
pub type Conversation = Vec<Arc<Message>>;

impl Message {
    pub fn new(role: Speaker, content: impl Into<String>) -> Self {
        Self { role, content: content.into(), ..Self::default() }
    }

    pub fn system(content: impl Into<String>) -> Arc<Self> {
        Arc::new(Self::new(Speaker::System, content))
    }

    pub fn user(content: impl Into<String>) -> Arc<Self> {
        Arc::new(Self::new(Speaker::User, content))
    }

    pub fn assistant(content: impl Into<String>) -> Arc<Self> {
        Arc::new(Self::new(Speaker::Assistant, content))
    }

    pub fn tool_result(call: &ToolCall, content: impl Into<String>, is_error: bool) -> Arc<Self> {
        let answers = AnsweredCall { id: call.id.clone(), name: call.name.clone(), is_error };
        Arc::new(Self { answers: Some(answers), ..Self::new(Speaker::Tool, content) })
    }
}

/// A model's request for a tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ToolCall {
    /// The provider's id, unique within its turn only.
    pub id: String,
    pub name: String,
    /// An object, or the model's text when that was not JSON.
    pub arguments: Value,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AnsweredCall {
    pub id: String,
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_error: bool,
}

/// An assistant turn as its provider wrote it, reasoning state included.
/// It is resent unchanged, and to the same model only.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct NativeTurn {
    /// `provider/model`.
    pub model: String,
    pub items: Value,
}

/// An earlier turn that a caller passes with a task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct EarlierMessage {
    pub role: EarlierSpeaker,
    pub content: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EarlierSpeaker {
    User,
    Assistant,
}

/// An image or a PDF that goes with the task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Attachment {
    /// `image/png`, `image/jpeg`, `image/gif`, `image/webp` or `application/pdf`.
    pub media_type: String,
    /// The file in base64.
    pub data: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}
