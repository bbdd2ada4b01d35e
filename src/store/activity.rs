//! What a project is doing just now, at a cost that does not grow with its history.

use std::collections::HashMap;

use uuid::Uuid;

use super::{Result, Store};
use crate::domain::{Cost, ProjectId, Status};

pub struct Activity {
    queued: i64,
    running: i64,
    waiting: i64,
}

impl Activity {
    /// Counting stops once it is past this.
    pub const MOST_COUNTED: i64 = 1000;

    /// Ended runs are not counted.
    pub fn count(&self, status: Status) -> i64 {
        match status {
            Status::Queued => self.queued,
            Status::Running => self.running,
            Status::Waiting => self.waiting,
            Status::Succeeded | Status::Failed | Status::Cancelled => 0,
        }
    }
}

impl Store {
    pub async fn activity(&self, project: ProjectId) -> Result<Activity> {
        // Literals, since a plan for any project may scan the table and hope for early hits. An unnamed
        // statement would be planned afresh too, but a transaction pooler may lose it before it is run.
        let (project, most) = (project.0, Activity::MOST_COUNTED + 1);
        let counts = ["queued", "running", "waiting"].map(|status| {
            format!(
                "(select count(*) from (select from agent_loops.runs
                  where status = '{status}' and project_id = {project} limit {most}) as counted)"
            )
        });
        let read = sqlx::query_as(sqlx::AssertSqlSafe(format!("select {}", counts.join(", "))));
        let (queued, running, waiting) = read.fetch_one(&self.pool).await?;
        Ok(Activity { queued, running, waiting })
    }

    /// What each of these runs has spent on priced calls, if anything.
    pub async fn spent_so_far(&self, runs: &[Uuid]) -> Result<HashMap<Uuid, Cost>> {
        let read = sqlx::query_as::<_, (Uuid, i64)>(
            "select run_id, sum(cost)::bigint from agent_loops.journal
             where run_id = any($1) and cost > 0 group by run_id",
        );
        let rows = read.bind(runs).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(id, cost)| (id, Cost(cost))).collect())
    }
}
