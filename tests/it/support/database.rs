use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

use agent_loops::store::private_postgres::PrivatePostgres;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::sync::OnceCell;

/// An empty database on the Postgres that all tests of this process share.
pub struct Database {
    pub url: String,
}

impl Database {
    pub async fn new() -> Self {
        static POSTGRES: OnceCell<(PrivatePostgres, File)> = OnceCell::const_new();
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let (postgres, _) = POSTGRES.get_or_init(start_postgres).await;
        let name = format!("test_{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let mut admin = PgConnection::connect(&postgres.url()).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(format!("create database {name}"))).execute(&mut admin).await.unwrap();
        Self { url: postgres.url_for(&name) }
    }

    pub async fn connect(&self) -> PgConnection {
        PgConnection::connect(&self.url).await.unwrap()
    }

    pub async fn execute(&self, sql: &str) {
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut self.connect().await).await.unwrap();
    }

    /// The one `bigint` that `sql` selects.
    pub async fn count(&self, sql: &str) -> i64 {
        sqlx::query_scalar(AssertSqlSafe(sql)).fetch_one(&mut self.connect().await).await.unwrap()
    }

    /// Waits until some statement here is blocked on a lock.
    pub async fn until_blocked(&self) {
        let blocked = "select count(*) from pg_stat_activity
                       where datname = current_database() and wait_event_type = 'Lock'";
        super::eventually("a statement blocks", async || (self.count(blocked).await > 0).then_some(())).await;
    }
}

/// Reuses the first folder that no other test process holds, since statics are never dropped.
async fn start_postgres() -> (PrivatePostgres, File) {
    for number in 0..1000 {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("postgres-{number}"));
        let lock = File::create(folder.with_extension("lock")).unwrap();
        if lock.try_lock().is_ok() && (!folder.exists() || std::fs::remove_dir_all(&folder).is_ok()) {
            return (PrivatePostgres::start(&folder).await.unwrap(), lock);
        }
    }
    panic!("no free folder for Postgres");
}
