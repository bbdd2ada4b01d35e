//! A Chat Completions reply. A whole body has the shape of a single chunk.

use serde::Deserialize;
use serde_json::{Value, json};

use super::content::Content;
use crate::domain::{Finish, ModelReply, Object, Usage};
use crate::providers::Failure;
use crate::providers::wire::incoming::{self, Decoder, MOST_PARTS, text};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<Counts>,
    error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    message: Option<Piece>,
    delta: Option<Piece>,
    finish_reason: Option<String>,
    native_finish_reason: Option<String>,
    error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Piece {
    /// Text or, from Mistral, a list of parts.
    content: Value,
    refusal: Option<String>,
    tool_calls: Option<Vec<CallPiece>>,
    reasoning: Value,
    reasoning_content: Value,
    reasoning_details: Option<Vec<Object>>,
    extra_content: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CallPiece {
    index: Option<u64>,
    id: Option<String>,
    function: Value,
    extra_content: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Counts {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    total_tokens: Option<u64>,
    prompt_tokens_details: Option<Details>,
    completion_tokens_details: Option<Details>,
    prompt_cache_hit_tokens: Option<u64>,
    cost: Value,
    is_byok: Option<bool>,
    cost_details: Value,
}

#[derive(Default, Clone, Copy, Deserialize)]
#[serde(default)]
struct Details {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
}

#[derive(Default)]
pub struct Reply {
    content: Content,
    refusal: String,
    calls: Vec<Call>,
    /// The message's fields that a tool loop has to send back.
    state: Object,
    reasoning_details: Vec<Object>,
    finish_reason: Option<String>,
    counts: Option<Counts>,
    has_ended: bool,
}

#[derive(Default)]
struct Call {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    extra_content: Value,
}

impl Decoder for Reply {
    fn body(&mut self, body: &[u8]) -> Result<(), Failure> {
        let chunk: Chunk = incoming::parse(body)?;
        let has_message = chunk.choices.iter().flatten().any(|choice| choice.message.is_some());
        self.absorb(chunk)?;
        if has_message {
            self.has_ended = true;
            self.finish_reason.get_or_insert_with(|| "stop".to_owned());
        }
        Ok(())
    }

    fn event(&mut self, data: &str, show: &mut dyn FnMut(&str)) -> Result<bool, Failure> {
        let chunk: Chunk = incoming::parse(data.as_bytes())?;
        let has_usage = chunk.usage.is_some();
        self.absorb(chunk)?;
        // Nothing that matters comes after these two, and some servers send no `[DONE]`.
        self.has_ended |= has_usage && self.finish_reason.is_some();
        show(self.content.unseen());
        Ok(false)
    }

    fn done(&mut self) {
        self.has_ended = true;
    }

    fn usage(&self) -> Option<Usage> {
        let counts = self.counts.as_ref()?;
        let input_tokens = counts.prompt_tokens?;
        let visible = counts.completion_tokens.unwrap_or(0);
        // Gemini and xAI count reasoning in the total alone.
        let output_tokens = visible.max(counts.total_tokens.unwrap_or(0).saturating_sub(input_tokens));
        let (input, output) = (counts.prompt_tokens_details, counts.completion_tokens_details);
        let (input, output) = (input.unwrap_or_default(), output.unwrap_or_default());
        Some(Usage {
            input_tokens,
            output_tokens,
            cache_read_tokens: input.cached_tokens.or(counts.prompt_cache_hit_tokens).unwrap_or(0),
            cache_write_tokens: input.cache_write_tokens.unwrap_or(0),
            reasoning_tokens: output.reasoning_tokens.unwrap_or(output_tokens - visible),
        })
    }

    fn billed(&self) -> Option<f64> {
        let counts = self.counts.as_ref()?;
        // With the user's own upstream key, `cost` is only OpenRouter's fee.
        let upstream =
            counts.cost_details["upstream_inference_cost"].as_f64().filter(|_| counts.is_byok == Some(true));
        Some(counts.cost.as_f64()? + upstream.unwrap_or(0.0)).filter(|dollars| *dollars >= 0.0)
    }

    fn finish(mut self: Box<Self>) -> Result<ModelReply, Failure> {
        let finish = match self.finish_reason.as_deref().filter(|_| self.has_ended) {
            None => return Err(incoming::cut_short()),
            _ if !self.refusal.is_empty() => return Ok(incoming::refusal(&self.refusal)),
            Some("content_filter") => return Ok(incoming::refusal("A content filter stopped the reply.")),
            Some("stop" | "tool_calls" | "function_call" | "eos" | "end_turn" | "stop_sequence") => {
                Finish::Complete
            }
            Some(reason) if is_truncation(reason) => Finish::Truncated,
            Some(reason @ ("error" | "insufficient_system_resource")) => {
                return Err(Failure::unavailable(incoming::unknown_finish(reason).message));
            }
            Some(reason) => return Err(incoming::unknown_finish(reason)),
        };
        let native = self.native();
        let calls = self
            .calls
            .into_iter()
            .map(|call| incoming::tool_call(&call.id, &call.name, &call.arguments.into()));
        Ok(incoming::turn(self.content.into_answer(), calls.collect(), native, finish))
    }
}

fn is_truncation(reason: &str) -> bool {
    ["length", "model_length", "max_tokens", "max_output_tokens"]
        .iter()
        .any(|cut| reason.eq_ignore_ascii_case(cut))
}

impl Reply {
    fn absorb(&mut self, chunk: Chunk) -> Result<(), Failure> {
        if let Some(counts) = chunk.usage {
            self.counts = Some(counts);
        }
        incoming::check(&chunk.error)?;
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return Ok(()) };
        incoming::check(&choice.error)?;
        // OpenRouter calls a cut-off tool call `tool_calls`, and tells the truth in the other field.
        let reason =
            choice.native_finish_reason.filter(|native| is_truncation(native)).or(choice.finish_reason);
        if let Some(reason) = reason.filter(|reason| !reason.is_empty())
            && !self.finish_reason.as_deref().is_some_and(is_truncation)
        {
            self.finish_reason = Some(reason);
        }
        let is_whole = choice.delta.is_none();
        let Some(piece) = choice.delta.or(choice.message) else { return Ok(()) };
        self.content.push(piece.content);
        self.refusal.extend(piece.refusal);
        for (field, thought) in
            [("reasoning", piece.reasoning), ("reasoning_content", piece.reasoning_content)]
        {
            if let Some(thought) = thought.as_str() {
                incoming::extend(&mut self.state, field, thought);
            }
        }
        if !piece.extra_content.is_null() {
            self.state.insert("extra_content".into(), piece.extra_content);
        }
        for detail in piece.reasoning_details.into_iter().flatten() {
            self.add_reasoning_detail(detail, is_whole);
        }
        for call in piece.tool_calls.into_iter().flatten() {
            self.add_to_call(call, is_whole);
            if self.calls.len() > MOST_PARTS {
                return Err(incoming::oversized());
            }
        }
        Ok(())
    }

    fn add_reasoning_detail(&mut self, detail: Object, is_whole: bool) {
        let continued = self.reasoning_details.last_mut().filter(|last| {
            let is_same = ["type", "index"].iter().all(|field| last.get(*field) == detail.get(*field));
            !is_whole && is_same && !detail.contains_key("data")
        });
        let Some(last) = continued else { return self.reasoning_details.push(detail) };
        for (field, value) in detail {
            match (field.as_str(), &value) {
                ("text" | "summary", Value::String(piece)) => incoming::extend(last, &field, piece),
                (_, Value::Null) => {}
                _ => drop(last.insert(field, value)),
            }
        }
    }

    fn add_to_call(&mut self, piece: CallPiece, is_whole: bool) {
        let (id, name) = (piece.id.unwrap_or_default(), text(&piece.function["name"]));
        let latest = self.calls.iter().rposition(|call| piece.index.is_none() || call.index == piece.index);
        // Some servers number every call 0, or none at all; a new id or a second name then starts the next.
        let continued = latest.filter(|&at| {
            let call = &self.calls[at];
            let is_next =
                if id.is_empty() { piece.index.is_none() || call.id.is_empty() } else { id != call.id };
            !is_whole && (name.is_empty() || call.name.is_empty() || !is_next)
        });
        let at = continued.unwrap_or_else(|| {
            self.calls.push(Call { index: piece.index, ..Call::default() });
            self.calls.len() - 1
        });
        let call = &mut self.calls[at];
        if call.id.is_empty() {
            call.id = id;
        }
        if call.name.is_empty() {
            name.clone_into(&mut call.name);
        }
        match &piece.function["arguments"] {
            Value::Null => {}
            Value::String(fragment) => call.arguments.push_str(fragment),
            parsed => call.arguments = parsed.to_string(),
        }
        if !piece.extra_content.is_null() {
            call.extra_content = piece.extra_content;
        }
    }

    /// Reasoning is wanted back only within a tool loop.
    fn native(&mut self) -> Option<Value> {
        if self.calls.is_empty() {
            return None;
        }
        if !self.reasoning_details.is_empty() {
            self.state.shift_remove("reasoning");
            self.state.insert("reasoning_details".into(), self.reasoning_details.drain(..).collect());
        }
        let calls: Vec<Value> = self.calls.iter_mut().map(|call| call.extra_content.take()).collect();
        let has_state = !self.state.is_empty() || calls.iter().any(|extra| !extra.is_null());
        has_state.then(|| json!({"message": self.state, "calls": calls}))
    }
}
