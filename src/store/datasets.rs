//! Stored datasets, and the past runs that one can be made of.

use chrono::{DateTime, Utc};
use futures_util::TryStreamExt;
use uuid::Uuid;

use super::run_list::labels_of;
use super::{Result, Store, parse};
use crate::datasets::{Dataset, FromRuns};
use crate::domain::{Page, ProjectId, Task, json};

const TASKS_A_STATEMENT: usize = 2000;

type Row = (String, i32, i32, DateTime<Utc>);

fn dataset((name, tasks, expected, updated_at): Row) -> Dataset {
    Dataset { name, task_count: tasks as usize, expected_count: expected as usize, updated_at }
}

impl Store {
    /// Replaces any dataset of this name. True if there was none.
    pub async fn put_dataset(
        &self,
        project: ProjectId,
        name: &str,
        tasks: &[Task],
    ) -> Result<(Dataset, bool)> {
        let expected = tasks.iter().filter(|task| task.expected.is_some()).count() as i32;
        let mut transaction = self.pool.begin().await?;
        // The row's lock makes two uploads under one name take turns.
        let upsert = sqlx::query_as(
            "insert into agent_loops.datasets (project_id, name, task_count, expected_count)
             values ($1, $2, $3, $4)
             on conflict (project_id, name) do update set task_count = $3, expected_count = $4, updated_at = now()
             returning id, updated_at",
        );
        let upsert = upsert.bind(project.0).bind(name).bind(tasks.len() as i32).bind(expected);
        let (id, updated_at): (i64, _) = upsert.fetch_one(&mut *transaction).await?;
        let clear = sqlx::query("delete from agent_loops.dataset_tasks where dataset_id = $1").bind(id);
        let is_new = clear.execute(&mut *transaction).await?.rows_affected() == 0;
        for (at, some) in tasks.chunks(TASKS_A_STATEMENT).enumerate() {
            let insert = sqlx::query(
                "insert into agent_loops.dataset_tasks
                 select $1, $2 + place, task from unnest($3::text[]) with ordinality t (task, place)",
            );
            let texts: Vec<String> = some.iter().map(json::to_string).collect();
            insert
                .bind(id)
                .bind((at * TASKS_A_STATEMENT) as i32)
                .bind(texts)
                .execute(&mut *transaction)
                .await?;
        }
        transaction.commit().await?;
        Ok((dataset((name.to_owned(), tasks.len() as i32, expected, updated_at)), is_new))
    }

    pub async fn dataset(&self, project: ProjectId, name: &str) -> Result<Option<Dataset>> {
        let read = sqlx::query_as(
            "select name, task_count, expected_count, updated_at from agent_loops.datasets
             where project_id = $1 and name = $2",
        );
        Ok(read.bind(project.0).bind(name).fetch_optional(&self.pool).await?.map(dataset))
    }

    pub async fn list_datasets(
        &self,
        project: ProjectId,
        after: &str,
        limit: usize,
    ) -> Result<Page<Dataset>> {
        let list = sqlx::query_as(
            "select name, task_count, expected_count, updated_at from agent_loops.datasets
             where project_id = $1 and name > $2 order by name limit $3",
        );
        let rows = list.bind(project.0).bind(after).bind(limit as i64 + 1).fetch_all(&self.pool).await?;
        Ok(Page::from_overfetch(rows.into_iter().map(dataset).collect(), limit, |found| found.name.clone()))
    }

    /// Up to `limit` tasks, leaving out the first `skip`.
    pub async fn dataset_tasks(
        &self,
        project: ProjectId,
        name: &str,
        skip: u32,
        limit: usize,
    ) -> Result<Vec<Task>> {
        let read = sqlx::query_scalar::<_, String>(
            "select task from agent_loops.dataset_tasks
             where dataset_id = (select id from agent_loops.datasets where project_id = $1 and name = $2)
                 and number > $3
             order by number limit $4",
        );
        let rows = read.bind(project.0).bind(name).bind(i64::from(skip)).bind(limit as i64).fetch(&self.pool);
        rows.err_into().and_then(async |task| parse(&task)).try_collect().await
    }

    pub async fn delete_dataset(&self, project: ProjectId, name: &str) -> Result<bool> {
        let delete = sqlx::query("delete from agent_loops.datasets where project_id = $1 and name = $2");
        Ok(delete.bind(project.0).bind(name).execute(&self.pool).await?.rows_affected() > 0)
    }

    /// The newest succeeded runs that `wanted` describes and that a task can stand for.
    pub async fn runs_for_dataset(
        &self,
        project: ProjectId,
        wanted: &FromRuns,
        limit: usize,
    ) -> Result<Vec<Uuid>> {
        // Only the filters that are given, since the best index depends on them.
        let mut query = sqlx::QueryBuilder::new(
            "select id from agent_loops.runs where status = 'succeeded' and attachments is null and project_id = ",
        );
        query.push_bind(project.0);
        if wanted.runs.is_empty() {
            query.push(" and job_id is null");
        } else {
            query.push(" and id = any(").push_bind(&wanted.runs).push(")");
        }
        if let Some(agent) = &wanted.agent {
            query.push(" and agent = ").push_bind(agent);
        }
        let labels: Vec<Uuid> = labels_of(project, &wanted.metadata).collect();
        if !labels.is_empty() {
            query.push(" and labels @> ").push_bind(labels);
        }
        query.push(format_args!(" order by id desc limit {limit}"));
        Ok(query.build_query_scalar().fetch_all(&self.pool).await?)
    }
}
