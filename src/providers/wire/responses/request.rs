//! An OpenAI Responses request. Nothing is stored at the provider, so each carries the whole conversation.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::domain::{Attachment, Message, Speaker, is_default};
use crate::providers::family::Family;
use crate::providers::wire::outgoing::{self, DataUrl, Format, Outgoing};
use crate::providers::wire::parameters::parameters;

/// The API refuses a lower `max_output_tokens`.
const FEWEST_TOKENS: u32 = 16;

#[derive(Serialize)]
pub struct Body<'a> {
    model: &'a str,
    input: Vec<Item<'a>>,
    store: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    include: Option<[&'static str; 1]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Value>,
    #[serde(skip_serializing_if = "is_default")]
    stream: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: Speaker,
        content: &'a str,
    },
    #[serde(rename = "message")]
    WithFiles {
        role: Speaker,
        content: Vec<Part<'a>>,
    },
    FunctionCall {
        call_id: Cow<'a, str>,
        name: &'a str,
        arguments: String,
    },
    FunctionCallOutput {
        call_id: Cow<'a, str>,
        output: &'a str,
    },
    #[serde(untagged)]
    Native(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type")]
enum Part<'a> {
    #[serde(rename = "input_text")]
    Text { text: &'a str },
    #[serde(rename = "input_image")]
    Image { image_url: DataUrl<'a>, detail: &'static str },
    #[serde(rename = "input_file")]
    File { filename: &'a str, file_data: DataUrl<'a> },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: Cow<'a, Value>,
    /// Strict arguments would turn every optional one into a null that the tool did not ask for.
    strict: bool,
}

#[derive(Serialize)]
struct Text<'a> {
    format: TextFormat<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum TextFormat<'a> {
    JsonSchema { name: &'static str, schema: &'a RawValue, strict: bool },
    JsonObject,
}

pub fn body<'a>(call: &'a Outgoing<'a>) -> Body<'a> {
    let mut input = Vec::with_capacity(call.turns.len() + 1);
    // As `instructions` it would be echoed in the reply, three times in a stream.
    if !call.system.is_empty() {
        input.push(Item::Message { role: Speaker::System, content: &call.system });
    }
    for turn in call.turns {
        add_turn(&mut input, turn, call);
    }
    let tools = call.tools.iter().map(|tool| Tool {
        name: &tool.name,
        description: &tool.description,
        parameters: parameters(tool, call.family),
        strict: false,
    });
    let format = call.format.map(|format| match format {
        Format::Schema(fitted) => {
            TextFormat::JsonSchema { name: "reply", schema: &fitted.schema, strict: fitted.is_strict }
        }
        Format::JsonObject => TextFormat::JsonObject,
    });
    Body {
        model: call.model,
        input,
        store: false,
        include: (call.family == Family::Gpt { reasons: true }).then_some(["reasoning.encrypted_content"]),
        tools: tools.collect(),
        tool_choice: call.forbid_tools.then_some("none"),
        text: format.map(|format| Text { format }),
        temperature: call.temperature,
        max_output_tokens: call.max_tokens.map(|tokens| tokens.max(FEWEST_TOKENS)),
        reasoning: call.reasoning_effort.map(|effort| json!({"effort": effort})),
        stream: call.stream,
    }
}

fn add_turn<'a>(input: &mut Vec<Item<'a>>, turn: &'a Message, call: &Outgoing<'a>) {
    if let Some(items) = call.native(turn).and_then(Value::as_array) {
        return input.extend(items.iter().map(Item::Native));
    }
    let attachments = call.attachments_of(turn);
    if let Some(answered) = &turn.answers {
        input.push(Item::FunctionCallOutput { call_id: call_id(&answered.id), output: &turn.content });
    } else if !attachments.is_empty() {
        let parts = attachments.iter().map(part).chain([Part::Text { text: &turn.content }]);
        input.push(Item::WithFiles { role: turn.role, content: parts.collect() });
    } else if !turn.content.is_empty() {
        input.push(Item::Message { role: turn.role, content: &turn.content });
    }
    input.extend(turn.tool_calls.iter().map(|tool_call| Item::FunctionCall {
        call_id: call_id(&tool_call.id),
        name: outgoing::tool_name(&tool_call.name),
        arguments: outgoing::arguments(tool_call).to_string(),
    }));
}

/// Another provider's id may be longer than the API takes.
fn call_id(id: &str) -> Cow<'_, str> {
    if id.len() <= 64 { id.into() } else { outgoing::portable_id(id).into() }
}

fn part(attachment: &Attachment) -> Part<'_> {
    if outgoing::is_pdf(attachment) {
        Part::File { filename: outgoing::file_name(attachment), file_data: DataUrl(attachment) }
    } else {
        Part::Image { image_url: DataUrl(attachment), detail: "auto" }
    }
}
