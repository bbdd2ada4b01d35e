//! One model turn, written out as each vendor writes it.

use agent_loops::config::providers::Protocol;
use serde_json::{Value, json};

pub const PROTOCOLS: [Protocol; 4] =
    [Protocol::Chat, Protocol::Responses, Protocol::Anthropic, Protocol::Gemini];

/// Every turn takes 1,000 tokens in, 400 of them cached, and gives 200 out, 50 of them reasoning.
#[derive(Debug, Clone, Default)]
pub struct Said {
    pub text: String,
    pub calls: Vec<(String, Value)>,
    /// Reasoning state that the vendor wants back.
    pub signature: Option<String>,
    pub cut_off: bool,
}

pub fn says(text: &str) -> Said {
    Said { text: text.to_owned(), ..Said::default() }
}

impl Said {
    pub fn body(&self, protocol: Protocol) -> Value {
        match protocol {
            Protocol::Chat => {
                let calls = self.numbered().map(|(_, id, name, arguments)| {
                    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments.to_string()}})
                });
                let message = json!({"role": "assistant", "content": self.text,
                    "reasoning_content": self.signature, "tool_calls": calls.collect::<Value>()});
                json!({"choices": [{"message": message, "finish_reason": self.ending("stop", "tool_calls", "length")}],
                    "usage": {"prompt_tokens": 1000, "completion_tokens": 200, "total_tokens": 1200,
                        "prompt_tokens_details": {"cached_tokens": 400},
                        "completion_tokens_details": {"reasoning_tokens": 50}}})
            }
            Protocol::Responses => {
                let reasoning = self.signature.iter().map(|signature| {
                    json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": signature})
                });
                let message = json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed",
                    "content": [{"type": "output_text", "text": self.text, "annotations": []}]});
                let calls = self.numbered().map(|(_, id, name, arguments)| {
                    json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()})
                });
                json!({"status": self.ending("completed", "completed", "incomplete"), "error": null,
                    "incomplete_details": self.cut_off.then(|| json!({"reason": "max_output_tokens"})),
                    "output": reasoning.chain([message]).chain(calls).collect::<Value>(),
                    "usage": {"input_tokens": 1000, "output_tokens": 200,
                        "input_tokens_details": {"cached_tokens": 400},
                        "output_tokens_details": {"reasoning_tokens": 50}}})
            }
            Protocol::Anthropic => {
                let thinking = self.signature.iter();
                let thinking = thinking
                    .map(|signature| json!({"type": "thinking", "thinking": "Hm.", "signature": signature}));
                let calls = self.numbered();
                let calls = calls.map(|(_, id, name, input)| json!({"type": "tool_use", "id": id, "name": name, "input": input}));
                json!({"type": "message", "stop_reason": self.ending("end_turn", "tool_use", "max_tokens"),
                    "content": thinking.chain([json!({"type": "text", "text": self.text})]).chain(calls).collect::<Value>(),
                    "usage": {"input_tokens": 600, "cache_read_input_tokens": 400, "output_tokens": 200,
                        "output_tokens_details": {"thinking_tokens": 50}}})
            }
            Protocol::Gemini => {
                let calls = self
                    .calls
                    .iter()
                    .map(|(name, args)| json!({"functionCall": {"name": name, "args": args}}));
                let mut signed: Vec<Value> = calls.collect();
                if let Some(signature) = &self.signature {
                    signed.resize(signed.len().max(1), json!({"text": ""}));
                    signed[0]["thoughtSignature"] = signature.as_str().into();
                }
                let parts: Value = [json!({"text": self.text})].into_iter().chain(signed).collect();
                json!({"candidates": [{"content": {"role": "model", "parts": parts},
                        "finishReason": self.ending("STOP", "STOP", "MAX_TOKENS")}],
                    "usageMetadata": {"promptTokenCount": 1000, "cachedContentTokenCount": 400,
                        "candidatesTokenCount": 150, "thoughtsTokenCount": 50}})
            }
        }
    }

    /// The same turn as a stream's events, with text and arguments in pieces of `size` characters.
    pub fn events(&self, protocol: Protocol, size: usize) -> Vec<String> {
        let pieces = |text: &str| -> Vec<String> {
            text.chars().collect::<Vec<_>>().chunks(size).map(String::from_iter).collect()
        };
        let mut whole = self.body(protocol);
        let mut events = Vec::new();
        match protocol {
            Protocol::Chat => {
                let mut delta =
                    |delta: Value| events.push(json!({"choices": [{"delta": delta}], "usage": null}));
                for piece in self.signature.iter().flat_map(|signature| pieces(signature)) {
                    delta(json!({"reasoning_content": piece}));
                }
                pieces(&self.text).iter().for_each(|piece| delta(json!({"content": piece})));
                for (index, id, name, arguments) in self.numbered() {
                    delta(json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name}}]}));
                    for piece in pieces(&arguments.to_string()) {
                        delta(json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}));
                    }
                }
                events.push(json!({"choices": [{"delta": {}, "finish_reason": whole["choices"][0]["finish_reason"]}]}));
                events.push(json!({"choices": [], "usage": whole["usage"]}));
            }
            Protocol::Responses => {
                events.push(json!({"type": "response.created", "response": {"status": "in_progress"}}));
                let deltas = pieces(&self.text).into_iter();
                events.extend(
                    deltas.map(|piece| json!({"type": "response.output_text.delta", "delta": piece})),
                );
                let last = self.ending("response.completed", "response.completed", "response.incomplete");
                events.push(json!({"type": last, "response": whole}));
            }
            Protocol::Anthropic => {
                let mut usage = whole["usage"].clone();
                usage["output_tokens"] = 1.into();
                events.push(json!({"type": "message_start", "message": {"usage": usage}}));
                for (index, block) in whole["content"].as_array_mut().unwrap().iter_mut().enumerate() {
                    let (field, text) = match block["type"].as_str().unwrap() {
                        "tool_use" => {
                            ("partial_json", std::mem::replace(&mut block["input"], json!({})).to_string())
                        }
                        kind => {
                            let field = if kind == "text" { "text" } else { "signature" };
                            (
                                field,
                                std::mem::replace(&mut block[field], json!("")).as_str().unwrap().to_owned(),
                            )
                        }
                    };
                    events
                        .push(json!({"type": "content_block_start", "index": index, "content_block": block}));
                    for piece in pieces(&text) {
                        events.push(
                            json!({"type": "content_block_delta", "index": index, "delta": {field: piece}}),
                        );
                    }
                }
                let delta = json!({"stop_reason": whole["stop_reason"]});
                events
                    .push(json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 200}}));
                events.push(json!({"type": "message_stop"}));
            }
            Protocol::Gemini => {
                let deltas = pieces(&self.text).into_iter();
                events.extend(
                    deltas.map(|piece| json!({"candidates": [{"content": {"parts": [{"text": piece}]}}]})),
                );
                whole["candidates"][0]["content"]["parts"][0]["text"] = "".into();
                events.push(whole);
            }
        }
        events.iter().map(Value::to_string).collect()
    }

    fn numbered(&self) -> impl Iterator<Item = (usize, String, &str, &Value)> {
        let calls = self.calls.iter().enumerate();
        calls.map(|(index, (name, arguments))| (index, format!("call_{index}"), name.as_str(), arguments))
    }

    fn ending(&self, answer: &'static str, tools: &'static str, cut_off: &'static str) -> &'static str {
        match (self.cut_off, self.calls.is_empty()) {
            (true, _) => cut_off,
            (false, true) => answer,
            (false, false) => tools,
        }
    }
}

pub fn event_stream(events: &[String]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}
