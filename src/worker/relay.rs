//! Keeps replicas told of each other's changes.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::heartbeat::{Pulses, backstop};
use super::report;
use crate::service::Service;

/// Changes that come during this pause after a send go out together.
const GATHERING: Duration = Duration::from_millis(2);

pub async fn send_changes(service: Arc<Service>) {
    loop {
        service.store.changes_to_relay().await;
        report("relay", service.store.relay_changes().await);
        sleep(GATHERING).await;
    }
}

pub async fn poll_watched_runs(service: Arc<Service>, pulses: Pulses) {
    loop {
        sleep(backstop(&pulses)).await;
        report("poll", service.store.poll_watched_runs().await);
    }
}
