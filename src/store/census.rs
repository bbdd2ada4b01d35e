//! How much unfinished work there is, across all projects and replicas.

use std::time::Duration;

use chrono::Utc;
use uuid::Uuid;

use super::{Result, Store};
use crate::domain::created_at;

pub struct Census {
    pub queued: i64,
    pub running: i64,
    pub waiting: i64,
    /// Of the oldest run that has yet to start. A resumed one may be days old and not late at all.
    pub queue_age: Duration,
    pub webhooks_pending: i64,
    pub replicas: i64,
}

impl Store {
    pub async fn census(&self) -> Result<Census> {
        let count = sqlx::query_as::<_, (i64, i64, i64, Option<Uuid>, i64, i64)>(
            "select (select count(*) from agent_loops.runs where status = 'queued'),
                 (select count(*) from agent_loops.runs where status = 'running'),
                 (select count(*) from agent_loops.runs where status = 'waiting'),
                 (select min(id::text)::uuid from agent_loops.runs where status = 'queued' and epoch = 0),
                 (select count(*) from agent_loops.webhook_deliveries where next_attempt_at is not null),
                 (select count(*) from agent_loops.workers where expires_at > now())",
        );
        let (queued, running, waiting, oldest, webhooks_pending, replicas) =
            count.fetch_one(&self.pool).await?;
        let queue_age = oldest.and_then(|id| (Utc::now() - created_at(id)).to_std().ok()).unwrap_or_default();
        Ok(Census { queued, running, waiting, queue_age, webhooks_pending, replicas })
    }
}
