//! A Gemini `generateContent` request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::domain::{Message, Speaker};
use crate::providers::family::Family;
use crate::providers::wire::outgoing::{self, Format, Outgoing};
use crate::providers::wire::parameters::parameters;

/// Google's stand-in for the signature of a call that Gemini did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Body<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    system_instruction: Option<Content<'a>>,
    contents: Vec<Content<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<[Tools<'a>; 1]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_config: Option<Value>,
    generation_config: GenerationConfig<'a>,
}

#[derive(Serialize)]
struct Content<'a> {
    role: &'static str,
    parts: Vec<Part<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Part<'a> {
    Text(&'a str),
    InlineData {
        mime_type: &'a str,
        data: &'a str,
    },
    FunctionResponse {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        name: &'a str,
        response: ToolOutcome<'a>,
    },
    #[serde(untagged)]
    Call {
        function_call: FunctionCall<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        thought_signature: Option<&'static str>,
    },
    #[serde(untagged)]
    Native(&'a Value),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum ToolOutcome<'a> {
    Output(&'a str),
    Error(&'a str),
}

#[derive(Serialize)]
struct FunctionCall<'a> {
    name: &'a str,
    args: Cow<'a, Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tools<'a> {
    function_declarations: Vec<Declaration<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Declaration<'a> {
    name: &'a str,
    description: &'a str,
    parameters_json_schema: Cow<'a, Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct GenerationConfig<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_mime_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_json_schema: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking_config: Option<Value>,
}

pub fn body<'a>(call: &'a Outgoing<'a>) -> Body<'a> {
    let declarations = call.tools.iter().map(|tool| Declaration {
        name: &tool.name,
        description: &tool.description,
        parameters_json_schema: parameters(tool, call.family),
    });
    let thinking_config = call.reasoning_effort.map(|effort| match effort {
        _ if is_before_3(call) => json!({"thinkingBudget": outgoing::thinking_budget(effort)}),
        "none" => json!({"thinkingLevel": "MINIMAL"}),
        "max" => json!({"thinkingLevel": "HIGH"}),
        level => json!({"thinkingLevel": level.to_uppercase()}),
    });
    Body {
        system_instruction: (!call.system.is_empty())
            .then(|| Content { role: "user", parts: vec![Part::Text(&call.system)] }),
        contents: contents(call),
        tools: (!call.tools.is_empty()).then(|| [Tools { function_declarations: declarations.collect() }]),
        tool_config: call.forbid_tools.then(|| json!({"functionCallingConfig": {"mode": "NONE"}})),
        generation_config: GenerationConfig {
            temperature: call.temperature,
            max_output_tokens: call.max_tokens,
            response_mime_type: call.format.map(|_| "application/json"),
            response_json_schema: match call.format {
                Some(Format::Schema(fitted)) => Some(&fitted.schema),
                Some(Format::JsonObject) | None => None,
            },
            thinking_config,
        },
    }
}

fn is_before_3(call: &Outgoing<'_>) -> bool {
    matches!(call.family, Family::Gemini { major: ..3 })
}

fn contents<'a>(call: &Outgoing<'a>) -> Vec<Content<'a>> {
    let mut turns = Vec::new();
    // The model's last turn as it wrote it, which tells its own call ids from those that we made up.
    let mut native: &[Value] = &[];
    for turn in call.turns {
        if turn.role == Speaker::Assistant {
            native = call.native(turn).and_then(Value::as_array).map_or(&[], Vec::as_slice);
            let parts =
                if native.is_empty() { parts(turn, call) } else { native.iter().map(Part::Native).collect() };
            outgoing::append(&mut turns, "model", parts);
        } else if let Some(answered) = &turn.answers {
            let id = Some(answered.id.as_str())
                .filter(|id| native.iter().any(|part| part["functionCall"]["id"] == *id));
            let response =
                if answered.is_error { ToolOutcome::Error } else { ToolOutcome::Output }(&turn.content);
            let name = if native.is_empty() { outgoing::tool_name(&answered.name) } else { &answered.name };
            outgoing::append(&mut turns, "user", vec![Part::FunctionResponse { id, name, response }]);
        } else if let Some((_, earlier)) = turns.last()
            && matches!(earlier.last(), Some(Part::FunctionResponse { .. }))
        {
            // Text in the same turn as function responses is taken for the model's own, and refused.
            turns.push(("user", parts(turn, call)));
        } else {
            outgoing::append(&mut turns, "user", parts(turn, call));
        }
    }
    turns.into_iter().map(|(role, parts)| Content { role, parts }).collect()
}

fn parts<'a>(turn: &'a Message, call: &Outgoing<'a>) -> Vec<Part<'a>> {
    let files = call.attachments_of(turn).iter();
    let files = files.map(|file| Part::InlineData { mime_type: &file.media_type, data: &file.data });
    let text = (!turn.content.is_empty()).then_some(Part::Text(&turn.content));
    let calls = turn.tool_calls.iter().enumerate().map(|(index, tool_call)| Part::Call {
        function_call: FunctionCall {
            name: outgoing::tool_name(&tool_call.name),
            args: outgoing::arguments(tool_call),
        },
        thought_signature: (index == 0 && !is_before_3(call)).then_some(NO_SIGNATURE),
    });
    files.chain(text).chain(calls).collect()
}
