//! Named documents, such as agents and scripts, of which each change is a new version.

use std::marker::PhantomData;

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::AssertSqlSafe;

use super::pool::Pool;
use super::{Result, Store, parse};
use crate::domain::{Agent, ProjectId, ScriptDefinition, json};

pub struct Shelved<T> {
    pub name: String,
    pub version: i32,
    pub created_at: DateTime<Utc>,
    pub document: T,
}

/// One project's documents of one kind.
pub struct Shelf<'a, T> {
    pool: &'a Pool,
    project: ProjectId,
    /// The document's column; its table is the plural.
    kind: &'static str,
    document: PhantomData<fn() -> T>,
}

impl Store {
    pub fn agents(&self, project: ProjectId) -> Shelf<'_, Agent> {
        Shelf { pool: &self.pool, project, kind: "agent", document: PhantomData }
    }

    pub fn scripts(&self, project: ProjectId) -> Shelf<'_, ScriptDefinition> {
        Shelf { pool: &self.pool, project, kind: "script", document: PhantomData }
    }
}

type Row = (String, i32, DateTime<Utc>, String);

fn shelved<T: DeserializeOwned>((name, version, created_at, document): Row) -> Result<Shelved<T>> {
    Ok(Shelved { name, version, created_at, document: parse(&document)? })
}

impl<T: Serialize + DeserializeOwned> Shelf<'_, T> {
    fn sql(&self, template: &'static str) -> AssertSqlSafe<String> {
        AssertSqlSafe(template.replace("{kind}", self.kind))
    }

    /// Adds a version, unless the latest is the same already. True if it added one.
    pub async fn put(&self, name: &str, document: &T) -> Result<(Shelved<T>, bool)> {
        let text = json::to_string(document);
        loop {
            let version = match self.get(name, None).await? {
                Some(latest) if json::to_string(&latest.document) == text => return Ok((latest, false)),
                latest => latest.map_or(1, |latest| latest.version + 1),
            };
            let insert = sqlx::query_as(self.sql(
                "insert into agent_loops.{kind}s (project_id, name, version, {kind}) values ($1, $2, $3, $4)
                 on conflict do nothing returning name, version, created_at, {kind}",
            ));
            let insert = insert.bind(self.project.0).bind(name).bind(version).bind(&text);
            if let Some(row) = insert.fetch_all(self.pool).await?.pop() {
                return Ok((shelved(row)?, true));
            }
        }
    }

    /// Default: the latest version.
    pub async fn get(&self, name: &str, version: Option<i32>) -> Result<Option<Shelved<T>>> {
        let read = sqlx::query_as(self.sql(
            "select name, version, created_at, {kind} from agent_loops.{kind}s
             where project_id = $1 and name = $2 and version = coalesce($3, version)
             order by version desc limit 1",
        ));
        let row = read.bind(self.project.0).bind(name).bind(version).fetch_optional(self.pool).await?;
        row.map(shelved).transpose()
    }

    /// The latest version of each, by name.
    pub async fn list(&self, after: &str, limit: usize) -> Result<Vec<Shelved<T>>> {
        let list = sqlx::query_as(self.sql(
            "select distinct on (name) name, version, created_at, {kind} from agent_loops.{kind}s
             where project_id = $1 and name > $2 order by name, version desc limit $3",
        ));
        let rows = list.bind(self.project.0).bind(after).bind(limit as i64).fetch_all(self.pool).await?;
        rows.into_iter().map(shelved).collect()
    }

    pub async fn names(&self) -> Result<Vec<String>> {
        let names =
            self.sql("select distinct name from agent_loops.{kind}s where project_id = $1 limit 1000");
        Ok(sqlx::query_scalar(names).bind(self.project.0).fetch_all(self.pool).await?)
    }

    /// Removes every version. Runs keep their own copy.
    pub async fn delete(&self, name: &str) -> Result<bool> {
        let delete =
            sqlx::query(self.sql("delete from agent_loops.{kind}s where project_id = $1 and name = $2"));
        Ok(delete.bind(self.project.0).bind(name).execute(self.pool).await?.rows_affected() > 0)
    }
}
