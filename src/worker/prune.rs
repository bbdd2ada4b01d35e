//! Erases what has been finished for longer than `AGENT_LOOPS_RETENTION_DAYS`.

use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;

use super::report;
use crate::service::Service;

const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

pub async fn erase_old_work(service: Arc<Service>) {
    let Some(retention) = service.config.retention.filter(|_| !service.config.own_work_only) else { return };
    loop {
        let cutoff = Utc::now() - retention;
        if let Some(runs @ 1..) = report("prune", service.store.prune_runs(cutoff).await) {
            tracing::info!(runs, "erased runs past their retention");
        }
        if let Some(jobs @ 1..) = report("prune", service.store.prune_jobs(cutoff).await) {
            tracing::info!(jobs, "erased comparisons and batches past their retention");
        }
        tokio::time::sleep((retention / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
    }
}
