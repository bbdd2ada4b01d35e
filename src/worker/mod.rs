//! The background duties of a process, one to a file.

mod claim;
mod coordinate;
mod deliver;
mod execute;
mod expire;
mod heartbeat;
mod jobs;
mod prune;
mod refresh;
mod relay;
mod rescue;
mod text;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::config::ServeRole;
use crate::service::Service;

/// A run or a job whose worker has died this often in a row, with no progress between, is the likely cause.
const MOST_CRASHES: i32 = 6;

pub struct Worker {
    service: Arc<Service>,
    /// Duties that look for work. They end first at shutdown.
    seekers: JoinSet<()>,
    /// Duties that runs under way depend on.
    keepers: JoinSet<()>,
    /// Ends by itself at shutdown, once the webhooks in flight are settled.
    courier: JoinSet<()>,
}

impl Worker {
    /// Returns once this process is signed on, so that no run of its own is taken for an orphan.
    pub async fn start(service: Arc<Service>) -> anyhow::Result<Self> {
        let (mut seekers, mut keepers) = (JoinSet::new(), JoinSet::new());
        let (pulse, mut pulses) = tokio::sync::watch::channel(None);
        keepers.spawn(heartbeat::beat(service.clone(), pulse));
        let signed_on = timeout(Duration::from_secs(30), pulses.wait_for(Option::is_some)).await;
        anyhow::ensure!(signed_on.is_ok_and(|pulse| pulse.is_ok()), "cannot sign on to the database");

        keepers.spawn(relay::send_changes(service.clone()));
        keepers.spawn(relay::poll_watched_runs(service.clone(), pulses.clone()));
        keepers.spawn(refresh::follow_keys(service.clone()));
        keepers.spawn(refresh::follow_allowances(service.clone()));
        keepers.spawn(execute::dispatch(service.clone()));
        let mut courier = JoinSet::new();
        if service.config.role != ServeRole::Api && !service.config.own_work_only {
            courier.spawn(deliver::deliver_webhooks(service.clone(), pulses.clone()));
        }
        if service.config.role != ServeRole::Api {
            seekers.spawn(claim::claim_queued_runs(service.clone(), pulses.clone()));
            seekers.spawn(jobs::take_on_jobs(service.clone(), pulses.clone()));
            seekers.spawn(rescue::rescue_orphans(service.clone(), pulses));
            seekers.spawn(prune::erase_old_work(service.clone()));
            seekers.spawn(expire::fail_expired_waits(service.clone()));
        }
        Ok(Self { service, seekers, keepers, courier })
    }

    /// Lets calls in flight finish, within the grace period, and hands every run back to the queue.
    pub async fn stop(mut self) {
        let service = &self.service;
        service.slots.close();
        service.world.stopping.store(true, Ordering::Relaxed);
        self.seekers.shutdown().await;
        let drained = async {
            while service.slots.in_use() > 0 {
                service.slots.freed().await;
            }
        };
        if timeout(service.config.shutdown_grace, drained).await.is_err() {
            tracing::warn!(runs = service.slots.in_use(), "calls still in flight will be made again");
        }
        service.slots.revoke_all();
        let _ = timeout(Duration::from_secs(3), self.courier.join_next()).await;
        self.keepers.shutdown().await;
        if !matches!(timeout(Duration::from_secs(1), service.store.leave()).await, Ok(Ok(()))) {
            tracing::warn!("could not sign off; other workers will rescue this one's runs");
        }
    }
}

/// Logs a duty's failure. The heartbeat reports an outage, once for all duties.
fn report<T>(duty: &str, result: Result<T, impl Into<crate::service::Error>>) -> Option<T> {
    match result.map_err(Into::into) {
        Ok(value) => return Some(value),
        Err(error) if error.is_outage() => tracing::debug!(duty, %error, "a duty must wait for the database"),
        Err(error) => tracing::error!(duty, %error, "a duty failed"),
    }
    None
}
