//! Keeps this process signed on, and knows whether the database can be reached.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::service::Service;
use crate::store;

const PAUSE_IN_OUTAGE: Duration = Duration::from_millis(100);
const SIGN_ON_TIMEOUT: Duration = Duration::from_secs(5);

/// The state of this process's session; `None` while it has none.
pub type Pulses = watch::Receiver<Option<Pulse>>;

#[derive(Debug, Clone, Copy)]
pub struct Pulse {
    /// Behind a transaction pooler no notification arrives, so duties poll more often.
    pub is_pooled: bool,
    /// When the session came back after being lost.
    pub regained_at: Option<Instant>,
}

pub fn interval(service: &Service) -> Duration {
    service.config.lease / 3
}

/// How often to look for what a notification should have announced.
pub fn backstop(pulses: &Pulses) -> Duration {
    Duration::from_millis(if pulses.borrow().is_some_and(|pulse| pulse.is_pooled) { 100 } else { 500 })
}

pub async fn beat(service: Arc<Service>, pulse: watch::Sender<Option<Pulse>>) {
    let mut was_lost = false;
    loop {
        let Err(error) = keep_session(&service, &pulse, was_lost).await;
        service.store.replace_connections();
        // One lost connection is no outage: only a failure to get it back is.
        if pulse.send_replace(None).is_some() {
            was_lost = true;
            continue;
        }
        if service.store.is_reachable() {
            tracing::error!(%error, "cannot reach the database; runs are paused until it returns");
            service.store.set_reachable(false);
        }
        sleep(PAUSE_IN_OUTAGE).await;
    }
}

async fn keep_session(
    service: &Service,
    pulse: &watch::Sender<Option<Pulse>>,
    was_lost: bool,
) -> store::Result<Infallible> {
    let store = &service.store;
    let mut session = timeout(SIGN_ON_TIMEOUT, store.open_session(service.config.lease)).await??;
    if !store.is_reachable() {
        tracing::info!("the database is back");
        store.set_reachable(true);
    }
    pulse.send_replace(Some(Pulse {
        is_pooled: session.is_pooled(),
        regained_at: was_lost.then(Instant::now),
    }));
    loop {
        session.listen_until(Instant::now() + interval(service).min(Duration::from_secs(1))).await?;
        timeout(interval(service).max(SIGN_ON_TIMEOUT), session.renew()).await??;
    }
}
