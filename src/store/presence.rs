//! How a process shows that it is alive, and finds out who is not.
//!
//! Its session holds an advisory lock, so its death shows the moment its connection closes. Its
//! heartbeat covers hangs and partitions, and stands alone behind a transaction pooler.

use std::time::Duration;

use sqlx::postgres::{PgListener, PgPoolOptions};
use sqlx::{Connection, PgConnection};
use tokio::time::{Instant, timeout, timeout_at};
use uuid::Uuid;

use super::relay::{CHANNEL, Payload};
use super::{Error, Result, Store};
use crate::domain::json;

/// How long our own notification may take before we conclude that a pooler has swallowed it.
const ECHO_TIMEOUT: Duration = Duration::from_secs(1);

/// This process's own connection: it holds the lock and hears other replicas.
pub struct Session<'a> {
    store: &'a Store,
    listener: PgListener,
    lease: Duration,
    /// `None` behind a transaction pooler, where a connection is no session.
    lock_key: Option<i64>,
}

impl Store {
    pub async fn open_session(&self, lease: Duration) -> Result<Session<'_>> {
        // A pool would wait out a refused connection; this one says at once that Postgres is down.
        let mut other = PgConnection::connect_with(&self.options).await?;
        let pool = PgPoolOptions::new().max_connections(1).max_lifetime(None).idle_timeout(None);
        let mut listener = PgListener::connect_with(&pool.connect_lazy_with(self.options.clone())).await?;
        listener.eager_reconnect(false);
        listener.listen(CHANNEL).await?;
        let mut session = Session { store: self, listener, lease, lock_key: None };
        session.renew().await?;

        // The greeting also tells the other replicas that they have an audience.
        let greeting: Payload = (self.worker_id, Vec::new());
        let greet = sqlx::query("select pg_notify($1, $2)").bind(CHANNEL).bind(json::to_string(&greeting));
        greet.execute(&mut other).await?;
        other.close().await?;
        let echo = async {
            while session.hear().await? != self.worker_id {}
            Ok::<_, Error>(())
        };
        match timeout(ECHO_TIMEOUT, echo).await {
            Ok(heard) => {
                heard?;
                let key = fastrand::i64(..);
                sqlx::query("select pg_advisory_lock($1)").bind(key).execute(&mut session.listener).await?;
                session.lock_key = Some(key);
            }
            Err(_) => session.listener.unlisten_all().await?,
        }
        session.renew().await?;
        Ok(session)
    }

    /// Removes the processes that have died, and says how many there were. Just after Postgres
    /// has started, the live ones get `grace` to come back.
    pub async fn reap_workers(&self, grace: Duration) -> Result<u64> {
        let reap = sqlx::query(
            "delete from agent_loops.workers
             where id <> $1
                 and (locked_at > pg_postmaster_start_time()
                     or pg_postmaster_start_time() < now() - make_interval(secs => $2))
                 and (expires_at < now() or pg_try_advisory_xact_lock(lock_key))",
        );
        Ok(reap.bind(self.worker_id).bind(grace.as_secs_f64()).execute(&self.pool).await?.rows_affected())
    }

    /// For the private Postgres, which no other process can be using when it has just started.
    pub async fn forget_all_workers(&self) -> Result<()> {
        sqlx::query("delete from agent_loops.workers").execute(&self.pool).await?;
        Ok(())
    }

    /// Signs off, and queues the runs that this process still holds without counting a crash.
    pub async fn leave(&self) -> Result<()> {
        let leave = sqlx::query(
            "with gone as (delete from agent_loops.workers where id = $1)
             update agent_loops.runs set status = 'queued', epoch = epoch + 1
             where id in (
                 select id from agent_loops.runs where status = 'running' and worker_id = $1
                 order by id for no key update)",
        );
        leave.bind(self.worker_id).execute(&self.pool).await?;
        self.changes.signal(super::Signal::RunsQueued);
        self.relay_changes().await
    }
}

impl Session<'_> {
    pub fn is_pooled(&self) -> bool {
        self.lock_key.is_none()
    }

    /// The heartbeat. A process that was taken for dead signs on again; epochs keep it from
    /// writing to the runs that it lost.
    pub async fn renew(&mut self) -> Result<()> {
        let renew = sqlx::query_scalar::<_, bool>(
            "insert into agent_loops.workers as w (id, expires_at, lock_key, locked_at)
             values ($1, now() + make_interval(secs => $2), $3, case when $3 is not null then now() end)
             on conflict (id) do update
             set expires_at = excluded.expires_at, lock_key = excluded.lock_key, locked_at = excluded.locked_at
             returning exists (select from agent_loops.workers where id <> $1)",
        );
        let renew = renew.bind(self.store.worker_id).bind(self.lease.as_secs_f64()).bind(self.lock_key);
        let has_peers = renew.fetch_all(&mut self.listener).await?.contains(&true);
        self.store.changes.outbox.set_audience(has_peers && !self.is_pooled());
        Ok(())
    }

    /// Passes on what other replicas say until `deadline`. Fails as soon as the connection is lost.
    pub async fn listen_until(&mut self, deadline: Instant) -> Result<()> {
        while let Ok(heard) = timeout_at(deadline, self.hear()).await {
            heard?;
            if Instant::now() >= deadline {
                break;
            }
        }
        Ok(())
    }

    /// Handles one notification and returns its sender.
    async fn hear(&mut self) -> Result<Uuid> {
        let lost = || Error::Unavailable("the connection was closed".into());
        let notification = self.listener.try_recv().await?.ok_or_else(lost)?;
        // A newer replica may say things that this one does not know; polling covers for them.
        let (sender, changes): Payload = serde_json::from_str(notification.payload()).unwrap_or_default();
        if sender != self.store.worker_id {
            self.store.changes.outbox.set_audience(true);
            changes.into_iter().for_each(|change| self.store.changes.receive(change));
        }
        Ok(sender)
    }
}
