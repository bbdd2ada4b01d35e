//! Everything that touches Postgres.

mod activity;
mod batch;
mod census;
mod changes;
mod datasets;
mod error;
mod job_queue;
mod jobs;
mod keys;
mod migrations;
mod pool;
mod presence;
pub mod private_postgres;
mod projects;
mod queue;
mod relay;
mod retention;
mod run_list;
mod runs;
mod sessions;
mod shelf;
mod webhooks;
mod writer;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Context;
use sqlx::ConnectOptions;
use sqlx::postgres::PgConnectOptions;
use uuid::Uuid;

pub use activity::Activity;
pub use batch::{Advance, Advanced, Idempotency, JobSlot, NewRun, Resting};
pub use census::Census;
pub use changes::{Change, Changes, Interest, Signal, Subscription, TextDelta};
pub use error::{Error, Result};
pub use job_queue::{ClaimedJob, JobOrders};
pub use jobs::JobRef;
pub use keys::{KeyHash, KeyInfo, KeysVersion, NewKey};
pub use migrations::migrate;
pub use presence::Session;
pub use projects::{ProjectInfo, Standing};
pub use queue::Claimed;
pub use run_list::RunFilter;
pub use runs::{Answered, StoredRun};
pub use shelf::Shelved;
pub use webhooks::{DeliveryClaim, DeliveryFilter, DeliveryOutcome, DueDelivery};

pub struct Store {
    /// This process, with a fresh id at each boot.
    pub worker_id: Uuid,
    pub changes: Arc<Changes>,
    pool: pool::Pool,
    options: PgConnectOptions,
    writer: writer::Writer,
    is_reachable: AtomicBool,
}

impl Store {
    /// Connects, and brings the schema up to date.
    pub async fn open(url: &str) -> anyhow::Result<Self> {
        migrate(url).await?;
        let options = connect_options(url)?;
        let pool = pool::Pool::new(options.clone());
        let (worker_id, changes) = (Uuid::now_v7(), Arc::new(Changes::default()));
        let writer = writer::Writer::start(options.clone(), worker_id, changes.clone());
        Ok(Self { worker_id, changes, pool, options, writer, is_reachable: AtomicBool::new(true) })
    }

    /// Whether the last heartbeat got through.
    pub fn is_reachable(&self) -> bool {
        self.is_reachable.load(Ordering::Relaxed)
    }

    pub fn set_reachable(&self, is_reachable: bool) {
        self.is_reachable.store(is_reachable, Ordering::Relaxed);
    }

    /// For when the heartbeat's connection is lost: the others may be dead too, without saying so.
    pub fn replace_connections(&self) {
        self.pool.replace_connections(self.options.clone());
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
}

fn connect_options(url: &str) -> anyhow::Result<PgConnectOptions> {
    let is_postgres = url.starts_with("postgres://") || url.starts_with("postgresql://");
    anyhow::ensure!(is_postgres, "DATABASE_URL must start with postgres://");
    let options: PgConnectOptions = url.parse().context("DATABASE_URL is not a Postgres URL")?;
    // PgBouncer refuses `extra_float_digits`.
    Ok(options.application_name("agent-loops").extra_float_digits(None).disable_statement_logging())
}

/// Reads one of our stored payloads.
fn parse<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    Ok(serde_json::from_str(text)?)
}
