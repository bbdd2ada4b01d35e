//! An Anthropic Messages request.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::domain::{Attachment, Message, Speaker, is_default};
use crate::providers::family::Family;
use crate::providers::wire::outgoing::{self, Format, Outgoing};
use crate::providers::wire::parameters::parameters;

/// The API requires a limit, which covers thinking too.
pub const DEFAULT_MAX_TOKENS: u32 = 16_384;
const LEAST_THINKING: u32 = 1024;

#[derive(Serialize)]
pub struct Body<'a> {
    model: &'a str,
    max_tokens: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<[System<'a>; 1]>,
    messages: Vec<Turn<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<Kind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_config: Option<OutputConfig<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<Kind>,
    #[serde(skip_serializing_if = "is_default")]
    stream: bool,
}

#[derive(Serialize)]
struct Kind {
    r#type: &'static str,
}

const CACHED: Kind = Kind { r#type: "ephemeral" };

/// Always marked for caching, with the tools before it, since every run of an agent starts with them.
#[derive(Serialize)]
#[serde(tag = "type", rename = "text")]
struct System<'a> {
    text: &'a str,
    cache_control: Kind,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: &'static str,
    content: Vec<Block<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: Source<'a>,
    },
    Document {
        source: Source<'a>,
        title: &'a str,
    },
    ToolUse {
        id: Cow<'a, str>,
        name: &'a str,
        input: Cow<'a, Value>,
    },
    ToolResult {
        tool_use_id: Cow<'a, str>,
        content: &'a str,
        is_error: bool,
    },
    #[serde(untagged)]
    Native(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: &'a str,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: Cow<'a, Value>,
}

#[derive(Serialize)]
struct OutputConfig<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<JsonSchema<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    effort: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "json_schema")]
struct JsonSchema<'a> {
    schema: &'a RawValue,
}

pub fn body<'a>(call: &'a Outgoing<'a>) -> Body<'a> {
    let max_tokens = call.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS);
    let (thinking, effort) = match (call.reasoning_effort, call.family) {
        (None | Some("none"), _) => (None, None),
        (Some(effort), Family::Claude { version }) if version < (4, 6) => {
            let budget = outgoing::thinking_budget(effort).min(max_tokens / 2);
            ((budget >= LEAST_THINKING).then(|| json!({"type": "enabled", "budget_tokens": budget})), None)
        }
        (Some(effort), _) => {
            (Some(json!({"type": "adaptive"})), Some(if effort == "minimal" { "low" } else { effort }))
        }
    };
    let format = match call.format {
        Some(Format::Schema(fitted)) => Some(JsonSchema { schema: &fitted.schema }),
        Some(Format::JsonObject) | None => None,
    };
    let tools = tools(call);
    let may_call = !call.tools.is_empty() && !call.forbid_tools;
    Body {
        model: call.model,
        max_tokens,
        system: has_text(&call.system).then_some([System { text: &call.system, cache_control: CACHED }]),
        messages: messages(call),
        tool_choice: (!tools.is_empty() && !may_call).then_some(Kind { r#type: "none" }),
        tools,
        output_config: (format.is_some() || effort.is_some()).then_some(OutputConfig { format, effort }),
        thinking,
        // Its scale ends at 1, where the others' end at 2.
        temperature: call.temperature.map(|temperature| temperature.min(1.0)),
        cache_control: call.is_worth_caching().then_some(CACHED),
        stream: call.stream,
    }
}

fn tools<'a>(call: &Outgoing<'a>) -> Vec<Tool<'a>> {
    if call.tools.is_empty() {
        // A conversation that holds tool calls is refused unless it lists tools.
        let called =
            call.turns.iter().flat_map(|turn| &turn.tool_calls).map(|call| outgoing::tool_name(&call.name));
        let stand_in =
            |name| Tool { name, description: "", input_schema: Cow::Owned(json!({"type": "object"})) };
        return called.collect::<BTreeSet<_>>().into_iter().map(stand_in).collect();
    }
    let tools = call.tools.iter().map(|tool| Tool {
        name: &tool.name,
        description: &tool.description,
        input_schema: parameters(tool, call.family),
    });
    tools.collect()
}

fn messages<'a>(call: &Outgoing<'a>) -> Vec<Turn<'a>> {
    let mut turns = Vec::new();
    let mut ids = CallIds::default();
    // Thinking is bound to the tools that it was written with.
    let tools_are_gone = call.tools.is_empty() && call.turns.iter().any(|turn| !turn.tool_calls.is_empty());
    for turn in call.turns {
        let role = if turn.role == Speaker::Assistant { "assistant" } else { "user" };
        let blocks = match call.native(turn).and_then(Value::as_array).filter(|_| !tools_are_gone) {
            Some(native) => native.iter().map(Block::Native).collect(),
            None => blocks(turn, call, &mut ids),
        };
        outgoing::append(&mut turns, role, blocks);
    }
    turns.into_iter().map(|(role, content)| Turn { role, content }).collect()
}

fn blocks<'a>(turn: &'a Message, call: &Outgoing<'a>, ids: &mut CallIds<'a>) -> Vec<Block<'a>> {
    if let Some(answered) = &turn.answers {
        let tool_use_id = ids.latest(&answered.id);
        return vec![Block::ToolResult { tool_use_id, content: &turn.content, is_error: answered.is_error }];
    }
    let text = has_text(&turn.content).then_some(Block::Text { text: &turn.content });
    let tool_uses = turn.tool_calls.iter().map(|tool_call| Block::ToolUse {
        id: ids.next(&tool_call.id),
        name: outgoing::tool_name(&tool_call.name),
        input: outgoing::arguments(tool_call),
    });
    call.attachments_of(turn).iter().map(attachment).chain(text).chain(tool_uses).collect()
}

/// A blank text block is refused.
fn has_text(text: &str) -> bool {
    !text.trim().is_empty()
}

fn attachment(file: &Attachment) -> Block<'_> {
    let source = Source { media_type: &file.media_type, data: &file.data };
    if outgoing::is_pdf(file) {
        Block::Document { source, title: outgoing::file_name(file) }
    } else {
        Block::Image { source }
    }
}

/// Ids must be plain and unique in the conversation, which those of another model need not be.
#[derive(Default)]
struct CallIds<'a> {
    uses: HashMap<&'a str, u32>,
}

impl<'a> CallIds<'a> {
    fn next(&mut self, id: &'a str) -> Cow<'a, str> {
        *self.uses.entry(id).or_default() += 1;
        self.latest(id)
    }

    fn latest(&self, id: &'a str) -> Cow<'a, str> {
        let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        match self.uses.get(id) {
            None => id.into(),
            Some(1) if is_plain => id.into(),
            Some(uses) => outgoing::portable_id(&format!("{id} {uses}")).into(),
        }
    }
}
