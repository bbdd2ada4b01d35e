//! A run at rest, as a completion or as the last of its chunks.

use std::sync::Arc;

use axum::http::StatusCode;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{call_id, error};
use crate::api::Problem;
use crate::domain::{PendingKind, Run, Status, Usage, created_at, json};

/// What a reply takes from its request.
#[derive(Clone)]
pub struct Framing {
    pub run_id: Uuid,
    pub model: String,
    /// Clients add up the usage of their replies, so none may count what an earlier one did.
    pub already_reported: Usage,
    pub one_call_at_a_time: bool,
}

impl Framing {
    pub fn chunk(&self, delta: Value, finish_reason: Option<&str>) -> Value {
        self.envelope(CHUNK, json!([{"index": 0, "delta": delta, "finish_reason": finish_reason}]))
    }

    fn envelope(&self, object: &str, choices: Value) -> Value {
        json!({
            "id": format!("chatcmpl-{}", self.run_id),
            "object": object,
            "created": created_at(self.run_id).timestamp(),
            "model": self.model,
            "choices": choices,
        })
    }
}

const CHUNK: &str = "chat.completion.chunk";

/// The assistant's turn: an answer, or calls to the client's tools.
pub struct Turn {
    run: Arc<Run>,
    framing: Framing,
    tool_calls: Vec<Value>,
}

impl Turn {
    pub fn new(run: Arc<Run>, framing: Framing) -> Result<Self, Box<Problem>> {
        let id = run.id;
        let for_the_client = run.outcome.pending.iter().filter(|call| call.kind == PendingKind::Result);
        let tool_calls: Vec<Value> = for_the_client
            .take(if framing.one_call_at_a_time { 1 } else { usize::MAX })
            .map(|call| {
                let function = json!({"name": call.name, "arguments": json::to_string(&call.arguments)});
                json!({"id": call_id::encode(id, &call.id), "type": "function", "function": function})
            })
            .collect();

        let (status, code, detail) = match (run.status, &run.outcome.error) {
            (Status::Succeeded, _) => return Ok(Self { run, framing, tool_calls }),
            (Status::Waiting, _) if !tool_calls.is_empty() => return Ok(Self { run, framing, tool_calls }),
            (Status::Failed, Some(failure)) => return Err(error::of_failed_run(failure).into()),
            (Status::Waiting, _) => (
                StatusCode::CONFLICT,
                "approval_required",
                format!("A tool call waits for a person's approval. Give it at POST /runs/{id}/resume."),
            ),
            (Status::Cancelled | Status::Failed, _) => {
                (StatusCode::CONFLICT, "run_cancelled", format!("Run {id} was cancelled."))
            }
            (Status::Queued | Status::Running, _) => (
                StatusCode::SERVICE_UNAVAILABLE,
                "shutting_down",
                format!("This server is shutting down. The run goes on, at GET /runs/{id}."),
            ),
        };
        Err(Problem::new(status, code, detail).into())
    }

    pub fn answer(&self) -> Option<&str> {
        self.run.outcome.output.as_deref()
    }

    pub fn completion(&self) -> Value {
        let mut message = json!({"role": "assistant", "content": self.answer(), "refusal": null});
        if !self.tool_calls.is_empty() {
            message["tool_calls"] = json!(self.tool_calls);
        }
        let choice =
            json!({"index": 0, "message": message, "finish_reason": self.finish_reason(), "logprobs": null});
        let mut completion = self.framing.envelope("chat.completion", json!([choice]));
        completion["usage"] = self.usage();
        completion["agent_loops"] = self.about_run();
        completion
    }

    /// The chunks that follow the text.
    pub fn closing_chunks(&self, with_usage: bool) -> Vec<Value> {
        let mut chunks = Vec::new();
        for (index, call) in self.tool_calls.iter().enumerate() {
            let mut call = call.clone();
            call["index"] = index.into();
            chunks.push(self.framing.chunk(json!({"tool_calls": [call]}), None));
        }
        let mut finish = self.framing.chunk(json!({}), Some(self.finish_reason()));
        finish["agent_loops"] = self.about_run();
        chunks.push(finish);
        if with_usage {
            let mut usage = self.framing.envelope(CHUNK, json!([]));
            usage["usage"] = self.usage();
            chunks.push(usage);
        }
        chunks
    }

    fn finish_reason(&self) -> &'static str {
        let source = self.run.steps.iter().rfind(|step| Some(step.content.as_str()) == self.answer());
        match source {
            _ if !self.tool_calls.is_empty() => "tool_calls",
            Some(step) if step.details.contains_key("truncated") => "length",
            _ => "stop",
        }
    }

    fn usage(&self) -> Value {
        let (total, before) = (&self.run.outcome.spend.usage, &self.framing.already_reported);
        let new = |count: fn(&Usage) -> u64| count(total).saturating_sub(count(before));
        json!({
            "prompt_tokens": new(|usage| usage.input_tokens),
            "completion_tokens": new(|usage| usage.output_tokens),
            "total_tokens": new(Usage::total),
            "prompt_tokens_details": {"cached_tokens": new(|usage| usage.cache_read_tokens)},
            "completion_tokens_details": {"reasoning_tokens": new(|usage| usage.reasoning_tokens)},
        })
    }

    fn about_run(&self) -> Value {
        let outcome = &self.run.outcome;
        json!({
            "runId": self.run.id,
            "loop": self.run.loop_name,
            "model": self.run.model,
            "approved": outcome.approved,
            "fellBack": outcome.fell_back,
            "faked": self.run.faked,
            "inputTokens": outcome.spend.usage.input_tokens,
            "outputTokens": outcome.spend.usage.output_tokens,
            "cost": outcome.spend.cost,
        })
    }
}
