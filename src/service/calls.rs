//! A run's journal, shown as the calls that it made.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Result, Service};
use crate::domain::{
    Cost, Finish, Message, PAGE_BYTES, Page, ProjectId, Record, Role, RunError, ToolResult, Usage, json,
};
use crate::engine::{Transcript, cut_off_calls};
use crate::store::StoredRun;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Call {
    Model(ModelCall),
    Tool(ToolCallLog),
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelCall {
    /// The call's place among the run's events.
    pub position: usize,
    pub role: Role,
    pub model: String,
    /// What was sent.
    pub messages: Vec<Arc<Message>>,
    pub reply: Option<Arc<Message>>,
    pub finish: Option<Finish>,
    pub error: Option<RunError>,
    /// Null when the provider reported none.
    pub usage: Option<Usage>,
    pub cost: Option<Cost>,
    pub latency_ms: f64,
    pub retries: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolCallLog {
    /// The call's place among the run's events.
    pub position: usize,
    #[serde(flatten)]
    pub result: ToolResult,
    pub latency_ms: f64,
}

impl Call {
    pub fn position(&self) -> usize {
        match self {
            Self::Model(call) => call.position,
            Self::Tool(call) => call.position,
        }
    }

    /// The run's finished calls, in the order in which they finished.
    pub fn all_of(run: &StoredRun) -> impl Iterator<Item = Self> {
        // A side effect that was in flight when the run ended has no result, and must still show.
        let mut cut_off = if run.status.has_ended() { cut_off_calls(&run.journal) } else { BTreeMap::new() };
        let mut transcript = Transcript::default();
        run.journal.iter().enumerate().filter_map(move |(position, entry)| match &entry.record {
            Record::Model(call) if call.sent.is_some() => Some(Self::Model(ModelCall {
                position,
                role: call.role,
                model: call.model.clone(),
                messages: transcript.read(&run.spec, call),
                reply: call.reply.clone(),
                finish: call.finish,
                error: call.error.clone(),
                usage: call.usage,
                cost: call.cost,
                latency_ms: call.latency_ms,
                retries: call.retries,
            })),
            Record::Tool(call) => Some(Self::Tool(ToolCallLog {
                position,
                result: call.result.clone(),
                latency_ms: call.latency_ms,
            })),
            _ => cut_off
                .remove(&position)
                .map(|result| Self::Tool(ToolCallLog { position, result, latency_ms: 0.0 })),
        })
    }
}

impl Service {
    pub async fn calls(
        &self,
        project: ProjectId,
        id: Uuid,
        after: Option<usize>,
        limit: usize,
    ) -> Result<Page<Call>> {
        let run = self.stored_run(project, id).await?;
        let mut rest = Call::all_of(&run).filter(|call| Some(call.position()) > after).peekable();
        let (mut items, mut bytes) = (Vec::new(), 0);
        while let Some(call) = rest.next_if(|_| items.len() < limit && bytes < PAGE_BYTES) {
            bytes += json::to_string(&call).len();
            items.push(call);
        }
        let next_cursor = rest.peek().and(items.last()).map(|call| call.position().to_string());
        Ok(Page { items, next_cursor })
    }
}
