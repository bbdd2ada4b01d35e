//! Comparisons and batches, as callers see them.

use chrono::{DateTime, Utc};
use futures_util::TryStreamExt;
use uuid::Uuid;

use super::run_list::{label, labels_of};
use super::runs::parse_status;
use super::{Change, Idempotency, Result, RunFilter, Signal, Store, parse};
use crate::compare::{Job, JobKind, Plan, TaskResult};
use crate::domain::{Page, ProjectId, created_at, json};

/// A job of one kind in one project; any other is not found.
#[derive(Debug, Clone, Copy)]
pub struct JobRef {
    pub project: ProjectId,
    pub kind: JobKind,
    pub id: Uuid,
}

type Row = (Uuid, String, String, String, Option<String>, Option<String>, Option<DateTime<Utc>>);

fn job((id, status, description, progress, report, error, finished_at): Row) -> Result<Job> {
    Ok(Job {
        id,
        status: parse_status(&status)?,
        about: parse(&description)?,
        progress: parse(&progress)?,
        report: report.as_deref().map(parse).transpose()?,
        error,
        created_at: created_at(id),
        finished_at,
    })
}

impl Store {
    /// False if the idempotency key is taken.
    pub async fn insert_job(
        &self,
        project: ProjectId,
        job: &Job,
        plan: &Plan,
        idempotency: Option<&Idempotency>,
    ) -> Result<bool> {
        let insert = sqlx::query(
            "insert into agent_loops.jobs (
                 id, project_id, kind, worker_id, agent, loops, labels, idempotency_key, request_hash,
                 description, progress, plan)
             values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
             on conflict do nothing",
        )
        .bind(job.id)
        .bind(project.0)
        .bind(plan.kind.as_str())
        .bind(self.worker_id)
        .bind(job.about.agent.as_ref().map(|agent| &agent.name))
        .bind(plan.variants.iter().map(|variant| variant.spec.loop_name.as_str()).collect::<Vec<_>>())
        .bind(labels_of(project, &job.about.metadata).collect::<Vec<_>>())
        .bind(idempotency.map(|it| &it.key))
        .bind(idempotency.map(|it| &it.request_hash))
        .bind(json::to_string(&job.about))
        .bind(json::to_string(&job.progress))
        .bind(json::to_string(plan));
        let is_stored = insert.execute(&self.pool).await?.rows_affected() == 1;
        self.changes.signal(Signal::JobsQueued);
        Ok(is_stored)
    }

    /// The job under an idempotency key, and the hash of the request that made it.
    pub async fn job_under_key(
        &self,
        project: ProjectId,
        kind: JobKind,
        key: &str,
    ) -> Result<Option<(Uuid, Vec<u8>)>> {
        let find = sqlx::query_as(
            "select id, request_hash from agent_loops.jobs
             where project_id = $1 and kind = $2 and idempotency_key = $3",
        );
        Ok(find.bind(project.0).bind(kind.as_str()).bind(key).fetch_optional(&self.pool).await?)
    }

    /// Its report lacks the tasks; [`Store::job_tasks`] has them.
    pub async fn job(&self, at: JobRef) -> Result<Option<Job>> {
        let read = sqlx::query_as(
            "select id, status::text, description, progress, report, error, finished_at
             from agent_loops.jobs where id = $1 and project_id = $2 and kind = $3",
        );
        let row =
            read.bind(at.id).bind(at.project.0).bind(at.kind.as_str()).fetch_optional(&self.pool).await?;
        row.map(job).transpose()
    }

    pub async fn job_tasks(&self, id: Uuid) -> Result<Vec<TaskResult>> {
        let read = sqlx::query_scalar::<_, String>(
            "select result from agent_loops.job_tasks where job_id = $1 order by number",
        );
        read.bind(id).fetch(&self.pool).err_into().and_then(async |result| parse(&result)).try_collect().await
    }

    /// One page of the tasks that were run, those most worth reading first.
    pub async fn job_tasks_by_interest(&self, id: Uuid, skip: u32, limit: usize) -> Result<Page<TaskResult>> {
        let read = sqlx::query_scalar::<_, String>(
            "select result from agent_loops.job_tasks where job_id = $1 and reading_rank is not null
             order by reading_rank, number offset $2 limit $3",
        );
        let rows = read.bind(id).bind(i64::from(skip)).bind(limit as i64 + 1).fetch_all(&self.pool).await?;
        let tasks = rows.iter().map(|result| parse(result)).collect::<Result<_>>()?;
        Ok(Page::from_overfetch(tasks, limit, |_| (skip as usize + limit).to_string()))
    }

    pub async fn job_plan(&self, id: Uuid) -> Result<Option<Plan>> {
        let read = sqlx::query_scalar::<_, String>("select plan from agent_loops.jobs where id = $1");
        read.bind(id).fetch_optional(&self.pool).await?.as_deref().map(parse).transpose()
    }

    /// Newest first, without reports.
    pub async fn list_jobs(
        &self,
        project: ProjectId,
        kind: JobKind,
        filter: &RunFilter,
        limit: usize,
    ) -> Result<Page<Job>> {
        let list = sqlx::query_as(
            "select id, status::text, description, progress, null::text, error, finished_at
             from agent_loops.jobs
             where project_id = $1 and kind = $2 and id < $3 and labels @> $4
                 and ($5::text is null or status::text = $5)
                 and ($6::text is null or $6 = any(loops))
                 and ($7::text is null or agent = $7)
             order by id desc limit $8",
        )
        .bind(project.0)
        .bind(kind.as_str())
        .bind(filter.before.unwrap_or(Uuid::max()))
        .bind(filter.metadata.iter().map(|(key, value)| label(project, key, value)).collect::<Vec<_>>())
        .bind(filter.status.map(|status| status.as_str()))
        .bind(&filter.loop_name)
        .bind(&filter.agent)
        .bind(limit as i64 + 1);
        let jobs = list.fetch_all(&self.pool).await?.into_iter().map(job).collect::<Result<_>>()?;
        Ok(Page::from_overfetch(jobs, limit, |job| job.id.to_string()))
    }

    /// Its coordinator does the rest.
    pub async fn ask_job_to_stop(&self, at: JobRef) -> Result<()> {
        let cancel = sqlx::query(
            "update agent_loops.jobs set is_cancelled = true
             where id = $1 and project_id = $2 and kind = $3 and finished_at is null",
        );
        cancel.bind(at.id).bind(at.project.0).bind(at.kind.as_str()).execute(&self.pool).await?;
        self.changes.publish(at.id, Change::Moved);
        Ok(())
    }

    /// Erases an ended job. Its runs go first, so that an interruption leaves none without a job.
    pub async fn erase_job(&self, project: ProjectId, id: Uuid) -> Result<()> {
        let runs: Vec<Uuid> = self.runs_of_job(id).await?.into_iter().map(|(_, run)| run).collect();
        for some in runs.chunks(1000) {
            self.erase_runs(project, some).await?;
        }
        let erase = sqlx::query(
            "with job as (delete from agent_loops.jobs where id = $1 and project_id = $2 returning id),
                 tasks as (delete from agent_loops.job_tasks where job_id = (select id from job))
             delete from agent_loops.webhook_deliveries where subject_id = (select id from job)",
        );
        erase.bind(id).bind(project.0).execute(&self.pool).await?;
        Ok(())
    }
}
