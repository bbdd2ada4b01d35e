//! Decides what to send to a model, and what to change when the model turns a parameter down.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use super::family::Family;
use super::schema::Fitted;
use super::wire::{ANTHROPIC_MAX_TOKENS, Format, Outgoing};
use super::{Failure, Fault, Model};
use crate::config::providers::{Protocol, StructuredOutput};
use crate::domain::{Finish, ModelReply, ModelRequest, Speaker};

/// Anthropic wants replies that may be longer than this streamed.
const LONGEST_UNSTREAMED: u32 = 21_000;

/// What a model has shown about itself that its name did not say.
#[derive(Default)]
pub struct Habits {
    rejects_temperature: AtomicBool,
    rejects_stream_options: AtomicBool,
    wants_completion_tokens: AtomicBool,
    ignores_schemas: AtomicBool,
    /// A cap that was refused as more than the model can write; 0 when none was.
    excessive_cap: AtomicU32,
}

/// The choices for one call.
pub struct Plan<'a> {
    model: &'a Model,
    request: &'a ModelRequest<'a>,
    schema: Option<&'a Fitted>,
    output: StructuredOutput,
    affordable_tokens: Option<u32>,
    temperature: bool,
    reasoning_effort: bool,
    stream_options: bool,
    completion_tokens: bool,
}

impl<'a> Plan<'a> {
    pub fn new(model: &'a Model, request: &'a ModelRequest<'a>, schema: Option<&'a Fitted>) -> Self {
        let Model { family, habits, .. } = model;
        let needless_from = match (model.endpoint.settings.protocol, habits.excessive_cap.load(Relaxed)) {
            (Protocol::Anthropic, _) => ANTHROPIC_MAX_TOKENS,
            (_, 0) => u32::MAX,
            (_, cap) => cap,
        };
        Self {
            model,
            request,
            schema,
            output: schema
                .map_or(StructuredOutput::Prompt, |schema| structured_output(model, request, schema)),
            affordable_tokens: request.affordable_tokens.filter(|tokens| *tokens < needless_from),
            temperature: request.temperature.is_some()
                && family.takes_temperature(request.reasoning_effort)
                && !habits.rejects_temperature.load(Relaxed),
            reasoning_effort: request.reasoning_effort.is_some() && *family != Family::Gpt { reasons: false },
            stream_options: !habits.rejects_stream_options.load(Relaxed),
            completion_tokens: matches!(family, Family::Gpt { reasons: true })
                || habits.wants_completion_tokens.load(Relaxed),
        }
    }

    pub fn is_streamed(&self) -> bool {
        let is_anthropic = self.model.endpoint.settings.protocol == Protocol::Anthropic;
        self.request.on_delta.is_some()
            || (is_anthropic && self.request.max_tokens > Some(LONGEST_UNSTREAMED))
    }

