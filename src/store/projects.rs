use std::collections::HashMap;

use serde::Serialize;

use super::{Result, Store};
use crate::domain::{Cost, ProjectId};

/// Where a project stands against its limits.
#[derive(Debug, Clone, Copy, Default)]
pub struct Standing {
    pub cap: Option<Cost>,
    /// In this calendar month (UTC).
    pub spent: Cost,
    pub queued: i64,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ProjectInfo {
    pub name: String,
    pub monthly_cap: Option<Cost>,
    pub spent_this_month: Cost,
}

macro_rules! spent_this_month {
    () => {
        "(select coalesce(sum(cost), 0)::bigint from agent_loops.spend
          where project_id = p.id and month = date_trunc('month', now() at time zone 'utc')::date)"
    };
}

impl Store {
    /// Of the projects that have a cap or queued runs.
    pub async fn standings(&self) -> Result<HashMap<ProjectId, Standing>> {
        let read = sqlx::query_as::<_, (i32, Option<i64>, i64, i64)>(concat!(
            "select p.id, monthly_cap, ",
            spent_this_month!(),
            ", coalesce(queued, 0)
             from agent_loops.projects p
             left join (
                 select project_id, count(*) as queued from agent_loops.runs where status = 'queued' group by 1
             ) q on q.project_id = p.id
             where monthly_cap is not null or queued > 0"
        ));
        let standing = |(id, cap, spent, queued): (_, Option<_>, _, _)| {
            (ProjectId(id), Standing { cap: cap.map(Cost), spent: Cost(spent), queued })
        };
        Ok(read.fetch_all(&self.pool).await?.into_iter().map(standing).collect())
    }

    pub async fn list_projects(&self) -> Result<Vec<ProjectInfo>> {
        self.projects(None).await
    }

    pub async fn project(&self, id: ProjectId) -> Result<Option<ProjectInfo>> {
        Ok(self.projects(Some(id)).await?.pop())
    }

    async fn projects(&self, only: Option<ProjectId>) -> Result<Vec<ProjectInfo>> {
        let list = sqlx::query_as::<_, (String, Option<i64>, i64)>(concat!(
            "select name, monthly_cap, ",
            spent_this_month!(),
            " from agent_loops.projects p where $1::integer is null or id = $1 order by id"
        ));
        let info = |(name, cap, spent): (_, Option<_>, _)| ProjectInfo {
            name,
            monthly_cap: cap.map(Cost),
            spent_this_month: Cost(spent),
        };
        Ok(list.bind(only.map(|id| id.0)).fetch_all(&self.pool).await?.into_iter().map(info).collect())
    }

    /// False if there is no such project.
    pub async fn set_monthly_cap(&self, project: &str, cap: Option<Cost>) -> Result<bool> {
        let set = sqlx::query("update agent_loops.projects set monthly_cap = $2 where name = $1");
        Ok(set.bind(project).bind(cap.map(|cap| cap.0)).execute(&self.pool).await?.rows_affected() == 1)
    }

    /// The project's signing secret; `proposed` becomes it if there is none yet.
    pub async fn signing_secret(&self, project: ProjectId, proposed: &str) -> Result<String> {
        let keep = sqlx::query_scalar::<_, String>(
            "update agent_loops.projects set signing_secret = coalesce(signing_secret, $2)
             where id = $1 returning signing_secret",
        );
        Ok(keep.bind(project.0).bind(proposed).fetch_all(&self.pool).await?.concat())
    }
}
