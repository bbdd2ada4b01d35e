//! The webhook outbox, from the claim of a delivery to its log.

use std::time::Duration;

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::{Result, Signal, Store, parse};
use crate::domain::{Delivery, DeliveryAttempt, DeliveryStatus, Page, ProjectId, created_at, json};

/// A delivery that this process is to attempt.
pub struct DueDelivery {
    pub id: Uuid,
    pub project: ProjectId,
    pub claim: i32,
    pub failures: i32,
    pub url: String,
    /// The URL's host and port.
    pub origin: String,
    /// The URL without its query.
    pub endpoint: String,
    pub body: String,
}

pub struct DeliveryClaim<'a> {
    pub busy_origins: Vec<&'a str>,
    pub busy_endpoints: Vec<&'a str>,
    pub per_origin: usize,
    pub most: usize,
    /// Without an outcome by then, a delivery is due again.
    pub lease: Duration,
}

pub struct DeliveryOutcome {
    pub id: Uuid,
    pub claim: i32,
    pub attempt: DeliveryAttempt,
    /// `None` when it was delivered or is given up.
    pub retry_in: Option<Duration>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct DeliveryFilter {
    pub status: Option<DeliveryStatus>,
    pub subject: Option<Uuid>,
    pub before: Option<Uuid>,
}

type DueRow = (Uuid, i32, i32, i32, String, String, String, String);
type DeliveryRow = (Uuid, String, Uuid, String, String, Vec<String>, Option<DateTime<Utc>>);

impl Store {
    pub async fn claim_deliveries(&self, wanted: DeliveryClaim<'_>) -> Result<Vec<DueDelivery>> {
        let rows: Vec<DueRow> = sqlx::query_as(
            "select id, project_id, claim, failures, url, origin, split_part(url, '?', 1), body
             from agent_loops.claim_deliveries($1, $2, $3, $4, $5) order by id",
        )
        .bind(wanted.busy_origins)
        .bind(wanted.busy_endpoints)
        .bind(wanted.per_origin as i32)
        .bind(wanted.most as i32)
        .bind(wanted.lease.as_secs_f64())
        .fetch_all(&self.pool)
        .await?;
        let due = rows.into_iter().map(|(id, project, claim, failures, url, origin, endpoint, body)| {
            DueDelivery { id, project: ProjectId(project), claim, failures, url, origin, endpoint, body }
        });
        Ok(due.collect())
    }

    pub async fn record_deliveries(&self, outcomes: &[DeliveryOutcome]) -> Result<()> {
        let status = |outcome: &DeliveryOutcome| match (&outcome.attempt.error, outcome.retry_in) {
            (None, _) => DeliveryStatus::Delivered,
            (Some(_), Some(_)) => DeliveryStatus::Pending,
            (Some(_), None) => DeliveryStatus::Failed,
        };
        let each = outcomes.iter();
        sqlx::query("select agent_loops.record_deliveries($1, $2, $3, $4, $5)")
            .bind(each.clone().map(|outcome| outcome.id).collect::<Vec<_>>())
            .bind(each.clone().map(|outcome| outcome.claim).collect::<Vec<_>>())
            .bind(each.clone().map(|outcome| json::wire_name(&status(outcome))).collect::<Vec<_>>())
            .bind(each.clone().map(|outcome| json::to_string(&outcome.attempt)).collect::<Vec<_>>())
            .bind(each.map(|outcome| outcome.retry_in.map(|pause| pause.as_secs_f64())).collect::<Vec<_>>())
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// Newest first.
    pub async fn list_deliveries(
        &self,
        project: ProjectId,
        filter: DeliveryFilter,
        limit: usize,
    ) -> Result<Page<Delivery>> {
        // Only the filters that are set, since the best index depends on them.
        let mut query = sqlx::QueryBuilder::new(
            "select id, kind, subject_id, url, status, attempts, next_attempt_at
             from agent_loops.webhook_deliveries where project_id = ",
        );
        query.push_bind(project.0);
        if let Some(status) = filter.status {
            // A literal, since the planner cannot match a parameter to a partial index.
            query.push(format_args!(" and status = '{}'", json::wire_name(&status)));
        }
        if let Some(subject) = filter.subject {
            query.push(" and subject_id = ").push_bind(subject);
        }
        if let Some(before) = filter.before {
            query.push(" and id < ").push_bind(before);
        }
        query.push(format_args!(" order by id desc limit {}", limit + 1));
        let rows: Vec<DeliveryRow> = query.build_query_as().fetch_all(&self.pool).await?;
        let deliveries = rows.into_iter().map(read_delivery).collect::<Result<_>>()?;
        Ok(Page::from_overfetch(deliveries, limit, |delivery| delivery.id.to_string()))
    }

    /// Makes a delivery due now, with all its retries before it.
    pub async fn requeue_delivery(&self, project: ProjectId, id: Uuid) -> Result<Option<Delivery>> {
        let requeue = sqlx::query_as::<_, DeliveryRow>(
            "update agent_loops.webhook_deliveries
             set status = 'pending', claim = claim + 1, failures = 0, next_attempt_at = now()
             where id = $1 and project_id + 0 = $2
             returning id, kind, subject_id, url, status, attempts, next_attempt_at",
        );
        let row = requeue.bind(id).bind(project.0).fetch_all(&self.pool).await?.pop();
        self.changes.signal(Signal::WebhooksDue);
        row.map(read_delivery).transpose()
    }
}

fn read_delivery(
    (id, kind, subject_id, url, status, attempts, next_attempt_at): DeliveryRow,
) -> Result<Delivery> {
    Ok(Delivery {
        id,
        kind,
        subject_id,
        url,
        status: serde_json::from_value(status.into())?,
        attempts: attempts.iter().map(|attempt| parse(attempt)).collect::<Result<_>>()?,
        next_attempt_at,
        created_at: created_at(id),
    })
}
