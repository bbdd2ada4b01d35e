//! A Gemini `generateContent` reply. A stream is a series of bodies, and has no last event of its own.

use serde_json::Value;

use crate::domain::{Finish, ModelReply, Object, Usage};
use crate::providers::wire::incoming::{self, Decoder, MOST_PARTS, count, take, text};
use crate::providers::{Failure, Fault};

const FILTERS: [&str; 8] = [
    "SAFETY",
    "RECITATION",
    "LANGUAGE",
    "BLOCKLIST",
    "PROHIBITED_CONTENT",
    "SPII",
    "MODEL_ARMOR",
    "ESCALATION",
];

#[derive(Default)]
pub struct Reply {
    parts: Vec<Value>,
    counts: Value,
    finish_reason: Option<String>,
    block_reason: Option<String>,
}

impl Decoder for Reply {
    fn body(&mut self, body: &[u8]) -> Result<(), Failure> {
        // A server that ignores `alt=sse` sends a stream's chunks as one list.
        match incoming::parse(body)? {
            Value::Array(chunks) => chunks.into_iter().try_for_each(|chunk| self.absorb(chunk, &mut |_| {})),
            chunk => self.absorb(chunk, &mut |_| {}),
        }
    }

    fn event(&mut self, data: &str, show: &mut dyn FnMut(&str)) -> Result<bool, Failure> {
        self.absorb(incoming::parse(data.as_bytes())?, show).map(|()| false)
    }

    fn usage(&self) -> Option<Usage> {
        let tokens = |name: &str| count(&self.counts[name]);
        Some(Usage {
            input_tokens: self.counts["promptTokenCount"]
                .as_u64()?
                .saturating_add(tokens("toolUsePromptTokenCount")),
            output_tokens: tokens("candidatesTokenCount").saturating_add(tokens("thoughtsTokenCount")),
            cache_read_tokens: tokens("cachedContentTokenCount"),
            cache_write_tokens: 0,
            reasoning_tokens: tokens("thoughtsTokenCount"),
        })
    }

    fn finish(self: Box<Self>) -> Result<ModelReply, Failure> {
        if let Some(reason) = self.block_reason {
            return Ok(incoming::refusal(&format!("A content filter blocked the prompt ({reason}).")));
        }
        let finish = match self.finish_reason.as_deref() {
            None => return Err(incoming::cut_short()),
            Some("STOP") => Finish::Complete,
            Some("MAX_TOKENS" | "CONTINUATION") => Finish::Truncated,
            Some(filter) if FILTERS.contains(&filter) => {
                return Ok(incoming::refusal(&format!("A content filter stopped the reply ({filter}).")));
            }
            Some(reason @ "MISSING_THOUGHT_SIGNATURE") => {
                return Err(Failure::new(Fault::Rejected, incoming::unknown_finish(reason).message));
            }
            Some(reason) => return Err(incoming::unknown_finish(reason)),
        };
        let content = self.parts.iter().map(answer_text).collect();
        let calls = self.parts.iter().filter_map(|part| part.get("functionCall"));
        let calls =
            calls.map(|call| incoming::tool_call(text(&call["id"]), text(&call["name"]), &call["args"]));
        let calls = calls.collect();
        let has_state =
            |part: &Value| part["thoughtSignature"].is_string() || part["functionCall"]["id"].is_string();
        let native = self.parts.iter().any(has_state).then(|| self.parts.into());
        Ok(incoming::turn(content, calls, native, finish))
    }
}

impl Reply {
    fn absorb(&mut self, mut chunk: Value, show: &mut dyn FnMut(&str)) -> Result<(), Failure> {
        // The counts are running totals.
        if chunk["usageMetadata"]["promptTokenCount"].is_number() {
            self.counts = take(&mut chunk, "usageMetadata");
        }
        incoming::check(&chunk["error"])?;
        if let Some(reason) = chunk["promptFeedback"]["blockReason"].as_str() {
            self.block_reason = Some(reason.to_owned());
        }
        let Some(candidate) = chunk.pointer_mut("/candidates/0") else { return Ok(()) };
        if let Some(reason) = candidate["finishReason"].as_str() {
            self.finish_reason = Some(reason.to_owned());
        }
        for part in incoming::into_list(take(&mut take(candidate, "content"), "parts")) {
            show(answer_text(&part));
            self.add_part(part);
        }
        if self.parts.len() > MOST_PARTS { Err(incoming::oversized()) } else { Ok(()) }
    }

    /// Joins pieces of text. A signature has to stay on the very part that it came with.
    fn add_part(&mut self, part: Value) {
        let is_bare = |part: &Object| part.keys().all(|field| field == "text" || field == "thought");
        match (self.parts.last_mut(), part.as_object().filter(|part| is_bare(part))) {
            (_, Some(_)) if text(&part["text"]).is_empty() => {}
            (Some(Value::Object(last)), Some(piece))
                if is_bare(last) && last.get("thought") == piece.get("thought") =>
            {
                incoming::extend(last, "text", text(&part["text"]));
            }
            _ => self.parts.push(part),
        }
    }
}

fn answer_text(part: &Value) -> &str {
    if part["thought"] == true { "" } else { text(&part["text"]) }
}
