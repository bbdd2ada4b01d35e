//! Keeps current what requests are judged by, so that they need no query of their own.

use std::sync::Arc;
use std::time::Duration;

use super::report;
use crate::service::Service;
use crate::telemetry::metrics;

/// Also how long a revoked key may still work.
const PAUSE: Duration = Duration::from_secs(1);

pub async fn follow_keys(service: Arc<Service>) {
    loop {
        tokio::time::sleep(PAUSE).await;
        report("keys", service.read_keys().await);
    }
}

pub async fn follow_allowances(service: Arc<Service>) {
    loop {
        tokio::time::sleep(PAUSE).await;
        report("allowances", service.read_allowances().await);
        metrics::fold_samples();
    }
}
