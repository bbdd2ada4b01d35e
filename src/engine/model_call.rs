//! One turn of a model: limits, the journal, fallback models and repair.

use std::sync::Arc;

use futures_util::FutureExt;
use serde_json::Value;
use tokio::time::Instant;

use super::budget::{self, tokens_beside_messages};
use super::execution::{Execution, milliseconds_since};
use super::{Context, Prompt, Reply, fake};
use crate::domain::{
    Delta, ErrorCode, Finish, Key, Message, ModelOutcome, ModelRecord, ModelReply, ModelRequest, Record,
    Role, RunError, Speaker, Tool, json,
};
use crate::telemetry::{metrics, traces};

/// The tools that a turn lists, and whether it may call them.
#[derive(Clone, Copy, Default)]
pub(super) struct Offer<'a> {
    pub tools: &'a [Tool],
    pub callable: bool,
}

pub(super) enum Turn {
    Answered(Reply),
    /// The message has been added to the prompt.
    CalledTools(Arc<Message>),
}

/// A call's record and, for a structured reply, its parsed text.
type Called = (Arc<ModelRecord>, Option<Value>);

impl Context {
    /// Asks a model, without tools.
    pub async fn ask(&mut self, mut prompt: Prompt) -> Result<Reply, RunError> {
        match self.turn(&mut prompt, Offer::default()).await? {
            Turn::Answered(reply) => Ok(reply),
            Turn::CalledTools(_) => Err(unusable("it calls a tool, and none is offered")),
        }
    }

    /// Gets one usable reply, sending an empty or unfit one back to be mended.
    pub(super) async fn turn(&mut self, prompt: &mut Prompt, mut offer: Offer<'_>) -> Result<Turn, RunError> {
        let asked = prompt.messages.len();
        let mut unfit: Option<(RunError, Arc<Message>)> = None;
        for _ in 0..=prompt.repairs {
            if let Some((error, reply)) = &unfit {
                prompt.messages.truncate(asked);
                // An answer that is sent back is revised, and its work is not to be done again.
                let has_used_tools = prompt.messages.last().is_some_and(|last| last.role == Speaker::Tool);
                if offer.callable && has_used_tools && !reply.content.trim().is_empty() {
                    self.next_attempt();
                }
                prompt.messages.extend(repair_request(error, reply));
                // A server that ignores the ban on calls still cannot call what is not listed.
                offer = Some(offer).filter(|offer| offer.callable).unwrap_or_default();
            }
            let (record, data) = self.call_with_fallback(prompt, offer).await;
            match (record.error.clone(), record.reply.clone()) {
                (None, Some(reply)) => {
                    prompt.messages.truncate(asked);
                    return Ok(accept(prompt, offer, reply, &record, data));
                }
                (Some(error), Some(reply)) if error.code == ErrorCode::InvalidOutput => {
                    unfit = Some((error, reply))
                }
                (Some(error), _) if error.code != ErrorCode::FakeExhausted || unfit.is_none() => {
                    return Err(error);
                }
                _ => break,
            }
        }
        let Some((error, reply)) = unfit else { return Err(unusable("it is missing")) };
        if prompt.role == Role::Agent && !reply.content.trim().is_empty() {
            self.step("invalid_output", &reply.content);
        }
        Err(error)
    }

    async fn call_with_fallback(&mut self, prompt: &Prompt, offer: Offer<'_>) -> Called {
        let run = self.run.clone();
        let chosen = prompt.model.as_deref().filter(|model| *model != run.spec.model());
        let fallbacks = &run.spec.agent.fallback_models;
        loop {
            let fallback = self.failed_models.checked_sub(1).map(|index| fallbacks[index].as_str());
            let model = chosen.or(fallback).unwrap_or(run.spec.model());
            let called = run.call_model(self.next_key(), prompt, offer, model).await;
            let provider_failed =
                called.0.error.as_ref().is_some_and(|error| error.code.is_provider_failure());
            if !provider_failed || chosen.is_some() || self.failed_models == fallbacks.len() {
                return called;
            }
            self.failed_models += 1;
        }
    }
}

