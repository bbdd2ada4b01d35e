//! Fails the waiting runs that nobody answered in time.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

use super::report;
use crate::domain::{ErrorCode, RunError};
use crate::service::Service;

const MOST_AT_ONCE: i64 = 200;

pub async fn fail_expired_waits(service: Arc<Service>) {
    let message = "Nobody answered the pending calls in time (limits.waitSeconds). A retry asks again.";
    let error = RunError::new(ErrorCode::WaitExpired, message);
    loop {
        let expired =
            report("expire", service.store.take_over_expired_runs(MOST_AT_ONCE).await).unwrap_or_default();
        let ended = join_all(expired.into_iter().map(|run| service.end(run, Some(error.clone())))).await;
        let ended = ended.into_iter().filter_map(|result| report("expire", result)).count();
        if ended < MOST_AT_ONCE as usize {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}
