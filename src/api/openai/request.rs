//! A Chat Completions request, and the run that it asks for.

use serde::Deserialize;
use serde_json::{Value, json};

use super::messages::{ChatMessage, Transcript};
use crate::domain::{Agent, AgentRef, Check, Fake, Invalid, Limits, Object, RunRequest, Tool, json};

/// The `model` prefix that names a stored agent.
pub const STORED_AGENT: &str = "agent";

/// Parameters that say nothing about the answer.
const IGNORED: [&str; 7] = [
    "user",
    "safety_identifier",
    "store",
    "seed",
    "service_tier",
    "prompt_cache_key",
    "prompt_cache_retention",
];

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChatRequest {
    pub model: String,
    pub messages: Vec<ChatMessage>,
    #[serde(default)]
    pub stream: bool,
    #[serde(default)]
    pub stream_options: StreamOptions,
    pub parallel_tool_calls: Option<bool>,
    #[serde(default)]
    tools: Vec<ChatTool>,
    tool_choice: Option<Value>,
    response_format: Option<ResponseFormat>,
    temperature: Option<f64>,
    max_tokens: Option<u32>,
    max_completion_tokens: Option<u32>,
    reasoning_effort: Option<String>,
    #[serde(default)]
    metadata: Object,
    // The rest are this service's own, as in `POST /runs`.
    #[serde(default)]
    options: Object,
    #[serde(default)]
    checks: Vec<Check>,
    #[serde(default)]
    limits: Limits,
    fake: Option<Fake>,
}

#[derive(Debug, Default, Deserialize)]
pub struct StreamOptions {
    #[serde(default)]
    pub include_usage: bool,
}

#[derive(Debug, Deserialize)]
struct ChatTool {
    function: Function,
    /// This service's own, as in `POST /runs`.
    #[serde(default, rename = "readOnly")]
    read_only: bool,
}

#[derive(Debug, Deserialize)]
struct Function {
    name: String,
    #[serde(default)]
    description: String,
    parameters: Option<Value>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ResponseFormat {
    Text,
    JsonObject,
    JsonSchema { json_schema: NamedSchema },
}

#[derive(Debug, Deserialize)]
struct NamedSchema {
    schema: Value,
}

impl ChatRequest {
    pub fn read(mut body: Value) -> Result<Self, Invalid> {
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|name, _| !IGNORED.contains(&name.as_str()));
            remove_neutral_parameters(fields)?;
        }
        json::decode(body)
    }

    pub fn stored_agent(&self) -> Option<&str> {
        self.model.split_once('/').filter(|(kind, _)| *kind == STORED_AGENT).map(|(_, name)| name)
    }

    /// `base` is the agent that [`Self::stored_agent`] names, or an empty one.
    pub fn into_run(mut self, base: Agent) -> Result<RunRequest, Invalid> {
        let transcript = Transcript::read(std::mem::take(&mut self.messages))?;
        let agent = self.extend(base, &transcript.instructions)?;
        let (loop_name, model) = match self.model.split_once('/') {
            Some((STORED_AGENT, _)) => (None, None),
            Some((name, model)) => (Some(name.to_owned()), Some(model.to_owned())),
            None => (Some(self.model.clone()), None),
        };
        Ok(RunRequest {
            task: transcript.task,
            messages: transcript.earlier,
            attachments: transcript.attachments,
            loop_name,
            agent: Some(AgentRef::Inline(Box::new(agent))),
            model,
            options: self.options,
            checks: self.checks,
            limits: self.limits,
            metadata: self.metadata,
            fake: self.fake,
            ..RunRequest::default()
        })
    }

    /// Adds the request's instructions and tools to the agent's, and lets its settings win.
    fn extend(&mut self, mut agent: Agent, instructions: &str) -> Result<Agent, Invalid> {
        if !instructions.is_empty() {
            agent.instructions = format!("{}\n\n{instructions}", agent.instructions).trim_start().to_owned();
        }
        agent.tools.extend(self.tools.drain(..).map(|ChatTool { function, read_only }| Tool {
            name: function.name,
            description: function.description,
            parameters: function.parameters,
            read_only,
            ..Tool::default()
        }));
        match &self.tool_choice {
            Some(choice) if choice == "none" => {
                agent.tools.clear();
                agent.mcp_servers.clear();
            }
            Some(choice) if choice != "auto" => return Err(unsupported("tool_choice", "`auto` or `none`")),
            _ => {}
        }
        match self.response_format.take() {
            Some(ResponseFormat::JsonSchema { json_schema }) => {
                agent.output_schema = Some(json_schema.schema)
            }
            Some(ResponseFormat::JsonObject) => {
                agent.output_schema.get_or_insert_with(|| json!({"type": "object"}));
            }
            Some(ResponseFormat::Text) | None => {}
        }
        if let Some(limit) = self.max_completion_tokens.or(self.max_tokens) {
            agent.max_tokens = Some(limit);
            // These clients expect the cut-off text, with the finish reason `length`.
            agent.allow_truncated = true;
        }
        agent.temperature = self.temperature.or(agent.temperature);
        agent.reasoning_effort = self.reasoning_effort.take().or(agent.reasoning_effort);
        Ok(agent)
    }
}

/// Many clients always send these, at the value that changes nothing. Any other value is refused.
fn remove_neutral_parameters(fields: &mut Object) -> Result<(), Invalid> {
    let neutral = [
        ("n", json!(1)),
        ("top_p", json!(1)),
        ("frequency_penalty", json!(0)),
        ("presence_penalty", json!(0)),
        ("logprobs", json!(false)),
        ("logit_bias", json!({})),
        ("stop", json!([])),
        ("modalities", json!(["text"])),
    ];
    for (name, neutral) in neutral {
        let Some(value) = fields.shift_remove(name) else { continue };
        let is_same_number = value.is_number() && value.as_f64() == neutral.as_f64();
        if !(value.is_null() || value == neutral || is_same_number) {
            return Err(unsupported(name, &format!("`{neutral}`")));
        }
    }
    Ok(())
}

fn unsupported(name: &str, allowed: &str) -> Invalid {
    Invalid::field(name, format!("A loop cannot honour this `{name}`. Leave it out, or send {allowed}."))
        .with_code("unsupported_value")
}
