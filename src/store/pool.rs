//! A connection pool that can be abandoned.
//!
//! After a failover or a partition, a connection may never answer and never close. sqlx would wait on it
//! until TCP gives up, a quarter of an hour later, and keep its place in the pool all that time.

use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryFutureExt, TryStreamExt};
use parking_lot::Mutex;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions, PgQueryResult, PgRow, PgStatement, PgTypeInfo};
use sqlx::{Connection, Either, Execute, Executor, PgPool, PgTransaction, Postgres, SqlStr};
use tokio_util::sync::CancellationToken;

const SIZE: u32 = 10;

#[derive(Debug)]
pub struct Pool(Mutex<(PgPool, CancellationToken)>);

impl Pool {
    pub fn new(options: PgConnectOptions) -> Self {
        Self(Mutex::new((connect_lazily(options), CancellationToken::new())))
    }

    /// Fails the statements under way, and goes on with new connections.
    pub fn replace_connections(&self, options: PgConnectOptions) {
        let fresh = (connect_lazily(options), CancellationToken::new());
        std::mem::replace(&mut *self.0.lock(), fresh).1.cancel();
    }

    pub async fn begin(&self) -> sqlx::Result<PgTransaction<'static>> {
        self.unless_replaced(|pool| async move { pool.begin().await }).await
    }

    pub async fn close(&self) {
        let pool = self.0.lock().0.clone();
        pool.close().await;
    }

    fn unless_replaced<'e, T, F>(&self, work: impl FnOnce(PgPool) -> F) -> BoxFuture<'e, sqlx::Result<T>>
    where
        F: Future<Output = sqlx::Result<T>> + Send + 'e,
    {
        let (pool, replaced) = self.0.lock().clone();
        let work = work(pool);
        Box::pin(
            async move { replaced.run_until_cancelled(work).await.unwrap_or(Err(sqlx::Error::PoolClosed)) },
        )
    }
}

fn connect_lazily(options: PgConnectOptions) -> PgPool {
    PgPoolOptions::new()
        .max_connections(SIZE)
        .acquire_timeout(Duration::from_secs(10))
        .test_before_acquire(false)
        // A busy connection was tested when it was handed back; an idle one may have been cut.
        .before_acquire(|connection, meta| {
            Box::pin(async move {
                Ok(meta.idle_for < Duration::from_millis(200) || connection.ping().await.is_ok())
            })
        })
        .connect_lazy_with(options)
}

impl<'p> Executor<'p> for &'_ Pool {
    type Database = Postgres;

    fn fetch_many<'e, 'q: 'e, E>(self, query: E) -> BoxStream<'e, sqlx::Result<Either<PgQueryResult, PgRow>>>
    where
        E: 'q + Execute<'q, Postgres>,
    {
        let all = self.unless_replaced(|pool| pool.fetch_many(query).try_collect::<Vec<_>>());
        all.map_ok(|all| stream::iter(all).map(Ok)).try_flatten_stream().boxed()
    }

    fn fetch_optional<'e, 'q: 'e, E>(self, query: E) -> BoxFuture<'e, sqlx::Result<Option<PgRow>>>
    where
        E: 'q + Execute<'q, Postgres>,
    {
        self.unless_replaced(|pool| pool.fetch_optional(query))
    }

    fn prepare_with<'e>(
        self,
        sql: SqlStr,
        types: &'e [PgTypeInfo],
    ) -> BoxFuture<'e, sqlx::Result<PgStatement>>
    where
        'p: 'e,
    {
        self.unless_replaced(|pool| pool.prepare_with(sql, types))
    }
}