    pub fn outgoing(&self) -> Outgoing<'a> {
        let request = self.request;
        let (system, turns) = match request.messages.split_first() {
            Some((first, rest)) if first.role == Speaker::System => (first.content.as_str(), rest),
            _ => ("", request.messages),
        };
        let system = match self.schema.filter(|_| self.output != StructuredOutput::Schema) {
            Some(schema) if system.is_empty() => Cow::Borrowed(schema.instruction.as_str()),
            Some(schema) => Cow::Owned(format!("{system}\n\n{}", schema.instruction)),
            None => Cow::Borrowed(system),
        };
        let format = self.schema.and_then(|schema| match self.output {
            StructuredOutput::Schema | StructuredOutput::SchemaAndPrompt => Some(Format::Schema(schema)),
            StructuredOutput::JsonObject => Some(Format::JsonObject),
            StructuredOutput::Prompt => None,
        });
        Outgoing {
            provider: &self.model.endpoint.settings.name,
            model_id: &self.model.id,
            model: &self.model.name,
            family: self.model.family,
            system,
            turns,
            attachments: request.attachments,
            tools: request.tools,
            forbid_tools: request.forbid_tools && !request.tools.is_empty(),
            format,
            temperature: request.temperature.filter(|_| self.temperature),
            max_tokens: request.max_tokens.or(self.affordable_tokens),
            reasoning_effort: request.reasoning_effort.filter(|_| self.reasoning_effort),
            stream: self.is_streamed(),
            stream_options: self.stream_options,
            completion_tokens: self.completion_tokens,
        }
    }

    /// Gives up what the provider objects to, if the call can do without it. A rejected request costs nothing.
    pub fn give_way(&mut self, failure: &Failure) -> bool {
        let complaint = failure.message.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| complaint.contains(word));
        let unsupported =
            says(&["support", "deprecated", "not permitted", "not allowed", "unknown", "unrecognized"]);
        let habits = &self.model.habits;
        if failure.fault == Fault::ContextLength {
            // Some servers count the cap as part of the prompt.
            return self.affordable_tokens.take().is_some();
        } else if self.temperature && unsupported && says(&["temperature"]) {
            self.temperature = false;
            // Some models reject it only while they reason.
            habits.rejects_temperature.fetch_or(!self.reasoning_effort, Relaxed);
        } else if !self.completion_tokens
            && unsupported
            && says(&["max_completion_tokens"])
            && !says(&["too large"])
        {
            self.completion_tokens = true;
            habits.wants_completion_tokens.store(true, Relaxed);
        } else if let Some(cap) = self.affordable_tokens.take_if(|_| says(&["tokens"])) {
            habits.excessive_cap.store(cap, Relaxed);
        } else if self.stream_options && self.is_streamed() && says(&["stream_options"]) {
            self.stream_options = false;
            habits.rejects_stream_options.store(true, Relaxed);
        } else if self.reasoning_effort && unsupported && says(&["effort", "thinking"]) && !says(&["value"]) {
            self.reasoning_effort = false;
        } else if self.output != StructuredOutput::Prompt
            && says(&[
                "schema",
                "response_format",
                "output format",
                "mime type",
                "json mode",
                "json_object",
                "grammar",
            ])
        {
            let has_json_mode = self.model.endpoint.settings.protocol != Protocol::Anthropic;
            let may_try_it = has_json_mode && self.output != StructuredOutput::JsonObject;
            self.output = if may_try_it { StructuredOutput::JsonObject } else { StructuredOutput::Prompt };
        } else {
            return false;
        }
        true
    }

    /// Undoes what fitting the schema did to the answer.
    pub fn receive(&self, reply: &mut ModelReply) {
        let is_answer = reply.finish == Finish::Complete && reply.message.tool_calls.is_empty();
        let Some(schema) = self.schema.filter(|_| is_answer) else { return };
        let text = &mut reply.message.content;
        if self.output == StructuredOutput::Schema && text.trim_start().starts_with(|first| first != '{') {
            self.model.habits.ignores_schemas.store(true, Relaxed);
        }
        if schema.is_wrapped {
            schema.unwrap(text);
        }
    }
}

fn structured_output(model: &Model, request: &ModelRequest<'_>, schema: &Fitted) -> StructuredOutput {
    let settings = &model.endpoint.settings;
    let is_at_odds_with_tools = !request.tools.is_empty() && !model.family.combines_tools_and_schema();
    if (is_at_odds_with_tools && !request.forbid_tools)
        || (settings.protocol == Protocol::Anthropic && !schema.is_strict)
    {
        return StructuredOutput::Prompt;
    }
    // Self-hosted servers enforce a schema on Chat Completions alone, and never show it to the model.
    let is_self_hosted = settings.custom_url && model.family == Family::Other;
    let needs_prompt = is_at_odds_with_tools
        || model.habits.ignores_schemas.load(Relaxed)
        || (settings.protocol == Protocol::Gemini && !schema.is_strict)
        || (is_self_hosted && (settings.protocol != Protocol::Chat || schema.has_descriptions));
    match settings.structured_output {
        StructuredOutput::Schema if needs_prompt => StructuredOutput::SchemaAndPrompt,
        configured => configured,
    }
}
