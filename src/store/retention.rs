//! Erasing what ended long ago.

use chrono::{DateTime, Utc};
use uuid::{Builder, Uuid};

use super::{Result, Store};
use crate::domain::ProjectId;

const MOST_AT_ONCE: i64 = 500;

impl Store {
    /// Erases the runs that ended before `cutoff`, a batch at a time, and says how many. It spares
    /// those of jobs, which go with their job, and those whose webhook is still being tried.
    pub async fn prune_runs(&self, cutoff: DateTime<Utc>) -> Result<i64> {
        let (mut after, mut total) = (Uuid::nil(), 0);
        loop {
            // The lock rechecks `finished_at`, so a run that was just retried stays.
            let prune = sqlx::query_as::<_, (i64, Option<Uuid>)>(
                "select agent_loops.erase_runs(ids), ids[cardinality(ids)] from (
                     select array(
                         select id from agent_loops.runs r
                         where id > $1 and id < $2 and finished_at < $3 and job_id is null
                             and not exists (
                                 select from agent_loops.webhook_deliveries
                                 where subject_id = r.id and next_attempt_at is not null)
                         order by id limit $4 for update of r skip locked) as ids
                     offset 0) old",
            );
            let prune = prune.bind(after).bind(first_id_at(cutoff)).bind(cutoff).bind(MOST_AT_ONCE);
            let Some((erased, Some(last))) = prune.fetch_all(&self.pool).await?.pop() else {
                return Ok(total);
            };
            (after, total) = (last, total + erased);
        }
    }

    /// Erases the comparisons and batches that ended before `cutoff`, with their runs, and says how many.
    pub async fn prune_jobs(&self, cutoff: DateTime<Utc>) -> Result<usize> {
        let old = sqlx::query_as::<_, (i32, Uuid)>(
            "select project_id, id from agent_loops.jobs j
             where id < $1 and finished_at < $2
                 and not exists (
                     select from agent_loops.webhook_deliveries
                     where subject_id = j.id and next_attempt_at is not null)
                 and not exists (select from agent_loops.runs where job_id = j.id and finished_at is null)",
        );
        let old = old.bind(first_id_at(cutoff)).bind(cutoff).fetch_all(&self.pool).await?;
        for (project, id) in &old {
            self.erase_job(ProjectId(*project), *id).await?;
        }
        Ok(old.len())
    }
}

/// Ids start with their time, so the primary key finds old rows, and no index on `finished_at` is needed.
fn first_id_at(time: DateTime<Utc>) -> Uuid {
    Builder::from_unix_timestamp_millis(time.timestamp_millis().max(0) as u64, &[0; 10]).into_uuid()
}
