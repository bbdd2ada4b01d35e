//! Wires the parts into a running service, and takes it down in order.

mod program;
mod reach;
mod server;

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use secrecy::ExposeSecret;
use tokio::task::JoinHandle;

use crate::config::Config;
use crate::engine::{Loops, World};
use crate::outbound::Outbound;
use crate::providers::Providers;
use crate::service::Service;
use crate::store::private_postgres::{FolderInUse, PrivatePostgres};
use crate::store::{self, Store};
use crate::worker::Worker;
pub use program::main;

pub struct App {
    pub address: SocketAddr,
    pub service: Arc<Service>,
    server: JoinHandle<()>,
    worker: Worker,
    database: Database,
}

impl App {
    /// Migrates, then serves `loops` until [`App::shutdown`].
    pub async fn start(config: Config, loops: Loops) -> Result<Self> {
        raise_open_file_limit();
        crate::outbound::install_crypto();
        crate::telemetry::metrics::install();
        let world = World {
            providers: Providers::from_env(&config.env)?,
            outbound: Arc::new(Outbound::new(&config.allowed_hosts)?),
            stopping: false.into(),
        };
        let wanted = server::resolve(&config.host, config.port).await?;
        let is_loopback = wanted.ip().is_loopback();

        let database = Database::open(&config).await?;
        let store = Store::open(&database.url).await?;
        if database.private.is_some() {
            store.forget_all_workers().await?;
        }
        let service = Arc::new(Service::new(config, store, world, loops, is_loopback)?);
        ensure!(
            service.read_keys().await? || is_loopback,
            "AGENT_LOOPS_HOST is {}, which others can reach, and anyone who reaches this service spends \
             your money. Set AGENT_LOOPS_API_KEY, or run `agent-loops keys create`.",
            service.config.host
        );
        service.read_allowances().await?;
        let default_loop = service.check_default_loop().await;
        default_loop.context("AGENT_LOOPS_DEFAULT cannot be used")?;

        let listener = server::bind(wanted, service.config.client_timeout)?;
        let address = listener.local_addr()?;
        let worker = Worker::start(service.clone()).await?;
        let router = crate::api::router(service.clone(), crate::dashboard::router(&service));
        let (patience, stopping) = (service.config.client_timeout, service.stopping.clone());
        let server = tokio::spawn(server::serve(listener, router, patience, stopping));
        tracing::info!("listening on http://{address}");
        Ok(Self { address, service, server, worker, database })
    }

    /// Stops taking requests, and hands unfinished runs back to the queue.
    pub async fn shutdown(self) {
        self.service.stopping.cancel();
        let _ = tokio::join!(self.server, self.worker.stop());
        let _ = tokio::time::timeout(std::time::Duration::from_millis(500), self.service.store.close()).await;
        self.database.close().await;
    }
}

/// The database that the settings name, or else the private Postgres.
pub struct Database {
    pub url: String,
    private: Option<PrivatePostgres>,
}

impl Database {
    pub async fn open(config: &Config) -> Result<Self> {
        if let Some(url) = &config.database_url {
            return Ok(Self { url: url.expose_secret().to_owned(), private: None });
        }
        let private = PrivatePostgres::start(&config.data_dir).await?;
        Ok(Self { url: private.url(), private: Some(private) })
    }

    /// For a command that may run beside the service, and then uses its private Postgres.
    pub async fn share(config: &Config) -> Result<Self> {
        let opened = Self::open(config).await;
        opened.or_else(|error| Ok(Self { url: error.downcast::<FolderInUse>()?.url(), private: None }))
    }

    pub async fn close(self) {
        if let Some(private) = self.private {
            private.stop().await;
        }
    }
}

/// Brings the database up to date, and serves nothing.
pub async fn migrate(config: &Config) -> Result<()> {
    let database = Database::open(config).await?;
    let migrated = store::migrate(&database.url).await;
    database.close().await;
    migrated
}

/// Each run in flight holds a socket, and the usual soft limit is 1,024.
fn raise_open_file_limit() {
    let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) else { return };
    // macOS reports no hard limit, and refuses more than its kernel allows.
    let wishes = [hard.min(1 << 20), 61_440, 10_240].into_iter().filter(|wish| *wish > soft);
    wishes.into_iter().find(|wish| setrlimit(Resource::RLIMIT_NOFILE, *wish, hard).is_ok());
}
