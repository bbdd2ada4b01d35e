use chrono::{DateTime, Utc};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{McpServer, Object, Tool, is_default};

/// Who does the task: instructions, a model and tools.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Agent {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub instructions: String,
    /// `provider/model`. Default: the service's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Tried in order, from the call that failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fallback_models: Vec<String>,
    /// Used when the request names no loop.
    #[serde(rename = "loop", skip_serializing_if = "Option::is_none")]
    pub loop_name: Option<String>,
    /// Options of the agent's `loop`; a request's own options win.
    #[serde(default, skip_serializing_if = "Object::is_empty")]
    #[schema(value_type = Object)]
    pub options: Object,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    /// The most output tokens of one reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u32>,
    /// Passed to reasoning models, such as `low` or `high`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<String>,
    /// A JSON Schema that the answer must fit; the parsed answer is the run's `data`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
    /// Accept text that `maxTokens` cut off.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_truncated: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Tool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mcp_servers: Vec<McpServer>,
}

impl Agent {
    /// The agent as the API may show it.
    pub fn without_secrets(mut self) -> Self {
        let tool_headers = self.tools.iter_mut().map(|tool| &mut tool.headers);
        let server_headers = self.mcp_servers.iter_mut().map(|server| &mut server.headers);
        for value in tool_headers.chain(server_headers).flat_map(|headers| headers.values_mut()) {
            *value = REDACTED.to_owned();
        }
        self
    }
}

/// Stands in for a stored header value.
pub const REDACTED: &str = "[redacted]";

/// An agent, or the name of a stored one.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[serde(untagged)]
pub enum AgentRef {
    Stored(String),
    Inline(Box<Agent>),
}

// By hand, since `untagged` would hide which field of the agent is wrong.
impl<'de> Deserialize<'de> for AgentRef {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Unexpected, Visitor, value};

        struct NameOrAgent;
        impl<'de> Visitor<'de> for NameOrAgent {
            type Value = AgentRef;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("an agent object or the name of a stored agent")
            }

            fn visit_str<E: Error>(self, name: &str) -> Result<AgentRef, E> {
                Ok(AgentRef::Stored(name.to_owned()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<AgentRef, A::Error> {
                Deserialize::deserialize(value::MapAccessDeserializer::new(map)).map(AgentRef::Inline)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<AgentRef, A::Error> {
                match list.next_element::<IgnoredAny>()? {
                    None => Ok(AgentRef::Inline(Box::default())),
                    Some(_) => Err(Error::invalid_type(Unexpected::Seq, &self)),
                }
            }
        }
        deserializer.deserialize_enum(super::json::OBJECT_OR_OTHER, &[], NameOrAgent)
    }
}

/// One version of a stored agent.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StoredAgent {
    pub name: String,
    pub version: i32,
    pub created_at: DateTime<Utc>,
    pub agent: Agent,
}