fn accept(
    prompt: &mut Prompt,
    offer: Offer<'_>,
    mut reply: Arc<Message>,
    record: &ModelRecord,
    data: Option<Value>,
) -> Turn {
    let truncated = record.finish == Some(Finish::Truncated);
    if !reply.tool_calls.is_empty() {
        if offer.callable && !truncated {
            prompt.messages.push(reply.clone());
            return Turn::CalledTools(reply);
        }
        // Providers reject a conversation with calls that were never answered.
        reply = Message::assistant(&reply.content);
    }
    // A null may be one that a strict mode added, and that `data` is without.
    let is_bare_json =
        || reply.content.trim_start().starts_with(['{', '[']) && !reply.content.contains("null");
    let text = match &data {
        Some(data) if !is_bare_json() => json::to_string(data),
        _ => reply.content.clone(),
    };
    let mut conversation = std::mem::take(&mut prompt.messages);
    conversation.push(reply);
    Turn::Answered(Reply { text, data, truncated, conversation, tool_results: Vec::new() })
}

fn repair_request(error: &RunError, reply: &Message) -> impl Iterator<Item = Arc<Message>> + use<> {
    let shown = Some(&reply.content).filter(|text| !text.trim().is_empty()).map(Message::assistant);
    shown.into_iter().chain([Message::user(format!("{error} Reply again, with only the answer."))])
}

fn unusable(fault: &str) -> RunError {
    RunError::new(ErrorCode::InvalidOutput, format!("The reply cannot be used: {fault}."))
}

impl Execution {
    async fn call_model(
        self: &Arc<Self>,
        key: Key,
        prompt: &Prompt,
        offer: Offer<'_>,
        model: &str,
    ) -> Called {
        let recorded = self.state().replay.remove(&key);
        match recorded {
            None => self.call_live(key, prompt, offer, model).await,
            Some(Record::Model(record)) if record.role == prompt.role => {
                let schema_and_reply = prompt.schema.as_ref().zip(record.reply.as_ref());
                let data = schema_and_reply.and_then(|(schema, reply)| schema.parse(&reply.content).ok());
                (record, data)
            }
            Some(_) => self.mismatch(&key, "a model call").await,
        }
    }

    async fn call_live(self: &Arc<Self>, key: Key, prompt: &Prompt, offer: Offer<'_>, model: &str) -> Called {
        let _busy = self.begin_effect().await;
        let (spec, providers) = (&self.spec, &self.world.providers);
        let agent = Some(&spec.agent).filter(|_| prompt.role == Role::Agent);
        let wanted = prompt.max_tokens.or(agent.and_then(|agent| agent.max_tokens));
        let rates = if spec.fake.is_some() { None } else { providers.rates(model) };
        let input_tokens =
            fake::estimate_tokens(&prompt.messages) + tokens_beside_messages(offer.tools, &spec.attachments);
        let is_real = spec.fake.is_none();
        let admitted = self.until(|state| match is_real.then(|| self.journal.may_call(model)) {
            _ if Instant::now() >= self.deadline => Some(Err(state.budget.timed_out())),
            Some(Err(refusal)) => Some(Err(refusal)),
            Some(_) if spec.priced_only && rates.is_none() => Some(Err(budget::unpriced(model))),
            _ => state.budget.admit(&state.outcome.spend, input_tokens, wanted, rates),
        });
        let mut record = ModelRecord::new(prompt.role, model);
        let allowance = match admitted.await {
            Ok(allowance) => allowance,
            Err(refusal) => {
                let record = Arc::new(ModelRecord { error: Some(refusal), ..record });
                self.record(&mut self.state(), key, Record::Model(record.clone()));
                return (record, None);
            }
        };

        let on_delta = |delta: Delta<'_>| self.journal.stream(&key, prompt.role, delta);
        let request = ModelRequest {
            messages: &prompt.messages,
            attachments: &spec.attachments,
            tools: offer.tools,
            forbid_tools: !offer.callable && !offer.tools.is_empty(),
            schema: prompt.schema.as_ref().map(|schema| schema.source()),
            temperature: prompt.temperature.or(agent.and_then(|agent| agent.temperature)),
            max_tokens: allowance.max_tokens,
            affordable_tokens: allowance.affordable_tokens,
            reasoning_effort: agent.and_then(|agent| agent.reasoning_effort.as_deref()),
            on_delta: if spec.stream && agent.is_some() { Some(&on_delta) } else { None },
        };
        let (started, span) = (Instant::now(), traces::model_call(prompt.role, model));
        let outcome = self.send(prompt.role, model, request).await;
        record.latency_ms = milliseconds_since(started);
        (record.usage, record.cost) = (outcome.usage, outcome.cost);
        (record.retries, record.throttled_ms) = (outcome.retries, outcome.throttled_ms);

        let mut data = None;
        match outcome.reply {
            Ok(reply) => {
                let may_truncate = agent.is_some_and(|agent| agent.allow_truncated);
                match judge(&reply, prompt, offer, may_truncate, allowance.limit_behind(outcome.usage)) {
                    Ok(parsed) => data = parsed,
                    Err(error) => record.error = Some(error),
                }
                (record.reply, record.finish) = (Some(Arc::new(storable(reply.message))), Some(reply.finish));
            }
            Err(error) => record.error = Some(error),
        }
        traces::end_model_call(span, &record);
        if is_real {
            metrics::count_model_call(&record);
            self.journal.count_spending(record.cost.unwrap_or_default());
        }
        let mut state = self.state();
        state.budget.release(allowance.reserved);
        record.sent = Some(state.transcript.write(spec, &prompt.messages, record.reply.as_ref()));
        let record = Arc::new(record);
        self.record(&mut state, key, Record::Model(record.clone()));
        (record, data)
    }

