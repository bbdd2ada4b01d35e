//! What the writer commits, and the one statement that commits it.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use sqlx::PgConnection;
use uuid::Uuid;

use super::Result;
use super::run_list::labels_of;
use crate::domain::{Cost, Entry, Outcome, ProjectId, Record, RunSpec, Status, WebhookEvent, json};

pub struct NewRun {
    pub id: Uuid,
    pub project: ProjectId,
    pub spec: Arc<RunSpec>,
    pub idempotency: Option<Idempotency>,
    pub job: Option<JobSlot>,
}

impl NewRun {
    pub fn new(project: ProjectId, spec: RunSpec) -> Self {
        Self { id: Uuid::now_v7(), project, spec: Arc::new(spec), idempotency: None, job: None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Idempotency {
    pub key: String,
    /// Tells a repeat from another request under the same key.
    pub request_hash: Vec<u8>,
}

/// A run's place in a comparison or a batch. No two runs have the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct JobSlot {
    pub job: Uuid,
    pub slot: i32,
}

/// A new run, serialised by its submitter so that the writer need not.
pub(super) struct Insert {
    pub id: Uuid,
    pub claimed: bool,
    project: ProjectId,
    loop_name: String,
    agent: Option<String>,
    idempotency: Option<Idempotency>,
    job: Option<JobSlot>,
    labels: Option<String>,
    spec: String,
    attachments: Option<String>,
}

impl Insert {
    pub fn new(run: &NewRun, claimed: bool) -> Self {
        let spec = &run.spec;
        let labels: Vec<String> =
            labels_of(run.project, &spec.metadata).map(|label| label.to_string()).collect();
        Self {
            id: run.id,
            claimed,
            project: run.project,
            loop_name: spec.loop_name.clone(),
            agent: spec.stored_agent.as_ref().map(|agent| agent.name.clone()),
            idempotency: run.idempotency.clone(),
            job: run.job,
            labels: (!labels.is_empty()).then(|| format!("{{{}}}", labels.join(","))),
            spec: json::to_string(spec),
            attachments: (!spec.attachments.is_empty()).then(|| json::to_string(&spec.attachments)),
        }
    }

    pub fn bytes(&self) -> usize {
        self.spec.len() + self.attachments.as_ref().map_or(0, String::len)
    }
}

/// A step forward by the run's owner. All of it commits, or none.
pub struct Advance {
    pub id: Uuid,
    epoch: i32,
    position: i32,
    entries: Option<String>,
    cost: Cost,
    pub resting: Option<Resting>,
    pub webhooks: Vec<WebhookEvent>,
}

/// The status that a run is left in.
pub struct Resting {
    pub status: Status,
    outcome: String,
    /// The answers that the execution knew of. If more have come, the run is queued, not parked.
    signals: i32,
    /// When the run ended, or else when its wait expires.
    time: Option<DateTime<Utc>>,
}

impl Resting {
    pub fn new(status: Status, outcome: &Outcome, finished_at: Option<DateTime<Utc>>, signals: i32) -> Self {
        let expires_at = outcome.pending.first().and_then(|pending| pending.expires_at);
        Self { status, outcome: json::to_string(outcome), signals, time: finished_at.or(expires_at) }
    }
}

impl Advance {
    pub fn new(id: Uuid, epoch: i32, position: usize, entries: &[Entry]) -> Self {
        let costs = entries.iter().filter_map(|entry| match &entry.record {
            Record::Model(call) => call.cost,
            _ => None,
        });
        Self {
            id,
            epoch,
            position: position as i32,
            entries: (!entries.is_empty()).then(|| json::to_string(entries)),
            cost: costs.fold(Cost(0), |sum, cost| sum + cost),
            resting: None,
            webhooks: Vec::new(),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.entries.as_ref().map_or(0, String::len)
            + self.resting.as_ref().map_or(0, |rest| rest.outcome.len())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Advanced {
    Committed,
    /// Committed, but an answer arrived meanwhile, so the run is queued and not waiting.
    Requeued,
    /// Nothing was written: the run has changed hands or is gone.
    Disowned,
}

/// The exceptions in a committed batch.
pub(super) struct Verdicts {
    pub duplicates: Vec<Uuid>,
    pub disowned: Vec<Uuid>,
    pub requeued: Vec<Uuid>,
}

macro_rules! insert_runs {
    () => {
        "agent_loops.insert_runs($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)"
    };
}

const INSERT: &str = concat!("select ", insert_runs!(), ", null::uuid[], null::uuid[]");
const ADVANCE: &str = "select null::uuid[], disowned, requeued
    from agent_loops.advance_runs($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)";
const BOTH: &str = concat!(
    "select ",
    insert_runs!(),
    ", disowned, requeued
    from agent_loops.advance_runs($14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26, $27)"
);

/// `advances` must be sorted by id.
pub(super) async fn commit(
    connection: &mut PgConnection,
    worker: Uuid,
    inserts: &[&Insert],
    advances: &[&Advance],
) -> Result<Verdicts> {
    fn column<'a, R, T>(rows: &[&'a R], field: impl Fn(&'a R) -> T) -> Vec<T> {
        rows.iter().map(|row| field(row)).collect()
    }
    type Ids = Option<Vec<Uuid>>;

    let mut query = sqlx::query_as::<_, (Ids, Ids, Ids)>(match (inserts, advances) {
        (_, []) => INSERT,
        ([], _) => ADVANCE,
        _ => BOTH,
    });
    if !inserts.is_empty() {
        query = query
            .bind(worker)
            .bind(column(inserts, |run| run.id))
            .bind(column(inserts, |run| run.project.0))
            .bind(column(inserts, |run| run.claimed))
            .bind(column(inserts, |run| run.loop_name.as_str()))
            .bind(column(inserts, |run| run.agent.as_deref()))
            .bind(column(inserts, |run| run.idempotency.as_ref().map(|it| it.key.as_str())))
            .bind(column(inserts, |run| run.idempotency.as_ref().map(|it| it.request_hash.as_slice())))
            .bind(column(inserts, |run| run.job.map(|place| place.job)))
            .bind(column(inserts, |run| run.job.map(|place| place.slot)))
            .bind(column(inserts, |run| run.labels.as_deref()))
            .bind(column(inserts, |run| run.spec.as_str()))
            .bind(column(inserts, |run| run.attachments.as_deref()));
    }
    if !advances.is_empty() {
        let hooks = || advances.iter().flat_map(|run| run.webhooks.iter().map(|hook| (run.id, hook)));
        query = query
            .bind(column(advances, |run| run.id))
            .bind(column(advances, |run| run.epoch))
            .bind(column(advances, |run| run.position))
            .bind(column(advances, |run| run.entries.as_deref()))
            .bind(column(advances, |run| run.cost.0))
            .bind(column(advances, |run| run.resting.as_ref().map(|rest| rest.status.as_str())))
            .bind(column(advances, |run| run.resting.as_ref().map(|rest| rest.outcome.as_str())))
            .bind(column(advances, |run| run.resting.as_ref().map(|rest| rest.signals)))
            .bind(column(advances, |run| run.resting.as_ref().and_then(|rest| rest.time)))
            .bind(hooks().map(|(_, hook)| hook.id).collect::<Vec<_>>())
            .bind(hooks().map(|(run, _)| run).collect::<Vec<_>>())
            .bind(hooks().map(|(_, hook)| hook.url.as_str()).collect::<Vec<_>>())
            .bind(hooks().map(|(_, hook)| hook.kind.as_str()).collect::<Vec<_>>())
            .bind(hooks().map(|(_, hook)| hook.body.as_str()).collect::<Vec<_>>());
    }
    // `fetch_one` would return at the first row, which the server sends before it commits.
    let (duplicates, disowned, requeued) = query.fetch_all(connection).await?.pop().unwrap_or_default();
    Ok(Verdicts {
        duplicates: duplicates.unwrap_or_default(),
        disowned: disowned.unwrap_or_default(),
        requeued: requeued.unwrap_or_default(),
    })
}
