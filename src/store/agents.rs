//! Stored agents. Each change is a new version.

use chrono::{DateTime, Utc};

use super::{Result, Store, parse};
use crate::domain::{Agent, Page, ProjectId, StoredAgent, json};

type Row = (String, i32, DateTime<Utc>, String);

fn stored((name, version, created_at, agent): Row) -> Result<StoredAgent> {
    Ok(StoredAgent { name, version, created_at, agent: parse(&agent)? })
}

impl Store {
    /// Adds a version, unless the latest is the same already. True if it added one.
    pub async fn put_agent(
        &self,
        project: ProjectId,
        name: &str,
        agent: &Agent,
    ) -> Result<(StoredAgent, bool)> {
        let text = json::to_string(agent);
        loop {
            let version = match self.agent(project, name, None).await? {
                Some(latest) if json::to_string(&latest.agent) == text => return Ok((latest, false)),
                latest => latest.map_or(1, |latest| latest.version + 1),
            };
            let insert = sqlx::query_as(
                "insert into agent_loops.agents (project_id, name, version, agent) values ($1, $2, $3, $4)
                 on conflict do nothing returning name, version, created_at, agent",
            );
            let insert = insert.bind(project.0).bind(name).bind(version).bind(&text);
            if let Some(row) = insert.fetch_all(&self.pool).await?.pop() {
                return Ok((stored(row)?, true));
            }
        }
    }

    /// Default: the latest version.
    pub async fn agent(
        &self,
        project: ProjectId,
        name: &str,
        version: Option<i32>,
    ) -> Result<Option<StoredAgent>> {
        let read = sqlx::query_as(
            "select name, version, created_at, agent from agent_loops.agents
             where project_id = $1 and name = $2 and version = coalesce($3, version)
             order by version desc limit 1",
        );
        read.bind(project.0)
            .bind(name)
            .bind(version)
            .fetch_optional(&self.pool)
            .await?
            .map(stored)
            .transpose()
    }

    /// The latest version of each agent, by name.
    pub async fn list_agents(
        &self,
        project: ProjectId,
        after: &str,
        limit: usize,
    ) -> Result<Page<StoredAgent>> {
        let list = sqlx::query_as(
            "select distinct on (name) name, version, created_at, agent from agent_loops.agents
             where project_id = $1 and name > $2 order by name, version desc limit $3",
        );
        let rows = list.bind(project.0).bind(after).bind(limit as i64 + 1).fetch_all(&self.pool).await?;
        let agents = rows.into_iter().map(stored).collect::<Result<Vec<_>>>()?;
        Ok(Page::from_overfetch(agents, limit, |agent| agent.name.clone()))
    }

    pub async fn agent_names(&self, project: ProjectId) -> Result<Vec<String>> {
        let names = sqlx::query_scalar(
            "select distinct name from agent_loops.agents where project_id = $1 limit 1000",
        );
        Ok(names.bind(project.0).fetch_all(&self.pool).await?)
    }

    /// Removes every version. Runs keep their own copy.
    pub async fn delete_agent(&self, project: ProjectId, name: &str) -> Result<bool> {
        let delete = sqlx::query("delete from agent_loops.agents where project_id = $1 and name = $2");
        Ok(delete.bind(project.0).bind(name).execute(&self.pool).await?.rows_affected() > 0)
    }
}
