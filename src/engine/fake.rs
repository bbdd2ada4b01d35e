//! Scripted replies in place of a provider.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use crate::domain::{
    Delta, ErrorCode, Fake, Finish, Invalid, Message, ModelOutcome, ModelReply, ModelRequest, Object, Role,
    RunError, Speaker, ToolCall, Usage, json, output_text,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FakeCall {
    name: String,
    arguments: Option<Value>,
}

/// Refuses replies that could not be played.
pub fn validate(fake: &Fake) -> Result<(), Invalid> {
    for role in [Role::Agent, Role::Planner, Role::Reviewer, Role::Judge] {
        for (index, reply) in fake.replies(role).iter().enumerate() {
            let path = || format!("fake.{}[{index}]", json::wire_name(&role));
            let _playable = read(reply, index).map_err(|invalid| invalid.under(&path()))?;
        }
    }
    Ok(())
}

pub(super) fn answer(fake: &Fake, role: Role, index: usize, request: ModelRequest<'_>) -> ModelOutcome {
    let Some(scripted) = fake.replies(role).get(index) else {
        let (role, count) = (json::wire_name(&role), fake.replies(role).len());
        let message =
            format!("The loop called the {role} more often than fake.{role} has replies ({count}).");
        return ModelOutcome::failed(RunError::new(ErrorCode::FakeExhausted, message));
    };
    let unplayable = |invalid: Invalid| Err(RunError::new(ErrorCode::Internal, invalid.detail));
    let message = match read(scripted, index).unwrap_or_else(unplayable) {
        Ok(message) => message,
        Err(error) => return ModelOutcome::failed(error),
    };
    if let Some(on_delta) = request.on_delta {
        message.content.split_inclusive(' ').for_each(|word| on_delta(Delta::Text(word)));
    }
    let usage = Usage {
        input_tokens: estimate_tokens(request.messages),
        output_tokens: tokens_in(&message),
        ..Usage::default()
    };
    let reply = Ok(ModelReply { message, finish: Finish::Complete });
    ModelOutcome { reply, usage: Some(usage), cost: None, retries: 0, throttled_ms: 0.0 }
}

fn read(scripted: &Value, index: usize) -> Result<Result<Message, RunError>, Invalid> {
    let only = |name| scripted.as_object().filter(|fields| fields.len() == 1)?.get(name).cloned();
    if let Some(code) = only("error") {
        let code: ErrorCode = json::decode(code).map_err(|invalid| invalid.under("error"))?;
        return Ok(Err(RunError::new(code, format!("A faked `{code}` error."))));
    }
    let Some(calls) = only("toolCalls") else {
        return Ok(Ok(Message::new(Speaker::Assistant, output_text(scripted))));
    };
    let calls: Vec<FakeCall> = json::decode(calls).map_err(|invalid| invalid.under("toolCalls"))?;
    let tool_calls = calls.into_iter().enumerate().map(|(place, FakeCall { name, arguments })| {
        let arguments = arguments.filter(|given| !given.as_array().is_some_and(Vec::is_empty));
        let arguments = arguments.unwrap_or_else(|| Object::new().into());
        ToolCall { id: format!("fake_{index}_{place}"), name, arguments }
    });
    Ok(Ok(Message { tool_calls: tool_calls.collect(), ..Message::new(Speaker::Assistant, "") }))
}

/// About four bytes to a token.
pub(super) fn estimate_tokens(messages: &[Arc<Message>]) -> u64 {
    messages.iter().map(|message| tokens_in(message)).sum()
}

fn tokens_in(message: &Message) -> u64 {
    let calls = message.tool_calls.iter().map(|call| call.name.len());
    (message.content.len() + calls.sum::<usize>()).div_ceil(4) as u64
}
