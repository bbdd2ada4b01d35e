//! Carries changes between replicas.
//!
//! NOTIFY takes a global lock at commit, so it stays out of the writer's transactions: changes are
//! sent afterwards, many at a time, and only while there is another replica to hear them.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use uuid::Uuid;

use super::changes::Fingerprint;
use super::{Result, Signal, Store, TextDelta};
use crate::domain::json;

pub(super) const CHANNEL: &str = "agent_loops";
/// Postgres allows a payload 8,000 bytes.
const MOST_PAYLOAD_BYTES: usize = 7900;
/// JSON can escape a byte into six.
const MOST_TEXT_BYTES: usize = 1200;
/// Past this many unsent changes, polling has to do.
const MOST_UNSENT: usize = 100_000;

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Relayed {
    Advanced(Uuid),
    Moved(Uuid),
    Text(Uuid, TextDelta),
    TextWanted(Uuid),
    Signal(Signal),
    Revoked(Uuid, i32),
}

/// The sender, and what it has to say.
pub(super) type Payload = (Uuid, Vec<Relayed>);

#[derive(Default)]
pub(super) struct Outbox {
    has_audience: AtomicBool,
    unsent: Mutex<Vec<Relayed>>,
    filled: Notify,
}

impl Outbox {
    pub fn set_audience(&self, has_audience: bool) {
        self.has_audience.store(has_audience, Ordering::Relaxed);
    }

    pub fn push(&self, change: impl FnOnce() -> Relayed) {
        if !self.has_audience.load(Ordering::Relaxed) {
            return;
        }
        let mut unsent = self.unsent.lock();
        match change() {
            _ if unsent.len() >= MOST_UNSENT => {}
            Relayed::Text(id, mut delta) => loop {
                let rest = delta.text.split_off(delta.text.floor_char_boundary(MOST_TEXT_BYTES));
                let (call, offset) = (delta.call.clone(), delta.offset + delta.text.len());
                let next = TextDelta { call, role: delta.role, offset, text: rest, restart: false };
                unsent.push(Relayed::Text(id, std::mem::replace(&mut delta, next)));
                if delta.text.is_empty() {
                    break;
                }
            },
            other => unsent.push(other),
        }
        self.filled.notify_one();
    }
}

impl Store {
    /// Waits until there are changes for other replicas.
    pub async fn changes_to_relay(&self) {
        self.changes.outbox.filled.notified().await;
    }

    pub async fn relay_changes(&self) -> Result<()> {
        let unsent = std::mem::take(&mut *self.changes.outbox.unsent.lock());
        let mut signals = HashSet::new();
        let is_news =
            |change: &&Relayed| !matches!(change, Relayed::Signal(signal) if !signals.insert(*signal));
        let mut lists: Vec<String> = Vec::new();
        for change in unsent.iter().filter(is_news).map(json::to_string) {
            match lists.last_mut().filter(|list| list.len() + change.len() < MOST_PAYLOAD_BYTES) {
                Some(list) => list.extend([",", &change]),
                None => lists.push(change),
            }
        }
        if lists.is_empty() {
            return Ok(());
        }
        let payloads: Vec<String> =
            lists.iter().map(|list| format!(r#"["{}",[{list}]]"#, self.worker_id)).collect();
        let notify = sqlx::query("select pg_notify($1, payload) from unnest($2::text[]) payload");
        notify.bind(CHANNEL).bind(payloads).execute(&self.pool).await?;
        Ok(())
    }

    /// Looks, in one query, for changes to all the runs that someone here waits for.
    pub async fn poll_watched_runs(&self) -> Result<()> {
        let ids = self.changes.polled_ids();
        if ids.is_empty() {
            return Ok(());
        }
        let rows: Vec<(Uuid, bool, i32, i32)> = sqlx::query_as(
            "select w.id, coalesce(r.status not in ('queued', 'running'), true), coalesce(r.epoch, -1),
                 coalesce((select max(position) from agent_loops.journal where run_id = w.id), -1)
             from unnest($1::uuid[]) w (id)
             left join lateral (select status, epoch from agent_loops.runs where id = w.id limit 1) r on true",
        )
        .bind(ids)
        .fetch_all(&self.pool)
        .await?;
        for (id, is_at_rest, epoch, position) in rows {
            self.changes.compare(id, Fingerprint { is_at_rest, epoch, position });
        }
        Ok(())
    }
}
