use anyhow::{Context, Result};
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{Connection, PgConnection, SqlSafeStr};

/// A released migration is never edited: add another.
const MIGRATIONS: &[(i64, &str, &str)] = &[
    (1, "tables", include_str!("../../migrations/0001_tables.sql")),
    (2, "transitions", include_str!("../../migrations/0002_transitions.sql")),
];

/// "agentlps" in ASCII.
const MIGRATION_LOCK: i64 = 0x6167_656e_746c_7073;

/// Brings the `agent_loops` schema up to date. Replicas may do so at the same time.
pub async fn migrate(url: &str) -> Result<()> {
    let options = super::connect_options(url)?;
    let place = format!("{}:{}", options.get_host(), options.get_port());
    let connecting =
        tokio::time::timeout(std::time::Duration::from_secs(15), PgConnection::connect_with(&options));
    let unreachable = || format!("cannot connect to Postgres at {place}; check DATABASE_URL");
    let mut connection = connecting.await.with_context(unreachable)?.with_context(unreachable)?;

    let migrations = MIGRATIONS.iter().map(|&(version, name, sql)| {
        Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
    });
    let mut migrator = Migrator::with_migrations(migrations.collect());
    migrator.create_schema("agent_loops");
    migrator.dangerous_set_table_name("agent_loops.migrations");
    // During a rolling upgrade an older replica may start on a newer schema.
    migrator.set_ignore_missing(true);
    // The migrator's own lock belongs to a session, which a transaction pooler does not keep.
    migrator.set_locking(false);

    let mut transaction = connection.begin().await?;
    sqlx::raw_sql("set local client_min_messages = warning").execute(&mut *transaction).await?;
    sqlx::query("select pg_advisory_xact_lock($1)").bind(MIGRATION_LOCK).execute(&mut *transaction).await?;
    migrator.run_direct(None, &mut *transaction, false).await.context("cannot migrate the database")?;
    transaction.commit().await?;
    Ok(connection.close().await?)
}
