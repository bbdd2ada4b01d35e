//! The dashboard's sessions, by the hash of their token.

use std::time::Duration;

use super::{KeyHash, Result, Store};

impl Store {
    /// Also drops the sessions that have expired.
    pub async fn insert_session(
        &self,
        token: KeyHash,
        masked_key: KeyHash,
        lifetime: Duration,
    ) -> Result<()> {
        let insert = sqlx::query(
            "with expired as (delete from agent_loops.sessions where expires_at < now())
             insert into agent_loops.sessions (token_hash, masked_key_hash, expires_at)
             values ($1, $2, now() + make_interval(secs => $3))",
        );
        insert.bind(token).bind(masked_key).bind(lifetime.as_secs_f64()).execute(&self.pool).await?;
        Ok(())
    }

    /// The masked hash of a live session's key.
    pub async fn session(&self, token: KeyHash) -> Result<Option<KeyHash>> {
        let read = sqlx::query_scalar(
            "select masked_key_hash from agent_loops.sessions where token_hash = $1 and expires_at > now()",
        );
        Ok(read.bind(token).fetch_optional(&self.pool).await?)
    }

    pub async fn delete_session(&self, token: KeyHash) -> Result<()> {
        let delete = sqlx::query("delete from agent_loops.sessions where token_hash = $1");
        delete.bind(token).execute(&self.pool).await?;
        Ok(())
    }
}
