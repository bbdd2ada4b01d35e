//! API keys. Only their hashes are stored.

use chrono::{DateTime, Utc};
use serde::Serialize;
use uuid::Uuid;

use super::{Result, Store};
use crate::domain::ProjectId;

pub type KeyHash = [u8; 32];

pub struct NewKey<'a> {
    pub project: &'a str,
    pub name: &'a str,
    pub hash: KeyHash,
    pub prefix: &'a str,
    pub is_admin: bool,
}

/// What may be shown of a key.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct KeyInfo {
    pub id: Uuid,
    pub project: String,
    pub name: String,
    pub prefix: String,
    pub admin: bool,
    pub created_at: DateTime<Utc>,
    pub revoked_at: Option<DateTime<Utc>>,
}

/// Differs whenever a key has been created, revoked or forgotten.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct KeysVersion {
    /// Revoked keys included.
    pub count: i64,
    checksum: i64,
}

impl Store {
    /// Also creates the project, if it is new.
    pub async fn insert_key(&self, key: &NewKey<'_>) -> Result<Uuid> {
        let insert = sqlx::query(
            "with project as (
                 insert into agent_loops.projects (name) values ($2)
                 on conflict (name) do update set name = excluded.name returning id)
             insert into agent_loops.api_keys (id, project_id, name, hash, prefix, is_admin)
             select $1, id, $3, $4, $5, $6 from project",
        );
        let id = Uuid::now_v7();
        let insert = insert.bind(id).bind(key.project).bind(key.name).bind(key.hash).bind(key.prefix);
        insert.bind(key.is_admin).execute(&self.pool).await?;
        Ok(id)
    }

    /// Oldest first, revoked ones included.
    pub async fn list_keys(&self) -> Result<Vec<KeyInfo>> {
        let list = sqlx::query_as(
            "select k.id, p.name, k.name, prefix, is_admin, k.created_at, revoked_at
             from agent_loops.api_keys k join agent_loops.projects p on p.id = k.project_id order by k.id",
        );
        let info = |(id, project, name, prefix, admin, created_at, revoked_at)| KeyInfo {
            id,
            project,
            name,
            prefix,
            admin,
            created_at,
            revoked_at,
        };
        Ok(list.fetch_all(&self.pool).await?.into_iter().map(info).collect())
    }

    pub async fn revoke_key(&self, id: Uuid) -> Result<()> {
        let revoke = "update agent_loops.api_keys set revoked_at = coalesce(revoked_at, now()) where id = $1";
        sqlx::query(revoke).bind(id).execute(&self.pool).await?;
        Ok(())
    }

    /// Returns how many there were.
    pub async fn forget_revoked_keys(&self) -> Result<u64> {
        let forget = sqlx::query("delete from agent_loops.api_keys where revoked_at is not null");
        Ok(forget.execute(&self.pool).await?.rows_affected())
    }

    pub async fn keys_version(&self) -> Result<KeysVersion> {
        let read = sqlx::query_as(
            "select count(*), coalesce(sum(uuid_hash(id)) filter (where revoked_at is null), 0)
             from agent_loops.api_keys",
        );
        let (count, checksum) = read.fetch_one(&self.pool).await?;
        Ok(KeysVersion { count, checksum })
    }

    /// Each key that is not revoked: its hash, its project and whether it is an admin's.
    pub async fn live_keys(&self) -> Result<Vec<(KeyHash, ProjectId, bool)>> {
        let read = sqlx::query_as(
            "select hash, project_id, is_admin from agent_loops.api_keys where revoked_at is null",
        );
        let rows = read.fetch_all(&self.pool).await?.into_iter();
        Ok(rows.map(|(hash, project, is_admin)| (hash, ProjectId(project), is_admin)).collect())
    }
}
