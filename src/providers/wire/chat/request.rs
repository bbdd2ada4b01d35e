//! A Chat Completions request, for OpenAI and the many servers that imitate it.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::domain::{Attachment, Message, Object, Speaker, is_default};
use crate::providers::family::Family;
use crate::providers::wire::outgoing::{self, DataUrl, Format, Outgoing};
use crate::providers::wire::parameters::parameters;

#[derive(Serialize)]
pub struct Body<'a> {
    model: &'a str,
    messages: Vec<Turn<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<ResponseFormat<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'a str>,
    #[serde(skip_serializing_if = "is_default")]
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<Value>,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: Speaker,
    content: Option<Content<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<Cow<'a, str>>,
    #[serde(flatten)]
    state: Option<Cow<'a, Object>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(Cow<'a, str>),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text { text: &'a str },
    ImageUrl { image_url: Image<'a> },
    File { file: File<'a> },
    DocumentUrl { document_url: DataUrl<'a> },
}

#[derive(Serialize)]
struct Image<'a> {
    url: DataUrl<'a>,
}

#[derive(Serialize)]
struct File<'a> {
    filename: &'a str,
    file_data: DataUrl<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct ToolCall<'a> {
    id: Cow<'a, str>,
    function: Invocation<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a Value>,
}

#[derive(Serialize)]
struct Invocation<'a> {
    name: &'a str,
    arguments: String,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    description: &'a str,
    parameters: Cow<'a, Value>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ResponseFormat<'a> {
    JsonSchema { json_schema: NamedSchema<'a> },
    JsonObject,
}

#[derive(Serialize)]
struct NamedSchema<'a> {
    name: &'static str,
    schema: &'a RawValue,
    strict: bool,
}

pub fn body<'a>(call: &'a Outgoing<'a>) -> Body<'a> {
    let tools = call.tools.iter().map(|tool| Tool {
        function: Function {
            name: &tool.name,
            description: &tool.description,
            parameters: parameters(tool, call.family),
        },
    });
    let response_format = call.format.map(|format| match format {
        Format::Schema(fitted) => ResponseFormat::JsonSchema {
            json_schema: NamedSchema { name: "reply", schema: &fitted.schema, strict: fitted.is_strict },
        },
        Format::JsonObject => ResponseFormat::JsonObject,
    });
    let caches_on_request = call.provider == "openrouter" && matches!(call.family, Family::Claude { .. });
    Body {
        model: call.model,
        messages: messages(call),
        tools: tools.collect(),
        tool_choice: call.forbid_tools.then_some("none"),
        response_format,
        temperature: call.temperature,
        max_tokens: call.max_tokens.filter(|_| !call.completion_tokens),
        max_completion_tokens: call.max_tokens.filter(|_| call.completion_tokens),
        reasoning_effort: call.reasoning_effort,
        stream: call.stream,
        stream_options: (call.stream && call.stream_options).then(|| json!({"include_usage": true})),
        cache_control: (caches_on_request && call.is_worth_caching()).then(|| json!({"type": "ephemeral"})),
    }
}

fn messages<'a>(call: &'a Outgoing<'a>) -> Vec<Turn<'a>> {
    let mut turns = Vec::with_capacity(call.turns.len() + 1);
    if !call.system.is_empty() {
        turns.push(Turn::saying(Speaker::System, &call.system));
    }
    for message in call.turns {
        let turn = Turn::of(message, call);
        match (turns.last_mut(), &turn.content) {
            // Many chat templates insist that user and assistant take turns.
            (
                Some(Turn { role, content: Some(Content::Text(earlier)), tool_calls, .. }),
                Some(Content::Text(text)),
            ) if *role == turn.role
                && *role != Speaker::Tool
                && tool_calls.is_empty()
                && turn.tool_calls.is_empty() =>
            {
                earlier.to_mut().extend(["\n\n", text]);
            }
            // Mistral lets only the assistant speak after a tool.
            (Some(Turn { role: Speaker::Tool, .. }), _)
                if turn.role == Speaker::User && call.provider == "mistral" =>
            {
                turns.extend([Turn::saying(Speaker::Assistant, "I have the results."), turn]);
            }
            _ => turns.push(turn),
        }
    }
    turns
}

impl<'a> Turn<'a> {
    fn saying(role: Speaker, text: &'a str) -> Self {
        let content = Some(Content::Text(text.into()));
        Self { role, content, tool_calls: Vec::new(), tool_call_id: None, state: None }
    }

    fn of(message: &'a Message, call: &Outgoing<'a>) -> Self {
        let mut turn = Self::saying(message.role, &message.content);
        let attachments = call.attachments_of(message);
        if !attachments.is_empty() {
            let parts = attachments.iter().map(|file| part(file, call));
            let parts = parts.chain([Part::Text { text: &message.content }]);
            turn.content = Some(Content::Parts(parts.collect()));
        } else if message.content.is_empty() && !message.tool_calls.is_empty() {
            turn.content = None;
        }
        let native = call.native(message);
        turn.state = native.and_then(|native| native["message"].as_object()).map(Cow::Borrowed);
        if turn.state.is_none() && call.provider == "deepseek" && !message.tool_calls.is_empty() {
            // It wants the field even on a turn that another model wrote.
            turn.state = Some(Cow::Owned(Object::from_iter([("reasoning_content".into(), "".into())])));
        }
        turn.tool_call_id = message.answers.as_ref().map(|answered| call_id(&answered.id, call));
        turn.tool_calls.extend(message.tool_calls.iter().enumerate().map(|(index, tool_call)| ToolCall {
            id: call_id(&tool_call.id, call),
            function: Invocation {
                name: outgoing::tool_name(&tool_call.name),
                arguments: outgoing::arguments(tool_call).to_string(),
            },
            extra_content: native.map(|native| &native["calls"][index]).filter(|extra| !extra.is_null()),
        }));
        turn
    }
}

fn part<'a>(attachment: &'a Attachment, call: &Outgoing<'_>) -> Part<'a> {
    let url = DataUrl(attachment);
    match outgoing::is_pdf(attachment) {
        true if call.provider == "mistral" => Part::DocumentUrl { document_url: url },
        true => Part::File { file: File { filename: outgoing::file_name(attachment), file_data: url } },
        false => Part::ImageUrl { image_url: Image { url } },
    }
}

fn call_id<'a>(id: &'a str, call: &Outgoing<'_>) -> Cow<'a, str> {
    let fits = match (call.provider, call.family) {
        ("mistral", _) => id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
        (_, Family::Gpt { .. }) => id.len() <= 40,
        _ => true,
    };
    if fits { id.into() } else { outgoing::portable_id(id).into() }
}
