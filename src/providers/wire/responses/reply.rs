//! An OpenAI Responses reply. A stream's last event holds the whole response.

use serde::Deserialize;
use serde_json::Value;

use crate::domain::{Finish, ModelReply, Usage};
use crate::providers::Failure;
use crate::providers::wire::incoming::{self, Decoder, MOST_PARTS, count, text};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Response {
    status: Option<String>,
    output: Option<Vec<Value>>,
    usage: Value,
    incomplete_details: Value,
    error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    r#type: String,
    delta: Value,
    item: Value,
    response: Option<Response>,
    error: Value,
}

#[derive(Default)]
pub struct Reply {
    response: Response,
    /// For servers whose last event leaves the output out.
    streamed_items: Vec<Value>,
    in_commentary: bool,
}

impl Decoder for Reply {
    fn body(&mut self, body: &[u8]) -> Result<(), Failure> {
        self.response = incoming::parse(body)?;
        Ok(())
    }

    fn event(&mut self, data: &str, show: &mut dyn FnMut(&str)) -> Result<bool, Failure> {
        let event: Event = incoming::parse(data.as_bytes())?;
        incoming::check(&event.error)?;
        match event.r#type.as_str() {
            "error" => return Err(Failure::within_success(&incoming::parse(data.as_bytes())?)),
            "response.output_item.added" => self.in_commentary = is_commentary(&event.item),
            "response.output_item.done" if self.streamed_items.len() >= MOST_PARTS => {
                return Err(incoming::oversized());
            }
            "response.output_item.done" => self.streamed_items.push(event.item),
            "response.output_text.delta" if !self.in_commentary => show(text(&event.delta)),
            last @ ("response.completed" | "response.incomplete" | "response.failed") => {
                self.response = event.response.unwrap_or_default();
                self.response.status.get_or_insert_with(|| last.trim_start_matches("response.").to_owned());
                return Ok(true);
            }
            _ => {}
        }
        Ok(false)
    }

    fn usage(&self) -> Option<Usage> {
        let usage = &self.response.usage;
        Some(Usage {
            input_tokens: usage["input_tokens"].as_u64()?,
            output_tokens: count(&usage["output_tokens"]),
            cache_read_tokens: count(&usage["input_tokens_details"]["cached_tokens"]),
            cache_write_tokens: count(&usage["input_tokens_details"]["cache_write_tokens"]),
            reasoning_tokens: count(&usage["output_tokens_details"]["reasoning_tokens"]),
        })
    }

    fn finish(self: Box<Self>) -> Result<ModelReply, Failure> {
        let Response { status, output, incomplete_details, error, .. } = self.response;
        incoming::check(&error)?;
        let finish = match (status.as_deref(), text(&incomplete_details["reason"])) {
            (Some("completed"), _) => Finish::Complete,
            (Some("incomplete"), "content_filter") => {
                return Ok(incoming::refusal("A content filter stopped the reply."));
            }
            (Some("incomplete"), _) => Finish::Truncated,
            (Some(status), _) => {
                return Err(Failure::unavailable(format!("the response's status is `{status}`")));
            }
            (None, _) => return Err(incoming::cut_short()),
        };
        let mut items = output.filter(|items| !items.is_empty()).unwrap_or(self.streamed_items);
        let of_type = |kind: &'static str| items.iter().filter(move |item| item["type"] == kind);
        if let Some(refusal) = of_type("message").flat_map(parts).find(|part| part["type"] == "refusal") {
            return Ok(incoming::refusal(text(&refusal["refusal"])));
        }
        let calls: Vec<_> = of_type("function_call")
            .map(|call| incoming::tool_call(text(&call["call_id"]), text(&call["name"]), &call["arguments"]))
            .collect();
        // Commentary goes with tool calls, and is never the answer.
        let said = of_type("message").filter(|message| !calls.is_empty() || !is_commentary(message));
        let content = said.flat_map(parts).map(|part| text(&part["text"])).collect();

        // A reasoning item is refused without the item that followed it.
        while items.pop_if(|item| item["type"] == "reasoning").is_some() {}
        let has_state = items.iter().any(|item| item["type"] == "reasoning" || item["phase"].is_string());
        Ok(incoming::turn(content, calls, has_state.then(|| items.into()), finish))
    }
}

fn parts(message: &Value) -> impl Iterator<Item = &Value> {
    message["content"].as_array().into_iter().flatten()
}

fn is_commentary(item: &Value) -> bool {
    item["phase"] == "commentary"
}
