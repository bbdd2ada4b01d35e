//! Calls to model providers.

use anyhow::Result;
use serde_json::{Value, json};

use crate::config::Env;
use crate::domain::{
    ErrorCode, Finish, Invalid, Message, ModelOutcome, ModelReply, ModelRequest, Rates, RunError, Speaker,
    ToolCall, Usage, json,
};

/// Every configured provider.
pub struct Providers {
    client: reqwest::Client,
    url: Option<String>,
    key: String,
    default_model: Option<String>,
}

impl Providers {
    pub fn from_env(env: &Env) -> Result<Self> {
        #[allow(deprecated)]
        let _already_set = rustls::crypto::ring::default_provider().install_default();
        let key = env.get("OPENAI_API_KEY");
        let base = env.get("OPENAI_BASE_URL").or(key.map(|_| "https://api.openai.com/v1"));
        Ok(Self {
            client: reqwest::Client::builder().build()?,
            url: base.map(|base| format!("{}/chat/completions", base.trim_end_matches('/'))),
            key: key.unwrap_or_default().to_owned(),
            default_model: env.get("AGENT_LOOPS_MODEL").or(key.map(|_| "openai/gpt-5-mini")).map(Into::into),
        })
    }

    pub fn default_model(&self) -> Option<&str> {
        self.default_model.as_deref()
    }

    pub fn check_model(&self, model: &str) -> Result<(), Invalid> {
        if model.starts_with("openai/") && self.url.is_some() {
            return Ok(());
        }
        let detail = format!("`{model}` has no provider. Set OPENAI_API_KEY or OPENAI_BASE_URL.");
        Err(Invalid::field("", detail).with_code("provider_not_configured"))
    }

    pub fn rates(&self, _model: &str) -> Option<Rates> {
        None
    }

    pub async fn call(&self, model: &str, request: ModelRequest<'_>) -> ModelOutcome {
        let (reply, usage) = match self.send(model, request).await {
            Ok(body) => (Ok(reply(&body["choices"][0])), usage(&body["usage"])),
            Err(error) => (Err(RunError::new(ErrorCode::ProviderUnavailable, error.to_string())), None),
        };
        ModelOutcome { reply, usage, cost: None, retries: 0, throttled_ms: 0.0 }
    }

    async fn send(&self, model: &str, request: ModelRequest<'_>) -> reqwest::Result<Value> {
        let messages: Vec<Value> = request.messages.iter().map(|turn| message(turn)).collect();
        let mut body = json!({"model": model.strip_prefix("openai/"), "messages": messages});
        if let Some(schema) = request.schema {
            body["response_format"] =
                json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}});
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|tool| {
                json!({"type": "function", "function":
                    {"name": tool.name, "description": tool.description, "parameters": tool.parameters}})
            });
            body["tools"] = tools.collect();
            body["tool_choice"] = if request.forbid_tools { "none" } else { "auto" }.into();
        }
        if let Some(temperature) = request.temperature {
            body["temperature"] = temperature.into();
        }
        if let Some(tokens) = request.max_tokens {
            body["max_tokens"] = tokens.into();
        }
        let post = self.client.post(self.url.as_deref().unwrap_or_default()).bearer_auth(&self.key);
        post.json(&body).send().await?.error_for_status()?.json().await
    }
}

fn message(turn: &Message) -> Value {
    let mut message = json!({"role": turn.role, "content": turn.content});
    if let Some(call) = &turn.answers {
        message["tool_call_id"] = call.id.as_str().into();
    }
    if !turn.tool_calls.is_empty() {
        let calls = turn.tool_calls.iter().map(|call| {
            json!({"id": call.id, "type": "function",
                "function": {"name": call.name, "arguments": json::to_string(&call.arguments)}})
        });
        message["tool_calls"] = calls.collect();
    }
    message
}

fn reply(choice: &Value) -> ModelReply {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut message = Message::new(Speaker::Assistant, text(&choice["message"]["content"]));
    for call in choice["message"]["tool_calls"].as_array().into_iter().flatten() {
        let raw = text(&call["function"]["arguments"]);
        let arguments = serde_json::from_str(&raw).unwrap_or(Value::String(raw));
        message.tool_calls.push(ToolCall {
            id: text(&call["id"]),
            name: text(&call["function"]["name"]),
            arguments,
        });
    }
    let finish = match choice["finish_reason"].as_str() {
        Some("length") => Finish::Truncated,
        Some("content_filter") => Finish::Refused,
        _ => Finish::Complete,
    };
    ModelReply { message, finish }
}

fn usage(usage: &Value) -> Option<Usage> {
    let (input_tokens, output_tokens) =
        (usage["prompt_tokens"].as_u64()?, usage["completion_tokens"].as_u64()?);
    Some(Usage { input_tokens, output_tokens, ..Usage::default() })
}
