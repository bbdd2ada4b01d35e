//! What the replies of every protocol share: framing, bounds and the making of a turn.

use std::collections::HashSet;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt};
use http::HeaderMap;
use http::header::CONTENT_TYPE;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sse_stream::SseByteStream;

use crate::domain::{Delta, Finish, Message, ModelReply, NativeTurn, Object, Speaker, ToolCall, Usage};
use crate::providers::{Failure, Fault};

const MIB: usize = 1 << 20;
/// For a body, one event, or a stream's text. The longest reply of any model is about a tenth of it.
const LARGEST_REPLY: usize = 8 * MIB;
/// A stream spends some 300 bytes on each token.
const LONGEST_STREAM: usize = 64 * MIB;
const LARGEST_ERROR: usize = MIB / 4;
/// Bounds the tool calls, blocks or items of one reply.
pub const MOST_PARTS: usize = 4096;

pub type OnDelta<'a> = Option<&'a (dyn Fn(Delta<'_>) + Send + Sync)>;

/// What one try gave.
#[derive(Debug, Clone, PartialEq)]
pub struct Decoded {
    pub reply: Result<ModelReply, Failure>,
    /// A failed try can have usage too.
    pub usage: Option<Usage>,
    /// The cost that the reply itself states.
    pub billed: Option<f64>,
}

impl From<Failure> for Decoded {
    fn from(failure: Failure) -> Self {
        Self { reply: Err(failure), usage: None, billed: None }
    }
}

/// Gathers one reply, from a whole body or from events.
pub trait Decoder: Send {
    fn body(&mut self, body: &[u8]) -> Result<(), Failure>;

    /// Passes new answer text to `show`. Returns true for the stream's last event.
    fn event(&mut self, data: &str, show: &mut dyn FnMut(&str)) -> Result<bool, Failure>;

    /// The stream said `[DONE]`, which proxies add to any protocol.
    fn done(&mut self) {}

    fn usage(&self) -> Option<Usage>;

    fn billed(&self) -> Option<f64> {
        None
    }

    fn finish(self: Box<Self>) -> Result<ModelReply, Failure>;
}

pub async fn read(
    mut decoder: Box<dyn Decoder>,
    status: u16,
    headers: &HeaderMap,
    body: impl Stream<Item = Result<Bytes, Failure>>,
    on_delta: OnDelta<'_>,
) -> Decoded {
    let body = pin!(body);
    if !(200..300).contains(&status) {
        let body = collect(body, LARGEST_ERROR).await.unwrap_or_default();
        return Failure::of_reply(status, headers, &body).into();
    }
    let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.as_bytes().get(..17));
    let mut shown = 0;
    let read = if content_type.is_some_and(|kind| kind.eq_ignore_ascii_case(b"text/event-stream")) {
        Box::pin(read_events(decoder.as_mut(), body, on_delta, &mut shown)).await
    } else {
        collect(body, LARGEST_REPLY).await.and_then(|body| decoder.body(&body))
    };
    let (usage, billed) = (decoder.usage().map(consistent), decoder.billed());
    let reply = read.and_then(|()| decoder.finish());
    match (on_delta, &reply) {
        (Some(on_delta), Err(_)) if shown > 0 => on_delta(Delta::Restart),
        // Some servers ignore `stream`.
        (Some(on_delta), Ok(ModelReply { message, finish }))
            if shown == 0 && *finish != Finish::Refused && !message.content.is_empty() =>
        {
            on_delta(Delta::Text(&message.content));
        }
        _ => {}
    }
    Decoded { reply, usage, billed }
}

async fn collect(
    mut body: Pin<&mut impl Stream<Item = Result<Bytes, Failure>>>,
    limit: usize,
) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    while let Some(chunk) = body.try_next().await? {
        if bytes.len() + chunk.len() > limit {
            return Err(oversized());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

async fn read_events(
    decoder: &mut dyn Decoder,
    body: Pin<&mut impl Stream<Item = Result<Bytes, Failure>>>,
    on_delta: OnDelta<'_>,
    shown: &mut usize,
) -> Result<(), Failure> {
    let (mut total, since_event) = (0, AtomicUsize::new(0));
    let bounded = body.map(|chunk| {
        let chunk = chunk?;
        total += chunk.len();
        let pending = since_event.fetch_add(chunk.len(), Relaxed);
        if total > LONGEST_STREAM || pending > LARGEST_REPLY { Err(oversized()) } else { Ok(chunk) }
    });
    let mut events = pin!(SseByteStream::new(bounded));
    while let Some(event) = events.try_next().await.map_err(broken_stream)? {
        since_event.store(0, Relaxed);
        let Some(data) = event.data.filter(|data| !data.trim().is_empty()) else { continue };
        if data.trim() == "[DONE]" {
            decoder.done();
            break;
        }
        let is_last = decoder.event(&data, &mut |text| {
            *shown += text.len();
            if let Some(on_delta) = on_delta.filter(|_| !text.is_empty()) {
                on_delta(Delta::Text(text));
            }
        })?;
        if *shown > LARGEST_REPLY {
            return Err(oversized());
        }
        if is_last {
            break;
        }
    }
    Ok(())
}

fn broken_stream(error: sse_stream::Error) -> Failure {
    match error {
        sse_stream::Error::Body(cause) => cause.downcast().map_or_else(|_| cut_short(), |failure| *failure),
        other => Failure::unavailable(format!("the stream cannot be read: {other}")),
    }
}

/// Servers do report more cached or reasoning tokens than the totals that they are part of.
fn consistent(usage: Usage) -> Usage {
    // No model reads this many, and sums of them stay within a database's integers.
    let [input_tokens, output_tokens] =
        [usage.input_tokens, usage.output_tokens].map(|count| count.min(1 << 31));
    let cache_read_tokens = usage.cache_read_tokens.min(input_tokens);
    Usage {
        input_tokens,
        output_tokens,
        cache_read_tokens,
        cache_write_tokens: usage.cache_write_tokens.min(input_tokens - cache_read_tokens),
        reasoning_tokens: usage.reasoning_tokens.min(output_tokens),
    }
}

pub fn oversized() -> Failure {
    Failure::new(Fault::Oversized, "the reply is larger than any that a model writes")
}

pub fn cut_short() -> Failure {
    Failure::unavailable("the reply ended before it was whole")
}

pub fn unknown_finish(reason: &str) -> Failure {
    Failure::new(Fault::BadGeneration, format!("the model stopped with `{reason}`"))
}

pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Failure> {
    serde_json::from_slice(json).map_err(|error| match json.trim_ascii_start().first() {
        None => Failure::unavailable("the reply is empty"),
        Some(b'<') => Failure::unavailable("the reply is an HTML page; check the base URL"),
        Some(_) => Failure::unavailable(format!("the reply is not in the protocol's format: {error}")),
    })
}

/// Fails if `error`, the field of that name in a reply, is set.
pub fn check(error: &Value) -> Result<(), Failure> {
    if error.is_null() { Ok(()) } else { Err(Failure::within_success(error)) }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

/// Moves a field out of an object. Unlike `value[name].take()`, it does not panic on anything else.
pub fn take(value: &mut Value, name: &str) -> Value {
    value.get_mut(name).map(Value::take).unwrap_or_default()
}

pub fn into_list(value: Value) -> Vec<Value> {
    if let Value::Array(items) = value { items } else { Vec::new() }
}

/// Adds a streamed piece to a text field.
pub fn extend(object: &mut Object, field: &str, piece: &str) {
    match object.get_mut(field) {
        Some(Value::String(text)) => text.push_str(piece),
        _ => drop(object.insert(field.to_owned(), piece.into())),
    }
}

/// `arguments` is JSON, or JSON as text. Text that is not JSON stays text.
pub fn tool_call(id: &str, name: &str, arguments: &Value) -> ToolCall {
    let arguments = match arguments {
        Value::String(raw) if raw.trim().is_empty() => Value::Null,
        Value::String(raw) => serde_json::from_str(raw).unwrap_or_else(|_| arguments.clone()),
        parsed => parsed.clone(),
    };
    let arguments = if arguments.is_null() { Object::new().into() } else { arguments };
    ToolCall { id: id.to_owned(), name: name.to_owned(), arguments }
}

/// A model's turn. `native` is dropped from one that is not whole, which no provider would take back.
pub fn turn(
    content: String,
    mut tool_calls: Vec<ToolCall>,
    native: Option<Value>,
    finish: Finish,
) -> ModelReply {
    let mut seen = HashSet::new();
    for call in &mut tool_calls {
        if call.id.is_empty() || !seen.insert(call.id.clone()) {
            call.id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
        }
    }
    let native =
        native.filter(|_| finish == Finish::Complete).map(|items| NativeTurn { model: String::new(), items });
    ModelReply {
        message: Message { tool_calls, native, ..Message::new(Speaker::Assistant, content) },
        finish,
    }
}

pub fn refusal(reason: &str) -> ModelReply {
    turn(reason.to_owned(), Vec::new(), None, Finish::Refused)
}