    async fn send(&self, role: Role, model: &str, request: ModelRequest<'_>) -> ModelOutcome {
        if let Some(replies) = &self.spec.fake {
            let mut state = self.state();
            let used = state.fakes_used.entry(role).or_default();
            *used += 1;
            return fake::answer(replies, role, *used - 1, request);
        }
        let out_of_time = tokio::time::sleep_until(self.deadline).map(|()| self.state().budget.timed_out());
        Box::pin(self.world.providers.call(model, request, out_of_time)).await
    }
}

/// Arguments that nest too deeply to be stored are kept as text, which no tool accepts.
fn storable(mut message: Message) -> Message {
    for call in message.tool_calls.iter_mut().filter(|call| json::is_too_deep(&call.arguments)) {
        call.arguments = call.arguments.to_string().into();
    }
    message.native.take_if(|native| json::is_too_deep(&native.items));
    message
}

/// Decides whether a reply can be used, and parses it if it is structured.
fn judge(
    reply: &ModelReply,
    prompt: &Prompt,
    offer: Offer<'_>,
    may_truncate: bool,
    capped_by: Option<RunError>,
) -> Result<Option<Value>, RunError> {
    let (text, calls_tools) = (reply.message.content.trim(), !reply.message.tool_calls.is_empty());
    match reply.finish {
        Finish::Refused => {
            let reason = if text.is_empty() { "it gave no reason" } else { text };
            let message = format!("The model refused to answer: {}", json::shorten(reason, 500));
            return Err(RunError::new(ErrorCode::Refused, message));
        }
        Finish::Truncated => {
            if let Some(limit) = capped_by {
                return Err(limit);
            }
            if !may_truncate || calls_tools || text.is_empty() || prompt.schema.is_some() {
                let message = "The reply was cut off at its token limit. Raise agent.maxTokens, or, for \
                               plain text, set agent.allowTruncated.";
                return Err(RunError::new(ErrorCode::Truncated, message));
            }
        }
        Finish::Complete if calls_tools && offer.callable => return Ok(None),
        Finish::Complete if calls_tools => {
            return Err(unusable("it calls a tool, and no more calls are allowed"));
        }
        Finish::Complete if text.is_empty() => return Err(unusable("it is empty")),
        Finish::Complete => {}
    }
    let parsed = prompt.schema.as_ref().map(|schema| schema.parse(text)).transpose();
    parsed.map_err(|fault| unusable(&format!("it must be JSON that fits the schema, but {fault}")))
}
