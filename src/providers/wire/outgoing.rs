//! What the request of every protocol is made from.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::domain::{Attachment, Message, Object, Speaker, Tool, ToolCall};
use crate::providers::family::Family;
use crate::providers::schema::Fitted;

/// A request with every choice made.
pub struct Outgoing<'a> {
    pub provider: &'a str,
    /// `provider/model`.
    pub model_id: &'a str,
    pub model: &'a str,
    pub family: Family,
    /// Empty when there is none.
    pub system: Cow<'a, str>,
    pub turns: &'a [Arc<Message>],
    pub attachments: &'a [Attachment],
    pub tools: &'a [Tool],
    pub forbid_tools: bool,
    pub format: Option<Format<'a>>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub reasoning_effort: Option<&'a str>,
    pub stream: bool,
    /// Chat Completions: ask for a stream's usage.
    pub stream_options: bool,
    /// Chat Completions: the limit is called `max_completion_tokens`.
    pub completion_tokens: bool,
}

#[derive(Clone, Copy)]
pub enum Format<'a> {
    Schema(&'a Fitted),
    JsonObject,
}

impl<'a> Outgoing<'a> {
    pub fn encode(&self, body: &impl Serialize) -> Vec<u8> {
        let text: usize = self.turns.iter().map(|turn| turn.content.len() + 64).sum();
        let mut bytes = Vec::with_capacity(self.system.len() + text + text / 16 + 512);
        serde_json::to_writer(&mut bytes, body).expect("requests have string keys");
        bytes
    }

    /// The turn as its provider wrote it, if it is this model's own.
    pub fn native(&self, turn: &'a Message) -> Option<&'a Value> {
        turn.native.as_ref().filter(|native| native.model == self.model_id).map(|native| &native.items)
    }

    pub fn attachments_of(&self, turn: &Message) -> &'a [Attachment] {
        if turn.with_attachments { self.attachments } else { &[] }
    }

    /// Whether this prompt is likely to be the start of the next. Writing a cache that nobody reads costs extra.
    pub fn is_worth_caching(&self) -> bool {
        let may_call_tools = !self.tools.is_empty() && !self.forbid_tools;
        may_call_tools
            || (self.tools.is_empty() && self.turns.iter().any(|turn| turn.role == Speaker::Assistant))
    }
}

/// Adds `parts` to the last turn if that has the same role, for protocols whose roles must alternate.
pub fn append<P>(turns: &mut Vec<(&'static str, Vec<P>)>, role: &'static str, parts: Vec<P>) {
    match turns.last_mut() {
        _ if parts.is_empty() => {}
        Some((last, earlier)) if *last == role => earlier.extend(parts),
        _ => turns.push((role, parts)),
    }
}

/// A model may make up a name that no provider takes back, such as `functions.refund` or none at all.
pub fn tool_name(name: &str) -> &str {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if is_plain && (1..=64).contains(&name.len()) { name } else { "unknown_tool" }
}

/// Arguments that were not a JSON object go back as an empty one: servers parse them, and reject the rest.
pub fn arguments(call: &ToolCall) -> Cow<'_, Value> {
    if call.arguments.is_object() { Cow::Borrowed(&call.arguments) } else { Cow::Owned(Object::new().into()) }
}

/// An id that every provider accepts, in place of another provider's.
pub fn portable_id(seed: &str) -> String {
    let digest = Sha256::digest(seed);
    digest.iter().take(9).map(|byte| char::from(b'a' + byte % 26)).collect()
}

/// The thinking tokens that an effort stands for, on models that take a budget.
pub fn thinking_budget(effort: &str) -> u32 {
    match effort {
        "none" => 0,
        "minimal" => 1024,
        "low" => 2048,
        "medium" => 8192,
        _ => 24_576,
    }
}

pub fn is_pdf(attachment: &Attachment) -> bool {
    attachment.media_type == "application/pdf"
}

pub fn file_name(attachment: &Attachment) -> &str {
    attachment.name.as_deref().unwrap_or("document.pdf")
}

/// Serialises as a `data:` URL without copying the file first.
pub struct DataUrl<'a>(pub &'a Attachment);

impl fmt::Display for DataUrl<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "data:{};base64,{}", self.0.media_type, self.0.data)
    }
}

impl Serialize for DataUrl<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
