//! Comparisons and batches, as their coordinators write them.

use uuid::Uuid;

use super::{Change, JobRef, Result, Signal, Store};
use crate::compare::{Job, Progress, TaskResult};
use crate::domain::{ProjectId, WebhookEvent, json};

const TASKS_A_STATEMENT: usize = 500;

/// A job that this process coordinates.
#[derive(Debug, Clone, Copy)]
pub struct ClaimedJob {
    pub at: JobRef,
    pub epoch: i32,
    pub crashes: i32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JobOrders {
    GoOn,
    Cancel,
    /// It has changed hands, or is gone.
    Leave,
}

impl Store {
    /// Claims jobs that are queued, whose coordinator has died, or that are this process's own but
    /// not among those it `holds`.
    pub async fn claim_jobs(&self, holds: &[Uuid], own_only: bool, most: usize) -> Result<Vec<ClaimedJob>> {
        let claim = sqlx::query_as::<_, (Uuid, i32, String, i32, i32)>(
            "update agent_loops.jobs set status = 'running', epoch = epoch + 1, worker_id = $1,
                 crashes = crashes + (status = 'running' and worker_id <> $1)::integer
             where id = any(array(
                 select id from agent_loops.jobs
                 where finished_at is null and id <> all($2)
                     and (worker_id = $1 or (not $3
                         and (status = 'queued' or worker_id not in (select id from agent_loops.workers))))
                 order by id limit $4 for no key update skip locked))
             returning id, project_id, kind, epoch, crashes",
        );
        let rows = claim.bind(self.worker_id).bind(holds).bind(own_only).bind(most as i64);
        let claimed =
            rows.fetch_all(&self.pool).await?.into_iter().map(|(id, project, kind, epoch, crashes)| {
                let kind = serde_json::from_value(kind.into())?;
                Ok(ClaimedJob { at: JobRef { project: ProjectId(project), kind, id }, epoch, crashes })
            });
        claimed.collect()
    }

    /// Each run's slot and id, by slot.
    pub async fn runs_of_job(&self, job: Uuid) -> Result<Vec<(i32, Uuid)>> {
        let list =
            sqlx::query_as("select job_slot, id from agent_loops.runs where job_id = $1 order by job_slot");
        Ok(list.bind(job).fetch_all(&self.pool).await?)
    }

    /// Saves `progress`, if there is any, and says what the coordinator should do.
    pub async fn check_in_job(&self, job: ClaimedJob, progress: Option<&Progress>) -> Result<JobOrders> {
        let check_in = sqlx::query_scalar(
            "with saved as (
                 update agent_loops.jobs set progress = $3, crashes = 0
                 where id = $1 and epoch = $2 and $3 is not null and (progress <> $3 or crashes > 0))
             select is_cancelled from agent_loops.jobs where id = $1 and epoch = $2",
        );
        let check_in = check_in.bind(job.at.id).bind(job.epoch).bind(progress.map(json::to_string));
        Ok(match check_in.fetch_all(&self.pool).await?.pop() {
            Some(true) => JobOrders::Cancel,
            Some(false) => JobOrders::GoOn,
            None => JobOrders::Leave,
        })
    }

    /// Commits the final state, the report and the webhook together, unless the job has changed hands.
    pub async fn finish_job(
        &self,
        claimed: ClaimedJob,
        job: &Job,
        tasks: &[TaskResult],
        webhook: Option<WebhookEvent>,
    ) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        let finish = sqlx::query(
            "update agent_loops.jobs
             set status = $3::agent_loops.run_status, finished_at = $4, progress = $5, report = $6, error = $7
             where id = $1 and epoch = $2 and finished_at is null",
        )
        .bind(job.id)
        .bind(claimed.epoch)
        .bind(job.status.as_str())
        .bind(job.finished_at)
        .bind(json::to_string(&job.progress))
        .bind(job.report.as_ref().map(json::to_string))
        .bind(&job.error);
        if finish.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(());
        }
        for some in tasks.chunks(TASKS_A_STATEMENT) {
            let insert = sqlx::query(
                "insert into agent_loops.job_tasks (job_id, number, result, reading_rank)
                 select $1, * from unnest($2::integer[], $3::text[], $4::smallint[])",
            )
            .bind(job.id)
            .bind(some.iter().map(|task| task.number as i32).collect::<Vec<_>>())
            .bind(some.iter().map(json::to_string).collect::<Vec<_>>())
            .bind(some.iter().map(TaskResult::reading_rank).collect::<Vec<_>>());
            insert.execute(&mut *transaction).await?;
        }
        if let Some(WebhookEvent { id, url, kind, body }) = webhook {
            let insert = sqlx::query(
                "insert into agent_loops.webhook_deliveries (id, project_id, subject_id, url, kind, body)
                 values ($1, $2, $3, $4, $5, $6)",
            );
            let insert =
                insert.bind(id).bind(claimed.at.project.0).bind(job.id).bind(url).bind(kind).bind(body);
            insert.execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        self.changes.signal(Signal::WebhooksDue);
        self.changes.publish(job.id, Change::Moved);
        Ok(())
    }
}
