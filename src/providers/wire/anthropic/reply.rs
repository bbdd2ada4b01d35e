//! An Anthropic Messages reply. A stream builds, block by block, the message that a body holds whole.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::domain::{Finish, ModelReply, Object, Usage};
use crate::providers::Failure;
use crate::providers::wire::incoming::{self, Decoder, MOST_PARTS, count, take, text};

/// Where a tool's input gathers while it is streamed.
const PARTIAL_INPUT: &str = "partial_json";

#[derive(Default)]
pub struct Reply {
    blocks: BTreeMap<u64, Object>,
    counts: Object,
    stop_reason: Value,
    stop_details: Value,
    has_ended: bool,
}

impl Decoder for Reply {
    fn body(&mut self, body: &[u8]) -> Result<(), Failure> {
        let mut message: Value = incoming::parse(body)?;
        self.note_counts(take(&mut message, "usage"));
        incoming::check(&message["error"])?;
        self.note_stop(&mut message);
        self.has_ended = true;
        let blocks = incoming::into_list(take(&mut message, "content"));
        (0..).zip(blocks).try_for_each(|(index, block)| self.start_block(index, block))
    }

    fn event(&mut self, data: &str, show: &mut dyn FnMut(&str)) -> Result<bool, Failure> {
        let mut event: Value = incoming::parse(data.as_bytes())?;
        incoming::check(&event["error"])?;
        let index = count(&event["index"]);
        match text(&take(&mut event, "type")) {
            "message_start" => self.note_counts(take(&mut take(&mut event, "message"), "usage")),
            "content_block_start" => {
                show(text(&event["content_block"]["text"]));
                self.start_block(index, take(&mut event, "content_block"))?;
            }
            "content_block_delta" => {
                let block = self.blocks.get_mut(&index).ok_or_else(incoming::cut_short)?;
                for field in ["text", "thinking", "signature", PARTIAL_INPUT] {
                    if let Some(piece) = event["delta"][field].as_str() {
                        incoming::extend(block, field, piece);
                    }
                }
                show(text(&event["delta"]["text"]));
            }
            "message_delta" => {
                self.note_counts(take(&mut event, "usage"));
                self.note_stop(&mut take(&mut event, "delta"));
            }
            "message_stop" => self.has_ended = true,
            _ => {}
        }
        Ok(self.has_ended)
    }

    fn usage(&self) -> Option<Usage> {
        let tokens = |name| self.counts.get(name).map_or(0, count);
        let (read, written) = (tokens("cache_read_input_tokens"), tokens("cache_creation_input_tokens"));
        Some(Usage {
            input_tokens: self
                .counts
                .get("input_tokens")?
                .as_u64()?
                .saturating_add(read)
                .saturating_add(written),
            output_tokens: tokens("output_tokens"),
            cache_read_tokens: read,
            cache_write_tokens: written,
            reasoning_tokens: self
                .counts
                .get("output_tokens_details")
                .map_or(0, |more| count(&more["thinking_tokens"])),
        })
    }

    fn finish(self: Box<Self>) -> Result<ModelReply, Failure> {
        let finish = match self.stop_reason.as_str().filter(|_| self.has_ended) {
            None => return Err(incoming::cut_short()),
            Some("end_turn" | "stop_sequence" | "tool_use") => Finish::Complete,
            Some("max_tokens" | "model_context_window_exceeded") => Finish::Truncated,
            Some("refusal") => return Ok(incoming::refusal(text(&self.stop_details["explanation"]))),
            // `pause_turn` is among these: it comes only with Anthropic's own tools, which are never sent.
            Some(reason) => return Err(incoming::unknown_finish(reason)),
        };
        let (mut content, mut calls, mut blocks) = (String::new(), Vec::new(), Vec::new());
        for mut block in self.blocks.into_values() {
            let streamed_input = block.shift_remove(PARTIAL_INPUT).filter(|input| input != "");
            let mut block = Value::Object(block);
            if block["type"] == "tool_use" {
                let input = streamed_input.as_ref().unwrap_or(&block["input"]);
                let call = incoming::tool_call(text(&block["id"]), text(&block["name"]), input);
                block["input"] = call.arguments.as_object().cloned().unwrap_or_default().into();
                calls.push(call);
            } else if block["type"] == "text" {
                content.push_str(text(&block["text"]));
                // The API writes blank text blocks, and refuses to take them back.
                if text(&block["text"]).trim().is_empty() {
                    continue;
                }
            }
            blocks.push(block);
        }
        let has_state = blocks.iter().any(|block| block["type"] != "text" && block["type"] != "tool_use");
        Ok(incoming::turn(content, calls, has_state.then(|| blocks.into()), finish))
    }
}

impl Reply {
    fn start_block(&mut self, index: u64, block: Value) -> Result<(), Failure> {
        if let Value::Object(block) = block {
            self.blocks.insert(index, block);
        }
        if self.blocks.len() > MOST_PARTS { Err(incoming::oversized()) } else { Ok(()) }
    }

    /// Streamed counts are running totals, and a later event may leave some out.
    fn note_counts(&mut self, usage: Value) {
        if let Value::Object(counts) = usage {
            self.counts.extend(counts.into_iter().filter(|(_, count)| !count.is_null()));
        }
    }

    fn note_stop(&mut self, holder: &mut Value) {
        if holder["stop_reason"].is_string() {
            self.stop_reason = take(holder, "stop_reason");
            self.stop_details = take(holder, "stop_details");
        }
    }
}
