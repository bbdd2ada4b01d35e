//! What is recorded about a run. These types are a stored format: extend them, never rename.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Cost, Finish, Limits, Message, Outcome, Pending, Role, RunError, Spend, Status, Step, ToolResult, Usage,
    is_default,
};

/// Where in a loop something happened: a position, then for each parallel branch taken, the
/// branch and the position within it. A step has the key of the next call and one more number.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key(pub Vec<u32>);

impl Key {
    pub fn child(&self, index: u32) -> Self {
        Self([self.0.as_slice(), &[index]].concat())
    }

    /// Whether the loop got here only after `other`, as opposed to before or beside it.
    pub fn follows(&self, other: &Self) -> bool {
        let mut levels = self.0.iter().zip(&other.0).enumerate();
        let fork = levels.find(|(_, (ours, theirs))| ours != theirs);
        fork.is_some_and(|(level, (ours, theirs))| level % 2 == 0 && ours > theirs)
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let levels: Vec<String> = self.0.iter().map(u32::to_string).collect();
        f.write_str(&levels.join("_"))
    }
}

/// One line of a run's journal. Its place in the journal is its event id.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(default, skip_serializing_if = "is_default")]
    pub key: Key,
    /// The run's running time when this was recorded.
    pub ms: f64,
    pub record: Record,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Step(Step),
    Model(Arc<ModelRecord>),
    /// A side effect is about to be sent, or the caller is being asked about a call.
    ToolIntent(Box<ToolIntent>),
    Tool(Box<ToolRecord>),
    /// Any other outcome that must not change on replay.
    Value(Result<Value, RunError>),
    /// Something that the run's webhook was told of.
    Notice(String),
    /// The run came to rest.
    Status(Status),
    /// The caller took a failed run up again.
    Retried {
        /// The failures that are to be tried anew, and the steps that followed from them.
        void: Vec<Key>,
        limits: Limits,
    },
}

/// One call to one model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelRecord {
    pub role: Role,
    pub model: String,
    /// `None` when a limit kept the call from being made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent: Option<Sent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<Arc<Message>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finish: Option<Finish>,
    /// Set beside `reply` when the reply cannot be used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<RunError>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    pub latency_ms: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub throttled_ms: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub retries: u32,
}

impl ModelRecord {
    /// The record of a call that has not been made yet.
    pub fn new(role: Role, model: &str) -> Self {
        Self {
            role,
            model: model.to_owned(),
            sent: None,
            reply: None,
            finish: None,
            error: None,
            usage: None,
            cost: None,
            latency_ms: 0.0,
            throttled_ms: 0.0,
            retries: 0,
        }
    }

    pub fn spend(&self) -> Spend {
        // A call that got no reply and reported no usage has no bill that could be unknown.
        let is_billed = self.reply.is_some() || self.usage.is_some();
        Spend {
            usage: self.usage.unwrap_or_default(),
            cost: if is_billed { self.cost } else { Some(Cost(0)) },
            priced_cost: self.cost.unwrap_or_default(),
            model_calls: self.sent.is_some().into(),
        }
    }
}

/// The messages of a call, without those that the journal holds already.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sent {
    /// The earlier call, by its place among the calls sent, and how many of its messages, its
    /// reply counted, open this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<(usize, usize)>,
    pub messages: Vec<SentMessage>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SentMessage {
    /// Its content lacks the passages that `quotes` stand for.
    pub message: Arc<Message>,
    /// A byte offset into the content, and the text that belongs there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quotes: Vec<(usize, Quote)>,
}

/// A text that is stored elsewhere in the run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quote {
    Task,
    Instructions,
    /// The reply to an earlier call, by its place among the calls sent.
    Reply(usize),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolIntent {
    pub name: String,
    pub arguments: Value,
    /// What the caller was asked. `None` when the service sends the call itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked: Option<Pending>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub approved: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolRecord {
    pub result: ToolResult,
    pub latency_ms: f64,
}

impl Outcome {
    /// Adds what `entry` spent.
    pub fn count(&mut self, entry: &Entry) {
        self.duration_ms = self.duration_ms.max(entry.ms);
        if let Record::Model(call) = &entry.record {
            let spend = call.spend();
            self.spend += spend;
            *self.roles.entry(call.role).or_default() += spend;
            self.throttled_ms += call.throttled_ms;
        }
    }

    /// What a run with this journal has spent.
    pub fn so_far(journal: &[Entry]) -> Self {
        let mut outcome = Self::default();
        journal.iter().for_each(|entry| outcome.count(entry));
        outcome
    }
}

/// The steps in a journal, without those that a retry made void.
pub fn steps_of(journal: impl IntoIterator<Item = Entry>) -> Vec<Step> {
    let mut steps = Vec::new();
    for entry in journal {
        match entry.record {
            Record::Step(step) => steps.push((entry.key, step)),
            Record::Retried { void, .. } => steps.retain(|(key, _)| !void.contains(key)),
            _ => {}
        }
    }
    steps.into_iter().map(|(_, step)| step).collect()
}

/// A webhook event, committed with the change that it reports.
#[derive(Debug, Clone, PartialEq)]
pub struct WebhookEvent {
    pub id: uuid::Uuid,
    pub url: String,
    /// Such as `run.succeeded`.
    pub kind: String,
    pub body: String,
}

impl WebhookEvent {
    pub fn new(url: &url::Url, kind: &str, data: &impl Serialize) -> Self {
        let body = serde_json::json!({ "type": kind, "timestamp": chrono::Utc::now(), "data": data });
        Self { id: uuid::Uuid::now_v7(), url: url.to_string(), kind: kind.to_owned(), body: body.to_string() }
    }
}
